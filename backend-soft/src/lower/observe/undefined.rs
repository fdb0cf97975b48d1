//! Tests the operands of the operations that GLSL leaves undefined for some.

use isogfx_api::FindingKind;
use isogfx_shader::ir::{Binary, Constant, Op, Scalar, Type, ValueId};

use crate::check::Number;
use crate::lane::Value;
use crate::lower::Lowering;
use crate::lower::words::{self, Words};

/// One component of an operand.
#[derive(Clone)]
struct Operand {
    scalar: Scalar,
    words: Words,
}

impl Lowering<'_> {
    pub(super) fn check_defined(&mut self, op: &Op, result: &Type) {
        let Some(to) = result.scalar().filter(|scalar| scalar.is_integer()) else {
            return;
        };
        match *op {
            Op::Convert(value) if self.scalar_of(value).is_float() => {
                for operand in self.components(value) {
                    self.check_conversion(&operand, to);
                }
            }
            Op::Binary(
                op @ (Binary::Divide | Binary::Remainder | Binary::ShiftLeft | Binary::ShiftRight),
                left,
                right,
            ) => {
                for (left, right) in self.components(left).iter().zip(&self.components(right)) {
                    self.check_integers(op, left, right);
                }
            }
            _ => {}
        }
    }

    fn check_integers(&mut self, op: Binary, left: &Operand, right: &Operand) {
        let (bits, is_signed) = (u64::from(left.scalar.size()) * 8, left.scalar.is_signed());
        let mut faults = Vec::new();
        let symbol = match op {
            Binary::Divide => "/",
            Binary::Remainder => "%",
            Binary::ShiftLeft => "<<",
            _ => ">>",
        };
        if matches!(op, Binary::ShiftLeft | Binary::ShiftRight) {
            let fits = self.compare(right, Binary::Less, bits);
            faults.push((
                self.b.not(fits),
                format!("shifts by more than {} bits", bits - 1),
            ));
        } else {
            faults.push((
                self.compare(right, Binary::Equal, 0),
                "divides by zero".to_owned(),
            ));
        }
        if op == Binary::Remainder && is_signed {
            let [first, second] =
                [left, right].map(|operand| self.compare(operand, Binary::Less, 0));
            faults.push((
                self.b.or(first, second),
                "has a negative operand".to_owned(),
            ));
        }
        if op == Binary::Divide && is_signed {
            let lowest = self.compare(left, Binary::Equal, 1 << (bits - 1));
            let minus_one = self.compare(right, Binary::Equal, u64::MAX >> (64 - bits));
            faults.push((self.b.and(lowest, minus_one), "overflows".to_owned()));
        }
        let (scalars, numbers) = (
            [left.scalar, right.scalar],
            [&left.words[..], &right.words].concat(),
        );
        for (fails, fault) in faults {
            self.report(
                fails,
                FindingKind::UndefinedOperation,
                self.subject(None),
                &numbers,
                move |numbers| {
                    let mut words = numbers.into_iter();
                    let [left, right] = scalars.map(|scalar| Number::read(scalar, &mut words));
                    format!("{left} {symbol} {right} {fault}")
                },
            );
        }
    }

    fn check_conversion(&mut self, float: &Operand, to: Scalar) {
        let bits = to.size() * 8;
        let (lowest, end): (i128, i128) = match to.is_signed() {
            true => (-1 << (bits - 1), 1 << (bits - 1)),
            false => (0, 1 << bits),
        };
        // The highest float that rounds toward zero to less than the lowest integer, and the lowest
        // that is too high.
        let [below, above] = match float.scalar {
            Scalar::F64 => [
                ((lowest - 1) as f64).min((lowest as f64).next_down()),
                end as f64,
            ]
            .map(f64::to_bits),
            _ => [
                ((lowest - 1) as f32).min((lowest as f32).next_down()),
                end as f32,
            ]
            .map(|it| it.to_bits().into()),
        };
        let (too_low, low_enough) = (
            self.compare(float, Binary::LessEqual, below),
            self.compare(float, Binary::Less, above),
        );
        let fits = self.b.and_not(low_enough, too_low);
        let (fails, scalar) = (self.b.not(fits), float.scalar);
        self.report(
            fails,
            FindingKind::UndefinedOperation,
            self.subject(None),
            &float.words,
            move |numbers| {
                let value = Number::read(scalar, &mut numbers.into_iter());
                format!(
                    "{value} is converted to an integer that holds only {lowest} to {}",
                    end - 1
                )
            },
        );
    }

    /// The mask of a comparison with the constant that has these bits.
    fn compare(&mut self, operand: &Operand, op: Binary, bits: u64) -> Value {
        let constant = self.constant(&Constant::Scalar(bits), &Type::Scalar(operand.scalar));
        self.binary(op, operand.scalar, &operand.words, &constant, false)[0]
    }

    fn components(&mut self, id: ValueId) -> Vec<Operand> {
        // A half-precision float is held as an `f32`.
        let scalar = Some(self.scalar_of(id))
            .filter(|&scalar| scalar != Scalar::F16)
            .unwrap_or(Scalar::F32);
        self.value(id)
            .chunks(words::per_scalar(scalar))
            .map(|words| Operand {
                scalar,
                words: words.into(),
            })
            .collect()
    }
}
