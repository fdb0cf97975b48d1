//! An output in which the two sides have different bytes, and the words for how they differ.

use std::{borrow::Cow, ops::Range};

use isogfx_api::{Aspect, ObjectName, Region};
use isogfx_compare::{Comparison, SIDES, Tolerance};

use super::{
    block::Part,
    objects::{Details, Pair},
    outputs::{Contents, Output},
    plane::Plane,
};

pub struct Reading<'a> {
    pub output: &'a Output,
    /// What each side has.
    pub bytes: [Vec<u8>; 2],
    /// The output's [parts](Output::parts).
    pub parts: Vec<Part>,
}

impl<'a> Reading<'a> {
    pub fn new(output: &'a Output, bytes: [Vec<u8>; 2]) -> Self {
        Self {
            output,
            bytes,
            parts: output.parts(),
        }
    }

    /// Its share of the device's tolerance, in a step that `samples` a texture or does not.
    pub fn tolerance(&self, of_device: &Tolerance, samples: bool) -> Tolerance {
        of_device.of_buffer(samples && matches!(self.output.contents, Contents::Block(_)))
    }

    pub fn name(&self) -> ObjectName {
        match Pair::details(self.output.plane.object()) {
            Details::Buffer(name) | Details::Texture(name, ..) => name.clone(),
            _ => unreachable!("a plane is of a buffer or a texture"),
        }
    }

    /// How the part that starts at a byte compares.
    pub fn describe(&self, start: usize, comparison: &Comparison) -> String {
        let text = match &self.output.contents {
            Contents::Block(block) => {
                let wrong = comparison.first.first().filter(|_| !comparison.agrees());
                let byte = start + wrong.map_or(0, |it| it.byte);
                let Some((path, scalar)) = block.scalar_at(byte) else {
                    return comparison.describe(SIDES);
                };
                let [soft, gpu] = (self.bytes.each_ref())
                    .map(|bytes| scalar.show(&padded(bytes, byte..byte + scalar.size)));
                let counts = comparison.counts();
                let values = format!("`{path}` (byte {byte}) is {soft} on soft and {gpu} on wgpu");
                match wrong {
                    None => format!("of the elements from `{path}` on, {counts}"),
                    Some(_) if comparison.wrong.len() == 1 && comparison.unstable.is_empty() => {
                        values
                    }
                    Some(_) => format!("{values} ({counts})"),
                }
            }
            _ => comparison.describe(SIDES),
        };
        match &self.output.plane {
            Plane::Buffer(range) if range.offset > 0 => {
                format!("from byte {} on, {text}", range.offset)
            }
            Plane::Buffer(_) => text,
            Plane::Texels(texels, _) => locate(&texels.region) + &text,
        }
    }
}

/// A range of some bytes, with zeros for what is past their end.
pub fn padded(bytes: &[u8], range: Range<usize>) -> Cow<'_, [u8]> {
    if let Some(inside) = bytes.get(range.clone()) {
        return inside.into();
    }
    let mut padded = bytes.get(range.start..).unwrap_or_default().to_vec();
    padded.resize(range.len(), 0);
    padded.into()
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
