//! Expressions, which have no side effects.
//!
//! Each comes from a template, in which `@` is the name of its type and these are operands:
//!
//! | Hole | Type |
//! |---|---|
//! | `$T` | its own |
//! | `$S` | one of its components |
//! | `$B`, `$I` | as many `bool`s or `int`s as it has components |
//! | `$b`, `$i`, `$u` | `bool`, `int`, `uint` |
//! | `$N` | as many numbers as it has components, of one type for the whole template |
//! | `$V` | any, but one for the whole template |

use isogfx_shader::ir::Scalar;

use super::{Dice, Program, Type, variable::from_integers};

const ANY: &[&str] = &["($b ? $T : $T)", "mix($T, $T, $B)", "@($S)"];

const INTEGER: &[&str] = &[
    "($T + $T)",
    "($T - $T)",
    "($T * $T)",
    "($T * $S)",
    "($T / ($T & @(63) | @(1)))",
    "(($T & @(127)) % ($T & @(15) | @(1)))",
    "($T & $T)",
    "($T | $T)",
    "($T ^ $T)",
    "(~$T)",
    "(-$T)",
    "($T << ($u & 7u))",
    "($T >> ($T & @(7)))",
    "min($T, $T)",
    "max($T, $S)",
    "clamp($T, @(3), @(90))",
];

const SIGNED: &[&str] = &["abs($T)", "sign($T)"];

const WORD: &[&str] = &[
    "($T << ($T & @(31)))",
    "($T >> ($i & 31))",
    "($T / @(7))",
    "@(bitCount($T))",
    "@(findLSB($T))",
    "@(findMSB($T))",
    "bitfieldReverse($T)",
    "bitfieldExtract($T, $i & 15, ($i & 15) + 1)",
    "bitfieldInsert($T, $T, $i & 15, $i & 15)",
    "@(packHalf2x16(vec2($i & 1023, $u & 255u)))",
    "@(floatBitsToInt(float($i >> 8)))",
];

const LONG: &[&str] = &[
    "($T << ($u & 63u))",
    "($T >> ($u & 63u))",
    "($T / ($T >> 20 & ~(@(1) << 63) | @(1)))",
];

/// With operands on the grid of `FIT`, each of these is exact even in half precision.
const FLOAT: &[&str] = &[
    "@(FIT($T + $T))",
    "@(FIT($T - $S))",
    "@(FIT($T * $T))",
    "@(FIT($T * $T + $T))",
    "@(FIT(fma($T, $T, $T)))",
    "@(FIT(dot($T, $T)))",
    "@(FIT(mix($T, $T, @(0.25))))",
    "@(FIT(mod($T, @(2))))",
    "@(FIT(ldexp($T, $I & 3)))",
    "(-$T)",
    "abs($T)",
    "sign($T)",
    "floor($T)",
    "ceil($T)",
    "trunc($T)",
    "roundEven($T)",
    "fract($T)",
    "min($T, $T)",
    "max($T, $S)",
    "clamp($T, @(-1.5), @(2.25))",
    "step($T, $T)",
    "faceforward($T, $T, $T)",
];

const FLOAT_VECTOR: &[&str] = &[
    "@(FIT(outerProduct($T, $T)[$u & 1u]))",
    "@(FIT(transpose(outerProduct($T, $T)) * sign($T)))",
    "@(FIT(sign($T) * outerProduct($T, $T)))",
];

const BOOL: &[&str] = &[
    "($N < $N)",
    "($N >= $N)",
    "($N > $N)",
    "($N <= $N)",
    "($T && $T)",
    "($T || $T)",
    "($T ^^ $T)",
    "(!$T)",
    "($V == $V)",
    "($V != $V)",
    "any(bvec2($T, $T))",
    "all(bvec3($T, $T, $T))",
];

const BOOL_VECTOR: &[&str] = &[
    "lessThan($N, $N)",
    "greaterThanEqual($N, $N)",
    "equal($N, $N)",
    "notEqual($T, $T)",
    "not($T)",
];

fn templates(ty: Type) -> Vec<&'static str> {
    let Type { scalar, width } = ty;
    let tables = [
        (ANY, true),
        (INTEGER, scalar.is_integer()),
        (SIGNED, scalar.is_signed()),
        (WORD, scalar.is_integer() && scalar.size() == 4),
        (LONG, scalar.is_integer() && scalar.size() == 8),
        (FLOAT, scalar.is_float()),
        (FLOAT_VECTOR, scalar.is_float() && width > 1),
        (BOOL, scalar == Scalar::Bool && width == 1),
        (BOOL_VECTOR, scalar == Scalar::Bool && width > 1),
    ];
    tables
        .iter()
        .filter(|table| table.1)
        .flat_map(|table| table.0.iter().copied())
        .collect()
}

impl Program {
    /// One operation, whose operands come from the parts of `dice` or else are leaves.
    pub(super) fn expression(&mut self, ty: Type, dice: &mut Dice<'_>) -> String {
        if dice.one_in(6) {
            let from = dice.pick(&self.palette);
            return convert(&self.operand(from, dice), from, ty, dice);
        }
        let template = dice.pick(&templates(ty));
        self.fill(template, ty, dice)
    }

    pub(super) fn fill(&mut self, template: &str, ty: Type, dice: &mut Dice<'_>) -> String {
        let other = dice.pick(&self.palette);
        let number = if other.scalar == Scalar::Bool {
            Scalar::I32
        } else {
            other.scalar
        };
        let template = template.replace('@', &ty.to_string());
        let mut pieces = template.split('$');
        let mut text = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let (hole, rest) = piece.split_at(1);
            let wanted = match hole {
                "S" => ty.component(),
                "B" => ty.with(Scalar::Bool),
                "I" => ty.with(Scalar::I32),
                "N" => ty.with(number),
                "V" => other,
                "b" => Type::new(Scalar::Bool, 1),
                "i" => Type::new(Scalar::I32, 1),
                "u" => Type::new(Scalar::U32, 1),
                _ => ty,
            };
            text += &self.operand(wanted, dice);
            text += rest;
        }
        text
    }

    fn operand(&mut self, ty: Type, dice: &mut Dice<'_>) -> String {
        let mut own = dice.aside();
        match dice.next_part() {
            Some(mut part) => self.expression(ty, &mut part),
            None => self.leaf(ty, &mut own),
        }
    }

    fn leaf(&mut self, ty: Type, dice: &mut Dice<'_>) -> String {
        let integers = ty.with(Scalar::I32);
        match dice.range(0..=7) {
            0 => from_integers(
                ty,
                &format!("{integers}({})", dice.bits() as i32 >> dice.range(1..=30)),
            ),
            1 => from_integers(ty, &format!("{integers}({})", self.index(dice))),
            _ if self.palette.contains(&ty) => self.place(ty, dice),
            _ => {
                let from = dice.pick(&self.palette);
                convert(&self.place(from, dice), from, ty, dice)
            }
        }
    }
}

/// A value of any type, from one of any other.
fn convert(value: &str, from: Type, to: Type, dice: &mut Dice<'_>) -> String {
    let pattern: String = (0..to.width)
        .map(|_| ['x', 'y', 'z', 'w'][dice.range(0..=from.width - 1) as usize])
        .collect();
    let value = match (from.width, to.width) {
        (1, _) => format!("{}({value})", to.with(from.scalar)),
        _ => format!("{value}.{pattern}"),
    };
    if from.scalar.is_float() == to.scalar.is_float() && to.scalar != Scalar::Bool {
        return format!("{to}({value})");
    }
    from_integers(to, &format!("{}({value})", to.with(Scalar::I32)))
}
