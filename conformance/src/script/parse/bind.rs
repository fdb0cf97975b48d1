//! `BIND`.

use isogfx_api::MAX_COLOR_TARGETS;

use super::Parser;
use crate::script::{
    BufferId, BufferRange, ColourTarget, Descriptor, DescriptorKind, Pipeline, lexer::Result,
};

/// What follows `AS`.
#[derive(Clone, Copy)]
enum Role {
    Colour,
    DepthStencil,
    Resolve,
    PushConstants,
    Descriptor(DescriptorKind),
}

const ROLES: [(&str, Role); 13] = [
    ("color", Role::Colour),
    ("depth_stencil", Role::DepthStencil),
    ("resolve", Role::Resolve),
    ("push_constant", Role::PushConstants),
    ("uniform", Role::Descriptor(DescriptorKind::Uniform)),
    ("uniform_dynamic", Role::Descriptor(DescriptorKind::Uniform)),
    ("storage", Role::Descriptor(DescriptorKind::Storage)),
    ("storage_dynamic", Role::Descriptor(DescriptorKind::Storage)),
    (
        "uniform_texel_buffer",
        Role::Descriptor(DescriptorKind::UniformTexels),
    ),
    (
        "storage_texel_buffer",
        Role::Descriptor(DescriptorKind::StorageTexels),
    ),
    (
        "sampled_image",
        Role::Descriptor(DescriptorKind::SampledImage),
    ),
    (
        "combined_image_sampler",
        Role::Descriptor(DescriptorKind::SampledImage),
    ),
    (
        "storage_image",
        Role::Descriptor(DescriptorKind::StorageImage),
    ),
];

impl Parser<'_> {
    pub(super) fn parse_bind(&mut self, pipeline: &mut Pipeline) -> Result<()> {
        let (is_buffer, is_array) = self.lexer.one_of(&[
            ("BUFFER", (true, false)),
            ("BUFFER_ARRAY", (true, true)),
            ("SAMPLER", (false, false)),
            ("SAMPLER_ARRAY", (false, true)),
        ])?;
        let mut descriptor = Descriptor {
            set: 0,
            binding: 0,
            kind: DescriptorKind::Sampler,
            buffers: Vec::new(),
            samplers: Vec::new(),
            level: 0,
        };
        loop {
            if is_buffer {
                descriptor.buffers.push(BufferRange {
                    buffer: self.buffer()?,
                    offset: 0,
                    size: None,
                });
            } else {
                descriptor
                    .samplers
                    .push(self.samplers.find(&mut self.lexer)?);
            }
            if !is_array || matches!({ self.lexer }.try_word(), Some("AS" | "DESCRIPTOR_SET")) {
                break;
            }
        }
        if is_buffer {
            let buffer = descriptor.buffers[0].buffer;
            match self.lexer.keyword("AS")?.one_of(&ROLES)? {
                Role::Descriptor(kind) => descriptor.kind = kind,
                _ if is_array => return Err(self.lexer.error("only descriptors come in arrays")),
                role => return self.bind_fixed(pipeline, buffer, role),
            }
            if self.lexer.eat("SAMPLER") {
                descriptor
                    .samplers
                    .push(self.samplers.find(&mut self.lexer)?);
            }
        }
        self.parse_place(&mut descriptor)?;
        let place = (descriptor.set, descriptor.binding);
        pipeline
            .descriptors
            .retain(|other| (other.set, other.binding) != place);
        pipeline.descriptors.push(descriptor);
        Ok(())
    }

    /// Binds a buffer in a role that has no set and binding.
    fn bind_fixed(&mut self, pipeline: &mut Pipeline, buffer: BufferId, role: Role) -> Result<()> {
        match role {
            Role::PushConstants => pipeline.push_constants = Some(buffer),
            _ if !pipeline.is_graphics => {
                return Err(self.lexer.error("only a graphics pipeline has attachments"));
            }
            Role::DepthStencil => pipeline.depth_stencil = Some(buffer),
            Role::Resolve => pipeline.resolves.push(buffer),
            _ => {
                let last = MAX_COLOR_TARGETS as u32 - 1;
                let location = self.lexer.keyword("LOCATION")?.integer_in(0..=last)?;
                let level = self.parse_level(buffer)?;
                pipeline.colour.retain(|other| other.location != location);
                pipeline.colour.push(ColourTarget {
                    buffer,
                    location,
                    level,
                });
            }
        }
        Ok(())
    }

    fn parse_level(&mut self, buffer: BufferId) -> Result<u32> {
        match self.lexer.eat("BASE_MIP_LEVEL") {
            true => self
                .lexer
                .integer_in(0..=self.script.buffers[buffer].mip_levels - 1),
            false => Ok(0),
        }
    }

    /// Reads the set, the binding and what part of each buffer is bound there.
    fn parse_place(&mut self, descriptor: &mut Descriptor) -> Result<()> {
        descriptor.set = self.lexer.keyword("DESCRIPTOR_SET")?.integer()?;
        descriptor.binding = self.lexer.keyword("BINDING")?.integer()?;
        if let Some(first) = descriptor.buffers.first() {
            descriptor.level = self.parse_level(first.buffer)?;
        }
        let lexer = &mut self.lexer;
        while let Some(option) = lexer.try_word() {
            if !["OFFSET", "DESCRIPTOR_OFFSET", "DESCRIPTOR_RANGE"].contains(&option) {
                return Err(lexer.error(format!("unknown option `{option}` of BIND")));
            }
            for range in &mut descriptor.buffers {
                if option != "DESCRIPTOR_RANGE" {
                    range.offset += u64::from(lexer.integer()?);
                } else if !lexer.eat("-1") {
                    range.size = Some(lexer.positive()?.into());
                }
            }
        }
        Ok(())
    }
}
