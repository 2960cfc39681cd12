//! The host's allocator routines: libomp's, made to act alike in all its releases.
//!
//! The host has one kind of memory, so every memory space and predefined allocator is the default
//! one. Left to itself, libomp 19 prints a warning for each, and it numbers the default memory space
//! differently from libomp 22. It also lacks the traits of OpenMP 6.0, which are only hints here.

use crate::libomp::{self, this_thread};
use std::ffi::{c_int, c_void};
use std::ops::RangeInclusive;

const NULL_ALLOCATOR: usize = 0;
const DEFAULT_ALLOCATOR: usize = 1;
const PREDEFINED_ALLOCATORS: RangeInclusive<usize> = 1..=8;

const FALLBACK_ALLOCATOR_KEY: c_int = 6;
const KEYS_OF_LIBOMP_19: RangeInclusive<c_int> = 1..=8;
/// `omp_atv_default`
const DEFAULT_VALUE: usize = usize::MAX;

/// `omp_alloctrait_t`
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Trait {
    key: c_int,
    value: usize,
}

fn resolve(allocator: usize) -> usize {
    let chosen = match allocator {
        NULL_ALLOCATOR => libomp::omp_get_default_allocator(),
        _ => allocator,
    };
    if PREDEFINED_ALLOCATORS.contains(&chosen) { DEFAULT_ALLOCATOR } else { chosen }
}

pub unsafe extern "C" fn create(_space: usize, trait_count: c_int, traits: *const Trait) -> usize {
    let known: Vec<_> = (0..trait_count.max(0) as usize)
        // SAFETY: the program passes that many traits.
        .map(|index| unsafe { traits.add(index).read() })
        .filter(|given| KEYS_OF_LIBOMP_19.contains(&given.key) && given.value != DEFAULT_VALUE)
        .map(|given| match given.key {
            FALLBACK_ALLOCATOR_KEY => Trait { value: resolve(given.value), ..given },
            _ => given,
        })
        .collect();
    let (space, count) = (libomp::omp_default_mem_space, known.len() as c_int);
    // SAFETY: there are `count` traits.
    unsafe { libomp::__kmpc_init_allocator(this_thread(), space, count, known.as_ptr()) }
}

pub unsafe extern "C" fn allocate_aligned(
    alignment: usize,
    size: usize,
    allocator: usize,
) -> *mut c_void {
    // libomp aligns only to a pointer's size, where OpenMP promises what `malloc` gives.
    let alignment = alignment.max(align_of::<libc::max_align_t>());
    if size > isize::MAX as usize || !alignment.is_power_of_two() {
        return std::ptr::null_mut();
    }
    // SAFETY: the program passes a live allocator.
    unsafe { libomp::__kmpc_aligned_alloc(this_thread(), alignment, size, resolve(allocator)) }
}

pub unsafe extern "C" fn allocate(size: usize, allocator: usize) -> *mut c_void {
    // SAFETY: the two have one contract.
    unsafe { allocate_aligned(1, size, allocator) }
}

pub unsafe extern "C" fn allocate_aligned_zeroed(
    alignment: usize,
    count: usize,
    size: usize,
    allocator: usize,
) -> *mut c_void {
    let size = count.saturating_mul(size);
    // SAFETY: the program passes a live allocator, and what it gives has `size` bytes.
    unsafe {
        let memory = allocate_aligned(alignment, size, allocator);
        if !memory.is_null() {
            memory.cast::<u8>().write_bytes(0, size);
        }
        memory
    }
}

pub unsafe extern "C" fn allocate_zeroed(
    count: usize,
    size: usize,
    allocator: usize,
) -> *mut c_void {
    // SAFETY: the two have one contract.
    unsafe { allocate_aligned_zeroed(1, count, size, allocator) }
}

pub unsafe extern "C" fn reallocate(
    memory: *mut c_void,
    size: usize,
    allocator: usize,
    _free_allocator: usize,
) -> *mut c_void {
    // SAFETY: the memory came from these routines. libomp finds its allocator in front of it.
    unsafe {
        // With no allocator it keeps its own, where libomp would take the default one.
        let keeps_own = allocator == NULL_ALLOCATOR && !memory.is_null();
        let allocator = if keeps_own { memory.cast::<usize>().sub(1).read() } else { allocator };
        libomp::__kmpc_realloc(this_thread(), memory, size, resolve(allocator), NULL_ALLOCATOR)
    }
}

pub unsafe extern "C" fn free(memory: *mut c_void, _allocator: usize) {
    // SAFETY: the memory came from these routines. libomp finds its allocator in front of it.
    unsafe { libomp::__kmpc_free(this_thread(), memory, NULL_ALLOCATOR) }
}
