//! Debug labels. wgpu wants the groups of each pass balanced, and one pass of ours may be several.

use isogfx_api::backend::DebugLabel;

/// An encoder or a pass of wgpu's.
pub trait Labelled {
    /// `texts` are those of the label's command list.
    fn label(&mut self, label: &DebugLabel, texts: &str);
}

macro_rules! labelled {
    ($($ty:ty),*) => {$(
        impl Labelled for $ty {
            fn label(&mut self, label: &DebugLabel, texts: &str) {
                match label {
                    DebugLabel::PushGroup(text) => self.push_debug_group(&texts[text.clone()]),
                    DebugLabel::PopGroup => self.pop_debug_group(),
                    DebugLabel::Marker(text) => self.insert_debug_marker(&texts[text.clone()]),
                }
            }
        }
    )*};
}
labelled!(
    wgpu::CommandEncoder,
    wgpu::RenderPass<'_>,
    wgpu::ComputePass<'_>
);

/// The groups that are open in a pass, from the outermost.
#[derive(Default)]
pub struct OpenGroups<'l>(Vec<&'l DebugLabel>);

impl<'l> OpenGroups<'l> {
    pub fn note(&mut self, label: &'l DebugLabel) {
        match label {
            DebugLabel::PushGroup(_) => self.0.push(label),
            DebugLabel::PopGroup => drop(self.0.pop()),
            DebugLabel::Marker(_) => {}
        }
    }

    /// Opens them in a wgpu pass that has just begun.
    pub fn open(&self, pass: &mut impl Labelled, texts: &str) {
        self.0.iter().for_each(|group| pass.label(group, texts));
    }

    /// Closes them in a wgpu pass that is about to end.
    pub fn close(&self, pass: &mut impl Labelled) {
        self.0
            .iter()
            .for_each(|_| pass.label(&DebugLabel::PopGroup, ""));
    }
}
