//! Generated WGSL expressions have the same value as constants, as overrides and at run time.

use isogfx::*;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use crate::support::*;

/// The components of an expression: `f`, `i`, `u` or `b`.
type Kind = char;

/// The kind of each form's result, and the form. `$k` stands for an operand of kind `k` and of the
/// result's width, `#k` for a scalar, and `%k` for a vector of four. `T` is the result's type, and
/// `U` the `u32` type of its width. No form has an error for any operands, or rounds a float.
#[rustfmt::skip]
const FORMS: &[(&str, &str)] = &[
    ("fiu", "($k + $k)"), ("fiu", "($k - #k)"), ("iu", "($k * $k)"), ("f", "(0.5 * $f)"), ("f", "($f / 4)"),
    ("iu", "($k / (($k & T(15)) + 1))"), ("iu", "($k % ((#k & 15) + 1))"), ("f", "($f % 2)"),
    ("iu", "($k & $k)"), ("iu", "($k | ~$k)"), ("iu", "($k ^ $k)"), ("fi", "(-$k)"),
    ("iu", "($k >> ($u & U(31)))"), ("iu", "(($k & T(255)) << ($u & U(15)))"),
    ("fiu", "min($k, $k)"), ("fiu", "max($k, $k)"), ("fiu", "clamp($k, T(1), T(9))"), ("fiu", "abs($k)"),
    ("fi", "sign($k)"), ("fiub", "select($k, $k, $b)"), ("fiub", "select($k, $k, #b)"),
    ("f", "floor($f)"), ("f", "ceil($f)"), ("f", "round($f)"), ("f", "trunc($f)"), ("f", "fract($f)"),
    ("f", "saturate($f)"), ("f", "step($f, $f)"), ("f", "mix($f, $f, 0.25)"), ("f", "fma($f, T(2), $f)"),
    ("f", "modf($f).fract"), ("f", "modf($f).whole"), ("f", "frexp($f).fract"), ("i", "T(frexp($f).exp)"),
    ("f", "T(dot(%f, vec4(1, 2, -1, 0.5)))"), ("iu", "T(dot(%k, %k))"), ("f", "T(distance(#f, #f))"),
    ("f", "T(cross(%f.xyz, vec3(1, 2, 4)).y)"), ("f", "T(reflect(%f, vec4(0, 1, 0, 0)).y)"),
    ("f", "T((transpose(mat2x4(%f, %f)) * vec4(1, 0, 2, -1)).y)"), ("f", "T(determinant(mat2x2(#f, 2, #f, 1)))"),
    ("iu", "countOneBits($k)"), ("iu", "countLeadingZeros($k)"), ("iu", "countTrailingZeros($k)"),
    ("iu", "firstLeadingBit($k)"), ("iu", "firstTrailingBit($k)"), ("iu", "reverseBits($k)"),
    ("iu", "extractBits($k, #u & 15, #u & 15)"), ("iu", "insertBits($k, $k, #u & 15, #u & 15)"),
    ("u", "T(pack4x8unorm(%f / 8))"), ("u", "T(pack4x8snorm(%f / 8))"), ("u", "T(pack2x16snorm(%f.xy / 8))"),
    ("u", "T(pack4xI8Clamp(%i))"), ("u", "T(pack4xU8(%u))"), ("i", "T(unpack4xI8(#u).z)"),
    ("i", "T(dot4I8Packed(#u, #u))"), ("u", "T(dot4U8Packed(#u, #u))"),
    ("u", "bitcast<T>($i)"), ("i", "bitcast<T>($u)"), ("u", "T($i)"), ("i", "T($f)"), ("u", "T($f)"),
    ("f", "T($i % 64)"), ("fiu", "T($b)"), ("b", "T($u)"), ("b", "T($f)"),
    ("b", "($f < $f)"), ("b", "($i >= $i)"), ("b", "($u > $u)"), ("b", "($i != $i)"), ("b", "($b == $b)"),
    ("b", "!$b"), ("b", "($b | $b)"), ("b", "T(#b && #b)"), ("b", "T(#b || #b)"), ("b", "T(any(%b))"), ("b", "T(all(%b))"),
    ("fiub", "T(%k[#u & 3])"), ("fiub", "array($k, $k, T())[#u % 3]"),
    ("fiub", "vec4(%k.wzy, #k)S"), ("fiub", "vec4(#k, %k.rb, #k)S"), ("fiub", "vec4(vec3(#k), #k).wxzyS"),
    ("fiub", "vec4(%k.xx, vec2<K>())S"),
];

/// The numbers that operands are made of, by kind. The floats have so few digits that no sum rounds.
const INTEGERS: [i32; 8] = [0, 1, -1, 7, -100, 0x1234_5678, i32::MAX, i32::MIN + 1];
const FLOATS: [f32; 8] = [0.0, 1.0, -4.0, 2.5, -3.5, 0.25, 7.75, -0.5];

/// Makes expressions from a list of choices.
struct Generator<'a>(std::iter::Cycle<std::slice::Iter<'a, Index>>);

impl Generator<'_> {
    fn below(&mut self, count: usize) -> usize {
        self.0.next().unwrap().index(count)
    }

    /// An expression whose operands are names such as `@f3`, where `@` stands for a prefix.
    fn expression(&mut self, kind: Kind, width: usize, depth: u32) -> String {
        if depth == 0 {
            let names: Vec<_> = (0..width)
                .map(|_| format!("@{kind}{}", self.below(8)))
                .collect();
            return format!(
                "{}({})",
                if width == 1 {
                    String::new()
                } else {
                    format!("vec{width}")
                },
                names.join(", ")
            );
        }
        let forms: Vec<_> = FORMS
            .iter()
            .filter(|(kinds, _)| kinds.contains(kind))
            .collect();
        let mut letters = forms[self.below(forms.len())].1.chars().peekable();
        let mut text = String::new();
        while let Some(letter) = letters.next() {
            let is_alone = !letters.peek().is_some_and(char::is_ascii_alphanumeric);
            let operand = letters.next_if(|next| "$#%".contains(letter) && "kfiub".contains(*next));
            text += &match (letter, operand) {
                (_, Some(own)) => {
                    let width = [('$', width), ('#', 1), ('%', 4)]
                        .iter()
                        .find(|it| it.0 == letter)
                        .unwrap()
                        .1;
                    let depth = self.below(depth as usize) as u32;
                    format!(
                        "({})",
                        self.expression(if own == 'k' { kind } else { own }, width, depth)
                    )
                }
                ('T', _) if is_alone => type_name(kind, width),
                ('U', _) if is_alone => type_name('u', width),
                ('K', _) => type_name(kind, 1),
                ('S', _) => format!(".{}", &"gbar"[..width]),
                _ => letter.into(),
            };
        }
        text
    }
}

fn type_name(kind: Kind, width: usize) -> String {
    match (kind, width) {
        ('b', 1) => "bool".into(),
        (_, 1) => format!("{kind}32"),
        _ => format!("vec{width}<{}>", type_name(kind, 1)),
    }
}

/// Declares each operand four times: `a` is abstract where that changes nothing, `c` is constant,
/// `o` is an override and `r` is read from a buffer.
fn operands() -> (String, String) {
    let (mut globals, mut locals) = (String::new(), String::new());
    for (index, (integer, float)) in INTEGERS.into_iter().zip(FLOATS).enumerate() {
        let word = format!("words[{index}]");
        for (kind, value, read) in [
            (
                'f',
                format!("{float:?}"),
                format!("bitcast<f32>(words[{}])", index + 8),
            ),
            ('i', format!("i32({integer})"), format!("i32({word})")),
            ('u', format!("{}u", integer.cast_unsigned()), word.clone()),
            (
                'b',
                (integer & 1 == 1).to_string(),
                format!("({word} & 1) == 1"),
            ),
        ] {
            let (name, ty) = (format!("{kind}{index}"), type_name(kind, 1));
            globals += &format!(
                "const a{name} = {value}; const c{name}: {ty} = {value}; override o{name}: {ty} = {value};\n"
            );
            locals += &format!("let r{name} = {read};\n");
        }
    }
    (globals, locals)
}

pub fn expressions_have_one_value_whenever_they_are_evaluated(rig: &Rig) -> Result<()> {
    const EXPRESSIONS: usize = 40;
    let words = [INTEGERS.map(i32::cast_unsigned), FLOATS.map(f32::to_bits)];
    let words = rig.buffer("words", &words)?;
    let results = rig.buffer("results", &[[[0_u32; 4]; 4]; EXPRESSIONS])?;
    let (globals, locals) = operands();
    let config = Config {
        cases: 16,
        max_shrink_iters: 0,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    };
    let outcome =
        TestRunner::new(config).run(&prop::collection::vec(any::<Index>(), 2000), |choices| {
            let mut generator = Generator(choices.iter().cycle());
            let (mut expressions, mut body) = (Vec::new(), String::new());
            for (index, kind) in "fiub".chars().cycle().take(EXPRESSIONS).enumerate() {
                let width = 1 + generator.below(4);
                let expression = generator.expression(kind, width, 4);
                for (slot, (keyword, prefix)) in
                    [("const", "a"), ("const", "c"), ("let", "o"), ("let", "r")]
                        .iter()
                        .enumerate()
                {
                    let (value, ty) = (expression.replace('@', prefix), type_name(kind, width));
                    let wide = ["vec4(x)", "x.xyxy", "x.xyzx", "x"][width - 1];
                    // The sign of a zero is left open.
                    let bits = if kind == 'f' {
                        format!("select(bitcast<vec4u>({wide}), vec4u(), {wide} == vec4f())")
                    } else {
                        format!("vec4u({wide})")
                    };
                    body += &format!(
                        "{{ {keyword} x: {ty} = {value}; results[{index}][{slot}] = {bits}; }}\n"
                    );
                }
                expressions.push(expression);
            }
            let text = format!(
                "@group(0) @binding(0) var<storage> words: array<u32>;
            @group(0) @binding(1) var<storage, read_write> results: array<array<vec4u, 4>>;
            {globals} @compute @workgroup_size(1) fn main() {{ {locals} {body} }}"
            );
            let desc = ComputePipelineDesc::new(&rig.create_wgsl("generated", &text)?);
            let pipeline = rig.create_compute_pipeline("generated", &desc)?;
            rig.run(
                &pipeline,
                &[Resource::buffer(&words), Resource::buffer(&results)],
            )?;
            for (values, expression) in results.read::<[[u32; 4]; 4]>(..)?.iter().zip(&expressions)
            {
                prop_assert_eq!(values, &[values[3]; 4], "{}", expression);
            }
            Ok(())
        });
    outcome.unwrap_or_else(|error| match error {
        proptest::test_runner::TestError::Fail(reason, _) => panic!("{reason}"),
        error => panic!("{error}"),
    });
    Ok(())
}
