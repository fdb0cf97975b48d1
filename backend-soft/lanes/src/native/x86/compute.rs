//! Machine instructions for the pure operations.

use super::Emitter;
use super::encode::*;
use crate::native::allocator::{Vector, Virtual};
use crate::op::{CANONICAL_DOUBLE_NAN, CANONICAL_NAN, Op, PICK_BITS};

/// Rounding that raises no exception.
const ROUND: Opcode = VROUNDPS.with(8);

impl Emitter<'_> {
    /// `args` has the operands of each of `results` in turn. `constant` is the second, if it is one.
    pub(super) fn compute(
        &mut self,
        op: Op,
        constant: Option<u32>,
        args: &[Virtual],
        results: &[Virtual],
    ) {
        match *results {
            [result] => {
                let register = self.one_vector(op, constant, args);
                self.vectors.define(self.code, result, register);
            }
            _ => {
                let registers = [0, 1].map(|half| self.half_of_crossing(op, args, half));
                for (&result, register) in results.iter().zip(registers) {
                    self.vectors.define(self.code, result, register);
                }
            }
        }
    }

    fn one_vector(&mut self, op: Op, constant: Option<u32>, args: &[Virtual]) -> Vector {
        let [a, b, c] = std::array::from_fn(|position| *args.get(position).unwrap_or(&args[0]));
        // Only the second operand can be in memory.
        let swap = op.commutes() && !self.vectors.is_loaded(a) && self.vectors.is_loaded(b);
        let (a, b) = if swap { (b, a) } else { (a, b) };
        match op {
            Op::Copy => self.vectors.take(self.code, a),
            Op::Select => self.select(a, b, c),
            Op::And => self.binary(VPAND, a, b),
            Op::AndNot => self.binary(VPANDN, b, a),
            Op::Or => self.binary(VPOR, a, b),
            Op::Xor => self.binary(VPXOR, a, b),
            Op::Shl => self.shift([VPSLLD, VPSLLVD], a, b, constant),
            Op::ShrU => self.shift([VPSRLD, VPSRLVD], a, b, constant),
            Op::ShrS => self.shift([VPSRAD, VPSRAVD], a, b, constant),
            Op::ShuffleBytes => self.shuffle_bytes(a, b, constant),
            Op::JoinHalves => self.join_halves(a, b),
            Op::DotHalves => self.binary(VPMADDWD, a, b),
            Op::IAdd => self.binary(VPADDD, a, b),
            Op::ISub => self.binary(VPSUBD, a, b),
            Op::IMul => self.binary(VPMULLD, a, b),
            Op::UMulHigh => self.multiply_high(a, b),
            Op::IAbs => self.unary(VPABSD, a),
            Op::IMin => self.binary(VPMINSD, a, b),
            Op::IMax => self.binary(VPMAXSD, a, b),
            Op::UMin => self.binary(VPMINUD, a, b),
            Op::UMax => self.binary(VPMAXUD, a, b),
            Op::IEq => self.compare(VPCMPEQD, a, b),
            Op::ILt => self.compare(VPCMPGTD, b, a),
            Op::ULe => self.at_most(a, b),
            Op::FAdd => self.binary(VADDPS, a, b),
            Op::FSub => self.binary(VSUBPS, a, b),
            Op::FMul => self.binary(VMULPS, a, b),
            Op::FDiv => self.binary(VDIVPS, a, b),
            Op::Fma => self.fused(VFMADD132PS, a, b, c),
            Op::Fms => self.fused(VFMSUB132PS, a, b, c),
            Op::Fnma => self.fused(VFNMADD132PS, a, b, c),
            Op::FSqrt => self.unary(VSQRTPS, a),
            Op::FMin => self.binary(VMINPS, a, b),
            Op::FMax => self.binary(VMAXPS, a, b),
            Op::Round => self.unary(ROUND, a),
            Op::Floor => self.unary(ROUND.with(9), a),
            Op::Ceil => self.unary(ROUND.with(10), a),
            Op::Trunc => self.unary(ROUND.with(11), a),
            Op::FEq => self.compare(VCMPPS.with(0), a, b),
            Op::FNe => self.compare(VCMPPS.with(4), a, b),
            Op::FLt => self.compare(VCMPPS.with(1), a, b),
            Op::FLe => self.compare(VCMPPS.with(2), a, b),
            Op::CanonicalNan => self.canonical_nan(a, false),
            Op::IToF => self.unary(VCVTDQ2PS, a),
            Op::FToI => self.unary(VCVTTPS2DQ, a),
            Op::FToIRound => self.unary(VCVTPS2DQ, a),
            Op::PackHalf => self.pack_half(a),
            Op::UnpackHalf => self.unpack_half(a),
            Op::RoundHalf => self.round_half(a),
            Op::PairEven => self.interleave(0x88, a, b),
            Op::PairOdd => self.interleave(0xdd, a, b),
            Op::DAdd => self.binary(VADDPS.on_doubles(), a, b),
            Op::DSub => self.binary(VSUBPS.on_doubles(), a, b),
            Op::DMul => self.binary(VMULPS.on_doubles(), a, b),
            Op::DDiv => self.binary(VDIVPS.on_doubles(), a, b),
            Op::DFma => self.fused(VFMADD132PS.on_doubles(), a, b, c),
            Op::DSqrt => self.unary(VSQRTPS.on_doubles(), a),
            Op::DFloor => self.unary(ROUND.on_doubles().plus(1).with(9), a),
            Op::DEq => self.compare_into(VCMPPS.on_doubles().with(0), VPMOVM2D.on_pairs(), a, b),
            Op::DLt => self.compare_into(VCMPPS.on_doubles().with(1), VPMOVM2D.on_pairs(), a, b),
            Op::DCanonicalNan => self.canonical_nan(a, true),
            Op::DWiden => self.widen(a),
            Op::DNarrow => {
                let narrow = self.unary(VCVTPS2PD.on_doubles(), a);
                self.code.two(VPMOVZXDQ, narrow, narrow);
                narrow
            }
            Op::QuadLeft => self.unary(VMOVSLDUP, a),
            Op::QuadRight => self.unary(VMOVSHDUP, a),
            Op::QuadTop => self.binary(VSHUFF32X4.with(0x44), a, a),
            Op::QuadBottom => self.binary(VSHUFF32X4.with(0xee), a, a),
            Op::Shuffle => self.binary(VPERMD, b, a),
        }
    }

    /// With AVX2, one half of an operation that may read either.
    fn half_of_crossing(&mut self, op: Op, args: &[Virtual], half: usize) -> Vector {
        let operand = |half: usize, position: usize| args[half * op.arity() + position];
        let halves = [0, 1].map(|half| self.vectors.locate(operand(half, 0)));
        let index = self
            .vectors
            .register(self.code, operand(half, op.arity() - 1));
        let result = self.vectors.temporary(self.code);
        match op {
            Op::QuadLeft => self.code.two(VMOVSLDUP, result, halves[half]),
            Op::QuadRight => self.code.two(VMOVSHDUP, result, halves[half]),
            Op::QuadTop => self.code.two(VMOVUPS, result, halves[0]),
            Op::QuadBottom => self.code.two(VMOVUPS, result, halves[1]),
            _ => {
                let [high, is_high] = self.temporaries();
                let to_sign = self.code.constant(|_| 28);
                self.code.three(VPERMD, result, index, halves[0]);
                self.code.three(VPERMD, high, index, halves[1]);
                self.code.three(VPSLLVD, is_high, index, to_sign);
                self.code.blend(result, is_high, high.into());
            }
        }
        result
    }

    fn unary(&mut self, opcode: Opcode, a: Virtual) -> Vector {
        let source = self.vectors.locate(a);
        let result = self.vectors.target(self.code, &[a]);
        self.code.two(opcode, result, source);
        result
    }

    fn sources(&mut self, a: Virtual, b: Virtual) -> (Vector, Operand) {
        let second = self.vectors.locate(b).into();
        (self.vectors.register(self.code, a), second)
    }

    fn binary(&mut self, opcode: Opcode, a: Virtual, b: Virtual) -> Vector {
        let (first, second) = self.sources(a, b);
        let result = self.vectors.target(self.code, &[a, b]);
        self.code.three(opcode, result, first, second);
        result
    }

    /// A count within the instruction takes no load.
    fn shift(
        &mut self,
        [by_constant, by_lane]: [Opcode; 2],
        a: Virtual,
        count: Virtual,
        constant: Option<u32>,
    ) -> Vector {
        let Some(count @ ..32) = constant else {
            return self.binary(by_lane, a, count);
        };
        self.vectors.register(self.code, a);
        self.unary(by_constant.with(count as u8), a)
    }

    fn shuffle_bytes(&mut self, a: Virtual, picks: Virtual, constant: Option<u32>) -> Vector {
        // The instruction counts bytes from the start of each 128 bits.
        let first_bytes = |lane: u32| lane % 4 * 0x0404_0404;
        let source = self.vectors.register(self.code, a);
        let control = match constant {
            Some(picks) => (self.code).constant(|lane| picks & PICK_BITS | first_bytes(lane)),
            None => {
                let (picks, [control]) =
                    (self.vectors.register(self.code, picks), self.temporaries());
                let (bits, firsts) = (
                    self.code.constant(|_| PICK_BITS),
                    self.code.constant(first_bytes),
                );
                self.code.three(VPAND, control, picks, bits);
                self.code.three(VPOR, control, control, firsts);
                control.into()
            }
        };
        let result = self.vectors.target(self.code, &[a]);
        self.code.three(VPSHUFB, result, source, control);
        result
    }

    fn join_halves(&mut self, low: Virtual, high: Virtual) -> Vector {
        if self.code.isa == Isa::Avx2 {
            return self.binary(VPBLENDW.with(0xaa), low, high);
        }
        self.vectors.locate(low);
        let high = self.vectors.register(self.code, high);
        let result = self.vectors.take(self.code, low);
        let high_bits = self.code.constant(|_| !0xffff);
        self.code
            .three(VPTERNLOGD.with(0xd8), result, high, high_bits);
        result
    }

    fn compare(&mut self, opcode: Opcode, a: Virtual, b: Virtual) -> Vector {
        self.compare_into(opcode, VPMOVM2D, a, b)
    }

    /// AVX-512 compares into a mask register, which `to_vector` spreads over the lanes.
    fn compare_into(
        &mut self,
        opcode: Opcode,
        to_vector: Opcode,
        a: Virtual,
        b: Virtual,
    ) -> Vector {
        if self.code.isa == Isa::Avx2 {
            return self.binary(opcode, a, b);
        }
        let (first, second) = self.sources(a, b);
        let result = self.vectors.target(self.code, &[a, b]);
        self.code.three(opcode, 1, first, second);
        self.code.two(to_vector, result, 1);
        result
    }

    fn at_most(&mut self, a: Virtual, b: Virtual) -> Vector {
        if self.code.isa == Isa::Avx512 {
            return self.compare(VPCMPUD.with(2), a, b);
        }
        let ((first, second), [result]) = (self.sources(a, b), self.temporaries());
        self.code.three(VPMINUD, result, first, second);
        self.code.three(VPCMPEQD, result, result, first);
        result
    }

    fn select(&mut self, mask: Virtual, a: Virtual, b: Virtual) -> Vector {
        if self.code.isa == Isa::Avx2 {
            let (otherwise, chosen) = self.sources(b, a);
            let chooser = self.vectors.register(self.code, mask);
            let result = self.vectors.target(self.code, &[mask, a, b]);
            self.code
                .three(VBLENDVPS.with(chooser << 4), result, otherwise, chosen);
            return result;
        }
        // The truth table of a ternary logic instruction lets any operand take any position.
        let mut roles = [0, 1, 2];
        let values = [mask, a, b];
        roles.sort_by_key(|&role| {
            (
                !self.vectors.is_spare(values[role]),
                !self.vectors.is_loaded(values[role]),
            )
        });
        let column =
            |role| [0xf0u8, 0xcc, 0xaa][roles.iter().position(|&it| it == role).unwrap_or(0)];
        let table = column(0) & column(1) | !column(0) & column(2);
        self.overwriting(VPTERNLOGD.with(table), roles.map(|role| values[role]))
    }

    /// An instruction whose result replaces its first operand.
    fn overwriting(&mut self, opcode: Opcode, [first, second, third]: [Virtual; 3]) -> Vector {
        self.vectors.locate(first);
        let (second, third) = self.sources(second, third);
        let result = self.vectors.take(self.code, first);
        self.code.three(opcode, result, second, third);
        result
    }

    /// `opcode` is the 132 form; the 213 and 231 forms follow it.
    fn fused(&mut self, opcode: Opcode, a: Virtual, b: Virtual, c: Virtual) -> Vector {
        let (a, b) = if self.vectors.is_spare(b) && !self.vectors.is_spare(a) {
            (b, a)
        } else {
            (a, b)
        };
        if self.vectors.is_spare(c) || !self.vectors.is_spare(a) {
            self.overwriting(opcode.plus(0x20), [c, a, b])
        } else if self.vectors.is_loaded(b) {
            self.overwriting(opcode.plus(0x10), [a, b, c])
        } else {
            self.overwriting(opcode, [a, c, b])
        }
    }

    fn multiply_high(&mut self, a: Virtual, b: Virtual) -> Vector {
        let ((a, b), [even, odd]) = (self.sources(a, b), self.temporaries());
        self.code.two(VMOVSHDUP, even, a);
        self.code.two(VMOVSHDUP, odd, b);
        self.code.three(VPMULUDQ, odd, even, odd);
        self.code.three(VPMULUDQ, even, a, b);
        self.code.three(VSHUFPS.with(0xdd), even, even, odd);
        self.code.two(VPSHUFD.with(0xd8), even, even);
        even
    }

    /// The lanes of `a` and `b` that a shuffle control picks, taken from each in turn.
    fn interleave(&mut self, control: u8, a: Virtual, b: Virtual) -> Vector {
        let result = self.binary(VSHUFPS.with(control), a, b);
        self.code.two(VPSHUFD.with(0xd8), result, result);
        result
    }

    fn widen(&mut self, a: Virtual) -> Vector {
        let (source, [result]) = (self.vectors.locate(a), self.temporaries());
        let even_lanes = self.code.constant(|lane| 2 * lane);
        self.code.two(VMOVUPS, result, even_lanes);
        self.code.three(VPERMD, result, result, source);
        self.code.two(VCVTPS2PD, result, result);
        result
    }

    fn canonical_nan(&mut self, a: Virtual, doubles: bool) -> Vector {
        let form = |opcode: Opcode| if doubles { opcode.on_doubles() } else { opcode };
        let nan = self.code.constant(|lane| match doubles {
            true => (CANONICAL_DOUBLE_NAN >> (lane % 2 * 32)) as u32,
            false => CANONICAL_NAN,
        });
        let (source, [result]) = (self.vectors.register(self.code, a), self.temporaries());
        let unordered = form(VCMPPS.with(3));
        if self.code.isa == Isa::Avx512 {
            self.code.three(unordered, 1, source, source);
            self.code
                .three(form(VBLENDMPS).masked(1), result, source, nan);
        } else {
            self.code.three(unordered, result, source, source);
            self.code
                .three(VBLENDVPS.with(result << 4), result, source, nan);
        }
        result
    }

    /// Half-precision floats, one right after another.
    fn narrow_floats(&mut self, a: Virtual) -> Vector {
        let source = self.vectors.register(self.code, a);
        let result = self.vectors.target(self.code, &[a]);
        self.code.two(VCVTPS2PH.with(0), source, result);
        result
    }

    fn round_half(&mut self, a: Virtual) -> Vector {
        let result = self.narrow_floats(a);
        self.code.two(VCVTPH2PS, result, result);
        result
    }

    fn pack_half(&mut self, a: Virtual) -> Vector {
        let result = self.narrow_floats(a);
        self.code.two(VPMOVZXWD, result, result);
        result
    }

    fn unpack_half(&mut self, a: Virtual) -> Vector {
        let (source, [result, spare]) = (self.vectors.register(self.code, a), self.temporaries());
        // The low halves go to the front of each 128 bits, and those fronts to the front of all.
        let low_halves = self
            .code
            .constant(|lane| 0x0504_0100 + lane % 2 * 0x0808_0808);
        self.code.three(VPSHUFB, result, source, low_halves);
        if self.code.isa == Isa::Avx2 {
            // A permutation across parts is slow on AMD's CPUs.
            self.code.store_part(result, 1, spare.into());
            (self.code).three(VPBLENDD.xmm().with(0b1100), result, result, spare);
        } else {
            let fronts = self.code.constant(|lane| lane / 2 * 4 + lane % 2);
            self.code.two(VMOVUPS, spare, fronts);
            self.code.three(VPERMD, result, spare, result);
        }
        self.code.two(VCVTPH2PS, result, result);
        result
    }

    /// Adds the current chunk to the votes if any of its halves has a lane set.
    pub(super) fn vote(&mut self, halves: &[Virtual]) {
        let any = match *halves {
            [low, high] => self.binary(VPOR, low, high),
            _ => self.vectors.register(self.code, halves[0]),
        };
        assemble!(self.code; xor eax, eax);
        self.code.test(any, any);
        assemble!(self.code; setnz al; shlx rax, rax, r9; or r8, rax);
    }
}
