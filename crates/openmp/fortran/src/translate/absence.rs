//! Optional arguments in clauses. One that is absent is absent inside the construct too, but Flang reads it
//! regardless.

use warpline_abi::markers::Marker;

use super::{Translated, Translator};
use crate::mlir::Value;
use crate::mlir::types::{self, POINTER};

impl Translator<'_> {
    /// The address of an argument that can be read even if it is absent, and whether it is present.
    pub(super) fn readable(
        &mut self,
        name: &str,
        address: Value,
        ty: &str,
    ) -> (Value, Option<Value>) {
        if !self.variables.may_be_absent(name) {
            return (address, None);
        }
        let (address, is_present) = self.or_blank(address, ty);
        (address, Some(is_present))
    }

    /// An address, or that of zeros if it is null, and whether it is not.
    pub(super) fn or_blank(&mut self, address: Value, ty: &str) -> (Value, Value) {
        let zero = self.zero(&types::qualified(ty));
        let (is_present, blank) = (self.is_not_zero(address), self.local_with(zero));
        (self.select(is_present, address, blank), is_present)
    }

    /// For the temporary descriptor of an array in a clause, one that is null if the array is absent. Flang fills
    /// the temporary from a null address then, or makes it describe no data.
    pub(super) fn array_if_present(&mut self, temporary: Value, ty: &str) -> Value {
        let mut array = self.resolve(temporary);
        if !self.temporaries.contains_key(&self.source_of(array)) {
            self.supersede(array);
            array = self.source_of(array);
        }
        let (readable, _) = self.or_blank(array, ty);
        let data = self.load(POINTER, readable);
        let has_data = self.is_not_zero(data);
        self.zero_unless(has_data, array)
    }

    /// Whether a variable is present. It is given by its address, or is a string of assumed length.
    pub(super) fn is_present(&mut self, variable: Value) -> Value {
        let is_string = types::is_string(&self.type_of(variable));
        let address = if is_string { self.extract(variable, 0, POINTER) } else { variable };
        self.is_not_zero(address)
    }

    /// Flang's own code in the construct assigns a variable that is `lastprivate`.
    pub(super) fn refuse_absent_result(&mut self, name: &str, is_present: Value) -> Translated {
        if !self.directive().items("lastprivate").iter().any(|item| item == name) {
            return Ok(());
        }
        let is_absent = self.not(is_present);
        self.when(is_absent, |this| {
            let message =
                format!("{}: `{name}` is absent, and cannot be `lastprivate`", this.place());
            let operands = [this.string(&message), this.int(1)];
            Ok(_ = this.call(Marker::Error, &operands))
        })
    }

    /// Such a variable, made absent unless the condition holds.
    pub(super) fn absent_unless(&mut self, condition: Value, variable: Value) -> Value {
        if !types::is_string(&self.type_of(variable)) {
            return self.zero_unless(condition, variable);
        }
        let data = self.extract(variable, 0, POINTER);
        let data = self.zero_unless(condition, data);
        self.insert(variable, 0, data)
    }
}
