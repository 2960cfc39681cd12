//! What becomes of the `begin declare variant` blocks.

use std::collections::{BTreeMap, HashSet};

use warpline_omp_syntax::lexer::TokenKind;
use warpline_omp_syntax::text::{Sites, Source, Tokens};
use warpline_omp_syntax::{ContextSelector, DirectiveKind, TraitSet};

use crate::selection::requirements;
use crate::{Condition, Context, selector_of};

/// A function that is defined in a `begin declare variant` block.
pub struct BlockVariant {
    /// The name that it is given, so that it does not clash with its base function.
    pub name: String,
    pub selector: ContextSelector,
}

/// The `begin declare variant` blocks. They are settled before the probe, which could not parse them.
#[derive(Default)]
pub struct VariantBlocks {
    /// The contents of the blocks that can never match.
    pub elided: Vec<Tokens>,
    /// By the token that holds the function's name.
    pub variants: BTreeMap<usize, BlockVariant>,
}

impl VariantBlocks {
    pub fn find(source: &Source, sites: &Sites) -> Self {
        let requirements = requirements(sites);
        let mut blocks = VariantBlocks::default();
        for (index, site) in sites.all.iter().enumerate() {
            let (DirectiveKind::BeginDeclareVariant, Some(selector), Some(closing)) =
                (site.directive.kind(), selector_of(&site.directive), sites.closing(index))
            else {
                continue;
            };
            let contents = site.tokens.end..closing.tokens.start;
            let mut fixed = selector.clone();
            fixed.selectors.retain(|each| each.set != TraitSet::Construct);
            let value = &|value: &warpline_omp_syntax::Expr| value.literal()?.try_into().ok();
            let context = Context { constructs: &[], requirements: &requirements, value };
            if blocks.is_elided(site.tokens.start) {
                continue;
            } else if context.matches(&fixed).0 == Condition::Never {
                blocks.variants.retain(|token, _| !contents.contains(token));
                blocks.elided.push(contents);
                continue;
            }
            for token in definitions(source, contents) {
                let name = format!("{}__variant{index}", source.word(token));
                let selector = ContextSelector { selectors: Vec::new() };
                let variant = BlockVariant { name: String::new(), selector };
                let variant = blocks.variants.entry(token).or_insert(variant);
                variant.name = name;
                variant.selector.selectors.extend(
                    selector_of(&site.directive)
                        .into_iter()
                        .flat_map(|selector| selector.selectors.iter().cloned()),
                );
            }
        }
        blocks.keep_names_without_a_base(source);
        blocks
    }

    /// What stands for some tokens, both for the facts and in the final text.
    pub fn edits(&self) -> impl Iterator<Item = (Tokens, String)> {
        let elided =
            self.elided.iter().filter(|it| !it.is_empty()).map(|it| (it.clone(), String::new()));
        elided.chain(self.variants.iter().map(|(&at, variant)| (at..at + 1, variant.name.clone())))
    }

    pub fn is_elided(&self, token: usize) -> bool {
        self.elided.iter().any(|tokens| tokens.contains(&token))
    }

    /// Where only variants declare a name, the first of them serves as the base function.
    fn keep_names_without_a_base(&mut self, source: &Source) {
        let names: HashSet<&str> = self.variants.keys().map(|&token| source.word(token)).collect();
        for name in names {
            let mut uses = (1..source.tokens.len()).filter(|&token| source.word(token) == name);
            let is_base = |token: usize| {
                let after_type = matches!(source.word(token - 1), "*" | "&" | ">")
                    || source.kind(token - 1) == Some(TokenKind::Identifier)
                        && !matches!(source.word(token - 1), "return" | "else");
                after_type && !self.variants.contains_key(&token) && !self.is_elided(token)
            };
            if !uses.clone().any(is_base)
                && let Some(first) = uses.find(|token| self.variants.contains_key(token))
            {
                self.variants.remove(&first);
            }
        }
    }
}

/// The names of the functions that are defined in a range, and in the namespaces inside it.
fn definitions(source: &Source, tokens: Tokens) -> Vec<usize> {
    let mut found = Vec::new();
    let mut name = None;
    let mut is_namespace = false;
    for token in source.outermost(tokens) {
        match source.word(token) {
            "namespace" => is_namespace = true,
            "extern" => is_namespace = source.word(token + 2) == "{",
            "{" if std::mem::take(&mut is_namespace) => {
                found.extend(definitions(source, source.inside(token)));
            }
            "{" => found.extend(name.take()),
            ";" => (name, is_namespace) = (None, false),
            "__attribute__" | "decltype" | "noexcept" | "throw" | "__typeof__" => {}
            _ if source.word(token + 1) == "("
                && source.kind(token) == Some(TokenKind::Identifier) =>
            {
                name = name.or(Some(token));
            }
            _ => {}
        }
    }
    found
}
