//! A preprocessed text as tokens, and the directives in it with the statement that each governs.

mod doubts;
mod glance;
mod sites;
mod source;
mod statement;

pub use doubts::Doubts;
pub use glance::{has_directives, users_files};
pub use sites::{Site, Sites, variant_of};
pub use source::{Place, Source, Tokens};
