//! The host's reads of a mapping, and the findings for those that are stale.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use super::{Mirror, PRIVATE_COPY, Source};
use crate::check::Kind;
use crate::check::wording::{actor, source_place};
use crate::storage::Bytes;
use crate::watch::state;
use crate::{SourceLine, lock};

impl Mirror {
    /// The first of these bytes that the device has given another value than the host's.
    pub(super) fn first_stale(&self, offsets: Range<usize>, values: Bytes) -> Option<usize> {
        let next = |start| self.find_state(start..offsets.end, state::NEWER_ON_DEVICE);
        std::iter::successors(next(offsets.start), |at| next(at + 1)).find(|&at| {
            values.read::<u8>(at) != self.device().read::<u8>(at) && !self.is_in_device_pointer(at)
        })
    }

    #[inline]
    pub fn host_read(&self, host: &Range<usize>, is_one_value: bool, source: Source) {
        let offsets = self.clip(host);
        // Both states that matter have this bit, which `IN_STEP` lacks.
        const SUSPECT: u64 = 0x0202_0202_0202_0202;
        if offsets.len() > 8 || self.states().read::<u64>(offsets.start) & SUSPECT != 0 {
            self.examine_read(offsets, is_one_value, source);
        }
    }

    /// Whether reading any of these bytes could be a mistake.
    pub fn may_be_stale(&self, host: &Range<usize>) -> bool {
        [state::NEWER_ON_DEVICE, state::JUNK_ON_HOST]
            .into_iter()
            .any(|it| self.find_state(self.clip(host), it).is_some())
    }

    fn examine_read(&self, offsets: Range<usize>, is_one_value: bool, source: Source) {
        /// After this many, a mirror has said all that it usefully can, and saying it takes time.
        const MOST_FINDINGS: u64 = 1 << 16;
        if self.is_abandoned.load(Relaxed) || self.findings.load(Relaxed) > MOST_FINDINGS {
            return;
        }
        let (values, states) = (self.host_bytes(), self.states());
        let is_as_seen = |at: usize| values.read::<u8>(at) == self.snapshot.bytes().read::<u8>(at);
        let is_junk = |at: usize| states.read::<u8>(at) == state::JUNK_ON_HOST;
        let stale = self.first_stale(offsets.clone(), values);
        let junk = (is_one_value && offsets.clone().all(is_junk)).then_some(offsets.start);
        let Some(at) = stale.or(junk).filter(|_| offsets.clone().all(is_as_seen)) else { return };
        self.findings.fetch_add(1, Relaxed);
        self.is_accounted_for.store(true, Relaxed);
        self.report_read(at, stale.is_some(), source());
    }

    #[cold]
    fn report_read(&self, at: usize, is_stale: bool, reader: Vec<SourceLine>) {
        let mut subject = self.subject(at).narrowed();
        let (title, item) = (subject.title(), subject.item().to_owned());
        let who = actor(&reader).to_owned();
        let element = subject.element().unwrap_or_else(|| "it".to_owned());
        let reader = source_place(reader, format!("{who} reads {element} here"));
        if !is_stale {
            let message = format!(
                "the host reads a part of {title} that was copied from the device, where nothing had written it"
            );
            let help = format!(
                "write all of it on the device, or keep the host's values with `map(tofrom: {item})`"
            );
            return self.log.report(subject.finding(Kind::UnwrittenRead, message, [reader], help));
        }
        let writer = self.watch().writer(self.states().read(at));
        let label = match writer.first().and_then(SourceLine::routine) {
            Some(routine) => format!("{routine} wrote it on the device here"),
            None => "the device wrote it here".to_owned(),
        };
        let mut places = vec![reader, source_place(writer, label)];
        let mut message = format!("{who} reads {title}, which was last written on the device");
        let help = match subject.description.map_type {
            PRIVATE_COPY => {
                message =
                    format!("{who} reads {title}, but the device wrote only its own copy of it");
                let label =
                    format!("{title} is a scalar with no clause, so it is `firstprivate` here");
                places.push(source_place(subject.description.directive.take(), label));
                format!("add `map(tofrom: {item})`, or a `reduction` clause")
            }
            _ if self.is_live() => format!(
                "add `#pragma omp target update from({item})` before the read; \
                 a `map(from:)` copies nothing while an outer mapping remains"
            ),
            _ => {
                let unmapped_at = lock(&self.watch().names).unmapped_at.clone();
                let elsewhere =
                    unmapped_at.filter(|at| Some(at) != subject.description.directive.as_ref());
                places.push(source_place(elsewhere, "it is unmapped here, with no copy back"));
                format!(
                    "copy it back when it is unmapped, with `map(from: {item})` or `map(tofrom: {item})`"
                )
            }
        };
        self.log.report(subject.finding(Kind::StaleOnHost, message, places, help));
    }

    /// Notes results that nobody has read on either side, once the mapping has ended.
    pub fn note_if_dropped(&self) {
        if self.is_live()
            || self.is_accounted_for.swap(true, Relaxed)
            || !self.watch().has_unread_result.load(Relaxed)
        {
            return;
        }
        let Some(at) = self.find_state(0..self.host.len(), state::NEWER_ON_DEVICE) else { return };
        let subject = self.subject(at);
        let message = format!("what the device wrote to {} is dropped unread", subject.title());
        let help = format!("if it is wanted, copy it back with `map(from: {})`", subject.item());
        let writer =
            source_place(self.watch().writer(self.states().read(at)), "the device writes it here");
        self.log.report(subject.finding(Kind::DroppedResult, message, [writer], help));
    }
}
