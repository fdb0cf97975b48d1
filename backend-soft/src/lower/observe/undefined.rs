//! Tests the operands of the operations that GLSL leaves undefined for some.

use isogfx_api::FindingKind;
use isogfx_lanes::Value;
use isogfx_shader::ir::{Binary, Constant, Domain, Op, Scalar, Type, ValueId};

use crate::check::Number;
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
                self.check_domain(Domain::Conversion(to), &[value]);
            }
            Op::Binary(op, left, right) if op.is_partial() => {
                self.check_domain(Domain::Integers(op), &[left, right]);
            }
            _ => {}
        }
    }

    pub(super) fn check_domain(&mut self, domain: Domain, operands: &[ValueId]) {
        let firsts = self.components(operands[0]);
        let lasts = self.components(operands[operands.len() - 1]);
        for (first, last) in firsts.iter().zip(&lasts) {
            match domain {
                Domain::Integers(op) => self.check_integers(op, first, last),
                Domain::Conversion(to) => self.check_conversion(first, to),
                Domain::Clamp => {
                    let fails = self.compare_operands(last, Binary::Less, first);
                    self.report_pair(fails, [first, last], |low, high| {
                        format!("the minimum of `clamp`, {low}, is above its maximum, {high}")
                    });
                }
                Domain::Smoothstep => {
                    let fails = self.compare_operands(last, Binary::LessEqual, first);
                    self.report_pair(fails, [first, last], |low, high| {
                        format!(
                            "the first edge of `smoothstep`, {low}, is not below its second, {high}"
                        )
                    });
                }
                Domain::BitField(bits) => self.check_bit_field(first, last, bits),
            }
        }
    }

    fn check_bit_field(&mut self, offset: &Operand, width: &Operand, bits: u32) {
        let (start, count, limit) = (offset.words[0], width.words[0], self.b.uint(bits));
        // Read as unsigned, a negative number is too large, though a sum with it may not be.
        let (larger, end) = (self.b.umax(start, count), self.b.iadd(start, count));
        let largest = self.b.umax(larger, end);
        let fails = self.b.ult(limit, largest);
        self.report_pair(fails, [offset, width], move |offset, width| {
            format!("a field of {width} bits at offset {offset} does not fit in {bits} bits")
        });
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
        for (fails, fault) in faults {
            self.report_pair(fails, [left, right], move |left, right| {
                format!("{left} {symbol} {right} {fault}")
            });
        }
    }

    fn report_pair(
        &mut self,
        fails: Value,
        operands: [&Operand; 2],
        describe: impl Fn(Number, Number) -> String + Send + Sync + 'static,
    ) {
        let scalars = operands.map(|operand| operand.scalar);
        self.report(
            fails,
            FindingKind::UndefinedOperation,
            self.subject(None),
            &[&operands[0].words[..], &operands[1].words].concat(),
            move |numbers| {
                let mut words = numbers.into_iter();
                let [left, right] = scalars.map(|scalar| Number::read(scalar, &mut words));
                describe(left, right)
            },
        );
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

    fn compare_operands(&mut self, left: &Operand, op: Binary, right: &Operand) -> Value {
        self.binary(op, left.scalar, &left.words, &right.words, false)[0]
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
