//! The runtime of OpenMP offload programs: devices, the device data environment and launches.

/// The text of `omp.h`.
pub const OMP_HEADER: &str = include_str!("../include/omp.h");
