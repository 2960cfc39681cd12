//! Launches, and questions about kernels.

use std::cell::RefCell;
use std::ffi::c_void;
use std::mem::ManuallyDrop;

use warpline_cuda::{LaunchShape, sys};

use super::Out;
use crate::check;
use crate::device::{self, Handle};
use crate::status::{Result, Status, refuse, report, require};

const SHARED_MEMORY_PER_BLOCK: i32 = 48 << 10;
const MAX_DYNAMIC_SHARED_MEMORY_SIZE: u32 = 8;

#[derive(Clone, Copy)]
#[repr(C)]
struct Dim3([u32; 3]);

/// What stands between `<<<` and `>>>`. A `cudaLaunchConfig_t` starts the same.
#[derive(Clone, Copy)]
#[repr(C)]
struct Configuration {
    grid: Dim3,
    block: Dim3,
    shared_bytes: usize,
    stream: Handle,
}

#[repr(C)]
struct ConfigurationWithAttributes {
    configuration: Configuration,
    _attributes: usize,
    attribute_count: u32,
}

/// A `cudaFuncAttributes`.
#[derive(Default)]
#[repr(C)]
struct Attributes {
    shared_bytes: usize,
    constant_bytes: usize,
    local_bytes: usize,
    most_threads: u32,
    registers: u32,
    ptx_version: u32,
    binary_version: u32,
    cache_mode: u32,
    most_dynamic_shared_bytes: u32,
    rest: [u32; 24],
}

thread_local! {
    /// A stack, since an argument may launch a kernel too. It outlasts the thread's destructors.
    static PENDING: ManuallyDrop<RefCell<Vec<Configuration>>> =
        const { ManuallyDrop::new(RefCell::new(Vec::new())) };
}

/// # Safety
/// `arguments` has a pointer to a value for each of the kernel's parameters.
unsafe fn launch(kernel: usize, how: Configuration, arguments: *const *const c_void) -> Result {
    let (device, queue) = (device::current()?, device::queue(how.stream)?);
    require(queue.device == device.number, Status::INVALID_HANDLE)?;
    queue.stream.synchronize()?;
    let function = device.kernel(kernel)?;
    let dynamic_shared_bytes = how.shared_bytes.try_into().map_err(|_| Status::INVALID_VALUE)?;
    let shape = LaunchShape { grid: how.grid.0, block: how.block.0, dynamic_shared_bytes };
    check::active().inspect(|check| check.set_arguments(Default::default()));
    let started = crate::order::queued(how.stream, || {
        // SAFETY: the caller's promise.
        unsafe { queue.stream.launch_with_list(&function, shape, arguments) }?;
        // A kernel's fault is the status of the calls that follow, and not of its launch.
        queue.stream.synchronize().inspect_err(report).ok();
        Ok(())
    });
    started.inspect_err(report).map_err(|error| match error.status {
        sys::CUDA_ERROR_INVALID_VALUE => Status::INVALID_CONFIGURATION,
        status => Status(status),
    })?;
    check::save();
    Ok(())
}

export! {
    fn __cudaPushCallConfiguration(grid: Dim3, block: Dim3, shared_bytes: usize, stream: Handle) {
        PENDING.with(|it| it.borrow_mut().push(Configuration { grid, block, shared_bytes, stream }));
        Ok(())
    }
    fn __cudaPopCallConfiguration(
        grid: Out<Dim3>, block: Out<Dim3>, shared_bytes: Out<usize>, stream: Out<Handle>
    ) {
        let last = PENDING.with(|it| it.borrow_mut().pop()).ok_or(Status::MISSING_CONFIGURATION)?;
        grid.set(last.grid)?;
        block.set(last.block)?;
        shared_bytes.set(last.shared_bytes)?;
        stream.set(last.stream)
    }
    fn __cudaGetKernel | cudaGetKernel(handle: Out<usize>, kernel: usize) {
        handle.set(kernel)
    }
    fn cudaLaunchKernel | cudaLaunchKernel_ptsz | __cudaLaunchKernel | __cudaLaunchKernel_ptsz(
        kernel: usize, grid: Dim3, block: Dim3, arguments: *const *const c_void, shared_bytes: usize,
        stream: Handle
    ) {
        // SAFETY: the caller passes the kernel's arguments.
        unsafe { launch(kernel, Configuration { grid, block, shared_bytes, stream }, arguments) }
    }
    fn cudaLaunchKernelExC | cudaLaunchKernelExC_ptsz(
        how: Option<&ConfigurationWithAttributes>, kernel: usize, arguments: *const *const c_void
    ) {
        let how = how.ok_or(Status::INVALID_VALUE)?;
        if how.attribute_count > 0 {
            refuse("`cudaLaunchKernelEx` with attributes cannot be simulated");
        }
        // SAFETY: the caller passes the kernel's arguments.
        unsafe { launch(kernel, how.configuration, arguments) }
    }

    fn cudaFuncGetAttributes(attributes: Out<Attributes>, kernel: usize) {
        let device = device::current()?;
        let (function, architecture) =
            (device.kernel(kernel)?, device.context.device().compute_capability()?);
        let shared_bytes = function.attribute(sys::CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)?;
        attributes.set(Attributes {
            shared_bytes: shared_bytes as usize,
            local_bytes: function.attribute(sys::CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES)? as usize,
            most_threads: function.attribute(sys::CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?,
            registers: function.attribute(sys::CU_FUNC_ATTRIBUTE_NUM_REGS)?,
            ptx_version: architecture,
            binary_version: architecture,
            most_dynamic_shared_bytes: (SHARED_MEMORY_PER_BLOCK as u32).saturating_sub(shared_bytes),
            ..Attributes::default()
        })
    }
    fn cudaFuncSetAttribute(kernel: usize, attribute: u32, value: i32) {
        if attribute == MAX_DYNAMIC_SHARED_MEMORY_SIZE && value > SHARED_MEMORY_PER_BLOCK {
            refuse(format_args!(
                "`cudaFuncSetAttribute` asks for {value} bytes of shared memory, and the simulator \
                 has {SHARED_MEMORY_PER_BLOCK}"
            ));
        }
        device::current()?.kernel(kernel).map(drop)
    }
    // These are preferences, which a device is free to ignore.
    fn cudaFuncSetCacheConfig | cudaFuncSetSharedMemConfig(kernel: usize) {
        device::current()?.kernel(kernel).map(drop)
    }
    fn cudaOccupancyMaxActiveBlocksPerMultiprocessor
        | cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(
        blocks: Out<u32>, kernel: usize, threads: u32, shared_bytes: usize
    ) {
        blocks.set(device::current()?.kernel(kernel)?.resident_blocks(threads, shared_bytes)?)
    }
}
