//! Values for specialization constants and WGSL's overrides.

use std::{collections::BTreeMap, fmt};

use crate::{builder::fold, ir::Scalar};

/// Names a specialization constant or an override.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum ConstantKey {
    /// By GLSL's `constant_id`, SPIR-V's `SpecId` or WGSL's `@id`.
    Id(u32),
    /// By its name in the source.
    Name(String),
}

impl From<u32> for ConstantKey {
    fn from(id: u32) -> Self {
        Self::Id(id)
    }
}

impl From<&str> for ConstantKey {
    fn from(name: &str) -> Self {
        Self::Name(name.into())
    }
}

impl From<String> for ConstantKey {
    fn from(name: String) -> Self {
        Self::Name(name)
    }
}

impl fmt::Display for ConstantKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Id(id) => write!(f, "with id {id}"),
            Self::Name(name) => write!(f, "`{name}`"),
        }
    }
}

/// A number for a constant. It is converted to the type that the shader declares.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ConstantValue {
    /// An integer, or a `bool` as 0 or 1.
    Integer(i128),
    /// A floating-point number.
    Float(f64),
    /// The constant's own bits, as Vulkan gives them. Those above its size are ignored.
    Bits(u64),
}

macro_rules! constant_values {
    ($($variant:ident: $($ty:ty),*;)*) => {$($(
        impl From<$ty> for ConstantValue {
            fn from(value: $ty) -> Self {
                Self::$variant(value.into())
            }
        }
    )*)*};
}

constant_values! {
    Integer: bool, i32, u32, i64, u64;
    Float: f32, f64;
}

impl ConstantValue {
    /// The [`Bits`](Self::Bits) of one entry in Vulkan's specialization data: its first 8 bytes.
    pub fn from_bytes(bytes: &[u8]) -> Self {
        let bytes = bytes.iter().take(8).rev();
        Self::Bits(bytes.fold(0, |bits, &byte| bits << 8 | u64::from(byte)))
    }

    /// The number as a `scalar`, unless it does not fit.
    fn bits(self, scalar: Scalar) -> Option<u64> {
        let (integer, float) = match self {
            Self::Bits(bits) if scalar == Scalar::Bool => return Some((bits != 0).into()),
            Self::Bits(bits) => return Some(fold::from_integer(scalar, bits.into())),
            Self::Integer(integer) => (Some(integer), integer as f64),
            Self::Float(float) => (
                (libm::trunc(float) == float).then_some(float as i128),
                float,
            ),
        };
        if scalar == Scalar::Bool {
            return Some((float != 0.0).into());
        }
        if scalar.is_float() {
            return Some(fold::from_float(scalar, float));
        }
        let bits = fold::from_integer(scalar, integer?);
        (Some(fold::to_integer(scalar, bits)) == integer).then_some(bits)
    }
}

impl fmt::Display for ConstantValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Integer(value) => value.fmt(f),
            Self::Float(value) => value.fmt(f),
            Self::Bits(bits) => write!(f, "{bits:#x}"),
        }
    }
}

/// Values for a shader's constants. A shader ignores those that it does not declare, so that one
/// set can serve all the stages of a pipeline; see [`Shader::declares`](crate::Shader::declares).
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Specialization(BTreeMap<ConstantKey, ConstantValue>);

impl Specialization {
    /// No values: every constant keeps its default.
    pub const fn new() -> Self {
        Self(BTreeMap::new())
    }

    /// Gives a constant a value, by id or by name.
    pub fn set(&mut self, key: impl Into<ConstantKey>, value: impl Into<ConstantValue>) {
        self.0.insert(key.into(), value.into());
    }

    /// As [`set`](Self::set), for chaining.
    #[must_use]
    pub fn with(mut self, key: impl Into<ConstantKey>, value: impl Into<ConstantValue>) -> Self {
        self.set(key, value);
        self
    }

    /// Takes away the values of the constants that `keep` refuses.
    pub fn retain(&mut self, mut keep: impl FnMut(&ConstantKey) -> bool) {
        self.0.retain(|key, _| keep(key));
    }

    /// The constants that have a value.
    pub fn keys(&self) -> impl Iterator<Item = &ConstantKey> {
        self.0.keys()
    }
}

/// Hands a [`Specialization`] to a front end, and notes which constants the shader declares.
pub(crate) struct Specializer<'a> {
    values: &'a Specialization,
    pub(crate) declared: Vec<ConstantKey>,
}

impl<'a> Specializer<'a> {
    pub(crate) fn new(values: &'a Specialization) -> Self {
        Self {
            values,
            declared: Vec::new(),
        }
    }

    /// Whether the user has set the constant with this id or name.
    pub(crate) fn sets(&self, id: Option<u32>, name: &str) -> bool {
        keys(id, Some(name)).any(|key| self.values.0.contains_key(&key))
    }

    /// Declares a constant, and gives the bits that replace its default, if the user set any.
    pub(crate) fn declare(
        &mut self,
        id: Option<u32>,
        name: Option<&str>,
        scalar: Scalar,
    ) -> Result<Option<u64>, String> {
        let mut bits = None;
        for key in keys(id, name) {
            if let Some(value) = self.values.0.get(&key) {
                let misfit = || format!("{value} does not fit the type of the constant {key}");
                bits = Some(value.bits(scalar).ok_or_else(misfit)?);
            }
            self.declared.push(key);
        }
        Ok(bits)
    }
}

/// The keys by which a user can set a constant with this id and this name.
fn keys(id: Option<u32>, name: Option<&str>) -> impl Iterator<Item = ConstantKey> {
    let by_id = id.map(ConstantKey::Id);
    by_id.into_iter().chain(name.map(ConstantKey::from))
}
