//! Vector instructions as bytes. dynasm writes the others, but it has no AVX-512, and it cannot
//! choose an opcode at run time.

use dynasmrt::x64::X64Relocation;
use dynasmrt::{DynasmApi, VecAssembler};

use crate::chunk::CHUNK_LANES;
use crate::level::Level;
use crate::native::allocator::{Home, Location, Moves, Vector};
use crate::native::constants::Constants;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(in crate::native) enum Isa {
    Avx2,
    Avx512,
}

impl Isa {
    /// The instructions that a level generates code for.
    pub fn of(level: Level) -> Option<Self> {
        let simd = level.native.then_some(level.simd)?;
        let avx512 = simd.as_avx512().map(|_| Self::Avx512);
        avx512.or(simd.as_avx2().map(|_| Self::Avx2))
    }
}

/// The general registers, by their use. `rax`, `rcx`, `rdx`, `r10` and `r11` are free for any one
/// instruction of the lane program.
pub(super) mod gpr {
    use crate::native::allocator::{Bank, Home};

    pub const RAX: u8 = 0;
    pub const RCX: u8 = 1;
    pub const RDX: u8 = 2;
    /// `rbx`. `rbp` has the memories, `rsi` the chunks that a run has left, `r8` its votes, `r9` its
    /// chunk's number and `r14` the active chunks.
    pub const CONTEXT: u8 = 3;
    /// `rsp`.
    pub const STACK: u8 = 4;
    /// `rdi`: the varying registers of the current chunk.
    pub const CHUNK: u8 = 7;
    /// `r10`: the first word of the memory being accessed.
    pub const WORDS: u8 = 10;
    /// `r11`: the length of that memory.
    pub const LENGTH: u8 = 11;
    /// `r12`.
    pub const UNIFORM: u8 = 12;
    /// `r13`: the varying registers of chunk 0.
    pub const VARYING: u8 = 13;
    /// `r15`.
    pub const CONSTANTS: u8 = 15;

    /// The base register and the displacement of a home.
    pub(in crate::native) fn address_of(home: Home) -> (u8, i32) {
        let base = match home.bank {
            Bank::Uniform => UNIFORM,
            Bank::FirstChunk => VARYING,
            Bank::CurrentChunk => CHUNK,
        };
        (base, home.bytes)
    }
}

/// The operand of an instruction that may be in memory.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Operand {
    Register(u8),
    /// A general register plus bytes.
    At(u8, i32),
    /// The word of [`gpr::WORDS`] that a general register, or for a gather a vector, counts to,
    /// plus bytes.
    Word(u8, i32),
}

impl From<Vector> for Operand {
    fn from(register: Vector) -> Self {
        Self::Register(register)
    }
}

impl From<Location> for Operand {
    fn from(location: Location) -> Self {
        match location {
            Location::Vector(register) => Self::Register(register),
            Location::Home(home) => {
                let (base, bytes) = gpr::address_of(home);
                Self::At(base, bytes)
            }
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Opcode {
    /// None, `66`, `F3` or `F2`.
    prefix: u8,
    /// `0F`, `0F38` or `0F3A`, from 1.
    pub map: u8,
    code: u8,
    wide: bool,
    /// The vector length: 0 for 128 bits, 1 for 256. Without it, the widest.
    length: Option<u8>,
    /// Whether an operand in memory is a whole vector, which allows a short displacement.
    whole: bool,
    /// Whether it works on mask registers, and so has a VEX form only.
    on_masks: bool,
    gathers: bool,
    /// The rest of the opcode, if that takes the place of the result, which takes that of the first source.
    extension: Option<u8>,
    mask: u8,
    immediate: Option<u8>,
}

impl Opcode {
    const fn new(prefix: u8, map: u8, code: u8) -> Self {
        Self {
            prefix,
            map,
            code,
            wide: false,
            length: None,
            whole: true,
            on_masks: false,
            gathers: false,
            extension: None,
            mask: 0,
            immediate: None,
        }
    }

    const fn partial(self) -> Self {
        Self {
            whole: false,
            ..self
        }
    }

    const fn gathering(self) -> Self {
        Self {
            gathers: true,
            ..self
        }
    }

    const fn extended(self, digit: u8) -> Self {
        Self {
            extension: Some(digit),
            ..self
        }
    }

    const fn for_masks(self) -> Self {
        Self {
            on_masks: true,
            ..self.xmm()
        }
    }

    pub const fn xmm(self) -> Self {
        Self {
            length: Some(0),
            ..self
        }
    }

    pub const fn ymm(self) -> Self {
        Self {
            length: Some(1),
            ..self
        }
    }

    /// Only for the lanes of mask register `k`.
    pub const fn masked(self, k: u8) -> Self {
        Self { mask: k, ..self }
    }

    pub const fn with(self, immediate: u8) -> Self {
        Self {
            immediate: Some(immediate),
            ..self
        }
    }

    /// The form for 64-bit integers of one for 32-bit ones, where they share an opcode.
    pub const fn on_pairs(self) -> Self {
        Self { wide: true, ..self }
    }

    /// The form for doubles of an instruction for floats.
    pub const fn on_doubles(self) -> Self {
        Self {
            prefix: 1,
            wide: true,
            ..self
        }
    }

    /// Another member of the same family.
    pub const fn plus(self, step: u8) -> Self {
        Self {
            code: self.code + step,
            ..self
        }
    }
}

macro_rules! opcodes {
    ($($name:ident = $prefix:literal $map:literal $code:literal $($change:ident $(($argument:literal))?)*;)*) => {
        $(pub(super) const $name: Opcode = Opcode::new($prefix, $map, $code)$(.$change($($argument)?))*;)*

        /// Every opcode, with its name.
        #[cfg(test)]
        pub(super) const OPCODES: &[(&str, Opcode)] = &[$((stringify!($name), $name)),*];
    };
}

opcodes! {
    VMOVUPS = 0 1 0x10;
    VMOVUPS_STORE = 0 1 0x11;
    VMOVD_FROM_GPR = 1 1 0x6e xmm partial;
    VMOVD_TO_GPR = 1 1 0x7e xmm partial;
    VPEXTRD = 1 3 0x16 xmm partial;
    VMOVSLDUP = 2 1 0x12;
    VMOVSHDUP = 2 1 0x16;
    VMOVMSKPS = 0 1 0x50;
    VPBROADCASTD = 1 2 0x58 partial;
    VPBROADCASTQ = 1 2 0x59 partial;
    VPMASKMOVD_STORE = 1 2 0x8e;
    VINSERTF128 = 1 3 0x18 partial;
    VINSERTF32X8 = 1 3 0x1a partial;
    VEXTRACTF128 = 1 3 0x19 partial;
    VEXTRACTF32X8 = 1 3 0x1b partial;
    VUNPCKLPS = 0 1 0x14;
    VUNPCKHPS = 0 1 0x15;
    VSHUFPS = 0 1 0xc6;
    VSHUFF32X4 = 1 3 0x23;
    VPSHUFD = 1 1 0x70;
    VPSHUFB = 1 2 0x00;
    VPERMD = 1 2 0x36;
    VPERMT2D = 1 2 0x7e;
    VBLENDVPS = 1 3 0x4a;
    VPBLENDW = 1 3 0x0e;
    VPBLENDD = 1 3 0x02;
    VBLENDMPS = 1 2 0x65;
    VPTERNLOGD = 1 3 0x25;
    VPAND = 1 1 0xdb;
    VPANDN = 1 1 0xdf;
    VPOR = 1 1 0xeb;
    VPXOR = 1 1 0xef;
    VPSLLD = 1 1 0x72 extended(6);
    VPSRLD = 1 1 0x72 extended(2);
    VPSRAD = 1 1 0x72 extended(4);
    VPSLLVD = 1 2 0x47;
    VPSRLVD = 1 2 0x45;
    VPSRAVD = 1 2 0x46;
    VPADDD = 1 1 0xfe;
    VPSUBD = 1 1 0xfa;
    VPMULLD = 1 2 0x40;
    VPMADDWD = 1 1 0xf5;
    VPABSD = 1 2 0x1e;
    VPMINSD = 1 2 0x39;
    VPMAXSD = 1 2 0x3d;
    VPMINUD = 1 2 0x3b;
    VPMAXUD = 1 2 0x3f;
    VPMOVZXWD = 1 2 0x33 partial;
    VPCMPEQD = 1 1 0x76;
    VPCMPGTD = 1 1 0x66;
    VPCMPUD = 1 3 0x1e;
    VPTEST = 1 2 0x17;
    VPTESTMD = 1 2 0x27;
    VPMOVM2D = 2 2 0x38;
    VADDPS = 0 1 0x58;
    VSUBPS = 0 1 0x5c;
    VMULPS = 0 1 0x59;
    VDIVPS = 0 1 0x5e;
    VSQRTPS = 0 1 0x51;
    VMINPS = 0 1 0x5d;
    VMAXPS = 0 1 0x5f;
    VROUNDPS = 1 3 0x08;
    VCMPPS = 0 1 0xc2;
    VFMADD132PS = 1 2 0x98;
    VFMSUB132PS = 1 2 0x9a;
    VFNMADD132PS = 1 2 0x9c;
    VCVTDQ2PS = 0 1 0x5b;
    VCVTPS2DQ = 1 1 0x5b;
    VCVTTPS2DQ = 2 1 0x5b;
    VCVTPS2PD = 0 1 0x5a partial;
    VPMOVZXDQ = 1 2 0x35 partial;
    VCVTPS2PH = 1 3 0x1d partial;
    VCVTPH2PS = 1 2 0x13 partial;
    KMOVW_TO_GPR = 0 1 0x93 for_masks;
    KORTESTW = 0 1 0x98 for_masks;
    KSHIFTRW = 1 3 0x30 for_masks on_pairs;
    VPMULUDQ = 1 1 0xf4 on_pairs;
    VPGATHERDD = 1 2 0x90 partial gathering;
}

/// Code that is being written, with the vectors that it needs.
pub(super) struct Code {
    pub isa: Isa,
    pub asm: VecAssembler<X64Relocation>,
    pub constants: Constants,
}

impl Moves for Code {
    fn load(&mut self, target: Vector, source: Location) {
        self.two(VMOVUPS, target, source);
    }

    fn store(&mut self, source: Vector, target: Home) {
        self.two(VMOVUPS_STORE, source, Location::Home(target));
    }
}

impl Code {
    pub fn new(isa: Isa) -> Self {
        Self {
            isa,
            asm: VecAssembler::new(0),
            constants: Constants::default(),
        }
    }

    /// The lanes of a vector register.
    pub fn lanes(&self) -> usize {
        match self.isa {
            Isa::Avx2 => CHUNK_LANES / 2,
            Isa::Avx512 => CHUNK_LANES,
        }
    }

    /// A constant vector.
    pub fn constant(&mut self, word_of_lane: impl Fn(u32) -> u32) -> Operand {
        Operand::At(gpr::CONSTANTS, self.constants.offset_of(word_of_lane))
    }

    /// An instruction with one source, or a store of `register`.
    pub fn two(&mut self, opcode: Opcode, register: u8, operand: impl Into<Operand>) {
        self.three(opcode, register, 0, operand);
    }

    /// An instruction with two sources.
    pub fn three(&mut self, opcode: Opcode, register: u8, first: u8, second: impl Into<Operand>) {
        self.encode(opcode, register, first, second.into());
    }

    fn encode(&mut self, opcode: Opcode, register: u8, first: u8, operand: Operand) {
        let (register, first) = opcode
            .extension
            .map_or((register, first), |it| (it, register));
        let evex = self.isa == Isa::Avx512 && !opcode.on_masks;
        let length = opcode.length.unwrap_or(if evex { 2 } else { 1 });
        // The bits that extend register numbers are stored inverted.
        let not = |number: u8, bit: u8| !number >> bit & 1;
        let (x, b, v_high) = match operand {
            Operand::Register(number) => (not(number, 4), not(number, 3), not(first, 4)),
            Operand::At(base, _) => (1, not(base, 3), not(first, 4)),
            Operand::Word(index, _) => (
                not(index, 3),
                not(gpr::WORDS, 3),
                not(if opcode.gathers { index } else { first }, 4),
            ),
        };
        let extensions = not(register, 3) << 7 | x << 6 | b << 5 | opcode.map;
        let selectors = u8::from(opcode.wide) << 7 | (!first & 15) << 3 | opcode.prefix;
        if evex {
            let shape = length << 5 | v_high << 3 | opcode.mask;
            self.asm.extend([
                0x62,
                extensions | not(register, 4) << 4,
                selectors | 4,
                shape,
            ]);
        } else {
            self.asm.extend([0xc4, extensions, selectors | length << 2]);
        }
        self.asm.push(opcode.code);

        let register = (register & 7) << 3;
        let (scaled_index, bytes) = match operand {
            Operand::Register(number) => {
                self.asm.push(0xc0 | register | number & 7);
                return self.asm.extend(opcode.immediate);
            }
            Operand::At(base, bytes) => (0x20 | base & 7, bytes),
            Operand::Word(index, bytes) => (0x80 | (index & 7) << 3 | gpr::WORDS & 7, bytes),
        };
        // EVEX counts a short displacement in operands, whose size we know only for whole vectors.
        let unit = if evex { 16 << length } else { 1 };
        let short = i8::try_from(bytes / unit)
            .ok()
            .filter(|_| bytes % unit == 0 && (!evex || opcode.whole || bytes == 0));
        let mode = if short.is_some() { 0x40 } else { 0x80 };
        match operand {
            Operand::At(base, _) if base & 7 != 4 => self.asm.push(mode | register | base & 7),
            _ => self.asm.extend([mode | register | 4, scaled_index]),
        }
        match short {
            Some(short) => self.asm.push_i8(short),
            None => self.asm.push_i32(bytes),
        }
        self.asm.extend(opcode.immediate);
    }

    /// Sets the zero flag if two vectors have no bit in common. It uses mask register 1.
    pub fn test(&mut self, a: Vector, b: impl Into<Operand>) {
        match self.isa {
            Isa::Avx2 => self.two(VPTEST, a, b),
            Isa::Avx512 => {
                self.three(VPTESTMD, 1, a, b);
                self.two(KORTESTW, 1, 1);
            }
        }
    }

    /// Loads 128 bits into one part of a vector. The first part clears the others.
    pub fn load_part(&mut self, target: Vector, part: usize, source: Operand) {
        match part {
            0 => self.two(VMOVUPS.xmm(), target, source),
            _ => self.three(VINSERTF128.with(part as u8), target, target, source),
        }
    }

    /// With AVX2, loads some lanes of a vector, given as bits, by a broadcast. The first lane must come
    /// before the others, since that load changes them all.
    pub fn load_into(
        &mut self,
        broadcast: Opcode,
        (target, lanes): (Vector, u8),
        source: Operand,
        spare: Vector,
    ) {
        if lanes & 1 != 0 {
            return self.two(broadcast, target, source);
        }
        self.two(broadcast, spare, source);
        self.three(VPBLENDD.with(lanes), target, target, spare);
    }

    /// Stores 128 bits of a vector.
    pub fn store_part(&mut self, source: Vector, part: usize, target: Operand) {
        match part {
            0 => self.two(VMOVUPS_STORE.xmm(), source, target),
            _ => self.two(VEXTRACTF128.with(part as u8), source, target),
        }
    }

    /// `target = mask ? chosen : target`.
    pub fn blend(&mut self, target: Vector, mask: Vector, chosen: Operand) {
        match self.isa {
            Isa::Avx2 => self.three(VBLENDVPS.with(mask << 4), target, target, chosen),
            Isa::Avx512 => self.three(VPTERNLOGD.with(0xb8), target, mask, chosen),
        }
    }
}
