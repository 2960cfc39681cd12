//! Writes an `atomic` construct with Clang's atomic built-ins.
//!
//! Constant tests of the types choose one instruction, a compare-and-swap loop, or a lock.

use warpline_c_facts::Expression;
use warpline_omp_plan::{Captured, Change, Compared, Operation};
use warpline_omp_syntax::text::Tokens;
use warpline_omp_syntax::{AtomicForm, MemoryOrder};

use crate::Generator;
use crate::names::without_this;
use crate::types::{either_type, is_floating, is_integer};

/// The value of `__ATOMIC_RELAXED` and its siblings.
pub fn order_number(order: MemoryOrder) -> u32 {
    match order {
        MemoryOrder::Relaxed => 0,
        MemoryOrder::Acquire => 2,
        MemoryOrder::Release => 3,
        MemoryOrder::AcqRel => 4,
        MemoryOrder::SeqCst => 5,
    }
}

/// The part of an order that a load can have.
fn for_load(order: MemoryOrder) -> MemoryOrder {
    match order {
        MemoryOrder::Release => MemoryOrder::Relaxed,
        MemoryOrder::AcqRel => MemoryOrder::Acquire,
        _ => order,
    }
}

fn for_store(order: MemoryOrder) -> MemoryOrder {
    match order {
        MemoryOrder::Acquire => MemoryOrder::Relaxed,
        MemoryOrder::AcqRel => MemoryOrder::Release,
        _ => order,
    }
}

/// The names in the code for one operation.
struct Parts {
    type_name: String,
    old: String,
    new: String,
    /// Whether the comparison held.
    holds: String,
    /// The statements that set `holds` and `new` from `old`.
    compute: String,
    /// The built-in that may do all of it, and the variable that is its operand.
    instruction: Option<(&'static str, String)>,
}

impl Generator<'_> {
    pub(crate) fn atomic(&mut self, form: AtomicForm, operation: &Operation) {
        // The operation belongs to the statement's line, which is what a debugger or the checker shows.
        self.write_at = Some(self.source.offset(self.site.body.start));
        self.atomic_operation(form, operation);
        self.write_at = None;
    }

    fn atomic_operation(&mut self, form: AtomicForm, operation: &Operation) {
        let order = form.order.unwrap_or(MemoryOrder::Relaxed);
        let location = format!("({})", self.code_for_tokens(operation.location.tokens.clone()));
        let is_bit_field = operation.location.is_bit_field;
        let type_name = if is_bit_field {
            format!("__typeof__(({{ {location} + 0; }}))")
        } else {
            self.unqualified_type(&location)
        };
        let type_name = self.define_type("atomic", &type_name);
        let parts = self.parts(type_name, operation);
        let Parts { type_name, old, new, holds, compute, .. } = &parts;
        let under_lock = |location: &str| match operation.change {
            Change::None => format!("{old} = {location};"),
            _ => format!(
                "{old} = {location}; {compute} if ({holds}) {location} = {new}; {new} = {location};"
            ),
        };
        if is_bit_field {
            code!(self, "{}", self.locked("atomic", &under_lock(&location)));
        } else {
            let pointer = self.define("void *", "location", &self.raw_address(&location));
            // A member of a packed structure may lie anywhere.
            let aligned = self.measurable(&operation.location).unwrap_or(location);
            let is_aligned = format!(
                "(__alignof__({aligned}) >= __alignof__({type_name}) \
                 || !((unsigned long){pointer} % sizeof({type_name})))"
            );
            let unaligned =
                self.define_type("unaligned", &format!("__attribute__((aligned(1))) {type_name}"));
            code!(self, "if (!{is_aligned}) {{");
            code!(
                self,
                "{}",
                self.locked("atomic", &under_lock(&format!("*({unaligned} *){pointer}")))
            );
            self.write("} else {");
            self.one_instruction(&parts, &pointer, order);
            code!(
                self,
                "if (sizeof({type_name}) <= 8 && __alignof__({type_name}) >= sizeof({type_name})) {{"
            );
            self.lock_free(&parts, operation, &pointer, order, form.fail);
            self.write("} else {");
            code!(
                self,
                "{}",
                self.locked("atomic", &under_lock(&format!("*({type_name} *){pointer}")))
            );
            self.write("} }");
        }
        if !matches!(operation.change, Change::None) {
            self.stamp_if(holds, &operation.location.tokens);
        }
        if let Some(result) = &operation.result {
            self.stamp_if("1", result);
            code!(self, "{} = {holds};", self.code_for_tokens(result.clone()));
        }
        if let Some((variable, when)) = &operation.capture {
            let has_failed = format!("!{holds}");
            let is_assigned = if matches!(when, Captured::OnFailure) { &has_failed } else { "1" };
            self.stamp_if(is_assigned, variable);
            let variable = self.code_for_tokens(variable.clone());
            match when {
                Captured::Old => code!(self, "{variable} = {old};"),
                Captured::New => code!(self, "{variable} = {holds} ? {new} : {old};"),
                Captured::OnFailure => code!(self, "if (!{holds}) {variable} = {old};"),
            }
        }
    }

    /// Clang crashes on the alignment of a member whose class depends on a template parameter. If a
    /// location starts with a member of `*this`, this spells it so that only an instance looks it up.
    fn measurable(&self, location: &Expression) -> Option<String> {
        let used = self
            .facts
            .reference_at(location.tokens.start)
            .filter(|used| used.is_of_this && !self.is_shadowed(used.variable))?;
        let (member, rest) = (without_this(&used.spelling), used.tokens.end..location.tokens.end);
        Some(format!("__builtin_addressof(*this)->{member} {}", self.code_for_tokens(rest)))
    }

    /// Evaluates the operands, once.
    fn parts(&mut self, type_name: String, operation: &Operation) -> Parts {
        let [old, new] = ["old", "new"].map(|purpose| self.fresh(purpose));
        code!(self, "{type_name} {old}, {new};");
        let holds = self.define("int", "holds", "1");
        let number = either_type(&self.is_pointer(&old), "0l", &old);
        let value = |this: &Self, tokens: Option<&Tokens>| {
            tokens.map_or("1".to_owned(), |it| this.code_for_tokens(it.clone()))
        };
        let (compute, instruction) = match &operation.change {
            Change::None => (String::new(), None),
            Change::Store(stored) => {
                let operand = self.define(&type_name, "operand", &value(self, Some(stored)));
                (format!("{new} = {operand};"), None)
            }
            Change::Operate { operator, operand: tokens, is_reversed, is_regrouped } => {
                let identity = match operator.as_str() {
                    "*" => "1",
                    "&" => "-1",
                    _ => "0",
                };
                let start = if *is_regrouped {
                    format!("({number}){identity} {operator}")
                } else {
                    String::new()
                };
                let operand = self.define(
                    "__auto_type",
                    "operand",
                    &format!("+({start} {})", value(self, tokens.as_ref())),
                );
                let (left, right) = if *is_reversed { (&operand, &old) } else { (&old, &operand) };
                let name = match operator.as_str() {
                    "+" => Some("add"),
                    "-" if !is_reversed => Some("sub"),
                    "&" => Some("and"),
                    "|" => Some("or"),
                    "^" => Some("xor"),
                    _ => None,
                };
                (
                    format!("{new} = ({type_name})({left} {operator} {right});"),
                    name.map(|name| (name, operand)),
                )
            }
            Change::Compare { relation, operand: compared, value } => {
                let is_extreme = value.is_none();
                let mut operand = |Compared { tokens, is_null }: &Compared| {
                    let value = self.code_for_tokens(tokens.clone());
                    match is_null {
                        true => self.define(&type_name, "operand", &value),
                        false => {
                            self.define("__auto_type", "operand", &format!("((void)0, {value})"))
                        }
                    }
                };
                let compared = operand(compared);
                let value = value.as_ref().map_or(compared.clone(), operand);
                let name = match &relation[..1] {
                    "<" if is_extreme => Some("max"),
                    ">" if is_extreme => Some("min"),
                    _ => None,
                };
                (
                    format!("{holds} = {old} {relation} {compared}; {new} = {value};"),
                    name.map(|name| (name, value)),
                )
            }
            Change::Recompute(parts) => {
                let parts: Vec<_> =
                    parts.iter().map(|it| self.code_for_tokens(it.clone())).collect();
                (format!("{new} = {};", parts.join(&format!(" {old} "))), None)
            }
        };
        Parts { type_name, old, new, holds, compute, instruction }
    }

    /// Writes `if (one instruction does it) { ... } else`.
    fn one_instruction(&mut self, parts: &Parts, pointer: &str, order: MemoryOrder) {
        let Parts { type_name, old, compute, instruction: Some((name, operand)), .. } = parts
        else {
            return;
        };
        let integers = format!("{} && {}", is_integer(old), is_integer(operand));
        let fits = match *name {
            "add" | "sub" => format!(
                "{integers} || {} && sizeof({old}) >= 4 && ({} || {})",
                is_floating(old),
                is_integer(operand),
                is_floating(operand)
            ),
            "min" | "max" => format!(
                "{integers} && {}",
                self.is_same_type(type_name, &self.unqualified_type(operand))
            ),
            _ => integers,
        };
        let fits = format!("(({fits}) && sizeof({old}) <= 8)");
        let native = self.define_type("native", &either_type(&fits, old, "0"));
        let value = format!("__builtin_choose_expr({fits}, {operand}, 0)");
        // A wider floating-point operand rounds differently, unless it is exact in the narrow type.
        let is_exact = format!(
            "(!{} || sizeof({operand}) <= sizeof({old}) || ({native}){value} == {value})",
            is_floating(operand)
        );
        let fetched = self.fresh("fetched");
        code!(self, "if ({fits} && {is_exact}) {{");
        code!(
            self,
            "{native} {fetched} = __atomic_fetch_{name}(({native} *){pointer}, ({native}){value}, {});",
            order_number(order)
        );
        code!(self, "__builtin_memcpy(&{old}, &{fetched}, sizeof {fetched});");
        // The new value wraps, as the instruction's does.
        let wrapped =
            format!("__builtin_choose_expr({}, (unsigned long){value}, {value})", is_integer(old));
        if matches!(*name, "add" | "sub") {
            let sum = format!(
                "({native})({fetched} {} {wrapped})",
                if *name == "add" { "+" } else { "-" }
            );
            code!(
                self,
                "{fetched} = {sum}; __builtin_memcpy(&{}, &{fetched}, sizeof {fetched}); }} else",
                parts.new
            );
        } else {
            code!(self, "{compute} }} else");
        }
    }

    fn lock_free(
        &mut self,
        parts: &Parts,
        operation: &Operation,
        pointer: &str,
        order: MemoryOrder,
        fail: Option<MemoryOrder>,
    ) {
        let Parts { type_name, old, new, holds, compute, .. } = parts;
        let bits = [(1, "char"), (2, "short"), (4, "int")].iter().fold(
            "unsigned long".to_owned(),
            |wider, (size, name)| {
                either_type(
                    &format!("sizeof({type_name}) == {size}"),
                    &format!("(unsigned {name})0"),
                    &format!("({wider})0"),
                )
            },
        );
        let bits = self.define_type("bits", &bits);
        let [before, after] = ["before", "after"].map(|purpose| self.define(&bits, purpose, "0"));
        let pointer = format!("({bits} *){pointer}");
        let unpack = format!("__builtin_memcpy(&{old}, &{before}, sizeof {before});");
        let pack = format!("__builtin_memcpy(&{after}, &{new}, sizeof {after});");
        let (load, failed) =
            (order_number(for_load(order)), order_number(fail.unwrap_or(for_load(order))));
        match operation.change {
            Change::None => code!(self, "{before} = __atomic_load_n({pointer}, {load}); {unpack}"),
            Change::Store(_) if operation.capture.is_none() => {
                code!(
                    self,
                    "{compute} {pack} __atomic_store_n({pointer}, {after}, {});",
                    order_number(for_store(order))
                );
            }
            Change::Store(_) => {
                code!(
                    self,
                    "{compute} {pack} {before} = __atomic_exchange_n({pointer}, {after}, {}); {unpack}",
                    order_number(order)
                );
            }
            _ => {
                let swap = format!(
                    "__atomic_compare_exchange_n({pointer}, &{before}, {after}, 0, {}, {failed})",
                    order_number(order)
                );
                code!(self, "{before} = __atomic_load_n({pointer}, {failed});");
                code!(self, "do {{ {unpack} {compute} {pack} }} while ({holds} && !{swap});");
            }
        }
    }
}
