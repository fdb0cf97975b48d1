//! The values that a statement takes.

use super::{
    AtomicOp, AtomicTarget, Function, ImageQuery, InterpolationPoint, Level, Op, Place, Sample,
    StatementKind, Step, Subgroup, Texel, ValueId,
};

/// Sees an operand, and may replace it.
type Visitor<'a> = &'a mut dyn FnMut(&mut ValueId);

impl Function {
    /// The values that one of its statements takes, without those of the blocks inside that.
    pub fn operands(&self, statement: &StatementKind) -> Vec<ValueId> {
        let mut values = Vec::new();
        let mut add = |value: &mut ValueId| values.push(*value);
        match *statement {
            StatementKind::Let(id) => self.value(id).op.clone().visit_operands(&mut add),
            StatementKind::If(value, ..) | StatementKind::Switch(value, _) => values.push(value),
            StatementKind::Loop(ref repeat) => {
                values.extend(repeat.test.iter().map(|test| test.condition));
            }
            _ => statement.clone().visit_operands(&mut add),
        }
        values
    }
}

impl StatementKind {
    /// Visits the operands that the statement itself holds. Those of a `Let` are in its value.
    pub(crate) fn visit_operands(&mut self, visit: Visitor<'_>) {
        use StatementKind::*;
        match self {
            Store(place, value) => {
                of_place(place, visit);
                visit(value);
            }
            StoreTexel(texel, value) => {
                of_texel(texel, visit);
                visit(value);
            }
            Call {
                arguments: values, ..
            }
            | Return(values)
            | Print(_, values)
            | Check(_, values, _) => values.iter_mut().for_each(visit),
            If(value, ..) | Switch(value, _) => visit(value),
            Loop(repeat) => repeat
                .test
                .iter_mut()
                .for_each(|it| visit(&mut it.condition)),
            Let(_) | Declare(_) | Break | Continue | Terminate | Demote | Barrier(_)
            | EmitVertex | EndPrimitive => {}
        }
    }
}

impl Op {
    pub(crate) fn visit_operands(&mut self, visit: Visitor<'_>) {
        match self {
            Op::Constant(_) | Op::Parameter(_) | Op::CallResult | Op::Resource(_, None) => {}
            Op::Query(a, ImageQuery::Size(Some(b)))
            | Op::Index(a, b)
            | Op::Binary(_, a, b)
            | Op::Subgroup(Subgroup::Shuffle(a, b)) => [a, b].into_iter().for_each(visit),
            Op::Resource(_, Some(a))
            | Op::Extract(a, _)
            | Op::Convert(a)
            | Op::Bitcast(a)
            | Op::Unary(_, a)
            | Op::Derivative { value: a, .. }
            | Op::Query(a, _)
            | Op::Subgroup(
                Subgroup::Ballot(a) | Subgroup::BroadcastFirst(a) | Subgroup::Combine(_, _, a),
            ) => visit(a),
            Op::Fma(a, b, c) | Op::Select(a, b, c) => [a, b, c].into_iter().for_each(visit),
            Op::Compose(parts) => parts.iter_mut().for_each(visit),
            Op::Load(place)
            | Op::ArrayLength(place)
            | Op::Interpolate(place, InterpolationPoint::Centroid) => of_place(place, visit),
            Op::Interpolate(
                place,
                InterpolationPoint::Sample(a) | InterpolationPoint::Offset(a),
            ) => {
                of_place(place, visit);
                visit(a);
            }
            Op::Sample(sample) | Op::QueryLod(sample) => of_sample(sample, visit),
            Op::Fetch(texel) => of_texel(texel, visit),
            Op::Atomic(target, update, operand, _) => {
                visit(operand);
                match target {
                    AtomicTarget::Place(place) => of_place(place, visit),
                    AtomicTarget::Texel(texel) => of_texel(texel, visit),
                }
                if let AtomicOp::CompareExchange(expected) = update {
                    visit(expected);
                }
            }
        }
    }
}

fn of_place(place: &mut Place, visit: Visitor<'_>) {
    for step in &mut place.path {
        if let Step::Dynamic(index) = step {
            visit(index);
        }
    }
}

fn of_texel(texel: &mut Texel, visit: Visitor<'_>) {
    visit(&mut texel.image);
    visit(&mut texel.coordinate);
    let optional = [&mut texel.layer, &mut texel.level, &mut texel.sample];
    optional.into_iter().flatten().for_each(visit);
}

fn of_sample(sample: &mut Sample, visit: Visitor<'_>) {
    visit(&mut sample.image);
    visit(&mut sample.coordinate);
    let optional = [
        &mut sample.sampler,
        &mut sample.layer,
        &mut sample.min_lod,
        &mut sample.offset,
        &mut sample.compare,
    ];
    optional.into_iter().flatten().for_each(&mut *visit);
    match &mut sample.level {
        Level::Implicit => {}
        Level::Bias(level) | Level::Explicit(level) => visit(level),
        Level::Gradient(along_x, along_y) => [along_x, along_y].into_iter().for_each(visit),
    }
}
