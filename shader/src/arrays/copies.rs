//! The copies within one function.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::accesses::{Accesses, Effects, Storage, Touch, is_fixed, redirect, retain};
use super::is_large;
use crate::ir::{FunctionId, LocalId, Module, Op, Place, StatementKind, Step, ValueId, Variable};

/// A local that needs no words of its own for a while, since it only stands for another place.
struct Alias {
    local: Variable,
    original: Place,
    /// From the load of the original to the last statement that minds either.
    window: Range<usize>,
    /// The store that fills the local.
    copy_in: usize,
    /// The position after the last access to the local.
    end: usize,
}

/// Removes some of a function's copies. Gives whether it found any.
pub(super) fn remove_some(module: &mut Module, id: FunctionId, effects: &[Effects]) -> bool {
    let accesses = Accesses::of(module, module.function(id), effects);
    let positions = || 0..accesses.sites.len();
    let loads: Vec<_> = positions().filter_map(|at| accesses.as_load(at)).collect();
    let mut dropped: FxHashSet<_> = positions().filter(|&at| accesses.is_idle(at)).collect();
    let aliases = match loads.is_empty() && dropped.is_empty() {
        true => accesses.aliases(),
        false => Vec::new(),
    };
    dropped.extend(aliases.iter().map(|alias| alias.copy_in));
    let mut redirected: FxHashMap<usize, Vec<&Alias>> = FxHashMap::default();
    for alias in &aliases {
        for touch in accesses.touches(alias.local, alias.copy_in..alias.end) {
            redirected.entry(touch.at).or_default().push(alias);
        }
    }

    let has_changed = !loads.is_empty() || !dropped.is_empty();
    let function = &mut module.functions[id.index()];
    for (value, place) in loads {
        function.values[value.index()].op = Op::Load(place);
    }
    retain(function, |function, at, kind| {
        for alias in redirected.get(&at).into_iter().flatten() {
            redirect(function, kind, alias.local, &alias.original);
        }
        !dropped.contains(&at)
    });
    has_changed
}

impl Accesses<'_> {
    /// A value that is a part of a loaded array, and the place from which it can be loaded alone.
    fn as_load(&self, at: usize) -> Option<(ValueId, Place)> {
        let &StatementKind::Let(id) = self.sites[at].kind else {
            return None;
        };
        let (whole, step) = match self.function.value(id).op {
            Op::Extract(whole, part) => (whole, Step::Constant(part)),
            Op::Index(whole, index) => (whole, Step::Dynamic(index)),
            _ => return None,
        };
        is_large(&self.function.value(whole).ty).then_some(())?;
        let mut place = self.source(whole, at)?.0.clone();
        place.path.push(step);
        Some((id, place))
    }

    /// Whether all of a local is sure to be written again after a statement, before it is read.
    fn is_overwritten(&self, variable: Variable, at: usize) -> bool {
        let next = self.touches(variable, at + 1..usize::MAX).first();
        next.is_some_and(|next| {
            matches!(variable, Variable::Local(_))
                && self.starts_life(variable, next.at)
                && self.sites[next.at].block == self.sites[at].block
                && !self.can_leave(at..next.at)
        })
    }

    /// Whether a statement makes or stores an array for nothing, or stores one where it already is.
    fn is_idle(&self, at: usize) -> bool {
        let is_array = |id: &ValueId| is_large(&self.function.value(*id).ty);
        match self.sites[at].kind {
            StatementKind::Let(id) if is_array(id) && self.uses[id.index()] == 0 => {
                match &self.function.value(*id).op {
                    Op::Load(place) => self.is_own(place),
                    op => matches!(op, Op::Compose(_)),
                }
            }
            StatementKind::Store(place, id) if is_array(id) && self.is_own(place) => {
                self.source(*id, at).is_some_and(|(from, _)| from == place)
                    || self.is_overwritten(place.root, at)
            }
            _ => false,
        }
    }

    /// Whether a place is in a variable that only this invocation can write.
    fn is_own(&self, place: &Place) -> bool {
        Storage::of(self.module, place.root) != Storage::Common
    }

    /// Aliases of which none bears on another.
    fn aliases(&self) -> Vec<Alias> {
        let locals = (0..).zip(&self.function.locals);
        let large = locals.filter(|(_, local)| is_large(&local.ty));
        let mut aliases: Vec<_> = large
            .map(|(index, _)| Variable::Local(LocalId(index)))
            .flat_map(|local| {
                let lives = self.lives(local).unwrap_or_default().into_iter();
                lives.filter_map(move |life| self.alias(local, life))
            })
            .collect();
        aliases.sort_by_key(|alias| alias.window.start);
        let mut busy_until = FxHashMap::default();
        aliases.retain(|alias| {
            let storages =
                [alias.local, alias.original.root].map(|it| Storage::of(self.module, it));
            let is_free = |storage| busy_until.get(storage) <= Some(&alias.window.start);
            let is_apart = storages.iter().all(is_free);
            if is_apart {
                busy_until.extend(storages.map(|storage| (storage, alias.window.end)));
            }
            is_apart
        });
        aliases
    }

    /// The touches of a local, cut before each that fills all of it. `None` if one can see what an
    /// earlier or a later piece wrote.
    fn lives(&self, local: Variable) -> Option<Vec<&[Touch]>> {
        let touches = self.touches(local, 0..usize::MAX);
        let lives = touches.chunk_by(|_, next| !self.starts_life(local, next.at));
        let mut free_from = 0;
        let check = |life: &&[Touch]| {
            let (first, last) = (life[0].at, life[life.len() - 1].at);
            let is_after = first >= std::mem::replace(&mut free_from, self.reach(first, last).end);
            is_after && self.starts_life(local, first) && self.sites[first].block.contains(&last)
        };
        let lives: Vec<_> = lives.collect();
        lives.iter().all(check).then_some(lives)
    }

    fn alias(&self, local: Variable, life: &[Touch]) -> Option<Alias> {
        let (copy_in, last) = (life[0].at, life[life.len() - 1].at);
        let &StatementKind::Store(_, value) = self.sites[copy_in].kind else {
            return None;
        };
        let (original, loaded) = self.source(value, copy_in)?;
        let window_end = match life[1..].iter().find(|touch| touch.writes) {
            Some(first_write) => self.copy_back(original, copy_in, first_write.at, last)?,
            None => self
                .source(value, last)
                .map(|_| self.reach(loaded, last).end)?,
        };
        (original.root != local).then(|| Alias {
            local,
            original: original.clone(),
            window: loaded..window_end + 1,
            copy_in,
            end: last + 1,
        })
    }

    /// The store that gives `original` the final contents of a local, which `last` loads, if nothing
    /// could tell that it had each of them earlier.
    fn copy_back(
        &self,
        original: &Place,
        copy_in: usize,
        first_write: usize,
        last: usize,
    ) -> Option<usize> {
        let copy_out = self.next_write(original.root, copy_in)?;
        let (StatementKind::Let(contents), StatementKind::Store(target, stored)) =
            (self.sites[last].kind, self.sites[copy_out].kind)
        else {
            return None;
        };
        let differs = self.reach(copy_in, first_write).start..copy_out;
        let is_unseen = (target, stored) == (original, contents)
            && matches!(&self.function.value(*contents).op, Op::Load(it) if it.path.is_empty())
            && self.is_own(original)
            && is_fixed(original)
            && self.sites[copy_out].block == self.sites[copy_in].block
            && self.touches(original.root, differs).is_empty()
            && !self.can_leave(copy_in..copy_out);
        is_unseen.then_some(copy_out)
    }
}
