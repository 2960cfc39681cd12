//! Reads one clause: finds its name, checks that the directive takes it, and parses its arguments.

use warpline_diagnostics::{Diagnostic, Span};

use super::item::items;
use super::modifiers::{self, flag, keyword_modifier, optional_modifiers, two_parts};
use super::selector::context_selector;
use super::tokens::Tokens;
use super::{Parsed, Parser, simple_name};
use crate::keyword::{Keyword, alternatives};
use crate::{
    Clause, ClauseKind, ClauseName, DeviceModifier, Directive, DirectiveKind, VariableCategory,
};

impl Parser {
    /// Gives no clause for another compiler's extension, which draws a warning.
    pub(super) fn clause(
        &mut self,
        directive: &Directive,
        word: Tokens,
        inside: Option<Tokens>,
        span: Span,
    ) -> Parsed<Option<Clause>> {
        if word.text().starts_with("ext_") || word.text() == "ompx_attribute" {
            let message = format!("ignoring the extension clause `{}`", word.text());
            self.diagnostics.push(Diagnostic::warning(message).at(span));
            return Ok(None);
        }
        let name = clause_name(directive, word)?;
        let (only_on, inside) = match inside {
            Some(inside) => {
                let (only_on, rest) = directive_modifier(directive, name, inside)?;
                (only_on, Some(rest))
            }
            None => (None, None),
        };
        let kind = match (name, inside) {
            (ClauseName::MemoryOrder, None) => {
                Some(ClauseKind::MemoryOrder { order: word.keyword()? })
            }
            (ClauseName::Order | ClauseName::DistSchedule, None) => {
                return Err(word.lacks_argument());
            }
            (ClauseName::MemoryOrder, Some(inside)) => return Err(takes_no_argument(word, inside)),
            (ClauseName::Update, Some(inside)) if directive.kind() != DirectiveKind::Depobj => {
                return Err(takes_no_argument(word, inside));
            }
            (_, Some(inside)) => self.with_modifiers(directive.kind(), name, inside)?,
            (_, None) => None,
        };
        let misfit =
            || Err(inside.map_or_else(|| word.lacks_argument(), |it| takes_no_argument(word, it)));
        let kind = kind
            .map(Ok)
            .or_else(|| name.parse_simple(self, word, inside))
            .unwrap_or_else(misfit)?;
        Ok(Some(Clause { kind, span, only_on, implied: false }))
    }

    /// Reads a clause that has a grammar of its own.
    fn with_modifiers(
        &mut self,
        directive: DirectiveKind,
        name: ClauseName,
        inside: Tokens,
    ) -> Parsed<Option<ClauseKind>> {
        use {ClauseKind as K, ClauseName as N};
        Ok(Some(match name {
            N::Combiner => K::Combiner { expression: inside.statement()? },
            N::Inductor => K::Inductor { expression: inside.statement()? },
            N::Collector => K::Collector { expression: inside.statement()? },
            N::Initializer => modifiers::initializer(inside)?,
            N::Map => modifiers::map(inside, directive)?,
            N::Reduction => modifiers::reduction(inside)?,
            N::Induction => modifiers::induction(inside)?,
            N::Linear => modifiers::linear(inside)?,
            N::Depend => modifiers::depend(inside)?,
            N::Affinity => modifiers::affinity(inside)?,
            N::Allocate => modifiers::allocate(inside)?,
            N::When => {
                let (selector, variant) = two_parts(inside, "a context selector")?;
                let selector = context_selector(selector)?;
                K::When { selector, variant: Box::new(self.nested_directive(variant)?) }
            }
            N::Apply => {
                let (loops, list) = match inside.split_once(":") {
                    Some((loops, list)) => (Some(loops.expression()?), list),
                    None => (None, inside),
                };
                K::Apply { loops, directives: list.list(|piece| self.nested_directive(piece))? }
            }
            _ => return with_one_modifier(name, inside),
        }))
    }
}

/// The clauses that have one simple modifier.
fn with_one_modifier(name: ClauseName, inside: Tokens) -> Parsed<Option<ClauseKind>> {
    use {ClauseKind as K, ClauseName as N};
    let with_category = || match inside.split_once(":") {
        Some((first, category)) => category.keyword().map(|category| (first, category)),
        None => Ok((inside, VariableCategory::All)),
    };
    let operator_and_items = || {
        let (operator, list) = two_parts(inside, "an operator")?;
        Ok((modifiers::reduction_operator(operator)?, items(list)?))
    };
    Ok(Some(match name {
        N::Lastprivate => {
            let (conditional, list) = flag(inside, "conditional")?;
            K::Lastprivate { conditional, items: items(list)? }
        }
        N::Enter => {
            let (automap, list) = flag(inside, "automap")?;
            K::Enter { automap, items: items(list)? }
        }
        N::Grainsize => {
            let (strict, size) = flag(inside, "strict")?;
            K::Grainsize { strict, size: size.expression()? }
        }
        N::NumTasks => {
            let (strict, count) = flag(inside, "strict")?;
            K::NumTasks { strict, count: count.expression()? }
        }
        N::NumThreads => {
            let (strict, counts) = flag(inside, "strict")?;
            let mut nested = counts.list(Tokens::expression)?;
            K::NumThreads { strict, count: nested.remove(0), nested }
        }
        N::Default => {
            let (sharing, category) = with_category()?;
            K::Default { sharing: sharing.keyword()?, category }
        }
        N::Defaultmap => {
            let (behaviour, category) = with_category()?;
            K::Defaultmap { behaviour: behaviour.keyword()?, category }
        }
        N::TaskReduction => {
            let (operator, items) = operator_and_items()?;
            K::TaskReduction { operator, items }
        }
        N::InReduction => {
            let (operator, items) = operator_and_items()?;
            K::InReduction { operator, items }
        }
        N::To => modifiers::motion(inside).map(|(modifiers, items)| K::To { modifiers, items })?,
        N::From => {
            modifiers::motion(inside).map(|(modifiers, items)| K::From { modifiers, items })?
        }
        N::Device => {
            let (modifier, device) = keyword_modifier(inside)?;
            let modifier = modifier.unwrap_or(DeviceModifier::DeviceNum);
            K::Device { modifier, device: device.expression()? }
        }
        N::Order => {
            let (modifier, order) = keyword_modifier(inside)?;
            order.expect_word("concurrent")?;
            K::Order { modifier }
        }
        N::NumTeams => match inside.split_once(":") {
            Some((lower, upper)) => {
                K::NumTeams { lower: Some(lower.expression()?), upper: upper.expression()? }
            }
            None => K::NumTeams { lower: None, upper: inside.expression()? },
        },
        N::Aligned => match inside.split_once(":") {
            Some((list, alignment)) => {
                K::Aligned { items: items(list)?, alignment: Some(alignment.expression()?) }
            }
            None => K::Aligned { items: items(inside)?, alignment: None },
        },
        N::Schedule => {
            let (modifiers, rest) = optional_modifiers(inside);
            let modifiers = modifiers.into_iter().map(Tokens::keyword).collect::<Parsed<_>>()?;
            let (kind, chunk) = kind_and_chunk(rest)?;
            K::Schedule { modifiers, kind: kind.keyword()?, chunk }
        }
        N::DistSchedule => {
            let (kind, chunk) = kind_and_chunk(inside)?;
            kind.expect_word("static")?;
            K::DistSchedule { chunk }
        }
        N::Looprange => {
            let form = || inside.expected("the first loop and a count");
            let (first, count) = inside.split_once(",").ok_or_else(form)?;
            K::Looprange { first: first.expression()?, count: count.expression()? }
        }
        N::Init => {
            let (interop, object) = two_parts(inside, "`target` or `targetsync`")?;
            K::Init { interop: modifiers::interop_type(interop)?, object: object.expression()? }
        }
        N::AdjustArgs => {
            let (operation, list) = two_parts(inside, "an operation")?;
            let parameters = list.list(Tokens::expression)?;
            K::AdjustArgs { operation: operation.keyword()?, parameters }
        }
        _ => return Ok(None),
    }))
}

fn takes_no_argument(word: Tokens, inside: Tokens) -> Diagnostic {
    inside.error(format!("`{}` takes no argument", word.text()))
}

/// kind ("," expression)?
fn kind_and_chunk(tokens: Tokens) -> Parsed<(Tokens, Option<crate::Expr>)> {
    match tokens.split_once(",") {
        Some((kind, chunk)) => Ok((kind, Some(chunk.expression()?))),
        None => Ok((tokens, None)),
    }
}

pub(super) fn directive_name(tokens: Tokens) -> Parsed<DirectiveKind> {
    let mut rest = tokens;
    let error = || tokens.suggest(tokens.expected("a directive"), DirectiveKind::spellings());
    simple_name(&mut rest).filter(|_| rest.is_empty()).ok_or_else(error)
}

/// Takes the modifier of `if(target: c)` or `firstprivate(teams: x)`.
fn directive_modifier<'a>(
    directive: &Directive,
    name: ClauseName,
    inside: Tokens<'a>,
) -> Parsed<(Option<DirectiveKind>, Tokens<'a>)> {
    use ClauseName::{Firstprivate, If, Private, Shared, ThreadLimit};
    let takes_one = matches!(name, If | Private | Firstprivate | Shared | ThreadLimit);
    let Some((modifier, rest)) = inside.split_once(":").filter(|_| takes_one) else {
        return Ok((None, inside));
    };
    let leaves = directive.leaves.iter().filter(|leaf| name.directives().contains(leaf));
    match directive_name(modifier) {
        Ok(kind) if leaves.clone().any(|&leaf| leaf == kind) => Ok((Some(kind), rest)),
        _ => Err(modifier.expected_one_of(&leaves.map(|leaf| leaf.spelling()).collect::<Vec<_>>())),
    }
}

fn clause_name(directive: &Directive, word: Tokens) -> Parsed<ClauseName> {
    use DirectiveKind::{BeginMetadirective, DeclareTarget, Metadirective, Ordered};
    let name = match (directive.kind(), word.text()) {
        (DeclareTarget, "to") => Some(ClauseName::Enter),
        (Ordered, "depend") => Some(ClauseName::Doacross),
        (Metadirective | BeginMetadirective, "default") => Some(ClauseName::Otherwise),
        (_, text) => ClauseName::from_spelling(text),
    };
    let is_taken =
        |name: ClauseName| directive.leaves.iter().any(|leaf| name.directives().contains(leaf));
    let (text, directive_name) = (word.text(), directive.name());
    match name {
        Some(name) if is_taken(name) => Ok(name),
        _ if DirectiveKind::from_spelling(text).is_some() && name != Some(ClauseName::Ordered) => {
            let error = word.error(format!("`{text}` cannot follow `{directive_name}`"));
            let next = DirectiveKind::continuations(&directive.leaves);
            Err(match next {
                _ if !directive.clauses.is_empty() => {
                    error.help("the whole name of a directive comes before its clauses")
                }
                [] => error,
                _ => {
                    let next = alternatives(next.iter().map(|kind| kind.spelling()));
                    error.help(format!("`{directive_name}` combines with {next}"))
                }
            })
        }
        Some(name) => {
            let takers = alternatives(name.directives().iter().map(|kind| kind.spelling()));
            let error = word.error(format!("`{directive_name}` does not take the `{text}` clause"));
            Err(error.note(format!("`{text}` belongs on {takers}")))
        }
        None => {
            let clauses = ClauseName::SPELLINGS.iter().filter(|(_, name)| is_taken(*name));
            let mut words: Vec<_> = clauses.map(|(spelling, _)| *spelling).collect();
            if directive.clauses.is_empty() {
                let next = DirectiveKind::continuations(&directive.leaves);
                words.extend(next.iter().map(|kind| kind.spelling()));
                let longer_names = DirectiveKind::spellings().filter_map(|spelling| {
                    spelling.strip_prefix(&directive_name)?.strip_prefix(' ')?.split(' ').next()
                });
                words.extend(longer_names);
            }
            let error = word.error(format!("unknown clause `{text}` on `{directive_name}`"));
            Err(word.suggest(error, words))
        }
    }
}
