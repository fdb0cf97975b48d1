//! AVX2 instructions for loads and stores with a [`Pattern::Likely`].
//!
//! Once a row's addresses are seen to lie as was guessed, its words are at fixed distances from its
//! first address. The loads of a run that share their addresses look only once. All that a load does
//! after a wrong guess is a *detour* at the end of the program, so the code that runs is short and
//! takes few registers.

#![allow(
    clippy::useless_conversion,
    reason = "dynasm converts the number of every register that is chosen at run time"
)]

use std::mem::offset_of;

use dynasmrt::{DynamicLabel, DynasmApi, DynasmLabelApi};
use smallvec::SmallVec;

use super::access::PART;
use super::encode::gpr::{RAX, RDX, STACK};
use super::encode::*;
use super::{Emitter, scratch, scratch_offset};
use crate::chunk::{CHUNK_LANES, Line, ROW_LANES};
use crate::memory::{Access, Distances, OUT_OF_RANGE, Pattern, WIDEST_ACCESS, Words};
use crate::native::access::PREFETCH_BYTES;
use crate::native::allocator::{Vector, Virtual};

const ROW: usize = ROW_LANES as usize;
/// The scratch line that has the first address of each row that a run has looked at.
const STARTS_LINE: usize = 5;
/// What stands there for a row that does not lie as was guessed. It stays out of range with any offset.
const ASTRAY: u32 = OUT_OF_RANGE + 2 * MAX_OFFSET;
const MAX_OFFSET: u32 = 1 << 29;

/// Words of a load, each with the register that it goes to.
type Targets = SmallVec<[(usize, Vector); 4]>;

/// Where the lanes of a row are likely to be.
#[derive(Clone, Copy)]
pub(super) struct Row {
    distances: Distances,
    /// Words from the first lane's address to the lowest word of the access.
    lowest: i32,
    /// Words from there to each lane.
    places: [usize; ROW],
    /// Words from there to the end of the access.
    length: usize,
}

impl Row {
    /// The row of an access, if there is code here for it.
    pub fn of(access: Access, isa: Isa) -> Option<Self> {
        let (Pattern::Likely(distances), Isa::Avx2) = (access.pattern, isa) else {
            return None;
        };
        let least = i32::from(distances.into_iter().min()?);
        let places = distances.map(|distance| (i32::from(distance) - least) as usize);
        let lowest = (access.offset as i32).wrapping_add(least);
        (lowest.unsigned_abs() < MAX_OFFSET).then_some(Self {
            distances,
            lowest,
            places,
            length: places.into_iter().max()? + usize::from(access.words),
        })
    }

    fn is_in_line(self) -> bool {
        self.places.into_iter().eq(0..ROW)
    }

    /// Whether a store of so many words is cheaper here than in the general code.
    pub fn suits_store(self, words: usize) -> bool {
        self.length > words && !(words == 1 && self.is_in_line())
    }

    /// The way with the fewest instructions to load `wanted` of each lane's `words`.
    fn way_to_load(self, words: usize, wanted: usize) -> Way {
        if self.is_in_line() {
            return Way::InLine;
        }
        let (places, windows) = (self.distinct_places(), self.windows(words));
        let by_words = wanted * (2 * places.len() - 1);
        let by_windows = 3 * windows.len() + wanted * (2 * windows.len() - 1);
        let by_records = if words > 2 { 20 } else { 16 };
        match by_words.min(by_windows) {
            least if by_records < least => Way::Records,
            least if least == by_words => Way::Words(places),
            _ => Way::Windows(windows),
        }
    }

    /// The places that differ, each with the lanes that have it as bits.
    fn distinct_places(self) -> SmallVec<[(usize, u8); ROW]> {
        let lanes_at = |place| (0..ROW).filter(move |&lane| self.places[lane] == place);
        (0..ROW)
            .filter(|&lane| lanes_at(self.places[lane]).next() == Some(lane))
            .map(|lane| self.places[lane])
            .map(|place| (place, lanes_at(place).map(|lane| 1 << lane).sum()))
            .collect()
    }

    /// Pairs of windows of four words, one for each part of a vector, such that each lane's `words`
    /// words lie in one of its part's. Each comes with the lanes that it serves, as bits.
    fn windows(self, words: usize) -> SmallVec<[([usize; 2], u8); PART]> {
        let (mut windows, mut served) = (SmallVec::new(), 0u8);
        while served != u8::MAX {
            let waiting = |lane: &usize| served >> lane & 1 == 0;
            let starts = [0, PART].map(|first| {
                let places = (first..first + PART).filter(waiting);
                let lowest = places.map(|lane| self.places[lane]).min();
                lowest.unwrap_or(0).min(self.length.saturating_sub(PART))
            });
            let fits = |&lane: &usize| self.places[lane] + words <= starts[lane / PART] + PART;
            let lanes: u8 = (0..ROW)
                .filter(waiting)
                .filter(fits)
                .map(|it| 1 << it)
                .sum();
            windows.push((starts, lanes));
            served |= lanes;
        }
        windows
    }
}

/// A way to load a row.
enum Way {
    /// Each word is one vector in memory.
    InLine,
    /// Each word at each of the [`Row::distinct_places`] is loaded by itself.
    Words(SmallVec<[(usize, u8); ROW]>),
    /// The words are picked from the [`Row::windows`].
    Windows(SmallVec<[([usize; 2], u8); PART]>),
    /// Four words of each lane are loaded, and transposed.
    Records,
}

impl Way {
    /// How many vector registers it takes for so many words.
    fn registers(&self, wanted: usize) -> usize {
        match self {
            Self::InLine => wanted,
            Self::Words(places) => wanted + usize::from(places.len() > 1),
            Self::Windows(_) => wanted + 2,
            Self::Records => PART + 2,
        }
    }
}

/// What the likely accesses of a program leave for later.
#[derive(Default)]
pub(super) struct Pending {
    /// The rows that this run has looked at. Only the last [`CHUNK_LANES`] still have their starts.
    seen: Vec<(Virtual, Distances)>,
    detours: Vec<Detour>,
}

impl Pending {
    /// Forgets which rows were looked at.
    pub fn end_run(&mut self) {
        self.seen.clear();
    }
}

struct Detour {
    access: Access,
    address: Operand,
    /// Bytes from the context to the row's start.
    start: i32,
    targets: Targets,
    /// Where the load that looks at the row goes if the guess is wrong.
    astray: Option<DynamicLabel>,
    /// Where a load goes if some word may be out of range.
    outside: DynamicLabel,
    done: DynamicLabel,
}

/// The word so far past the one that `rax` counts to.
fn word_at(place: usize) -> Operand {
    Operand::Word(RAX, 4 * place as i32)
}

impl Emitter<'_> {
    pub(super) fn load_likely(
        &mut self,
        (access, row): (Access, Row),
        address: Virtual,
        results: &[Option<Virtual>],
    ) {
        let (key, address) = (
            (address, row.distances),
            self.vectors.locate(address).into(),
        );
        let wanted = || (0..usize::from(access.words)).filter(|&word| results[word].is_some());
        let (count, words) = (wanted().count(), usize::from(access.words));
        let way = row.way_to_load(words, count);
        // A detour skips what follows, so no register may be freed there.
        let registers: SmallVec<[Vector; 6]> = (0..way.registers(count))
            .map(|_| self.vectors.temporary(self.code))
            .collect();
        let targets: Targets = match way {
            Way::Records => wanted().map(|word| (word, registers[word])).collect(),
            _ => wanted().zip(registers.iter().copied()).collect(),
        };
        let Some(&(_, spare)) = targets.first() else {
            return;
        };
        let seen = &mut self.pending.seen;
        let earlier =
            (seen.len().saturating_sub(CHUNK_LANES)..seen.len()).find(|&i| seen[i] == key);
        let start = scratch_offset(STARTS_LINE, earlier.unwrap_or(seen.len()) % CHUNK_LANES * 4);
        seen.extend(earlier.is_none().then_some(key));
        let [outside, done] = self.labels();
        let astray = earlier.is_none().then(|| self.labels::<1>()[0]);
        if let Some(astray) = astray {
            self.require_distances(row, address, spare, astray);
            assemble!(self.code; mov [rbx + start], eax);
        } else {
            assemble!(self.code; mov eax, [rbx + start]);
        }
        self.select_memory(access, offset_of!(Words<'_>, readable));

        let length = match way {
            Way::InLine | Way::Words(_) => row.length,
            Way::Windows(_) => row.length.max(PART),
            Way::Records => row.length - words + PART,
        };
        self.require_range(row, length, outside);
        match (&way, &registers[..]) {
            (Way::InLine, _) => {
                for &(word, target) in &targets {
                    self.code.two(VMOVUPS, target, word_at(word));
                }
            }
            (Way::Words(places), &[.., spare]) => self.load_by_words(places, &targets, spare),
            (Way::Windows(windows), &[.., window, spare]) => {
                self.load_by_windows(row, windows, &targets, [window, spare])
            }
            (Way::Records, &[a, b, c, d, spare, other]) => {
                for (lane, target) in [a, b, c, d].into_iter().enumerate() {
                    self.load_parts(target, [row.places[lane], row.places[lane + PART]]);
                }
                self.transpose([a, b, c, d], [spare, other], access.words);
            }
            _ => unreachable!("each way has its registers"),
        }
        if access.streams && astray.is_some() && row.length > words {
            self.prefetch_after(row);
        }
        assemble!(self.code; =>done);
        for &(word, target) in &targets {
            self.define_all(&results[word..], &[target]);
        }
        self.pending.detours.push(Detour {
            access,
            address,
            start,
            targets,
            astray,
            outside,
            done,
        });
    }

    /// Fetches each cache line of a later row, unless this one is too sparse to tell where that is.
    fn prefetch_after(&mut self, row: Row) {
        let lines = row.length.div_ceil(CHUNK_LANES) as i32;
        let ahead = PREFETCH_BYTES * lines.min(2);
        for line in (0..lines).filter(|_| lines <= ROW as i32) {
            assemble!(self.code; prefetcht0 [r10 + rax * 4 + ahead + line * size_of::<Line>() as i32]);
        }
    }

    /// Stores a row whose lanes are all live and lie as was guessed, or else jumps.
    pub(super) fn store_likely(
        &mut self,
        (row, address, mask): (Row, Vector, Vector),
        (words, records): (&[Vector], &[Vector]),
        spares: [Vector; 2],
        otherwise: DynamicLabel,
    ) {
        self.require_all_lanes(mask, otherwise);
        self.require_distances(row, address.into(), spares[0], otherwise);
        self.require_range(row, row.length, otherwise);
        let records = self.make_records(words, records, spares);
        for lane in 0..ROW {
            records.store(self.code, lane, RAX, 4 * row.places[lane] as i32);
        }
    }

    /// Puts the first lane's address in `eax`, and jumps unless the others lie as was guessed.
    fn require_distances(
        &mut self,
        row: Row,
        address: Operand,
        spare: Vector,
        otherwise: DynamicLabel,
    ) {
        self.code.two(VPBROADCASTD, spare, address);
        if row.distances != [0; ROW] {
            let distances = (self.code).constant(|lane| row.distances[lane as usize % ROW] as u32);
            self.code.three(VPADDD, spare, spare, distances);
        }
        self.code.three(VPCMPEQD, spare, spare, address);
        self.code.two(VMOVMSKPS, RDX, spare);
        match address {
            Operand::At(base, bytes) => assemble!(self.code; mov eax, [Rq(base) + bytes]),
            Operand::Register(register) => self.code.two(VMOVD_TO_GPR, register, RAX),
            Operand::Word(..) => unreachable!("no value lives in a memory"),
        }
        assemble!(self.code; cmp dl, -1; jne =>otherwise);
    }

    /// Moves `eax` on to the row's lowest word, and jumps unless `length` words from there are in
    /// range. Their end is then in `rdx`.
    fn require_range(&mut self, row: Row, length: usize, otherwise: DynamicLabel) {
        if row.lowest != 0 {
            assemble!(self.code; add eax, row.lowest);
        }
        assemble!(self.code; lea rdx, [rax + length as i32]; cmp rdx, r11; ja =>otherwise);
    }

    /// Loads four words for each part of a vector.
    fn load_parts(&mut self, target: Vector, [low, high]: [usize; 2]) {
        if high == low + PART {
            return self.code.two(VMOVUPS, target, word_at(low));
        }
        self.code.load_part(target, 0, word_at(low));
        self.code.load_part(target, 1, word_at(high));
    }

    fn load_by_words(&mut self, places: &[(usize, u8)], targets: &Targets, spare: Vector) {
        for &(word, target) in targets {
            for &(place, lanes) in places {
                (self.code).load_into(VPBROADCASTD, (target, lanes), word_at(place + word), spare);
            }
        }
    }

    fn load_by_windows(
        &mut self,
        row: Row,
        windows: &[([usize; 2], u8)],
        targets: &Targets,
        [window, spare]: [Vector; 2],
    ) {
        for (index, &(starts, lanes)) in windows.iter().enumerate() {
            self.load_parts(window, starts);
            for &(word, target) in targets {
                let bytes = self.code.constant(|lane| {
                    let lane = lane as usize % ROW;
                    let within = (row.places[lane] + word).wrapping_sub(starts[lane / PART]) % PART;
                    0x0302_0100 + 0x0404_0404 * within as u32
                });
                if index == 0 {
                    self.code.three(VPSHUFB, target, window, bytes);
                } else {
                    self.code.three(VPSHUFB, spare, window, bytes);
                    self.code.three(VPBLENDD.with(lanes), target, target, spare);
                }
            }
        }
    }

    /// Emits the detours of the whole program, and the subroutines that they call.
    pub(super) fn detours(&mut self) {
        let mut subroutines = [None; WIDEST_ACCESS];
        for detour in std::mem::take(&mut self.pending.detours) {
            let (_, subroutine) = *subroutines[usize::from(detour.access.words) - 1]
                .get_or_insert_with(|| (detour.access, self.labels::<1>()[0]));
            self.detour(&detour, subroutine);
        }
        for (access, label) in subroutines.into_iter().flatten() {
            assemble!(self.code; =>label);
            self.subroutine(access);
        }
    }

    fn detour(&mut self, detour: &Detour, subroutine: DynamicLabel) {
        let (&Detour { access, start, .. }, [anywhere]) = (detour, self.labels());
        // Where the whole row is out of range, there is nothing to load.
        assemble!(self.code
            ; =>detour.outside
            ; cmp rax, r11; jb =>anywhere
            ; shr rdx, 32; jnz =>anywhere
            ; cmp DWORD [rbx + start], ASTRAY as i32; je =>anywhere
        );
        for &(_, target) in &detour.targets {
            self.code.three(VPXOR, target, target, target);
        }
        assemble!(self.code; jmp =>detour.done);
        if let Some(astray) = detour.astray {
            assemble!(self.code; =>astray; mov DWORD [rbx + start], ASTRAY as i32);
            self.select_memory(access, offset_of!(Words<'_>, readable));
        }
        assemble!(self.code; =>anywhere; mov eax, access.offset as i32);
        let (_, spare) = detour.targets[0];
        self.code.two(VMOVUPS, spare, detour.address);
        self.code.two(VMOVUPS_STORE, spare, scratch(0, 0));
        assemble!(self.code; call =>subroutine);
        for &(word, target) in &detour.targets {
            self.code.two(VMOVUPS, target, scratch(word, 0));
        }
        assemble!(self.code; jmp =>detour.done);
    }

    /// Loads as many words as `like` does from the selected memory, at the addresses in the first
    /// scratch line plus `eax`. It leaves each word in a scratch line, and changes no vector register.
    fn subroutine(&mut self, like: Access) {
        let access = Access {
            offset: 0,
            walks: false,
            streams: false,
            ..like
        };
        let (address, spares) = (0, [1, 2, 3]);
        let words: &[Vector] = if access.words == 1 {
            &[4]
        } else {
            &[4, 5, 6, 7]
        };
        let saved =
            (0..4 + words.len() as u8).map(|it| (it, Operand::At(STACK, 32 * i32::from(it))));
        assemble!(self.code; sub rsp, 256);
        for (register, place) in saved.clone() {
            self.code.two(VMOVUPS_STORE, register, place);
        }
        self.code.two(VMOVD_FROM_GPR, address, RAX);
        self.code.two(VPBROADCASTD, address, address);
        self.code.three(VPADDD, address, address, scratch(0, 0));
        let wanted = (0..access.words.into()).zip(words.iter().copied());
        self.load_anywhere((access, address), words, wanted.clone(), spares);
        for (line, word) in wanted {
            (self.code).two(VMOVUPS_STORE, word, scratch(line as usize, 0));
        }
        for (register, place) in saved {
            self.code.two(VMOVUPS, register, place);
        }
        assemble!(self.code; add rsp, 256; ret);
    }
}
