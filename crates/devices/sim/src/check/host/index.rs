//! Finds the mirrors of a host address, fast enough to be asked at every load and store.

use std::cell::RefCell;
use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, Weak};

use super::mirror::Mirror;
use crate::lock;

const PAGE_BITS: u32 = 12;
const FILTER_SIZE: usize = 1 << 20;
/// The bytes of ended mappings that are kept. Beyond this, the oldest are forgotten.
const MOST_KEPT_BYTES: usize = 1 << 30;
const CACHED_PAGES: usize = 16;

pub struct Index {
    /// For each page number modulo the size, how many mirrors touch such a page.
    filter: Box<[AtomicU32; FILTER_SIZE]>,
    /// Advances with every change, which spoils all caches.
    generation: AtomicU64,
    entries: Mutex<Entries>,
}

#[derive(Default)]
struct Entries {
    /// By layer and first address. A layer is one device's live or ended mirrors, and has no overlaps.
    layers: BTreeMap<(usize, bool), BTreeMap<usize, Arc<Mirror>>>,
    kept: VecDeque<Weak<Mirror>>,
    kept_bytes: usize,
}

#[derive(Default)]
struct CachedPage {
    key: (usize, u64),
    mirrors: Vec<Arc<Mirror>>,
}

thread_local! {
    static CACHE: RefCell<[CachedPage; CACHED_PAGES]> = RefCell::default();
}

fn overlapping_in<'a>(
    layer: &'a BTreeMap<usize, Arc<Mirror>>,
    range: &Range<usize>,
) -> impl Iterator<Item = &'a Arc<Mirror>> {
    let start = range.start;
    layer
        .range(..range.end)
        .rev()
        .map(|(_, mirror)| mirror)
        .take_while(move |mirror| mirror.host.end > start)
}

impl Default for Index {
    fn default() -> Index {
        let filter: Box<[AtomicU32]> = (0..FILTER_SIZE).map(|_| AtomicU32::new(0)).collect();
        let filter = filter.try_into().expect("it has the size");
        Index { filter, generation: 1.into(), entries: Mutex::default() }
    }
}

impl Index {
    fn counters(&self, range: &Range<usize>) -> impl Iterator<Item = &AtomicU32> + use<'_> {
        let pages = range.start >> PAGE_BITS..=range.end.saturating_sub(1) >> PAGE_BITS;
        pages.take(FILTER_SIZE).map(|page| &self.filter[page % FILTER_SIZE])
    }

    #[inline]
    pub fn may_overlap(&self, address: usize, size: usize) -> bool {
        if size <= 16 {
            return self.filter[(address >> PAGE_BITS) % FILTER_SIZE].load(Relaxed) != 0;
        }
        self.counters(&(address..address.saturating_add(size)))
            .any(|count| count.load(Relaxed) != 0)
    }

    fn unlink(&self, entries: &mut Entries, mirror: &Arc<Mirror>) {
        let layer = entries.layers.entry(mirror.layer()).or_default();
        if layer.get(&mirror.host.start).is_some_and(|present| Arc::ptr_eq(present, mirror)) {
            layer.remove(&mirror.host.start);
            self.counters(&mirror.host).for_each(|count| _ = count.fetch_sub(1, Relaxed));
            entries.kept_bytes -= if mirror.is_live() { 0 } else { mirror.host.len() };
            self.generation.fetch_add(1, Relaxed);
        }
    }

    /// Adds a mirror in place of those of its layer that it overlaps.
    pub fn insert(&self, mirror: Arc<Mirror>) {
        let mut entries = lock(&self.entries);
        let layer = entries.layers.entry(mirror.layer()).or_default();
        let mut replaced: Vec<_> = overlapping_in(layer, &mirror.host).cloned().collect();
        replaced.iter().for_each(|old| self.unlink(&mut entries, old));
        if !mirror.is_live() {
            while let Some(oldest) = entries.kept.front().map(Weak::upgrade)
                && (oldest.is_none() || entries.kept_bytes + mirror.host.len() > MOST_KEPT_BYTES)
            {
                entries.kept.pop_front();
                oldest.iter().for_each(|oldest| self.unlink(&mut entries, oldest));
                replaced.extend(oldest);
            }
            entries.kept_bytes += mirror.host.len();
            entries.kept.push_back(Arc::downgrade(&mirror));
        }
        self.counters(&mirror.host).for_each(|count| _ = count.fetch_add(1, Relaxed));
        entries.layers.entry(mirror.layer()).or_default().insert(mirror.host.start, mirror);
        self.generation.fetch_add(1, Relaxed);
        super::quiet::forget();
        drop(entries);
        replaced.iter().for_each(|old| old.note_if_dropped());
    }

    pub fn remove(&self, mirror: &Arc<Mirror>) {
        self.unlink(&mut lock(&self.entries), mirror);
        let _ = CACHE.try_with(|cache| {
            cache.try_borrow_mut().map(|mut cache| *cache = Default::default()).is_ok()
        });
    }

    pub fn overlapping(&self, range: &Range<usize>) -> Vec<Arc<Mirror>> {
        lock(&self.entries)
            .layers
            .values()
            .flat_map(|layer| overlapping_in(layer, range))
            .cloned()
            .collect()
    }

    #[inline]
    pub fn visit(&self, range: &Range<usize>, visit: impl Fn(&Mirror)) {
        let page = range.start >> PAGE_BITS;
        let from_cache = |cache: &RefCell<[CachedPage; CACHED_PAGES]>| {
            // A signal handler can get here while the cache is in use.
            let Ok(mut cache) = cache.try_borrow_mut() else { return };
            let entry = &mut cache[(page ^ page >> 4 ^ page >> 8 ^ page >> 12) % CACHED_PAGES];
            let key = (page, self.generation.load(Relaxed));
            if entry.key != key {
                *entry = CachedPage {
                    key,
                    mirrors: self.overlapping(&(page << PAGE_BITS..(page + 1) << PAGE_BITS)),
                };
            }
            let overlaps = |mirror: &&Arc<Mirror>| {
                mirror.host.start < range.end && range.start < mirror.host.end
            };
            entry.mirrors.iter().filter(overlaps).for_each(|mirror| visit(mirror));
        };
        if range.end.saturating_sub(1) >> PAGE_BITS != page || CACHE.try_with(from_cache).is_err() {
            self.overlapping(range).iter().for_each(|mirror| visit(mirror));
        }
    }
}
