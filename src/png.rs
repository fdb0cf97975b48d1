//! Saves a texture as a PNG file.

use std::path::Path;

use isogfx_api::{Error, Result, Texture};
use isogfx_compare::{Notes, Picture};

/// Waits for earlier work, and saves the first level of a texture as an 8-bit RGBA PNG. It needs
/// the `png` feature, and the texture needs copy-src.
///
/// Values are saved as they are stored, with no change of colour space: integers are clamped to
/// 255 and other values to 1. A lone channel, such as depth, is grey. Layers and slices are stacked
/// from the top. The file's folder is made if need be.
///
/// # Errors
///
/// Any error of [`Texture::read`], and [`Error::NotSaved`] for a compressed or shared-exponent
/// format or a file that cannot be written.
pub fn save_png(texture: &Texture, path: impl AsRef<Path>) -> Result<()> {
    let path = path.as_ref();
    save(texture, path).map_err(|error| match error.downcast() {
        Ok(error) => *error,
        Err(error) => Error::NotSaved {
            path: path.to_owned(),
            reason: error.to_string(),
        },
    })
}

fn save(texture: &Texture, path: &Path) -> Result<(), Box<dyn std::error::Error>> {
    let (layout, texels) = Picture::read_texels(texture)?;
    let picture = Picture::of(&layout, &texels).ok_or("it is no image")?;
    Ok(picture.save(path, &Notes::new())?)
}
