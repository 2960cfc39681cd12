//! Turns what Clang makes of the rewritten source into the form that `warpline_abi::markers`
//! describes. It runs before any pass, while the IR still has Clang's fixed patterns.

mod block;
mod declarations;
mod globals;
mod kernel;
mod locals;
pub mod one_copy;
mod watch;

use std::collections::HashMap;

use warpline_abi::outline::{Outline, Role};
use warpline_llvm::{Module, Value};

use self::block::Block;
pub use self::declarations::Declarations;
use crate::Error;

/// A kernel, and the calls that are to name it to the runtime.
pub struct Launch<'ctx> {
    pub kernel: Value<'ctx>,
    pub requests: Vec<Value<'ctx>>,
    /// If device code asks the host to run it: the variable that holds the host's name for it.
    pub handle: Option<Value<'ctx>>,
}

/// The calls that refer to blocks, by the block's number.
struct Mentions<'ctx>(HashMap<u64, Vec<Value<'ctx>>>);

impl<'ctx> Mentions<'ctx> {
    fn of(module: &Module<'ctx>, call: Outline) -> Self {
        let mut mentions: HashMap<u64, Vec<Value>> = HashMap::new();
        for call in module.calls_of(call.name()) {
            mentions.entry(call.operand(0).as_u64().unwrap_or_default()).or_default().push(call);
        }
        Mentions(mentions)
    }

    /// Removes and returns those that lie in `function`, or all of them.
    fn take(&mut self, number: u64, function: Option<Value<'ctx>>) -> Vec<Value<'ctx>> {
        let is_wanted =
            |call: &mut Value<'ctx>| function.is_none_or(|function| call.function() == function);
        self.0
            .get_mut(&number)
            .map_or(Vec::new(), |calls| calls.extract_if(.., is_wanted).collect())
    }
}

/// `unit` tells this translation unit from all others.
pub fn normalise<'ctx>(
    module: &Module<'ctx>,
    unit: u64,
) -> Result<(Vec<Launch<'ctx>>, Declarations<'ctx>), Error> {
    locals::apply_names(module);
    locals::apply_alignments(module);
    locals::apply_reservations(module)?;
    locals::apply_aliases(module)?;
    let mut declarations = Declarations::gather(module, unit);
    let mut names = Mentions::of(module, Outline::Region);
    let mut tests = Mentions::of(module, Outline::IsUsed);
    let mut flags = Mentions::of(module, Outline::Flags);
    let mut launches = Vec::new();
    let globals = globals::on_host_only(module, &declarations.declared());
    for block in Block::innermost_first(module, &globals)? {
        match block.role {
            Role::Kernel => launches.push(kernel::make(
                module,
                block,
                unit,
                [&mut names, &mut tests, &mut flags],
            )?),
            Role::HostKernel => {
                let launch =
                    kernel::make(module, block, unit, [&mut names, &mut tests, &mut flags])?;
                launches.push(kernel::keep_on_host(module, launch, &mut declarations));
            }
            Role::Region | Role::Function => block.make_region(module, &mut names)?,
        }
    }
    watch::apply(module)?;
    let outlines = Outline::ALL.iter().filter_map(|call| module.function(call.name()));
    outlines.filter(|function| !function.is_used()).for_each(Value::erase);
    Ok((launches, declarations))
}

/// FNV-1a, which is the same in every release.
pub fn fingerprint(bytes: &[u8]) -> u64 {
    bytes.iter().fold(0xcbf2_9ce4_8422_2325, |hash, &byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)
    })
}

/// A name with only the characters that PTX allows.
fn plain_name(name: &str) -> String {
    name.chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '_' }).collect()
}

fn is_call_of(instruction: Value, call: Outline) -> bool {
    instruction.is_call()
        && instruction.called_function().is_some_and(|callee| callee.name() == call.name())
}

pub fn is_lifetime_marker(instruction: Value) -> bool {
    instruction.is_call()
        && instruction
            .called_function()
            .is_some_and(|callee| callee.name().starts_with("llvm.lifetime."))
}
