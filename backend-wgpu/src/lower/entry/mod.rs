//! The entry point: it fills the private variables that stand for a shader's inputs, zeroes shared
//! memory, calls the shader's own entry function, and returns its outputs.

mod outputs;

use std::cell::RefCell;

use isogfx_shader::ir::{BuiltIn, Global, GlobalId, Interpolation, Sampling, Space, Stage, Type};
use naga::{BuiltIn as Native, Scalar, Statement};

use outputs::Outputs;

use super::body::sample_position;
use super::code::{Code, Val, numeric};
use super::draw_inputs::DrawInput;
use super::types::held_as;
use super::usage::Use;
use super::varyings::{Cell, LAYER_AND_VIEW, assemble, base_sampling, cells};
use super::zeroing::Workgroup;
use super::{ENTRY_POINT, Lowering};

struct Entry<'c> {
    code: &'c Code,
    shader: &'c Lowering<'c>,
    /// The arguments so far. Each is declared when it is first read.
    arguments: RefCell<Vec<(naga::Binding, Val<'c>)>>,
    /// Whether the workgroup is declared as one row, without which naga has no subgroup ids.
    flattened: bool,
}

pub fn entry_point(shader: &Lowering<'_>) -> naga::EntryPoint {
    let (module, code) = (shader.module, &Code::new(&shader.output, ENTRY_POINT));
    let function = shader.instance(module.entry, Vec::new());
    let flattened = shader.usage.used(module).any(|(_, global, _)| {
        matches!(
            global.built_in(),
            Some(BuiltIn::SubgroupId | BuiltIn::SubgroupInvocationId)
        )
    });
    let entry = Entry {
        code,
        shader,
        arguments: RefCell::default(),
        flattened,
    };
    for (id, global, uses) in shader.usage.used(module) {
        if matches!(global.space, Space::Input(_)) {
            entry.read_input(id, global, uses);
        }
    }
    if module.stage == Stage::Fragment {
        entry.cull();
    }
    if let Some(parity) = shader.pixel_parity {
        let position = entry.native(Native::Position { invariant: false });
        let pixel = [0, 1].map(|axis| position.at(axis).convert(Scalar::U32) & 1);
        code.global(parity).store(code.vector(pixel));
    }
    entry.zero_shared_memory();
    code.push(Statement::Call {
        function,
        arguments: Vec::new(),
        result: None,
    });
    let [x, y, z] = module.modes.workgroup_size;
    let (stage, workgroup_size, outputs) = match module.stage {
        Stage::Vertex => (naga::ShaderStage::Vertex, [0; 3], entry.vertex_outputs()),
        Stage::Fragment => (
            naga::ShaderStage::Fragment,
            [0; 3],
            entry.fragment_outputs(),
        ),
        _ if flattened => (
            naga::ShaderStage::Compute,
            [x * y * z, 1, 1],
            Outputs::new(),
        ),
        _ => (naga::ShaderStage::Compute, [x, y, z], Outputs::new()),
    };
    let result = entry.finish(outputs);
    naga::EntryPoint {
        name: ENTRY_POINT.to_owned(),
        stage,
        early_depth_test: entry.early_depth_test(),
        workgroup_size,
        workgroup_size_overrides: None,
        function: code.finish(result),
        mesh_info: None,
        task_payload: None,
        incoming_ray_payload: None,
    }
}

fn location(location: u32, blend_src: Option<u32>) -> naga::Binding {
    naga::Binding::Location {
        location,
        interpolation: None,
        sampling: None,
        blend_src,
        per_primitive: false,
    }
}

impl<'c> Entry<'c> {
    fn argument(&self, binding: naga::Binding, scalar: Scalar, width: u8) -> Val<'c> {
        let mut arguments = self.arguments.borrow_mut();
        if let Some(&(_, value)) = arguments.iter().find(|(other, _)| *other == binding) {
            return value;
        }
        let value = self
            .code
            .argument(self.code.ty(numeric(scalar, width)), Some(binding.clone()));
        arguments.push((binding, value));
        value
    }

    fn native(&self, built_in: Native) -> Val<'c> {
        let (scalar, width) = match built_in {
            Native::Position { .. } => (Scalar::F32, 4),
            Native::PointCoord => (Scalar::F32, 2),
            Native::FrontFacing => (Scalar::BOOL, 1),
            Native::NumWorkGroups
            | Native::WorkGroupId
            | Native::LocalInvocationId
            | Native::GlobalInvocationId => (Scalar::U32, 3),
            _ => (Scalar::U32, 1),
        };
        self.argument(naga::Binding::BuiltIn(built_in), scalar, width)
    }

    /// A pointer to the variable that stands for an input or output.
    fn variable(&self, id: GlobalId) -> Option<Val<'c>> {
        Some(self.code.global(self.shader.variable_of(id)?))
    }

    fn zero_shared_memory(&self) {
        let module = self.shader.module;
        let mut shared = (self.shader.usage.used(module))
            .filter(|(_, global, _)| global.space == Space::Shared)
            .peekable();
        if self.shader.target.zeroes_shared_memory || shared.peek().is_none() {
            return;
        }
        let workgroup = Workgroup {
            code: self.code,
            invocation: self.native(Native::LocalInvocationIndex),
            invocations: module.modes.workgroup_size.iter().product(),
        };
        for (id, global, _) in shared {
            if let Some(variable) = self.shader.variable_of(id) {
                workgroup.zero(variable, global.ty.part_count());
            }
        }
        self.code
            .push(Statement::ControlBarrier(naga::Barrier::WORK_GROUP));
    }

    fn read_input(&self, id: GlobalId, global: &Global, uses: Use) {
        let (code, cells) = (self.code, cells(global));
        let at = |wanted| {
            assemble(
                code,
                &global.ty,
                &mut cells.iter().map(|&cell| self.cell(cell, wanted)),
            )
        };
        let per_sample = cells
            .iter()
            .any(|cell| cell.slot.sampling == Sampling::Sample);
        if let Some(variable) = self
            .variable(id)
            .filter(|_| uses.contains(Use::READ) || per_sample || cells.is_empty())
        {
            variable.store(match global.built_in() {
                Some(built_in) if cells.is_empty() => self.built_in(built_in, &global.ty),
                _ => at(None),
            });
        }
        let Some(copies) = self.shader.copies.get(&id) else {
            return;
        };
        if uses.contains(Use::AT_CENTROID) {
            code.global(copies.centroid)
                .store(at(Some(Sampling::Centroid)));
        }
        if uses.contains(Use::AT_OFFSET) {
            let sampling = base_sampling(self.shader.module, self.shader.usage);
            let base = match sampling {
                Sampling::Sample => self.sample_position(),
                _ => code.f32(0.5).splat(2),
            };
            let inverse_w = self.native(Native::Position { invariant: false }).at(3);
            copies.prepare(
                code,
                global,
                &|cell| self.cell(cell, Some(sampling)),
                (base, inverse_w),
            );
        }
    }

    /// One scalar of a vertex attribute, or of a varying at the point `wanted`.
    fn cell(&self, cell: Cell, wanted: Option<Sampling>) -> Val<'c> {
        cell.decode(|word| match self.shader.module.stage {
            Stage::Vertex => {
                let attributes = self.shader.raster.attributes;
                match attributes
                    .iter()
                    .find(|(location, _)| *location == word / 4)
                {
                    Some(&(at, scalar)) => self
                        .argument(location(at, None), scalar, 4)
                        .at(word % 4)
                        .cast(Scalar::U32),
                    None => self.code.u32(0),
                }
            }
            _ => self
                .varying(word, cell.slot.interpolation, cell.sampling(wanted))
                .cast(Scalar::U32),
        })
    }

    fn varying(&self, word: u32, interpolation: Interpolation, sampling: Sampling) -> Val<'c> {
        let mut channels = (0..).zip(self.shader.raster.channels);
        match channels.find(|(_, channel)| channel.carries(word, interpolation, sampling)) {
            Some((location, channel)) => {
                let vector =
                    self.argument(channel.binding(location), channel.scalar(), channel.width);
                if channel.width == 1 {
                    vector
                } else {
                    vector.at(word % 4)
                }
            }
            None => self.code.u32(0),
        }
    }

    /// One word of an input that wgpu lacks, if the program is given it.
    fn draw_input(&self, input: DrawInput, at: u32) -> Option<Val<'c>> {
        let mut given = self.shader.raster.draw_inputs.iter();
        let &(attribute, _) = given.find(|(_, other)| *other == input)?;
        Some(match self.shader.module.stage {
            Stage::Vertex => self
                .argument(location(attribute, None), Scalar::U32, 2)
                .at(at),
            _ => self.varying(
                4 * LAYER_AND_VIEW + at,
                Interpolation::Flat,
                Sampling::Center,
            ),
        })
    }

    fn sample_position(&self) -> Val<'c> {
        sample_position(self.native(Native::SampleIndex), self.shader.raster.samples)
    }

    fn built_in(&self, built_in: BuiltIn, ty: &Type) -> Val<'c> {
        let code = self.code;
        let size = self.shader.module.modes.workgroup_size;
        let native = match built_in {
            _ if let Some(word) =
                DrawInput::of(built_in).and_then(|(pair, at)| self.draw_input(pair, at)) =>
            {
                return word.cast(Scalar::I32);
            }
            BuiltIn::DrawIndex => Native::DrawIndex,
            BuiltIn::BaseVertex | BuiltIn::BaseInstance => {
                // naga declares the capability for all three only with this one.
                self.native(Native::DrawIndex);
                if built_in == BuiltIn::BaseVertex {
                    Native::BaseVertex
                } else {
                    Native::BaseInstance
                }
            }
            BuiltIn::VertexIndex => Native::VertexIndex,
            BuiltIn::InstanceIndex => Native::InstanceIndex,
            BuiltIn::PrimitiveId => Native::PrimitiveIndex,
            BuiltIn::FragCoord => Native::Position { invariant: false },
            BuiltIn::FrontFacing => Native::FrontFacing,
            BuiltIn::PointCoord if self.shader.raster.points && self.shader.target.point_sizes => {
                Native::PointCoord
            }
            BuiltIn::PointCoord => return code.f32(0.5).splat(2),
            BuiltIn::SampleId => Native::SampleIndex,
            BuiltIn::SamplePosition => return self.sample_position(),
            BuiltIn::SampleMask => {
                return code.build(ty, |_| self.native(Native::SampleMask).cast(Scalar::I32));
            }
            BuiltIn::HelperInvocation => return self.native(Native::SampleMask).eq(0),
            BuiltIn::NumWorkGroups => Native::NumWorkGroups,
            BuiltIn::WorkGroupId => Native::WorkGroupId,
            BuiltIn::LocalInvocationId if self.flattened => {
                let index = self.native(Native::LocalInvocationIndex);
                return code.vector([
                    index % size[0],
                    index / size[0] % size[1],
                    index / (size[0] * size[1]),
                ]);
            }
            BuiltIn::GlobalInvocationId if self.flattened => {
                let first =
                    self.native(Native::WorkGroupId) * code.vector(size.map(|size| code.u32(size)));
                return first + self.built_in(BuiltIn::LocalInvocationId, ty);
            }
            BuiltIn::LocalInvocationId => Native::LocalInvocationId,
            BuiltIn::GlobalInvocationId => Native::GlobalInvocationId,
            BuiltIn::LocalInvocationIndex => Native::LocalInvocationIndex,
            BuiltIn::SubgroupSize | BuiltIn::SubgroupInvocationId
                if self.shader.module.stage == Stage::Vertex =>
            {
                self.shader
                    .refuse("the size of a subgroup, or the position in it, in a vertex shader");
                return code.u32(0);
            }
            BuiltIn::SubgroupSize => Native::SubgroupSize,
            BuiltIn::SubgroupInvocationId => Native::SubgroupInvocationId,
            BuiltIn::NumSubgroups => Native::NumSubgroups,
            BuiltIn::SubgroupId => Native::SubgroupId,
            // There is one viewport.
            _ => return code.zero(code.value_type(ty)),
        };
        let value = self.native(native);
        value.cast(ty.scalar().map_or(value.scalar(), held_as))
    }

    /// Discards the fragments of a primitive whose vertices are all behind one cull plane.
    fn cull(&self) {
        let channels = self
            .shader
            .raster
            .channels
            .iter()
            .filter(|channel| channel.is_cull_flags());
        let words = channels
            .flat_map(|channel| (0..channel.width.into()).map(|at: u32| 4 * channel.location + at));
        let culled = words.map(|word| {
            let flag = self.varying(word, Interpolation::Perspective, Sampling::Center);
            let [x, y] = flag.gradient(naga::DerivativeControl::Fine);
            flag.eq(0) & x.eq(0) & y.eq(0)
        });
        if let Some(culled) = culled.reduce(|a, b| a | b) {
            self.shader.terminate(self.code, culled);
        }
    }

    fn early_depth_test(&self) -> Option<naga::EarlyDepthTest> {
        let Lowering {
            module,
            usage,
            target,
            ..
        } = *self.shader;
        if !module.modes.early_fragment_tests {
            return None;
        }
        let observable = |(_, global, uses): (_, &Global, Use)| {
            matches!(
                global.built_in(),
                Some(BuiltIn::FragDepth | BuiltIn::SampleMask)
            ) || (uses.contains(Use::WRITE) && global.binding().is_some())
        };
        if !target.early_depth_tests
            && (usage.terminates || usage.demotes || usage.used(module).any(observable))
        {
            self.shader.refuse("`early_fragment_tests` on this adapter");
        }
        target
            .early_depth_tests
            .then_some(naga::EarlyDepthTest::Force)
    }
}
