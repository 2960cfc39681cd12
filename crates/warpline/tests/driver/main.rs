//! The compiler driver, used as build systems and people use it.

mod build_systems;
mod commands;
mod faults;
mod flags;
mod linking;
mod project;
mod saved_files;
