//! Barriers, in the terms of Vulkan's memory model.

/// A wait for other invocations, an order among accesses to memory, or both.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Barrier {
    /// The invocations that it waits for: the subgroup or the workgroup. A fence waits for none,
    /// and may be in divergent code.
    pub waits_for: Option<Scope>,
    /// The memory whose accesses it orders. It may be empty.
    pub memory: Memory,
    /// The invocations for which that order holds.
    pub scope: Scope,
    /// The direction of that order.
    pub order: MemoryOrder,
}

impl Barrier {
    /// GLSL's `barrier()`, and WGSL's `workgroupBarrier()`.
    pub const WORKGROUP: Self = Self::control(Scope::Workgroup, Memory::WORKGROUP);

    /// Waits for the invocations of `scope`, and orders their accesses to `memory`.
    pub const fn control(scope: Scope, memory: Memory) -> Self {
        Self {
            waits_for: Some(scope),
            ..Self::fence(scope, memory)
        }
    }

    /// Orders this invocation's accesses to `memory`, as the invocations of `scope` see them.
    pub const fn fence(scope: Scope, memory: Memory) -> Self {
        Self {
            waits_for: None,
            memory,
            scope,
            order: MemoryOrder::AcquireRelease,
        }
    }

    /// Whether it only orders accesses, and waits for no other invocation.
    pub fn is_fence(self) -> bool {
        self.waits_for.is_none()
    }

    /// Whether it waits for every invocation of the workgroup or patch.
    pub fn waits_for_workgroup(self) -> bool {
        self.waits_for >= Some(Scope::Workgroup)
    }

    /// Whether it orders accesses to buffers or images for other workgroups too.
    pub fn orders_across_workgroups(self) -> bool {
        self.scope == Scope::Device && self.memory.intersects(Memory::BUFFERS | Memory::IMAGES)
    }
}

/// A set of invocations. Each scope contains those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Scope {
    /// The invocations of one subgroup.
    Subgroup,
    /// The invocations of one workgroup, or of one patch in a tessellation control shader.
    Workgroup,
    /// Every invocation.
    Device,
}

bitflags::bitflags! {
    /// The kinds of memory that a [`Barrier`] can order.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct Memory: u8 {
        /// Shared variables, and the outputs of a tessellation control shader.
        const WORKGROUP = 1;
        /// Storage buffers.
        const BUFFERS = 1 << 1;
        /// Storage images and storage texel buffers.
        const IMAGES = 1 << 2;
    }
}

/// The direction in which a [`Barrier`] orders accesses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MemoryOrder {
    /// Accesses after the barrier stay after it.
    Acquire,
    /// Accesses before the barrier stay before it.
    Release,
    /// Both.
    AcquireRelease,
}

impl MemoryOrder {
    /// Whether accesses after the barrier stay after it.
    pub fn acquires(self) -> bool {
        self != Self::Release
    }

    /// Whether accesses before the barrier stay before it.
    pub fn releases(self) -> bool {
        self != Self::Acquire
    }
}
