//! Debug groups and markers, which go to the log.

use isogfx_api::backend::DebugLabel;

/// Logs a label whose text is in `labels`, at the level at which lane programs are listed.
pub fn log(label: &DebugLabel, labels: &str) {
    match label {
        DebugLabel::PushGroup(text) => log::trace!("debug group {:?}", &labels[text.clone()]),
        DebugLabel::PopGroup => log::trace!("end of debug group"),
        DebugLabel::Marker(text) => log::trace!("debug marker {:?}", &labels[text.clone()]),
    }
}
