//! Descriptions of buffers.

bitflags::bitflags! {
    /// What a buffer may be used for. A write from the CPU needs no usage.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct BufferUsage: u16 {
        /// It holds vertices.
        const VERTEX = 1;
        /// It holds indices.
        const INDEX = 1 << 1;
        /// It is bound as a uniform buffer.
        const UNIFORM = 1 << 2;
        /// It is bound as a storage buffer.
        const STORAGE = 1 << 3;
        /// It is bound as a uniform texel buffer.
        const UNIFORM_TEXEL = 1 << 4;
        /// It is bound as a storage texel buffer.
        const STORAGE_TEXEL = 1 << 5;
        /// It is copied from, or read by the CPU.
        const COPY_SRC = 1 << 6;
        /// It is copied to, or cleared.
        const COPY_DST = 1 << 7;
        /// It holds the arguments of draws or dispatches.
        const INDIRECT = 1 << 8;
    }
}
super::flags_as_text!(BufferUsage);

/// Where a buffer lives, which decides when a write lands.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Memory {
    /// With the device. A write in a frame lands before all that frame's passes.
    #[default]
    Device,
    /// With the CPU. A write is a plain copy, and a frame sees the contents as they stand when it
    /// ends.
    Upload,
}

/// The type of the indices in an index buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum IndexFormat {
    /// Two bytes each.
    U16,
    /// Four bytes each.
    U32,
}

impl IndexFormat {
    /// Bytes in one index.
    pub fn size(self) -> u64 {
        match self {
            Self::U16 => 2,
            Self::U32 => 4,
        }
    }
}
