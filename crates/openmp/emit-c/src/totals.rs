//! Keeps the original of a reduction as it is, for initialisers that read `omp_orig`.
//!
//! Where copies may still be started after others have ended, they combine into a total on the heap. That
//! starts as any other copy does, and is combined into the original at the end.

use warpline_abi::markers::{Marker, ReductionScope};
use warpline_omp_plan::{Reduced, Sharing};

use crate::Generator;
use crate::callback::{COMBINE, INITIALIZE, Purpose};
use crate::conditions::is_device;
use crate::reduction::Reduction;

/// `omp_default_mem_alloc`
pub const DEFAULT_ALLOCATOR: u32 = 1;
/// A GPU's teams pass on plain numbers up to this size, and touch the original only when all have ended.
const MOST_PASSED_BYTES: u32 = 512;

pub struct Total {
    /// The list item as written.
    text: String,
    /// Code for the addresses of the original, and of what stands for it in combining.
    original: String,
    total: String,
}

/// The address that is redirected to what the initialisers of an item read. It is no object's own.
fn key_of_initial(item: &str) -> String {
    format!("(void *)~(unsigned long)({item})")
}

impl Generator<'_> {
    fn each_declared(
        &self,
        reduction: &Reduction,
        purpose: Purpose,
        to: &str,
        from: &str,
    ) -> String {
        let Reduction { plan, element, count, .. } = reduction;
        let operands = format!("({element} *){to} + __omp_each, ({element} *){from} + __omp_each");
        let call = self.call_declared(&plan.declared, element, purpose, &operands);
        format!(
            "for (unsigned long __omp_each = 0; __omp_each < {count}; __omp_each++) {{ {call}; }}"
        )
    }

    /// A statement that makes the variable `total` point to a new one.
    fn start_total(&self, reduction: &Reduction, total: &str) -> String {
        let Reduction { element, count, original, is_user_defined, .. } = reduction;
        let size = format!("{count} * sizeof({element})");
        let memory =
            call!(Marker::Allocate, format!("__alignof__({element})"), size, DEFAULT_ALLOCATOR);
        format!(
            "if ({is_user_defined}) {{ {total} = {memory}; {} }}",
            self.each_declared(reduction, INITIALIZE, total, original)
        )
    }

    /// A statement that combines a total into `to`, and releases it.
    pub(crate) fn end_total(&self, reduction: &Reduction, total: &str, to: &str) -> String {
        let Reduction { element, count, is_user_defined, .. } = reduction;
        let mut code = self.each_declared(reduction, COMBINE, to, total);
        if self.source.is_cxx() {
            code +=
                &format!("(void)__omp_destroyer<{element}>{{ ({element} *){total}, {count} }};");
        }
        format!(
            "if ({is_user_defined}) {{ {code} {}; }}",
            call!(Marker::Free, total, DEFAULT_ALLOCATOR)
        )
    }

    fn total_of(&self, plan: &Reduced) -> Option<&Total> {
        self.totals.iter().rfind(|it| plan.reads_original && it.text == plan.item.text)
    }

    /// The variables that point to what the item at `address` is combined into, and to what its initialiser
    /// reads. A task that joins a reduction takes both from the construct that began it.
    pub(crate) fn originals(
        &mut self,
        plan: &Reduced,
        address: &str,
        is_user_defined: &str,
    ) -> (String, String) {
        let redirected = call!(Marker::Redirected, address);
        if !plan.joins || !plan.reads_original {
            let original =
                self.define("void *", "original", if plan.joins { &redirected } else { address });
            return (original.clone(), original);
        }
        let [original, initial] = match self.total_of(plan) {
            Some(Total { original, total, .. }) => {
                [format!("{address} == {original} ? {total} : {redirected}"), original.clone()]
            }
            None => {
                let message = "on a GPU, a task whose initialiser reads `omp_orig` must stand in the function of its reduction";
                code!(
                    self,
                    "if ({is_user_defined} && {}) {};",
                    is_device(),
                    call!(Marker::Error, self.located(message), 1)
                );
                let key = key_of_initial(address);
                let found = call!(Marker::Redirected, key);
                [redirected, format!("{found} == {key} ? {address} : {found}")]
            }
        };
        (self.define("void *", "original", &original), self.define("void *", "initial", &initial))
    }

    /// Lets the tasks that list `listed` join a reduction. Returns the total that this has started for them.
    pub(crate) fn admit_tasks(
        &mut self,
        reduction: &Reduction,
        listed: &str,
        initial: &str,
    ) -> Option<String> {
        let Reduction { plan, original, .. } = reduction;
        let total = (plan.reads_original && !plan.joins).then(|| {
            let total = self.define("void *", "total", original);
            self.write(&self.start_total(reduction, &total));
            self.totals.push(Total {
                text: plan.item.text.clone(),
                original: original.clone(),
                total: total.clone(),
            });
            total
        });
        let mut places = vec![(listed.to_owned(), total.as_deref().unwrap_or(original))];
        places.extend(plan.reads_original.then(|| (key_of_initial(listed), initial)));
        for (from, to) in places {
            let note = self.fresh("note");
            let begin = call!(Marker::RedirectBegin, note, from, to);
            self.open(&format!("void *{note}[4]; {begin};"), &stated!(Marker::RedirectEnd, note));
        }
        total
    }

    /// Has the tasks of a group reduce straight into its items, even if those are another reduction's copies.
    pub(crate) fn receive_from_tasks(&mut self, received: &Sharing) {
        for plan in &received.reductions {
            let reduction = self.find_reduction(plan);
            let original = &reduction.original;
            if let Some(total) = self.admit_tasks(&reduction, original, original) {
                self.open("", &self.end_total(&reduction, &total, original));
            }
        }
    }

    /// Makes the totals of a league. On a GPU each team runs this, so the first makes them and the last ends
    /// them. For each, the launch has a pointer and a count in `tallies`.
    pub(crate) fn start_league_totals(&mut self, reductions: &[Reduced]) {
        self.league_totals.clear();
        for (index, plan) in reductions.iter().enumerate() {
            let reduction = self.find_reduction(plan);
            let (Reduction { original, element, is_user_defined, .. }, is_device) =
                (&reduction, is_device());
            let total = self.define("void *", "total", original);
            let end = self.end_total(&reduction, &total, original);
            self.open(
                &format!("if (!{is_device}) {}", self.start_total(&reduction, &total)),
                &format!("if (!{is_device}) {end}"),
            );
            let is_numeric = u8::from(plan.subject.variable.is_numeric_so_far);
            let is_shared = format!(
                "({is_user_defined} && (!{is_numeric} || sizeof({element}) > {MOST_PASSED_BYTES}))"
            );
            if let Some(tallies) = self.tallies.clone() {
                let (shared, count) =
                    (format!("{tallies}[{index}].total"), format!("{tallies}[{index}].count"));
                let start = format!(
                    "if (!{shared}) {} {total} = {shared};",
                    self.start_total(&reduction, &shared)
                );
                let end = format!("if (++{count} == __omp_get_num_teams()) {end}");
                let [start, end] = [start, end].map(|it| {
                    format!("if ({is_shared} && {is_device}) {{ {} }}", self.locked("totals", &it))
                });
                self.open(&start, &end);
            }
            self.league_totals.push((
                plan.item.text.clone(),
                format!("!{is_shared} && {is_device}"),
                total,
            ));
        }
    }

    /// Code for what a copy is combined into.
    pub(crate) fn destination(
        &self,
        Reduction { plan, original, .. }: &Reduction,
        scope: ReductionScope,
    ) -> String {
        let is_of_league = matches!(scope, ReductionScope::League | ReductionScope::LeagueThreads);
        let total = self.league_totals.iter().find(|it| is_of_league && it.0 == plan.item.text);
        total.map_or(original.clone(), |(_, is_unused, total)| {
            format!("{is_unused} ? {original} : {total}")
        })
    }
}
