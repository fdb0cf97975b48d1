//! What the functions of one module share: types, globals, and the functions still to translate.

use std::sync::Arc;

use naga::{
    AddressSpace, Handle, StorageAccess, TypeInner, common::wgsl::ToWgsl, valid::ModuleInfo,
};
use rustc_hash::FxHashMap;

use super::{
    function::{Body, Instance},
    limits::MAX_INSTANCES,
    span, stage,
    types::Types,
    unsupported,
};
use crate::{
    Diagnostic, external,
    ir::{
        self, Access, Binding, FunctionId, Global, GlobalId, Language, Layout, Modes, Scalar,
        Space, Span, Stage, Type,
    },
};

/// Translates one entry point and all that it reaches.
pub(super) struct Translator<'a> {
    pub(super) module: &'a naga::Module,
    pub(super) info: &'a ModuleInfo,
    pub(super) entry: usize,
    pub(super) types: Types,
    /// naga's variables keep their positions. What the translation adds comes after them.
    pub(super) globals: Vec<Global>,
    /// For each external texture, its chroma plane and its parameters.
    pub(super) external: FxHashMap<GlobalId, (GlobalId, GlobalId)>,
    /// The private globals that stand for local variables whose address is passed to a function.
    pub(super) hoisted:
        FxHashMap<(Option<Handle<naga::Function>>, Handle<naga::LocalVariable>), GlobalId>,
    instances: naga::FastIndexSet<Instance>,
}

impl<'a> Translator<'a> {
    pub(super) fn new(
        module: &'a naga::Module,
        info: &'a ModuleInfo,
        entry: usize,
    ) -> Result<Self, Diagnostic> {
        let mut translator = Self {
            module,
            info,
            entry,
            types: Types::of(module)?,
            globals: Vec::new(),
            external: FxHashMap::default(),
            hoisted: FxHashMap::default(),
            instances: naga::FastIndexSet::default(),
        };
        for (handle, variable) in module.global_variables.iter() {
            let span = span(module.global_variables.get_span(handle));
            let (ty, space) = (
                translator.types[variable.ty].clone(),
                translator.space(variable, span)?,
            );
            translator.add_global(
                variable.name.as_deref().unwrap_or_default(),
                ty,
                space,
                span,
            );
        }
        for (handle, variable) in module.global_variables.iter() {
            if let TypeInner::Image {
                class: naga::ImageClass::External,
                ..
            } = module.types[variable.ty].inner
            {
                translator.add_external_parts(GlobalId(handle.index() as u32));
            }
        }
        Ok(translator)
    }

    pub(super) fn run(mut self, source: ir::Source) -> Result<ir::Module, Diagnostic> {
        let entry = self.function_id(Instance::ENTRY, Span::default())?;
        let mut functions = Vec::new();
        while let Some(instance) = self.instances.get_index(functions.len()).cloned() {
            functions.push(Body::translate(&mut self, &instance)?);
        }
        let point = &self.module.entry_points[self.entry];
        let stage = stage(point.stage);
        let modes = Modes {
            workgroup_size: if stage == Stage::Compute {
                point.workgroup_size
            } else {
                [0; 3]
            },
            early_fragment_tests: point.early_depth_test == Some(naga::EarlyDepthTest::Force),
            ..Modes::default()
        };
        Ok(ir::Module {
            language: Language::Wgsl,
            stage,
            modes,
            globals: self.globals,
            functions,
            entry,
            sources: vec![source],
        })
    }

    /// The id of a function that is translated, or will be.
    pub(super) fn function_id(
        &mut self,
        instance: Instance,
        span: Span,
    ) -> Result<FunctionId, Diagnostic> {
        let (index, _) = self.instances.insert_full(instance);
        if index >= MAX_INSTANCES {
            let message =
                format!("the shader needs more than the limit of {MAX_INSTANCES} functions");
            return Err(Diagnostic::new(span, message)
                .note("a function counts once for each set of variables that it is pointed at"));
        }
        Ok(FunctionId(index as u32))
    }

    pub(super) fn add_global(
        &mut self,
        name: &str,
        ty: Type,
        space: Space,
        span: Span,
    ) -> GlobalId {
        let name = name.into();
        self.globals.push(Global {
            name,
            ty,
            space,
            used: false,
            coherent: false,
            span,
        });
        GlobalId(self.globals.len() as u32 - 1)
    }

    fn space(&self, variable: &naga::GlobalVariable, span: Span) -> Result<Space, Diagnostic> {
        let (one, count) = match self.module.types[variable.ty].inner {
            TypeInner::BindingArray { base, .. } => {
                let count = self.types[variable.ty].part_count();
                (
                    base,
                    Some(count.ok_or_else(|| unsupported(span, "a binding array without a size"))?),
                )
            }
            _ => (variable.ty, None),
        };
        let (group, binding) = variable.binding.map_or((0, 0), |at| (at.group, at.binding));
        let (binding, layout) = (
            Binding {
                group,
                binding,
                count,
            },
            self.types.layout(one),
        );
        Ok(match variable.space {
            AddressSpace::Private => Space::Private,
            AddressSpace::WorkGroup => Space::Shared,
            AddressSpace::Immediate => Space::PushConstant(layout),
            AddressSpace::Uniform => Space::Uniform(binding, layout),
            AddressSpace::Storage { access: allowed } => {
                Space::Storage(binding, layout, access(allowed))
            }
            AddressSpace::Handle => {
                let (allowed, format) = match self.module.types[one].inner {
                    TypeInner::Image {
                        class: naga::ImageClass::Storage { format, access },
                        ..
                    } => (access, Some(format.to_wgsl())),
                    _ => (StorageAccess::LOAD, None),
                };
                Space::Handle {
                    binding,
                    access: access(allowed),
                    format,
                }
            }
            _ => return Err(unsupported(span, "this address space")),
        })
    }

    fn add_external_parts(&mut self, luma: GlobalId) {
        let Global {
            name,
            ty,
            space,
            span,
            ..
        } = self.globals[luma.index()].clone();
        let Space::Handle {
            binding,
            access,
            format,
        } = space
        else {
            return;
        };
        let at = |offset: u32| Binding {
            binding: binding.binding.saturating_add(offset),
            ..binding
        };
        let plane = Space::Handle {
            binding: at(external::CHROMA_BINDING),
            access,
            format,
        };
        let chroma = self.add_global(&name, ty, plane, span);
        let strided = |stride, part| Layout::Strided {
            stride,
            part: Arc::new(part),
        };
        let block = Space::Uniform(
            at(external::PARAMETERS_BINDING),
            strided(16, strided(4, Layout::Scalar)),
        );
        let rows = Type::Array(Type::Vector(Scalar::F32, 4).into(), Some(4));
        let parameters = self.add_global(&name, rows, block, span);
        self.external.insert(luma, (chroma, parameters));
    }
}

fn access(allowed: StorageAccess) -> Access {
    Access {
        read: allowed.intersects(StorageAccess::LOAD | StorageAccess::ATOMIC),
        write: allowed.intersects(StorageAccess::STORE | StorageAccess::ATOMIC),
    }
}
