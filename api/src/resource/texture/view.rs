//! Views of a texture's levels, layers and aspects.

use std::{fmt, ops::Range, sync::Arc};

use super::{TextureInner, check_dimension};
use crate::{
    Aspect, Device, Dimension, Format, ObjectName, Result, Rule, Texture, TextureUsage, ViewDesc,
    backend::{self, Handle},
    error::ensure,
    tracking::Subresources,
};

/// Some levels, layers and aspects of a texture, to bind or to draw into. It has its texture's label
/// and life.
#[derive(Clone)]
pub struct TextureView {
    pub(crate) texture: Arc<TextureInner>,
    pub(crate) desc: ViewDesc,
    /// The format of whole texels, whichever aspects it shows.
    pub(crate) texel_format: Format,
    pub(crate) handle: Handle,
}

impl Texture {
    /// Makes a view of any part of it.
    pub fn view(&self, desc: ViewDesc) -> Result<TextureView> {
        self.core().check_alive()?;
        let (name, texture) = (self.name(), self.desc());
        let widen = |range: &Range<u32>| range.start.into()..range.end.into();
        name.check_range("mip levels", widen(&desc.levels), texture.levels.into())?;
        name.check_range("layers", widen(&desc.layers), texture.layers().into())?;
        ensure!(
            !desc.levels.is_empty() && !desc.layers.is_empty(),
            name,
            EmptyView,
            "a view needs at least one mip level and one layer"
        );
        self.aspect_format(desc.aspect)?;
        let (from, to) = (texture.dimension, desc.dimension);
        ensure!(
            layer_shape(from) == layer_shape(to) && (texture.samples == 1 || from == to),
            name,
            ViewShape,
            "this {from} texture cannot have a {to} view"
        );
        check_dimension(
            name,
            to,
            [texture.size[0], texture.size[1], desc.layers.len() as u32],
        )?;
        // wgpu prepares no other texture for it, and Vulkan needs that.
        ensure!(
            !matches!(to, Dimension::Cube | Dimension::CubeArray) || texture.layers() % 6 == 0,
            name,
            CubeViewLayers,
            "a {to} view needs a texture whose layers are a multiple of 6, not {}",
            texture.layers()
        );
        self.sibling(desc, texture.format)
    }

    /// Makes a view of one mip level, with every layer.
    pub fn level_view(&self, level: u32) -> Result<TextureView> {
        self.view(ViewDesc {
            levels: level..level.saturating_add(1),
            ..self.desc.clone()
        })
    }

    /// Makes a view of one mip level of one layer, such as a render pass draws into.
    pub fn layer_view(&self, level: u32, layer: u32) -> Result<TextureView> {
        self.view(ViewDesc {
            dimension: layer_shape(self.desc.dimension),
            levels: level..level.saturating_add(1),
            layers: layer..layer.saturating_add(1),
            aspect: Aspect::All,
        })
    }

    /// Makes a view of its depth or its stencil alone.
    pub fn aspect_view(&self, aspect: Aspect) -> Result<TextureView> {
        self.view(ViewDesc {
            aspect,
            ..self.desc.clone()
        })
    }

    pub(super) fn aspect_format(&self, aspect: Aspect) -> Result<Format> {
        let format = self.desc().format;
        let lacking = || {
            self.name().invalid(
                Rule::MissingAspect,
                format!("the format {format} has no {aspect:?} aspect"),
            )
        };
        format.aspect(aspect).ok_or_else(lacking)
    }
}

fn layer_shape(dimension: Dimension) -> Dimension {
    match dimension {
        Dimension::D1 | Dimension::D1Array => Dimension::D1,
        Dimension::D3 => Dimension::D3,
        _ => Dimension::D2,
    }
}

impl TextureView {
    /// Makes a view of the same texels in another format, which differs at most in being sRGB. The
    /// texture needs the usage format-views.
    pub fn format_view(&self, format: Format) -> Result<Self> {
        self.texture.core.check_alive()?;
        let own = self.texture.desc.format;
        let twin = own.srgb_twin();
        ensure!(
            format == own || Some(format) == twin,
            self.name(),
            ViewFormat,
            "a view of it cannot have the format {format}; use {own}{}",
            twin.map(|twin| format!(" or {twin}")).unwrap_or_default()
        );
        if format != own {
            self.check(
                &self.texture.core.device,
                TextureUsage::FORMAT_VIEWS,
                format_args!("a view as {format}"),
            )?;
        }
        self.sibling(self.desc.clone(), format)
    }

    /// Another view of the same texture, whose description is checked.
    fn sibling(&self, desc: ViewDesc, texel_format: Format) -> Result<Self> {
        let (texture, raw) = (&self.texture, backend::ViewDesc::new(&desc, texel_format));
        let handle = texture
            .core
            .device
            .call(|backend| backend.create_view(&texture.handle, &raw))?;
        Ok(Self {
            texture: texture.clone(),
            desc,
            texel_format,
            handle,
        })
    }

    /// The texture that it shows.
    pub fn texture(&self) -> Texture {
        Texture::from_inner(self.texture.clone())
    }

    /// The part of the texture that it shows.
    pub fn view_desc(&self) -> &ViewDesc {
        &self.desc
    }

    /// The format of the aspects that it shows.
    pub fn format(&self) -> Format {
        let format = self.texel_format;
        format.aspect(self.desc.aspect).unwrap_or(format)
    }

    /// The width and height of its first level.
    pub fn size(&self) -> [u32; 2] {
        let [width, height, _] = self.texture.desc.level_size(self.desc.levels.start);
        [width, height]
    }

    pub(crate) fn name(&self) -> &ObjectName {
        &self.texture.core.name
    }

    pub(crate) fn subresources(&self) -> Subresources {
        Subresources::new(self.texture.id, &self.desc)
    }

    pub(crate) fn samples(&self) -> u32 {
        self.texture.desc.samples
    }

    pub(crate) fn check(
        &self,
        device: &Device,
        usage: TextureUsage,
        purpose: impl fmt::Display,
    ) -> Result<()> {
        self.texture.core.check(device)?;
        if !self.texture.desc.usage.contains(usage) {
            return Err(self.name().missing_usage(usage, purpose));
        }
        Ok(())
    }
}

impl fmt::Debug for TextureView {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} of {}", self.desc, self.name())
    }
}
