//! How a stage fails, and where its messages collect.

use warpline_diagnostics::{Diagnostic, Span};

use crate::limits;

/// Why a construct was given up. It has no message when the cause has been reported already.
#[derive(Debug)]
pub struct Failure(Option<Box<Diagnostic>>);

pub type Result<T> = std::result::Result<T, Failure>;

impl Failure {
    pub const ALREADY_REPORTED: Failure = Failure(None);

    pub fn into_message(self) -> String {
        self.0
            .map_or_else(|| "its declaration has an error".into(), |diagnostic| diagnostic.message)
    }

    /// Points at one more place, such as the use that led to the error.
    pub fn label(self, span: Span, message: impl Into<String>) -> Failure {
        Failure(self.0.map(|diagnostic| Box::new(diagnostic.label(span, message))))
    }
}

impl From<Diagnostic> for Failure {
    fn from(diagnostic: Diagnostic) -> Self {
        Failure(Some(Box::new(diagnostic)))
    }
}

pub fn error(span: Span, message: impl Into<String>) -> Diagnostic {
    Diagnostic::error(message).at(span)
}

pub fn fail<T>(span: Span, message: impl Into<String>) -> Result<T> {
    Err(error(span, message).into())
}

pub fn over_limit<T>(span: Span, what: &str, limit: impl std::fmt::Display) -> Result<T> {
    fail(span, format!("{what} exceeds the limit of {limit}"))
}

/// Refuses `name`, which belongs to a `feature` that is not implemented.
pub fn unsupported<T>(span: Span, name: &str, feature: &str) -> Result<T> {
    fail(span, format!("`{name}` needs {feature}, which Warpline does not support"))
}

#[derive(Default)]
pub struct Report {
    pub diagnostics: Vec<Diagnostic>,
    errors: usize,
}

impl Report {
    const WARNINGS: usize = 200;

    pub fn add(&mut self, failure: impl Into<Failure>) {
        if let Failure(Some(diagnostic)) = failure.into()
            && !self.is_full()
        {
            self.errors += 1;
            self.diagnostics.push(*diagnostic);
        }
    }

    pub fn warn(&mut self, span: Span, message: impl Into<String>) {
        let warning = Diagnostic::warning(message).at(span);
        if self.diagnostics.len() < Self::WARNINGS && !self.diagnostics.contains(&warning) {
            self.diagnostics.push(warning);
        }
    }

    pub fn has_errors(&self) -> bool {
        self.errors > 0
    }

    pub fn error_count(&self) -> usize {
        self.errors
    }

    /// Whether there are so many errors that work should stop.
    pub fn is_full(&self) -> bool {
        self.errors >= limits::ERRORS
    }
}
