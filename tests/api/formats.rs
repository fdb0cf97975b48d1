//! Every uncompressed format, in every role that it can have.

use isogfx::{FormatCapabilities as Can, *};

use crate::support::*;

tests![
    every_format_is_sampled[NORM16_FORMATS],
    every_format_is_drawn_into[NORM16_FORMATS],
    every_format_is_cleared[NORM16_FORMATS],
    every_format_is_stored_and_loaded[NORM16_FORMATS],
    every_format_is_read_from_a_texel_buffer,
    every_format_is_written_to_a_texel_buffer,
    every_format_is_a_vertex_attribute,
    every_depth_format_is_tested_and_sampled,
];

/// A texel and what it means, worked out from the format's name and not from the format table.
struct Example {
    format: Format,
    bytes: Vec<u8>,
    value: [f32; 4],
    /// What GLSL puts before `vec4` and `sampler2D`.
    prefix: &'static str,
}

impl Example {
    fn all(capability: Can) -> impl Iterator<Item = Self> {
        let plain = move |format: &&Format| {
            format.supports(capability) && format.is_color() && !format.is_compressed()
        };
        Format::ALL
            .iter()
            .filter(plain)
            .map(|&format| Self::of(format))
    }

    fn of(format: Format) -> Self {
        let name = format.to_string();
        let prefix = match &name[name.len() - 4..] {
            "uint" => "u",
            "sint" => "i",
            _ => "",
        };
        let word = |bits: u32| bits.to_le_bytes().to_vec();
        let (bytes, value) = match name.as_str() {
            "rgb10a2unorm" => (
                word(341 | 682 << 10 | 1023 << 20 | 1 << 30),
                [1.0 / 3.0, 2.0 / 3.0, 1.0, 1.0 / 3.0],
            ),
            "rgb10a2uint" => (
                word(5 | 600 << 10 | 1023 << 20 | 2 << 30),
                [5.0, 600.0, 1023.0, 2.0],
            ),
            "rg11b10ufloat" => (
                word((14 << 6 | 32) | (16 << 6) << 11 | (13 << 5 | 8) << 22),
                [0.75, 2.0, 0.3125, 1.0],
            ),
            "rgb9e5ufloat" => (
                word(128 | 384 << 9 | 1 << 18 | 16 << 27),
                [0.5, 1.5, 1.0 / 256.0, 1.0],
            ),
            _ => Self::unpacked(&name),
        };
        Self {
            format,
            bytes,
            value,
            prefix,
        }
    }

    fn unpacked(name: &str) -> (Vec<u8>, [f32; 4]) {
        let (letters, rest) = name.split_at(name.find(|c: char| c.is_ascii_digit()).unwrap());
        let (bits, numeric) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit()).unwrap());
        let bits: usize = bits.parse().unwrap();
        let (mut bytes, mut value) = (Vec::new(), [0.0, 0.0, 0.0, 1.0]);
        for letter in letters.chars() {
            let channel = "rgba".find(letter).unwrap();
            let (stored, meaning) = Self::channel(numeric, bits, channel);
            bytes.extend(&stored.to_le_bytes()[..bits / 8]);
            value[channel] = meaning;
        }
        (bytes, value)
    }

    /// The bits of one channel, and their meaning.
    fn channel(numeric: &str, bits: usize, channel: usize) -> (i64, f32) {
        let (top, fifths) = ((1_i64 << bits) - 1, channel as i64 + 1);
        let integer = |choices: [i64; 4]| (choices[channel], choices[channel] as f32);
        let float = [0.5_f32, -2.0, 0.25, 8.0][channel];
        match numeric {
            "unorm-srgb" if channel < 3 => (
                51 * fifths,
                ((fifths as f32 / 5.0 + 0.055) / 1.055).powf(2.4),
            ),
            "unorm" | "unorm-srgb" => (top / 5 * fifths, fifths as f32 / 5.0),
            "snorm" => {
                let stored = [-40, top / 2, 100, -(top / 2)][channel];
                (stored, stored as f32 / (top / 2) as f32)
            }
            "uint" => integer([3 << (bits - 2), 1, 77, 200]),
            "sint" => integer([-(1 << (bits - 1)), -1, 77, 100]),
            _ if bits == 16 => ([0x3800, 0xc000, 0x3400, 0x4800][channel], float),
            _ => (float.to_bits().into(), float),
        }
    }

    /// The value in GLSL.
    fn literal(&self) -> String {
        let [red, green, blue, alpha] = self.value;
        format!(
            "{}vec4({red:?}, {green:?}, {blue:?}, {alpha:?})",
            self.prefix
        )
    }

    /// The bytes of three texels, of which this is the middle one and the others are all `filler`.
    fn between(&self, filler: u8) -> Vec<u8> {
        let other = vec![filler; self.bytes.len()];
        [&other[..], &self.bytes, &other].concat()
    }

    fn check(&self, read: &[f32]) {
        // Hardware decodes sRGB to about 12 bits.
        let margin = if self.format.to_string().ends_with("srgb") {
            2e-3
        } else {
            2e-5
        };
        assert_near(read, &self.value, margin, self.format);
    }
}

fn every_format_is_sampled(rig: &Rig) -> Result<()> {
    let sampler = rig.sampler(SamplerDesc::NEAREST)?;
    for example in Example::all(Can::TEXTURE) {
        let texture = rig.texture("texture", [3, 1], example.format)?;
        texture.write(&example.between(1))?;
        assert_eq!(
            texture.read::<u8>()?,
            example.between(1),
            "{}",
            example.format
        );
        let declaration = format!("layout(binding = 0) uniform {}sampler2D t;", example.prefix);
        let reads = [
            "texelFetch(t, ivec2(1, 0), 0)",
            "textureLod(t, vec2(0.5), 0)",
        ];
        for read in rig.evaluate(
            &declaration,
            &[Resource::Texture(&texture, &sampler)],
            &reads,
        )? {
            example.check(&read);
        }
    }
    Ok(())
}

fn every_format_is_drawn_into(rig: &Rig) -> Result<()> {
    for example in Example::all(Can::RENDER) {
        let (prefix, value, target) = (
            example.prefix,
            example.literal(),
            rig.texture("target", [3, 1], example.format)?,
        );
        target.write(&vec![1_u8; 3 * example.bytes.len()])?;
        let fragment = format!(
            "layout(location = 0) out {prefix}vec4 color;
            void main() {{ if (int(gl_FragCoord.x) != 1) discard; color = {value}; }}"
        );
        rig.cover(&target, &fragment, &[])?;
        assert_eq!(
            target.read::<u8>()?,
            example.between(1),
            "{}",
            example.format
        );
    }
    Ok(())
}

fn every_format_is_cleared(rig: &Rig) -> Result<()> {
    for example in Example::all(Can::RENDER) {
        let target = rig.texture("target", [3, 1], example.format)?;
        rig.in_render_pass(
            ColorTarget::clear(&target, example.value.map(f64::from)),
            |_| Ok(()),
        )?;
        assert_eq!(
            target.read::<u8>()?,
            example.bytes.repeat(3),
            "{}",
            example.format
        );
    }
    Ok(())
}

/// Stores the example in the image at binding 0, and loads it in a second dispatch.
fn store_and_load(
    rig: &Rig,
    example: &Example,
    shape: &str,
    at: &str,
    image: Resource<'_>,
) -> Result<()> {
    let format = example.format.info().glsl_name.unwrap();
    let declaration = format!(
        "layout(binding = 0, {format}) uniform {}image{shape} t;",
        example.prefix
    );
    let (store, image) = (
        format!(
            "void main() {{ imageStore(t, {at}, {}); }}",
            example.literal()
        ),
        [image],
    );
    rig.run(&rig.compute(&(declaration.clone() + &store))?, &image)?;
    example.check(&rig.evaluate(&declaration, &image, &[&format!("imageLoad(t, {at})")])?[0]);
    Ok(())
}

fn every_format_is_stored_and_loaded(rig: &Rig) -> Result<()> {
    for example in Example::all(Can::STORAGE) {
        let texture = rig.texture("image", [3, 1], example.format)?;
        match store_and_load(rig, &example, "2D", "ivec2(1, 0)", Resource::View(&texture)) {
            Err(Error::Unsupported { what }) if what.contains("Bgra8Unorm storage") => {
                eprintln!("SKIPPED bgra8unorm, which wgpu only stores on Vulkan 1.3 and up");
                continue;
            }
            stored => stored?,
        }
        assert_eq!(
            texture.read::<u8>()?,
            example.between(0),
            "{}",
            example.format
        );
    }
    Ok(())
}

fn every_format_is_read_from_a_texel_buffer(rig: &Rig) -> Result<()> {
    for example in Example::all(Can::UNIFORM_TEXEL) {
        let buffer = rig.buffer("texels", &[vec![7; 256], example.between(1)].concat())?;
        let results = rig.evaluate(
            &format!(
                "layout(binding = 0) uniform {}samplerBuffer t;",
                example.prefix
            ),
            &[Resource::texel_buffer(buffer.slice(256..), example.format)],
            &[
                "texelFetch(t, 1)",
                "textureSize(t), texelFetch(t, 3).x, 0, 0",
            ],
        )?;
        example.check(&results[0]);
        assert_eq!(results[1], [3.0, 0.0, 0.0, 0.0], "{}", example.format);
    }
    Ok(())
}

fn every_format_is_written_to_a_texel_buffer(rig: &Rig) -> Result<()> {
    for example in Example::all(Can::STORAGE_TEXEL) {
        let buffer = rig.buffer("texels", &vec![0xa5_u8; 3 * example.bytes.len()])?;
        store_and_load(
            rig,
            &example,
            "Buffer",
            "1",
            Resource::texel_buffer(&buffer, example.format),
        )?;
        assert_eq!(
            buffer.read::<u8>(..)?,
            example.between(0xa5),
            "{}",
            example.format
        );
    }
    Ok(())
}

fn every_format_is_a_vertex_attribute(rig: &Rig) -> Result<()> {
    let target = rig.texture("target", [1, 1], Format::Rgba32Float)?;
    let fragment = "layout(location = 0) flat in vec4 passed; layout(location = 0) out vec4 color; void main() { color = passed; }";
    for example in Example::all(Can::VERTEX) {
        let vertex = format!(
            "layout(location = 0) in {}vec4 value;
            layout(location = 0) flat out vec4 passed;
            void main() {{ passed = vec4(value); gl_Position = vec4(0, 0, 0, 1); gl_PointSize = 1.0; }}",
            example.prefix
        );
        let mut desc = rig
            .shaders(&vertex, fragment)?
            .with_target(Format::Rgba32Float)
            .with_topology(Topology::PointList);
        let attribute = VertexAttribute {
            location: 0,
            format: example.format,
            offset: example.bytes.len() as u32,
        };
        desc.state.vertex_buffers.push(VertexBufferLayout {
            stride: 48,
            step: VertexStep::Vertex,
            attributes: vec![attribute],
        });
        rig.in_render_pass(ColorTarget::clear(&target, BLACK), |pass| {
            pass.set_pipeline(&rig.pipeline(&desc)?)?;
            pass.set_vertex_buffer(
                0,
                &rig.buffer("vertices", &[vec![9; 48], example.between(1)].concat())?,
            )?;
            pass.draw(1..2, 0..1)
        })?;
        example.check(&target.read::<f32>()?);
    }
    Ok(())
}

fn every_depth_format_is_tested_and_sampled(rig: &Rig) -> Result<()> {
    let sampler = rig.sampler(SamplerDesc::NEAREST)?;
    for &format in Format::ALL
        .iter()
        .filter(|format| format.to_string().starts_with("depth"))
    {
        let texture = rig.texture("depth", [8, 8], format)?;
        let desc = RenderPipelineDesc {
            fragment: None,
            ..rig.painter()?
        };
        let pipeline =
            rig.pipeline(&desc.with_depth_stencil(DepthStencilState::new(format, Compare::Less)))?;
        rig.in_render_pass(DepthStencilTarget::clear(&texture, 0.6), |pass| {
            rig.paint(pass, &pipeline, &rectangle([0.0; 2], [1.0; 2], 0.2), WHITE)?;
            rig.paint(pass, &pipeline, &rectangle([0.0; 2], [2.0; 2], 0.4), WHITE)?;
            rig.paint(pass, &pipeline, &everything(0.8), WHITE)
        })?;
        let reads = [0, 1, 2].map(|x| format!("texelFetch(t, ivec2({x}, 0), 0)"));
        let depths = rig.evaluate(
            "layout(binding = 0) uniform sampler2D t;",
            &[Resource::Texture(&texture, &sampler)],
            &reads.each_ref().map(String::as_str),
        )?;
        assert_near(&reds(depths), &[0.2, 0.4, 0.6], 2e-5, format);
    }
    Ok(())
}
