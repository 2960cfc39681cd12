//! Tells the checker what the data environment does, so that it can find races between directives.

use crate::check::source_line;
use crate::data::Table;
use crate::{Device, Direction, Item, Location, Modifiers, Transfer};
use std::cell::RefCell;
use std::ops::Range;
use warpline_cuda::Buffer;
use warpline_findings::SourceLine;
use warpline_sim::check::tasks::Occasion;
use warpline_sim::check::{Check, Language, callers};

thread_local! {
    /// Why this thread's directive copies, and the items that it copies in any case.
    static OCCASION: RefCell<(Option<Occasion>, Vec<Range<usize>>)> = RefCell::default();
    /// Those of the routine whose work this thread does for another.
    static CALLERS: RefCell<Option<SourceLine>> = RefCell::default();
}

/// Lets a finding name the current call, when another thread does its work.
pub fn from_this_call(work: impl FnOnce() + Send) -> impl FnOnce() + Send {
    let stack = crate::active_check().map(|_| callers());
    move || {
        CALLERS.set(stack);
        work();
        CALLERS.take();
    }
}

impl Device {
    fn check_in_company(&self) -> Option<&'static Check> {
        crate::active_check().filter(|check| self.is_checked() && check.has_company())
    }

    /// Says that only one launch at a time uses this buffer, which is then not compared between them.
    pub(crate) fn set_aside(&self, buffer: &Buffer) {
        crate::active_check()
            .filter(|_| self.is_checked())
            .inspect(|it| it.set_aside(buffer.address()));
    }

    /// A directive is about to map these items, whose addresses an older mapping may still have.
    pub(crate) fn note_clauses(&self, items: &[Item<'_>], location: Location<'_>) {
        let Some(check) = crate::active_check().filter(|_| self.is_checked()) else { return };
        for item in items.iter().filter(|it| it.size > 0 && !it.modifiers.implicit) {
            let Modifiers { to, always, descriptor, .. } = item.modifiers;
            let name = || item.name.to_string_lossy().into_owned();
            check.mapping_again((&item.range(), &name), to && !always && !descriptor, &|| {
                source_line(location)
            });
        }
    }

    /// A directive is about to enter, leave or update these items.
    pub(crate) fn note_occasion(
        &self,
        table: &Table,
        occasion: Occasion,
        items: &[Item<'_>],
        is_kernel: bool,
    ) {
        let Some(check) = self.check_in_company() else { return };
        let sized = || items.iter().filter(|item| item.size > 0);
        let always = sized().filter(|item| item.modifiers.always).map(Item::range).collect();
        _ = OCCASION.try_with(|it| it.replace((Some(occasion), always)));
        match occasion {
            Occasion::Entry => {
                let pointers =
                    items.iter().filter_map(|item| item.base_pointer).map(|it| it..it + 1);
                let copied = sized().filter(|item| item.modifiers.to).map(Item::range);
                check.entering(self.number(), &copied.chain(pointers).collect::<Vec<_>>());
            }
            Occasion::Exit => {
                let present = |item: &Item<'_>| {
                    let mapping = table.holding(item)?;
                    Some((item.range(), mapping.translate(mapping.clip(&item.range()).start)))
                };
                check.leaving(
                    self.number(),
                    &sized().filter_map(present).collect::<Vec<_>>(),
                    is_kernel,
                );
            }
            Occasion::Update => {}
        }
    }

    /// A directive is about to make this copy.
    pub(crate) fn note_copy(&self, transfer: &Transfer<'_>, location: Location<'_>) {
        let Some(check) = self.check_in_company() else { return };
        let Some(directive) = source_line(location) else { return };
        let (host, is_to_device) = (&transfer.host, transfer.direction == Direction::ToDevice);
        let occasion = OCCASION.try_with(|it| {
            let (occasion, always) = &*it.borrow();
            occasion.filter(|_| !always.iter().any(|it| it.start < host.end && host.start < it.end))
        });
        let occasion = occasion.ok().flatten().unwrap_or(Occasion::Update);
        check.copying(
            (self.number(), occasion, is_to_device),
            (host, transfer.device),
            Some(directive),
        );
    }
}

/// A routine copies runs of bytes, each given as (destination, source), or with no source fills them.
pub(crate) fn note_routine(
    runs: impl Iterator<Item = (usize, Option<usize>)> + Clone,
    size: usize,
) {
    let Some(check) = crate::active_check() else { return };
    let range = |start: usize| start as u64..(start + size) as u64;
    let (mut from, mut to) =
        (runs.clone().filter_map(|it| it.1).map(range), runs.map(|it| range(it.0)));
    let stack = || vec![CALLERS.try_with(RefCell::take).ok().flatten().unwrap_or_else(callers)];
    check.transferred(Language::OpenMp, [&mut from, &mut to], &stack);
}
