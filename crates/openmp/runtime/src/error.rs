//! What stops a program at run time, and where in its source.

use std::ffi::CStr;
use std::fmt;

pub type Result<T> = std::result::Result<T, Error>;

/// A directive's place in the source, or the name of the routine that was called.
#[derive(Clone, Copy, Debug)]
pub enum Location<'a> {
    Directive {
        file: &'a CStr,
        line: u32,
    },
    /// A directive in a template, and the line that called that. Only a profile asks for this.
    Called {
        file: &'a CStr,
        line: u32,
        caller: (&'a CStr, u32),
    },
    Routine(&'static str),
}

impl fmt::Display for Location<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Directive { file, line } | Self::Called { file, line, .. } => {
                write!(formatter, "{}:{line}", file.to_string_lossy())
            }
            Self::Routine(name) => formatter.write_str(name),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Error {
    message: String,
    location: Option<String>,
    /// Further lines, each with its label: `note` or `help`.
    remarks: Vec<(&'static str, String)>,
    is_a_finding: bool,
    is_refusal: bool,
    status: Option<u8>,
}

impl Error {
    pub fn new(message: impl Into<String>) -> Self {
        Self {
            message: message.into(),
            location: None,
            remarks: Vec::new(),
            is_a_finding: false,
            is_refusal: false,
            status: None,
        }
    }

    /// A driver's failure while `doing` something.
    pub(crate) fn driver(doing: impl fmt::Display, error: &warpline_cuda::Error) -> Self {
        Self { message: format!("{doing}: {error}"), ..error.clone().into() }
    }

    /// Whether the driver refused an argument, and so has done nothing and can go on.
    pub fn is_refusal(&self) -> bool {
        self.is_refusal
    }

    /// Says why the driver may have refused the addresses of a copy.
    pub fn explain_refused_copy(self) -> Self {
        let note = "a copy must lie within one block from `omp_target_alloc` or one mapping, and \
                    cannot reach what a kernel got from `malloc`, `new` or `omp_alloc`";
        if self.is_refusal && self.remarks.is_empty() { self.note(note) } else { self }
    }

    pub fn also_a_finding(self) -> Self {
        Self { is_a_finding: true, ..self }
    }

    /// Whether the checker will report this fault, and say more.
    pub fn is_a_finding(&self) -> bool {
        self.is_a_finding
    }

    pub(crate) fn with_status(self, status: u8) -> Self {
        Self { status: Some(status), ..self }
    }

    /// The exit status, if the program has chosen one.
    pub fn status(&self) -> Option<u8> {
        self.status
    }

    /// Sets the location, unless a more exact one is already set.
    pub fn at(mut self, location: Location<'_>) -> Self {
        self.location.get_or_insert_with(|| location.to_string());
        self
    }

    pub fn note(mut self, text: impl Into<String>) -> Self {
        self.remarks.push(("note", text.into()));
        self
    }

    pub fn help(mut self, text: impl Into<String>) -> Self {
        self.remarks.push(("help", text.into()));
        self
    }
}

impl From<warpline_cuda::Error> for Error {
    fn from(error: warpline_cuda::Error) -> Self {
        let is_refusal = error.status == warpline_cuda::sys::CUDA_ERROR_INVALID_VALUE;
        Self { is_refusal, ..Self::new(error.to_string()) }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(location) = &self.location {
            write!(formatter, "{location}: ")?;
        }
        formatter.write_str(&self.message.replace('\n', "\n  "))?;
        self.remarks.iter().try_for_each(|(label, text)| write!(formatter, "\n  {label}: {text}"))
    }
}

impl std::error::Error for Error {}

/// A size as people say it: `40 bytes`, `1.5 MiB`.
pub struct Bytes(pub usize);

impl fmt::Display for Bytes {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let unit = [("GiB", 1usize << 30), ("MiB", 1 << 20), ("KiB", 1 << 10)]
            .into_iter()
            .find(|&(_, unit)| self.0 >= unit.max(10_000));
        match unit {
            Some((name, unit)) => write!(formatter, "{:.1} {name}", self.0 as f64 / unit as f64),
            None if self.0 == 1 => formatter.write_str("1 byte"),
            None => write!(formatter, "{} bytes", self.0),
        }
    }
}
