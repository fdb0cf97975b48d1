//! Execution modes, and the size of a workgroup.

use spirv::{BuiltIn, Decoration, ExecutionMode, Op};

use super::{Declaration, Translator, types};
use crate::glsl::{MAX_GEOMETRY_INVOCATIONS, MAX_GEOMETRY_VERTICES, MAX_PATCH_VERTICES};
use crate::ir::{Modes, Primitive, Scalar, Spacing, Stage, Type};
use crate::spirv::{Result, ensure, unit::Operands};

impl Translator<'_> {
    pub(super) fn modes(&mut self) -> Result<Modes> {
        let (unit, mut modes) = (self.unit, Modes::default());
        let entry_point = &unit.entry_points[self.entry_point];
        for &position in &unit.modes {
            let (_, mut operands) = self.visit(position);
            if operands.word()? == entry_point.function {
                let mode = operands.choice("execution mode", ExecutionMode::from_u32)?;
                self.set_mode(&mut modes, mode, operands)?;
            }
        }
        self.visit(entry_point.position);
        match self.stage {
            Stage::Compute => {
                let size = self.declared_workgroup_size()?;
                modes.workgroup_size = size.unwrap_or(modes.workgroup_size);
                ensure!(
                    !modes.workgroup_size.contains(&0),
                    "the size of a workgroup is missing or 0"
                );
            }
            Stage::Geometry => ensure!(
                modes
                    .input_primitive
                    .and(modes.output_primitive)
                    .and(modes.output_vertices)
                    .is_some(),
                "a geometry shader needs an input primitive, an output primitive and OutputVertices"
            ),
            _ => {}
        }
        Ok(modes)
    }

    /// Sets a mode, unless it is another stage's: entry points may share a function.
    fn set_mode(
        &self,
        modes: &mut Modes,
        mode: ExecutionMode,
        mut operands: Operands<'_>,
    ) -> Result {
        use ExecutionMode::*;
        let (compute, geometry) = (self.stage == Stage::Compute, self.stage == Stage::Geometry);
        let tessellation = matches!(
            self.stage,
            Stage::TessellationControl | Stage::TessellationEvaluation
        );
        let mut count = |least, most| {
            let count = operands.word()?;
            ensure!(
                (least..=most).contains(&count),
                "{mode:?} must be from {least} to {most}, but is {count}"
            );
            Ok(Some(count))
        };
        match mode {
            OutputVertices if geometry => modes.output_vertices = count(0, MAX_GEOMETRY_VERTICES)?,
            OutputVertices if tessellation => modes.output_vertices = count(1, MAX_PATCH_VERTICES)?,
            Invocations if geometry => modes.invocations = count(1, MAX_GEOMETRY_INVOCATIONS)?,
            LocalSize if compute => modes.workgroup_size = operands.words()?,
            LocalSizeId if compute => {
                for size in &mut modes.workgroup_size {
                    *size = self
                        .integer(operands.word()?)?
                        .try_into()
                        .unwrap_or(u32::MAX);
                }
            }
            EarlyFragmentTests => modes.early_fragment_tests = self.stage == Stage::Fragment,
            Triangles if geometry || tessellation => {
                modes.input_primitive = Some(Primitive::Triangles);
            }
            InputPoints if geometry => modes.input_primitive = Some(Primitive::Points),
            InputLines if geometry => modes.input_primitive = Some(Primitive::Lines),
            InputLinesAdjacency if geometry => {
                modes.input_primitive = Some(Primitive::LinesAdjacency);
            }
            InputTrianglesAdjacency if geometry => {
                modes.input_primitive = Some(Primitive::TrianglesAdjacency);
            }
            OutputPoints if geometry => modes.output_primitive = Some(Primitive::Points),
            OutputLineStrip if geometry => modes.output_primitive = Some(Primitive::Lines),
            OutputTriangleStrip if geometry => modes.output_primitive = Some(Primitive::Triangles),
            Quads if tessellation => modes.input_primitive = Some(Primitive::Quads),
            Isolines if tessellation => modes.input_primitive = Some(Primitive::Isolines),
            SpacingEqual if tessellation => modes.spacing = Some(Spacing::Equal),
            SpacingFractionalEven if tessellation => modes.spacing = Some(Spacing::FractionalEven),
            SpacingFractionalOdd if tessellation => modes.spacing = Some(Spacing::FractionalOdd),
            VertexOrderCw if tessellation => modes.clockwise = Some(true),
            VertexOrderCcw if tessellation => modes.clockwise = Some(false),
            PointMode if tessellation => modes.point_mode = true,
            OriginLowerLeft | PixelCenterInteger | Xfb => {
                return Err(format!("the execution mode {mode:?} is not supported"));
            }
            // The others are hints or promises, or need a capability that is refused.
            _ => {}
        }
        Ok(())
    }

    /// The constant that is decorated as `WorkgroupSize`. It overrides the execution mode.
    fn declared_workgroup_size(&self) -> Result<Option<[u32; 3]>> {
        let unit = self.unit;
        for &position in &unit.declarations {
            let (op, mut operands) = unit.instruction(position);
            if matches!(
                op,
                Op::ConstantComposite | Op::SpecConstantComposite | Op::SpecConstantOp
            ) && let Some(id) = operands.nth(1)
                && unit.decorations.of(id).get(Decoration::BuiltIn)
                    == Some(BuiltIn::WorkgroupSize as u32)
                && let Some(Declaration::Constant(ty, size)) = self.declarations.get(&id)
            {
                ensure!(
                    types::have_one_shape(&ty.ir, &Type::Vector(Scalar::U32, 3)),
                    "WorkgroupSize must be a vector of three 32-bit integers"
                );
                return Ok(Some([0, 1, 2].map(|axis| size.part(axis).bits() as u32)));
            }
        }
        Ok(None)
    }
}
