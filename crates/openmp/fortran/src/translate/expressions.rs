//! Computes an integer again, in another place and from other variables.
//!
//! Flang evaluates the bounds of a kernel's loops on the host. That is wrong for a bound that
//! reads a variable whose value on the device is not the host's.

use super::Translator;
use crate::mlir::types::{self, POINTER};
use crate::mlir::{Operation, Value};

const PURE: &[&str] = &[
    "add",
    "sub",
    "mul",
    "sdiv",
    "srem",
    "and",
    "or",
    "xor",
    "ashr",
    "shl",
    "sext",
    "zext",
    "trunc",
    "icmp",
    "select",
    "intr.smax",
    "intr.smin",
    "intr.abs",
    "getelementptr",
    "load",
];

/// How the names start of the runtime's routines that only ask about a descriptor.
const INQUIRIES: [&str; 3] = ["_FortranASize", "_FortranALbound", "_FortranAIsContiguous"];

pub fn is_inquiry(operation: &Operation) -> bool {
    let callee = operation.string("callee");
    callee.is_some_and(|it| INQUIRIES.iter().any(|start| it.starts_with(start)))
}

pub fn is_pure(operation: &Operation) -> bool {
    operation.name.strip_prefix("llvm.").is_some_and(|name| PURE.contains(&name))
}

/// How many operations deep an expression is followed.
const DEEPEST: usize = 12;

impl Translator<'_> {
    pub(super) fn note_expression(&mut self, operation: &Operation) {
        let is_own = |address: &Value| self.temporaries.contains_key(&self.resolve(*address));
        let may_write = match operation.name.trim_start_matches("llvm.") {
            "store" => !is_own(&operation.operands[1]),
            "call" => !is_inquiry(operation),
            name => name.starts_with("intr.mem") && !is_own(&operation.operands[0]),
        };
        if may_write {
            self.recent_loads.clear();
        }
        let &[result] = &operation.results[..] else { return };
        self.recent_loads.extend(operation.is("llvm.load").then_some(result));
        let is_integer = types::integer_bits(&self.type_of(result)).is_some();
        if is_pure(operation) && (is_integer || &*self.type_of(result) == POINTER) {
            self.expressions.insert(result, operation.clone());
        }
    }

    pub(super) fn note_descriptor(&mut self, operation: &Operation) {
        let operands: Vec<_> = operation.operands.iter().map(|&it| self.resolve(it)).collect();
        let is_temporary = |it| self.temporaries.get(&it) == Some(&true);
        let (to, from) = match (operation.name.trim_start_matches("llvm."), &operands[..]) {
            ("intr.memcpy", &[to, from, _]) if is_temporary(to) => {
                self.copied_from.insert(to, from);
                return;
            }
            ("insertvalue", &[_, base]) if operation.list("position") == ["0"] => {
                self.described.insert(operation.results[0], base);
                return;
            }
            ("insertvalue", &[from, _]) => (operation.results[0], from),
            ("store", &[from, to]) if is_temporary(to) => (to, from),
            ("store", &[from, to]) if self.temporaries.contains_key(&self.root(to)) => {
                self.tables.insert(from, self.root(to));
                return;
            }
            _ => return,
        };
        self.described.extend(self.described.get(&from).map(|&base| (to, base)));
    }

    /// The variable from which an address is reached, through components, elements and descriptors.
    pub(super) fn root(&self, address: Value) -> Value {
        let earlier = |address: &Value| {
            let step = self.expressions.get(address).filter(|it| !it.is("llvm.select"));
            let copied = || self.copied_from.get(address).or(self.described.get(address)).copied();
            step.map(|it| it.operands[0]).or_else(copied).map(|it| self.resolve(it))
        };
        let all = std::iter::successors(Some(self.resolve(address)), earlier);
        all.take(self.expressions.len() + self.temporaries.len() + 1).last().unwrap_or(address)
    }

    /// Whether a value is computed from one that `is_source`.
    pub(super) fn depends_on(&self, value: Value, is_source: &impl Fn(Value) -> bool) -> bool {
        let mut level = vec![value];
        for _ in 0..DEEPEST {
            level.iter_mut().for_each(|value| *value = self.resolve(*value));
            if level.iter().any(|&value| is_source(value)) {
                return true;
            }
            let operations = level.iter().filter_map(|value| self.expressions.get(value));
            level = operations.flat_map(|operation| operation.operands.clone()).collect();
        }
        false
    }

    /// Whether all the memory that the part which depends on the sources reads is theirs.
    pub(super) fn reads_only(&self, value: Value, is_source: &impl Fn(Value) -> bool) -> bool {
        let value = self.resolve(value);
        match self.expressions.get(&value) {
            _ if is_source(value) => true,
            Some(operation) if self.depends_on(value, is_source) => {
                operation.operands.iter().all(|&operand| self.reads_only(operand, is_source))
            }
            _ => &*self.type_of(value) != POINTER,
        }
    }

    /// Writes the operations that lead from the sources to a value. `replace` gives each source, and
    /// each operand that depends on none.
    pub(super) fn recompute(
        &mut self,
        value: Value,
        is_source: &impl Fn(Value) -> bool,
        replace: &mut impl FnMut(&mut Self, Value) -> Value,
    ) -> Value {
        let value = self.resolve(value);
        let is_derived = !is_source(value) && self.depends_on(value, is_source);
        let Some(mut operation) = self.expressions.get(&value).filter(|_| is_derived).cloned()
        else {
            return replace(self, value);
        };
        for operand in &mut operation.operands {
            *operand = self.recompute(*operand, is_source, replace);
        }
        let result = self.alike(value);
        operation.results = vec![result];
        if operation.is("llvm.load") {
            // What Flang knew of aliasing held for the other place.
            operation.properties = "".into();
        }
        self.move_plain(operation);
        result
    }
}
