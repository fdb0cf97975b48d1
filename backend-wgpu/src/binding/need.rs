//! What a pipeline's shaders need of each group.

use std::sync::Arc;

use isogfx_api::backend::PipelineLayout;
use isogfx_api::{Format, LayoutEntry};
use isogfx_shader::ir::{GlobalId, ImageType, Module, Space, Stage, Type};
use rustc_hash::FxHashMap;

use super::{GROUPS, Layout};
use crate::gpu::Gpu;
use crate::lower::{Usage, Use, block_size, element_type};
use crate::memo::Memo;

/// One resource, as shaders use it. Two declarations of one binding in a shader are two needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Need {
    pub binding: u32,
    /// Its position in an array of resources.
    pub element: u32,
    pub kind: Kind,
    pub uses: Use,
    pub visibility: wgpu::ShaderStages,
    /// The position of its dynamic offset among the group's.
    pub dynamic_offset: Option<u32>,
}

/// What a [`Need`] is for. A block has the size that wgpu wants bound to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Uniform {
        size: u32,
    },
    Storage {
        size: u32,
    },
    Image {
        ty: ImageType,
        declared: Option<Format>,
    },
    Sampler,
}

/// All that a pipeline needs of one group. Equal ones are shared, and told apart by their address.
pub struct Needs {
    pub list: Vec<Need>,
    pub(super) layouts: Memo<Arc<Layout>>,
}

/// For each element of each resource of a shader, its group and the position of its need there.
pub type Places = FxHashMap<(GlobalId, u32), (usize, usize)>;

/// The needs of a pipeline's shaders, by group, and each shader's places among them.
pub fn gather_needs(
    gpu: &Gpu,
    shaders: &[(&Module, &Usage)],
    layout: &PipelineLayout,
) -> ([Option<Arc<Needs>>; GROUPS], Vec<Places>) {
    let mut groups: [Vec<Need>; GROUPS] = Default::default();
    let places = shaders
        .iter()
        .map(|(module, usage)| add_needs(module, usage, layout, &mut groups))
        .collect();
    let mut known = gpu.needs.lock();
    // Before the table grows, it forgets what no pipeline or group holds.
    if known.len() + GROUPS > known.capacity() {
        known.retain(|_, needs| Arc::strong_count(needs) > 1);
    }
    let share = |list: Vec<Need>| {
        let make = |list: &Vec<Need>| {
            Arc::new(Needs {
                list: list.clone(),
                layouts: Memo::default(),
            })
        };
        (!list.is_empty()).then(|| Arc::clone(known.entry(list).or_insert_with_key(make)))
    };
    (groups.map(share), places)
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
        let (kind, uses) = match (&global.space, element_type(global)) {
            (Space::Uniform(..), _) => (
                Kind::Uniform {
                    size: block_size(id, global, usage),
                },
                Use::empty(),
            ),
            (Space::Storage(..), _) => (
                Kind::Storage {
                    size: block_size(id, global, usage),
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
            let dynamic_offset = first_offset.map(|first| first + element);
            let need = Need {
                binding: at.binding,
                element,
                kind,
                uses,
                visibility,
                dynamic_offset,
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
