//! The host's side of the device directives: builds a request, and executes it now or in a task.

use warpline_abi::markers::{ReductionScope, task_flags};
use warpline_abi::offload::{Action, DEFAULT_DEVICE, Entry, HOST_DEVICE};

use warpline_omp_syntax::{
    Clause, ClauseKind, ClauseName, DeviceModifier, DirectiveKind, Expr, Leaf, split,
};

use super::construct::team_bounds;
use super::mapping::Request;
use super::task::{Scheduling, generated};
use super::writer::quoted;
use super::{Generated, Generator, clause};
use crate::probe::Shape;
use crate::sites::Site;

impl<'a> Generator<'a> {
    /// Code for the device that the clauses select.
    pub(super) fn device(&self, clauses: &[Clause], condition: Option<&Expr>) -> String {
        let device = match clause!(clauses, ClauseKind::Device { modifier, device } => (modifier, device))
        {
            Some((DeviceModifier::Ancestor, _)) => format!("{HOST_DEVICE}l"),
            Some((_, device)) => format!("(long){}", self.value(device)),
            None => format!("{DEFAULT_DEVICE}l"),
        };
        format!("({} ? {device} : {HOST_DEVICE}l)", self.value_or(condition, "1"))
    }

    fn request(&mut self, leaf: &Leaf, action: Action) -> Generated<String> {
        if self.frames.iter().any(|frame| frame.kind == DirectiveKind::Target) {
            return Err(self
                .error(format!("`{}` cannot stand inside a target region", leaf.kind.spelling())));
        }
        if self.nowait(&leaf.clauses).is_none() || action == Action::Data {
            self.wait_for_dependences(&leaf.clauses)?;
        }
        let device = self.device(
            &leaf.clauses,
            clause!(leaf.clauses, ClauseKind::If { condition } => condition),
        );
        let place = self.source.place(self.source.offset(self.site.tokens.start));
        Ok(self.define(
            "void *",
            "request",
            &call!(Entry::Request, action as u32, device, quoted(place.file()), place.line),
        ))
    }

    fn execute(&mut self, leaf: &Leaf, request: &str, may_defer: bool) -> Generated {
        let execution = format!("{};", call!(Entry::Execute, request));
        let Some(nowait) = self.nowait(&leaf.clauses) else {
            self.write(&execution);
            return Ok(());
        };
        let is_deferred =
            self.define("int", "is_deferred", &format!("{} && {nowait}", u8::from(may_defer)));
        let scheduling = self.scheduling(&leaf.clauses)?;
        let flags = format!("{is_deferred} ? {} : 0", task_flags::OFFLOAD);
        self.enter(DirectiveKind::Task);
        self.create_task(
            &Scheduling { flags, is_deferred, ..scheduling },
            &[generated(request)],
            |this| {
                this.write(&execution);
                Ok(())
            },
        )
    }

    pub(super) fn data_directive(&mut self, leaf: &Leaf) -> Generated {
        let action = match leaf.kind {
            DirectiveKind::TargetData => Action::Data,
            DirectiveKind::TargetEnterData => Action::EnterData,
            DirectiveKind::TargetExitData => Action::ExitData,
            _ => Action::Update,
        };
        let request = self.request(leaf, action)?;
        self.map_clauses(Request { name: &request, action }, &leaf.clauses, |_, _, _| {})?;
        if action != Action::Data {
            return self.execute(leaf, &request, true);
        }
        self.open(
            &format!("{};", call!(Entry::Execute, request)),
            &format!("{};", call!(Entry::EndData, request)),
        );
        let is_deferred = |site: &Site| {
            site.directive.kind().spelling().starts_with("target")
                && site.directive.clause(ClauseName::Nowait).is_some()
        };
        if self.sites.within(&self.site.body).iter().any(is_deferred) {
            self.open_task_group();
        }
        self.enter(DirectiveKind::TargetData);
        self.privatise(&leaf.clauses)?;
        for clause in &leaf.clauses {
            let is_pointer_clause = clause.name() == ClauseName::UseDevicePtr;
            let items = if is_pointer_clause || clause.name() == ClauseName::UseDeviceAddr {
                clause.kind.items()
            } else {
                &[]
            };
            for item in items {
                let named = self.resolve(item)?;
                let (code, first) = (&named.code, self.code_for(&item.prefix(item.path.len())));
                let is_whole = first == *code;
                let has_own_value = !named.variable.is_array()
                    && (is_pointer_clause || !is_whole && named.variable.shape() != Shape::Class);
                let object =
                    if has_own_value { format!("(void *){code}") } else { self.raw_address(code) };
                let begin = if is_whole { object.clone() } else { self.raw_address(&first) };
                let address = self.define(
                    "void *",
                    "address",
                    &call!(Entry::DeviceAddress, request, object, begin),
                );
                self.open("{", "}");
                let local = self.shadow(&named);
                if has_own_value {
                    code!(self, "__typeof__({code}) {local} = (__typeof__({code})){address};");
                } else {
                    self.declare_at(&local, code, &named.variable, &address);
                }
            }
        }
        self.copy_body();
        Ok(())
    }

    pub(super) fn target(&mut self, leaf: &Leaf, inner: &[Leaf]) -> Generated {
        // The region reduces into a copy on the host, which then joins the enclosing reduction.
        let joined: Vec<_> = leaf
            .clauses
            .iter()
            .filter(|clause| clause.name() == ClauseName::InReduction)
            .cloned()
            .collect();
        self.enter(DirectiveKind::Nothing);
        let shares = self.privatise(&joined)?;
        let nested = if inner.is_empty() { self.sole_construct(self.site) } else { None };
        let nested_leaves = nested
            .map(|site| split(&site.directive))
            .filter(|leaves| leaves[0].kind == DirectiveKind::Teams);
        let (values, evaluated) =
            self.evaluate_on_host(leaf, inner, nested_leaves.as_deref().unwrap_or_default());
        let result = self.launch(
            leaf,
            inner,
            nested_leaves.as_deref().unwrap_or(inner),
            &values,
            joined.is_empty(),
        );
        evaluated.iter().for_each(|offset| drop(self.evaluated.remove(offset)));
        result.and_then(|()| self.reduce(&shares.reductions, ReductionScope::Task))
    }

    fn launch(
        &mut self,
        leaf: &Leaf,
        inner: &[Leaf],
        next: &[Leaf],
        values: &[String],
        may_defer: bool,
    ) -> Generated {
        let request = self.request(leaf, Action::Target)?;
        let teams = next
            .iter()
            .find(|leaf| leaf.kind == DirectiveKind::Teams)
            .map_or(&[][..], |leaf| &leaf.clauses);
        let (fewest, most) = team_bounds(teams);
        let condition =
            self.value_or(clause!(teams, ClauseKind::If { condition } => condition), "1");
        let [fewest, most] = [fewest.or(most), most]
            .map(|count| format!("{condition} ? {} : 1", self.value_or(count, "0")));
        let limit = clause!(teams, ClauseKind::ThreadLimit { limit } => limit)
            .or(clause!(leaf.clauses, ClauseKind::ThreadLimit { limit } => limit));
        let threads = self.threads_hint(inner);
        statement!(self, Entry::Shape, request, fewest, most, self.value_or(limit, "0"), threads);
        self.trip_count_hint(&request);
        self.scoped(|this| this.kernel(leaf, inner, &request, values))?;
        self.scoped(|this| this.execute(leaf, &request, may_defer))
    }

    /// The construct that is all of a site's statement.
    pub(super) fn sole_construct(&self, site: &Site) -> Option<&'a Site> {
        match &self.statements(site.body.clone())[..] {
            [only] => self.sites.starting_at(only.start),
            _ => None,
        }
    }

    /// Evaluates once the clauses that shape the launch. Returns the variables that hold them, and
    /// the keys that it added to `self.evaluated`.
    fn evaluate_on_host(
        &mut self,
        target: &Leaf,
        inner: &[Leaf],
        nested: &[Leaf],
    ) -> (Vec<String>, Vec<u32>) {
        let leaves = [target].into_iter().chain(inner).chain(nested.first());
        let mut expressions: Vec<(&Expr, &str)> = Vec::new();
        for clause in leaves.flat_map(|leaf| &leaf.clauses) {
            match &clause.kind {
                ClauseKind::NumTeams { lower, upper } => {
                    expressions.extend(lower.iter().chain([upper]).map(|count| (count, "(int)")))
                }
                ClauseKind::ThreadLimit { limit: count } | ClauseKind::NumThreads { count, .. } => {
                    expressions.push((count, "(int)"))
                }
                ClauseKind::If { condition } => expressions.push((condition, "!!")),
                _ => {}
            }
        }
        let (mut values, mut offsets) = (Vec::new(), Vec::new());
        for (expression, conversion) in expressions {
            if expression.literal().is_some() || offsets.contains(&expression.span.start) {
                continue;
            }
            // A constant stays one in the kernel, where it can bound the size of a team.
            let value = format!("{conversion}{}", self.value(expression));
            let code = self.once("int", &value, &mut values);
            self.evaluated.insert(expression.span.start, code);
            offsets.push(expression.span.start);
        }
        (values, offsets)
    }
}
