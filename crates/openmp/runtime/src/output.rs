//! The host's end of [`warpline_abi::output`]: prints what kernels write to standard output.
//!
//! Whoever has waited for a kernel prints the rest of its text. A thread of the log's own prints meanwhile,
//! which makes room in the ring, and shows the output of a kernel that runs for long.

use crate::{Device, Error, Result, lock};
use std::ffi::{CStr, c_char, c_int};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use warpline_abi::output::{
    BYTES_PER_WORD, Field, LOG_VARIABLE, RESERVED, RING, RING_WORDS, STATUS, TAKEN,
};
use warpline_cuda::{Module, PinnedWords};

/// How long the log's thread sleeps after it has found text, and at most.
const NAPS: [Duration; 2] = [Duration::from_micros(100), Duration::from_millis(20)];
/// A record that gets no further in this time belongs to a kernel that has failed.
const PATIENCE: Duration = Duration::from_secs(2);

pub(crate) struct Log {
    words: PinnedWords,
    /// The bytes of the record that is being taken, with its size first.
    record: Mutex<Vec<u8>>,
}

impl Device {
    /// Tells an image that prints where the log is, which the first such image starts.
    pub(crate) fn connect_output(&self, module: &Module) -> Result<()> {
        let Some(variable) = module.global(LOG_VARIABLE)? else { return Ok(()) };
        if self.output.get().is_none() {
            let words = self.context.allocate_pinned(RING + RING_WORDS)?;
            self.output
                .get_or_init(|| Arc::new(Log { words, record: Mutex::default() }))
                .watch()?;
        }
        let address = self.output.wait().words.address();
        Ok(self.take_queue()?.stream.write(variable.address, &address.to_le_bytes())?)
    }

    /// Prints all that kernels have written so far, behind whatever a running one is still writing.
    pub(crate) fn finish_output(&self) {
        let Some(log) = self.output.get() else { return };
        let words = log.words.words();
        let (end, mut last_progress) = (words[RESERVED].load(Relaxed), None);
        while words[TAKEN].load(Acquire) < end {
            if log.print_arrivals() {
                last_progress = None;
            } else if last_progress.get_or_insert_with(Instant::now).elapsed() > PATIENCE {
                return;
            }
            std::thread::yield_now();
        }
    }

    /// After a kernel has failed, prints the whole records that lie behind those which it left unfinished.
    pub(crate) fn salvage_output(&self) {
        let Some(log) = self.output.get() else { return };
        let words = log.words.words();
        let end = words[RESERVED].load(Relaxed).min(words[TAKEN].load(Acquire) + RING_WORDS as u64);
        while words[TAKEN].load(Acquire) < end {
            if !log.print_arrivals() {
                lock(&log.record).clear();
                words[TAKEN].fetch_add(1, Release);
            }
        }
    }

    /// The exit status that a failed kernel has asked for.
    pub(crate) fn status_of_stop(&self) -> Option<u8> {
        let word = self.output.get()?.words.words()[STATUS].load(Relaxed);
        word.checked_sub(1).map(|status| status as u8)
    }
}

impl Log {
    fn watch(self: &Arc<Self>) -> Result<()> {
        let (log, mut nap) = (Arc::downgrade(self), NAPS[0]);
        let watch = move || {
            while let Some(has_printed) = log.upgrade().map(|it| it.print_arrivals()) {
                nap = if has_printed { NAPS[0] } else { NAPS[1].min(2 * nap) };
                std::thread::sleep(nap);
            }
        };
        std::thread::Builder::new().name("warpline-output".into()).spawn(watch).map(drop).map_err(
            |error| Error::new(format!("cannot start a thread for the device's output: {error}")),
        )
    }

    fn slot(&self, position: u64) -> &AtomicU64 {
        &self.words.words()[RING + position as usize % RING_WORDS]
    }

    /// Prints the records that have arrived whole. Returns whether any word had.
    fn print_arrivals(&self) -> bool {
        if self.slot(self.words.words()[TAKEN].load(Relaxed)).load(Relaxed) == 0 {
            return false;
        }
        // SAFETY: the C library keeps `stdout` valid. Its lock comes before the record's, since the thread that
        // launched the kernel may hold it.
        unsafe {
            flockfile(stdout);
            self.take_words();
            libc::fflush(stdout);
            funlockfile(stdout);
        }
        true
    }

    fn take_words(&self) {
        let (taken, mut record) = (&self.words.words()[TAKEN], lock(&self.record));
        let mut position = taken.load(Relaxed);
        loop {
            let slot = self.slot(position);
            let word = slot.load(Relaxed);
            if word == 0 {
                break;
            }
            slot.store(0, Relaxed);
            position += 1;
            record.extend(&word.to_le_bytes()[..BYTES_PER_WORD]);
            let (size, fields) = record.split_at(BYTES_PER_WORD);
            let size = size.iter().rfold(0, |size, &byte| size << 8 | usize::from(byte));
            if let Some(fields) = fields.get(..size) {
                print(fields);
                record.clear();
            }
        }
        taken.store(position, Release);
    }
}

/// A `va_list` of x86-64 whose registers are used up, so that each argument is the next word of `stack`.
#[repr(C)]
struct ArgumentList {
    integer_offset: u32,
    vector_offset: u32,
    stack: *const u64,
    registers: *const u64,
}

unsafe extern "C" {
    static mut stdout: *mut libc::FILE;
    fn flockfile(stream: *mut libc::FILE);
    fn funlockfile(stream: *mut libc::FILE);
    fn vprintf(format: *const c_char, arguments: *mut ArgumentList) -> c_int;
}

/// Prints a record in one call, so that no other thread's text is mixed with it.
fn print(record: &[u8]) -> Option<()> {
    let (mut rest, mut format, mut arguments) = (record, None, Vec::new());
    while let Some(&kind) = rest.split_off_first() {
        let mut string = || {
            let string = CStr::from_bytes_until_nul(rest).ok()?;
            rest = &rest[string.count_bytes() + 1..];
            Some(string.as_ptr())
        };
        match Field::from_number(kind.into())? {
            Field::Text => {
                // SAFETY: the bytes are a slice's, and the C library keeps `stdout` valid.
                unsafe { libc::fwrite(rest.as_ptr().cast(), 1, rest.len(), stdout) };
                return Some(());
            }
            Field::Format => format = string(),
            Field::String => arguments.push(string()?.expose_provenance() as u64),
            Field::Value => {
                arguments.push(u64::from_le_bytes(rest.split_off(..8)?.try_into().ok()?));
            }
        }
    }
    let (stack, registers) = (arguments.as_ptr(), std::ptr::null());
    let mut list = ArgumentList { integer_offset: 48, vector_offset: 176, stack, registers };
    // SAFETY: the compiler sends a format only with the arguments that it takes, and none that writes.
    unsafe { vprintf(format?, &mut list) };
    Some(())
}
