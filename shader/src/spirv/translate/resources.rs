//! Global variables: buffers, images and samplers, and private and shared memory.

use std::rc::Rc;

use spirv::{BuiltIn, Decoration, StorageClass};

use super::pointers::{Pointer, Root};
use super::types::{Declared, Kind};
use super::{Body, Declaration, Frame, Translator};
use crate::builder::Builder;
use crate::ir::{Access, Binding, Constant, FunctionId, ImageClass, Space, Stage, Type, Variable};
use crate::spirv::unit::{Decorations, Operands};
use crate::spirv::{Id, Result, ensure};

/// What a global variable holds when the entry point starts.
#[derive(Clone, Copy)]
pub enum Initializer {
    Constant(Id),
    /// A built-in input that is computed from others.
    BuiltIn(BuiltIn),
}

/// The operands of an `OpVariable`.
pub struct VariableDeclaration {
    pub id: Id,
    pub class: StorageClass,
    pub ty: Rc<Declared>,
    pub initializer: Option<Id>,
}

impl Translator<'_> {
    pub(super) fn variable_declaration(
        &self,
        mut operands: Operands<'_>,
    ) -> Result<VariableDeclaration> {
        let [pointer, id, _] = operands.words()?;
        let Kind::Pointer(class, ty) = &self.ty(pointer)?.kind else {
            return Err("its type is no pointer".into());
        };
        Ok(VariableDeclaration {
            id,
            class: *class,
            ty: ty.clone(),
            initializer: operands.next(),
        })
    }

    /// A pointer to the variable that is declared at `position`. It is added at its first mention.
    pub(super) fn global_variable(&mut self, id: Id, position: usize) -> Result<Pointer> {
        if let Some(pointer) = self.variables.get(&id) {
            return Ok(pointer.clone());
        }
        let mention = self.position;
        let (_, operands) = self.visit(position);
        let variable = self.variable_declaration(operands)?;
        self.spend(variable.ty.members.into())?;
        let pointer = Pointer::new(
            self.root(&variable)?,
            variable.class,
            variable.ty.ir.clone(),
        );
        match (variable.class, variable.initializer, &pointer.root) {
            // Vulkan lets shared memory start only as zero.
            (StorageClass::Workgroup, Some(_), &Root::Variable(Variable::Global(global))) => {
                self.zeroed_shared.push(global);
            }
            // A store would make every member of `gl_PerVertex` count as used.
            (StorageClass::Output, Some(constant), _) if self.is_null(constant) => {}
            (StorageClass::Private | StorageClass::Output, Some(constant), _) => {
                self.initializers
                    .push((pointer.clone(), Initializer::Constant(constant)));
            }
            _ => {}
        }
        self.variables.insert(id, pointer.clone());
        self.visit(mention);
        Ok(pointer)
    }

    fn is_null(&self, id: Id) -> bool {
        matches!(
            self.declarations.get(&id),
            Some(Declaration::Constant(_, Constant::Zero))
        )
    }

    fn root(&mut self, variable: &VariableDeclaration) -> Result<Root> {
        let (id, ty) = (variable.id, &*variable.ty);
        let space = match variable.class {
            StorageClass::Input | StorageClass::Output => return self.varying(variable),
            StorageClass::Uniform | StorageClass::StorageBuffer | StorageClass::UniformConstant => {
                return self.resource(variable);
            }
            StorageClass::Private => Space::Private,
            StorageClass::Workgroup if self.stage == Stage::Compute => Space::Shared,
            StorageClass::PushConstant => Space::PushConstant(self.block_layout(ty, false)?),
            class => {
                return Err(format!("a {} shader has no {class:?} globals", self.stage));
            }
        };
        let global = self.add_global(id, self.variable_name(variable), ty.data()?.clone(), space);
        Ok(Root::Variable(Variable::Global(global)))
    }

    /// A block without an instance name goes by the name of its type.
    pub(super) fn variable_name(&self, variable: &VariableDeclaration) -> String {
        let name = self.unit.name(variable.id, None);
        let name = name.or_else(|| self.unit.name(variable.ty.innermost().id, None));
        name.unwrap_or_else(|| self.unit.label(variable.id))
    }

    fn resource(&mut self, variable: &VariableDeclaration) -> Result<Root> {
        let (unit, element) = (self.unit, variable.ty.innermost());
        let decorations = unit.decorations.of(variable.id);
        let mut lengths = Vec::new();
        let mut outer = &variable.ty.ir;
        while let Type::Array(inner, length) = outer {
            ensure!(
                length.is_some() || lengths.is_empty(),
                "only the outermost array of resources may lack a length"
            );
            lengths.push(length.unwrap_or(0));
            outer = inner;
        }
        let count = lengths
            .iter()
            .copied()
            .reduce(|product, length| product * length);
        let binding = Binding {
            group: decorations.get(Decoration::DescriptorSet).unwrap_or(0),
            binding: (decorations.get(Decoration::Binding))
                .ok_or("it lacks a decoration Binding")?,
            count,
        };
        let is_storage = variable.class == StorageClass::StorageBuffer
            || unit.decorations.of(element.id).has(Decoration::BufferBlock);
        let space = match variable.class {
            StorageClass::UniformConstant => handle_space(element, binding, decorations)?,
            _ if is_storage => {
                let layout = self.block_layout(element, true)?;
                let members = 0..element.ir.part_count().unwrap_or(0);
                let members = members.map(|index| unit.decorations.of_member(element.id, index));
                let accesses = members.map(|member| access(&member.or(decorations)));
                let any = accesses.fold(Access::default(), |any, member| Access {
                    read: any.read || member.read,
                    write: any.write || member.write,
                });
                Space::Storage(binding, layout, any)
            }
            _ => Space::Uniform(binding, self.block_layout(element, false)?),
        };
        let ty = match count {
            Some(count) => Type::Array(element.ir.clone().into(), (count > 0).then_some(count)),
            None => element.ir.clone(),
        };
        let global = self.add_global(variable.id, self.variable_name(variable), ty, space);
        if let Kind::Image {
            is_subpass_input: true,
            ..
        } = element.kind
        {
            self.subpass_inputs.insert(global);
        }
        Ok(match count {
            Some(_) => Root::Resources(global, lengths.into()),
            None => Root::Variable(Variable::Global(global)),
        })
    }

    /// Puts the initializers of the globals at the start of the entry point.
    pub(super) fn initialize_globals(&mut self, entry: FunctionId) -> Result {
        let mut function = std::mem::take(&mut self.functions[entry.index()]);
        let rest = std::mem::take(&mut function.body);
        self.finished_values -= function.values.len() as u64;
        (self.b, self.body, self.frame) =
            (Builder::from(function), Body::default(), Frame::default());
        self.visit(self.unit.entry_points[self.entry_point].position);
        while let Some((pointer, initializer)) = self.initializers.pop() {
            self.spend(pointer.ty.scalar_count())?;
            let value = match initializer {
                Initializer::Constant(id) => self.value_as(id, &pointer.ty)?,
                Initializer::BuiltIn(built_in) => self.computed_built_in(built_in)?,
            };
            self.store(&pointer, value)?;
        }
        self.b.append(rest);
        self.functions[entry.index()] = std::mem::take(&mut self.b).finish();
        Ok(())
    }
}

fn access(decorations: &Decorations) -> Access {
    Access {
        read: !decorations.has(Decoration::NonReadable),
        write: !decorations.has(Decoration::NonWritable),
    }
}

fn handle_space(ty: &Declared, binding: Binding, decorations: &Decorations) -> Result<Space> {
    ensure!(
        ty.is_handle(),
        "only images and samplers can be UniformConstant"
    );
    let (access, format) = match (&ty.kind, &ty.ir) {
        (&Kind::Image { format, .. }, Type::Image(image)) if image.class == ImageClass::Storage => {
            // With a format for other components, Vulkan leaves the texels undefined.
            let known = super::types::storage_format(format).filter(|it| it.1 == image.scalar);
            (access(decorations), known.map(|(name, _)| name))
        }
        _ => (Access::READ, None),
    };
    Ok(Space::Handle {
        binding,
        access,
        format,
    })
}
