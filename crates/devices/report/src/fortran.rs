//! Words a finding's advice in Fortran, if that is the language of the code which it is about.

use std::path::Path;

use warpline_findings::Finding;

/// What the checker says of C, and the same for Fortran. Longer phrases come before their parts.
const PHRASES: [(&str, &str); 11] = [
    ("#pragma omp", "!$omp"),
    ("`[first:length]` in elements, and `malloc` counts bytes", "`(first:last)`"),
    ("`[first:length]`, in elements", "`(first:last)`"),
    (
        "add an array section, as in `map(s.member[0:length])` or `map(rows[i][0:length])`",
        "name the component too, as in `map(s, s%member)`",
    ),
    ("`map(s.member[0:length])`", "`map(s%member)`"),
    ("map the data with an array section, such as", "map its target, with"),
    ("[0:length])`", ")`"),
    ("a block from `malloc` or `new`", "an array that the device allocated"),
    (
        "free each block from `malloc` once",
        "deallocate each array once, on the side that allocated it",
    ),
    ("copy it with `memcpy`", "copy it with `transfer`"),
    (" or `cudaMemcpy`", ""),
];

fn is_fortran(file: &str) -> bool {
    let suffix = Path::new(file).extension().unwrap_or_default().to_string_lossy().to_lowercase();
    let rest = suffix.strip_prefix('f');
    rest.is_some_and(|rest| matches!(rest, "" | "or" | "tn" | "pp") || rest.parse::<u8>().is_ok())
}

/// The advice is mostly about a directive, which is the last place. An included file may have any suffix,
/// so the frames that led there count too.
pub(crate) fn reword(finding: &mut Finding) {
    let last = finding.places.iter().rfind(|place| !place.stack.is_empty());
    if last.is_some_and(|place| place.stack.iter().any(|frame| is_fortran(&frame.file))) {
        for text in [&mut finding.message, &mut finding.help] {
            *text =
                PHRASES.iter().fold(text.clone(), |text, (c, fortran)| text.replace(c, fortran));
        }
    }
}
