//! Translates the part of a checked program that the entry point reaches into the shader IR.

mod calls;
mod expressions;
mod places;
mod statements;

use rustc_hash::FxHashMap;
use warpline_diagnostics::Span;
use warpline_shader_ir as ir;

use crate::ir_types::TypeTable;
use crate::report::{Result, fail};
use crate::typed::{
    Access, Entry, Expression, FunctionId, Kind, Program, SlotId, Storage, Variable, VariableId,
};
use crate::types::Type;
use places::Place;

struct Lowerer<'a, 'p> {
    program: &'p Program<'a>,
    module: ir::Module,
    types: TypeTable<'a>,
    resources: Vec<ir::ResourceId>,
    globals: FxHashMap<VariableId, ir::GlobalId>,
    /// The globals that hold constant arrays, by type and by the address of their values.
    constants: FxHashMap<(Type<'a>, *const ir::Constant), ir::GlobalId>,
    functions: FxHashMap<FunctionId, ir::FunctionId>,
    /// The `groupshared` variables that live in the payload of `DispatchMesh`.
    mesh_payloads: Vec<VariableId>,
    builder: ir::FunctionBuilder,
    locals: FxHashMap<VariableId, ir::LocalId>,
    /// The parameters that are not copied into a local.
    parameters: FxHashMap<VariableId, Place<'a>>,
    slots: FxHashMap<SlotId, Place<'a>>,
}

pub fn lower(mut program: Program, is_library: bool) -> Result<ir::Module> {
    let module = ir::Module {
        is_library,
        formats: std::mem::take(&mut program.formats),
        subobjects: std::mem::take(&mut program.subobjects),
        inline: std::mem::take(&mut program.inline),
        inline_types: std::mem::take(&mut program.inline_types),
        specialization_constants: std::mem::take(&mut program.specialization_constants),
        ..Default::default()
    };
    let mut lowerer = Lowerer {
        program: &program,
        module,
        types: TypeTable::default(),
        resources: Vec::new(),
        globals: FxHashMap::default(),
        constants: FxHashMap::default(),
        functions: FxHashMap::default(),
        mesh_payloads: Vec::new(),
        builder: ir::FunctionBuilder::new("", ir::TypeId::VOID, Span::default()),
        locals: FxHashMap::default(),
        parameters: FxHashMap::default(),
        slots: FxHashMap::default(),
    };
    for (ty, resource) in &program.resources {
        let resource = ir::Resource { ty: lowerer.ty(*ty), ..resource.clone() };
        lowerer.resources.push(lowerer.module.resources.push(resource));
    }
    let functions = calls::callees_first(&program)?;
    for variable in functions.iter().filter_map(|id| program.functions[id.0].mesh_payload) {
        let Variable { ty, span, .. } = program.variables[variable.0];
        let shares_type =
            |other: &VariableId| *other != variable && program.variables[other.0].ty == ty;
        if lowerer.mesh_payloads.iter().any(shares_type) {
            return fail(span, "another variable of this type is handed to `DispatchMesh` too");
        }
        lowerer.mesh_payloads.push(variable);
    }
    functions.into_iter().for_each(|function| lowerer.function(function));
    let mut entries: Vec<_> =
        program.entries.iter().map(|entry| lowerer.entry_point(entry)).collect();
    lowerer.module.entry = entries.remove(0);
    lowerer.module.further_entries = entries;
    Ok(ir::Module { types: lowerer.types.table, ..lowerer.module })
}

impl<'a> Lowerer<'a, '_> {
    fn ty(&mut self, ty: Type<'a>) -> ir::TypeId {
        self.types.lower(self.program, ty)
    }

    fn emit(&mut self, op: ir::Op, ty: Type<'a>, span: Span) -> ir::Value {
        let is_relaxed = ty.as_numeric().is_some_and(|ty| ty.primitive.is_minimum_precision());
        let ty = self.ty(ty);
        let value = self.builder.emit(op, ty, span);
        if is_relaxed {
            self.builder.relax(value);
        }
        value
    }

    fn emit_pointer(&mut self, op: ir::Op, pointee: Type<'a>, span: Span) -> ir::Value {
        let pointee = self.ty(pointee);
        self.builder.emit(op, self.types.table.pointer(pointee), span)
    }

    fn block(&mut self, fill: impl FnOnce(&mut Self)) -> ir::Block {
        self.builder.begin_block();
        fill(self);
        self.builder.end_block()
    }

    fn entry_point(&mut self, entry: &Entry<'a>) -> ir::EntryPoint {
        let payload = |place: &Expression<'a>| match place.kind {
            Kind::Payload(kind) => {
                self.payload(kind, place.ty, place.access == Access::Writable, place.span)
            }
            _ => unreachable!("an entry point lists only payloads"),
        };
        ir::EntryPoint {
            payloads: entry.payloads.iter().map(payload).collect(),
            function: self.functions[&entry.function],
            patch_function: entry.patch_function.map(|function| self.functions[&function]),
            ..entry.point.clone()
        }
    }

    fn function(&mut self, id: FunctionId) {
        let function = &self.program.functions[id.0];
        self.builder =
            ir::FunctionBuilder::new(function.name, self.ty(function.result), function.span);
        self.locals.clear();
        self.parameters.clear();
        for &parameter in &function.parameters {
            let variable = self.program.variables[parameter.0];
            let ty = self.ty(variable.ty);
            if variable.storage == Storage::Reference || self.is_passed_by_pointer(variable.ty) {
                let pointer = self.builder.parameter(self.types.table.pointer(ty));
                self.parameters.insert(parameter, Place::Pointer(pointer));
                continue;
            }
            let value = self.builder.parameter(ty);
            if variable.is_written || variable.precise {
                let place = self.variable(parameter, variable.span);
                self.store(&place, value, variable.ty, variable.span);
            } else {
                self.parameters.insert(parameter, Place::Value(value));
            }
        }
        self.statements(function.body.unwrap_or_default());
        let next = ir::FunctionBuilder::new("", ir::TypeId::VOID, function.span);
        let lowered =
            self.module.functions.push(std::mem::replace(&mut self.builder, next).finish());
        self.functions.insert(id, lowered);
    }
}
