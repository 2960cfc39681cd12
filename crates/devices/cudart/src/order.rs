//! Tells the checker what streams and events put in order. The work itself is done at once.

use std::collections::BTreeMap;
use std::sync::{LazyLock, Mutex};

use warpline_sim::check::tasks::Past;
use warpline_sim::check::{Language, callers};

use crate::device::{self, Handle};
use crate::memory::{self, is_on_device};
use crate::{check, lock};

const NON_BLOCKING: u32 = 1;

/// What the work so far of a device's streams follows.
#[derive(Default)]
struct Streams {
    /// That of the default stream, of those that it is in order with, and of all.
    default: Past,
    blocking: Past,
    all: Past,
}

#[derive(Default)]
struct Order {
    devices: BTreeMap<usize, Streams>,
    /// The streams that the program has made, and its events.
    handles: BTreeMap<Handle, Past>,
    /// What all later work follows.
    floor: Past,
}

static ORDER: LazyLock<Mutex<Order>> = LazyLock::new(Mutex::default);

/// Runs `work` on what a stream's next work follows, which is then what the work after that does.
fn with_stream<T>(stream: Handle, work: impl FnOnce(&mut Past) -> T) -> T {
    let queue = device::queue(stream).ok();
    let (number, flags) = queue.map_or((device::CURRENT.get(), 0), |it| (it.device, it.flags));
    let is_blocking = flags & NON_BLOCKING == 0;
    let mut past = Past::default();
    {
        let Order { devices, handles, floor } = &mut *lock(&ORDER);
        let streams = devices.entry(number).or_default();
        let own = if stream.is_created() { handles.get(&stream) } else { Some(&streams.blocking) };
        for each in own.into_iter().chain([&*floor]).chain(is_blocking.then_some(&streams.default))
        {
            past.join(each);
        }
    }
    let result = work(&mut past);
    let Order { devices, handles, .. } = &mut *lock(&ORDER);
    let streams = devices.entry(number).or_default();
    streams.all.join(&past);
    if is_blocking {
        streams.blocking.join(&past);
    }
    let own =
        if stream.is_created() { handles.entry(stream).or_default() } else { &mut streams.default };
    own.join(&past);
    result
}

/// Runs `work` as a stream's.
pub fn queued<T>(stream: Handle, work: impl FnOnce() -> T) -> T {
    let Some(check) = check::active() else { return work() };
    let result = with_stream(stream, |past| check.queued(past, work));
    // OpenMP waits for the streams that it hands out, and does not say so here.
    if stream.is_of_driver() {
        stream_awaited(stream);
    }
    result
}

/// A call copies bytes, or with no source fills them.
pub fn transferred(to: u64, from: Option<u64>, size: usize, stream: Handle) {
    let Some(check) = check::active() else { return };
    let is_pageable = |address: u64| !is_on_device(address) && memory::holding(address).is_none();
    let range = |start: u64| start..start.saturating_add(size as u64);
    // Pageable memory is read before the call returns.
    let (mut read, mut written) =
        (from.filter(|&it| !is_pageable(it)).map(range).into_iter(), [range(to)].into_iter());
    queued(stream, || {
        check.transferred(Language::Cuda, [&mut read, &mut written], &|| vec![callers()])
    });
    let on_device = [Some(to), from].into_iter().flatten().map(is_on_device);
    let waits = match (stream == Handle::WAITING, from) {
        (true, _) => !on_device.clone().all(|it| it),
        (false, Some(_)) => is_pageable(to) || !on_device.clone().any(|it| it),
        (false, None) => false,
    };
    if waits {
        stream_awaited(stream);
    }
    check::save();
}

pub fn stream_awaited(stream: Handle) {
    check::active().inspect(|check| with_stream(stream, |past| check.waited_for(past)));
}

pub fn device_awaited() {
    let all = || lock(&ORDER).devices.entry(device::CURRENT.get()).or_default().all.clone();
    check::active().inspect(|check| check.waited_for(&all()));
}

/// An allocation, or a copy between devices, keeps the work before it from running beside the work after it.
pub fn streams_parted() {
    let Order { devices, floor, .. } = &mut *lock(&ORDER);
    devices.values().for_each(|streams| _ = floor.join(&streams.all));
}

pub fn recorded(event: Handle, stream: Handle) {
    let Some(check) = check::active() else { return };
    let past = with_stream(stream, |past| {
        check.queued(past, || ());
        past.clone()
    });
    lock(&ORDER).handles.insert(event, past);
}

fn past_of(event: Handle) -> Past {
    lock(&ORDER).handles.get(&event).cloned().unwrap_or_default()
}

pub fn event_awaited(event: Handle) {
    check::active().inspect(|check| check.waited_for(&past_of(event)));
}

pub fn event_awaited_by(stream: Handle, event: Handle) {
    check::active().inspect(|_| _ = with_stream(stream, |past| past.join(&past_of(event))));
}

pub fn destroyed(handle: Handle) {
    lock(&ORDER).handles.remove(&handle);
}
