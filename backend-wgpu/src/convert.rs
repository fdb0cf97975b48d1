//! The API's plain data, as wgpu spells it.

use isogfx_api::{
    AddressMode, Aspect, BlendComponent, BlendFactor, BlendOp, BorderColor, ColorTargetState,
    Compare, Cull, DepthStencilState, Error, Filter, Format, FrontFace, IndexFormat, PolygonMode,
    PresentMode, PrimitiveState, Result, StencilFace, StencilOp, Topology,
};

/// Maps each variant to the one of the same name, or to the one after `as`.
macro_rules! rename {
    ($value:expr, $from:ident => $to:ident: $($name:ident $(as $other:ident)?),* $(; $rest:expr)?) => {
        match $value {
            $($from::$name => rename!(@to $to $name $($other)?),)*
            $(_ => $rest,)?
        }
    };
    (@to $to:ident $name:ident) => { wgpu::$to::$name };
    (@to $to:ident $name:ident $other:ident) => { wgpu::$to::$other };
}

fn unsupported(what: String) -> Error {
    Error::Unsupported { what }
}

pub fn texture_format(format: Format) -> Result<wgpu::TextureFormat> {
    Ok(rename!(format, Format => TextureFormat:
        R8Unorm, R8Snorm, R8Uint, R8Sint, Rg8Unorm, Rg8Snorm, Rg8Uint, Rg8Sint,
        Rgba8Unorm, Rgba8Snorm, Rgba8Uint, Rgba8Sint, Rgba8UnormSrgb, Bgra8Unorm, Bgra8UnormSrgb,
        R16Unorm, R16Snorm, R16Uint, R16Sint, R16Float,
        Rg16Unorm, Rg16Snorm, Rg16Uint, Rg16Sint, Rg16Float,
        Rgba16Unorm, Rgba16Snorm, Rgba16Uint, Rgba16Sint, Rgba16Float,
        R32Uint, R32Sint, R32Float, Rg32Uint, Rg32Sint, Rg32Float,
        Rgba32Uint, Rgba32Sint, Rgba32Float, Rgb10a2Unorm, Rgb10a2Uint, Rg11b10Ufloat, Rgb9e5Ufloat,
        Stencil8, Depth16Unorm, Depth24Plus, Depth24PlusStencil8, Depth32Float, Depth32FloatStencil8,
        Bc1RgbaUnorm, Bc1RgbaUnormSrgb, Bc2RgbaUnorm, Bc2RgbaUnormSrgb, Bc3RgbaUnorm,
        Bc3RgbaUnormSrgb, Bc4RUnorm, Bc4RSnorm, Bc5RgUnorm, Bc5RgSnorm, Bc6hRgbUfloat, Bc6hRgbFloat,
        Bc7RgbaUnorm, Bc7RgbaUnormSrgb;
        return Err(unsupported(format!("textures of {format}")))))
}

/// The format that wgpu's is, if there is one.
pub fn format_of(native: wgpu::TextureFormat) -> Option<Format> {
    Format::ALL
        .iter()
        .copied()
        .find(|&format| texture_format(format).is_ok_and(|it| it == native))
}

pub fn vertex_format(format: Format) -> Result<wgpu::VertexFormat> {
    Ok(rename!(format, Format => VertexFormat:
        R8Unorm as Unorm8, R8Snorm as Snorm8, R8Uint as Uint8, R8Sint as Sint8,
        Rg8Unorm as Unorm8x2, Rg8Snorm as Snorm8x2, Rg8Uint as Uint8x2, Rg8Sint as Sint8x2,
        Rgba8Unorm as Unorm8x4, Rgba8Snorm as Snorm8x4, Rgba8Uint as Uint8x4, Rgba8Sint as Sint8x4,
        R16Unorm as Unorm16, R16Snorm as Snorm16, R16Uint as Uint16, R16Sint as Sint16,
        Rg16Unorm as Unorm16x2, Rg16Snorm as Snorm16x2, Rg16Uint as Uint16x2, Rg16Sint as Sint16x2,
        Rgba16Unorm as Unorm16x4, Rgba16Snorm as Snorm16x4,
        Rgba16Uint as Uint16x4, Rgba16Sint as Sint16x4,
        R16Float as Float16, Rg16Float as Float16x2, Rgba16Float as Float16x4,
        R32Uint as Uint32, Rg32Uint as Uint32x2, Rgb32Uint as Uint32x3, Rgba32Uint as Uint32x4,
        R32Sint as Sint32, Rg32Sint as Sint32x2, Rgb32Sint as Sint32x3, Rgba32Sint as Sint32x4,
        R32Float as Float32, Rg32Float as Float32x2, Rgb32Float as Float32x3,
        Rgba32Float as Float32x4, Bgra8Unorm as Unorm8x4Bgra, Rgb10a2Unorm as Unorm10_10_10_2;
        return Err(unsupported(format!("vertex attributes of {format}")))))
}

pub fn aspect(aspect: Aspect) -> wgpu::TextureAspect {
    rename!(aspect, Aspect => TextureAspect: All, Depth as DepthOnly, Stencil as StencilOnly)
}

pub fn extent([width, height, depth_or_array_layers]: [u32; 3]) -> wgpu::Extent3d {
    wgpu::Extent3d {
        width,
        height,
        depth_or_array_layers,
    }
}

pub fn address_mode(mode: AddressMode) -> wgpu::AddressMode {
    rename!(mode, AddressMode => AddressMode: ClampToEdge, Repeat, Mirror as MirrorRepeat, ClampToBorder)
}

pub fn border_color(color: BorderColor) -> wgpu::SamplerBorderColor {
    rename!(color, BorderColor => SamplerBorderColor: TransparentBlack, OpaqueBlack, OpaqueWhite)
}

pub fn filter(filter: Filter) -> wgpu::FilterMode {
    rename!(filter, Filter => FilterMode: Nearest, Linear)
}

pub fn mip_filter(filter: Filter) -> wgpu::MipmapFilterMode {
    rename!(filter, Filter => MipmapFilterMode: Nearest, Linear)
}

pub fn compare(compare: Compare) -> wgpu::CompareFunction {
    rename!(compare, Compare => CompareFunction:
        Never, Less, Equal, LessEqual, Greater, NotEqual, GreaterEqual, Always)
}

pub fn index_format(format: IndexFormat) -> wgpu::IndexFormat {
    rename!(format, IndexFormat => IndexFormat: U16 as Uint16, U32 as Uint32)
}

pub fn present_mode(mode: PresentMode) -> wgpu::PresentMode {
    rename!(mode, PresentMode => PresentMode: Fifo, Mailbox, Immediate)
}

pub fn color([r, g, b, a]: [f64; 4]) -> wgpu::Color {
    wgpu::Color { r, g, b, a }
}

pub fn primitive(
    state: PrimitiveState,
    strip_indices: Option<IndexFormat>,
) -> Result<wgpu::PrimitiveState> {
    Ok(wgpu::PrimitiveState {
        topology: rename!(state.topology, Topology => PrimitiveTopology:
            PointList, LineList, LineStrip, TriangleList, TriangleStrip;
            return Err(unsupported(format!("the topology {:?}", state.topology)))),
        strip_index_format: strip_indices.map(index_format),
        front_face: rename!(state.front_face, FrontFace => FrontFace: CounterClockwise as Ccw, Clockwise as Cw),
        cull_mode: match state.cull {
            Cull::None => None,
            Cull::Front => Some(wgpu::Face::Front),
            Cull::Back => Some(wgpu::Face::Back),
        },
        unclipped_depth: state.depth_clamp,
        polygon_mode: rename!(state.polygon_mode, PolygonMode => PolygonMode: Fill, Line, Point),
        conservative: false,
    })
}

pub fn depth_stencil(
    state: DepthStencilState,
    topology: Topology,
) -> Result<wgpu::DepthStencilState> {
    let operation = |op| {
        rename!(op, StencilOp => StencilOperation:
            Keep, Zero, Replace, Invert, IncrementClamp, DecrementClamp, IncrementWrap, DecrementWrap)
    };
    let face = |face: StencilFace| wgpu::StencilFaceState {
        compare: compare(face.compare),
        fail_op: operation(face.fail),
        depth_fail_op: operation(face.depth_fail),
        pass_op: operation(face.pass),
    };
    let (stencil, bias, depth) = (state.stencil, state.bias, state.format.info().depth);
    let biased = depth && matches!(topology, Topology::TriangleList | Topology::TriangleStrip);
    Ok(wgpu::DepthStencilState {
        format: texture_format(state.format)?,
        depth_write_enabled: depth.then_some(state.depth_write),
        depth_compare: depth.then_some(compare(state.depth_compare)),
        stencil: wgpu::StencilState {
            front: face(stencil.front),
            back: face(stencil.back),
            read_mask: stencil.read_mask.into(),
            write_mask: stencil.write_mask.into(),
        },
        bias: match biased {
            true => wgpu::DepthBiasState {
                constant: bias.constant,
                slope_scale: bias.slope_scale,
                clamp: bias.clamp,
            },
            false => wgpu::DepthBiasState::default(),
        },
    })
}

pub fn color_target(state: ColorTargetState) -> Result<wgpu::ColorTargetState> {
    let factor = |factor| {
        rename!(factor, BlendFactor => BlendFactor:
            Zero, One, Src, OneMinusSrc, SrcAlpha, OneMinusSrcAlpha, Dst, OneMinusDst, DstAlpha,
            OneMinusDstAlpha, SrcAlphaSaturated, Constant, OneMinusConstant, Src1, OneMinusSrc1,
            Src1Alpha, OneMinusSrc1Alpha)
    };
    let component = |component: BlendComponent| wgpu::BlendComponent {
        src_factor: factor(component.src),
        dst_factor: factor(component.dst),
        operation: rename!(component.op, BlendOp => BlendOperation: Add, Subtract, ReverseSubtract, Min, Max),
    };
    Ok(wgpu::ColorTargetState {
        format: texture_format(state.format)?,
        blend: state.blend.map(|blend| wgpu::BlendState {
            color: component(blend.color),
            alpha: component(blend.alpha),
        }),
        write_mask: wgpu::ColorWrites::from_bits_truncate(state.write_mask.bits().into()),
    })
}
