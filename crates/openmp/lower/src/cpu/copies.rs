//! Copies of what kernels reach, with their calls inlined and their locals in registers.
//!
//! A copy assumes that nothing throws and that nobody reads `errno`. The survey bears that out, or
//! else the copy is not used.

use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;
use warpline_abi::markers::Marker;
use warpline_llvm::AttributePlace::{Function, Parameter};
use warpline_llvm::{Builder, Linkage, Opcode, Value};

use super::Workshop;
use super::survey::{STEADY, is_construct};
use super::team_variables::TeamVariables;
use crate::Error;
use crate::gpu::analysis::call_graph::reachable_instructions;
use crate::gpu::library::math;
use crate::gpu::program::{external_callee, marker_of};

const SIMPLIFY: &str =
    "lower-expect,simplifycfg,sroa,early-cse,instcombine<no-verify-fixpoint>,simplifycfg";
/// A shorter function is simplified only once it is inlined, since starting the passes takes longer.
const SHORT: usize = 50;
/// The most instructions that a caller gains by the second and later calls of one function.
const MOST_REPEATED: usize = 3000;
/// Each round may make a call through a pointer direct.
const MOST_ROUNDS: usize = 4;

pub struct Copies<'a, 'ctx> {
    workshop: &'a Workshop<'a, 'ctx>,
    team_variables: &'a TeamVariables<'ctx>,
    made: IndexMap<Value<'ctx>, Value<'ctx>>,
    copies: HashSet<Value<'ctx>>,
    /// The length of each copy that is finished, and whether it holds a construct.
    finished: HashMap<Value<'ctx>, (usize, bool)>,
}

/// Whether the body that this unit has for a function is the one that runs.
pub fn is_visible(function: Value) -> bool {
    function.is_function()
        && !function.is_declaration()
        && !matches!(function.linkage(), Linkage::WeakAny | Linkage::LinkOnceAny)
        && !function
            .instructions()
            .into_iter()
            .any(|it| it.is(Opcode::IndirectBr) || it.is(Opcode::CallBr))
}

impl<'a, 'ctx> Copies<'a, 'ctx> {
    pub fn new(workshop: &'a Workshop<'a, 'ctx>, team_variables: &'a TeamVariables<'ctx>) -> Self {
        if let Some(barrier) = workshop.module.function(Marker::Barrier.name()) {
            barrier.add_attribute(Function, "convergent");
        }
        Copies {
            workshop,
            team_variables,
            made: IndexMap::new(),
            copies: HashSet::new(),
            finished: HashMap::new(),
        }
    }

    pub fn of(&mut self, original: Value<'ctx>) -> Result<Value<'ctx>, Error> {
        if let Some(&copy) = self.made.get(&original) {
            return Ok(copy);
        }
        let copy = original.clone_function(&format!("{}.cpu", original.name()));
        self.made.insert(original, copy);
        self.copies.insert(copy);
        // The later stages count on their passes.
        copy.remove_attribute(Function, "optnone");
        self.team_variables.redirect(self.workshop.module, copy);
        // The code for AVX2 must round as the rest of the program does, unless the flags leave that open.
        let features = copy.string_attribute(Function, "target-features").unwrap_or_default();
        let (may_fuse, mut throws) = (features.split(',').any(|it| it == "+fma"), false);
        for call in copy.instructions().into_iter().filter(|it| it.is_call()) {
            throws |= call.is(Opcode::Invoke);
            let call = call.without_unwinding();
            let Some(name) = external_callee(call) else { continue };
            if matches!(&*name, "sincos" | "sincosf")
                && call.arguments().len() == 3
                && !call.has_attribute(Function, "nobuiltin")
            {
                let (builder, angle) =
                    (Builder::before(self.workshop.module, call), call.operand(0));
                for (index, part) in [(1, "llvm.sin"), (2, "llvm.cos")] {
                    builder.store(
                        builder.intrinsic(part, &[angle.ty()], &[angle]),
                        call.operand(index),
                    );
                }
                call.erase();
            } else if name.starts_with("llvm.fmuladd.") && !may_fuse {
                let builder = Builder::before(self.workshop.module, call);
                let product = builder.binary(Opcode::FMul, call.operand(0), call.operand(1));
                let sum = builder.binary(Opcode::FAdd, product, call.operand(2));
                [product, sum]
                    .into_iter()
                    .for_each(|it| it.copy_fast_math_flags_but_contraction(call));
                call.replace_and_erase(sum);
            } else if name.starts_with("llvm.experimental.constrained.fmuladd.") && !may_fuse {
                let builder = Builder::before(self.workshop.module, call);
                let strictly = |operation: &str, left, right| {
                    let name = format!("llvm.experimental.constrained.{operation}");
                    let operands = [left, right, call.operand(3), call.operand(4)];
                    let result = builder.intrinsic(&name, &[call.ty()], &operands);
                    result.add_attribute(Function, "strictfp");
                    result
                };
                let product = strictly("fmul", call.operand(0), call.operand(1));
                call.replace_and_erase(strictly("fadd", product, call.operand(2)));
            } else if math::is_pure(&name) || STEADY.split(' ').any(|it| it == name) {
                ["memory", "nounwind", "willreturn"]
                    .into_iter()
                    .for_each(|it| call.add_attribute(Function, it));
            }
        }
        if throws {
            self.workshop.run(copy, "unreachableblockelim")?;
        }
        copy.set_personality(None);
        for round in 0..MOST_ROUNDS {
            if !self.take_in_callees(copy)? && round > 0 {
                break;
            }
            let instructions = copy.instructions();
            let is_outermost = original
                .string_attribute(Function, warpline_abi::markers::PLACE_ATTRIBUTE)
                .is_some();
            if is_outermost || instructions.len() > SHORT {
                self.workshop.run(copy, SIMPLIFY)?;
            }
        }
        let instructions = copy.instructions();
        let has_construct = instructions.iter().any(|&it| is_construct(it));
        if has_construct {
            // Other threads write through the same pointers, and a barrier must show that.
            (0..copy.parameters().len())
                .for_each(|index| copy.remove_attribute(Parameter(index), "noalias"));
        }
        self.finished.insert(copy, (instructions.len(), has_construct));
        Ok(copy)
    }

    fn is_original(&self, function: Value<'ctx>) -> bool {
        self.made.contains_key(&function)
            || !self.copies.contains(&function) && is_visible(function)
    }

    /// Makes a copy's calls and markers name copies, and inlines those. Returns whether there were any.
    fn take_in_callees(&mut self, caller: Value<'ctx>) -> Result<bool, Error> {
        let mut calls = IndexMap::<_, Vec<_>>::new();
        for call in caller.instructions().into_iter().filter(|it| it.is_call()) {
            if marker_of(call).is_some() {
                for region in call.arguments() {
                    if self.is_original(region) {
                        call.replace_operand(region, self.of(region)?);
                    }
                }
                continue;
            }
            let callee = call.callee();
            let callee = if callee.is_alias() && callee.linkage() != Linkage::WeakAny {
                callee.aliasee()
            } else {
                callee
            };
            if self.is_original(callee) && callee.value_type() == call.called_type() {
                calls.entry(self.of(callee)?).or_default().push(call);
            }
        }
        for (&callee, calls) in &calls {
            let features = |it: Value| it.string_attribute(Function, "target-features");
            let is_inlined = self.finished.get(&callee).is_some_and(|&(length, has_construct)| {
                let is_worthwhile = length <= SHORT || length * (calls.len() - 1) <= MOST_REPEATED;
                has_construct || is_worthwhile && features(callee) == features(caller)
            });
            for call in calls {
                call.set_callee(callee);
                // One that cannot be inlined stays a call.
                _ = is_inlined && !callee.value_type().is_variadic() && call.inline();
            }
        }
        Ok(!calls.is_empty())
    }

    /// Copies that still hold markers must not reach host lowering.
    pub fn erase_unused(self) {
        let is_used_outside = |copy: &&Value<'ctx>| {
            !copy.is_deleted()
                && copy.users().iter().any(|it| !self.copies.contains(&it.function()))
        };
        let used =
            self.made.values().filter(is_used_outside).flat_map(|&it| reachable_instructions(it));
        let kept: HashSet<_> = used.map(Value::function).collect();
        self.made
            .into_values()
            .filter(|it| !it.is_deleted() && !kept.contains(it))
            .for_each(Value::erase);
    }
}
