//! Sends each step of a construct's plan to the code that writes it, and writes `teams` and `parallel`.

use warpline_abi::markers::{Marker, ReductionScope};
use warpline_omp_plan::{Construct, Executable, Form, Reduced, Sharing, Step, Subject, clause};
use warpline_omp_syntax::text::Site;
use warpline_omp_syntax::{
    Clause, ClauseKind, DirectiveKind, Expr, Leaf, ProcBindPolicy, SeverityLevel,
};

use crate::Generator;
use crate::conditions::{Asking, condition_code};
use crate::writer::quoted;

/// The lower and the upper bound of `num_teams`.
pub fn team_bounds(clauses: &[Clause]) -> (Option<&Expr>, Option<&Expr>) {
    let bounds = clause!(clauses, ClauseKind::NumTeams { lower, upper } => (lower, upper));
    bounds.map_or((None, None), |(lower, upper)| (lower.as_ref(), Some(upper)))
}

/// What the `if` and `num_threads` clauses of a `parallel` become. All are code.
#[derive(Default)]
struct TeamSize {
    condition: String,
    threads: String,
    before_fork: String,
    /// For each thread of the new team.
    at_start: String,
}

/// libomp's numbers for `proc_bind`.
fn proc_bind_number(policy: ProcBindPolicy) -> u32 {
    match policy {
        ProcBindPolicy::Primary => 2,
        ProcBindPolicy::Close => 3,
        ProcBindPolicy::Spread => 4,
    }
}

impl<'a> Generator<'a> {
    /// Writes a directive with its statement, and returns whether it is a construct of its own.
    pub(crate) fn write_site(&mut self, site: &'a Site) -> bool {
        let Ok(index) =
            self.inner.binary_search_by_key(&site.tokens.start, |construct| construct.token)
        else {
            return false;
        };
        let outer = std::mem::replace(&mut self.site, site);
        self.form(&self.inner[index].form);
        self.site = outer;
        true
    }

    /// Runs `inside` where these are the constructs that the user's text holds.
    fn with_inner<T>(
        &mut self,
        constructs: &'a [Construct],
        inside: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let outer = std::mem::replace(&mut self.inner, constructs);
        let result = inside(self);
        self.inner = outer;
        result
    }

    fn form(&mut self, form: &'a Form) {
        match form {
            Form::Nothing | Form::Invalid(_) => {}
            Form::Declaration(all) => self.declare_listed(all),
            Form::Allocate { variables, allocation } => {
                self.allocate_directive(variables, allocation)
            }
            Form::Callback { offers, maps } => self.declare_callback(offers, maps),
            Form::Unreached(message) => {
                code!(self, "{{ _Static_assert(0, {}); }}", quoted(message))
            }
            Form::Message(directive) => self.error_directive(directive),
            Form::Executable(executable) => self.executable(executable),
            Form::Before { first, inner } => {
                let is_delimited = self.site.directive.kind() == DirectiveKind::BeginMetadirective;
                self.write(if is_delimited { "" } else { "{" });
                self.form(first);
                self.with_inner(inner, Self::copy_body);
                self.write(if is_delimited { "" } else { "}" });
            }
            Form::Choice(forms) => self.scoped(|this| {
                for (condition, form) in forms {
                    code!(
                        this,
                        "if ({})",
                        condition_code(condition, Asking::AtRunTime, &|value| this.value(value))
                    );
                    this.scoped(|this| this.form(form));
                    this.write("else");
                }
                this.write("__builtin_unreachable();");
            }),
            Form::ByDepth { depth, forms } => self.scoped(|this| {
                let tests: Vec<_> = forms
                    .iter()
                    .map(|(value, _)| format!("{} == {value}", this.value(depth)))
                    .collect();
                this.require(
                    &tests.join(" || "),
                    "this number of loops does not fit the nest, or its `sink` dependences",
                );
                forms.iter().zip(tests).for_each(|((_, form), test)| {
                    code!(this, "if constexpr ({test})");
                    this.form(form)
                })
            }),
        }
    }

    fn executable(&mut self, executable: &'a Executable) {
        let Executable { directive, step, inner, .. } = executable;
        let outer = std::mem::replace(&mut self.directive, directive);
        self.with_inner(inner, |this| {
            this.scoped(|this| {
                this.keep_function_names();
                if executable.is_plain_if_constant {
                    this.write("if (__builtin_is_constant_evaluated()) {");
                    this.copy_body();
                    this.open("} else {", "}");
                }
                // Clang crashes if a block asks for the type of such a copy.
                for subject in &executable.captured {
                    let named = this.named(subject);
                    let reference = this.define("auto &", "captured", &named.code);
                    this.open("{", "}");
                    code!(this, "auto &{} = {reference};", this.shadow(&named));
                }
                this.step(step)
            })
        });
        self.directive = outer;
    }

    pub(crate) fn step(&mut self, step: &'a Step) {
        match step {
            Step::Statement => self.copy_body(),
            Step::Target(target) => self.target(target),
            Step::Data { leaf, maps, sharing, addresses, waits_for_tasks } => {
                if let Some(request) = self.data_directive(leaf, maps) {
                    self.data_region(&request, sharing, addresses, *waits_for_tasks);
                }
            }
            Step::Teams { leaf, sharing, totals, inside } => {
                self.teams(leaf, sharing, totals, inside)
            }
            Step::Parallel { leaf, copied_in, sharing, is_cancellable, inside } => {
                self.parallel(leaf, copied_in, sharing, *is_cancellable, inside)
            }
            Step::Divided(division) => self.divide(division),
            Step::Shares { sharing, scope, inside } => {
                self.enter(DirectiveKind::Nothing);
                let shares = self.privatise(sharing);
                self.step(inside);
                self.reduce(&shares.reductions, *scope)
            }
            Step::Task(task) => self.task(task),
            Step::Single { leaf, sharing, copied_out, ends_region, gathers_team } => {
                self.gather_team_if(*gathers_team);
                self.single(sharing, copied_out);
                self.barrier_unless(if *ends_region {
                    Some("1".into())
                } else {
                    self.nowait(&leaf.clauses)
                })
            }
            Step::Scope { leaf, sharing, gathers_team } => {
                self.gather_team_if(*gathers_team);
                self.scope(leaf, sharing)
            }
            Step::Atomic { form, operation } => self.atomic(*form, operation),
            Step::Dispatch(plan) => self.dispatch(plan),
            Step::Transform(transform) => self.transform(transform),
            Step::Synchronising { leaf, receives, has_effect, inside } => {
                self.synchronising(leaf, receives, *has_effect, inside)
            }
        }
    }

    fn teams(&mut self, leaf: &Leaf, sharing: &Sharing, totals: &[Reduced], inside: &'a Step) {
        let clauses = &leaf.clauses;
        let (fewest, most) = team_bounds(clauses);
        let mut most = self.value_or(most, "0");
        let mut fewest = fewest.map_or(most.clone(), |fewest| self.value(fewest));
        if let Some(condition) = clause!(clauses, If.condition) {
            let condition =
                self.define("int", "condition", &format!("!!{}", self.value(condition)));
            [fewest, most] = [fewest, most].map(|count| format!("{condition} ? {count} : 1"));
        }
        let limit = self.value_or(clause!(clauses, ThreadLimit.limit), "0");
        self.start_league_totals(totals);
        let body = self.region(|this| {
            this.enter(DirectiveKind::Teams);
            let privates = this.privatise(sharing);
            this.step(inside);
            this.reduce(&privates.reductions, ReductionScope::League)
        });
        statement!(self, Marker::Teams, body, fewest, most, limit);
    }

    fn parallel(
        &mut self,
        leaf: &Leaf,
        copied_in: &[Subject],
        sharing: &Sharing,
        is_cancellable: bool,
        inside: &'a Step,
    ) {
        let copied_in: Vec<_> = copied_in.iter().map(|subject| self.named(subject)).collect();
        let primaries: Vec<_> = copied_in
            .iter()
            .map(|it| self.define("void *", "primary", &self.raw_address(&it.code)))
            .collect();
        let size = self.team_size(&leaf.clauses);
        let body = self.region(|this| {
            this.enter(DirectiveKind::Parallel);
            this.write(&size.at_start);
            for (primary, named) in primaries.iter().zip(&copied_in) {
                let from = format!("(*(__typeof__({}) *){primary})", named.code);
                let assignment = this.assignment(&named.variable, &named.code, &from);
                code!(this, "if ({primary} != {}) {assignment}", this.raw_address(&named.code));
            }
            let privates = this.privatise(sharing);
            if !copied_in.is_empty() || sharing.reads_original() {
                statement!(this, Marker::Barrier);
            }
            let end = this.fresh("end");
            this.frame().on_cancel = is_cancellable.then(|| format!("goto {end};"));
            this.frame().after_cancelled_barrier =
                is_cancellable.then(|| format!("goto {end}_after_barrier;"));
            this.scoped(|this| this.step(inside));
            if is_cancellable {
                // A thread that leaves from a barrier has met there those that were waiting here.
                code!(this, "{end}: {}; {end}_after_barrier:;", call!(Marker::CancelBarrier));
            }
            if sharing.has_task_reduction() {
                statement!(this, Marker::Barrier);
            }
            this.reduce(&privates.reductions, ReductionScope::Team)
        });
        self.write(&size.before_fork);
        let binding =
            clause!(leaf.clauses, ClauseKind::ProcBind { policy } => proc_bind_number(*policy));
        statement!(
            self,
            Marker::Parallel,
            body,
            size.condition,
            size.threads,
            binding.unwrap_or(0)
        );
    }

    fn team_size(&mut self, clauses: &[Clause]) -> TeamSize {
        let condition = clause!(clauses, If.condition);
        let given = clause!(clauses, ClauseKind::NumThreads { strict, count, nested } => (*strict, count, nested));
        let mut size = TeamSize {
            condition: format!("!!{}", self.value_or(condition, "1")),
            threads: self.value_or(given.map(|(_, count, _)| count), "0"),
            ..TeamSize::default()
        };
        let Some((is_strict, _, nested)) = given.filter(|it| it.0 || !it.2.is_empty()) else {
            return size;
        };
        size.condition = self.once("int", &size.condition, &mut Vec::new());
        size.threads = self.once("int", &size.threads, &mut Vec::new());
        let TeamSize { condition, threads, at_start, before_fork } = &mut size;
        let nested: Vec<_> =
            nested.iter().map(|count| self.define("int", "threads", &self.value(count))).collect();
        if let Some(next) = nested.first() {
            *at_start += &format!("__omp_set_num_threads({next});");
            let (counts, all) = (self.fresh("counts"), nested.join(", "));
            *before_fork = format!(
                "if (!{} && {condition}) {{ int {counts}[] = {{ {threads}, {all} }}; {}; }}",
                call!(Marker::IsDevice),
                call!(Marker::NestedThreads, nested.len() + 1, counts)
            );
        }
        if is_strict {
            let is_fatal =
                clause!(clauses, ClauseKind::Severity { level: SeverityLevel::Warning } => ())
                    .is_none();
            let usual =
                self.located("the team cannot have the size that `num_threads(strict:)` asks for");
            let message = self.value_or(clause!(clauses, Message.text), &usual);
            let (number, count) = (call!(Marker::ThreadNumber), call!(Marker::ThreadCount));
            let failure = call!(Marker::Error, message, u8::from(is_fatal));
            // The barrier keeps the other threads from starting before the program ends.
            *at_start += &format!(
                "if ({condition} && {count} != {threads}) {{ if (!{number}) {failure}; {}; }}",
                call!(Marker::Barrier)
            );
        }
        size
    }
}
