//! Keeps on the host what the device holds in small mappings, so that a kernel can be given the
//! fields of a resident object as parameters.
//!
//! Such a copy is exact for as long as the runtime's own transfers are the only writes. It is dropped
//! for good when anything gets the mapping's device address, but for an argument that is only read.
//!
//! The same proof tells that a `declare target` array is still undefined on the device. Any values are right
//! for such an array, so each `map` gives it the host's, which is what programs that never update it expect.

use super::batch::JUNK;
use super::{Direction, Lifetime, Mapping, Table, Transfer};
use crate::{Device, Result, lock};
use std::ops::Range;
use std::sync::atomic::Ordering::Acquire;

/// A larger mapping is taken for an array, whose elements no kernel wants as parameters.
pub(super) const MOST_KNOWN_BYTES: usize = 16 << 10;

impl Table {
    /// Starts to follow a new `declare target` variable, which no code writes by its name. `read` gives
    /// what the device holds.
    pub(crate) fn follow_variable(
        &mut self,
        address: usize,
        is_undefined: bool,
        read: impl FnOnce(&mut [u8]) -> Result<()>,
    ) -> Result<()> {
        let is_variable = |it: &&mut Mapping| matches!(it.lifetime, Lifetime::Global);
        let Some(mapping) = self.containing_mut(address).filter(is_variable) else { return Ok(()) };
        mapping.is_undefined = is_undefined;
        if mapping.host.len() <= MOST_KNOWN_BYTES {
            let mut bytes = vec![JUNK; mapping.host.len()];
            read(&mut bytes)?;
            mapping.known = Some(bytes);
        }
        Ok(())
    }

    /// Starts to follow only whether a new `declare target` variable is undefined.
    pub(crate) fn undefine(&mut self, address: usize) {
        let variable =
            self.containing_mut(address).filter(|it| matches!(it.lifetime, Lifetime::Global));
        variable.into_iter().for_each(|it| it.is_undefined = true);
    }

    /// Notes that the program itself gives values to what holds this host address.
    pub(super) fn define(&mut self, address: usize) {
        self.containing_mut(address).into_iter().for_each(|it| it.is_undefined = false);
    }

    /// Notes what these transfers are to leave on the device.
    ///
    /// # Safety
    /// The host range of each that goes to the device must be readable.
    pub(crate) unsafe fn note_sent(&mut self, transfers: &[Transfer<'_>]) {
        for transfer in transfers.iter().filter(|it| it.direction == Direction::ToDevice) {
            let Some(mapping) = self.containing_mut(transfer.host.start) else { continue };
            let (offset, size) = (transfer.host.start - mapping.host.start, mapping.host.len());
            if let Some(known) = &mut mapping.known {
                known.resize(size, JUNK);
                // SAFETY: the caller vouches for the range.
                unsafe { transfer.gather(&mut known[offset..][..transfer.host.len()]) };
            }
        }
    }

    /// Notes that the device address of what holds this host address is being given out.
    pub(crate) fn expose(&mut self, address: usize) {
        if let Some(mapping) = self.containing_mut(address) {
            (mapping.known, mapping.is_undefined) = (None, false);
        }
    }

    /// What the device holds for a host range, if that is known.
    pub(crate) fn known_bytes(&self, host: Range<usize>) -> Option<&[u8]> {
        let mapping = self.containing(host.start)?;
        mapping.known.as_ref()?.get(host.start - mapping.host.start..host.end - mapping.host.start)
    }
}

impl Device {
    /// Replaces `bytes` with the device's value of what the host has at `address`, if it has one. Without
    /// `may_copy`, that must be known.
    pub fn read_current(&self, address: usize, bytes: &mut [u8], may_copy: bool) -> Result<()> {
        let (host, table) = (address..address + bytes.len(), lock(&self.table));
        let Some(mapping) = table.containing(address).filter(|it| it.contains(&host)) else {
            return Ok(());
        };
        let mut current = vec![JUNK; bytes.len()];
        // The CPU's regions do not say what they expose.
        if mapping.known.is_some() && !self.is_cpu() {
            table.known_bytes(host).into_iter().for_each(|known| current.copy_from_slice(known));
        } else if may_copy && !self.has_unified_memory() {
            let source = mapping.translate(address);
            drop(table);
            self.take_queue()?.stream.read(&mut current, source)?;
        }
        // Storage that has never been given a value holds these bytes, which as a bound would make no sense.
        if current.iter().any(|&it| it != JUNK) {
            bytes.copy_from_slice(&current);
        }
        Ok(())
    }

    /// Whether no deferred directive can change what [`Self::read_current`] gives.
    pub fn is_settled(&self, address: usize) -> bool {
        self.unstarted_jobs.load(Acquire) == 0
            && lock(&self.table).containing(address).is_none_or(|it| it.known.is_some())
    }
}
