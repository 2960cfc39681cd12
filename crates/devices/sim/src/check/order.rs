//! Happens-before among the threads of one launch, as the PTX memory model defines it.
//!
//! A vector clock for each of millions of threads is out of the question, so order is kept in three
//! cheaper forms. Each team has a clock that stamps its accesses and advances when it synchronises.
//!
//! 1. A barrier of the whole team orders everything stamped before it: one number for the team.
//! 2. Partial and warp barriers give a thread a short list of lanes whose past it has seen.
//! 3. A release logs, under its location, what the releasing thread had seen of its own team. A
//!    thread remembers only when it last acquired each location, directly or through others.
//!
//! Where this errs, it finds order that is not there, so it can miss a race but not invent one:
//! an acquire sees all earlier releases of its location, and every fence both releases and acquires.

use std::collections::HashMap;
use std::hash::{BuildHasherDefault, Hasher};
use std::rc::Rc;

use crate::program::{Ordering, Scope};
use crate::registers::{ALL_LANES, Lanes, WARP_SIZE, each_lane};

/// Hashes the integers that the checker's tables are keyed by, quickly.
#[derive(Default)]
pub struct IntegerHasher(u64);

impl Hasher for IntegerHasher {
    fn write(&mut self, bytes: &[u8]) {
        bytes.iter().for_each(|&byte| self.write_u64(byte.into()));
    }

    fn write_u64(&mut self, value: u64) {
        self.0 = (self.0 ^ value).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(26);
    }

    fn finish(&self) -> u64 {
        self.0
    }
}

pub type IntegerMap<K, V> = HashMap<K, V, BuildHasherDefault<IntegerHasher>>;

/// A reading of one team's clock.
pub type Stamp = u64;
/// A count of the launch's synchronising instructions.
type Time = u64;
/// The number of a place in memory, together with the scope at which it is released.
type Location = u64;
/// When each location was last acquired, sorted by location.
type Acquired = Rc<Vec<(Location, Time)>>;

/// The accesses of some lanes of one warp that are stamped before `until`.
#[derive(Clone, Copy)]
struct Cover {
    warp: usize,
    lanes: Lanes,
    until: Stamp,
}

impl Cover {
    fn holds(&self, thread: usize, stamp: Stamp) -> bool {
        self.warp == thread / WARP_SIZE
            && self.lanes >> (thread % WARP_SIZE) & 1 != 0
            && stamp < self.until
    }

    fn includes(&self, other: &Cover) -> bool {
        self.warp == other.warp && other.lanes & !self.lanes == 0 && self.until >= other.until
    }
}

/// What a thread has seen, besides its own past and its team's last whole barrier.
#[derive(Clone, Default)]
struct Seen {
    mates: Vec<Cover>,
    acquired: Acquired,
}

fn merge(into: &mut Acquired, other: &Acquired) {
    if into.is_empty() {
        *into = other.clone();
    } else if !Rc::ptr_eq(into, other) {
        other.iter().for_each(|&(location, time)| raise(into, location, time));
    }
}

fn raise(acquired: &mut Acquired, location: Location, time: Time) {
    match acquired.binary_search_by_key(&location, |&(location, _)| location) {
        Ok(index) if acquired[index].1 >= time => {}
        Ok(index) => Rc::make_mut(acquired)[index].1 = time,
        Err(index) => Rc::make_mut(acquired).insert(index, (location, time)),
    }
}

impl Seen {
    fn add(&mut self, cover: Cover) {
        if !self.mates.iter().any(|known| known.includes(&cover)) {
            self.mates.retain(|known| !cover.includes(known));
            self.mates.push(cover);
        }
    }

    fn join(&mut self, other: &Seen) {
        other.mates.iter().for_each(|&cover| self.add(cover));
        merge(&mut self.acquired, &other.acquired);
    }
}

/// What a thread had seen at a fence, and so releases by any later strong write.
#[derive(Clone)]
struct Fenced {
    until: Stamp,
    barrier: Stamp,
    seen: Rc<Seen>,
}

/// A strong read, which a later fence of at least `scope` makes an acquire.
#[derive(Clone)]
struct Observed {
    scope: Scope,
    location: Location,
    time: Time,
    inherited: Acquired,
}

#[derive(Clone, Default)]
struct ThreadOrder {
    seen: Rc<Seen>,
    /// The last fence of at least each scope.
    fences: [Option<Fenced>; 2],
    observed: Vec<Observed>,
}

impl ThreadOrder {
    fn acquire(&mut self, scope: Scope) {
        for read in self.observed.extract_if(.., |read| read.scope <= scope) {
            let acquired = &mut Rc::make_mut(&mut self.seen).acquired;
            merge(acquired, &read.inherited);
            raise(acquired, read.location, read.time);
        }
    }
}

/// The order within one resident team.
#[derive(Default)]
pub struct TeamOrder {
    pub number: u64,
    pub clock: Stamp,
    /// Everything that the team stamped before this is ordered before all that it does now.
    pub barrier: Stamp,
    /// Empty until a thread synchronises other than by a whole barrier.
    threads: Vec<ThreadOrder>,
    thread_count: usize,
    /// For each barrier, what the warps that arrived without waiting had seen.
    arrived: IntegerMap<u64, Seen>,
}

impl TeamOrder {
    pub fn new(number: u64, warps: usize) -> TeamOrder {
        TeamOrder { number, thread_count: warps * WARP_SIZE, ..TeamOrder::default() }
    }

    fn thread(&mut self, thread: usize) -> &mut ThreadOrder {
        if self.threads.is_empty() {
            self.threads = vec![ThreadOrder::default(); self.thread_count];
        }
        &mut self.threads[thread]
    }

    pub fn tick(&mut self) -> Stamp {
        self.clock += 1;
        self.clock
    }

    pub fn whole_barrier(&mut self) {
        self.barrier = self.tick();
        let mut acquired = Acquired::default();
        let mut previous: Option<&Rc<Seen>> = None;
        for thread in &self.threads {
            if previous.replace(&thread.seen).is_none_or(|last| !Rc::ptr_eq(last, &thread.seen)) {
                merge(&mut acquired, &thread.seen.acquired);
            }
        }
        if !self.threads.is_empty() {
            let seen = Rc::new(Seen { mates: Vec::new(), acquired });
            self.threads.iter_mut().for_each(|thread| thread.seen = seen.clone());
        }
    }

    /// Adds to `seen` all that some lanes have done and seen.
    fn gather(&mut self, seen: &mut Seen, warp: usize, lanes: Lanes) {
        seen.add(Cover { warp, lanes, until: self.tick() });
        let mut previous: Option<Rc<Seen>> = None;
        for lane in each_lane(lanes) {
            let own = &self.thread(warp * WARP_SIZE + lane).seen;
            if previous.as_ref().is_none_or(|last| !Rc::ptr_eq(last, own)) {
                seen.join(own);
                previous = Some(own.clone());
            }
        }
    }

    /// Orders groups of lanes among themselves, and after whatever `seen` holds.
    fn meet(&mut self, mut seen: Seen, groups: &[(usize, Lanes)]) {
        groups.iter().for_each(|&(warp, lanes)| self.gather(&mut seen, warp, lanes));
        let seen = Rc::new(seen);
        for &(warp, lanes) in groups {
            each_lane(lanes)
                .for_each(|lane| self.thread(warp * WARP_SIZE + lane).seen = seen.clone());
        }
    }

    pub fn warp_barrier(&mut self, warp: usize, lanes: Lanes) {
        self.meet(Seen::default(), &[(warp, lanes)]);
    }

    pub fn arrive(&mut self, barrier: usize, warp: usize) {
        let mut seen = self.arrived.remove(&(barrier as u64)).unwrap_or_default();
        self.gather(&mut seen, warp, ALL_LANES);
        self.arrived.insert(barrier as u64, seen);
    }

    /// Ends a barrier at which only these warps waited.
    pub fn partial_barrier(&mut self, barrier: usize, warps: impl Iterator<Item = usize>) {
        let seen = self.arrived.remove(&(barrier as u64)).unwrap_or_default();
        self.meet(seen, &warps.map(|warp| (warp, ALL_LANES)).collect::<Vec<_>>());
    }

    pub fn fence(&mut self, warp: usize, lanes: Lanes, scope: Scope) {
        let (until, barrier) = (self.tick(), self.barrier);
        for lane in each_lane(lanes) {
            let thread = self.thread(warp * WARP_SIZE + lane);
            thread.acquire(scope);
            thread.fences[..=scope as usize].fill(Some(Fenced {
                until,
                barrier,
                seen: thread.seen.clone(),
            }));
        }
    }
}

/// What one team has released to one location, in the order of time.
#[derive(Default)]
struct Releases {
    barriers: Vec<(Stamp, Time)>,
    /// Each with the team's clock at the release.
    lanes: Vec<(Cover, Stamp, Time)>,
}

impl Releases {
    fn add(&mut self, cover: Cover, clock: Stamp, time: Time) {
        match self.lanes.last_mut() {
            Some((last, ..)) if last.includes(&cover) => {}
            Some((last, _, at))
                if (last.warp, last.until, *at) == (cover.warp, cover.until, time) =>
            {
                last.lanes |= cover.lanes;
            }
            _ => self.lanes.push((cover, clock, time)),
        }
    }

    fn cover_by(&self, time: Time, thread: usize, stamp: Stamp) -> bool {
        let barrier =
            self.barriers.get(self.barriers.partition_point(|&(until, _)| until <= stamp));
        let later = &self.lanes[self.lanes.partition_point(|&(_, clock, _)| clock <= stamp)..];
        barrier.is_some_and(|&(_, at)| at <= time)
            || later
                .iter()
                .take_while(|&&(.., at)| at <= time)
                .any(|(cover, ..)| cover.holds(thread, stamp))
    }
}

/// The order between teams.
#[derive(Default)]
pub struct GridOrder {
    time: Time,
    /// By address and by team, or `u64::MAX` for the device: the number, and what releasers acquired.
    locations: IntegerMap<(u64, u64), (Location, Acquired)>,
    releases: IntegerMap<u64, IntegerMap<Location, Releases>>,
}

/// The scopes from `Team` up to `widest`, each with the key of those who share it.
fn scopes(team: u64, widest: Scope) -> impl Iterator<Item = (Scope, u64)> {
    [(Scope::Team, team), (Scope::Device, u64::MAX)]
        .into_iter()
        .filter(move |&(scope, _)| scope <= widest)
}

impl GridOrder {
    /// Starts a strong access of a warp. Returns whether it can have any bearing on order.
    pub fn begin(&mut self, team: &mut TeamOrder, ordering: Ordering) -> bool {
        self.time += 1;
        if ordering.releases {
            team.tick();
        }
        ordering.releases || !team.threads.is_empty() || !self.locations.is_empty()
    }

    pub fn strong_read(
        &mut self,
        team: &mut TeamOrder,
        thread: usize,
        address: u64,
        ordering: Ordering,
    ) {
        let widest = ordering.scope.unwrap_or(Scope::Team);
        for (scope, key) in scopes(team.number, widest) {
            let Some((location, inherited)) = self.locations.get(&(address, key)) else { continue };
            let reader = team.thread(thread);
            let read = Observed {
                scope,
                location: *location,
                time: self.time,
                inherited: inherited.clone(),
            };
            match reader
                .observed
                .iter_mut()
                .rev()
                .take(8)
                .find(|earlier| earlier.location == *location)
            {
                Some(earlier) => *earlier = read,
                None => reader.observed.push(read),
            }
            if ordering.acquires {
                reader.acquire(widest);
            }
        }
    }

    pub fn strong_write(
        &mut self,
        team: &mut TeamOrder,
        thread: usize,
        address: u64,
        ordering: Ordering,
    ) {
        if team.threads.is_empty() && !ordering.releases {
            return;
        }
        let (until, barrier) = (team.clock, team.barrier);
        for (scope, key) in scopes(team.number, ordering.scope.unwrap_or(Scope::Team)) {
            let writer = team.thread(thread);
            let fenced = match &writer.fences[scope as usize] {
                _ if ordering.releases => Fenced { until, barrier, seen: writer.seen.clone() },
                Some(fenced) => fenced.clone(),
                None => continue,
            };
            let count = self.locations.len() as Location;
            let (location, inherited) =
                self.locations.entry((address, key)).or_insert((count, Rc::default()));
            merge(inherited, &fenced.seen.acquired);
            let releases =
                self.releases.entry(team.number).or_default().entry(*location).or_default();
            if fenced.barrier > releases.barriers.last().map_or(0, |&(until, _)| until) {
                releases.barriers.push((fenced.barrier, self.time));
            }
            let own = Cover {
                warp: thread / WARP_SIZE,
                lanes: 1 << (thread % WARP_SIZE),
                until: fenced.until,
            };
            for &cover in fenced.seen.mates.iter().chain([&own]) {
                releases.add(cover, team.clock, self.time);
            }
        }
    }

    /// Whether an earlier access happens before what `thread` of `team` does now.
    pub fn is_before(
        &self,
        (other_team, other, stamp): (u64, usize, Stamp),
        team: &TeamOrder,
        thread: usize,
    ) -> bool {
        let is_mate = other_team == team.number;
        if is_mate && (other == thread || stamp < team.barrier) {
            return true;
        }
        let Some(ThreadOrder { seen, .. }) = team.threads.get(thread) else { return false };
        if is_mate && seen.mates.iter().any(|cover| cover.holds(other, stamp)) {
            return true;
        }
        let Some(released) = self.releases.get(&other_team) else { return false };
        if released.len() < seen.acquired.len() {
            return released.iter().any(|(location, releases)| {
                let found = seen.acquired.binary_search_by_key(location, |&(location, _)| location);
                found.is_ok_and(|index| releases.cover_by(seen.acquired[index].1, other, stamp))
            });
        }
        seen.acquired.iter().any(|(location, time)| {
            released.get(location).is_some_and(|releases| releases.cover_by(*time, other, stamp))
        })
    }
}
