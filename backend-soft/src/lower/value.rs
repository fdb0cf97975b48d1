//! Computes the values of a function.

use isogfx_lanes::{Memory, Op, Value, WIDEST_ACCESS};
use isogfx_shader::ir::Binary::{Add, Multiply, Subtract};
use isogfx_shader::ir::{self, AtomicOp, AtomicTarget, Constant, Scalar, Step, Type, ValueId};

use super::variables::Home;
use super::words::{self, Words};
use super::{Lowering, arithmetic, bits};

/// A constant with more parts than this is indexed through a table.
const MAX_CONSTANT_CHOICES: u32 = 2;

impl Lowering<'_> {
    /// The words of a value that is in scope.
    pub(super) fn value(&mut self, id: ValueId) -> Words {
        let mut words = self.value_and_taints(id);
        if self.has_taints {
            words.truncate(words::count(self.ty(id)));
        }
        words
    }

    /// The words of a value, followed by its taints if it has any.
    pub(super) fn value_and_taints(&mut self, id: ValueId) -> Words {
        let value = self.frame.function.value(id);
        match &value.op {
            ir::Op::Constant(constant) => self.constant(constant, &value.ty),
            ir::Op::Parameter(position) => self.frame.arguments[*position as usize].clone(),
            _ => self.frame.values[id.index()].clone(),
        }
    }

    /// The one word of a 32-bit scalar.
    pub(super) fn word(&mut self, id: ValueId) -> Value {
        self.value(id)[0]
    }

    pub(super) fn word_or_zero(&mut self, id: Option<ValueId>) -> Value {
        id.map_or(Value::ZERO, |id| self.word(id))
    }

    pub(super) fn scalar_of(&self, id: ValueId) -> Scalar {
        self.ty(id).scalar().expect("an operand is made of scalars")
    }

    pub(super) fn constant(&mut self, constant: &Constant, ty: &Type) -> Words {
        let mut bits = Vec::new();
        words::flatten(constant, ty, &mut bits);
        bits.into_iter().map(|bits| self.b.uint(bits)).collect()
    }

    /// Runs a `Let`.
    pub(super) fn define(&mut self, id: ValueId) {
        let ir::Value {
            op,
            ty,
            precise,
            span,
            ..
        } = self.frame.function.value(id);
        self.span = *span;
        self.frame.values[id.index()] = match *op {
            ir::Op::Constant(_) | ir::Op::Parameter(_) | ir::Op::CallResult => return,
            ir::Op::Resource(global, element) => {
                let element = self.word_or_zero(element);
                Words::from_slice(&[self.b.uint(global.0), element])
            }
            ir::Op::Load(ref place) => self.load(place, ty),
            ir::Op::ArrayLength(ref place) => self.array_length(place),
            ir::Op::Compose(ref parts) => parts.iter().flat_map(|&part| self.value(part)).collect(),
            ir::Op::Extract(whole, part) => self.part(whole, Step::Constant(part), ty),
            ir::Op::Index(whole, index) => self.part(whole, Step::Dynamic(index), ty),
            ir::Op::Convert(a) => {
                let (from, to) = (self.scalar_of(a), self.scalar_of(id));
                self.each_component([a], |it, [a]| arithmetic::convert(it.b, from, to, a))
            }
            ir::Op::Bitcast(a) => {
                let (from, to, value) = (self.scalar_of(a), self.scalar_of(id), self.value(a));
                bits::bitcast(self.b, from, to, &value)
            }
            ir::Op::Unary(op, a) => {
                let scalar = self.scalar_of(a);
                self.each_component([a], |it, [a]| it.unary(op, scalar, a))
            }
            ir::Op::Binary(op, a, b) => {
                let scalar = self.scalar_of(a);
                let inner = [a, b].map(|operand| self.are_nested_half_sums(id, operand));
                self.each_component([a, b], |it, [a, b]| {
                    let (a, b) = (it.term(a, inner[0]), it.term(b, inner[1]));
                    it.binary(op, scalar, &a, &b, !precise)
                })
            }
            ir::Op::Fma(a, b, c) => {
                let (scalar, is_inner) = (self.scalar_of(a), self.are_nested_half_sums(id, c));
                self.each_component([a, b, c], |it, [a, b, c]| {
                    let c = it.term(c, is_inner);
                    arithmetic::fma(it.b, scalar, [a, b, &c])
                })
            }
            ir::Op::Select(condition, accept, reject) => self.each_component(
                [condition, accept, reject],
                |it, [condition, accept, reject]| {
                    let mut result = Words::from_slice(reject);
                    words::merge(it.b, condition[0], accept, &mut result);
                    result
                },
            ),
            ir::Op::Derivative {
                value,
                vertical,
                fine,
            } => {
                let words = self.value(value).into_iter();
                words
                    .map(|word| self.derivative(word, vertical, fine == Some(true)))
                    .collect()
            }
            ir::Op::Interpolate(ref place, point) => self.interpolate(place, point, ty),
            ir::Op::Sample(ref sample) => self.sample(sample, ty),
            ir::Op::QueryLod(ref sample) => self.query_lod(sample),
            ir::Op::Fetch(ref texel) => self.fetch(texel, ty),
            ir::Op::Query(image, query) => self.query(image, query, ty),
            ir::Op::Atomic(ref target, op, operand, _) => {
                let update = self.update(op, operand);
                match target {
                    // One thread runs all the lanes that reach a shared variable.
                    AtomicTarget::Place(place)
                        if matches!(op, AtomicOp::Load | AtomicOp::Store)
                            && matches!(self.home(place.root), Home::Memory(_)) =>
                    {
                        let found = self.load(place, ty);
                        if op == AtomicOp::Store {
                            self.store(place, ty, &update.operand);
                        }
                        found
                    }
                    AtomicTarget::Place(place) => self.atomic_on_place(place, update),
                    AtomicTarget::Texel(texel) => self.atomic_on_texel(texel, update, ty),
                }
            }
            ir::Op::Subgroup(operation) => self.subgroup(operation),
        };
        self.vary(id);
    }

    /// Whether a value and its addend are both multiply-adds of 16-bit floats that may be fused. Only
    /// the outer one is then rounded to 16 bits, which takes several times as long as the arithmetic.
    fn are_nested_half_sums(&self, outer: ValueId, addend: ValueId) -> bool {
        let fusable = |id| Some(self.frame.function.value(id)).filter(|it| !it.precise);
        let is_product =
            |id| fusable(id).is_some_and(|it| matches!(it.op, ir::Op::Binary(Multiply, ..)));
        let is_multiply_add = |id| {
            fusable(id).is_some_and(|it| match it.op {
                ir::Op::Fma(..) => true,
                ir::Op::Binary(Add | Subtract, a, b) => is_product(a) || is_product(b),
                _ => false,
            })
        };
        self.scalar_of(addend) == Scalar::F16 && is_multiply_add(outer) && is_multiply_add(addend)
    }

    /// An operand's words. Those of an inner sum are as they were before it was rounded.
    fn term(&self, words: &[Value], is_inner: bool) -> Words {
        let unrounded = |word| self.b.operands(word, Op::RoundHalf).filter(|_| is_inner);
        (words.iter())
            .map(|&word| unrounded(word).map_or(word, |it| it[0]))
            .collect()
    }

    /// Applies `operation` to each component of the first operand, with the others' words for it.
    pub(super) fn each_component<const N: usize>(
        &mut self,
        operands: [ValueId; N],
        mut operation: impl FnMut(&mut Self, [&[Value]; N]) -> Words,
    ) -> Words {
        let width = self.ty(operands[0]).width().map_or(1, usize::from);
        let operands = operands.map(|operand| self.value(operand));
        let mut result = Words::new();
        for component in 0..width {
            let parts = operands
                .each_ref()
                .map(|it| &it[component * it.len() / width..][..it.len() / width]);
            result.extend(operation(self, parts));
        }
        result
    }

    /// A direct part, of type `ty`, of a composite value.
    fn part(&mut self, whole: ValueId, step: Step, ty: &Type) -> Words {
        let size = words::count(ty);
        if let Some((table, address)) = self.look_up(whole, step) {
            return self.b.load_words(table, address, size);
        }
        let value = self.value(whole);
        let choices = self.choices(self.ty(whole).clone(), &[step]);
        self.pick(&choices, size, |_, word| value[word])
    }

    /// Where a part of a value is in a table, if an index that varies has chosen it from a constant.
    fn look_up(&mut self, whole: ValueId, step: Step) -> Option<(Memory, Value)> {
        let (ty, index) = (self.ty(whole), self.index_of(step));
        let (count, part) = (ty.part_count().unwrap_or(0), self.b.constant(index));
        // Parts of a small row are all loaded with it.
        let row = match self.frame.function.value(whole).op {
            _ if words::count(ty) <= WIDEST_ACCESS => None,
            ir::Op::Extract(outer, part) => self.look_up(outer, Step::Constant(part)),
            ir::Op::Index(outer, index) => self.look_up(outer, Step::Dynamic(index)),
            _ => None,
        };
        let (table, start) = match row {
            Some(row) => row,
            None if part.is_some() || count <= MAX_CONSTANT_CHOICES => return None,
            None => {
                let words = self.value(whole).into_iter();
                let words: Vec<_> = words.map(|it| self.b.constant(it)).collect::<Option<_>>()?;
                (self.b.table(&words), Value::ZERO)
            }
        };
        let offset = match part.filter(|&part| part < count) {
            Some(part) => self.b.uint(words::offset_of(ty, part) as u32),
            None => (self.b).with(Op::IMul, index, words::offset_of(ty, 1) as u32),
        };
        let (address, in_range) = (self.b.iadd(start, offset), self.in_range(index, count));
        Some((table, self.b.guarded(address, in_range)))
    }

    fn derivative(&mut self, value: Value, vertical: bool, fine: bool) -> Value {
        let b = &mut *self.b;
        match vertical {
            false => {
                let row = if fine { value } else { b.quad_top(value) };
                let (right, left) = (b.quad_right(row), b.quad_left(row));
                b.fsub(right, left)
            }
            true => {
                let column = if fine { value } else { b.quad_left(value) };
                let (bottom, top) = (b.quad_bottom(column), b.quad_top(column));
                b.fsub(bottom, top)
            }
        }
    }
}
