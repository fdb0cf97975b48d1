//! What the entry point returns.

use std::collections::BTreeMap;

use isogfx_shader::ir::{BuiltIn, Global, Language, Space};
use naga::{BuiltIn as Native, Scalar, Statement, TypeInner};

use super::{Entry, location};
use crate::lower::code::Val;
use crate::lower::draw_inputs::DrawInput;
use crate::lower::varyings::{CULL_FLAGS, LAYER_AND_VIEW, cells, scalars};

/// A clip coordinate from which not even the largest point reaches the smallest viewport.
const FAR_OUTSIDE: f32 = 1e6;

/// The members of the entry point's result.
pub type Outputs<'c> = Vec<(naga::Binding, Val<'c>)>;

impl<'c> Entry<'c> {
    /// The outputs that the shader mentions, and what they hold.
    fn outputs(&self) -> impl Iterator<Item = (&'c Global, Val<'c>)> {
        let used = self.shader.usage.used(self.shader.module);
        let outputs = used.filter(|(_, global, _)| matches!(global.space, Space::Output(_)));
        outputs.filter_map(|(id, global, _)| Some((global, self.variable(id)?.load())))
    }

    /// The `u32` words of the outputs, by their blend source and position.
    fn output_words(&self) -> BTreeMap<(u8, u32), Val<'c>> {
        let mut words = BTreeMap::new();
        for (global, value) in self.outputs() {
            for (cell, scalar) in cells(global).into_iter().zip(scalars(value, &global.ty)) {
                words.extend(
                    cell.words()
                        .map(|word| (cell.slot.blend_source, word))
                        .zip(cell.encode(scalar)),
                );
            }
        }
        words
    }

    /// `gl_Position` as wgpu must get it.
    fn position(&self, value: Val<'c>) -> Val<'c> {
        // Windings and derivatives are taken in the framebuffer, so they need no more.
        let flips_y = self.shader.module.language != Language::Wgsl;
        let flips_z = self.shader.raster.reversed_depth;
        if !flips_y && !flips_z {
            return value;
        }
        let [x, y, z, w] = [0, 1, 2, 3].map(|axis| value.at(axis));
        self.code.vector([
            x,
            if flips_y { -y } else { y },
            if flips_z { w - z } else { z },
            w,
        ])
    }

    pub(super) fn vertex_outputs(&self) -> Outputs<'c> {
        let (code, raster) = (self.code, self.shader.raster);
        let (mut words, mut layer) = (self.output_words(), None);
        let mut outputs = vec![(
            naga::Binding::BuiltIn(Native::Position { invariant: false }),
            code.f32(0.0).splat(4),
        )];
        for (global, value) in self.outputs() {
            match global.built_in() {
                Some(BuiltIn::Position) => {
                    let invariant =
                        matches!(&global.space, Space::Output(varying) if varying.invariant);
                    let position = self.position(value);
                    outputs[0] = (
                        naga::Binding::BuiltIn(Native::Position { invariant }),
                        position,
                    );
                }
                Some(BuiltIn::PointSize) if raster.points && self.shader.target.point_sizes => {
                    outputs.push((naga::Binding::BuiltIn(Native::PointSize), value));
                }
                Some(BuiltIn::PointSize) if raster.points && self.shader.usage.sizes_points => {
                    self.shader.refuse("a `gl_PointSize` other than the constant 1, on DirectX 12; draw each point as a quad");
                }
                Some(BuiltIn::Layer) => layer = Some(value.cast(Scalar::U32)),
                Some(BuiltIn::ClipDistance) => {
                    outputs.push((naga::Binding::BuiltIn(Native::ClipDistances), value))
                }
                Some(BuiltIn::CullDistance) => {
                    for (word, distance) in (4 * CULL_FLAGS..).zip(scalars(value, &global.ty)) {
                        words.insert((0, word), (!distance.lt(0)).convert(Scalar::F32));
                    }
                }
                _ => {}
            }
        }
        let of_pass = [0, 1].map(|at| self.draw_input(DrawInput::Layer, at));
        words.extend(
            (4 * LAYER_AND_VIEW..)
                .zip(of_pass)
                .filter_map(|(word, value)| Some(((0, word), value?))),
        );
        // Each layer has a wgpu pass of its own, which clips away the primitives of the others.
        if let Some((layer, current)) = layer.zip(of_pass[0]) {
            let outside =
                code.vector([FAR_OUTSIDE, FAR_OUTSIDE, FAR_OUTSIDE, 1.0].map(|it| code.f32(it)));
            outputs[0].1 = layer.eq(current).select(outputs[0].1, outside);
        }
        for (location, channel) in (0..).zip(raster.channels) {
            let word = |at: u32| {
                words
                    .get(&(0, 4 * channel.location + at))
                    .copied()
                    .unwrap_or(code.u32(0))
            };
            let vector =
                code.vector((0..channel.width.into()).map(|at| word(at).cast(channel.scalar())));
            outputs.push((channel.binding(location), vector));
        }
        outputs
    }

    pub(super) fn fragment_outputs(&self) -> Outputs<'c> {
        let (code, raster) = (self.code, self.shader.raster);
        let terminated = self.shader.terminated.filter(|_| self.shader.kills_last);
        for flag in self.shader.demoted.into_iter().chain(terminated) {
            code.guard(Some(code.global(flag).load()), || {
                code.push(Statement::Kill)
            });
        }
        let (words, mut outputs) = (self.output_words(), Outputs::new());
        for &(target, scalar) in raster.targets {
            for source in 0..=u8::from(raster.dual_source) {
                // A colour without alpha blends as an opaque one.
                let missing = |at| code.number(scalar, if at == 3 { 1.0 } else { 0.0 });
                let word = |at| {
                    words
                        .get(&(source, 4 * target + at))
                        .map_or_else(|| missing(at), |word| word.cast(scalar))
                };
                let blend_source = raster.dual_source.then_some(source.into());
                outputs.push((
                    location(target, blend_source),
                    code.vector((0..4).map(word)),
                ));
            }
        }
        for (global, value) in self.outputs() {
            outputs.push(match global.built_in() {
                Some(BuiltIn::FragDepth) if let Some([near, far]) = raster.depths => (
                    naga::Binding::BuiltIn(Native::FragDepth),
                    value.clamp(f64::from(near), f64::from(far)),
                ),
                Some(BuiltIn::SampleMask) => (
                    naga::Binding::BuiltIn(Native::SampleMask),
                    value.at(0).cast(Scalar::U32),
                ),
                _ => continue,
            });
        }
        outputs
    }

    pub(super) fn finish(&self, outputs: Outputs<'c>) -> Option<naga::FunctionResult> {
        // Room for the largest member, which is eight clip distances.
        const SPACING: u32 = 32;
        if outputs.is_empty() {
            return None;
        }
        let (code, values): (_, Vec<_>) =
            (self.code, outputs.iter().map(|&(_, value)| value).collect());
        let member = |(index, (binding, value)): (u32, (_, Val<'c>))| naga::StructMember {
            name: None,
            ty: value.ty(),
            binding: Some(binding),
            offset: index * SPACING,
        };
        let members = (0..).zip(outputs).map(member).collect();
        let ty = code.ty(TypeInner::Struct {
            members,
            span: values.len() as u32 * SPACING,
        });
        code.push(Statement::Return {
            value: Some(code.compose(ty, &values).handle),
        });
        Some(naga::FunctionResult { ty, binding: None })
    }
}
