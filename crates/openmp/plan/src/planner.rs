//! Walks the directives from the outside in, and keeps the constructs that lie around the current one.

use std::collections::{BTreeSet, HashMap, HashSet};

use warpline_c_facts::{Facts, ScopeKind, Storage, VariableId, any_in};
use warpline_diagnostics::{Diagnostic, Severity};
use warpline_omp_syntax::text::{Site, Sites, Source, Tokens};
use warpline_omp_syntax::{
    Association, AtTime, ClauseKind, ClauseName, Directive, DirectiveKind, ListItem, SeverityLevel,
    check_nesting, split,
};

use crate::declared::is_callback;
use crate::{
    Allocated, Categories, Construct, Declared, Executable, Form, Plan, Planned, Subject, Unit,
    Variants, unsupported,
};

/// How many forms of one statement the metadirectives and the `split`s around it may need together.
const MOST_FORMS: usize = 256;

/// A leaf construct around the code being planned.
pub struct Frame {
    pub kind: DirectiveKind,
    /// Where the construct starts. A local that is declared later belongs to it.
    pub start: usize,
    /// The variables of which it has its own copy, or for which a local stands in.
    pub private: HashMap<VariableId, Categories>,
    /// Those that still lead to the storage outside it.
    pub shared: HashMap<VariableId, Categories>,
    pub is_cancellable: bool,
    /// How many loops a doacross nest orders.
    pub doacross: usize,
}

pub struct Planner<'a, 'p> {
    pub unit: Unit<'a>,
    pub source: &'a Source,
    pub sites: &'a Sites,
    pub facts: &'a Facts,
    pub declared: &'p Declared<'a>,
    pub variants: &'p Variants<'a>,
    pub allocated: &'p mut Vec<Allocated>,
    pub diagnostics: &'p mut Vec<Diagnostic>,
    pub site: &'a Site,
    /// The site's directive or, under a metadirective, the variant being planned.
    pub directive: Directive,
    pub frames: Vec<Frame>,
    /// The directives that are part of the current construct, by their first token.
    pub parts: HashSet<usize>,
    /// The clause expressions that the host evaluates for the kernel around, by their offset.
    pub evaluated: Vec<u32>,
    /// How often the current statement is written out, and how often unrolling repeats it.
    pub forms: usize,
    pub unrolled: usize,
}

/// A construct with an error is [`Form::Invalid`], and planning goes on with the rest.
pub fn plan<'a>(unit: Unit<'a>, diagnostics: &mut Vec<Diagnostic>) -> Plan<'a> {
    let Unit { source, sites, facts, .. } = unit;
    let declared = Declared::gather(unit);
    let (variants, mut allocated) = (Variants::gather(unit), Vec::new());
    let constructs = sites.all.first().map(|site| {
        let mut planner = Planner {
            unit,
            source,
            sites,
            facts,
            declared: &declared,
            variants: &variants,
            allocated: &mut allocated,
            diagnostics,
            site,
            directive: site.directive.clone(),
            frames: Vec::new(),
            parts: HashSet::new(),
            evaluated: Vec::new(),
            forms: 1,
            unrolled: 1,
        };
        planner.constructs_in(0..source.tokens.len())
    });
    Plan { declared, variants, allocated, constructs: constructs.unwrap_or_default() }
}

impl<'a> Planner<'a, '_> {
    pub fn constructs_in(&mut self, tokens: Tokens) -> Vec<Construct> {
        let (mut constructs, mut next) = (Vec::new(), tokens.start);
        for site in self.sites.within(&tokens) {
            let token = site.tokens.start;
            if token >= next && !self.parts.contains(&token) && !self.unit.blocks.is_elided(token) {
                constructs.push(self.construct(site));
                next = site.body.end;
            }
        }
        constructs
    }

    fn construct(&mut self, site: &'a Site) -> Construct {
        let outer = std::mem::replace(&mut self.site, site);
        let form = self.scoped(|this| this.form(&site.directive)).unwrap_or_else(|error| {
            let whole = site.whole();
            if self.facts.unreached.contains(&whole.start) && any_in(&self.facts.open_names, &whole)
            {
                return Form::Unreached(error.message);
            }
            self.diagnostics.push(error);
            self.scoped(|this| {
                site.directive.leaves.iter().for_each(|&kind| this.enter(kind));
                // A directive without a statement may have needed this one, and a limit would be passed again.
                let may_go_on = |inner: &&Site| {
                    !inner.body.is_empty() && site.directive.association() != Association::Variant
                };
                let inner = this.unit.children(site).filter(may_go_on);
                Form::Invalid(inner.map(|inner| this.construct(inner)).collect())
            })
        });
        self.site = outer;
        Construct { token: site.tokens.start, form }
    }

    /// Runs `inside`, and then leaves the constructs that it entered.
    pub fn scoped<T>(&mut self, inside: impl FnOnce(&mut Self) -> T) -> T {
        let (frames, evaluated) = (self.frames.len(), self.evaluated.len());
        let kept =
            (self.directive.clone(), std::mem::take(&mut self.parts), self.forms, self.unrolled);
        let result = inside(self);
        self.frames.truncate(frames);
        self.evaluated.truncate(evaluated);
        (self.directive, self.parts, self.forms, self.unrolled) = kept;
        result
    }

    /// Plans the current site as `directive`, which is its own or a variant of a metadirective.
    pub fn form(&mut self, directive: &Directive) -> Planned<Form> {
        unsupported::check(directive)?;
        unsupported::check_scores(directive, self.unit)?;
        match directive.kind() {
            kind if kind.is_metadirective() => return self.metadirective(directive),
            DirectiveKind::Nothing if !self.site.transforms_loops() => return Ok(Form::Nothing),
            DirectiveKind::Error => return Ok(self.error_directive(directive)),
            kind if is_callback(kind) => {
                let maps = self.map_clauses(&directive.clauses, directive.kind())?;
                return Ok(Form::Callback { offers: self.offers(), maps });
            }
            kind if kind.is_declarative() => {
                let errors = self.check_operands(directive);
                self.diagnostics.extend(errors);
                return self.declaration(directive);
            }
            _ => self.check_place(directive)?,
        }
        if let Some(depth) = self.dependent_depth(directive) {
            return self.for_each_depth(directive, depth);
        }
        let directive = &self.with_static_members(directive)?;
        self.directive = directive.clone();
        self.check_restrictions(directive)?;
        let (is_plain_if_constant, captured) = (self.is_plain_if_constant(), self.deduced_copies());
        let step = self.leaves(&split(directive))?;
        let inner = self.constructs_in(self.site.body.clone());
        Ok(Form::Executable(Box::new(Executable {
            directive: directive.clone(),
            step,
            is_plain_if_constant,
            captured,
            inner,
        })))
    }

    /// Whether the current directive is a `simd` in a constexpr function, and changes no result.
    fn is_plain_if_constant(&self) -> bool {
        let scope = self.facts.innermost_scope(self.site.tokens.start).map(|scope| &scope.kind);
        matches!(scope, Some(ScopeKind::Function { is_constexpr: true, .. }))
            && self.frames.is_empty()
            && self.directive.leaves == [DirectiveKind::Simd]
            && self.directive.clause(ClauseName::Private).is_none()
            && self.sites.within(&self.site.body).is_empty()
    }

    fn deduced_copies(&self) -> Vec<Subject> {
        let (function, whole) = (self.unit.function_around(self.site), self.site.whole());
        let is_outermost = self.frames.iter().all(|frame| frame.start < function.start);
        let lambdas =
            self.facts.lambdas.iter().filter(|it| is_outermost && it.tokens.contains(&whole.start));
        let ids: BTreeSet<_> = lambdas.flat_map(|it| &it.deduced_copies).map(|it| it.0).collect();
        let uses = ids.into_iter().filter_map(|id| self.facts.uses_of(id, &whole).next());
        uses.map(|used| self.unit.subject(used))
            .filter(|it| !it.variable.is_pack && !it.variable.is_constant)
            .collect()
    }

    fn check_place(&self, directive: &Directive) -> Planned {
        let name = directive.name();
        if !self.unit.is_in_function(self.site) {
            return Err(self.error(format!("`{name}` must stand inside a function")));
        }
        let is_substatement =
            matches!(self.source.word(self.site.tokens.start - 1), ")" | "else" | "do");
        if is_substatement && self.site.body.is_empty() {
            let error =
                self.error(format!("`{name}` is no statement, so it cannot be the body of one"));
            return Err(error.help("put braces around it"));
        }
        // A lambda's body is a function of its own, whatever construct it is written in.
        let function = self.unit.function_around(self.site);
        let enclosing = self.frames.iter().filter(|frame| frame.start >= function.start);
        check_nesting(directive, &enclosing.map(|frame| frame.kind).collect::<Vec<_>>())
            .map_or(Ok(()), Err)
    }

    fn error_directive(&mut self, directive: &Directive) -> Form {
        let clauses = &directive.clauses;
        if clause!(clauses, ClauseKind::At { time: AtTime::Execution } => ()).is_some() {
            return Form::Message(directive.clone());
        }
        let severity = clause!(clauses, ClauseKind::Severity { level: SeverityLevel::Warning } => Severity::Warning);
        let message = clause!(clauses, ClauseKind::Message { text } => text.text.trim_matches('"'));
        let diagnostic = Diagnostic::new(
            severity.unwrap_or(Severity::Error),
            message.unwrap_or("`error` directive"),
        );
        self.diagnostics.push(diagnostic.at(directive.span));
        Form::Nothing
    }

    /// Notes that the current statement is written `count` times.
    pub fn repeat_statement(&mut self, count: usize) -> Planned {
        self.forms = self.forms.saturating_mul(count);
        if self.forms <= MOST_FORMS {
            return Ok(());
        }
        let error = Diagnostic::over_limit(format!(
            "this statement would be compiled in more than {MOST_FORMS} forms"
        ))
        .at(self.site.directive.span);
        Err(error
            .note(
                "the choices of nested metadirectives, and the parts of nested `split`s, multiply",
            )
            .help("move the inner directives to a function"))
    }

    /// For a statement that is written several times, where each would have a static local of its own.
    pub fn refuse_static_locals(&self, construct: &str) -> Planned {
        let is_static = |variable: &&warpline_c_facts::Variable| {
            variable.storage == Storage::Static
                && self.site.body.contains(&variable.declared_at)
                && !variable.is_const
                && self
                    .facts
                    .declarations_in(variable.declaration.clone())
                    .all(|it| it.externs.is_empty())
        };
        self.facts.variables.iter().find(is_static).map_or(Ok(()), |variable| {
            let error = Diagnostic::error(format!(
                "a static variable cannot be declared under {construct}"
            ));
            let at = self.source.span_at(variable.declared_at);
            Err(error.at(at).help("declare it before the directive"))
        })
    }

    pub fn enter(&mut self, kind: DirectiveKind) {
        let start = self.site.tokens.start;
        self.frames.push(Frame {
            kind,
            start,
            private: HashMap::new(),
            shared: HashMap::new(),
            is_cancellable: false,
            doacross: 0,
        });
    }

    pub fn frame(&mut self) -> &mut Frame {
        self.frames.last_mut().expect("a construct has been entered")
    }

    pub fn constructs(&self) -> Vec<DirectiveKind> {
        self.frames.iter().map(|frame| frame.kind).collect()
    }

    /// A worksharing construct whose threads wait for each other inside it must not start without one
    /// that has cancelled the region.
    pub fn gathers_team(&self) -> bool {
        use ClauseName::{Copyprivate, Induction, Lastprivate, Linear, Ordered, Reduction};
        let parallel = self.frames.iter().rfind(|frame| frame.kind == DirectiveKind::Parallel);
        let waiting = [Copyprivate, Induction, Lastprivate, Linear, Ordered, Reduction];
        parallel.is_some_and(|it| it.is_cancellable)
            && self.directive.clauses.iter().any(|it| waiting.contains(&it.name()))
    }

    pub fn children(&self) -> impl Iterator<Item = &'a Site> + use<'a> {
        self.unit.children(self.site)
    }

    pub fn root_id(&self, item: &ListItem) -> Option<VariableId> {
        self.unit.root_id(self.site, item)
    }

    pub fn resolve(&self, item: &ListItem) -> Planned<Subject> {
        self.unit.resolve(self.site, item)
    }

    pub fn error(&self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::error(message).at(self.site.directive.span)
    }
}
