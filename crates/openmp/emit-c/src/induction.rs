//! `linear` and `induction`: variables whose value in an iteration follows from its number.

use warpline_omp_plan::{self as plan, Law, clause};
use warpline_omp_syntax::Expr;

use crate::Generator;
use crate::callback::{INDUCE, type_alias};
use crate::lookup::declared_type;
use crate::names::Named;
use crate::nest::Nest;
use crate::private::{Private, Privates};
use crate::types::{either_type, some};

pub struct Progression {
    law: Law,
    /// The variables that hold its step, and its value before the loop.
    pub step: String,
    pub start: String,
}

/// The variables that hold how many of a nest's numbers have been passed, and how many of those were
/// iterations of the user's loops.
pub struct Tally {
    passed: String,
    real: String,
}

impl Generator<'_> {
    pub(crate) fn declare_induction(&mut self, types: &[Expr], steps: &[Expr]) {
        let clauses = &self.site.directive.clauses;
        let inductor = clause!(clauses, Inductor.expression);
        let collector = clause!(clauses, Collector.expression);
        for (index, (variable_type, step_type)) in types.iter().zip(steps).enumerate() {
            let alias = type_alias(self.site.tokens.start, index);
            code!(self, "typedef __typeof__({}) {alias};", self.code_for(&variable_type.text));
            code!(self, "typedef __typeof__({}) {alias}_step;", self.code_for(&step_type.text));
            let step_type = format!("{alias}_step");
            self.define_function(index, INDUCE, |this, [variable, step, count]| {
                this.name_object("omp_var", &alias, variable);
                this.name_object("omp_step", &step_type, step);
                this.name_object("omp_idx", "long", count);
                let collected = this.define(&step_type, "step", &this.value_or(collector, ""));
                this.name_object("omp_step", &step_type, &this.raw_address(&collected));
                code!(this, "{};", this.value_or(inductor, ""));
            });
        }
    }

    /// Evaluates the step and the start of a variable of a `linear` or `induction` clause.
    pub(crate) fn progression(&mut self, plan: &plan::Progression, named: &Named) -> Progression {
        let (own_type, step) =
            (self.unqualified_type(&named.code), self.value_or(plan.step.as_ref(), "1"));
        let step = if let Law::Declared(declared) = &plan.law {
            let mut step_type = format!("__typeof__({step})");
            for each in declared.visible.iter().rev().map(declared_type) {
                let applies = self.is_same_type(&own_type, &each);
                step_type = either_type(&applies, &some(&(each + "_step")), &some(&step_type));
            }
            let message =
                format!("no such `declare induction` has the type of `{}`", named.spelling);
            self.require(&self.is_declared_for(declared, &own_type), &message);
            self.define(&step_type, "step", &step)
        } else {
            self.define("__auto_type", "step", &format!("+{step}"))
        };
        Progression {
            law: plan.law.clone(),
            step,
            start: self.define(&own_type, "start", &named.code),
        }
    }

    /// Where a nest has gaps, an iteration's number does not count those before it. Then this declares
    /// the variables with which the thread or task counts them as it goes.
    pub(crate) fn start_tally(&mut self, nest: &Nest, privates: &Privates) -> Option<Tally> {
        let is_needed =
            nest.has_gaps && privates.variables.iter().any(|private| private.progression.is_some());
        is_needed.then(|| {
            let [passed, real] =
                ["passed", "real"].map(|purpose| self.define("unsigned long", purpose, "0"));
            Tally { passed, real }
        })
    }

    /// Sets each `linear` or `induction` variable to its value before the iteration with this number.
    /// With a tally, the numbers must not decrease.
    pub(crate) fn advance(
        &mut self,
        nest: &Nest,
        privates: &Privates,
        tally: Option<&Tally>,
        number: &str,
    ) {
        let Some(Tally { passed, real }) = tally else { return self.take_steps(privates, number) };
        code!(self, "for (; {passed} < (unsigned long){number}; {passed}++) {{");
        let is_real = self.define("int", "is_real", "0");
        let (counters, tests) = (nest.counters_at(passed), nest.prologue.join(" "));
        code!(self, "{counters} {tests} {is_real} = 1; {}", "}".repeat(nest.prologue.len()));
        code!(self, "{real} += {is_real}; }}");
        self.take_steps(privates, real);
    }

    fn take_steps(&mut self, privates: &Privates, iterations: &str) {
        for Private { local, progression, .. } in &privates.variables {
            let Some(Progression { law, step, start }) = progression else { continue };
            match law {
                Law::Add => code!(self, "{local} = {start} + (long)({iterations}) * {step};"),
                Law::Multiply => {
                    let (power, rest) = (self.fresh("power"), self.fresh("rest"));
                    code!(
                        self,
                        "{local} = {start}; __typeof__({start} * {step}) {power} = {step};"
                    );
                    code!(
                        self,
                        "for (unsigned long {rest} = {iterations}; {rest}; {rest} /= 2) {{"
                    );
                    code!(self, "if ({rest} % 2) {local} *= {power};");
                    code!(self, "if ({rest} > 1) {power} *= {power}; }}");
                }
                Law::Declared(declared) => {
                    code!(self, "{local} = {start};");
                    let count = self.define("long", "count", iterations);
                    let operands =
                        [local, step, &count].map(|each| self.raw_address(each)).join(", ");
                    code!(
                        self,
                        "{};",
                        self.call_declared(
                            declared,
                            &self.unqualified_type(local),
                            INDUCE,
                            &operands
                        )
                    );
                }
            }
        }
    }
}
