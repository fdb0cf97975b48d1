//! Memories, and the ways to reach them. Addresses and offsets count words.

use smallvec::SmallVec;

use super::{Builder, Key};
use crate::chunk::CHUNK_LANES;
use crate::graph::{Graph, Kind, Value, VariableStore};
use crate::memory::{
    Access, Backing, Memory, MemoryArray, MemoryInfo, OUT_OF_RANGE, Pattern, Sharing, WIDEST_ACCESS,
};
use crate::op::Op;
use crate::routine::AtomicOp;
use crate::steps;
use crate::strides::Strides;

impl Builder {
    /// Declares a memory that the host will bind. Left unbound, it is empty.
    pub fn memory(&mut self, sharing: Sharing) -> Memory {
        self.declare(sharing, Backing::Bound)
    }

    /// Declares an array of memories that the host will bind.
    pub fn memory_array(&mut self, sharing: Sharing) -> MemoryArray {
        MemoryArray(self.memory(sharing))
    }

    /// In each lane, the memory of an array that `index` names, which is empty if there is none. Like a
    /// value, it must not be used after the region or loop that it is made in. It cannot be read by
    /// quads, or within [`in_order`](Self::in_order).
    pub fn element(&mut self, array: MemoryArray, index: Value) -> Memory {
        let key = Key::Element(array, index);
        let known = self.visible(&key).map(|it| &self.graph.node(it).kind);
        if let Some(&Kind::Choose(memory, _)) = known {
            return memory;
        }
        let memory = self.declare(self.sharing(array.0), Backing::Element(array));
        let home = self.home(&[index], true);
        let choice = self.place(Kind::Choose(memory, array), &[index], home);
        self.known.insert(key, choice);
        self.choices.insert(memory, choice);
        memory
    }

    /// The address where the mask is set, and one that is in no memory elsewhere.
    pub fn guarded(&mut self, address: Value, inside: Value) -> Value {
        let nowhere = self.uint(OUT_OF_RANGE);
        self.select(inside, address, nowhere)
    }

    /// The arguments of an access, and after them the choice of its memory if that is an element.
    pub(super) fn with_choice(&self, memory: Memory, args: &[Value]) -> SmallVec<[Value; 6]> {
        let choice = self.choices.get(&memory);
        args.iter().chain(choice).copied().collect()
    }

    /// Promises that the accesses to a memory that are built from now on follow a pattern.
    pub fn promise(&mut self, memory: Memory, pattern: Pattern) {
        self.graph.memories[memory.index()].pattern = pattern;
    }

    /// Promises that no other thread touches any of the words that are bound to a memory.
    pub fn promise_privacy(&mut self, memory: Memory) {
        self.graph.memories[memory.index()].is_private = true;
    }

    /// A constant memory that the program carries with it.
    pub fn table(&mut self, words: &[u32]) -> Memory {
        let same = |info: &MemoryInfo| matches!(&info.backing, Backing::Table(old) if old == words);
        match self.graph.memories.iter().position(same) {
            Some(index) => Memory(index as u32),
            None => self.declare(Sharing::Constant, Backing::Table(words.to_vec())),
        }
    }

    /// A memory in which each lane has `words` words of its own, at first with any contents.
    pub fn scratch(&mut self, words: u32) -> Memory {
        self.declare(Sharing::PerLane, Backing::Scratch(words))
    }

    /// The address of the lane's first word in a scratch memory of that size. Its next ones are
    /// [`CHUNK_LANES`] apart.
    pub fn scratch_address(&mut self, words: u32) -> Value {
        let lane_in_chunk = self.with(Op::And, Value::LANE, CHUNK_LANES as u32 - 1);
        let first_of_chunk = self.with(Op::And, Value::LANE, !(CHUNK_LANES as u32 - 1));
        let start = self.with(Op::IMul, first_of_chunk, words);
        self.iadd(start, lane_in_chunk)
    }

    /// As [`scratch_address`](Self::scratch_address), for a variable that begins here with any contents. Like a
    /// value, it ends with its region or its turn. Only loads and stores from this address may reach the memory.
    pub fn begin_variable(&mut self, memory: Memory, words: u32) -> Value {
        let own = self.scratch_address(words);
        let start = self.place(Kind::Variable(memory), &[own], self.home(&[own], false));
        self.graph.nodes[start.index()].bound = self.bound(own);
        self.variables.insert(memory, self.open.len());
        start
    }

    /// Who may write a memory.
    pub fn sharing(&self, memory: Memory) -> Sharing {
        self.graph.sharing(memory)
    }

    fn declare(&mut self, sharing: Sharing, backing: Backing) -> Memory {
        self.graph.memories.push(MemoryInfo {
            sharing,
            is_private: matches!(backing, Backing::Scratch(_)),
            backing,
            pattern: Pattern::Any,
        });
        Memory(self.graph.memories.len() as u32 - 1)
    }

    /// The word at an address. Every lane loads, live or not.
    pub fn load(&mut self, memory: Memory, address: Value) -> Value {
        self.load_words(memory, address, 1)[0]
    }

    /// The word at a fixed address: a parameter of the draw or of the batch.
    pub fn load_at(&mut self, memory: Memory, address: u32) -> Value {
        let address = self.uint(address);
        self.load(memory, address)
    }

    /// `count` consecutive words. Four of them cost about as much as one.
    pub fn load_words(
        &mut self,
        memory: Memory,
        address: Value,
        count: usize,
    ) -> SmallVec<[Value; 4]> {
        self.load_run(memory, address, count, false)
    }

    /// As [`load_words`](Self::load_words), but all four lanes of a quad use the address of its
    /// top left lane, which is much cheaper.
    pub fn load_quads(
        &mut self,
        memory: Memory,
        address: Value,
        count: usize,
    ) -> SmallVec<[Value; 4]> {
        self.load_run(memory, address, count, true)
    }

    fn load_run(
        &mut self,
        memory: Memory,
        address: Value,
        count: usize,
        per_quad: bool,
    ) -> SmallVec<[Value; 4]> {
        let sharing = self.graph.sharing(memory);
        let changes = !matches!(sharing, Sharing::Constant | Sharing::Batch);
        let (address, offset) = self.base_and_offset(address);
        let mut values = SmallVec::new();
        for first in (0..count).step_by(WIDEST_ACCESS) {
            let words = (count - first).min(WIDEST_ACCESS) as u32;
            let offset = offset.wrapping_add(first as u32);
            let access = Access {
                memory,
                offset,
                words: words as u8,
                per_quad,
                streams: self.streams(memory),
                walks: false,
                pattern: self.graph.memories[memory.index()].pattern,
                is_private: self.graph.memories[memory.index()].is_private,
            };
            let key = Key::Load {
                access,
                address,
                epoch: if changes { self.epoch } else { 0 },
            };
            let may_widen = !changes && self.may_widen(access, address);
            if may_widen && let Some(parts) = self.in_earlier_load(access, address) {
                values.extend(parts);
                continue;
            }
            let load = self.visible(&key).unwrap_or_else(|| {
                // Words that nothing goes on to use are not loaded.
                let words = if may_widen {
                    WIDEST_ACCESS as u32
                } else {
                    words
                };
                let access = Access {
                    words: words as u8,
                    ..access
                };
                let args = self.with_choice(memory, &[address]);
                let home = match changes {
                    true => self.here(),
                    false => self.home(&args, sharing == Sharing::Constant),
                };
                let load = self.place(Kind::Load(access), &args, home);
                self.add_parts(load, words);
                self.known.insert(key, load);
                self.known
                    .extend(may_widen.then_some((Key::Record(memory, address), load)));
                load
            });
            values.extend(Graph::parts(load, words));
        }
        values
    }

    /// Whether a load may take the words after its own along, for loads that are yet to come.
    fn may_widen(&self, access: Access, address: Value) -> bool {
        let last = u64::from(self.bound(address)) + u64::from(access.offset) + WIDEST_ACCESS as u64;
        let is_plain = access.pattern == Pattern::Any && !access.per_quad;
        is_plain && address != Value::ZERO && last < u32::MAX.into()
    }

    /// The words of a load, if one that was widened has them all.
    fn in_earlier_load(
        &self,
        access: Access,
        address: Value,
    ) -> Option<impl Iterator<Item = Value> + use<>> {
        let load = self.visible(&Key::Record(access.memory, address))?;
        let Kind::Load(earlier) = self.graph.node(load).kind else {
            return None;
        };
        let skipped = access.offset.checked_sub(earlier.offset)?;
        (skipped <= u32::from(earlier.words - access.words))
            .then(|| Graph::parts(Value(load.0 + skipped), access.words.into()))
    }

    /// Writes consecutive words from the lanes that are live here, lowest lane first. Each
    /// [`WIDEST_ACCESS`] words are one store.
    pub fn store(&mut self, memory: Memory, address: Value, values: &[Value]) {
        let (address, offset) = self.base_and_offset(address);
        let mask = self.mask();
        if mask == Value::ZERO {
            return;
        }
        self.epoch += 1;
        let in_variable = self.variables.get(&memory).copied().map(|around| {
            let since = around..self.open.len();
            since.fold(Value::ALL, |mask, block| {
                self.and(mask, self.open[block].condition)
            })
        });
        for (index, words) in values.chunks(WIDEST_ACCESS).enumerate() {
            let offset = offset.wrapping_add((index * WIDEST_ACCESS) as u32);
            let access = Access {
                memory,
                offset,
                words: words.len() as u8,
                per_quad: false,
                walks: false,
                streams: self.streams(memory),
                pattern: self.graph.memories[memory.index()].pattern,
                is_private: self.graph.memories[memory.index()].is_private,
            };
            let args: SmallVec<[Value; 6]> = [address, mask].iter().chain(words).copied().collect();
            let args = self.with_choice(memory, &args);
            let node = self.place(Kind::Store(access), &args, self.here());
            if let Some(mask) = in_variable {
                (self.graph.variable_stores).push(VariableStore { memory, node, mask });
            }
        }
    }

    /// Updates a word from each lane that is live here, lowest lane first, and gives what was
    /// there. Only [`AtomicOp::CompareExchange`] and [`AtomicOp::StoreBytes`] look at `extra`.
    pub fn atomic(
        &mut self,
        memory: Memory,
        address: Value,
        op: AtomicOp,
        operand: Value,
        extra: Value,
    ) -> Value {
        self.atomic_words(memory, address, op, &[operand], &[extra])[0]
    }

    /// As [`atomic`](Self::atomic), on one word or on the low and the high word of an integer.
    ///
    /// # Panics
    ///
    /// If the operands have any other number of words.
    pub fn atomic_words(
        &mut self,
        memory: Memory,
        address: Value,
        op: AtomicOp,
        operand: &[Value],
        extra: &[Value],
    ) -> SmallVec<[Value; 4]> {
        assert!(matches!((operand, extra), ([_], [_]) | ([_, _], [_, _])));
        self.epoch += 1;
        let (args, words) = (
            self.with_choice(memory, &[&[self.mask(), address], operand, extra].concat()),
            operand.len() as u32,
        );
        let atomic = self.place(Kind::Atomic(memory, op, words), &args, self.here());
        self.add_parts(atomic, words);
        Graph::parts(atomic, words).collect()
    }

    /// Writes the lowest one or two bytes of a value into a word, `shift` bits up. The word's other
    /// bytes come to no harm, whichever thread writes those.
    pub fn store_bytes(
        &mut self,
        memory: Memory,
        (address, shift): (Value, Value),
        value: Value,
        count: u32,
    ) {
        self.atomic(
            memory,
            address,
            AtomicOp::StoreBytes(count as u8),
            value,
            shift,
        );
    }

    /// A guess of how scattered the accesses so far are, if each of `counters` goes up by one from lane to lane.
    /// Lower is faster.
    pub fn spread(&self, counters: &[Value]) -> u64 {
        steps::spread(&self.graph, counters)
    }

    /// The addresses in the loops so far, with `counters` as for [`spread`](Self::spread).
    pub fn strides(&self, counters: &[Value]) -> Strides {
        Strides::of(&self.graph, counters)
    }

    fn streams(&self, memory: Memory) -> bool {
        matches!(
            self.graph.sharing(memory),
            Sharing::Constant | Sharing::Device
        )
    }

    pub(super) fn base_and_offset(&self, address: Value) -> (Value, u32) {
        match self.constant(address) {
            Some(offset) => (Value::ZERO, offset),
            None => self.split_offset(address),
        }
    }
}
