//! Resolving queries into a buffer.

use isogfx::*;

use crate::support::*;

tests![
    occlusion_results_resolve_to_one_or_zero[OCCLUSION_QUERIES],
    timestamps_resolve_to_nanoseconds_in_a_frame[TIMESTAMP_QUERIES],
    a_resolve_is_checked[OCCLUSION_QUERIES],
];

fn occlusion_results_resolve_to_one_or_zero(rig: &Rig) -> Result<()> {
    let queries = rig.create_query_set("queries", QueryKind::Occlusion, 5)?;
    let results = rig.create_buffer_with(
        "results",
        &[9_u64; 7],
        BufferUsage::COPY_SRC | BufferUsage::COPY_DST,
    )?;
    let (target, pipeline) = (
        rig.texture("target", [8, 8], RGBA8)?,
        rig.pipeline(&rig.painter()?.with_target(RGBA8))?,
    );
    let mut encoder = rig.encoder();
    // A resolve sees only what came before it.
    encoder.resolve_queries(&queries, 1..2, &results, 48)?;
    let targets = RenderPassDesc {
        occlusion_queries: Some(&queries),
        ..ColorTarget::load(&target).into()
    };
    let mut pass = encoder.render_pass("pass", targets)?;
    for (query, depth) in [(1, 0.5), (2, 2.0), (4, 0.5)] {
        pass.begin_occlusion_query(query)?;
        rig.paint(&mut pass, &pipeline, &everything(depth), WHITE)?;
        pass.end_occlusion_query()?;
    }
    pass.end();
    encoder.resolve_queries(&queries, 1..5, &results, 8)?;
    encoder.submit()?;
    assert_eq!(results.read::<u64>(..)?, [9, 1, 0, 0, 1, 9, 0]);
    Ok(())
}

fn timestamps_resolve_to_nanoseconds_in_a_frame(rig: &Rig) -> Result<()> {
    let times = rig.create_query_set("times", QueryKind::Timestamp, 3)?;
    let results = rig.buffer("results", &[9_u64; 3])?;
    let mut frame = rig.begin_frame()?;
    frame.write_timestamp(&times, 0)?;
    frame.clear_buffer(&results)?;
    frame.write_timestamp(&times, 1)?;
    frame.resolve_queries(&times, 0..3, &results, 0)?;
    let reading = results.read_async::<u64>(..)?;
    frame.end()?;
    let resolved = reading.wait()?;
    assert!(
        0 < resolved[0] && resolved[0] <= resolved[1] && resolved[2] == 0,
        "{resolved:?}"
    );
    // The `compare` device reads the GPU's clock, and gives buffers as `soft` has them.
    if rig.backend() != Backend::Compare {
        assert_eq!(times.read()?, resolved);
    }
    Ok(())
}

fn a_resolve_is_checked(rig: &Rig) -> Result<()> {
    let queries = rig.create_query_set("queries", QueryKind::Occlusion, 2)?;
    let (results, mut encoder) = (rig.buffer("results", &[9_u64; 2])?, rig.encoder());
    refused!(
        encoder.resolve_queries(&queries, 1..3, &results, 0),
        OutOfBounds,
        "queries",
        "1..3"
    );
    refused!(
        encoder.resolve_queries(&queries, 0..2, &results, 8),
        OutOfBounds,
        "results",
        "8..24"
    );
    refused!(
        encoder.resolve_queries(&queries, 0..1, &results, 4),
        Misaligned,
        "results",
        "of 8"
    );
    let fixed = rig.create_buffer("fixed", 16, BufferUsage::STORAGE)?;
    refused!(
        encoder.resolve_queries(&queries, 0..2, &fixed, 0),
        MissingUsage,
        "copy-dst"
    );
    encoder.resolve_queries(&queries, 2..2, &results, 16)?;
    queries.destroy();
    refused!(
        encoder.resolve_queries(&queries, 0..2, &results, 0),
        Destroyed,
        "queries"
    );
    encoder.submit()?;
    assert_eq!(results.read::<u64>(..)?, [9; 2]);
    Ok(())
}
