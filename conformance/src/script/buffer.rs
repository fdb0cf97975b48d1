//! A script's buffers. Each is an array of bytes, whatever it is bound as.

use isogfx_api::Dimension;
use isogfx_compare::{Element, Number};

use super::ScriptError;

/// The most bytes that one buffer of a script may have.
pub(crate) const MAX_BUFFER_SIZE: u64 = 1 << 30;

/// The most bytes that all of them may have.
const MAX_TOTAL_SIZE: u64 = 1 << 32;

/// Refuses the buffer that takes a script past its limit.
pub(super) fn check_total_size(buffers: &[Buffer]) -> Result<(), ScriptError> {
    let mut total = 0;
    for buffer in buffers {
        total += buffer.size() as u64;
        if total > MAX_TOTAL_SIZE {
            let message = format!(
                "with `{}`, the buffers pass {MAX_TOTAL_SIZE} bytes",
                buffer.name
            );
            return Err(ScriptError::invalid(buffer.line, message));
        }
    }
    Ok(())
}

/// A `BUFFER` or an `IMAGE`.
#[derive(Clone, Debug)]
pub(crate) struct Buffer {
    pub name: String,
    pub line: u32,
    pub element: Element,
    /// The number of elements.
    pub count: usize,
    /// Its shape, if it has one.
    pub image: Option<Shape>,
    pub mip_levels: u32,
    pub samples: u32,
    pub initial: Initial,
}

/// The size of an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Shape {
    pub dimension: Dimension,
    /// The last is the depth, or else the number of layers and faces.
    pub size: [u32; 3],
}

impl Shape {
    pub fn flat(width: u32, height: u32) -> Self {
        Self {
            dimension: Dimension::D2,
            size: [width, height, 1],
        }
    }

    pub fn texels(self) -> u64 {
        self.size
            .iter()
            .fold(1, |product, &side| product.saturating_mul(side.into()))
    }
}

/// What a buffer holds at first. Fills are kept short until their bytes are needed.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Initial {
    Zero,
    /// The bytes of every element.
    Repeated(Vec<u8>),
    Series {
        from: Number,
        step: Number,
    },
    Bytes(Vec<u8>),
}

impl Buffer {
    /// Sets the number of elements, as the script's `line` asks.
    pub fn resize(&mut self, count: u64, line: u32) -> Result<(), ScriptError> {
        let size = count.saturating_mul(self.element.size as u64);
        if size > MAX_BUFFER_SIZE {
            let name = &self.name;
            let message =
                format!("`{name}` would take {size} bytes; the limit is {MAX_BUFFER_SIZE}");
            return Err(ScriptError::invalid(line, message));
        }
        self.count = count as usize;
        Ok(())
    }

    /// Makes it an image, as the script's `line` asks.
    pub fn reshape(&mut self, shape: Shape, line: u32) -> Result<(), ScriptError> {
        self.image = Some(shape);
        let side = self
            .element
            .api_format()
            .map_or(1, |format| format.info().block_side);
        self.resize(shape.texels() / u64::from(side * side), line)
    }

    /// Whether a plane of stencil bytes follows the elements, which are depths.
    pub fn has_stencil_plane(&self) -> bool {
        self.element
            .format
            .as_deref()
            .is_some_and(|format| format.ends_with("_S8_UINT"))
    }

    /// The bytes of the elements.
    pub fn elements_size(&self) -> usize {
        self.count * self.element.size
    }

    pub fn size(&self) -> usize {
        self.elements_size()
            + if self.has_stencil_plane() {
                self.count
            } else {
                0
            }
    }

    pub fn initial_bytes(&self) -> Vec<u8> {
        let mut bytes = match &self.initial {
            Initial::Zero => vec![0; self.size()],
            Initial::Repeated(element) => element.repeat(self.count),
            Initial::Series { from, step } => self.series(*from, *step),
            Initial::Bytes(bytes) => bytes.clone(),
        };
        bytes.resize(self.size(), 0);
        bytes
    }

    fn series(&self, mut value: Number, step: Number) -> Vec<u8> {
        let field = self.element.values[0];
        let mut bytes = vec![0; self.elements_size()];
        for element in bytes.chunks_exact_mut(self.element.size) {
            field.store(element, value);
            value = match (value, step) {
                (Number::Integer(a), Number::Integer(b)) => Number::Integer(a.wrapping_add(b)),
                _ => Number::Float(value.to_f64() + step.to_f64()),
            };
        }
        bytes
    }
}
