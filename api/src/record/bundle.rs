//! Render bundles: draws that are checked once, and copied into each pass that runs them.

use std::{ops::Range, sync::Arc};

use rustc_hash::FxHashSet;

use super::{Recording, binder::Binder};
use crate::{
    BindGroup, Device, Draws, ObjectName, RenderPass, Result, TargetFormats,
    backend::{Command, CommandList, DebugLabel},
    object::{Core, object},
    pipeline::Outputs,
    tracking::TextureUse,
};

/// Draws that are recorded once and run in many passes.
#[derive(Clone)]
pub struct RenderBundle(Arc<Inner>);
object!(RenderBundle, 0.core);

struct Inner {
    core: Arc<Core>,
    targets: TargetFormats,
    outputs: Outputs,
    list: CommandList,
    held: Held,
}

/// The objects and textures that a bundle uses.
#[derive(Default)]
pub(super) struct Held {
    objects: Vec<Arc<Core>>,
    /// What keeps the ids in its commands their objects' own.
    owners: Vec<Arc<dyn Send + Sync>>,
    addresses: FxHashSet<usize>,
    texture_uses: Vec<TextureUse>,
}

impl Held {
    /// Adds an object that a command names, and tells whether it is new.
    pub fn add_named(&mut self, core: &Arc<Core>, owner: &Arc<impl Send + Sync + 'static>) -> bool {
        let new = self.addresses.insert(Arc::as_ptr(owner).addr());
        if new {
            self.owners.push(owner.clone());
            self.add(core);
        }
        new
    }

    fn add(&mut self, core: &Arc<Core>) {
        if self.addresses.insert(Arc::as_ptr(core).addr()) {
            self.objects.push(core.clone());
        }
    }

    pub fn add_group(&mut self, group: &BindGroup) {
        if self.add_named(group.core(), &group.0) {
            self.texture_uses
                .extend_from_slice(&group.0.signature.texture_uses);
            for object in &group.0.contents.objects {
                self.add(object);
            }
        }
    }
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
        let mut recording = Recording::default();
        let binder = Binder::new(self, name.clone(), &mut recording);
        let mut draws = Draws::new(binder, *targets, Some(Held::default()));
        record(&mut draws)?;
        draws.binder.close_debug_groups();
        let outputs = draws.outputs;
        let mut held = draws.held.take().unwrap_or_default();
        TextureUse::dedup(&mut held.texture_uses);
        let core = Core::new(self, name);
        Ok(RenderBundle(Arc::new(Inner {
            core,
            targets: *targets,
            outputs,
            list: recording.list,
            held,
        })))
    }
}

impl RenderPass<'_> {
    /// Runs a bundle. Afterwards no pipeline, bind group or buffer is set.
    pub fn run_bundle(&mut self, bundle: &RenderBundle) -> Result<()> {
        let (draws, RenderBundle(bundle)) = (&mut **self, bundle);
        bundle.core.check(draws.binder.device)?;
        bundle
            .held
            .objects
            .iter()
            .try_for_each(|object| object.check_alive())?;
        draws.check_targets(&bundle.core, &bundle.targets, bundle.outputs)?;
        let Recording {
            list,
            hazards,
            bundles,
            ..
        } = &mut *draws.binder.recording;
        hazards.add(&draws.binder.name, &bundle.held.texture_uses)?;
        append(list, &bundle.list);
        bundles.push(RenderBundle(bundle.clone()));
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
