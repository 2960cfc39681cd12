//! Choosers: functions that pick a variant where the selectors use the base function's own scope.
//!
//! A chooser follows its base function, and has the same head with one more parameter in front. That
//! lists the variants whose construct sets match at the call, as digits, with the best one lowest.
//! The chooser tests the rest of each selector, and so every argument is evaluated once.

use std::collections::{HashMap, HashSet};

use warpline_omp_syntax::{ContextSelector, Expr, TraitSet};

use crate::Generator;
use crate::conditions::Asking;
use crate::variant::Variant;
use warpline_c_facts::{Facts, FunctionDeclaration, Parameter, Storage};
use warpline_omp_plan::Condition;
use warpline_omp_syntax::lexer::words_of;
use warpline_omp_syntax::text::{Source, Tokens};

const BITS_IN_DIGIT: usize = 4;
const RADIX: usize = 1 << BITS_IN_DIGIT;
const ORDER: &str = "__omp_order";

/// How a call names a variant to its base function's chooser.
#[derive(Clone, Copy)]
pub struct Choice<'a> {
    /// The declaration that the chooser follows.
    pub base: &'a FunctionDeclaration,
    pub digit: usize,
}

pub fn chooser_name(base: &FunctionDeclaration) -> String {
    format!("__omp_choose{}", base.token)
}

/// The declaration whose chooser has all these variants, if a call at `token` can name that.
pub fn common_chooser<'a>(
    variants: &[&Variant<'a>],
    token: usize,
) -> Option<&'a FunctionDeclaration> {
    let base = variants.first()?.choice?.base;
    let has_all = variants.iter().all(|it| it.choice.is_some_and(|it| it.base.token == base.token));
    (has_all && (base.function.is_member || base.token < token)).then_some(base)
}

/// What is wrong with a call of these variants that has no chooser, if it needs one.
pub fn missing_chooser(name: &str, variants: &[&Variant]) -> Option<String> {
    let needs_one = |it: &&Variant| {
        it.choice.is_some() && use_of_parameters(&it.selector, it.declaration).is_some()
    };
    variants.iter().any(needs_one).then(|| {
        format!(
            "a selector uses the parameters of `{name}`, so all the variants that this may call \
             must be declared on one function, before the call"
        )
    })
}

/// Code for a chooser's first argument, from the variants in order, each with its condition at the call.
pub fn order_of<'v>(choices: impl Iterator<Item = (&'v String, &'v Variant<'v>)>) -> String {
    choices.enumerate().fold("0ul".to_owned(), |order, (place, (test, variant))| {
        let digit = variant.choice.map_or(0, |choice| choice.digit);
        format!("{order} | ({test} ? {digit}ul : 0) << {}", place * BITS_IN_DIGIT)
    })
}

/// The expressions of a selector that are evaluated as the program runs.
fn expressions(selector: &ContextSelector) -> impl Iterator<Item = &Expr> {
    let all = selector.selectors.iter();
    let evaluated = all.filter(|each| each.set == TraitSet::User || each.name == "device_num");
    evaluated.flat_map(|each| &each.properties).filter(|value| value.literal().is_none())
}

/// The first expression of a selector that uses its function's parameters or `this`.
pub fn use_of_parameters<'s>(
    selector: &'s ContextSelector,
    base: &FunctionDeclaration,
) -> Option<&'s Expr> {
    let own = || base.parameters.iter().chain(&base.template_parameters);
    let is_own = |word: &&str| *word == "this" || own().any(|parameter| parameter.name == *word);
    expressions(selector).find(|expression| words_of(&expression.text).iter().any(is_own))
}

/// Whether a call that named the variant itself could go wrong. Only a use of parameters is worth
/// moving an object once more.
pub fn wants_chooser(source: &Source, facts: &Facts, variant: &Variant) -> bool {
    let (selector, base) = (&variant.selector, variant.declaration);
    let has_default = |it: &Parameter| source.find(it.tokens.clone(), "=").is_some();
    let words = expressions(selector).flat_map(|expression| words_of(&expression.text));
    let may_be_hidden = |word: &str| {
        let mut namesakes = facts.variables.iter().filter(|it| source.word(it.declared_at) == word);
        namesakes.any(|it| it.storage != Storage::Static || it.declared_at > base.token)
    };
    let depends_on_scope = base.function.scope != 0 && expressions(selector).next().is_some()
        || words.chain([&*variant.name]).any(may_be_hidden)
        || base.parameters.iter().any(has_default);
    use_of_parameters(selector, base).is_some()
        || depends_on_scope && !base.parameters.iter().any(|it| it.is_object)
}

/// What keeps the variants of a function from having a chooser after this declaration.
pub fn obstacle(
    source: &Source,
    base: &FunctionDeclaration,
    variants: &[&mut Variant],
) -> Option<&'static str> {
    let is_dispatched = |it: &&mut Variant| !it.adjustments.is_empty() || !it.appended.is_empty();
    let mut selectors = variants.iter().flat_map(|variant| &variant.selector.selectors);
    let is_friend = source.find(base.tokens.start..base.token, "friend").is_some();
    let is_plain = source.word(base.token + 1) == "("
        && source.word(base.token - 1) != "::"
        && source.find(base.tokens.clone(), "try").is_none()
        && base.parameters.iter().all(|it| it.name != base.function.name);
    Some(if variants.iter().any(is_dispatched) {
        "with `adjust_args` or `append_args`"
    } else if variants.iter().any(|variant| variant.is_variadic()) {
        "for a variadic function"
    } else if variants.len() >= RADIX {
        "for a function with so many variants"
    } else if selectors.any(|each| each.name == "extension") {
        "with an `extension` selector"
    } else if is_friend || !is_plain || base.is_local || last_token(source, base).is_none() {
        "unless the function is declared by itself, in its own class or namespace"
    } else {
        return None;
    })
}

/// The brace or semicolon that ends a declaration, unless that declares more.
fn last_token(source: &Source, base: &FunctionDeclaration) -> Option<usize> {
    let last = base.tokens.end - 1;
    let mut rest = source.outermost(last + 1..source.tokens.len());
    match source.word(last) {
        "}" => Some(last),
        _ => rest
            .find(|&at| matches!(source.word(at), "," | ";"))
            .filter(|&at| source.word(at) == ";"),
    }
}

fn parameter_name(parameter: &Parameter) -> String {
    match &*parameter.name {
        "" => format!("__omp_parameter{}", parameter.token),
        name => name.to_owned(),
    }
}

/// The template's own parameters as arguments, as far as they can be given.
fn template_arguments(base: &FunctionDeclaration) -> String {
    let is_named = |it: &&Parameter| words_of(&it.name).len() == 1;
    let mut names = Vec::new();
    for parameter in base.template_parameters.iter().take_while(is_named) {
        names.push(format!("{}{}", parameter.name, if parameter.is_pack { "..." } else { "" }));
        if parameter.is_pack {
            break;
        }
    }
    if names.is_empty() { String::new() } else { format!("<{}>", names.join(", ")) }
}

impl Generator<'_> {
    /// Writes the chooser for all the variants of one function.
    pub(crate) fn add_chooser(&mut self, base: &FunctionDeclaration, variants: &[&Variant]) {
        let source = self.source;
        let Some(last) = last_token(source, base) else { return };
        let is_called_early = !base.function.is_member && source.word(last) == "}";
        if is_called_early {
            let has_linkage = source.word(base.tokens.start.wrapping_sub(2)) == "extern"
                && source.word(base.tokens.start - 1).starts_with('"');
            let first = base.tokens.start - if has_linkage { 2 } else { 0 };
            let head = self.chooser_head(base, true);
            self.edit(first..first + 1, format!("{head}; {}", source.word(first)));
        }
        let forwarded = |parameter: &Parameter| {
            let (name, dots) =
                (parameter_name(parameter), if parameter.is_pack { "..." } else { "" });
            if source.is_cxx() {
                format!("static_cast<decltype({name}) &&>({name}){dots}")
            } else {
                name
            }
        };
        let arguments = base.parameters.iter().map(forwarded).collect::<Vec<_>>().join(", ");
        let given = template_arguments(base);
        let mut cases = String::new();
        for variant in variants {
            let (test, name) = (self.condition_in_chooser(variant, base), &variant.name);
            let given = if variant.takes_template_arguments { &*given } else { "" };
            if let (Some(Choice { digit, .. }), Some(test)) = (variant.choice, test) {
                // A template that a constant condition rules out need not be valid.
                if source.is_cxx() {
                    cases +=
                        &format!("if constexpr (__builtin_constant_p({test}) ? !!{test} : true)");
                }
                cases += &format!(
                    "if ({ORDER} % {RADIX} == {digit} && {test}) return {name}{given}({arguments});"
                );
            }
        }
        let body = format!(
            "{{ for (; {ORDER}; {ORDER} /= {RADIX}) {{ {cases} }} return {}{given}({arguments}); }}",
            source.word(base.token)
        );
        let head = self.chooser_head(base, !is_called_early);
        self.edit(last..last + 1, format!("{} {head} {body}", source.word(last)));
    }

    /// Code for all of a selector but its construct set, with the parameters' names of `base`, if that can hold.
    fn condition_in_chooser(
        &mut self,
        variant: &Variant,
        base: &FunctionDeclaration,
    ) -> Option<String> {
        let renames = self.renames.len();
        let own = variant.declaration;
        let pairs = (own.parameters.iter().zip(&base.parameters))
            .chain(own.template_parameters.iter().zip(&base.template_parameters));
        for (theirs, ours) in pairs.filter(|(theirs, _)| !theirs.name.is_empty()) {
            self.rename(&theirs.name, &parameter_name(ours));
        }
        let mut selector = variant.selector.clone();
        selector.selectors.retain(|each| each.set != TraitSet::Construct);
        let (condition, _) = self.match_variant(&selector, &[]);
        let test = (condition != Condition::Never)
            .then(|| self.selector_code(&condition, Asking::AtRunTime));
        self.renames.truncate(renames);
        test
    }

    /// The base function's declaration up to its body, changed to declare the chooser.
    fn chooser_head(&self, base: &FunctionDeclaration, has_defaults: bool) -> String {
        let source = self.source;
        let Tokens { start, mut end } = base.tokens;
        if source.word(end - 1) == "}" {
            end = source.partner(end - 1);
        }
        let is_plain = !base.function.is_member && base.template_parameters.is_empty();
        let mut dropped = HashSet::new();
        for at in source.outermost(start..end) {
            dropped.extend(match source.word(at) {
                "__attribute__" | "asm" | "__asm" | "__asm__" => at..source.after(at + 1),
                "[" if source.word(at + 1) == "[" => at..source.after(at),
                "extern" => at..at + 1,
                "static" | "inline" | "__inline" | "__inline__" if is_plain => at..at + 1,
                _ => at..at,
            });
        }
        let all = base.parameters.iter().chain(&base.template_parameters);
        for Parameter { tokens, .. } in all.filter(|_| !has_defaults) {
            dropped.extend(source.find(tokens.clone(), "=").unwrap_or(tokens.end)..tokens.end);
        }
        if base.parameters.is_empty() {
            dropped.extend(source.inside(base.token + 1));
        }
        dropped.extend([base.token, base.token + 1]);
        let comma = if base.parameters.is_empty() { "" } else { "," };
        let unnamed = base.parameters.iter().filter(|parameter| parameter.name.is_empty());
        let mut before: HashMap<_, _> = unnamed.map(|it| (it.token, parameter_name(it))).collect();
        before.insert(base.token, format!("{}(unsigned long {ORDER}{comma}", chooser_name(base)));

        let mut words = vec![if is_plain { "static __inline__" } else { "" }.to_owned()];
        for at in start..end {
            words.extend(before.remove(&at));
            words.extend((!dropped.contains(&at)).then(|| self.code_for_tokens(at..at + 1)));
        }
        words.join(" ")
    }
}
