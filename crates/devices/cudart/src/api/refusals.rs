//! The calls that cannot be simulated. Each ends the program with a message that names it.
//!
//! Listed are those with which a use of each feature begins. `warpline` sends any other that a program
//! imports to [`__cudaWarplineRefuse`], and failing that, the loader names it.

use std::ffi::{CStr, c_char};

use crate::status::refuse;

#[unsafe(no_mangle)]
unsafe extern "C" fn __cudaWarplineRefuse(function: *const c_char) -> ! {
    // SAFETY: the name is a string literal.
    let function = unsafe { CStr::from_ptr(function) }.to_string_lossy();
    refuse(format_args!("`{function}` cannot be simulated"))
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
