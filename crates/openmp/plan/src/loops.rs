//! Finds the loops that a directive is associated with, through the transformations between them.

use warpline_c_facts::{Reference, Usage, VariableId};
use warpline_diagnostics::Diagnostic;
use warpline_omp_syntax::lexer::TokenKind;
use warpline_omp_syntax::text::{Site, Tokens};
use warpline_omp_syntax::{Association, ClauseKind, Directive, DirectiveKind, Doacross, Expr};

use crate::planner::Planner;
use crate::{Categories, Counted, CounterPlace, Form, Planned, Reshape, Reshaping, Subject};

#[derive(Clone, Debug)]
pub enum Loops {
    Written(Box<Loop>),
    Transformed(Transformed),
}

/// The loops that a directive makes of one nest or, for `fuse`, of several.
#[derive(Clone, Debug)]
pub struct Transformed {
    pub kind: DirectiveKind,
    pub nests: Vec<Loops>,
    pub reshaping: Reshaping,
    /// Those of a `split`, each with its count unless it takes the remaining iterations.
    pub parts: Vec<(Option<Expr>, Reshaping)>,
}

#[derive(Clone, Debug)]
pub struct Loop {
    /// From `for` to the closing parenthesis.
    pub tokens: Tokens,
    pub head: Head,
    pub body: Tokens,
    /// The declarations between the outer loops and this one, if its head may use one. They do nothing
    /// when they run, so they can stand again wherever the head is evaluated.
    pub declarations: Vec<Tokens>,
    /// The next level of the nest, if the directive takes more.
    pub inner: Option<Inner>,
}

#[derive(Clone, Debug)]
pub enum Head {
    Counted(Box<Counted>),
    /// `for (declaration : range)`
    Range {
        declaration: Tokens,
        range: Tokens,
    },
}

#[derive(Clone, Debug)]
pub struct Inner {
    /// The start of its statement, with any pragmas before it.
    pub start: usize,
    /// Whether other statements stand beside it.
    pub has_company: bool,
    pub loops: Loops,
}

impl Loops {
    /// All the loops in the text, outermost first.
    pub fn written(&self) -> Vec<&Loop> {
        match self {
            Loops::Written(own) => [&**own]
                .into_iter()
                .chain(own.inner.iter().flat_map(|it| it.loops.written()))
                .collect(),
            Loops::Transformed(Transformed { nests, .. }) => {
                nests.iter().flat_map(Loops::written).collect()
            }
        }
    }

    /// The same, unless one is transformed.
    pub(crate) fn plain_levels(&self) -> Option<Vec<&Loop>> {
        let is_written = |loops: &Loops| matches!(loops, Loops::Written(_));
        let levels = self.written();
        let mut inner = levels.iter().flat_map(|level| &level.inner);
        (is_written(self) && inner.all(|it| is_written(&it.loops))).then_some(levels.clone())
    }

    /// Whether some points of its rectangle are no iterations of the user's loops.
    pub fn has_gaps(&self) -> bool {
        match self {
            Loops::Written(own) => {
                own.counted().is_some_and(|it| !it.walked.is_empty())
                    || own.inner.as_ref().is_some_and(|it| it.loops.has_gaps())
            }
            Loops::Transformed(Transformed { kind, nests, reshaping, parts }) => {
                let is_tiled =
                    reshaping.changes.iter().any(|it| matches!(it.1, Reshape::Tile { .. }));
                parts.is_empty()
                    && (is_tiled || *kind != DirectiveKind::Fuse && nests[0].has_gaps())
            }
        }
    }

    /// How many nested loops it comes to.
    pub(crate) fn depth(&self) -> usize {
        match self {
            Loops::Written(own) => 1 + own.inner.as_ref().map_or(0, |it| it.loops.depth()),
            Loops::Transformed(transformed) => transformed.reshaping.loops,
        }
    }

    /// The counters that are declared before the construct.
    pub fn outer_counters(&self) -> Vec<&Subject> {
        let counted = self.written().into_iter().filter_map(Loop::counted);
        counted.filter(|it| it.place == CounterPlace::Outside).map(|it| &it.counter).collect()
    }
}

impl Loop {
    pub fn counted(&self) -> Option<&Counted> {
        let Head::Counted(counted) = &self.head else { return None };
        Some(counted)
    }
}

/// What lies around a level of a nest.
#[derive(Default)]
pub struct Outer {
    /// The start of the outermost loop.
    pub start: Option<usize>,
    pub loops: Vec<Counted>,
    /// How many of them lie outside a transformation, so that no head may depend on them.
    pub hidden: usize,
    /// The statements before and after the inner loops.
    before: Vec<Tokens>,
    after: Vec<Tokens>,
}

impl Planner<'_, '_> {
    /// How many loops a directive divides, and how many it is associated with.
    pub fn depths(&self, directive: &Directive) -> Planned<(usize, usize)> {
        let (mut divided, mut ordered) = (1, 1);
        for clause in &directive.clauses {
            let (depth, value) = match &clause.kind {
                ClauseKind::Collapse { depth } => (&mut divided, depth),
                ClauseKind::Ordered { depth: Some(depth) } => (&mut ordered, depth),
                _ => continue,
            };
            *depth = self.unit.constant(value).filter(|&depth| depth > 0).ok_or_else(|| {
                error_at!(value.span, "the number of loops must be a known, positive constant")
            })?;
        }
        Ok((divided, divided.max(ordered)))
    }

    /// The argument of `collapse` or `ordered`, if only each instance of a template knows its value.
    pub fn dependent_depth<'d>(&self, directive: &'d Directive) -> Option<&'d Expr> {
        let mut depths = directive.clauses.iter().filter_map(|clause| match &clause.kind {
            ClauseKind::Collapse { depth } | ClauseKind::Ordered { depth: Some(depth) } => {
                Some(depth)
            }
            _ => None,
        });
        depths.find(|depth| self.source.is_cxx() && self.unit.value(depth).is_none())
    }

    /// Plans the construct once for each depth that its loops allow, and lets the instance choose.
    pub fn for_each_depth(&mut self, directive: &Directive, depth: &Expr) -> Planned<Form> {
        let deepest = self.nested_heads(self.site).len().max(1);
        let is_collapse = clause!(directive.clauses, Collapse.depth) == Some(depth);
        let sink_terms = self.children().find_map(|site| {
            clause!(site.directive.clauses, ClauseKind::Doacross { dependence: Doacross::Sink(terms) } => terms.len())
        });
        let candidates = match sink_terms {
            Some(terms) if is_collapse => 1..=terms.min(deepest),
            Some(terms) => terms..=terms,
            None => 1..=deepest,
        };
        self.repeat_statement(candidates.clone().count())?;
        let mut forms = Vec::new();
        for candidate in candidates {
            let mut known = directive.clone();
            for clause in &mut known.clauses {
                if let ClauseKind::Collapse { depth: own }
                | ClauseKind::Ordered { depth: Some(own) } = &mut clause.kind
                    && own == depth
                {
                    own.text = candidate.to_string();
                }
            }
            match self.scoped(|this| this.form(&known)) {
                Ok(form) => forms.push((candidate, form)),
                Err(error) if forms.is_empty() => return Err(error),
                // A deeper loop need not be one that the directive could take.
                Err(_) => break,
            }
        }
        Ok(Form::ByDepth { depth: depth.clone(), forms })
    }

    /// The `for` of each loop that is the only one in a site's statement, or in the previous loop.
    fn nested_heads(&self, site: &Site) -> Vec<usize> {
        let (mut heads, mut body) = (Vec::new(), site.body.clone());
        while let [(_, only)] = &self.loops_among(body)[..] {
            body = match self.sites.starting_at(only.start) {
                Some(inner) if inner.directive.kind() == DirectiveKind::Nothing => {
                    inner.body.clone()
                }
                Some(_) => break,
                None => {
                    heads.push(only.start);
                    self.source.after(only.start + 1)..only.end
                }
            };
        }
        heads
    }

    /// The `for` of each loop that starts a statement or is nested in one that does, down to some depth.
    pub fn heads_in(&self, statement: Tokens, depth: usize) -> Vec<usize> {
        let loops = if depth == 0 { Vec::new() } else { self.loops_among(statement) };
        let heads = |(_, own): (Tokens, Tokens)| match self.sites.starting_at(own.start) {
            Some(transformation) => self.heads_in(transformation.body.clone(), depth),
            None => [
                vec![own.start],
                self.heads_in(self.source.after(own.start + 1)..own.end, depth - 1),
            ]
            .concat(),
        };
        loops.into_iter().flat_map(heads).collect()
    }

    /// The counters of the loops that `directive` at `site` is associated with, each with its token.
    pub fn counters_of(&self, site: &Site, directive: &Directive) -> Vec<(VariableId, usize)> {
        let depth = match directive.association() {
            Association::Loop => {
                self.depths(directive).map_or(usize::MAX, |(_, associated)| associated)
            }
            _ => return Vec::new(),
        };
        let heads = self
            .heads_in(site.body.clone(), depth)
            .into_iter()
            .filter_map(|token| self.facts.loop_at(token));
        heads.filter_map(|head| self.counter_of(head)).map(|(id, token, _)| (id, token)).collect()
    }

    /// Those of a block's statements that are loops or transformations, and each from its `for` or its
    /// directive on.
    pub fn loops_among(&self, block: Tokens) -> Vec<(Tokens, Tokens)> {
        let as_loop = |statement: Tokens| {
            let mut start = statement.start;
            loop {
                let site = self.sites.starting_at(start);
                start = match (site, self.source.word(start)) {
                    (Some(site), _) if site.transforms_loops() => break,
                    (Some(site), _) if site.directive.kind() == DirectiveKind::Nothing => {
                        site.tokens.end
                    }
                    (Some(_), _) => return None,
                    (None, "for") => break,
                    (None, "[") if self.source.word(start + 1) == "[" => self.source.after(start),
                    _ if self.source.kind(start) == Some(TokenKind::HashLine) => start + 1,
                    _ => return None,
                };
            }
            Some((statement.clone(), start..statement.end))
        };
        self.unit.statements(block).into_iter().filter_map(as_loop).collect()
    }

    /// The loops that start a statement. They make at least `depth` dimensions.
    pub fn loops(&mut self, statement: Tokens, depth: usize) -> Planned<Loops> {
        self.loops_inside(statement, depth, &mut Outer::default())
    }

    pub fn loops_inside(
        &mut self,
        statement: Tokens,
        depth: usize,
        outer: &mut Outer,
    ) -> Planned<Loops> {
        match (
            &self.loops_among(statement.clone())[..],
            self.unit.statements(statement.clone()).len(),
        ) {
            ([(_, only)], 1) => self.level(only.clone(), depth, outer),
            _ => {
                let message =
                    format!("`{}` must be followed by a `for` loop", self.directive.name());
                Err(self.error(message).label(self.source.span_at(statement.start), "found this"))
            }
        }
    }

    fn level(&mut self, statement: Tokens, depth: usize, outer: &mut Outer) -> Planned<Loops> {
        if let Some(site) = self.sites.starting_at(statement.start) {
            self.parts.insert(site.tokens.start);
            if site.directive.is_nothing() {
                return self.loops_inside(site.body.clone(), depth, outer);
            }
            return self.generated(site, depth, outer);
        }
        let tokens = statement.start..self.source.after(statement.start + 1);
        outer.start.get_or_insert(tokens.start);
        let (body, declarations) =
            (tokens.end..statement.end, self.declarations_before(&tokens, outer)?);
        let head = self.head(&tokens, outer)?;
        let mut inner = None;
        if depth > 1 {
            let [(whole, own)] = &self.loops_among(body.clone())[..] else {
                return Err(error_at!(
                    self.source.span(tokens),
                    "`{}` needs exactly one more loop inside this one",
                    self.directive.name()
                ));
            };
            let statements = self.unit.statements(body.clone());
            outer.before.extend(statements.iter().filter(|it| it.end <= whole.start).cloned());
            outer.after.extend(statements.iter().filter(|it| it.start >= whole.end).cloned());
            let loops = self.level(own.clone(), depth - 1, outer)?;
            if statements.len() > 1 && loops.plain_levels().is_none() {
                return Err(
                    self.error("no code may stand between a loop and a transformed loop inside it")
                );
            }
            inner = Some(Inner { start: whole.start, has_company: statements.len() > 1, loops });
        }
        Ok(Loops::Written(Box::new(Loop { tokens, head, body, declarations, inner })))
    }

    fn head(&mut self, tokens: &Tokens, outer: &mut Outer) -> Planned<Head> {
        let inside = self.source.inside(tokens.start + 1);
        if let Some(colon) = self
            .facts
            .colon_of_loop(tokens.start)
            .filter(|_| self.source.find(inside.clone(), ";").is_none())
        {
            let range = colon + 1..inside.end;
            self.check_independent(&range, &outer.loops, "range")?;
            return Ok(Head::Range { declaration: inside.start..colon, range });
        }
        let mut counted = self.counted(tokens)?;
        if outer.loops.iter().any(|it| it.counter.is(&counted.counter)) {
            let message =
                format!("`{}` is the counter of an outer loop too", counted.counter.spelling);
            return Err(Diagnostic::error(message).at(self.source.span_at(counted.token)));
        }
        for step in counted.step.iter().flat_map(|term| &term.tokens) {
            self.check_independent(step, &outer.loops, "step")?;
        }
        for limit in [&counted.first, &counted.bound] {
            self.check_independent(
                limit,
                &outer.loops[..outer.hidden],
                "bounds, under a transformation,",
            )?;
        }
        let mut between = outer.before.iter().chain(&outer.after).flat_map(Clone::clone);
        if counted.place == CounterPlace::Head
            && between.any(|at| self.source.word(at) == counted.counter.spelling)
        {
            counted.place = CounterPlace::HeadWithNamesake;
        }
        counted.walked = self.walked(&counted, &outer.loops[outer.hidden..]);
        outer.loops.push(counted.clone());
        Ok(Head::Counted(Box::new(counted)))
    }

    /// A head is evaluated before the nest runs, so it cannot see what the code between the loops does.
    fn declarations_before(&self, head: &Tokens, outer: &Outer) -> Planned<Vec<Tokens>> {
        let statements = outer.before.iter().filter(|it| it.end <= head.start);
        let declared = statements.filter_map(|it| {
            self.facts.declarations.iter().find(|each| each.tokens.start == it.start)
        });
        let inert: Vec<_> = declared.filter(|each| each.is_inert).collect();
        let own_counter =
            self.facts.loop_at(head.start).and_then(|it| self.counter_of(it)).map(|it| it.0);
        let is_counter = |id| {
            Some(id) == own_counter || outer.loops.iter().any(|each| each.counter.id == Some(id))
        };
        let earlier = outer.start.unwrap_or(head.start)..head.start;
        for used in self.facts.references_in(head).iter().filter(|used| !is_counter(used.variable))
        {
            let declared_at = self.facts.variable(used.variable).declared_at;
            let is_made = earlier.contains(&declared_at)
                && !inert.iter().any(|it| it.tokens.contains(&declared_at));
            let assigns = |other: &&Reference| other.usage == Usage::Written && !other.is_of_part;
            let assigned_at =
                self.facts.uses_of(used.variable, &earlier).find(assigns).map(Reference::token);
            if let Some(set_at) = is_made.then_some(declared_at).or(assigned_at) {
                let (name, spelling) = (self.site.directive.name(), &used.spelling);
                return Err(error_at!(self.source.span(used.tokens.clone()), "`{name}` needs this loop's bounds before the loops start, so they cannot use `{spelling}`")
                    .label(self.source.span_at(set_at), "it gets its value here"));
            }
        }
        let is_used =
            inert.iter().any(|each| head.clone().any(|at| each.may_declare(self.source.word(at))));
        Ok(inert.into_iter().filter(|_| is_used).map(|each| each.tokens.clone()).collect())
    }

    /// `what` names the part of the head.
    fn check_independent(&self, part: &Tokens, outer: &[Counted], what: &str) -> Planned {
        if outer.iter().filter_map(|each| each.counter.id).any(|id| self.depends_on(part, id)) {
            return Err(error_at!(
                self.source.span(part.clone()),
                "a loop's {what} must not depend on an outer counter"
            ));
        }
        Ok(())
    }

    fn walked(&mut self, inner: &Counted, outer: &[Counted]) -> Vec<(usize, bool)> {
        let mut walked: Vec<(usize, bool)> = Vec::new();
        for (level, each) in outer.iter().enumerate().rev() {
            let Some(id) = each.counter.id else { continue };
            let moves =
                |it: &Counted| self.depends_on(&it.first, id) || self.depends_on(&it.bound, id);
            let governs_others = walked.iter().any(|&(between, _)| moves(&outer[between]));
            if !governs_others && !moves(inner) {
                continue;
            }
            let is_monotonic = self.is_monotonic(inner, id);
            if !is_monotonic {
                let name = &each.counter.spelling;
                let message =
                    format!("OpenMP wants the bounds of this loop in the form `a * {name} + b`");
                let limits =
                    self.facts.expression(inner.expressions[0]).tokens.start..inner.bound.end;
                let warning = Diagnostic::warning(message).at(self.source.span(limits));
                self.diagnostics.push(warning.note(format!(
                    "each thread will first go through every `{name}`, which may be slow"
                )));
            }
            walked.push((level, !governs_others && is_monotonic));
        }
        walked
    }

    /// Enters the iterations, each of which has counters of its own.
    pub fn enter_iteration(&mut self, loops: &Loops) {
        self.enter(DirectiveKind::Nothing);
        let counters = loops.outer_counters().into_iter().filter_map(|counter| counter.id);
        self.frame().private.extend(counters.map(|id| (id, Categories::ALL)));
    }
}
