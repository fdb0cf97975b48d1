//! Follows image and sampler handles through calls, to learn what is done with each.

use std::collections::BTreeSet;

use super::{Reflection, ResourceKind};
use crate::ir::{AtomicTarget, Function, GlobalId, Module, Op, StatementKind, ValueId};

/// Where a function gets a handle from.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum HandleOrigin {
    Global(GlobalId),
    Parameter(u32),
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum HandleAction {
    Sample { compared: bool },
    Store,
    Atomic,
}

/// An action, its image and its sampler.
type Use = (HandleAction, HandleOrigin, Option<HandleOrigin>);

pub(super) fn record_uses(module: &Module, reflection: &mut Reflection) {
    let mut uses = Vec::new();
    for function in &module.functions {
        uses.push(uses_in(function, &uses));
    }
    for &(action, image, sampler) in &uses[module.entry.index()] {
        let global = |origin| match origin {
            HandleOrigin::Global(global) => Some(global),
            HandleOrigin::Parameter(_) => None,
        };
        let sampler = sampler.and_then(global);
        if let Some(resource) = sampler.and_then(|sampler| reflection.resource_mut(sampler))
            && let HandleAction::Sample { compared } = action
        {
            resource.kind = ResourceKind::Sampler {
                comparison: compared,
            };
        }
        let Some(resource) = global(image).and_then(|image| reflection.resource_mut(image)) else {
            continue;
        };
        let ResourceKind::Image(image) = &mut resource.kind else {
            continue;
        };
        if let HandleAction::Sample { compared } = action {
            image.sampled = true;
            image.compared |= compared;
            image
                .samplers
                .extend(sampler.filter(|sampler| !image.samplers.contains(sampler)));
        } else {
            resource.written = true;
            image.atomic |= action == HandleAction::Atomic;
        }
    }
}

/// What a function and its callees do, given what each earlier function does.
fn uses_in(function: &Function, earlier: &[BTreeSet<Use>]) -> BTreeSet<Use> {
    let origin = |handle: ValueId| match function.value(handle).op {
        Op::Resource(global, _) => HandleOrigin::Global(global),
        Op::Parameter(position) => HandleOrigin::Parameter(position),
        _ => unreachable!("a handle is a resource or a parameter"),
    };
    let mut uses = BTreeSet::new();
    for statement in function.statements() {
        match &statement.kind {
            StatementKind::StoreTexel(texel, _) => {
                uses.insert((HandleAction::Store, origin(texel.image), None));
            }
            StatementKind::Let(value) => match &function.value(*value).op {
                Op::Sample(sample) | Op::QueryLod(sample) => {
                    let compared = sample.compare.is_some();
                    let sampler = sample.sampler.map(origin);
                    uses.insert((
                        HandleAction::Sample { compared },
                        origin(sample.image),
                        sampler,
                    ));
                }
                Op::Atomic(AtomicTarget::Texel(texel), ..) => {
                    uses.insert((HandleAction::Atomic, origin(texel.image), None));
                }
                _ => {}
            },
            StatementKind::Call {
                function: callee,
                arguments,
                ..
            } => {
                let passed = |inner| match inner {
                    HandleOrigin::Parameter(position) => origin(arguments[position as usize]),
                    global => global,
                };
                for &(action, image, sampler) in &earlier[callee.index()] {
                    uses.insert((action, passed(image), sampler.map(passed)));
                }
            }
            _ => {}
        }
    }
    uses
}
