//! Render bundles: draws that are checked once, and copied into each pass that runs them.

use std::{ops::Range, sync::Arc};

use super::binder::Binder;
use crate::{
    Device, Draws, ObjectName, RenderPass, Result, TargetFormats,
    backend::{Command, CommandList, DebugLabel},
    object::{Core, object},
    queue::Contents,
    tracking::{Outputs, Recording, TextureUse},
};

/// Draws that are recorded once and run in many passes.
#[derive(Clone)]
pub struct RenderBundle(Arc<Inner>);
object!(RenderBundle, 0.core);

struct Inner {
    /// Its parts are the objects that the commands name.
    core: Core,
    targets: TargetFormats,
    outputs: Outputs,
    texture_uses: Vec<TextureUse>,
    list: CommandList,
}

impl Device {
    /// Makes a bundle, for passes with these targets, of the draws that `record` makes. It starts
    /// with nothing set.
    pub fn create_render_bundle(
        &self,
        label: &str,
        targets: &TargetFormats,
        record: impl FnOnce(&mut Draws<'_>) -> Result<()>,
    ) -> Result<RenderBundle> {
        self.check_alive()?;
        let name = ObjectName::new("render bundle", label);
        targets.check(self, &name)?;
        let mut encoder = self.encoder();
        let binder = Binder::new(self, name.clone(), &mut encoder.recording);
        record(&mut Draws::new(binder, *targets, None))?;
        let Recording {
            list,
            tracker,
            hazards,
            ..
        } = &encoder.recording;
        let contents = Contents {
            parts: tracker.ids(),
            ..Contents::default()
        };
        Ok(RenderBundle(Arc::new(Inner {
            core: Core::with_contents(self, name, contents),
            targets: *targets,
            outputs: hazards.outputs,
            texture_uses: hazards.uses(),
            list: list.clone(),
        })))
    }
}

impl RenderPass<'_> {
    /// Runs a bundle. Afterwards no pipeline, bind group or buffer is set.
    pub fn run_bundle(&mut self, bundle: &RenderBundle) -> Result<()> {
        let (draws, RenderBundle(bundle)) = (&mut **self, bundle);
        bundle.core.check(draws.binder.device)?;
        if let Some(pass) = draws.pass.as_ref().filter(|_| draws.binder.may_be_stale()) {
            draws
                .binder
                .device
                .registry()
                .check_usable(pass.attached.iter().copied())?;
        }
        draws.check_targets(&bundle.core, &bundle.targets, bundle.outputs)?;
        let Recording { list, hazards, .. } = &mut *draws.binder.recording;
        hazards.add(&draws.binder.name, &bundle.texture_uses)?;
        hazards.outputs |= bundle.outputs;
        append(list, &bundle.list);
        draws.binder.track(&bundle.core);
        draws.reset();
        Ok(())
    }
}

fn append(list: &mut CommandList, bundle: &CommandList) {
    let (first_byte, first_offset) = (list.bytes.len(), list.offsets.len());
    let first_label = list.labels.len();
    let shift = |range: &mut Range<usize>, by| *range = range.start + by..range.end + by;
    list.bytes.extend_from_slice(&bundle.bytes);
    list.offsets.extend_from_slice(&bundle.offsets);
    list.labels.push_str(&bundle.labels);
    list.commands
        .extend(bundle.commands.iter().cloned().map(|mut command| {
            match &mut command {
                Command::SetBindGroup { offsets, .. } | Command::SetOffsets { offsets, .. } => {
                    shift(offsets, first_offset)
                }
                Command::SetPushConstants(bytes) => shift(bytes, first_byte),
                Command::Debug(DebugLabel::PushGroup(label) | DebugLabel::Marker(label)) => {
                    shift(label, first_label)
                }
                _ => {}
            }
            command
        }));
}
