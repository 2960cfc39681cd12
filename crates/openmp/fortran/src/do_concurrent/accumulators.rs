//! Finds the variables that a `do concurrent` reduces without saying so.
//!
//! Fortran forbids that, but had no `reduce` before 2023, and other compilers give the sum. So programs count on it.

use std::collections::{BTreeMap, BTreeSet};

use super::body::{Assignment, mentions, outline, statements};
use super::header::{Header, Locality};
use crate::source::{Line, parts};

/// The intrinsic functions that reduce, each with the name that `reduce` has for it.
const FUNCTIONS: [(&str, &str); 11] = [
    ("max", "max"),
    ("max0", "max"),
    ("amax1", "max"),
    ("dmax1", "max"),
    ("min", "min"),
    ("min0", "min"),
    ("amin1", "min"),
    ("dmin1", "min"),
    ("iand", "iand"),
    ("ior", "ior"),
    ("ieor", "ieor"),
];
const GREATER: [&str; 4] = [">", ">=", ".gt.", ".ge."];
const LESS: [&str; 4] = ["<", "<=", ".lt.", ".le."];

/// The operator by which an expression combines a variable with something else.
fn combining(value: &str, name: &str) -> Option<&'static str> {
    let outline = outline(value);
    if let Some((function, operator)) = FUNCTIONS.iter().find(|it| outline == format!("{}()", it.0))
    {
        let arguments = &value[function.len() + 1..value.len() - 1];
        return parts(arguments, ',').contains(&name).then_some(operator);
    }
    let has_operand = |text: &str, operator| text.split(operator).any(|it| it == name);
    let has = |any: &[&str]| any.iter().any(|it| outline.contains(it));
    if has(&[".eqv.", ".neqv.", ".xor."]) {
        None
    } else if let Some(operator) = [".or.", ".and."].into_iter().find(|it| has(&[it])) {
        has_operand(&outline, operator).then_some(operator)
    } else if has(&["<", ">", "=", "//", "*+", "/+"]) {
        None
    } else if has(&["+", "-"]) {
        has_operand(&outline.replace('-', "+-"), "+").then_some("+")
    } else {
        (has(&["*"]) && !has(&["/"]) && has_operand(&outline.replace("**", "^"), "*"))
            .then_some("*")
    }
}

/// For `if (value > name) name = value`.
fn choosing(condition: &str, value: &str, name: &str) -> Option<&'static str> {
    let compares = |signs: [&str; 4], left, right| {
        signs.iter().any(|sign| condition == format!("{left}{sign}{right}"))
    };
    let holds = |sign, opposite| compares(sign, value, name) || compares(opposite, name, value);
    holds(GREATER, LESS).then_some("max").or(holds(LESS, GREATER).then_some("min"))
}

/// The operator of a statement that does nothing with a variable but accumulate into it.
fn accumulating(text: &str, name: &str) -> Option<&'static str> {
    let Assignment { condition, variable, value } = Assignment::of(text)?;
    let chosen = || choosing(&condition?, &value, name);
    combining(&value, name)
        .or_else(chosen)
        .filter(|_| variable == name && mentions(text, name) == 2)
}

/// The variables that a loop mentions only to accumulate into them, and always by the same operator.
pub fn of(whole_loop: &[Line]) -> BTreeMap<String, Locality> {
    let assigned = whole_loop.iter().flat_map(statements).filter_map(Assignment::of);
    let candidates: BTreeSet<_> =
        assigned.map(|it| it.variable).filter(|it| !it.contains(['(', '%'])).collect();
    let reduction = |name: &str| {
        let mut uses = Vec::new();
        for line in whole_loop.iter().filter(|line| mentions(&line.text, name) > 0) {
            if let Some(mut header) = Header::of(line) {
                uses.push(
                    header.locality.remove(name).filter(|_| mentions(&line.text, name) == 1)?,
                );
                continue;
            }
            for text in statements(line).filter(|it| mentions(it, name) > 0) {
                uses.push(Locality::Reduce(accumulating(text, name)?.to_owned()));
            }
        }
        uses.pop().filter(|last| uses.iter().all(|it| it == last))
    };
    let reduced = candidates.into_iter().filter_map(|name| reduction(&name).map(|it| (name, it)));
    reduced.filter(|it| matches!(it.1, Locality::Reduce(_))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_reduction_has_an_operator() {
        let reductions = [
            ("s = s + a(i) * 1e-3", "+"),
            ("10 if (a(i) == t%s) S = b - c + s - 1", "+"),
            ("s = a(i)**2 * s", "*"),
            ("s = dmax1(a(i), s, 0d0)", "max"),
            ("if (s .gt. abs(a(i))) s = abs(a(i))", "min"),
            ("s = a(i) > 0 .and. b .or. s", ".or."),
        ];
        for (text, operator) in reductions {
            assert_eq!(accumulating(text, "s"), Some(operator), "{text}");
        }
        let others = [
            "s = 2 * s + 1",
            "s = 1 - s",
            "s = s * 3 / 2",
            "s = s**2 * 3",
            "s = s + a(s)",
            "s = max(s, 1) + 1",
            "s = s .and. a .or. b",
            "if (s < 9) s = s + 1",
            "if (a(i) > s) s = b(i)",
            "s(1) = s + 1",
            "where (m) s = s + 1",
        ];
        for text in others {
            assert_eq!(accumulating(text, "s"), None, "{text}");
        }
    }
}
