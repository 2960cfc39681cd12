// The library and its build script both include this.

/// The name by which the stand-in for CUDA's runtime is linked.
pub const CUDA_LIBRARY_NAME: &str = "libwarpline-cuda.so";

/// The libraries that it stands in for. Each is also the version that a program asks of their symbols.
/// Those after the runtime's are there so that their first call is refused by name.
pub const CUDA_ALIASES: &[&str] = &[
    "libcudart.so.12",
    "libcudart.so.13",
    "libcublas.so.12",
    "libcublas.so.13",
    "libcublasLt.so.12",
    "libcublasLt.so.13",
    "libcufft.so.11",
    "libcufft.so.12",
    "libcurand.so.10",
    "libcusolver.so.11",
    "libcusolver.so.12",
    "libcusparse.so.12",
    "libcudnn.so.9",
    "libcutensor.so.2",
    "libnccl.so.2",
];
