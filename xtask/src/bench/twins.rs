//! Finds the programs in a folder that exist both for OpenMP and for CUDA.

use std::collections::BTreeMap;
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use anyhow::Result;
use warpline_test_programs::{entries, is_source};

use crate::process::repository;

#[derive(Clone, Debug, PartialEq)]
pub enum Form {
    /// `NAME.c` launches the kernels of `NAME.cu` itself, through the `twin.h` beside it. The OpenMP side
    /// is that file too, or its port to Fortran.
    Kernels,
    /// `NAME.c` or `NAME.cpp`, and either `NAME.cu` or the same file under `nvcc -x cu`.
    Files,
    /// `NAME-omp` and `NAME-cuda`, each with a Makefile.
    Folders,
}

#[derive(Clone, Debug)]
pub struct Twin {
    pub name: String,
    pub form: Form,
    pub openmp: Side,
    pub cuda: Side,
}

#[derive(Clone, Debug)]
pub struct Side {
    pub path: PathBuf,
    pub arguments: Vec<String>,
}

pub fn own() -> Result<Vec<Twin>> {
    let folder = repository().join("benchmarks");
    Ok([find(&folder.join("kernels"))?, find(&folder.join("pairs"))?].concat())
}

/// The kernels that are ported to Fortran, each as `NAME-fortran`.
pub fn in_fortran() -> Result<Vec<Twin>> {
    let port = |twin: Twin| {
        let path = repository().join(format!("benchmarks/fortran/{}.F90", twin.name));
        let (name, openmp) = (format!("{}-fortran", twin.name), Side { path, ..twin.openmp });
        openmp.path.exists().then_some(Twin { name, openmp, ..twin })
    };
    Ok(own()?.into_iter().filter_map(port).collect())
}

pub fn find(folder: &Path) -> Result<Vec<Twin>> {
    Ok(entries(folder)?.iter().filter_map(|path| twin_of(path)).collect())
}

fn twin_of(openmp: &Path) -> Option<Twin> {
    let (name, form, cuda) = if openmp.is_dir() {
        let name = openmp.file_name()?.to_str()?.strip_suffix("-omp")?;
        (name, Form::Folders, openmp.with_file_name(format!("{name}-cuda")))
    } else {
        let name = openmp.file_stem()?.to_str().filter(|_| is_source(openmp))?;
        let (text, cuda) = (fs::read(openmp).ok()?, openmp.with_extension("cu"));
        let mentions = |word| String::from_utf8_lossy(&text).contains(word);
        match cuda.exists() {
            true if mentions("CUDA_TWIN") && openmp.with_file_name("twin.h").exists() => {
                (name, Form::Kernels, cuda)
            }
            false if mentions("__global__") => (name, Form::Files, openmp.to_owned()),
            _ => (name, Form::Files, cuda),
        }
    };
    let side = |path| Side { path, arguments: Vec::new() };
    cuda.exists().then(|| Twin {
        name: name.to_owned(),
        form,
        openmp: side(openmp.to_owned()),
        cuda: side(cuda),
    })
}

/// Keeps the twins that `list` names, and gives them its arguments. Each line is `NAME ARGUMENT...`,
/// and one for `NAME-cuda` gives that side arguments of its own. `#` starts a line of comment.
pub fn select(mut twins: Vec<Twin>, list: &str) -> Result<Vec<Twin>> {
    let mut arguments = BTreeMap::new();
    for line in list.lines().filter(|line| !line.starts_with('#')) {
        let mut words = line.split_whitespace().map(str::to_owned);
        arguments.extend(words.next().map(|name| (name, words.collect::<Vec<_>>())));
    }
    twins.retain_mut(|twin| {
        let Some(shared) = arguments.remove(&twin.name) else { return false };
        let own = arguments.remove(&format!("{}-cuda", twin.name));
        twin.cuda.arguments = own.unwrap_or_else(|| shared.clone());
        twin.openmp.arguments = shared;
        true
    });
    match arguments.into_keys().next() {
        Some(name) => anyhow::bail!("arguments are given for `{name}`, and there is no such twin"),
        None => Ok(twins),
    }
}

impl Twin {
    /// Changes when a source does. Each side may include the other's files.
    pub fn fingerprint(&self) -> Result<u64> {
        let mut paths = vec![self.openmp.path.clone(), self.cuda.path.clone()];
        if self.form != Form::Folders {
            let is_header = |path: &PathBuf| {
                path.extension()
                    .is_some_and(|it| ["h", "hpp", "cuh"].iter().any(|kind| it == *kind))
            };
            paths.extend(
                entries(&self.openmp.path.with_file_name(""))?.into_iter().filter(is_header),
            );
        }
        fingerprint(paths)
    }
}

/// A hash of the contents of these files, and of all in these folders.
pub fn fingerprint(mut open: Vec<PathBuf>) -> Result<u64> {
    let mut hasher = DefaultHasher::new();
    open.sort();
    while let Some(path) = open.pop() {
        if path.is_dir() {
            open.extend(entries(&path)?);
        } else {
            fs::read(&path).ok().hash(&mut hasher);
        }
    }
    Ok(hasher.finish())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_form_is_found() {
        let form_of = |name| own().unwrap().into_iter().find(|it| it.name == name).unwrap().form;
        assert_eq!(form_of("saxpy"), Form::Kernels);
        assert_eq!(form_of("copy16"), Form::Files);
    }

    #[test]
    fn a_list_selects_twins_and_their_arguments() {
        let list = "# comment\r\nsoa 1 2\r\n\r\ncopy16 3\r\ncopy16-cuda 4\r\n";
        let twins = select(own().unwrap(), list).unwrap();
        let arguments = |it: &Twin| (it.openmp.arguments.join(" "), it.cuda.arguments.join(" "));
        let expected = [("3", "4"), ("1 2", "1 2")].map(|(a, b)| (a.to_owned(), b.to_owned()));
        assert_eq!(twins.iter().map(arguments).collect::<Vec<_>>(), expected);
        assert!(select(own().unwrap(), "absent 1").unwrap_err().to_string().contains("`absent`"));
    }
}
