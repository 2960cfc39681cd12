//! Reads a transformation, with all that its `apply` clauses add, as changes to the loops of a nest.

use warpline_diagnostics::Diagnostic;
use warpline_omp_syntax::{ClauseKind, Directive, DirectiveKind, Expr};

use crate::{Planned, Unit};

/// The factor of `unroll partial` where none is given.
pub const DEFAULT_UNROLLING: &str = "4";

/// A change to the loops from some position inwards.
#[derive(Clone, Debug)]
pub enum Reshape {
    /// Each becomes a loop over tiles and one within a tile. The latter are outermost if it `is_striped`.
    Tile {
        sizes: Vec<Expr>,
        is_striped: bool,
    },
    /// Which loop comes to each place, counted from 1.
    Permute(Vec<usize>),
    Reverse,
}

/// Changes in their order, each with the position of its first loop.
#[derive(Clone, Debug, Default)]
pub struct Reshaping {
    pub changes: Vec<(usize, Reshape)>,
    /// How many loops there are after them.
    pub(crate) loops: usize,
}

impl Reshaping {
    pub(crate) fn of(loops: usize) -> Self {
        Reshaping { changes: Vec::new(), loops }
    }

    /// Adds a directive that transforms the loops from `at` inwards.
    pub(crate) fn add(&mut self, unit: Unit, directive: &Directive, at: usize) -> Planned {
        let (clauses, name) = (&directive.clauses, directive.name());
        let refuse = |message: String| Err(Diagnostic::error(message).at(directive.span));
        if self.loops < at + loop_counts(directive).0 {
            return refuse(format!("`{name}` has too few loops to transform here"));
        }
        let change = match directive.kind() {
            kind @ (DirectiveKind::Tile | DirectiveKind::Stripe) => {
                let is_striped = kind == DirectiveKind::Stripe;
                clause!(clauses, ClauseKind::Sizes { sizes } => Reshape::Tile { sizes: sizes.clone(), is_striped })
            }
            DirectiveKind::Unroll => clause!(clauses, Partial.factor).cloned().map(|factor| {
                let usual = Expr { text: DEFAULT_UNROLLING.into(), span: directive.span };
                Reshape::Tile { sizes: vec![factor.unwrap_or(usual)], is_striped: false }
            }),
            DirectiveKind::Interchange => {
                let given =
                    clause!(clauses, ClauseKind::Permutation { positions } => positions.iter());
                let positions = given.map_or(vec![2, 1], |all| {
                    all.map(|it| unit.constant(it).unwrap_or(0)).collect()
                });
                if !(1..=positions.len()).all(|position| positions.contains(&position)) {
                    return refuse("`permutation` must list each loop's position once".into());
                }
                Some(Reshape::Permute(positions))
            }
            DirectiveKind::Reverse => Some(Reshape::Reverse),
            DirectiveKind::Split if keeps_order(directive)? => return Ok(()),
            DirectiveKind::Nothing => None,
            DirectiveKind::Split | DirectiveKind::Fuse => {
                return refuse(format!("this `{name}` is not supported inside `apply`"));
            }
            _ => return refuse(format!("`{name}` is no loop transformation")),
        };
        if let Some(Reshape::Tile { sizes, .. }) = &change {
            self.loops += sizes.len();
        }
        self.changes.extend(change.map(|change| (at, change)));
        self.add_applied(unit, directive, at)
    }

    /// Adds a directive's `apply` clauses, from the innermost loop outwards.
    pub(crate) fn add_applied(&mut self, unit: Unit, directive: &Directive, at: usize) -> Planned {
        applied(directive)?
            .into_iter()
            .rev()
            .try_for_each(|(position, inner)| self.add(unit, inner, at + position))
    }
}

/// How many nested loops a transformation takes, and how many it makes of them.
pub fn loop_counts(directive: &Directive) -> (usize, usize) {
    let clauses = &directive.clauses;
    match directive.kind() {
        DirectiveKind::Tile | DirectiveKind::Stripe => {
            let taken = clause!(clauses, ClauseKind::Sizes { sizes } => sizes.len()).unwrap_or(1);
            (taken, 2 * taken)
        }
        DirectiveKind::Interchange => {
            let taken = clause!(clauses, ClauseKind::Permutation { positions } => positions.len());
            (taken.unwrap_or(2), taken.unwrap_or(2))
        }
        _ => (1, 1),
    }
}

/// The names of the groups of loops that a transformation generates, and the size of each group.
fn groups(directive: &Directive) -> (&'static [&'static str], usize) {
    let names: &[&str] = match directive.kind() {
        DirectiveKind::Tile => &["grid", "intratile"],
        DirectiveKind::Stripe => &["offsets", "grid"],
        DirectiveKind::Interchange => &["interchanged"],
        DirectiveKind::Reverse => &["reversed"],
        DirectiveKind::Unroll => &["unrolled"],
        DirectiveKind::Fuse => &["fused"],
        DirectiveKind::Split => &["split"],
        _ => &["identity"],
    };
    let parts = clause!(directive.clauses, ClauseKind::Counts { counts } => counts.len());
    (names, parts.unwrap_or(loop_counts(directive).0))
}

/// The positions among the generated loops that a modifier such as `grid(2)` selects.
fn selected(directive: &Directive, modifier: Option<&Expr>) -> Option<Vec<usize>> {
    let (names, size) = groups(directive);
    let Some(modifier) = modifier else { return (names.len() == 1).then(|| (0..size).collect()) };
    let (name, indices) = modifier.text.split_once('(').unzip();
    let name = name.unwrap_or(&modifier.text).trim();
    let start = size * names.iter().position(|&each| each == name)?;
    let position = |index: &str| {
        let index: usize = index.trim().parse().ok()?;
        (1..=size).contains(&index).then(|| start + index - 1)
    };
    match indices {
        Some(indices) => indices.trim_end_matches(')').split(',').map(position).collect(),
        None => Some((start..start + size).collect()),
    }
}

/// Each directive of the `apply` clauses with the position of its loop, outermost first.
pub fn applied(directive: &Directive) -> Planned<Vec<(usize, &Directive)>> {
    let mut applied = Vec::new();
    for clause in &directive.clauses {
        let ClauseKind::Apply { loops, directives } = &clause.kind else { continue };
        let refused = |message: String| Diagnostic::error(message).at(clause.span);
        let positions = selected(directive, loops.as_ref()).ok_or_else(|| {
            let (names, size) = groups(directive);
            let names = names.join("` or `");
            refused(format!("this `apply` needs `{names}`, with any indices from 1 to {size}"))
        })?;
        if positions.len() != directives.len() {
            let message =
                format!("this `apply` needs {} directives, one for each loop", positions.len());
            return Err(refused(message).help("`nothing` leaves a loop as it is"));
        }
        applied.extend(positions.into_iter().zip(directives));
    }
    applied.sort_by_key(|&(position, _)| position);
    Ok(applied)
}

/// Whether a transformation, with all that it applies, leaves the iterations in their order.
pub fn keeps_order(directive: &Directive) -> Planned<bool> {
    use DirectiveKind::{Nothing, Split, Unroll};
    let inner = applied(directive)?;
    let is_plain = matches!(directive.kind(), Nothing | Split | Unroll);
    inner.into_iter().try_fold(is_plain, |all, (_, inner)| Ok(all && keeps_order(inner)?))
}
