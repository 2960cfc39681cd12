//! The host's side of mapped data: what an OpenMP runtime and an instrumented program report.
//!
//! Each mapping has a *mirror*, which ties a range of host memory to the states of the device's
//! bytes. A mirror outlives its mapping while it holds results that the host never received.
//!
//! A byte is called stale only if the two sides hold different values, and if the host's value is
//! still the one that the checker last saw. What code without instrumentation writes is found by
//! `unseen`, and what MPI does is told to `loans`.

mod index;
mod loans;
mod mirror;
pub(super) mod quiet;
mod released;
mod unseen;

use std::cell::RefCell;
use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use super::wording::{Subject, bytes, source_place};
use super::{Check, Description, Kind};
use crate::SourceLine;
use crate::lock;
use crate::watch::state;
use index::Index;
pub(super) use loans::unfinished;
pub use loans::{Loan, is_in_device_window};
use mirror::Mirror;
pub use quiet::{epoch, is_quiet};
pub use unseen::Borrower;
pub(crate) use unseen::Sweep;

/// How many ended mappings are remembered, to explain a later use of their host addresses.
const REMEMBERED_MAPPINGS: usize = 4096;
/// How far past a pointer an address can lie and still be put down to it.
const LONGEST_REACH: u64 = 1 << 36;

/// One argument of a target region.
#[derive(Clone, Debug)]
pub struct Argument {
    pub name: String,
    /// What the kernel gets.
    pub parameter: u64,
    /// Where the host's variable is.
    pub variable: Range<usize>,
    pub is_pointer: bool,
    /// It is a scalar that is firstprivate although no clause says so.
    pub is_implicit_copy: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Arguments {
    pub directive: Option<SourceLine>,
    pub list: Vec<Argument>,
}

/// Where the storage of a mapping comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Backing {
    /// It was set aside for this mapping, and has no value.
    Fresh,
    /// It is a variable of the device's program, with its initial value.
    Initialised,
    /// The program supplied it.
    Supplied,
}

thread_local! {
    static ARGUMENTS: RefCell<Arguments> = RefCell::default();
}

struct Ended {
    host: Range<usize>,
    description: Description,
    unmapped_at: Option<SourceLine>,
}

/// The mappings of all devices, live and ended.
#[derive(Default)]
pub(super) struct Mappings {
    index: Index,
    ended: Mutex<VecDeque<Ended>>,
    loans: loans::Loans,
    /// Counts the launches that look for unseen writes.
    launches: AtomicU32,
    /// Managed and pinned memory, by its start.
    shared: Mutex<BTreeMap<u64, Description>>,
}

pub(super) fn take_arguments() -> Arguments {
    ARGUMENTS.try_with(RefCell::take).unwrap_or_default()
}

pub(super) fn launch_arguments() -> Arguments {
    ARGUMENTS.try_with(|it| it.borrow().clone()).unwrap_or_default()
}

/// Gives a thread that helps with a launch the arguments of that.
pub(super) fn adopt_arguments(arguments: Arguments) {
    ARGUMENTS.set(arguments);
}

/// What a kernel touches at a host address, under unified shared memory.
pub(super) fn subject_in_host_memory(address: u64) -> Subject {
    let nearest = ARGUMENTS.try_with(|arguments| {
        let arguments = arguments.borrow();
        let below = arguments.list.iter().filter(|argument| !argument.is_implicit_copy);
        let below =
            below.filter(|argument| address.wrapping_sub(argument.parameter) < LONGEST_REACH);
        below
            .max_by_key(|argument| argument.parameter)
            .map(|argument| (argument.name.clone(), argument.parameter))
    });
    let (name, start) = nearest.ok().flatten().unwrap_or((String::new(), address));
    let description = Description { range: start..start, name, ..Description::default() };
    Subject { anonymous: "host memory", ..Subject::described(&description, address) }
}

/// Where a kernel got a host pointer from.
pub(super) enum PointerSource {
    Argument(String),
    /// The subject's offset is that of the pointer.
    Stored(Subject),
}

impl Check {
    /// Host memory now has storage at `device`. `parts` describe the list items that it holds.
    pub fn mapped(
        &self,
        host: Range<usize>,
        device: u64,
        parts: Vec<Description>,
        backing: Backing,
    ) {
        let Some(allocation) = self.addresses.holding(device, host.len() as u64) else { return };
        let offset = (device - allocation.start) as usize;
        let Some(mirror) = Mirror::new(self, host, allocation, offset) else { return };
        parts.into_iter().for_each(|part| mirror.watch().describe(part));
        mirror.begin(backing);
        let mirror = Arc::new(mirror);
        mirror.watch().sweep.add(offset, &mirror);
        self.mappings.index.insert(mirror);
    }

    pub(super) fn describe_shared(&self, description: Description) {
        let mut shared = lock(&self.mappings.shared);
        shared.extract_if(description.range.clone(), |_, _| true).for_each(drop);
        shared.insert(description.range.start, description);
    }

    /// The managed or pinned memory that holds a host address, or ends within a page before it.
    pub(super) fn shared_near(&self, address: u64) -> Option<Subject> {
        let (start, size) = self.addresses.host_range_near(address)?;
        let shared = lock(&self.mappings.shared);
        let description = shared.get(&start).filter(|_| address - start < size + 4096)?;
        Some(Subject {
            anonymous: "managed or pinned memory",
            ..Subject::described(description, address)
        })
    }

    /// The mapping of `host` to `device` is ending.
    pub fn unmapped(&self, host: Range<usize>, device: u64, directive: Option<SourceLine>) {
        let Some(mirror) = self
            .mappings
            .index
            .overlapping(&host)
            .into_iter()
            .find(|mirror| mirror.is_at(&host, device))
        else {
            return;
        };
        self.mappings.index.remove(&mirror);
        lock(&mirror.watch().names).unmapped_at = directive.clone();
        let mut ended = lock(&self.mappings.ended);
        if ended.len() == REMEMBERED_MAPPINGS {
            ended.pop_front();
        }
        ended.push_back(Ended {
            host,
            description: mirror.subject(0).description,
            unmapped_at: directive,
        });
        drop(ended);
        if mirror.end() {
            self.mappings.index.insert(mirror);
        }
    }

    /// A copy between `host` and `device` has been made, in either direction.
    pub fn copied(
        &self,
        host: Range<usize>,
        device: u64,
        to_device: bool,
        directive: Option<SourceLine>,
    ) {
        unseen::IS_COPYING_MAPPING.set(false);
        let sides = (host.start as u64..host.end as u64, device..device + host.len() as u64);
        let (from, to) = if to_device { sides } else { (sides.1, sides.0) };
        self.check_copy_against_loans(from, to, &directive);
        for mirror in self.mappings.index.overlapping(&host) {
            match (mirror.is_at(&host, device), to_device) {
                (true, true) => mirror.copied_to_device(&host),
                (true, false) => mirror.copied_to_host(&host, directive.as_ref()),
                (false, true) => {}
                (false, false)
                    if !mirror.is_live()
                        && host.start <= mirror.host.start
                        && mirror.host.end <= host.end =>
                {
                    self.mappings.index.remove(&mirror);
                    mirror.note_if_dropped();
                }
                (false, false) => {
                    mirror.host_wrote(&host, 0, &|| directive.iter().cloned().collect())
                }
            }
        }
        quiet::forget();
    }

    /// Gives the arguments of this thread's next launch.
    pub fn set_arguments(&self, arguments: Arguments) {
        for argument in arguments.list.iter().filter(|argument| argument.is_implicit_copy) {
            // The runtime has read the host's value for the kernel, and passed over the mapped one.
            for mirror in self
                .mappings
                .index
                .overlapping(&argument.variable)
                .iter()
                .filter(|mirror| mirror.is_live())
            {
                mirror.host_read(&argument.variable, true, &|| {
                    arguments.directive.iter().cloned().collect()
                });
            }
        }
        let _ = ARGUMENTS.try_with(|current| current.replace(arguments));
        let next = |launches: u32| (launches > 0).then(|| launches.wrapping_add(1).max(1));
        self.mappings.launches.fetch_update(Relaxed, Relaxed, next).ok();
    }

    /// Looks at the scalars of which a kernel's teams have shared one copy, in memory.
    pub(super) fn find_written_copies(&self, arguments: &Arguments) {
        for (number, argument) in
            arguments.list.iter().enumerate().filter(|it| it.1.is_implicit_copy)
        {
            let size = argument.variable.len();
            let Some(copy) = self.addresses.holding(argument.parameter, size as u64) else {
                continue;
            };
            let Some(watch) = copy.watch.as_ref().filter(|it| it.is_set_aside.load(Relaxed)) else {
                continue;
            };
            let mut states = (0..size).map(|at| watch.states().read::<u8>(at));
            if let Some(written) = states.find(|it| it & state::MASK == state::NEWER_ON_DEVICE) {
                let value: Vec<u8> = (0..size).map(|at| copy.bytes().read(at)).collect();
                self.scalar_written(arguments, number, &value, watch.writer(written));
            }
        }
    }

    /// A kernel has left `value` in its own copy of a scalar argument.
    pub(super) fn scalar_written(
        &self,
        arguments: &Arguments,
        number: usize,
        value: &[u8],
        stack: Vec<SourceLine>,
    ) {
        let Some(argument) =
            arguments.list.get(number).filter(|argument| argument.is_implicit_copy)
        else {
            return;
        };
        let size = argument.variable.len().min(value.len());
        let allocation = self.addresses.detached(&value[..size]);
        let host = argument.variable.start..argument.variable.start + size;
        let Some(mirror) = allocation.and_then(|allocation| Mirror::new(self, host, allocation, 0))
        else {
            return;
        };
        mirror.watch().describe(Description {
            range: 0..size as u64,
            name: argument.name.clone(),
            directive: arguments.directive.clone(),
            map_type: mirror::PRIVATE_COPY,
            ..Description::default()
        });
        mirror.become_private_copy(stack);
        self.mappings.index.insert(Arc::new(mirror));
    }

    /// Whether any mirror may overlap these bytes. This is quick, and it is all that most accesses need.
    #[inline]
    pub fn may_be_mapped(&self, address: usize, size: usize) -> bool {
        self.mappings.index.may_overlap(address, size)
    }

    /// The host is about to read these bytes, as one value or else as a block that may have gaps.
    pub fn host_reads(
        &self,
        range: Range<usize>,
        is_one_value: bool,
        source: &dyn Fn() -> Vec<SourceLine>,
    ) {
        self.mappings.index.visit(&range, |mirror| mirror.host_read(&range, is_one_value, source));
    }

    /// The host has written these bytes. `site` is a number that stands for `source`.
    pub fn host_wrote(
        &self,
        range: Range<usize>,
        site: usize,
        source: &dyn Fn() -> Vec<SourceLine>,
    ) {
        self.mappings.index.visit(&range, |mirror| mirror.host_wrote(&range, site, source));
    }

    /// These bytes now belong to a new variable or allocation, whatever they belonged to before.
    pub fn reused(&self, range: Range<usize>) {
        for mirror in self.mappings.index.overlapping(&range) {
            if !mirror.is_live() {
                self.mappings.index.remove(&mirror);
                mirror.note_if_dropped();
            }
            mirror.is_abandoned.store(true, Relaxed);
        }
    }

    /// The program is ending.
    pub fn finish(&self) {
        self.settle_thread();
        self.mappings
            .index
            .overlapping(&(0..usize::MAX))
            .iter()
            .filter(|mirror| !mirror.is_live())
            .for_each(|mirror| mirror.note_if_dropped());
        self.log.report_dropped_results();
    }

    /// The mapping at this device address is still there at the program's end.
    pub fn never_released(&self, device: u64) {
        let subject = Subject::global(self, device);
        let Description { range, name, directive, .. } = &subject.description;
        let message = format!("{} is still mapped when the program ends", subject.title());
        let help = format!("release it with `#pragma omp target exit data map(release: {name})`");
        let mut finding = subject.finding(Kind::NeverReleased, message, [], help);
        let label = format!("{} are mapped here", bytes(range.end - range.start));
        finding.places = source_place(directive.clone(), label).into_iter().collect();
        self.log.report(finding);
    }

    /// The pointer that is nearest below a host address, among the arguments and in device memory.
    pub(super) fn source_of_pointer(
        &self,
        address: u64,
        arguments: &Arguments,
    ) -> Option<PointerSource> {
        // An index can be a little negative, but a pointer at or below the address is likelier.
        let distance = |pointer: u64| match address.wrapping_sub(pointer) as i64 {
            after @ 0.. => after as u64,
            before => before.unsigned_abs().saturating_mul(1 << 20),
        };
        let pointers = arguments.list.iter().filter(|argument| argument.is_pointer);
        let argument = pointers.min_by_key(|argument| distance(argument.parameter));
        let mut best = argument.map(|argument| {
            (distance(argument.parameter), PointerSource::Argument(argument.name.clone()))
        });
        for allocation in self.addresses.live_allocations() {
            let offsets = (0..allocation.size as usize / 8).map(|word| word * 8);
            let nearest =
                offsets.map(|offset| (distance(allocation.bytes().read(offset)), offset)).min();
            if let Some((distance, offset)) = nearest
                && best.as_ref().is_none_or(|(least, _)| distance < *least)
            {
                best = Some((
                    distance,
                    PointerSource::Stored(Subject::global(self, allocation.start + offset as u64)),
                ));
            }
        }
        best.filter(|(distance, _)| *distance < LONGEST_REACH).map(|(_, source)| source)
    }

    /// The mapping that holds a host address, or else the last that did, with the place of its end.
    pub(super) fn mapping_of(&self, address: u64) -> Option<(Subject, Option<SourceLine>)> {
        let address = address as usize;
        if let Some(mirror) = self
            .mappings
            .index
            .overlapping(&(address..address + 1))
            .iter()
            .find(|mirror| mirror.is_live())
        {
            return Some((mirror.subject(address - mirror.host.start), None));
        }
        let ended = lock(&self.mappings.ended);
        let Ended { description, unmapped_at, .. } =
            ended.iter().rfind(|ended| ended.host.contains(&address))?;
        Some((Subject::described(description, description.range.start), unmapped_at.clone()))
    }
}
