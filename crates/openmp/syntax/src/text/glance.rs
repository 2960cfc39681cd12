//! What can be told of preprocessed text without taking it apart into tokens.

use std::collections::HashSet;

use super::source::Place;

/// Whether preprocessed text may hold a directive.
pub fn has_directives(preprocessed: &[u8]) -> bool {
    let text = String::from_utf8_lossy(preprocessed);
    text.rmatch_indices("omp").any(|(at, _)| {
        let (before, after) = (text[..at].trim_end(), text[at + 3..].trim_start());
        before.ends_with("#pragma")
            || (before.ends_with(['[', ',']) && after.starts_with("::"))
            || (before.ends_with("using") && after.starts_with(':'))
    })
}

/// The names of the files that it comes from, but for system headers.
pub fn users_files(preprocessed: &[u8]) -> HashSet<Vec<u8>> {
    let lines = preprocessed.split(|&byte| byte == b'\n').filter(|line| line.starts_with(b"# "));
    let file = |line| {
        Place::of_marker(&String::from_utf8_lossy(line))
            .filter(|it| !it.is_system)
            .map(|it| it.file())
    };
    lines.filter_map(file).collect()
}
