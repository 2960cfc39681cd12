//! Which modules a source defines and uses, and the order of compiling that follows from it.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};

use crate::flags::{Invocation, SourceKind};
use crate::session::Session;

/// Each is the stem of a module file: `grid`, or `grid-halo` for a submodule.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Modules {
    pub defined: Vec<String>,
    pub used: Vec<String>,
}

impl Modules {
    /// Reads the statements as they stand, so both arms of an `#if` count.
    pub fn of(text: &[u8], is_fixed: bool) -> Self {
        let mut modules = Modules::default();
        for statement in statements(&String::from_utf8_lossy(text), is_fixed).split([';', '\n']) {
            let is_separator = |it: char| !it.is_ascii_alphanumeric() && !"_$=%".contains(it);
            let words: Vec<_> = statement.split(is_separator).filter(|it| !it.is_empty()).collect();
            let is_assignment =
                statement.replace("=>", "").contains('=') && !statement.contains(',');
            let (defined, used) = match words[..] {
                _ if is_assignment => continue,
                ["module", name] => (Some(name.to_owned()), None),
                ["submodule", root, name] => (Some(format!("{root}-{name}")), Some(root.into())),
                ["submodule", root, parent, name] => {
                    (Some(format!("{root}-{name}")), Some(format!("{root}-{parent}")))
                }
                ["use", "intrinsic", _, ..] => continue,
                ["use", "non_intrinsic", name, ..] | ["use", name, ..] => (None, Some(name.into())),
                _ => continue,
            };
            modules.defined.extend(defined);
            let is_new =
                |name: &String| !modules.used.contains(name) && !modules.defined.contains(name);
            modules.used.extend(used.filter(is_new));
        }
        modules
    }
}

/// The text in small letters, without comments, and with continued lines joined.
fn statements(text: &str, is_fixed: bool) -> String {
    let (mut joined, mut is_continued) = (String::new(), false);
    for line in text.trim_start_matches('\u{feff}').to_ascii_lowercase().lines() {
        let line = line.replacen("!$ ", "   ", 1);
        let code = line.split('!').next().unwrap_or_default();
        if code.trim().is_empty()
            || code.starts_with('#')
            || is_fixed && code.starts_with(['c', '*'])
        {
            continue;
        }
        let marked =
            code.strip_prefix("     ").filter(|rest| is_fixed && !rest.starts_with([' ', '0']));
        match marked.and_then(|rest| rest.get(1..)) {
            Some(rest) => joined += rest,
            None if is_continued => joined += code.trim_start().strip_prefix('&').unwrap_or(code),
            None => joined.extend(["\n", code]),
        }
        is_continued = joined.trim_end().ends_with('&');
        if is_continued {
            joined.truncate(joined.trim_end().len() - 1);
        }
    }
    joined
}

/// The modules of each Fortran source, by its index. A lone source needs no other's, and is not read.
fn survey(invocation: &Invocation) -> Vec<(usize, Modules)> {
    let forms =
        invocation.sources.iter().enumerate().filter_map(|(index, source)| match source.kind {
            SourceKind::Fortran(form) => {
                Some((index, &source.path, invocation.fortran.apply(form)))
            }
            _ => None,
        });
    let has_several = forms.clone().count() > 1;
    let read = |path| has_several.then(|| fs::read(path).ok()).flatten().unwrap_or_default();
    forms.map(|(index, path, form)| (index, Modules::of(&read(path), form.is_fixed))).collect()
}

/// Has module files written to the scratch folder, unless the flags name a folder. Flang looks in the
/// current folder first, so if an earlier build left one of them there, they are written there again.
pub fn leaving_no_modules(mut session: Session) -> Result<Session> {
    let (sources, invocation) = (survey(&session.invocation), &mut session.invocation);
    let mut defined = sources.iter().flat_map(|(_, modules)| &modules.defined);
    let is_hidden = defined.any(|name| Path::new(&format!("{name}.mod")).exists());
    if !sources.is_empty() && !is_hidden && invocation.fortran.module_folder.is_none() {
        let folder = session.scratch.path("modules");
        fs::create_dir(&folder).context("cannot make a folder for module files")?;
        invocation.preprocessor.splice(..0, ["-I".into(), folder.clone().into()]);
        invocation.fortran.module_folder = Some(folder);
    }
    Ok(session)
}

/// The indices of the sources, in batches that can be compiled side by side. All of Fortran is one
/// batch, in the order given, but that a module goes before its first user.
pub fn batches(invocation: &Invocation) -> Vec<Vec<usize>> {
    let mut waiting = survey(invocation);
    let mut order = Vec::new();
    while !waiting.is_empty() {
        place(0, &mut waiting, &mut order);
    }
    let others = (0..invocation.sources.len()).filter(|index| !order.contains(index));
    let alone: Vec<_> = others.map(|index| vec![index]).collect();
    (!order.is_empty()).then_some(order).into_iter().chain(alone).collect()
}

/// Moves `waiting[at]` to `order`, after those that define what it uses.
fn place(at: usize, waiting: &mut Vec<(usize, Modules)>, order: &mut Vec<usize>) {
    let (index, modules) = waiting.remove(at);
    for name in &modules.used {
        if let Some(definer) = waiting.iter().position(|(_, it)| it.defined.contains(name)) {
            place(definer, waiting, order);
        }
    }
    order.push(index);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn statements_are_found_in_both_forms() {
        let free = "MODULE Grid ! module no\n use, intrinsic :: iso_c_binding\n use &\n ! gap\n & kinds, only: a => b\n\
                    !$ use omp_lib\n use :: halo; use grid\n use = 3\n module procedure f\n end module grid\n\
                    submodule (grid:inner) outer\n";
        let modules = Modules::of(free.as_bytes(), false);
        assert_eq!(modules.defined, ["grid", "grid-outer"]);
        assert_eq!(modules.used, ["kinds", "omp_lib", "halo", "grid-inner"]);
        let fixed = "C     use no\n      use ki\n     1nds\n      module old\n";
        let modules = Modules::of(fixed.as_bytes(), true);
        assert_eq!((modules.defined, modules.used), (vec!["old".into()], vec!["kinds".into()]));
    }
}
