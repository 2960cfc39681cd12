//! Where a finding is in the user's own terms: its files, the frames that matter, and their text.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use warpline_findings::{ALLOCATED_HERE, Finding, Place, SourceLine};

/// Parts of the paths of the system's, the compilers' and the CUDA toolkit's own code.
const SYSTEM_PARTS: [&str; 9] = [
    "/usr/include/",
    "/usr/lib/",
    "/include/c++/",
    "/lib/clang/",
    "/lib/gcc/",
    "/targets/x86_64-linux/include/",
    "/cuda/include/",
    "/nvidia/cuda_",
    ".cudafe1.",
];
const HEADER_EXTENSIONS: [&str; 10] =
    ["h", "hh", "hpp", "hxx", "h++", "cuh", "inl", "ipp", "tcc", "tpp"];

fn is_in_system_code(frame: &SourceLine) -> bool {
    SYSTEM_PARTS.iter().any(|part| frame.file.contains(part))
}

fn is_in_header(frame: &SourceLine) -> bool {
    Path::new(&frame.file)
        .extension()
        .is_none_or(|it| HEADER_EXTENSIONS.iter().any(|known| it == *known))
}

/// The innermost frame outside the system's code.
pub(crate) fn main_frame(place: &Place) -> Option<&SourceLine> {
    let mut known = place.stack.iter().filter(|frame| frame.line > 0);
    known.clone().find(|frame| !is_in_system_code(frame)).or(known.next())
}

/// Where that is in a header, the line of a source file that led there.
pub(crate) fn callers_frame(place: &Place) -> Option<&SourceLine> {
    main_frame(place).filter(|frame| is_in_header(frame))?;
    place.stack.iter().find(|it| it.line > 0 && !is_in_system_code(it) && !is_in_header(it))
}

/// The lines of the source files, each of which is read when it is first wanted.
#[derive(Default)]
pub(crate) struct Texts(HashMap<String, Option<Vec<String>>>);

pub(crate) fn read_source(path: &str) -> Option<String> {
    fs::metadata(path).ok().filter(fs::Metadata::is_file)?;
    Some(String::from_utf8_lossy(&fs::read(path).ok()?).trim_start_matches('\u{feff}').to_owned())
}

impl Texts {
    pub(crate) fn line(&mut self, file: &str, line: u32) -> Option<&str> {
        let read = || Some(read_source(file)?.lines().map(str::to_owned).collect());
        let lines = self.0.entry(file.to_owned()).or_insert_with(read).as_ref()?;
        Some(lines.get((line as usize).checked_sub(1)?)?.trim())
    }
}

/// Gives a finding's files one spelling each, drops repeated frames, and names unnamed memory.
pub(crate) fn settle(finding: &mut Finding, texts: &mut Texts) {
    let here = std::env::current_dir().unwrap_or_default();
    let frames = finding.places.iter().flat_map(|place| &place.stack);
    let whole: Vec<_> =
        frames.map(|it| PathBuf::from(&it.file)).filter(|it| it.is_absolute()).collect();
    for place in &mut finding.places {
        for frame in place.stack.iter_mut().filter(|frame| frame.line > 0) {
            let path = locate(Path::new(&frame.file), &here, &whole);
            frame.file = path
                .strip_prefix(&here)
                .or(path.strip_prefix("."))
                .unwrap_or(&path)
                .display()
                .to_string();
        }
        let mut seen = HashSet::new();
        place.stack.retain(|frame| seen.insert((frame.file.clone(), frame.line)));
    }
    finding.places.retain(|place| place.label != ALLOCATED_HERE || main_frame(place).is_some());
    let allocation = finding.places.iter().find(|place| place.label == ALLOCATED_HERE);
    let frames =
        allocation.filter(|_| finding.variable.is_none()).map_or(&[][..], |place| &place.stack);
    let mut frames = frames.iter().filter(|frame| frame.line > 0 && !is_in_system_code(frame));
    if let Some(name) = frames.next().and_then(|it| allocated_name(texts.line(&it.file, it.line)?))
    {
        for unnamed in ["device memory", "managed or pinned memory"] {
            finding.message = finding.message.replacen(unnamed, &format!("`{name}`"), 1);
        }
        finding.variable = Some(name);
    }
}

/// Host code names a file as its compiler was given it, and that may have run in another folder. The
/// finding's `whole` paths, from line tables, show where.
fn locate(path: &Path, here: &Path, whole: &[PathBuf]) -> PathBuf {
    let same =
        whole.iter().filter(|it| it.ends_with(path.strip_prefix(".").unwrap_or(path))).cloned();
    let folders = std::iter::once(here).chain(whole.iter().flat_map(|it| it.ancestors().skip(1)));
    let mut candidates = same.chain(folders.map(|folder| folder.join(path)));
    candidates.find_map(|it| it.canonicalize().ok()).unwrap_or_else(|| path.to_owned())
}

/// The pointer that a line gives memory to: `p` in `cudaMalloc(&p, ...)` and in `p = omp_target_alloc(...)`.
fn allocated_name(line: &str) -> Option<String> {
    let is_part = |letter: char| letter.is_alphanumeric() || "_.->[]".contains(letter);
    let call = line.find("cudaMalloc").or(line.find("cudaHostAlloc"));
    let name = match (call, line.matches("lloc").count()) {
        (Some(call), 1) => {
            let first_argument = line[call..].split(',').next()?;
            first_argument
                .split_once('&')?
                .1
                .trim_start_matches([' ', '('])
                .split(|it| !is_part(it))
                .next()?
        }
        (None, 1) => line[..line.find("omp_target_alloc")?]
            .rsplit_once('=')?
            .0
            .trim_end()
            .rsplit(|it| !is_part(it))
            .next()?,
        _ => return None,
    };
    (!name.is_empty()).then(|| name.to_owned())
}

#[cfg(test)]
mod tests {
    use super::allocated_name;

    #[test]
    fn an_allocation_is_named_only_where_its_line_is_clear() {
        let cases = [
            ("CHECK(cudaMalloc((void **)&d_a, n));", Some("d_a")),
            ("cudaMallocManaged(&(grid->cells[2]), n);", Some("grid->cells[2]")),
            ("double *d = (double *)omp_target_alloc(80, 0);", Some("d")),
            ("cudaMalloc(out, sizeof &x);", None),
            ("cudaMalloc(&a, n); cudaMalloc(&b, n);", None),
            ("return omp_target_alloc(n, 0);", None),
        ];
        for (line, name) in cases {
            assert_eq!(allocated_name(line).as_deref(), name, "{line}");
        }
    }
}
