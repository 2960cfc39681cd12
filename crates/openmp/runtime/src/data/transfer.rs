//! Copies between host and device that leave attached pointers as they are on each side.

use super::table::{Attachment, Mapping, POINTER_SIZE, Table};
use super::unchanged::Sent;
use crate::{Bytes, Error, host_memory};
use std::ffi::CStr;
use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Direction {
    ToDevice,
    FromDevice,
}

/// One range to copy.
#[derive(Clone)]
pub struct Transfer<'a> {
    pub direction: Direction,
    pub host: Range<usize>,
    pub device: u64,
    /// The first list item that asked for it.
    pub name: &'a CStr,
    /// The same for all ranges that one call of the driver may copy together.
    pub(super) block: u64,
    /// Whether nothing in that block has a value yet.
    pub(super) is_fresh: bool,
    /// The attached pointers that share a byte with `host`, by their addresses.
    attachments: Vec<(usize, Attachment)>,
    sent: Option<Sent>,
}

impl<'a> Transfer<'a> {
    pub(crate) fn plain(
        direction: Direction,
        host: Range<usize>,
        device: u64,
        name: &'a CStr,
    ) -> Self {
        let (attachments, sent) = (Vec::new(), None);
        Self { direction, host, device, name, block: 0, is_fresh: false, attachments, sent }
    }

    /// Says which allocation it lies in. Without that, all are taken to lie in one.
    pub(crate) fn within(self, block: u64) -> Self {
        Self { block, ..self }
    }

    /// The same bytes, in parts of at most this size.
    pub(super) fn parts(&self, size: usize) -> impl Iterator<Item = Self> {
        self.host.clone().step_by(size).map(move |start| {
            let host = start..self.host.end.min(start + size);
            let before = |end| self.attachments.partition_point(|&(pointer, _)| pointer < end);
            let inside = before(start.saturating_sub(POINTER_SIZE - 1))..before(host.end);
            let device = self.device + (start - self.host.start) as u64;
            let (attachments, sent) = (self.attachments[inside].to_vec(), self.sent.clone());
            Self { host, device, attachments, sent, ..*self }
        })
    }

    /// Whether the two sides are to hold the same bytes.
    pub(super) fn is_verbatim(&self) -> bool {
        self.attachments.is_empty() && self.sent.is_none()
    }

    /// Gives `staged` what the device is to hold.
    ///
    /// # Safety
    /// The host range must be readable.
    pub(super) unsafe fn gather(&self, staged: &mut [u8]) {
        if !self.is_one_attached_pointer() {
            // SAFETY: the caller vouches for the range.
            staged.copy_from_slice(unsafe { host_memory::bytes(&self.host) });
            self.sent.iter().for_each(|sent| sent.record(self.host.start, staged));
        }
        self.patch(staged, &[]);
    }

    /// Gives the host what has come from the device.
    ///
    /// # Safety
    /// The host range must be writable.
    pub(super) unsafe fn scatter(&self, staged: &mut [u8]) {
        // SAFETY: the caller vouches for the range.
        let on_host = unsafe { host_memory::bytes_mut(&self.host) };
        self.patch(staged, on_host);
        match &self.sent {
            Some(sent) => sent.write_changes(self.host.start, staged, on_host),
            None => on_host.copy_from_slice(staged),
        }
    }

    /// Makes a copy of the source's bytes into what the destination is to hold. `on_host` is the
    /// host's present content.
    fn patch(&self, staged: &mut [u8], on_host: &[u8]) {
        for &(pointer, attachment) in &self.attachments {
            let shared = pointer.max(self.host.start)..(pointer + POINTER_SIZE).min(self.host.end);
            let of_pointer = shared.start - pointer..shared.end - pointer;
            let of_copy = shared.start - self.host.start..shared.end - self.host.start;
            let host_value = &attachment.host_value.to_ne_bytes()[of_pointer.clone()];
            let device_value = &attachment.device_value.to_ne_bytes()[of_pointer];
            let (expected, replacement) = match self.direction {
                Direction::ToDevice => (host_value, device_value),
                Direction::FromDevice => (device_value, &on_host[of_copy.clone()]),
            };
            if !attachment.presumed || staged[of_copy.clone()] == *expected {
                staged[of_copy].copy_from_slice(replacement);
            }
        }
    }

    /// Whether attachments supply every byte, so that the host's need not be read.
    fn is_one_attached_pointer(&self) -> bool {
        matches!(self.attachments[..], [(pointer, Attachment { presumed: false, .. })]
            if self.host == (pointer..pointer + POINTER_SIZE))
    }

    pub(super) fn failure(&self, error: &warpline_cuda::Error) -> Error {
        let way = match self.direction {
            Direction::ToDevice => "to",
            Direction::FromDevice => "from",
        };
        let (name, size) = (self.name.to_string_lossy(), Bytes(self.host.len()));
        Error::driver(format_args!("cannot copy `{name}` ({size}) {way} the device"), error)
            .explain_refused_copy()
    }
}

/// The copies that one directive needs, before those that touch are joined.
#[derive(Default)]
pub(crate) struct Plan<'a> {
    /// Each with the start of its mapping.
    copies: Vec<(usize, Transfer<'a>)>,
}

impl<'a> Plan<'a> {
    /// Adds the part of `range` that lies in the mapping.
    pub(crate) fn add(
        &mut self,
        direction: Direction,
        mapping: &Mapping,
        range: &Range<usize>,
        name: &'a CStr,
    ) {
        let host = mapping.clip(range);
        if !host.is_empty() {
            let device = mapping.translate(host.start);
            let copy = Transfer::plain(direction, host, device, name);
            self.copies.push((mapping.host.start, copy.within(mapping.block())));
        }
    }

    /// Notes which mappings are new, by their starts in order.
    pub(crate) fn note_fresh(&mut self, created: &[usize]) {
        for (start, copy) in &mut self.copies {
            copy.is_fresh = created.binary_search(start).is_ok();
        }
    }

    /// The starts of the mappings that the copies touch.
    pub(crate) fn mappings(&self) -> impl Iterator<Item = usize> {
        self.copies.iter().map(|&(start, _)| start)
    }

    pub(crate) fn into_transfers(mut self, table: &Table) -> Vec<Transfer<'a>> {
        self.copies.sort_by_key(|(_, copy)| (copy.direction, copy.host.start));
        self.copies.dedup_by(|(next_mapping, next), (mapping, copy)| {
            let joins = (*next_mapping, next.direction) == (*mapping, copy.direction)
                && next.host.start <= copy.host.end;
            if joins {
                copy.host.end = copy.host.end.max(next.host.end);
            }
            joins
        });
        let with_attachments = |(start, mut copy): (usize, Transfer<'a>)| {
            if let Some(mapping) = table.containing(start) {
                let reach = copy.host.start.saturating_sub(POINTER_SIZE - 1)..copy.host.end;
                let inside = mapping.attachments.range(reach);
                copy.attachments.extend(inside.map(|(&pointer, &value)| (pointer, value)));
                copy.sent.clone_from(&mapping.sent);
            }
            copy
        };
        self.copies.into_iter().map(with_attachments).collect()
    }
}
