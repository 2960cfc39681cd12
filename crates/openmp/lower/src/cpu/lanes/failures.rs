//! Keeps the code that ends the program, as after a failed `assert`, from parting the lanes for good.
//!
//! It would be a way out of its loop and past each later barrier, so that all that follows would need
//! masks. Instead it seems to rejoin the other side of its branch, which no lane lives to do.

use std::collections::HashMap;

use warpline_llvm::{Block, Builder, Module, Opcode, Value};

/// On the branch with which such code rejoins.
const FAILED: &str = "warpline.failed";

fn is_failure(block: Block) -> bool {
    block.terminator().is_some_and(|it| it.is(Opcode::Unreachable))
}

/// No pass that simplifies control flow may follow, since it would see through this.
pub fn rejoin<'ctx>(module: &Module<'ctx>, function: Value<'ctx>) {
    for block in function.blocks() {
        let Some(branch) = block.terminator().filter(|it| it.is(Opcode::Br)) else { continue };
        let (failure, other) = match block.successors()[..] {
            [one, other] | [other, one] if is_failure(one) && !is_failure(other) => (one, other),
            _ => continue,
        };
        // Several checks may share their code, so each gets a copy.
        let (own, meeting) = (block.insert_after("failed"), block.insert_after("passed"));
        let (builder, mut copies) = (Builder::at_end(module, own), HashMap::new());
        for instruction in failure.instructions().into_iter().filter(|it| !it.is_terminator()) {
            let copy = if instruction.is(Opcode::Phi) {
                let incoming = instruction.incoming().into_iter().find(|it| it.1 == block);
                incoming.expect("a phi has each edge").0
            } else {
                let copied = |operand| copies.get(&operand).copied().unwrap_or(operand);
                builder.set_location(instruction.location());
                builder.copy(
                    instruction,
                    &instruction.operands().into_iter().map(copied).collect::<Vec<_>>(),
                )
            };
            copies.insert(instruction, copy);
        }
        builder.branch(meeting).set_metadata(FAILED, Some(module.context().metadata_node(&[])));
        Builder::at_end(module, meeting).branch(other);
        failure.replace_phi_edges(block, None);
        other.replace_phi_edges(block, Some(meeting));
        branch.replace_operand(failure.as_value(), own.as_value());
        branch.replace_operand(other.as_value(), meeting.as_value());
    }
}

/// Whether a block ends the program, though it may not seem to.
pub fn is_fatal(block: Block) -> bool {
    is_failure(block) || block.terminator().is_some_and(|it| it.metadata(FAILED).is_some())
}
