//! Statements. A compound one takes what is inside it from the parts of its dice.

use std::mem;

use isogfx_shader::ir::{Scalar, Stage};

use super::{Dice, Frame, Program, Storage, Type, UINT, Variable, indent};

/// Each commutes with itself, and has four words of `tallies` to itself.
const ATOMICS: [&str; 6] = [
    "atomicAdd",
    "atomicMin",
    "atomicMax",
    "atomicAnd",
    "atomicOr",
    "atomicXor",
];

impl Program {
    /// One statement for each of the next `most` parts.
    pub(super) fn statements(&mut self, dice: &mut Dice<'_>, most: usize) -> String {
        let parts = std::iter::from_fn(|| dice.next_part()).take(most);
        parts
            .map(|mut part| self.statement(&mut part) + "\n")
            .collect()
    }

    /// A block that invocations may enter apart. It leaves a trace, so that none goes unseen.
    fn block(&mut self, dice: &mut Dice<'_>, most: usize) -> String {
        let divergent = mem::replace(&mut self.frame.divergent, true);
        let body = format!("note({}u);\n", dice.range(1..=99)) + &self.statements(dice, most);
        self.frame.divergent = divergent;
        format!("{{\n{}}}", indent(&body))
    }

    fn statement(&mut self, dice: &mut Dice<'_>) -> String {
        let is_compute = self.stage == Stage::Compute;
        match (dice.range(0..=15), dice.parts_left() > 0) {
            (0..=2, true) => self.branch(dice),
            (3..=5, true) => self.repeat(dice),
            (6, true) => self.switch(dice),
            (7 | 8, true) => self.call(dice),
            (9, true) if is_compute && !self.frame.divergent => self.exchange(dice),
            (0..=4, false) | (10, _) => self.jump(dice),
            (11, _) if is_compute => {
                let op = dice.range(0..=5);
                let template = format!(
                    "{}(tallies[{}u + ($u & 3u)], $u);",
                    ATOMICS[op as usize],
                    op * 4
                );
                self.fill(&template, UINT, dice)
            }
            (12, _) => self.aggregate(dice),
            _ => self.assignment(dice),
        }
    }

    fn condition(&mut self, dice: &mut Dice<'_>) -> String {
        self.expression(Type::new(Scalar::Bool, 1), &mut dice.aside())
    }

    fn assignment(&mut self, dice: &mut Dice<'_>) -> String {
        let mut ty = dice.pick(&self.palette);
        let mut place = self.place(ty, dice);
        match dice.range(0..=5) {
            0 if ty.width > 1 => {
                (place, ty.width) = (
                    format!("{place}[uint({}) % {}u]", self.index(dice), ty.width),
                    1,
                )
            }
            1 if ty.width > 1 => (place, ty.width) = (format!("{place}.yx"), 2),
            _ => {}
        }
        let operator = if ty.scalar.is_integer() {
            dice.word("= = += -= *= ^= |=")
        } else {
            "="
        };
        format!("{place} {operator} {};", self.storable(ty, dice))
    }

    /// An expression whose bits are defined: devices differ on the sign of a zero.
    fn storable(&mut self, ty: Type, dice: &mut Dice<'_>) -> String {
        let value = self.expression(ty, dice);
        if ty.scalar.is_float() {
            format!("{ty}(FIT({value}))")
        } else {
            value
        }
    }

    /// Builds, copies or compares a whole array or structure.
    fn aggregate(&mut self, dice: &mut Dice<'_>) -> String {
        let (storage, ty) = (
            dice.pick(&[Storage::Array, Storage::Structure]),
            dice.pick(&self.palette),
        );
        let name = self.mention(Variable { storage, ty }).name();
        let value = match storage {
            Storage::Array => format!("@[4]({name}[1], $T, {name}[0], {name}[3])"),
            _ => format!("Box_@({name}.pair[1], @[2]($T, {name}.value))"),
        };
        let template = match dice.range(0..=3) {
            0 => format!("note(uint({name} == {value}));"),
            1 => format!("{name} = $b ? {value} : {name};"),
            _ => format!("{name} = {value};"),
        };
        self.fill(&template, ty, dice)
    }

    fn branch(&mut self, dice: &mut Dice<'_>) -> String {
        let (condition, first) = (self.condition(dice), dice.range(1..=3));
        let text = format!("if ({condition}) {}", self.block(dice, first as usize));
        match dice.parts_left() {
            0 => text,
            _ => format!("{text} else {}", self.block(dice, usize::MAX)),
        }
    }

    fn repeat(&mut self, dice: &mut Dice<'_>) -> String {
        let (turns, form) = (
            self.fill("($i & 3)", UINT, &mut dice.aside()),
            dice.range(0..=4),
        );
        let counter = format!("i{}", self.frame.loops);
        self.frame.loops += 1;
        let body = self.block(dice, usize::MAX);
        self.frame.loops -= 1;
        match form {
            0 => format!("for (int {counter} = 0; {counter} < 3; {counter}++) {body}"),
            1 => format!("for (int {counter} = {turns}; {counter} >= 0; --{counter}) {body}"),
            2 => format!("{{ int {counter} = 0; while ({counter}++ < {turns}) {body} }}"),
            3 => format!("{{ int {counter} = 0; do {body} while (++{counter} < {turns}); }}"),
            _ => format!(
                "for (int {counter} = 0; ; {counter}++) {{ if ({counter} > {turns}) break; {body} }}"
            ),
        }
    }

    fn switch(&mut self, dice: &mut Dice<'_>) -> String {
        let selector = self.fill("$i & 3", UINT, &mut dice.aside());
        let mut labels = ["case 0:", "case 2:", "default:", "case 3: case 7:"];
        labels.rotate_left(dice.range(0..=3) as usize);
        let mut cases = String::new();
        for label in &labels[..dice.range(2..=4) as usize] {
            let end = dice.pick(&[" break;", " break;", ""]);
            cases += &format!("{label} {}{end}\n", self.block(dice, 1));
        }
        format!("switch ({selector}) {{\n{}}}", indent(&cases))
    }

    /// A jump under a condition, or an assignment where no jump is allowed.
    fn jump(&mut self, dice: &mut Dice<'_>) -> String {
        let jump = match (dice.range(0..=5), self.frame.result) {
            (0..=3, _) if self.frame.loops > 0 => dice.word("break continue").into(),
            (_, Some(ty)) => format!("return {}", self.storable(ty, dice)),
            (5, None) if self.stage == Stage::Fragment => "discard".into(),
            _ => return self.assignment(dice),
        };
        format!("if ({}) {jump};", self.condition(dice))
    }

    /// Each invocation reads what another wrote, maybe in a loop that all run alike.
    fn exchange(&mut self, dice: &mut Dice<'_>) -> String {
        let target = self
            .mention(Variable {
                storage: Storage::First,
                ty: UINT,
            })
            .name();
        let (size, shift, turns) = (self.group_size, dice.range(1..=70), dice.range(1..=3));
        let sent = self.expression(UINT, &mut dice.aside());
        let gathering = match dice.one_in(3) {
            true => format!(
                "if (id % {size}u >= 2u) atomicAdd(tile[id % {size}u & 1u], id);\nbarrier();\n"
            ),
            false => String::new(),
        };
        let body = format!(
            "tile[gl_LocalInvocationIndex] = {sent};\nbarrier();\n{gathering}\
             {target} += tile[(gl_LocalInvocationIndex + {shift}u) % {size}u];\nbarrier();\n{}",
            self.statements(dice, usize::MAX)
        );
        format!(
            "for (int turn = 0; turn < {turns}; turn++) {{\n{}}}",
            indent(&body)
        )
    }

    /// Writes a function, some of whose variables are its parameters, and calls it.
    fn call(&mut self, dice: &mut Dice<'_>) -> String {
        let (ty, mut own) = (dice.pick(&self.palette), dice.aside());
        let callee = Frame {
            result: Some(ty),
            divergent: true,
            ..Frame::default()
        };
        let caller = mem::replace(&mut self.frame, callee);
        let mut body = self.statements(dice, usize::MAX);
        let result = self.storable(ty, &mut own);
        let variables = mem::replace(&mut self.frame, caller).locals;

        let (mut parameters, mut arguments, mut starts) = (Vec::new(), Vec::new(), String::new());
        for variable in variables {
            let declaration = variable.declaration(self.group_size);
            let qualifier = own.word("local in inout inout out");
            if qualifier == "local" {
                starts += &format!("{declaration};\n");
            } else {
                parameters.push(format!("{qualifier} {declaration}"));
                arguments.push(self.mention(variable).name());
            }
            if matches!(qualifier, "local" | "out") {
                starts += &variable.initialization(&mut own);
            }
            if matches!(qualifier, "local" | "in") {
                body += &variable.notes();
            }
        }
        let name = format!("function{}", self.functions.len());
        let body = indent(&format!("{starts}{body}return {result};"));
        self.functions.push(format!(
            "{ty} {name}({}) {{\n{body}}}\n",
            parameters.join(", ")
        ));

        let call = format!("{name}({})", arguments.join(", "));
        let target = self
            .mention(Variable {
                storage: Storage::Second,
                ty,
            })
            .name();
        let template = match own.range(0..=4) {
            0 => format!("{target} = $b ? {call} : $T;"),
            1 => format!("if ($b && {call} != @(0)) note(5u);"),
            2 => format!("if ($b) {call}; {target} = {call};"),
            _ => format!("{target} = {call};"),
        };
        self.fill(&template, ty, &mut own)
    }
}
