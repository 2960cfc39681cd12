//! The calls that cannot be simulated. Each ends the program with a message that names it.
//!
//! Listed are those with which a use of each feature begins. `warpline` sends any other that a program
//! imports to [`__cudaWarplineRefuse`], and failing that, the loader names it.

use std::ffi::{CStr, c_char, c_int};

use crate::status::refuse;

#[unsafe(no_mangle)]
unsafe extern "C" fn __cudaWarplineRefuse(function: *const c_char) -> ! {
    // SAFETY: the name is a string literal.
    let function = unsafe { CStr::from_ptr(function) }.to_string_lossy();
    refuse(format_args!("`{function}` cannot be simulated"))
}

/// NVIDIA's own runtime, in or at `file`, is about to load the driver.
#[unsafe(no_mangle)]
unsafe extern "C" fn __cudaWarplineRefuseRuntime(file: *const c_char, is_static: c_int) -> ! {
    // SAFETY: the name is the loader's.
    let file = unsafe { CStr::from_ptr(file) }.to_string_lossy();
    match is_static {
        0 => refuse(format_args!(
            "the program has loaded NVIDIA's {file}, which cannot be simulated\n  \
             help: keep the start of LD_LIBRARY_PATH, or put `warpline` just before the program"
        )),
        _ => refuse(format_args!(
            "{file} holds the static CUDA runtime, which cannot be simulated\n  \
             help: link it with `nvcc -cudart shared`, or in CMake set CMAKE_CUDA_RUNTIME_LIBRARY to Shared"
        )),
    }
}

macro_rules! refusals {
    ($($reason:literal: $($name:ident)+;)*) => {$($(
        #[unsafe(no_mangle)]
        extern "C" fn $name() -> ! {
            refuse(concat!("`", stringify!($name), "` cannot be simulated: ", $reason))
        }
    )+)*};
}

refusals! {
    "the simulator has no textures, surfaces or CUDA arrays":
        cudaCreateChannelDesc cudaMallocArray cudaMalloc3DArray cudaMallocMipmappedArray
        cudaCreateTextureObject cudaCreateSurfaceObject;
    "there are no graphs":
        cudaGraphCreate cudaStreamBeginCapture cudaStreamBeginCapture_ptsz cudaUserObjectCreate;
    "there are no cooperative launches or clusters":
        cudaLaunchCooperativeKernel cudaLaunchCooperativeKernel_ptsz
        cudaLaunchCooperativeKernelMultiDevice cudaOccupancyMaxActiveClusters
        cudaOccupancyMaxPotentialClusterSize;
    "there are no memory pools but that of `cudaMallocAsync`":
        cudaMemPoolCreate cudaDeviceGetDefaultMemPool cudaDeviceGetMemPool;
    "simulated memory cannot be shared with other processes or interfaces":
        cudaIpcGetMemHandle cudaIpcOpenMemHandle cudaIpcGetEventHandle cudaIpcOpenEventHandle
        cudaImportExternalMemory cudaImportExternalSemaphore cudaGraphicsGLRegisterBuffer
        cudaGraphicsGLRegisterImage cudaGLSetGLDevice cudaGLRegisterBufferObject;
    "there is no driver to reach":
        cudaGetDriverEntryPoint cudaGetDriverEntryPointByVersion cudaGetExportTable
        cudaGetFuncBySymbol cudaLibraryLoadData cudaLibraryLoadFromFile;
    // These take effect where this library comes before NVIDIA's, as under `LD_PRELOAD`.
    "NVIDIA's libraries need a real driver":
        cublasCreate_v2 cublasLtCreate cublasXtCreate cusparseCreate cusolverDnCreate cusolverSpCreate
        cufftCreate cufftPlan1d cufftPlan2d cufftPlan3d cufftPlanMany curandCreateGenerator cudnnCreate
        cutensorCreate ncclGetUniqueId ncclCommInitAll ncclCommInitRank;
}
