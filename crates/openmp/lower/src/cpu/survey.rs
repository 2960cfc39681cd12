//! Looks through all that a kernel reaches for what it asks of teams and threads, and for whatever
//! needs real ones.

use std::collections::HashSet;

use indexmap::IndexSet;
use warpline_abi::cpu::league_flags::*;
use warpline_abi::markers::{Marker, Schedule, loop_flags};
use warpline_llvm::{Opcode, TypeKind, Value};

use super::anonymity::{self, Level};
use super::copies::is_visible;
use super::lanes::operations::intrinsic_among;
use super::team_variables::TeamVariables;
use super::{Obstacle, waiting};
use crate::gpu::analysis::natural_loops::{self, loops_of};
use crate::gpu::library::math;
use crate::gpu::program::{external_callee, is_fixed_local, marker_of, source_name};

/// Library functions that know nothing of OpenMP's threads, never wait for one, and do not throw.
const HARMLESS: &str = "memcpy memmove memset memcmp memchr bcmp strlen strcmp strncmp strcpy strncpy strchr \
    printf fprintf snprintf sprintf puts fputs putchar fputc fwrite fflush __printf_chk __fprintf_chk malloc \
    calloc realloc aligned_alloc free abort exit __assert_fail abs labs llabs div ldiv lldiv \
    sincos sincosf frexp frexpf modf modff remquo remquof nan nanf isnan isnanf isinf isinff \
    strcat strrchr strstr strnlen __memcpy_chk __memmove_chk __memset_chk __strcpy_chk __strncpy_chk \
    __sprintf_chk __snprintf_chk _ZSt21__glibcxx_assert_failPKciS0_S0_ __warpline_after_writing \
    omp_get_wtime";
/// Starts the names of the routines of Fortran's runtime, of which the same holds.
const FORTRAN_RUNTIME: &str = "_FortranA";
/// Those whose answer is also the same throughout a team.
pub const STEADY: &str = "omp_get_wtick omp_is_initial_device omp_get_device_num omp_get_num_devices \
    omp_get_initial_device omp_get_num_procs llvm_omp_target_dynamic_shared_alloc";

/// The questions that CPU lowering answers itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Question {
    ThreadNumber,
    ThreadCount,
    TeamNumber,
    TeamCount,
    ThreadLimit,
    MostThreads,
}

pub fn question_of(call: Value) -> Option<Question> {
    Some(match &*external_callee(call).filter(|_| call.ty().is_integer())? {
        "omp_get_thread_num" => Question::ThreadNumber,
        "omp_get_num_threads" => Question::ThreadCount,
        "omp_get_team_num" => Question::TeamNumber,
        "omp_get_num_teams" => Question::TeamCount,
        "omp_get_thread_limit" => Question::ThreadLimit,
        "omp_get_max_threads" => Question::MostThreads,
        name => match Marker::from_name(name)? {
            Marker::ThreadNumber => Question::ThreadNumber,
            Marker::ThreadCount => Question::ThreadCount,
            _ => return None,
        },
    })
}

/// Whether an instruction's meaning depends on the team or the thread that runs it.
pub fn is_construct(instruction: Value) -> bool {
    use Marker::{Allocate, CriticalBegin, CriticalEnd, Error, Free};
    marker_of(instruction)
        .is_some_and(|it| !matches!(it, Allocate | Free | Error | CriticalBegin | CriticalEnd))
        || question_of(instruction).is_some()
}

/// The [`loop_flags`] of an instruction that is a `Loop` marker.
pub fn flags_of(instruction: Value) -> Option<u32> {
    (marker_of(instruction)? == Marker::Loop)
        .then(|| instruction.operand(1).as_u64().unwrap_or(0) as u32)
}

pub fn schedule_of(marker: Value) -> Option<Schedule> {
    Schedule::from_number(marker.operand(2).as_u64()?)
}

/// Whether a loop only counts from one constant to another.
fn has_fixed_end(each: &natural_loops::Loop) -> bool {
    let leaving = each
        .blocks
        .iter()
        .filter(|it| it.successors().iter().any(|next| !each.blocks.contains(next)));
    leaving.filter_map(|it| it.terminator()).all(|branch| {
        let test = branch.operand(0);
        test.is(Opcode::ICmp) && test.operand(1).is_constant() && {
            let counter = test.operand(0);
            counter.is(Opcode::Phi) && each.first_value(counter).is_some_and(Value::is_constant)
        }
    })
}

/// Where code runs.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
struct Setting<'ctx> {
    is_parallel: bool,
    /// Whether the innermost parallel region lies in another.
    is_nested: bool,
    is_in_loop: bool,
    /// The innermost function on the way here that is called, and not inlined or named by a marker.
    called: Option<Value<'ctx>>,
}

pub struct Survey<'ctx> {
    pub root: Value<'ctx>,
    /// Why the kernel needs libomp's threads.
    pub obstacle: Option<Obstacle>,
    pub has_threads: bool,
    /// Whether it uses a [twin](super::team_variables).
    pub has_twins: bool,
    /// Why its teams cannot be any number.
    pub counts_teams: Option<Obstacle>,
    /// The functions that a team's serial code calls, and that hold constructs.
    pub serial_functions: IndexSet<Value<'ctx>>,
    /// As [`warpline_abi::offload::Entry::HostLeague`] takes it.
    pub iteration_cost: u32,
    has_league: bool,
    flags: u32,
    loops: usize,
    has_inner_loops: bool,
    seen: HashSet<(Value<'ctx>, Setting<'ctx>)>,
}

impl<'ctx> Survey<'ctx> {
    pub fn of(root: Value<'ctx>, has_league: bool, team_variables: &TeamVariables<'ctx>) -> Self {
        let mut survey = Survey {
            root,
            obstacle: None,
            has_threads: false,
            has_twins: false,
            counts_teams: anonymity::obstacle(root, Level::Teams),
            serial_functions: IndexSet::new(),
            iteration_cost: 0,
            has_league,
            flags: 0,
            loops: 0,
            has_inner_loops: false,
            seen: HashSet::new(),
        };
        let mut pending = vec![(root, Setting::default())];
        while let Some((function, setting)) = pending.pop() {
            if !survey.seen.insert((function, setting)) {
                continue;
            }
            survey.look_at_function(function, setting);
            for instruction in function.instructions() {
                if let Some(is_twin) = team_variables.used_by(instruction) {
                    survey.has_twins |= is_twin;
                    survey.flags |= if is_twin { 0 } else { IN_TURN };
                    survey.counts_teams =
                        Some(Obstacle::at("each has a variable of its own", instruction));
                }
                if instruction.is_call() {
                    survey.look_at_call(instruction, setting, &mut pending);
                }
            }
        }
        // Other kernels may share such a function, and spread its regions over cores.
        if let Some(function) = survey.serial_functions.first().filter(|_| survey.has_twins) {
            survey.refuse("it has a team's variable and recursion", function.instructions()[0]);
        }
        if survey.loops != 1 || survey.has_inner_loops || survey.flags & UNEVEN != 0 {
            survey.iteration_cost = 0;
        }
        survey
    }

    pub fn league_flags(&self) -> u32 {
        let threads = if self.has_threads { HAS_THREADS } else { 0 };
        match (&self.obstacle, &self.counts_teams) {
            (Some(_), _) if self.has_twins => {
                self.flags & !UNEVEN | threads | USES_LIBOMP | IN_TURN
            }
            (None, _) if self.has_twins => self.flags & !UNEVEN,
            (Some(_), _) => self.flags & !UNEVEN | threads | USES_LIBOMP,
            (None, Some(_)) => self.flags & !UNEVEN | threads,
            (None, None) => self.flags | threads | ANY_COUNT,
        }
    }

    fn refuse(&mut self, reason: impl Into<String>, instruction: Value) {
        self.obstacle.get_or_insert_with(|| Obstacle::at(reason, instruction));
    }

    fn look_at_function(&mut self, function: Value<'ctx>, setting: Setting<'ctx>) {
        let (loops, instructions) = (loops_of(function), function.instructions());
        self.has_inner_loops |= !loops.is_empty();
        if setting.is_in_loop && (setting.called.is_some() || !loops.iter().all(has_fixed_end)) {
            self.flags |= UNEVEN;
        }
        let has_cuts = setting.is_parallel && !setting.is_nested;
        if let Some(wait) = waiting::find(function, &loops, has_cuts) {
            self.refuse("a thread may wait for another", wait);
        }
        let weight = |it: &Value| {
            if it.is_call() || it.ordering() != warpline_llvm::Ordering::NotAtomic { 20 } else { 1 }
        };
        self.iteration_cost +=
            instructions.iter().map(weight).sum::<u32>() * u32::from(setting.is_in_loop);
        let is_barrier = |it| marker_of(it) == Some(Marker::Barrier);
        if let Some(&local) =
            instructions.iter().find(|&&it| it.is(Opcode::Alloca) && !is_fixed_local(it))
            && setting.is_parallel
            && !setting.is_in_loop
            && instructions.iter().copied().any(is_barrier)
        {
            self.refuse("an array of variable length lasts across a barrier", local);
        }
    }

    fn look_at_call(
        &mut self,
        call: Value<'ctx>,
        setting: Setting<'ctx>,
        pending: &mut Vec<(Value<'ctx>, Setting<'ctx>)>,
    ) {
        if is_construct(call)
            && let Some(called) = setting.called
        {
            match setting.is_parallel {
                true => self.refuse("its threads use OpenMP in a recursive function", call),
                false => _ = self.serial_functions.insert(called),
            }
        }
        let numbers_threads = setting.is_parallel && !setting.is_in_loop;
        match (question_of(call), marker_of(call)) {
            (Some(Question::TeamNumber), _) => self.flags |= DIVIDES,
            (Some(Question::ThreadNumber), None) if numbers_threads => {
                self.flags |= NUMBERS_THREADS
            }
            (Some(_), _) => {}
            (None, Some(marker)) => {
                let inner = self.look_at_marker(call, marker, setting);
                pending.extend(
                    call.arguments().into_iter().filter(|&it| is_visible(it)).map(|it| (it, inner)),
                );
            }
            (None, None) if is_visible(call.callee()) => {
                let types = call.arguments().into_iter().map(Value::ty).chain([call.ty()]);
                if types.into_iter().any(|it| it.kind() == TypeKind::Vector && it.length() > 2) {
                    self.refuse("it passes vectors to a function", call);
                }
                pending.push((call.callee(), Setting { called: Some(call.callee()), ..setting }));
            }
            (None, None) => self.look_at_library_call(call),
        }
    }

    fn look_at_library_call(&mut self, call: Value<'ctx>) {
        let is_harmless = |name: &str| {
            math::is_pure(name.strip_suffix('l').filter(|it| math::is_pure(it)).unwrap_or(name))
                || name.starts_with(FORTRAN_RUNTIME)
                || HARMLESS.split(' ').chain(STEADY.split(' ')).any(|it| it == name)
        };
        let reason = match external_callee(call) {
            Some(_) if intrinsic_among(call, ["threadlocal"]).is_some() => {
                "it uses a thread-local variable".to_owned()
            }
            Some(name) if call.callee().is_intrinsic() || is_harmless(&name) => return,
            Some(name) if name.starts_with("omp_") => {
                return self.refuse(format!("it calls `{name}`"), call);
            }
            _ if call.callee().is_global() => {
                format!(
                    "it calls `{}`, which is not defined in this file",
                    source_name(call.callee())
                )
            }
            _ if call.callee().is_inline_assembly() => "it has inline assembly".to_owned(),
            _ => "it calls through a pointer".to_owned(),
        };
        self.flags |= CALLS_UNSEEN;
        self.refuse(reason, call);
    }

    /// Returns the setting of the marker's regions.
    fn look_at_marker(
        &mut self,
        call: Value<'ctx>,
        marker: Marker,
        setting: Setting<'ctx>,
    ) -> Setting<'ctx> {
        use Marker::*;
        match marker {
            Parallel => {
                self.has_threads = true;
                let counts_threads =
                    || anonymity::obstacle(call.operand(0), Level::Threads).is_some();
                if setting.is_parallel && !call.operand(2).is_zero() && counts_threads() {
                    self.refuse("a nested parallel region asks for threads", call);
                } else if !call.operand(3).is_zero() {
                    self.refuse("it has a `proc_bind` clause", call);
                }
                return Setting {
                    is_parallel: true,
                    is_nested: setting.is_parallel,
                    ..Setting::default()
                };
            }
            Loop => {
                self.look_at_loop(call);
                return Setting { is_in_loop: true, ..setting };
            }
            Reduce => {
                return Setting { called: Some(call.operand(1)), is_parallel: true, ..setting };
            }
            Lanes | Barrier | SingleBegin | SingleEnd | CriticalBegin | CriticalEnd | Allocate
            | Free | Error => {}
            Teams => self.refuse("a condition decides whether it has teams", call),
            Scan => self.refuse("it has a `scan`", call),
            Broadcast => self.refuse("it has a `copyprivate` clause", call),
            NestedThreads => self.refuse("it has a list in `num_threads`", call),
            Cancel | CancelBarrier => self.refuse("it can be cancelled", call),
            OrderedBegin | OrderedEnd | DoacrossBegin | DoacrossEnd | DoacrossWait
            | DoacrossPost => {
                self.refuse("it has an `ordered` loop", call);
            }
            ReverseRequest => {
                self.flags |= CALLS_UNSEEN;
                self.refuse("it has a target region inside", call);
            }
            _ => self.refuse("it has tasks", call),
        }
        setting
    }

    fn look_at_loop(&mut self, marker: Value<'ctx>) {
        let flags = flags_of(marker).unwrap_or(0);
        self.loops += 1;
        if flags & loop_flags::TEAMS != 0 {
            self.flags |= DIVIDES;
        } else {
            // The runtime knows only the count of the loop over the teams.
            self.loops += 1;
            self.flags |= UNEVEN;
        }
        match schedule_of(marker) {
            _ if flags & (loop_flags::ORDERED | loop_flags::DOACROSS) != 0 => {
                self.refuse("it has an `ordered` loop", marker);
            }
            _ if flags & loop_flags::CANCELLABLE != 0 => self.refuse("it can be cancelled", marker),
            Some(Schedule::Default | Schedule::Static) => {}
            Some(Schedule::Dynamic | Schedule::Guided) if self.has_league => self.flags |= UNEVEN,
            _ => self.refuse("a loop's schedule is decided as it runs", marker),
        }
    }
}
