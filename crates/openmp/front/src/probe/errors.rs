//! Moves Clang's errors from the probe's text to the directive or the plain code that has them.

use warpline_c_facts::{Facts, Level, Message, MessageKind};
use warpline_diagnostics::{Diagnostic, Span};
use warpline_omp_syntax::text::{Doubts, Site, Sites, Source};
use warpline_omp_syntax::{Association, closest};

use super::ending::Ending;
use crate::Findings;
use crate::words::{first_word, in_arguments};

/// Also notes where the facts may have gaps.
pub fn gather(
    source: &Source,
    sites: &Sites,
    ending: &Ending,
    facts: &Facts,
    messages: &[Message],
    found: &mut Findings,
    doubts: &mut Doubts,
) {
    let mut in_directives: Vec<Diagnostic> = Vec::new();
    // After a fault of grammar, Clang may skip declarations or read a directive in the wrong scope.
    let (mut has_lost_its_way, mut is_derailed) = (false, false);
    for message in messages {
        let offset = message.offset.unwrap_or(0);
        let token = source.token_at(ending.original(offset));
        let stand_in = ending.replacement_start(offset).zip(sites.starting_at(token));
        let governing = sites.around(token).next().filter(|site| site.body.start == token);
        let is_syntax =
            matches!(message.kind, MessageKind::Syntax | MessageKind::ExpectedExpression);
        match (stand_in, governing) {
            (None, _) if message.level == Level::Warning => found.may_have_warnings = true,
            _ if !message.is_error() => {}
            (Some(_), _) if has_lost_its_way => is_derailed = true,
            (Some((start, site)), _) if start == offset && is_syntax => {
                let words = format!("`{}` must stand where a statement may", site.directive.name());
                in_directives.push(Diagnostic::error(words).at(site.directive.span));
                is_derailed = true;
                break;
            }
            // A list may name an overloaded function, whose type cannot be taken.
            (Some((_, site)), _)
                if site.directive.association() == Association::Declarative
                    && message.kind == MessageKind::Overloaded => {}
            (Some((_, site)), _) => {
                let word = first_word(ending.from(offset));
                let span = in_arguments(source, site, word);
                if !repeats(in_directives.last(), source, site, span) {
                    let error = match &message.kind {
                        MessageKind::Misspelling(meant) => {
                            Diagnostic::error(format!("use of undeclared identifier '{word}'"))
                                .help(format!("did you mean `{meant}`?"))
                        }
                        _ => Diagnostic {
                            help: message
                                .names
                                .first()
                                .filter(|&name| name == word)
                                .and_then(|_| transposed(source, facts, token, word)),
                            ..Diagnostic::error(&message.words)
                        },
                    };
                    in_directives.push(error.at(span.unwrap_or(site.directive.span)));
                    doubts.add_directive(source, sites, site.tokens.clone(), site.directive.kind());
                }
            }
            (None, Some(site)) if message.kind == MessageKind::ExpectedExpression => {
                let words = format!("`{}` must be followed by a statement", site.directive.name());
                let error = Diagnostic::error(words).at(site.directive.span);
                in_directives.push(error.label(source.span_at(token), "found this"));
                is_derailed = true;
                break;
            }
            (None, _) => {
                let at = source.span(token..(token + 1).min(source.tokens.len()));
                found.plain_errors.push(Diagnostic::error(&message.words).at(at));
                doubts.add_function_around(source, token);
                has_lost_its_way |= is_syntax;
            }
        }
    }
    if is_derailed {
        doubts.add_everything(source);
    }
    found.diagnostics.extend(in_directives);
}

/// Whether an error at `span` adds nothing to the previous one: that is of the same directive, and
/// this has no place of its own.
fn repeats(
    previous: Option<&Diagnostic>,
    source: &Source,
    site: &Site,
    span: Option<Span>,
) -> bool {
    previous.map(|error| error.labels[0].span).is_some_and(|previous| {
        source.bytes(site.tokens.clone()).contains(&(previous.start as usize))
            && span.is_none_or(|span| span == previous)
    })
}

/// Clang finds no variable for a name in which two letters have changed places.
fn transposed(source: &Source, facts: &Facts, token: usize, word: &str) -> Option<String> {
    let visible =
        facts.variables.iter().filter(|it| it.declared_at < token && it.name.len() == word.len());
    let visible =
        visible.filter(|it| source.block_end(it.declared_at) > token).map(|it| it.name.as_str());
    let meant = closest(word, visible)
        .filter(|&name| name != word && name.chars().all(|it| word.contains(it)))?;
    Some(format!("did you mean `{meant}`?"))
}
