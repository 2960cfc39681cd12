//! Finds a copy that is longer than the host's object, before it is made.
//!
//! A mapping alone may be longer: `map(alloc:)` on a token allocation is a way to get memory on the device.

use crate::check::{save_findings, source_line, stack_of};
use crate::host_objects::{self, Object};
use crate::observer::Copying;
use crate::{Bytes, Device, Direction, Error, Item, Location, Mapping, Observer, Result, lock};
use std::ops::Range;
use std::sync::Mutex;
use warpline_abi::check::Storage;
use warpline_findings::{Finding, Kind, Place, SourceLine};
use warpline_sim::check::{Description, journal};

/// A list item or a copy that reaches outside its object.
#[derive(Clone)]
struct Overrun {
    range: Range<usize>,
    object: Object,
    name: String,
    directive: Option<SourceLine>,
}

/// Those of the present mappings.
#[derive(Default)]
pub(crate) struct Overruns(Mutex<Vec<Overrun>>);

fn overlap(one: &Range<usize>, other: &Range<usize>) -> bool {
    one.start < other.end && other.start < one.end
}

fn is_outside(range: &Range<usize>, object: &Object) -> bool {
    range.start < object.range.start || range.end > object.range.end
}

impl Overrun {
    /// `base` is the pointer from which the range was reached.
    fn find(
        range: Range<usize>,
        base: usize,
        name: &std::ffi::CStr,
        location: Location<'_>,
    ) -> Option<Self> {
        let by_base = || host_objects::holding(base).filter(|it| overlap(&it.range, &range));
        let object = host_objects::holding(range.start).or_else(by_base)?;
        is_outside(&range, &object).then(|| {
            let (name, directive) = (name.to_string_lossy().into_owned(), source_line(location));
            Overrun { range, object, name, directive }
        })
    }

    fn finding(self, direction: Direction, copier: Option<SourceLine>) -> Finding {
        let Overrun { range, object, name, directive } = self;
        let (size, room) = (Bytes(range.len()), Bytes(object.range.len()));
        let what = match object.storage {
            Storage::Heap => "allocation",
            Storage::Stack => "local variable",
            Storage::Global => "global variable",
        };
        let subject = if directive.is_some() { format!("`{name}`") } else { "the copy".to_owned() };
        let message = match range.start.checked_sub(object.range.start) {
            Some(0) => format!("{subject} has {size}, but the host's {what} has only {room}"),
            Some(offset) => format!(
                "{subject} has {size} from offset {offset}, but the host's {what} has only {room}"
            ),
            None => format!(
                "{subject} starts {} before the host's {what}",
                Bytes(object.range.start - range.start)
            ),
        };
        let effect = match direction {
            Direction::ToDevice => "copying it to the device reads outside that",
            Direction::FromDevice => "copying it back would overwrite other data",
        };
        let place = |stack: Vec<SourceLine>, label: &str| Place {
            stack,
            label: label.to_owned(),
            thread: None,
        };
        let variable = Description { name, ..Description::default() }.variable().to_owned();
        let mut places = match copier == directive {
            true => vec![place(Vec::from_iter(copier), effect)],
            false => vec![
                place(Vec::from_iter(directive.clone()), "it is mapped here"),
                place(Vec::from_iter(copier), effect),
            ],
        };
        // SAFETY: an object's site is null or static.
        let origin = unsafe { stack_of(object.site as *const _) };
        places.extend(
            (!origin.is_empty())
                .then(|| place(origin, &format!("the {what} of {room} is made here"))),
        );
        let help = "check both sizes: a section is `[first:length]` in elements, and `malloc` counts bytes";
        Finding {
            variable: directive.map(|_| variable),
            places,
            ..Finding::general(Kind::HostOverrun, message, help)
        }
    }
}

impl Observer for Overruns {
    fn mapped(&self, _: &Device, _: &Mapping, items: &[Item<'_>], location: Location<'_>) {
        let items = items.iter().filter(|item| item.size > 0);
        let found = items.filter_map(|it| Overrun::find(it.range(), it.base, it.name, location));
        lock(&self.0).extend(found);
    }

    fn unmapping(&self, _: &Device, mapping: &Mapping, _: Location<'_>) {
        lock(&self.0).retain(|known| !overlap(&known.range, &mapping.host));
    }

    fn before_copy(&self, copy: &Copying<'_>) -> Result<()> {
        let &Copying { transfer, location, .. } = copy;
        let host = &transfer.host;
        let is_hit = |it: &&Overrun| overlap(&it.range, host) && is_outside(host, &it.object);
        let known = lock(&self.0).iter().find(is_hit).cloned();
        let overrun =
            known.or_else(|| Overrun::find(host.clone(), host.start, transfer.name, location));
        let Some(check) = journal::active() else { return Ok(()) };
        let is_back = transfer.direction == Direction::FromDevice;
        let finding = match overrun {
            Some(overrun) => Some(overrun.finding(transfer.direction, source_line(location))),
            None if is_back && host_objects::holding(host.start).is_none() => {
                check.copy_to_released(host, source_line(location))
            }
            None => None,
        };
        let Some(finding) = finding else { return Ok(()) };
        check.report(finding);
        save_findings()?;
        match transfer.direction {
            Direction::ToDevice => Ok(()),
            Direction::FromDevice => Err(Error::new(format!(
                "copying `{}` back would overwrite other data, so the program stops",
                transfer.name.to_string_lossy()
            ))),
        }
    }
}
