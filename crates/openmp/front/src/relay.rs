//! Moves Clang's errors from the rewritten text to the user's, so that no generated code is shown.

use warpline_c_facts::{Facts, Message, MessageKind};
use warpline_diagnostics::{Diagnostic, Span};
use warpline_emit_c::{Origin, Translation};
use warpline_omp_syntax::text::{Site, Sites, Source, Tokens};
use warpline_omp_syntax::{Association, DirectiveKind};

use crate::Findings;
use crate::opening::Opening;
use crate::words::{first_word, in_arguments, is_in_word, occurrences};

/// How many generated names are followed to their declarations, in search of one of the user's.
const LONGEST_TRAIL: usize = 3;

struct Relay<'a> {
    source: &'a Source,
    sites: &'a Sites,
    facts: &'a Facts,
    opening: &'a Opening,
    translation: &'a Translation,
}

/// An error in generated code.
struct Failure {
    /// The first token of the directive that the code is for, or the token that it replaces.
    owner: usize,
    is_assertion: bool,
    error: Diagnostic,
}

pub(crate) fn run(
    source: &Source,
    sites: &Sites,
    facts: &Facts,
    opening: &Opening,
    translation: &Translation,
    messages: &[Message],
    found: &mut Findings,
) {
    let relay = Relay { source, sites, facts, opening, translation };
    let (mut failures, mut plain) = (Vec::new(), Vec::new());
    for error in Message::groups(messages) {
        // An error in a template of the prelude belongs to the code that uses the template.
        match error.iter().find_map(|each| relay.origin(each.offset?)) {
            origin if !error[0].is_error() => {
                found.may_have_warnings |= matches!(origin, Some((_, Origin::Copied(_))))
            }
            Some((_, Origin::Copied(at))) => {
                let words = users_wording(&error[0].words, "OpenMP");
                let diagnostic = Diagnostic::error(words).at(relay.token_span(at));
                plain.push((source.token_at(at), relay.with_notes(diagnostic, error)));
            }
            Some((offset, Origin::Written(at))) => {
                failures.push(relay.failure(error, offset, at, None))
            }
            Some((offset, Origin::Assertion(span))) => {
                failures.push(relay.failure(error, offset, span.start as usize, Some(span)))
            }
            None => found.diagnostics.push(Diagnostic::error(&error[0].words)),
        }
    }
    // An assertion says why the rest of its directive's code fails. Otherwise the first error does.
    for (index, failure) in failures.iter().enumerate() {
        let explains = |(other_index, other): (usize, &Failure)| {
            other.owner == failure.owner && (other.is_assertion || other_index < index)
        };
        if failure.is_assertion || !failures.iter().enumerate().any(explains) {
            found.diagnostics.push(failure.error.clone());
        }
    }
    let has_failed =
        |site: &Site| failures.iter().any(|failure| failure.owner == site.tokens.start);
    plain.retain(|(token, _)| !sites.around(*token).any(has_failed));
    found.plain_errors.extend(plain.into_iter().map(|(_, error)| error));
}

impl Relay<'_> {
    /// Where a byte that Clang names lies in the translation, and what it stands for. The prelude has none.
    fn origin(&self, offset: usize) -> Option<(usize, Origin)> {
        match offset.checked_sub(self.opening.text.len()) {
            Some(offset) => Some((offset, self.translation.origin(offset)?)),
            None => Some((0, Origin::Copied(self.opening.in_source(offset)?))),
        }
    }

    fn token_span(&self, offset: usize) -> Span {
        let token = self.source.token_at(offset);
        self.source.span(token..(token + 1).min(self.source.tokens.len()))
    }

    /// `error` lies at `offset`, in code for the source's byte `at`.
    fn failure(&self, error: &[Message], offset: usize, at: usize, span: Option<Span>) -> Failure {
        let token = self.source.token_at(at);
        let mut around = self.sites.around(token);
        let site = match span {
            // The code for a transformed loop is that of the directive that takes the loop.
            Some(_) => around.find(|site| self.governor(site).is_none()),
            None => around.next().filter(|site| site.tokens.contains(&token)),
        };
        let asserted = match &error[0].kind {
            MessageKind::Assertion(words) => Some(words.as_str()),
            _ => None,
        };
        let name = site.map_or("OpenMP".into(), |site| format!("`{}`", site.directive.name()));
        let words = asserted.map_or_else(|| users_wording(&error[0].words, &name), str::to_owned);
        let in_site = |site: &Site| {
            let subject = match asserted {
                Some(words) => words
                    .split('`')
                    .skip(1)
                    .step_by(2)
                    .filter_map(|quoted| in_arguments(self.source, site, quoted))
                    .last(),
                None => self.subject(site, offset),
            };
            subject.unwrap_or(site.directive.span)
        };
        let span = span.or_else(|| site.map(in_site)).unwrap_or_else(|| self.token_span(at));
        let mut diagnostic = Diagnostic::error(words).at(span);
        if asserted.is_none() {
            diagnostic = diagnostic.note(format!("this was found in the translation of {name}"));
        }
        Failure {
            owner: site.map_or(token, |site| site.tokens.start),
            is_assertion: asserted.is_some(),
            error: self.with_notes(diagnostic, error),
        }
    }

    /// The directive that is associated with the loops that a transformation generates.
    fn governor(&self, site: &Site) -> Option<&Site> {
        let parent = &self.sites.all[site.parent.filter(|_| site.transforms_loops())?];
        (parent.directive.association() == Association::Loop).then_some(parent)
    }

    /// Adds the notes that are about the user's own code, such as where a template is instantiated.
    fn with_notes(&self, diagnostic: Diagnostic, error: &[Message]) -> Diagnostic {
        const MOST_NOTES: usize = 3;
        let notes =
            error[1..].iter().filter(|note| !is_generated(&note.words)).filter_map(|note| {
                let (_, Origin::Copied(at)) = self.origin(note.offset?)? else {
                    return None;
                };
                let is_users = at < self.source.text.len() && !self.source.place(at).is_system;
                is_users.then(|| (self.token_span(at), &note.words))
            });
        notes.take(MOST_NOTES).fold(diagnostic, |all, (span, words)| all.label(span, words))
    }

    /// The user's name that the generated statement at `offset` is about.
    fn subject(&self, site: &Site, mut offset: usize) -> Option<Span> {
        let text = &self.translation.text;
        let mut is_at_error = true;
        for _ in 0..=LONGEST_TRAIL {
            let ends = [';', '{', '}', '\n'];
            let start = text[..offset].rfind(ends).map_or(0, |end| end + 1);
            let end = text[offset..].find(ends).map_or(text.len(), |length| offset + length);
            let words = [&text[offset..end], &text[start..offset]]
                .into_iter()
                .flat_map(|part| part.split(|character| !is_in_word(character)));
            // Not every name is a variable's, but one that the error points at is no keyword.
            let pointed = Some(first_word(&text[offset..])).filter(|_| is_at_error);
            let found = pointed.and_then(|word| self.place_of(site, word)).or_else(|| {
                words
                    .clone()
                    .filter(|word| self.is_variable(site, word))
                    .find_map(|word| self.place_of(site, word))
            });
            if found.is_some() {
                return found;
            }
            let mut declarations = words.filter(|word| is_generated(word)).filter_map(|name| {
                let first = occurrences(&text[..start], name).next()?.start;
                self.translation.origin(first).map(|_| first)
            });
            (offset, is_at_error) = (declarations.next()?, false);
        }
        None
    }

    fn is_variable(&self, site: &Site, word: &str) -> bool {
        self.facts.lookup(&site.whole(), word).is_some()
    }

    /// Where a word stands in a directive, or else in the code that is rewritten with it.
    fn place_of(&self, site: &Site, word: &str) -> Option<Span> {
        in_arguments(self.source, site, word).or_else(|| {
            let token = self
                .rewritten_parts(site)
                .into_iter()
                .flatten()
                .find(|&at| self.source.word(at) == word)?;
            Some(self.source.span_at(token))
        })
    }

    fn rewritten_parts(&self, site: &Site) -> Vec<Tokens> {
        match site.directive.association() {
            _ if site.directive.kind() == DirectiveKind::Atomic => vec![site.body.clone()],
            Association::Loop => {
                let loops = site.body.clone().filter(|&at| self.source.word(at) == "for");
                loops.map(|at| self.source.inside(at + 1)).collect()
            }
            _ => Vec::new(),
        }
    }
}

fn is_generated(text: &str) -> bool {
    text.contains("__omp_") || text.contains("__warpline_")
}

/// Clang's words, unless they have a generated name. `user` is what needs the failed code.
fn users_wording(words: &str, user: &str) -> String {
    if is_generated(words) {
        format!("the type of this lacks an operation that {user} needs")
    } else {
        words.to_owned()
    }
}
