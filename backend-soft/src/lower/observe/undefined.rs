//! Tests the operands of the operations that a language leaves undefined for some.

use isogfx_api::FindingKind;
use isogfx_lanes::Value;
use isogfx_shader::ir::{Binary, Constant, Domain, Op, Scalar, Type, ValueId};

use super::Timing;
use crate::check::{Number, merge_taints};
use crate::lower::Lowering;
use crate::lower::words::{self, Words};

/// One component of an operand.
#[derive(Clone)]
struct Operand {
    scalar: Scalar,
    words: Words,
    /// When a fault in it is reported.
    timing: Timing,
}

impl Lowering<'_> {
    /// The taints of an operation's result: none, one, or one for each component.
    pub(super) fn check_defined(&mut self, op: &Op, result: &Type) -> Words {
        let integer = result
            .scalar()
            .filter(|scalar| scalar.is_integer() && self.checks_glsl());
        match (op, integer) {
            (&Op::Binary(Binary::Pow, base, exponent), _) if self.observer().finds_faults => {
                self.check_power(base, exponent)
            }
            (&Op::Convert(value), Some(to)) if self.scalar_of(value).is_float() => {
                self.check_domain(Domain::Conversion(to), &[value], Timing::OnUse)
            }
            (&Op::Convert(value), None)
                if self.observer().finds_faults
                    && result.scalar().is_some_and(Scalar::is_integer) =>
            {
                self.check_number(value)
            }
            (&Op::Binary(op, left, right), Some(_)) if op.is_partial() => {
                let taints = self.check_domain(Domain::Integers(op), &[left, right], Timing::OnUse);
                match op {
                    Binary::ShiftLeft | Binary::ShiftRight => taints,
                    // SPIR-V leaves the whole division undefined, not only one component of it.
                    _ => Words::from_slice(&[merge_taints(self.b, &taints)]),
                }
            }
            _ => Words::new(),
        }
    }

    /// Tests the operands of what was folded, or of the built-in function that will give `result`.
    pub(super) fn observe_check(
        &mut self,
        domain: Domain,
        operands: &[ValueId],
        result: Option<ValueId>,
    ) {
        let applies = match domain {
            Domain::Integers(_) | Domain::Conversion(_) => self.checks_glsl(),
            _ => self.observer().finds_faults,
        };
        if applies {
            let taints = self.check_domain(
                domain,
                operands,
                result.map_or(Timing::Now, |_| Timing::OnUse),
            );
            if let (Some(result), Some(observer)) = (result, &mut self.observer) {
                observer.awaited.insert((self.frame.id, result), taints);
            }
        }
    }

    /// For a negative base, some GPUs give NaN and others multiply. They differ on `pow(0, 0)` too.
    fn check_power(&mut self, base: ValueId, exponent: ValueId) -> Words {
        let kind = FindingKind::UndefinedOperation;
        let (bases, exponents) = (self.value(base), self.value(exponent));
        let of_component = |(base, exponent)| {
            let (is_negative, is_zero) =
                (self.b.flt(base, Value::ZERO), self.b.feq(base, Value::ZERO));
            let is_not_positive = self.b.fle(exponent, Value::ZERO);
            let faults = [
                (
                    is_negative,
                    "the result of `pow` with a negative base is used",
                ),
                (
                    self.b.and(is_zero, is_not_positive),
                    "the result of `pow` of 0, to a power of 0 or less, is used",
                ),
            ];
            let possible = faults
                .into_iter()
                .filter(|&(fails, _)| fails != Value::ZERO);
            possible.fold(Value::ZERO, |taint, (fails, message)| {
                let origin = self.origin(kind, None, message);
                self.b.select(fails, origin, taint)
            })
        };
        bases.into_iter().zip(exponents).map(of_component).collect()
    }

    /// WGSL converts any number to the nearest integer that fits, but leaves a NaN open.
    fn check_number(&mut self, value: ValueId) -> Words {
        let mut components = self.components(value, Timing::OnUse);
        components.retain(|it| it.scalar.is_float());
        let check = |it: &Operand| {
            let fails = self.compare_operands(it, Binary::NotEqual, it);
            self.report_pair(fails, [it, it], |_, _| {
                "a NaN is converted to an integer".into()
            })
        };
        components.iter().map(check).collect()
    }

    /// Gives a taint for each component.
    fn check_domain(&mut self, domain: Domain, operands: &[ValueId], timing: Timing) -> Words {
        let firsts = self.components(operands[0], timing);
        let lasts = self.components(operands[operands.len() - 1], timing);
        let check = |(first, last)| match domain {
            Domain::Integers(op) => self.check_integers(op, first, last),
            Domain::Conversion(to) => self.check_conversion(first, to),
            Domain::Clamp => {
                let fails = self.compare_operands(last, Binary::Less, first);
                self.report_pair(fails, [first, last], |low, high| {
                    format!("the minimum of `clamp`, {low}, is above its maximum, {high}")
                })
            }
            Domain::Smoothstep => {
                let fails = self.compare_operands(last, Binary::LessEqual, first);
                self.report_pair(fails, [first, last], |low, high| {
                    format!(
                        "the first edge of `smoothstep`, {low}, is not below its second, {high}"
                    )
                })
            }
            Domain::DistinctEdges => {
                let fails = self.compare_operands(last, Binary::Equal, first);
                self.report_pair(fails, [first, last], |edge, _| {
                    format!("both edges of `smoothstep` are {edge}")
                })
            }
            Domain::BitField(bits) => self.check_bit_field(first, last, bits),
        };
        firsts.iter().zip(&lasts).map(check).collect()
    }

    fn check_bit_field(&mut self, offset: &Operand, width: &Operand, bits: u32) -> Value {
        let (start, count, limit) = (offset.words[0], width.words[0], self.b.uint(bits));
        // Read as unsigned, a negative number is too large, though a sum with it may not be.
        let (larger, end) = (self.b.umax(start, count), self.b.iadd(start, count));
        let largest = self.b.umax(larger, end);
        let fails = self.b.ult(limit, largest);
        self.report_pair(fails, [offset, width], move |offset, width| {
            format!("a field of {width} bits at offset {offset} does not fit in {bits} bits")
        })
    }

    fn check_integers(&mut self, op: Binary, left: &Operand, right: &Operand) -> Value {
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
        let report = |(fails, fault)| {
            self.report_pair(fails, [left, right], move |left, right| {
                format!("{left} {symbol} {right} {fault}")
            })
        };
        let taints: Words = faults.into_iter().map(report).collect();
        merge_taints(self.b, &taints)
    }

    fn report_pair(
        &mut self,
        fails: Value,
        operands: [&Operand; 2],
        describe: impl Fn(Number, Number) -> String + Send + Sync + 'static,
    ) -> Value {
        let scalars = operands.map(|operand| operand.scalar);
        self.report(
            (fails, operands[0].timing),
            FindingKind::UndefinedOperation,
            self.subject(None),
            &[&operands[0].words[..], &operands[1].words].concat(),
            move |numbers| {
                let mut words = numbers.into_iter();
                let [left, right] = scalars.map(|scalar| Number::read(scalar, &mut words));
                describe(left, right)
            },
        )
    }

    fn check_conversion(&mut self, float: &Operand, to: Scalar) -> Value {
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
            (fails, float.timing),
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
        )
    }

    /// The mask of a comparison with the constant that has these bits.
    fn compare(&mut self, operand: &Operand, op: Binary, bits: u64) -> Value {
        let constant = self.constant(&Constant::Scalar(bits), &Type::Scalar(operand.scalar));
        self.binary(op, operand.scalar, &operand.words, &constant, false)[0]
    }

    fn compare_operands(&mut self, left: &Operand, op: Binary, right: &Operand) -> Value {
        self.binary(op, left.scalar, &left.words, &right.words, false)[0]
    }

    fn components(&mut self, id: ValueId, timing: Timing) -> Vec<Operand> {
        // A half-precision float is held as an `f32`.
        let scalar = Some(self.scalar_of(id))
            .filter(|&scalar| scalar != Scalar::F16)
            .unwrap_or(Scalar::F32);
        self.value(id)
            .chunks(words::per_scalar(scalar))
            .map(|words| Operand {
                scalar,
                words: words.into(),
                timing,
            })
            .collect()
    }
}
