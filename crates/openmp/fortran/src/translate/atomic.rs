//! `atomic`: one instruction where there is one, else a compare-and-swap loop, else a lock.

use super::reduction::sole_operation;
use super::{Translated, Translator};
use crate::mlir::types::{self, TRUTH};
use crate::mlir::{Operation, Region, Value};

/// The numbers are MLIR's.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Order {
    Relaxed = 2,
    Acquire = 4,
    Release = 5,
    AcquireRelease = 6,
    Sequential = 7,
}

/// The name of the lock that C's `atomic` takes too.
const LOCK: &str = "atomic";

impl Order {
    fn of(operation: &Operation) -> Self {
        match operation.choice("memory_order") {
            Some("seq_cst") => Order::Sequential,
            Some("acq_rel") => Order::AcquireRelease,
            Some("acquire") => Order::Acquire,
            Some("release") => Order::Release,
            _ => Order::Relaxed,
        }
    }

    fn for_load(self) -> Self {
        match self {
            Order::Release => Order::Relaxed,
            Order::AcquireRelease => Order::Acquire,
            _ => self,
        }
    }

    fn for_store(self) -> Self {
        match self {
            Order::Acquire => Order::Relaxed,
            Order::AcquireRelease => Order::Release,
            _ => self,
        }
    }

    fn properties(self, ty: &str) -> String {
        format!("alignment = {} : i64, ordering = {} : i64", types::size(ty), self as u8)
    }
}

/// The integer type in which the hardware can access this one.
fn as_integer(ty: &str) -> Option<String> {
    types::bits(ty).filter(|bits| matches!(bits, 8 | 16 | 32 | 64)).map(|bits| format!("i{bits}"))
}

/// The number of `atomicrmw`'s operation.
fn instruction(name: &str) -> Option<u8> {
    let known = [("add", 1), ("sub", 2), ("and", 3), ("or", 5), ("xor", 6), ("intr.smax", 7)];
    let known = known.into_iter().chain([("intr.smin", 8), ("fadd", 11), ("fsub", 12)]);
    known.into_iter().find(|it| it.0 == name).map(|it| it.1)
}

impl Translator<'_> {
    pub(super) fn atomic(&mut self, mut operation: Operation) -> Translated {
        let (order, address) = (Order::of(&operation), operation.operands[0]);
        if operation.is("omp.atomic.update") {
            return self.update(address, operation.take_body(), order).map(drop);
        }
        let other = operation.operands[1];
        if operation.is("omp.atomic.write") {
            return match as_integer(&self.type_of(other)) {
                Some(ty) => {
                    self.perform("store", &[other, address], &order.for_store().properties(&ty));
                    Ok(())
                }
                None => self.locked(LOCK, |this| {
                    this.store(other, address);
                    Ok(())
                }),
            };
        }
        let ty = operation.property("element_type").unwrap_or_default();
        let value = match as_integer(ty) {
            Some(_) => self.compute("load", &[address], &order.for_load().properties(ty), ty),
            None => self.locked(LOCK, |this| Ok(this.load(ty, address)))?,
        };
        self.store(value, other);
        Ok(())
    }

    pub(super) fn atomic_capture(&mut self, mut operation: Operation) -> Translated {
        let order = Order::of(&operation);
        let mut inside = operation.take_body().into_iter().flat_map(|it| it.operations);
        let (Some(first), Some(second)) = (inside.next(), inside.next()) else {
            return Err(self.unexpected("`atomic capture`"));
        };
        let reads_first = first.is("omp.atomic.read");
        let (read, mut change) = if reads_first { (first, second) } else { (second, first) };
        let address = change.operands[0];
        let [old, new] = match change.operands.get(1) {
            None => self.update(address, change.take_body(), order)?,
            Some(&new) => [self.exchange(address, new, order)?, new],
        };
        self.store(if reads_first { old } else { new }, read.operands[1]);
        Ok(())
    }

    pub(super) fn load_relaxed(&mut self, ty: &str, address: Value) -> Value {
        self.compute("load", &[address], &Order::Relaxed.properties(ty), ty)
    }

    pub(super) fn store_relaxed(&mut self, value: Value, address: Value) {
        self.perform("store", &[value, address], &Order::Relaxed.properties(&self.type_of(value)));
    }

    pub(super) fn update_relaxed(&mut self, address: Value, update: Region) -> Translated {
        self.update(address, update, Order::Relaxed).map(drop)
    }

    fn modify(&mut self, instruction: u8, address: Value, operand: Value, order: Order) -> Value {
        let ty = self.type_of(operand);
        let properties = format!("bin_op = {instruction} : i64, {}", order.properties(&ty));
        self.compute("atomicrmw", &[address, operand], &properties, &ty)
    }

    fn exchange(&mut self, address: Value, new: Value, order: Order) -> Translated<Value> {
        let ty = self.type_of(new);
        if as_integer(&ty).is_some() {
            return Ok(self.modify(0, address, new, order));
        }
        self.locked(LOCK, |this| {
            let old = this.load(&ty, address);
            this.store(new, address);
            Ok(old)
        })
    }

    fn updated(&mut self, update: Region, old: Value) -> Translated<Value> {
        self.splice(update, &[old])?.pop().ok_or_else(|| self.unexpected("`atomic update`"))
    }

    /// Gives the old value and the new.
    fn update(&mut self, address: Value, update: Region, order: Order) -> Translated<[Value; 2]> {
        let own = update[0].arguments[0];
        let ty = self.type_of(own);
        let Some(integer) = as_integer(&ty) else {
            return self.locked(LOCK, |this| {
                let old = this.load(&ty, address);
                let new = this.updated(update, old)?;
                this.store(new, address);
                Ok([old, new])
            });
        };
        let first = &update[0].operations[0];
        let operand = first.operands.iter().copied().find(|&it| it != own);
        let sole = sole_operation(&update, |it| Some(it) == operand).and_then(instruction);
        if let Some((instruction, operand)) = sole.zip(operand) {
            let old = self.modify(instruction, address, operand, order);
            return Ok([old, self.updated(update, old)?]);
        }
        let start = self.load_relaxed(&integer, address);
        let ([again, done], seen) = ([(); 2].map(|()| self.names.label()), self.alike(start));
        self.jump(again, &[start]);
        self.start_block(again, vec![seen]);
        let old = self.compute("bitcast", &[seen], "", &ty);
        let new = self.updated(update, old)?;
        let wanted = self.compute("bitcast", &[new], "", &integer);
        let properties = format!(
            "success_ordering = {} : i64, failure_ordering = {} : i64",
            order as u8,
            order.for_load() as u8
        );
        let pair = types::structure_of(&[&integer, TRUTH]);
        let outcome = self.compute("cmpxchg", &[address, seen, wanted], &properties, &pair);
        let (found, has_swapped) =
            (self.extract(outcome, 0, &integer), self.extract(outcome, 1, TRUTH));
        self.jump_if(has_swapped, done);
        self.jump(again, &[found]);
        self.start_block(done, Vec::new());
        Ok([old, new])
    }
}
