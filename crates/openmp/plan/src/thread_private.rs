//! Where the user's own declarations make `threadprivate` variables thread-local.
//!
//! Only the keyword makes Clang initialise each copy, and keeps it from taking the address for a constant.
//! Where that cannot be written, plain data is made thread-local in the IR.

use std::collections::HashSet;

use warpline_c_facts::{Global, VariableId};
use warpline_omp_syntax::text::{Source, Tokens};

use crate::Unit;

#[derive(Default)]
pub struct ThreadLocals {
    /// Those that get the keyword.
    pub(crate) variables: HashSet<VariableId>,
    /// The specifiers before which it stands.
    pub keywords: Vec<usize>,
    /// The commas at which a declaration starts again with these specifiers, and whether with the keyword.
    pub splits: Vec<(usize, Tokens, bool)>,
}

impl ThreadLocals {
    pub(crate) fn find(
        Unit { source, facts, .. }: Unit,
        is_thread_private: impl Fn(VariableId) -> bool,
    ) -> Self {
        let is_wanted = |it: &Global| {
            is_thread_private(it.variable) && !facts.variable(it.variable).is_thread_local
        };
        let declarations =
            facts.globals.chunk_by(|a, b| a.start == b.start).filter(|it| it.iter().any(is_wanted));
        let can_have_it = |it: &[Global]| {
            !declares_a_function(source, it)
                && (it.iter().all(is_wanted) || specifiers(source, &it[0]).is_some())
        };
        let wanted = facts.globals.iter().filter(|it| is_wanted(it)).map(|it| it.variable);
        let mut found = ThreadLocals { variables: wanted.collect(), ..Self::default() };
        for global in declarations.clone().filter(|it| !can_have_it(it)).flatten() {
            found.variables.remove(&global.variable);
        }
        for declaration in declarations {
            let (first, has_it) =
                (&declaration[0], |it: &Global| found.variables.contains(&it.variable));
            found.keywords.extend(has_it(first).then(|| after_attributes(source, first.start)));
            for [_, next] in declaration.array_windows().filter(|[a, b]| has_it(a) != has_it(b)) {
                let commas =
                    source.outermost(first.start..next.token).filter(|&at| source.word(at) == ",");
                let split = commas.last().zip(specifiers(source, first));
                found.splits.extend(split.map(|(comma, shared)| (comma, shared, has_it(next))));
            }
        }
        found
    }
}

fn after_attributes(source: &Source, token: usize) -> usize {
    match source.word(token) {
        "alignas" | "__attribute__" => after_attributes(source, source.after(token + 1)),
        "[" => after_attributes(source, source.after(token)),
        _ => token,
    }
}

/// Whether it has more declarators than these. Any comma after a `<` may be a template's.
fn declares_a_function(source: &Source, variables: &[Global]) -> bool {
    let words = source.outermost(variables[0].start..source.tokens.len()).map(|at| source.word(at));
    words.take_while(|word| !matches!(*word, ";" | "<")).filter(|word| *word == ",").count()
        >= variables.len()
}

/// What the declarators of a declaration share, if it can be written again to split them.
fn specifiers(source: &Source, first: &Global) -> Option<Tokens> {
    let starts_declarator = |&at: &usize| match source.word(at) {
        "*" | "&" | "&&" => source.find(at..first.token, ">").is_none(),
        _ => source.after(at) > first.token,
    };
    let end = source.outermost(first.start..first.token + 1).find(starts_declarator)?;
    let has_linkage = source.word(first.start.wrapping_sub(1)).starts_with('"');
    let is_plain = !has_linkage && source.word(first.token - 1) != "::";
    (is_plain && source.find(first.start..end, "{").is_none()).then_some(first.start..end)
}
