//! Zeroes shared memory, with the whole workgroup. Where a driver cannot do it, wgpu would leave all
//! of it to one invocation, and SwiftShader takes longer over it than over many a shader.

use naga::{ArraySize, Handle, TypeInner};

use super::code::{Code, Val};

/// One step from a variable toward its parts.
#[derive(Clone, Copy)]
enum Descent {
    Member(u32),
    /// To each element of an array of this length.
    Each(u32),
}

/// A workgroup, from the view of one of its invocations.
pub struct Workgroup<'c> {
    pub code: &'c Code,
    pub invocation: Val<'c>,
    pub invocations: u32,
}

impl<'c> Workgroup<'c> {
    /// Zeroes a variable. If it is an array, `length` may leave out its last elements.
    pub fn zero(&self, variable: Handle<naga::GlobalVariable>, length: Option<u32>) {
        let ty = self.code.module().global_variables[variable].ty;
        self.zero_parts(self.code.global(variable), ty, length, &[]);
    }

    fn zero_parts(
        &self,
        variable: Val<'c>,
        ty: Handle<naga::Type>,
        length: Option<u32>,
        path: &[Descent],
    ) {
        let descend = |ty, step| self.zero_parts(variable, ty, None, &[path, &[step]].concat());
        let inner = self.code.module().types[ty].inner.clone();
        match inner {
            TypeInner::Array {
                base,
                size: ArraySize::Constant(size),
                ..
            } => {
                descend(base, Descent::Each(length.unwrap_or(size.get())));
            }
            TypeInner::Struct { members, .. } => {
                (0..)
                    .zip(members)
                    .for_each(|(at, member)| descend(member.ty, Descent::Member(at)));
            }
            TypeInner::Atomic(scalar) => self.fill(variable, path, self.code.number(scalar, 0.0)),
            _ => self.fill(variable, path, self.code.zero(ty)),
        }
    }

    /// Stores a value in each part that a path leads to. Neighbouring invocations take neighbours.
    fn fill(&self, variable: Val<'c>, path: &[Descent], value: Val<'c>) {
        let length = |step: &Descent| match *step {
            Descent::Member(_) => 1,
            Descent::Each(length) => length,
        };
        let (code, count) = (self.code, path.iter().map(length).product::<u32>());
        let store = |number: Val<'c>| {
            let inside = (!count.is_multiple_of(self.invocations)).then(|| number.lt(count));
            code.guard(inside, || {
                let (mut part, mut below) = (variable, count);
                for step in path {
                    below /= length(step);
                    part = match *step {
                        Descent::Member(at) => part.at(at),
                        Descent::Each(length) => part.index(number / below % length),
                    };
                }
                part.store(value);
            });
        };
        match count.div_ceil(self.invocations) {
            1 => store(self.invocation),
            turns => code.count(code.u32(turns), |turn| {
                store(turn * self.invocations + self.invocation)
            }),
        }
    }
}
