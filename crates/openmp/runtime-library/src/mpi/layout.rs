//! The bytes that a datatype covers. A column of a matrix must not stand for the rows between.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use warpline_runtime::lock;

use super::library::{Handle, Library, ask, results};

/// A type that spans more, as one of absolute addresses can, is taken to cover nothing.
const LONGEST_SPAN: isize = 1 << 31;

pub struct Layout {
    /// The bytes of data in one element.
    pub size: usize,
    /// From one element to the next.
    pub extent: isize,
    runs: Vec<Range<isize>>,
}

static KNOWN: Mutex<BTreeMap<Handle, Arc<Layout>>> = Mutex::new(BTreeMap::new());

/// The type is being freed, and its handle may be used again.
pub fn forget(datatype: Handle) {
    lock(&KNOWN).remove(&datatype);
}

impl Layout {
    /// # Safety
    /// The type must be committed.
    pub unsafe fn of(library: &Library, datatype: Handle) -> Arc<Layout> {
        // SAFETY: the caller's promise.
        let measure = || Arc::new(unsafe { Layout::measure(library, datatype) });
        lock(&KNOWN).entry(datatype).or_insert_with(measure).clone()
    }

    /// MPI is made to unpack one element of all ones over zeros, which works for every kind of type.
    unsafe fn measure(library: &Library, datatype: Handle) -> Layout {
        // SAFETY: the type is valid, and these are the functions' arguments.
        let ([size], [_, extent], [first, span]) = unsafe {
            (
                results::<isize, 1>(c"PMPI_Type_size_x", &[datatype]),
                results::<isize, 2>(c"PMPI_Type_get_extent_x", &[datatype]),
                results::<isize, 2>(c"PMPI_Type_get_true_extent_x", &[datatype]),
            )
        };
        let (size, mut runs) = (size.max(0) as usize, Vec::<Range<isize>>::new());
        if size == span as usize {
            runs.push(first..first + span);
        } else if size > 0 && span < LONGEST_SPAN {
            let (ones, mut element, mut position) =
                (vec![u8::MAX; size], vec![0u8; span as usize], 0i32);
            let origin = element.as_mut_ptr().expose_provenance().wrapping_sub(first as usize);
            let (packed, position) =
                (ones.as_ptr().expose_provenance(), (&raw mut position).expose_provenance());
            // SAFETY: `element` holds all the bytes of one element that starts at `origin`.
            unsafe {
                ask(
                    c"PMPI_Unpack",
                    &[packed, size, position, origin, 1, datatype, library.own_communicator],
                )
            };
            for (at, _) in (first..).zip(element).filter(|&(_, byte)| byte != 0) {
                match runs.last_mut().filter(|run| run.end == at) {
                    Some(run) => run.end += 1,
                    None => runs.push(at..at + 1),
                }
            }
        }
        Layout { size, extent, runs }
    }

    /// Adds the bytes of `count` elements from `start`.
    pub fn add_ranges(&self, start: u64, count: usize, ranges: &mut Vec<Range<u64>>) {
        let is_dense = matches!(&self.runs[..], [run] if run.len() as isize == self.extent);
        let (rounds, length) = if is_dense { (count.min(1), count) } else { (count, 1) };
        for element in
            (0..rounds).map(|index| start.wrapping_add((index as isize * self.extent) as u64))
        {
            for run in &self.runs {
                let first = element.wrapping_add(run.start as u64);
                ranges.push(first..first.saturating_add((run.len() * length) as u64));
            }
        }
    }
}
