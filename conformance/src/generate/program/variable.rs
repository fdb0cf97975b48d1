//! A program's variables. There is one for each storage and type, declared only if it is used.

use isogfx_shader::ir::{Scalar, Stage};

use super::{Dice, Program, Type};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Storage {
    First,
    Second,
    Array,
    Structure,
    /// A matrix of two columns.
    Matrix,
    Private,
    /// The invocation's own element of an array in shared memory.
    Shared,
    /// A member of the invocation's own structure in a buffer.
    Buffer,
}

impl Storage {
    pub fn is_local(self) -> bool {
        self < Self::Private
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Variable {
    pub storage: Storage,
    pub ty: Type,
}

impl Variable {
    pub fn name(&self) -> String {
        let prefix = [
            "a", "b", "list", "box", "matrix", "private", "shared", "stored",
        ];
        format!("{}_{}", prefix[self.storage as usize], self.ty)
    }

    /// The type of the whole variable, but for one in shared memory.
    pub fn whole_type(&self) -> String {
        match (self.storage, self.ty) {
            (Storage::Array, ty) => format!("{ty}[4]"),
            (Storage::Structure, ty) => format!("Box_{ty}"),
            (Storage::Matrix, ty) => ty.matrix(2).unwrap_or_default(),
            (_, ty) => ty.to_string(),
        }
    }

    pub fn declaration(&self, group_size: u32) -> String {
        match self.storage {
            Storage::Shared => format!("shared {} {}[{group_size}]", self.ty, self.name()),
            _ => format!("{} {}", self.whole_type(), self.name()),
        }
    }

    /// Each part of it that has the type `ty`.
    pub fn elements(&self) -> Vec<String> {
        let name = self.name();
        let suffixes: &[&str] = match self.storage {
            Storage::Array => &["[0]", "[1]", "[2]", "[3]"],
            Storage::Structure => &[".value", ".pair[0]", ".pair[1]"],
            Storage::Matrix => &["[0]", "[1]"],
            Storage::Shared => &["[gl_LocalInvocationIndex]"],
            Storage::Buffer => return vec![format!("slots[id].{name}")],
            _ => &[""],
        };
        suffixes
            .iter()
            .map(|suffix| format!("{name}{suffix}"))
            .collect()
    }

    pub fn initialization(&self, dice: &mut Dice<'_>) -> String {
        let assignments = self.elements().into_iter().map(|element| {
            let source = dice.pick(&["int(id)", "int(id)", "int(id >> 2)", "inputs[1].z"]);
            let factors: Vec<_> = (0..self.ty.width)
                .map(|_| (dice.bits() as i16).to_string())
                .collect();
            let integers = format!(
                "({source} + 3) * {}({})",
                self.ty.with(Scalar::I32),
                factors.join(", ")
            );
            format!("{element} = {};\n", from_integers(self.ty, &integers))
        });
        assignments.collect()
    }

    /// Statements that add all of it to the digest.
    pub fn notes(&self) -> String {
        let (words, integers) = (self.ty.with(Scalar::U32), self.ty.with(Scalar::I32));
        let notes = self
            .elements()
            .into_iter()
            .map(|element| match self.ty.scalar {
                scalar if scalar.is_float() => {
                    format!("note({words}({integers}({element} * 4.0)));\n")
                }
                Scalar::I64 | Scalar::U64 => {
                    format!("note({words}({element}) + 7u * {words}({element} >> 32));\n")
                }
                _ => format!("note({words}({element}));\n"),
            });
        notes.collect()
    }
}

/// A value of type `ty` from an `int` or `ivec` as wide, which may hold anything.
pub(super) fn from_integers(ty: Type, integers: &str) -> String {
    match ty.scalar {
        Scalar::Bool => format!("{ty}(({integers}) & 4)"),
        scalar if scalar.is_float() => format!(
            "{ty}({}((({integers}) & 31) - 16) * 0.25)",
            ty.with(Scalar::F32)
        ),
        _ => format!("{ty}({integers})"),
    }
}

impl Program {
    /// Notes that the function being written uses a variable.
    pub(super) fn mention(&mut self, variable: Variable) -> Variable {
        if variable.storage == Storage::Structure {
            self.boxed.insert(variable.ty);
        }
        match variable.storage.is_local() {
            true => self.frame.locals.insert(variable),
            false => self.globals.insert(variable),
        };
        variable
    }

    /// A place of one of the palette's types, which may be read and written.
    pub(super) fn place(&mut self, ty: Type, dice: &mut Dice<'_>) -> String {
        use Storage::{Array, Buffer, First, Matrix, Private, Second, Shared, Structure};
        let storage = match dice.pick(&[
            First, First, First, Second, Array, Structure, Matrix, Private, Shared, Buffer,
        ]) {
            Matrix if ty.matrix(2).is_none() => First,
            Shared | Buffer if self.stage != Stage::Compute => Second,
            storage => storage,
        };
        let variable = self.mention(Variable { storage, ty });
        let (name, index) = (variable.name(), self.index(dice));
        match storage {
            Array if dice.one_in(2) => format!("{name}[{index} & 3]"),
            Structure if dice.one_in(2) => format!("{name}.pair[{index} & 1]"),
            Matrix if dice.one_in(2) => format!("{name}[{index} & 1]"),
            _ => dice.pick(&variable.elements()),
        }
    }

    /// An `int` that is not known at compile time.
    pub(super) fn index(&self, dice: &mut Dice<'_>) -> String {
        match dice.range(0..=7) {
            0 | 1 if self.frame.loops > 0 => format!("i{}", dice.range(0..=self.frame.loops - 1)),
            2 => format!("inputs[{}].{}", dice.range(0..=3), dice.word("x y z w")),
            3 => format!("inputs[id & 3u].{}", dice.word("x y z w")),
            4 => format!("table[id + {}u]", dice.range(0..=7)),
            5 => format!(
                "table[({}) & 1023]",
                dice.pick(&[
                    "int(id) * 3",
                    "int(id) / 4",
                    "1023 - int(id)",
                    "inputs[0].x",
                    "int(digest)"
                ])
            ),
            _ => format!("int(id >> {})", dice.range(0..=3)),
        }
    }
}
