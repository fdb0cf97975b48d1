//! The encoder, against a disassembler. Nothing here runs the code, so any CPU tests AVX-512 too.

use iced_x86::{Decoder, DecoderOptions, Instruction, OpKind};

use super::encode::*;
use super::{Generator, Isa};
use crate::native::layout::{Unit, assemble};
use crate::tests::{random_program, seeded_words};

const ISAS: [Isa; 2] = [Isa::Avx2, Isa::Avx512];

fn disassemble(bytes: &[u8]) -> Vec<Instruction> {
    Decoder::new(64, bytes, DecoderOptions::NONE)
        .into_iter()
        .collect()
}

/// The one instruction that is encoded, as its mnemonic and operands.
fn text(isa: Isa, opcode: Opcode, (register, first): (u8, u8), second: Operand) -> String {
    let mut code = Code::new(isa);
    code.three(opcode, register, first, second);
    let [decoded] = disassemble(&code.asm.finalize().unwrap())[..] else {
        return "not one instruction".into();
    };
    let mut words = vec![format!("{:?}", decoded.mnemonic())];
    words.extend(
        (0..decoded.op_count()).map(|position| match decoded.op_kind(position) {
            OpKind::Register => format!("{:?}", decoded.op_register(position)),
            OpKind::Memory => format!(
                "[{:?}+{:?}*{}{:+}]",
                decoded.memory_base(),
                decoded.memory_index(),
                decoded.memory_index_scale(),
                decoded.memory_displacement64().cast_signed()
            ),
            _ => decoded.immediate8().to_string(),
        }),
    );
    words.extend(
        decoded
            .has_op_mask()
            .then(|| format!("{{{:?}}}", decoded.op_mask())),
    );
    words.join(" ").to_lowercase().replace("+none*1", "")
}

#[test]
fn each_opcode_is_the_instruction_of_its_name() {
    let only_avx2 = [
        "VMOVMSKPS",
        "VPMASKMOVD_STORE",
        "VBLENDVPS",
        "VPTEST",
        "VPBLENDW",
        "VPBLENDD",
        "VPBROADCASTQ",
    ];
    let only_avx512 = "VINSERTF32X8 VEXTRACTF32X8 VSHUFF32X4 VPERMT2D VBLENDMPS VPTERNLOGD VPCMPUD VPTESTMD VPMOVM2D";
    for (isa, &(name, mut opcode)) in ISAS
        .into_iter()
        .flat_map(|isa| OPCODES.iter().map(move |it| (isa, it)))
    {
        let mnemonic = match (isa, name) {
            (Isa::Avx2, _) if only_avx512.split(' ').any(|it| it == name) => continue,
            (Isa::Avx512, _) if only_avx2.contains(&name) => continue,
            (Isa::Avx512, "VPAND" | "VPANDN" | "VPOR" | "VPXOR") => format!("{name}D"),
            (Isa::Avx512, "VINSERTF128" | "VEXTRACTF128") => name.replace("128", "32X4"),
            (Isa::Avx512, "VROUNDPS") => "VRNDSCALEPS".into(),
            _ => name.split('_').next().unwrap().into(),
        };
        let with_immediate = "VSHUFPS VPSHUFD VCMPPS VPSLLD VPSRLD VPSRAD";
        if opcode.map == 3 || with_immediate.split(' ').any(|it| it == name) {
            opcode = opcode.with(1);
        }
        let operand = match name {
            "VPMASKMOVD_STORE" | "VPGATHERDD" => Operand::Word(2, 0),
            _ => Operand::Register(2),
        };
        let mask = u8::from(name == "VPGATHERDD");
        let text = text(isa, opcode.masked(mask), (1, 0), operand);
        assert!(
            text.starts_with(&format!("{} ", mnemonic.to_lowercase())),
            "{name} is `{text}` with {isa:?}"
        );
    }
}

#[test]
fn each_vector_register_can_take_each_place() {
    for (isa, count, name) in [(Isa::Avx2, 16, "ymm"), (Isa::Avx512, 32, "zmm")] {
        for a in 0..count {
            let [b, c] = [5, 11].map(|step| (a + step) % count);
            let sum = text(isa, VPADDD, (a, b), Operand::Register(c));
            assert_eq!(sum, format!("vpaddd {name}{a} {name}{b} {name}{c}"));

            let shift = text(isa, VPSRLD.with(7), (a, 0), Operand::Register(c));
            assert_eq!(shift, format!("vpsrld {name}{a} {name}{c} 7"));

            let gather = |opcode, mask| text(isa, opcode, (a, mask), Operand::Word(c, 12));
            let expected = format!("vpgatherdd {name}{a} [r10+{name}{c}*4+12]");
            match isa {
                Isa::Avx2 => assert_eq!(gather(VPGATHERDD, b), format!("{expected} ymm{b}")),
                Isa::Avx512 => assert_eq!(
                    gather(VPGATHERDD.masked(1), 0),
                    format!("{expected} {{k1}}")
                ),
            }
        }
    }
}

/// EVEX scales a short displacement by the size of the operand, which differs among opcodes.
#[test]
fn each_address_is_kept_whatever_the_size_of_the_operand() {
    let names = "rax rcx rdx rbx rsp rbp rsi rdi r8 r9 r10 r11 r12 r13 r14 r15".split(' ');
    let opcodes = [
        VMOVUPS,
        VMOVUPS.xmm(),
        VMOVUPS_STORE.ymm(),
        VPBROADCASTD,
        VPEXTRD.with(1),
        VPEXTRD.on_pairs().with(1),
        VINSERTF128.with(1),
        VCVTPH2PS,
        VPMOVZXDQ,
        VMOVSHDUP,
    ];
    let displacements = [
        0,
        4,
        16,
        32,
        64,
        127,
        128,
        -128,
        -129,
        2032,
        2048,
        8128,
        8192,
        -8192,
        -8256,
        i32::MAX,
    ];
    for (base, name) in (0..).zip(names) {
        for (isa, opcode) in ISAS.into_iter().flat_map(|isa| opcodes.map(|it| (isa, it))) {
            for bytes in displacements {
                let at = text(isa, opcode, (9, 0), Operand::At(base, bytes));
                assert!(
                    at.contains(&format!("[{name}{bytes:+}]")),
                    "{at} for {name} and {bytes}"
                );
                if name != "rsp" {
                    let word = text(isa, opcode, (9, 0), Operand::Word(base, bytes));
                    assert!(
                        word.contains(&format!("[r10+{name}*4{bytes:+}]")),
                        "{word} for {name} and {bytes}"
                    );
                }
            }
        }
    }
}

#[test]
fn the_forms_of_an_opcode_are_its_relatives() {
    let forms = [
        (VADDPS.on_doubles(), "vaddpd zmm1 zmm0 zmm2"),
        (VFMADD132PS.plus(0x10), "vfmadd213ps zmm1 zmm0 zmm2"),
        (
            VFMADD132PS.on_doubles().plus(0x20),
            "vfmadd231pd zmm1 zmm0 zmm2",
        ),
        (
            VROUNDPS.on_doubles().plus(1).with(9),
            "vrndscalepd zmm1 zmm2 9",
        ),
        (VCVTPS2PD.on_doubles(), "vcvtpd2ps ymm1 zmm2"),
        (VPEXTRD.on_pairs().with(1), "vpextrq rdx xmm1 1"),
        (VMOVD_TO_GPR.on_pairs(), "vmovq rdx xmm1"),
        (VPMOVM2D.on_pairs(), "vpmovm2q zmm1 k2"),
        (
            VBLENDMPS.on_doubles().masked(3),
            "vblendmpd zmm1 zmm0 zmm2 {k3}",
        ),
        (VMOVUPS_STORE.ymm().masked(2), "vmovups ymm2 ymm1 {k2}"),
    ];
    for (opcode, expected) in forms {
        assert_eq!(
            text(Isa::Avx512, opcode, (1, 0), Operand::Register(2)),
            expected
        );
    }
}

#[test]
fn whole_programs_are_valid_and_jump_only_to_instructions() {
    for (seed, isa) in (0..20).flat_map(|seed| ISAS.map(|isa| (seed, isa))) {
        let program = random_program(&seeded_words(seed, 1500));
        let assembly = assemble(
            &program.code,
            Generator::new(isa, &program.code),
            Unit::Half,
        )
        .unwrap();
        let instructions = disassemble(&assembly.text);
        for instruction in &instructions {
            let place = format!("byte {} of program {seed} with {isa:?}", instruction.ip());
            assert!(!instruction.is_invalid(), "{place}");
            let is_evex = assembly.text[instruction.ip() as usize] == 0x62;
            assert!(isa == Isa::Avx512 || !is_evex, "{place}");
            let target = instruction.near_branch_target();
            assert!(
                instructions
                    .binary_search_by_key(&target, Instruction::ip)
                    .is_ok(),
                "{place}"
            );
        }
    }
}
