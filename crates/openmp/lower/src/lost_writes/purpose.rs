//! Tells a copy that serves as scratch from one whose value feeds nothing but itself, as a sum does.

use std::collections::HashSet;

use warpline_llvm::{Block, Opcode, Value};

use super::addresses::{Holder, Use, aliases_of, receivers, use_of};
use super::copies::PrivateCopy;

#[derive(Default)]
struct Flow<'ctx> {
    setting_up: HashSet<Value<'ctx>>,
    /// What may hold the copy's address, in its construct and in the functions that are given it.
    addresses: HashSet<Value<'ctx>>,
    /// What depends on its value.
    values: HashSet<Value<'ctx>>,
    pending: Vec<Value<'ctx>>,
    /// The calls that have been followed into their functions.
    calls: Vec<Value<'ctx>>,
}

/// Whether the copy's value may have an effect on anything else.
pub fn has_effect(copy: &PrivateCopy) -> bool {
    let mut flow = Flow { setting_up: copy.setting_up(), ..Flow::default() };
    flow.follow_address(copy.address, copy.size).and_then(|()| flow.follow_values()).is_none()
}

fn is_pure(call: Value) -> bool {
    call.called_function().is_some_and(|callee| {
        callee.is_intrinsic() && !callee.name().starts_with("llvm.mem")
            || crate::gpu::is_pure_library_function(&callee.name())
    })
}

/// Each method gives `None` as soon as it finds an effect.
impl<'ctx> Flow<'ctx> {
    fn depend(&mut self, values: impl IntoIterator<Item = Value<'ctx>>) {
        self.pending.extend(values.into_iter().filter(|&it| self.values.insert(it)));
    }

    /// The results of the followed calls of the function that returns here.
    fn results(&self, exit: Value<'ctx>) -> Vec<Value<'ctx>> {
        let is_of_it = |it: &Value<'ctx>| it.called_function() == Some(exit.function());
        self.calls.iter().copied().filter(is_of_it).collect()
    }

    fn follow_address(&mut self, address: Value<'ctx>, size: u64) -> Option<()> {
        for address in aliases_of(address, size).into_iter().map(|it| it.value) {
            if !self.addresses.insert(address) {
                continue;
            }
            for user in address.users() {
                let further = match use_of(user, address) {
                    _ if self.setting_up.contains(&user) => continue,
                    Use::None | Use::Write | Use::End => continue,
                    Use::Read | Use::Update => {
                        self.depend([user]);
                        continue;
                    }
                    Use::Lend => {
                        self.calls.push(user);
                        receivers(user, address)?
                    }
                    Use::Escape if user.is(Opcode::Ret) => self.results(user),
                    Use::Copy | Use::Escape => return None,
                };
                further.into_iter().try_for_each(|it| self.follow_address(it, size))?;
            }
        }
        Some(())
    }

    fn follow_values(&mut self) -> Option<()> {
        while let Some(value) = self.pending.pop() {
            for user in value.users() {
                match user.opcode()? {
                    Opcode::Store | Opcode::AtomicRMW | Opcode::AtomicCmpXchg => {
                        self.store(user)?
                    }
                    Opcode::Br => self.choice(user)?,
                    Opcode::Switch => return None,
                    Opcode::Ret => self.depend(self.results(user)),
                    _ if user.is_call() && !is_pure(user) => {
                        self.calls.push(user);
                        self.depend(receivers(user, value)?);
                        self.depend([user]);
                    }
                    _ => self.depend([user]),
                }
            }
        }
        Some(())
    }

    fn store(&mut self, store: Value<'ctx>) -> Option<()> {
        let address = store.accessed_pointer()?;
        if !self.addresses.contains(&address) {
            self.depend(Holder::of(address)?.loads);
        }
        Some(())
    }

    /// A branch has no effect if its arms meet at once and have none, as in `if (x > most) most = x`.
    fn choice(&mut self, branch: Value<'ctx>) -> Option<()> {
        let arm_and_end = |block: Block<'ctx>| match block.successors()[..] {
            [end] if block.predecessors().len() == 1 => (block.instructions(), end),
            _ => (Vec::new(), block),
        };
        let [first, second] = branch.block().successors()[..] else { return None };
        let [(first, end), (second, other_end)] = [first, second].map(arm_and_end);
        (end == other_end).then_some(())?;
        for instruction in first.into_iter().chain(second) {
            if instruction.is_call() {
                is_pure(instruction).then_some(())?;
            } else if instruction.accessed_pointer().is_some() && !instruction.is(Opcode::Load) {
                self.store(instruction)?;
            }
        }
        self.depend(end.phis());
        Some(())
    }
}
