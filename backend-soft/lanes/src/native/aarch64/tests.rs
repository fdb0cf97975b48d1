//! The encoder, against a disassembler. Nothing here runs the code.

use yaxpeax_arch::{Decoder, U8Reader};
use yaxpeax_arm::armv8::a64::{InstDecoder, Instruction, Operand};

use super::Generator;
use super::encode::*;
use crate::native::allocator::{Bank, Home};
use crate::native::layout::{Unit, assemble};
use crate::tests::{random_program, seeded_words};

fn disassemble(bytes: &[u8]) -> Vec<Instruction> {
    let decode = |word| {
        let decoded = InstDecoder::default().decode(&mut U8Reader::new(word));
        decoded.unwrap_or_else(|error| panic!("{word:x?}: {error}"))
    };
    bytes.chunks(4).map(decode).collect()
}

/// What is written, as one line of assembly.
fn text<T>(write: impl FnOnce(&mut Code) -> T) -> String {
    let mut code = Code::new();
    write(&mut code);
    let instructions = disassemble(&code.asm.finalize().unwrap());
    let lines: Vec<_> = instructions.iter().map(ToString::to_string).collect();
    lines.join("; ")
}

#[test]
fn each_opcode_is_the_instruction_of_its_name() {
    for &(name, opcode) in OPCODES {
        let mnemonic = match name {
            "DUP_FIRST" => "mov".into(),
            _ => name.split('_').next().unwrap().to_lowercase(),
        };
        let text = text(|code| code.two(opcode, 1, 2));
        assert!(
            text.starts_with(&format!("{mnemonic} ")),
            "{name} is `{text}`"
        );
    }
}

#[test]
fn each_vector_register_can_take_each_place() {
    for a in 0..32 {
        let [b, c] = [5, 11].map(|step| (a + step) % 32);
        let sum = text(|code| code.three(FADD.on_doubles(), a, b, c));
        assert_eq!(sum, format!("fadd v{a}.2d, v{b}.2d, v{c}.2d"));
    }
}

#[test]
fn counts_and_constants_are_part_of_their_instructions() {
    for (opcode, name) in [(SHL, "shl"), (USHR, "ushr"), (SSHR, "sshr")] {
        for count in 1..32 {
            let text = text(|code| code.shift(opcode, Pair::of(0), Pair::of(1), count));
            assert!(
                text.starts_with(&format!("{name} v0.4s, v2.4s, #{count:#x};")),
                "{text}"
            );
        }
    }
    assert_eq!(
        text(|code| code.splat(3, 0xa5_0000)),
        "movi v3.4s, #0xa5, lsl #16"
    );
    assert_eq!(text(|code| code.splat(3, 0x101)), "ldr q3, [x22]");
}

#[test]
fn a_home_is_reached_however_far_it_is() {
    let places = [
        (992, "ldp q2, q3, [x25, #0x3e0]"),
        (1024, "ldp q2, q3, [x26, #-0x400]"),
        (7136, "ldp q2, q3, [x28, #0x3e0]"),
        (7168, "ldr q2, [x25, #0x1c00]; ldr q3, [x25, #0x1c10]"),
        (
            0x1_0040,
            "mov x11, #0x40; movk x11, #0x1, lsl #16; add x11, x25, x11; ldr q2, [x11]; ldr q3, [x11, #0x10]",
        ),
    ];
    for (bytes, expected) in places {
        let home = Home {
            bank: Bank::Uniform,
            bytes,
        };
        assert_eq!(
            text(|code| code.move_home(Direction::Load, Pair::of(1), home)),
            expected
        );
    }
}

#[test]
fn records_of_each_length_move_by_lanes_and_by_fours() {
    for (direction, verb) in [(Direction::Load, "ld"), (Direction::Store, "st")] {
        for words in 1..=4 {
            let text = |records| text(|code| code.move_records(direction, records, words, 2));
            let list = |shape| {
                let names = (RECORD..RECORD + words).map(|register| format!("v{register}.{shape}"));
                format!("{{{}}}", names.collect::<Vec<_>>().join(", "))
            };
            let four = format!("{verb}{words} {}, [x2], #{:#x}", list("4s"), 16 * words);
            assert_eq!(text(Records::Four), four);
            for lane in 0..REGISTER_LANES {
                let one = match (verb, lane) {
                    ("ld", 0) => format!("ld{words}r {}, [x2]", list("4s")),
                    _ => format!("{verb}{words} {}[{lane}], [x2]", list("s")),
                };
                assert_eq!(text(Records::Lane(lane)), one);
                assert_eq!(text(Records::LaneAndStep(lane)), one + ", x3");
            }
        }
    }
}

#[test]
fn whole_programs_are_valid_and_jump_only_within_themselves() {
    for seed in 0..20 {
        let program = random_program(&seeded_words(seed, 1500));
        let assembly = assemble(&program.code, Generator::new(&program.code), Unit::Half).unwrap();
        for (at, instruction) in (0..).step_by(4).zip(disassemble(&assembly.text)) {
            let place = format!("`{instruction}` at byte {at} of program {seed}");
            // Apple and Windows keep this register for themselves.
            assert!(
                !place.contains(" x18") && !place.contains("[x18"),
                "{place}"
            );
            for operand in instruction.operands {
                if let Operand::PCOffset(bytes) = operand {
                    assert!(
                        (0..assembly.text.len() as i64).contains(&(at + bytes)),
                        "{place}"
                    );
                }
            }
        }
    }
}
