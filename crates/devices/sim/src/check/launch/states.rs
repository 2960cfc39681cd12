//! Checks and updates the state of the bytes that an access touches.

use super::{Checker, Event};
use crate::check::{Kind, wording};
use crate::execute::{Backing, Direction, Pattern, Result};
use crate::fault::{FaultKind, fault};
use crate::program::{Base, Operation};
use crate::registers::{WARP_SIZE, each_lane, first_lane, lanes_where, per_lane};
use crate::storage::Bytes;
use crate::watch::{Watch, state};

const EACH_BYTE: u64 = 0x0101_0101_0101_0101;

/// Whether the device may read `size` bytes, which are fewer than 8 or a multiple of it.
#[inline(always)]
fn are_readable(states: Bytes, offset: usize, size: usize) -> bool {
    let readable = EACH_BYTE * u64::from(state::READABLE);
    if size < 8 {
        return !states.read::<u64>(offset) & readable << (64 - 8 * size) >> (64 - 8 * size) == 0;
    }
    let blocks = (0..size / 32).fold([readable; 4], |all, block| {
        let own: [u64; 4] = states.read(offset + block * 32);
        std::array::from_fn(|word| all[word] & own[word])
    });
    let rest = (size / 32 * 4..size / 8).map(|word| states.read::<u64>(offset + word * 8));
    blocks.into_iter().chain(rest).fold(readable, |all, word| all & word) == readable
}

/// Calls `visit` with the lane, offset and size of each stretch of bytes that an access touches.
#[inline(always)]
fn for_each_stretch(event: &Event, mut visit: impl FnMut(usize, usize)) {
    let (part, size) = (event.part, event.access.size() as usize);
    if part.pattern == Pattern::Adjacent {
        visit(part.offsets[0] as usize, size * WARP_SIZE);
    } else if let Pattern::Uniform(offset) = part.pattern {
        visit(offset, size);
    } else {
        for lane in each_lane(part.lanes) {
            visit(part.offsets[lane] as usize, size);
        }
    }
}

/// The offset and size of some bytes that hold all of a scattered read, if its lanes are close together.
#[inline(always)]
fn neighbourhood(event: &Event) -> Option<(usize, usize)> {
    const REACH: u64 = 128;
    let part = event.part;
    (part.pattern == Pattern::Scattered && event.direction == Direction::Read).then_some(())?;
    let start = (part.offsets[first_lane(part.lanes)] & !31).saturating_sub(REACH);
    let size = (2 * REACH + 32).min((part.region.size - start) & !31);
    let offsets = per_lane(|lane| part.offsets[lane].wrapping_sub(start).min(size) as u32);
    let inside = lanes_where(|lane| offsets[lane] < size as u32);
    (part.lanes & !inside == 0).then_some((start as usize, size as usize))
}

/// The offsets, relative to that of `event`, that its whole source expression reads.
///
/// Copying a structure is several loads, some of which may fetch nothing but padding.
fn expression_extent(event: &Event) -> std::ops::Range<i64> {
    let (program, own) = (event.context.launch.program, event.access);
    let function = event.context.warp.function(program, event.context.path.frame);
    let location = |position: usize| {
        program.origins[function.first_origin + position]
            .location
            .map(|index| program.locations[index as usize])
    };
    let position = event.context.path.position;
    let mut extent = 0..i64::from(own.size());
    for other in position.saturating_sub(256)..function.code.len().min(position + 256) {
        if let (Operation::Load(load), Base::Register(base)) =
            (&function.code[other].operation, own.base)
            && matches!(load.base, Base::Register(same) if same == base)
            && location(other).is_some_and(|at| Some(at) == location(position))
        {
            let start = load.offset.wrapping_sub(own.offset) as i64;
            extent =
                extent.start.min(start)..extent.end.max(start.saturating_add(load.size().into()));
        }
    }
    extent
}

impl Checker {
    #[inline(always)]
    pub(super) fn check_states(&mut self, event: &Event, site: usize) -> Result {
        let (states, watch) = match event.part.region.backing {
            Backing::Global(_, Some(watch)) => (watch.states(), Some(watch)),
            Backing::Shared(_, start) => {
                let team = &self.residents[event.context.team.residence];
                (team.shared_states.bytes().from(start as usize), None)
            }
            _ => return Ok(()),
        };
        if let Some(watch) = watch {
            let check = super::check_of(event.context.launch);
            for_each_stretch(
                event,
                #[inline(always)]
                |offset, size| check.catch_up(&watch.sweep, offset, size),
            );
        }
        // The states and the data should wait for memory together, and the next warp uses what follows.
        let (offsets, run) = (event.part.offsets, event.access.size() as usize * WARP_SIZE);
        if let Backing::Global(data, _) = event.part.region.backing {
            let fetch =
                |offset: usize| [states, data].into_iter().for_each(|it| it.prefetch(offset));
            match event.part.pattern {
                Pattern::Adjacent => {
                    (0..=run / 32).for_each(|line| fetch(offsets[0] as usize + 64 * line))
                }
                Pattern::Scattered => offsets.iter().for_each(|&it| fetch(it as usize)),
                Pattern::Uniform(_) => {}
            }
        }
        let mut all_readable = true;
        if !neighbourhood(event).is_some_and(|(offset, size)| are_readable(states, offset, size)) {
            for_each_stretch(
                event,
                #[inline(always)]
                |offset, size| all_readable &= are_readable(states, offset, size),
            );
        }
        let problem = if all_readable { None } else { find_problem(event, states) };
        if event.direction != Direction::Read {
            let written = match watch {
                Some(watch) => {
                    let site = &mut self.sites[site];
                    if site.writer.0 != watch.serial {
                        let stack = event.context.launch.program.source_lines(site.origin);
                        site.writer = (watch.serial, watch.writer_bits(stack));
                    }
                    state::NEWER_ON_DEVICE | site.writer.1
                }
                None => state::IN_STEP,
            };
            mark_written(event, states, written);
        }
        match problem {
            Some((lane, state)) => self.report_state(event, watch, lane, state),
            None => Ok(()),
        }
    }

    #[cold]
    fn report_state(
        &mut self,
        event: &Event,
        watch: Option<&Watch>,
        lane: usize,
        found: u8,
    ) -> Result {
        let (region, size) = (&event.part.region, event.access.size());
        let kind = match found & state::MASK {
            state::FORBIDDEN => {
                let address = region.start + event.part.offsets[lane] + u64::from(size) - 1;
                let address =
                    if found == state::FORBIDDEN { address + 1 - u64::from(size) } else { address };
                let kind = FaultKind::BadAddress { address, size, direction: event.direction };
                return fault(kind, lane, format!("{address:#x} is outside the mapped section"));
            }
            state::NEWER_ON_HOST => Kind::StaleOnDevice,
            _ if self.residents[event.context.team.residence]
                .movers
                .contains(&event.context.warp.thread(lane)) =>
            {
                return Ok(());
            }
            _ => Kind::UnwrittenRead,
        };
        if let Some(problem) = self.new_problem(kind, [event.context.origin(); 2], region.start) {
            let subject = self.subject(event, lane);
            let place = event.context.place(lane, &subject.access(event.direction, size));
            self.add(
                event.context.team,
                problem,
                match watch.filter(|_| kind == Kind::StaleOnDevice) {
                    Some(watch) => wording::stale_on_device(&subject, place, watch.writer(found)),
                    None => wording::unwritten_read(event.context.language(), &subject, place),
                },
            );
        }
        Ok(())
    }
}

#[inline(always)]
fn mark_written(event: &Event, states: Bytes, written: u8) {
    // An atomic on a byte is one on its word, and must leave the other bytes as they are.
    if let Some(changes) = event.changes.filter(|_| event.access.may_be_partial) {
        for lane in each_lane(event.part.lanes) {
            for byte in (0..4).filter(|byte| changes[lane] >> (8 * byte) & 0xff != 0) {
                states.write(event.part.offsets[lane] as usize + byte, written);
            }
        }
        return;
    }
    for_each_stretch(
        event,
        #[inline(always)]
        |offset, size| match size {
            4 => states.write(offset, [written; 4]),
            8 => states.write(offset, [written; 8]),
            _ => states.from(offset).fill(size, written),
        },
    );
}

/// The first lane whose access is wrong, with the state that makes it so.
#[inline(always)]
fn find_problem(event: &Event, states: Bytes) -> Option<(usize, u8)> {
    let (part, size) = (event.part, event.access.size() as usize);
    if event.direction == Direction::Write || event.access.is_exchange {
        // Padding lies only before a mapping, so the lowest offset is the one to test.
        let lane = match part.pattern != Pattern::Scattered {
            true => first_lane(part.lanes),
            false => each_lane(part.lanes).min_by_key(|&lane| part.offsets[lane])?,
        };
        let found: u8 = states.read(part.offsets[lane] as usize);
        let last =
            each_lane(part.lanes).find(|&lane| part.offsets[lane] + size as u64 > part.region.size);
        return match (found, last) {
            (state::FORBIDDEN, _) => Some((lane, found)),
            (_, last) => last.map(|lane| (lane, state::FORBIDDEN | !state::MASK)),
        };
    }
    find_unreadable(event, states)
}

#[cold]
fn find_unreadable(event: &Event, states: Bytes) -> Option<(usize, u8)> {
    let part = event.part;
    let mut expression = None;
    each_lane(part.lanes).find_map(|lane| {
        let offset = part.offsets[lane];
        let each_state = |extent: std::ops::Range<i64>| {
            let clip = |relative: i64| {
                offset.saturating_add_signed(relative).min(part.region.size) as usize
            };
            (clip(extent.start)..clip(extent.end)).map(move |at| states.read::<u8>(at))
        };
        let own = each_state(0..event.access.size().into());
        if let Some(stale) = own.clone().find(|found| found & state::MASK == state::NEWER_ON_HOST) {
            return Some((lane, stale));
        }
        // A load that is wider than the value it is after may cover bytes that nothing wrote.
        if own.clone().any(|found| found & state::READABLE != 0) {
            return None;
        }
        let found = own.min()?;
        let extent = expression.get_or_insert_with(|| expression_extent(event)).clone();
        let is_padding =
            found != state::FORBIDDEN && each_state(extent).any(|near| near & state::READABLE != 0);
        (!is_padding).then_some((lane, found))
    })
}
