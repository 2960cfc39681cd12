//! Explains the fault that stopped a kernel: which variable the address belongs to, and why it is bad.

use super::host::{self, Arguments};
use super::wording::{self, Subject, bytes, source_place, thread_place, verb};
use super::{Check, Description, Finding, Kind, Language, Place};
use crate::address::{self, HOST_ADDRESSES, SHARED_WINDOW, Window, window_of};
use crate::execute::{Direction, Launch};
use crate::fault::{FaultKind, KernelFault};
use crate::memory::Slot;

pub fn explain(
    check: &Check,
    launch: &Launch,
    fault: &KernelFault,
    arguments: &Arguments,
) -> Finding {
    let language = check.language_of(launch.program);
    let here = |doing: &str| thread_place(language, &fault.place, doing);
    let with_others = |doing: &str| {
        let others =
            fault.others.iter().map(|(_, place)| thread_place(language, place, "waits here"));
        [here(doing)].into_iter().chain(others).collect()
    };
    let general = |kind, places, help: &str| Finding {
        kind,
        message: fault.message.clone(),
        variable: None,
        places,
        help: help.to_owned(),
    };
    match fault.kind {
        FaultKind::BadAddress { address, size, direction } => {
            let doing = format!("{} {} here", verb(direction), bytes(size.into()));
            bad_address(check, launch, address, (size, direction), here(&doing), arguments)
                .unwrap_or_else(|| {
                    general(
                        Kind::InvalidAddress,
                        vec![here(&doing)],
                        "check where this pointer gets its value",
                    )
                })
        }
        FaultKind::OutsideVariable { offset, size, limit } => {
            let description = Description::of_symbol(&fault.message, 0..limit);
            outside(language, &Subject::described(&description, offset), size, "accesses", here(""))
        }
        FaultKind::Misaligned => general(
            Kind::InvalidAddress,
            vec![here("does it here")],
            "a GPU needs each value aligned to its size: copy it with `memcpy`",
        ),
        FaultKind::BadJump => {
            let help = "a function pointer must be taken on the device, or its function declared `indirect`";
            general(Kind::InvalidAddress, vec![here("calls it here")], help)
        }
        FaultKind::BadFree => general(
            Kind::InvalidAddress,
            vec![here("frees it here")],
            "free each block from `malloc` once",
        ),
        FaultKind::DivergentBarrier => {
            wording::divergent_barrier(language, fault.message.clone(), with_others("waits here"))
        }
        FaultKind::Deadlock => {
            let help = "check that each lock is released, and that whatever is waited for is done by a thread that can run";
            general(Kind::Deadlock, with_others("waits here"), help)
        }
        FaultKind::StackOverflow => general(
            Kind::KernelFault,
            vec![here("is here")],
            match language {
                Language::Cuda => "raise the stack of each thread with `cudaDeviceSetLimit`",
                _ => "raise the stack of each thread with WARPLINE_STACK_SIZE",
            },
        ),
        FaultKind::IllegalInstruction | FaultKind::Assertion | FaultKind::Trap => {
            general(Kind::KernelFault, vec![here("stops here")], "")
        }
    }
}

fn bad_address(
    check: &Check,
    launch: &Launch,
    address: u64,
    (size, direction): (u32, Direction),
    place: Place,
    arguments: &Arguments,
) -> Option<Finding> {
    let language = check.language_of(launch.program);
    match (window_of(address), check.addresses.slot_of(address)) {
        (Window::Shared, _) => {
            let slot = address::shared_slot(address.wrapping_sub(SHARED_WINDOW));
            let variable =
                launch.program.shared_variables.get(slot).filter(|variable| variable.size > 0)?;
            let offset = address.wrapping_sub(SHARED_WINDOW + address::shared_start(slot as u32));
            let subject = Subject::shared(&variable.name, variable.size.into(), offset);
            Some(outside(language, &subject, size.into(), verb(direction), place))
        }
        (_, Some(Slot::Live(_))) => {
            let subject = Subject::global(check, address);
            let range = &subject.description.range;
            let is_inside =
                range.contains(&address) && range.contains(&(address + u64::from(size) - 1));
            (!is_inside).then(|| outside(language, &subject, size.into(), verb(direction), place))
        }
        (_, Some(Slot::Freed { names, .. })) => Some(use_after_unmap(
            &Subject::global(check, address),
            place,
            names.and_then(|names| names.unmapped_at),
        )),
        _ if let Some(subject) = check.shared_near(address) => {
            Some(outside(language, &subject, size.into(), verb(direction), place))
        }
        _ if HOST_ADDRESSES.contains(&address) && language == Language::Cuda => {
            let message = format!("the kernel uses the host address {address:#x}");
            let help = "pass it memory from `cudaMalloc`, or managed or pinned memory that has not been freed";
            Some(Finding {
                places: vec![place],
                ..Finding::general(Kind::HostPointer, message, help)
            })
        }
        _ if HOST_ADDRESSES.contains(&address) => {
            Some(host_pointer(check, address, place, arguments))
        }
        _ => None,
    }
}

fn outside(
    language: Language,
    subject: &Subject,
    size: u64,
    verb: &str,
    mut place: Place,
) -> Finding {
    let Description { range, map_type, name, .. } = &subject.description;
    let (length, offset) = (range.end - range.start, subject.offset as i64);
    let position = match offset {
        ..0 => format!("{} before the start", bytes(offset.unsigned_abs())),
        _ if subject.offset < length => "across the end".to_owned(),
        _ if subject.offset == length => "just past the end".to_owned(),
        _ => format!("{} past the end", bytes(subject.offset - length)),
    };
    let who = place.thread.map(|thread| wording::who(language, thread)).unwrap_or_default();
    place.label = format!("{who} {verb} {} at offset {offset}, {position}", bytes(size));
    let array = subject.description.shape.as_ref().filter(|it| !it.dimensions.is_empty());
    if let Some((element, shape)) = subject.element().zip(array) {
        place.label =
            format!("{who} {verb} {element}, in an array with the bounds ({})", shape.bounds());
    }
    let (message, help) = match *map_type {
        "" => (
            format!("an access is outside {}, which has {}", subject.title(), bytes(length)),
            language.either("check the index, or make it larger", "check the index").to_owned(),
        ),
        _ => (
            format!(
                "an access to {} is outside its mapped section `{name}`, which has {}",
                subject.title(),
                bytes(length)
            ),
            "check the index, or map all that is used: a section is `[first:length]`, in elements"
                .to_owned(),
        ),
    };
    subject.finding(Kind::OutOfBounds, message, [Some(place)], help)
}

fn use_after_unmap(
    subject: &Subject,
    place: Place,
    unmapped_at: Option<crate::SourceLine>,
) -> Finding {
    let (title, item) = (subject.title(), subject.item());
    let (message, help) = match subject.description.map_type {
        "" => (
            format!("the device uses {title} after it was freed"),
            "free it after its last use".to_owned(),
        ),
        _ => (
            format!("the device uses {title} after it was unmapped"),
            format!("keep it mapped until its last use, or map it again with `map({item})`"),
        ),
    };
    // A region's end has the line of its start.
    let unmapped_at = unmapped_at.filter(|at| subject.description.directive.as_ref() != Some(at));
    subject.finding(
        Kind::UseAfterUnmap,
        message,
        [Some(place), source_place(unmapped_at, "it was unmapped here")],
        help,
    )
}

fn host_pointer(check: &Check, address: u64, place: Place, arguments: &Arguments) -> Finding {
    let source = check.source_of_pointer(address, arguments);
    let region = source_place(arguments.directive.clone(), "in this target region");
    let target = check.mapping_of(address);
    if let Some((subject, unmapped_at @ Some(_))) = target {
        let mut finding = use_after_unmap(&subject, place, unmapped_at);
        // The variable may reach the same storage under another name.
        if let Some(host::PointerSource::Argument(name)) = source
            && finding.variable.as_ref() != Some(&name)
        {
            finding.message = format!(
                "the device uses `{name}`, which points at {}, after that was unmapped",
                subject.title()
            );
            finding.variable = Some(name);
        }
        return finding;
    }
    let kind = Kind::HostPointer;
    match (source, target) {
        (Some(host::PointerSource::Argument(name)), _) => Finding {
            kind,
            message: format!("`{name}` is a host pointer, and what it points at is not mapped"),
            places: [Some(place), region].into_iter().flatten().collect(),
            help: format!(
                "map the data with an array section, such as `map(tofrom: {name}[0:length])`"
            ),
            variable: Some(name),
        },
        (Some(host::PointerSource::Stored(holder)), _) if holder.narrowed().is_descriptor() => {
            let pointer = holder.narrowed();
            let message = format!("{} leads to host memory", pointer.title());
            let help = format!(
                "mapping a pointer does not map its target: name the pointer itself, with `map(to: {})`",
                pointer.item()
            );
            Finding {
                variable: pointer.variable(),
                ..holder.finding(kind, message, [Some(place)], help)
            }
        }
        (Some(host::PointerSource::Stored(holder)), target) => {
            let (title, offset) = (holder.title(), holder.offset);
            let message = match holder.description.range.end - holder.description.range.start {
                8 => format!("{title} holds a host pointer"),
                _ => format!("the pointer at offset {offset} of {title} is a host pointer"),
            };
            let help = match &target {
                Some((data, _)) => format!(
                    "{} is on the device, but this pointer to it was not attached: map the data through the pointer, as in `map(s.member[0:length])`",
                    data.title()
                ),
                None => "mapping a pointer does not map what it points at: add an array section, as in `map(s.member[0:length])` or `map(rows[i][0:length])`".to_owned(),
            };
            holder.finding(kind, message, [Some(place)], help)
        }
        (None, _) => Finding {
            kind,
            message: format!("the device uses the host address {address:#x}"),
            variable: None,
            places: [Some(place), region].into_iter().flatten().collect(),
            help: "map the data that the pointer points at, with an array section".to_owned(),
        },
    }
}
