//! Gives names of their own to what a `do concurrent`'s `local` and `reduce` declare.
//!
//! Flang names them as it does those of OpenMP's `private` and `reduction`. In a file that has both, it then declares
//! one again at each use, and fails its own verifier.

use std::collections::HashSet;

use crate::mlir::Module;

/// What the verifier says, which depends on the order of the two.
const SYMPTOMS: [&str; 2] = ["redefinition of symbol named", "to point to a reduction declaration"];
const OWN: [&str; 2] = ["\"fir.local\"", "\"fir.declare_reduction\""];
const OPENMPS: [&str; 2] = ["\"omp.private\"", "\"omp.declare_reduction\""];
const PREFIX: &str = "concurrent.";

pub fn have_clashed(messages: &str) -> bool {
    SYMPTOMS.iter().any(|it| messages.contains(it))
}

/// `hlfir` is a module before any pass.
pub fn separate(hlfir: &str) -> Option<String> {
    let (mut text, mut seen) = (hlfir.to_owned(), HashSet::new());
    for definition in Module::read(hlfir)?.definitions {
        let Some(kind) =
            OWN.iter().chain(&OPENMPS).find(|it| definition.trim_start().starts_with(**it))
        else {
            continue;
        };
        let changed = match seen.insert((kind, Module::property(definition, "sym_name"))) {
            false => String::new(),
            true if OWN.contains(kind) => {
                definition.replacen("sym_name = \"", &format!("sym_name = \"{PREFIX}"), 1)
            }
            true => continue,
        };
        text = text.replacen(&format!("{definition}\n"), &(changed + "\n"), 1);
    }
    let rename = |line: &str| match line.contains("\"fir.do_concurrent.loop\"") {
        true => line.replace('@', &format!("@{PREFIX}")),
        false => line.to_owned(),
    };
    Some(text.split_inclusive('\n').map(rename).collect())
}
