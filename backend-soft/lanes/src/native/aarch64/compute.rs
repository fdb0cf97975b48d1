//! Machine instructions for the pure operations.

use super::Emitter;
use super::encode::*;
use crate::chunk::CHUNK_LANES;
use crate::native::allocator::Virtual;
use crate::op::{CANONICAL_DOUBLE_NAN, CANONICAL_NAN, Op, PICK_BITS, SIGN};
use crate::registers::Register;

/// A product that cancels an addend above this leaves zero, or a number far from underflow.
const SAFE_ADDEND: f32 = 1e-20;

/// An operand, with what is known of it.
#[derive(Clone, Copy)]
struct Operand {
    value: Virtual,
    constant: Option<u32>,
    /// Whether it is neither denormal nor a signalling NaN.
    is_tidy: bool,
}

impl Operand {
    fn is_constant(self, holds: impl Fn(f32) -> bool) -> bool {
        self.constant.map(f32::from_bits).is_some_and(holds)
    }
}

impl Emitter<'_> {
    /// An operation that keeps to its own lane or pair, or any other on uniform values.
    pub(super) fn compute(
        &mut self,
        op: Op,
        registers: [Register; 3],
        values: &[Virtual],
        result: Virtual,
    ) {
        let operands: [_; 3] = std::array::from_fn(|position| {
            let position = position.min(values.len() - 1);
            self.operand(registers[position], values[position])
        });
        let pair = self.one_vector(op, operands);
        let [a, b, c] = operands.map(|it| it.is_tidy);
        let is_tidy = match op {
            Op::Copy => a,
            Op::Select => b && c,
            Op::FMin | Op::FMax => b,
            Op::IToF | Op::UnpackHalf | Op::RoundHalf => true,
            _ => op.makes_nan(),
        };
        if is_tidy {
            self.tidy.insert(result);
        }
        self.define(result, pair);
    }

    fn operand(&self, register: Register, value: Virtual) -> Operand {
        let constant = register.constant(self.constants);
        let is_plain = |float: f32| !float.is_nan() && !float.is_subnormal();
        Operand {
            value,
            constant,
            is_tidy: constant.map(f32::from_bits).is_some_and(is_plain)
                || self.tidy.contains(&value),
        }
    }

    fn one_vector(&mut self, op: Op, operands: [Operand; 3]) -> Pair {
        let ([a, b, c], [first, second, third]) = (operands.map(|it| it.value), operands);
        // With such a factor the product is exact, or no smaller than the other factor.
        let is_safe_factor = second.is_constant(|it| it.abs() >= 1.0 || it.to_bits() << 9 == 0);
        let is_safe_addend = third.is_constant(|it| it.abs() >= SAFE_ADDEND);
        match op {
            Op::Copy
            | Op::QuadLeft
            | Op::QuadRight
            | Op::QuadTop
            | Op::QuadBottom
            | Op::Shuffle => Pair::of(self.vectors.take(self.code, a)),
            Op::Select => self.select(a, b, c),
            Op::And => self.binary(AND, a, b),
            Op::AndNot => self.binary(BIC, a, b),
            Op::Or => self.binary(ORR, a, b),
            Op::Xor => self.binary(EOR, a, b),
            Op::Shl => self.shift([SHL, USHL], a, second),
            Op::ShrU => self.shift([USHR, USHL], a, second),
            Op::ShrS => self.shift([SSHR, SSHL], a, second),
            Op::ShuffleBytes => self.shuffle_bytes(a, second),
            Op::JoinHalves => {
                self.vectors.locate(a);
                let high = self.source(b);
                let result = Pair::of(self.vectors.take(self.code, a));
                let high_bits = self.code.splat(RECORD, !0xffff);
                self.code.binary(BIT, result, high, high_bits);
                result
            }
            Op::DotHalves => self.long_products([SMULL_HALVES, SMULL2_HALVES, ADDP], a, b),
            Op::IAdd => self.binary(ADD, a, b),
            Op::ISub => self.binary(SUB, a, b),
            Op::IMul => self.binary(MUL, a, b),
            Op::UMulHigh => self.long_products([UMULL, UMULL2, UZP2], a, b),
            Op::IAbs => self.unary(&[ABS], a),
            Op::IMin => self.binary(SMIN, a, b),
            Op::IMax => self.binary(SMAX, a, b),
            Op::UMin => self.binary(UMIN, a, b),
            Op::UMax => self.binary(UMAX, a, b),
            Op::IEq => self.binary(CMEQ, a, b),
            Op::ILt => self.binary(CMGT, b, a),
            Op::ULe => self.binary(CMHS, b, a),
            Op::FAdd => self.binary(FADD, a, b),
            Op::FSub => self.binary(FSUB, a, b),
            Op::FMul => self.multiply(FMUL, a, b, is_safe_factor),
            // No quotient of two floats is near enough to a power of two to round up to it.
            Op::FDiv => self.binary(FDIV, a, b),
            Op::Fma => self.fused(FMLA, [a, b, c], is_safe_addend),
            Op::Fnma => self.fused(FMLS, [a, b, c], is_safe_addend),
            Op::Fms => {
                let ([a, b, c], [result]) = (self.sources([a, b, c]), self.temporaries());
                self.code.unary(FNEG, result, c);
                self.product(FMLA, [result, a, b], is_safe_addend)
            }
            Op::FSqrt => self.unary(&[FSQRT], a),
            Op::FMin | Op::FMax => self.extreme(op, first, second),
            Op::Round => self.unary(&[FRINTN], a),
            Op::Floor => self.unary(&[FRINTM], a),
            Op::Ceil => self.unary(&[FRINTP], a),
            Op::Trunc => self.unary(&[FRINTZ], a),
            Op::FEq => self.binary(FCMEQ, a, b),
            Op::FNe => {
                let result = self.binary(FCMEQ, a, b);
                self.code.unary(MVN, result, result);
                result
            }
            Op::FLt => self.binary(FCMGT, b, a),
            Op::FLe => self.binary(FCMGE, b, a),
            Op::CanonicalNan => self.canonical_nan(FCMEQ, a, [CANONICAL_NAN; 2]),
            Op::IToF => self.unary(&[SCVTF], a),
            Op::FToI => self.float_to_integer(FCVTZS, a),
            Op::FToIRound => self.float_to_integer(FCVTNS, a),
            Op::PackHalf => self.unary(&[FCVTN, USHLL_HALVES], a),
            Op::UnpackHalf => self.unary(&[XTN_WORDS, FCVTL], a),
            Op::RoundHalf => self.unary(&[FCVTN, FCVTL], a),
            Op::PairEven => self.binary(TRN1, a, b),
            Op::PairOdd => self.binary(TRN2, a, b),
            Op::DAdd => self.binary(FADD.on_doubles(), a, b),
            Op::DSub => self.binary(FSUB.on_doubles(), a, b),
            Op::DMul => self.multiply(FMUL.on_doubles(), a, b, false),
            Op::DDiv => self.binary(FDIV.on_doubles(), a, b),
            Op::DFma => self.fused(FMLA.on_doubles(), [a, b, c], false),
            Op::DSqrt => self.unary(&[FSQRT.on_doubles()], a),
            Op::DFloor => self.unary(&[FRINTM.on_doubles()], a),
            Op::DEq => self.binary(FCMEQ.on_doubles(), a, b),
            Op::DLt => self.binary(FCMGT.on_doubles(), b, a),
            Op::DCanonicalNan => {
                let nan = [0, 32].map(|shift| (CANONICAL_DOUBLE_NAN >> shift) as u32);
                self.canonical_nan(FCMEQ.on_doubles(), a, nan)
            }
            Op::DWiden => self.unary(&[XTN_PAIRS, FCVTL.on_doubles()], a),
            Op::DNarrow => {
                let (source, result) = (self.source(a), self.target(&[a]));
                self.product(FCVTN.on_doubles(), [result, source, Pair::twice(0)], false);
                self.code.unary(USHLL_WORDS, result, result);
                result
            }
        }
    }

    /// An operation that may read either slice. `args` has the operands of each of `results` in turn.
    pub(super) fn cross_lanes(&mut self, op: Op, args: &[Virtual], results: &[Option<Virtual>]) {
        let operand = |slice: usize, position: usize| args[slice * op.arity() + position];
        let slices = self.sources([0, 1].map(|slice| operand(slice, 0)));
        let pairs: [_; 2] = self.temporaries();
        for (slice, result) in pairs.into_iter().enumerate() {
            match op {
                Op::QuadLeft => self.code.binary(TRN1, result, slices[slice], slices[slice]),
                Op::QuadRight => self.code.binary(TRN2, result, slices[slice], slices[slice]),
                Op::QuadTop => self.code.copy(result, slices[0]),
                Op::QuadBottom => self.code.copy(result, slices[1]),
                _ => {
                    let index = self.source(operand(slice, 1));
                    let last_lane = self.code.splat(RECORD, CHUNK_LANES as u32 - 1);
                    self.code.binary(AND, result, index, last_lane);
                    self.lanes_to_bytes(result);
                }
            }
        }
        if op == Op::Shuffle {
            (0..2).for_each(|slice| self.code.copy(SPARE[slice], slices[slice]));
            for result in pairs {
                self.code
                    .binary(TBL_FOUR, result, Pair::twice(RECORD), result);
            }
        }
        for (&result, pair) in results.iter().flatten().zip(pairs) {
            self.define(result, pair);
        }
    }

    /// Turns the numbers of lanes into those of their bytes, which is what `tbl` takes.
    pub(super) fn lanes_to_bytes(&mut self, lanes: Pair) {
        let words = |lane| [0x0404_0404, 0x0302_0100][usize::from(lane >= REGISTER_LANES)];
        let Pair([scale, order]) = self.code.constant(SPARE[1], words);
        self.code.binary(MUL, lanes, lanes, Pair::twice(scale));
        self.code.binary(ADD, lanes, lanes, Pair::twice(order));
    }

    /// Values in registers, to read.
    pub(super) fn sources<const N: usize>(&mut self, values: [Virtual; N]) -> [Pair; N] {
        // Loading one must not evict another.
        values.iter().for_each(|&it| _ = self.vectors.locate(it));
        values.map(|value| self.source(value))
    }

    /// Registers for the result of the last machine instruction that reads `sources`.
    fn target(&mut self, sources: &[Virtual]) -> Pair {
        Pair::of(self.vectors.target(self.code, sources))
    }

    /// Instructions that each work on the result of the one before.
    fn unary(&mut self, opcodes: &[Opcode], a: Virtual) -> Pair {
        let (mut source, result) = (self.source(a), self.target(&[a]));
        for &opcode in opcodes {
            self.code.unary(opcode, result, source);
            source = result;
        }
        result
    }

    fn binary(&mut self, opcode: Opcode, a: Virtual, b: Virtual) -> Pair {
        let ([first, second], result) = (self.sources([a, b]), self.target(&[a, b]));
        self.code.binary(opcode, result, first, second);
        result
    }

    /// The registers of an instruction whose result replaces its first operand.
    fn overwriting(&mut self, [first, second, third]: [Virtual; 3]) -> [Pair; 3] {
        self.vectors.locate(first);
        let [second, third] = self.sources([second, third]);
        [Pair::of(self.vectors.take(self.code, first)), second, third]
    }

    fn select(&mut self, mask: Virtual, a: Virtual, b: Virtual) -> Pair {
        let forms = [
            (BSL, [mask, a, b]),
            (BIT, [b, a, mask]),
            (BIF, [a, b, mask]),
        ];
        let cost = |&(_, [first, ..]): &(Opcode, [Virtual; 3])| {
            (!self.vectors.is_spare(first), self.vectors.is_loaded(first))
        };
        let (opcode, operands) = forms.into_iter().min_by_key(cost).unwrap_or(forms[0]);
        let [result, first, second] = self.overwriting(operands);
        self.code.binary(opcode, result, first, second);
        result
    }

    /// An instruction that must be replayed if it underflows, unless that is known to be safe.
    fn product(&mut self, opcode: Opcode, [result, a, b]: [Pair; 3], is_safe: bool) -> Pair {
        for half in 0..2 {
            if !is_safe {
                self.code.note(Event::Product);
            }
            self.code
                .three(opcode, result.0[half], a.0[half], b.0[half]);
        }
        result
    }

    fn multiply(&mut self, opcode: Opcode, a: Virtual, b: Virtual, is_safe: bool) -> Pair {
        let ([first, second], result) = (self.sources([a, b]), self.target(&[a, b]));
        self.product(opcode, [result, first, second], is_safe)
    }

    fn fused(&mut self, opcode: Opcode, [a, b, c]: [Virtual; 3], is_safe: bool) -> Pair {
        let registers = self.overwriting([c, a, b]);
        self.product(opcode, registers, is_safe)
    }

    fn shift(&mut self, [by_constant, by_lane]: [Opcode; 2], a: Virtual, count: Operand) -> Pair {
        if let Some(count @ 1..32) = count.constant {
            let (source, result) = (self.source(a), self.target(&[a]));
            self.code.shift(by_constant, result, source, count as u8);
            return result;
        }
        // The count is a signed byte, which shifts to the right if it is negative.
        let [source, counts] = self.sources([a, count.value]);
        let result = self.target(&[a, count.value]);
        let most = self.code.splat(SPARE[1].low(), u32::BITS);
        self.code.binary(UMIN, SPARE[0], counts, most);
        if by_constant != SHL {
            self.code.unary(NEG, SPARE[0], SPARE[0]);
        }
        self.code.binary(by_lane, result, source, SPARE[0]);
        result
    }

    fn shuffle_bytes(&mut self, a: Virtual, picks: Operand) -> Pair {
        // The instruction counts bytes from the start of the register.
        let first_bytes = |lane: u32| lane % REGISTER_LANES * 0x0404_0404;
        let source = self.source(a);
        let known = picks.constant.map_or(0, |picks| picks & PICK_BITS);
        let varying = picks.constant.is_none().then(|| self.source(picks.value));
        let control = (self.code).constant(SPARE[0], |lane| known | first_bytes(lane));
        if let Some(picks) = varying {
            let bits = self.code.splat(SPARE[1].low(), PICK_BITS);
            self.code.binary(BIT, control, picks, bits);
        }
        let result = self.target(&[a]);
        self.code.binary(TBL_ONE, result, source, control);
        result
    }

    /// Multiplies the low and the high 64 bits into elements twice as long, and combines those.
    fn long_products(&mut self, [low, high, combine]: [Opcode; 3], a: Virtual, b: Virtual) -> Pair {
        let ([first, second], result) = (self.sources([a, b]), self.target(&[a, b]));
        self.code.binary(low, SPARE[0], first, second);
        self.code.binary(high, SPARE[1], first, second);
        self.code.binary(combine, result, SPARE[0], SPARE[1]);
        result
    }

    /// ARM's minimum and maximum differ from ours for two zeros and for NaNs. A constant operand often
    /// rules those out.
    fn extreme(&mut self, op: Op, a: Operand, b: Operand) -> Pair {
        let (keeping_nan, dropping_nan, winning_zero) = match op {
            Op::FMin => (FMIN, FMINNM, SIGN),
            _ => (FMAX, FMAXNM, 0),
        };
        let is_decisive = |it: f32| it.abs() >= f32::MIN_POSITIVE;
        let values = [a.value, b.value];
        let [mut first, second] = self.sources(values);
        if b.is_constant(is_decisive) || b.constant == Some(winning_zero) {
            let result = self.target(&values);
            if !a.is_tidy {
                // Only a quiet NaN is dropped.
                self.code.binary(FMAX, SPARE[0], first, first);
                first = SPARE[0];
            }
            self.code.binary(dropping_nan, result, first, second);
            return result;
        }
        if a.is_constant(is_decisive) && b.is_tidy {
            return self.binary(keeping_nan, a.value, b.value);
        }
        let [result] = self.temporaries();
        match op {
            Op::FMin => self.code.binary(FCMGT, result, second, first),
            _ => self.code.binary(FCMGT, result, first, second),
        }
        if !a.is_tidy {
            // Where it wins, this is `a` with a denormal flushed.
            self.code.binary(keeping_nan, SPARE[0], first, second);
            first = SPARE[0];
        }
        self.code.binary(BSL, result, first, second);
        if !b.is_tidy {
            self.code.unary(FCMEQ_ZERO, SPARE[0], result);
            self.code.shift(USHR, SPARE[0], SPARE[0], 1);
            self.code.binary(BIC, result, result, SPARE[0]);
        }
        result
    }

    /// ARM gives `i32::MAX` for a float that is too high, and zero for NaN.
    fn float_to_integer(&mut self, opcode: Opcode, a: Virtual) -> Pair {
        let (source, result) = (self.source(a), self.target(&[a]));
        let words = |lane| [(SIGN as f32).to_bits(), SIGN][usize::from(lane >= REGISTER_LANES)];
        let Pair([too_high, lowest]) = self.code.constant(SPARE[1], words);
        self.code
            .binary(FCMGT, SPARE[0], Pair::twice(too_high), source);
        self.code.unary(opcode, result, source);
        self.code.binary(BIF, result, Pair::twice(lowest), SPARE[0]);
        result
    }

    fn canonical_nan(&mut self, equal: Opcode, a: Virtual, nan: [u32; 2]) -> Pair {
        let (source, [result]) = (self.source(a), self.temporaries());
        let nan = self.code.constant(SPARE[0], |lane| nan[lane as usize % 2]);
        self.code.binary(equal, result, source, source);
        self.code.binary(BSL, result, source, nan);
        result
    }

    /// Adds the current unit to the votes if any of its slices has a lane set.
    pub(super) fn vote(&mut self, slices: &[Virtual]) {
        let mut any = self.source(slices[0]);
        if let [_, second] = *slices {
            let second = self.source(second);
            self.code.binary(ORR, SPARE[0], any, second);
            any = SPARE[0];
        }
        self.code.three(ORR, RECORD, any.low(), any.high());
        self.code.reduce(UMAXV, RECORD);
        assemble!(self.code; cmp w0, 0; cset x0, ne; lsl x0, x0, x6; orr x5, x5, x0);
    }
}
