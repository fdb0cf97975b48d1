//! The bindings of a pipeline: its layouts, given or derived, checked against its shaders.

use std::{collections::BTreeMap, sync::Arc};

use isogfx_shader::{
    Resource, ResourceKind,
    external::CHROMA_BINDING,
    ir::{Dimension, ImageClass},
};

use super::{Compiled, demand};
use crate::{
    BindGroupLayout, BindingKind as Kind, Device, Error, LayoutEntry, MAX_BIND_GROUPS, ObjectName,
    Result, Rule, Stage,
    backend::PipelineLayout,
    error::{Violation, check_limit, ensure},
    tracking::Shape,
};

pub(crate) struct Interface {
    pipeline: ObjectName,
    pub groups: Vec<GroupInterface>,
    pub push_constant_size: u32,
}

pub(crate) struct GroupInterface {
    pub entries: Arc<[LayoutEntry]>,
    /// Each resource that a shader uses, and the position of its first element in a bind group.
    uses: Vec<(Resource, usize)>,
}

impl Interface {
    pub(super) fn new(
        device: &Device,
        pipeline: &ObjectName,
        layouts: Option<&[BindGroupLayout]>,
        stages: &[&Compiled],
    ) -> Result<Self> {
        let layouts = match layouts {
            Some(layouts) => layouts,
            None => &derive(device, pipeline, stages)?,
        };
        let count = layouts.len();
        ensure!(
            count <= MAX_BIND_GROUPS,
            pipeline,
            GroupIndex,
            "{count} bind groups; use at most {MAX_BIND_GROUPS}"
        );
        layouts
            .iter()
            .try_for_each(|layout| layout.core().check(device))?;
        check_dynamic_offsets(device, pipeline, layouts)?;
        let push_constants = stages
            .iter()
            .map(|stage| stage.reflection.push_constant_size)
            .max();
        let unused = |layout: &BindGroupLayout| GroupInterface {
            entries: layout.entries.clone(),
            uses: Vec::new(),
        };
        let mut interface = Self {
            pipeline: pipeline.clone(),
            groups: layouts.iter().map(unused).collect(),
            push_constant_size: push_constants.unwrap_or(0).next_multiple_of(4),
        };
        for stage in stages {
            for resource in resources(stage) {
                let added = interface.add(stage.module.stage, resource);
                added.map_err(|violation| binding_error(pipeline, resource, violation))?;
            }
        }
        Ok(interface)
    }

    /// Finds a shader's resource in the layouts, or tells what is wrong.
    fn add(&mut self, stage: Stage, resource: &Resource) -> Result<(), Violation> {
        let lacking = || {
            let problem =
                format!("is used by the {stage} shader, but is not in the layout; add it");
            (Rule::BindingMissing, problem)
        };
        let group = self
            .groups
            .get_mut(resource.binding.group as usize)
            .ok_or_else(lacking)?;
        let position = group
            .entries
            .iter()
            .position(|entry| entry.binding == resource.binding.binding);
        let (before, rest) = group.entries.split_at(position.ok_or_else(lacking)?);
        let (entry, wanted) = (rest[0], kind_of(resource));
        let fits = match entry.kind {
            Kind::StorageBuffer => is_storage_buffer(wanted),
            Kind::ReadOnlyStorageBuffer => is_storage_buffer(wanted) && !resource.written,
            kind => kind == wanted,
        };
        if !fits {
            return Err((
                Rule::BindingKind,
                format!(
                    "is of the kind `{wanted}` in the {stage} shader, but `{}` in the layout",
                    entry.kind
                ),
            ));
        }
        if !entry.visibility.contains(stage.into()) {
            return Err((
                Rule::BindingVisibility,
                format!("is hidden from the {stage} shader, which uses it; widen its visibility"),
            ));
        }
        let (declared, given) = (resource.binding.count, entry.count);
        if declared.is_some() != given.is_some() || declared > given {
            let describe = |count| match count {
                Some(count) => format!("an array of {count}"),
                None => "no array".into(),
            };
            return Err((
                Rule::BindingCount,
                format!(
                    "is {} in the {stage} shader, but {} in the layout",
                    describe(declared),
                    describe(given)
                ),
            ));
        }
        if !resource.external {
            let first = before
                .iter()
                .map(|entry| entry.count.unwrap_or(1) as usize)
                .sum();
            group.uses.push((resource.clone(), first));
        }
        Ok(())
    }

    /// Checks that a group of this shape can serve at `index`.
    pub fn check_group(
        &self,
        index: usize,
        given: &Shape,
        name: impl Fn() -> ObjectName,
    ) -> Result<()> {
        let wanted = &self.groups[index];
        if !Arc::ptr_eq(&wanted.entries, &given.entries) && wanted.entries != given.entries {
            let problem = difference(index, &wanted.entries, &given.entries);
            return Err(name().incompatible(&self.pipeline, Rule::GroupLayout, problem));
        }
        for (resource, first) in &wanted.uses {
            let count = resource.binding.count.unwrap_or(1) as usize;
            for bound in &given.bound[*first..][..count] {
                demand::check(&resource.kind, bound).map_err(|(rule, problem)| {
                    binding_error(
                        &self.pipeline,
                        resource,
                        (rule, format!("{problem} in {}", name())),
                    )
                })?;
            }
        }
        Ok(())
    }

    pub(super) fn layout(&self, device: &Device, index: u32) -> Result<BindGroupLayout> {
        self.pipeline
            .check_span("bind groups", index.into(), 1, self.groups.len() as u64)?;
        let name = ObjectName::new(
            "bind group layout",
            &format!("group {index} of {}", self.pipeline.label),
        );
        Ok(BindGroupLayout::new(
            device,
            name,
            self.groups[index as usize].entries.clone(),
        ))
    }

    pub(super) fn raw(&self) -> PipelineLayout {
        let plain = |group: &GroupInterface| {
            let mut entries: Vec<_> = group
                .entries
                .iter()
                .flat_map(|entry| entry.plain_parts())
                .collect();
            entries.sort_by_key(|entry| entry.binding);
            entries.into()
        };
        PipelineLayout {
            groups: self.groups.iter().map(plain).collect(),
            push_constant_size: self.push_constant_size,
        }
    }
}

/// A stage's resources as users see them, with each external texture once.
fn resources(stage: &Compiled) -> impl Iterator<Item = &Resource> {
    let all = stage.reflection.resources.iter();
    all.filter(|resource| !resource.external || resource.binding.binding < CHROMA_BINDING)
}

fn is_storage_buffer(kind: Kind) -> bool {
    matches!(kind, Kind::StorageBuffer | Kind::ReadOnlyStorageBuffer)
}

fn kind_of(resource: &Resource) -> Kind {
    match &resource.kind {
        _ if resource.external => Kind::ExternalTexture,
        ResourceKind::UniformBuffer { .. } => Kind::UniformBuffer,
        ResourceKind::StorageBuffer { access, .. } if access.write => Kind::StorageBuffer,
        ResourceKind::StorageBuffer { .. } => Kind::ReadOnlyStorageBuffer,
        ResourceKind::Sampler { .. } => Kind::Sampler,
        ResourceKind::Image(image) => match (image.ty.dimension, image.ty.class) {
            (Dimension::Buffer, ImageClass::Storage) => Kind::StorageTexelBuffer,
            (Dimension::Buffer, _) => Kind::UniformTexelBuffer,
            (_, ImageClass::Storage) => Kind::StorageTexture,
            (_, ImageClass::Combined) => Kind::Texture,
            _ => Kind::SampledTexture,
        },
    }
}

/// The layouts that the shaders imply. Every stage sees every entry, as it does by default, so that
/// one bind group serves all the pipelines that use the same bindings.
fn derive(
    device: &Device,
    pipeline: &ObjectName,
    stages: &[&Compiled],
) -> Result<Vec<BindGroupLayout>> {
    let mut groups = Vec::<BTreeMap<u32, LayoutEntry>>::new();
    for resource in stages.iter().flat_map(|stage| resources(stage)) {
        let (index, binding) = (resource.binding.group as usize, resource.binding.binding);
        if index >= MAX_BIND_GROUPS {
            let problem = format!("is in too high a group; use 0 to {}", MAX_BIND_GROUPS - 1);
            return Err(binding_error(
                pipeline,
                resource,
                (Rule::GroupIndex, problem),
            ));
        }
        groups.resize_with(groups.len().max(index + 1), BTreeMap::new);
        let kind = kind_of(resource);
        let entry = groups[index]
            .entry(binding)
            .or_insert(LayoutEntry::new(binding, kind));
        entry.count = entry.count.max(resource.binding.count);
        if kind == Kind::StorageBuffer && is_storage_buffer(entry.kind) {
            entry.kind = kind;
        }
    }
    let layout = |entries: BTreeMap<_, _>| {
        device.create_bind_group_layout(&pipeline.label, &entries.into_values().collect::<Vec<_>>())
    };
    groups.into_iter().map(layout).collect()
}

fn check_dynamic_offsets(
    device: &Device,
    pipeline: &ObjectName,
    layouts: &[BindGroupLayout],
) -> Result<()> {
    let count = |uniform: bool| -> u32 {
        let entries = layouts.iter().flat_map(BindGroupLayout::entries);
        let entries = entries.filter(|entry| (entry.kind == Kind::UniformBuffer) == uniform);
        entries.map(LayoutEntry::dynamic_offsets).sum()
    };
    check_limit!(
        device,
        max_dynamic_uniform_buffers,
        count(true),
        "the dynamic uniform buffers of {pipeline}"
    );
    check_limit!(
        device,
        max_dynamic_storage_buffers,
        count(false),
        "the dynamic storage buffers of {pipeline}"
    );
    Ok(())
}

/// Tells the lowest binding at which two layouts differ.
fn difference(index: usize, wanted: &[LayoutEntry], given: &[LayoutEntry]) -> String {
    let unmatched = wanted
        .iter()
        .chain(given)
        .filter(|entry| wanted.contains(entry) != given.contains(entry));
    let binding = unmatched.map(|entry| entry.binding).min().unwrap_or(0);
    let describe =
        |entries: &[LayoutEntry]| match entries.iter().find(|entry| entry.binding == binding) {
            Some(entry) => format!(
                "`{}`{}{} for the stages {}",
                entry.kind,
                entry
                    .count
                    .map(|count| format!(" x {count}"))
                    .unwrap_or_default(),
                if entry.dynamic_offset {
                    " with a dynamic offset"
                } else {
                    ""
                },
                entry.visibility
            ),
            None => "absent".into(),
        };
    format!(
        "at index {index}, binding {binding} is {} in the pipeline, but {} in the group; make the group from the pipeline's layout",
        describe(wanted),
        describe(given)
    )
}

fn binding_error(pipeline: &ObjectName, resource: &Resource, (rule, problem): Violation) -> Error {
    Error::ShaderBinding {
        pipeline: pipeline.clone(),
        variable: resource.name.clone(),
        group: resource.binding.group,
        binding: resource.binding.binding,
        rule,
        problem,
    }
}
