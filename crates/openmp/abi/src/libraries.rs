//! The library functions whose reads and writes the checker works out from their arguments.

const BLAS: [&str; 15] = [
    "dot", "dotu", "dotc", "dotu_sub", "dotc_sub", "nrm2", "asum", "amax", "axpy", "scal", "copy",
    "swap", "gemv", "ger", "gemm",
];
const STRINGS: [&str; 5] = ["puts", "fputs", "strlen", "strdup", "strcpy"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Known<'a> {
    /// `routine` lacks the letter for its type. Fortran's interface takes every argument by address.
    Blas { routine: &'a str, real_size: usize, is_complex: bool, is_fortran: bool },
    /// It reads the whole of a C string.
    String(&'a str),
}

impl<'a> Known<'a> {
    pub fn named(function: &'a str) -> Option<Self> {
        if STRINGS.contains(&function) {
            return Some(Known::String(function));
        }
        let in_c = function.strip_prefix("cblas_");
        let name = in_c.or(function.strip_suffix('_'))?;
        let name = name.strip_prefix('i').filter(|it| it.ends_with("amax")).unwrap_or(name);
        let (letter, routine) = name.split_at_checked(1).filter(|it| BLAS.contains(&it.1))?;
        let (real_size, is_complex) = match letter {
            "s" => (4, false),
            "d" => (8, false),
            "c" => (4, true),
            "z" => (8, true),
            _ => return None,
        };
        Some(Known::Blas { routine, real_size, is_complex, is_fortran: in_c.is_none() })
    }
}
