//! Writes a call of a function that has variants as a choice among calls.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::ops::Range;

use warpline_c_facts::{Defaults, Function, FunctionDeclaration};
use warpline_omp_plan::{Condition, Context, Unit};
use warpline_omp_syntax::lexer::words_of;
use warpline_omp_syntax::{ContextSelector, DirectiveKind, Expr, TraitSet};

use crate::Generator;
use crate::chooser::{chooser_name, common_chooser, missing_chooser, order_of};
use crate::conditions::{Asking, condition_code};
use crate::dispatch::Dispatch;
use crate::variant::Variant;
use crate::writer::quoted;

/// The words that name a function in an expression, with any object, qualifiers and template arguments.
#[derive(Clone, PartialEq)]
pub struct Callee {
    length: usize,
    /// How many of the words come before the function's name.
    name_at: usize,
    /// Absent where that depends on a template parameter.
    pub function: Option<Function>,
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

/// A part of the text that replaces a call.
pub enum Piece {
    Code(String),
    /// Words of the call, which may hold other calls.
    Words(Range<usize>),
}

/// A call among some words, which are the source's tokens or those of a directive's expression.
pub struct Call<'a> {
    /// Its place in the source, or that of its directive.
    token: usize,
    start: usize,
    name_at: usize,
    /// How many pairs stand around the callee.
    parentheses: usize,
    /// Whether `::` or `template` comes before the name.
    is_qualified: bool,
    /// Between the parentheses.
    pub arguments: Range<usize>,
    /// The base function's default arguments, which a variant must get too.
    defaults: Option<&'a Defaults>,
    pub variants: Vec<&'a Variant<'a>>,
    /// Why it cannot be known whether those are the variants of the function that is called.
    doubt: Option<String>,
    /// The declaration whose chooser picks among the variants, if one does.
    chooser: Option<&'a FunctionDeclaration>,
}

impl Call<'_> {
    pub fn end(&self) -> usize {
        self.arguments.end + 1
    }

    pub fn default_arguments(&self) -> impl Iterator<Item = &str> {
        self.defaults
            .iter()
            .flat_map(|defaults| &defaults.arguments)
            .map(|argument| argument.code.as_str())
    }

    fn all_arguments(&self) -> [Piece; 2] {
        let given = (!self.arguments.is_empty()).then_some("");
        let rest: Vec<_> = given.into_iter().chain(self.default_arguments()).collect();
        [Piece::Words(self.arguments.clone()), Piece::Code(rest.join(", "))]
    }
}

impl<'a> Generator<'a> {
    /// The longest call with variants that starts `within` and ends in it. `token` is its place.
    pub(crate) fn call_at<'w>(
        &self,
        callees: &[Callee],
        word: impl Fn(usize) -> &'w str,
        within: Range<usize>,
        token: usize,
    ) -> Option<Call<'a>> {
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
                name_at,
                parentheses,
                is_qualified: callee.name_at > 0 && matches!(word(name_at - 1), "::" | "template"),
                arguments: open + 1..close,
                defaults: None,
                variants,
                doubt,
                chooser,
            })
        })
    }

    pub(crate) fn source_call_at(&self, within: Range<usize>) -> Option<Call<'a>> {
        let callees = self.callees.in_source.get(&within.start)?;
        let call =
            self.call_at(callees, |at| self.source.word(at), within.clone(), within.start)?;
        Some(Call { defaults: self.facts.defaults_at(call.arguments.end), ..call })
    }

    /// The callees that may start these words of a directive, the longest first.
    pub(crate) fn clause_callees(&self, words: &[&str], before: &str) -> Vec<Callee> {
        if matches!(before, "." | "->" | "::") || self.facts.functions.is_empty() {
            return Vec::new();
        }
        let (first, last) = (self.site.tokens.start, self.site.body.end);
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

    pub(crate) fn match_variant(
        &self,
        selector: &ContextSelector,
        constructs: &[DirectiveKind],
    ) -> (Condition, u64) {
        let (requirements, value) =
            (&self.declared.requirements, &|value: &Expr| self.unit.value(value));
        Context { constructs, requirements, value }.matches(selector)
    }

    pub(crate) fn selector_code(&self, condition: &Condition, asking: Asking) -> String {
        condition_code(condition, asking, &|value| {
            format!("({})", self.code_without_variants(&value.text))
        })
    }

    /// Code for whether a variant applies here, as far as the call must test that, and its score.
    fn rate(
        &self,
        variant: &Variant,
        call: &Call,
        dispatch: Option<&Dispatch>,
    ) -> Option<(String, u64)> {
        let mut tested = variant.selector.clone();
        tested.selectors.retain(|each| call.chooser.is_none() || each.set == TraitSet::Construct);
        let rate = |constructs: &[DirectiveKind]| match self
            .match_variant(&variant.selector, constructs)
        {
            (Condition::Never, score) => (Condition::Never, score),
            (_, score) => (self.match_variant(&tested, constructs).0, score),
        };
        let mut constructs = self.constructs();
        let (mut condition, mut score) = rate(&constructs);
        let mut tests = String::new();
        if let Some(dispatch) = dispatch {
            if condition == Condition::Never {
                constructs.push(DirectiveKind::Dispatch);
                (condition, score) = rate(&constructs);
                tests += &format!(" && {}", dispatch.is_in_context);
            }
            tests += &format!(" && {}", dispatch.uses_variants);
        }
        // An initialiser outside any function may have to be a constant, which is then the host's.
        let is_outside = self.source.is_cxx()
            && !self.facts.functions.iter().any(|it| it.tokens.contains(&call.token));
        let asking = if is_outside { Asking::MaybeInConstant } else { Asking::AtRunTime };
        (condition != Condition::Never)
            .then(|| (format!("({}{tests})", self.selector_code(&condition, asking)), score))
    }

    /// A using-declaration of a function does not bring its chooser, so that is named in full.
    fn name_of_chooser(&self, call: &Call, base: &FunctionDeclaration) -> [Piece; 2] {
        let full = base
            .qualified_name
            .as_ref()
            .filter(|_| self.source.is_cxx() && !base.function.is_member);
        let scope =
            full.map(|full| format!("::{}", &full[..full.rfind("::").map_or(0, |at| at + 2)]));
        let kept = if scope.is_some() { call.start + call.parentheses } else { call.name_at };
        [
            Piece::Words(call.start..kept),
            Piece::Code(scope.unwrap_or_default() + &chooser_name(base)),
        ]
    }

    pub(crate) fn choice_of_calls(&self, call: &Call, dispatch: Option<&Dispatch>) -> Vec<Piece> {
        let mut choices: Vec<_> = call
            .variants
            .iter()
            .filter_map(|variant| Some((self.rate(variant, call, dispatch)?, variant)))
            .collect();
        choices.sort_by_key(|&((_, score), _)| Reverse(score));
        let code = |text: &str| Piece::Code(text.to_owned());
        let open = call.arguments.start - 1;
        let mut pieces = vec![code("(")];
        if let Some(doubt) = call.doubt.as_ref().filter(|_| !choices.is_empty()) {
            pieces.push(Piece::Code(format!("({{ _Static_assert(0, {}); }}),", quoted(doubt))));
        }
        if let Some(base) = call.chooser.filter(|_| !choices.is_empty()) {
            let order =
                order_of(choices.iter().map(|((condition, _), variant)| (condition, **variant)));
            // The chooser has the defaults that stand in the declaration that it follows.
            let mut left_out =
                base.parameters.iter().skip(call.defaults.map_or(usize::MAX, |it| it.given));
            let has_defaults =
                left_out.all(|it| self.source.find(it.tokens.clone(), "=").is_some());
            let comma = if call.arguments.is_empty() && has_defaults { "" } else { "," };
            pieces.extend(self.name_of_chooser(call, base));
            pieces.extend([
                Piece::Words(call.name_at + 1..open),
                Piece::Code(format!("({order}{comma}")),
            ]);
            pieces.extend(
                call.all_arguments()
                    .into_iter()
                    .take(if has_defaults { 1 } else { 2 })
                    .chain([code("))")]),
            );
            return pieces;
        }
        for ((condition, _), variant) in choices {
            pieces.push(Piece::Code(format!("{condition} ?")));
            let kept =
                if variant.is_beside_base { call.name_at } else { call.start + call.parentheses };
            pieces.push(Piece::Words(call.start..kept));
            let class = variant.class.as_ref().filter(|_| !call.is_qualified);
            pieces.extend(class.map(|class| Piece::Code(format!("{class}::"))));
            pieces.push(code(&variant.name));
            pieces.extend([Piece::Words(call.name_at + 1..open), code("(")]);
            match dispatch {
                Some(dispatch) => pieces.extend(self.dispatched_arguments(dispatch, call, variant)),
                None => pieces.extend(call.all_arguments()),
            }
            pieces.push(code(") :"));
        }
        let arguments = Piece::Words(call.arguments.clone());
        pieces.extend([Piece::Words(call.start..open), code("("), arguments, code("))")]);
        pieces
    }
}
