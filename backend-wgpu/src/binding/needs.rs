//! What a program's shaders need of each group.

use std::sync::Arc;

use isogfx_api::backend::{Interner, PipelineLayout};
use isogfx_api::{Error, Format, LayoutEntry, Result};
use isogfx_shader::ir::{GlobalId, Module, Space, Stage, Type};
use rustc_hash::FxHashMap;

use super::layout::Layout;
use super::need::{Kind, Need, Offset};
use super::{GROUPS, INTERNAL_GROUP};
use crate::gpu::Gpu;
use crate::lower::{Bound, Usage, Use, block_size, has_wide_atomics, run_time_array};
use crate::memo::Memo;

/// All that a pipeline needs of one group. Equal ones are shared, and told apart by their address.
pub struct Needs {
    pub list: Vec<Need>,
    layouts: Memo<Arc<Layout>>,
}

impl Needs {
    /// The layout for resources that answer the needs with `bounds`.
    pub fn layout(&self, gpu: &Gpu, bounds: &[Bound]) -> Result<&Arc<Layout>> {
        let make = || Layout::new(gpu, &self.list, bounds).map(Arc::new);
        self.layouts
            .get_or_make(|layout| layout.bounds == bounds, make)
    }

    /// What is most likely to be bound, unless that cannot be told from the shaders.
    pub fn likely_bounds(&self, gpu: &Gpu) -> Option<Vec<Bound>> {
        self.list
            .iter()
            .map(|need| need.likely_bound(gpu))
            .collect()
    }
}

/// Programs that need the same of a group share their layouts, and so their wgpu groups.
pub type NeedsCache = Interner<Vec<Need>, Needs>;

/// What a pipeline needs of each group that it uses.
pub type NeedsByGroup = [Option<Arc<Needs>>; GROUPS];

/// For each element of each resource of a shader, its group and the position of its need there.
pub type Places = FxHashMap<(GlobalId, u32), (usize, usize)>;

/// The needs of a pipeline's shaders, by group, and each shader's places among them.
pub fn gather_needs(
    gpu: &Gpu,
    cache: &NeedsCache,
    shaders: &[(&Module, &Usage)],
    layout: &PipelineLayout,
) -> Result<(NeedsByGroup, Vec<Places>)> {
    let mut groups: [Vec<Need>; GROUPS] = Default::default();
    let places = shaders
        .iter()
        .map(|(module, usage)| add_needs(module, usage, layout, &mut groups))
        .collect();
    // lavapipe copies a whole group for each dynamic offset.
    if !gpu.target.on_cpu {
        share_offsets(
            &mut groups,
            gpu.device
                .limits()
                .max_dynamic_uniform_buffers_per_pipeline_layout,
        );
    }
    let mut all = NeedsByGroup::default();
    for (needs, list) in all
        .iter_mut()
        .zip(groups)
        .filter(|(_, list)| !list.is_empty())
    {
        *needs = Some(cache.get_or_make(list, |list| {
            Ok::<_, Error>(Needs {
                list: list.clone(),
                layouts: Memo::default(),
            })
        })?);
    }
    Ok((all, places))
}

/// Spends the dynamic offsets that the user left over, first on the highest groups, which by custom
/// change most often.
fn share_offsets(groups: &mut [Vec<Need>; GROUPS], most: u32) {
    let uniforms = groups[..INTERNAL_GROUP].iter_mut().rev().flatten();
    let (fixed, given): (Vec<_>, Vec<_>) = uniforms
        .filter(|need| matches!(need.kind, Kind::Uniform { .. }))
        .partition(|need| need.offset == Offset::Fixed);
    for need in fixed
        .into_iter()
        .take((most as usize).saturating_sub(given.len()))
    {
        need.offset = Offset::Shared;
    }
}

fn add_needs(
    module: &Module,
    usage: &Usage,
    layout: &PipelineLayout,
    groups: &mut [Vec<Need>; GROUPS],
) -> Places {
    let visibility = match module.stage {
        Stage::Vertex => wgpu::ShaderStages::VERTEX,
        Stage::Fragment => wgpu::ShaderStages::FRAGMENT,
        _ => wgpu::ShaderStages::COMPUTE,
    };
    let mut places = Places::default();
    for (id, global, uses) in usage.used(module) {
        let Some(at) = global.binding() else {
            continue;
        };
        let (kind, uses) = match (&global.space, global.element_type()) {
            (Space::Uniform(..), _) => (
                Kind::Uniform {
                    size: block_size(id, global, usage),
                },
                Use::empty(),
            ),
            (Space::Storage(..), _) => (
                Kind::Storage {
                    size: block_size(id, global, usage),
                    // A block of words has no 64-bit atomics.
                    array: run_time_array(global).filter(|_| !has_wide_atomics(global, uses)),
                },
                uses & Use::WRITE,
            ),
            (Space::Handle { format, .. }, Type::Image(ty)) => (
                Kind::Image {
                    ty,
                    declared: format.and_then(Format::from_shader_name),
                },
                uses,
            ),
            _ => (Kind::Sampler, uses),
        };
        let group = at.group as usize;
        let entries = layout.groups.get(group).map_or(&[][..], |entries| entries);
        let entry = entries.iter().find(|entry| entry.binding == at.binding);
        let first_offset = entry.filter(|entry| entry.dynamic_offset).map(|_| {
            let before = entries.iter().filter(|entry| entry.binding < at.binding);
            before.map(LayoutEntry::dynamic_offsets).sum::<u32>()
        });
        for element in 0..at.count.unwrap_or(1) {
            let offset = first_offset.map_or(Offset::Fixed, |first| Offset::Given(first + element));
            let need = Need {
                binding: at.binding,
                element,
                kind,
                uses,
                visibility,
                offset,
            };
            places.insert((id, element), (group, merge(&mut groups[group], need)));
        }
    }
    places
}

/// Adds a need, or lets it share an equal one of another stage. It gives the position.
fn merge(needs: &mut Vec<Need>, need: Need) -> usize {
    let alike = |other: &Need| {
        !other.visibility.intersects(need.visibility)
            && Need {
                visibility: need.visibility,
                ..*other
            } == need
    };
    let position = needs.iter().position(alike).unwrap_or_else(|| {
        needs.push(need);
        needs.len() - 1
    });
    needs[position].visibility |= need.visibility;
    position
}
