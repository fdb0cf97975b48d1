//! Saving a texture as a PNG file.

use std::{fs, io::Cursor};

use isogfx::*;
use isogfx_compare::Picture;

use crate::support::*;

tests![
    every_kind_of_texel_is_saved_as_rgba,
    what_cannot_be_saved_says_why,
];

fn texture<T: bytemuck::NoUninit>(rig: &Rig, format: Format, texels: &[T]) -> Result<Texture> {
    let desc = TextureDesc::d2(1, 2, format, TextureUsage::COPY_SRC);
    rig.create_texture_with("picture", desc, texels)
}

fn every_kind_of_texel_is_saved_as_rgba(rig: &Rig) -> Result<()> {
    let bytes = [1_u8, 2, 3, 4, 5, 6, 7, 8];
    let cases = [
        (texture(rig, Format::Rgba8UnormSrgb, &bytes)?, bytes),
        (
            texture(rig, Format::Bgra8Unorm, &bytes)?,
            [3, 2, 1, 4, 7, 6, 5, 8],
        ),
        (
            texture(rig, Format::Rg32Float, &[0.2_f32, 9.0, -1.0, 0.6])?,
            [51, 255, 0, 255, 0, 153, 0, 255],
        ),
        (
            texture(rig, Format::Depth16Unorm, &[0x4040_u16, 0xffff])?,
            [64, 64, 64, 255, 255, 255, 255, 255],
        ),
    ];
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("new folder/é.png");
    for (texture, rgba) in cases {
        save_png(&texture, &path)?;
        let saved = Picture::decode(Cursor::new(fs::read(&path).unwrap())).unwrap();
        assert_eq!(
            (saved.width, saved.height, &saved.rgba[..]),
            (1, 2, &rgba[..]),
            "{}",
            texture.format()
        );
    }
    Ok(())
}

fn what_cannot_be_saved_says_why(rig: &Rig) -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let onto_a_folder = save_png(&texture(rig, Format::R32Uint, &[0, 0])?, folder.path());
    assert!(matches!(onto_a_folder, Err(Error::NotSaved { path, .. }) if path == folder.path()));

    let path = folder.path().join("a.png");
    let desc = TextureDesc::d2(1, 1, Format::Rgba8Unorm, TextureUsage::SAMPLED);
    let unreadable = save_png(&rig.create_texture("sampled", desc)?, &path);
    assert!(matches!(unreadable, Err(Error::MissingUsage { .. })));
    assert!(!path.exists());
    Ok(())
}
