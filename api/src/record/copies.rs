//! Copies and clears.

use std::ops::Range;

use crate::{
    Aspect, Buffer, BufferRows, BufferSlice, BufferUsage, Encoder, QuerySet, Result, Rule,
    TextureSlice, TextureUsage,
    backend::{BufferTexels, Step},
    error::{Violation, ensure},
    resource::Transfer,
    tracking::overlap,
};

impl Encoder {
    /// Copies bytes to `offset` in another buffer. Both offsets and the size are multiples of 4.
    pub fn copy_buffer<'a>(
        &mut self,
        from: impl Into<BufferSlice<'a>>,
        to: &Buffer,
        offset: u64,
    ) -> Result<()> {
        let from = from.into();
        self.check_words(&from, BufferUsage::COPY_SRC, "a copy")?;
        self.check_words(
            &to.slice(offset..offset.saturating_add(from.size())),
            BufferUsage::COPY_DST,
            "a copy",
        )?;
        ensure!(
            from.buffer != to,
            to.name(),
            CopyOverlap,
            "it cannot be copied onto itself; go through another buffer"
        );
        if from.size() > 0 {
            self.push(Step::CopyBuffer {
                from: from.range(),
                to: to.handle().clone(),
                to_offset: offset,
            });
        }
        Ok(())
    }

    /// Zeroes bytes. The offset and the size are multiples of 4.
    pub fn clear_buffer<'a>(&mut self, buffer: impl Into<BufferSlice<'a>>) -> Result<()> {
        let slice = buffer.into();
        self.check_words(&slice, BufferUsage::COPY_DST, "a clear")?;
        if slice.size() > 0 {
            self.push(Step::ClearBuffer(slice.range()));
        }
        Ok(())
    }

    /// Copies texels from a buffer, where they start at a multiple of their size and of 4.
    pub fn copy_buffer_to_texture<'a>(
        &mut self,
        from: impl Into<BufferRows<'a>>,
        to: impl Into<TextureSlice<'a>>,
    ) -> Result<()> {
        let to = to.into();
        let from = self.check_texels(&from.into(), &to, Transfer::IntoTexture)?;
        if !to.is_empty() {
            self.push(Step::CopyBufferToTexture { from, to: to.raw() });
        }
        Ok(())
    }

    /// Copies texels into a buffer, where they start at a multiple of their size and of 4.
    pub fn copy_texture_to_buffer<'a>(
        &mut self,
        from: impl Into<TextureSlice<'a>>,
        to: impl Into<BufferRows<'a>>,
    ) -> Result<()> {
        let from = from.into();
        let to = self.check_texels(&to.into(), &from, Transfer::OutOfTexture)?;
        if !from.is_empty() {
            self.push(Step::CopyTextureToBuffer {
                from: from.raw(),
                to,
            });
        }
        Ok(())
    }

    /// Copies between boxes of one size, whose formats differ at most in being sRGB.
    pub fn copy_texture<'a>(
        &mut self,
        from: impl Into<TextureSlice<'a>>,
        to: impl Into<TextureSlice<'a>>,
    ) -> Result<()> {
        let (from, to) = (from.into(), to.into());
        from.check(&self.device, TextureUsage::COPY_SRC, "a copy")?;
        to.check(&self.device, TextureUsage::COPY_DST, "a copy")?;
        if let Some((rule, problem)) = copy_mismatch(&from, &to) {
            return Err(from
                .texture
                .name()
                .incompatible(to.texture.name(), rule, problem));
        }
        if !from.is_empty() {
            self.push(Step::CopyTexture {
                from: from.raw(),
                to: to.raw(),
            });
        }
        Ok(())
    }

    /// Writes a `u64` for each of these queries, as [`QuerySet::read`] gives it, from `offset` on in a
    /// buffer with copy-dst. The offset is a multiple of 8.
    pub fn resolve_queries(
        &mut self,
        set: &QuerySet,
        queries: Range<u32>,
        to: &Buffer,
        offset: u64,
    ) -> Result<()> {
        const RESULT_BYTES: u64 = size_of::<u64>() as u64;
        set.core().check(&self.device)?;
        let indices = queries.start.into()..queries.end.into();
        set.name()
            .check_range("queries", indices, set.count().into())?;
        let end = offset.saturating_add(queries.len() as u64 * RESULT_BYTES);
        to.slice(offset..end)
            .check(&self.device, BufferUsage::COPY_DST, "a resolve of queries")?;
        to.name()
            .check_aligned("the offset of resolved queries", offset, RESULT_BYTES)?;
        if !queries.is_empty() {
            self.push(Step::ResolveQueries {
                set: set.handle.clone(),
                queries,
                to: to.handle().clone(),
                to_offset: offset,
            });
        }
        Ok(())
    }

    fn check_words(
        &self,
        slice: &BufferSlice<'_>,
        usage: BufferUsage,
        purpose: &str,
    ) -> Result<()> {
        slice.check(&self.device, usage, purpose)?;
        let name = slice.buffer.name();
        name.check_aligned(format_args!("the offset of {purpose}"), slice.start, 4)?;
        name.check_aligned(format_args!("the size of {purpose}"), slice.size(), 4)
    }

    fn check_texels(
        &self,
        rows: &BufferRows<'_>,
        texels: &TextureSlice<'_>,
        transfer: Transfer,
    ) -> Result<BufferTexels> {
        let (buffer_usage, texture_usage) = match transfer {
            Transfer::IntoTexture => (BufferUsage::COPY_SRC, TextureUsage::COPY_DST),
            Transfer::OutOfTexture => (BufferUsage::COPY_DST, TextureUsage::COPY_SRC),
        };
        let (slice, name) = (&rows.slice, rows.slice.buffer.name());
        slice.check(&self.device, buffer_usage, "a copy")?;
        texels.check(&self.device, texture_usage, "a copy")?;
        let format = texels.byte_format(transfer)?;
        let block = u64::from(format.info().block_bytes);
        name.check_aligned("the offset of a copy of texels", slice.start, block.max(4))?;
        name.check_aligned(
            "the distance between rows",
            rows.bytes_per_row.unwrap_or(0),
            block,
        )?;
        let pitch = texels.pitch(name, format, rows.bytes_per_row, rows.rows_per_image)?;
        let span = pitch.span(format, texels.region.size);
        name.check_span("bytes", slice.start, span, slice.start + slice.size())?;
        Ok(BufferTexels {
            buffer: slice.buffer.handle().clone(),
            offset: slice.start,
            pitch,
        })
    }
}

fn copy_mismatch(from: &TextureSlice<'_>, to: &TextureSlice<'_>) -> Option<Violation> {
    let (source, target) = (from.texture.desc(), to.texture.desc());
    let layers = |slice: &TextureSlice<'_>| match source.layers() {
        1 => 0..1,
        _ => slice.region.origin[2]..slice.region.origin[2] + slice.region.size[2],
    };
    let partial = |slice: &TextureSlice<'_>| {
        slice.region.aspect != Aspect::All
            && source.format.aspect(slice.region.aspect) != Some(source.format)
    };
    let (from_format, to_format) = (source.format, target.format);
    let (from_samples, to_samples) = (source.samples, target.samples);
    let (from_size, to_size) = (from.region.size, to.region.size);
    if from_format != to_format && from_format.srgb_twin() != Some(to_format) {
        let problem = format!("a copy cannot turn {from_format} into {to_format}; draw instead");
        Some((Rule::CopyFormat, problem))
    } else if from_samples != to_samples {
        let problem =
            format!("a copy cannot turn {from_samples} samples into {to_samples}; resolve instead");
        Some((Rule::CopySamples, problem))
    } else if from_size != to_size {
        let problem = format!("a copy needs boxes of one size, not {from_size:?} and {to_size:?}");
        Some((Rule::CopySize, problem))
    } else if partial(from) || partial(to) {
        let problem = "a copy between textures moves every aspect";
        Some((Rule::CopyAspect, problem.into()))
    } else if from.texture == to.texture
        && from.region.level == to.region.level
        && overlap(&layers(from), &layers(to))
    {
        let problem = "a copy within a texture needs different mip levels or layers";
        Some((Rule::CopyOverlap, problem.into()))
    } else {
        None
    }
}
