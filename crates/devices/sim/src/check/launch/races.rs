//! Compares each access with the earlier accesses of its words.

use super::{Checker, Event};
use crate::check::Kind;
use crate::check::shadow::{
    BYTE_BITS, Effect, Fields, Layout, PAGE_WORDS, Record, Shadow, Viewpoint, WORD_SIZE,
};
use crate::check::wording::{self, Distance, Race};
use crate::execute::{Backing, Direction, Pattern, point_of};
use crate::program::Scope;
use crate::registers::{
    ALL_LANES, Lanes, PerLane, WARP_SIZE, each_lane, first_lane, lanes_where, per_lane,
};

pub const WHOLE_WORD: Record = (1 << BYTE_BITS) - 1;

/// One access of a warp, as the shadow sees it.
pub struct Visit {
    pub layout: Layout,
    pub view: Viewpoint,
    /// What to add to an offset to get its address in the shadow.
    base: u64,
    /// The record of lane 0, with no bytes.
    first: Record,
    site: usize,
    pub effect: Effect,
    is_private: bool,
}

impl Visit {
    #[inline(always)]
    pub fn record(&self, lane: usize) -> Record {
        self.first + lane as u64 * self.view.next_thread
    }
}

impl Checker {
    #[inline(always)]
    pub(super) fn check_races(&mut self, event: &Event, site: usize) {
        let Some(layout) = self.layout else { return };
        let (part, ordering) = (event.part, event.access.ordering);
        let residence = event.context.team.residence;
        let (base, usage) = match part.region.backing {
            Backing::Shared(_, start) => ((residence as u64) << 32 | u64::from(start), None),
            _ => {
                let usage = self.usage(event, site);
                if ordering.scope.is_some() {
                    self.note_strong_access(event);
                }
                (self.usages[usage].base, Some(usage))
            }
        };
        let is_private = usage.is_none();
        let team = &mut self.residents[residence].order;
        let (stamp, thread) = (team.clock, event.context.warp.thread(0));
        let visit = Visit {
            layout,
            view: layout.viewpoint(team.number, team.barrier, is_private),
            base,
            first: layout.pack(Fields { team: team.number, stamp, thread, site }),
            site,
            is_private,
            effect: match (event.direction, ordering.scope) {
                (Direction::Read, _) => Effect::Read,
                (_, None) => Effect::WeakWrite,
                (_, Some(_)) => Effect::StrongWrite,
            },
        };
        let has_values =
            event.direction == Direction::Write && !is_private && event.context.launch.teams() > 1;
        if has_values {
            self.marker.prefetch_values(base + part.offsets[first_lane(part.lanes)]);
        }
        let mut is_listed = false;
        if let Some(usage) = usage.filter(|&it| !self.usages[it].is_shadowed) {
            is_listed = ordering.scope.is_none() && self.list(event, &visit, usage);
            if !is_listed {
                self.shadow_lists(layout, usage);
            }
        }
        match ordering.scope {
            Some(_) => self.visit_strongly(event, &visit),
            None if is_listed => {}
            None => self.visit_weakly(event, &visit),
        }
        if has_values {
            self.note_values(event, base);
        }
    }

    #[inline(always)]
    fn visit_weakly(&mut self, event: &Event, visit: &Visit) {
        let (part, is_private) = (event.part, visit.is_private);
        let size = u64::from(event.access.size());
        let mut lanes = part.lanes;
        if part.pattern == Pattern::Adjacent && size >= WORD_SIZE {
            lanes = self.visit_runs(event, visit);
        } else if visit.effect == Effect::Read && matches!(part.pattern, Pattern::Uniform(_)) {
            // Two readers are all that a word remembers.
            lanes = 1 << first_lane(lanes) | 1 << lanes.ilog2();
        } else if visit.effect == Effect::Read && is_private {
            lanes = first_and_last_readers(part.offsets, lanes);
        }
        if size == WORD_SIZE {
            lanes = self.visit_words(event, visit, lanes);
        }
        for lane in each_lane(lanes) {
            self.visit_lane(event, visit, lane, visit.effect, WHOLE_WORD);
        }
    }

    #[inline(always)]
    fn shadow(&mut self, is_private: bool) -> &mut Shadow {
        match is_private {
            true => &mut self.shared,
            false => self.global.as_mut().expect("it is taken only to be summarised"),
        }
    }

    #[inline(always)]
    fn note_values(&mut self, event: &Event, base: u64) {
        let (Event { context, access, part, .. }, size) = (event, event.access.element_size);
        let is_run = part.pattern == Pattern::Adjacent && access.values.len() == 1;
        let step = is_run.then_some((access.size() / WORD_SIZE as u32) as usize);
        for (index, &register) in access.values.iter().enumerate() {
            let all = context.warp.values(context.launch.program, context.path.frame, register);
            let values = per_lane(|lane| all[lane] & u64::MAX >> (64 - 8 * size));
            let base = base + index as u64 * u64::from(size);
            self.marker.note_values((base, part.offsets, part.lanes), step, &values);
        }
    }

    /// Visits a whole word for each lane, up to the first that needs a closer look. Returns the rest.
    #[inline(always)]
    fn visit_words(&mut self, event: &Event, visit: &Visit, mut lanes: Lanes) -> Lanes {
        let (shadow, offsets) = (self.shadow(visit.is_private), event.part.offsets);
        while lanes != 0 {
            let address = visit.base + offsets[first_lane(lanes)];
            let (page, first) = shadow.page(address);
            let start = (address - first as u64 * WORD_SIZE).wrapping_sub(visit.base);
            let words = each_lane(lanes).map_while(|lane| {
                let word = offsets[lane].wrapping_sub(start) / WORD_SIZE;
                (word < PAGE_WORDS as u64)
                    .then_some((word as usize, visit.record(lane) | WHOLE_WORD))
            });
            let count = page.access_words(words, visit.effect, &visit.view);
            if count == 0 {
                break;
            }
            (0..count).for_each(|_| lanes &= lanes - 1);
        }
        lanes
    }

    /// Visits adjacent elements, 32 words at a time. Returns the lanes that need a closer look.
    #[inline(always)]
    fn visit_runs(&mut self, event: &Event, visit: &Visit) -> Lanes {
        let shift = (u64::from(event.access.size()) / WORD_SIZE).ilog2();
        let lanes_per_run = WARP_SIZE >> shift;
        let mut remaining = 0;
        for first in (0..WARP_SIZE).step_by(lanes_per_run) {
            let (start, step) = (visit.record(first) | WHOLE_WORD, visit.view.next_thread.ilog2());
            let records = per_lane(|word| start + (word as u64 >> shift << step));
            let address = visit.base + event.part.offsets[first];
            if !self.shadow(visit.is_private).try_access_run(
                address,
                &records,
                visit.effect,
                &visit.view,
            ) {
                remaining |= ALL_LANES >> (WARP_SIZE - lanes_per_run) << first;
            }
        }
        remaining
    }

    #[inline(always)]
    fn visit_lane(
        &mut self,
        event: &Event,
        visit: &Visit,
        lane: usize,
        effect: Effect,
        wanted: Record,
    ) {
        let (address, size) =
            (visit.base + event.part.offsets[lane], u64::from(event.access.size()));
        let bytes = bytes_of(address, size, wanted);
        let (mut suspects, mut count) = ([0; 8], 0);
        let (page, first) = self.shadow(visit.is_private).page(address);
        for word in first..PAGE_WORDS.min(first + size.div_ceil(WORD_SIZE) as usize) {
            page.access(word, visit.record(lane) | bytes, effect, &visit.view, |old| {
                if count < suspects.len() && !suspects[..count].contains(&old) {
                    suspects[count] = old;
                    count += 1;
                }
            });
        }
        for &old in &suspects[..count] {
            self.examine(event, visit, lane, visit.layout.unpack(old));
        }
    }

    fn visit_strongly(&mut self, event: &Event, visit: &Visit) {
        let mut ordering = event.access.ordering;
        if visit.is_private {
            ordering.scope = Some(Scope::Team);
        }
        let residence = event.context.team.residence;
        let orders = self.order.begin(&mut self.residents[residence].order, ordering);
        let mut lanes = event.part.lanes;
        if !orders
            && !event.access.may_be_partial
            && matches!(event.part.pattern, Pattern::Uniform(_))
        {
            // Two are all that a word remembers.
            lanes = 1 << first_lane(lanes) | 1 << lanes.ilog2();
        }
        for lane in each_lane(lanes) {
            // A byte's atomic update is one of its whole word, so all of a word is one location.
            let (thread, address) =
                (event.context.warp.thread(lane), (visit.base + event.part.offsets[lane]) & !3);
            if orders && event.direction != Direction::Write {
                self.order.strong_read(
                    &mut self.residents[residence].order,
                    thread,
                    address,
                    ordering,
                );
            }
            // An atomic on a byte is one on its word, and must not be blamed for the other bytes.
            let changed = event.changes.filter(|_| event.access.may_be_partial).map(|changes| {
                (0..4).map(|byte| u64::from(changes[lane] >> (8 * byte) & 0xff != 0) << byte).sum()
            });
            let bytes = changed.unwrap_or(if event.access.may_be_partial { 0 } else { WHOLE_WORD });
            if bytes != 0 {
                self.visit_lane(event, visit, lane, visit.effect, bytes);
            }
            let has_failed =
                event.access.is_compare && event.changes.is_some_and(|changes| changes[lane] == 0);
            if orders && event.direction != Direction::Read && !has_failed {
                self.order.strong_write(
                    &mut self.residents[residence].order,
                    thread,
                    address,
                    ordering,
                );
            }
        }
    }

    /// Decides whether an earlier access races with this one, and reports it once if so.
    #[inline(never)]
    fn examine(&mut self, event: &Event, visit: &Visit, lane: usize, old: Fields) {
        let context = &event.context;
        let (thread, is_mate) = (context.warp.thread(lane), old.team == context.team.number);
        let (earlier, own) = (&self.sites[old.site], &self.sites[visit.site]);
        let scope = earlier.scope.min(own.scope);
        let team = &self.residents[context.team.residence].order;
        if scope >= Some(if is_mate { Scope::Team } else { Scope::Device })
            || self.order.is_before((old.team, old.thread, old.stamp), team, thread)
            || self.may_be_relayed((old.team, old.stamp), context.team.number)
        {
            return;
        }
        let (origin, direction) = (earlier.origin, earlier.direction);
        let both_store = direction == Direction::Write && event.direction == Direction::Write;
        let kind = if both_store && writes_same_value(event, lane, &old) {
            Kind::SameValueRace
        } else {
            Kind::DataRace
        };
        self.has_race_between_teams |= kind == Kind::DataRace && !is_mate;
        let Some(problem) =
            self.new_problem(kind, [origin, context.origin()], event.part.region.start)
        else {
            return;
        };
        let subject = self.subject(event, lane);
        let shape = context.launch.shape;
        let other = [point_of(old.team, shape.grid), point_of(old.thread as u64, shape.block)];
        let stack = context.launch.program.source_lines(origin);
        let race = Race {
            kind,
            here: context.place(lane, &subject.access(event.direction, event.access.size())),
            earlier: wording::earlier_access(context.language(), stack, other, direction),
            distance: match is_mate {
                true if old.thread / WARP_SIZE == thread / WARP_SIZE => Distance::Warp,
                true => Distance::Team,
                false => Distance::Grid,
            },
            are_both_atomic: scope.is_some(),
        };
        self.add(context.team, problem, wording::race(context.language(), &subject, race));
    }
}

/// The bytes of a word that an access touches. One of whole words touches those that are `wanted`.
#[inline(always)]
pub fn bytes_of(address: u64, size: u64, wanted: Record) -> Record {
    if size >= WORD_SIZE { wanted } else { ((1 << size) - 1) << (address % WORD_SIZE) }
}

/// Whether a lane stores what the earlier store did.
fn writes_same_value(event: &Event, lane: usize, old: &Fields) -> bool {
    let Event { context, access, part, .. } = event;
    let other = old.thread % WARP_SIZE;
    let is_same_instruction = (old.team, old.thread)
        == (context.team.number, context.warp.thread(other))
        && other < lane
        && part.lanes >> other & 1 != 0
        && part.offsets[other] == part.offsets[lane];
    let Some(memory) = part.region.bytes() else { return false };
    access.values.iter().enumerate().all(|(index, &register)| {
        let value = |lane| {
            context
                .warp
                .value(context.launch.program, context.path.frame, register, lane)
                .to_le_bytes()
        };
        let size = access.element_size as usize;
        let start = part.offsets[lane] as usize + index * size;
        (0..size).all(|byte| {
            value(lane)[byte]
                == if is_same_instruction { value(other)[byte] } else { memory.read(start + byte) }
        })
    })
}

/// Leaves out each lane that reads the same as both its neighbours.
#[inline(always)]
pub fn first_and_last_readers(offsets: &PerLane<u64>, lanes: Lanes) -> Lanes {
    let mut next = *offsets;
    next[..WARP_SIZE - 1].copy_from_slice(&offsets[1..]);
    let differences = per_lane(|lane| u32::from(offsets[lane] != next[lane]));
    let as_next = lanes_where(|lane| differences[lane] == 0) & lanes & lanes >> 1;
    lanes & !(as_next & as_next << 1)
}
