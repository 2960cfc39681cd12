//! Asks Clang for the facts of a text in which each directive is plain code that mentions the
//! directive's expressions.

mod ending;
mod errors;
mod mention;

use warpline_c_facts::{Clang, Facts, Outcome, Question};
use warpline_omp_plan::{NAME_PREFIX, VariantBlocks};
use warpline_omp_syntax::text::{Doubts, Site, Sites, Source, Tokens, variant_of};
use warpline_omp_syntax::{ClauseName, DirectiveKind};

use self::ending::Ending;
use crate::Findings;
use crate::opening::Opening;

/// The facts have gaps where there are errors.
pub fn run(
    clang: &mut Clang,
    source: &Source,
    sites: &Sites,
    blocks: &VariantBlocks,
    opening: &Opening,
    found: &mut Findings,
    doubts: &mut Doubts,
) -> Outcome<Facts> {
    let ending = Ending::new(source, sites, blocks, opening);
    let (facts, messages) =
        clang.ask(&ending.text, &ending.places(source), &question(source, sites, opening))?;
    errors::gather(source, sites, &ending, &facts, &messages, found, doubts);
    Ok(facts)
}

fn question(source: &Source, sites: &Sites, opening: &Opening) -> Question {
    use DirectiveKind::{
        Atomic, BeginDeclareTarget, BeginDeclareVariant, DeclareVariant, Dispatch, Threadprivate,
    };
    let directives = || sites.all.iter().map(|site| &site.directive);
    let has = |kinds: &[DirectiveKind]| directives().any(|each| kinds.contains(&each.kind()));
    let has_formulas = |site: &&Site| {
        site.directive
            .clauses
            .iter()
            .filter_map(variant_of)
            .chain([&site.directive])
            .any(|it| matches!(it.kind(), Atomic | Dispatch))
    };
    // Every use of an anonymous union must be known, if it is to get a name.
    let users = (0..source.tokens.len())
        .rev()
        .take_while(|&at| at >= opening.tokens || !source.place_of(at).is_system);
    let has_static_union = source.is_cxx()
        && users.into_iter().any(|at| source.word(at) == "union" && source.word(at + 1) == "{");
    let region = |site: &Site| {
        site.tokens.start..site.simd_declaration(source).map_or(site.body.end, |it| it.end)
    };
    Question {
        regions: outermost(sites.all.iter().map(region)),
        formulas: outermost(sites.all.iter().filter(has_formulas).map(|site| site.body.clone())),
        wants_globals: has(&[BeginDeclareTarget, Threadprivate]) || has_static_union,
        wants_functions: has(&[DeclareVariant, BeginDeclareVariant])
            || directives().any(|it| it.clause(ClauseName::Indirect).is_some()),
        prefix: NAME_PREFIX,
    }
}

fn outermost(ranges: impl Iterator<Item = Tokens>) -> Vec<Tokens> {
    let mut ranges: Vec<_> = ranges.collect();
    ranges.dedup_by(|later, earlier| later.start < earlier.end);
    ranges
}
