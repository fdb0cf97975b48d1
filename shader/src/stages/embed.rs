//! Makes a stage, the *guest*, a part of another shader, its *host*.

use std::sync::Arc;

use super::record::{Junction, element, is_recorded};
use crate::builder::Builder;
use crate::ir::{
    AtomicTarget, Binary, Block, BuiltIn, Function, FunctionId, Global, GlobalId, Layout, Link,
    Member, Module, Op, Place, Scalar, Slot, Space, Stage, StatementKind, Step, Type, ValueId,
    Variable, Varying,
};
use crate::specialization::Specializer;
use crate::{Diagnostics, Dialect, ShaderSource, Specialization, call_graph, glsl};

/// The GLSL shader `host`, with a stage inside it whose inputs and outputs are records in a buffer.
///
/// The two meet by name. The host has a buffer block `Scratch` with one array of words, which
/// addresses count, and these, as far as the guest needs them:
///
/// | The host has | Which |
/// |---|---|
/// | `void run_shader() {}` | gets a body that runs the guest |
/// | `void save_outputs(uint address) {}` | gets a body that fills a record with the guest's outputs |
/// | `uint input_vertex(uint)`, `uint input_patch()` | give the address of an input record |
/// | `uint output_vertex(uint)`, `uint output_patch()` | do so for a tessellation control shader's outputs |
/// | `uvec4 fetch_attribute(uint location)` | gives the bits of a vertex attribute |
/// | `void emit_vertex()`, `void end_primitive()` | run in place of the built-in functions |
/// | variables such as `in_TessCoord` and `out_PrimitiveId` | stand for the built-in ones of no record |
///
/// A vertex shader as the host keeps the guest's outputs as its own.
///
/// # Errors
///
/// If the host does not compile.
///
/// # Panics
///
/// If the host lacks something that the guest needs.
pub fn embed(
    guest: &Module,
    host: &ShaderSource,
    inputs: &Junction,
    outputs: &Junction,
) -> Result<Module, Diagnostics> {
    let Dialect::Glsl(stage) = host.dialect else {
        panic!("a host is written in GLSL");
    };
    // Before it is finished, a module still has the functions that only the guest will call.
    let defaults = Specialization::new();
    let mut module = glsl::check(&glsl::parse(host, stage)?, &mut Specializer::new(&defaults))?;
    module.language = guest.language;
    let mut embedding = Embedding {
        guest,
        first_function: module.functions.len() as u32,
        scratch: global_named(&module, "Scratch").expect("a host has scratch memory"),
        module,
        homes: Vec::new(),
    };
    for global in &guest.globals {
        let home = embedding.adopt(global, inputs, outputs);
        embedding.homes.push(home);
    }
    for function in &guest.functions {
        let mut function = function.clone();
        let body = std::mem::take(&mut function.body);
        let mut builder = Builder::from(function);
        embedding.statements(&mut builder, body);
        embedding.module.functions.push(builder.finish());
    }
    embedding.define("run_shader", Embedding::run_shader);
    embedding.define("save_outputs", Embedding::save_outputs);
    call_graph::finish(embedding.module)
}

/// A stage that takes the outputs of `last` as its inputs, and hands them on unchanged.
pub fn passthrough(last: &Module) -> Module {
    let (mut globals, mut builder) = (Vec::new(), Builder::new("main", Vec::new()));
    for global in last.globals.iter().filter(|global| global.used) {
        let Space::Output(varying) = &global.space else {
            continue;
        };
        if is_recorded(varying) {
            let [input, output] = [0, 1].map(|at| whole(GlobalId(globals.len() as u32 + at)));
            let space = Space::Input(varying.clone());
            globals.extend([
                Global {
                    space,
                    ..global.clone()
                },
                global.clone(),
            ]);
            let value = builder.load(input, global.ty.clone());
            builder.store(output, value);
        }
    }
    Module {
        globals,
        functions: vec![builder.finish()],
        entry: FunctionId(0),
        stage: Stage::Geometry,
        modes: Default::default(),
        sources: last.sources.clone(),
        ..*last
    }
}

fn global_named(module: &Module, name: &str) -> Option<GlobalId> {
    let position = module.globals.iter().position(|it| it.name == name)?;
    Some(GlobalId(position as u32))
}

fn whole(global: GlobalId) -> Place {
    Variable::Global(global).into()
}

/// Where one of the guest's globals is kept.
#[derive(Clone, Copy)]
enum Home {
    Global(GlobalId),
    /// In the records that the host's functions with this prefix find.
    Records(&'static str, RecordField),
    /// In a global, until it is saved in a record.
    Saved(GlobalId, RecordField),
}

/// A variable's place in any record. The scratch block has a member for it: an array with an element
/// at every word, so that an address is an index.
#[derive(Clone, Copy)]
struct RecordField {
    member: u32,
    offset: u32,
}

struct Embedding<'a> {
    guest: &'a Module,
    /// The host, to which the guest's parts are added.
    module: Module,
    scratch: GlobalId,
    /// The new id of the guest's first function.
    first_function: u32,
    homes: Vec<Home>,
}

impl Embedding<'_> {
    fn adopt(&mut self, global: &Global, inputs: &Junction, outputs: &Junction) -> Home {
        let (Space::Input(varying) | Space::Output(varying)) = &global.space else {
            return Home::Global(self.add(global, global.space.clone()));
        };
        let is_input = matches!(global.space, Space::Input(_));
        if let Link::BuiltIn(built_in) = varying.link
            && !is_recorded(varying)
        {
            let name = format!("{}_{built_in:?}", if is_input { "in" } else { "out" });
            let space = match built_in {
                BuiltIn::SubgroupSize | BuiltIn::SubgroupInvocationId => global.space.clone(),
                _ => Space::Private,
            };
            let provided = global_named(&self.module, &name);
            return Home::Global(provided.unwrap_or_else(|| self.add(global, space)));
        }
        match (is_input, self.guest.stage) {
            _ if !global.used => Home::Global(self.add(global, Space::Private)),
            (true, Stage::Vertex) => Home::Global(self.add(global, Space::Private)),
            (true, _) => Home::Records("input", self.add_field(inputs, varying, global)),
            (false, Stage::TessellationControl) => {
                Home::Records("output", self.add_field(outputs, varying, global))
            }
            (false, _) if self.module.stage == Stage::Vertex => {
                Home::Global(self.add(global, global.space.clone()))
            }
            (false, _) => Home::Saved(
                self.add(global, Space::Private),
                self.add_field(outputs, varying, global),
            ),
        }
    }

    /// Adds a global without its name, so that it is never taken for one of the host's.
    fn add(&mut self, global: &Global, space: Space) -> GlobalId {
        self.module.globals.push(Global {
            name: String::new(),
            ty: global.ty.clone(),
            space,
            ..*global
        });
        GlobalId(self.module.globals.len() as u32 - 1)
    }

    fn add_field(
        &mut self,
        junction: &Junction,
        varying: &Varying,
        global: &Global,
    ) -> RecordField {
        let (offset, layout) = junction.record_of(varying).layout(varying, &global.ty);
        let Global {
            ty: Type::Struct(block),
            space: Space::Storage(_, Layout::Struct(layouts), _),
            ..
        } = &mut self.module.globals[self.scratch.index()]
        else {
            panic!("scratch memory is a buffer block");
        };
        Arc::make_mut(block).members.push(Member {
            name: global.name.clone(),
            ty: Type::Array(Arc::new(element(varying, &global.ty)), None),
        });
        let part = Arc::new(layout);
        let everywhere = (0, Layout::Strided { stride: 4, part });
        *layouts = layouts.iter().cloned().chain([everywhere]).collect();
        let member = layouts.len() as u32 - 1;
        RecordField { member, offset }
    }

    fn host_function(&self, name: &str) -> Option<FunctionId> {
        let own = &self.module.functions[..self.first_function as usize];
        let position = own.iter().position(|function| function.name == name)?;
        Some(FunctionId(position as u32))
    }

    fn call_host(&self, b: &mut Builder, name: &str, arguments: Vec<ValueId>) -> Vec<ValueId> {
        let id = (self.host_function(name)).unwrap_or_else(|| panic!("the host lacks `{name}`"));
        b.call(id, arguments, &self.module.function(id).results)
    }

    /// Gives a body to one of the host's functions, if the host has it.
    fn define(&mut self, name: &str, body: fn(&Self, &mut Builder)) {
        if let Some(id) = self.host_function(name) {
            let mut builder = Builder::from(Function::default());
            body(self, &mut builder);
            self.module.functions[id.index()] = builder.finish();
        }
    }

    fn run_shader(&self, b: &mut Builder) {
        for (global, home) in self.guest.globals.iter().zip(&self.homes) {
            if let (Space::Input(varying), &Home::Global(id), true) =
                (&global.space, home, global.used)
                && let Link::Slots(slots) = &varying.link
            {
                let value = self.attribute(b, &global.ty, &mut slots.iter());
                b.store(whole(id), value);
            }
        }
        let entry = FunctionId(self.first_function + self.guest.entry.0);
        b.call(entry, Vec::new(), &[]);
    }

    fn attribute(&self, b: &mut Builder, ty: &Type, slots: &mut std::slice::Iter<Slot>) -> ValueId {
        let Some((scalar, width)) = ty.scalar().zip(ty.width()) else {
            let parts = 0..ty.part_count().unwrap_or(0);
            let parts = parts.map(|index| self.attribute(b, &ty.part(index), slots));
            let parts: Vec<_> = parts.collect();
            return b.compose(ty.clone(), &parts);
        };
        let slot = slots.next().expect("each vector has a slot");
        let location = b.uint(slot.location);
        let bits = self.call_host(b, "fetch_attribute", vec![location])[0];
        let bits = b.swizzle(bits, &[0, 1, 2, 3][slot.component.into()..][..width.into()]);
        let wide = b.bitcast(
            bits,
            if scalar.is_float() {
                Scalar::F32
            } else {
                Scalar::U32
            },
        );
        b.convert(wide, scalar)
    }

    fn save_outputs(&self, b: &mut Builder) {
        let address = b.parameter(Type::U32);
        for home in &self.homes {
            if let Home::Saved(id, field) = *home {
                let value = b.load(whole(id), self.module.global(id).ty.clone());
                let place = self.in_record(b, address, field, &[]);
                b.store(place, value);
            }
        }
    }

    fn in_record(
        &self,
        b: &mut Builder,
        address: ValueId,
        field: RecordField,
        path: &[Step],
    ) -> Place {
        let offset = b.uint(field.offset);
        let address = b.binary(Binary::Add, address, offset);
        let start = [Step::Constant(field.member), Step::Dynamic(address)];
        Place {
            root: Variable::Global(self.scratch),
            path: [&start, path].concat(),
        }
    }

    /// Adds the guest's statements to the open block, with all that they mention in its new home.
    fn statements(&self, b: &mut Builder, block: Block) {
        for mut statement in block {
            b.span = statement.span;
            for nested in statement.kind.blocks_mut() {
                let outer = b.begin_block();
                self.statements(b, std::mem::take(nested));
                *nested = b.end_block(outer);
            }
            match statement.kind {
                StatementKind::Let(id) => {
                    let op = self.operation(b, id);
                    b.redefine(id, op);
                }
                StatementKind::Store(place, value) => {
                    let place = self.place(b, &place);
                    b.store(place, value);
                }
                StatementKind::EmitVertex => drop(self.call_host(b, "emit_vertex", Vec::new())),
                StatementKind::EndPrimitive => drop(self.call_host(b, "end_primitive", Vec::new())),
                mut other => {
                    if let StatementKind::Call { function, .. } = &mut other {
                        function.0 += self.first_function;
                    }
                    b.statement(other);
                }
            }
        }
    }

    fn operation(&self, b: &mut Builder, id: ValueId) -> Op {
        let mut op = b.value(id).op.clone();
        match &mut op {
            Op::Load(place) if place.path.is_empty() && self.is_per_vertex(place) => {
                let ty = b.ty(id).clone();
                let vertices = (0..ty.part_count().unwrap_or(0)).map(|vertex| {
                    let path = vec![Step::Constant(vertex)];
                    let place = self.place(b, &Place { path, ..*place });
                    b.load(place, ty.part(0))
                });
                return Op::Compose(vertices.collect());
            }
            Op::Load(place)
            | Op::ArrayLength(place)
            | Op::Atomic(AtomicTarget::Place(place), ..) => {
                *place = self.place(b, place);
            }
            Op::Resource(global, _) => {
                if let Home::Global(new) = self.homes[global.index()] {
                    *global = new;
                }
            }
            _ => {}
        }
        op
    }

    fn varying_of(&self, place: &Place) -> Option<&Varying> {
        let Variable::Global(id) = place.root else {
            return None;
        };
        match &self.guest.global(id).space {
            Space::Input(varying) | Space::Output(varying) => Some(varying),
            _ => None,
        }
    }

    fn is_per_vertex(&self, place: &Place) -> bool {
        self.varying_of(place).is_some_and(|it| it.per_vertex)
    }

    fn place(&self, b: &mut Builder, place: &Place) -> Place {
        let Variable::Global(id) = place.root else {
            return place.clone();
        };
        let (side, field) = match self.homes[id.index()] {
            Home::Records(side, field) => (side, field),
            Home::Global(new) | Home::Saved(new, _) => {
                let path = place.path.clone();
                return Place { path, ..whole(new) };
            }
        };
        let (vertex, path) = match place.path.split_first() {
            Some((&Step::Constant(vertex), rest)) if self.is_per_vertex(place) => {
                (b.uint(vertex), rest)
            }
            Some((&Step::Dynamic(vertex), rest)) if self.is_per_vertex(place) => {
                (b.bitcast(vertex, Scalar::U32), rest)
            }
            _ => (b.uint(0), &place.path[..]),
        };
        let address = match self.varying_of(place).is_some_and(|it| it.patch) {
            true => self.call_host(b, &format!("{side}_patch"), Vec::new()),
            false => self.call_host(b, &format!("{side}_vertex"), vec![vertex]),
        };
        self.in_record(b, address[0], field, path)
    }
}
