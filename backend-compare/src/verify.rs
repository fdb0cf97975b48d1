//! Reads a step's outputs from both sides, compares them, and brings the GPU in step.

use std::{collections::HashMap, fmt::Write, sync::atomic::Ordering};

use isogfx_api::{
    Aspect, Error, Format, Numeric, ObjectName, Region, Result,
    backend::{BufferRange, Pitch, TextureRegion},
};
use isogfx_compare::{Element, Layout, SIDES, Tolerance};
use isogfx_shader::ir::{self, Scalar, Type};

use super::{
    CompareDevice,
    objects::{Details, GPU, Pair, side_of},
    outputs::{Contents, Output, Outputs},
    writer::Block,
};

/// A resource, and how it differs.
type Difference = Option<(ObjectName, String)>;

impl CompareDevice {
    /// Gives the first difference, once every output is in step.
    pub(super) fn verify(&self, outputs: &Outputs, place: &dyn Fn() -> String) -> Result<()> {
        let ordered = self.soft_checker().take_order_dependence();
        self.depended_on_order.fetch_or(ordered, Ordering::Relaxed);
        let tolerance = self.tolerance.of_buffer(outputs.samples);
        let mut first = None;
        for output in &outputs.list {
            let difference = match output {
                Output::Buffer(range, contents) => {
                    self.verify_buffer(range, contents, &tolerance)?
                }
                Output::Texture(texels) => self.verify_texture(texels)?,
            };
            first = first.or(difference);
        }
        let Some((resource, mut difference)) = first else {
            return Ok(());
        };
        if ordered {
            difference += "; a result depends on the order of atomics, which a GPU does not fix";
        }
        Err(Error::BackendsDiffer {
            place: place(),
            resource,
            difference,
        })
    }

    fn verify_buffer(
        &self,
        range: &BufferRange,
        contents: &Contents,
        tolerance: &Tolerance,
    ) -> Result<Difference> {
        let Details::Buffer(name) = Pair::details(&range.buffer) else {
            return Ok(None);
        };
        let [soft, gpu] = self.on_both(|device, side| {
            let mut bytes = vec![0; range.size as usize];
            device.read_buffer(side_of(&range.buffer, side), range.offset, &mut bytes)?;
            Ok(bytes)
        })?;
        if soft == gpu {
            return Ok(None);
        }
        self.sides[GPU].write_buffer(side_of(&range.buffer, GPU), range.offset, &soft)?;
        let difference = match contents {
            Contents::Block(block) => block_difference(block, [&soft, &gpu], tolerance),
            Contents::Texels(format) => {
                let count = (range.size / u64::from(format.info().block_bytes)) as u32;
                self.difference(&Layout::image(*format, [count, 1, 1]), &soft, &gpu)
            }
            Contents::Timestamps => None,
            Contents::Words => {
                self.difference(&Layout::buffer(Format::R32Uint.into()), &soft, &gpu)
            }
        };
        Ok(difference.map(|difference| match range.offset {
            0 => (name.clone(), difference),
            offset => (name.clone(), format!("from byte {offset} on, {difference}")),
        }))
    }

    fn verify_texture(&self, texels: &TextureRegion) -> Result<Difference> {
        let Details::Texture(name, desc) = Pair::details(&texels.texture) else {
            return Ok(None);
        };
        let aspects: &[_] = if desc.format.is_color() {
            &[Aspect::All]
        } else {
            &[Aspect::Depth, Aspect::Stencil]
        };
        let mut first = None;
        for &aspect in aspects {
            // Samples and `Depth24Plus` have no bytes to read. What they lead to is compared.
            let format = desc
                .format
                .aspect(aspect)
                .filter(|&format| format != Format::Depth24Plus);
            let Some(format) = format.filter(|_| desc.samples == 1) else {
                continue;
            };
            let region = Region {
                aspect,
                ..texels.region
            };
            let [soft, gpu] = self.on_both(|device, side| {
                let mut bytes = vec![0; format.packed_bytes(region.size) as usize];
                device.read_texture(side_of(&texels.texture, side), &region, &mut bytes)?;
                Ok(bytes)
            })?;
            if soft == gpu {
                continue;
            }
            if aspect != Aspect::Depth {
                let pitch = Pitch::packed(format, region.size);
                self.sides[GPU].write_texture(
                    side_of(&texels.texture, GPU),
                    &region,
                    &soft,
                    pitch,
                )?;
            }
            let difference = self.difference(&Layout::image(format, region.size), &soft, &gpu);
            first = first
                .or(difference.map(|difference| (name.clone(), locate(&region) + &difference)));
        }
        Ok(first)
    }

    fn difference(&self, layout: &Layout, soft: &[u8], gpu: &[u8]) -> Option<String> {
        let comparison = layout.compare(soft, gpu, &self.tolerance);
        (!comparison.agrees()).then(|| comparison.describe(SIDES))
    }
}

/// What a pixel's position leaves unsaid.
fn locate(region: &Region) -> String {
    let parts = [
        (region.aspect != Aspect::All).then(|| format!("{:?}, ", region.aspect).to_lowercase()),
        (region.level > 0).then(|| format!("level {}, ", region.level)),
        (region.origin != [0; 3]).then(|| format!("from texel {:?} on, ", region.origin)),
    ];
    parts.into_iter().flatten().collect()
}

/// Compares each scalar that has a differing byte as the type that the shader declares.
fn block_difference(
    block: &Block,
    [soft, gpu]: [&[u8]; 2],
    tolerance: &Tolerance,
) -> Option<String> {
    let mut layouts = HashMap::new();
    for byte in (0..soft.len()).filter(|&byte| soft[byte] != gpu[byte]) {
        let Some((scalar, start)) = scalar_at(&block.ty, &block.layout, byte, &mut |_, _| {})
        else {
            continue;
        };
        let layout = layouts
            .entry(scalar)
            .or_insert_with(|| Layout::buffer(element_of(scalar)));
        let bytes = start..soft.len().min(start + scalar.size() as usize);
        let comparison = layout.compare(&soft[bytes.clone()], &gpu[bytes], tolerance);
        if let Some(mismatch) = comparison.first.first() {
            let mut path = block.name.clone();
            scalar_at(&block.ty, &block.layout, byte, &mut |ty, index| {
                // Writing to a string cannot fail.
                let _ = match ty {
                    Type::Struct(ty) => write!(path, ".{}", ty.members[index as usize].name),
                    _ => write!(path, "[{index}]"),
                };
            });
            let [soft, gpu] = &mismatch.values;
            return Some(format!(
                "`{path}` (byte {start}) is {soft} on soft and {gpu} on wgpu"
            ));
        }
    }
    None
}

/// The scalar that holds `byte` and its first byte, or `None` for padding. `visit` gets each type
/// on the way to it, with the index of the part that is entered.
fn scalar_at(
    ty: &Type,
    layout: &ir::Layout,
    byte: usize,
    visit: &mut dyn FnMut(&Type, u32),
) -> Option<(Scalar, usize)> {
    let index = match (ty, layout) {
        (Type::Scalar(scalar), _) => {
            return (byte < scalar.size() as usize).then_some((*scalar, 0));
        }
        (_, ir::Layout::Struct(members)) => {
            let before = (0..)
                .zip(members.iter())
                .filter(|(_, member)| member.0 as usize <= byte);
            before.max_by_key(|(_, member)| member.0)?.0
        }
        (_, ir::Layout::Strided { stride, part }) => match (ty, &**part) {
            // The columns of a row-major matrix interleave.
            (Type::Matrix { .. }, ir::Layout::Strided { stride: row, .. }) if row > stride => {
                (byte as u32 % row) / stride
            }
            _ => (byte as u32).checked_div(*stride)?,
        },
        (_, ir::Layout::Scalar) => return None,
    };
    if ty.part_count().is_some_and(|count| index >= count) {
        return None;
    }
    visit(ty, index);
    let (offset, part) = layout.part(index);
    let (scalar, start) = scalar_at(&ty.part(index), part, byte - offset as usize, visit)?;
    Some((scalar, offset as usize + start))
}

fn element_of(scalar: Scalar) -> Element {
    let numeric = match scalar {
        _ if scalar.is_float() => Numeric::Float,
        _ if scalar.is_signed() => Numeric::Sint,
        _ => Numeric::Uint,
    };
    Element::scalar(numeric, scalar.size() as usize)
}
