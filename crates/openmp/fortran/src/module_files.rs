//! Says which of a module's variables are `declare target`, which Flang's module file leaves out.
//!
//! A module that has any gets `NAME.target` beside `NAME.mod`. Its first line is [`HEADER`], and each
//! other has `enter`, `link` or `host` and a variable's symbol.

use std::collections::BTreeMap;
use std::path::Path;
use std::{fs, io};

use warpline_abi::markers::Declaration;

use crate::Job;

const HEADER: &str = "warpline declare target 1";
const KINDS: [(&str, Declaration); 3] = [
    ("enter", Declaration::Resident),
    ("link", Declaration::Link),
    ("host", Declaration::HostOnly),
];

/// The module of a variable that is no procedure's and not the compiler's.
pub fn module_of(symbol: &str) -> Option<&str> {
    let (module, name) = symbol.strip_prefix("_QM")?.split_once('E')?;
    (!module.contains(char::is_uppercase) && !name.contains(char::is_uppercase)).then_some(module)
}

fn folders<'j>(job: &'j Job, flag: &'j str) -> impl Iterator<Item = &'j Path> {
    job.arguments.windows(2).filter(move |pair| pair[0] == flag).map(|pair| Path::new(&pair[1]))
}

pub fn read(job: &Job, module: &str) -> Vec<(Declaration, String)> {
    let mut searched =
        [Path::new("")].into_iter().chain(folders(job, "-I")).chain(folders(job, "-module-dir"));
    let folder = searched.find(|folder| folder.join(format!("{module}.mod")).exists());
    let text = folder.and_then(|it| fs::read_to_string(it.join(format!("{module}.target"))).ok());
    let declaration = |line: &str| {
        let (kind, symbol) = line.split_once(' ')?;
        Some((KINDS.iter().find(|it| it.0 == kind)?.1, symbol.to_owned()))
    };
    let lines = text.as_deref().and_then(|it| it.strip_prefix(HEADER)).unwrap_or_default().lines();
    lines.filter_map(declaration).collect()
}

/// `defined` has each variable that the file defines, and what it declares of it.
pub fn write<'a>(
    job: &Job,
    defined: impl Iterator<Item = (&'a str, Option<Declaration>)>,
) -> io::Result<()> {
    let mut modules = BTreeMap::<_, String>::new();
    for (symbol, declaration) in defined {
        let Some(module) = module_of(symbol) else { continue };
        let kind = KINDS.iter().find(|it| Some(it.1) == declaration);
        modules.entry(module).or_default().extend(kind.map(|it| format!("{} {symbol}\n", it.0)));
    }
    let folder = folders(job, "-module-dir").last().unwrap_or(Path::new(""));
    for (module, lines) in modules {
        let path = folder.join(format!("{module}.target"));
        if !lines.is_empty() || fs::read(&path).is_ok_and(|it| it.starts_with(HEADER.as_bytes())) {
            fs::write(path, format!("{HEADER}\n{lines}"))?;
        }
    }
    Ok(())
}
