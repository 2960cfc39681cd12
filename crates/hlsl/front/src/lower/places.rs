//! Expressions that may stand for a place: finding it, reading it and writing it.

use warpline_diagnostics::Span;
use warpline_shader_ir::{self as ir, BinaryOp, Op};

use super::Lowerer;
use crate::typed::{Access, Expression, Kind, Storage, VariableId};
use crate::types::{Numeric, Primitive, Shape, Type};

#[derive(Clone, Debug)]
pub enum Place<'a> {
    /// Not a place at all. The checker lets nothing be stored to it.
    Value(ir::Value),
    Pointer(ir::Value),
    /// Some components of the scalar, vector or matrix of this type behind a pointer.
    Components(ir::Value, Type<'a>, Vec<u32>),
    /// Some bits of the integer of this type in another place.
    Bits {
        storage: Box<Place<'a>>,
        ty: Type<'a>,
        offset: u32,
        width: u32,
    },
}

fn numeric(ty: Type) -> Numeric {
    ty.as_numeric().expect("the checker allows components and bits of numbers only")
}

impl<'a> Lowerer<'a, '_> {
    pub(super) fn place(&mut self, expression: &Expression<'a>) -> Place<'a> {
        let Expression { ty, span, .. } = *expression;
        let pointer = match expression.kind {
            Kind::Variable(variable) => return self.variable(variable, span),
            Kind::Slot(slot) => return self.slots[&slot].clone(),
            Kind::Resource(index) => Op::Resource(self.resources[index]),
            Kind::Payload(kind) => Op::Contents(self.payload_handle(
                kind,
                ty,
                expression.access == Access::Writable,
                span,
            )),
            Kind::Outputs(array) => Op::Outputs(array),
            Kind::Contents(resource) => Op::Contents(self.value(resource)),
            Kind::Pointee(address, alignment) => {
                Op::Pointee { address: self.value(address), alignment }
            }
            Kind::Element(resource, index) => {
                Op::Element { resource: self.value(resource), index: self.value(index) }
            }
            Kind::Constant(values) if self.is_passed_by_pointer(ty) => {
                Op::Global(self.constant_global(values, ty, span))
            }
            Kind::Member(whole, index) => {
                let place = self.place(whole);
                return self.part(place, whole.ty, ty, span, |whole| Op::Member(whole, index));
            }
            Kind::Index(whole, index) => return self.index(whole, index, ty, span),
            Kind::Swizzle(whole, components) => return self.swizzle(whole, components, ty, span),
            Kind::BitField { storage, offset, width } => {
                let (storage, ty) = (Box::new(self.place(storage)), storage.ty);
                return Place::Bits { storage, ty, offset, width };
            }
            Kind::Sequence(steps, result) => {
                self.steps(steps);
                return self.place(result);
            }
            _ => return Place::Value(self.value(expression)),
        };
        Place::Pointer(self.emit_pointer(pointer, ty, span))
    }

    pub(super) fn variable(&mut self, id: VariableId, span: Span) -> Place<'a> {
        if let Some(parameter) = self.parameters.get(&id) {
            return parameter.clone();
        }
        let variable = self.program.variables[id.0];
        if self.mesh_payloads.contains(&id) {
            let payload = self.payload_handle(ir::Payload::Mesh, variable.ty, true, span);
            return Place::Pointer(self.emit_pointer(Op::Contents(payload), variable.ty, span));
        }
        let ty = self.ty(variable.ty);
        let storage = match variable.storage {
            Storage::Local | Storage::Reference => None,
            Storage::Static => Some(ir::Storage::Static),
            Storage::BuiltInOutput(index) => Some(ir::Storage::BuiltInOutput(index)),
            Storage::GroupShared => Some(ir::Storage::GroupShared),
        };
        let name = || variable.name.to_owned();
        let op = match storage {
            Some(storage) => Op::Global(*self.globals.entry(id).or_insert_with(|| {
                self.module.globals.push(ir::Global {
                    name: name(),
                    ty,
                    storage,
                    span: variable.span,
                })
            })),
            None => Op::Local(*self.locals.entry(id).or_insert_with(|| {
                let (precise, span) = (variable.precise, variable.span);
                self.builder.local(ir::Local { name: name(), ty, precise, span })
            })),
        };
        Place::Pointer(self.emit_pointer(op, variable.ty, span))
    }

    /// The resource that stands for the payloads of one kind and type.
    pub(super) fn payload(
        &mut self,
        kind: ir::Payload,
        ty: Type<'a>,
        writable: bool,
        span: Span,
    ) -> ir::ResourceId {
        let resource = ir::ResourceType {
            kind: ir::ResourceKind::Payload(kind),
            writable,
            element: self.ty(ty),
        };
        let ty = self.types.table.intern(ir::Type::Resource(resource));
        let known =
            self.module.resources.iter().find(|(_, resource)| resource.ty == ty).map(|it| it.0);
        known.unwrap_or_else(|| self.module.resources.push(ir::Resource::new("$Payload", ty, span)))
    }

    pub(super) fn payload_handle(
        &mut self,
        kind: ir::Payload,
        ty: Type<'a>,
        writable: bool,
        span: Span,
    ) -> ir::Value {
        let id = self.payload(kind, ty, writable, span);
        let ty = self.module.resources[id].ty;
        let pointer = self.builder.emit(Op::Resource(id), self.types.table.pointer(ty), span);
        self.builder.emit(Op::Load(pointer), ty, span)
    }

    fn constant_global(
        &mut self,
        values: &[ir::Constant],
        ty: Type<'a>,
        span: Span,
    ) -> ir::GlobalId {
        let lowered = self.ty(ty);
        *self.constants.entry((ty, values.as_ptr())).or_insert_with(|| {
            let name = format!("constant{}", self.module.globals.len());
            let storage = ir::Storage::Constant(values.to_vec());
            self.module.globals.push(ir::Global { name, ty: lowered, storage, span })
        })
    }

    /// A pointer to a new local.
    pub(super) fn temporary(&mut self, ty: Type<'a>, span: Span) -> ir::Value {
        let local =
            ir::Local { name: "temporary".to_owned(), ty: self.ty(ty), precise: false, span };
        let local = self.builder.local(local);
        self.emit_pointer(Op::Local(local), ty, span)
    }

    /// A pointer to a new local that holds what `place` does.
    pub(super) fn copy(&mut self, place: &Place<'a>, ty: Type<'a>, span: Span) -> ir::Value {
        let value = self.load(place, ty, span);
        let pointer = self.temporary(ty, span);
        self.emit(Op::Store { pointer, value }, Type::Void, span);
        pointer
    }

    /// A pointer to `place`, or to a copy if it has none.
    pub(super) fn address(&mut self, place: Place<'a>, ty: Type<'a>, span: Span) -> ir::Value {
        match place {
            Place::Pointer(pointer) => pointer,
            _ => self.copy(&place, ty, span),
        }
    }

    fn part(
        &mut self,
        whole: Place<'a>,
        whole_type: Type<'a>,
        ty: Type<'a>,
        span: Span,
        select: impl FnOnce(ir::Value) -> Op,
    ) -> Place<'a> {
        if let Place::Pointer(pointer) = whole {
            return Place::Pointer(self.emit_pointer(select(pointer), ty, span));
        }
        let value = self.load(&whole, whole_type, span);
        Place::Value(self.emit(select(value), ty, span))
    }

    fn index(
        &mut self,
        whole: &Expression<'a>,
        index: &Expression<'a>,
        ty: Type<'a>,
        span: Span,
    ) -> Place<'a> {
        let (place, mut position) = (self.place(whole), self.value(index));
        let Place::Components(pointer, container, components) = place else {
            return self.part(place, whole.ty, ty, span, |whole| Op::Index(whole, position));
        };
        // `v.zx[i]` is the component of `v` that a table gives for `i`.
        let table: Vec<_> = components.into_iter().map(ir::Constant::u32).collect();
        let shape = numeric(whole.ty).shape;
        let table = self.constant(&table, Type::numeric(Primitive::Uint, shape), span);
        position = self.emit(Op::Index(table, position), Type::UINT, span);
        Place::Pointer(self.component_pointer(pointer, container, position, span))
    }

    /// A pointer to the component at `position`, counted row by row in a matrix.
    fn component_pointer(
        &mut self,
        mut pointer: ir::Value,
        container: Type<'a>,
        mut position: ir::Value,
        span: Span,
    ) -> ir::Value {
        let Numeric { primitive, shape } = numeric(container);
        if let Shape::Matrix(_, columns) = shape {
            let length = self.constant(&[ir::Constant::u32(columns)], Type::UINT, span);
            let row = self.emit(Op::Binary(BinaryOp::Divide, position, length), Type::UINT, span);
            position =
                self.emit(Op::Binary(BinaryOp::Remainder, position, length), Type::UINT, span);
            let row_type = Type::numeric(primitive, Shape::Vector(columns));
            pointer = self.emit_pointer(Op::Index(pointer, row), row_type, span);
        }
        match shape {
            Shape::Scalar => pointer,
            _ => self.emit_pointer(Op::Index(pointer, position), Type::scalar(primitive), span),
        }
    }

    fn swizzle(
        &mut self,
        whole: &Expression<'a>,
        chosen: &[u32],
        ty: Type<'a>,
        span: Span,
    ) -> Place<'a> {
        let (pointer, container, components) = match self.place(whole) {
            Place::Pointer(pointer) => (pointer, whole.ty, chosen.to_vec()),
            Place::Components(pointer, container, outer) => {
                (pointer, container, chosen.iter().map(|&index| outer[index as usize]).collect())
            }
            other => {
                let value = self.load(&other, whole.ty, span);
                return Place::Value(self.emit(Op::Shuffle(value, chosen.to_vec()), ty, span));
            }
        };
        if let [component] = components[..] {
            let position = self.constant(&[ir::Constant::u32(component)], Type::UINT, span);
            return Place::Pointer(self.component_pointer(pointer, container, position, span));
        }
        Place::Components(pointer, container, components)
    }

    pub(super) fn load(&mut self, place: &Place<'a>, ty: Type<'a>, span: Span) -> ir::Value {
        match place {
            Place::Value(value) => *value,
            Place::Pointer(pointer) => self.emit(Op::Load(*pointer), ty, span),
            Place::Components(pointer, container, components) => {
                // Only the chosen components are read: other threads may be writing the rest.
                let scalar = Type::scalar(numeric(ty).primitive);
                let values = components.iter().map(|&component| {
                    let position = self.constant(&[ir::Constant::u32(component)], Type::UINT, span);
                    let pointer = self.component_pointer(*pointer, *container, position, span);
                    self.emit(Op::Load(pointer), scalar, span)
                });
                let values = values.collect();
                self.emit(Op::Construct(values), ty, span)
            }
            Place::Bits { storage, ty: storage_type, offset, width } => {
                let word = self.load(storage, *storage_type, span);
                self.extract_bits(word, *offset, *width, ty, span)
            }
        }
    }

    /// Moves the bits to the top and back down, which extends the sign of a signed field.
    fn extract_bits(
        &mut self,
        word: ir::Value,
        offset: u32,
        width: u32,
        ty: Type<'a>,
        span: Span,
    ) -> ir::Value {
        let field = numeric(ty).primitive.scalar().stored();
        let working = Type::scalar(Primitive::from_scalar(field));
        let mut value = self.emit(Op::Construct(vec![word]), working, span);
        let unused = field.bits() - width;
        for (shift, amount) in
            [(BinaryOp::ShiftLeft, unused - offset), (BinaryOp::ShiftRight, unused)]
        {
            value = self.with_constant(shift, value, amount.into(), working, span);
        }
        self.emit(Op::Construct(vec![value]), ty, span)
    }

    fn with_constant(
        &mut self,
        op: BinaryOp,
        left: ir::Value,
        bits: u64,
        ty: Type<'a>,
        span: Span,
    ) -> ir::Value {
        let right = ir::Constant::from_bits(numeric(ty).primitive.scalar(), bits);
        let right = self.constant(&[right], ty, span);
        self.emit(Op::Binary(op, left, right), ty, span)
    }

    /// Gives the value that the place then holds.
    pub(super) fn store(
        &mut self,
        place: &Place<'a>,
        value: ir::Value,
        ty: Type<'a>,
        span: Span,
    ) -> ir::Value {
        let op = match *place {
            Place::Value(_) => unreachable!("the checker allows stores to places only"),
            Place::Pointer(pointer) => Op::Store { pointer, value },
            Place::Components(pointer, _, ref components) => {
                Op::StoreComponents { pointer, components: components.clone(), value }
            }
            Place::Bits { ref storage, ty: word_type, offset, width } => {
                let mask = u64::MAX >> (64 - width) << offset;
                let old = self.load(storage, word_type, span);
                let kept = self.with_constant(BinaryOp::And, old, !mask, word_type, span);
                let new = self.emit(Op::Construct(vec![value]), word_type, span);
                let new =
                    self.with_constant(BinaryOp::ShiftLeft, new, offset.into(), word_type, span);
                let new = self.with_constant(BinaryOp::And, new, mask, word_type, span);
                let word = self.emit(Op::Binary(BinaryOp::Or, kept, new), word_type, span);
                self.store(storage, word, word_type, span);
                return self.extract_bits(word, offset, width, ty, span);
            }
        };
        self.emit(op, Type::Void, span);
        value
    }
}
