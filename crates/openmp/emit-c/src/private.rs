//! Private copies: declares and initialises them, and writes them back.

use warpline_abi::markers::{Marker, ReductionScope};
use warpline_c_facts::Shape;
use warpline_omp_plan::{self as plan, Allocation, Categories, Sharing, Subject};

use crate::Generator;
use crate::conditions::is_of;
use crate::induction::Progression;
use crate::names::Named;
use crate::reduction::Reduction;
use crate::types::{alignment_of, declaration_like};

pub struct Private {
    pub plan: plan::Private,
    pub named: Named,
    /// The name of the copy.
    pub local: String,
    /// An lvalue for the original, if it is read or written.
    pub original: String,
    pub progression: Option<Progression>,
    /// The variables behind `original` and `progression`, which a task must copy.
    pub state: Vec<String>,
}

/// The code for a [`Sharing`].
#[derive(Default)]
pub struct Privates {
    pub variables: Vec<Private>,
    pub reductions: Vec<Reduction>,
}

impl Generator<'_> {
    pub(crate) fn privatise(&mut self, sharing: &Sharing) -> Privates {
        let mut privates = self.find_originals(sharing);
        self.declare_copies(&mut privates);
        privates
    }

    /// The same for a construct that a team shares. Where each thread has its own original, the team reduces
    /// into one total. This also returns the reductions from those totals, for [`Self::share_totals`].
    pub(crate) fn privatise_in_team(&mut self, sharing: &Sharing) -> (Privates, Vec<Reduction>) {
        let mut of_private = sharing.reductions_where(|each| each.has_private_original);
        of_private
            .reductions
            .iter_mut()
            .for_each(|each| (each.is_of_tasks, each.allocation) = (false, None));
        let mut totals = self.privatise(&of_private).reductions;
        let mut privates = self.find_originals(sharing);
        for total in &mut totals {
            let first =
                call!(Marker::Broadcast, total.copy, format!("!{}", call!(Marker::ThreadNumber)));
            total.copy = self.define("void *", "total", &first);
            statement!(self, Marker::Barrier);
            for share in privates
                .reductions
                .iter()
                .filter(|share| share.plan.item.text == total.plan.item.text)
            {
                code!(self, "{} = {};", share.original, total.copy);
            }
        }
        self.declare_copies(&mut privates);
        (privates, totals)
    }

    pub(crate) fn share_totals(&mut self, totals: &[Reduction]) {
        if !totals.is_empty() {
            statement!(self, Marker::Barrier);
            self.reduce(totals, ReductionScope::Thread);
            statement!(self, Marker::Barrier);
        }
    }

    /// Evaluates all that must still see the original variables.
    pub(crate) fn find_originals(&mut self, sharing: &Sharing) -> Privates {
        let mut variables = Vec::new();
        for plan in sharing.privates.iter().cloned() {
            let named = self.named(&plan.subject);
            let progression = plan.progression.as_ref().map(|it| self.progression(it, &named));
            let (mut original, mut state) = (String::new(), Vec::new());
            if named.variable.is_bit_field {
                original = format!("({})", named.code);
            } else if plan.is_first || plan.is_last || plan.only != Categories::ALL {
                // A lambda's own copy of a variable is const, though `__typeof__` does not say so.
                let pointer = format!("__typeof__({}) *", named.code);
                state.push(self.define(
                    &pointer,
                    "original",
                    &format!("({pointer}){}", self.address(&named.code)),
                ));
                original = format!("(*{})", state[0]);
            }
            state.extend(
                progression.iter().flat_map(|each| [each.step.clone(), each.start.clone()]),
            );
            variables.push(Private {
                plan,
                named,
                local: String::new(),
                original,
                progression,
                state,
            });
        }
        let reductions = sharing.reductions.iter().map(|each| self.find_reduction(each));
        Privates { variables, reductions: reductions.collect() }
    }

    pub(crate) fn declare_copies(&mut self, privates: &mut Privates) {
        self.open("{", "}");
        for Private { plan, named, local, original, .. } in &mut privates.variables {
            if plan.has_arrived {
                *local = self.code_of(named.id, &named.spelling);
            } else if plan.only == Categories::ALL {
                *local = self.shadow(named);
                self.declare_copy(
                    named,
                    local,
                    plan.is_first.then_some(&**original),
                    plan.allocation.as_ref(),
                );
                if plan.is_first && !plan.is_last {
                    self.note_copy(named, [Some(local), Some(original)], true);
                }
            } else {
                let holder = self.hold(original, plan.only, plan.is_first);
                *local = self.declare_held(named, &holder);
            }
        }
        privates.reductions.iter_mut().for_each(|reduction| self.declare_reduction_copy(reduction))
    }

    /// Defines an object that holds a copy of a variable in some instances, and its address in the others.
    pub(crate) fn hold(&mut self, variable: &str, copied: Categories, is_first: bool) -> String {
        let is_copied = is_of(variable, copied);
        self.define(
            "auto",
            "holder",
            &format!("__omp_hold({variable}, __omp_is<{is_copied}>(), __omp_is<{is_first}>())"),
        )
    }

    /// Makes a variable mean what its holder has, and returns the local for that.
    pub(crate) fn declare_held(&mut self, named: &Named, holder: &str) -> String {
        self.open("{", "}");
        let local = self.shadow(named);
        self.declare_at(&local, &named.code, &named.variable, &format!("{holder}.address()"));
        local
    }

    /// Declares a variable's copy, with the value of `original` if there is one.
    fn declare_copy(
        &mut self,
        named: &Named,
        local: &str,
        original: Option<&str>,
        placement: Option<&Allocation>,
    ) {
        let Named { code, variable, .. } = named;
        let (declaration, is_cxx) = (declaration_like(named, local), self.source.is_cxx());
        let may_be_array = variable.is_array()
            || variable.instances.iter().any(|&id| self.facts.variable(id).is_array());
        let (initialiser, is_assigned) = match original {
            None => (String::new(), false),
            Some(original)
                if is_cxx && may_be_array && (variable.is_const || !variable.is_plain_old_data) =>
            {
                let rank = variable.rank_after(0);
                let (element, buffer) = (self.element_type(code, rank), self.fresh("buffer"));
                let storage =
                    format!("alignas({}) char {buffer}[sizeof({code})];", alignment_of(named));
                self.declare_placed(&storage, &buffer, None, placement);
                let count = format!("sizeof({code}) / sizeof({element})");
                code!(
                    self,
                    "__omp_copy_construct({buffer}, {}, {count});",
                    self.first_element(&(original.to_owned() + &"[0]".repeat(rank)))
                );
                self.destroy_at_end(&element, &buffer, &count);
                return self.declare_at(local, code, variable, &buffer);
            }
            Some(_) if variable.is_array() || !is_cxx && variable.shape() == Shape::Class => {
                (String::new(), true)
            }
            Some(original) if is_cxx => (format!("({original})"), false),
            Some(original) => (format!(" = {original}"), false),
        };
        self.declare_placed(
            &format!("{declaration}{initialiser};"),
            local,
            Some(variable),
            placement,
        );
        if let Some(original) = original.filter(|_| is_assigned) {
            self.write(&self.assignment(variable, local, original));
        }
    }

    /// Gives a block its own copies of some constants, which stay constant expressions.
    pub(crate) fn redeclare_constants(&mut self, constants: &[Subject]) {
        let constants: Vec<_> = constants.iter().map(|subject| self.named(subject)).collect();
        let type_of = |named: &Named| {
            if named.variable.is_constexpr { "constexpr auto" } else { "const auto" }
        };
        let values: Vec<_> = constants
            .iter()
            .map(|named| self.define(type_of(named), "constant", &named.code))
            .collect();
        self.open("{", "}");
        for (named, value) in constants.iter().zip(values) {
            let local = self.shadow(named);
            code!(self, "{} {local} = {value};", type_of(named));
        }
    }

    /// Writes the unconditional `lastprivate` and `linear` copies to their originals.
    pub(crate) fn write_back(&mut self, privates: &Privates) {
        for private in
            privates.variables.iter().filter(|it| it.plan.is_last && it.plan.conditional.is_none())
        {
            self.write(&self.assignment(
                &private.named.variable,
                &private.original,
                &private.local,
            ));
        }
    }
}
