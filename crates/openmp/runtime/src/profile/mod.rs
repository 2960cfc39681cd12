//! The profiler: it watches every copy and launch, and reports by source line when the program ends.

mod estimates;
mod json;
mod record;
mod redundancy;
mod table;

use crate::observer::Copying;
use crate::settings::ProfileSettings;
use crate::{Device, Error, Item, Launch, Location, Mapping, Observer, Result, lock};
use record::{Activity, Record, Span};
use redundancy::{Fingerprint, Redundancy};
use std::collections::HashMap;
use std::path::Path;
use std::sync::Mutex;
use std::time::Instant;
use warpline_cuda::{Event, Stream};

const USUAL_ROWS: usize = 10;

pub(crate) struct Profiler {
    settings: ProfileSettings,
    start: Instant,
    record: Mutex<Record>,
    redundancy: Redundancy,
    /// What each stream is doing, by [`lane`].
    under_way: Mutex<HashMap<Lane, UnderWay>>,
}

/// A device's number and a stream's handle.
type Lane = (usize, usize);

fn lane(device: &Device, stream: &Stream) -> Lane {
    (device.number(), stream.raw_handle().addr())
}

struct UnderWay {
    began: Instant,
    /// For a copy, what its destination held.
    overwritten: Option<Fingerprint>,
    /// For a launch, the points before and after it.
    events: Vec<Event>,
}

impl Profiler {
    pub(crate) fn new(settings: ProfileSettings, device_name: String, is_simulated: bool) -> Self {
        if is_simulated {
            warpline_sim::enable_counters();
        }
        Self {
            settings,
            start: Instant::now(),
            record: Mutex::new(Record { device_name, is_simulated, ..Record::default() }),
            redundancy: Redundancy::default(),
            under_way: Mutex::default(),
        }
    }

    fn begin(&self, lane: Lane, overwritten: Option<Fingerprint>, events: Vec<Event>) {
        lock(&self.under_way).insert(lane, UnderWay { began: Instant::now(), overwritten, events });
    }
}

impl Observer for Profiler {
    fn mapped(&self, device: &Device, mapping: &Mapping, _: &[Item<'_>], _: Location<'_>) {
        self.redundancy.mapped(device, mapping);
    }

    fn unmapping(&self, device: &Device, mapping: &Mapping, _: Location<'_>) {
        self.redundancy.unmapping(device, mapping);
    }

    fn before_copy(&self, copy: &Copying<'_>) -> Result<()> {
        let &Copying { device, stream, transfer, .. } = copy;
        let overwritten = self.redundancy.before(device, stream, transfer)?;
        self.begin(lane(device, stream), overwritten, Vec::new());
        Ok(())
    }

    fn after_copy(&self, copy: &Copying<'_>) -> Result<()> {
        let &Copying { device, stream, transfer, location } = copy;
        let lane = lane(device, stream);
        let Some(copy) = lock(&self.under_way).remove(&lane) else { return Ok(()) };
        let duration = copy.began.elapsed();
        let activity = Activity::Copy {
            direction: transfer.direction,
            name: transfer.name.to_string_lossy().into_owned(),
            bytes: transfer.host.len(),
            is_redundant: copy.overwritten == Some(redundancy::after(stream, transfer)?),
        };
        let span = Span { lane, start: copy.began - self.start, duration };
        lock(&self.record).add(location, span, activity);
        Ok(())
    }

    fn before_launch(&self, device: &Device, stream: &Stream, launch: &Launch<'_>) -> Result<()> {
        self.redundancy.launching(device);
        let (mut record, origin) = (lock(&self.record), launch.location.into());
        // The simulator counts by kernel, and this one may have run for another caller so far.
        if record.kernels.get(launch.kernel) != Some(&origin) {
            warpline_sim::take_counters()
                .into_iter()
                .for_each(|counters| record.add_counts(counters));
            record.kernels.insert(launch.kernel.to_owned(), origin);
        }
        drop(record);
        self.begin(lane(device, stream), None, vec![stream.record_event()?]);
        Ok(())
    }

    fn launch_queued(&self, device: &Device, stream: &Stream, _: &Launch<'_>) -> Result<()> {
        let end = stream.record_event()?;
        if let Some(launch) = lock(&self.under_way).get_mut(&lane(device, stream)) {
            launch.events.push(end);
        }
        Ok(())
    }

    fn after_launch(&self, device: &Device, stream: &Stream, launch: &Launch<'_>) -> Result<()> {
        let lane = lane(device, stream);
        let Some(UnderWay { began, events, .. }) = lock(&self.under_way).remove(&lane) else {
            return Ok(());
        };
        let [before, after] = &events[..] else { return Ok(()) };
        let span = Span { lane, start: began - self.start, duration: after.time_since(before)? };
        let activity = Activity::Launch { shape: launch.shape };
        let mut record = lock(&self.record);
        record.multiprocessors = device.capacity.multiprocessors;
        record.add(launch.location, span, activity);
        Ok(())
    }

    fn finish(&self, _: &[&Device], _: bool) -> Result<()> {
        let mut record = lock(&self.record);
        warpline_sim::take_counters().into_iter().for_each(|counters| record.add_counts(counters));
        if self.settings.prints_table {
            eprint!("{}", table::render(&record, self.settings.rows.unwrap_or(USUAL_ROWS)));
        }
        if let Some(path) = &self.settings.json {
            save(path, &json::report(&record))?;
        }
        if let Some(path) = &self.settings.timeline {
            save(path, &json::timeline(&record))?;
        }
        Ok(())
    }
}

/// Writes a whole file or none of it, unless the path is a device or a link, such as `/dev/stdout`.
fn save(path: &Path, text: &str) -> Result<()> {
    let written = if path.symlink_metadata().is_ok_and(|existing| !existing.is_file()) {
        std::fs::write(path, text)
    } else {
        let partial = path.with_added_extension(format!("{}.partial", std::process::id()));
        let written = std::fs::write(&partial, text).and_then(|()| std::fs::rename(&partial, path));
        written.inspect_err(|_| drop(std::fs::remove_file(&partial)))
    };
    written.map_err(|error| Error::new(format!("cannot write {}: {error}", path.display())))
}
