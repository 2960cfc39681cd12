//! Races between the tasks of one thread of a kernel.
//!
//! A thread runs each task at once, but only their dependences and waits order them. So from its first
//! task on, its accesses are kept here as well, each with the stretch of a task that made it.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use super::{Checker, Event};
use crate::address::{self, SHARED_WINDOW};
use crate::check::order::IntegerMap;
use crate::check::tasks::graph::Task;
use crate::check::tasks::{Dependence, Past};
use crate::check::wording::{self, Subject};
use crate::check::{Description, Kind, Place};
use crate::execute::{Backing, Direction};
use crate::registers::each_lane;

/// How many words the threads of a team remember, before they start afresh.
const MOST_WORDS: usize = 1 << 18;
/// In the flags of a task: its children are not deferred.
const FINAL: u64 = 2;

#[derive(Clone, Copy, Default)]
struct Use {
    stretch: u64,
    origin: u32,
    /// A bit for each byte of the word. With none, there is no use.
    bytes: u8,
}

#[derive(Clone, Copy, Default)]
struct Word {
    write: Use,
    reads: [Use; 2],
}

#[derive(Default)]
struct Running {
    task: Task,
    is_deferred: bool,
    is_final: bool,
}

#[derive(Default)]
struct Thread {
    /// The innermost task, and those that have made it.
    current: Running,
    outer: Vec<Running>,
    /// The number of the current stretch, once it has one, and how many have.
    stretch: Option<u64>,
    stretches: u64,
    /// Those of the next task or wait.
    dependences: Vec<(u64, Dependence)>,
    /// What has been released through any lock or flag.
    released: Past,
    /// How deep it is in atomic updates and reductions, which cannot race with each other.
    pauses: u32,
    words: IntegerMap<u64, Word>,
}

/// The tasks of one team.
#[derive(Default)]
pub struct Tasks {
    threads: IntegerMap<u64, Thread>,
    words: usize,
    /// The live locals, by their first generic address.
    locals: BTreeMap<u64, Description>,
}

impl Tasks {
    pub fn is_empty(&self) -> bool {
        self.threads.is_empty()
    }

    /// A local begins, or if it has no name, ends.
    pub fn local(&mut self, thread: usize, range: Range<u64>, name: &str) {
        if let Some(Thread { words, .. }) = self.threads.get_mut(&(thread as u64)) {
            let inside = range.start / 4..range.end.div_ceil(4);
            match inside.end - inside.start < words.len() as u64 {
                true => inside.for_each(|word| _ = words.remove(&word)),
                false => words.retain(|word, _| !inside.contains(word)),
            }
        }
        self.locals.extract_if(range.clone(), |_, _| true).for_each(drop);
        if !name.is_empty() {
            let local = Description { range, name: name.to_owned(), ..Description::default() };
            self.locals.insert(local.range.start, local);
        }
    }

    /// See `docs/simulator.md` for the events.
    pub fn event(&mut self, thread: usize, event: &str, [first, second, third]: [u64; 3]) {
        let number = thread as u64;
        let may_start = matches!(event, "begin" | "depend" | "group");
        if !may_start && !self.threads.contains_key(&number) {
            return;
        }
        let thread = self.threads.entry(number).or_default();
        let mut dependences = || {
            Some(std::mem::take(&mut thread.dependences)).filter(|_| first != 0).unwrap_or_default()
        };
        match event {
            "depend" => return thread.dependences.push((second, Dependence::from_number(first))),
            "pause" => return thread.pauses += 1,
            "resume" => return thread.pauses = thread.pauses.saturating_sub(1),
            "begin" => {
                let is_included = thread.current.is_final;
                let mut task = thread.current.task.spawn(&dependences());
                task.begin();
                let is_final = is_included || third & FINAL != 0;
                let child = Running { task, is_deferred: second != 0 && !is_included, is_final };
                thread.outer.push(std::mem::replace(&mut thread.current, child));
            }
            "end" => {
                let Some(parent) = thread.outer.pop() else { return };
                let child = std::mem::replace(&mut thread.current, parent);
                let past = child.task.end(true);
                if !child.is_deferred {
                    thread.current.task.past.join(&past);
                }
            }
            "wait" => thread.current.task.waited(&dependences()),
            "group" => thread.current.task.begin_group(),
            "ungroup" => thread.current.task.end_group(),
            "meet" => {
                thread.released.join(&thread.current.task.past);
                thread.current.task.past.join(&thread.released);
            }
            _ if thread.outer.is_empty() => return drop(self.threads.remove(&number)),
            _ => thread.words.clear(),
        }
        thread.stretch = None;
    }
}

impl Thread {
    /// Records an access to some bytes of a word, and returns an earlier one that it races with.
    fn access(
        &mut self,
        word: u64,
        bytes: u8,
        origin: usize,
        writes: bool,
    ) -> Option<(Use, Direction)> {
        let known = &mut self.current.task.past.stretches;
        let stretch = *self.stretch.get_or_insert_with(|| {
            known.insert(self.stretches);
            self.stretches += 1;
            self.stretches - 1
        });
        let (new, word) =
            (Use { stretch, origin: origin as u32, bytes }, self.words.entry(word).or_default());
        let is_past = |old: &Use| old.bytes == 0 || known.contains(old.stretch);
        let races = |old: &Use| old.bytes & bytes != 0 && !is_past(old);
        let read =
            word.reads.into_iter().find(|it| writes && races(it)).map(|it| (it, Direction::Read));
        let found = Some((word.write, Direction::Write)).filter(|(it, _)| races(it)).or(read);
        match writes {
            true => word.write = new,
            false => word.reads[usize::from(!is_past(&word.reads[0]))] = new,
        }
        found
    }
}

impl Checker {
    #[inline(never)]
    pub(super) fn check_tasks(&mut self, event: &Event) {
        let (context, region) = (&event.context, &event.part.region);
        if event.access.ordering.scope.is_some() {
            return;
        }
        for lane in each_lane(event.part.lanes) {
            let (number, offset) = (context.warp.thread(lane), event.part.offsets[lane]);
            let (address, is_named) = match region.backing {
                Backing::Local => (address::local_window(number) + offset, false),
                Backing::Shared(..) => {
                    (SHARED_WINDOW + region.start % SHARED_WINDOW + offset, false)
                }
                Backing::Global(_, watch) => {
                    (region.start + offset, watch.is_none_or(|it| !it.is_set_aside.load(Relaxed)))
                }
                Backing::ReadOnly(_) => return,
            };
            let Tasks { threads, words, locals } =
                &mut self.residents[context.team.residence].tasks;
            let local = locals.range(..=address).next_back().map(|(_, local)| local);
            let local = local.filter(|it| it.range.contains(&address));
            let thread = threads.get_mut(&(number as u64));
            // The rest is the compiler's own, and serves one task after another.
            let Some(thread) = thread.filter(|it| it.pauses == 0 && (is_named || local.is_some()))
            else {
                continue;
            };
            let (size, before) = (event.access.size(), thread.words.len());
            let bytes = if size < 4 { ((1 << size) - 1) << (address % 4) } else { 0b1111 };
            let mut found = None;
            for word in address / 4..(address + u64::from(size)).div_ceil(4) {
                let writes = event.direction != Direction::Read;
                found = found.or(thread.access(word, bytes, context.origin(), writes));
            }
            *words += thread.words.len() - before;
            if *words > MOST_WORDS {
                threads.values_mut().for_each(|it| it.words = IntegerMap::default());
                *words = 0;
            }
            if let Some((earlier, direction)) = found {
                let local = local.map(|it| Subject::described(it, address));
                self.report_tasks(event, lane, local, (earlier.origin as usize, direction));
            }
        }
    }

    #[cold]
    fn report_tasks(
        &mut self,
        event: &Event,
        lane: usize,
        local: Option<Subject>,
        (origin, direction): (usize, Direction),
    ) {
        let context = &event.context;
        let region = if local.is_some() { 0 } else { event.part.region.start };
        let Some(problem) = self.new_problem(Kind::TaskRace, [origin, context.origin()], region)
        else {
            return;
        };
        let subject = local.unwrap_or_else(|| self.subject(event, lane));
        let earlier = Place {
            stack: context.launch.program.source_lines(origin),
            label: format!("another task {} it", wording::verb(direction)),
            thread: None,
        };
        let here = context.place(lane, &subject.access(event.direction, event.access.size()));
        let message = format!("race on {} between two tasks", subject.title());
        let help = format!(
            "give both tasks a `depend` clause such as `depend(inout: {})`, or put a `taskwait` between them",
            subject.item()
        );
        let finding = subject.finding(Kind::TaskRace, message, [Some(here), Some(earlier)], help);
        self.add(context.team, problem, finding);
    }
}
