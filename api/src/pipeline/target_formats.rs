//! The formats that a pipeline draws into.

use std::fmt;

use crate::{
    Device, Format, FormatCapabilities as Can, MAX_COLOR_TARGETS, Numeric, ObjectName, RenderState,
    Result,
    error::{check_limit, ensure},
    resource::check_samples,
};

/// The formats and samples of a pass's targets, which its pipelines and bundles must share.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TargetFormats {
    /// The colour targets, by location.
    pub colors: [Option<Format>; MAX_COLOR_TARGETS],
    /// The depth and stencil target.
    pub depth_stencil: Option<Format>,
    /// Samples in each pixel.
    pub samples: u32,
}

impl TargetFormats {
    pub(crate) fn of(state: &RenderState) -> Self {
        Self {
            colors: std::array::from_fn(|location| Some((*state.targets.get(location)?)?.format)),
            depth_stencil: state.depth_stencil.map(|state| state.format),
            samples: state.multisample.samples,
        }
    }

    pub(crate) fn check(&self, device: &Device, name: &ObjectName) -> Result<()> {
        let samples = self.samples;
        check_samples(name, samples)?;
        let colors = || self.colors.iter().flatten();
        ensure!(
            colors().next().is_some() || self.depth_stencil.is_some(),
            name,
            TargetCount,
            "it has no target; give it a colour or a depth and stencil target"
        );
        for format in colors() {
            ensure!(
                format.is_color(),
                name,
                TargetFormat,
                "a colour target cannot have the format {format}"
            );
        }
        if let Some(format) = self.depth_stencil {
            ensure!(
                !format.is_color(),
                name,
                TargetFormat,
                "a depth and stencil target cannot have the format {format}"
            );
        }
        let needed = if samples > 1 {
            Can::RENDER | Can::MULTISAMPLE
        } else {
            Can::RENDER
        };
        for format in colors().chain(&self.depth_stencil) {
            format.require(needed, format_args!("a target of {name}"))?;
            device.require(
                format.info().features,
                format_args!("the format {format} of {name}"),
            )?;
        }
        let bytes = colors().fold(0_u32, |bytes, &format| {
            let (cost, alignment) = cost_and_alignment(format);
            bytes.next_multiple_of(alignment) + cost
        });
        check_limit!(
            device,
            max_color_bytes_per_sample,
            bytes,
            "the bytes in a sample of the colour targets of {name}"
        );
        Ok(())
    }
}

/// The bytes that WebGPU counts for a sample of a colour target, and what they start on a multiple of.
fn cost_and_alignment(format: Format) -> (u32, u32) {
    let info = format.info();
    let is_integer = matches!(info.numeric, Numeric::Uint | Numeric::Sint);
    match info.channels[0].bits {
        8 if info.channels.len() == 4 && !is_integer => (8, 1),
        bits @ (8 | 16 | 32) => (info.block_bytes, u32::from(bits / 8)),
        _ => (8, 4),
    }
}

impl fmt::Display for TargetFormats {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = |format: &Option<Format>| format.map_or("none", |format| format.info().name);
        let count = self
            .colors
            .iter()
            .rposition(Option::is_some)
            .map_or(0, |last| last + 1);
        let colors: Vec<_> = self.colors[..count].iter().map(name).collect();
        let (colors, depth) = (colors.join(", "), name(&self.depth_stencil));
        write!(
            f,
            "(colours: [{colors}], depth and stencil: {depth}, samples: {})",
            self.samples
        )
    }
}
