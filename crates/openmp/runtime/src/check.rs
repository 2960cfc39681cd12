//! Tells the simulator's checker what the runtime does, and saves its findings for `warpline check`.

use crate::observer::Copying;
use crate::{
    Device, Direction, Error, Item, Launch, Location, Mapping, Observer, Result, Transfer,
};
use std::ffi::CStr;
use std::ops::Range;
use std::path::Path;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use warpline_abi::check::Site;
use warpline_abi::offload::Passing;
use warpline_cuda::Stream;
use warpline_findings::{Finding, Kind, SourceLine};
use warpline_sim::check::host::{Argument, Arguments, Backing};
use warpline_sim::check::{Check, Description, journal};

/// A mapper over an array has an item for each element, and the first few say what it is.
const MOST_PARTS: usize = 64;

/// The simulator's checker serves the whole process.
static CHECK: OnceLock<&Check> = OnceLock::new();
static HAS_INSTRUMENTED_CODE: AtomicBool = AtomicBool::new(false);

pub(crate) struct Checker(&'static Check);

impl Checker {
    /// Must come before the simulator allocates anything.
    pub(crate) fn start(path: &Path) -> Result<Self> {
        let check = journal::start(path)
            .map_err(|error| Error::new(format!("cannot write {}: {error}", path.display())))?;
        Ok(Self(CHECK.get_or_init(|| check)))
    }
}

fn save(findings: Vec<Finding>) -> Result<()> {
    journal::append(&findings)
        .map_err(|error| Error::new(format!("cannot save the checker's findings: {error}")))
}

/// The simulator's checker, once a checked program has first used a device.
#[inline]
pub fn active_check() -> Option<&'static Check> {
    CHECK.get().copied()
}

/// Saves what the checker has found since the last call.
pub fn save_findings() -> Result<()> {
    save(journal::active().map(Check::take_findings).unwrap_or_default())
}

/// Notes that some of the program reports its accesses.
pub fn note_instrumented_code() {
    HAS_INSTRUMENTED_CODE.store(true, Relaxed);
}

/// # Safety
/// `site` must be null or static, like the sites that it leads to.
pub unsafe fn stack_of(site: *const Site) -> Vec<SourceLine> {
    // SAFETY: the caller vouches for the chain and its strings.
    unsafe {
        let sites = std::iter::successors(site.as_ref(), |site| site.caller.as_ref());
        let lines = sites.map(|&Site { file, line, column, .. }| SourceLine {
            file: CStr::from_ptr(file).to_string_lossy().into_owned(),
            line,
            column,
        });
        lines.collect()
    }
}

pub(crate) fn source_line(location: Location<'_>) -> Option<SourceLine> {
    let Location::Directive { file, line } = location else { return None };
    Some(SourceLine { file: file.to_string_lossy().into_owned(), line, column: 0 })
}

fn on_device(mapping: &Mapping, host: &Range<usize>) -> Range<u64> {
    let inside = mapping.clip(host);
    mapping.translate(inside.start)..mapping.translate(inside.end)
}

fn describe_item(mapping: &Mapping, item: &Item<'_>, location: Location<'_>) -> Description {
    Description {
        range: on_device(mapping, &item.range()),
        name: crate::fortran_arrays::name_of(item),
        directive: source_line(location),
        map_type: match (item.modifiers.to, item.modifiers.from) {
            (true, true) => "tofrom",
            (true, false) => "to",
            (false, true) => "from",
            (false, false) => "alloc",
        },
        is_implicit: item.modifiers.implicit,
        shape: crate::fortran_arrays::shape_of(item),
        ..Description::default()
    }
}

impl Observer for Checker {
    fn mapped(
        &self,
        device: &Device,
        mapping: &Mapping,
        items: &[Item<'_>],
        location: Location<'_>,
    ) {
        let described =
            items.iter().take(MOST_PARTS).map(|item| describe_item(mapping, item, location));
        let mut parts: Vec<_> = described.collect();
        if parts.is_empty() {
            let (range, name) = (on_device(mapping, &mapping.host), mapping.name.clone());
            let is_global = matches!(mapping.lifetime, crate::data::Lifetime::Global);
            let shape =
                crate::fortran_arrays::shape_of_global(mapping.host.start).filter(|_| is_global);
            parts.push(Description { range, name, shape, ..Description::default() });
        }
        let backing = match mapping.lifetime {
            crate::data::Lifetime::Counted { .. } => Backing::Fresh,
            crate::data::Lifetime::Global => Backing::Initialised,
            crate::data::Lifetime::Associated => Backing::Supplied,
        };
        if HAS_INSTRUMENTED_CODE.load(Relaxed) {
            self.0.expect_unseen_writes();
        }
        self.0.mapping_began(device.number(), &mapping.host, mapping.device);
        self.0.mapped(mapping.host.clone(), mapping.device, parts, backing);
    }

    fn unmapping(&self, _: &Device, mapping: &Mapping, location: Location<'_>) {
        self.0.mapping_ended(mapping.device, source_line(location));
        self.0.unmapped(mapping.host.clone(), mapping.device, source_line(location));
    }

    fn before_copy(&self, copy: &Copying<'_>) -> Result<()> {
        let &Copying { device, transfer, location, .. } = copy;
        self.0.expect_copy();
        device.note_copy(transfer, location);
        Ok(())
    }

    fn after_copy(&self, copy: &Copying<'_>) -> Result<()> {
        let &Copying { transfer, location, .. } = copy;
        self.copied_by_kernel(transfer, location)
    }

    fn copied_by_kernel(&self, transfer: &Transfer<'_>, location: Location<'_>) -> Result<()> {
        let to_device = transfer.direction == Direction::ToDevice;
        self.0.copied(transfer.host.clone(), transfer.device, to_device, source_line(location));
        save_findings()
    }

    fn before_launch(&self, device: &Device, _: &Stream, launch: &Launch<'_>) -> Result<()> {
        let directive = source_line(launch.location);
        let mut list = Vec::new();
        for (argument, &parameter) in launch.arguments.iter().zip(launch.parameters) {
            let name = argument.name.to_string_lossy().into_owned();
            let unmapped_storage = match argument.passing {
                Passing::Copy => Some(parameter..parameter + argument.size as u64),
                Passing::DevicePointer | Passing::Pointer => device.allocation_holding(parameter),
                _ => None,
            };
            if let Some(range) = unmapped_storage {
                let (name, directive) = (name.clone(), directive.clone());
                self.0.describe(Description { range, name, directive, ..Description::default() });
            }
            list.push(Argument {
                name,
                parameter,
                variable: argument.address..argument.address + argument.size,
                is_pointer: matches!(
                    argument.passing,
                    Passing::Pointer | Passing::DevicePointer | Passing::DeviceAddress
                ),
                is_implicit_copy: matches!(argument.passing, Passing::Value | Passing::Copy)
                    && argument.modifiers.implicit,
            });
        }
        self.0.set_arguments(Arguments { directive, list });
        Ok(())
    }

    fn after_launch(&self, _: &Device, _: &Stream, _: &Launch<'_>) -> Result<()> {
        save_findings()
    }

    fn finish(&self, devices: &[&Device], has_failed: bool) -> Result<()> {
        // A program that was stopped has had no chance to read its results or release its data.
        if !has_failed {
            self.0.finish();
            for device in devices {
                device.for_each_mapping(|mapping| {
                    if mapping.is_counted() {
                        self.0.never_released(mapping.device);
                    }
                });
            }
        }
        save_findings()?;
        save(Vec::from_iter((!HAS_INSTRUMENTED_CODE.load(Relaxed)).then(missing_checks)))
    }
}

fn missing_checks() -> Finding {
    Finding {
        kind: Kind::ChecksMissing,
        message:
            "the program was not built for checking, so stale data, races between tasks, writes \
                  to firstprivate scalars and accesses outside local arrays go unseen"
                .to_owned(),
        variable: None,
        places: Vec::new(),
        help: "compile and link it with -fwarpline-check".to_owned(),
    }
}
