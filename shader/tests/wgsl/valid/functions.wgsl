requires unrestricted_pointer_parameters, pointer_composite_access, linear_indexing;
enable subgroups, wgpu_debug_printf;
diagnostic(off, derivative_uniformity);

struct Cell { @align(16) count: atomic<u32>, @size(32) weights: array<f32, 4>, }
struct Cells { first: Cell, rest: array<Cell> }
struct Settings { scale: mat3x3f, taps: array<vec4f, 2> }

override WIDTH = 8u;
@id(3) override FAST: bool = WIDTH > 4;

@group(0) @binding(0) var<storage, read_write> cells: Cells;
@group(0) @binding(1) var<uniform> settings: Settings;
var<immediate> shift: u32;
var<workgroup> tile: array<f32, WIDTH>;
var<workgroup> flag: atomic<i32>;
var<private> seed = WIDTH * 2;

fn gcd(x: u32, y: u32) -> u32 {
    var a = x;
    var b = y;
    loop {
        if b == 0 { return a; }
        let rest = a % b;
        continuing { a = b; b = rest; }
    }
}

@must_use
fn classify(x: i32) -> i32 {
    switch x {
        case 1, 2, { return 0; }
        case 3, default: { if x > 9 { return 1; } else if x < 0 { return 2; } else { return 3; } }
    }
}

fn weigh(cell: ptr<storage, Cell, read_write>, taps: ptr<uniform, array<vec4f, 2>>, sum: ptr<function, f32>) {
    atomicAdd(&cell.count, 1);
    for (var i = 0; i < 2; i++) { *sum += (*cell).weights[i] * taps[i].x; }
}

fn clear(all: ptr<workgroup, array<f32, WIDTH>>, at: u32) { all[at] = 0; }

@compute @workgroup_size(WIDTH, 2)
fn main(@builtin(global_invocation_index) index: u32, @builtin(workgroup_index) group: u32) {
    var sums = array<f32, 2>();
    let last = &cells.rest[arrayLength(&cells.rest) - 1];
    weigh(last, &settings.taps, &sums[group]);
    clear(&tile, gcd(index, seed) << shift);
    while FAST && sums[0] < 1 { sums[0] += subgroupAdd(1.0); }
    loop { continuing { seed--; break if seed == 0 || subgroupElect(); } }
    if atomicCompareExchangeWeak(&flag, 0, classify(1)).exchanged { storageBarrier(); }
    @diagnostic(warning, vendor.rule) { _ = workgroupUniformLoad(&tile[0]) + quadSwapX(sums[1]); }
    debugPrintf("%u%% of %.2f", index, sums[0]); /* comments /* nest */ */
}
