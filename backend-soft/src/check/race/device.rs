//! What is remembered of the accesses to buffers and images, which one batch after another adds to.

use isogfx_shader::ir::Stage;
use rustc_hash::FxHashMap;

use super::access::Stamp;
use super::handover::Handovers;
use super::shadow::Shadow;

/// Words of a buffer or image that get a shadow together.
pub const PAGE_WORDS: usize = 1024;
/// So many shadows are kept from one dispatch to the next, since fresh memory is slow.
const KEPT_SHADOWS: usize = 1 << 14;

/// A page is named by its address on the host, so that two bindings of one buffer share it. One
/// stage's accesses come before the next's, and parts of words are watched apart from whole ones.
pub type PageKey = (usize, Stage, bool);

/// A time during which one batch ran. A batch has several if it waits for later ones.
#[derive(Clone, Copy)]
pub struct Turn {
    pub batch: u32,
    /// The first time in its stamps.
    pub since: u32,
    /// What they add to the batch's clock.
    pub offset: u32,
}

impl Turn {
    /// The one turn of a batch at its shared variables, whose stamps have the time of its own clock.
    pub fn at_shared_variables(batch: u32) -> Self {
        Self {
            batch,
            since: 1,
            offset: 0,
        }
    }
}

/// So many consecutive pages share a table, since to hash each page's key would cost more than its access.
const TABLE_PAGES: usize = 1024;

/// The shadows of the pages that were touched.
#[derive(Default)]
pub struct Pages {
    /// Where each table starts in `tables`. Its key has its own number in place of a page's.
    starts: FxHashMap<PageKey, usize>,
    /// For each page, one more than the position of its shadow, or 0.
    tables: Vec<u32>,
    /// Tables that were asked for lately, by their numbers modulo this length.
    recent: [Option<(PageKey, usize)>; 32],
    shadows: Vec<Shadow>,
    /// How many of them are in use.
    count: usize,
}

impl Pages {
    #[inline(always)]
    pub fn get(&mut self, (page, stage, is_by_bytes): PageKey) -> &mut Shadow {
        let (number, within) = (page / TABLE_PAGES, page % TABLE_PAGES);
        let (key, slot) = ((number, stage, is_by_bytes), number % self.recent.len());
        let start = match self.recent[slot] {
            Some((recent, start)) if recent == key => start,
            _ => self.find_table(key, slot),
        };
        if self.tables[start + within] == 0 {
            self.tables[start + within] = self.add_shadow();
        }
        &mut self.shadows[self.tables[start + within] as usize - 1]
    }

    #[cold]
    fn find_table(&mut self, key: PageKey, slot: usize) -> usize {
        let start = *self.starts.entry(key).or_insert(self.tables.len());
        self.tables.resize(self.starts.len() * TABLE_PAGES, 0);
        self.recent[slot] = Some((key, start));
        start
    }

    #[cold]
    fn add_shadow(&mut self) -> u32 {
        if self.count == self.shadows.len() {
            self.shadows.push(Shadow::default());
        }
        self.shadows[self.count].reset(PAGE_WORDS);
        self.count += 1;
        self.count as u32
    }
}

/// The accesses of the current dispatch or draw to buffers and images.
#[derive(Default)]
pub struct DeviceAccesses {
    pub pages: Pages,
    pub handovers: Handovers,
    pub turns: Vec<Turn>,
    /// The latest time in any stamp.
    latest: u32,
    /// The memory that the lists in the shadows take.
    pub list_bytes: usize,
    /// Whether it has outgrown its limit, so that the rest of the work goes unwatched.
    pub has_given_up: bool,
}

impl DeviceAccesses {
    pub fn clear(&mut self) {
        let mut shadows = std::mem::take(&mut self.pages.shadows);
        shadows.truncate(KEPT_SHADOWS);
        *self = Self::default();
        self.pages.shadows = shadows;
    }

    /// The turn of the batch that runs, whose clock shows this time. It gets a number if it has none.
    pub fn turn(&mut self, batch: &mut Option<u32>, clock: u32) -> Turn {
        let batch = *batch.get_or_insert(self.turns.len() as u32);
        if self.turns.last().is_none_or(|turn| turn.batch != batch) {
            let since = self.latest + 1;
            let offset = since.wrapping_sub(clock);
            self.turns.push(Turn {
                batch,
                since,
                offset,
            });
        }
        let turn = self.turns[self.turns.len() - 1];
        self.latest = clock.wrapping_add(turn.offset);
        turn
    }

    /// Whether it has run out of this many bytes, or of times.
    pub fn exceeds(&self, limit: usize) -> bool {
        let page_bytes =
            self.pages.count * size_of::<Shadow>() + size_of_val(&self.pages.tables[..]);
        let bytes =
            self.list_bytes + page_bytes + size_of_val(&self.turns[..]) + self.handovers.bytes();
        bytes > limit || self.latest > Stamp::LAST_TIME
    }
}

/// The batch that made a stamp in one of these turns, and what its clock showed.
pub fn origin(turns: &[Turn], stamp: Stamp) -> (u32, u32) {
    let turn = turns[turns.partition_point(|turn| turn.since <= stamp.time()) - 1];
    (turn.batch, stamp.time().wrapping_sub(turn.offset))
}
