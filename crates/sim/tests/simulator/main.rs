//! Runs kernels on the simulator through the driver table, and checks their results.

mod cuda_twins;
mod gpu;
