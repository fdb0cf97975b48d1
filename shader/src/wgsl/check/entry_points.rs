//! Entry points: their settings, their inputs and outputs, and what their stage lets them reach.

use rustc_hash::{FxHashMap, FxHashSet};

use super::attributes::Attributes;
use super::functions::Signature;
use super::operands::{Operand, Phase, Value};
use super::{Checker, Declared, EntryPoint};
use crate::Diagnostic;
use crate::errors::fault;
use crate::ir::{
    Binary, BuiltIn, GlobalId, Interpolation, Link, Modes, Place, Scalar, Space, Span, Stage, Step,
    Type, ValueId, Variable, Varying,
};
use crate::scopes::Name;
use crate::wgsl::Result;
use crate::wgsl::limits::MAX_WORKGROUP_SIZE;
use crate::wgsl::types::{AddressSpace, Field, Leaf, Length, Ty};
use crate::wgsl::varying::{BUILT_IN_VALUES, BuiltInValue, Connection, Source};

/// A parameter or a result as it is, or the members of its structure.
fn connected_parts(whole: &Field) -> Vec<Field> {
    match (&whole.ty, whole.connection) {
        (Ty::Struct(ty), None) => ty.members.clone(),
        _ => vec![whole.clone()],
    }
}

fn built_in_value(name: &str, stage: Stage, output: bool) -> Option<&'static BuiltInValue> {
    BUILT_IN_VALUES
        .iter()
        .find(|it| (it.name, it.stage, it.output) == (name, stage, output))
}

impl<'a> Checker<'a, '_, '_> {
    pub(super) fn modes(
        &mut self,
        stage: Stage,
        name: Span,
        attributes: Attributes<'a>,
    ) -> Result<Modes> {
        let mut modes = Modes::default();
        if let Some(word) = attributes
            .get("early_depth_test")
            .map(|it| self.name(it.words[0]))
        {
            modes.early_fragment_tests = match word.text {
                "force" => true,
                "greater_equal" | "less_equal" | "unchanged" => false,
                _ => {
                    return fault!(
                        word.span,
                        "expected `force`, `greater_equal`, `less_equal` or `unchanged`"
                    );
                }
            };
        }
        if stage != Stage::Compute {
            return Ok(modes);
        }
        let Some(attribute) = attributes.get("workgroup_size") else {
            return fault!(name, "a compute shader needs `@workgroup_size`");
        };
        let what = "a workgroup's size";
        modes.workgroup_size = [1; 3];
        for (size, argument) in modes.workgroup_size.iter_mut().zip(&attribute.arguments) {
            let value = self.early(argument, Phase::Override, &what)?;
            *size = self
                .integer_in(&value, 1..=MAX_WORKGROUP_SIZE, &what)?
                .unwrap_or(1);
        }
        Ok(modes)
    }

    pub(super) fn check_interface(
        &mut self,
        stage: Stage,
        name: Name<'a>,
        signature: &Signature,
    ) -> Result {
        self.check_side(stage, false, &signature.parameters)?;
        if stage == Stage::Compute && signature.result.is_some() {
            return fault!(name.span, "a compute shader cannot return a value");
        }
        let outputs = self.check_side(stage, true, signature.result.as_slice())?;
        if stage == Stage::Vertex && !outputs.contains("position") {
            return fault!(
                name.span,
                "a vertex shader must return `@builtin(position)`"
            );
        }
        Ok(())
    }

    /// Checks the inputs or the outputs, and gives the built-in values among them.
    fn check_side(
        &mut self,
        stage: Stage,
        output: bool,
        fields: &[Field],
    ) -> Result<FxHashSet<&'static str>> {
        let (mut built_ins, mut slots, mut blended) =
            (FxHashSet::default(), FxHashSet::default(), Vec::new());
        self.spend(
            fields
                .iter()
                .map(|it| u64::from(it.ty.facts().members))
                .sum(),
        )?;
        for field in fields.iter().flat_map(connected_parts) {
            let name = self.name(field.name);
            let outcome = match field.connection {
                None => fault!(name.span, "{name} needs `@location` or `@builtin`"),
                Some(Connection::BuiltIn { name: value, .. }) if !built_ins.insert(value) => {
                    fault!(name.span, "`@builtin({value})` is given twice")
                }
                Some(Connection::Location { slot, .. })
                    if !slots.insert((slot.location, slot.blend_source)) =>
                {
                    fault!(name.span, "`@location({})` is given twice", slot.location)
                }
                Some(Connection::BuiltIn { name, .. }) => {
                    check_built_in(&field, name, stage, output)
                }
                Some(Connection::Location { slot, blends }) => {
                    blended.extend(blends.then(|| field.clone()));
                    check_location(&field, slot.interpolation, stage, output)
                }
            };
            self.errors.keep(outcome);
        }
        match &blended[..] {
            [] => {}
            [first, second]
                if stage == Stage::Fragment
                    && output
                    && slots.len() == 2
                    && first.ty == second.ty => {}
            [first, ..] => {
                return fault!(
                    first.name,
                    "`@blend_src` is for a fragment shader's only two outputs, which have one type"
                );
            }
        }
        Ok(built_ins)
    }

    /// Notes that the function being checked does something that only some stages can.
    pub(super) fn only_in(&mut self, stages: &[Stage], operation: Name<'a>) {
        let barred = [Stage::Vertex, Stage::Fragment, Stage::Compute].into_iter();
        for stage in barred.filter(|stage| !stages.contains(stage)) {
            if let Some(function) = self.body.declaration {
                self.barred.entry((function, stage)).or_insert(operation);
            }
        }
    }

    /// Checks the functions and the variables that an entry point reaches.
    pub(super) fn check_reach(&mut self, entry: EntryPoint) -> Result {
        self.spend(self.tree.declarations.len() as u64 / 256)?;
        let (stage, mut taken) = (entry.stage, FxHashMap::default());
        let entry_name = self.name(entry.name);
        for index in self.found.reached([entry.declaration], |_, _| ()) {
            self.spend(1 + self.found.needs[index].len() as u64 / 16)?;
            let mut misuse = self.barred.get(&(index, stage)).map(|operation| {
                Diagnostic::new(
                    operation.span,
                    format!("{operation} cannot be used in a {stage} shader"),
                )
            });
            if let Some(Declared::Variable(variable)) = self.declared.get(&index) {
                let name = self.name(variable.variable);
                let binding = variable
                    .place
                    .global()
                    .and_then(|id| self.globals[id.index()].binding());
                // The immediate data is one more place that only one variable can have.
                let has_place = binding.is_some() || variable.space == AddressSpace::Immediate;
                let place = binding.map(|at| (at.group, at.binding));
                let message = match has_place.then(|| taken.insert(place, name)).flatten() {
                    Some(other) if place.is_some() => {
                        Some(format!("{name} has the same binding as {other}"))
                    }
                    Some(other) => Some(format!("{name} and {other} cannot both be `immediate`")),
                    None if variable.space == AddressSpace::Workgroup
                        && stage != Stage::Compute =>
                    {
                        Some(format!(
                            "{name} is in `workgroup` memory, which a {stage} shader lacks"
                        ))
                    }
                    None => None,
                };
                misuse = message.map(|message| Diagnostic::new(name.span, message));
            }
            if let Some(error) = misuse {
                let error = error.label(entry.name, format!("{entry_name} uses it"));
                self.errors.keep::<()>(Err(error.into()));
            }
        }
        Ok(())
    }

    /// Starts an entry point: initializes the private variables, declares the outputs, and gives
    /// the arguments. Reading those has no span, since no line of the shader does it.
    pub(super) fn enter(
        &mut self,
        stage: Stage,
        modes: &Modes,
        signature: &Signature,
    ) -> Vec<Operand> {
        let argument =
            |field: &Field, id| Operand::Value(Value::runtime(id, field.ty.clone(), field.name));
        if self.survey.is_none() {
            let parameters = signature.parameters.iter();
            return parameters
                .map(|field| argument(field, self.builder.parameter(field.ty.ir())))
                .collect();
        }
        for (global, constant, span) in std::mem::take(&mut self.initializers) {
            let ty = self.globals[global.index()].ty.clone();
            let value = self.at(span).constant(ty, constant);
            self.builder.store(Variable::Global(global).into(), value);
        }
        self.builder.span = Span::default();
        let mut arguments = Vec::new();
        for whole in &signature.parameters {
            let parts = connected_parts(whole);
            let parts: Vec<_> = parts
                .iter()
                .map(|part| self.input(part, stage, modes))
                .collect();
            let id = match whole.connection {
                Some(_) => parts[0],
                None => self.builder.compose(whole.ty.ir(), &parts),
            };
            arguments.push(argument(whole, id));
        }
        self.body.outputs = signature.result.as_ref().map(|result| {
            let parts = connected_parts(result);
            parts
                .iter()
                .map(|part| self.varying(part, stage, true))
                .collect()
        });
        arguments
    }

    /// Writes an entry point's result to its outputs.
    pub(super) fn leave(&mut self, result: ValueId, outputs: Vec<(Place, Type)>) {
        let parts = match self.builder.ty(result) {
            Type::Struct(_) => self.builder.parts(result),
            _ => [result].into_iter().collect(),
        };
        for (part, (place, ty)) in parts.into_iter().zip(outputs) {
            let value = ty
                .scalar()
                .map_or(part, |scalar| self.builder.convert(part, scalar));
            self.builder.store(place, value);
        }
    }

    fn input(&mut self, field: &Field, stage: Stage, modes: &Modes) -> ValueId {
        let (place, ty) = self.varying(field, stage, false);
        let input = self.builder.load(place, ty);
        match source_of(field, stage, false) {
            Some(Source::Signed(_)) => self.builder.convert(input, Scalar::U32),
            Some(Source::Linear(ids)) => {
                let mut counts = self.built_in_input("num_workgroups", BuiltIn::NumWorkGroups, 3);
                if ids == BuiltIn::GlobalInvocationId {
                    let size = modes.workgroup_size.map(|size| self.builder.uint(size));
                    let size = self.builder.vector(&size);
                    counts = self.builder.binary(Binary::Multiply, counts, size);
                }
                self.builder.expand(&[input, counts], |terms| {
                    let (ids, counts) = (terms[0], terms[1]);
                    (ids.at(0) + counts.at(0) * (ids.at(1) + counts.at(1) * ids.at(2))).id
                })
            }
            _ => input,
        }
    }

    /// Reads a built-in input that is made of `u32`, whether or not the shader declares it.
    pub(super) fn built_in_input(&mut self, text: &str, built_in: BuiltIn, width: u8) -> ValueId {
        let (name, ty) = (
            Name {
                text,
                span: self.builder.span,
            },
            Type::vector(Scalar::U32, width),
        );
        let place = self.declare_varying(name, ty.clone(), Link::BuiltIn(built_in), false, false);
        self.builder.load(place, ty)
    }

    /// The place of an input or an output, and the type that it has there.
    fn varying(&mut self, field: &Field, stage: Stage, output: bool) -> (Place, Type) {
        let (link, ty) = match (field.connection, source_of(field, stage, output)) {
            (Some(Connection::Location { slot, .. }), _) => {
                (Link::Slots(vec![slot]), field.ty.ir())
            }
            (_, Some(Source::Same(built_in))) => (Link::BuiltIn(built_in), field.ty.ir()),
            (_, Some(Source::Signed(built_in))) => (Link::BuiltIn(built_in), Type::I32),
            (_, Some(Source::Linear(ids))) => (Link::BuiltIn(ids), Type::Vector(Scalar::U32, 3)),
            _ => unreachable!("the survey has checked the interface"),
        };
        let invariant = output
            && matches!(
                field.connection,
                Some(Connection::BuiltIn {
                    invariant: true,
                    ..
                })
            );
        let name = self.name(field.name);
        if link != Link::BuiltIn(BuiltIn::SampleMask) {
            return (
                self.declare_varying(name, ty.clone(), link, output, invariant),
                ty,
            );
        }
        let words = Type::Array(ty.clone().into(), Some(1));
        let mut place = self.declare_varying(name, words, link, output, invariant);
        place.path.push(Step::Constant(0));
        (place, ty)
    }

    fn declare_varying(
        &mut self,
        name: Name<'_>,
        ty: Type,
        link: Link,
        output: bool,
        invariant: bool,
    ) -> Place {
        let key = match link {
            Link::BuiltIn(built_in) => Some((built_in, output)),
            Link::Slots(_) => None,
        };
        let known = key.and_then(|key| self.built_ins.get(&key).copied());
        let id: GlobalId = known.unwrap_or_else(|| {
            let space = if output { Space::Output } else { Space::Input };
            self.add_global(
                name,
                ty,
                space(Varying {
                    per_vertex: false,
                    patch: false,
                    invariant,
                    link,
                }),
            )
        });
        self.built_ins.extend(key.map(|key| (key, id)));
        Variable::Global(id).into()
    }
}

fn source_of(field: &Field, stage: Stage, output: bool) -> Option<Source> {
    match field.connection? {
        Connection::BuiltIn { name, .. } => Some(built_in_value(name, stage, output)?.source),
        Connection::Location { .. } => None,
    }
}

fn check_built_in(field: &Field, name: &str, stage: Stage, output: bool) -> Result {
    let Some(value) = built_in_value(name, stage, output) else {
        let side = if output { "an output" } else { "an input" };
        return fault!(field.name, "`{name}` is not {side} of a {stage} shader");
    };
    let ty = Ty::Numbers(Leaf::Concrete(value.ty.0), value.ty.1);
    match (name, &field.ty) {
        ("clip_distances", Ty::Array(element, Length::Fixed(..=8))) if **element == ty => Ok(()),
        ("clip_distances", _) => fault!(field.name, "`{name}` must be an array of up to 8 `{ty}`"),
        (_, found) if *found == ty => Ok(()),
        (_, found) => fault!(field.name, "`{name}` must be `{ty}`, not `{found}`"),
    }
}

fn check_location(
    field: &Field,
    interpolation: Interpolation,
    stage: Stage,
    output: bool,
) -> Result {
    let is_interpolated = output == (stage == Stage::Vertex);
    match field.ty.numbers().map(|(leaf, _)| leaf.scalar()) {
        _ if stage == Stage::Compute => fault!(field.name, "a compute shader has no locations"),
        None | Some(Scalar::Bool) => fault!(
            field.name,
            "a location holds a number or a vector of them, not `{}`",
            field.ty
        ),
        Some(scalar)
            if scalar.is_integer() && is_interpolated && interpolation != Interpolation::Flat =>
        {
            fault!(
                field.name,
                "an integer that passes between stages needs `@interpolate(flat)`"
            )
        }
        Some(scalar) if scalar.size() == 8 && output && stage == Stage::Fragment => {
            fault!(field.name, "a fragment output cannot be `{}`", field.ty)
        }
        Some(_) => Ok(()),
    }
}
