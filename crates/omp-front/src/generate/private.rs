//! Private copies: declares and initialises them, and writes them back.

use warpline_abi::markers::Marker;
use warpline_abi::outline::Outline;
use warpline_diagnostics::Diagnostic;
use warpline_omp_syntax::{
    Clause, ClauseKind, Expr, ListItem, ReductionModifier, ReductionOperator,
};

use super::reduction::Reduction;
use super::sharing::Named;
use super::{Generated, Generator};
use crate::probe::Shape;

const PREDEFINED_ALLOCATORS: [&str; 8] = [
    "omp_default_mem_alloc",
    "omp_large_cap_mem_alloc",
    "omp_const_mem_alloc",
    "omp_high_bw_mem_alloc",
    "omp_low_lat_mem_alloc",
    "omp_cgroup_mem_alloc",
    "omp_pteam_mem_alloc",
    "omp_thread_mem_alloc",
];

pub fn is_predefined_allocator(allocator: &Expr) -> bool {
    PREDEFINED_ALLOCATORS.contains(&allocator.text.trim_matches(['(', ')', ' ']))
}

/// A variable whose value in each iteration follows from the iteration's number.
pub struct Progression {
    pub step: String,
    pub is_geometric: bool,
    /// The variable that holds its value before the loop.
    pub start: String,
}

pub struct Private {
    pub named: Named,
    /// The name of the copy.
    pub local: String,
    /// An lvalue for the original, if it is read or written.
    pub original: String,
    pub is_first: bool,
    pub is_last: bool,
    pub is_conditional: bool,
    pub progression: Option<Progression>,
    /// Whether the copy exists already, as a task's firstprivate variable.
    pub is_declared: bool,
    /// The variables behind `original` and `progression`, which a task must copy.
    pub state: Vec<String>,
}

/// What a construct's clauses make private.
#[derive(Default)]
pub struct Privates {
    pub variables: Vec<Private>,
    pub reductions: Vec<Reduction>,
}

impl Privates {
    /// Whether a thread could write an original while another is still reading it.
    pub fn reads_and_writes(&self) -> bool {
        self.variables.iter().any(|private| private.is_first && private.is_last)
    }

    fn entry(&mut self, named: Named) -> &mut Private {
        let known = self.variables.iter().position(|private| private.named.code == named.code);
        let index = known.unwrap_or_else(|| {
            self.variables.push(Private {
                named,
                local: String::new(),
                original: String::new(),
                is_first: false,
                is_last: false,
                is_conditional: false,
                progression: None,
                is_declared: false,
                state: Vec::new(),
            });
            self.variables.len() - 1
        });
        &mut self.variables[index]
    }
}

impl Generator<'_> {
    /// Gives the current frame the copies that the clauses ask for.
    pub(super) fn privatise(&mut self, clauses: &[Clause]) -> Generated<Privates> {
        let mut privates = self.find_originals(clauses)?;
        self.declare_copies(&mut privates, clauses)?;
        Ok(privates)
    }

    /// A list item of an implied clause may be mentioned only in the statement.
    pub(super) fn resolve_listed(&self, clause: &Clause, item: &ListItem) -> Generated<Named> {
        let uses = self.facts.references_in(&self.site.body).iter();
        let mut uses = uses.filter(|used| clause.implied && used.spelling == item.text);
        let is_outer = |id| !self.site.body.contains(&self.facts.variable(id).declared_at);
        match uses.find(|used| is_outer(used.variable)) {
            Some(used) => Ok(self.named(used)),
            None => self.resolve_whole(item),
        }
    }

    /// Evaluates all that must still see the original variables.
    pub(super) fn find_originals(&mut self, clauses: &[Clause]) -> Generated<Privates> {
        let mut privates = Privates::default();
        for clause in clauses {
            for item in clause.kind.items() {
                self.note_item(&mut privates, clause, item)?;
            }
        }
        // A constant needs no copy, and one would no longer be a constant expression.
        privates.variables.retain(|private| {
            let variable = &private.named.variable;
            !(variable.is_const
                && private.is_first
                && (variable.is_plain_old_data || variable.is_constant))
        });
        for private in
            privates.variables.iter_mut().filter(|private| private.is_first || private.is_last)
        {
            let code = &private.named.code;
            let pointer =
                self.define(&format!("__typeof__({code}) *"), "original", &self.address(code));
            private.original = format!("(*{pointer})");
            private.state.push(pointer);
            private.state.extend(
                private.progression.iter().flat_map(|each| [each.step.clone(), each.start.clone()]),
            );
        }
        Ok(privates)
    }

    fn note_item(
        &mut self,
        privates: &mut Privates,
        clause: &Clause,
        item: &ListItem,
    ) -> Generated {
        let (is_first, is_last) = match &clause.kind {
            ClauseKind::Private { .. } => (false, false),
            ClauseKind::Firstprivate { .. } => (true, false),
            ClauseKind::Lastprivate { .. } => (false, true),
            ClauseKind::Linear { .. } | ClauseKind::Induction { .. } => (true, true),
            ClauseKind::Reduction { operator, .. } | ClauseKind::InReduction { operator, .. } => {
                if !privates.reductions.iter().any(|known| known.text == item.text) {
                    let is_of_tasks = matches!(
                        clause.kind,
                        ClauseKind::InReduction { .. }
                            | ClauseKind::Reduction { modifier: ReductionModifier::Task, .. }
                    );
                    let is_member = matches!(clause.kind, ClauseKind::InReduction { .. });
                    privates.reductions.push(self.find_reduction(
                        item,
                        operator,
                        is_of_tasks,
                        is_member,
                    )?);
                }
                return Ok(());
            }
            _ => return Ok(()),
        };
        let named = self.resolve_listed(clause, item)?;
        if named.variable.is_const && (is_last || !is_first) {
            let message =
                format!("`{}` is const, so it cannot be `{}`", item.text, clause.name().spelling());
            return Err(Diagnostic::error(message).at(item.span));
        }
        let progression = match &clause.kind {
            ClauseKind::Linear { step, .. } => Some((self.value_or(step.as_ref(), "1"), false)),
            ClauseKind::Induction { step, operator: ReductionOperator::Add, .. } => {
                Some((self.value(step), false))
            }
            ClauseKind::Induction { step, operator: ReductionOperator::Multiply, .. } => {
                Some((self.value(step), true))
            }
            ClauseKind::Induction { .. } => {
                return Err(
                    Diagnostic::error("`induction` supports only `+` and `*`").at(clause.span)
                );
            }
            _ => None,
        };
        let progression = progression.map(|(step, is_geometric)| Progression {
            step: self.define("__auto_type", "step", &format!("+{step}")),
            is_geometric,
            start: self.define(&self.unqualified_type(&named.code), "start", &named.code),
        });
        let private = privates.entry(named);
        private.is_first |= is_first;
        private.is_last |= is_last;
        private.is_conditional |=
            matches!(clause.kind, ClauseKind::Lastprivate { conditional: true, .. });
        private.progression = progression.or(private.progression.take());
        Ok(())
    }

    pub(super) fn declare_copies(
        &mut self,
        privates: &mut Privates,
        clauses: &[Clause],
    ) -> Generated {
        self.open("{", "}");
        for private in &mut privates.variables {
            let Private { named, original, .. } = &private;
            if private.is_declared {
                private.local = self.code_for(&named.spelling);
                continue;
            }
            let local = self.shadow(named);
            let code = &named.code;
            let is_assigned = named.variable.is_array()
                || !self.source.is_cxx() && named.variable.shape() == Shape::Class;
            if !private.is_first {
                code!(self, "__typeof__({code}) {local};");
            } else if is_assigned {
                code!(self, "__typeof__({code}) {local};");
                self.write(&self.assignment(&named.variable, &local, original));
            } else if self.source.is_cxx() {
                code!(self, "__typeof__({code}) {local}({original});");
            } else {
                code!(self, "__typeof__({code}) {local} = {original};");
            }
            self.apply_allocate_clause(clauses, named, &local)?;
            private.local = local;
        }
        privates
            .reductions
            .iter_mut()
            .try_for_each(|reduction| self.declare_reduction_copy(reduction))
    }

    pub(super) fn apply_allocate_clause(
        &mut self,
        clauses: &[Clause],
        named: &Named,
        local: &str,
    ) -> Generated {
        for clause in clauses {
            if let ClauseKind::Allocate { allocator, alignment, items } = &clause.kind
                && items.iter().any(|item| item.text == named.spelling)
            {
                self.allocate(named, local, allocator.as_ref(), alignment.as_ref())?;
            }
        }
        Ok(())
    }

    /// Moves a local, which has just been declared, to an allocator's memory.
    pub(super) fn allocate(
        &mut self,
        named: &Named,
        local: &str,
        allocator: Option<&Expr>,
        alignment: Option<&Expr>,
    ) -> Generated {
        let address = self.raw_address(local);
        let alignment = self.value_or(alignment, &format!("__alignof__({local})"));
        let Some(allocator) = allocator.filter(|allocator| !is_predefined_allocator(allocator))
        else {
            statement!(self, Outline::Align, address, alignment);
            if let Some(allocator) = allocator {
                statement!(
                    self,
                    Marker::Place,
                    address,
                    format!("(unsigned long){}", self.value(allocator))
                );
            }
            return Ok(());
        };
        if named.variable.is_reference
            || named.variable.shape() == Shape::Class && !named.variable.is_plain_old_data
        {
            let message = format!(
                "`{}` is no plain data, so it can only have a predefined allocator",
                named.spelling
            );
            return Err(Diagnostic::error(message).at(allocator.span));
        }
        let handle = self.define(
            "unsigned long",
            "allocator",
            &format!("(unsigned long){}", self.value(allocator)),
        );
        let memory = call!(Marker::Allocate, alignment, format!("sizeof({local})"), handle);
        let owner = "__attribute__((cleanup(__omp_release))) struct __omp_allocation";
        let allocation = self.define(owner, "allocation", &format!("{{ {memory}, {handle} }}"));
        code!(self, "__builtin_memcpy({allocation}.memory, {address}, sizeof({local}));");
        statement!(self, Outline::Alias, address, format!("{allocation}.memory"));
        Ok(())
    }

    /// Sets each `linear` or `induction` variable to its value after `iterations` iterations.
    pub(super) fn advance(&mut self, privates: &Privates, iterations: &str) {
        for Private { local, progression, .. } in &privates.variables {
            match progression {
                Some(Progression { step, start, is_geometric: false }) => {
                    code!(self, "{local} = {start} + (long)({iterations}) * {step};");
                }
                Some(Progression { step, start, is_geometric: true }) => {
                    let (power, rest) = (self.fresh("power"), self.fresh("rest"));
                    code!(
                        self,
                        "{local} = {start}; __typeof__({start} * {step}) {power} = {step};"
                    );
                    code!(
                        self,
                        "for (unsigned long {rest} = {iterations}; {rest}; {rest} /= 2) {{"
                    );
                    code!(
                        self,
                        "if ({rest} % 2) {local} *= {power}; if ({rest} > 1) {power} *= {power}; }}"
                    );
                }
                None => {}
            }
        }
    }

    /// Writes the unconditional `lastprivate` and `linear` copies to their originals.
    pub(super) fn write_back(&mut self, privates: &Privates) {
        for private in
            privates.variables.iter().filter(|private| private.is_last && !private.is_conditional)
        {
            self.write(&self.assignment(
                &private.named.variable,
                &private.original,
                &private.local,
            ));
        }
    }
}
