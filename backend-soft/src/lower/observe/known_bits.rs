//! The bits of a tainted word that are sound all the same, as when fields are packed one by one into
//! a variable that nothing wrote. A word whose bits are all sound loses its taint.

use isogfx_lanes::{Builder, Value};
use isogfx_shader::ir::{
    self, Binary, Language, Module, Scalar, Space, StatementKind, Step, ValueId,
};

use super::taint::Plane;
use super::uses;
use crate::lower::Lowering;
use crate::lower::words::Words;

/// Whether a shader may mask an unwritten variable.
pub(super) fn can_matter(module: &Module) -> bool {
    let masks = |function: &ir::Function, kind: &StatementKind| match *kind {
        StatementKind::Let(id) => {
            let ir::Value { op, ty, .. } = function.value(id);
            matches!(op, ir::Op::Binary(Binary::And, ..)) && ty.scalar() != Some(Scalar::Bool)
        }
        _ => false,
    };
    module.language != Language::Wgsl
        && module.any_statement(masks)
        && (module.language == Language::Spirv
            || uses(module, &Space::Private)
            || module.any_statement(|_, kind| matches!(kind, StatementKind::Declare(_))))
}

impl Lowering<'_> {
    /// The known bits of a value that was just computed. It clears the taints that they make void.
    pub(super) fn known_bits(&mut self, id: ValueId, taints: &mut [Value]) -> Words {
        let (value, size) = (self.frame.function.value(id), taints.len());
        let is_followed = match value.ty.scalar() {
            Some(Scalar::Bool) => true,
            Some(Scalar::I32 | Scalar::U32) => self.has_known_bits,
            _ => false,
        };
        if taints.iter().all(|&taint| taint == Value::ZERO) {
            return Words::from_elem(Value::ZERO, size);
        }
        match value.op {
            ir::Op::Binary(
                op @ (Binary::And
                | Binary::Or
                | Binary::Xor
                | Binary::ShiftLeft
                | Binary::ShiftRight),
                left,
                right,
            ) if is_followed => self.known_bits_of_bitwise(op, [left, right], taints),
            _ if !self.has_known_bits => Words::from_elem(Value::ZERO, size),
            ir::Op::Load(ref place)
                if let Some(home) = self.plane_home(place, Plane::KnownBits) =>
            {
                self.load_from(home, place, &value.ty)
            }
            ir::Op::Compose(ref parts) => parts
                .iter()
                .flat_map(|&part| self.plane(part, Plane::KnownBits))
                .collect(),
            ir::Op::Extract(whole, part) => {
                self.part_of_plane(whole, Plane::KnownBits, Step::Constant(part), size)
            }
            ir::Op::Bitcast(bits) if is_followed && self.scalar_of(bits).size() == 4 => {
                self.plane(bits, Plane::KnownBits)
            }
            ir::Op::Select(condition, accept, reject) => {
                let chosen =
                    self.chosen_of_plane([condition, accept, reject], Plane::KnownBits, size);
                let doubts = self.doubtful_bits(condition);
                (0..size)
                    .map(|word| {
                        self.b
                            .and_not(chosen[word], doubts[word * doubts.len() / size])
                    })
                    .collect()
            }
            _ => Words::from_elem(Value::ZERO, size),
        }
    }

    /// As [`known_bits`](Self::known_bits), for a bitwise operation or a shift.
    fn known_bits_of_bitwise(
        &mut self,
        op: Binary,
        operands: [ValueId; 2],
        taints: &mut [Value],
    ) -> Words {
        let scalar = self.scalar_of(operands[0]);
        let [lefts, rights] = operands.map(|operand| self.value(operand));
        let doubts = operands.map(|operand| self.doubtful_bits(operand));
        let of_word = |(word, taint): (usize, &mut Value)| {
            let doubts = doubts.each_ref().map(|doubts| doubts[word]);
            let doubtful = match op {
                Binary::ShiftLeft | Binary::ShiftRight => {
                    let moved = self.binary(op, scalar, &doubts[..1], &[rights[word]], false)[0];
                    let is_count_sound = self.b.ieq(doubts[1], Value::ZERO);
                    self.b.select(is_count_sound, moved, Value::ALL)
                }
                _ => doubtful_result(self.b, op, [lefts[word], rights[word]], doubts),
            };
            let is_sound = self.b.ieq(doubtful, Value::ZERO);
            *taint = self.b.and_not(*taint, is_sound);
            self.b.not(doubtful)
        };
        taints.iter_mut().enumerate().map(of_word).collect()
    }

    /// For each word of a value, the bits that its taint is about.
    fn doubtful_bits(&mut self, id: ValueId) -> Words {
        let pairs = self
            .taints(id)
            .into_iter()
            .zip(self.plane(id, Plane::KnownBits));
        let of_word = |(taint, known)| {
            let is_clean = self.b.ieq(taint, Value::ZERO);
            let sound = self.b.or(is_clean, known);
            self.b.not(sound)
        };
        pairs.map(of_word).collect()
    }
}

/// The doubtful bits of a bitwise operation. A sound 0 decides an `And`, and a sound 1 an `Or`.
fn doubtful_result(b: &mut Builder, op: Binary, operands: [Value; 2], doubts: [Value; 2]) -> Value {
    let mut doubtful = b.or(doubts[0], doubts[1]);
    for (operand, doubt) in operands.into_iter().zip(doubts) {
        let deciding = match op {
            Binary::And => b.not(operand),
            Binary::Or => operand,
            _ => Value::ZERO,
        };
        let decided = b.and_not(deciding, doubt);
        doubtful = b.and_not(doubtful, decided);
    }
    doubtful
}
