//! The extents of the host's variables and heap blocks, as code built with `-fwarpline-check` reports them.
//!
//! Other code reports nothing, so an object may have ended unseen. A newer object replaces those that it
//! overlaps, and a heap block counts only while the allocator's word before it is unchanged.

use crate::{host_memory, lock};
use std::cell::Cell;
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, Mutex, Weak};
use warpline_abi::check::{Site, Storage};

#[derive(Clone)]
pub(crate) struct Object {
    pub(crate) range: Range<usize>,
    pub(crate) storage: Storage,
    /// The address of the [`Site`] that made it, or 0.
    pub(crate) site: usize,
    header: usize,
}

/// By start. None overlap.
#[derive(Default)]
struct Objects(BTreeMap<usize, Object>);

static LASTING: Mutex<Objects> = Mutex::new(Objects(BTreeMap::new()));
static STACKS: Mutex<Vec<Weak<Mutex<Objects>>>> = Mutex::new(Vec::new());

thread_local! {
    static STACK: Arc<Mutex<Objects>> = {
        let (stack, mut all) = (Arc::default(), lock(&STACKS));
        all.retain(|other| other.strong_count() > 0);
        all.push(Arc::downgrade(&stack));
        stack
    };
    /// A signal's handler, or the program's own `malloc`, can report while a report is under way.
    static IS_BUSY: Cell<bool> = const { Cell::new(false) };
}

/// The word before a block, without the bits in which glibc notes the state of its neighbour.
///
/// # Safety
/// The page that holds `start` must be readable.
unsafe fn header(start: usize) -> usize {
    const PAGE_SIZE: usize = 4096;
    match start % PAGE_SIZE < size_of::<usize>() {
        true => 0,
        // SAFETY: the word lies in that page.
        false => unsafe { (start as *const usize).sub(1).read_unaligned() & !7 },
    }
}

impl Object {
    /// For a block at an address that the program is about to free.
    fn size_if_current(&self) -> Option<usize> {
        // SAFETY: what starts there is still allocated.
        (unsafe { header(self.range.start) } == self.header).then(|| self.range.len())
    }

    fn is_intact(&self) -> bool {
        let start = self.range.start;
        // SAFETY: the first test shows that the page is readable.
        self.storage != Storage::Heap
            || host_memory::is_readable(start) && unsafe { header(start) } == self.header
    }
}

impl Objects {
    fn holding(&self, address: usize) -> Option<&Object> {
        self.0.range(..=address).next_back().map(|(_, it)| it).filter(|it| address < it.range.end)
    }

    fn remove_overlapping(&mut self, range: &Range<usize>) {
        while let Some((&start, _)) =
            self.0.range(..range.end).next_back().filter(|(_, it)| it.range.end > range.start)
        {
            self.0.remove(&start);
        }
    }
}

fn exclusively<T>(work: impl FnOnce() -> Option<T>) -> Option<T> {
    if IS_BUSY.replace(true) {
        return None;
    }
    let result = work();
    IS_BUSY.set(false);
    result
}

fn with_objects<T>(storage: Storage, work: impl FnOnce(&mut Objects) -> T) -> Option<T> {
    exclusively(|| match storage {
        Storage::Stack => STACK.try_with(|stack| work(&mut lock(stack))).ok(),
        _ => Some(work(&mut lock(&LASTING))),
    })
}

/// # Safety
/// The range must be a live object that is not empty, and `site` null or static.
pub unsafe fn begin(range: Range<usize>, storage: Storage, site: *const Site) {
    // SAFETY: the object is live.
    let header = if storage == Storage::Heap { unsafe { header(range.start) } } else { 0 };
    with_objects(storage, |objects| {
        // An `operator new` may hand out pieces of a block that is mapped as a whole.
        let is_piece = |outer: &Object| range.end <= outer.range.end && outer.is_intact();
        if storage != Storage::Heap || !objects.holding(range.start).is_some_and(is_piece) {
            objects.remove_overlapping(&range);
            objects.0.insert(range.start, Object { range, storage, site: site.addr(), header });
        }
    });
}

/// Ends this thread's locals in a range.
pub fn end_locals(range: Range<usize>) {
    with_objects(Storage::Stack, |objects| objects.remove_overlapping(&range));
}

/// That of a block which is about to be freed, if it is known.
pub fn block_size(start: usize) -> Option<usize> {
    with_objects(Storage::Heap, |objects| objects.0.get(&start).cloned())??.size_if_current()
}

/// Gives the block's size, if that is known.
pub fn end_block(start: usize) -> Option<usize> {
    with_objects(Storage::Heap, |objects| objects.0.remove(&start))??.size_if_current()
}

pub(crate) fn holding(address: usize) -> Option<Object> {
    let found = exclusively(|| {
        let stacks: Vec<_> = lock(&STACKS).iter().filter_map(Weak::upgrade).collect();
        // A stack may itself lie in a block of the heap.
        let mut all = stacks.iter().map(|stack| &**stack).chain([&LASTING]);
        all.find_map(|objects| lock(objects).holding(address).cloned())
    });
    found.filter(Object::is_intact)
}
