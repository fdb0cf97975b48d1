//! The end of a fragment program: colours are blended, encoded and stored.

use isogfx_api::backend::{LogicOp, RenderPipelineDesc};
use isogfx_api::{Blend, BlendFactor, BlendOp, ColorTargetState, Numeric};
use isogfx_lanes::{Builder, Memory, Op, Sharing, Value};

use super::lanes::{FragmentLanes, Packing};
use super::parameters::Parameter;
use super::setting::Setting;
use crate::texel::{Codec, Parts, texels_differ};
use crate::vary::Leeway;

/// What a shader gives for one target: its colour, and the second one of dual-source blending.
pub type Colors = [[Value; 4]; 2];

/// A colour target that a pipeline writes.
#[derive(Clone, Copy, Debug)]
pub struct Target {
    pub location: usize,
    pub state: ColorTargetState,
    logic_op: Option<LogicOp>,
    /// Whether the constant factors of the new and of the stored colour take the constant's alpha.
    constant_alpha: [bool; 2],
    /// The location whose pitches it uses.
    pitches: u32,
    leeway: Option<Leeway>,
}

impl Target {
    /// The pipeline's target at a location, unless nothing is written there.
    pub fn of(
        desc: &RenderPipelineDesc,
        location: usize,
        setting: Setting,
        leeway: Option<Leeway>,
    ) -> Option<Self> {
        use Numeric::{Sint, Snorm, Uint, Unorm};
        let state = desc.state.targets[location]?;
        let (numeric, logic_op) = (state.format.info().numeric, desc.extra.logic_op);
        let can_blend = logic_op.is_none() && !matches!(numeric, Uint | Sint);
        let is_written = !state.write_mask.is_empty() && setting.locations >> location & 1 == 1;
        is_written.then(|| Self {
            location,
            state: ColorTargetState {
                blend: state.blend.filter(|_| can_blend),
                ..state
            },
            logic_op: logic_op.filter(|_| matches!(numeric, Uint | Sint | Unorm | Snorm)),
            constant_alpha: desc.extra.constant_alpha[location],
            pitches: setting.pitches_for(location),
            leeway,
        })
    }

    /// The bits of each word of a texel that stay as they are.
    fn kept_bits(&self) -> [u32; 4] {
        Codec::of(self.state.format).channel_masks(self.state.write_mask.complement().bits())
    }

    /// Whether what it stores owes nothing to what was there.
    pub fn is_replaced(&self) -> bool {
        self.state.blend.is_none() && self.logic_op.is_none() && self.kept_bits() == [0; 4]
    }

    /// A colour within the range that the format can hold, as blending needs it.
    fn clamp(&self, b: &mut Builder, color: [Value; 4]) -> [Value; 4] {
        let lowest = match self.state.format.info().numeric {
            Numeric::Unorm | Numeric::Srgb => 0.0,
            Numeric::Snorm => -1.0,
            _ => return color,
        };
        color.map(|channel| {
            let raised = b.with_float(Op::FMax, channel, lowest);
            b.with_float(Op::FMin, raised, 1.0)
        })
    }

    /// As much as can be done to a shader's colours without what is stored: they are clamped for
    /// blending, or else the first becomes the words of a texel.
    pub fn prepare(&self, b: &mut Builder, colors: Colors) -> Colors {
        if self.state.blend.is_some() {
            return colors.map(|color| self.clamp(b, color));
        }
        let mut prepared = [[Value::ZERO; 4]; 2];
        let words = self.encode(b, colors[0]);
        prepared[0][..words.len()].copy_from_slice(&words);
        prepared
    }

    fn encode(&self, b: &mut Builder, color: [Value; 4]) -> Parts {
        let format = self.state.format;
        let color = self
            .leeway
            .map_or(color, |it| it.before_storing(b, format, color));
        Codec::of(format).encode(b, color)
    }

    /// The number of each lane's texel, and the texels from one sample to the next.
    fn locate(&self, b: &mut Builder, lanes: &FragmentLanes) -> [Value; 2] {
        let [row, picture] =
            [0, 1].map(|at| lanes.parameter(b, Parameter::Pitches, 2 * self.pitches + at));
        let origin = [0, 1].map(|axis| lanes.parameter(b, Parameter::Origin, axis));
        let [tile, in_tile] = [origin, lanes.pixel].map(|[x, y]| {
            let row_start = b.imul(y, row);
            b.iadd(row_start, x)
        });
        [b.iadd(in_tile, tile), picture]
    }

    /// The words that replace `stored`.
    fn combine(
        &self,
        b: &mut Builder,
        lanes: &FragmentLanes,
        prepared: Colors,
        stored: &[Value],
    ) -> Parts {
        let codec = Codec::of(self.state.format);
        let words = match (self.state.blend, self.logic_op) {
            (None, None) => prepared[0].into(),
            (None, Some(op)) => (stored.iter().zip(prepared[0]).zip(codec.channel_masks(!0)))
                .map(|((&old, new), used)| {
                    let bits = logic(b, op, new, old);
                    b.with(Op::And, bits, used)
                })
                .collect(),
            (Some(blend), _) => {
                let constant =
                    [0, 1, 2, 3].map(|at| lanes.parameter(b, Parameter::BlendConstant, at));
                let operands = Operands {
                    sources: prepared,
                    stored: codec.decode(b, stored),
                    constant: self.clamp(b, constant),
                    constant_alpha: self.constant_alpha,
                };
                let color = [0, 1, 2, 3].map(|channel| operands.blend(b, blend, channel));
                self.encode(b, color)
            }
        };
        let merged =
            words
                .into_iter()
                .zip(stored)
                .zip(self.kept_bits())
                .map(|((new, &old), kept)| {
                    let (new, old) = (b.with(Op::And, new, !kept), b.with(Op::And, old, kept));
                    b.or(new, old)
                });
        merged.collect()
    }

    /// The words that replace those of each sample.
    fn combine_samples(
        &self,
        b: &mut Builder,
        lanes: &FragmentLanes,
        prepared: Colors,
        stored: &[Parts],
    ) -> Vec<Parts> {
        let each = |b: &mut Builder| -> Vec<_> {
            stored
                .iter()
                .map(|stored| self.combine(b, lanes, prepared, stored))
                .collect()
        };
        if stored.len() == 1 || self.state.blend.is_none() || lanes.packing != Packing::Blocks {
            return each(b);
        }
        // Away from earlier edges the samples of a pixel are alike, and are blended once.
        let first = self.combine(b, lanes, prepared, &stored[0]);
        let differ = texels_differ(b, stored);
        let mut all = b.when(differ, each);
        for (word, &of_first) in all
            .iter_mut()
            .flat_map(|words| words.iter_mut().zip(&first))
        {
            *word = b.select(differ, *word, of_first);
        }
        all
    }
}

/// Builds the writes of each target's prepared colours, for the lanes that `keeps` each sample. Gives the
/// memory of each target. If fragments may `overlap`, chunks go one after another.
pub fn write_targets(
    b: &mut Builder,
    lanes: &FragmentLanes,
    targets: &[(Target, Colors)],
    keeps: &[Value],
    overlap: bool,
) -> Vec<(usize, Memory)> {
    let memories: Vec<_> = targets
        .iter()
        .map(|(target, _)| (target.location, b.memory(Sharing::PerLane)))
        .collect();
    let places: Vec<_> = targets
        .iter()
        .map(|(target, _)| target.locate(b, lanes))
        .collect();
    let write = |b: &mut Builder| {
        for (((target, colors), &(_, memory)), [pixel, picture]) in
            targets.iter().zip(&memories).zip(places)
        {
            let words = Codec::of(target.state.format).words();
            b.promise(memory, lanes.packing.pattern(words));
            let address = |sample| {
                let (first, skipped) = (
                    b.with(Op::IMul, pixel, words),
                    b.with(Op::IMul, picture, sample * words),
                );
                b.iadd(first, skipped)
            };
            let addresses: Vec<_> = (0..keeps.len() as u32).map(address).collect();
            let stored: Vec<_> = addresses
                .iter()
                .map(|&at| b.load_words(memory, at, words as usize))
                .collect();
            let new = target.combine_samples(b, lanes, *colors, &stored);
            for (((&keep, address), new), old) in keeps.iter().zip(addresses).zip(new).zip(stored) {
                // An opaque draw has few partial blocks, and would otherwise load nothing.
                let (keep, new) = match overlap && lanes.packing == Packing::Blocks {
                    true => with_whole_blocks(b, lanes, keep, [new, old]),
                    false => (keep, new),
                };
                b.when(keep, |b| b.store(memory, address, &new));
            }
        }
    };
    if overlap && lanes.packing != Packing::Blocks {
        b.in_order(write)
    } else {
        write(b)
    }
    memories
}

/// The mask and the words of a store in which the lanes that do not `keep` a new texel put back the old one,
/// if the targets allow that. A store of only some lanes is slow, and no CPU can predict which is which.
fn with_whole_blocks(
    b: &mut Builder,
    lanes: &FragmentLanes,
    keep: Value,
    [new, old]: [Parts; 2],
) -> (Value, Parts) {
    let all = lanes.parameter(b, Parameter::WholeBlocks, 0);
    let words = new
        .into_iter()
        .zip(old)
        .map(|(new, old)| b.select(keep, new, old));
    let words = words.collect();
    (b.or(keep, all), words)
}

/// The number of an operation is its truth table: one bit for each pair of a new and a stored bit.
fn logic(b: &mut Builder, op: LogicOp, new: Value, old: Value) -> Value {
    let (not_new, not_old) = (b.not(new), b.not(old));
    let cases = [
        (new, old),
        (new, not_old),
        (not_new, old),
        (not_new, not_old),
    ];
    let chosen = (0..)
        .zip(cases)
        .filter(|(bit, _)| op as u32 >> bit & 1 == 1);
    chosen.fold(Value::ZERO, |bits, (_, (new, old))| {
        let both = b.and(new, old);
        b.or(bits, both)
    })
}

/// A channel of a colour, its factor, and the value of that factor.
type Term = (Value, BlendFactor, Value);

struct Operands {
    sources: Colors,
    stored: [Value; 4],
    constant: [Value; 4],
    constant_alpha: [bool; 2],
}

impl Operands {
    fn blend(&self, b: &mut Builder, blend: Blend, channel: usize) -> Value {
        let equation = if channel == 3 {
            blend.alpha
        } else {
            blend.color
        };
        let (source, stored) = (self.sources[0][channel], self.stored[channel]);
        let [new, old] =
            [(0, source, equation.src), (1, stored, equation.dst)].map(|(side, color, factor)| {
                let is_constant = matches!(
                    factor,
                    BlendFactor::Constant | BlendFactor::OneMinusConstant
                );
                let channel = if is_constant && self.constant_alpha[side] {
                    3
                } else {
                    channel
                };
                (color, factor, self.factor(b, factor, channel))
            });
        match equation.op {
            BlendOp::Add => Self::sum(b, new, old, false),
            BlendOp::Subtract => Self::sum(b, new, old, true),
            BlendOp::ReverseSubtract => Self::sum(b, old, new, true),
            BlendOp::Min => b.fmin(source, stored),
            BlendOp::Max => b.fmax(source, stored),
        }
    }

    /// One colour times its factor, plus or minus another. A factor of zero leaves its term out, so
    /// that an infinity there makes no NaN.
    fn sum(b: &mut Builder, first: Term, second: Term, subtract: bool) -> Value {
        let first = match first.1 {
            BlendFactor::Zero => Value::ZERO,
            BlendFactor::One => first.0,
            _ => b.fmul(first.0, first.2),
        };
        match (second.1, subtract) {
            (BlendFactor::Zero, _) => first,
            (_, false) => b.fma(second.0, second.2, first),
            (_, true) => b.fnma(second.0, second.2, first),
        }
    }

    fn factor(&self, b: &mut Builder, factor: BlendFactor, channel: usize) -> Value {
        use BlendFactor::*;
        let [source, second] = self.sources;
        let one = b.float(1.0);
        let value = match factor {
            Zero => Value::ZERO,
            One => one,
            Src | OneMinusSrc => source[channel],
            SrcAlpha | OneMinusSrcAlpha => source[3],
            Dst | OneMinusDst => self.stored[channel],
            DstAlpha | OneMinusDstAlpha => self.stored[3],
            Constant | OneMinusConstant => self.constant[channel],
            Src1 | OneMinusSrc1 => second[channel],
            Src1Alpha | OneMinusSrc1Alpha => second[3],
            SrcAlphaSaturated if channel == 3 => one,
            SrcAlphaSaturated => {
                let room = b.fsub(one, self.stored[3]);
                b.fmin(source[3], room)
            }
        };
        // With signed colours a factor may reach 2. Khronos' tests hold every GPU to that.
        match factor {
            OneMinusSrc | OneMinusSrcAlpha | OneMinusDst | OneMinusDstAlpha | OneMinusConstant
            | OneMinusSrc1 | OneMinusSrc1Alpha => b.fsub(one, value),
            _ => value,
        }
    }
}
