//! The compiler driver, used as build systems and people use it.

mod adoption;
mod build_systems;
mod check_and_profile;
mod commands;
mod cpu_device;
mod cpu_lanes;
mod deferring;
mod errors;
mod faults;
mod flags;
mod fortran;
mod front_end;
mod gfortran_libraries;
mod instrumentation;
mod linking;
mod parts;
mod project;
mod real_programs;
mod runtime_faults;
mod saved_files;
mod versions;
