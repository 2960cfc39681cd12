//! The plain code that stands in for a directive in the probe.

use std::fmt::Write;

use warpline_omp_syntax::{
    Argument, Association, ClauseKind, ContextSelector, Directive, DirectiveKind, Doacross, Expr,
    IteratorRange, ListItem, Step, TraitSet,
};

use warpline_omp_plan::{constant_name, mapper_name, selector_of};
use warpline_omp_syntax::text::Site;

pub fn stand_in(site: &Site) -> String {
    let directive = &site.directive;
    let mut mentions = Mentions::default();
    mentions.directive(directive);
    let Mentions { code } = mentions;
    match directive.association() {
        _ if directive.kind() == DirectiveKind::BeginMetadirective => format!("{{{code}}}"),
        // This binds to the next statement, and leaves no `else` dangling.
        _ if !site.body.is_empty() => format!("if (({{{code} 0;}})); else "),
        Association::Declarative => declarative(site),
        Association::Declaration | Association::Delimited => {
            let mut scores = Mentions::default();
            selector_of(directive).into_iter().for_each(|selector| scores.scores(selector));
            scores.code
        }
        _ if matches!(directive.kind(), DirectiveKind::Error | DirectiveKind::Nothing) => {
            String::new()
        }
        _ => format!("{{{code}}}"),
    }
}

/// Typedefs, which may stand in any scope.
fn declarative(site: &Site) -> String {
    let Directive { argument, clauses, .. } = &site.directive;
    let number = site.tokens.start;
    let listed = match argument {
        Argument::Mapper { type_name, .. } => {
            return format!("typedef __typeof__({type_name}) {};", mapper_name(site));
        }
        Argument::List(items) => items.as_slice(),
        _ => &[],
    };
    let items = listed.iter().chain(clauses.iter().flat_map(|clause| clause.kind.items()));
    let typedef = |(index, item): (usize, &ListItem)| {
        format!("typedef __typeof__({}) __omp_listed_{number}_{index};", item.base)
    };
    items.enumerate().map(typedef).collect()
}

#[derive(Default)]
struct Mentions {
    code: String,
}

impl Mentions {
    fn text(&mut self, expression: &str) {
        let _ = write!(self.code, "(void)({expression});");
    }

    fn expressions<'a>(&mut self, expressions: impl IntoIterator<Item = &'a Expr>) {
        expressions.into_iter().for_each(|expression| self.text(&expression.text));
    }

    fn constants<'a>(&mut self, expressions: impl IntoIterator<Item = &'a Expr>) {
        for expression in expressions.into_iter().filter(|each| each.literal().is_none()) {
            let _ = write!(self.code, "enum {{ {} = ({expression}) }};", constant_name(expression));
        }
    }

    fn scores(&mut self, selector: &ContextSelector) {
        self.constants(selector.selectors.iter().filter_map(|each| each.score.as_ref()));
    }

    fn items(&mut self, iterators: &[IteratorRange], items: &[ListItem]) {
        self.code.push('{');
        for IteratorRange { type_name, name, begin, end, step } in iterators {
            self.expressions([begin, end].into_iter().chain(step));
            let type_name = type_name.as_ref().map_or("int", |name| &name.text);
            let _ = write!(self.code, "{type_name} {name};");
        }
        for item in items.iter().filter(|item| item.text != "omp_all_memory") {
            self.text(&item.first());
            for step in &item.path {
                if let Step::Section { lower, length, stride } = step {
                    // Reading a constant needs no capture by a lambda, but discarding it does.
                    lower
                        .iter()
                        .chain(length)
                        .chain(stride)
                        .for_each(|each| self.text(&format!("+({each})")));
                }
            }
        }
        self.code.push('}');
    }

    fn directive(&mut self, directive: &Directive) {
        match &directive.argument {
            Argument::Name(object) if directive.kind() == DirectiveKind::Depobj => {
                self.text(&object.text)
            }
            Argument::List(items) => self.items(&[], items),
            _ => {}
        }
        directive.clauses.iter().for_each(|clause| self.clause(&clause.kind));
    }

    fn clause(&mut self, clause: &ClauseKind) {
        use ClauseKind::*;
        let iterators = match clause {
            Map { modifiers, .. } | To { modifiers, .. } | From { modifiers, .. } => {
                &modifiers.iterators[..]
            }
            Depend { iterators, .. } | Affinity { iterators, .. } => iterators,
            _ => &[],
        };
        self.items(iterators, clause.items());
        match clause {
            If { condition: value }
            | Final { condition: value }
            | Holds { condition: value }
            | Novariants { condition: value }
            | Nocontext { condition: value }
            | Device { device: value, .. }
            | ThreadLimit { limit: value }
            | TeamMemory { bytes: value }
            | Message { text: value }
            | Filter { thread: value }
            | Detach { event: value }
            | Priority { priority: value }
            | Safelen { length: value }
            | Simdlen { length: value }
            | Hint { hint: value }
            | GraphId { id: value }
            | Grainsize { size: value, .. }
            | NumTasks { count: value, .. }
            | Induction { step: value, .. }
            | Init { object: value, .. }
            | Use { object: value } => self.text(&value.text),
            Linear { step: value, .. }
            | Nowait { condition: value }
            | Nogroup { condition: value }
            | Schedule { chunk: value, .. }
            | DistSchedule { chunk: value }
            | Aligned { alignment: value, .. }
            | Partial { factor: value }
            | GraphReset { condition: value }
            | Replayable { condition: value }
            | Safesync { width: value }
            | Destroy { object: value } => self.expressions(value),
            Allocate { allocator, alignment, .. } => {
                self.expressions(allocator.iter().chain(alignment))
            }
            NumThreads { count, nested, .. } => self.expressions([count].into_iter().chain(nested)),
            NumTeams { lower, upper } => self.expressions(lower.iter().chain([upper])),
            Sizes { sizes: values } | Interop { objects: values } => self.expressions(values),
            Collapse { depth } => self.constants([depth]),
            Ordered { depth } => self.constants(depth),
            Permutation { positions } => self.constants(positions),
            Looprange { first, count } => self.constants([first, count]),
            UsesAllocators { allocators } => {
                allocators.iter().for_each(|each| {
                    self.expressions([&each.allocator].into_iter().chain(&each.traits))
                });
            }
            Doacross { dependence: self::Doacross::Sink(terms) } => {
                self.expressions(terms.iter().filter_map(|term| term.offset.as_ref()));
            }
            Apply { directives, .. } => directives.iter().for_each(|each| self.directive(each)),
            Otherwise { variant } => self.directive(variant),
            When { selector, variant } => {
                let has_value = |each: &&warpline_omp_syntax::TraitSelector| {
                    each.set == TraitSet::User || each.name == "device_num"
                };
                let selectors = selector.selectors.iter().filter(has_value);
                self.expressions(selectors.flat_map(|each| &each.properties));
                self.scores(selector);
                self.directive(variant);
            }
            _ => {}
        }
    }
}
