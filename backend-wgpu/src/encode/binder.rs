//! Holds back pipelines and groups until a draw or dispatch shows which go together.

use std::borrow::Cow;
use std::ops::Range;

use isogfx_api::backend::{Command, CommandList};
use isogfx_api::{IndexFormat, Limits, Result};
use smallvec::SmallVec;

use super::Scope;
use crate::binding::{Binding, GROUPS, Group};
use crate::gpu::{Gpu, internal};
use crate::pipeline::Pipeline;
use crate::program::{DrawState, Layouts, Program, Raw};

/// What wgpu's two kinds of pass have in common.
pub trait Pass {
    fn pipeline(&mut self, pipeline: &Raw);
    fn group(&mut self, index: u32, group: &wgpu::BindGroup, offsets: &[u32]);
    fn immediates(&mut self, bytes: &[u8]);
}

macro_rules! pass {
    ($pass:ident, $kind:ident) => {
        impl Pass for wgpu::$pass<'_> {
            fn pipeline(&mut self, pipeline: &Raw) {
                if let Raw::$kind(pipeline) = pipeline {
                    self.set_pipeline(pipeline);
                }
            }

            fn group(&mut self, index: u32, group: &wgpu::BindGroup, offsets: &[u32]) {
                self.set_bind_group(index, group, offsets);
            }

            fn immediates(&mut self, bytes: &[u8]) {
                self.set_immediates(0, bytes);
            }
        }
    };
}
pass!(RenderPass, Render);
pass!(ComputePass, Compute);

/// What the user has set, and what wgpu has been told of it.
pub struct Binder<'l> {
    pub gpu: &'l Gpu,
    pub list: &'l CommandList,
    program: Option<&'l Program>,
    groups: [Option<(&'l Group, &'l [u32])>; GROUPS],
    push_constants: &'l [u8],
    /// What the viewport decides of a variant.
    viewport: DrawState,
    /// One bit for each group that must be looked at again.
    stale: u8,
    applied: Applied<'l>,
}

#[derive(Default)]
struct Applied<'l> {
    variant: Option<Cow<'l, Raw>>,
    draw: DrawState,
    groups: [Option<(&'l Binding, &'l [u32])>; GROUPS],
    push_constants: bool,
}

impl<'l> Binder<'l> {
    pub fn new(gpu: &'l Gpu, list: &'l CommandList) -> Self {
        Self {
            gpu,
            list,
            program: None,
            groups: [None; GROUPS],
            push_constants: &[],
            viewport: DrawState::default(),
            stale: u8::MAX,
            applied: Applied::default(),
        }
    }

    /// Notes a command that sets a pipeline, a group or push constants, and ignores any other.
    #[inline(always)]
    pub fn record(&mut self, command: &'l Command) {
        match command {
            Command::SetPipeline(id) => {
                self.set_program(&Pipeline::of(&self.list.objects, *id).program)
            }
            Command::SetBindGroup {
                index,
                group,
                offsets,
            } => {
                self.set_group(
                    *index as usize,
                    self.list.objects[*group].get(),
                    &self.list.offsets[offsets.clone()],
                );
            }
            &Command::SetOffsets { index, ref offsets } => {
                if let Some((group, _)) = self.groups[index as usize] {
                    self.set_group(index as usize, group, &self.list.offsets[offsets.clone()]);
                }
            }
            Command::SetPushConstants(bytes) => {
                self.push_constants = &self.list.bytes[bytes.clone()];
                self.applied.push_constants = false;
            }
            _ => {}
        }
    }

    /// As [`record`](Self::record) of new offsets, but at once where wgpu has the rest of the group.
    #[inline(always)]
    pub fn move_group(&mut self, pass: &mut impl Pass, index: usize, offsets: Range<usize>) {
        let offsets = &self.list.offsets[offsets];
        if let Some((_, set)) = &mut self.groups[index] {
            *set = offsets;
        }
        let is_needed = self
            .program
            .is_some_and(|program| program.needs[index].is_some());
        match self.applied.groups[index] {
            Some((binding, _)) if is_needed && self.stale == 0 => {
                self.apply_group(pass, index, binding, offsets)
            }
            _ => self.stale |= 1 << index,
        }
    }

    pub fn set_program(&mut self, program: &'l Program) {
        self.program = Some(program);
        self.reconsider();
    }

    /// Notes the depths of a viewport, and gives them in rising order, as wgpu takes them.
    pub fn set_depths(&mut self, near: f32, far: f32) -> [f32; 2] {
        let range = [near.min(far), near.max(far)];
        (self.viewport.depth_range, self.viewport.reversed_depth) = (Some(range), far < near);
        range
    }

    pub fn set_group(&mut self, index: usize, group: &'l Group, offsets: &'l [u32]) {
        self.groups[index] = Some((group, offsets));
        self.stale |= 1 << index;
    }

    /// Makes the next [`flush`](Self::flush) look at every group, as it must in a new scope.
    pub fn reconsider(&mut self) {
        self.stale = u8::MAX;
    }

    /// Forgets what wgpu was told, for a new wgpu pass.
    pub fn restart(&mut self) {
        self.applied = Applied::default();
        self.reconsider();
    }

    pub fn program_writes(&self) -> bool {
        self.program.is_some_and(|program| program.writes)
    }

    /// The group at an index as the program sees it, if it sees it at all, and its dynamic offsets.
    #[inline(always)]
    fn binding(
        &self,
        index: usize,
        conflicting: &[usize],
    ) -> Result<Option<(&'l Binding, &'l [u32])>> {
        let Some(needs) = self
            .program
            .and_then(|program| program.needs[index].as_ref())
        else {
            return Ok(None);
        };
        let (group, offsets) = self.groups[index].ok_or_else(|| internal("a group is not set"))?;
        Ok(Some((
            group.binding(self.gpu, needs, conflicting)?,
            offsets,
        )))
    }

    /// Adds what the shaders would now use to a scope.
    pub fn survey(&self, scope: &mut Scope) -> Result<()> {
        for index in 0..GROUPS {
            if let Some((binding, offsets)) = self.binding(index, &[])? {
                scope.add_group(binding, offsets)?;
            }
        }
        Ok(())
    }

    /// Tells wgpu what has changed. `indices` is the format of an indexed draw.
    #[inline(always)]
    pub fn flush(
        &mut self,
        pass: &mut impl Pass,
        scope: &Scope,
        indices: Option<IndexFormat>,
    ) -> Result<()> {
        let program = self.program.ok_or_else(|| internal("no pipeline is set"))?;
        let draw = DrawState {
            indices,
            ..self.viewport
        };
        // All the bits are set only by a change of program or of scope.
        let mut same_variant = self.stale != u8::MAX && self.applied.draw == draw;
        let mut stale = std::mem::take(&mut self.stale) & ((1 << GROUPS) - 1);
        while stale != 0 {
            same_variant &= self.flush_group(pass, scope, stale.trailing_zeros() as usize)?;
            stale &= stale - 1;
        }
        if !same_variant {
            self.flush_variant(pass, program, draw)?;
        }
        if program.immediate_size > 0 && !self.applied.push_constants {
            self.flush_push_constants(pass, program.immediate_size as usize);
        }
        Ok(())
    }

    #[inline(never)]
    fn flush_variant(
        &mut self,
        pass: &mut impl Pass,
        program: &'l Program,
        draw: DrawState,
    ) -> Result<()> {
        let layouts: Layouts<'_> = std::array::from_fn(|index| {
            program.needs[index]
                .as_ref()
                .and(self.applied.groups[index])
                .map(|(binding, _)| &*binding.layout)
        });
        let variant = program.variant(self.gpu, &layouts, draw)?;
        if self.applied.variant.as_ref() != Some(&variant) {
            pass.pipeline(&variant);
            self.applied.push_constants = false;
        }
        (self.applied.variant, self.applied.draw) = (Some(variant), draw);
        Ok(())
    }

    fn flush_push_constants(&mut self, pass: &mut impl Pass, size: usize) {
        if self.push_constants.len() == size {
            pass.immediates(self.push_constants);
        } else {
            let mut padded = [0; Limits::HIGHEST.max_push_constant_size as usize];
            padded[..self.push_constants.len()].copy_from_slice(self.push_constants);
            pass.immediates(&padded[..size]);
        }
        self.applied.push_constants = true;
    }

    /// The needs of a binding that meet a write or a mirror elsewhere in the scope.
    #[inline(never)]
    fn conflicting(binding: &Binding, scope: &Scope) -> Result<SmallVec<[usize; 8]>> {
        let read = binding
            .uses
            .read
            .iter()
            .filter(|read| scope.writes(&read.buffer));
        let mut conflicting: SmallVec<_> = read.map(|read| read.need).collect();
        for (need, view) in &binding.uses.images {
            if scope.mirrors(view)? {
                conflicting.push(*need);
            }
        }
        Ok(conflicting)
    }

    #[inline(always)]
    fn apply_group(
        &mut self,
        pass: &mut impl Pass,
        index: usize,
        binding: &'l Binding,
        given: &'l [u32],
    ) {
        self.applied.groups[index] = Some((binding, given));
        let mut offsets = binding.offsets(given);
        match (offsets.next(), offsets.len()) {
            (None, _) => pass.group(index as u32, &binding.raw, &[]),
            (Some(only), 0) => pass.group(index as u32, &binding.raw, &[only]),
            _ => pass.group(
                index as u32,
                &binding.raw,
                &binding.offsets(given).collect::<SmallVec<[_; 16]>>(),
            ),
        }
    }

    /// Sets one group, and tells whether its layout is the one that was there before.
    #[inline(always)]
    fn flush_group(&mut self, pass: &mut impl Pass, scope: &Scope, index: usize) -> Result<bool> {
        let Some((mut binding, offsets)) = self.binding(index, &[])? else {
            return Ok(true);
        };
        if scope.has_writes() || scope.has_mirrors() {
            let conflicting = Self::conflicting(binding, scope)?;
            if !conflicting.is_empty() {
                binding = self
                    .binding(index, &conflicting)?
                    .map_or(binding, |(binding, _)| binding);
            }
        }
        let before = self.applied.groups[index];
        if !before.is_some_and(|(applied, applied_offsets)| {
            std::ptr::eq(applied, binding) && applied_offsets.iter().eq(offsets)
        }) {
            self.apply_group(pass, index, binding, offsets);
        }
        Ok(before
            .is_some_and(|(applied, _)| std::sync::Arc::ptr_eq(&applied.layout, &binding.layout)))
    }
}
