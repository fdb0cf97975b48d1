//! The values that a statement takes.

use super::{
    AtomicOp, AtomicTarget, Function, ImageQuery, InterpolationPoint, Level, Op, Place, Sample,
    StatementKind, Step, Subgroup, Texel, ValueId,
};

impl Function {
    /// The values that one of its statements takes, without those of the blocks inside that.
    pub fn operands(&self, statement: &StatementKind) -> Vec<ValueId> {
        use StatementKind::*;
        match statement {
            Let(id) => of_op(&self.value(*id).op),
            Store(place, value) => indices(place).chain([*value]).collect(),
            StoreTexel(texel, value) => of_texel(texel).chain([*value]).collect(),
            Call {
                arguments: values, ..
            }
            | Return(values)
            | Print(_, values)
            | Check(_, values) => values.clone(),
            If(value, ..) | Switch(value, _) => vec![*value],
            Loop(repeat) => repeat.test.iter().map(|test| test.condition).collect(),
            Declare(_) | Break | Continue | Terminate | Demote | Barrier(_) | EmitVertex
            | EndPrimitive => Vec::new(),
        }
    }
}

fn of_op(op: &Op) -> Vec<ValueId> {
    match *op {
        Op::Constant(_) | Op::Parameter(_) | Op::CallResult | Op::Resource(_, None) => Vec::new(),
        Op::Query(a, ImageQuery::Size(Some(b)))
        | Op::Index(a, b)
        | Op::Binary(_, a, b)
        | Op::Subgroup(Subgroup::Shuffle(a, b)) => vec![a, b],
        Op::Resource(_, Some(a))
        | Op::Extract(a, _)
        | Op::Convert(a)
        | Op::Bitcast(a)
        | Op::Unary(_, a)
        | Op::Derivative { value: a, .. }
        | Op::Query(a, _)
        | Op::Subgroup(
            Subgroup::Ballot(a) | Subgroup::BroadcastFirst(a) | Subgroup::Combine(_, _, a),
        ) => vec![a],
        Op::Fma(a, b, c) | Op::Select(a, b, c) => vec![a, b, c],
        Op::Compose(ref parts) => parts.clone(),
        Op::Load(ref place)
        | Op::ArrayLength(ref place)
        | Op::Interpolate(ref place, InterpolationPoint::Centroid) => indices(place).collect(),
        Op::Interpolate(
            ref place,
            InterpolationPoint::Sample(a) | InterpolationPoint::Offset(a),
        ) => indices(place).chain([a]).collect(),
        Op::Sample(ref sample) | Op::QueryLod(ref sample) => of_sample(sample),
        Op::Fetch(ref texel) => of_texel(texel).collect(),
        Op::Atomic(ref target, update, operand) => {
            let mut values = vec![operand];
            match target {
                AtomicTarget::Place(place) => values.extend(indices(place)),
                AtomicTarget::Texel(texel) => values.extend(of_texel(texel)),
            }
            if let AtomicOp::CompareExchange(expected) = update {
                values.push(expected);
            }
            values
        }
    }
}

fn indices(place: &Place) -> impl Iterator<Item = ValueId> {
    place.path.iter().filter_map(|step| match *step {
        Step::Dynamic(index) => Some(index),
        Step::Constant(_) => None,
    })
}

fn of_texel(texel: &Texel) -> impl Iterator<Item = ValueId> {
    let optional = [texel.layer, texel.level, texel.sample];
    [texel.image, texel.coordinate]
        .into_iter()
        .chain(optional.into_iter().flatten())
}

fn of_sample(sample: &Sample) -> Vec<ValueId> {
    let mut values = vec![sample.image, sample.coordinate];
    let optional = [sample.sampler, sample.layer, sample.offset, sample.compare];
    values.extend(optional.into_iter().flatten());
    match sample.level {
        Level::Implicit => {}
        Level::Bias(level) | Level::Explicit(level) => values.push(level),
        Level::Gradient(along_x, along_y) => values.extend([along_x, along_y]),
    }
    values
}
