//! Block layouts and bindings: copies between two blocks that hold the same members, laid out by
//! different rules and bound at different places.

use isogfx_api::Features;
use isogfx_shader::ir::Scalar;

use super::{
    gene::Dice,
    types::{PREAMBLE, Type},
};

/// The most bytes that a block may need, by [`Member::bound`].
const MAX_BLOCK_SIZE: u32 = 8192;

/// What no alignment exceeds: that of a `dvec4`.
const MAX_ALIGNMENT: u32 = 32;

/// The bytes of push constants that every device has.
const PUSH_CONSTANT_SIZE: u32 = 128;

/// A member of a block or of a structure.
struct Member {
    /// Its type, with any array sizes.
    ty: String,
    /// The number of bytes that it takes at most, by any rule.
    bound: u32,
    /// Ways down to some of its parts. Those with a dynamic index use `zero`.
    paths: Vec<String>,
    /// Whether a copy of the whole may or may not turn words that are not zero into 1.
    holds_bool: bool,
}

struct Declarations {
    features: Features,
    structures: Vec<String>,
}

impl Declarations {
    fn member(&mut self, dice: &mut Dice<'_>) -> Member {
        let mut own = dice.aside();
        let mut member = match dice.one_in(3) && dice.parts_left() > 0 {
            true => self.structure(dice),
            false => self.numbers(&mut own),
        };
        let mut sizes = String::new();
        while own.one_in(3) && member.bound <= MAX_BLOCK_SIZE / 16 {
            let length = own.range(1..=3);
            sizes.insert_str(0, &format!("[{length}]"));
            member.bound *= length;
            for path in &mut member.paths {
                path.insert_str(0, &index(&mut own, length));
            }
        }
        member.ty += &sizes;
        if own.one_in(2) && !member.holds_bool {
            member.paths = vec![String::new()];
        }
        member
    }

    fn numbers(&self, dice: &mut Dice<'_>) -> Member {
        let (ty, columns) = (Type::any(dice, self.features), dice.range(2..=4));
        let component = if ty.width > 1 {
            index(dice, ty.width)
        } else {
            String::new()
        };
        match ty.matrix(columns).filter(|_| !dice.one_in(3)) {
            Some(name) => Member {
                ty: name,
                bound: 4 * MAX_ALIGNMENT,
                paths: vec![index(dice, columns), index(dice, columns) + &component],
                holds_bool: false,
            },
            None => Member {
                ty: ty.to_string(),
                bound: MAX_ALIGNMENT,
                paths: vec![component],
                holds_bool: ty.scalar == Scalar::Bool,
            },
        }
    }

    fn structure(&mut self, dice: &mut Dice<'_>) -> Member {
        let members = self.members(dice);
        let name = format!("Struct{}", self.structures.len());
        let fields = members
            .iter()
            .enumerate()
            .map(|(index, member)| format!(" {} m{index};", member.ty));
        self.structures.push(format!(
            "struct {name} {{{} }};\n",
            fields.collect::<String>()
        ));
        Member {
            ty: name,
            bound: members.iter().map(|member| member.bound).sum(),
            paths: paths(&members),
            holds_bool: members.iter().any(|member| member.holds_bool),
        }
    }

    /// One member for each part that still fits, and at least one.
    fn members(&mut self, dice: &mut Dice<'_>) -> Vec<Member> {
        let mut members = Vec::new();
        let mut size = 0;
        while let Some(mut part) = dice.next_part() {
            let member = self.member(&mut part);
            if size + member.bound <= MAX_BLOCK_SIZE {
                size += member.bound;
                members.push(member);
            }
        }
        if members.is_empty() {
            members.push(self.numbers(dice));
        }
        members
    }
}

fn index(dice: &mut Dice<'_>, length: u32) -> String {
    format!(
        "[{}{}]",
        dice.range(0..=length - 1),
        dice.pick(&["", " + zero"])
    )
}

fn paths(members: &[Member]) -> Vec<String> {
    let of_member = |(index, member): (usize, &Member)| {
        member
            .paths
            .iter()
            .map(|path| format!(".m{index}{path}"))
            .collect::<Vec<_>>()
    };
    members.iter().enumerate().flat_map(of_member).collect()
}

/// The members of a block, some with a layout of their own.
fn block_body(members: &[Member], dice: &mut Dice<'_>) -> String {
    let mut bound = 0;
    let lines = members.iter().enumerate().map(|(index, member)| {
        let qualifier = match dice.range(0..=9) {
            0 => format!("layout(offset = {bound}) "),
            1 => format!("layout(align = {}) ", dice.pick(&[8, 16, MAX_ALIGNMENT])),
            2 | 3 if member.ty.contains("mat") => {
                format!("layout({}) ", dice.word("row_major column_major"))
            }
            _ => String::new(),
        };
        bound += member.bound;
        format!("  {qualifier}{} m{index};\n", member.ty)
    });
    format!("{{\n{}}}", lines.collect::<String>())
}

/// The qualifiers that bind a block in a shader, and the words that do so in a script.
fn binding(dice: &mut Dice<'_>, parity: u32) -> (String, String) {
    let (set, binding) = (dice.range(0..=3), dice.range(0..=20) * 2 + parity);
    let offset = dice.pick(&["", "", " DESCRIPTOR_OFFSET 256"]);
    (
        format!("set = {set}, binding = {binding}"),
        format!("DESCRIPTOR_SET {set} BINDING {binding}{offset}"),
    )
}

pub(super) fn script(mut dice: Dice<'_>, features: Features) -> String {
    let mut own = dice.aside();
    let mut declarations = Declarations {
        features,
        structures: Vec::new(),
    };
    let members = declarations.members(&mut dice);
    let size: u32 = members.iter().map(|member| member.bound).sum();

    let ((source_at, source_place), (target_at, target_place)) =
        (binding(&mut own, 0), binding(&mut own, 1));
    let [source_rule, target_rule] = [(); 2].map(|()| own.word("std140 std430 std430"));
    let [source_order, target_order] = [(); 2].map(|()| own.word("column_major row_major"));
    let mut words = (size + 256) / 4;
    let (source, source_binding) = match own.range(0..=2) {
        _ if size <= PUSH_CONSTANT_SIZE => {
            words = PUSH_CONSTANT_SIZE / 4;
            ("push_constant) uniform".into(), "push_constant".into())
        }
        0 => (
            format!("{source_rule}, {source_at}) readonly buffer"),
            format!("storage {source_place}"),
        ),
        _ => (
            format!("std140, {source_at}) uniform"),
            format!("uniform {source_place}"),
        ),
    };
    let (source_body, target_body) = (
        block_body(&members, &mut own),
        block_body(&members, &mut own),
    );
    let copies: String = paths(&members)
        .iter()
        .map(|path| format!("  to{path} = from{path};\n"))
        .collect();
    // Whatever type reads the series, and wherever, it finds an ordinary number.
    format!(
        "SHADER compute copy GLSL
{PREAMBLE}layout(local_size_x = 1) in;
{}layout({source_order}, {source} Source {source_body} from;
layout({target_order}, {target_rule}, {target_at}) buffer Target {target_body} to;
void main() {{
  uint zero = gl_WorkGroupID.x;
{copies}}}
END
BUFFER source DATA_TYPE uint32 SIZE {words} SERIES_FROM 0x40403020 INC_BY 0x10001
BUFFER target DATA_TYPE uint32 SIZE {} FILL 0x77777777
PIPELINE compute pipeline
  ATTACH copy
  BIND BUFFER source AS {source_binding}
  BIND BUFFER target AS storage {target_place}
END
RUN pipeline 1 1 1
",
        declarations.structures.concat(),
        (size + 256) / 4,
    )
}
