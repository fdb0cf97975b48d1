//! What the raw device can do with each format.

use isogfx_api::{Format, FormatCapabilities as Can, Numeric};

/// What the raw device can do with a format, which is more than every back end can. Any texture
/// can be copied and blitted from, and cleared and blitted to if it is not compressed.
pub fn capabilities(format: Format) -> Can {
    let info = format.info();
    if format.is_compressed() {
        return Can::TEXTURE | Can::FILTER;
    }
    let target = Can::RENDER | Can::MULTISAMPLE | Can::RESOLVE;
    if !format.is_color() {
        let filter = if info.depth {
            Can::FILTER
        } else {
            Can::empty()
        };
        return Can::TEXTURE | target | filter;
    }
    let plain = Can::STORAGE | Can::VERTEX | Can::UNIFORM_TEXEL | Can::STORAGE_TEXEL;
    let further = match info.numeric {
        Numeric::Uscaled | Numeric::Sscaled => return Can::VERTEX,
        Numeric::Uint | Numeric::Sint => target | plain,
        Numeric::SharedExponent => Can::FILTER,
        Numeric::Srgb => target | Can::FILTER | Can::BLEND,
        _ => target | plain | Can::FILTER | Can::BLEND,
    };
    Can::TEXTURE | further
}
