// Each assertion's value is from the WGSL specification's rules.
enable f16;

// Literals.
const_assert 0x1p-1 == 0.5 && 0x.8 == .5 && 0x1.8p1f == 3f && 1.e1 == 10 && 0xf == 15 && 00.5 == 5e-1;
const_assert 0x1.fffffep127f == 3.40282347e38f && 0x1p-149f > 0 && 65504h == 0x1.ffcp15h;

// Abstract numbers have 64 bits, and take their type from their use.
const BIG = 1 << 40;
const_assert BIG >> 38 == 4u && -BIG >> 70 == -1 && 0 << 70 == 0;
const_assert 16777217.0 - 16777216.0 == 1 && 16777217f - 16777216 == 0;
const_assert 7 / 2 == 3 && 7 / 2.0 == 3.5 && -7 % 3 == -1 && 5.5 % 2 == 1.5;
const_assert abs(sin(0.5) - 0.479425538604203) < 1e-15 && abs(exp(1) - 2.718281828459045) < 1e-15;
const_assert 2147483647i + 1 == -2147483648 && 0u - 1 == 0xffffffff;
const_assert i32(-2.9) == -2 && u32(-1.0) == 0 && i32(1e30f) == 2147483520 && f32(true) == 1 && bool(0.5);

// Composites.
const BLACK = vec4f(vec3f(), 1.0);
const TINT = vec3(1, 2, 3);
const_assert BLACK.g == 0 && BLACK.a == 1 && all(vec4(TINT.zy, vec2(4.5)) == vec4(3, 2, 4.5, 4.5));
const_assert all(select(vec4f(0.5), vec4f(TINT, 1.0), vec4(true, false, true, false)) == vec4(1, 0.5, 3, 0.5));
const GRID = array(array(1, 2), array(3, 4.5));
const_assert GRID[1][1] == 4.5 && array<u32, LATER>()[2] == 0 && Pair(1, vec2(2)).second.y == 2;
const M = mat2x3(1, 2, 3, 4, 5, 6);
const_assert all(M * vec2(1, 10) == vec3(41, 52, 63)) && all(vec3(1, 0, 1) * M == vec2(4, 10));
const_assert transpose(M)[2][1] == 6 && determinant(transpose(M) * M) == 54 && (2 * M - M)[1].x == 4;

// Built-in functions.
const_assert mix(2, 4, 0.5) == 3 && smoothstep(0, 2, 1) == 0.5 && round(2.5) == 2 && fma(2, 3, 4) == 10;
const_assert frexp(12.0).fract == 0.75 && frexp(12.0).exp == 4u && modf(vec2(-1.5h)).whole.y == -1;
const_assert ldexp(1.0, 200) > 1e60 && quantizeToF16(2049) == 2048 && length(vec2(3, 4)) == 5;
const_assert bitcast<u32>(1f) == 0x3f800000 && bitcast<i32>(0xffffffffu) == -1 && bitcast<u32>(vec2(1h, 0)) == 0x3c00;
const_assert extractBits(-16, 4, 4) == -1 && insertBits(0u, 7, 30, 2) == 0xc0000000 && firstLeadingBit(-1) == -1;
const_assert pack4x8unorm(vec4(0.3, 0, 0, 1)) == 0xff00004d && pack4x8snorm(vec4(-0.5, 0, 0, 0)) == 193;
const_assert dot4I8Packed(0xff02, 0x0303) == 3 && dot(vec2(BIG, 1), vec2(1, 1)) == BIG + 1;

// What a constant `&&` or `||` skips is not evaluated.
const PARTS = 0;
const_assert PARTS == 0 || 12 % PARTS == 0;
const_assert !(PARTS != 0 && (TINT[PARTS - 1] > 0 || sqrt(-1.0) > 0));

// Template lists, and comparisons that look like them.
const_assert array<i32, select(2, 3, 1 > 0)>()[2] == 0 && vec2<bool>(PARTS < 1, (2 > 1)).x;
const_assert PARTS < 1 || 2 > 3;
const NESTED: array<vec2<i32>, 1>= array<vec2<i32>, 1 << 0>(vec2(1--1));
const_assert NESTED[0].x == 2;

// Declarations come in any order, and hide predeclared names.
const LATER = Count(3);
alias Count = u32;
struct Pair { first: f32, second: vec2<Count>, }
const step = 2;
const_assert step == 2;

@compute @workgroup_size(LATER, step)
fn main() {
    const LATER = LATER + 1;
    const_assert LATER == 4;
    let vec2f = vec2f(1);
    let infinity = bitcast<f32>(0x7f800000u) * vec2f.x;
    let hash = 0x811c9dc5;
    let mixed: u32 = hash ^ (0x80000000 >> hash);
    _ = false && (0x80000000 >> hash) == mixed;
}
