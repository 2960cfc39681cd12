//! Starts and finishes functions: the user's own, and those outlined from them.

use std::collections::HashSet;
use std::mem;

use warpline_abi::markers::{PLACE_ATTRIBUTE, REGION_ATTRIBUTE};

use super::iteration::Shared;
use super::loops::Share;
use super::mapping::Request;
use super::scans::Scanning;
use super::temporaries::is_stack_array;
use super::{Translated, Translator};
use crate::mlir::types::{self, LONG, POINTER};
use crate::mlir::{self, Block, Label, Operation, Region, Text, Value, text};

/// The properties of a function that do not pass to those outlined from it.
const OWN_PROPERTIES: &[&str] = &[
    "always_inline",
    "arg_attrs",
    "comdat",
    "function_type",
    "inline_hint",
    "linkage",
    "no_inline",
    "passthrough",
    "res_attrs",
    "sym_name",
    "sym_visibility",
    "visibility_",
];

/// One of the user's functions.
#[derive(Default)]
pub struct Owner {
    pub name: String,
    pub is_main: bool,
    /// Whether Flang has put a temporary array of its on the stack.
    pub has_stack_arrays: bool,
    /// The properties that say how to generate its code, each with a comma.
    properties: String,
    /// The compile unit and the file of its debug information.
    debug: Option<[String; 2]>,
}

impl Owner {
    /// Whether a variable of this scope is the function's own.
    pub fn declares(&self, scope: &str) -> bool {
        // The main program's scope has no name, and a block's is its procedure's with a number.
        let innermost = scope.split('B').next().unwrap_or(scope).rsplit_once('F').map(|it| it.1);
        innermost.is_some_and(|it| it == self.name || it.is_empty() && self.is_main)
    }
}

#[derive(Default)]
pub struct Function {
    /// The first takes no parameters yet, and the last is being written.
    pub blocks: Region,
    /// What comes before all else but constants.
    pub prologue: Vec<Operation>,
    pub locals: Vec<Operation>,
    pub role: Role,
}

/// What the constructs inside a region must know of it.
#[derive(Default)]
pub struct Role {
    /// The construct that ends a parallel region.
    pub last_loop: Option<Share>,
    /// Where `cancel` goes.
    pub on_cancel: Option<Label>,
    /// Where a barrier goes that finds its parallel region cancelled.
    pub after_cancelled_barrier: Option<Label>,
    pub scanning: Option<Scanning>,
    /// In a mapper, what it adds to.
    pub request: Option<Request>,
}

/// A function that is still to be given its body.
pub struct Outlined {
    pub symbol: String,
    /// String attributes, each with its value.
    pub attributes: Vec<(&'static str, String)>,
    /// If it is the body of a `do concurrent`.
    pub shared: Option<Shared>,
}

impl Translator<'_> {
    pub(super) fn new_function(&mut self) -> Function {
        let entry = Block { label: self.names.label(), ..Block::default() };
        Function { blocks: vec![entry], ..Function::default() }
    }

    /// Writes to another function for a while.
    pub(super) fn within<T>(
        &mut self,
        function: &mut Function,
        write: impl FnOnce(&mut Self) -> T,
    ) -> T {
        mem::swap(&mut self.function, function);
        let result = write(self);
        mem::swap(&mut self.function, function);
        result
    }

    /// Takes aside what `write` writes, which must not branch.
    pub(super) fn aside<T>(&mut self, write: impl FnOnce(&mut Self) -> T) -> (T, Vec<Operation>) {
        let mut function = self.new_function();
        let result = self.within(&mut function, write);
        function.locals.append(&mut function.blocks[0].operations);
        (result, function.locals)
    }

    pub(super) fn rewrite_function(&mut self, mut operation: Operation) -> Translated {
        let mut body = operation.regions.pop().unwrap_or_default();
        let is_shared = |entry: &&str| !OWN_PROPERTIES.contains(&text::key(entry));
        let shared = text::items(&operation.properties).filter(is_shared);
        let subprogram = (self.module.expand(&operation.location).strip_prefix("loc(fused"))
            .and_then(text::enclosed)
            .and_then(|(alias, _)| text::inside(self.module.expand(alias), "#llvm.di_subprogram"));
        let described = |key| subprogram.and_then(|entries| text::entry(entries, key));
        self.owner = Owner {
            name: (described("name").map(text::unquoted))
                .or(operation.string("sym_name"))
                .unwrap_or_default(),
            is_main: operation.string("sym_name").is_some_and(|it| it == "_QQmain"),
            has_stack_arrays: mlir::all_operations(&body).into_iter().any(is_stack_array),
            properties: shared.map(|entry| format!("{entry}, ")).collect(),
            debug: described("compileUnit")
                .zip(described("file"))
                .map(|(a, b)| [a.into(), b.into()]),
        };
        self.function = self.new_function();
        self.location = operation.location.clone();
        self.undo_heap_copies(&mut body);
        self.correct_subscripts(&mut body)?;
        self.find_movable_locals(&body);
        // A task or a deferred directive may use an argument after the return.
        if mlir::all_operations(&body)
            .iter()
            .any(|it| it.name.starts_with("omp.task") || it.has("nowait"))
        {
            operation.properties = operation.properties.replace(", llvm.nocapture", "").into();
        }
        let parameters = mem::take(&mut body[0].arguments);
        let arguments = self.note_parameters(&operation, &parameters);
        self.find_omitted_copies(&body, arguments)?;
        self.splice(body, &[])?;
        // Each way out of the body has returned, so nothing leads to the block that follows it.
        self.function.blocks.pop_if(|block| block.operations.is_empty());
        let mut function = mem::take(&mut self.function);
        self.complete(&mut function, &parameters);
        operation.regions = vec![self.join(function, parameters)];
        operation.attributes = self.note_declare_target(&operation).into();
        mlir::print(&mut self.symbols.definitions, &operation, &self.names);
        Ok(())
    }

    /// Gives the names of those that a task can copy.
    fn note_parameters(
        &mut self,
        function: &Operation,
        parameters: &[Value],
    ) -> Vec<(Value, String)> {
        let mut copyable = Vec::new();
        let symbol = function.attribute("fir.internal_name").or(function.property("sym_name"));
        let symbol = text::unquoted(symbol.unwrap_or_default());
        let is_void =
            function.property("function_type").is_some_and(|it| it.starts_with("!llvm.func<void "));
        let addresses = self.variables.procedures.addresses(&symbol, is_void).unwrap_or_default();
        let (mut addresses, attributes) = (addresses.iter(), function.list("arg_attrs"));
        for (index, &parameter) in parameters.iter().enumerate() {
            let attributes = attributes.get(index).and_then(|it| text::inside(it, ""));
            let attribute = |name| text::entry(attributes?, name);
            // What is passed by value may take any number of parameters.
            let is_address =
                &*self.type_of(parameter) == POINTER && attribute("llvm.byval").is_none();
            let argument = if is_address { addresses.next() } else { None };
            let given = attribute("fir.bindc_name");
            // A dummy argument that has no descriptor does not say how large it is.
            if let Some(name) = argument.and_then(|it| it.name).or(given) {
                self.note_variable(parameter, &text::unquoted(name), None);
            }
            let ty = argument.and_then(|it| self.variables.constant_descriptor(it.ty));
            self.transient.extend(ty.map(|ty| (parameter, ty)));
            let name = argument.filter(|it| it.can_be_copied).and_then(|it| it.name);
            copyable.extend(name.map(|name| (parameter, name.to_owned())));
        }
        copyable
    }

    /// Gives a function the recipes that it needs, and returns the values that it still lacks.
    fn complete(&mut self, function: &mut Function, parameters: &[Value]) -> Vec<Value> {
        self.drop_superseded(&mut function.blocks);
        let Function { blocks, prologue, locals, .. } = function;
        let mut defined: HashSet<Value> = parameters.iter().copied().collect();
        defined.extend(blocks.iter().flat_map(|block| &block.arguments));
        let (mut constants, mut made, mut lacking) = (Vec::new(), Vec::new(), Vec::new());
        let body = blocks.iter_mut().flat_map(|block| &mut block.operations);
        let mut all: Vec<_> = prologue.iter_mut().chain(locals.iter_mut()).chain(body).collect();
        defined.extend(all.iter().flat_map(|operation| &operation.results));
        let mut pending = Vec::new();
        for operation in all.iter_mut().rev() {
            operation.operands.iter_mut().for_each(|operand| *operand = self.resolve(*operand));
            pending.extend(operation.operands.iter().filter(|_| !operation.is_for_debugger()));
        }
        while let Some(value) = pending.pop() {
            match self.recipes.get(&value) {
                _ if !defined.insert(value) => {}
                None => lacking.push(value),
                Some(recipe) => {
                    let results = recipe.iter().flat_map(|operation| &operation.results);
                    defined.extend(results);
                    pending.extend(recipe.iter().flat_map(|operation| &operation.operands));
                    let is_constant = recipe[0].operands.is_empty();
                    (if is_constant { &mut constants } else { &mut made }).extend(recipe.clone());
                }
            }
        }
        let is_known = |it: &Operation| it.operands.iter().all(|value| defined.contains(value));
        blocks.iter_mut().for_each(|block| block.operations.retain(is_known));
        locals.splice(..0, made);
        prologue.splice(..0, constants);
        lacking
    }

    fn join(&self, function: Function, parameters: Vec<Value>) -> Region {
        let Function { mut blocks, prologue, locals, .. } = function;
        blocks[0].arguments = parameters;
        blocks[0].operations.splice(..0, prologue.into_iter().chain(locals));
        blocks
    }

    pub(super) fn new_region(&mut self, directive: &'static str) -> Outlined {
        let name = format!("{}.omp.{}", self.owner.name, directive.replace(' ', "_"));
        let attributes = vec![
            (REGION_ATTRIBUTE, directive.to_owned()),
            (PLACE_ATTRIBUTE, self.place().to_string()),
        ];
        Outlined { symbol: self.symbols.fresh(&name), attributes, shared: None }
    }

    pub(super) fn new_helper(&mut self, purpose: &str) -> Outlined {
        Outlined {
            attributes: Vec::new(),
            shared: None,
            symbol: self.symbols.fresh(&format!("{}.{purpose}", self.owner.name)),
        }
    }

    /// Makes a region of what `body` writes. Gives its address and then its captures.
    pub(super) fn outline(
        &mut self,
        outlined: &Outlined,
        parameters: &[Value],
        body: impl FnOnce(&mut Self) -> Translated,
    ) -> Translated<(Value, Vec<Value>)> {
        let mut function = self.new_function();
        self.within(&mut function, body)?;
        let captures = self.finish(outlined, function, parameters);
        Ok((self.address_of(&outlined.symbol), captures))
    }

    /// Makes a function that needs nothing but its parameters.
    pub(super) fn outline_alone(
        &mut self,
        outlined: &Outlined,
        parameters: &[Value],
        body: impl FnOnce(&mut Self) -> Translated,
    ) -> Translated<Value> {
        let (address, captures) = self.outline(outlined, parameters, body)?;
        captures.is_empty().then_some(address).ok_or_else(|| self.unexpected(&outlined.symbol))
    }

    /// Adds a function to the module, and gives its captures.
    pub(super) fn finish(
        &mut self,
        outlined: &Outlined,
        mut function: Function,
        own: &[Value],
    ) -> Vec<Value> {
        self.within(&mut function, |this| this.perform("return", &[], ""));
        let (mut parameters, mut captures) = (own.to_vec(), Vec::new());
        let mut unpacking = Vec::new();
        for value in self.complete(&mut function, own) {
            self.pack(value, &mut captures);
            let ty = self.type_of(value);
            if is_word(&ty) {
                parameters.push(value);
                continue;
            }
            let (_, mut operations) = self.aside(|this| this.unpack(&ty, &mut parameters));
            operations.last_mut().into_iter().for_each(|last| last.results = vec![value]);
            unpacking.extend(operations);
        }
        let constants = function.prologue.iter().take_while(|it| it.operands.is_empty()).count();
        function.prologue.splice(constants..constants, unpacking);
        self.complete(&mut function, &parameters);

        let types: Vec<_> = parameters.iter().map(|&it| self.type_of(it)).collect();
        let mark = |(name, value): &(_, String)| format!("[\"{name}\", {}]", text::quoted(value));
        let note = outlined.shared.as_ref().map(|it| it.attribute(&parameters));
        let marks =
            outlined.attributes.iter().chain(&note).map(mark).collect::<Vec<_>>().join(", ");
        let properties = format!(
            "{}passthrough = [{marks}], function_type = !llvm.func<void ({})>, linkage = #llvm.linkage<internal>, sym_name = {}",
            self.owner.properties,
            types.join(", "),
            text::quoted(&outlined.symbol),
        );
        let mut operation = self.operation("func", &[], &properties);
        let mut body = self.join(function, parameters);
        operation.location = self.describe(&outlined.symbol, self.place().line, &mut body);
        operation.regions = vec![body];
        mlir::print(&mut self.symbols.definitions, &operation, &self.names);
        captures
    }

    /// Gives a new function debug information, moves its variables' there, and returns its location.
    fn describe(&mut self, symbol: &str, line: u32, body: &mut Region) -> Text {
        let Some([unit, file]) = &self.owner.debug else { return self.location.clone() };
        let [name, symbol] = [&self.owner.name, symbol].map(text::quoted);
        let subprogram = self.symbols.distinct(
            "#llvm.di_subprogram",
            &format!(
                "compileUnit = {unit}, scope = {file}, name = {name}, linkageName = {symbol}, \
                 file = {file}, line = {line}, scopeLine = {line}, \
                 subprogramFlags = \"LocalToUnit|Definition|Optimized\", \
                 type = #llvm.di_subroutine_type<callingConvention = DW_CC_normal>"
            ),
        );
        let operations = body.iter_mut().flat_map(|block| &mut block.operations);
        for operation in operations.filter(|it| it.is_for_debugger()) {
            let Some(alias) = operation.property("varInfo") else { continue };
            let entries = text::inside(self.module.expand(alias), "#llvm.di_local_variable");
            let is_kept = |entry: &&str| !matches!(text::key(entry), "scope" | "arg");
            let kept: Vec<_> = text::items(entries.unwrap_or_default()).filter(is_kept).collect();
            let moved =
                format!("#llvm.di_local_variable<scope = {subprogram}, {}>", kept.join(", "));
            operation.properties = operation.properties.replace(alias, &moved).into();
        }
        format!("fused<{subprogram}>[{}]", self.location).into()
    }

    /// A capture is a pointer or a `long`, so any other value becomes one or more of those.
    fn pack(&mut self, value: Value, words: &mut Vec<Value>) {
        let ty = self.type_of(value);
        let Some(bits) = types::bits(&ty).filter(|_| !is_word(&ty)) else {
            for (index, part) in parts(&ty).into_iter().enumerate() {
                let part = self.extract(value, index, part);
                self.pack(part, words);
            }
            return words.extend(is_word(&ty).then_some(value));
        };
        let whole = self.compute("bitcast", &[value], "", &format!("i{bits}"));
        words.push(self.resize(whole, LONG));
        if bits > 64 {
            let shift = self.integer(64, &format!("i{bits}"));
            let high = self.binary("lshr", whole, shift);
            words.push(self.resize(high, LONG));
        }
    }

    /// The last operation that it writes gives the value, unless that is a word.
    fn unpack(&mut self, ty: &str, parameters: &mut Vec<Value>) -> Value {
        let ty = &types::qualified(ty);
        let mut receive = |this: &mut Self, ty| {
            parameters.push(this.names.value(ty));
            parameters[parameters.len() - 1]
        };
        if is_word(ty) {
            return receive(self, ty);
        }
        let Some(bits) = types::bits(ty) else {
            let mut whole = self.compute("mlir.undef", &[], "", ty);
            for (index, part) in parts(ty).into_iter().enumerate() {
                let part = self.unpack(part, parameters);
                whole = self.insert(whole, index, part);
            }
            return whole;
        };
        let (low, integer) = (receive(self, LONG), format!("i{bits}"));
        let mut whole = low;
        if bits > 64 {
            let halves = [low, receive(self, LONG)];
            let [low, high] = halves.map(|half| self.compute("zext", &[half], "", &integer));
            let shift = self.integer(64, &integer);
            let high = self.binary("shl", high, shift);
            whole = self.binary("or", low, high);
        }
        let whole = self.resize(whole, &integer);
        self.compute("bitcast", &[whole], "", ty)
    }
}

fn is_word(ty: &str) -> bool {
    ty == POINTER || ty == LONG
}

fn parts(ty: &str) -> Vec<&str> {
    match types::array(ty) {
        Some((length, element)) => vec![element; length as usize],
        None => types::fields(ty).unwrap_or_default(),
    }
}
