//! The bytes behind simulated memory.
//!
//! A kernel may race with itself, so no reference to these bytes is ever made: they are only copied
//! and updated atomically, through bounds-checked raw pointers.

use std::alloc::{self, Layout};
use std::fs::File;
use std::io::Write;
use std::marker::PhantomData;
use std::os::fd::FromRawFd;
use std::sync::atomic::{AtomicU16, AtomicU32, AtomicU64, Ordering::SeqCst};

/// The widest access. Storage is padded to it, so an aligned access that starts inside ends inside.
const WIDEST_ACCESS: usize = 32;

/// Storage of at least this size is filled by mapping a pattern over it, a piece at a time.
const LEAST_MAPPED_BYTES: usize = 64 << 20;
const PATTERN_BYTES: usize = 4 << 20;
const LARGE_PAGE_BYTES: usize = 2 << 20;
/// Storage beyond this is more likely a reserve, of which little is used.
const MOST_DENSE_BYTES: usize = 700 << 20;
const ACCESS: i32 = libc::PROT_READ | libc::PROT_WRITE;

pub struct Storage {
    address: usize,
    layout: Layout,
}

impl Storage {
    /// Zeroed storage, or `None` if the host has too little memory.
    pub fn new(size: usize) -> Option<Storage> {
        let layout = Layout::from_size_align(size.checked_add(WIDEST_ACCESS)?, 16).ok()?;
        let address = if layout.size() < LEAST_MAPPED_BYTES {
            // SAFETY: the layout's size is not zero.
            unsafe { alloc::alloc_zeroed(layout) }.expose_provenance()
        } else {
            let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
            // SAFETY: a new mapping changes no memory that is in use.
            let start =
                unsafe { libc::mmap(std::ptr::null_mut(), layout.size(), ACCESS, flags, -1, 0) };
            if start == libc::MAP_FAILED { 0 } else { start.expose_provenance() }
        };
        (address != 0).then(|| Storage { address, layout })
    }

    /// The same for a checked run, in which most of it will be written. Large pages are then quicker.
    pub fn dense(size: usize) -> Option<Storage> {
        let storage = Storage::new(size)?;
        let start = storage.address.next_multiple_of(LARGE_PAGE_BYTES);
        let length =
            (storage.address + size).saturating_sub(start) / LARGE_PAGE_BYTES * LARGE_PAGE_BYTES;
        if length > 0 && size <= MOST_DENSE_BYTES {
            // SAFETY: the range lies in the storage, and the advice changes none of its bytes.
            unsafe {
                libc::madvise(
                    std::ptr::with_exposed_provenance_mut(start),
                    length,
                    libc::MADV_HUGEPAGE,
                )
            };
        }
        Some(storage)
    }

    /// Sets every byte. A large storage takes host memory only for the pages that are written later.
    pub fn fill(&self, byte: u8) {
        let size = self.layout.size();
        let mapped =
            if size < LEAST_MAPPED_BYTES { 0 } else { self.map_pattern(byte).unwrap_or(0) };
        self.bytes().from(mapped).fill(size - mapped, byte);
    }

    /// Returns how many bytes at the start it has set.
    fn map_pattern(&self, byte: u8) -> Option<usize> {
        // SAFETY: the name is a C string.
        let descriptor = unsafe { libc::memfd_create(c"pattern".as_ptr(), libc::MFD_CLOEXEC) };
        // SAFETY: the descriptor is new, and nothing else owns it.
        let mut file = (descriptor >= 0).then(|| unsafe { File::from_raw_fd(descriptor) })?;
        file.write_all(&vec![byte; PATTERN_BYTES]).ok()?;
        let flags = libc::MAP_PRIVATE | libc::MAP_FIXED | libc::MAP_NORESERVE;
        let map = |&piece: &usize| {
            let start = std::ptr::with_exposed_provenance_mut(self.address + piece * PATTERN_BYTES);
            // SAFETY: the piece lies in this storage's own mapping, to which no reference exists.
            unsafe { libc::mmap(start, PATTERN_BYTES, ACCESS, flags, descriptor, 0) == start }
        };
        Some((0..self.layout.size() / PATTERN_BYTES).take_while(map).count() * PATTERN_BYTES)
    }

    #[inline(always)]
    pub fn bytes(&self) -> Bytes<'_> {
        Bytes { address: self.address, size: self.layout.size(), storage: PhantomData }
    }
}

impl Drop for Storage {
    fn drop(&mut self) {
        let start = std::ptr::with_exposed_provenance_mut::<u8>(self.address);
        if self.layout.size() < LEAST_MAPPED_BYTES {
            // SAFETY: `new` allocated this address with this layout.
            unsafe { alloc::dealloc(start, self.layout) }
        } else {
            // SAFETY: `new` mapped this range, and nothing uses it any more.
            unsafe { libc::munmap(start.cast(), self.layout.size()) };
        }
    }
}

/// Types for which every bit pattern is a value, and which have no padding.
///
/// # Safety
/// Implement it only for such types.
pub unsafe trait Plain: Copy {}
// SAFETY: an integer.
unsafe impl Plain for u8 {}
// SAFETY: an integer.
unsafe impl Plain for u16 {}
// SAFETY: an integer.
unsafe impl Plain for u32 {}
// SAFETY: an integer.
unsafe impl Plain for u64 {}
// SAFETY: an array has no padding of its own.
unsafe impl<T: Plain, const N: usize> Plain for [T; N] {}

/// A view of storage. Every method panics if it would leave the view.
#[derive(Clone, Copy)]
pub struct Bytes<'a> {
    address: usize,
    size: usize,
    storage: PhantomData<&'a Storage>,
}

impl<'a> Bytes<'a> {
    /// Host memory as it is.
    ///
    /// # Safety
    /// Whatever part of the range is used must be valid for that use.
    pub unsafe fn of_host(address: usize, size: usize) -> Bytes<'a> {
        Bytes { address, size, storage: PhantomData }
    }

    pub fn host_address(self) -> usize {
        self.address
    }

    /// The bytes from `offset` on.
    #[inline(always)]
    pub fn from(self, offset: usize) -> Bytes<'a> {
        assert!(offset <= self.size);
        Bytes { address: self.address + offset, size: self.size - offset, ..self }
    }

    #[inline(always)]
    fn pointer(self, offset: usize, size: usize) -> *mut u8 {
        assert!(size <= self.size && offset <= self.size - size);
        std::ptr::with_exposed_provenance_mut(self.address + offset)
    }

    #[inline(always)]
    pub fn read<T: Plain>(self, offset: usize) -> T {
        // SAFETY: `pointer` checks the bounds, and any bits are a `T`.
        unsafe { self.pointer(offset, size_of::<T>()).cast::<T>().read_unaligned() }
    }

    #[inline(always)]
    pub fn write<T: Plain>(self, offset: usize, value: T) {
        // SAFETY: `pointer` checks the bounds, and no reference to these bytes exists.
        unsafe { self.pointer(offset, size_of::<T>()).cast::<T>().write_unaligned(value) }
    }

    /// Asks the host to fetch the bytes at `offset`, which may lie outside the view.
    #[inline(always)]
    pub fn prefetch(self, offset: usize) {
        prefetch(self.address.wrapping_add(offset));
    }

    pub fn fill(self, size: usize, byte: u8) {
        // SAFETY: as in `write`.
        unsafe { self.pointer(0, size).write_bytes(byte, size) }
    }

    pub fn copy_from(self, source: Bytes, size: usize) {
        // SAFETY: both ranges are checked, and they may overlap.
        unsafe { self.pointer(0, size).copy_from(source.pointer(0, size), size) }
    }

    pub fn write_slice(self, source: &[u8]) {
        // SAFETY: as in `write`.
        unsafe { self.pointer(0, source.len()).copy_from(source.as_ptr(), source.len()) }
    }

    /// Atomically replaces a value of 2, 4 or 8 bytes, and returns the old and the new one.
    #[inline]
    pub fn update(self, offset: usize, size: u32, change: impl Fn(u64) -> u64) -> (u64, u64) {
        let pointer = self.pointer(offset, size as usize);
        assert!(pointer.addr().is_multiple_of(size as usize));
        macro_rules! update {
            ($atomic:ty, $integer:ty) => {{
                // SAFETY: the bounds and the alignment were checked above.
                let cell = unsafe { <$atomic>::from_ptr(pointer.cast()) };
                let mut old = cell.load(SeqCst);
                loop {
                    let new = change(old.into()) as $integer;
                    if new == old {
                        return (old.into(), new.into());
                    }
                    match cell.compare_exchange_weak(old, new, SeqCst, SeqCst) {
                        Ok(_) => return (old.into(), new.into()),
                        Err(current) => old = current,
                    }
                }
            }};
        }
        match size {
            2 => update!(AtomicU16, u16),
            4 => update!(AtomicU32, u32),
            8 => update!(AtomicU64, u64),
            _ => unreachable!("the decoder admits no atomic of {size} bytes"),
        }
    }
}

/// Copies host memory that may have been freed or never have existed, and says whether it could.
pub fn try_copy_from_host(target: Bytes, source: &std::ops::Range<usize>) -> bool {
    /// An address and a length, as `struct iovec`.
    type Span = [usize; 2];
    unsafe extern "C" {
        fn process_vm_readv(
            process: i32,
            to: &Span,
            to_count: usize,
            from: &Span,
            from_count: usize,
            flags: usize,
        ) -> isize;
    }
    // The kernel copies less than 2 GiB at a time.
    const STEP: usize = 1 << 30;
    (0..source.len()).step_by(STEP).all(|offset| {
        let size = STEP.min(source.len() - offset);
        let (to, from) = (
            [target.pointer(offset, size).expose_provenance(), size],
            [source.start + offset, size],
        );
        // SAFETY: `pointer` checks the target's bounds, and the kernel checks the source.
        unsafe { process_vm_readv(std::process::id() as i32, &to, 1, &from, 1, 0) == size as isize }
    })
}

#[inline(always)]
pub fn prefetch(address: usize) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch never faults, and every x86-64 has SSE.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(std::ptr::without_provenance(address));
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}
