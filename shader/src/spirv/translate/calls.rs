//! Functions, calls and returns.
//!
//! The IR passes no pointers. A small local is copied in and out, as GLSL's `inout` is. A call that
//! takes or gives any other pointer, or a handle, is inlined, so that no array is ever copied.

use spirv::StorageClass;

use super::flow::{ConstructKind, Edge};
use super::pointers::{Pointer, Root};
use super::types::{Declared, Kind};
use super::{Body, Frame, Item, Translator};
use crate::builder::Builder;
use crate::ir::{Block, Case, Function, FunctionId, Stage, StatementKind, Type, Variable};
use crate::spirv::unit::{FunctionCode, Operands};
use crate::spirv::{Id, Result, ensure};

/// The most scalars that are copied in and out for one pointer.
const MAX_COPIED_SCALARS: u64 = 16;
/// A function of one block with no more instructions than this is inlined, so that it folds. naga
/// makes one of each integer division.
const MAX_TINY_INSTRUCTIONS: usize = 12;

/// The type of the value that stands for a parameter or a result, unless its call must be inlined.
fn passed_as(ty: &Declared) -> Option<&Type> {
    match &ty.kind {
        Kind::Pointer(StorageClass::Function, pointee) if pointee.scalars <= MAX_COPIED_SCALARS => {
            pointee.data().ok()
        }
        Kind::Pointer(..) => None,
        _ => ty.data().ok(),
    }
}

impl<'u> Translator<'u> {
    fn code(&self, id: Id) -> Result<&'u FunctionCode> {
        let code = self.unit.functions.get(&id);
        code.ok_or_else(|| format!("%{id} is no function"))
    }

    pub(super) fn entry(&mut self, id: Id) -> Result<FunctionId> {
        let code = self.code(id)?;
        ensure!(
            code.parameters.is_empty() && self.result_type(code)?.is_none(),
            "an entry point cannot have parameters or a result"
        );
        Ok(self.instance(code))
    }

    /// The IR function of one of the module's. It is translated later, if it is new.
    fn instance(&mut self, code: &'u FunctionCode) -> FunctionId {
        *self.instances.entry(code.id).or_insert_with(|| {
            let id = FunctionId(self.functions.len() as u32);
            self.functions.push(Function::default());
            self.pending.push((id, code));
            id
        })
    }

    fn result_type(&self, code: &FunctionCode) -> Result<Option<Type>> {
        let ty = self.ty(code.result_type)?;
        Ok((!matches!(ty.kind, Kind::Void)).then(|| ty.ir.clone()))
    }

    pub(super) fn function(&mut self, code: &'u FunctionCode) -> Result<Function> {
        self.b = Builder::new(self.unit.label(code.id), Vec::new());
        self.body = Body::default();
        self.body.result = self.result_type(code)?;
        self.frame = Frame::new(code);
        self.visit(code.blocks[0].instructions.start);
        for &[ty, id] in &code.parameters {
            let declared = self.ty(ty)?;
            let ty = passed_as(&declared).ok_or("a parameter has a type that cannot be passed")?;
            let value = self.b.parameter(ty.clone());
            let mut item = Item::Value(value);
            if let Kind::Pointer(..) = declared.kind {
                let local = self.b.local(self.unit.label(id), ty.clone());
                self.b.store(Variable::Local(local).into(), value);
                self.body.outputs.push((local, ty.clone()));
                item = Item::Pointer(Pointer::local(local, ty.clone()));
            }
            self.define(id, item)?;
        }
        self.follow(code, Some(code.blocks[0].label))?;
        self.finished_values += self.b.value_count();
        let outputs = self.body.outputs.iter().map(|(_, ty)| ty);
        Ok(Function {
            results: self.body.result.iter().chain(outputs).cloned().collect(),
            ..std::mem::take(&mut self.b).finish()
        })
    }

    /// An `OpFunctionCall`.
    pub(super) fn call(&mut self, mut operands: Operands<'_>) -> Result {
        let [_, id, callee] = operands.words()?;
        let code = self.code(callee)?;
        let arguments: Vec<_> = operands.map(|id| self.item(id)).collect::<Result<_>>()?;
        ensure!(
            arguments.len() == code.parameters.len(),
            "the function takes {} arguments",
            code.parameters.len()
        );
        let result_type = self.ty(code.result_type)?;
        self.spend(result_type.scalars + arguments.len() as u64)?;
        let result = match self.must_inline(code, &arguments)? {
            true => self.inline(code, arguments, &result_type)?,
            false => self.call_instance(code, arguments)?,
        };
        result.map_or(Ok(()), |result| self.define(id, result))
    }

    fn must_inline(&self, code: &FunctionCode, arguments: &[Item]) -> Result<bool> {
        let result = self.ty(code.result_type)?;
        let gives_reference = match result.kind {
            Kind::Void => false,
            Kind::Pointer(..) => true,
            _ => result.data().is_err(),
        };
        let is_tiny = matches!(&code.blocks[..], [only] if only.size <= MAX_TINY_INSTRUCTIONS);
        let mut copied = Vec::new();
        for (&[ty, _], argument) in code.parameters.iter().zip(arguments) {
            let ty = self.ty(ty)?;
            match (passed_as(&ty), &ty.kind, argument) {
                (Some(_), Kind::Pointer(..), Item::Pointer(pointer)) => match pointer.root {
                    Root::Variable(Variable::Local(local)) => copied.push(local),
                    _ => return Ok(true),
                },
                (Some(_), Kind::Pointer(..), _) | (None, ..) => return Ok(true),
                _ => {}
            }
        }
        copied.sort_unstable();
        let may_alias = copied.windows(2).any(|pair| pair[0] == pair[1]);
        Ok(gives_reference || is_tiny || may_alias)
    }

    fn call_instance(
        &mut self,
        code: &'u FunctionCode,
        arguments: Vec<Item>,
    ) -> Result<Option<Item>> {
        let (mut values, mut copied) = (Vec::new(), Vec::new());
        for (&[ty, _], argument) in code.parameters.iter().zip(arguments) {
            let ty = self.ty(ty)?;
            let value = match (&ty.kind, argument) {
                (Kind::Pointer(..), Item::Pointer(pointer)) => {
                    // The checker does not count this as a use of what may be unwritten.
                    self.b.synthetic = true;
                    let value = self.load(&pointer)?;
                    self.b.synthetic = false;
                    copied.push(pointer);
                    value
                }
                (_, argument) => self.value_of(argument)?,
            };
            self.check_type(value, passed_as(&ty).unwrap_or(&ty.ir))?;
            values.push(value);
        }
        let result = self.result_type(code)?;
        let outputs = copied.iter().map(|pointer| pointer.ty.clone());
        let types: Vec<_> = result.clone().into_iter().chain(outputs).collect();
        let function = self.instance(code);
        let mut results = self.b.call(function, values, &types).into_iter();
        let result = result.and_then(|_| results.next());
        for (pointer, value) in copied.iter().zip(results) {
            self.store(pointer, value)?;
        }
        Ok(result.map(Item::Value))
    }

    fn inline(
        &mut self,
        code: &'u FunctionCode,
        arguments: Vec<Item>,
        result_type: &Declared,
    ) -> Result<Option<Item>> {
        let caller = self.begin_inlining(code, arguments, result_type)?;
        let body = self.nested(code, Edge::Onward(code.blocks[0].label))?;
        self.frame = caller;
        self.end_inlining(body, result_type)
    }

    /// Gives the caller's frame.
    fn begin_inlining(
        &mut self,
        code: &FunctionCode,
        arguments: Vec<Item>,
        result_type: &Declared,
    ) -> Result<Frame> {
        ensure!(
            self.body.constructs.iter().all(|it| it.merge != code.id),
            "recursion is not allowed: `{}` calls itself",
            self.unit.label(code.id)
        );
        self.spend(code.blocks.len() as u64)?;
        let kind = ConstructKind::Call {
            result_type: result_type.data().ok().cloned(),
            result: None,
            returned: None,
        };
        self.open(kind, code.id)?;
        let caller = std::mem::replace(&mut self.frame, Frame::new(code));
        for (&[_, id], argument) in code.parameters.iter().zip(arguments) {
            self.define(id, argument)?;
        }
        Ok(caller)
    }

    /// A body that returns early is the one case of a switch, so that a `Break` leaves it.
    fn end_inlining(&mut self, body: Block, result_type: &Declared) -> Result<Option<Item>> {
        let construct = if self.innermost().is_left_by_jump() {
            let only = Case { value: None, body };
            let selector = self.b.uint(0);
            self.close(StatementKind::Switch(selector, vec![only]))?
        } else {
            self.b.append(body);
            self.body.constructs.pop().expect("the call is open")
        };
        let ConstructKind::Call {
            result, returned, ..
        } = construct.kind
        else {
            unreachable!("the innermost construct is the call");
        };
        let value = match (result, returned, result_type.data()) {
            (Some(result), ..) => self.b.load(result, result_type.ir.clone()),
            (_, None, Ok(ty)) => self.b.zero(ty.clone()),
            (_, returned, _) => return Ok(returned),
        };
        Ok(Some(Item::of(value, result_type)))
    }

    /// `OpReturn` or `OpReturnValue`.
    pub(super) fn leave(&mut self, result: Option<Id>) -> Result {
        let mut constructs = self.body.constructs.iter();
        if let Some(at) = constructs.rposition(|it| matches!(it.kind, ConstructKind::Call { .. })) {
            return self.leave_inlined(at, result);
        }
        ensure!(
            !self.is_continuing(),
            "a continue construct can only be left at its end"
        );
        let mut values = match (result, self.body.result.clone()) {
            (Some(result), Some(ty)) => vec![self.value_as(result, &ty)?],
            (None, None) => Vec::new(),
            _ => return Err("it does not fit the function's result type".into()),
        };
        self.spend(self.body.outputs.len() as u64)?;
        self.b.synthetic = true;
        for (local, ty) in &self.body.outputs {
            values.push(self.b.load(Variable::Local(*local).into(), ty.clone()));
        }
        self.b.synthetic = false;
        // The end of a function returns by itself.
        if !values.is_empty() || !self.body.constructs.is_empty() {
            self.b.statement(StatementKind::Return(values));
        }
        Ok(())
    }

    fn leave_inlined(&mut self, at: usize, id: Option<Id>) -> Result {
        let item = id.map(|id| self.item(id)).transpose()?;
        let is_only_return =
            at + 1 == self.body.constructs.len() && !self.innermost().is_left_by_jump();
        let value = match &item {
            Some(item) if !is_only_return => Some(self.value_of(item.clone())?),
            _ => None,
        };
        let ConstructKind::Call {
            result_type,
            result,
            returned,
        } = &mut self.body.constructs[at].kind
        else {
            unreachable!("the construct is a call");
        };
        if is_only_return {
            *returned = item;
            return Ok(());
        }
        if let Some(value) = value {
            let ty = result_type.clone().ok_or("the function returns no value")?;
            let result = result
                .get_or_insert_with(|| self.b.temporary(ty.clone()))
                .clone();
            self.check_type(value, &ty)?;
            self.b.store(result, value);
        }
        self.take(Edge::Break(at)).map(drop)
    }

    /// `OpKill` or `OpTerminateInvocation`.
    pub(super) fn terminate(&mut self) -> Result {
        ensure!(
            self.stage == Stage::Fragment,
            "only a fragment shader can discard"
        );
        if !self.is_continuing() {
            self.b.statement(StatementKind::Terminate);
            return Ok(());
        }
        // No jump may leave a loop's `continuing`, but a function that is called there may discard.
        let mut discard = Builder::new("discard", Vec::new());
        discard.span = self.b.span;
        discard.statement(StatementKind::Terminate);
        self.b
            .call(FunctionId(self.functions.len() as u32), Vec::new(), &[]);
        self.functions.push(discard.finish());
        Ok(())
    }

    /// An `OpUnreachable`. If it is reached after all, it leaves the function where it can.
    pub(super) fn unreachable(&mut self) {
        let is_plain = |kind: &ConstructKind| {
            !matches!(
                kind,
                ConstructKind::Continuing { .. } | ConstructKind::Call { .. }
            )
        };
        if self.body.outputs.is_empty() && self.body.constructs.iter().all(|it| is_plain(&it.kind))
        {
            let result = self.body.result.clone().map(|ty| self.b.zero(ty));
            self.b
                .statement(StatementKind::Return(result.into_iter().collect()));
        }
    }
}

impl Frame {
    fn new(code: &FunctionCode) -> Self {
        Self {
            items: Default::default(),
            visited: vec![false; code.blocks.len()],
        }
    }
}
