//! Loops that have a `scan`.

use std::rc::Rc;

use warpline_abi::markers::Marker;

use super::reduction::Reduced;
use super::{Translated, Translator};
use crate::mlir::{Operation, types};

/// The reductions of a loop with a `scan`.
pub struct Scanning(Rc<[Reduced]>);

type Iteration<'a, T> = Box<dyn FnOnce(&mut T) -> Translated + 'a>;
type Around<'a, T> = dyn Fn(&mut T, Iteration<T>) -> Translated + 'a;

impl Translator<'_> {
    /// One thread runs a loop with a `scan`, in order, and the originals hold the sums so far.
    pub(super) fn scan_loop(
        &mut self,
        is_shared: bool,
        is_inclusive: bool,
        reductions: Vec<Reduced>,
        run: impl FnOnce(&mut Self, &Around<Self>) -> Translated,
    ) -> Translated {
        let reductions: Rc<[Reduced]> = reductions.into();
        let around = |this: &mut Self, iteration: Iteration<Self>| {
            this.function.role.scanning = Some(Scanning(reductions.clone()));
            this.start_phase(&reductions, is_inclusive)?;
            iteration(this)?;
            let mut unfinished = reductions.iter().filter(|_| !is_inclusive);
            unfinished.try_for_each(|it| this.combine(it, it.original, it.copy))
        };
        if !is_shared {
            return run(self, &around);
        }
        self.call(Marker::Barrier, &[]);
        let is_first = self.is_first_thread();
        self.when(is_first, |this| run(this, &around))
    }

    fn start_phase(&mut self, reductions: &[Reduced], is_input: bool) -> Translated {
        for reduced in reductions {
            self.restart(reduced)?;
            if !is_input {
                self.copy(reduced.copy, reduced.original, types::size(&reduced.ty));
            }
        }
        Ok(())
    }

    pub(super) fn scan(&mut self, operation: &Operation) -> Translated {
        let Some(Scanning(reductions)) = self.function.role.scanning.take() else {
            return self.unsupported("`scan` must stand directly in the body of its loop");
        };
        let is_inclusive = !operation.segment(0).is_empty();
        for reduced in reductions.iter().filter(|_| is_inclusive) {
            self.combine(reduced, reduced.original, reduced.copy)?;
        }
        self.start_phase(&reductions, !is_inclusive)
    }
}
