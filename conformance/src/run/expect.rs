//! Checks a buffer's bytes against an `EXPECT`. An `Err` says what was wanted and what was found.

use std::cmp::Ordering;

use isogfx_compare::{Field, Number};

use crate::script::{Buffer, ColourProbe, Comparator, Likeness, Margin};

/// How near a float must be to pass a plain `EQ`.
const PLAIN_FLOAT_MARGIN: Margin = Margin::Percent(1e-6);

/// How many of a line's values a message shows.
const SHOWN_VALUES: usize = 16;

impl Margin {
    /// Whether `value` is this near to `reference`, of which a percentage is taken.
    fn admits(self, value: f64, reference: f64) -> bool {
        let most = match self {
            Self::Absolute(amount) => amount,
            Self::Percent(percent) => percent / 100.0 * reference.abs(),
        };
        let distance = (value - reference).abs();
        value == reference
            || (distance.is_finite() && distance <= most)
            || (value.is_nan() && reference.is_nan())
    }
}

impl Comparator {
    fn holds(self, actual: Number, wanted: Number) -> bool {
        let order = match (actual, wanted) {
            (Number::Integer(actual), Number::Integer(wanted)) => Some(actual.cmp(&wanted)),
            _ => actual.to_f64().partial_cmp(&wanted.to_f64()),
        };
        match self {
            Self::Equal if matches!(actual, Number::Integer(_)) => order == Some(Ordering::Equal),
            Self::Equal => Self::Within(PLAIN_FLOAT_MARGIN).holds(actual, wanted),
            Self::Within(margin) => margin.admits(actual.to_f64(), wanted.to_f64()),
            Self::NotEqual => !Self::Equal.holds(actual, wanted),
            Self::Less => order.is_some_and(Ordering::is_lt),
            Self::LessOrEqual => order.is_some_and(Ordering::is_le),
            Self::Greater => order.is_some_and(Ordering::is_gt),
            Self::GreaterOrEqual => order.is_some_and(Ordering::is_ge),
        }
    }

    fn describe(self, values: &str) -> String {
        match self {
            Self::Equal => values.to_owned(),
            Self::Within(Margin::Absolute(amount)) => format!("{values} within {amount}"),
            Self::Within(Margin::Percent(percent)) => format!("{values} within {percent}%"),
            Self::NotEqual => format!("anything but {values}"),
            Self::Less => format!("less than {values}"),
            Self::LessOrEqual => format!("at most {values}"),
            Self::Greater => format!("more than {values}"),
            Self::GreaterOrEqual => format!("at least {values}"),
        }
    }
}

/// A script's number in the type that it is compared in. Halves are compared as floats.
fn in_type_of(field: Field, value: Number) -> Number {
    let bits = if field.is_float() {
        field.bits.max(32)
    } else {
        field.bits
    };
    let field = Field { bits, ..field };
    field.decode(field.encode(value))
}

pub(super) fn values(
    buffer: &Buffer,
    bytes: &[u8],
    offset: usize,
    comparator: Comparator,
    wanted: &[Number],
) -> Result<(), String> {
    let (name, element) = (&buffer.name, &buffer.element);
    let end = offset + wanted.len().div_ceil(element.values.len()) * element.size;
    let Some(bytes) = bytes.get(offset..end) else {
        return Err(format!(
            "`{name}` has {} bytes, and this reads up to {end}",
            bytes.len()
        ));
    };
    let fields = bytes.chunks(element.size).flat_map(|bytes| {
        element
            .values
            .iter()
            .map(move |&field| (field, field.load(bytes)))
    });
    let rows: Vec<_> = fields
        .zip(wanted)
        .map(|((field, actual), &wanted)| (field, actual, in_type_of(field, wanted)))
        .collect();
    let Some(first) = rows.iter().position(|row| !comparator.holds(row.1, row.2)) else {
        return Ok(());
    };
    let byte = offset + first / element.values.len() * element.size + rows[first].0.first_bit / 8;
    let shown = &rows[first / SHOWN_VALUES * SHOWN_VALUES..];
    let (wanted, actual): (Vec<_>, Vec<_>) = shown
        .iter()
        .take(SHOWN_VALUES)
        .map(|&(field, actual, wanted)| (field.show(wanted), field.show(actual)))
        .unzip();
    Err(format!(
        "`{name}` differs at byte {byte}: wanted {}, actual {}",
        comparator.describe(&wanted.join(" ")),
        actual.join(" ")
    ))
}

pub(super) fn colour(buffer: &Buffer, bytes: &[u8], probe: &ColourProbe) -> Result<(), String> {
    let (name, element) = (&buffer.name, &buffer.element);
    let shape = buffer
        .image
        .map_or([buffer.count as u32, 1, 1], |shape| shape.size);
    // The rows of a layer or slice follow those of the one before.
    let (width, height) = (shape[0] as usize, shape[1] as usize * shape[2] as usize);
    let [[left, top], [columns, rows]] =
        [probe.position, probe.size].map(|xy| xy.map(|n| n as usize));
    if left + columns > width || top + rows > height {
        return Err(format!(
            "the rectangle is not inside `{name}`, which is {width}x{height}"
        ));
    }
    let channels = || element.colour.iter().zip(&probe.colour).zip(probe.margins);
    let passes = |texel: &[u8]| {
        channels().all(|((field, &wanted), margin)| {
            let wanted = f64::from(f32::from(wanted) / 255.0);
            field.is_none_or(|field| margin.admits(wanted, field.load_as_shader(texel)))
        })
    };

    // Most pictures repeat themselves, so a row or a texel like the last that passed is not decoded.
    let (mut passed_row, mut passed_texel): (&[u8], &[u8]) = (&[], &[]);
    let (mut first, mut failures) = (None, 0);
    for y in top..top + rows {
        let row = &bytes[(y * width + left) * element.size..][..columns * element.size];
        if row == passed_row {
            continue;
        }
        let failures_before = failures;
        for (x, texel) in (left..).zip(row.chunks_exact(element.size)) {
            if texel == passed_texel || passes(texel) {
                passed_texel = texel;
            } else {
                first.get_or_insert((x, y, texel));
                failures += 1;
            }
        }
        if failures == failures_before {
            passed_row = row;
        }
    }
    let Some((x, y, texel)) = first else {
        return Ok(());
    };
    let (wanted, actual): (Vec<_>, Vec<_>) = channels()
        .filter_map(|((field, wanted), _)| {
            let actual = ((*field)?.load_as_shader(texel) * 255.0 * 100.0).round() / 100.0;
            Some((wanted.to_string(), actual.to_string()))
        })
        .unzip();
    Err(format!(
        "`{name}` differs at ({x}, {y}): wanted {}, actual {} ({failures} of {} pixels differ)",
        wanted.join(" "),
        actual.join(" "),
        columns * rows
    ))
}

pub(super) fn like(
    [actual, wanted]: [&Buffer; 2],
    bytes: [&[u8]; 2],
    likeness: Likeness,
) -> Result<(), String> {
    let names = format!("`{}` and `{}`", actual.name, wanted.name);
    if actual.element.values != wanted.element.values || bytes[0].len() != bytes[1].len() {
        return Err(format!("{names} have different types or sizes"));
    }
    let (measure, most, found) = match likeness {
        _ if bytes[0] == bytes[1] => return Ok(()),
        Likeness::SameBytes => return Err(first_difference(&names, actual, bytes)),
        Likeness::Rmse(most) => ("root mean square error", most, rmse(actual, bytes)),
        Likeness::HistogramDistance(most) => {
            if actual.element.values.iter().any(|field| field.bits != 8) {
                return Err(format!("{names} need 8-bit channels for a histogram"));
            }
            (
                "histogram distance",
                most,
                histogram_distance(actual, bytes),
            )
        }
    };
    match found <= most {
        true => Ok(()),
        false => Err(format!(
            "{measure} of {names}: wanted at most {}, actual {found}",
            most as f32
        )),
    }
}

fn first_difference(names: &str, buffer: &Buffer, [actual, wanted]: [&[u8]; 2]) -> String {
    let size = buffer.element.size;
    let pairs = actual.chunks_exact(size).zip(wanted.chunks_exact(size));
    let mut different = pairs
        .enumerate()
        .filter(|(_, (actual, wanted))| actual != wanted);
    let Some((index, (actual, wanted))) = different.next() else {
        return format!("{names} differ in their stencil values");
    };
    let [actual, wanted] = [actual, wanted].map(|element| buffer.element.show(element));
    format!(
        "{names} differ at byte {}: wanted {wanted}, actual {actual} ({} of {} elements differ)",
        index * size,
        different.count() + 1,
        buffer.count
    )
}

fn rmse(buffer: &Buffer, bytes: [&[u8]; 2]) -> f64 {
    let element = &buffer.element;
    let [first, second] = bytes.map(|bytes| bytes.chunks_exact(element.size).take(buffer.count));
    let mut sum = 0.0;
    for (a, b) in first.zip(second).filter(|(a, b)| a != b) {
        for field in &element.values {
            let difference = field.load(a).to_f64() - field.load(b).to_f64();
            sum += difference * difference;
        }
    }
    (sum / (buffer.count * element.values.len()) as f64).sqrt()
}

/// The earth mover's distance of the worst channel, from 0 to 1.
fn histogram_distance(buffer: &Buffer, bytes: [&[u8]; 2]) -> f64 {
    let distances = buffer.element.values.iter().map(|field| {
        let mut surplus = [0_i64; 256];
        for (bytes, sign) in bytes.into_iter().zip([1, -1]) {
            for &value in bytes
                .iter()
                .skip(field.first_bit / 8)
                .step_by(buffer.element.size)
            {
                surplus[usize::from(value)] += sign;
            }
        }
        let (mut carried, mut moved) = (0, 0);
        for bin in surplus {
            carried += bin;
            moved += carried.abs();
        }
        moved as f64 / (256 * buffer.count) as f64
    });
    distances.fold(0.0, f64::max)
}
