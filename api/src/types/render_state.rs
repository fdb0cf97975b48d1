//! The fixed-function state of a render pipeline.

use super::{Compare, Format};

/// All of a render pipeline but its shaders and its layout.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct RenderState {
    /// The vertex buffers, by slot.
    pub vertex_buffers: Vec<VertexBufferLayout>,
    /// How vertices become primitives, and primitives fragments.
    pub primitive: PrimitiveState,
    /// The depth and stencil tests, if the pass has such a target.
    pub depth_stencil: Option<DepthStencilState>,
    /// The samples of each pixel.
    pub multisample: MultisampleState,
    /// The colour targets, by location. `None` leaves a location out.
    pub targets: Vec<Option<ColorTargetState>>,
}

/// How one vertex buffer is read.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct VertexBufferLayout {
    /// Bytes from one element to the next: a multiple of 4, and 0 to repeat the first.
    pub stride: u32,
    /// What picks the element.
    pub step: VertexStep,
    /// The attributes in each element.
    pub attributes: Vec<VertexAttribute>,
}

impl VertexBufferLayout {
    /// How many elements `size` bytes hold. The last need not be padded to the stride.
    pub fn elements_in(&self, size: u64) -> u64 {
        self.elements_with_extent(self.extent(), size)
    }

    /// The bytes of an element up to the end of its last attribute.
    pub(crate) fn extent(&self) -> u64 {
        let end = |it: &VertexAttribute| u64::from(it.offset) + it.format.row_bytes(1);
        self.attributes.iter().map(end).max().unwrap_or(0)
    }

    #[inline]
    pub(crate) fn elements_with_extent(&self, extent: u64, size: u64) -> u64 {
        size.checked_sub(extent).map_or(0, |spare| {
            let more = spare.checked_div(self.stride.into());
            more.map_or(u64::MAX, |more| more + 1)
        })
    }

    /// Attributes of these formats one after another, at the locations from `first_location` on.
    pub fn packed(step: VertexStep, first_location: u32, formats: &[Format]) -> Self {
        let mut end = 0_u32;
        let mut attributes = Vec::new();
        for (index, &format) in (0..).zip(formats) {
            let size = format.info().block_bytes;
            let offset = end.next_multiple_of(size.min(4));
            let location = first_location.saturating_add(index);
            attributes.push(VertexAttribute {
                location,
                format,
                offset,
            });
            end = offset + size;
        }
        Self {
            stride: end.next_multiple_of(4),
            step,
            attributes,
        }
    }
}

/// What picks the element of a vertex buffer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum VertexStep {
    /// The vertex's index.
    #[default]
    Vertex,
    /// The instance's index.
    Instance,
}

/// One input of a vertex shader. Components that the format lacks read as (0, 0, 0, 1).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct VertexAttribute {
    /// The shader's location.
    pub location: u32,
    /// How it is stored.
    pub format: Format,
    /// Bytes from the start of the element.
    pub offset: u32,
}

/// How vertices become primitives, and primitives fragments.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct PrimitiveState {
    /// How vertices are grouped.
    pub topology: Topology,
    /// The winding of a front face.
    pub front_face: FrontFace,
    /// The faces that are not drawn.
    pub cull: Cull,
    /// How triangles are drawn.
    pub polygon_mode: PolygonMode,
    /// Whether depth is clamped to the viewport's range instead of clipped.
    pub depth_clamp: bool,
}

/// How vertices are grouped. In an indexed strip, an index with every bit set starts a new strip.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "the names are Vulkan's own")]
pub enum Topology {
    PointList,
    LineList,
    LineStrip,
    #[default]
    TriangleList,
    TriangleStrip,
    LineListAdjacency,
    LineStripAdjacency,
    TriangleListAdjacency,
    TriangleStripAdjacency,
    /// Patches of this many vertices, for tessellation.
    PatchList(u32),
}

impl Topology {
    /// The vertices in a primitive, and the elements from the start of one to that of the next.
    pub fn size_and_step(self) -> (u32, u32) {
        match self {
            Self::PointList => (1, 1),
            Self::LineList => (2, 2),
            Self::LineStrip => (2, 1),
            Self::TriangleList => (3, 3),
            Self::TriangleStrip => (3, 1),
            Self::LineListAdjacency => (4, 4),
            Self::LineStripAdjacency => (4, 1),
            Self::TriangleListAdjacency => (6, 6),
            Self::TriangleStripAdjacency => (6, 2),
            Self::PatchList(size) => (size, size),
        }
    }

    /// Whether each primitive comes with vertices of its neighbours, which only a geometry shader
    /// sees.
    pub fn has_adjacency(self) -> bool {
        matches!(
            self,
            Self::LineListAdjacency
                | Self::LineStripAdjacency
                | Self::TriangleListAdjacency
                | Self::TriangleStripAdjacency
        )
    }

    /// Whether neighbouring primitives share vertices.
    pub fn is_strip(self) -> bool {
        matches!(
            self,
            Self::LineStrip
                | Self::TriangleStrip
                | Self::LineStripAdjacency
                | Self::TriangleStripAdjacency
        )
    }
}

/// The winding of a front face, as seen in the picture with row 0 at the top.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "the names say it all")]
pub enum FrontFace {
    #[default]
    CounterClockwise,
    Clockwise,
}

/// The faces that are not drawn.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "the names say it all")]
pub enum Cull {
    #[default]
    None,
    Front,
    Back,
}

/// How triangles are drawn.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum PolygonMode {
    /// Filled.
    #[default]
    Fill,
    /// As their edges.
    Line,
    /// As their corners.
    Point,
}

/// The depth and stencil tests. An aspect that the format lacks cannot be tested.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct DepthStencilState {
    /// The format of the target.
    pub format: Format,
    /// The depth test.
    pub depth_compare: Compare,
    /// Whether a fragment that passes stores its depth.
    pub depth_write: bool,
    /// The stencil test.
    pub stencil: StencilState,
    /// What is added to the depth of triangles.
    pub bias: DepthBias,
}

impl DepthStencilState {
    /// Tests depth with `compare` and writes it, with no stencil test and no bias.
    pub fn new(format: Format, compare: Compare) -> Self {
        Self {
            format,
            depth_compare: compare,
            depth_write: true,
            stencil: StencilState::default(),
            bias: DepthBias::default(),
        }
    }

    /// Tests depth with `compare` and leaves it as it is.
    pub fn read_only(format: Format, compare: Compare) -> Self {
        Self {
            depth_write: false,
            ..Self::new(format, compare)
        }
    }
}

/// The stencil test. The default passes everything and changes nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct StencilState {
    /// For front faces, lines and points.
    pub front: StencilFace,
    /// For back faces.
    pub back: StencilFace,
    /// The bits that are compared.
    pub read_mask: u8,
    /// The bits that are changed.
    pub write_mask: u8,
}

impl StencilState {
    /// The same test for both faces, on every bit.
    pub const fn both(face: StencilFace) -> Self {
        Self {
            front: face,
            back: face,
            read_mask: 0xff,
            write_mask: 0xff,
        }
    }

    /// Whether it can change a stored value, on the faces that `cull` leaves.
    pub(crate) fn writes(&self, cull: Cull) -> bool {
        let changes =
            |face: StencilFace| [face.fail, face.depth_fail, face.pass] != [StencilOp::Keep; 3];
        let front = cull != Cull::Front && changes(self.front);
        let back = cull != Cull::Back && changes(self.back);
        self.write_mask != 0 && (front || back)
    }
}

impl Default for StencilState {
    fn default() -> Self {
        Self::both(StencilFace::IGNORE)
    }
}

/// The stencil test of one face.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct StencilFace {
    /// The test of the reference against the stored value.
    pub compare: Compare,
    /// What happens when the stencil test fails.
    pub fail: StencilOp,
    /// What happens when it passes and the depth test fails.
    pub depth_fail: StencilOp,
    /// What happens when both pass.
    pub pass: StencilOp,
}

impl StencilFace {
    /// Passes everything and changes nothing.
    pub const IGNORE: Self = Self {
        compare: Compare::Always,
        fail: StencilOp::Keep,
        depth_fail: StencilOp::Keep,
        pass: StencilOp::Keep,
    };
}

/// A change to a stored stencil value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "the names are WebGPU's own")]
pub enum StencilOp {
    Keep,
    Zero,
    Replace,
    Invert,
    IncrementClamp,
    DecrementClamp,
    IncrementWrap,
    DecrementWrap,
}

/// What is added to the depth of a triangle's fragments.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct DepthBias {
    /// This many of the format's smallest steps.
    pub constant: i32,
    /// This times the triangle's steepest slope of depth.
    pub slope_scale: f32,
    /// The bound on their sum, or 0 for none.
    pub clamp: f32,
}

/// The samples of each pixel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct MultisampleState {
    /// How many there are: 1 or 4.
    pub samples: u32,
    /// One bit for each sample that may be covered.
    pub mask: u32,
    /// Whether the alpha of colour 0 thins the coverage.
    pub alpha_to_coverage: bool,
}

impl Default for MultisampleState {
    fn default() -> Self {
        Self {
            samples: 1,
            mask: u32::MAX,
            alpha_to_coverage: false,
        }
    }
}

/// How one colour target is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ColorTargetState {
    /// The format of the target.
    pub format: Format,
    /// How a new colour joins the stored one. `None` replaces it.
    pub blend: Option<Blend>,
    /// The channels that are written.
    pub write_mask: ColorMask,
}

impl From<Format> for ColorTargetState {
    fn from(format: Format) -> Self {
        Self {
            format,
            blend: None,
            write_mask: ColorMask::all(),
        }
    }
}

bitflags::bitflags! {
    /// A set of colour channels.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct ColorMask: u8 {
        /// The red channel.
        const RED = 1;
        /// The green channel.
        const GREEN = 1 << 1;
        /// The blue channel.
        const BLUE = 1 << 2;
        /// The alpha channel.
        const ALPHA = 1 << 3;
    }
}

/// How a new colour joins the stored one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Blend {
    /// For red, green and blue.
    pub color: BlendComponent,
    /// For alpha.
    pub alpha: BlendComponent,
}

impl Blend {
    /// Lays a colour with straight alpha over the stored one.
    pub const ALPHA: Self = Self {
        color: BlendComponent::add(BlendFactor::SrcAlpha, BlendFactor::OneMinusSrcAlpha),
        alpha: Self::PREMULTIPLIED.alpha,
    };
    /// Lays a colour with premultiplied alpha over the stored one.
    pub const PREMULTIPLIED: Self = Self::both(BlendComponent::add(
        BlendFactor::One,
        BlendFactor::OneMinusSrcAlpha,
    ));
    /// Adds the colours.
    pub const ADD: Self = Self::both(BlendComponent::add(BlendFactor::One, BlendFactor::One));

    /// The same equation for colour and alpha.
    pub const fn both(component: BlendComponent) -> Self {
        Self {
            color: component,
            alpha: component,
        }
    }

    /// Whether any factor reads the shader's second colour.
    pub fn is_dual_source(&self) -> bool {
        use BlendFactor::{OneMinusSrc1, OneMinusSrc1Alpha, Src1, Src1Alpha};
        [
            self.color.src,
            self.color.dst,
            self.alpha.src,
            self.alpha.dst,
        ]
        .iter()
        .any(|factor| matches!(factor, Src1 | OneMinusSrc1 | Src1Alpha | OneMinusSrc1Alpha))
    }
}

/// The equation `new * src (op) stored * dst`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct BlendComponent {
    /// The factor of the new colour.
    pub src: BlendFactor,
    /// The factor of the stored colour.
    pub dst: BlendFactor,
    /// What joins the two products.
    pub op: BlendOp,
}

impl BlendComponent {
    /// `new * src + stored * dst`.
    pub const fn add(src: BlendFactor, dst: BlendFactor) -> Self {
        Self {
            src,
            dst,
            op: BlendOp::Add,
        }
    }
}

/// A factor of a blend equation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "the names are WebGPU's own")]
pub enum BlendFactor {
    Zero,
    One,
    Src,
    OneMinusSrc,
    SrcAlpha,
    OneMinusSrcAlpha,
    Dst,
    OneMinusDst,
    DstAlpha,
    OneMinusDstAlpha,
    SrcAlphaSaturated,
    Constant,
    OneMinusConstant,
    Src1,
    OneMinusSrc1,
    Src1Alpha,
    OneMinusSrc1Alpha,
}

/// What joins the two products of a blend equation. `Min` and `Max` ignore the factors.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "the names are WebGPU's own")]
pub enum BlendOp {
    Add,
    Subtract,
    ReverseSubtract,
    Min,
    Max,
}
