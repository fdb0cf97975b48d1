//! `STRUCT`, `BUFFER` and `IMAGE`.

use std::io::Cursor;

use isogfx_api::Dimension;
use isogfx_compare::{Element, Field, Number, Picture};

use super::Parser;
use crate::script::{
    Buffer, BufferId, Initial, MAX_BUFFER_SIZE, Shape,
    lexer::{Lexer, Result, parse_number},
};

/// The most numbers in one struct, which nesting could otherwise multiply without bound.
const MAX_STRUCT_VALUES: usize = 1 << 16;

/// A `STRUCT`, laid out by both rules.
pub(super) struct Struct {
    std430: Element,
    /// Offsets that suit std430 may overlap here, which matters only if it is used.
    std140: Result<Element>,
}

impl<'a> Parser<'a> {
    pub(super) fn parse_struct(&mut self) -> Result<()> {
        let name = self.structs.fresh(&mut self.lexer)?;
        let start = self.lexer;
        let std140 = self.struct_body(true);
        self.lexer = start;
        let std430 = self.struct_body(false)?;
        self.structs.declare(name, Struct { std430, std140 });
        Ok(())
    }

    fn struct_body(&mut self, std140: bool) -> Result<Element> {
        let start = self.lexer.line();
        let stride = self.lexer.integer_after("STRIDE")?;
        self.lexer.end_statement()?;
        let mut element = Element::empty_struct();
        while let Some(type_name) = self.lexer.next_in_block(start)? {
            let member = self.element(type_name, std140)?;
            self.lexer.word("the member's name")?;
            self.append_member(&mut element, member, type_name)?;
        }
        if element.values.is_empty() {
            return Err(self.lexer.error("a struct needs a member"));
        }
        if std140 {
            element.alignment = element.alignment.max(16);
        }
        let padded = element.size.next_multiple_of(element.alignment);
        element.size = stride.map_or(padded, |stride| stride as usize);
        if element.size < element.unpadded_size() {
            let message = format!("the members take {} bytes", element.unpadded_size());
            return Err(self
                .lexer
                .error(message + ", which is more than the STRIDE"));
        }
        Ok(element)
    }

    fn append_member(&mut self, to: &mut Element, mut member: Element, ty: &str) -> Result<()> {
        let mut offset = to.size.next_multiple_of(member.alignment);
        while let Some(option) = self.lexer.try_word() {
            let bytes = self.lexer.integer()? as usize;
            match option {
                "OFFSET" => offset = bytes,
                // The only arrays are unsized ones, of which a struct holds one element.
                "ARRAY_STRIDE" if ty.ends_with("[]") => {}
                "MATRIX_STRIDE" if ty.starts_with("mat") => {
                    member = restride(&member, ty, bytes)
                        .ok_or_else(|| self.lexer.error("a column is longer than this stride"))?;
                }
                _ => {
                    return Err(self
                        .lexer
                        .error(format!("`{option}` does not apply to `{ty}`")));
                }
            }
        }
        if offset < to.unpadded_size() {
            return Err(self
                .lexer
                .error(format!("offset {offset} is inside the member before")));
        }
        to.append(&member, offset);
        if to.values.len() > MAX_STRUCT_VALUES || to.size as u64 > MAX_BUFFER_SIZE {
            return Err(self.lexer.error("this struct is too large"));
        }
        // A scalar may follow in the padding of a three-component vector.
        if member.format.is_some() && !ty.ends_with("[]") {
            to.size = to.unpadded_size();
        }
        Ok(())
    }

    pub(super) fn element(&self, name: &str, std140: bool) -> Result<Element> {
        if let Some(declared) = self.structs.get(name) {
            return if std140 {
                declared.std140.clone()
            } else {
                Ok(declared.std430.clone())
            };
        }
        crate::type_name::named(name, std140).ok_or_else(|| {
            self.lexer
                .error(format!("`{name}` is no data type or format"))
        })
    }

    /// Reads either command: an `IMAGE` is a `BUFFER` with a shape.
    pub(super) fn parse_buffer(&mut self, is_image: bool) -> Result<()> {
        let name = self.buffer_ids.fresh(&mut self.lexer)?;
        let mut options = Options::default();
        while options.parse_one(&mut self.lexer)? {}
        let type_name = options
            .type_name
            .ok_or_else(|| self.lexer.expected("`DATA_TYPE` or `FORMAT`"))?;
        let mut buffer = self.new_buffer(name, self.element(type_name, options.std140)?);
        buffer.mip_levels = options.mip_levels.unwrap_or(1);
        buffer.samples = options.samples.unwrap_or(1);
        if is_image || options.sides[0].is_some() {
            buffer.reshape(options.shape(&self.lexer)?, self.lexer.line())?;
        } else if let Some(count) = options.count {
            buffer.resize(count.into(), self.lexer.line())?;
        }
        self.parse_initializer(&mut buffer)?;
        self.add_buffer(name, buffer);
        Ok(())
    }

    pub(super) fn add_buffer(&mut self, name: &'a str, buffer: Buffer) -> BufferId {
        let id = self.script.buffers.len();
        self.buffer_ids.declare(name, id);
        self.script.buffers.push(buffer);
        id
    }

    pub(super) fn new_buffer(&self, name: &str, element: Element) -> Buffer {
        Buffer {
            name: name.to_owned(),
            line: self.lexer.line(),
            element,
            count: 0,
            image: None,
            mip_levels: 1,
            samples: 1,
            initial: Initial::Zero,
        }
    }

    fn parse_initializer(&mut self, buffer: &mut Buffer) -> Result<()> {
        let values = &buffer.element.values;
        if self.lexer.eat("FILL") {
            let value = self.lexer.number()?;
            let mut element = vec![0; buffer.element.size];
            for &field in values {
                field.store(&mut element, checked(&self.lexer, field, value)?);
            }
            if element.iter().any(|&byte| byte != 0) {
                buffer.initial = Initial::Repeated(element);
            }
        } else if self.lexer.eat("SERIES_FROM") {
            let (from, step) = (
                self.lexer.number()?,
                self.lexer.keyword("INC_BY")?.number()?,
            );
            let [field] = values[..] else {
                return Err(self.lexer.error("a series needs a scalar type"));
            };
            let (from, step) = (
                checked(&self.lexer, field, from)?,
                checked(&self.lexer, field, step)?,
            );
            buffer.initial = Initial::Series { from, step };
        } else if self.lexer.eat("DATA") {
            let bytes = parse_data(&mut self.lexer, &buffer.element, true)?;
            self.fill(buffer, bytes)?;
        } else if self.lexer.eat("FILE") {
            self.load_file(buffer)?;
        }
        Ok(())
    }

    fn fill(&self, buffer: &mut Buffer, bytes: Vec<u8>) -> Result<()> {
        let count = bytes.len() / buffer.element.size;
        if buffer.image.is_some() && count != buffer.count {
            let message = format!("the image has {} texels and data for {count}", buffer.count);
            return Err(self.lexer.error(message));
        }
        buffer.initial = Initial::Bytes(bytes);
        buffer.resize(count as u64, self.lexer.line())
    }

    fn load_file(&mut self, buffer: &mut Buffer) -> Result<()> {
        let kind = self
            .lexer
            .take(|word| ["TEXT", "BINARY", "PNG"].contains(&word).then_some(word));
        let name = self.lexer.word("a file name")?;
        let path = self.beside_script(name);
        let refuse = |cause: &dyn std::fmt::Display| self.lexer.error(format!("{name}: {cause}"));
        let bytes = match kind {
            Some("TEXT") => {
                let text = crate::script::read_text(&path).map_err(|error| refuse(&error))?;
                parse_data(&mut Lexer::new(&text), &buffer.element, false)
                    .map_err(|error| refuse(&error))?
            }
            Some("BINARY") => std::fs::read(path).map_err(|error| refuse(&error))?,
            _ => {
                let file = std::fs::read(path).map_err(|error| refuse(&error))?;
                let picture = Picture::decode(Cursor::new(file)).map_err(|error| refuse(&error))?;
                buffer.reshape(
                    Shape::flat(picture.width, picture.height),
                    self.lexer.line(),
                )?;
                picture.rgba
            }
        };
        self.fill(buffer, bytes)
    }
}

/// The words between a buffer's name and its initializer, which may come in any order.
#[derive(Default)]
struct Options<'a> {
    type_name: Option<&'a str>,
    std140: bool,
    count: Option<u32>,
    dimension: Option<Dimension>,
    layers: Option<u32>,
    sides: [Option<u32>; 3],
    mip_levels: Option<u32>,
    samples: Option<u32>,
}

impl<'a> Options<'a> {
    fn parse_one(&mut self, lexer: &mut Lexer<'a>) -> Result<bool> {
        let before = *lexer;
        match lexer.try_word() {
            Some("DATA_TYPE" | "FORMAT") => self.type_name = Some(lexer.word("a type or format")?),
            Some(rule @ ("STD140" | "STD430")) => self.std140 = rule == "STD140",
            Some("SIZE") => self.count = Some(lexer.integer()?),
            Some("DIM_1D") => self.dimension = Some(Dimension::D1),
            Some("DIM_2D") => self.dimension = Some(Dimension::D2),
            Some("DIM_3D") => self.dimension = Some(Dimension::D3),
            Some("DIM_CUBE") => self.dimension = Some(Dimension::Cube),
            Some("LAYERS") => self.layers = Some(lexer.positive()?),
            Some("WIDTH") => self.sides[0] = Some(lexer.positive()?),
            Some("HEIGHT") => self.sides[1] = Some(lexer.positive()?),
            Some("DEPTH") => self.sides[2] = Some(lexer.positive()?),
            Some("MIP_LEVELS") => self.mip_levels = Some(lexer.integer_in(1..=32)?),
            Some("SAMPLES") => self.samples = Some(lexer.integer_in(1..=64)?),
            _ => {
                *lexer = before;
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn shape(&self, lexer: &Lexer) -> Result<Shape> {
        let (dimension, needed) = match self.dimension {
            Some(Dimension::D2) => (Dimension::D2, 2),
            Some(Dimension::D3) => (Dimension::D3, 3),
            Some(dimension) => (dimension, 1),
            None if self.sides[2].is_some() => (Dimension::D3, 1),
            None => (Dimension::D2, 1),
        };
        if let Some(side) = self.sides[..needed].iter().position(Option::is_none) {
            return Err(lexer.expected(["`WIDTH`", "`HEIGHT`", "`DEPTH`"][side]));
        }
        let [width, height, depth] = self.sides.map(|side| side.unwrap_or(1));
        let (dimension, size) = match (dimension, self.layers) {
            (Dimension::Cube, None) => (dimension, [width, width, 6]),
            (_, None) => (dimension, [width, height, depth]),
            (Dimension::D1, Some(layers)) => (Dimension::D1Array, [width, height, layers]),
            (Dimension::D2, Some(layers)) => (Dimension::D2Array, [width, height, layers]),
            (Dimension::Cube, Some(cubes)) => (
                Dimension::CubeArray,
                [width, width, cubes.saturating_mul(6)],
            ),
            _ => return Err(lexer.error("a 3D image cannot have LAYERS")),
        };
        Ok(Shape { dimension, size })
    }
}

/// A matrix of the type `matCxR<...>` with its columns `stride` bytes apart.
fn restride(matrix: &Element, type_name: &str, stride: usize) -> Option<Element> {
    let rows: usize = type_name.get(5..6)?.parse().ok()?;
    let column = Element {
        values: matrix.values.get(..rows)?.to_vec(),
        size: stride,
        ..matrix.clone()
    };
    let mut result = Element::empty_struct();
    for _ in 0..matrix.values.len() / rows {
        result.append(&column, result.size);
    }
    (column.unpadded_size() <= stride).then_some(result)
}

pub(super) fn checked(lexer: &Lexer, field: Field, value: Number) -> Result<Number> {
    match field.holds(value) {
        true => Ok(value),
        false => Err(lexer.error(format!(
            "{} is no {}-bit integer",
            value.to_f64(),
            field.bits
        ))),
    }
}

/// Reads numbers up to `END`, or to the end of a file of its own. A last element that lacks some
/// of its values is completed with zeros.
fn parse_data(lexer: &mut Lexer, element: &Element, in_block: bool) -> Result<Vec<u8>> {
    let start = lexer.line();
    let mut bytes = Vec::new();
    for (index, &field) in element.values.iter().enumerate().cycle() {
        let word = if in_block {
            lexer.next_in_block(start)?
        } else {
            lexer.next_word()
        };
        let Some(word) = word else { break };
        let value = parse_number(word)
            .ok_or_else(|| lexer.error(format!("expected a number or `END`, found `{word}`")))?;
        if index == 0 {
            if (bytes.len() + element.size) as u64 > MAX_BUFFER_SIZE {
                return Err(lexer.error(format!("the data passes {MAX_BUFFER_SIZE} bytes")));
            }
            bytes.resize(bytes.len() + element.size, 0);
        }
        let last = bytes.len() - element.size;
        field.store(&mut bytes[last..], checked(lexer, field, value)?);
    }
    Ok(bytes)
}
