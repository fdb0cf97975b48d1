//! Makes products underflow as they do on x86, at almost no cost.
//!
//! x86 flushes a result to zero if it is below the smallest normal number after rounding, and ARM if
//! it is before. So a product that rounds up to that number differs. To mend each product would take
//! eight instructions for one. But ARM sets a flag whenever it flushes, and few programs ever do. So a
//! *stretch* of code that has no side effect runs plainly, and then looks at the flag. If that is set,
//! what the stretch overwrote is restored from the stack, and a copy that mends each product runs.

use dynasmrt::{DynamicLabel, DynasmApi, DynasmLabelApi};
use rustc_hash::FxHashMap;

use super::encode::*;
use crate::native::allocator::{Home, Vector, Virtual};

/// The system register of the flags.
const FPSR: u32 = 0x5a21;
/// Its bit for an underflow.
const UNDERFLOW: u32 = 3;

/// A stretch ends once it has so many stores, which keeps what it saves within the reach of one `add`.
const MOST_STORES: usize = 64;

/// A vector that a stretch overwrites after reading it.
#[derive(Clone, Copy)]
struct Save {
    /// A byte of the stretch at which `vector` has the old value.
    at: usize,
    vector: Vector,
    /// Where the value belongs, if not in that vector.
    home: Option<Home>,
}

/// The mended copy of a stretch.
struct Mended {
    start: DynamicLabel,
    bytes: Vec<u8>,
    resume: DynamicLabel,
}

/// Watches the current stretch, and keeps the copies of earlier ones.
#[derive(Default)]
pub(super) struct Replays {
    /// What each vector has held since the stretch began.
    unchanged: Vec<Option<Virtual>>,
    /// The other vectors that held a value then, each with the byte from which it may be overwritten.
    changed: Vec<(usize, Vector)>,
    /// How many events of the stretch have been counted, and how many of them are stores.
    counted: (usize, usize),
    copies: Vec<Mended>,
}

impl Replays {
    /// Notes what the vectors hold as a stretch begins within a run.
    pub fn begin(&mut self, contents: &[Option<Virtual>]) {
        self.unchanged = contents.to_vec();
    }

    /// Notes what the vectors hold after the instruction that started at a byte. Gives whether the
    /// stretch may go on.
    pub fn follow(&mut self, code: &Code, start: usize, contents: &[Option<Virtual>]) -> bool {
        for (vector, (old, new)) in (0..).zip(self.unchanged.iter_mut().zip(contents)) {
            if old.take_if(|old| Some(*old) != *new).is_some() {
                self.changed.push((start, vector));
            }
        }
        let (events, stores) = self.counted;
        let is_store = |(_, event): &&(usize, Event)| matches!(event, Event::Stored(_));
        let stores = stores + code.events[events..].iter().filter(is_store).count();
        self.counted = (code.events.len(), stores);
        stores < MOST_STORES
    }

    /// Ends the stretch, and moves its code to the end of `text`.
    pub fn end(&mut self, stretch: &mut Code, text: &mut Code) {
        let bytes = take_bytes(stretch);
        let mut events = std::mem::take(&mut stretch.events);
        let products = events.iter().filter(|it| matches!(it.1, Event::Product));
        let products: Vec<_> = products.map(|&(at, _)| at).collect();
        let checked = products.last().map_or(0, |last| last + size_of::<u32>());
        if checked > 0 {
            events.retain(|&(at, _)| at < checked);
            let saves = self.saves(&events, checked);
            let [start, resume] = [(); 2].map(|()| text.asm.new_dynamic_label());
            write_plain(text, &bytes[..checked], &saves, start);
            assemble!(text; =>resume);
            write_mended(stretch, &bytes[..checked], &saves, &products);
            let bytes = take_bytes(stretch);
            self.copies.push(Mended {
                start,
                bytes,
                resume,
            });
        }
        text.asm.extend(&bytes[checked..]);
        self.unchanged.clear();
        self.changed.clear();
        self.counted = (0, 0);
    }

    /// What the first `length` bytes of the stretch overwrite, in the order in which it can be saved.
    fn saves(&self, events: &[(usize, Event)], length: usize) -> Vec<Save> {
        let in_vectors = self.changed.iter().filter(|&&(at, _)| at < length);
        let mut saves: Vec<_> = in_vectors
            .map(|&(_, vector)| Save {
                at: 0,
                vector,
                home: None,
            })
            .collect();
        // A home that was stored to maps to `None`.
        let mut first_loads = FxHashMap::default();
        for &(at, event) in events {
            match event {
                Event::Loaded(vector, place) => {
                    let home = Some(place);
                    (first_loads.entry(place)).or_insert(Some(Save { at, vector, home }));
                }
                Event::Stored(home) => saves.extend(first_loads.insert(home, None).flatten()),
                Event::Product => {}
            }
        }
        saves.sort_by_key(|save| save.at);
        saves
    }

    /// Puts the copies after all other code, where they take no room in the cache.
    pub fn finish(self, text: &mut Code) {
        for copy in self.copies {
            assemble!(text; =>copy.start);
            text.asm.extend(&copy.bytes);
            assemble!(text; b =>copy.resume);
        }
    }
}

fn take_bytes(code: &mut Code) -> Vec<u8> {
    (code.asm.take()).expect("a stretch jumps only within one instruction")
}

fn write_plain(text: &mut Code, bytes: &[u8], saves: &[Save], replay: DynamicLabel) {
    let mut written = 0;
    for save in saves {
        text.asm.extend(&bytes[written..save.at]);
        written = save.at;
        let Pair([low, high]) = Pair::of(save.vector);
        assemble!(text; stp Q(low), Q(high), [sp, -(PAIR_BYTES as i32)]!);
    }
    text.asm.extend(&bytes[written..]);
    assemble!(text; mrs x0, FPSR; tbz x0, UNDERFLOW, 8; b =>replay);
    if !saves.is_empty() {
        assemble!(text; add sp, sp, saves.len() as u32 * PAIR_BYTES);
    }
}

fn write_mended(code: &mut Code, bytes: &[u8], saves: &[Save], products: &[usize]) {
    for save in saves.iter().rev() {
        let pair = save.home.map_or(Pair::of(save.vector), |_| SPARE[0]);
        assemble!(code; ldp Q(pair.low()), Q(pair.high()), [sp], PAIR_BYTES as i32);
        if let Some(home) = save.home {
            code.move_home(Direction::Store, pair, home);
        }
    }
    let mut written = 0;
    for &at in products {
        code.asm.extend(&bytes[written..at]);
        written = at + size_of::<u32>();
        let word = bytes[at..written].try_into().expect("one instruction");
        mend(code, u32::from_le_bytes(word));
    }
    assemble!(code; msr FPSR, xzr);
}

/// Writes a product, and the same one with twice the result. That is rounded before it could be
/// flushed, so its half replaces the result wherever both are small.
fn mend(code: &mut Code, product: u32) {
    let [target, first, second] = [0, 5, 16].map(|place| (product >> place & 31) as u8);
    let narrows = product & !0x3ff == FCVTN.on_doubles().0;
    let opcode = Opcode(product & if narrows { !0x3ff } else { !0x1f_03ff });
    let on_operands = |opcode: Opcode| Opcode(opcode.0 | product & Opcode::DOUBLES);
    let on_result = |opcode| if narrows { opcode } else { on_operands(opcode) };
    let [Pair([spare, twice]), Pair([half, _])] = SPARE;

    code.three(on_operands(FADD), spare, first, first);
    if [FMLA, FMLS].map(on_operands).contains(&opcode) {
        code.three(on_operands(FADD), twice, target, target);
    }
    code.three(opcode, twice, spare, if narrows { 0 } else { second });
    code.asm.push_u32(product);
    match on_result(FMUL) {
        FMUL => assemble!(code; fmov V(half).S4, 0.5),
        _ => assemble!(code; fmov V(half).D2, 0.5),
    }
    code.three(on_result(FACGT), spare, half, twice);
    code.three(on_result(FMUL), twice, twice, half);
    code.three(BIT, target, twice, spare);
}
