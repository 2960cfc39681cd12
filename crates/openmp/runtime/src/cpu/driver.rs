//! The driver's table for the CPU device. Its memory is the process's, and all its work is done at once.
//!
//! It has no modules and launches nothing: [`super::launch`] calls the code itself.

use super::copies;
use crate::data::JUNK;
use crate::lock;
use std::collections::BTreeMap;
use std::ffi::{c_char, c_int, c_uint, c_void};
use std::ptr;
use std::sync::Mutex;
use std::time::Instant;
use warpline_cuda::sys::*;
use warpline_cuda::{Buffer, Driver};

const NAME: &[u8] = b"the CPU\0";
const ALIGNMENT: usize = 256;

/// The size of each allocation, by its address.
static BLOCKS: Mutex<BTreeMap<usize, usize>> = Mutex::new(BTreeMap::new());

pub(crate) fn find() -> warpline_cuda::Result<Vec<warpline_cuda::Device>> {
    // SAFETY: each function keeps the driver's contract, or says that it is not supported.
    unsafe { Driver::from_functions(&FUNCTIONS, || None) }?.devices()
}

/// Fills a block of this device with junk, so that a missing copy never finds a value by luck.
pub(crate) fn spoil(buffer: &Buffer) {
    fill(buffer.address(), JUNK, buffer.size());
}

/// Whether these bytes lie in one allocation, or among the device's variables.
pub(super) fn owns(address: usize, size: usize) -> bool {
    let Some(end) = address.checked_add(size) else { return false };
    let block = lock(&BLOCKS).range(..=address).next_back().map(|(start, size)| start + size);
    block.is_some_and(|block_end| end <= block_end) || copies::hold(address..end)
}

fn total_memory() -> usize {
    // SAFETY: it only answers.
    let [pages, size] =
        [libc::_SC_PHYS_PAGES, libc::_SC_PAGESIZE].map(|it| unsafe { libc::sysconf(it) });
    pages as usize * size as usize
}

fn allocate_bytes(size: usize) -> Option<*mut c_void> {
    let mut start = ptr::null_mut();
    // SAFETY: the pointer is to a local.
    (unsafe { libc::posix_memalign(&mut start, ALIGNMENT, size) } == 0).then_some(start)
}

fn allocate(size: usize) -> Option<u64> {
    // The system would promise more than it has, and end the process when the junk is written.
    const LARGE: usize = 64 << 20;
    let is_too_much =
        size >= LARGE && size > total_memory().saturating_sub(lock(&BLOCKS).values().sum());
    let start = allocate_bytes(Some(size).filter(|_| !is_too_much)?)? as usize;
    lock(&BLOCKS).insert(start, size);
    fill(start as u64, JUNK, size);
    Some(start as u64)
}

fn fill(address: u64, value: u8, size: usize) -> CUresult {
    if !owns(address as usize, size) {
        return CUDA_ERROR_INVALID_VALUE;
    }
    // SAFETY: it is the device's memory, and a program may not fill a constant.
    unsafe { (address as *mut u8).write_bytes(value, size) };
    CUDA_SUCCESS
}

/// # Safety
/// An address that is not among `on_device` must be valid for `size` bytes.
unsafe fn copy(to: usize, from: usize, size: usize, on_device: &[u64]) -> CUresult {
    if !on_device.iter().all(|&address| owns(address as usize, size)) {
        return CUDA_ERROR_INVALID_VALUE;
    }
    // SAFETY: the caller vouches for the host's side, and the device's is checked.
    unsafe {
        // A `declare target` constant may be updated, but lies in memory that cannot be written.
        if !copies::hold(to..to + size) || libc::memcmp(to as Handle, from as Handle, size) != 0 {
            ptr::copy(from as *const u8, to as *mut u8, size);
        }
    }
    CUDA_SUCCESS
}

/// # Safety
/// The host's side must be valid for all its rows.
unsafe fn copy_rows(rows: &CUDA_MEMCPY3D) -> CUresult {
    let places = (0..rows.depth).flat_map(|plane| (0..rows.height).map(move |row| (plane, row)));
    let mut statuses = places.map(|(plane, row)| {
        let [to, from] = [rows.destination, rows.source].map(|side| {
            let start = if side.memory_type == CU_MEMORYTYPE_HOST {
                side.host
            } else {
                side.device as usize
            };
            start + (plane * side.height + row) * side.pitch
        });
        let on_device = if rows.source.memory_type == CU_MEMORYTYPE_HOST { to } else { from };
        // SAFETY: the caller vouches for the host's side.
        unsafe { copy(to, from, rows.width_in_bytes, &[on_device as u64]) }
    });
    statuses.find(|&status| status != CUDA_SUCCESS).unwrap_or(CUDA_SUCCESS)
}

/// # Safety
/// `place` must be writable.
unsafe fn answer<T>(place: *mut T, value: T) -> CUresult {
    // SAFETY: the caller vouches for it.
    unsafe { place.write(value) };
    CUDA_SUCCESS
}

macro_rules! functions {
    ($($name:ident($($parameter:tt: $type:ty),*) => $body:expr;)*) => {
        static FUNCTIONS: Functions = Functions { $($name: {
            #[allow(unused_unsafe)]
            unsafe extern "C" fn function($($parameter: $type),*) -> CUresult {
                // SAFETY: the caller keeps the driver API's contract.
                unsafe { $body }
            }
            function
        },)* };
    };
}

type Handle = *mut c_void;

functions! {
    cuInit(_: c_uint) => CUDA_SUCCESS;
    cuDeviceGetCount(count: *mut c_int) => answer(count, 1);
    cuDeviceGet(device: *mut CUdevice, _: c_int) => answer(device, 0);
    cuDeviceGetName(name: *mut c_char, length: c_int, _: CUdevice) =>
        copy(name as usize, NAME.as_ptr() as usize, NAME.len().min(length as usize), &[]);
    // It can use any host address, and what else is asked only shapes a GPU's launches.
    cuDeviceGetAttribute(value: *mut c_int, _: c_uint, _: CUdevice) => answer(value, 1);
    cuDeviceTotalMem(bytes: *mut usize, _: CUdevice) => answer(bytes, total_memory());
    cuDevicePrimaryCtxRetain(context: *mut Handle, _: CUdevice) => answer(context, ptr::dangling_mut());
    cuDevicePrimaryCtxRelease(_: CUdevice) => CUDA_SUCCESS;
    cuCtxSetCurrent(_: Handle) => CUDA_SUCCESS;
    cuCtxSynchronize() => CUDA_SUCCESS;

    cuMemAlloc(address: *mut u64, bytes: usize) =>
        allocate(bytes).map_or(CUDA_ERROR_OUT_OF_MEMORY, |start| answer(address, start));
    cuMemFree(address: u64) => {
        lock(&BLOCKS).remove(&(address as usize));
        libc::free(address as Handle);
        CUDA_SUCCESS
    };
    cuMemHostAlloc(pointer: *mut Handle, bytes: usize, _: c_uint) =>
        allocate_bytes(bytes).map_or(CUDA_ERROR_OUT_OF_MEMORY, |start| answer(pointer, start));
    // All memory counts as pinned, so that a large array is copied once.
    cuMemHostGetDevicePointer(address: *mut u64, pointer: Handle, _: c_uint) => answer(address, pointer as u64);
    cuMemFreeHost(pointer: Handle) => {
        libc::free(pointer);
        CUDA_SUCCESS
    };
    cuMemcpyHtoDAsync(to: u64, from: *const c_void, bytes: usize, _: Handle) =>
        copy(to as usize, from as usize, bytes, &[to]);
    cuMemcpyDtoHAsync(to: Handle, from: u64, bytes: usize, _: Handle) =>
        copy(to as usize, from as usize, bytes, &[from]);
    cuMemcpyDtoDAsync(to: u64, from: u64, bytes: usize, _: Handle) =>
        copy(to as usize, from as usize, bytes, &[to, from]);
    cuMemcpy3DAsync(rows: *const CUDA_MEMCPY3D, _: Handle) => copy_rows(&*rows);
    cuMemsetD8Async(to: u64, value: u8, bytes: usize, _: Handle) => fill(to, value, bytes);

    // The profiler tells streams apart by their handles.
    cuStreamCreate(stream: *mut Handle, _: c_uint) => answer(stream, Box::into_raw(Box::new(0u8)).cast());
    cuStreamDestroy(stream: Handle) => {
        drop(Box::from_raw(stream.cast::<u8>()));
        CUDA_SUCCESS
    };
    cuStreamSynchronize(_: Handle) => CUDA_SUCCESS;
    cuStreamWaitEvent(_: Handle, _: Handle, _: c_uint) => CUDA_SUCCESS;
    cuEventCreate(event: *mut Handle, _: c_uint) => answer(event, Box::into_raw(Box::new(Instant::now())).cast());
    cuEventDestroy(event: Handle) => {
        drop(Box::from_raw(event.cast::<Instant>()));
        CUDA_SUCCESS
    };
    cuEventRecord(event: Handle, _: Handle) => answer(event.cast(), Instant::now());
    cuEventSynchronize(_: Handle) => CUDA_SUCCESS;
    cuEventElapsedTime(milliseconds: *mut f32, start: Handle, end: Handle) =>
        answer(milliseconds, (*end.cast::<Instant>() - *start.cast::<Instant>()).as_secs_f32() * 1e3);

    cuDriverGetVersion(_: *mut c_int) => CUDA_ERROR_NOT_SUPPORTED;
    cuDeviceGetUuid(_: *mut [u8; 16], _: CUdevice) => CUDA_ERROR_NOT_SUPPORTED;
    cuCtxSetLimit(_: c_uint, _: usize) => CUDA_ERROR_NOT_SUPPORTED;
    cuCtxGetLimit(_: *mut usize, _: c_uint) => CUDA_ERROR_NOT_SUPPORTED;
    cuMemGetInfo(_: *mut usize, _: *mut usize) => CUDA_ERROR_NOT_SUPPORTED;
    cuModuleLoadDataEx(_: *mut Handle, _: *const c_void, _: c_uint, _: *mut c_uint, _: *mut Handle) =>
        CUDA_ERROR_NOT_SUPPORTED;
    cuModuleUnload(_: Handle) => CUDA_ERROR_NOT_SUPPORTED;
    cuModuleGetFunction(_: *mut Handle, _: Handle, _: *const c_char) => CUDA_ERROR_NOT_SUPPORTED;
    cuModuleGetGlobal(_: *mut u64, _: *mut usize, _: Handle, _: *const c_char) => CUDA_ERROR_NOT_SUPPORTED;
    cuFuncGetAttribute(_: *mut c_int, _: c_uint, _: Handle) => CUDA_ERROR_NOT_SUPPORTED;
    cuOccupancyMaxActiveBlocksPerMultiprocessor(_: *mut c_int, _: Handle, _: c_int, _: usize) =>
        CUDA_ERROR_NOT_SUPPORTED;
    cuLaunchKernel(
        _: Handle, _: c_uint, _: c_uint, _: c_uint, _: c_uint, _: c_uint, _: c_uint, _: c_uint,
        _: Handle, _: *mut Handle, _: *mut Handle) => CUDA_ERROR_NOT_SUPPORTED;
}
