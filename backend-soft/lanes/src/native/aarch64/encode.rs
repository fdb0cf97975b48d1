//! Vector instructions as bytes. dynasm writes the others, but it cannot choose an opcode at run time.

use dynasmrt::aarch64::Aarch64Relocation;
use dynasmrt::{DynasmApi, VecAssembler};

use crate::native::allocator::{Home, Location, Moves, Vector};
use crate::native::constants::Constants;

/// Lanes in one register.
pub(super) const REGISTER_LANES: u32 = 4;
/// Lanes in a [`Pair`].
pub(super) const PAIR_LANES: u32 = 2 * REGISTER_LANES;
/// Bytes in a [`Pair`].
pub(super) const PAIR_BYTES: u32 = 4 * PAIR_LANES;

/// The registers of the low and the high lanes of a vector.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Pair(pub [u8; 2]);

/// How many pairs the allocator has.
pub(super) const PAIRS: usize = 14;
/// The two other pairs, which are free for any one instruction of the lane program. Loads and stores
/// of records need their registers to be consecutive.
pub(super) const SPARE: [Pair; 2] = [Pair([28, 29]), Pair([30, 31])];
/// The first register of [`SPARE`].
pub(super) const RECORD: u8 = 28;

impl Pair {
    pub fn of(vector: Vector) -> Self {
        Self([2 * vector, 2 * vector + 1])
    }

    /// One register as both halves of an operand.
    pub fn twice(register: u8) -> Self {
        Self([register; 2])
    }

    pub fn vector(self) -> Vector {
        self.low() / 2
    }

    pub fn low(self) -> u8 {
        self.0[0]
    }

    pub fn high(self) -> u8 {
        self.0[1]
    }
}

/// The general registers, by their use. `x0` to `x3` and `x8` to `x11` are free for any one
/// instruction of the lane program.
///
/// `x4` has the units that a run has left, `x5` its votes, `x6` its unit's number and `x7` the bytes
/// from one chunk to the next. `x8` has the start of the memory being accessed and `x9` its length.
/// `x19` has the context, `x21` the active chunks, and `x29` the frame. `x18` is the system's.
pub(super) mod gpr {
    use std::ops::Range;

    use crate::native::allocator::Bank;

    /// Holds what is too large to be part of an instruction.
    pub const FAR: u8 = 11;
    pub const MEMORIES: u8 = 20;
    pub const CONSTANTS: u8 = 22;

    /// `ldp` reaches half this far to each side of its base.
    pub const WINDOW_BYTES: u32 = 2048;

    /// The registers that point into a bank: at its start, and then at each [`WINDOW_BYTES`].
    pub(in crate::native) fn windows(bank: Bank) -> Range<u8> {
        match bank {
            Bank::CurrentChunk => 12..18,
            Bank::FirstChunk => 23..25,
            Bank::Uniform => 25..29,
        }
    }

    /// The window that is nearest to a byte of its bank.
    pub fn window_of(bytes: u32) -> u32 {
        (bytes + WINDOW_BYTES / 2) / WINDOW_BYTES
    }
}

/// An instruction on four words, without its registers.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Opcode(pub u32);

impl Opcode {
    /// The bit that makes a float instruction one for doubles.
    pub const DOUBLES: u32 = 1 << 22;

    /// The form for doubles of an instruction for floats.
    pub const fn on_doubles(self) -> Self {
        Self(self.0 | Self::DOUBLES)
    }
}

macro_rules! opcodes {
    ($($name:ident = $bits:literal;)*) => {
        $(pub(super) const $name: Opcode = Opcode($bits);)*

        /// Every opcode, with its name.
        #[cfg(test)]
        pub(super) const OPCODES: &[(&str, Opcode)] = &[$((stringify!($name), $name)),*];
    };
}

opcodes! {
    AND = 0x4e20_1c00;
    BIC = 0x4e60_1c00;
    ORR = 0x4ea0_1c00;
    ORN = 0x4ee0_1c00;
    EOR = 0x6e20_1c00;
    MVN = 0x6e20_5800;
    BSL = 0x6e60_1c00;
    BIT = 0x6ea0_1c00;
    BIF = 0x6ee0_1c00;
    SHL = 0x4f20_5400;
    USHR = 0x6f20_0400;
    SSHR = 0x4f20_0400;
    USHL = 0x6ea0_4400;
    SSHL = 0x4ea0_4400;
    ADD = 0x4ea0_8400;
    SUB = 0x6ea0_8400;
    MUL = 0x4ea0_9c00;
    UMULL = 0x2ea0_c000;
    UMULL2 = 0x6ea0_c000;
    SMULL_HALVES = 0x0e60_c000;
    SMULL2_HALVES = 0x4e60_c000;
    ADDP = 0x4ea0_bc00;
    NEG = 0x6ea0_b800;
    ABS = 0x4ea0_b800;
    SMIN = 0x4ea0_6c00;
    SMAX = 0x4ea0_6400;
    UMIN = 0x6ea0_6c00;
    UMAX = 0x6ea0_6400;
    UMINV = 0x6eb1_a800;
    UMAXV = 0x6eb0_a800;
    CMEQ = 0x6ea0_8c00;
    CMGT = 0x4ea0_3400;
    CMHI = 0x6ea0_3400;
    CMHS = 0x6ea0_3c00;
    FADD = 0x4e20_d400;
    FSUB = 0x4ea0_d400;
    FMUL = 0x6e20_dc00;
    FDIV = 0x6e20_fc00;
    FMLA = 0x4e20_cc00;
    FMLS = 0x4ea0_cc00;
    FNEG = 0x6ea0_f800;
    FSQRT = 0x6ea1_f800;
    FMIN = 0x4ea0_f400;
    FMAX = 0x4e20_f400;
    FMINNM = 0x4ea0_c400;
    FMAXNM = 0x4e20_c400;
    FRINTN = 0x4e21_8800;
    FRINTM = 0x4e21_9800;
    FRINTP = 0x4ea1_8800;
    FRINTZ = 0x4ea1_9800;
    FCMEQ = 0x4e20_e400;
    FCMEQ_ZERO = 0x4ea0_d800;
    FCMGE = 0x6e20_e400;
    FCMGT = 0x6ea0_e400;
    FACGT = 0x6ea0_ec00;
    SCVTF = 0x4e21_d800;
    FCVTZS = 0x4ea1_b800;
    FCVTNS = 0x4e21_a800;
    FCVTN = 0x0e21_6800;
    FCVTL = 0x0e21_7800;
    XTN_WORDS = 0x0e61_2800;
    XTN_PAIRS = 0x0ea1_2800;
    USHLL_HALVES = 0x2f10_a400;
    USHLL_WORDS = 0x2f20_a400;
    UZP1 = 0x4e80_1800;
    UZP2 = 0x4e80_5800;
    ZIP1 = 0x4e80_3800;
    ZIP2 = 0x4e80_7800;
    TRN1 = 0x4e80_2800;
    TRN2 = 0x4e80_6800;
    TBL_ONE = 0x4e00_0000;
    TBL_TWO = 0x4e00_2000;
    TBL_FOUR = 0x4e00_6000;
    DUP_FIRST = 0x4e04_0400;
    DUP_GPR = 0x4e04_0c00;
}

/// Which way words move between registers and memory.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Direction {
    Store,
    Load,
}

/// What one instruction moves between memory and the registers from [`RECORD`] on, which each have one
/// word of every record.
#[derive(Clone, Copy)]
pub(super) enum Records {
    /// The record of one lane. A load for lane 0 fills every lane, and so waits for no earlier one.
    Lane(u32),
    /// As `Lane`, and then the address grows by `x3`.
    LaneAndStep(u32),
    /// Four consecutive records, and then the address is past them.
    Four,
}

/// What a stretch of code does that [`replay`](super::replay) must know of, and at which byte.
#[derive(Clone, Copy)]
pub(super) enum Event {
    /// The load of a vector ends here.
    Loaded(Vector, Home),
    /// The store of a vector starts here.
    Stored(Home),
    /// An instruction starts here whose exact result may lie just below the smallest normal number.
    Product,
}

/// Code that is being written, with the vectors that it needs.
pub(super) struct Code {
    pub asm: VecAssembler<Aarch64Relocation>,
    pub constants: Constants,
    pub events: Vec<(usize, Event)>,
}

impl Moves for Code {
    fn load(&mut self, target: Vector, source: Location) {
        match source {
            Location::Vector(source) => self.copy(Pair::of(target), Pair::of(source)),
            Location::Home(home) => {
                self.move_home(Direction::Load, Pair::of(target), home);
                self.note(Event::Loaded(target, home));
            }
        }
    }

    fn store(&mut self, source: Vector, target: Home) {
        self.note(Event::Stored(target));
        self.move_home(Direction::Store, Pair::of(source), target);
    }
}

impl Code {
    pub fn new() -> Self {
        Self {
            asm: VecAssembler::new(0),
            constants: Constants::default(),
            events: Vec::new(),
        }
    }

    pub fn note(&mut self, event: Event) {
        self.events.push((self.asm.offset().0, event));
    }

    /// An instruction with one source.
    pub fn two(&mut self, opcode: Opcode, target: u8, source: u8) {
        self.three(opcode, target, source, 0);
    }

    /// An instruction with two sources. That of a shift by a constant has its count in place of `second`.
    pub fn three(&mut self, opcode: Opcode, target: u8, first: u8, second: u8) {
        let [target, first, second] = [target, first, second].map(u32::from);
        self.asm
            .push_u32(opcode.0 | second << 16 | first << 5 | target);
    }

    /// An instruction with one source, for each register of a pair.
    pub fn unary(&mut self, opcode: Opcode, target: Pair, source: Pair) {
        self.binary(opcode, target, source, Pair::twice(0));
    }

    /// An instruction with two sources, for each register of a pair.
    pub fn binary(&mut self, opcode: Opcode, target: Pair, first: Pair, second: Pair) {
        for half in 0..2 {
            self.three(opcode, target.0[half], first.0[half], second.0[half]);
        }
    }

    /// [`SHL`], [`USHR`] or [`SSHR`] by 1 to 31 bits.
    pub fn shift(&mut self, opcode: Opcode, target: Pair, source: Pair, count: u8) {
        let field = if opcode == SHL { count } else { 32 - count };
        self.binary(opcode, target, source, Pair::twice(field));
    }

    pub fn copy(&mut self, target: Pair, source: Pair) {
        self.binary(ORR, target, source, source);
    }

    /// Puts the least or the greatest lane of a register in `w0`, with [`UMINV`] or [`UMAXV`].
    pub fn reduce(&mut self, opcode: Opcode, source: u8) {
        self.two(opcode, RECORD, source);
        assemble!(self; fmov w0, S(RECORD));
    }

    /// Puts a word in every lane of a register.
    pub fn splat(&mut self, target: u8, word: u32) -> Pair {
        const MOVI: u32 = 0x4f00_0400;
        let byte = word.trailing_zeros() / 8 % 4;
        match word >> (8 * byte) {
            bits @ ..256 => self.asm.push_u32(
                MOVI | bits >> 5 << 16 | byte << 13 | (bits & 31) << 5 | u32::from(target),
            ),
            _ => {
                let bytes = self.constants.offset_of(|_| word);
                let (base, bytes) = self.reach(gpr::CONSTANTS, bytes as u32);
                assemble!(self; ldr Q(target), [XSP(base), bytes]);
            }
        }
        Pair::twice(target)
    }

    /// Loads a constant vector.
    pub fn constant(&mut self, target: Pair, word_of_lane: impl Fn(u32) -> u32) -> Pair {
        let bytes = self.constants.offset_of(word_of_lane);
        self.move_pair(Direction::Load, target, gpr::CONSTANTS, bytes);
        target
    }

    /// Puts a number in a general register.
    pub fn number(&mut self, target: u8, value: u64) {
        assemble!(self; movz X(target), value as u16 as u32);
        for part in 1..4 {
            let bits = u32::from((value >> (16 * part)) as u16);
            if bits != 0 {
                assemble!(self; movk X(target), bits, lsl 16 * part);
            }
        }
    }

    /// `target = source + value`, in 64 bits.
    pub fn add_number(&mut self, target: u8, source: u8, value: i64) {
        match value {
            0..4096 => assemble!(self; add XSP(target), XSP(source), value as u32),
            -4095..0 => assemble!(self; sub XSP(target), XSP(source), -value as u32),
            _ => {
                self.number(gpr::FAR, value.unsigned_abs());
                match value > 0 {
                    true => assemble!(self; add X(target), X(source), X(gpr::FAR)),
                    false => assemble!(self; sub X(target), X(source), X(gpr::FAR)),
                }
            }
        }
    }

    /// A base and a displacement that fit `ldr` and `str`, for so many bytes from a general register.
    pub fn reach(&mut self, base: u8, bytes: u32) -> (u8, u32) {
        if bytes < 16 << 10 {
            return (base, bytes);
        }
        self.add_number(gpr::FAR, base, bytes.into());
        (gpr::FAR, 0)
    }

    pub fn move_home(&mut self, direction: Direction, pair: Pair, home: Home) {
        let mut windows = gpr::windows(home.bank);
        let (start, window) = (windows.start, gpr::window_of(home.bytes as u32));
        let (base, bytes) = match windows.nth(window as usize) {
            Some(base) => (base, home.bytes - (window * gpr::WINDOW_BYTES) as i32),
            None => (start, home.bytes),
        };
        self.move_pair(direction, pair, base, bytes);
    }

    /// Loads or stores a vector, at a multiple of its size from a general register.
    pub fn move_pair(
        &mut self,
        direction: Direction,
        Pair([low, high]): Pair,
        base: u8,
        bytes: i32,
    ) {
        if bytes < gpr::WINDOW_BYTES as i32 / 2 {
            return match direction {
                Direction::Load => assemble!(self; ldp Q(low), Q(high), [XSP(base), bytes]),
                Direction::Store => assemble!(self; stp Q(low), Q(high), [XSP(base), bytes]),
            };
        }
        let (base, bytes) = self.reach(base, bytes as u32);
        for (register, bytes) in [(low, bytes), (high, bytes + PAIR_BYTES / 2)] {
            match direction {
                Direction::Load => assemble!(self; ldr Q(register), [XSP(base), bytes]),
                Direction::Store => assemble!(self; str Q(register), [XSP(base), bytes]),
            }
        }
    }

    /// `ld1` to `ld4`, or `st1` to `st4`: moves records of so many words, at a general register.
    pub fn move_records(&mut self, direction: Direction, records: Records, words: u8, address: u8) {
        const STEPS: u32 = 1 << 23;
        let more = u32::from(words) - 1;
        let of_lane = |lane: u32| {
            let shape = (more & 1) << 21 | more >> 1 << 13;
            match (direction, lane) {
                (Direction::Load, 0) => 0x4d00_c800 | shape,
                _ => 0x0d00_8000 | shape | lane >> 1 << 30 | (lane & 1) << 12,
            }
        };
        let opcode = match records {
            Records::Lane(lane) => of_lane(lane),
            Records::LaneAndStep(lane) => of_lane(lane) | STEPS | 3 << 16,
            Records::Four => 0x4c1f_0800 | STEPS | [7, 8, 4, 0][more as usize] << 12,
        };
        self.two(Opcode(opcode | (direction as u32) << 22), RECORD, address);
    }
}
