//! A whole shader: its stage, its globals and its interface.

use super::{Function, FunctionId, GlobalId, Layout, Source, Span, Type};

/// One entry point and all that it needs.
#[derive(Clone, Debug, PartialEq)]
pub struct Module {
    /// The language that it was written in, which decides the direction of y.
    pub language: Language,
    /// The stage that it runs in.
    pub stage: Stage,
    /// What its `layout(...) in;` and `layout(...) out;` declare.
    pub modes: Modes,
    /// Its variables and resources.
    pub globals: Vec<Global>,
    /// The functions that the entry point reaches. A callee comes before its callers.
    pub functions: Vec<Function>,
    /// The function that the stage runs. It has no parameters or results, and it begins with the
    /// initializers of private globals.
    pub entry: FunctionId,
    /// The texts that spans refer to.
    pub sources: Vec<Source>,
}

impl Module {
    /// The global with this id.
    pub fn global(&self, id: GlobalId) -> &Global {
        &self.globals[id.index()]
    }

    /// The function with this id.
    pub fn function(&self, id: FunctionId) -> &Function {
        &self.functions[id.index()]
    }
}

/// A shading language.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Language {
    /// Vulkan GLSL: clip-space y points down.
    Glsl,
    /// WGSL: clip-space y points up.
    Wgsl,
    /// SPIR-V for Vulkan. It has GLSL's conventions, and leaves the same things undefined.
    Spirv,
}

/// A programmable stage, in pipeline order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Stage {
    /// Runs for each vertex.
    Vertex,
    /// Runs for each output vertex of a patch.
    TessellationControl,
    /// Runs for each vertex that the tessellator makes.
    TessellationEvaluation,
    /// Runs for each primitive.
    Geometry,
    /// Runs for each fragment.
    Fragment,
    /// Runs for each invocation of a dispatch.
    Compute,
}

impl std::fmt::Display for Stage {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::Vertex => "vertex",
            Self::TessellationControl => "tessellation control",
            Self::TessellationEvaluation => "tessellation evaluation",
            Self::Geometry => "geometry",
            Self::Fragment => "fragment",
            Self::Compute => "compute",
        })
    }
}

/// Settings of a whole stage. Those of other stages keep their defaults.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Modes {
    /// Compute: invocations in a workgroup.
    pub workgroup_size: [u32; 3],
    /// Compute: the shared variables that the source sets to zero, with no statement for that.
    pub zeroed_shared: Vec<GlobalId>,
    /// Fragment: whether depth and stencil are tested before the shader, whatever it does.
    pub early_fragment_tests: bool,
    /// Geometry: the input primitive. Tessellation: the domain.
    pub input_primitive: Option<Primitive>,
    /// Geometry: `Points`, or strips of `Lines` or `Triangles`.
    pub output_primitive: Option<Primitive>,
    /// Geometry: `max_vertices`. Tessellation control: `vertices`.
    pub output_vertices: Option<u32>,
    /// Geometry: `invocations`.
    pub invocations: Option<u32>,
    /// Tessellation: how edges are divided.
    pub spacing: Option<Spacing>,
    /// Tessellation: whether triangles wind clockwise.
    pub clockwise: Option<bool>,
    /// Tessellation: whether it makes points.
    pub point_mode: bool,
    /// Whether a fetch outside an image gives an alpha of one if the format has no alpha, instead of zero.
    pub keeps_missing_alpha: bool,
}

/// A primitive named in a `layout`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "the names are GLSL's own")]
pub enum Primitive {
    Points,
    Lines,
    LinesAdjacency,
    Triangles,
    TrianglesAdjacency,
    Quads,
    Isolines,
}

/// How the tessellator divides an edge.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "the names are GLSL's own")]
pub enum Spacing {
    Equal,
    FractionalEven,
    FractionalOdd,
}

/// A variable or resource of the module.
#[derive(Clone, Debug, PartialEq)]
pub struct Global {
    /// The name in the source, or the block's name.
    pub name: String,
    /// Its type. For an array of resources, the outermost array counts the resources; an array of
    /// arrays of them is flattened to one.
    pub ty: Type,
    /// Where it lives.
    pub space: Space,
    /// Whether any of the module's functions mentions it. Only such a resource must be bound.
    pub used: bool,
    /// Whether plain reads of it must see what other invocations write meanwhile: it, or one of its
    /// members, is declared `coherent` or `volatile`.
    pub coherent: bool,
    /// Its declaration.
    pub span: Span,
}

impl Global {
    /// One that no function mentions yet.
    pub fn new(name: impl Into<String>, ty: Type, space: Space, span: Span) -> Self {
        Self {
            name: name.into(),
            ty,
            space,
            used: false,
            coherent: false,
            span,
        }
    }

    /// What device addresses of one type point to.
    pub fn addressed(name: impl Into<String>, pointee: Type, layout: Layout, span: Span) -> Self {
        let ty = Type::Array(pointee.into(), None);
        Self::new(name, ty, Space::Addressed(layout), span)
    }

    /// Where it is bound, if it is a resource.
    pub fn binding(&self) -> Option<Binding> {
        match self.space {
            Space::Uniform(binding, _)
            | Space::Storage(binding, ..)
            | Space::Handle { binding, .. } => Some(binding),
            _ => None,
        }
    }

    /// The fixed-function input or output that it is, if any.
    pub fn built_in(&self) -> Option<BuiltIn> {
        match &self.space {
            Space::Input(varying) | Space::Output(varying) => match varying.link {
                Link::BuiltIn(built_in) => Some(built_in),
                Link::Slots(_) => None,
            },
            _ => None,
        }
    }

    /// Its type or, if it is an array of resources, that of each.
    pub fn element_type(&self) -> Type {
        match self.binding().and_then(|binding| binding.count) {
            Some(_) => self.ty.part(0),
            None => self.ty.clone(),
        }
    }
}

/// Where a [`Global`] lives.
#[derive(Clone, Debug, PartialEq)]
pub enum Space {
    /// In each invocation.
    Private,
    /// In each workgroup.
    Shared,
    /// Comes from the stage before.
    Input(Varying),
    /// Goes to the next stage. It can be read back.
    Output(Varying),
    /// In the push constants.
    PushConstant(Layout),
    /// In a uniform buffer. The layout is that of one block, also in an array of them.
    Uniform(Binding, Layout),
    /// In a storage buffer. The layout is that of one block, also in an array of them.
    Storage(Binding, Layout, Access),
    /// In whichever buffer a device address leads to. The type is an array without a length, of what the
    /// address points to, and the layout is that of one element. The first step of a place is the `u64` address.
    Addressed(Layout),
    /// An image or a sampler, reached by [`Op::Resource`](super::Op::Resource).
    Handle {
        /// Where it is bound.
        binding: Binding,
        /// What the declaration allows.
        access: Access,
        /// A storage image's declared format, as its language names it (`rgba8`, `rgba8unorm`).
        format: Option<&'static str>,
    },
}

/// Where a resource is bound.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Binding {
    /// The index of the bind group.
    pub group: u32,
    /// The number in that group.
    pub binding: u32,
    /// How many resources it holds, if it is an array of them. It is 0 for an array without a
    /// length, which takes that of the pipeline's layout.
    pub count: Option<u32>,
}

/// What a shader may do with a resource.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Access {
    /// It may read.
    pub read: bool,
    /// It may write.
    pub write: bool,
}

impl Access {
    /// It may only read.
    pub const READ: Self = Self {
        read: true,
        write: false,
    };
    /// It may only write.
    pub const WRITE: Self = Self {
        read: false,
        write: true,
    };
    /// It may do both.
    pub const READ_WRITE: Self = Self {
        read: true,
        write: true,
    };
}

/// How an input or output connects to its neighbouring stage.
#[derive(Clone, Debug, PartialEq)]
pub struct Varying {
    /// Whether the outermost array counts the vertices of a primitive or patch. `link` then
    /// describes one element.
    pub per_vertex: bool,
    /// Whether there is one for a whole patch.
    pub patch: bool,
    /// Whether it is declared `invariant`.
    pub invariant: bool,
    /// What it connects to.
    pub link: Link,
}

/// What a [`Varying`] connects to.
#[derive(Clone, Debug, PartialEq)]
pub enum Link {
    /// Fixed function. Each member of `gl_PerVertex` is a global of its own.
    BuiltIn(BuiltIn),
    /// One slot for each scalar or vector in the type, depth first; a matrix has one for each
    /// column.
    Slots(Vec<Slot>),
}

/// The place of one scalar or vector among a stage's inputs or outputs.
///
/// A 64-bit scalar takes two components, and runs on into the next location after the fourth.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Slot {
    /// The location.
    pub location: u32,
    /// The first 32-bit component in that location.
    pub component: u8,
    /// How it varies over a primitive.
    pub interpolation: Interpolation,
    /// Where in a pixel it is evaluated.
    pub sampling: Sampling,
    /// A fragment output's blend source: 1 for the second of dual-source blending, else 0.
    pub blend_source: u8,
}

/// How a fragment input varies over a primitive.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Interpolation {
    /// Linearly in clip space.
    #[default]
    Perspective,
    /// Linearly on the screen.
    Linear,
    /// Not at all: it has the first vertex's value.
    Flat,
}

/// Where in a pixel a fragment input is evaluated.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Sampling {
    /// At the centre.
    #[default]
    Center,
    /// Inside the primitive.
    Centroid,
    /// At each sample, for which the shader then runs.
    Sample,
}

/// A fixed-function input or output. In every language it has the type of GLSL's `gl_` variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[allow(missing_docs, reason = "the names are GLSL's own")]
pub enum BuiltIn {
    VertexIndex,
    InstanceIndex,
    /// The base vertex of an indexed draw, or the first vertex of any other.
    BaseVertex,
    BaseInstance,
    /// `gl_DrawID`: the position of a draw in its multi-draw, or 0.
    DrawIndex,
    /// The view of a multiview pass, or 0.
    ViewIndex,
    Position,
    PointSize,
    ClipDistance,
    CullDistance,
    PrimitiveId,
    InvocationId,
    PatchVerticesIn,
    TessLevelOuter,
    TessLevelInner,
    TessCoord,
    Layer,
    ViewportIndex,
    FragCoord,
    FrontFacing,
    PointCoord,
    SampleId,
    SamplePosition,
    /// `gl_SampleMaskIn` as an input and `gl_SampleMask` as an output: `int[1]`.
    SampleMask,
    HelperInvocation,
    FragDepth,
    FragStencilRef,
    NumWorkGroups,
    WorkGroupId,
    LocalInvocationId,
    GlobalInvocationId,
    LocalInvocationIndex,
    SubgroupSize,
    SubgroupInvocationId,
    NumSubgroups,
    SubgroupId,
}
