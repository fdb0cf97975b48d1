//! External textures, which reach a back end as the three plain resources that
//! [`isogfx_shader::external`] describes.

use isogfx_shader::external::{CHROMA_BINDING, PARAMETERS_BINDING, parameters};

use crate::{
    BindingKind, BufferUsage, Device, LayoutEntry, ObjectName, Result,
    backend::{self, BufferRange, GroupEntry, Handle},
    queue::Contents,
};

/// How the planes of an NV12 frame encode colour. Shaders get R'G'B', with its curve unchanged.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ColorSpace {
    /// The weights of red, green and blue in luma.
    pub matrix: YuvMatrix,
    /// Whether luma spans 0 to 255, and not 16 to 235.
    pub full_range: bool,
}

/// The ITU-R recommendation that gives the weights of red, green and blue in luma.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum YuvMatrix {
    /// Standard definition, and JPEG.
    Bt601,
    /// High definition.
    Bt709,
    /// Ultra-high definition.
    Bt2020,
}

impl ColorSpace {
    /// The colour space of most high-definition video.
    pub const BT709: Self = Self {
        matrix: YuvMatrix::Bt709,
        full_range: false,
    };

    /// The rows that give red, green and blue from `(Y, Cb, Cr, 1)`.
    fn conversion(self) -> [[f32; 4]; 3] {
        let (red, blue) = match self.matrix {
            YuvMatrix::Bt601 => (0.299, 0.114),
            YuvMatrix::Bt709 => (0.2126, 0.0722),
            YuvMatrix::Bt2020 => (0.2627, 0.0593),
        };
        let green: f64 = 1.0 - red - blue;
        let (from_cr, from_cb) = (2.0 * (1.0 - red), 2.0 * (1.0 - blue));
        let (black, luma_span, chroma_span) = if self.full_range {
            (0.0, 255.0, 255.0)
        } else {
            (16.0, 219.0, 224.0)
        };
        let weights = [
            [0.0, from_cr],
            [-from_cb * blue / green, -from_cr * red / green],
            [from_cb, 0.0],
        ];
        weights.map(|[cb, cr]| {
            let offset = -black / luma_span - (cb + cr) * 128.0 / chroma_span;
            [
                255.0 / luma_span,
                cb * 255.0 / chroma_span,
                cr * 255.0 / chroma_span,
                offset,
            ]
            .map(|x| x as f32)
        })
    }
}

impl LayoutEntry {
    /// The entries that a back end sees for this one: three for an external texture.
    pub(crate) fn plain_parts(self) -> impl Iterator<Item = Self> {
        let part = move |offset, kind| Self {
            binding: self.binding + offset,
            kind,
            ..self
        };
        let external = self.kind == BindingKind::ExternalTexture;
        let parts = [
            part(
                0,
                if external {
                    BindingKind::SampledTexture
                } else {
                    self.kind
                },
            ),
            part(CHROMA_BINDING, BindingKind::SampledTexture),
            part(PARAMETERS_BINDING, BindingKind::UniformBuffer),
        ];
        parts.into_iter().take(if external { 3 } else { 1 })
    }
}

/// The three entries of one external texture.
pub(super) fn entries(
    device: &Device,
    layout: LayoutEntry,
    [first_plane, second_plane]: [Handle; 2],
    color_space: Option<ColorSpace>,
) -> Result<impl Iterator<Item = GroupEntry>> {
    let parameters = parameters(color_space.map(ColorSpace::conversion));
    let data = bytemuck::bytes_of(&parameters);
    let name = ObjectName::new("buffer", "external texture");
    let size = data.len() as u64;
    let buffer =
        device.call(|backend| backend.create_buffer(&name.label, size, BufferUsage::UNIFORM))?;
    let registration = device
        .registry()
        .register(&name, Contents::of(buffer.clone()));
    device
        .lock_queue()
        .write_buffer((registration.id(), &buffer), 0, data)?;
    let resources = [
        backend::Resource::View(first_plane),
        backend::Resource::View(second_plane),
        backend::Resource::Buffer(BufferRange {
            buffer,
            offset: 0,
            size,
        }),
    ];
    let parts = layout.plain_parts().zip(resources);
    Ok(parts.map(|(layout, resource)| GroupEntry {
        layout,
        resources: vec![resource],
    }))
}
