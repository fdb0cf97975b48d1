//! Subgroup operations. A subgroup is one chunk, so each is a few shuffles.

use isogfx_lanes::{CHUNK_LANES, Op, Value};
use isogfx_shader::evaluate::identity;
use isogfx_shader::ir::{self, Binary, Constant, Scalar, Scan, Subgroup, Type};

use super::Lowering;
use super::words::{self, Words};

const LAST: u32 = CHUNK_LANES as u32 - 1;

impl Lowering<'_> {
    pub(super) fn subgroup(&mut self, operation: Subgroup) -> Words {
        let id = self.subgroup_id();
        match operation {
            Subgroup::Ballot(vote) => {
                let (one, vote) = (self.b.uint(1), self.word(vote));
                let bit = self.b.shl(one, id);
                let bit = self.b.and(bit, vote);
                let bits = self.combine(Binary::Or, Scan::Reduce, Scalar::U32, &[bit]);
                Words::from_slice(&[bits[0], Value::ZERO, Value::ZERO, Value::ZERO])
            }
            Subgroup::BroadcastFirst(value) => {
                let first = self.combine(Binary::Min, Scan::Reduce, Scalar::U32, &[id]);
                let value = self.value(value);
                self.shuffled(&value, first[0])
            }
            Subgroup::Shuffle(value, from) => {
                let (value, from) = (self.value(value), self.word(from));
                self.shuffled(&value, from)
            }
            Subgroup::Combine(op, scan, value) => {
                let (scalar, value) = (self.scalar_of(value), self.value(value));
                let components = value.chunks(words::per_scalar(scalar));
                components
                    .flat_map(|it| self.combine(op, scan, scalar, it))
                    .collect()
            }
        }
    }

    /// `gl_SubgroupInvocationID`. A quad must be four neighbouring ids, but its lanes are two rows.
    pub(super) fn subgroup_id(&mut self) -> Value {
        self.move_fields(Value::LANE, [(0b0001, 0), (0b0110, 1), (0b1000, -2)])
    }

    /// The words as the invocation with this id has them.
    pub(super) fn shuffled(&mut self, value: &[Value], id: Value) -> Words {
        let lane = self.move_fields(id, [(0b0001, 0), (0b1100, -1), (0b0010, 2)]);
        value
            .iter()
            .map(|&word| self.b.shuffle(word, lane))
            .collect()
    }

    /// The low four bits of a number, with each field moved up by its distance in a fragment shader.
    fn move_fields(&mut self, number: Value, fields: [(u32, i32); 3]) -> Value {
        if self.module.stage != ir::Stage::Fragment {
            return self.b.with(Op::And, number, LAST);
        }
        fields
            .into_iter()
            .fold(Value::ZERO, |moved, (bits, distance)| {
                let field = self.b.with(Op::And, number, bits);
                let field = self.b.with(
                    if distance < 0 { Op::ShrU } else { Op::Shl },
                    field,
                    distance.unsigned_abs(),
                );
                self.b.or(moved, field)
            })
    }

    pub(super) fn combine(
        &mut self,
        op: Binary,
        scan: Scan,
        scalar: Scalar,
        value: &[Value],
    ) -> Words {
        let identity = self.constant(
            &Constant::Scalar(identity(op, scalar)),
            &Type::Scalar(scalar),
        );
        let (id, live) = (self.subgroup_id(), self.b.mask());
        let mut sum = identity.clone();
        words::merge(self.b, live, value, &mut sum);

        let earlier = |it: &mut Self, sum: &Words, distance: u32| {
            let from = it.b.with(Op::ISub, id, distance);
            let (none, mut earlier) = (it.b.with(Op::ILt, from, 0), it.shuffled(sum, from));
            words::merge(it.b, none, &identity, &mut earlier);
            earlier
        };
        for distance in (0..CHUNK_LANES.ilog2()).map(|step| 1 << step) {
            let before = earlier(self, &sum, distance);
            sum = self.binary(op, scalar, &before, &sum, false);
        }
        match scan {
            Scan::Inclusive => sum,
            Scan::Exclusive => earlier(self, &sum, 1),
            Scan::Reduce => {
                let last = self.b.uint(LAST);
                self.shuffled(&sum, last)
            }
        }
    }
}
