//! Places in buffers, whether bound or reached by an address, and in push constants, which have a layout in bytes.

use isogfx_lanes::{Builder, Memory, Op, Value, WIDEST_ACCESS};
use isogfx_shader::ir::{Layout, Place, Scalar, Space, Step, Type, Variable};

use super::place::Update;
use super::words::{self, Words};
use super::{Lowering, bits};
use crate::bindings::{ADDRESSED, FIRST_BYTE};

/// No buffer has more bytes than this, so an index that reaches it is out of range.
const LARGEST_BUFFER: u32 = 1 << 31;

/// A distance in bytes that, even twice over, takes no address in a buffer round to another.
const NEAR: u32 = 1 << 28;

/// Where a place starts in its buffer.
#[derive(Clone, Copy)]
pub(super) struct Address<'a> {
    /// The part that varies, in words if `in_words` and else in bytes.
    varying: Value,
    in_words: bool,
    /// The rest, in bytes.
    fixed: u32,
    /// The lanes whose indices are all in range.
    pub inside: Value,
    layout: &'a Layout,
    /// Whether the buffer ends inside a word. A memory has whole words, so each access must then
    /// test its own bytes.
    ends_inside_word: bool,
}

/// A scalar and its distance in bytes from the varying part of an address.
type Leaf = (u32, Scalar);

impl<'a> Lowering<'a> {
    pub(super) fn load_from_buffer(&mut self, place: &Place, ty: &Type) -> Words {
        self.in_buffer(place, words::count(ty), |it, memory, bytes, address| {
            let mut loaded = Words::new();
            for run in leaves(ty, address).chunk_by(are_adjacent_words) {
                let (word, shift) = it.word_address(address, run[0].0);
                let count = run
                    .iter()
                    .map(|&(_, scalar)| words::per_scalar(scalar))
                    .sum();
                let mut raw = it.b.load_words(memory, word, count).into_iter();
                for &(offset, scalar) in run {
                    let take = raw.by_ref().take(words::per_scalar(scalar));
                    let mut stored: Words = take.map(|word| it.b.shr_u(word, shift)).collect();
                    if address.ends_inside_word {
                        for (word, part) in stored.iter_mut().zip(1..) {
                            let last = offset.saturating_add(scalar.size().min(4) * part - 1);
                            let (_, is_beyond) = it.word_of_byte(address, last, bytes);
                            *word = it.b.and_not(*word, is_beyond);
                        }
                    }
                    loaded.extend(bits::decode(it.b, scalar, &stored));
                }
            }
            loaded
        })
    }

    /// A value that reaches past the end of the buffer is not stored at all.
    pub(super) fn store_in_buffer(&mut self, place: &Place, ty: &Type, value: &[Value]) {
        self.in_buffer(place, 0, |it, memory, bytes, address| {
            let mut rest = value;
            let mut encoded: Vec<(Leaf, Words)> = Vec::new();
            for leaf @ (_, scalar) in leaves(ty, address) {
                let held = rest
                    .split_off(..words::per_scalar(scalar))
                    .unwrap_or_default();
                encoded.push((leaf, bits::encode(it.b, scalar, held)));
                if address.in_words {
                    join_narrow(it.b, &mut encoded);
                }
            }
            let runs: Vec<_> = encoded
                .chunk_by(|first, second| are_adjacent_words(&first.0, &second.0))
                .collect();
            // One access is all or nothing by itself. Several must agree on it.
            let mut address = *address;
            if address.ends_inside_word
                || runs.len() > 1
                || encoded.iter().map(|(_, bits)| bits.len()).sum::<usize>() > WIDEST_ACCESS
            {
                let (_, is_beyond) = it.last_word(ty, &address, bytes);
                address.inside = it.b.and_not(address.inside, is_beyond);
            }
            for run in runs {
                let (offset, scalar) = run[0].0;
                let place = it.word_address(&address, offset);
                let raw: Words = run.iter().flat_map(|(_, bits)| bits).copied().collect();
                it.with_effect(|it| match scalar.size() {
                    size @ ..4 => it.b.store_bytes(memory, place, raw[0], size),
                    _ => it.b.store(memory, place.0, &raw),
                });
            }
            Words::new()
        });
    }

    pub(super) fn atomic_in_buffer(&mut self, place: &Place, update: Update) -> Words {
        let size = update.operand.len();
        self.in_buffer(place, size, |it, memory, bytes, address| {
            let mut address = *address;
            if address.ends_inside_word {
                let last = address.fixed.saturating_add(4 * size as u32 - 1);
                let (_, is_beyond) = it.word_of_byte(&address, last, bytes);
                address.inside = it.b.and_not(address.inside, is_beyond);
            }
            let (word, _) = it.word_address(&address, address.fixed);
            update.apply(it, memory, word)
        })
    }

    pub(super) fn array_length(&mut self, place: &Place) -> Words {
        self.in_buffer(place, 1, |it, _, size, address| {
            let bytes = it.b.with(Op::UMax, size, address.fixed);
            let bytes = it.b.with(Op::ISub, bytes, address.fixed);
            let stride = it.b.uint(address.layout.part(1).0);
            Words::from_slice(&[it.b.divide(bytes, stride)])
        })
    }

    /// Calls `access` with the memory that a place is in, its size in bytes, and the address.
    pub(super) fn in_buffer(
        &mut self,
        place: &Place,
        size: usize,
        mut access: impl FnMut(&mut Self, Memory, Value, &Address<'a>) -> Words,
    ) -> Words {
        let Variable::Global(id) = place.root else {
            unreachable!("a local is in no buffer")
        };
        let global = self.module.global(id);
        let (binding, index, address) = match (&global.space, &place.path[..]) {
            (Space::Uniform(binding, layout) | Space::Storage(binding, layout, _), path) => {
                let (index, path) = match (binding.count, path) {
                    (Some(_), [element, path @ ..]) => (self.index_of(*element), path),
                    _ => (Value::ZERO, path),
                };
                (
                    *binding,
                    index,
                    self.address(None, global.element_type(), layout, path),
                )
            }
            (Space::Addressed(layout), &[Step::Dynamic(pointer), ref path @ ..]) => {
                let pointer = self.value(pointer);
                let start = self.b.with(Op::Xor, pointer[0], FIRST_BYTE);
                (
                    ADDRESSED,
                    pointer[1],
                    self.address(Some(start), global.ty.part(0), layout, path),
                )
            }
            (Space::PushConstant(layout), path) => {
                let address = self.address(None, global.ty.clone(), layout, path);
                return access(self, self.resources.push_constants(), Value::ZERO, &address);
            }
            _ => unreachable!("`{}` is in no buffer", global.name),
        };
        let candidates = self.resources.candidates(self.b, binding, index);
        self.for_candidates(&candidates, size, |it, buffer| {
            let bytes = buffer.buffer_size(it.b);
            let address = Address {
                ends_inside_word: buffer.ends_inside_word(),
                ..address
            };
            access(it, buffer.memory, bytes, &address)
        })
    }

    /// Follows a path through a block. Behind a device address, the block starts a signed number of bytes into its
    /// buffer, and an index may lead back from there.
    fn address(
        &mut self,
        start: Option<Value>,
        mut ty: Type,
        mut layout: &'a Layout,
        path: &[Step],
    ) -> Address<'a> {
        let starts_on_word = start.is_none() || has_whole_words(&ty);
        let (mut fixed, mut inside) = (0u32, Value::ALL);
        let mut terms = Vec::new();
        for (depth, &step) in path.iter().enumerate() {
            let mut index = self.index_of(step);
            let part = self.b.constant(index).filter(|&part| {
                start.is_none() || part < LARGEST_BUFFER || ty.part_count().is_some()
            });
            let (bytes, inner) = layout.part(part.unwrap_or(1));
            match ty.part_count() {
                Some(count) => {
                    let in_range = self.in_range(index, count);
                    inside = self.b.and(inside, in_range);
                }
                // The buffer's end is the bound, as long as the address does not wrap.
                None => {
                    let most = LARGEST_BUFFER.div_ceil(bytes.max(1));
                    // A negative index must not reach what comes before the array. The parts of an
                    // element are better loaded together, which needs an address that is never negative.
                    let has_neighbours = self.b.split_offset(index).1 != 0
                        && (fixed, terms.len(), depth + 1) == (0, 0, path.len())
                        && self.observer.is_none();
                    index = match start {
                        None if has_neighbours => self.near_bounds(index, most, bytes),
                        None => self.b.with(Op::UMin, index, most),
                        Some(_) => self.within_distance(index, most),
                    };
                }
            }
            match part {
                Some(_) => fixed = fixed.saturating_add(bytes).min(LARGEST_BUFFER),
                None => terms.push((index, bytes)),
            }
            (ty, layout) = (ty.part(part.unwrap_or(0)), inner);
        }
        let in_words = starts_on_word && terms.iter().all(|(_, stride)| stride % 4 == 0);
        let start = start.unwrap_or(Value::ZERO);
        let mut varying = self.b.with(Op::ShrS, start, if in_words { 2 } else { 0 });
        for (index, stride) in terms {
            let term = self
                .b
                .with(Op::IMul, index, if in_words { stride / 4 } else { stride });
            varying = self.b.iadd(varying, term);
        }
        Address {
            varying,
            in_words,
            fixed,
            inside,
            layout,
            ends_inside_word: false,
        }
    }

    /// A signed index, brought to no more than `most` from zero.
    fn within_distance(&mut self, index: Value, most: u32) -> Value {
        if self.b.bound(index) <= most {
            return index;
        }
        let raised = self.b.with(Op::IMax, index, most.wrapping_neg());
        self.b.with(Op::IMin, raised, most.min(i32::MAX as u32))
    }

    /// The last word of a value of type `ty`, and the lanes in which it ends past a buffer of `bytes` bytes.
    pub(super) fn last_word(
        &mut self,
        ty: &Type,
        address: &Address<'_>,
        bytes: Value,
    ) -> (Value, Value) {
        let last_bytes = leaves(ty, address)
            .into_iter()
            .map(|(offset, scalar)| offset.saturating_add(scalar.size() - 1));
        self.word_of_byte(address, last_bytes.max().unwrap_or(0), bytes)
    }

    /// The word of the byte at `offset`, and the lanes in which that byte is past a buffer of `bytes` bytes.
    fn word_of_byte(
        &mut self,
        address: &Address<'_>,
        offset: u32,
        mut bytes: Value,
    ) -> (Value, Value) {
        let (word, shift) = self.word_address(address, offset);
        if address.ends_inside_word {
            // The partial word counts as a whole one if it has this byte.
            let position = self.b.with(Op::ShrU, shift, 3);
            let rest_of_word = self.b.with(Op::Xor, position, 3);
            bytes = self.b.iadd(bytes, rest_of_word);
        }
        let words = self.b.with(Op::ShrU, bytes, 2);
        (word, self.b.ule(words, word))
    }

    /// The word that holds the byte this far past the varying part, and the bits below that byte.
    pub(super) fn word_address(&mut self, address: &Address<'_>, bytes: u32) -> (Value, Value) {
        if address.in_words {
            let base = self.b.guarded(address.varying, address.inside);
            return (
                self.b.with(Op::IAdd, base, bytes / 4),
                self.b.uint(bytes % 4 * 8),
            );
        }
        let byte = self.b.with(Op::IAdd, address.varying, bytes);
        // Whole words of a constant distance are added last, so that neighbours share the rest.
        let (base, offset) = self.b.split_offset(byte);
        let cannot_wrap =
            self.b.bound(base) <= LARGEST_BUFFER + NEAR && (offset as i32).unsigned_abs() <= NEAR;
        let whole_words = if cannot_wrap { offset as i32 >> 2 } else { 0 };
        let byte = self.b.with(Op::ISub, byte, (4 * whole_words) as u32);
        let (word, within) = (
            self.b.with(Op::ShrU, byte, 2),
            self.b.with(Op::And, byte, 3),
        );
        let word = self.b.guarded(word, address.inside);
        (
            self.b.with(Op::IAdd, word, whole_words as u32),
            self.b.with(Op::Shl, within, 3),
        )
    }
}

pub(super) fn leaves(ty: &Type, address: &Address<'_>) -> Vec<Leaf> {
    fn add(ty: &Type, layout: &Layout, offset: u32, leaves: &mut Vec<Leaf>) {
        if let Type::Scalar(scalar) = ty {
            return leaves.push((offset, *scalar));
        }
        for part in 0..ty.part_count().unwrap_or(0) {
            let (bytes, layout) = layout.part(part);
            add(&ty.part(part), layout, offset.saturating_add(bytes), leaves);
        }
    }
    let mut leaves = Vec::new();
    add(ty, address.layout, address.fixed, &mut leaves);
    leaves
}

/// Whether a type has a scalar of a word or more, so that it must be aligned to a word.
fn has_whole_words(ty: &Type) -> bool {
    match ty {
        Type::Struct(ty) => ty.members.iter().any(|member| has_whole_words(&member.ty)),
        Type::Array(element, _) => has_whole_words(element),
        _ => ty.scalar().is_some_and(|scalar| scalar.size() >= 4),
    }
}

/// While the last two scalars are the halves of an aligned one of up to a word, makes them that one.
fn join_narrow(b: &mut Builder, encoded: &mut Vec<(Leaf, Words)>) {
    while let [.., ((offset, scalar), low), ((next, other), high)] = &mut encoded[..]
        && let size @ ..4 = scalar.size()
        && other.size() == size
        && offset.is_multiple_of(2 * size)
        && offset.checked_add(size) == Some(*next)
    {
        let (kept, raised) = (
            b.with(Op::And, low[0], (1 << (8 * size)) - 1),
            b.with(Op::Shl, high[0], 8 * size),
        );
        (low[0], *scalar) = (
            b.or(kept, raised),
            if size == 1 { Scalar::U16 } else { Scalar::U32 },
        );
        encoded.pop();
    }
}

/// Whether two scalars can be moved by one access.
pub(super) fn are_adjacent_words(&(first, earlier): &Leaf, &(second, later): &Leaf) -> bool {
    earlier.size() >= 4 && later.size() >= 4 && first.checked_add(earlier.size()) == Some(second)
}
