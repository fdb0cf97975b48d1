//! Reading SPIR-V into the IR. 10,000 instructions must take under 5 ms, and the time for each
//! instruction must not grow with their number.

use criterion::{BenchmarkId, Criterion, Throughput};
use isogfx_shader::{Shader, ShaderSource};
use spirv::{GlslStd450Op, Op, StorageClass};

/// A module in the making.
#[derive(Default)]
struct Assembler {
    words: Vec<u32>,
    instructions: u64,
    last_id: u32,
}

impl Assembler {
    fn ids<const N: usize>(&mut self) -> [u32; N] {
        [(); N].map(|()| {
            self.last_id += 1;
            self.last_id
        })
    }

    fn add(&mut self, op: Op, operands: &[u32]) {
        self.words
            .push((operands.len() as u32 + 1) << 16 | op as u32);
        self.words.extend(operands);
        self.instructions += 1;
    }

    /// Adds an instruction whose result comes after `before`, and gives that.
    fn define(&mut self, op: Op, before: &[u32], after: &[u32]) -> u32 {
        let id = self.ids::<1>();
        self.add(op, &[before, &id, after].concat());
        id[0]
    }
}

fn string(text: &str) -> Vec<u32> {
    let bytes = [text.as_bytes(), &[0; 4]].concat();
    bytes
        .as_chunks()
        .0
        .iter()
        .map(|&word| u32::from_le_bytes(word))
        .collect()
}

/// A compute shader of loops, each with a phi, a selection, variables, vectors and a built-in.
fn module(instructions: u64) -> Vec<u32> {
    let mut a = Assembler::default();
    let [main] = a.ids();
    a.add(Op::Capability, &[spirv::Capability::Shader as u32]);
    let glsl = a.define(Op::ExtInstImport, &[], &string("GLSL.std.450"));
    a.add(Op::MemoryModel, &[0, 1]);
    a.add(
        Op::EntryPoint,
        &[
            &[spirv::ExecutionModel::GLCompute as u32, main],
            &*string("main"),
        ]
        .concat(),
    );
    a.add(
        Op::ExecutionMode,
        &[main, spirv::ExecutionMode::LocalSize as u32, 1, 1, 1],
    );
    let void = a.define(Op::TypeVoid, &[], &[]);
    let action = a.define(Op::TypeFunction, &[], &[void]);
    let bool = a.define(Op::TypeBool, &[], &[]);
    let int = a.define(Op::TypeInt, &[], &[32, 1]);
    let float = a.define(Op::TypeFloat, &[], &[32]);
    let vec4 = a.define(Op::TypeVector, &[], &[float, 4]);
    let [zero, one, four] = [0, 1, 4].map(|number| a.define(Op::Constant, &[int], &[number]));
    let shared = StorageClass::Workgroup as u32;
    let [to_float, to_vec4] = [float, vec4].map(|ty| a.define(Op::TypePointer, &[], &[shared, ty]));
    let variable = a.define(Op::Variable, &[to_vec4], &[shared]);
    a.add(Op::Function, &[void, main, 0, action]);
    let mut before = a.define(Op::Label, &[], &[]);
    while a.instructions < instructions {
        let [header, body, accept, merge, after, next] = a.ids();
        a.add(Op::Branch, &[header]);
        a.add(Op::Label, &[header]);
        let index = a.define(Op::Phi, &[int], &[zero, before, next, merge]);
        let goes_on = a.define(Op::SLessThan, &[bool], &[index, four]);
        a.add(Op::LoopMerge, &[after, merge, 0]);
        a.add(Op::BranchConditional, &[goes_on, body, after]);
        a.add(Op::Label, &[body]);
        let place = a.define(Op::AccessChain, &[to_float], &[variable, index]);
        let weight = a.define(Op::Load, &[float], &[place]);
        let vector = a.define(Op::Load, &[vec4], &[variable]);
        let scaled = a.define(Op::VectorTimesScalar, &[vec4], &[vector, weight]);
        let sum = a.define(Op::FAdd, &[vec4], &[scaled, vector]);
        let least = a.define(
            Op::ExtInst,
            &[vec4],
            &[glsl, GlslStd450Op::FMin as u32, sum, vector],
        );
        let first = a.define(Op::CompositeExtract, &[float], &[least, 0]);
        let is_less = a.define(Op::FOrdLessThan, &[bool], &[first, weight]);
        a.add(Op::SelectionMerge, &[merge, 0]);
        a.add(Op::BranchConditional, &[is_less, accept, merge]);
        a.add(Op::Label, &[accept]);
        let turned = a.define(Op::VectorShuffle, &[vec4], &[least, sum, 1, 2, 3, 4]);
        a.add(Op::Store, &[variable, turned]);
        a.add(Op::Branch, &[merge]);
        a.add(Op::Label, &[merge]);
        a.add(Op::IAdd, &[int, next, index, one]);
        a.add(Op::Branch, &[header]);
        a.add(Op::Label, &[after]);
        before = after;
    }
    a.add(Op::Return, &[]);
    a.add(Op::FunctionEnd, &[]);
    [
        vec![spirv::MAGIC_NUMBER, 0x1_0000, 0, a.last_id + 1, 0],
        a.words,
    ]
    .concat()
}

fn main() {
    let mut criterion = Criterion::default().configure_from_args();
    let mut group = criterion.benchmark_group("read_spirv");
    for instructions in [1_000, 10_000, 100_000] {
        // With one entry point and no constants, parsing goes all the way to the IR.
        let source = ShaderSource::spirv_words(&module(instructions));
        group.throughput(Throughput::Elements(instructions));
        group.bench_function(BenchmarkId::from_parameter(instructions), |bencher| {
            bencher.iter(|| Shader::parse(&source).expect("the module is valid"));
        });
    }
    group.finish();
    criterion.final_summary();
}
