//! Bind group layouts.

use std::sync::Arc;

use isogfx_shader::external::CHROMA_BINDING;

use crate::{
    BindingKind, Device, EntryProblem, Features, LayoutEntry, ObjectName, Result, Rule,
    error::check_limit,
    object::{Core, object},
};

/// The bindings of a bind group. Layouts with the same entries are interchangeable.
#[derive(Clone)]
pub struct BindGroupLayout {
    core: Arc<Core>,
    pub(crate) entries: Arc<[LayoutEntry]>,
}
object!(BindGroupLayout, core);

impl Device {
    /// Makes a layout. It may be empty, for a group index that a pipeline skips.
    pub fn create_bind_group_layout(
        &self,
        label: &str,
        entries: &[LayoutEntry],
    ) -> Result<BindGroupLayout> {
        self.check_alive()?;
        let name = ObjectName::new("bind group layout", label);
        let mut entries = entries.to_vec();
        entries.sort_by_key(|entry| entry.binding);
        if let Some(pair) = entries
            .windows(2)
            .find(|pair| pair[0].binding == pair[1].binding)
        {
            return Err(name.entry_error(pair[0].binding, EntryProblem::Repeated));
        }
        for entry in &mut entries {
            check_entry(self, &name, entry)?;
            entry.visibility &= self.stages();
        }
        Ok(BindGroupLayout::new(self, name, entries.into()))
    }
}

fn check_entry(device: &Device, name: &ObjectName, entry: &LayoutEntry) -> Result<()> {
    use BindingKind::{ExternalTexture, ReadOnlyStorageBuffer, StorageBuffer, UniformBuffer};
    let LayoutEntry { binding, kind, .. } = *entry;
    let invalid =
        |rule, problem| Err(name.entry_error(binding, EntryProblem::Invalid(rule, problem)));
    if binding >= CHROMA_BINDING {
        return invalid(
            Rule::BindingNumber,
            format!("is too high; use a number below {CHROMA_BINDING}"),
        );
    }
    if entry.dynamic_offset
        && !matches!(kind, UniformBuffer | StorageBuffer | ReadOnlyStorageBuffer)
    {
        return invalid(
            Rule::DynamicOffsetKind,
            format!("is a {kind}; only uniform and storage buffers have dynamic offsets"),
        );
    }
    if let Some(count) = entry.count {
        device.require(
            Features::BINDING_ARRAYS,
            format_args!("binding {binding} of {name}"),
        )?;
        check_limit!(
            device,
            max_binding_array_size,
            count,
            "binding {binding} of {name}"
        );
        if count == 0 || kind == ExternalTexture {
            return invalid(
                Rule::BindingArray,
                format!("cannot be an array of {count} of the kind `{kind}`"),
            );
        }
    }
    Ok(())
}

impl BindGroupLayout {
    pub(crate) fn new(device: &Device, name: ObjectName, entries: Arc<[LayoutEntry]>) -> Self {
        Self {
            core: Arc::new(Core::new(device, name)),
            entries,
        }
    }

    /// Its entries, sorted by binding, each visible to stages that the device runs.
    pub fn entries(&self) -> &[LayoutEntry] {
        &self.entries
    }
}
