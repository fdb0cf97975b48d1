//! What the checker says, beyond the kinds and lines that the scripts in `tests/scripts/findings`
//! mark.

use isogfx_api::{BufferUsage, Device, DeviceOptions, FindingKind, Resource, Suppression};

use crate::{dispatch, open};

fn checking(threads: usize) -> DeviceOptions {
    DeviceOptions {
        check: true,
        threads: Some(threads),
        ..DeviceOptions::default()
    }
}

/// Runs workgroups of `size` invocations over 4,096 zeros. `body` starts on line 7.
fn run(options: DeviceOptions, [groups, size]: [u32; 2], body: &str) -> (Device, Vec<u32>) {
    let text = format!(
        "#version 450
        #extension GL_EXT_debug_printf : enable
        layout(local_size_x = {size}) in;
        layout(binding = 0) buffer Data {{ uint data[]; }};
        shared uint tile[{size}];
        void main() {{ uint i = gl_GlobalInvocationID.x, local = gl_LocalInvocationIndex, n = data.length();
        {body}
        }}"
    );
    let device = open(options);
    let buffer = device
        .create_buffer(
            "data",
            4 * 4096,
            BufferUsage::STORAGE | BufferUsage::COPY_SRC,
        )
        .unwrap();
    dispatch(&device, &text, &[Resource::buffer(&buffer)], groups);
    let data = buffer.read(..).unwrap();
    (device, data)
}

fn findings(device: &Device) -> Vec<String> {
    device
        .take_findings()
        .iter()
        .map(ToString::to_string)
        .collect()
}

const FAULTY: &str = "data[i + 3000] = 7 / (i % 1000);
    data[i % 700] += 1;
    tile[local] = i;
    data[2000] = tile[63 - local] & 0;
    vec2 pair; pair.x = 1; if (i > 70 && pair.y > 0) data[0] = 1;";

#[test]
fn findings_name_the_place_and_the_first_invocation() {
    let (device, _) = run(checking(1), [400, 64], FAULTY);
    let wanted = [
        "test:7: out-of-bounds: `Data.data` (group 0, binding 0): index 4096 is outside its length of 4096, in invocation [8, 0, 0] of workgroup [17, 0, 0]",
        "test:7: undefined-operation: 7 / 0 divides by zero, in invocation [0, 0, 0] of workgroup [0, 0, 0]",
        "test:8: data-race: `Data.data` (group 0, binding 0): a read on line 8 races with a write on line 8 by another workgroup, in invocation [60, 0, 0] of workgroup [10, 0, 0]",
        "test:9 and test:10: data-race: `tile`: a read on line 10 races with a write on line 9 by another invocation of the workgroup, with no barrier between, in invocation [0, 0, 0] of workgroup [0, 0, 0]",
        "test:11: uninitialized: `pair`: it is read before anything is written to it, in invocation [7, 0, 0] of workgroup [1, 0, 0]",
    ];
    assert_eq!(findings(&device), wanted);
    assert!(
        device.take_findings().is_empty(),
        "they are taken only once"
    );
}

#[test]
fn findings_and_even_racing_results_are_the_same_at_any_thread_count() {
    let [alone, together] = [1, 7]
        .map(|threads| run(checking(threads), [400, 64], FAULTY))
        .map(|(device, data)| (findings(&device), data));
    assert_eq!(alone, together);
}

#[test]
fn a_finding_is_suppressed_by_its_kind_and_place() {
    let rules = "out-of-bounds; data-race:test:10; uninitialized:test:9; undefined-operation:est";
    let options = DeviceOptions {
        suppress: Suppression::parse_list(rules).unwrap(),
        ..checking(1)
    };
    let (device, _) = run(options, [400, 64], FAULTY);
    let left = device.take_findings().into_iter();
    let left: Vec<_> = left
        .map(|finding| (finding.kind, finding.lines[0].line))
        .collect();
    use FindingKind::{DataRace, UndefinedOperation, Uninitialized};
    assert_eq!(
        left,
        [(UndefinedOperation, 7), (DataRace, 8), (Uninitialized, 11)]
    );
}

#[test]
fn having_stored_what_all_stored_excuses_no_read_after_the_next_barrier() {
    let body = "tile[0] = 1; barrier();
        if (local == 0) tile[0] = 2;
        if (local == 5) data[0] = tile[0];";
    let found = findings(&run(checking(1), [1, 64], body).0);
    assert_eq!(found.len(), 1, "{found:?}");
    assert!(found[0].starts_with("test:8 and test:9: data-race"));
}

#[test]
fn nothing_is_found_while_the_checker_is_off() {
    let (device, _) = run(DeviceOptions::default(), [4, 64], FAULTY);
    assert!(device.take_findings().is_empty());
    assert!(device.coverage().files.is_empty());
}

#[test]
fn a_nan_is_traced_to_where_it_was_made_only_if_it_reaches_an_output() {
    let body = "float lost = sqrt(-float(n));
        float made = log2(float(i) - 2.5);
        float scaled[8]; for (uint k = 0; k < 8; k++) scaled[k % n] = made * 2.0;
        data[i] = floatBitsToUint(max(lost, 1.0) + scaled[n % 8]);";
    let (device, _) = run(
        DeviceOptions {
            trace_nans: true,
            ..checking(1)
        },
        [1, 8],
        body,
    );
    let found: Vec<_> = device
        .take_findings()
        .iter()
        .map(|finding| (finding.kind, finding.lines[0].line))
        .collect();
    assert_eq!(found, [(FindingKind::Nan, 8)]);
    assert!(
        run(checking(1), [1, 8], body).0.take_findings().is_empty(),
        "it is only on request"
    );
}

#[test]
fn printing_is_by_invocation_and_then_in_program_order() {
    let body = r#"for (uint k = 0; k < 2; k++) if (i % 9000 == 5) debugPrintfEXT("%u: %.1v2f of %d", i, vec2(k, -0.5), n);"#;
    for threads in [1, 7] {
        let (device, _) = run(
            DeviceOptions {
                threads: Some(threads),
                ..DeviceOptions::default()
            },
            [400, 64],
            body,
        );
        let wanted: Vec<_> = [5, 9005, 18005]
            .into_iter()
            .flat_map(|i| [0, 1].map(|k| format!("{i}: {k}.0, -0.5 of 4096")))
            .collect();
        assert_eq!(device.take_printed(), wanted);
    }
}

#[test]
fn printed_text_can_name_its_line() {
    let options = DeviceOptions {
        print_lines: true,
        ..DeviceOptions::default()
    };
    let (device, _) = run(options, [1, 1], r#"debugPrintfEXT("%u", n);"#);
    assert_eq!(device.take_printed(), ["test:7: 4096"]);
}

#[test]
fn coverage_counts_each_line_once_for_each_time_that_it_runs() {
    let body = "for (uint k = 0; k < 3; k++)
            data[i] += k;
        // No code.
        if (i < 2) data[i] = 1; else data[i] = 2;
        if (i > n)
            data[i] = 3;";
    let (device, _) = run(
        DeviceOptions {
            coverage: true,
            ..DeviceOptions::default()
        },
        [2, 5],
        body,
    );
    let lcov = "SF:test\nDA:6,10\nDA:7,10\nDA:8,30\nDA:10,10\nDA:11,10\nDA:12,0\nLF:6\nLH:5\nend_of_record\n";
    assert_eq!(device.coverage().to_lcov(), lcov);
}
