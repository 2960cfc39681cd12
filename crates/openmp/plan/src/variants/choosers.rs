//! Choosers: functions that pick a variant where the selectors use the base function's own scope.
//!
//! A chooser follows its base function, and has the same head with one more parameter in front. That
//! lists the variants whose construct sets match at the call, as digits, with the best one lowest.
//! The chooser tests the rest of each selector, and so every argument is evaluated once.

use std::collections::{BTreeMap, HashMap, HashSet};

use warpline_c_facts::{FunctionDeclaration, Storage};
use warpline_omp_syntax::lexer::words_of;
use warpline_omp_syntax::text::{Source, Tokens};
use warpline_omp_syntax::{ContextSelector, Expr, TraitSet};

use super::{Variant, Variants};
use crate::{Condition, Unit};

pub const RADIX: usize = 16;

pub struct Chooser<'a> {
    pub base: &'a FunctionDeclaration,
    /// The token that it follows.
    pub last: usize,
    /// The token before which it is also declared, if the base function's own body may call it.
    pub first: Option<usize>,
    /// The base function's declaration up to its body.
    pub head: Tokens,
    /// The tokens of that which it lacks, and those of its default arguments.
    pub dropped: HashSet<usize>,
    pub defaults: HashSet<usize>,
    /// It is neither a member nor a template, and so can be `static`.
    pub is_plain: bool,
    /// Each variant that can apply, with its digit and all of its condition but the construct set.
    pub cases: Vec<(&'a Variant<'a>, usize, Condition)>,
}

impl<'a> Chooser<'a> {
    fn new(source: &Source, base: &'a FunctionDeclaration, last: usize) -> Self {
        let (start, has_body) = (base.tokens.start, source.word(last) == "}");
        let head = start..if has_body { source.partner(last) } else { base.tokens.end };
        let is_plain = !base.function.is_member && base.template_parameters.is_empty();
        let specifiers = source.outermost(head.clone()).flat_map(|at| match source.word(at) {
            "__attribute__" | "asm" | "__asm" | "__asm__" => at..source.after(at + 1),
            "[" if source.word(at + 1) == "[" => at..source.after(at),
            "extern" => at..at + 1,
            "static" | "inline" | "__inline" | "__inline__" if is_plain => at..at + 1,
            _ => at..at,
        });
        let void = source.inside(base.token + 1).filter(|_| base.parameters.is_empty());
        let parameters =
            base.parameters.iter().chain(&base.template_parameters).map(|it| &it.tokens);
        let defaults =
            parameters.flat_map(|it| source.find(it.clone(), "=").unwrap_or(it.end)..it.end);
        let has_linkage = source.word(start.wrapping_sub(2)) == "extern"
            && source.word(start - 1).starts_with('"');
        Chooser {
            first: (has_body && !base.function.is_member)
                .then(|| start - if has_linkage { 2 } else { 0 }),
            dropped: specifiers.chain(void).chain([base.token, base.token + 1]).collect(),
            defaults: defaults.collect(),
            cases: Vec::new(),
            base,
            last,
            head,
            is_plain,
        }
    }
}

impl Variants<'_> {
    pub fn choosers(&self) -> Vec<Chooser<'_>> {
        let mut found = BTreeMap::new();
        for variant in self.by_name.values().flatten() {
            let Some((base, digit)) = variant.chooser else { continue };
            let Some(last) = last_token(self.unit.source, base) else { continue };
            let chooser = found
                .entry(base.token)
                .or_insert_with(|| Chooser::new(self.unit.source, base, last));
            let (condition, _) = self.matches(variant, &[], |set| set != TraitSet::Construct);
            chooser
                .cases
                .extend((condition != Condition::Never).then_some((variant, digit, condition)));
        }
        found.into_values().collect()
    }
}

/// Gives a chooser to each of the functions of one name that wants one and can have it.
pub fn assign(unit: Unit, namesakes: &mut [Variant]) {
    let mut by_function: HashMap<usize, Vec<&mut Variant>> = HashMap::new();
    for variant in namesakes {
        by_function.entry(variant.declaration.function.first_declared).or_default().push(variant);
    }
    for variants in by_function.into_values() {
        let is_wanted = variants.iter().any(|it| wants_chooser(unit, it));
        let Some(base) = variants.last().map(|it| it.declaration).filter(|_| is_wanted) else {
            continue;
        };
        let obstacle = obstacle(unit.source, base, &variants);
        for (variant, digit) in variants.into_iter().zip(1..) {
            (variant.chooser, variant.obstacle) =
                (obstacle.is_none().then_some((base, digit)), obstacle);
        }
    }
}

/// The declaration whose chooser has all these variants, if a call at `token` can name that.
pub fn common_chooser<'a>(
    variants: &[&Variant<'a>],
    token: usize,
) -> Option<&'a FunctionDeclaration> {
    let base = variants.first()?.chooser?.0;
    let has_all = variants.iter().all(|it| it.chooser.is_some_and(|it| it.0.token == base.token));
    (has_all && (base.function.is_member || base.token < token)).then_some(base)
}

/// What is wrong with a call of these variants that has no chooser, if it needs one.
pub fn missing_chooser(name: &str, variants: &[&Variant]) -> Option<String> {
    let needs_one = |it: &&Variant| {
        it.chooser.is_some() && use_of_parameters(&it.selector, it.declaration).is_some()
    };
    variants.iter().any(needs_one).then(|| {
        format!(
            "a selector uses the parameters of `{name}`, so all the variants that this may call \
             must be declared on one function, before the call"
        )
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
fn wants_chooser(Unit { source, facts, .. }: Unit, variant: &Variant) -> bool {
    let (selector, base) = (&variant.selector, variant.declaration);

    let words = expressions(selector).flat_map(|expression| words_of(&expression.text));
    let may_be_hidden = |word: &str| {
        let mut namesakes = facts.variables.iter().filter(|it| source.word(it.declared_at) == word);
        namesakes.any(|it| it.storage != Storage::Static || it.declared_at > base.token)
    };
    let depends_on_scope = base.function.scope != 0 && expressions(selector).next().is_some()
        || words.chain([&*variant.name]).any(may_be_hidden)
        || base.parameters.iter().any(|it| it.has_default);
    use_of_parameters(selector, base).is_some()
        || depends_on_scope && !base.parameters.iter().any(|it| it.is_object)
}

/// What keeps the variants of a function from having a chooser after this declaration.
fn obstacle(
    source: &Source,
    base: &FunctionDeclaration,
    variants: &[&mut Variant],
) -> Option<&'static str> {
    let is_dispatched = |it: &&mut Variant| !it.adjustments.is_empty() || !it.appended.is_empty();
    let mut selectors = variants.iter().flat_map(|variant| &variant.selector.selectors);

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
    } else if base.is_friend || !is_plain || base.is_local || last_token(source, base).is_none() {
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
