//! Arrays that are never cleared, so that they cost what is done with them and not what they hold.
//!
//! Only a prefix of such a variable's words is in memory, and the rest count as zero. A stack or a
//! list grows its prefix as it is written. A store further on first clears the gap.

use isogfx_lanes::{Op, Value};
use isogfx_shader::ir::Place;

use super::Lowering;
use super::variables::{Prefix, Spread};
use super::words::Words;

impl Lowering<'_> {
    pub(super) fn load_from_prefix(&mut self, prefix: Prefix, place: &Place, size: usize) -> Words {
        let (offset, spread) = self.locate_in_prefix(prefix, place);
        let mut words = self.load_spread(spread, size);
        for (index, word) in (0..).zip(&mut words) {
            let offset = self.b.with(Op::IAdd, offset, index * spread.stride);
            let is_good = self.b.ult(offset, self.variables[prefix.end]);
            *word = self.b.and(*word, is_good);
        }
        words
    }

    pub(super) fn store_in_prefix(&mut self, prefix: Prefix, place: &Place, value: &[Value]) {
        let (offset, spread) = self.locate_in_prefix(prefix, place);
        // An offset that is out of range is negative, and so changes nothing here.
        let end = self.variables[prefix.end];
        let has_gap = self.b.ilt(end, offset);
        if has_gap != Value::ZERO {
            self.when(has_gap, |it| it.clear_between(prefix.spread, end, offset));
        }
        let after = (self.b).with(Op::IAdd, offset, value.len() as u32 * spread.stride);
        self.variables[prefix.end] = self.b.imax(end, after);
        self.store_spread(spread, value);
    }

    /// The distance of a place from its variable's address, and its words.
    fn locate_in_prefix(
        &mut self,
        Prefix { spread, .. }: Prefix,
        place: &Place,
    ) -> (Value, Spread) {
        let address = Value::ZERO;
        let offset = self.locate(Spread { address, ..spread }, place).address;
        let address = self.b.iadd(spread.address, offset);
        (offset, Spread { address, ..spread })
    }
}
