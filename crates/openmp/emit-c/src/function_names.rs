//! Keeps `__func__` and `std::source_location::current()` naming the user's function.
//!
//! A block is a lambda in C++, which they would name instead. So the outermost construct of a function
//! evaluates all such expressions first.

use std::collections::{BTreeMap, BTreeSet};

use warpline_c_facts::{CallForm, DefaultArgument};
use warpline_diagnostics::Diagnostic;
use warpline_omp_syntax::lexer::words_of;

use crate::Generator;

#[derive(Default)]
pub struct KeptNames {
    /// What is written before and after a token.
    pub around: BTreeMap<usize, (String, String)>,
    /// The arguments that a call with variants leaves out, by its last token.
    pub defaults: BTreeMap<usize, Vec<String>>,
    /// For the directive at a token: some words, and those that are written for them.
    in_clauses: Vec<(usize, String, String)>,
    /// The tokens at which such an expression could not be made to name its function.
    lost: BTreeSet<usize>,
}

fn spaced(text: &str) -> String {
    format!(" {} ", words_of(text).join(" "))
}

impl KeptNames {
    /// For a piece of the directive at a token.
    pub fn in_clause(&self, token: usize, text: &str) -> String {
        let own = self.in_clauses.iter().filter(|it| it.0 == token);
        own.fold(text.to_owned(), |text, (_, words, kept)| spaced(&text).replace(words, kept))
    }
}

impl Generator<'_> {
    pub(crate) fn keep_function_names(&mut self) {
        let (facts, function) = (self.facts, self.unit.function_around(self.site));
        if !self.source.is_cxx() || self.frames.iter().any(|frame| frame.start >= function.start) {
            return;
        }
        let whole = self.site.whole();
        let is_own = |token| {
            whole.contains(&token)
                && facts.innermost_scope(token).is_some_and(|it| it.tokens == function)
        };
        // The statement may have been written before, for another choice of a metadirective.
        self.kept_names.around.retain(|&token, _| !is_own(token));
        self.kept_names.defaults.retain(|&token, _| !is_own(token));
        self.kept_names.in_clauses.retain(|it| !is_own(it.0));
        self.kept_names.lost.extend(facts.hidden_function_names.iter().filter(|&&it| is_own(it)));
        for (tokens, spelling, is_array) in
            facts.function_names.iter().filter(|it| is_own(it.0.start))
        {
            let kept = self.keep_at(tokens.start, *is_array, &spaced(spelling));
            self.surround(
                tokens.start,
                tokens.end - 1,
                spelling,
                &format!("__builtin_choose_expr(1, {kept},"),
                ")",
            );
        }
        let mut calls: Vec<_> = facts.defaults.iter().filter(|call| is_own(call.close)).collect();
        calls.sort_by_key(|call| (call.spelling.len(), call.form.clone()));
        for call in calls {
            let Some(last) = call.arguments.iter().rposition(|it| it.names_function) else {
                continue;
            };
            if call.form == CallForm::Call
                && self.variants.source_call_at(call.start..call.close + 1).is_some()
            {
                let all =
                    call.arguments.iter().map(|it| self.default_argument(call.start, it)).collect();
                self.kept_names.defaults.insert(call.close, all);
                continue;
            }
            let mut arguments = vec![String::new(); call.given.min(1)];
            for argument in &call.arguments[..=last] {
                arguments.push(self.default_argument(call.start, argument));
            }
            let (arguments, is_in_clause) =
                (arguments.join(", "), self.sites.starting_at(call.close).is_some());
            let is_declared = || facts.variables.iter().any(|it| it.declared_at == call.close);
            match &call.form {
                CallForm::Call if is_in_clause => {
                    let (start, bracket) = call.spelling.split_at(call.spelling.len() - 1);
                    self.kept_names.in_clauses.insert(
                        0,
                        (
                            call.close,
                            spaced(&call.spelling),
                            spaced(&format!("{start}{arguments}{bracket}")),
                        ),
                    );
                }
                CallForm::Call => {
                    self.kept_names.around.entry(call.close).or_default().0 += &arguments
                }
                CallForm::Conversion(class) if !is_in_clause => self.surround(
                    call.start,
                    call.close,
                    "",
                    &format!(" ::{class}("),
                    &format!("{arguments})"),
                ),
                CallForm::Declaration | CallForm::Allocation
                    if !is_in_clause && (call.form == CallForm::Allocation || is_declared()) =>
                {
                    self.surround(call.close, call.close, "", "", &format!("({arguments})"))
                }
                _ => drop(self.kept_names.lost.insert(call.start)),
            }
        }
    }

    /// Has code written around an expression with these first and last tokens.
    fn surround(&mut self, first: usize, last: usize, spelling: &str, before: &str, after: &str) {
        let KeptNames { around, in_clauses, .. } = &mut self.kept_names;
        if self.sites.starting_at(first).is_none() {
            around.entry(first).or_default().0.insert_str(0, before);
            around.entry(last).or_default().1 += after;
        } else {
            in_clauses.push((
                first,
                spaced(spelling),
                spaced(&format!("{before} {spelling} {after}")),
            ));
        }
    }

    /// Code for a default argument of the call at a token, with its function's name kept.
    fn default_argument(&mut self, token: usize, argument: &DefaultArgument) -> String {
        if argument.names_function && argument.parts.len() == 1 {
            self.kept_names.lost.insert(token);
        }
        let parts = argument.parts.iter().enumerate();
        parts
            .map(
                |(index, part)| {
                    if index % 2 == 1 { self.keep_at(token, false, part) } else { part.clone() }
                },
            )
            .collect()
    }

    /// The current statement becomes a lambda, which would take the function's place in these names.
    pub(crate) fn refuse_lost_names(&mut self) {
        for token in self.kept_names.lost.extract_if(self.site.body.clone(), |_| true) {
            let message = "this takes its function's name by default, which a construct hides";
            let error = Diagnostic::unsupported(message).at(self.source.span_at(token));
            self.diagnostics.push(error.help("pass the `source_location` or the name explicitly"));
        }
    }

    /// Evaluates a constant as if it stood at a token, and returns its name.
    fn keep_at(&mut self, token: usize, is_array: bool, value: &str) -> String {
        let name = self.fresh("function");
        code!(self, "constexpr const auto {}{name} =", if is_array { "&" } else { "" });
        self.out.code_in_column(self.source.offset(token), value.trim_start());
        self.write(";");
        name
    }
}
