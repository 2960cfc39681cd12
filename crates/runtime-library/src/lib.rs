//! The C entry points of the runtime, linked into every compiled program.
