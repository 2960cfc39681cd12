//! Allows for what code built without the flag may wait for, since it reports nothing.
//!
//! It may use any lock, flag or thread. So a thread that enters it releases at every address, and one
//! that leaves it acquires from all. That can hide a race between threads that both call such code, and
//! invents none. It orders tasks only if it calls libomp, which the runtime sees.

use std::cell::Cell;

use super::{Event, Step};
use crate::check::{Check, Finding, Kind};

/// What a thread is running. Each allows for more than those before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Code {
    Checked = 0,
    Foreign = 1,
    /// Foreign code that may have waited for tasks.
    Waiting = 2,
}

thread_local! {
    static RUNNING: Cell<Code> = const { Cell::new(Code::Checked) };
}

impl Code {
    #[inline]
    pub fn running() -> Code {
        RUNNING.get()
    }

    pub fn from_number(number: i32) -> Code {
        match number {
            0 => Code::Checked,
            1 => Code::Foreign,
            _ => Code::Waiting,
        }
    }
}

impl Check {
    pub fn switch_to(&self, code: Code) {
        match RUNNING.get() {
            Code::Checked => self.host_event(Event::ReleaseAll),
            Code::Foreign => self.host_event(Event::AcquireAll),
            Code::Waiting if self.has_company() => _ = self.step(|_| ()),
            Code::Waiting => {}
        }
        RUNNING.set(code);
    }
}

impl Step<'_> {
    /// Runs a step of a thread, which in foreign code may follow and precede anything.
    pub(super) fn allowing_for_foreign_code<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let code = RUNNING.get();
        if code == Code::Checked {
            return work(self);
        }
        // A stream's work stays apart from the thread's.
        let stream = self.thread.stream.take();
        self.acquire_all();
        if code == Code::Waiting {
            self.follow_ended_tasks();
        }
        self.thread.stream = stream;
        let result = work(self);
        if !self.thread.running.is_empty() {
            let stream = self.thread.stream.take();
            self.release(None);
            self.thread.stream = stream;
        }
        result
    }

    pub(super) fn follow_ended_tasks(&mut self) {
        let ended = self.state.ended_tasks.clone();
        self.past().join(&ended);
    }

    /// Nothing is known of such a task's dependences, nor of the thread that runs it.
    pub(super) fn give_up(&mut self) {
        if !std::mem::replace(&mut self.state.trusts_everything, true) {
            self.check.log.report_without_callers(Finding::general(
                Kind::ChecksMissing,
                "code built without -fwarpline-check has made a task, so later races between \
                 kernels, tasks and the host go unseen",
                "build that code with the flag too",
            ));
        }
    }
}
