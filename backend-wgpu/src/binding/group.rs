//! Bind groups, and the wgpu groups that each has needed so far.

use std::ops::Range;
use std::sync::Arc;

use isogfx_api::Result;
use isogfx_api::backend::{BufferRange, GroupEntry, Resource};
use smallvec::SmallVec;

use super::layout::{Layout, NativeGroup};
use super::native::SHARED_WINDOW;
use super::need::{Need, Offset};
use super::needs::Needs;
use crate::gpu::{Gpu, internal};
use crate::lower::Use;
use crate::memo::Memo;
use crate::resource::{Buffer, View};

/// What a draw reads is inline and the rest boxed, since with thousands of groups a draw costs
/// mostly its cache misses.
#[repr(C)]
pub struct Group {
    bindings: Memo<Binding>,
    desc: Box<GroupDesc>,
}

struct GroupDesc {
    label: String,
    entries: Vec<GroupEntry>,
}

/// A group as one pipeline's shaders see it.
pub struct Binding {
    needs: Arc<Needs>,
    /// Whether [`Uses::conflicting`] has any.
    has_conflicts: bool,
    pub layout: Arc<Layout>,
    pub raw: wgpu::BindGroup,
    offsets: SmallVec<[DynamicOffset; 2]>,
    pub uses: Box<Uses>,
}

/// One of the dynamic offsets that wgpu is given.
#[derive(Clone, Copy)]
enum DynamicOffset {
    /// The user's, at this position.
    Given(u32),
    Bytes(u32),
}

/// What a [`Binding`] adds to a scope, and keeps alive.
pub struct Uses {
    pub written: Vec<Arc<Buffer>>,
    pub read: Vec<Read>,
    pub mirrored: Vec<Arc<View>>,
    /// The storage images that must follow another's mirror, each with the position of its need.
    pub images: Vec<(usize, Arc<View>)>,
    /// The needs that read a buffer which is written at the same time, or use a mirrored image.
    conflicting: Box<[usize]>,
    _native: Arc<NativeGroup>,
}

impl Binding {
    /// wgpu's dynamic offsets, given the user's.
    pub fn offsets(&self, given: &[u32]) -> impl ExactSizeIterator<Item = u32> {
        self.offsets.iter().map(|&offset| match offset {
            DynamicOffset::Given(position) => given[position as usize],
            DynamicOffset::Bytes(bytes) => bytes,
        })
    }
}

/// A buffer that a shader only reads.
pub struct Read {
    /// The position of the need.
    pub need: usize,
    pub buffer: Arc<Buffer>,
    /// The bytes that a snapshot must hold, or `None` if the buffer itself can always be bound.
    pub snapshot: Option<Range<u64>>,
    pub dynamic_offset: Option<u32>,
}

fn range_of(resource: &Resource) -> Option<&BufferRange> {
    match resource {
        Resource::Buffer(range) | Resource::TexelBuffer(range, _) => Some(range),
        _ => None,
    }
}

impl Group {
    /// `entries` are sorted by binding.
    pub fn new(label: &str, entries: Vec<GroupEntry>) -> Self {
        Self {
            bindings: Memo::default(),
            desc: Box::new(GroupDesc {
                label: label.to_owned(),
                entries,
            }),
        }
    }

    #[inline]
    pub fn binding(
        &self,
        gpu: &Gpu,
        needs: &Arc<Needs>,
        conflicting: &[usize],
    ) -> Result<&Binding> {
        let matches = |binding: &Binding| {
            Arc::ptr_eq(&binding.needs, needs)
                && match binding.has_conflicts {
                    true => *binding.uses.conflicting == *conflicting,
                    false => conflicting.is_empty(),
                }
        };
        self.bindings
            .get_or_make(matches, || self.desc.bind(gpu, needs, conflicting))
    }
}

impl GroupDesc {
    fn resource(&self, need: &Need) -> Result<&Resource> {
        let position = self
            .entries
            .binary_search_by_key(&need.binding, |entry| entry.layout.binding)
            .ok();
        let resource = position
            .and_then(|position| self.entries[position].resources.get(need.element as usize));
        resource.ok_or_else(|| {
            internal(format_args!(
                "{} lacks binding {}",
                self.label, need.binding
            ))
        })
    }

    #[cold]
    fn bind(&self, gpu: &Gpu, needs: &Arc<Needs>, conflicting: &[usize]) -> Result<Binding> {
        let resources = needs
            .list
            .iter()
            .map(|need| self.resource(need))
            .collect::<Result<Vec<_>>>()?;
        let each = || needs.list.iter().zip(&resources).enumerate();
        let bounds: Vec<_> = each()
            .map(|(at, (need, resource))| need.bound(gpu, resource, conflicting.contains(&at)))
            .collect();
        let layout = Arc::clone(needs.layout(gpu, &bounds)?);
        let native = layout.group(gpu, &self.label, &needs.list, &resources, conflicting)?;
        let offsets = each().filter_map(|(_, (need, resource))| match need.offset {
            Offset::Fixed => None,
            Offset::Given(position) => Some(DynamicOffset::Given(position)),
            Offset::Shared => {
                let range = range_of(resource)?;
                let (_, offset) = range.buffer.get::<Buffer>().locate(range.offset);
                Some(DynamicOffset::Bytes((offset % SHARED_WINDOW) as u32))
            }
        });
        let raw = native.raw.clone();
        let mut uses = Box::new(Uses {
            written: Vec::new(),
            read: Vec::new(),
            mirrored: Vec::new(),
            images: Vec::new(),
            conflicting: conflicting.into(),
            _native: native,
        });
        for (at, (need, resource)) in each() {
            match (range_of(resource), resource) {
                (Some(range), _) if need.uses.contains(Use::WRITE) => {
                    uses.written.push(range.buffer.shared())
                }
                (Some(range), _) => uses.read.push(Read {
                    need: at,
                    buffer: range.buffer.shared(),
                    snapshot: (!need.is_promotable())
                        .then(|| range.offset..range.offset + need.binding_size(range)),
                    dynamic_offset: match need.offset {
                        Offset::Given(position) => Some(position),
                        _ => None,
                    },
                }),
                (None, Resource::View(view)) if need.is_mirrored() => {
                    uses.mirrored.push(view.shared())
                }
                (None, Resource::View(view)) if need.follows_mirror() => {
                    uses.images.push((at, view.shared()))
                }
                (None, _) => {}
            }
        }
        Ok(Binding {
            needs: Arc::clone(needs),
            has_conflicts: !conflicting.is_empty(),
            layout,
            raw,
            offsets: offsets.collect(),
            uses,
        })
    }
}
