//! Finds the branches that only choose a value, as `?:` does. A bad condition then taints what is
//! chosen, as that of a `select` does, and is no finding unless the shader relies on that.

use isogfx_shader::ir::{Block, Function, Op, Place, StatementKind, ValueId, Variable};
use rustc_hash::FxHashMap;

/// The condition of each store that ends such a branch, by the address of the store's place in the
/// module, which is the only name that it has.
#[derive(Default)]
pub(super) struct Choices(FxHashMap<usize, ValueId>);

impl Choices {
    /// Takes note of a branch, and tells whether it only chooses.
    pub fn add(&mut self, function: &Function, condition: ValueId, sides: [&Block; 2]) -> bool {
        let [Some(accepted), Some(rejected)] = sides.map(|side| stores(function, side)) else {
            return false;
        };
        let is_choice = !accepted.is_empty() && accepted == rejected;
        if is_choice {
            let places = accepted.into_iter().chain(rejected);
            self.0
                .extend(places.map(|place| (address(place), condition)));
        }
        is_choice
    }

    /// The condition that chose a store, if one did.
    pub fn condition(&self, place: &Place) -> Option<ValueId> {
        self.0.get(&address(place)).copied()
    }
}

fn address(place: &Place) -> usize {
    std::ptr::from_ref(place).addr()
}

/// The places that a block writes, if they are whole locals and it has no other effect.
fn stores<'a>(function: &Function, block: &'a Block) -> Option<Vec<&'a Place>> {
    let mut places = Vec::new();
    for statement in block {
        match &statement.kind {
            StatementKind::Store(place, _)
                if matches!(place.root, Variable::Local(_)) && place.path.is_empty() =>
            {
                places.push(place);
            }
            StatementKind::Let(id)
                if !matches!(function.value(*id).op, Op::Atomic(..) | Op::Subgroup(_)) => {}
            StatementKind::Check(..) => {}
            _ => return None,
        }
    }
    Some(places)
}
