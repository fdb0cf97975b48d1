//! Keeps track of what the commands of a pass bind.

use std::ops::Range;

use isogfx_api::backend::{Command, CommandList, Objects};

use super::addresses::{ADDRESSED, AddressTable};
use super::bound::Bound;
use super::group::BindGroup;
use crate::texture::View;

/// What a [`Binder`] gathers during a pass. The memory serves one pass after another.
#[derive(Default)]
pub struct Gathered {
    /// The push constants as words, in the order in which they are set.
    push_constants: Vec<u32>,
    /// The views through which shaders may have stored compressed blocks.
    pub block_views: Vec<View>,
}

/// Follows the groups and the push constants that a pass sets.
pub struct Binder<'a> {
    /// What is set now.
    pub bound: Bound<'a>,
    /// What the commands name.
    pub objects: &'a Objects,
    /// The text of their debug labels.
    pub labels: &'a str,
    offsets: &'a [u32],
    /// The push constants that are yet to be set.
    push_constants: &'a [u32],
    block_views: &'a mut Vec<View>,
}

impl<'a> Binder<'a> {
    /// The commands of a pass and a binder for them.
    pub fn start(
        list: &'a CommandList,
        commands: &Range<usize>,
        addresses: &'a AddressTable,
        Gathered {
            push_constants: words,
            block_views,
        }: &'a mut Gathered,
    ) -> (&'a [Command], Self) {
        let commands = &list.commands[commands.clone()];
        words.clear();
        for command in commands {
            if let Command::SetPushConstants(bytes) = command {
                words.extend(
                    list.bytes[bytes.clone()]
                        .as_chunks()
                        .0
                        .iter()
                        .copied()
                        .map(u32::from_le_bytes),
                );
            }
        }
        let mut bound = Bound::default();
        bound.groups[ADDRESSED.group as usize] = Some((&addresses.group, &[]));
        (
            commands,
            Self {
                bound,
                objects: &list.objects,
                labels: &list.labels,
                offsets: &list.offsets,
                push_constants: words,
                block_views,
            },
        )
    }

    /// Decodes the compressed blocks that a dispatch may have stored, so that the next can sample them.
    pub fn decompress_stores(&mut self) {
        self.block_views.clear();
        for (group, _) in self.bound.groups.iter().flatten() {
            group
                .block_views
                .iter()
                .for_each(|(_, view)| view.decompress());
        }
    }

    /// Takes in the next command that sets a group or push constants.
    pub fn apply(&mut self, command: &'a Command) {
        match command {
            Command::SetBindGroup {
                index,
                group,
                offsets,
            } => {
                let group = self.objects[*group].get::<BindGroup>();
                for (_, view) in &group.block_views {
                    self.block_views.push(view.clone());
                }
                self.bound.groups[*index as usize] = Some((group, &self.offsets[offsets.clone()]));
            }
            Command::SetOffsets { index, offsets } => {
                if let Some((_, set)) = &mut self.bound.groups[*index as usize] {
                    *set = &self.offsets[offsets.clone()];
                }
            }
            Command::SetPushConstants(bytes) => {
                (self.bound.push_constants, self.push_constants) =
                    self.push_constants.split_at(bytes.len() / 4);
            }
            _ => unreachable!("{command:?} binds nothing"),
        }
    }
}
