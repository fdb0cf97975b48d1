//! Images as people look at them: 8-bit RGBA, in and out of PNG.

use std::{
    collections::BTreeMap,
    error::Error,
    io::{self, BufRead, Seek},
    path::Path,
};

use isogfx_api::{Aspect, Numeric, Texture};
use png::{BitDepth, ColorType, Transformations};

use crate::{Comparison, Layout};

/// The marks of a [`Picture::difference`], which colour-blind eyes tell apart too.
const WRONG: [u8; 4] = [255, 0, 64, 255];
const UNSTABLE: [u8; 4] = [64, 128, 255, 255];

/// The texts in a PNG file, by their keywords.
pub type Notes = BTreeMap<String, String>;

/// An image of 8-bit RGBA pixels, with row 0 at the top.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Picture {
    /// Pixels in a row.
    pub width: u32,
    /// The number of rows.
    pub height: u32,
    /// Four bytes for each pixel.
    pub rgba: Vec<u8>,
}

impl Picture {
    /// Shows an image of any format, or gives `None` for a buffer. Slices are stacked, a lone
    /// channel is grey, integers are clamped to 255 and other values to 1.
    pub fn of(layout: &Layout, bytes: &[u8]) -> Option<Self> {
        let [width, height, depth] = layout.extent?;
        let element = &layout.element;
        let texels = bytes
            .chunks_exact(element.size)
            .take(layout.elements_in(bytes.len()));
        let fields = element.components();
        let mut rgba = Vec::with_capacity(4 * texels.len());
        for texel in texels {
            let mut pixel = [0, 0, 0, 255];
            for (channel, field) in pixel.iter_mut().zip(&fields) {
                *channel = match (field.bits, field.numeric) {
                    (8, Numeric::Unorm | Numeric::Srgb) => texel[field.first_bit / 8],
                    _ if field.is_integer() => field.load_scaled(texel) as u8,
                    _ => (field.load_scaled(texel) * 255.0).round() as u8,
                };
            }
            if fields.len() == 1 {
                pixel = [pixel[0], pixel[0], pixel[0], 255];
            }
            rgba.extend_from_slice(&pixel);
        }
        Some(Self {
            width,
            height: height * depth,
            rgba,
        })
    }

    /// Waits for earlier work, and reads the first level of a texture for [`Picture::of`]. Of depth
    /// with stencil, it reads the depth.
    pub fn read_texels(texture: &Texture) -> Result<(Layout, Vec<u8>), Box<dyn Error>> {
        let (desc, info) = (texture.desc(), texture.desc().format.info());
        if desc.format.is_compressed() || info.numeric == Numeric::SharedExponent {
            return Err(format!(
                "{} cannot be shown; draw it into another format",
                desc.format
            )
            .into());
        }
        let aspect = if info.depth {
            Aspect::Depth
        } else {
            Aspect::All
        };
        let texels = texture.level(0).aspect(aspect).read()?;
        Ok((Layout::image(desc.format, desc.size), texels))
    }

    /// A pale copy of the left result, in which wrong pixels are red and unstable ones blue.
    pub fn difference(layout: &Layout, left: &[u8], comparison: &Comparison) -> Option<Self> {
        let mut picture = Self::of(layout, left)?;
        let (pixels, _) = picture.rgba.as_chunks_mut::<4>();
        for pixel in pixels.iter_mut() {
            let pale = 191 + pixel[0] / 16 + pixel[1] / 8 + pixel[2] / 16;
            *pixel = [pale, pale, pale, 255];
        }
        for (indices, mark) in [(&comparison.wrong, WRONG), (&comparison.unstable, UNSTABLE)] {
            for &index in indices.iter().filter(|&&it| it < comparison.elements) {
                pixels[index] = mark;
            }
        }
        Some(picture)
    }

    /// Reads a PNG of any colour type.
    pub fn decode(png: impl BufRead + Seek) -> io::Result<Self> {
        Ok(Self::decode_with_notes(png)?.0)
    }

    /// Reads a PNG and its notes.
    pub fn decode_with_notes(png: impl BufRead + Seek) -> io::Result<(Self, Notes)> {
        let mut decoder = png::Decoder::new(png);
        decoder.set_transformations(Transformations::ALPHA | Transformations::STRIP_16);
        let mut reader = decoder.read_info()?;
        let size = reader.output_buffer_size().filter(|&size| size <= 1 << 30);
        let mut rgba = vec![0; size.ok_or_else(|| io::Error::other("the picture is too large"))?];
        let frame = reader.next_frame(&mut rgba)?;
        if frame.color_type == ColorType::GrayscaleAlpha {
            rgba = rgba
                .chunks(2)
                .flat_map(|pixel| [pixel[0], pixel[0], pixel[0], pixel[1]])
                .collect();
        }
        let texts = reader.info().uncompressed_latin1_text.iter();
        let notes = texts.map(|text| (text.keyword.clone(), text.text.clone()));
        Ok((
            Self {
                width: frame.width,
                height: frame.height,
                rgba,
            },
            notes.collect(),
        ))
    }

    /// The bytes of a PNG file.
    pub fn encode(&self) -> io::Result<Vec<u8>> {
        self.encode_with_notes(&Notes::new())
    }

    fn encode_with_notes(&self, notes: &Notes) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        let mut encoder = png::Encoder::new(&mut bytes, self.width, self.height);
        encoder.set_color(ColorType::Rgba);
        encoder.set_depth(BitDepth::Eight);
        encoder.set_compression(png::Compression::Balanced);
        for (keyword, text) in notes {
            encoder.add_text_chunk(keyword.clone(), text.clone())?;
        }
        let mut writer = encoder.write_header()?;
        writer.write_image_data(&self.rgba)?;
        writer.finish()?;
        Ok(bytes)
    }

    /// Writes a PNG file, and makes its folder if need be.
    pub fn save(&self, path: &Path, notes: &Notes) -> io::Result<()> {
        path.parent().map(std::fs::create_dir_all).transpose()?;
        std::fs::write(path, self.encode_with_notes(notes)?)
    }
}
