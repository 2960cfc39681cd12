//! Makes Fortran's `type is` hold on a device for an object that the host has made.
//!
//! A descriptor names its object's type by the address of a description. A mapped one has the host's
//! address, so the test compares it with both.

use warpline_llvm::{Builder, IntPredicate, Module, Opcode, Value};

use crate::regions::Declarations;

/// What Flang has in the name of a type's description.
const DESCRIPTION: &str = "XdtX";

pub fn accept_host_addresses<'ctx>(module: &Module<'ctx>, declarations: &mut Declarations<'ctx>) {
    let is_description =
        |it: &Value| it.name().starts_with("_Q") && it.name().contains(DESCRIPTION);
    for description in module.variables().into_iter().filter(is_description) {
        let mut holder = None;
        for number in
            description.users().into_iter().filter(|it| it.is_constant() && it.ty().is_integer())
        {
            let is_test =
                |it: &Value| it.is(Opcode::ICmp) && it.int_predicate() == Some(IntPredicate::Eq);
            for test in number.users().into_iter().filter(is_test) {
                let add =
                    || declarations.add_host_address(module, &description.name(), description);
                let (builder, holder) =
                    (Builder::before(module, test), *holder.get_or_insert_with(add));
                let found = test.operand(usize::from(test.operand(0) == number));
                let [here, on_host] = [number, builder.load(number.ty(), holder)]
                    .map(|address| builder.compare(IntPredicate::Eq, found, address));
                test.replace_and_erase(builder.binary(Opcode::Or, here, on_host));
            }
        }
    }
}
