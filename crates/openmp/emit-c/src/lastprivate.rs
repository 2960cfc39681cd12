//! The values that variables have after a divided loop.

use warpline_abi::markers::Marker;
use warpline_abi::outline::Outline;
use warpline_c_facts::Usage;
use warpline_omp_plan::Conditional;
use warpline_omp_syntax::text::Tokens;

use crate::Generator;
use crate::induction::Tally;
use crate::nest::Nest;
use crate::private::{Private, Privates};

/// The variable in which a thread notes the latest iteration that assigned its copy, counted from 1.
pub struct Stamp<'p> {
    private: &'p Private,
    plan: &'p Conditional,
    name: String,
}

impl Generator<'_> {
    /// Gives the `lastprivate` originals the values that they would have after a serial loop.
    pub(crate) fn finish_last_iteration(
        &mut self,
        nest: &Nest,
        privates: &Privates,
        tally: Option<&Tally>,
    ) {
        self.advance(nest, privates, tally, &nest.total());
        for (counter, last) in &nest.outer_counters {
            if let Some(private) =
                privates.variables.iter().find(|private| private.named.id == counter.id)
            {
                code!(self, "{} = {last};", private.local);
            }
        }
        self.write_back(privates);
    }

    /// A variable with the number of the last iteration that is not skipped.
    pub(crate) fn last_real_iteration(&mut self, nest: &Nest) -> String {
        let (last, number) = (self.define("long", "last_number", "-1"), self.fresh("number"));
        code!(
            self,
            "for (long {number} = {} - 1; {number} >= 0 && {last} < 0; {number}--)",
            nest.total()
        );
        code!(
            self,
            "{{ {} {} {last} = {number}; }}{}",
            nest.counters_at(&number),
            nest.prologue.join(" "),
            "}".repeat(nest.prologue.len())
        );
        last
    }

    /// Makes each assignment of a `lastprivate(conditional:)` variable by its name note its iteration.
    pub(crate) fn stamp_assignments<'p>(
        &mut self,
        privates: &'p Privates,
        number: &str,
    ) -> Vec<Stamp<'p>> {
        let mut stamps = Vec::new();
        for private in &privates.variables {
            let Some(plan) = &private.plan.conditional else { continue };
            let name = self.define("long", "stamp", "0");
            for tokens in &plan.assignments {
                self.edit(
                    tokens.clone(),
                    format!("(*({name} = {number} + 1, &{}))", private.local),
                );
            }
            stamps.push(Stamp { private, plan, name });
        }
        stamps
    }

    /// For a statement that is not copied but written anew: notes the assignment of a location when a
    /// condition holds, if that is a `lastprivate(conditional:)` variable.
    pub(crate) fn stamp_if(&mut self, condition: &str, location: &Tokens) {
        let Some(named) = self.facts.reference_at(location.start) else { return };
        let uses = self.facts.uses_of(named.variable, &self.site.body);
        let mut assignments = uses.filter(|used| used.usage == Usage::Written);
        if let Some(stamped) = assignments.find_map(|used| self.edits.get(&used.token())) {
            code!(self, "if ({condition}) (void)&{};", stamped.replacement);
        }
    }

    /// Makes an iteration note the assignments through a variable's address too. In code that this unit
    /// cannot see, only a new value tells of one, which is enough if the loop `may_be_serial`.
    pub(crate) fn watch_assignments(
        &mut self,
        stamps: &[Stamp],
        number: &str,
        may_be_serial: bool,
    ) {
        for Stamp { private: Private { local, .. }, name, .. } in
            stamps.iter().filter(|it| it.plan.is_watched)
        {
            let (before, address) = (self.fresh("before"), self.raw_address(local));
            self.open(
                &format!("char {before}[sizeof({local})]; __builtin_memcpy({before}, {address}, sizeof {before});"),
                &format!("for (unsigned __omp_at = 0; __omp_at < sizeof {before}; __omp_at++) \
                          if ({before}[__omp_at] != ((char *){address})[__omp_at]) {name} = {number} + 1;"),
            );
            statement!(
                self,
                Outline::Watch,
                address,
                format!("&{name}"),
                format!("{number} + 1"),
                u8::from(may_be_serial),
                format!("sizeof({local})")
            );
        }
    }

    /// The thread that assigned in the latest iteration gives the original its value.
    pub(crate) fn write_back_latest(&mut self, stamps: &[Stamp], is_shared_by_team: bool) {
        for Stamp { private, plan, name: stamp } in stamps {
            // The statement may be written again, for another choice of a metadirective.
            plan.assignments.iter().for_each(|tokens| drop(self.edits.remove(&tokens.start)));
            let assignment = format!("{} = {};", private.original, private.local);
            if !is_shared_by_team {
                code!(self, "if ({stamp}) {assignment}");
                continue;
            }
            let own = self.define("long", "latest", "0");
            let first = call!(
                Marker::Broadcast,
                format!("&{own}"),
                format!("!{}", call!(Marker::ThreadNumber))
            );
            let latest = self.define("long *", "latest", &format!("(long *){first}"));
            code!(
                self,
                "{}",
                self.locked(
                    "lastprivate",
                    &format!("if ({stamp} > *{latest}) {{ *{latest} = {stamp}; {assignment} }}")
                )
            );
            statement!(self, Marker::Barrier);
        }
    }
}
