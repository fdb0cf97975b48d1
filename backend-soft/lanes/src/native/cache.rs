//! Keeps the values of one run in vector registers, and evicts the one that is needed last.
//!
//! Every value has a lane register, so nothing needs a place on the stack: one that only this run
//! uses is evicted to its register in chunk 0.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::encode::{Code, Isa, Operand, VMOVUPS, VMOVUPS_STORE, Vector, gpr};
use crate::program::{Output, Register};
use crate::run::Line;

/// As much of a value as one vector register holds: all of it, or for AVX2 one half.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Piece(usize);

struct PieceState {
    home: Operand,
    /// Whether its home holds it.
    saved: bool,
    escapes: bool,
    register: Option<Vector>,
    /// The times at which it is read, earliest first, and how many of them are past.
    reads: SmallVec<[u32; 4]>,
    past: usize,
}

#[derive(Default)]
pub(super) struct Cache {
    pieces: Vec<PieceState>,
    /// While planning, the piece that each half of a lane register holds.
    current: FxHashMap<(Register, usize), Piece>,
    holders: Vec<Option<Piece>>,
    /// The registers that the current instruction uses.
    locked: u32,
    now: u32,
}

fn home(register: Register, half: usize, shared_by_chunks: bool) -> Operand {
    let (base, number) = match register {
        Register::Uniform(number) => (gpr::UNIFORM, number),
        Register::Varying(number) if shared_by_chunks => (gpr::VARYING, number),
        Register::Varying(number) => (gpr::CHUNK, number),
    };
    Operand::At(
        base,
        (number as usize * size_of::<Line>() + half * size_of::<Line>() / 2) as i32,
    )
}

impl Cache {
    pub fn new(isa: Isa) -> Self {
        let registers = if isa == Isa::Avx512 { 32 } else { 16 };
        Self {
            holders: vec![None; registers],
            ..Self::default()
        }
    }

    /// Plans a read, by the instruction that will be emitted at `time`.
    pub fn plan_read(&mut self, register: Register, half: usize, time: u32) -> Piece {
        let half = if matches!(register, Register::Uniform(_)) {
            0
        } else {
            half
        };
        let piece = match self.current.get(&(register, half)) {
            Some(&piece) => piece,
            None => self.add(register, half, true, true),
        };
        self.pieces[piece.0].reads.push(time);
        piece
    }

    /// Plans a write.
    pub fn plan_write(&mut self, output: Output, half: usize) -> Piece {
        self.add(output.register, half, output.escapes, false)
    }

    fn add(&mut self, register: Register, half: usize, escapes: bool, saved: bool) -> Piece {
        let home = home(register, half, !escapes);
        self.pieces.push(PieceState {
            home,
            saved,
            escapes,
            register: None,
            reads: SmallVec::new(),
            past: 0,
        });
        let piece = Piece(self.pieces.len() - 1);
        self.current.insert((register, half), piece);
        piece
    }

    /// Ends the current instruction, which read these pieces.
    pub fn advance(&mut self, read: &[Piece]) {
        for &piece in read {
            self.pieces[piece.0].past += 1;
            self.release_if_dead(piece);
        }
        self.locked = 0;
        self.now += 1;
    }

    fn release_if_dead(&mut self, piece: Piece) {
        let state = &mut self.pieces[piece.0];
        if state.past == state.reads.len()
            && let Some(register) = state.register.take()
        {
            self.holders[usize::from(register)] = None;
        }
    }

    /// Whether the current instruction is the last to read it.
    fn dies(&self, piece: Piece) -> bool {
        self.pieces[piece.0]
            .reads
            .last()
            .is_none_or(|&last| last <= self.now)
    }

    pub fn is_loaded(&self, piece: Piece) -> bool {
        self.pieces[piece.0].register.is_some()
    }

    /// Whether [`take`](Self::take) needs no copy.
    pub fn is_spare(&self, piece: Piece) -> bool {
        self.is_loaded(piece) && self.dies(piece)
    }

    /// A register that nothing else of this instruction uses.
    pub fn temporary(&mut self, code: &mut Code) -> Vector {
        let unlocked = (0..self.holders.len()).filter(|register| self.locked >> register & 1 == 0);
        let next_read = |piece: Piece| {
            let state = &self.pieces[piece.0];
            state.reads[state.past]
        };
        let free = unlocked
            .clone()
            .find(|&register| self.holders[register].is_none());
        let register =
            free.or_else(|| unlocked.max_by_key(|&register| self.holders[register].map(next_read)));
        let register = register.expect("no instruction needs every register");
        if let Some(evicted) = self.holders[register].take() {
            self.in_memory(code, evicted);
            self.pieces[evicted.0].register = None;
        }
        self.locked |= 1 << register;
        register as Vector
    }

    /// The piece wherever it is.
    pub fn operand(&mut self, piece: Piece) -> Operand {
        let state = &self.pieces[piece.0];
        if let Some(register) = state.register {
            self.locked |= 1 << register;
        }
        state.register.map_or(state.home, Operand::Register)
    }

    /// The base register and the displacement at which the piece is in memory.
    pub fn in_memory(&mut self, code: &mut Code, piece: Piece) -> (u8, i32) {
        let state = &mut self.pieces[piece.0];
        if let (false, Some(register)) = (std::mem::replace(&mut state.saved, true), state.register)
        {
            code.two(VMOVUPS_STORE, register, state.home);
        }
        let Operand::At(base, bytes) = state.home else {
            unreachable!("a home is in memory")
        };
        (base, bytes)
    }

    /// The piece in a register, to read.
    pub fn register(&mut self, code: &mut Code, piece: Piece) -> Vector {
        match self.operand(piece) {
            Operand::Register(register) => register,
            home => {
                let register = self.temporary(code);
                code.two(VMOVUPS, register, home);
                self.hold(piece, register);
                register
            }
        }
    }

    /// The piece in a register that one machine instruction may overwrite. Get its other operands
    /// first.
    pub fn take(&mut self, code: &mut Code, piece: Piece) -> Vector {
        match self.operand(piece) {
            Operand::Register(register) if self.dies(piece) => self.vacate(register),
            source => {
                let register = self.temporary(code);
                code.two(VMOVUPS, register, source);
                register
            }
        }
    }

    /// A register for the result of the last machine instruction that reads `sources`.
    pub fn target(&mut self, code: &mut Code, sources: &[Piece]) -> Vector {
        let spare = sources.iter().find(|&&piece| self.is_spare(piece));
        match spare.and_then(|piece| self.pieces[piece.0].register) {
            Some(register) => self.vacate(register),
            None => self.temporary(code),
        }
    }

    fn vacate(&mut self, register: Vector) -> Vector {
        if let Some(piece) = self.holders[usize::from(register)].take() {
            self.pieces[piece.0].register = None;
        }
        self.locked |= 1 << register;
        register
    }

    /// Notes that a register now holds a piece.
    pub fn define(&mut self, code: &mut Code, piece: Piece, register: Vector) {
        let state = &mut self.pieces[piece.0];
        if state.escapes {
            code.two(VMOVUPS_STORE, register, state.home);
            state.saved = true;
        }
        self.hold(piece, register);
        self.release_if_dead(piece);
    }

    fn hold(&mut self, piece: Piece, register: Vector) {
        self.pieces[piece.0].register = Some(register);
        self.holders[usize::from(register)] = Some(piece);
    }
}
