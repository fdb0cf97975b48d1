//! `isogfx compare` and `run --backend compare`, on right scripts and on wrong ones.

use std::{panic::catch_unwind, sync::LazyLock};

use isogfx::{
    Backend, ColorTarget, Device, Format, RenderPipelineDesc, Texture, TextureDesc, TextureUsage,
    testing,
};
use isogfx_conformance::Picture;
use libtest_mimic::{Completion, Trial};

use crate::{
    scripts,
    support::{Folder, compute_script, fill_script},
};

const COMMANDS: [&str; 2] = [
    "compare --json",
    "run --json --backend compare --all-differences",
];

/// Subgroups are the one way for a shader to tell the GPU from `soft`, whose size is 16.
const ON_GPU: &str = "#extension GL_KHR_shader_subgroup_basic : enable
#define FAULT int(gl_SubgroupSize != 16u)";

pub fn wgpu_trials() -> Vec<Trial> {
    let mut trials = crate::trials![
        the_report_shows_what_agrees,
        a_plain_derivative_is_the_same_on_both,
        unstable_values_are_counted,
        a_snapshot_may_differ_only_where_it_is_unstable
    ];
    for script in scripts::under(&["tests/scripts/agree"]) {
        let name = script.rsplit('/').next().unwrap().replace(".amber", "");
        let text = Folder::project().read(&script);
        if text.contains("#define FAULT 0") {
            let (wrong, name) = (text.replace("#define FAULT 0", ON_GPU), name.clone());
            trials.push(with_fault(&format!("fails::{name}"), move || {
                assert_both(&format!("wrong-{name}"), &wrong, "fail")
            }));
        }
        trials.push(Trial::test(format!("compare::passes::{name}"), move || {
            assert_both(&format!("right-{name}"), &text, "pass");
            Ok(())
        }));
    }
    trials.push(with_fault(
        "a_fault_beside_noise_is_reported",
        a_fault_beside_noise_is_reported,
    ));
    trials.push(with_fault(
        "all_differences_are_collected",
        all_differences_are_collected,
    ));
    trials
}

/// A test that needs `FAULT` to be 1 on the GPU.
fn with_fault(name: &str, test: impl FnOnce() + Send + 'static) -> Trial {
    static SHOWS: LazyLock<bool> = LazyLock::new(|| {
        let script = compute_script(
            "result[i] = FAULT;",
            "RUN pipeline 1 1 1\nEXPECT result IDX 0 EQ 1",
        );
        let folder = Folder::scratch("fault").with("a.amber", defining_fault(&script));
        folder.isogfx("run --backend wgpu a.amber").code == Some(0)
    });
    Trial::ignorable_test(format!("compare::{name}"), move || {
        if !*SHOWS {
            return Ok(Completion::ignored_with(
                "the GPU has no subgroups, or those of soft",
            ));
        }
        test();
        Ok(Completion::Completed)
    })
}

fn defining_fault(script: &str) -> String {
    script.replace("#version 450", &format!("#version 450\n{ON_GPU}"))
}

fn assert_both(name: &str, script: &str, status: &str) {
    let folder = Folder::scratch(name).with("a.amber", script);
    let part = if status == "pass" {
        ""
    } else {
        " on soft and "
    };
    for command in COMMANDS {
        folder
            .isogfx(&format!("{command} a.amber"))
            .assert_outcome(status, part);
    }
}

fn agreeing(name: &str) -> String {
    Folder::project().read(&format!("tests/scripts/agree/{name}.amber"))
}

fn the_report_shows_what_agrees() {
    let gradient = fill_script("vec4(gl_FragCoord.xy / 9.0, 0, 1)", "");
    let folder = Folder::scratch("agree").with("a.amber", gradient);
    folder.isogfx("compare --report report .").assert_code(0);
    assert_eq!(folder.read("report/index.html").matches("<img").count(), 3);
}

fn a_plain_derivative_is_the_same_on_both() {
    let digest = |backend| {
        let command =
            format!("run --json --backend {backend} tests/scripts/agree/plain_derivative.amber");
        Folder::project().isogfx(&command).object()["digest"].clone()
    };
    assert_eq!(digest("soft"), digest("wgpu"));
}

fn unstable_values_are_counted() {
    let folder = Folder::scratch("unstable").with("a.amber", agreeing("sine_hash"));
    for command in COMMANDS {
        let run = folder.isogfx(&format!("{command} a.amber"));
        run.assert_code(0)
            .assert_outcome("pass", "of 4096 are unstable");
    }
}

fn a_fault_beside_noise_is_reported() {
    let brighter = agreeing("sine_hash").replace("/ 64.0,", "/ 64.0 + FAULT * 10.0 / 255.0,");
    let folder = Folder::scratch("differ").with("a.amber", defining_fault(&brighter));
    let run = folder.isogfx("compare --json --report report a.amber");
    run.assert_code(1)
        .assert_outcome("fail", "`frame`: pixel (32, 0)");
    let page = folder.read("report/index.html");
    assert!(page.contains("<th>soft<th>wgpu") && page.contains("are unstable"));
    folder
        .isogfx("compare --pixel-tolerance 10 a.amber")
        .assert_code(0);
}

fn all_differences_are_collected() {
    let script = compute_script(
        "result[i] += FAULT;",
        "RUN pipeline 1 1 1\nRUN pipeline 1 1 1",
    );
    let folder = Folder::scratch("collect").with("a.amber", defining_fault(&script));
    let count = |variables, option| {
        let run = folder.isogfx_with(
            variables,
            &format!("run --backend compare {option} a.amber"),
        );
        run.assert_code(1)
            .stdout
            .matches("soft and wgpu differ")
            .count()
    };
    assert_eq!(count(&[], ""), 1);
    assert_eq!(count(&[], "--all-differences"), 2);
    assert_eq!(count(&[("ISOGFX_ALL_DIFFERENCES", "1")], ""), 2);
}

/// Draws noise beside a grey of this level.
fn noise_beside(device: &Device, grey: f32) -> isogfx::Result<Texture> {
    let text = format!(
        "@vertex fn corner(@builtin(vertex_index) i: u32) -> @builtin(position) vec4f {{
            return vec4f(array(vec2f(-1), vec2f(3, -1), vec2f(-1, 3))[i], 0, 1);
        }}
        @fragment fn paint(@builtin(position) at: vec4f) -> @location(0) vec4f {{
            return vec4f(select(fract(sin(at.x + 1e3 * at.y) * 4e5), {grey:?}, at.x > 16));
        }}"
    );
    let shader = device.create_wgsl("noise.wgsl", &text)?;
    let desc = RenderPipelineDesc::new(&shader, &shader).with_target(Format::Rgba8Unorm);
    let usage = TextureUsage::RENDER_TARGET | TextureUsage::COPY_SRC;
    let target =
        device.create_texture("noise", TextureDesc::d2(32, 32, Format::Rgba8Unorm, usage))?;
    let mut encoder = device.encoder();
    let mut pass = encoder.render_pass("noise", ColorTarget::clear(&target, [0.0; 4]))?;
    pass.set_pipeline(&device.create_render_pipeline("noise", &desc)?)?;
    pass.draw(0..3, 0..1)?;
    pass.end();
    encoder.submit()?;
    Ok(target)
}

fn a_snapshot_may_differ_only_where_it_is_unstable() {
    let stem = Folder::scratch("snapshot").0.join("noise");
    let on_soft = noise_beside(&isogfx::open(Backend::Soft).unwrap(), 0.5).unwrap();
    let (layout, texels) = Picture::read_texels(&on_soft).unwrap();
    let picture = Picture::of(&layout, &texels).unwrap();
    std::fs::write(stem.with_extension("png"), picture.encode().unwrap()).unwrap();
    let test = |grey_on_gpu| {
        testing::on_each_backend(|device| {
            let grey = if device.backend() == Backend::Soft {
                0.5
            } else {
                grey_on_gpu
            };
            testing::assert_snapshot(&noise_beside(device, grey)?, stem.to_str().unwrap());
            Ok(())
        })
    };
    test(0.5);
    assert!(!stem.with_extension("wgpu.diff.png").exists());
    if !testing::is_updating_snapshots() {
        let message = *catch_unwind(|| test(0.54))
            .unwrap_err()
            .downcast::<String>()
            .unwrap();
        assert!(
            message.contains("pixel (16, 0)") && message.contains("are unstable"),
            "{message}"
        );
    }
}
