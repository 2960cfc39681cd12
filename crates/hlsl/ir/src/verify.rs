//! Checks that a front end kept the structured form's rules:
//!
//! - a value is defined once, before it is used, in a block that encloses the use;
//! - `Break` and `Continue` lie in something that they can leave;
//! - each operation has operands and a result of the types that [`Op`] describes.

use cranelift_entity::SecondaryMap;

use crate::{
    Builtin, Element, Function, Intrinsic, Module, Op, ResourceKind, Scalar, Shape, Shapes,
    Statement, Storage, Type, TypeId, Types, Value,
};

type Result<T = ()> = std::result::Result<T, String>;

fn require(holds: bool, rule: &str) -> Result {
    if holds { Ok(()) } else { Err(rule.to_owned()) }
}

impl Module {
    /// Fails with the first broken rule. That is always a fault of the front end.
    pub fn verify(&self) -> Result {
        for id in self.entries().flat_map(|it| it.patch_function.into_iter().chain([it.function])) {
            let entry = self.functions.get(id).ok_or("there is no entry function")?;
            require(entry.parameters.is_empty(), "an entry function has parameters")?;
        }
        for resource in self.resources.values() {
            let innermost = &self.types[self.types.innermost(resource.ty)];
            require(matches!(innermost, Type::Resource(_)), "a resource has another type")?;
        }
        for global in self.globals.values() {
            if let Storage::Constant(constants) = &global.storage {
                let count = self.types.leaf_count(global.ty) as usize;
                require(constants.len() == count, "a constant global lacks one value a leaf")?;
            }
        }
        self.functions.values().try_for_each(|function| {
            let (types, visible) = (&self.types, SecondaryMap::new());
            let mut verifier = Verifier { module: self, types, function, visible };
            function.parameters.iter().for_each(|&parameter| verifier.visible[parameter] = true);
            let outcome = verifier.block(&function.body, Jumps::default());
            outcome.map_err(|fault| format!("in `{}`: {fault}", function.name))
        })
    }
}

#[derive(Clone, Copy, Default)]
struct Jumps {
    may_break: bool,
    may_continue: bool,
}

struct Verifier<'a> {
    module: &'a Module,
    types: &'a Types,
    function: &'a Function,
    visible: SecondaryMap<Value, bool>,
}

impl Verifier<'_> {
    fn id(&self, value: Value) -> TypeId {
        self.function.values[value]
    }

    fn used(&self, value: Value) -> Result<&Type> {
        match self.visible[value] {
            true => Ok(&self.types[self.id(value)]),
            false => Err(format!("{value} is not visible where it is used")),
        }
    }

    fn block(&mut self, block: &[Statement], jumps: Jumps) -> Result {
        block.iter().try_for_each(|statement| self.statement(statement, jumps))?;
        for statement in block {
            if let Statement::Instruction(instruction) = statement {
                self.visible[instruction.result] = false;
            }
        }
        Ok(())
    }

    fn statement(&mut self, statement: &Statement, jumps: Jumps) -> Result {
        match statement {
            Statement::Instruction(instruction) => {
                let (result, op) = (instruction.result, &instruction.op);
                op.operands().into_iter().try_for_each(|operand| self.used(operand).map(drop))?;
                require(!self.visible[result], "a value is defined twice")?;
                self.visible[result] = true;
                self.operation(op, self.id(result)).map_err(|rule| {
                    let values = op.operands().into_iter().chain([result]);
                    let types: Vec<_> = values.map(|it| self.types.name(self.id(it))).collect();
                    format!("{result} = {op:?} with the types {}: {rule}", types.join(", "))
                })
            }
            Statement::If { condition, then, otherwise, .. } => {
                let is_bool = *self.used(*condition)? == Type::Scalar(Scalar::Bool);
                require(is_bool, "a condition is not one bool")?;
                self.block(then, jumps)?;
                self.block(otherwise, jumps)
            }
            Statement::Loop { body, step, .. } => {
                self.block(body, Jumps { may_break: true, may_continue: true })?;
                self.block(step, Jumps { may_break: true, may_continue: false })
            }
            Statement::Switch { selector, cases } => {
                require(
                    matches!(self.used(*selector)?, Type::Scalar(_)),
                    "a selector is no scalar",
                )?;
                let jumps = Jumps { may_break: true, ..jumps };
                cases.iter().try_for_each(|case| self.block(&case.body, jumps))
            }
            Statement::Break => require(jumps.may_break, "a break has nothing to leave"),
            Statement::Continue => require(jumps.may_continue, "a continue has no loop"),
            Statement::Return(None) => Ok(()),
            &Statement::Return(Some(value)) => {
                self.used(value)?;
                require(self.id(value) == self.function.result, "a return has the wrong type")
            }
        }
    }

    fn pointee(&self, pointer: Value) -> Result<TypeId> {
        self.types.pointee(self.id(pointer)).ok_or_else(|| format!("{pointer} is no pointer"))
    }

    fn resource(&self, value: Value) -> Result<crate::ResourceType> {
        match self.types[self.id(value)] {
            Type::Resource(resource) => Ok(resource),
            _ => Err(format!("{value} is no resource")),
        }
    }

    fn count(&self, value: Value) -> u32 {
        self.types.leaf_count(self.id(value))
    }

    fn component(&self, value: Value) -> Result<Scalar> {
        self.types.component(self.id(value)).ok_or_else(|| format!("{value} is not numeric"))
    }

    fn operation(&self, op: &Op, result: TypeId) -> Result {
        let (module, types) = (self.module, self.types);
        let (count, component) = (types.leaf_count(result), types.component(result));
        let fits = |varying: Option<&crate::Varying>, ty| {
            varying.is_some_and(|it| {
                (Some(it.scalar), it.components) == (types.component(ty), types.leaf_count(ty))
            })
        };
        let points_to = |ty| types.pointee(result) == Some(ty);
        let holds = match *op {
            Op::Constant(constant) => types[result] == Type::Scalar(constant.scalar),
            Op::Zero | Op::Discard => true,
            Op::SpecializationConstant(index) => {
                let constant = module.specialization_constants.get(index);
                constant.is_some_and(|it| types[result] == Type::Scalar(it.default.scalar))
            }
            Op::Construct(ref parts) => {
                parts.iter().fold(0, |sum: u32, &part| sum.saturating_add(self.count(part)))
                    == count
            }
            Op::Shuffle(source, ref picks) => {
                picks.len() == count as usize && picks.iter().all(|&pick| pick < self.count(source))
            }
            Op::Bitcast(operand) => {
                self.count(operand) == count
                    && component.map(Scalar::bits) == Some(self.component(operand)?.bits())
            }
            Op::Unary(_, operand) => component.is_some() && self.id(operand) == result,
            Op::Binary(op, left, right) => {
                let scalar = if op.is_comparison() { Scalar::Bool } else { self.component(left)? };
                self.id(left) == self.id(right)
                    && self.count(left) == count
                    && component == Some(scalar)
            }
            Op::Select { condition, if_true, if_false } => {
                self.component(condition)? == Scalar::Bool
                    && [1, count].contains(&self.count(condition))
                    && [self.id(if_true), self.id(if_false)] == [result; 2]
            }
            Op::Builtin(builtin, ref arguments) => return self.builtin(builtin, arguments, result),
            Op::Call(callee, ref arguments) => {
                let callee = module.functions.get(callee).ok_or("the callee does not exist")?;
                let parameters = callee.parameters.iter().map(|&it| callee.values[it]);
                callee.result == result && parameters.eq(arguments.iter().map(|&it| self.id(it)))
            }
            Op::Local(local) => points_to(self.function.locals[local].ty),
            Op::Global(global) => points_to(module.globals[global].ty),
            Op::Resource(resource) => points_to(module.resources[resource].ty),
            Op::Member(base, _) | Op::Index(base, _) => return self.part(op, base, result),
            Op::Load(pointer) => self.pointee(pointer)? == result,
            Op::Store { pointer, value } => self.pointee(pointer)? == self.id(value),
            Op::StoreComponents { pointer, ref components, value } => {
                let whole = self.pointee(pointer)?;
                types.component(whole) == Some(self.component(value)?)
                    && components.len() == self.count(value) as usize
                    && components.iter().all(|&it| it < types.leaf_count(whole))
            }
            Op::Atomic { pointer, value, .. } => {
                let place = self.pointee(pointer)?;
                types.leaf_count(place) == 1
                    && types.component(place).map(Scalar::bits)
                        == Some(self.component(value)?.bits())
            }
            Op::Contents(resource) => points_to(self.resource(resource)?.element),
            Op::Element { resource, index } => {
                let resource = self.resource(resource)?;
                let is_raw = resource.kind == ResourceKind::ByteAddressBuffer;
                self.component(index)?;
                (is_raw && types.pointee(result).is_some()) || points_to(resource.element)
            }
            Op::Counter { resource, .. } => self.resource(resource)?.writable,
            Op::Dimensions { resource, .. } => self.resource(resource).is_ok() && count == 4,
            Op::TextureRead(ref read) => self.resource(read.texture).is_ok() && count <= 4,
            Op::Input(index) | Op::VertexValue { index, is_output: false, .. } => {
                module.entries().any(|entry| fits(entry.inputs.get(index), result))
            }
            Op::VertexValue { index, .. } => {
                module.entries().any(|entry| fits(entry.outputs.get(index), result))
            }
            Op::Output(index, value) => {
                module.entries().any(|entry| fits(entry.outputs.get(index), self.id(value)))
            }
            Op::Outputs(_) => {
                matches!(types.pointee(result).map(|ty| &types[ty]), Some(Type::Array { .. }))
            }
            Op::Intrinsic(Intrinsic::Inline(index), _) => index < module.inline.len(),
            Op::Intrinsic(Intrinsic::IsMapped, ref operands) => self.pointee(operands[0]).is_ok(),
            Op::Pointee { address, .. } => {
                types[self.id(address)] == Type::Scalar(Scalar::U64)
                    && types.pointee(result).is_some()
            }
            Op::Intrinsic(_, ref operands) => operands.iter().all(|&it| self.pointee(it).is_err()),
        };
        require(holds, "the types do not fit the operation")
    }

    /// `Member` and `Index`.
    fn part(&self, op: &Op, base: Value, result: TypeId) -> Result {
        let types = self.types;
        let (whole, part) = match (types.pointee(self.id(base)), types.pointee(result)) {
            (Some(whole), Some(part)) => (whole, part),
            (None, None) => (self.id(base), result),
            _ => return Err("a pointer gives a pointer, and a value a value".to_owned()),
        };
        let has = |scalar, count| {
            types.component(part) == Some(scalar) && types.leaf_count(part) == count
        };
        let holds = match (op, &types[whole]) {
            (&Op::Member(_, member), Type::Struct(body)) => {
                body.members.get(member as usize).is_some_and(|member| member.ty == part)
            }
            (Op::Index(..), &Type::Array { element, .. }) => element == part,
            (Op::Index(..), &Type::Matrix { scalar, columns, .. }) => has(scalar, columns),
            (Op::Index(..), &(Type::Vector(scalar, _) | Type::Scalar(scalar))) => has(scalar, 1),
            _ => false,
        };
        require(holds, "the result is not such a part of the operand")
    }

    fn builtin(&self, builtin: Builtin, arguments: &[Value], result: TypeId) -> Result {
        let (info, types) = (builtin.info(), self.types);
        require(arguments.len() == info.parameters.len(), "the number of arguments is wrong")?;
        let mut operands: Vec<_> =
            info.result.map(|operand| (operand, result)).into_iter().collect();
        for (&parameter, &argument) in info.parameters.iter().zip(arguments) {
            let ty = if parameter.out { self.pointee(argument)? } else { self.id(argument) };
            operands.push((parameter, ty));
        }
        let (mut generic_element, mut generic_count) = (None, None);
        for (operand, ty) in operands {
            let scalar = types.component(ty).ok_or("an operand is not numeric")?;
            let element = match operand.element {
                Element::Fixed(fixed) => fixed,
                Element::Generic => *generic_element.get_or_insert(scalar),
            };
            let count = match operand.shape {
                Shape::Scalar => 1,
                Shape::Vector(length) => length,
                _ if info.shapes == Shapes::Product => types.leaf_count(ty),
                Shape::Generic | Shape::Transposed => {
                    *generic_count.get_or_insert(types.leaf_count(ty))
                }
            };
            require((scalar, types.leaf_count(ty)) == (element, count), "they do not fit its row")?;
        }
        require(generic_element.is_none_or(|it| info.elements.allows(it)), "its row forbids them")
    }
}
