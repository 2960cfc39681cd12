//! Finds the calls of functions that have variants, and what each chooses among.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::ops::Range;

use warpline_c_facts::{Defaults, Expression, ExpressionKind, Function, FunctionDeclaration};
use warpline_omp_syntax::lexer::words_of;
use warpline_omp_syntax::text::{Site, Tokens};
use warpline_omp_syntax::{ClauseName, DirectiveKind, Expr, Leaf, TraitSet};

use super::choosers::{common_chooser, missing_chooser};
use super::{Variant, Variants};
use crate::planner::Planner;
use crate::{Condition, Planned, Step, Unit};

/// The words that name a function in an expression, with any object, qualifiers and template arguments.
#[derive(Clone, PartialEq)]
struct Callee {
    length: usize,
    /// How many of the words come before the function's name.
    name_at: usize,
    /// Absent where that depends on a template parameter.
    function: Option<Function>,
}

#[derive(Default)]
pub struct Callees {
    /// By their first token, and there the longest first.
    in_source: HashMap<usize, Vec<Callee>>,
    /// Each with its directive's first token, and its words.
    in_clauses: Vec<(usize, Vec<String>, Callee)>,
}

impl Callees {
    pub fn gather(Unit { source, sites, facts, .. }: Unit) -> Self {
        let mut callees = Callees::default();
        for each in &facts.callees {
            let (mut start, function) = (each.tokens.start, each.function.clone());
            if sites.starting_at(start).is_some() {
                let words: Vec<_> =
                    words_of(&each.spelling).into_iter().map(str::to_owned).collect();
                let name_at =
                    words_of(each.spelling.get(..each.name_offset).unwrap_or_default()).len();
                let callee = Callee { length: words.len(), name_at, function };
                callees.in_clauses.push((start, words, callee));
                continue;
            }
            let name_at = source.token_at(source.offset(start) + each.name_offset) - start;
            let mut callee = Callee { length: each.tokens.len(), name_at, function };
            // In `(f)(x)` the parentheses count as part of the callee.
            while source.is_grouping(start - 1)
                && source.partner(start - 1) == start + callee.length
            {
                (start, callee.length, callee.name_at) =
                    (start - 1, callee.length + 2, callee.name_at + 1);
            }
            callees.in_source.entry(start).or_default().push(callee);
        }
        callees
    }
}

/// A call among some words, which are the source's tokens or those of a directive's expression.
pub struct Call<'a> {
    /// Its first word, and the first inside any parentheses around the callee.
    pub start: usize,
    pub inner_start: usize,
    pub name_at: usize,
    /// Whether `::` or `template` comes before the name.
    pub is_qualified: bool,
    /// Between the parentheses.
    pub arguments: Range<usize>,
    /// The base function's default arguments, which a variant must get too.
    pub defaults: Option<&'a Defaults>,
    /// Why it cannot be known whether its variants are those of the function that is called.
    pub doubt: Option<String>,
    /// The declaration whose chooser picks among the variants, if one does.
    pub chooser: Option<&'a FunctionDeclaration>,
    /// An initialiser outside any function may have to be a constant, which is then the host's.
    pub may_be_constant: bool,
    variants: Vec<&'a Variant<'a>>,
    /// Its place in the source, or that of its directive.
    token: usize,
}

/// A variant that a call may choose.
pub struct Choice<'a> {
    pub variant: &'a Variant<'a>,
    /// Code for the function, and whether it keeps the object or the qualifiers of the call.
    pub name: &'a str,
    pub is_beside_base: bool,
    /// What the call must test. A chooser tests the rest.
    pub condition: Condition,
    /// It applies only where `dispatch` is among the constructs.
    pub needs_dispatch: bool,
}

#[derive(Debug)]
pub struct Dispatch {
    pub leaf: Leaf,
    /// The objects of the `interop` clause, which are the first to be appended.
    pub given: Vec<Expr>,
    /// How many more a variant may need.
    pub made: usize,
    /// Those that the call gives.
    pub arguments: Vec<Tokens>,
    /// The arguments that `need_device_ptr` leaves alone, and those that `need_device_addr` does.
    pub device_pointers: Vec<Tokens>,
    pub device_addresses: Vec<Tokens>,
}

impl Call<'_> {
    pub fn end(&self) -> usize {
        self.arguments.end + 1
    }
}

impl<'a> Variants<'a> {
    /// The longest call with variants that starts `within` and ends in it. `token` is its place.
    fn call_at<'w>(
        &self,
        callees: &[Callee],
        word: impl Fn(usize) -> &'w str,
        within: Range<usize>,
        token: usize,
    ) -> Option<Call<'_>> {
        callees.iter().find_map(|callee| {
            let (open, name_at) = (within.start + callee.length, within.start + callee.name_at);
            if open >= within.end || word(open) != "(" {
                return None;
            }
            let name = word(name_at);
            let is_of_object =
                callee.name_at > 0 && matches!(word(name_at - 1), "." | "->" | "template");
            let mut variants = self.variants_of(name, callee, is_of_object, token);
            if callee.function.is_none() && callee.name_at > 1 && word(name_at - 1) == "::" {
                variants.retain(|variant| variant.may_be_in(word(name_at - 2)));
            }
            variants.first()?;
            let mut depth = 0;
            let close = (open..within.end).find(|&at| {
                depth += i32::from(word(at) == "(") - i32::from(word(at) == ")");
                depth == 0
            })?;
            let is_sure = callee.function.is_some() || self.suit_every_overload(name, &variants);
            let doubt = (!is_sure).then(|| {
                format!(
                    "cannot tell which `{name}` this calls, and they do not have the same variants"
                )
            });
            let chooser = common_chooser(&variants, token).filter(|_| is_sure);
            let doubt =
                doubt.or_else(|| missing_chooser(name, &variants).filter(|_| chooser.is_none()));
            let parentheses = (name_at..open).rev().take_while(|&at| word(at) == ")").count();
            Some(Call {
                token,
                start: within.start,
                inner_start: within.start + parentheses,
                name_at,
                may_be_constant: self.unit.source.is_cxx()
                    && !self.unit.facts.functions.iter().any(|it| it.tokens.contains(&token)),
                is_qualified: callee.name_at > 0 && matches!(word(name_at - 1), "::" | "template"),
                arguments: open + 1..close,
                defaults: None,
                variants,
                doubt,
                chooser,
            })
        })
    }

    pub fn source_call_at(&self, within: Range<usize>) -> Option<Call<'_>> {
        let callees = self.callees.in_source.get(&within.start)?;
        let call =
            self.call_at(callees, |at| self.unit.source.word(at), within.clone(), within.start)?;
        Some(Call { defaults: self.unit.facts.defaults_at(call.arguments.end), ..call })
    }

    /// The callees that may start these words of a directive, the longest first.
    fn clause_callees(&self, site: &Site, words: &[&str], before: &str) -> Vec<Callee> {
        if matches!(before, "." | "->" | "::") || self.unit.facts.functions.is_empty() {
            return Vec::new();
        }
        let (first, last) = (site.tokens.start, site.body.end);
        let mut found: Vec<Callee> = Vec::new();
        for (_, own, callee) in
            self.callees.in_clauses.iter().filter(|it| (first..last).contains(&it.0))
        {
            if words.get(..own.len()).is_none_or(|start| own != start) {
                continue;
            }
            match found.iter_mut().find(|known| known.length == callee.length) {
                Some(known) if known != callee => known.function = None,
                Some(_) => {}
                None => found.push(callee.clone()),
            }
        }
        // The facts lack the expressions of a declarative directive.
        if found.is_empty() {
            let qualifiers = words.chunks(2).take_while(|pair| pair.get(1) == Some(&"::")).count();
            let name_at = 2 * qualifiers;
            found.push(Callee { length: name_at + 1, name_at, function: None });
        }
        found.sort_by_key(|callee| Reverse(callee.length));
        found
    }

    /// The call that starts `within` some words of a directive.
    pub fn clause_call_at(
        &self,
        site: &Site,
        words: &[&str],
        within: Range<usize>,
    ) -> Option<Call<'_>> {
        let word = |at: usize| words.get(at).copied().unwrap_or_default();
        let callees =
            self.clause_callees(site, &words[within.clone()], word(within.start.wrapping_sub(1)));
        self.call_at(&callees, word, within, site.tokens.start)
    }

    /// The variants that may apply inside some constructs, the best first.
    pub fn choices<'c>(
        &self,
        call: &Call<'c>,
        constructs: &[DirectiveKind],
        is_dispatched: bool,
    ) -> Vec<Choice<'c>> {
        let rate = |variant: &'c Variant, needs_dispatch: bool| {
            let constructs =
                [constructs, &[DirectiveKind::Dispatch][..usize::from(needs_dispatch)]].concat();
            let (whole, score) = self.matches(variant, &constructs, |_| true);
            let (condition, _) = self.matches(variant, &constructs, |set| {
                call.chooser.is_none() || set == TraitSet::Construct
            });
            let (name, is_beside_base) = match variant.comes_after(call.token) {
                true => (variant.name.rsplit("::").next()?, true),
                false => (&*variant.name, variant.is_beside_base),
            };
            (whole != Condition::Never).then_some((
                score,
                Choice { variant, name, is_beside_base, condition, needs_dispatch },
            ))
        };
        let mut rated: Vec<_> = call
            .variants
            .iter()
            .filter_map(|it| rate(it, false).or_else(|| rate(it, is_dispatched)))
            .collect();
        rated.sort_by_key(|&(score, _)| Reverse(score));
        rated.into_iter().map(|(_, choice)| choice).collect()
    }

    /// The variants of the function that a call at `token` names.
    fn variants_of(
        &self,
        name: &str,
        callee: &Callee,
        is_of_object: bool,
        token: usize,
    ) -> Vec<&Variant<'a>> {
        let applies = |variant: &&Variant| {
            let may_replace = match &callee.function {
                Some(function) => variant.replaces(function) && !variant.comes_after(token),
                None => !is_of_object || variant.declaration.function.is_member,
            };
            may_replace && !variant.definition.as_ref().is_some_and(|own| own.contains(&token))
        };
        self.by_name.get(name).into_iter().flatten().filter(applies).collect()
    }

    /// Whether these variants are right for every function of a name. Those of a block share a
    /// name, so C++ chooses among them as it does among their bases.
    fn suit_every_overload(&self, name: &str, variants: &[&Variant]) -> bool {
        let declared = self.unit.facts.functions.iter().map(|declaration| &declaration.function);
        let overloads: Vec<_> = declared.filter(|function| function.name == name).collect();
        let names: HashSet<_> = variants.iter().map(|variant| &variant.name).collect();
        names.into_iter().all(|name| {
            let namesakes = || variants.iter().filter(|variant| variant.name == *name);
            overloads.iter().all(|function| namesakes().any(|variant| variant.replaces(function)))
        })
    }
}

impl Planner<'_, '_> {
    pub fn dispatch(&self, leaf: &Leaf) -> Planned<Step> {
        let (source, body) = (self.source, &self.site.body);
        if source.words(body.end - 2..body.end) != [")", ";"] {
            return Err(
                self.error("`dispatch` must be followed by a call, or an assignment of one")
            );
        }
        let mut calls =
            body.clone().filter_map(|start| self.variants.source_call_at(start..body.end));
        let variants = calls.find(|call| call.end() == body.end - 1).map(|call| call.variants);
        let appended = variants.iter().flatten().map(|it| it.appended.len()).max().unwrap_or(0);
        let given = clause!(leaf.clauses, Interop.objects).cloned().unwrap_or_default();
        if let Some(surplus) = given.get(appended) {
            return Err(error_at!(
                surplus.span,
                "no variant of this function has that many objects in `append_args`"
            ));
        }
        let arguments = self.given_arguments(body.end - 2);
        let on_device = |names: &[ClauseName]| {
            let items = || {
                leaf.clauses
                    .iter()
                    .filter(|it| names.contains(&it.name()))
                    .flat_map(|it| it.kind.items())
            };
            let mut arguments = arguments.clone();
            arguments.retain(|argument| {
                let words = source.words(argument.clone());
                matches!(words[..], ["0" | "nullptr" | "__null"])
                    || items().any(|it| words_of(&it.text) == words)
            });
            arguments
        };
        Ok(Step::Dispatch(Dispatch {
            leaf: leaf.clone(),
            made: appended - given.len(),
            given,
            device_pointers: on_device(&[ClauseName::IsDevicePtr, ClauseName::HasDeviceAddr]),
            device_addresses: on_device(&[ClauseName::HasDeviceAddr]),
            arguments,
        }))
    }

    /// Those of the call that ends the current statement with this bracket.
    fn given_arguments(&self, close: usize) -> Vec<Tokens> {
        let last = |it: &&Expression| it.operands.last().map(|&id| self.facts.expression(id));
        let mut ending = std::iter::successors(self.facts.formula_at(self.site.body.start), last);
        let call = ending.find(|it| it.kind == ExpressionKind::Call);
        let mut parts = self.source.split(self.source.inside(self.source.partner(close)), ",");
        // A comma may also stand between a template's arguments.
        parts.dedup_by(|next, part| {
            let mut operands = call.iter().flat_map(|it| &it.operands);
            let is_one =
                operands.any(|&id| self.facts.expression(id).tokens.contains(&(next.start - 1)));
            part.end = if is_one { next.end } else { part.end };
            is_one
        });
        parts.retain(|part| !part.is_empty());
        parts
    }
}
