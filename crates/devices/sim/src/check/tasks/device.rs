//! What the runtimes report of mappings, copies, kernels and streams.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::operations::{
    Actor, Occasion, Operation, Source, Touch, host_address, is_on_host, mapped_address,
};
use super::{Id, Past, Step};
use crate::SourceLine;
use crate::check::cells::Cells;
use crate::check::host::Arguments;
use crate::check::launch::Mark;
use crate::check::{Check, Language, shadow};
use crate::execute::Direction;
use crate::program::Program;
use crate::watch::state;

pub(super) struct Mapped {
    end: u64,
    /// What it goes by, at its first byte.
    address: u64,
    /// Who made it, and the number of that event, unless all follow it.
    creation: Option<(Id, u64)>,
}

fn source(stack: &[SourceLine], direction: Direction) -> Arc<Source> {
    Arc::new(Source { stack: stack.to_vec(), direction, is_atomic: false, is_counterpart: false })
}

fn mapped_range(device: usize, host: &Range<usize>) -> Range<u64> {
    mapped_address(device, host.start)..mapped_address(device, host.end)
}

/// A kernel's plain writes to mapped data, at the host's addresses.
fn counterparts(touches: &[Touch]) -> Vec<Touch> {
    let mut sources = HashMap::new();
    let counterpart = |Touch { cells, source, to_device }: &Touch| {
        let start = cells.range.start;
        let host = host_address(start).filter(|&it| it != start)?;
        (source.direction == Direction::Write && !source.is_atomic).then_some(())?;
        let source = sources.entry(Arc::as_ptr(source)).or_insert_with(|| {
            Arc::new(Source { stack: source.stack.clone(), is_counterpart: true, ..**source })
        });
        Some(Touch {
            cells: cells.moved(&cells.range, host.wrapping_sub(start))?,
            source: source.clone(),
            to_device: to_device.wrapping_add(start - host),
        })
    };
    touches.iter().filter_map(counterpart).collect()
}

impl Check {
    /// `omp_target_free` is about to end the allocation at this address, and waits for nothing.
    pub fn freeing(&self, address: u64) {
        let Some(size) = self.addresses.holding(address, 0).map(|it| it.size) else { return };
        let stack = || vec![SourceLine::of_routine("`omp_target_free`"), crate::check::callers()];
        let mut all = std::iter::once(address..address + size);
        self.transferred(Language::OpenMp, [&mut std::iter::empty(), &mut all], &stack);
    }

    /// Runs what a stream is given, at once. `stream` is what it follows, and then includes this work.
    pub fn queued<T>(&self, stream: &mut Past, work: impl FnOnce() -> T) -> T {
        let outer = self.step(|step| {
            step.allow_for_strangers();
            stream.join(step.past());
            step.thread.stream.replace(stream.clone())
        });
        let result = work();
        self.step(|step| {
            let own = std::mem::replace(&mut step.thread.stream, outer.flatten());
            stream.join(&own.unwrap_or_default());
        });
        result
    }

    /// The host has waited for a stream or an event.
    pub fn waited_for(&self, past: &Past) {
        self.step(|step| {
            step.thread.pace = Default::default();
            step.past().join(past);
        });
    }

    /// A routine reads and writes these ranges, each of the host's memory or of a device's.
    pub fn transferred(
        &self,
        language: Language,
        [from, to]: [&mut dyn Iterator<Item = Range<u64>>; 2],
        stack: &dyn Fn() -> Vec<SourceLine>,
    ) {
        if !self.is_concurrent() {
            return;
        }
        let stack = stack();
        self.step(|step| {
            let mut touches = Vec::new();
            for (ranges, direction) in [(from, Direction::Read), (to, Direction::Write)] {
                let source = source(&stack, direction);
                for range in ranges.filter(|it| !it.is_empty()) {
                    step.locate(&Cells::whole(range), &source, &mut touches);
                }
            }
            step.operate(Actor::Routine, language, touches, Arguments::default());
        });
    }

    /// The host's bytes have storage at `address` on a device from now on.
    pub fn mapping_began(&self, device: usize, host: &Range<usize>, address: u64) {
        let has_company = self.has_company();
        self.step(|step| {
            let creation = has_company.then(|| {
                let mut past = std::mem::take(step.past());
                let number = step.state.history.mark(&mut past);
                *step.past() = past;
                (step.id(), number)
            });
            let (end, first) = (address + host.len() as u64, mapped_address(device, host.start));
            step.state.mappings.insert(address, Mapped { end, address: first, creation });
        });
    }

    pub fn mapping_ended(&self, address: u64, directive: Option<SourceLine>) {
        self.step(|step| {
            if let Some(mapped) = step.state.mappings.get(&address)
                && step.state.history.has_operations()
            {
                let (cells, mut touches) = (Cells::whole(address..mapped.end), Vec::new());
                step.locate(&cells, &source(directive.as_slice(), Direction::Write), &mut touches);
                step.operate(Actor::Unmapping, Language::OpenMp, touches, Arguments::default());
            }
            step.state.mappings.remove(&address);
        });
    }

    /// A directive maps these bytes `to` a device, whether or not they are present.
    pub fn entering(&self, device: usize, items: &[Range<usize>]) {
        let ranges: Vec<_> = items.iter().map(|it| mapped_range(device, it)).collect();
        self.step(|step| {
            let mut past = std::mem::take(step.past());
            step.state.history.follow_entries(&ranges, &mut past);
            *step.past() = past;
        });
    }

    /// A directive is about to give up its references to these bytes, each at its address on the device.
    pub fn leaving(&self, device: usize, items: &[(Range<usize>, u64)], is_kernel: bool) {
        self.step(|step| {
            let (id, past) = (step.id(), step.past().clone());
            for (host, address) in items {
                // The region inside a data region must end first. Among equals, the last one copies back.
                let mapping = step.state.mappings.range(..=address).next_back();
                let is_inside = is_kernel
                    && mapping.and_then(|(_, it)| it.creation).is_none_or(|(creator, number)| {
                        creator != id && past.operations.contains(number)
                    });
                step.state.history.hand_over(mapped_range(device, host), !is_inside, &past);
            }
        });
    }

    /// Mapped data is about to be copied.
    pub fn copying(
        &self,
        (device, occasion, is_to_device): (usize, Occasion, bool),
        (host, address): (&Range<usize>, u64),
        directive: Option<SourceLine>,
    ) {
        // A copy back of what the device has not changed is harmless to those who read the host's bytes.
        let changes_host = !is_to_device && self.has_changed(address, host.len());
        let direction = |writes| if writes { Direction::Write } else { Direction::Read };
        let touch = |range: Range<u64>, writes| Touch {
            to_device: address.wrapping_sub(range.start),
            cells: Cells::whole(range),
            source: source(directive.as_slice(), direction(writes)),
        };
        let touches = vec![
            touch(host.start as u64..host.end as u64, changes_host),
            touch(mapped_range(device, host), is_to_device),
        ];
        let actor = Actor::MapCopy { occasion, device, is_to_device };
        self.step(|step| step.operate(actor, Language::OpenMp, touches, Arguments::default()));
    }

    fn has_changed(&self, address: u64, size: usize) -> bool {
        let Some(allocation) = self.addresses.holding(address, size as u64) else { return true };
        let Some(watch) = &allocation.watch else { return true };
        let states = watch.states().from((address - allocation.start) as usize);
        let is_same = |it: u8| matches!(it & state::MASK, state::IN_STEP | state::TRANSLATED);
        let blocks = size / 32;
        !((0..blocks).all(|it| states.read::<[u8; 32]>(it * 32).map(is_same) == [true; 32])
            && (blocks * 32..size).all(|at| is_same(states.read(at))))
    }

    /// Says that an allocation is the runtime's own, which it lends to one launch at a time.
    pub fn set_aside(&self, address: u64) {
        let allocation = self.addresses.holding(address, 0).filter(|it| it.start == address);
        if let Some(watch) = allocation.as_ref().and_then(|it| it.watch.as_ref()) {
            watch.is_set_aside.store(true, Relaxed);
        }
    }

    /// A kernel has ended. `on_device` gives the device's address for one of the marks'.
    pub(in crate::check) fn launched(
        &self,
        program: &Program,
        arguments: &Arguments,
        (marks, has_waited): (Vec<Mark>, bool),
        on_device: impl Fn(u64) -> u64,
    ) {
        let language = self.language_of(program);
        // Kernels without lines are known by the calls that launched them.
        let callers = (language == Language::Cuda).then(crate::check::callers);
        let can_order = marks.iter().any(Mark::is_tied);
        self.step(|step| {
            let (mut sources, mut touches) = (HashMap::new(), Vec::new());
            for Mark { cells, line, .. } in marks {
                let source = sources.entry(line.origin).or_insert_with(|| {
                    let mut stack = program.source_lines(line.origin);
                    stack.extend(callers.clone());
                    Arc::new(Source {
                        stack,
                        direction: line.direction,
                        is_atomic: line.scope.is_some(),
                        is_counterpart: false,
                    })
                });
                let distance = on_device(cells.range.start).wrapping_sub(cells.range.start);
                if let Some(cells) = cells.moved(&cells.range, distance) {
                    if line.direction != Direction::Read && !is_on_host(cells.range.start) {
                        self.check_write_against_loans(&cells, &source.stack);
                    }
                    step.locate(&cells, source, &mut touches);
                }
            }
            // A kernel that waits for the host hands over its results as it runs.
            if !has_waited {
                touches.extend(counterparts(&touches));
            }
            step.operate(
                Actor::Kernel { can_order, has_waited },
                language,
                touches,
                arguments.clone(),
            );
        });
    }
}

impl Step<'_> {
    fn operate(
        &mut self,
        actor: Actor,
        language: Language,
        touches: Vec<Touch>,
        arguments: Arguments,
    ) {
        self.thread.pace = Default::default();
        let mut operation = Operation::new(actor, language, touches, self.state.history.now);
        operation.arguments = arguments;
        self.perform(operation);
    }

    /// Adds an access, given by the addresses that the program uses, under those that it goes by.
    fn locate(&self, cells: &Cells, source: &Arc<Source>, touches: &mut Vec<Touch>) {
        let mut add = |within: Range<u64>, distance: u64| {
            let to_device = distance.wrapping_neg();
            let touch = |cells| Touch { cells, source: source.clone(), to_device };
            touches.extend(cells.moved(&within, distance).map(touch));
        };
        let Range { start: mut at, end } = cells.range;
        if is_on_host(at) {
            return add(at..end, 0);
        }
        let Some(allocation) = self.check.addresses.holding(at, 0) else { return };
        let Some(watch) = allocation.watch.as_ref().filter(|it| !it.is_set_aside.load(Relaxed))
        else {
            return;
        };
        let unmapped = shadow::address_of(watch).wrapping_sub(allocation.start);
        let mappings = &self.state.mappings;
        let first = mappings.range(..=at).next_back().map_or(at, |(&start, _)| start);
        for (&start, mapped) in mappings.range(first..end) {
            add(at..start, unmapped);
            add(start..mapped.end, mapped.address.wrapping_sub(start));
            at = at.max(mapped.end);
        }
        add(at..end, unmapped);
    }
}
