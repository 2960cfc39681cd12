//! Writes operations of the `llvm` dialect at the end of the current function.

use warpline_abi::check::{Hook, SHAPE_MARK};
use warpline_abi::markers::Marker;
use warpline_abi::offload::Entry;
use warpline_abi::outline::Outline;

use super::{Translated, Translator};
use crate::mlir::types::{self, BYTE, INT, LONG, POINTER, TRUTH};
use crate::mlir::{Block, Label, Operation, Text, Value, text};

/// What stands among a `getelementptr`'s constant indices for one that is an operand.
pub const DYNAMIC_INDEX: i64 = i32::MIN as i64;

/// The numbers are those of `llvm.icmp`. All are signed.
#[derive(Clone, Copy)]
pub enum Is {
    Equal = 0,
    Unequal = 1,
    Less = 2,
    AtMost = 3,
    Greater = 4,
}

impl Is {
    pub fn property(self) -> String {
        format!("predicate = {} : i64", self as u8)
    }
}

/// A C function, as `warpline_abi` spells them.
#[derive(Clone, Copy)]
pub struct Callee {
    pub name: &'static str,
    /// The result and the parameters.
    pub signature: (&'static str, &'static str),
}

macro_rules! callees {
    ($($table:ty),*) => {$(
        impl From<$table> for Callee {
            fn from(function: $table) -> Self {
                Callee { name: function.name(), signature: function.signature() }
            }
        }
    )*};
}
callees!(Marker, Entry, Hook, Outline, warpline_abi::fortran::Routine);

fn c_type(text: &str) -> Option<&'static str> {
    match text.split(' ').find(|word| *word != "unsigned") {
        _ if text.contains('*') => Some(POINTER),
        Some("void" | "...") => None,
        Some("long") => Some(LONG),
        _ => Some(INT),
    }
}

impl Translator<'_> {
    pub(super) fn type_of(&self, value: Value) -> Text {
        self.names.type_of(value)
    }

    /// A new value of the same type.
    pub(super) fn alike(&mut self, value: Value) -> Value {
        self.names.value(&self.type_of(value))
    }

    pub(super) fn push(&mut self, operation: Operation) {
        self.function.blocks.last_mut().expect("a function has a block").operations.push(operation);
    }

    /// `name` is without its dialect.
    pub(super) fn operation(&self, name: &str, operands: &[Value], properties: &str) -> Operation {
        Operation {
            name: format!("llvm.{name}").into(),
            operands: operands.to_vec(),
            properties: properties.into(),
            location: self.location.clone(),
            ..Operation::default()
        }
    }

    pub(super) fn perform(&mut self, name: &str, operands: &[Value], properties: &str) {
        self.push(self.operation(name, operands, properties));
    }

    pub(super) fn compute(
        &mut self,
        name: &str,
        operands: &[Value],
        properties: &str,
        ty: &str,
    ) -> Value {
        let result = self.names.value(ty);
        self.push(Operation {
            results: vec![result],
            ..self.operation(name, operands, properties)
        });
        result
    }

    fn constant(&mut self, name: &str, properties: &str, ty: &str) -> Value {
        let result = self.names.value(ty);
        let operation =
            Operation { results: vec![result], ..self.operation(name, &[], properties) };
        self.recipes.insert(result, vec![operation]);
        result
    }

    pub(super) fn integer(&mut self, value: i64, ty: &str) -> Value {
        self.constant("mlir.constant", &format!("value = {value} : {ty}"), ty)
    }

    pub(super) fn int(&mut self, value: u32) -> Value {
        self.integer((value as i32).into(), INT)
    }

    pub(super) fn long(&mut self, value: i64) -> Value {
        self.integer(value, LONG)
    }

    pub(super) fn bytes(&mut self, count: u64) -> Value {
        self.long(count as i64)
    }

    pub(super) fn zero(&mut self, ty: &str) -> Value {
        self.constant("mlir.zero", "", ty)
    }

    pub(super) fn null(&mut self) -> Value {
        self.zero(POINTER)
    }

    pub(super) fn address_of(&mut self, symbol: &str) -> Value {
        let properties = format!("global_name = @{}", text::quoted(symbol));
        self.constant("mlir.addressof", &properties, POINTER)
    }

    pub(super) fn string(&mut self, text: &str) -> Value {
        let symbol = self.symbols.string(text);
        self.address_of(&symbol)
    }

    pub(super) fn as_integer(&self, value: Value) -> Option<i64> {
        self.recipes.get(&self.resolve(value))?.last()?.number("value")
    }

    /// The global that this is the address of.
    pub(super) fn as_symbol(&self, value: Value) -> Option<String> {
        self.recipes.get(&self.resolve(value))?.last()?.string("global_name")
    }

    /// Of two operands of one type.
    pub(super) fn binary(&mut self, name: &str, left: Value, right: Value) -> Value {
        self.compute(name, &[left, right], "", &self.type_of(left))
    }

    pub(super) fn compare(&mut self, left: Value, is: Is, right: Value) -> Value {
        self.compute("icmp", &[left, right], &is.property(), TRUTH)
    }

    pub(super) fn is_not_zero(&mut self, value: Value) -> Value {
        let zero = self.zero(&self.type_of(value));
        self.compare(value, Is::Unequal, zero)
    }

    pub(super) fn not(&mut self, condition: Value) -> Value {
        let no = self.zero(TRUTH);
        self.compare(condition, Is::Equal, no)
    }

    pub(super) fn select(&mut self, condition: Value, then: Value, otherwise: Value) -> Value {
        self.compute("select", &[condition, then, otherwise], "", &self.type_of(then))
    }

    pub(super) fn zero_unless(&mut self, condition: Value, value: Value) -> Value {
        let zero = self.zero(&self.type_of(value));
        self.select(condition, value, zero)
    }

    /// Converts a signed integer or a truth value to an integer of any width.
    pub(super) fn resize(&mut self, value: Value, ty: &str) -> Value {
        let [from, to] = [&*self.type_of(value), ty].map(types::integer_bits);
        let name = match self.as_integer(value) {
            _ if from == to => return value,
            Some(number) if from < to || i32::try_from(number).is_ok() && ty == INT => {
                return self.integer(number, ty);
            }
            _ if from > to => "trunc",
            _ if from == Some(1) => "zext",
            _ => "sext",
        };
        self.compute(name, &[value], "", ty)
    }

    /// The value of a clause as an integer of this type, or `otherwise` if there is none.
    pub(super) fn given_or(&mut self, value: Option<Value>, otherwise: i64, ty: &str) -> Value {
        match value {
            Some(value) => self.resize(value, ty),
            None => self.integer(otherwise, ty),
        }
    }

    pub(super) fn local(&mut self, ty: &str) -> Value {
        let (one, result) = (self.long(1), self.names.value(POINTER));
        let properties = format!("elem_type = {}", types::qualified(ty));
        let operation = self.operation("alloca", &[one], &properties);
        self.function.locals.push(Operation { results: vec![result], ..operation });
        result
    }

    /// Gives a local the name that reports are to call it by.
    pub(super) fn name_local(&mut self, local: Value, name: &str) {
        let is_own = |scope: &str| self.owner.declares(scope);
        let shape = self.shapes.as_ref().and_then(|it| it.of_local(&self.variables, name, is_own));
        let name =
            self.string(&shape.map_or(name.to_owned(), |it| format!("{name}.{SHAPE_MARK}{it}")));
        self.call(Outline::Name, &[local, name]);
    }

    pub(super) fn local_with(&mut self, value: Value) -> Value {
        let local = self.local(&self.type_of(value));
        self.store(value, local);
        local
    }

    pub(super) fn load(&mut self, ty: &str, address: Value) -> Value {
        self.compute("load", &[address], "", &types::qualified(ty))
    }

    pub(super) fn store(&mut self, value: Value, address: Value) {
        self.perform("store", &[value, address], "");
    }

    pub(super) fn copy(&mut self, to: Value, from: Value, size: u64) {
        let size = self.bytes(size);
        self.perform("intr.memcpy", &[to, from, size], "isVolatile = false");
    }

    pub(super) fn offset(&mut self, address: Value, bytes: Value) -> Value {
        let properties =
            format!("elem_type = {BYTE}, rawConstantIndices = array<i32: {DYNAMIC_INDEX}>");
        self.compute("getelementptr", &[address, bytes], &properties, POINTER)
    }

    pub(super) fn field(&mut self, address: Value, offset: u64) -> Value {
        let offset = self.bytes(offset);
        self.offset(address, offset)
    }

    /// Loads one of a descriptor's integers.
    pub(super) fn word(&mut self, descriptor: Value, index: u64) -> Value {
        let address = self.field(descriptor, 8 * index);
        self.load(LONG, address)
    }

    pub(super) fn extract(&mut self, aggregate: Value, index: usize, ty: &str) -> Value {
        let position = format!("position = array<i64: {index}>");
        self.compute("extractvalue", &[aggregate], &position, &types::qualified(ty))
    }

    pub(super) fn insert(&mut self, aggregate: Value, index: usize, part: Value) -> Value {
        let position = format!("position = array<i64: {index}>");
        self.compute("insertvalue", &[aggregate, part], &position, &self.type_of(aggregate))
    }

    /// `more` are further properties, each with a comma.
    pub(super) fn call_symbol(
        &mut self,
        symbol: &str,
        arguments: &[Value],
        result: Option<&str>,
        more: &str,
    ) -> Option<Value> {
        let properties = format!(
            "{more}callee = @{}, op_bundle_sizes = array<i32>, operandSegmentSizes = array<i32: {}, 0>",
            text::quoted(symbol),
            arguments.len()
        );
        let results: Vec<_> = result.map(|ty| self.names.value(ty)).into_iter().collect();
        let result = results.first().copied();
        self.push(Operation { results, ..self.operation("call", arguments, &properties) });
        result
    }

    /// Converts each integer to its parameter's width.
    pub(super) fn call(&mut self, callee: impl Into<Callee>, arguments: &[Value]) -> Option<Value> {
        let Callee { name, signature: (result, parameters) } = callee.into();
        let mut types: Vec<_> = text::items(parameters).filter_map(c_type).collect();
        let mut arguments = arguments.to_vec();
        for (argument, ty) in arguments.iter_mut().zip(&types) {
            *argument = self.resize(*argument, ty);
        }
        let is_variadic = parameters.ends_with("...");
        types.extend(is_variadic.then_some("..."));
        let ty = format!("!llvm.func<{} ({})>", c_type(result).unwrap_or("void"), types.join(", "));
        self.symbols.declare(name, &ty);
        let more = if is_variadic { format!("var_callee_type = {ty}, ") } else { String::new() };
        self.call_symbol(name, &arguments, c_type(result), &more)
    }

    /// Calls a function that has a result.
    pub(super) fn ask(&mut self, callee: impl Into<Callee>, arguments: &[Value]) -> Value {
        self.call(callee, arguments).expect("the function has a result")
    }

    /// Calls a function whose result is 0 for no.
    pub(super) fn test(&mut self, callee: impl Into<Callee>, arguments: &[Value]) -> Value {
        let answer = self.ask(callee, arguments);
        self.is_not_zero(answer)
    }

    pub(super) fn start_block(&mut self, label: Label, arguments: Vec<Value>) {
        self.function.blocks.push(Block { label, arguments, operations: Vec::new() });
    }

    pub(super) fn jump(&mut self, to: Label, arguments: &[Value]) {
        self.push(Operation { successors: vec![to], ..self.operation("br", arguments, "") });
    }

    /// Ends the block with a jump to a new one.
    pub(super) fn fall_into(&mut self, label: Label) {
        self.jump(label, &[]);
        self.start_block(label, Vec::new());
    }

    /// Goes on in a new block unless the condition holds.
    pub(super) fn jump_if(&mut self, condition: Value, to: Label) {
        let next = self.names.label();
        let branch =
            self.operation("cond_br", &[condition], "operandSegmentSizes = array<i32: 1, 0, 0>");
        self.push(Operation { successors: vec![to, next], ..branch });
        self.start_block(next, Vec::new());
    }

    pub(super) fn when(
        &mut self,
        condition: Value,
        then: impl FnOnce(&mut Self) -> Translated,
    ) -> Translated {
        let (end, is_skipped) = (self.names.label(), self.not(condition));
        self.jump_if(is_skipped, end);
        then(self)?;
        self.fall_into(end);
        Ok(())
    }

    /// Runs `body` for each `long` from `start` up to `end`.
    pub(super) fn repeat(
        &mut self,
        [start, end]: [Value; 2],
        body: impl FnOnce(&mut Self, Value) -> Translated,
    ) -> Translated {
        let (head, done, index) = (self.names.label(), self.names.label(), self.names.value(LONG));
        self.jump(head, &[start]);
        self.start_block(head, vec![index]);
        let is_done = self.compare(end, Is::AtMost, index);
        self.jump_if(is_done, done);
        body(self, index)?;
        let one = self.long(1);
        let next = self.binary("add", index, one);
        self.jump(head, &[next]);
        self.start_block(done, Vec::new());
        Ok(())
    }
}
