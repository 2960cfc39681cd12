//! Gives a name to each variable that is an anonymous union, if a construct uses it. A block can then
//! capture it, and a clause can list it.

use std::collections::BTreeMap;
use std::ops::Range;

use warpline_c_facts::{AnonymousMember, Facts, VariableId};
use warpline_omp_syntax::text::{Site, Sites, Source};
use warpline_omp_syntax::{Association, ClauseName};

use crate::words::occurrences;

/// The text with those names, unless it needs none.
pub fn named(source: &Source, sites: &Sites, facts: &Facts) -> Option<String> {
    let is_needed = |union: VariableId| {
        facts
            .anonymous_members
            .iter()
            .any(|used| used.union == union && sites.around(used.token).next().is_some())
    };
    // Each has its start and its end, and a number that orders those of one place.
    let mut edits: BTreeMap<(usize, usize, usize), String> = BTreeMap::new();
    for AnonymousMember { token, union, member } in
        facts.anonymous_members.iter().filter(|used| is_needed(used.union))
    {
        let (declared_at, member) =
            (facts.variable(*union).declared_at, &facts.variable(*member).name);
        let name = format!("__omp_union{declared_at}");
        let end = source.offset(source.find(declared_at..source.tokens.len(), ";")?);
        edits.insert((end, end, 0), format!(" {name}"));
        // A reference stands for a member that must be a variable by itself.
        let outermost =
            sites.around(*token).filter(|site| needs_variable(source, site, member)).last();
        if let Some(Site { tokens, body, .. }) = outermost {
            let (start, end) = (source.offset(tokens.start), source.bytes(body.clone()).end);
            let opening = edits.entry((start, start, start)).or_insert("{".to_owned());
            let declaration =
                format!("auto &{member} = {name}.{member};{}", source.place(start).marker());
            if !opening.contains(&declaration) {
                *opening += &declaration;
            }
            edits.insert((end, end, start), "}".to_owned());
            continue;
        }
        let uses = match sites.starting_at(*token) {
            Some(site) => in_directive(source, site, member),
            None => vec![(source.bytes(*token..token + 1), false)],
        };
        for (bytes, is_whole) in uses {
            let text = if is_whole { name.clone() } else { format!("{name}.{member}") };
            edits.insert((bytes.start, bytes.end, 0), text);
        }
    }
    let (mut text, mut copied) = (String::new(), 0);
    for ((start, end, _), replacement) in &edits {
        text.extend([&source.text[copied..*start], replacement]);
        copied = *end;
    }
    (!edits.is_empty()).then(|| text + &source.text[copied..])
}

fn needs_variable(source: &Source, site: &Site, member: &str) -> bool {
    use ClauseName::{InReduction, Induction, Linear, Reduction, TaskReduction};
    let listing = site.directive.clauses.iter().filter(|it| {
        matches!(it.name(), InReduction | Induction | Linear | Reduction | TaskReduction)
    });
    listing.flat_map(|it| it.kind.items()).any(|item| item.base.text == member)
        || site.directive.association() == Association::Loop
            && source.words(site.body.start..site.body.start + 4) == ["for", "(", member, "="]
}

/// The uses of a member in a directive's clauses, and whether each stands for the whole union. The members
/// overlap, so none can be shared or private without the others.
fn in_directive(source: &Source, site: &Site, member: &str) -> Vec<(Range<usize>, bool)> {
    use ClauseName::{Copyprivate, Firstprivate, Lastprivate, Map, Private, Shared};
    let mut uses = Vec::new();
    for clause in &site.directive.clauses {
        let (start, text) = (clause.span.start as usize, &source.text[clause.span.range()]);
        let is_name = |at: &Range<usize>| {
            text[..at.start].contains('(')
                && ![".", "->"].iter().any(|sign| text[..at.start].trim_end().ends_with(sign))
        };
        for at in
            occurrences(text, member).filter(is_name).map(|at| start + at.start..start + at.end)
        {
            let is_item = clause.kind.items().iter().any(|item| item.span.range() == at);
            uses.push((
                at,
                is_item
                    && matches!(
                        clause.name(),
                        Copyprivate | Firstprivate | Lastprivate | Map | Private | Shared
                    ),
            ));
        }
    }
    uses
}
