//! Declarations that have only qualifiers, such as `layout(local_size_x = 8) in;`.

use glsl_lang::ast;

use super::qualifiers::{Qualifiers, STORAGE};
use super::references::Class;
use super::{Checker, Result};
use crate::Diagnostic;
use crate::glsl::fault;
use crate::ir::{Modes, Primitive, Scalar, Spacing, Span, Stage};

pub const MAX_WORKGROUP_SIZE: [u32; 3] = [1024, 1024, 64];
pub const MAX_PATCH_VERTICES: u32 = 32;
pub const MAX_GEOMETRY_VERTICES: u32 = 256;
pub const MAX_GEOMETRY_INVOCATIONS: u32 = 32;

const GEOMETRY_INPUTS: &[(&str, Primitive)] = &[
    ("points", Primitive::Points),
    ("lines", Primitive::Lines),
    ("lines_adjacency", Primitive::LinesAdjacency),
    ("triangles", Primitive::Triangles),
    ("triangles_adjacency", Primitive::TrianglesAdjacency),
];
const GEOMETRY_OUTPUTS: &[(&str, Primitive)] = &[
    ("points", Primitive::Points),
    ("line_strip", Primitive::Lines),
    ("triangle_strip", Primitive::Triangles),
];
const DOMAINS: &[(&str, Primitive)] = &[
    ("triangles", Primitive::Triangles),
    ("quads", Primitive::Quads),
    ("isolines", Primitive::Isolines),
];
const SPACINGS: &[(&str, Spacing)] = &[
    ("equal_spacing", Spacing::Equal),
    ("fractional_even_spacing", Spacing::FractionalEven),
    ("fractional_odd_spacing", Spacing::FractionalOdd),
];
const WINDINGS: &[(&str, bool)] = &[("cw", true), ("ccw", false)];

/// The settings of the stage so far.
#[derive(Default)]
pub struct DeclaredModes {
    modes: Modes,
    size: [Option<u32>; 3],
    /// What `gl_FragDepth` promises. That only allows a faster test, so the IR does not keep it.
    depth: Option<&'static str>,
    /// The `constant_id` of each dimension of the workgroup, and the value that the user set.
    specialized_size: [Option<(u32, Option<u32>)>; 3],
}

impl DeclaredModes {
    pub fn promise_depth(&mut self, qualifiers: &mut Qualifiers<'_>) -> Result {
        match qualifiers.take_choice(&[
            "depth_any",
            "depth_greater",
            "depth_less",
            "depth_unchanged",
        ])? {
            Some(promise) => set(&mut self.depth, promise.text, promise.text, promise.span),
            None => Ok(()),
        }
    }

    /// The size of a workgroup, if any of it is declared, and whether specialization can change it.
    pub fn workgroup_size(&self) -> Option<([u32; 3], bool)> {
        let specialized = self.specialized_size.iter().any(Option::is_some);
        let size = [0, 1, 2].map(|axis| {
            self.specialized_size[axis]
                .and_then(|(_, size)| size)
                .or(self.size[axis])
                .unwrap_or(1)
        });
        (specialized || self.size.iter().any(Option::is_some)).then_some((size, specialized))
    }
}

/// Records a setting. It may be repeated, but not changed.
fn set<T: PartialEq>(setting: &mut Option<T>, value: T, name: &str, span: Span) -> Result {
    if setting.as_ref().is_some_and(|old| *old != value) {
        return fault!(span, "`{name}` conflicts with an earlier layout");
    }
    *setting = Some(value);
    Ok(())
}

fn set_choice<T: PartialEq + Copy>(
    qualifiers: &mut Qualifiers<'_>,
    choices: &[(&'static str, T)],
    setting: &mut Option<T>,
) -> Result {
    let names: Vec<_> = choices.iter().map(|choice| choice.0).collect();
    let Some(name) = qualifiers.take_choice(&names)? else {
        return Ok(());
    };
    let mut chosen = choices.iter().filter(|choice| choice.0 == name.text);
    chosen.try_for_each(|choice| set(setting, choice.1, name.text, name.span))
}

fn set_number(
    qualifiers: &mut Qualifiers<'_>,
    name: &str,
    least: u32,
    most: u32,
    setting: &mut Option<u32>,
) -> Result {
    match qualifiers.take_value_at(name)? {
        Some((value, span)) => set(
            setting,
            in_range(value, name, least, most, span)?,
            name,
            span,
        ),
        None => Ok(()),
    }
}

fn in_range(value: u32, name: &str, least: u32, most: u32, span: Span) -> Result<u32> {
    if !(least..=most).contains(&value) {
        return fault!(
            span,
            "`{name}` must be from {least} to {most}, but is {value}"
        );
    }
    Ok(value)
}

impl<'a> Checker<'a, '_, '_> {
    pub(super) fn defaults(&mut self, written: &'a ast::TypeQualifier) -> Result {
        let mut qualifiers = self.qualifiers(Some(written))?;
        let storage = qualifiers.take_one(STORAGE).map_or("", |word| word.text);
        let (q, modes) = (&mut qualifiers, &mut self.modes.modes);
        match (self.stage, storage) {
            (_, "uniform") => self.block_defaults(Class::Uniform, q)?,
            (_, "buffer") => self.block_defaults(Class::Buffer, q)?,
            (Stage::Compute, "in") => self.workgroup_layout(q)?,
            (Stage::Fragment, "in") => {
                modes.early_fragment_tests |= q.take_flag("early_fragment_tests")?
            }
            (Stage::Geometry, "in") => {
                set_choice(q, GEOMETRY_INPUTS, &mut modes.input_primitive)?;
                set_number(
                    q,
                    "invocations",
                    1,
                    MAX_GEOMETRY_INVOCATIONS,
                    &mut modes.invocations,
                )?;
            }
            (Stage::Geometry, "out") => {
                set_choice(q, GEOMETRY_OUTPUTS, &mut modes.output_primitive)?;
                set_number(
                    q,
                    "max_vertices",
                    0,
                    MAX_GEOMETRY_VERTICES,
                    &mut modes.output_vertices,
                )?;
            }
            (Stage::TessellationControl, "out") => set_number(
                q,
                "vertices",
                1,
                MAX_PATCH_VERTICES,
                &mut modes.output_vertices,
            )?,
            (Stage::TessellationEvaluation, "in") => {
                set_choice(q, DOMAINS, &mut modes.input_primitive)?;
                set_choice(q, SPACINGS, &mut modes.spacing)?;
                set_choice(q, WINDINGS, &mut modes.clockwise)?;
                modes.point_mode |= q.take_flag("point_mode")?;
            }
            (_, "in" | "out") => {}
            _ => {
                return fault!(
                    self.span(written),
                    "qualifiers that stand alone need `in`, `out`, `uniform` or `buffer`"
                );
            }
        }
        qualifiers.finish(format_args!("a {} shader's `{storage};`", self.stage))
    }

    fn workgroup_layout(&mut self, qualifiers: &mut Qualifiers<'a>) -> Result {
        for (axis, name) in ["local_size_x", "local_size_y", "local_size_z"]
            .into_iter()
            .enumerate()
        {
            let most = MAX_WORKGROUP_SIZE[axis];
            set_number(qualifiers, name, 1, most, &mut self.modes.size[axis])?;
            let id_name = ["local_size_x_id", "local_size_y_id", "local_size_z_id"][axis];
            if let Some((id, span)) = qualifiers.take_value_at(id_name)? {
                let size = self.specialize(id, None, Scalar::U32, span)?;
                let size = size
                    .map(|size| in_range(size as u32, name, 1, most, span))
                    .transpose()?;
                set(
                    &mut self.modes.specialized_size[axis],
                    (id, size),
                    id_name,
                    span,
                )?;
            }
        }
        Ok(())
    }

    /// The length of the arrays over vertices on one side of the stage, once it is known.
    pub(super) fn vertex_count(&self, class: Class) -> Option<u32> {
        let modes = &self.modes.modes;
        match (self.stage, class) {
            (_, Class::Output) => modes.output_vertices,
            (Stage::Geometry, _) => modes.input_primitive.map(|primitive| match primitive {
                Primitive::Points => 1,
                Primitive::Lines => 2,
                Primitive::LinesAdjacency => 4,
                Primitive::TrianglesAdjacency => 6,
                _ => 3,
            }),
            _ => Some(MAX_PATCH_VERTICES),
        }
    }

    pub(super) fn finish_modes(&self) -> Result<Modes> {
        let mut modes = self.modes.modes.clone();
        let missing = match self.stage {
            _ if !self.errors.is_empty() => None,
            Stage::Geometry if modes.input_primitive.is_none() => Some("layout(triangles) in;"),
            Stage::Geometry if modes.output_primitive.is_none() => {
                Some("layout(triangle_strip) out;")
            }
            Stage::Geometry if modes.output_vertices.is_none() => {
                Some("layout(max_vertices = 3) out;")
            }
            Stage::TessellationControl if modes.output_vertices.is_none() => {
                Some("layout(vertices = 3) out;")
            }
            Stage::TessellationEvaluation if modes.input_primitive.is_none() => {
                Some("layout(triangles) in;")
            }
            _ => None,
        };
        if let Some(example) = missing {
            return Err(Diagnostic::general(format!(
                "a {} shader needs a layout such as `{example}`",
                self.stage
            ))
            .into());
        }
        if self.stage == Stage::Compute {
            modes.workgroup_size = self.modes.workgroup_size().map_or([1; 3], |(size, _)| size);
        }
        Ok(modes)
    }
}
