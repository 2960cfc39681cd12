//! The `allocate` clause and directive, which move a variable to an allocator's memory.
//!
//! Plain data is declared as usual and then moved. An object may point into itself, so its memory is
//! reserved ahead of its declaration, and it is constructed there.

use warpline_abi::markers::{Declaration, Marker};
use warpline_abi::outline::Outline;
use warpline_c_facts::{Storage, Variable};
use warpline_omp_plan::{Allocated, Allocation, Subject};
use warpline_omp_syntax::Expr;

use crate::Generator;
use crate::names::Named;

/// `omp_null_allocator`, which stands for the default one.
const NULL_ALLOCATOR: &str = "0";
const OWNER: &str = "__attribute__((cleanup(__omp_release))) struct __omp_allocation";

impl Generator<'_> {
    /// Code for a positive constant that Clang evaluates even if it calls a `constexpr` function.
    fn folded(&self, constant: &Expr) -> String {
        format!("sizeof(char[{}])", self.value(constant))
    }

    /// Writes the declaration of `local`, which is to lie where an `allocate` clause asks. `object`
    /// is the variable that it is a copy of, unless it is raw storage.
    pub(crate) fn declare_placed(
        &mut self,
        declaration: &str,
        local: &str,
        object: Option<&Variable>,
        placement: Option<&Allocation>,
    ) {
        let reserved = placement
            .filter(|it| object.is_some_and(|object| it.is_reserved(object, self.source)))
            .map(|placement| {
                let number = self.source.tokens.len() + self.number();
                self.write(&self.reservation(number, placement));
                number
            });
        self.write(declaration);
        placement.into_iter().for_each(|placement| self.place(local, placement, reserved));
    }

    fn reservation(&self, number: usize, placement: &Allocation) -> String {
        let (handle, allocator) = (
            format!("__omp_handle{number}"),
            self.value_or(placement.allocator.as_ref(), NULL_ALLOCATOR),
        );
        let memory = call!(Outline::Reserve, number, handle);
        format!(
            "unsigned long {handle} = (unsigned long){allocator}; {OWNER} __omp_reserved{number} = {{ {memory}, {handle} }};"
        )
    }

    /// Puts the reservations of all the `allocate` directives ahead of their variables' declarations.
    pub(crate) fn reserve_for_directives(&mut self, allocated: &[Allocated]) {
        for Allocated { subject, allocation: placement, returns, .. } in allocated {
            let Named { code, variable, .. } = &self.named(subject);
            let copy = match self.source.is_cxx() {
                true => format!("(__typeof__({code}))static_cast<__typeof__({code}) &&>({code})"),
                false => format!("((void)0, {code})"),
            };
            returns.iter().for_each(|&token| self.edit(token..token + 1, &copy));
            if placement.is_reserved(variable, self.source) {
                let start = variable.declaration.start;
                let rest =
                    self.edits.get(&start).map_or(self.source.word(start), |it| &it.replacement);
                self.edit(
                    start..start + 1,
                    format!("{} {rest}", self.reservation(variable.declared_at, placement)),
                );
            }
        }
    }

    /// Moves a local that has just been declared.
    fn place(&mut self, local: &str, placement: &Allocation, reserved: Option<usize>) {
        let (address, size) = (self.raw_address(local), format!("sizeof({local})"));
        let natural = format!("__alignof__({local})");
        let alignment = placement.alignment.as_ref().map_or(natural.clone(), |wanted| {
            format!("({0} > {natural} ? {0} : {natural})", self.folded(wanted))
        });
        if let Some(number) = reserved {
            return statement!(self, Outline::Occupy, number, address, alignment, size);
        }
        if placement.is_in_place {
            statement!(self, Outline::Align, address, alignment);
            if let Some(allocator) = &placement.allocator {
                let handle = format!("(unsigned long){}", self.value(allocator));
                statement!(self, Marker::Place, address, handle);
            }
            return;
        }
        let handle = format!(
            "(unsigned long){}",
            self.value_or(placement.allocator.as_ref(), NULL_ALLOCATOR)
        );
        let handle = self.define("unsigned long", "allocator", &handle);
        let memory = call!(Marker::Allocate, alignment, size, handle);
        // A device's heap is too slow to be the default.
        let stays =
            if placement.allocator.is_none() { call!(Marker::IsDevice) } else { "0".into() };
        let allocation =
            self.define(OWNER, "allocation", &format!("{{ {stays} ? 0 : {memory}, {handle} }}"));
        statement!(self, Outline::Align, address, alignment);
        code!(self, "if (!{stays}) __builtin_memcpy({allocation}.memory, {address}, {size});");
        statement!(
            self,
            Outline::Alias,
            address,
            format!("{stays} ? {address} : {allocation}.memory")
        );
    }

    pub(crate) fn allocate_directive(&mut self, variables: &[Subject], placement: &Allocation) {
        let (allocator, alignment) = (placement.allocator.as_ref(), placement.alignment.as_ref());
        for subject @ Subject { variable, .. } in variables {
            let named = self.named(subject);
            if variable.storage == Storage::Automatic {
                let reserved =
                    placement.is_reserved(variable, self.source).then_some(variable.declared_at);
                self.place(&named.code, placement, reserved);
                continue;
            }
            let alignment = alignment.map(|alignment| {
                stated!(Outline::Align, self.raw_address(&named.code), self.folded(alignment))
            });
            let placement = allocator.map(|allocator| {
                self.declaration(
                    Declaration::Allocator,
                    &named.code,
                    &format!("(unsigned long){}", self.value(allocator)),
                )
            });
            self.state(
                self.unit.is_in_function(self.site),
                &alignment.into_iter().chain(placement).collect::<String>(),
            );
        }
    }
}
