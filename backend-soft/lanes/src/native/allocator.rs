//! Keeps the values of one run in vector registers, and evicts the one that is needed last.
//!
//! Every value has a lane register, so nothing needs a place on the stack: one that only this run
//! uses is evicted to its register in chunk 0.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::bytecode::Output;
use crate::chunk::CHUNK_LANES;
use crate::registers::Register;

/// The number of one of the CPU's vector registers.
pub(super) type Vector = u8;

/// A virtual vector register: one slice of one value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Virtual(usize);

/// A set of lane registers, whose start a target keeps in a general register.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Bank {
    Uniform,
    FirstChunk,
    CurrentChunk,
}

/// The place of a virtual register in memory.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Home {
    pub bank: Bank,
    pub bytes: i32,
}

/// Where a virtual register is.
#[derive(Clone, Copy)]
pub(super) enum Location {
    Vector(Vector),
    Home(Home),
}

/// The instructions with which the allocator moves whole vectors.
pub(super) trait Moves {
    fn load(&mut self, target: Vector, source: Location);
    fn store(&mut self, source: Vector, target: Home);
}

struct State {
    home: Home,
    /// Whether the home holds the value.
    saved: bool,
    escapes: bool,
    register: Option<Vector>,
    /// The times at which the value is read, earliest first, and how many of them are past.
    reads: SmallVec<[u32; 4]>,
    past: usize,
    /// The time at which it is written, if this run does that.
    written: Option<u32>,
}

#[derive(Default)]
pub(super) struct Allocator {
    virtuals: Vec<State>,
    /// While planning, the value that each slice of a lane register holds.
    current: FxHashMap<(Register, usize), Virtual>,
    /// The value that each vector register holds.
    holders: Vec<Option<Virtual>>,
    /// The vector registers that the current instruction uses.
    locked: u32,
    /// Those that keep one value for the whole run.
    pinned: u32,
    now: u32,
    slice_lanes: usize,
}

impl Allocator {
    /// An allocator of up to 32 vector registers, which hold `lanes` lanes each.
    pub fn new(registers: usize, lanes: usize) -> Self {
        Self {
            holders: vec![None; registers],
            slice_lanes: lanes,
            ..Self::default()
        }
    }

    fn home(&self, register: Register, slice: usize, escapes: bool) -> Home {
        let (bank, number) = match register {
            Register::Uniform(number) => (Bank::Uniform, number),
            Register::Varying(number) if escapes => (Bank::CurrentChunk, number),
            Register::Varying(number) => (Bank::FirstChunk, number),
        };
        let lane = number as usize * CHUNK_LANES + slice * self.slice_lanes;
        Home {
            bank,
            bytes: (lane * size_of::<u32>()) as i32,
        }
    }

    /// Plans a read, by the instruction that will be emitted at `time`.
    pub fn plan_read(&mut self, register: Register, slice: usize, time: u32) -> Virtual {
        let slice = if matches!(register, Register::Uniform(_)) {
            0
        } else {
            slice
        };
        let value = match self.current.get(&(register, slice)) {
            Some(&value) => value,
            None => self.add(register, slice, true, None),
        };
        self.virtuals[value.0].reads.push(time);
        value
    }

    /// Plans a write.
    pub fn plan_write(&mut self, output: Output, slice: usize, time: u32) -> Virtual {
        self.add(output.register, slice, output.escapes, Some(time))
    }

    fn add(
        &mut self,
        register: Register,
        slice: usize,
        escapes: bool,
        written: Option<u32>,
    ) -> Virtual {
        let home = self.home(register, slice, escapes);
        self.virtuals.push(State {
            home,
            saved: written.is_none(),
            written,
            escapes,
            register: None,
            reads: SmallVec::new(),
            past: 0,
        });
        let value = Virtual(self.virtuals.len() - 1);
        self.current.insert((register, slice), value);
        value
    }

    /// The most varying values that the run needs at once.
    fn pressure(&self) -> usize {
        let mut changes = Vec::new();
        for state in (self.virtuals.iter()).filter(|it| it.home.bank != Bank::Uniform) {
            if let (Some(&first), Some(&last)) = (state.reads.first(), state.reads.last()) {
                changes.resize(changes.len().max(last as usize + 1), 0);
                changes[state.written.unwrap_or(first) as usize] += 1;
                changes[last as usize] -= 1;
            }
        }
        let live = changes.iter().scan(0, |live: &mut usize, &change| {
            *live = live.wrapping_add_signed(change);
            Some(*live)
        });
        live.max().unwrap_or(0)
    }

    /// Loads the uniform values that are read most into the registers that the planned run can spare,
    /// where they stay for all its chunks. A CPU can compute more in a cycle than it can load. So many
    /// registers are `reserved` for single instructions.
    pub fn pin_uniforms(&mut self, code: &mut impl Moves, reserved: usize) {
        if self.holders.len() <= reserved {
            return;
        }
        let spare = (self.holders.len()).saturating_sub(reserved.max(self.pressure() + 1));
        let mut uniforms: Vec<_> = (0..self.virtuals.len()).map(Virtual).collect();
        uniforms.retain(|it| self.virtuals[it.0].home.bank == Bank::Uniform);
        uniforms.sort_by_key(|it| Reverse(self.virtuals[it.0].reads.len()));
        for value in uniforms.into_iter().take(spare) {
            self.register(code, value);
            // One more read, which never comes, keeps it from being overwritten.
            self.virtuals[value.0].reads.push(u32::MAX);
        }
        self.pinned = self.locked;
    }

    /// Ends the current instruction, which read these values.
    pub fn advance(&mut self, read: &[Virtual]) {
        for &value in read {
            self.virtuals[value.0].past += 1;
            self.release_if_dead(value);
        }
        self.locked = self.pinned;
        self.now += 1;
    }

    fn release_if_dead(&mut self, value: Virtual) {
        let state = &mut self.virtuals[value.0];
        if state.past == state.reads.len()
            && let Some(register) = state.register.take()
        {
            self.holders[usize::from(register)] = None;
        }
    }

    /// Whether the current instruction is the last to read the value.
    fn dies(&self, value: Virtual) -> bool {
        self.virtuals[value.0]
            .reads
            .last()
            .is_none_or(|&last| last <= self.now)
    }

    /// The value that each vector register holds.
    #[cfg(target_arch = "aarch64")]
    pub fn contents(&self) -> &[Option<Virtual>] {
        &self.holders
    }

    pub fn is_loaded(&self, value: Virtual) -> bool {
        self.virtuals[value.0].register.is_some()
    }

    /// Whether [`take`](Self::take) needs no copy.
    pub fn is_spare(&self, value: Virtual) -> bool {
        self.is_loaded(value) && self.dies(value)
    }

    /// A register that nothing else of this instruction uses.
    pub fn temporary(&mut self, code: &mut impl Moves) -> Vector {
        let unlocked = (0..self.holders.len()).filter(|register| self.locked >> register & 1 == 0);
        let next_read = |value: Virtual| {
            let state = &self.virtuals[value.0];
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
            self.virtuals[evicted.0].register = None;
        }
        self.locked |= 1 << register;
        register as Vector
    }

    /// Where the value is. It stays there for this instruction.
    pub fn locate(&mut self, value: Virtual) -> Location {
        let state = &self.virtuals[value.0];
        if let Some(register) = state.register {
            self.locked |= 1 << register;
        }
        state
            .register
            .map_or(Location::Home(state.home), Location::Vector)
    }

    /// The value's home, which then holds it.
    pub fn in_memory(&mut self, code: &mut impl Moves, value: Virtual) -> Home {
        let state = &mut self.virtuals[value.0];
        if let (false, Some(register)) = (std::mem::replace(&mut state.saved, true), state.register)
        {
            code.store(register, state.home);
        }
        state.home
    }

    /// The value in a register, to read.
    pub fn register(&mut self, code: &mut impl Moves, value: Virtual) -> Vector {
        match self.locate(value) {
            Location::Vector(register) => register,
            home => {
                let register = self.temporary(code);
                code.load(register, home);
                self.hold(value, register);
                register
            }
        }
    }

    /// The value in a register that one machine instruction may overwrite. Get its other operands
    /// first.
    pub fn take(&mut self, code: &mut impl Moves, value: Virtual) -> Vector {
        match self.locate(value) {
            Location::Vector(register) if self.dies(value) => self.vacate(register),
            source => {
                let register = self.temporary(code);
                code.load(register, source);
                register
            }
        }
    }

    /// A register for the result of the last machine instruction that reads `sources`.
    pub fn target(&mut self, code: &mut impl Moves, sources: &[Virtual]) -> Vector {
        let spare = sources.iter().find(|&&value| self.is_spare(value));
        match spare.and_then(|value| self.virtuals[value.0].register) {
            Some(register) => self.vacate(register),
            None => self.temporary(code),
        }
    }

    fn vacate(&mut self, register: Vector) -> Vector {
        if let Some(value) = self.holders[usize::from(register)].take() {
            self.virtuals[value.0].register = None;
        }
        self.locked |= 1 << register;
        register
    }

    /// Notes that a register holds a value.
    pub fn define(&mut self, code: &mut impl Moves, value: Virtual, register: Vector) {
        let state = &mut self.virtuals[value.0];
        if state.escapes {
            code.store(register, state.home);
            state.saved = true;
        }
        self.hold(value, register);
        self.release_if_dead(value);
    }

    fn hold(&mut self, value: Virtual, register: Vector) {
        self.virtuals[value.0].register = Some(register);
        self.holders[usize::from(register)] = Some(value);
    }
}
