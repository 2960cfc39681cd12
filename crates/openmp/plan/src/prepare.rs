//! Simplifies the directives and the facts before anything is planned.

use warpline_c_facts::{Facts, Shape, Storage, VariableId};
use warpline_omp_syntax::text::{Site, Sites, Source};
use warpline_omp_syntax::{Directive, DirectiveKind, Expr, TraitSet};

use crate::metadirective::choices;
use crate::selection::requirements;
use crate::{Condition, Context, Unit, VariantBlocks};

/// Replaces each metadirective that surely gives nothing or a loop transformation, so that the loop
/// under it can be part of a nest.
pub fn settle_metadirectives(
    source: &Source,
    sites: &mut Sites,
    facts: &Facts,
    blocks: &VariantBlocks,
) {
    let requirements = requirements(sites);
    for index in (0..sites.all.len()).rev() {
        let (site, unit) = (&sites.all[index], Unit { source, sites, facts, blocks });
        if site.directive.kind() != DirectiveKind::Metadirective || site.body.is_empty() {
            continue;
        }
        let mut constructs: Vec<_> = sites
            .around(site.tokens.start)
            .skip(1)
            .flat_map(|it| it.directive.leaves.iter().rev().copied())
            .collect();
        constructs.reverse();
        let is_unsure = constructs.iter().any(|kind| kind.is_metadirective());
        if site.directive.selectors().any(|each| {
            is_unsure && each.set == TraitSet::Construct
                || each.score.as_ref().is_some_and(|it| unit.constant(it).is_none())
        }) {
            continue;
        }
        let context = Context {
            constructs: &constructs,
            requirements: &requirements,
            value: &|value: &Expr| unit.value(value),
        };
        let chosen = match &choices(&site.directive, &context)[..] {
            [(Condition::Always, Some(only))] if only.kind().is_loop_transformation() => {
                (*only).clone()
            }
            all if all.iter().all(|(_, variant)| variant.is_none_or(Directive::is_nothing)) => {
                Directive::nothing(site.directive.span)
            }
            _ => continue,
        };
        sites.replace(source, index, chosen);
    }
}

/// A block cannot use a local `constexpr` object in a constant expression, since it captures it, and a
/// task cannot use its copy of a constant. This makes such locals static, and returns the `const` or
/// `constexpr` of each of their declarations.
pub fn make_constants_static(source: &Source, sites: &Sites, facts: &mut Facts) -> Vec<usize> {
    let mut starts = Vec::new();
    for used in facts.references.iter().filter(|_| source.is_cxx()) {
        let variable = facts.variable(used.variable);
        let is_object = variable.is_reference
            || matches!(variable.shape(), Shape::Class | Shape::Array | Shape::Dependent);
        let is_task = |site: &Site| {
            site.directive
                .leaves
                .iter()
                .any(|it| matches!(it, DirectiveKind::Task | DirectiveKind::Taskloop))
        };
        let is_carried =
            || variable.shape() != Shape::Integer && sites.around(used.token()).any(is_task);
        if variable.storage == Storage::Automatic
            && variable.is_constant
            && (variable.is_constexpr && is_object || is_carried())
        {
            let is_outside =
                sites.around(used.token()).any(|site| variable.declared_at < site.tokens.start);
            // One in the head of a statement cannot be static.
            starts.extend(
                (is_outside && source.word(variable.declaration.start - 1) != "(")
                    .then_some(variable.declaration.start),
            );
        }
    }
    starts.sort_unstable();
    starts.dedup();
    let declared_by = |facts: &Facts, start: usize| -> Vec<VariableId> {
        (0..facts.variables.len())
            .map(VariableId)
            .filter(|&id| facts.variable(id).declaration.start == start)
            .collect()
    };
    let mut keywords = Vec::new();
    for start in starts {
        let ids = declared_by(facts, start);
        let variables = || ids.iter().map(|&id| facts.variable(id));
        let mut specifiers =
            source.outermost(start..variables().map(|it| it.declared_at).min().unwrap_or(start));
        let keyword = specifiers.find(|&at| matches!(source.word(at), "const" | "constexpr" | "<"));
        let keyword = keyword.filter(|&at| source.word(at) != "<");
        if let Some(keyword) =
            keyword.filter(|_| variables().all(|it| it.is_constant && !it.is_in_captures))
        {
            keywords.push(keyword);
            ids.iter().for_each(|id| facts.variables[id.0].storage = Storage::Static);
        }
    }
    keywords
}
