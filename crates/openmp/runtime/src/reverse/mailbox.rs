//! The host's end of [`warpline_abi::mailbox`].

use super::environment::DeviceMemory;
use crate::{Error, Result, lock};
use std::collections::{BTreeSet, HashMap};
use std::ffi::{CStr, CString};
use std::sync::Mutex;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::{Duration, Instant};
use warpline_abi::mailbox::{
    Call, MESSAGE, OPERAND_COUNT, OPERANDS, PAYLOAD, PAYLOAD_BYTES, Reply, TURN,
};

/// After this long without a message, the host looks only now and then, and leaves its core free.
const EAGER_TIME: Duration = Duration::from_millis(1);
const NAP: Duration = Duration::from_micros(100);

/// The file and variable names that kernels have sent, which items and locations keep for ever.
static TEXTS: Mutex<BTreeSet<&'static CStr>> = Mutex::new(BTreeSet::new());

pub(super) struct Mailbox<'a> {
    words: &'a [AtomicU64],
    has_kernel_ended: &'a AtomicBool,
    /// By device address.
    texts: HashMap<usize, &'static CStr>,
}

impl<'a> Mailbox<'a> {
    pub(super) fn new(words: &'a [AtomicU64], has_kernel_ended: &'a AtomicBool) -> Self {
        Self { words, has_kernel_ended, texts: HashMap::new() }
    }

    /// Returns false if the kernel ends first.
    pub(super) fn wait_for_turn(&self) -> bool {
        let start = Instant::now();
        while self.words[TURN].load(Acquire) == 0 {
            if self.has_kernel_ended.load(Relaxed) {
                return false;
            } else if start.elapsed() < EAGER_TIME {
                std::thread::yield_now();
            } else {
                std::thread::park_timeout(NAP);
            }
        }
        true
    }

    pub(super) fn call(&self) -> Result<(Call, [usize; OPERAND_COUNT])> {
        let call = Call::from_number(self.words[MESSAGE].load(Relaxed))
            .ok_or_else(|| Error::new("the kernel's call to the host needs a newer runtime"))?;
        Ok((call, std::array::from_fn(|index| self.words[OPERANDS + index].load(Relaxed) as usize)))
    }

    pub(super) fn reply(&self, reply: Reply, operands: [usize; 2]) {
        self.words[MESSAGE].store(reply as u64, Relaxed);
        for (word, operand) in self.words[OPERANDS..].iter().zip(operands) {
            word.store(operand as u64, Relaxed);
        }
        self.words[TURN].store(0, Release);
    }

    fn ask(&self, reply: Reply, address: usize, size: usize) -> Result<()> {
        self.reply(reply, [address, size]);
        let is_done = self.wait_for_turn();
        is_done.then_some(()).ok_or_else(|| Error::new("the kernel ended in a call to the host"))
    }

    fn payload(&self) -> impl Iterator<Item = u8> {
        self.words[PAYLOAD..].iter().flat_map(|word| word.load(Relaxed).to_le_bytes())
    }

    /// A constant string of the kernel's.
    pub(super) fn text(&mut self, address: usize) -> Result<&'static CStr> {
        if let Some(text) = self.texts.get(&address) {
            return Ok(text);
        }
        self.ask(Reply::ReadText, address, PAYLOAD_BYTES)?;
        let bytes: Vec<u8> = self.payload().take_while(|&byte| byte != 0).collect();
        let (text, mut known) = (CString::new(bytes).unwrap_or_default(), lock(&TEXTS));
        let text = known.get(&*text).copied().unwrap_or_else(|| Box::leak(text.into_boxed_c_str()));
        known.insert(text);
        self.texts.insert(address, text);
        Ok(text)
    }
}

impl DeviceMemory for Mailbox<'_> {
    fn read(&self, bytes: &mut [u8], address: usize) -> Result<()> {
        for (index, part) in bytes.chunks_mut(PAYLOAD_BYTES).enumerate() {
            self.ask(Reply::Read, address + index * PAYLOAD_BYTES, part.len())?;
            part.iter_mut().zip(self.payload()).for_each(|(byte, value)| *byte = value);
        }
        Ok(())
    }

    fn write(&self, address: usize, bytes: &[u8]) -> Result<()> {
        for (index, part) in bytes.chunks(PAYLOAD_BYTES).enumerate() {
            for (word, bytes) in self.words[PAYLOAD..].iter().zip(part.chunks(size_of::<u64>())) {
                let value = bytes.iter().rfold(0, |value, &byte| value << 8 | u64::from(byte));
                word.store(value, Relaxed);
            }
            self.ask(Reply::Write, address + index * PAYLOAD_BYTES, part.len())?;
        }
        Ok(())
    }
}
