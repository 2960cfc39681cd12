//! Makes a call of a template that holds a device directive say where it is, so that a profile can
//! count the directive under the caller's line. All uses of a library's `for_each` would else share a row.

use std::collections::{HashMap, HashSet};

use warpline_abi::check::Hook;
use warpline_abi::offload::Entry;
use warpline_llvm::{Builder, Linkage, Module, Value};

use crate::host_sites::{Sites, after_call};

fn line_of(call: Value) -> Option<(String, u32)> {
    call.location().map(|at| (at.file(), at.line()))
}

/// Whether it is an instance of a template, or an inline function.
fn is_generic<'ctx>(module: &Module<'ctx>, call: Value<'ctx>) -> bool {
    let function = call.function();
    matches!(function.linkage(), Linkage::LinkOnceOdr | Linkage::WeakOdr)
        || call.location().is_some_and(|at| at.function_name(module.context()).contains('<'))
}

pub fn announce<'ctx>(module: &Module<'ctx>) {
    let requests = module.calls_of(Entry::Request.name());
    let mut holders: HashMap<_, HashSet<_>> = HashMap::new();
    for &request in &requests {
        holders.entry(line_of(request)).or_default().insert(request.function());
    }
    // A member of a class template has no arguments in its name, but its instances share their lines.
    let is_in_template = |request: &Value<'ctx>| holders[&line_of(*request)].len() > 1;
    let generic = requests.into_iter().filter(|it| is_in_template(it) || is_generic(module, *it));
    let mut waiting: Vec<_> = generic.map(Value::function).collect();
    let (mut seen, mut calls) = (HashSet::new(), Vec::new());
    while let Some(function) = waiting.pop() {
        if seen.insert(function) {
            for call in function.calls() {
                waiting.extend(is_generic(module, call).then(|| call.function()));
                calls.push(call);
            }
        }
    }
    let mut lines: HashMap<_, HashSet<_>> = HashMap::new();
    for &call in &calls {
        lines.entry(call.function()).or_default().insert(line_of(call));
    }
    let (context, mut sites) = (module.context(), Sites::new(module));
    for call in calls {
        // A template with just one such call only passes the work on, so its own caller counts.
        let forwards = is_generic(module, call) && lines[&call.function()].len() == 1;
        let Some(after) = after_call(module, call) else { continue };
        let announce = |builder: &Builder<'_, 'ctx>, site, forwards: bool| {
            builder.call_named(
                Hook::Caller.name(),
                context.pointer(),
                &[site, context.const_i32(forwards.into())],
            )
        };
        let outer = announce(&Builder::before(module, call), sites.of(call.location()), forwards);
        announce(&after, if forwards { outer } else { context.null() }, false);
    }
}
