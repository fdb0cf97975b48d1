//! Functions of whole vectors and matrices.

use super::{Term, common};
use crate::ir::Unary;

pub(crate) fn dot<'a>(a: Term<'a>, b: Term<'a>) -> Term<'a> {
    a.dot(b)
}

pub(crate) fn length(x: Term<'_>) -> Term<'_> {
    match x.count() {
        1 => x.abs(),
        _ => x.dot(x).sqrt(),
    }
}

pub(crate) fn distance<'a>(a: Term<'a>, b: Term<'a>) -> Term<'a> {
    length(a - b)
}

pub(crate) fn normalize(x: Term<'_>) -> Term<'_> {
    match x.count() {
        1 => common::sign(x),
        _ => x * x.dot(x).unary(Unary::InverseSqrt),
    }
}

pub(crate) fn cross<'a>(a: Term<'a>, b: Term<'a>) -> Term<'a> {
    let (next, last) = (&[1, 2, 0], &[2, 0, 1]);
    a.swizzle(next) * b.swizzle(last) - a.swizzle(last) * b.swizzle(next)
}

pub(crate) fn face_forward<'a>(
    normal: Term<'a>,
    incident: Term<'a>,
    reference: Term<'a>,
) -> Term<'a> {
    (-normal).unless(reference.dot(incident).below(0), normal)
}

pub(crate) fn reflect<'a>(incident: Term<'a>, normal: Term<'a>) -> Term<'a> {
    incident - normal * (normal.dot(incident) * 2)
}

pub(crate) fn refract<'a>(incident: Term<'a>, normal: Term<'a>, eta: Term<'a>) -> Term<'a> {
    let (cosine, one) = (normal.dot(incident), eta.like(1));
    let k = one - eta * eta * (one - cosine * cosine);
    (incident * eta - normal * (eta * cosine + k.sqrt())).unless(k.below(0), 0)
}

pub(crate) fn transpose(matrix: Term<'_>) -> Term<'_> {
    matrix.build(|b| b.transpose(matrix.id))
}

pub(crate) fn outer_product<'a>(column: Term<'a>, row: Term<'a>) -> Term<'a> {
    column.build(|b| b.outer_product(column.id, row.id))
}

/// The determinants of a square matrix's parts, each computed once. A part is a set of columns and
/// a set of rows, one bit for each.
struct Minors<'a> {
    matrix: Term<'a>,
    everything: u32,
    known: Vec<((u32, u32), Term<'a>)>,
}

impl<'a> Minors<'a> {
    fn of(matrix: Term<'a>) -> Self {
        Self {
            matrix,
            everything: (1 << matrix.count()) - 1,
            known: Vec::new(),
        }
    }

    /// Expands along the first of the columns.
    fn get(&mut self, columns: u32, rows: u32) -> Term<'a> {
        if let Some(&(_, minor)) = self.known.iter().find(|(key, _)| *key == (columns, rows)) {
            return minor;
        }
        let first = 1 << columns.trailing_zeros();
        let minor = if columns == first {
            self.matrix
                .at(columns.trailing_zeros())
                .at(rows.trailing_zeros())
        } else {
            let each_row = (0..4).map(|row| 1 << row).filter(|row| rows & row != 0);
            let products =
                each_row.map(|row| self.get(first, row) * self.get(columns ^ first, rows ^ row));
            let alternate = |(_, sum), (index, product)| match index % 2 {
                0 => (index, sum + product),
                _ => (index, sum - product),
            };
            products.enumerate().reduce(alternate).expect("a row").1
        };
        self.known.push(((columns, rows), minor));
        minor
    }

    fn determinant(&mut self) -> Term<'a> {
        self.get(self.everything, self.everything)
    }
}

pub(crate) fn determinant(matrix: Term<'_>) -> Term<'_> {
    Minors::of(matrix).determinant()
}

pub(crate) fn inverse(matrix: Term<'_>) -> Term<'_> {
    let mut minors = Minors::of(matrix);
    let (size, everything) = (matrix.count(), minors.everything);
    let determinant = minors.determinant();
    let reciprocal = determinant.like(1) / determinant;
    let scales = [reciprocal, -reciprocal];
    Term::from_fn(size, |column| {
        Term::from_fn(size, |row| {
            let minor = minors.get(everything ^ 1 << row, everything ^ 1 << column);
            minor * scales[(column + row) as usize % 2]
        })
    })
}
