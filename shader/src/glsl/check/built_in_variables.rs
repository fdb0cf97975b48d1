//! The `gl_` variables. Each comes to exist when a shader first mentions it.

use super::blocks::BlockDeclaration;
use super::expressions::Operand;
use super::locations::Traits;
use super::qualifiers::Qualifiers;
use super::references::{Class, Origin, Reference, Root};
use super::scope::{Symbol, check_unreserved};
use super::type_specifiers::Field;
use super::{Checker, Name, Result};
use crate::glsl::directives::Extensions;
use crate::glsl::types::{self, Spelled};
use crate::glsl::{Fault, fault};
use crate::ir::{BuiltIn, Link, Scalar, Span, Stage, Type, ValueId};

pub const MAX_DISTANCES: u32 = 8;

/// Sets of stages, with a bit for each.
mod stages {
    pub const NONE: u8 = 0;
    pub const VERTEX: u8 = 1;
    pub const CONTROL: u8 = 2;
    pub const EVALUATION: u8 = 4;
    pub const GEOMETRY: u8 = 8;
    pub const FRAGMENT: u8 = 16;
    pub const COMPUTE: u8 = 32;
    pub const ALL: u8 = 63;
    /// The stages whose `gl_PerVertex` output is no array.
    pub const POSITIONING: u8 = VERTEX | EVALUATION | GEOMETRY;
}
use stages::*;

/// Each variable, with the stages that have it as an input and those that have it as an output.
const VARIABLES: &[(&str, BuiltIn, u8, u8)] = &[
    ("gl_Position", BuiltIn::Position, NONE, POSITIONING),
    ("gl_PointSize", BuiltIn::PointSize, NONE, POSITIONING),
    (
        "gl_ClipDistance",
        BuiltIn::ClipDistance,
        FRAGMENT,
        POSITIONING,
    ),
    (
        "gl_CullDistance",
        BuiltIn::CullDistance,
        FRAGMENT,
        POSITIONING,
    ),
    ("gl_VertexIndex", BuiltIn::VertexIndex, VERTEX, NONE),
    ("gl_InstanceIndex", BuiltIn::InstanceIndex, VERTEX, NONE),
    ("gl_BaseVertex", BuiltIn::BaseVertex, VERTEX, NONE),
    ("gl_BaseVertexARB", BuiltIn::BaseVertex, VERTEX, NONE),
    ("gl_BaseInstance", BuiltIn::BaseInstance, VERTEX, NONE),
    ("gl_BaseInstanceARB", BuiltIn::BaseInstance, VERTEX, NONE),
    ("gl_DrawID", BuiltIn::DrawIndex, VERTEX, NONE),
    ("gl_DrawIDARB", BuiltIn::DrawIndex, VERTEX, NONE),
    ("gl_ViewIndex", BuiltIn::ViewIndex, ALL & !COMPUTE, NONE),
    (
        "gl_PrimitiveID",
        BuiltIn::PrimitiveId,
        CONTROL | EVALUATION | FRAGMENT,
        GEOMETRY,
    ),
    ("gl_PrimitiveIDIn", BuiltIn::PrimitiveId, GEOMETRY, NONE),
    (
        "gl_InvocationID",
        BuiltIn::InvocationId,
        CONTROL | GEOMETRY,
        NONE,
    ),
    (
        "gl_PatchVerticesIn",
        BuiltIn::PatchVerticesIn,
        CONTROL | EVALUATION,
        NONE,
    ),
    (
        "gl_TessLevelOuter",
        BuiltIn::TessLevelOuter,
        EVALUATION,
        CONTROL,
    ),
    (
        "gl_TessLevelInner",
        BuiltIn::TessLevelInner,
        EVALUATION,
        CONTROL,
    ),
    ("gl_TessCoord", BuiltIn::TessCoord, EVALUATION, NONE),
    ("gl_Layer", BuiltIn::Layer, FRAGMENT, POSITIONING),
    (
        "gl_ViewportIndex",
        BuiltIn::ViewportIndex,
        FRAGMENT,
        POSITIONING,
    ),
    ("gl_FragCoord", BuiltIn::FragCoord, FRAGMENT, NONE),
    ("gl_FrontFacing", BuiltIn::FrontFacing, FRAGMENT, NONE),
    ("gl_PointCoord", BuiltIn::PointCoord, FRAGMENT, NONE),
    ("gl_SampleID", BuiltIn::SampleId, FRAGMENT, NONE),
    ("gl_SamplePosition", BuiltIn::SamplePosition, FRAGMENT, NONE),
    ("gl_SampleMaskIn", BuiltIn::SampleMask, FRAGMENT, NONE),
    ("gl_SampleMask", BuiltIn::SampleMask, NONE, FRAGMENT),
    (
        "gl_HelperInvocation",
        BuiltIn::HelperInvocation,
        FRAGMENT,
        NONE,
    ),
    ("gl_FragDepth", BuiltIn::FragDepth, NONE, FRAGMENT),
    ("gl_NumWorkGroups", BuiltIn::NumWorkGroups, COMPUTE, NONE),
    ("gl_WorkGroupID", BuiltIn::WorkGroupId, COMPUTE, NONE),
    (
        "gl_LocalInvocationID",
        BuiltIn::LocalInvocationId,
        COMPUTE,
        NONE,
    ),
    (
        "gl_GlobalInvocationID",
        BuiltIn::GlobalInvocationId,
        COMPUTE,
        NONE,
    ),
    (
        "gl_LocalInvocationIndex",
        BuiltIn::LocalInvocationIndex,
        COMPUTE,
        NONE,
    ),
    ("gl_SubgroupSize", BuiltIn::SubgroupSize, ALL, NONE),
    (
        "gl_SubgroupInvocationID",
        BuiltIn::SubgroupInvocationId,
        ALL,
        NONE,
    ),
    ("gl_NumSubgroups", BuiltIn::NumSubgroups, COMPUTE, NONE),
    ("gl_SubgroupID", BuiltIn::SubgroupId, COMPUTE, NONE),
];

/// The members of `gl_PerVertex`.
const PER_VERTEX: &[(&str, BuiltIn, u8, u8)] = VARIABLES.split_at(4).0;

/// Whether a stage has a variable as an output or else as an input, outside `gl_in` and `gl_out`.
pub fn has_built_in(stage: Stage, variable: BuiltIn, output: bool) -> bool {
    let mut entries = VARIABLES.iter().filter(|entry| entry.1 == variable);
    entries.any(|entry| (if output { entry.3 } else { entry.2 }) & 1 << stage as u8 != 0)
}

/// The type of a variable. The arrays of distances have no length.
pub fn built_in_type(variable: BuiltIn) -> Type {
    use BuiltIn::*;
    match variable {
        Position | FragCoord => Type::Vector(Scalar::F32, 4),
        TessCoord => Type::Vector(Scalar::F32, 3),
        PointCoord | SamplePosition => Type::Vector(Scalar::F32, 2),
        PointSize | FragDepth => Type::F32,
        ClipDistance | CullDistance => types::array(Type::F32, None),
        TessLevelOuter => types::array(Type::F32, Some(4)),
        TessLevelInner => types::array(Type::F32, Some(2)),
        SampleMask => types::array(Type::I32, Some(1)),
        FrontFacing | HelperInvocation => Type::BOOL,
        NumWorkGroups | WorkGroupId | LocalInvocationId | GlobalInvocationId => {
            Type::Vector(Scalar::U32, 3)
        }
        LocalInvocationIndex | SubgroupSize | SubgroupInvocationId | NumSubgroups | SubgroupId => {
            Type::U32
        }
        VertexIndex | InstanceIndex | PrimitiveId | InvocationId | PatchVerticesIn | Layer
        | ViewportIndex | FragStencilRef | SampleId | BaseVertex | BaseInstance | DrawIndex
        | ViewIndex => Type::I32,
    }
}

/// What to say about a variable that other dialects of GLSL have.
fn advice(name: &str) -> Option<&'static str> {
    Some(match name {
        "gl_VertexID" => "Vulkan GLSL has `gl_VertexIndex` instead",
        "gl_InstanceID" => "Vulkan GLSL has `gl_InstanceIndex` instead",
        "gl_FragColor" | "gl_FragData" => "declare `layout(location = 0) out vec4 color;` instead",
        _ => return None,
    })
}

/// The name under which a built-in is declared. It has no place, whatever mentions it first.
fn placeless(text: &str) -> Name<'_> {
    Name {
        text,
        span: Span::default(),
    }
}

impl<'a> Checker<'a, '_, '_> {
    /// A `gl_` name that is not in scope yet.
    pub(super) fn built_in_variable(&mut self, name: Name<'a>) -> Result<Operand<'a>> {
        if let Some(value) = self.built_in_value(name)? {
            return Ok(Operand::Value(value));
        }
        let reference = match name.text {
            "gl_in" if self.has_vertex_arrays(Class::Input) => {
                self.whole_per_vertex(name, Class::Input)?
            }
            "gl_out" if self.has_vertex_arrays(Class::Output) => {
                self.whole_per_vertex(name, Class::Output)?
            }
            _ => {
                let (variable, class) = self.find_built_in(name)?;
                match self.other_spelling(name) {
                    Some(reference) => reference,
                    None => {
                        let ty = built_in_type(variable);
                        self.add_built_in(name, variable, class, ty, false, Traits::default())?
                    }
                }
            }
        };
        self.scopes
            .set_global(name, Symbol::Variable(Box::new(reference)));
        self.variable(name)
    }

    /// The variable that is in scope under this name with or without `ARB`.
    fn other_spelling(&self, name: Name<'_>) -> Option<Reference<'a>> {
        let plain = |text: &str| text.trim_end_matches("ARB") == name.text.trim_end_matches("ARB");
        let mut spellings = VARIABLES.iter().filter(|entry| plain(entry.0));
        spellings.find_map(|entry| match self.scopes.get(entry.0)? {
            Symbol::Variable(reference) => Some((**reference).clone()),
            _ => None,
        })
    }

    /// What must be enabled for this shader to mention a variable.
    fn extensions_of(&self, name: Name<'_>, variable: BuiltIn) -> Option<Extensions<'static>> {
        use BuiltIn::*;
        match variable {
            SubgroupSize | SubgroupInvocationId | NumSubgroups | SubgroupId => {
                Some(Extensions::SUBGROUP_BASIC)
            }
            BaseVertex | BaseInstance | DrawIndex
                if name.text.ends_with("ARB") || self.directives.version < 460 =>
            {
                Some(Extensions::DRAW_PARAMETERS)
            }
            ViewIndex => Some(Extensions::MULTIVIEW),
            Layer | ViewportIndex
                if matches!(self.stage, Stage::Vertex | Stage::TessellationEvaluation) =>
            {
                Some(Extensions::VIEWPORT_LAYER)
            }
            _ => None,
        }
    }

    fn find_built_in(&self, name: Name<'_>) -> Result<(BuiltIn, Class)> {
        let Some(&(_, variable, inputs, outputs)) =
            VARIABLES.iter().find(|entry| entry.0 == name.text)
        else {
            return match advice(name.text) {
                Some(advice) => fault!(name.span, "there is no {name}: {advice}"),
                None => Err(self.undeclared("name", name)),
            };
        };
        if let Some(extensions) = self.extensions_of(name, variable) {
            self.directives
                .require(extensions, &name.to_string(), name.span)?;
        }
        let stage = 1 << self.stage as u8;
        if inputs & stage != 0 {
            return Ok((variable, Class::Input));
        }
        if outputs & stage == 0 {
            return fault!(name.span, "a {} shader has no {name}", self.stage);
        }
        if PER_VERTEX.iter().any(|member| member.1 == variable)
            && self
                .resources
                .block_names
                .contains(&(Class::Output, "gl_PerVertex"))
        {
            return fault!(
                name.span,
                "{name} is left out of this shader's `gl_PerVertex`"
            );
        }
        Ok((variable, Class::Output))
    }

    fn add_built_in(
        &mut self,
        name: Name<'a>,
        variable: BuiltIn,
        class: Class,
        ty: Type,
        per_vertex: bool,
        mut traits: Traits,
    ) -> Result<Reference<'a>> {
        let origin = Origin::new(class, placeless(name.text));
        let stored = self.with_implied_length(&ty, origin)?;
        if stored
            .part_count()
            .is_some_and(|count| count > MAX_DISTANCES)
        {
            return fault!(
                name.span,
                "{name} can have at most {MAX_DISTANCES} elements"
            );
        }
        traits.patch = matches!(variable, BuiltIn::TessLevelOuter | BuiltIn::TessLevelInner);
        let root = self.add_varying(
            name,
            stored,
            class,
            per_vertex,
            traits,
            Link::BuiltIn(variable),
        );
        Ok(Reference::new(root, ty, origin))
    }

    /// The value of an input that a built-in function needs.
    pub(super) fn read_built_in(&mut self, variable: BuiltIn, span: Span) -> Result<ValueId> {
        let &(text, ..) = VARIABLES
            .iter()
            .find(|entry| entry.1 == variable)
            .ok_or(Fault::CONSEQUENCE)?;
        let operand = self.variable(Name { text, span })?;
        self.value_of(&operand, span)
    }

    /// `gl_in` or `gl_out`, with all its members.
    fn whole_per_vertex(&mut self, instance: Name<'a>, class: Class) -> Result<Reference<'a>> {
        let field = |&(text, variable, ..): &(&'static str, BuiltIn, u8, u8)| Field {
            name: Name { text, ..instance },
            ty: built_in_type(variable),
            qualifiers: Qualifiers::default(),
        };
        self.per_vertex_block(&mut BlockDeclaration {
            class,
            name: Name {
                text: "gl_PerVertex",
                ..instance
            },
            qualifiers: Qualifiers::default(),
            fields: PER_VERTEX.iter().map(field).collect(),
            instance: Some(instance),
            shape: types::array(Type::BOOL, None),
        })
    }

    pub(super) fn redeclare_per_vertex(&mut self, mut block: BlockDeclaration<'a>) -> Result {
        let (class, span) = (block.class, block.name.span);
        let instance = match class {
            Class::Input if self.has_vertex_arrays(class) => Some("gl_in"),
            Class::Output if self.has_vertex_arrays(class) => Some("gl_out"),
            Class::Output if self.stage < Stage::Fragment => None,
            _ => return fault!(span, "a {} shader has no such `gl_PerVertex`", self.stage),
        };
        if block.instance.map(|name| name.text) != instance
            || types::dimensions(&block.shape).count() != usize::from(instance.is_some())
        {
            return match instance {
                Some(instance) => fault!(
                    span,
                    "this `gl_PerVertex` must have the instance `{instance}[]`"
                ),
                None => fault!(span, "this `gl_PerVertex` cannot have an instance name"),
            };
        }
        let in_scope = |name| self.scopes.get(name).is_some();
        if instance.map_or_else(
            || PER_VERTEX.iter().any(|member| in_scope(member.0)),
            in_scope,
        ) {
            return fault!(
                span,
                "`gl_PerVertex` must be redeclared before any of its members is mentioned"
            );
        }
        let reference = self.per_vertex_block(&mut block)?;
        self.declare_instance(&block, reference)
    }

    fn per_vertex_block(&mut self, block: &mut BlockDeclaration<'a>) -> Result<Reference<'a>> {
        let (class, name) = (block.class, block.instance.unwrap_or(block.name));
        block.qualifiers.finish("`gl_PerVertex`")?;
        let per_vertex = self
            .without_vertices(&block.shape, class, false, name)?
            .is_some();
        let mut members = Vec::new();
        for Field {
            name,
            ty,
            qualifiers,
        } in &mut block.fields
        {
            let Some(&(_, variable, ..)) = PER_VERTEX.iter().find(|member| member.0 == name.text)
            else {
                return fault!(name.span, "`gl_PerVertex` has no member {name}");
            };
            check_redeclared_type(*name, variable, ty)?;
            let traits = self.take_traits(qualifiers, class, Traits::default());
            qualifiers.finish(*name)?;
            members.push(self.add_built_in(
                *name,
                variable,
                class,
                ty.clone(),
                per_vertex,
                traits,
            )?);
        }
        let reference = Reference::new(
            Root::Members(members.into()),
            block.ty()?,
            Origin::new(class, name),
        );
        Ok(Reference {
            per_vertex,
            ..reference
        })
    }

    /// A declaration such as `layout(depth_less) out float gl_FragDepth;`.
    pub(super) fn redeclare_built_in(
        &mut self,
        name: Name<'a>,
        ty: &Type,
        class: Class,
        mut qualifiers: Qualifiers<'a>,
    ) -> Result {
        let variable = match name.text {
            "gl_FragCoord" => BuiltIn::FragCoord,
            "gl_FragDepth" => BuiltIn::FragDepth,
            "gl_ClipDistance" => BuiltIn::ClipDistance,
            "gl_CullDistance" => BuiltIn::CullDistance,
            "gl_SampleMask" | "gl_SampleMaskIn" => BuiltIn::SampleMask,
            "gl_Layer" => BuiltIn::Layer,
            "gl_ViewportIndex" => BuiltIn::ViewportIndex,
            _ => return check_unreserved(name),
        };
        let own_class = match self.scopes.get(name.text) {
            Some(Symbol::Variable(old)) => old.origin.class,
            _ => self.find_built_in(name)?.1,
        };
        if class != own_class {
            return fault!(
                name.span,
                "{name} can only be redeclared as `{}`",
                if own_class == Class::Input {
                    "in"
                } else {
                    "out"
                }
            );
        }
        let ty = match variable {
            BuiltIn::SampleMask if *ty == types::array(Type::I32, None) => &built_in_type(variable),
            _ => ty,
        };
        check_redeclared_type(name, variable, ty)?;
        match variable {
            BuiltIn::FragCoord => _ = qualifiers.take_flag("origin_upper_left")?,
            BuiltIn::FragDepth => self.modes.promise_depth(&mut qualifiers)?,
            _ => {}
        }
        qualifiers.finish(name)?;
        if self.scopes.get(name.text).is_none() {
            let reference =
                self.add_built_in(name, variable, class, ty.clone(), false, Traits::default())?;
            self.scopes
                .set_global(name, Symbol::Variable(Box::new(reference)));
        } else if self.lacks_length(name, ty, class) {
            self.give_length(name, ty)?;
        } else if matches!(ty, Type::Array(..)) {
            return fault!(name.span, "{name} already has a length");
        } else if self.is_used(name) {
            return fault!(name.span, "{name} cannot be redeclared after it is used");
        }
        Ok(())
    }
}

fn check_redeclared_type(name: Name<'_>, variable: BuiltIn, ty: &Type) -> Result {
    let own = built_in_type(variable);
    if !types::fills(&own, ty) {
        return fault!(name.span, "{name} must keep its type, `{}`", Spelled(&own));
    }
    Ok(())
}
