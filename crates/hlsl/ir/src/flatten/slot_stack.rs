//! All slots of the calls under way. Each branch and loop takes a copy, so copies share the pages
//! that neither has written, and a long shader's cost stays in step with its length.

use std::ops::{Index, IndexMut, Range};
use std::rc::Rc;

use super::slots::{Leaf, Slot};

const PAGE_LENGTH: usize = 64;

#[derive(Clone)]
struct Page {
    slots: [Slot; PAGE_LENGTH],
    /// If false, no slot has a `while_running`.
    may_assume: bool,
}

#[derive(Clone, Default)]
pub struct SlotStack {
    pages: Vec<Rc<Page>>,
    length: usize,
}

impl SlotStack {
    pub fn len(&self) -> usize {
        self.length
    }

    pub fn extend(&mut self, leaves: impl IntoIterator<Item = Leaf>) {
        for leaf in leaves {
            let position = self.length;
            if position == PAGE_LENGTH * self.pages.len() {
                self.pages.push(Rc::new(Page {
                    slots: [Leaf::NoResource.into(); PAGE_LENGTH],
                    may_assume: false,
                }));
            }
            self.length += 1;
            self[position] = leaf.into();
        }
    }

    pub fn truncate(&mut self, length: usize) {
        self.length = length;
        self.pages.truncate(length.div_ceil(PAGE_LENGTH));
    }

    pub fn leaves(&self, positions: Range<usize>) -> Vec<Leaf> {
        positions.map(|position| self[position].leaf).collect()
    }

    /// Gives each slot the leaf that `settle` chooses, and no `while_running`.
    /// For a slot that has none, `settle` must choose the leaf that it holds.
    pub fn settle(&mut self, settle: impl Fn(Slot) -> Leaf) {
        for page in self.pages.iter_mut().filter(|page| page.may_assume) {
            let page = Rc::make_mut(page);
            page.slots.iter_mut().for_each(|slot| *slot = settle(*slot).into());
            page.may_assume = false;
        }
    }

    /// The positions, in order, at which two copies differ.
    pub fn differences(&self, other: &SlotStack) -> Vec<usize> {
        let pages = self.pages.iter().zip(&other.pages).zip((0..).step_by(PAGE_LENGTH));
        let written = pages.filter(|((own, other), _)| !Rc::ptr_eq(own, other));
        let end = self.length.min(other.length);
        let positions = written.flat_map(|(_, first)| first..end.min(first + PAGE_LENGTH));
        positions.filter(|&position| self[position] != other[position]).collect()
    }
}

impl Index<usize> for SlotStack {
    type Output = Slot;

    fn index(&self, position: usize) -> &Slot {
        &self.pages[position / PAGE_LENGTH].slots[position % PAGE_LENGTH]
    }
}

impl IndexMut<usize> for SlotStack {
    fn index_mut(&mut self, position: usize) -> &mut Slot {
        let page = Rc::make_mut(&mut self.pages[position / PAGE_LENGTH]);
        page.may_assume = true;
        &mut page.slots[position % PAGE_LENGTH]
    }
}
