//! The plain code that stands in for a directive in the probe.

use std::fmt::Write;

use warpline_omp_syntax::lexer::words_of;
use warpline_omp_syntax::{
    Argument, Association, ClauseKind, ContextSelector, Directive, DirectiveKind, Expr,
    IteratorRange, ListItem, Step, TraitSet,
};

use warpline_omp_plan::{constant_name, mapper_name, selector_of};
use warpline_omp_syntax::text::{Site, Source, Tokens};

pub fn stand_in(source: &Source, site: &Site) -> String {
    let directive = &site.directive;
    let mut mentions = Mentions::default();
    mentions.directive(directive);
    let Mentions { code } = mentions;
    match directive.association() {
        _ if directive.kind() == DirectiveKind::BeginMetadirective => format!("{{{code}}}"),
        // This binds to the next statement, and leaves no `else` dangling.
        _ if !site.body.is_empty() => format!("if (({{{code} 0;}})); else "),
        Association::Declarative | Association::Declaration | Association::Delimited => {
            declarative(source, site)
        }
        _ if matches!(directive.kind(), DirectiveKind::Error | DirectiveKind::Nothing) => {
            String::new()
        }
        _ => format!("{{{code}}}"),
    }
}

/// Typedefs and enumerations, which may stand in any scope.
fn declarative(source: &Source, site: &Site) -> String {
    let (directive, mut mentions) = (&site.directive, Mentions::default());
    selector_of(directive).into_iter().for_each(|selector| mentions.scores(selector));
    // A constant of `declare simd` may use what only its function, or the rest of its class, declares.
    let end = |head: &Tokens| {
        Some(source.block_end(head.start))
            .filter(|&it| it < source.tokens.len())
            .unwrap_or(head.end)
    };
    let later = site
        .simd_declaration(source)
        .map_or(Vec::new(), |head| source.words(head.start..end(&head)));
    let is_visible = |value: &&Expr| !words_of(&value.text).iter().any(|word| later.contains(word));
    let operands = directive.clauses.iter().flat_map(|clause| clause.kind.operands());
    mentions.constants(operands.filter(|it| it.0.is_constant()).map(|it| it.1).filter(is_visible));
    let (sign, items) = match &directive.argument {
        Argument::Mapper { type_name, .. } => {
            return format!("typedef __typeof__({type_name}) {};", mapper_name(site));
        }
        Argument::List(items) => ("", Vec::from_iter(items)),
        // Only a variable or a function has an address.
        _ if directive.kind() == DirectiveKind::DeclareTarget => {
            ("&", directive.items().map(|it| it.1).collect())
        }
        _ => ("", Vec::new()),
    };
    let typedef = |(index, item): (usize, &ListItem)| {
        format!(
            "typedef __typeof__({sign}{}) __omp_listed_{}_{index};",
            item.base, site.tokens.start
        )
    };
    mentions.code + &items.into_iter().enumerate().map(typedef).collect::<String>()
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
        // No range may use another iterator.
        self.expressions(
            iterators.iter().flat_map(|it| [&it.begin, &it.end].into_iter().chain(&it.step)),
        );
        for IteratorRange { type_name, name, .. } in iterators {
            let type_name = type_name.as_ref().map_or("int", |name| &name.text);
            let _ = write!(self.code, "{type_name} {name};");
        }
        for item in items.iter().filter(|item| !item.is_all_memory()) {
            self.text(&item.first());
            // A negative start is wrong in an array, and right behind a pointer.
            for (index, step) in item.path.iter().enumerate().skip(1) {
                if matches!(step, Step::Section { lower: Some(it), .. } if it.literal().is_none()) {
                    self.text(&item.prefix(index));
                }
            }
            // Reading a constant needs no capture by a lambda, but discarding it does.
            item.bounds().for_each(|each| self.text(&format!("+({each})")));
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
        self.items(clause.iterators(), clause.items());
        for (role, value) in clause.operands() {
            if role.is_constant() { self.constants([value]) } else { self.text(&value.text) }
        }
        match clause {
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
