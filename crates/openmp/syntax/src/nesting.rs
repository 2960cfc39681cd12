//! The restrictions on which construct may stand inside which.

use warpline_diagnostics::Diagnostic;

use crate::DirectiveKind::{self, *};
use crate::{Argument, Directive};

/// Checks `directive` against the leaves that enclose it in its function, outermost first.
pub fn check_nesting(directive: &Directive, enclosing: &[DirectiveKind]) -> Option<Diagnostic> {
    let kind = directive.kind();
    if !kind.makes_region() {
        return None;
    }
    let error = |message: String| Some(Diagnostic::error(message).at(directive.span));
    let name = directive.name();
    let mut outwards = enclosing.iter().rev().copied().filter(|outer| outer.makes_region());
    let parent = outwards.clone().next();

    if let Some((parents, may_be_orphaned)) = required_parents(directive)
        && !parent.map_or(may_be_orphaned, |parent| parents.contains(&parent))
    {
        let parents = crate::keyword::alternatives(parents.iter().map(|kind| kind.spelling()));
        return error(format!("`{name}` must stand directly inside {parents}"));
    }
    if let Some(parent) = parent
        && let Some(children) = permitted_children(parent)
        && !children.contains(&kind)
    {
        let diagnostic = error(format!("`{name}` cannot stand directly inside `{parent}`"))?;
        return Some(match parent {
            Teams if kind.is_worksharing() || kind == Barrier => {
                diagnostic.help("open a `parallel` region first")
            }
            _ => diagnostic,
        });
    }
    let conflict = outwards
        .by_ref()
        .take_while(|outer| !matches!(outer, Parallel | Target | Teams))
        .find(|&outer| excludes(outer, kind))?;
    let diagnostic = error(format!("`{name}` cannot be closely nested in `{conflict}`"))?;
    Some(diagnostic.note("a `parallel` region between the two would make it valid"))
}

/// The only possible parents, and whether the directive may also have none.
fn required_parents(directive: &Directive) -> Option<(&'static [DirectiveKind], bool)> {
    Some(match (directive.kind(), &directive.argument) {
        (Teams, _) => (&[Target], true),
        (Distribute | Workdistribute, _) => (&[Teams], true),
        (Section, _) => (&[Sections], false),
        (Scan, _) => (&[For, Simd], false),
        (_, Argument::Construct(Parallel)) => (&[Parallel], false),
        (_, Argument::Construct(For)) => (&[For], false),
        (_, Argument::Construct(Sections)) => (&[Sections, Section], false),
        (_, Argument::Construct(Taskgroup)) => (&[Task, Taskloop], false),
        _ => return None,
    })
}

fn permitted_children(parent: DirectiveKind) -> Option<&'static [DirectiveKind]> {
    match parent {
        Atomic => Some(&[]),
        Simd => Some(&[Atomic, Loop, Ordered, Scan, Simd]),
        Loop => Some(&[Atomic, Loop, Parallel, Simd]),
        Teams => Some(&[Atomic, Distribute, Loop, Parallel, Simd, Workdistribute]),
        _ => None,
    }
}

/// Whether `inner` needs threads of the team that are not sure to reach it inside `outer`.
fn excludes(outer: DirectiveKind, inner: DirectiveKind) -> bool {
    let is_task = matches!(outer, Task | Taskloop);
    match inner {
        Barrier | For | Scope | Sections | Single => {
            is_task
                || matches!(outer, For | Sections | Single | Critical | Masked | Master | Ordered)
        }
        Masked | Master => is_task || matches!(outer, For | Sections | Single),
        Ordered => outer == Task || matches!(outer, Critical | Ordered),
        _ => false,
    }
}
