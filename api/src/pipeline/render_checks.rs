//! The rules that tie a render pipeline's shaders and state together, in the order of the pipeline.

use isogfx_shader::{InterfaceSlot, ShaderFeatures, check_link, ir::Primitive};

use super::{Compiled, demand::scalar_class};
use crate::{
    BlendFactor, BlendOp, ColorMask, ColorTargetState, Compare, Cull, DepthBias, Device, Features,
    FormatCapabilities as Can, MAX_COLOR_TARGETS, MAX_PATCH_VERTICES, MAX_VERTEX_BUFFERS,
    ObjectName, PolygonMode, RenderState, Result, Rule, Stage, StencilFace, StencilState,
    TargetFormats, Topology, VertexAttribute,
    error::{check_limit, ensure},
};

pub(super) struct Checks<'a> {
    pub device: &'a Device,
    pub name: &'a ObjectName,
    /// In the order of the pipeline.
    pub stages: &'a [&'a Compiled],
    pub state: &'a RenderState,
}

impl Checks<'_> {
    /// Gives the state that a back end gets, without the settings that can have no effect.
    pub fn run(&self) -> Result<RenderState> {
        self.vertex_inputs(&self.vertex_buffers()?)?;
        self.varyings()?;
        let drawn = self.primitives()?;
        self.rasterizer()?;
        self.targets()?;
        self.tested_aspects()?;
        Ok(self.effective_state(drawn))
    }

    pub fn stage(&self, stage: Stage) -> Option<&Compiled> {
        self.stages
            .iter()
            .copied()
            .find(|compiled| compiled.module.stage == stage)
    }

    /// Checks the layouts of the vertex buffers, and gives all their attributes.
    fn vertex_buffers(&self) -> Result<Vec<VertexAttribute>> {
        let (device, name) = (self.device, self.name);
        let count = self.state.vertex_buffers.len();
        ensure!(
            count <= MAX_VERTEX_BUFFERS,
            name,
            VertexBufferSlot,
            "{count} vertex buffers; use at most {MAX_VERTEX_BUFFERS}"
        );
        let mut attributes = Vec::<VertexAttribute>::new();
        for (slot, buffer) in self.state.vertex_buffers.iter().enumerate() {
            let stride = buffer.stride;
            check_limit!(
                device,
                max_vertex_stride,
                stride,
                "the stride of vertex buffer {slot} of {name}"
            );
            name.check_aligned(
                format_args!("the stride of vertex buffer {slot}"),
                stride.into(),
                4,
            )?;
            let room = match stride {
                0 => device.limits().max_vertex_stride,
                _ => stride,
            };
            for &attribute in &buffer.attributes {
                self.attribute(attribute, room)?;
                let location = attribute.location;
                ensure!(
                    attributes.iter().all(|other| other.location != location),
                    name,
                    AttributeRepeated,
                    "two attributes have the location {location}; keep one"
                );
                attributes.push(attribute);
            }
        }
        Ok(attributes)
    }

    /// Checks an attribute that must end within `room` bytes.
    fn attribute(&self, attribute: VertexAttribute, room: u32) -> Result<()> {
        let (name, location, format) = (self.name, attribute.location, attribute.format);
        check_limit!(
            self.device,
            max_vertex_attributes,
            u64::from(location) + 1,
            "the attribute locations of {name}"
        );
        format.require(Can::VERTEX, format_args!("attribute {location} of {name}"))?;
        let (offset, size) = (
            u64::from(attribute.offset),
            u64::from(format.info().block_bytes),
        );
        name.check_aligned(
            format_args!("the offset of attribute {location}"),
            offset,
            size.min(4),
        )?;
        let end = offset + size;
        ensure!(
            end <= room.into(),
            name,
            AttributeExtent,
            "attribute {location} ends at byte {end}, past the stride of {room}"
        );
        Ok(())
    }

    /// Checks that an attribute feeds each input that the vertex shader uses.
    fn vertex_inputs(&self, attributes: &[VertexAttribute]) -> Result<()> {
        let (name, inputs) = (self.name, &self.stages[0].reflection.inputs);
        for input in inputs.iter().filter(|input| input.used) {
            let (variable, location) = (&input.name, input.slot.location);
            ensure!(
                input.scalar.size() <= 4,
                name,
                AttributeType,
                "the vertex input `{variable}` has 64 bits, which no vertex format has"
            );
            let Some(attribute) = attributes
                .iter()
                .find(|attribute| attribute.location == location)
            else {
                return Err(name.invalid(Rule::AttributeMissing, format!(
                    "the vertex input `{variable}` has no attribute at location {location}; add one"
                )));
            };
            let (wanted, format) = (scalar_class(input.scalar), attribute.format);
            ensure!(
                wanted == scalar_class(format.scalar()),
                name,
                AttributeType,
                "the vertex input `{variable}` at location {location} needs a format of {wanted}, not {format}"
            );
        }
        Ok(())
    }

    fn varyings(&self) -> Result<()> {
        for pair in self.stages.windows(2) {
            check_link(&pair[0].module, &pair[1].module)?;
        }
        for stage in self
            .stages
            .iter()
            .filter(|stage| stage.module.stage != Stage::Fragment)
        {
            let outputs = stage.reflection.outputs.iter().filter(|output| output.used);
            let locations = outputs
                .map(|output| output.components().end.div_ceil(4))
                .max()
                .unwrap_or(0);
            let (stage, name) = (stage.module.stage, self.name);
            check_limit!(
                self.device,
                max_varying_locations,
                locations,
                "the {stage} outputs of {name}"
            );
        }
        Ok(())
    }

    /// Follows the kind of primitive through the stages, and gives the one that is rasterized.
    fn primitives(&self) -> Result<Primitive> {
        let (name, topology) = (self.name, self.state.primitive.topology);
        let tessellates = self.stage(Stage::TessellationControl).is_some();
        ensure!(
            tessellates == matches!(topology, Topology::PatchList(_)),
            name,
            PatchTopology,
            "tessellation shaders and the topology PatchList need each other, but the topology is {topology:?}"
        );
        let primitive = match topology {
            Topology::PointList => Primitive::Points,
            Topology::LineList | Topology::LineStrip => Primitive::Lines,
            Topology::TriangleList | Topology::TriangleStrip => Primitive::Triangles,
            Topology::LineListAdjacency | Topology::LineStripAdjacency => Primitive::LinesAdjacency,
            Topology::TriangleListAdjacency | Topology::TriangleStripAdjacency => {
                Primitive::TrianglesAdjacency
            }
            Topology::PatchList(vertices) => self.tessellated(vertices)?,
        };
        let Some(geometry) = self.stage(Stage::Geometry) else {
            return Ok(match primitive {
                Primitive::LinesAdjacency => Primitive::Lines,
                Primitive::TrianglesAdjacency => Primitive::Triangles,
                _ => primitive,
            });
        };
        let modes = &geometry.module.modes;
        let (Some(input), Some(output), Some(_)) = (
            modes.input_primitive,
            modes.output_primitive,
            modes.output_vertices,
        ) else {
            return Err(name.invalid(Rule::StageModes, "the geometry shader must declare its input primitive, its output primitive and `max_vertices`"));
        };
        ensure!(
            input == primitive,
            name,
            GeometryInput,
            "the geometry shader takes {input:?}, but gets {primitive:?}"
        );
        Ok(output)
    }

    fn tessellated(&self, vertices: u32) -> Result<Primitive> {
        let name = self.name;
        // Either of the two shaders may declare each mode.
        let modes = || self.stages[1..3].iter().map(|stage| &stage.module.modes);
        let Some(output_vertices) = modes().find_map(|modes| modes.output_vertices) else {
            return Err(name.invalid(
                Rule::StageModes,
                "the tessellation control shader must declare `layout(vertices = N) out`",
            ));
        };
        for count in [vertices, output_vertices] {
            ensure!(
                (1..=MAX_PATCH_VERTICES).contains(&count),
                name,
                PatchSize,
                "a patch of {count} vertices; use 1 to {MAX_PATCH_VERTICES}"
            );
        }
        match modes().find_map(|modes| modes.input_primitive) {
            None => Err(name.invalid(
                Rule::StageModes,
                "the tessellation evaluation shader must declare triangles, quads or isolines",
            )),
            Some(_) if modes().any(|modes| modes.point_mode) => Ok(Primitive::Points),
            Some(Primitive::Isolines) => Ok(Primitive::Lines),
            Some(_) => Ok(Primitive::Triangles),
        }
    }

    fn rasterizer(&self) -> Result<()> {
        let (name, primitive) = (self.name, self.state.primitive);
        let mut features = Features::empty();
        features.set(
            Features::WIREFRAME,
            primitive.polygon_mode == PolygonMode::Line,
        );
        features.set(
            Features::POLYGON_POINTS,
            primitive.polygon_mode == PolygonMode::Point,
        );
        features.set(Features::GEOMETRY, primitive.topology.has_adjacency());
        features.set(Features::DEPTH_CLAMP, primitive.depth_clamp);
        self.device.require(features, name)?;
        ensure!(
            !self
                .stages
                .iter()
                .any(|stage| stage.uses(ShaderFeatures::VIEWPORT_INDEX)),
            name,
            ViewportIndex,
            "a shader uses `gl_ViewportIndex`, but a pass has one viewport; draw once for each, or into layers with `gl_Layer`"
        );
        if let Some(DepthBias {
            slope_scale, clamp, ..
        }) = self.state.depth_stencil.map(|state| state.bias)
        {
            ensure!(
                slope_scale.is_finite() && clamp.is_finite(),
                name,
                DepthBias,
                "its depth bias must be finite"
            );
        }
        if self.state.multisample.alpha_to_coverage {
            let first = self.state.targets.first().copied().flatten();
            let has_alpha = first.is_some_and(|target| {
                target.format.supports(Can::BLEND) && target.format.info().channels.len() == 4
            });
            ensure!(
                self.state.multisample.samples > 1
                    && has_alpha
                    && self.outputs_at(0).next().is_some(),
                name,
                AlphaToCoverage,
                "alpha to coverage needs 4 samples, and an output and a blendable target with alpha at location 0"
            );
        }
        Ok(())
    }

    fn targets(&self) -> Result<()> {
        let (name, count) = (self.name, self.state.targets.len());
        ensure!(
            count <= MAX_COLOR_TARGETS,
            name,
            TargetCount,
            "{count} colour targets; use at most {MAX_COLOR_TARGETS}"
        );
        TargetFormats::of(self.state).check(self.device, name)?;
        for (location, target) in self.state.targets.iter().enumerate() {
            let Some(ColorTargetState { format, blend, .. }) = *target else {
                continue;
            };
            for output in self.outputs_at(location) {
                let (variable, given) = (&output.name, scalar_class(output.scalar));
                ensure!(
                    given == scalar_class(format.scalar()),
                    name,
                    OutputType,
                    "the fragment output `{variable}` at location {location} needs a target of {given}, not {format}"
                );
            }
            let Some(blend) = blend else { continue };
            format.require(
                Can::BLEND,
                format_args!("colour target {location} of {name}"),
            )?;
            if blend.is_dual_source() {
                self.device.require(Features::DUAL_SOURCE_BLENDING, name)?;
                ensure!(
                    count == 1
                        && self
                            .outputs_at(0)
                            .any(|output| output.slot.blend_source == 1),
                    name,
                    DualSource,
                    "dual-source blending needs a single colour target, and a second output for it"
                );
            }
        }
        Ok(())
    }

    /// A test of what is not there would pass every fragment, unseen.
    fn tested_aspects(&self) -> Result<()> {
        let Some(tests) = &self.state.depth_stencil else {
            return Ok(());
        };
        let (format, stencil) = (tests.format, tests.stencil);
        let tests_stencil = [stencil.front, stencil.back] != [StencilFace::IGNORE; 2];
        for (aspect, is_tested, exists) in [
            (
                "depth",
                tests.depth_compare != Compare::Always,
                format.info().depth,
            ),
            ("stencil", tests_stencil, format.info().stencil),
        ] {
            ensure!(
                exists || !is_tested,
                self.name,
                TestedAspect,
                "it tests {aspect}, which {format} lacks; choose another format, or drop the test"
            );
        }
        Ok(())
    }

    fn outputs_at(&self, location: usize) -> impl Iterator<Item = &InterfaceSlot> {
        let outputs = self
            .stage(Stage::Fragment)
            .into_iter()
            .flat_map(|stage| &stage.reflection.outputs);
        outputs.filter(move |output| output.slot.location as usize == location)
    }

    fn effective_state(&self, drawn: Primitive) -> RenderState {
        let mut state = self.state.clone();
        for (location, target) in state.targets.iter_mut().enumerate() {
            let Some(target) = target else { continue };
            if self.outputs_at(location).next().is_none() {
                (target.write_mask, target.blend) = (ColorMask::empty(), None);
            }
            for component in target
                .blend
                .iter_mut()
                .flat_map(|blend| [&mut blend.color, &mut blend.alpha])
            {
                if matches!(component.op, BlendOp::Min | BlendOp::Max) {
                    (component.src, component.dst) = (BlendFactor::One, BlendFactor::One);
                }
            }
        }
        if let Some(tests) = &mut state.depth_stencil {
            let format = tests.format.info();
            tests.depth_write &= format.depth;
            if !format.depth || drawn != Primitive::Triangles {
                tests.bias = DepthBias::default();
            }
            if !format.stencil {
                tests.stencil = StencilState::default();
            }
            // Lines and points are front faces, whichever are culled.
            let cull = if drawn == Primitive::Triangles {
                state.primitive.cull
            } else {
                Cull::None
            };
            if !tests.stencil.writes(cull) {
                tests.stencil.write_mask = 0;
            }
        }
        state
    }
}
