//! What an instrumented host reports of its threads, teams, tasks, locks and accesses.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::PoisonError;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use super::graph::{Dependence, Gate, Task};
use super::{Code, Id, MAIN, Member, Past, Step, with_thread};
use crate::check::Check;
use crate::{SourceLine, lock};

/// How many addresses are told apart as locks or flags.
const MOST_LOCKS: usize = 1 << 14;
/// How often a thread may lock or use atomics between its other events, before they are all taken to be
/// at one address. That costs next to nothing.
const MOST_IN_A_ROW: u32 = 256;
/// How long a directive's task may take to begin, before it is clear that no other thread will run it.
const LONGEST_START: Duration = Duration::from_secs(3);

/// A `key` is any number that tells a team, a thread or a task from the others until it has begun.
#[derive(Clone, Copy)]
pub enum Event<'a> {
    /// After a lock is taken or a flag is read, and before one is given back or written.
    Acquire(u64),
    Release(u64),
    /// The same for every address.
    AcquireAll,
    ReleaseAll,
    /// A library is to release something as this thread ends.
    Postpone,
    /// Code that reports nothing is making a task.
    UnseenTask,
    /// In the thread that makes a team, before and after the region.
    Fork {
        key: u64,
    },
    Join {
        key: u64,
    },
    /// In each thread of the team.
    Enter {
        key: u64,
    },
    Leave,
    /// Before and after a barrier.
    Arrive,
    Depart,
    /// Before a thread is made, and in that thread. It releases `handle` as it ends.
    Spawn {
        key: u64,
    },
    Start {
        key: u64,
        handle: u64,
    },
    /// Before a task is submitted.
    Detach {
        key: u64,
    },
    Submit {
        key: u64,
        dependences: &'a [(u64, Dependence)],
        is_deferred: bool,
    },
    /// Around a task's body.
    Begin {
        key: u64,
    },
    End,
    /// After `taskwait`, with its dependences.
    Waited(&'a [(u64, Dependence)]),
    BeginGroup,
    EndGroup,
    /// Before the event of a detached task is fulfilled.
    Fulfil,
}

#[derive(Default)]
pub(super) struct Meetings {
    locks: HashMap<u64, Past>,
    /// What has been released at any address, and at addresses that are not told apart.
    released: Past,
    released_anywhere: Past,
    fulfilled: Past,
    /// Each with the task that has made it, and what that followed.
    teams: HashMap<u64, (Id, Past, [Gate; 2])>,
    /// The threads and tasks that have not begun.
    waiting: HashMap<u64, Id>,
    detached: Vec<u64>,
    has_no_helpers: bool,
}

/// How busily a thread uses locks and atomics.
#[derive(Default)]
pub(super) struct Pace {
    in_a_row: u32,
    /// Whether all that it follows has been released anywhere.
    is_released: bool,
    /// The count of releases when it last acquired all of them.
    acquired: Option<u64>,
    /// The task that it has just submitted, if that can begin at once.
    submitted: Option<Id>,
}

impl Check {
    pub fn host_event(&self, event: Event) {
        let is_locking = matches!(
            event,
            Event::Acquire(_) | Event::Release(_) | Event::AcquireAll | Event::ReleaseAll
        );
        if is_locking && !self.has_company() {
            return;
        }
        with_thread(|thread| {
            let pace = &mut thread.pace;
            pace.in_a_row = if is_locking { pace.in_a_row.saturating_add(1) } else { 0 };
            let is_hurried = pace.in_a_row > MOST_IN_A_ROW;
            match event {
                Event::Acquire(_) | Event::AcquireAll
                    if is_hurried && pace.acquired == Some(self.tasks.releases.load(Relaxed)) => {}
                Event::Release(_) | Event::ReleaseAll if is_hurried && pace.is_released => {}
                _ => self.step_in(thread, |step| step.handle(event, is_hurried)),
            }
        });
    }

    /// The host reads or has written these bytes. `site` is a number that stands for `source`.
    #[inline]
    pub fn host_accessed(
        &self,
        range: Range<usize>,
        (site, is_write): (usize, bool),
        source: &dyn Fn() -> Vec<SourceLine>,
    ) {
        with_thread(|thread| {
            // Its releases no longer end a stretch, so this one could not be put in order.
            if thread.pace.in_a_row > MOST_IN_A_ROW || site == 0 || Code::running() != Code::Checked
            {
                return;
            }
            let key = (site as u64) << 1 | u64::from(is_write);
            thread.stretch.add(key, range.start as u64..range.end as u64, source);
            if thread.stretch.is_full() {
                self.step_in(thread, |_| ());
            }
        });
    }

    /// These bytes begin or cease to be an object, so the accesses before and after cannot race.
    pub fn host_renewed(&self, range: Range<usize>) {
        let range = range.start as u64..range.end as u64;
        with_thread(|thread| {
            let may_race = self.tasks.has_operations.load(Relaxed);
            if thread.stretch.is_full() || may_race && thread.stretch.has_used_older(&range) {
                self.step_in(thread, |_| ());
            }
            thread.stretch.renew(range);
        });
    }

    /// Lets the task that this thread has just submitted run to its end, if it can. The run then goes the
    /// same way each time.
    pub fn await_submitted(&self) {
        let Some(id) = with_thread(|thread| thread.pace.submitted.take()).flatten() else { return };
        let (tasks, start) = (&self.tasks, Instant::now());
        tasks.has_waiting_kernel.store(false, Relaxed);
        let mut state = lock(&tasks.state);
        while !tasks.has_waiting_kernel.load(Relaxed)
            && !state.meetings.has_no_helpers
            && let Some(member) = state.members.get_mut(&id)
        {
            member.is_awaited = true;
            state.meetings.has_no_helpers = !member.has_begun && start.elapsed() > LONGEST_START;
            let woken = tasks.progress.wait_timeout(state, Duration::from_millis(20));
            state = woken.unwrap_or_else(PoisonError::into_inner).0;
        }
    }

    /// A kernel polls memory, perhaps for something that the host has yet to do.
    pub(crate) fn note_waiting_kernel(&self) {
        self.tasks.has_waiting_kernel.store(true, Relaxed);
    }

    /// Judges what this thread has accessed, since the program is ending.
    pub fn settle_thread(&self) {
        self.step(|_| ());
    }
}

impl Step<'_> {
    fn handle(&mut self, event: Event, is_hurried: bool) {
        self.thread.pace.is_released = false;
        self.thread.pace.acquired.take_if(|_| !is_hurried);
        match event {
            Event::Acquire(_) | Event::AcquireAll if is_hurried => {
                self.thread.pace.acquired = Some(self.check.tasks.releases.load(Relaxed));
                self.acquire_all();
            }
            Event::AcquireAll => self.acquire_all(),
            Event::ReleaseAll => {
                self.release(None);
                self.thread.pace.is_released = is_hurried;
            }
            Event::Postpone => self.state.trusts_threads = true,
            Event::UnseenTask => self.give_up(),
            Event::Acquire(address) => {
                let meetings = &self.state.meetings;
                let mut found = meetings.locks.get(&address).cloned().unwrap_or_default();
                found.join(&meetings.released_anywhere);
                self.past().join(&found);
                self.thread.stretch.renew(address..address + 1);
            }
            Event::Release(address) => {
                self.release((!is_hurried).then_some(address));
                self.thread.pace.is_released = is_hurried;
                self.thread.stretch.renew(address..address + 1);
            }
            Event::Fork { key } => {
                self.allow_for_strangers();
                let team = (self.id(), self.past().clone(), Default::default());
                self.state.meetings.teams.insert(key, team);
            }
            Event::Enter { key } => {
                let Some((parent, past, barriers)) = self.state.meetings.teams.get(&key).cloned()
                else {
                    return;
                };
                let (task, barriers, parent) =
                    (Task::after(past), Some((barriers, 0)), Some(parent));
                let id = self.state.add(Member { task, barriers, parent, ..Member::default() });
                self.thread.running.push(id);
            }
            Event::Leave => {
                self.handle(Event::Arrive, false);
                self.pop();
            }
            Event::Join { key } => {
                if let Some((_, _, barriers)) = self.state.meetings.teams.remove(&key) {
                    barriers.iter().for_each(|it| it.pass(self.past()));
                }
                self.after_tasks();
            }
            Event::Arrive => {
                let member = self.member();
                if let Some((barriers, next)) = &member.barriers {
                    barriers[*next].add(&member.task.past);
                }
            }
            Event::Depart => self.depart(),
            Event::Spawn { key } => {
                self.allow_for_strangers();
                let task = Task::after(self.past().clone());
                let id = self.state.add(Member { task, ..Member::default() });
                self.state.meetings.waiting.insert(key, id);
            }
            Event::Start { key, handle } => {
                self.thread.running.extend(self.state.meetings.waiting.remove(&key));
                self.thread.handle = Some(handle);
            }
            Event::Detach { key } => self.state.meetings.detached.push(key),
            Event::Submit { key, dependences, is_deferred } => {
                self.submit(key, dependences, is_deferred)
            }
            Event::Begin { key } => {
                let Some(id) = self.state.meetings.waiting.remove(&key) else { return };
                self.thread.running.push(id);
                let member = self.member();
                member.has_begun = true;
                member.task.begin();
                self.after_tasks();
            }
            Event::End => {
                let Some(Member { task, parent, is_detached, is_awaited, .. }) = self.pop() else {
                    return;
                };
                let past = task.end(!is_detached);
                self.state.ended_tasks.join(&past);
                if parent.is_some() {
                    self.past().join(&past);
                }
                if is_awaited {
                    self.check.tasks.progress.notify_all();
                }
            }
            Event::Waited(dependences) => {
                self.member().task.waited(dependences);
                self.after_tasks();
            }
            Event::BeginGroup => self.member().task.begin_group(),
            Event::EndGroup => {
                self.member().task.end_group();
                self.after_tasks();
            }
            Event::Fulfil => {
                let past = self.past().clone();
                self.state.meetings.fulfilled.join(&past);
            }
        }
    }

    fn pop(&mut self) -> Option<Member> {
        let id = self.thread.running.pop()?;
        self.state.members.remove(&id)
    }

    /// Any task that has been waited for may have had an event.
    fn after_tasks(&mut self) {
        let fulfilled = self.state.meetings.fulfilled.clone();
        self.past().join(&fulfilled);
    }

    pub(super) fn acquire_all(&mut self) {
        let all = self.state.meetings.released.clone();
        self.past().join(&all);
    }

    pub(super) fn release(&mut self, address: Option<u64>) {
        let (past, meetings) = (self.past().clone(), &mut self.state.meetings);
        let has_room =
            |it: &u64| meetings.locks.len() < MOST_LOCKS || meetings.locks.contains_key(it);
        match address.filter(has_room) {
            Some(address) => meetings.locks.entry(address).or_default().join(&past),
            None => meetings.released_anywhere.join(&past),
        };
        if meetings.released.join(&past) {
            self.check.tasks.releases.fetch_add(1, Relaxed);
        }
    }

    fn depart(&mut self) {
        let member = self.member();
        // Outside any team, a barrier still waits for tasks.
        let (barriers, next) = member.barriers.get_or_insert_default();
        barriers[*next].pass(&mut member.task.past);
        *next ^= 1;
        self.after_tasks();
        // The task that waits for the region will follow all of this too.
        let (past, parent) = (self.past().clone(), self.member().parent);
        if let Some(parent) = parent.and_then(|id| self.state.members.get_mut(&id)) {
            parent.task.past.join(&past);
        }
        self.state.close();
    }

    fn submit(&mut self, key: u64, dependences: &[(u64, Dependence)], is_deferred: bool) {
        self.allow_for_strangers();
        let detached = &mut self.state.meetings.detached;
        let is_detached = detached.extract_if(.., |it| *it == key).count() > 0;
        let (own, parent) = (self.id(), self.member());
        let mut task = parent.task.spawn(dependences);
        let barriers = parent.barriers.get_or_insert_default().clone();
        task.precede(&barriers.0[barriers.1]);
        let is_ready = task.is_ready();
        let id = self.state.add(Member {
            task,
            barriers: Some(barriers),
            parent: (!is_deferred).then_some(own),
            is_explicit: true,
            is_detached,
            ..Member::default()
        });
        self.thread.pace.submitted = is_ready.then_some(id);
        // A task with that key has been cancelled.
        let discarded = self.state.meetings.waiting.insert(key, id);
        discarded.and_then(|id| self.state.members.remove(&id));
    }

    pub(super) fn end_thread(&mut self) {
        if let Some(handle) = self.thread.handle {
            self.release(Some(handle));
        }
        let past = self.past().clone();
        self.state.departed.join(&past);
        for id in self.thread.running.drain(..).filter(|&id| id != MAIN) {
            self.state.members.remove(&id);
            self.state.strangers.remove(&id);
        }
    }
}
