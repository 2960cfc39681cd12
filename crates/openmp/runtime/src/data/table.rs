//! The mappings of one device, ordered by host address.

use super::components::Inheritance;
use super::unchanged::Sent;
use super::{Item, Scope};
use crate::{Bytes, Error, Location};
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;
use warpline_cuda::{Buffer, Global};

pub(crate) const POINTER_SIZE: usize = size_of::<usize>();
pub(super) const LARGEST_SCALAR: usize = 16;

/// Tells one execution of a directive from all others on its device.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Ticket(u64);

pub(crate) enum Lifetime {
    /// Directives count their references. A `declare target link` variable needs no `storage`,
    /// and the small mappings of one target region may share theirs.
    Counted { references: u64, storage: Option<Arc<Buffer>> },
    /// A `declare target` variable, which lives in its module.
    Global,
    /// Memory given to `omp_target_associate_ptr`.
    Associated,
}

/// A pointer whose copy on the device differs from the host's, and which copies must respect.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Attachment {
    pub(crate) host_value: usize,
    pub(crate) device_value: u64,
    /// It comes from [`Table::remember`]. The storage may by now belong to another variable that
    /// merely holds the same bytes, so the attachment counts only while neither side changes them.
    pub(crate) presumed: bool,
}

/// A range of host memory that has storage on the device.
pub struct Mapping {
    pub host: Range<usize>,
    /// The device address of `host.start`.
    pub device: u64,
    /// The list item that made the mapping.
    pub name: String,
    /// The place of the directive that made the mapping.
    pub origin: String,
    /// A pointer to here also stands for this mapping, even from outside `host`.
    pub(crate) base: usize,
    /// So does a pointer just past its end. Not so for a scalar, whose end is its neighbour's start.
    pub(crate) has_end_pointer: bool,
    pub(crate) lifetime: Lifetime,
    /// The attached pointers inside, by their host addresses.
    pub(crate) attachments: BTreeMap<usize, Attachment>,
    /// The bytes last sent of each descriptor inside, by its host address.
    pub(super) descriptors: BTreeMap<usize, Vec<u8>>,
    /// Set if it is, or was, mapped with a structure of which it is a component.
    pub(super) inheritance: Option<Inheritance>,
    /// The parts that have values, in order, if others are only gaps: see [`super::gaps`].
    pub(super) rows: Vec<Range<usize>>,
    /// What clauses have named, if that may not be all of a structure: see [`super::members`].
    pub(super) members: Vec<Range<usize>>,
    /// Set if only changes are to be copied back: see [`super::unchanged`].
    pub(super) sent: Option<Sent>,
    /// What the device holds, if it can be known: see [`super::known`]. Empty until the first copy.
    pub(super) known: Option<Vec<u8>>,
    /// Whether it is a variable with no initial value, that nothing can have given one on the device.
    pub(super) is_undefined: bool,
    /// The addresses of the remembered pointers that lead here.
    remembered_pointers: BTreeSet<usize>,
    /// The directive that is still filling or emptying the mapping. Others must wait for it.
    pub(crate) busy_for: Option<Ticket>,
    /// The last directive to change the count, which each may change only once.
    counted_by: Ticket,
    /// How many of its references are those of target regions that were left running.
    in_flight: u64,
}

impl Mapping {
    pub(crate) fn new(
        host: Range<usize>,
        device: u64,
        lifetime: Lifetime,
        name: String,
        origin: Location<'_>,
    ) -> Self {
        Self {
            base: host.start,
            has_end_pointer: host.len() > LARGEST_SCALAR,
            host,
            device,
            name,
            origin: origin.to_string(),
            lifetime,
            attachments: BTreeMap::new(),
            descriptors: BTreeMap::new(),
            inheritance: None,
            rows: Vec::new(),
            members: Vec::new(),
            sent: None,
            known: None,
            is_undefined: false,
            remembered_pointers: BTreeSet::new(),
            busy_for: None,
            counted_by: Ticket::default(),
            in_flight: 0,
        }
    }

    /// A mapping that is made for a list item, and perhaps others beside it.
    pub(crate) fn for_item(
        host: Range<usize>,
        device: u64,
        lifetime: Lifetime,
        item: &Item<'_>,
        origin: Location<'_>,
    ) -> Self {
        let mapping =
            Self::new(host, device, lifetime, item.name.to_string_lossy().into_owned(), origin);
        Self {
            base: item.base,
            has_end_pointer: mapping.has_end_pointer || item.is_section(),
            ..mapping
        }
    }

    /// The same addresses and attachments, with no storage or count of its own.
    pub(crate) fn alias(&self) -> Self {
        Self {
            host: self.host.clone(),
            name: self.name.clone(),
            origin: self.origin.clone(),
            lifetime: Lifetime::Associated,
            attachments: self.attachments.clone(),
            descriptors: BTreeMap::new(),
            inheritance: None,
            rows: Vec::new(),
            members: Vec::new(),
            sent: None,
            known: None,
            is_undefined: false,
            remembered_pointers: BTreeSet::new(),
            ..*self
        }
    }

    /// The device address for a host address, which may lie outside the mapping, as a base can.
    pub fn translate(&self, address: usize) -> u64 {
        self.device.wrapping_add(address.wrapping_sub(self.host.start) as u64)
    }

    /// Tells the allocation that holds it from all others.
    pub(crate) fn block(&self) -> u64 {
        match &self.lifetime {
            Lifetime::Counted { storage: Some(buffer), .. } => buffer.address(),
            _ => self.device,
        }
    }

    /// Whether the mapping ends when directives stop referring to it.
    pub fn is_counted(&self) -> bool {
        matches!(self.lifetime, Lifetime::Counted { .. })
    }

    /// Changes the reference count, unless this directive has already.
    pub(crate) fn count(&mut self, ticket: Ticket, change: impl FnOnce(u64) -> u64) {
        if let Lifetime::Counted { references, .. } = &mut self.lifetime
            && self.counted_by != ticket
        {
            *references = change(*references);
            self.counted_by = ticket;
        }
    }

    /// Whether no directive has mapped or unmapped it since this one did.
    pub(crate) fn was_last_counted_by(&self, ticket: Ticket) -> bool {
        self.counted_by == ticket
    }

    /// Whether it stays present when the target regions that were left running end.
    pub(crate) fn outlives_launches(&self) -> bool {
        !matches!(self.lifetime, Lifetime::Counted { references, .. } if references <= self.in_flight)
    }

    pub(crate) fn drop_all_references(&mut self) {
        if let Lifetime::Counted { references, .. } = &mut self.lifetime {
            *references = 0;
        }
    }

    pub(crate) fn is_unreferenced(&self) -> bool {
        matches!(self.lifetime, Lifetime::Counted { references: 0, .. })
    }

    pub(crate) fn contains(&self, range: &Range<usize>) -> bool {
        self.host.start <= range.start && range.end <= self.host.end
    }

    pub(crate) fn clip(&self, range: &Range<usize>) -> Range<usize> {
        range.start.max(self.host.start)..range.end.min(self.host.end)
    }

    /// The error for a range that lies partly inside this mapping.
    pub(crate) fn conflict(&self, item: &Item<'_>, range: &Range<usize>) -> Error {
        let sides = [
            (self.host.start.saturating_sub(range.start), "before"),
            (range.end.saturating_sub(self.host.end), "after"),
        ];
        let outside: Vec<_> = sides
            .into_iter()
            .filter(|&(bytes, _)| bytes > 0)
            .map(|(bytes, side)| format!("{} {side} it", Bytes(bytes)))
            .collect();
        let subject = if *range == item.range() {
            item.quoted()
        } else {
            format!("{}, with the items that share its storage,", item.quoted())
        };
        Error::new(format!("{subject} is only partly present on the device"))
            .note(format!(
                "`{}` ({}) was mapped at {}",
                self.name,
                Bytes(self.host.len()),
                self.origin
            ))
            .note(format!("this directive also needs {}", outside.join(" and ")))
            .help("a mapping cannot grow: map the whole range first, or release the earlier one")
    }
}

#[derive(Default)]
pub(crate) struct Table {
    /// By the start of their host ranges, which never overlap.
    mappings: BTreeMap<usize, Mapping>,

    /// For each remembered pointer's address, the start of its mapping and what attaches it.
    remembered: BTreeMap<usize, (usize, Attachment)>,
    /// The device addresses of `declare target link` variables, by their host addresses.
    pub(crate) link_storage: BTreeMap<usize, Global>,
    tickets_issued: u64,
    /// How many threads are waiting for a busy mapping.
    pub(crate) waiters: usize,
    /// How many target regions have been entered.
    pub(super) regions: u64,
    /// Whether any mapping has had [`Mapping::rows`].
    pub(super) has_had_gaps: bool,
}

impl Table {
    pub(crate) fn issue_ticket(&mut self) -> Ticket {
        self.tickets_issued += 1;
        Ticket(self.tickets_issued)
    }

    pub(crate) fn insert(&mut self, mapping: Mapping) {
        self.mappings.insert(mapping.host.start, mapping);
    }

    pub(crate) fn remove(&mut self, start: usize) -> Option<Mapping> {
        let mapping = self.mappings.remove(&start)?;

        for pointer in &mapping.remembered_pointers {
            if self.remembered.get(pointer).is_some_and(|&(target, _)| target == start) {
                self.remembered.remove(pointer);
            }
        }
        Some(mapping)
    }

    /// Notes that the pointer at `pointer` was used to map the mapping at `start`, so that it can be
    /// attached if its own storage is mapped later. Programs written for Clang, which maps a member
    /// pointer along with what it points to, depend on this.
    pub(crate) fn remember(&mut self, pointer: usize, start: usize, attachment: Attachment) {
        if let Some(mapping) = self.mappings.get_mut(&start) {
            mapping.remembered_pointers.insert(pointer);
            self.remembered.insert(pointer, (start, Attachment { presumed: true, ..attachment }));
        }
    }

    /// The attachments that a new mapping of this range starts with.
    pub(crate) fn attach_remembered(
        &mut self,
        range: &Range<usize>,
    ) -> BTreeMap<usize, Attachment> {
        let inside = self.remembered.range(range.clone());
        let whole = inside.filter(|&(pointer, _)| pointer + POINTER_SIZE <= range.end);
        let found: Vec<_> = whole.map(|(&pointer, &entry)| (pointer, entry)).collect();
        found.iter().for_each(|&(_, (target, _))| self.expose(target));
        found.into_iter().map(|(pointer, (_, attachment))| (pointer, attachment)).collect()
    }

    /// Where a range lies on the device, if it is part of a `declare target link` variable.
    pub(crate) fn linked_address(&self, range: &Range<usize>) -> Option<u64> {
        let (&start, global) = self.link_storage.range(..=range.start).next_back()?;
        (range.end <= start + global.size).then(|| global.address + (range.start - start) as u64)
    }

    /// Gives a `declare target` variable another place on the device.
    pub(crate) fn move_variable(&mut self, host: usize, address: u64) {
        if let Some(global) = self.link_storage.get_mut(&host) {
            global.address = address;
        }
        if let Some(mapping) = self.mappings.get_mut(&host) {
            mapping.device = address;
        }
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &Mapping> {
        self.mappings.values()
    }

    pub(crate) fn containing(&self, address: usize) -> Option<&Mapping> {
        let (_, mapping) = self.mappings.range(..=address).next_back()?;
        mapping.host.contains(&address).then_some(mapping)
    }

    pub(crate) fn containing_mut(&mut self, address: usize) -> Option<&mut Mapping> {
        let (_, mapping) = self.mappings.range_mut(..=address).next_back()?;
        mapping.host.contains(&address).then_some(mapping)
    }

    /// The mappings that share a byte with a range, highest first.
    pub(crate) fn overlapping(&self, range: Range<usize>) -> impl Iterator<Item = &Mapping> {
        let below_end = self.mappings.range(..range.end).rev().map(|(_, mapping)| mapping);
        below_end.take_while(move |mapping| mapping.host.end > range.start)
    }

    /// The mapping that a pointer stands for: the one it points into, or else a neighbour whose
    /// extended range (from its base to just past its end) holds it.
    pub(crate) fn matching(&self, pointer: usize) -> Option<&Mapping> {
        let below = self.mappings.range(..=pointer).next_back().map(|(_, mapping)| mapping);
        if below.is_some_and(|mapping| pointer < mapping.host.end) {
            return below;
        }
        let above = self.mappings.range(pointer..).next().map(|(_, mapping)| mapping);
        above.filter(|mapping| mapping.base <= pointer).or(below.filter(|mapping| {
            pointer <= mapping.base || (mapping.has_end_pointer && pointer == mapping.host.end)
        }))
    }

    /// The mapping that holds an item, or its lowest part.
    pub(crate) fn holding(&self, item: &Item<'_>) -> Option<&Mapping> {
        match item.size {
            0 => self.matching(item.begin),
            _ => self
                .containing(item.begin)
                .or_else(|| self.mappings.range(item.range()).next().map(|(_, mapping)| mapping)),
        }
    }

    /// The start of the mapping whose count an item changes. A section of length 0 changes one only
    /// in a standalone directive, where `delete: p[:0]` is the usual way to unmap by pointer.
    pub(crate) fn counted_for(&self, item: &Item<'_>, scope: Scope) -> Option<usize> {
        let mapping = match (item.size, scope) {
            (0, Scope::Unstructured) if !item.modifiers.implicit => self.containing(item.begin),
            (0, _) => None,
            _ if item.modifiers.with_siblings => None,
            _ => self.holding(item),
        };
        mapping.map(|mapping| mapping.host.start)
    }

    /// Notes that a target region which refers to these mappings was left running, or has ended.
    pub(crate) fn count_in_flight(&mut self, starts: &[usize], change: i64) {
        for &start in starts {
            if let Some(mapping) = self.containing_mut(start) {
                mapping.in_flight = mapping.in_flight.saturating_add_signed(change);
            }
        }
    }

    /// Whether mapping an item is sure to write no pointer in what is present. `others_are_new` says
    /// that the directive makes mappings, to which a pointer may lead.
    pub(crate) fn is_attached_already(&self, item: &Item<'_>, others_are_new: bool) -> bool {
        let Some((pointer, holder)) =
            item.attached_pointer().and_then(|at| Some((at, self.containing(at)?)))
        else {
            return true;
        };
        let attachment = holder.attachments.get(&pointer).copied();
        match self.holding(item) {
            Some(pointee) => {
                let device_value = pointee.translate(item.base);
                // A new mapping could take a pointer from one that it is only near.
                (pointee.host.contains(&item.begin) || !others_are_new)
                    && attachment
                        == Some(Attachment { host_value: item.base, device_value, presumed: false })
            }
            None => attachment.is_none() && (item.begin == 0 || !others_are_new),
        }
    }

    /// Whether a directive other than `ticket` is filling or emptying storage that an item needs.
    pub(crate) fn is_busy(&self, item: &Item<'_>, ticket: Ticket) -> bool {
        let busy = |mapping: &Mapping| mapping.busy_for.is_some_and(|owner| owner != ticket);
        let pointee_is_busy = match item.size {
            0 => self.matching(item.begin).is_some_and(busy),
            _ => self.overlapping(item.range()).any(busy),
        };
        pointee_is_busy || item.base_pointer.and_then(|at| self.containing(at)).is_some_and(busy)
    }
}
