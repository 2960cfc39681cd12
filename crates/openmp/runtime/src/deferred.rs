//! `nowait` directives, queued on the device before those that they depend on have ended.
//!
//! Each is also a task of the host's, which runs when its dependences are met and calls [`Job::finish`].
//! So whatever waits for tasks sees the directive's effects, and starting early is only ever a gain:
//! a job starts as soon as all that it depends on have, behind them on their stream or their events.
//! One that cannot be queued without a wait is carried out by its task, and holds back its successors.

use crate::device::BorrowedQueue;
use crate::launch::{InFlight, Turn};
use crate::{Device, Error, Request, Result, lock};
use std::sync::atomic::Ordering::{Relaxed, Release};
use std::sync::{Arc, Mutex};
use warpline_cuda::Event;

/// How many streams of a device may have jobs on them. Others wait for their tasks.
const MOST_LANES: usize = 16;

pub struct Job<'d> {
    device: &'d Device,
    /// Gives the request what earlier directives may still change.
    complete_request: fn(&mut Request, &Device),
    state: Mutex<State<'d>>,
}

struct State<'d> {
    progress: Progress<'d>,
    /// Taken when the job's task runs.
    work: Option<Box<Work<'d>>>,
    successors: Vec<Arc<Job<'d>>>,
}

struct Work<'d> {
    request: Request,
    in_flight: Option<InFlight<'d>>,
}

enum Progress<'d> {
    /// For these jobs to start.
    Waiting(Vec<Arc<Job<'d>>>),
    /// For its task, or that is carrying it out.
    Blocked,
    Started(Point<'d>),
    Finished,
}

/// The end of a job on its stream.
#[derive(Clone)]
struct Point<'d> {
    lane: Arc<Mutex<Lane<'d>>>,
    position: u64,
    event: Arc<Event>,
    /// Whether it, or a job that it follows, may have yet to write the host's memory.
    owes_host: bool,
}

/// A stream that is borrowed for as long as it has unfinished jobs.
struct Lane<'d> {
    device: &'d Device,
    queue: BorrowedQueue<'d>,
    jobs_given: u64,
}

impl<'d> Lane<'d> {
    fn open(device: &'d Device) -> Result<Option<Self>> {
        let one_more = |count| (count < MOST_LANES).then_some(count + 1);
        if device.lanes.fetch_update(Relaxed, Relaxed, one_more).is_err() {
            return Ok(None);
        }
        Ok(Some(Self { device, queue: device.take_queue()?, jobs_given: 0 }))
    }
}

impl Drop for Lane<'_> {
    fn drop(&mut self) {
        self.device.lanes.fetch_sub(1, Relaxed);
    }
}

impl<'d> Job<'d> {
    /// Makes a job, and starts it if it can be. `predecessors` are all that its task depends on, or
    /// `None` if that may be more than jobs.
    ///
    /// # Safety
    /// As for [`Request::execute`], from now until the job is finished.
    pub unsafe fn submit(
        device: &'d Device,
        request: Request,
        complete_request: fn(&mut Request, &Device),
        predecessors: Option<Vec<Arc<Self>>>,
    ) -> Result<Arc<Self>> {
        let progress = predecessors.clone().map_or(Progress::Blocked, Progress::Waiting);
        device.unstarted_jobs.fetch_add(1, Relaxed);
        let work = Some(Box::new(Work { request, in_flight: None }));
        let state = Mutex::new(State { progress, work, successors: Vec::new() });
        let job = Arc::new(Self { device, complete_request, state });
        for predecessor in predecessors.iter().flatten() {
            let mut state = lock(&predecessor.state);
            if !matches!(state.progress, Progress::Finished) {
                state.successors.push(job.clone());
            }
        }
        Self::start_all(vec![job.clone()]).map(|()| job)
    }

    /// Whether it is queued on this device, and not finished.
    pub fn is_running_on(&self, device: &Device) -> bool {
        std::ptr::eq(self.device, device)
            && matches!(lock(&self.state).progress, Progress::Started(_))
    }

    /// Waits until the device has passed it, if it is running. A fault is left for its task to report.
    pub fn await_device(&self) {
        let event = match &lock(&self.state).progress {
            Progress::Started(point) => point.event.clone(),
            _ => return,
        };
        _ = event.synchronize();
    }

    pub fn is_finished(&self) -> bool {
        matches!(lock(&self.state).progress, Progress::Finished)
    }

    /// Does what is left of the directive, and waits for it. All that it depends on must have ended.
    pub fn finish(&self) -> Result<()> {
        let mut state = lock(&self.state);
        let mut released = Vec::new();
        if matches!(state.progress, Progress::Waiting(_) | Progress::Blocked) {
            released = self.start(&mut state, &[])?;
        }
        let Some(mut work) = state.work.take() else { return Ok(()) };
        let point =
            if let Progress::Started(point) = &state.progress { Some(point.clone()) } else { None };
        drop(state);
        Self::start_all(released)?;

        let request = &mut work.request;
        // SAFETY: whoever submitted the job vouched for the request.
        unsafe {
            match work.in_flight.take().zip(point) {
                Some((in_flight, point)) => in_flight.finish(request, &point.event)?,
                None => {
                    (self.complete_request)(request, self.device);
                    request.execute(self.device)?;
                    self.device.unstarted_jobs.fetch_sub(1, Release);
                }
            }
        }
        let mut state = lock(&self.state);
        state.progress = Progress::Finished;
        let released = std::mem::take(&mut state.successors);
        drop(state);
        Self::start_all(released)
    }

    /// Starts those of these jobs that are ready, and in turn those that they release.
    fn start_all(mut jobs: Vec<Arc<Self>>) -> Result<()> {
        while let Some(job) = jobs.pop() {
            let mut state = lock(&job.state);
            if let Some(points) = job.points_to_follow(&state) {
                jobs.extend(job.start(&mut state, &points)?);
            }
        }
        Ok(())
    }

    /// Where its unfinished predecessors end, if they have all started on this device.
    fn points_to_follow(&self, state: &State<'d>) -> Option<Vec<Point<'d>>> {
        let Progress::Waiting(predecessors) = &state.progress else { return None };
        let mut points = Vec::new();
        for job in predecessors.iter().rev() {
            match &lock(&job.state).progress {
                Progress::Finished => {}
                Progress::Started(point) if std::ptr::eq(job.device, self.device) => {
                    points.push(point.clone())
                }
                _ => return None,
            }
        }
        Some(points)
    }

    /// Queues the job behind these points, if that needs no wait. Returns the jobs that it releases.
    fn start(&self, state: &mut State<'d>, points: &[Point<'d>]) -> Result<Vec<Arc<Self>>> {
        let Some(work) = &mut state.work else { return Ok(Vec::new()) };
        state.progress = Progress::Blocked;
        // Behind any other job on a stream, it would wait for work that it does not depend on.
        let continued = points.iter().find_map(|point| {
            let lane = lock(&point.lane);
            (lane.jobs_given == point.position).then_some((&point.lane, lane))
        });
        let opened;
        let (shared, mut lane) = match continued {
            Some(continued) => continued,
            None => {
                let Some(lane) = Lane::open(self.device)? else { return Ok(Vec::new()) };
                opened = Arc::new(Mutex::new(lane));
                (&opened, lock(&opened))
            }
        };
        let elsewhere = points.iter().filter(|point| !Arc::ptr_eq(&point.lane, shared));
        let events: Vec<_> = elsewhere.map(|point| &*point.event).collect();
        let is_host_behind = points.iter().any(|point| point.owes_host);
        (self.complete_request)(&mut work.request, self.device);
        let location = work.request.location;
        let turn = Turn { queue: &mut lane.queue, events: &events, is_host_behind };
        // SAFETY: whoever submitted the job vouched for the request.
        let started = unsafe { work.request.start(self.device, turn) };
        let Some(in_flight) = started.map_err(|error| error.at(location))? else {
            return Ok(Vec::new());
        };
        let event = lane.queue.stream.mark().map_err(|error| Error::from(error).at(location))?;
        lane.jobs_given += 1;
        state.progress = Progress::Started(Point {
            lane: shared.clone(),
            position: lane.jobs_given,
            event: Arc::new(event),
            owes_host: is_host_behind || in_flight.writes_host,
        });
        work.in_flight = Some(in_flight);
        self.device.unstarted_jobs.fetch_sub(1, Release);
        Ok(state.successors.clone())
    }
}
