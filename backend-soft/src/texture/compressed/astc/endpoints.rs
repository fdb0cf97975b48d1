//! The two colours between which the texels of a partition lie.

/// Red, green, blue and alpha.
type Color = [i32; 4];

/// How many values a mode takes.
pub fn value_count(mode: u32) -> u32 {
    2 * (mode / 4 + 1)
}

/// The endpoints that a mode makes of its values, unless it is one of high dynamic range.
pub fn endpoints(mode: u32, v: [i32; 8]) -> Option<[[u32; 4]; 2]> {
    let gray = |level, alpha| [level, level, level, alpha];
    let scaled = |alpha| {
        [
            (v[0] * v[3]) >> 8,
            (v[1] * v[3]) >> 8,
            (v[2] * v[3]) >> 8,
            alpha,
        ]
    };
    // Each pair of values is one channel of both ends. Modes 8 and 9 have no alpha.
    let rgba = |pairs: [[i32; 2]; 4]| {
        let end = |end: usize| {
            [0, 1, 2, 3].map(|at| {
                if at == 3 && mode < 12 {
                    255
                } else {
                    pairs[at][end]
                }
            })
        };
        ordered([end(0), end(1)])
    };
    let pairs = [0, 2, 4, 6].map(|at| [v[at], v[at + 1]]);
    let ends = match mode {
        0 => [gray(v[0], 255), gray(v[1], 255)],
        1 => {
            let first = v[0] >> 2 | v[1] & 0xc0;
            [gray(first, 255), gray(first + (v[1] & 0x3f), 255)]
        }
        4 => [gray(v[0], v[2]), gray(v[1], v[3])],
        5 => [0, 1].map(|end| gray(with_offset(pairs[0])[end], with_offset(pairs[1])[end])),
        6 => [scaled(255), [v[0], v[1], v[2], 255]],
        10 => [scaled(v[4]), [v[0], v[1], v[2], v[5]]],
        8 | 12 => rgba(pairs),
        9 | 13 => rgba(pairs.map(with_offset)),
        _ => return None,
    };
    Some(ends.map(|end| end.map(|channel| channel.clamp(0, 255) as u32)))
}

/// Both ends of a channel that is stored as a base and a signed offset, which lends the base a bit.
fn with_offset([base, offset]: [i32; 2]) -> [i32; 2] {
    let base = base >> 1 | offset & 0x80;
    [base, base + ((offset >> 1 & 0x3f) ^ 0x20) - 0x20]
}

/// Ends that are stored with the brighter first have their red and green spread away from their blue.
fn ordered([first, second]: [Color; 2]) -> [Color; 2] {
    let brightness = |color: Color| color[0] + color[1] + color[2];
    if brightness(second) >= brightness(first) {
        return [first, second];
    }
    [second, first]
        .map(|[red, green, blue, alpha]| [(red + blue) >> 1, (green + blue) >> 1, blue, alpha])
}
