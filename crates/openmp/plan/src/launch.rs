//! A target region's launch: what the host evaluates for it, and what it can tell the runtime of its size.

use warpline_c_facts::{Expression, ExpressionKind, Shape, Storage, VariableId};
use warpline_diagnostics::Diagnostic;
use warpline_omp_syntax::text::{Site, Tokens};
use warpline_omp_syntax::{
    Association, ClauseKind, ClauseName, DeviceModifier, Directive, DirectiveKind, Expr, Leaf,
    split,
};

use crate::mapping::is_for_the_host;
use crate::metadirective::user_conditions;
use crate::planner::Planner;
use crate::sharing::named;
use crate::{Condition, Kernel, Loops, Planned, Sharing, Step};

#[derive(Debug)]
pub struct Target {
    pub leaf: Leaf,
    /// With `in_reduction`, the region reduces into copies on the host, which then join the reduction.
    pub joined: Sharing,
    /// Absent for `device(ancestor: 1)`, which device code asks the host to run.
    pub launch: Option<Launch>,
    pub kernel: Kernel,
    pub inside: Step,
}

#[derive(Debug)]
pub struct Launch {
    /// The clause expressions that the host evaluates, once, and whether each is a condition.
    pub values: Vec<(Expr, bool)>,
    /// The region's `teams`, under the condition that it is chosen on a device. A metadirective may give
    /// several, and choices that have none.
    pub teams: Vec<(Condition, Option<Leaf>)>,
    /// The `num_threads` of all its parallel regions, if each has one that the host can know.
    pub threads: Vec<Expr>,
    /// The loops that are all of the region, if the host can count them.
    pub loops: Option<Loops>,
}

fn ancestor(directive: &Directive) -> Option<&Expr> {
    clause!(directive.clauses, ClauseKind::Device { modifier: DeviceModifier::Ancestor, device } => device)
}

pub fn is_reverse(directive: &Directive) -> bool {
    ancestor(directive).is_some()
}

impl<'a> Planner<'a, '_> {
    pub fn target(&mut self, leaf: &Leaf, inner: &[Leaf]) -> Planned<Step> {
        let mut leaf = leaf.clone();
        let (mut joined, mut launch) = (Sharing::default(), None);
        if is_reverse(&self.directive) {
            self.check_reverse_offload()?;
            self.keep_to_devices_variables(&mut leaf);
        } else {
            self.check_outside_target(&leaf)?;
            self.enter(DirectiveKind::Nothing);
            joined = self.privatise(&named(&leaf.clauses, &[ClauseName::InReduction]))?;
            launch = Some(self.launch(&leaf, inner));
        }
        let kernel = self.kernel(&leaf, inner)?;
        Ok(Step::Target(Box::new(Target {
            leaf,
            joined,
            launch,
            kernel,
            inside: self.leaves(inner)?,
        })))
    }

    fn launch(&mut self, leaf: &Leaf, inner: &[Leaf]) -> Launch {
        let first_teams =
            |leaves: &[Leaf]| leaves.first().filter(|it| it.kind == DirectiveKind::Teams).cloned();
        let nested = self.sole_construct(self.site).filter(|_| inner.is_empty());
        let mut teams = vec![(Condition::Always, first_teams(inner))];
        if let Some(site) = nested {
            let choices = self.choices(
                &site.directive,
                &[self.constructs(), vec![DirectiveKind::Target]].concat(),
            );
            teams = choices
                .into_iter()
                .map(|(condition, it)| (condition, it.and_then(|it| first_teams(&split(it)))))
                .collect();
        }
        if teams.iter().all(|(_, teams)| teams.is_none()) {
            teams.clear();
        }
        let mut values: Vec<(&Expr, bool)> = Vec::new();
        let leaves =
            [leaf].into_iter().chain(inner).chain(teams.iter().flat_map(|(_, teams)| teams));
        for clause in leaves.flat_map(|leaf| &leaf.clauses).filter(|it| is_for_the_host(it)) {
            values.extend(
                clause
                    .kind
                    .operands()
                    .into_iter()
                    .map(|(_, it)| (it, clause.name() == ClauseName::If)),
            );
        }
        // The launch and the kernel must agree on a metadirective's choice.
        let conditions = nested
            .into_iter()
            .filter(|_| !teams.is_empty())
            .flat_map(|site| user_conditions(&site.directive));
        values.extend(conditions.map(|condition| (condition, true)));
        values.retain(|(value, _)| {
            let is_new = value.literal().is_none() && !self.evaluated.contains(&value.span.start);
            self.evaluated.push(value.span.start);
            is_new
        });
        let values =
            values.into_iter().map(|(value, is_condition)| (value.clone(), is_condition)).collect();
        Launch {
            values,
            teams,
            threads: self.thread_counts(inner).unwrap_or_default(),
            loops: self.countable_loops(),
        }
    }

    /// The construct that is all of a site's statement.
    fn sole_construct(&self, site: &Site) -> Option<&'a Site> {
        match &self.unit.statements(site.body.clone())[..] {
            [only] => self.sites.starting_at(only.start),
            _ => None,
        }
    }

    fn thread_counts(&self, inner: &[Leaf]) -> Option<Vec<Expr>> {
        if let Some(parallel) = inner.iter().find(|leaf| leaf.kind == DirectiveKind::Parallel) {
            return Some(vec![clause!(parallel.clauses, NumThreads.count)?.clone()]);
        }
        let body = &self.site.body;
        let known = |site: &Site| {
            let count = clause!(site.directive.clauses, NumThreads.count)?;
            if let Some(value) = self.unit.value(count) {
                return Some(Expr { text: value.to_string(), span: count.span });
            }
            let is_fixed = |id| self.is_on_host(id) && !self.unit.may_change(id, body);
            let is_known = self.is_arithmetic(self.unit.mention(count)?, &is_fixed, false);
            (is_known && !self.unit.declares_word_of(body, &count.text)).then(|| count.clone())
        };
        let forks = self
            .sites
            .within(body)
            .iter()
            .filter(|site| site.directive.leaves.contains(&DirectiveKind::Parallel));
        forks.map(known).collect()
    }

    fn countable_loops(&mut self) -> Option<Loops> {
        use DirectiveKind::{Distribute, For, Loop, Parallel, Target, Teams};
        let (mut site, mut directive) = (self.site, &self.directive);
        while directive.association() != Association::Loop {
            directive
                .leaves
                .iter()
                .all(|kind| matches!(kind, Target | Teams | Parallel))
                .then_some(())?;
            site = self.sole_construct(site)?;
            directive = &site.directive;
        }
        directive.leaves.iter().any(|kind| matches!(kind, Distribute | For | Loop)).then_some(())?;
        let (depth, _) = self.depths(directive).ok()?;
        // Any fault in the loops is reported when their own construct is planned.
        let warnings = self.diagnostics.len();
        let loops = self.scoped(|this| this.loops(site.body.clone(), depth)).ok();
        self.diagnostics.truncate(warnings);
        let levels = loops.as_ref()?.plain_levels()?;
        let heads: Tokens = site.body.start..levels.last()?.tokens.end;
        let is_known =
            |id| heads.contains(&self.facts.variable(id).declared_at) || self.is_on_host(id);
        let is_countable = |level: &&crate::Loop| {
            let crate::Head::Counted(counted) = &level.head else { return false };
            let mut parts = counted.expressions.iter().map(|&id| self.facts.expression(id));
            counted.counter.variable.shape() != Shape::Class
                && parts.all(|part| self.is_arithmetic(part, &is_known, false))
        };
        let are_countable = levels.iter().all(is_countable);
        loops.filter(|_| are_countable)
    }

    /// Whether the host can read a variable that the current region uses.
    fn is_on_host(&self, id: VariableId) -> bool {
        let variable = self.facts.variable(id);
        let is_moved = |frame: &crate::planner::Frame| {
            frame.kind == DirectiveKind::TargetData && frame.private.contains_key(&id)
        };
        !self.site.body.contains(&variable.declared_at)
            && !variable.is_reference
            && !self.frames.iter().any(is_moved)
            && self.directive.clause(ClauseName::HasDeviceAddr).is_none()
    }

    /// Whether an expression only computes with constants and with variables that pass a test. It calls
    /// nothing, follows no pointer, and divides only by a constant unless it `may_fail`.
    fn is_arithmetic(
        &self,
        expression: &Expression,
        is_known: &dyn Fn(VariableId) -> bool,
        may_fail: bool,
    ) -> bool {
        let mut operands = expression.operands.iter().map(|&id| self.facts.expression(id));
        let is_plain = match (expression.kind, expression.operator.as_str()) {
            _ if expression.value.is_some() => return true,
            (ExpressionKind::Variable, _) => expression.variable.is_some_and(is_known),
            (
                ExpressionKind::Constant | ExpressionKind::DependentName | ExpressionKind::Member,
                _,
            ) => true,
            _ if operands.clone().any(|operand| operand.shape == Shape::Class) => false,
            (ExpressionKind::Cast | ExpressionKind::Conditional, _) => true,
            (ExpressionKind::Prefix, operator) => matches!(operator, "+" | "-" | "~" | "!"),
            (ExpressionKind::Binary, "/" | "%") => {
                let divisor = self.facts.expression(expression.operands[1]);
                may_fail
                    || divisor
                        .value
                        .map_or(divisor.kind == ExpressionKind::Constant, |value| value > 0)
            }
            (ExpressionKind::Binary, operator) => {
                let assigns =
                    operator.ends_with('=') && !matches!(operator, "==" | "!=" | "<=" | ">=");
                !assigns && !matches!(operator, ".*" | "->*")
            }
            (ExpressionKind::Postfix | ExpressionKind::Call | ExpressionKind::Other, _) => false,
        };
        is_plain && operands.all(|operand| self.is_arithmetic(operand, is_known, may_fail))
    }

    /// Whether the current directive's `if` or `num_threads` may have another value in each team.
    pub fn team_sizes_may_differ(&self) -> bool {
        let region = self
            .frames
            .iter()
            .find(|frame| matches!(frame.kind, DirectiveKind::Target | DirectiveKind::Teams));
        let region = region.and_then(|frame| self.sites.starting_at(frame.start));
        let is_uniform = |id| {
            let is_outside =
                |site: &Site| !site.body.contains(&self.facts.variable(id).declared_at);
            region.is_some_and(|site| is_outside(site) && !self.unit.may_change(id, &site.body))
        };
        self.directive.clauses.iter().any(|clause| match &clause.kind {
            ClauseKind::If { condition: value } | ClauseKind::NumThreads { count: value, .. } => {
                !self.evaluated.contains(&value.span.start)
                    && !self
                        .unit
                        .mention(value)
                        .is_some_and(|it| self.is_arithmetic(it, &is_uniform, true))
            }
            _ => false,
        })
    }

    /// The calling thread waits for a reverse region, as it does for any task on a device. A variable for
    /// which device code has no name is present on the host as it is.
    fn keep_to_devices_variables(&self, leaf: &mut Leaf) {
        let is_only_the_hosts = |id| {
            self.facts.variable(id).storage == Storage::Static
                && !self.is_privatised(id)
                && !self.declared.is_on_device(id)
        };
        leaf.clauses.retain(|clause| clause.name() != ClauseName::Nowait);
        for clause in &mut leaf.clauses {
            if let ClauseKind::Map { modifiers, items, .. } = &mut clause.kind
                && !modifiers.always
            {
                items.retain(|item| !self.root_id(item).is_some_and(is_only_the_hosts));
            }
        }
    }

    fn check_reverse_offload(&self) -> Planned {
        use ClauseName::*;
        let required = |name| self.declared.requirements.contains(&name);
        let allowed = [Device, Firstprivate, Private, Defaultmap, Map, Nowait];
        let makes_region = |site: &&Site| site.directive.kind().makes_region();
        let no_construct = "a region with `device(ancestor: 1)` can hold no OpenMP construct";
        Err(if !required(ReverseOffload) {
            let help = "add `#pragma omp requires reverse_offload` at the top of the file";
            self.error("`device(ancestor: 1)` needs `reverse_offload`").help(help)
        } else if required(UnifiedSharedMemory) || required(SelfMaps) {
            self.error("reverse offload is not supported with `unified_shared_memory`")
        } else if let Some(other) =
            ancestor(&self.directive).filter(|it| it.literal().is_some_and(|n| n != 1))
        {
            error_at!(other.span, "a device's only ancestor is 1")
        } else if let Some(clause) =
            self.directive.clauses.iter().find(|it| !allowed.contains(&it.name()))
        {
            error_at!(
                clause.span,
                "`{}` cannot stand with `device(ancestor: 1)`",
                clause.name().spelling()
            )
        } else if self.directive.leaves.len() > 1 {
            self.error(no_construct)
        } else if let Some(inner) = self.sites.within(&self.site.body).iter().find(makes_region) {
            let error = Diagnostic::error(no_construct).at(inner.directive.span);
            error.label(self.directive.span, "it starts here")
        } else {
            return Ok(());
        })
    }
}
