//! Constructs that divide iterations: `distribute`, `for`, `simd`, `loop` and `sections`.

use warpline_abi::markers::{ReductionScope, Schedule, loop_flags};
use warpline_c_facts::Shape;
use warpline_omp_syntax::text::Tokens;
use warpline_omp_syntax::{
    Clause, ClauseKind, ClauseName, DirectiveKind, Expr, Leaf, ScheduleKind, ScheduleModifier,
};

use crate::planner::Planner;
use crate::{Categories, Loops, Planned, Sharing, Step};

/// The leaves of a directive that divide one nest among teams, threads and lanes together.
#[derive(Debug)]
pub struct Division {
    pub kinds: Vec<DirectiveKind>,
    pub work: Work,
    /// Those of `loop_flags` that hold in every instance, but for `CANCELLABLE`.
    pub flags: u32,
    /// Whether no iteration touches what another writes, as long as each copy is a scalar.
    pub is_independent: bool,
    /// Whether one thread meets it, and nothing orders its iterations.
    pub has_lanes: bool,
    pub is_cancellable: bool,
    /// `simdlen` or `safelen`.
    pub width: Option<Expr>,
    pub schedule: Schedule,
    pub chunk: Option<Expr>,
    pub team_chunk: TeamChunk,
    /// Whether its schedule lets one thread take all the iterations.
    pub may_be_serial: bool,
    pub sharing: Sharing,
    pub scope: ReductionScope,
    /// Whether the team must first learn if its region is cancelled.
    pub gathers_team: bool,
    /// Whether a thread could write an original while another has still to read it.
    pub starts_with_barrier: bool,
    /// Absent if it has no barrier at its end. Otherwise the clauses, of which `nowait` may take that away.
    pub ends_with_barrier: Option<Vec<Clause>>,
}

#[derive(Debug)]
pub enum Work {
    /// The outer `divided` loops are divided, and a doacross loop orders `associated` of them.
    Loops {
        loops: Loops,
        divided: usize,
        associated: usize,
    },
    Sections(Vec<Tokens>),
    Scan {
        loops: Loops,
        phases: Scan,
    },
}

#[derive(Debug)]
pub struct Scan {
    /// What comes before `scan init_complete`, and belongs with the input phase.
    pub initialisation: Tokens,
    pub input: Tokens,
    pub output: Tokens,
    pub is_inclusive: bool,
    /// A team shares it, as long as each scanned object is small and no more than its bytes.
    pub is_shared: bool,
}

#[derive(Debug)]
pub enum TeamChunk {
    /// The usual schedule on a GPU, which counts on teams of one size.
    Any,
    /// One block of iterations for each team.
    Block,
    Given(Expr),
}

impl Division {
    pub fn has(&self, flag: u32) -> bool {
        self.flags & flag != 0
    }
}

/// What a division is planned from.
pub struct Dividing {
    pub kinds: Vec<DirectiveKind>,
    pub clauses: Vec<Clause>,
    pub flags: u32,
    pub scope: ReductionScope,
    /// Whether it is the last thing in its parallel region, whose end then serves as its barrier.
    pub ends_region: bool,
}

impl Dividing {
    pub fn of(leaves: &[Leaf]) -> Self {
        let flag = |leaf: &Leaf| match leaf.kind {
            DirectiveKind::Distribute => loop_flags::TEAMS,
            DirectiveKind::For | DirectiveKind::Sections => loop_flags::THREADS,
            DirectiveKind::Simd => loop_flags::SIMD,
            _ => 0,
        };
        let flags = leaves.iter().map(flag).fold(0, |all, each| all | each);
        Dividing {
            kinds: leaves.iter().map(|leaf| leaf.kind).collect(),
            clauses: leaves.iter().flat_map(|leaf| leaf.clauses.clone()).collect(),
            flags,
            scope: if flags & loop_flags::THREADS == 0 {
                ReductionScope::Thread
            } else {
                ReductionScope::Team
            },
            ends_region: false,
        }
    }

    fn has_clause(&self, name: ClauseName) -> bool {
        self.clauses.iter().any(|clause| clause.name() == name)
    }
}

impl Planner<'_, '_> {
    pub fn divide(&mut self, dividing: Dividing) -> Planned<Step> {
        let (clauses, has) = (&dividing.clauses, |flag: u32| dividing.flags & flag != 0);
        let is_scan = clause!(clauses, ClauseKind::Reduction { modifier: warpline_omp_syntax::ReductionModifier::Inscan, .. } => ()).is_some();
        let mut work = self.work(&dividing, is_scan)?;
        let team_chunk = match clause!(clauses, DistSchedule.chunk) {
            Some(Some(chunk)) => TeamChunk::Given(chunk.clone()),
            None if !has(loop_flags::TEAMS) || !self.team_sizes_may_differ() => TeamChunk::Any,
            _ => TeamChunk::Block,
        };
        dividing.kinds.iter().for_each(|&kind| self.enter(kind));
        let is_cancellable = self.is_cancellable(&[DirectiveKind::For, DirectiveKind::Sections]);
        self.frame().is_cancellable = is_cancellable && has(loop_flags::THREADS) && !is_scan;
        let is_shared_by_team = has(loop_flags::THREADS) && !dividing.ends_region;
        let mut sharing = if is_shared_by_team {
            self.privatise_in_team(clauses)?
        } else {
            self.privatise(clauses)?
        };
        let (mut bounds_read_a_result, mut counts_iterations) = (false, false);
        if let Work::Loops { loops, .. } | Work::Scan { loops, .. } = &work {
            if is_scan || !has(loop_flags::TEAMS) {
                self.keep_last_counters(&dividing.kinds, loops, &mut sharing);
            }
            bounds_read_a_result = self.bounds_read_a_result(loops, &sharing);
            counts_iterations =
                loops.has_gaps() && sharing.privates.iter().any(|it| it.progression.is_some());
            self.enter_iteration(loops);
        }
        if let Work::Scan { loops, phases } = &mut work {
            phases.is_shared = can_share_scan(loops, &sharing);
            self.enter(DirectiveKind::Simd);
        }
        let has_ordered = self
            .sites
            .within(&self.site.body)
            .iter()
            .any(|site| site.directive.kind() == DirectiveKind::Ordered);
        let is_serial = has_ordered
            || dividing.has_clause(ClauseName::If)
            || dividing.has_clause(ClauseName::Safelen)
            || sharing.privates.iter().any(|private| private.conditional.is_some());
        let reads_and_writes =
            sharing.privates.iter().any(|private| private.is_first && private.is_last);
        let (schedule, chunk) = schedule(&dividing);
        let flags = dividing.flags | self.order_flags(clauses, &sharing);
        if let (Work::Loops { associated, .. }, 1..) = (&work, flags & loop_flags::DOACROSS) {
            self.frame().doacross = *associated;
        }
        Ok(Step::Divided(Box::new(Division {
            work,
            flags,
            is_independent: (has(loop_flags::SIMD) || dividing.has_clause(ClauseName::Order))
                && !is_serial
                && !counts_iterations
                && may_be_scalars(&sharing),
            has_lanes: !has(loop_flags::TEAMS | loop_flags::THREADS) && !is_serial && !is_scan,
            is_cancellable,
            width: clause!(clauses, Simdlen.length)
                .cloned()
                .or_else(|| clause!(clauses, Safelen.length).cloned()),
            schedule,
            chunk,
            team_chunk,
            may_be_serial: !matches!(schedule, Schedule::Static | Schedule::Runtime)
                || !dividing.has_clause(ClauseName::Schedule),
            starts_with_barrier: has(loop_flags::THREADS)
                && (reads_and_writes || bounds_read_a_result || sharing.reads_original()),
            gathers_team: is_shared_by_team && self.gathers_team(),
            sharing,
            scope: dividing.scope,
            ends_with_barrier: is_shared_by_team.then(|| clauses.clone()),
            kinds: dividing.kinds,
        })))
    }

    fn work(&mut self, dividing: &Dividing, is_scan: bool) -> Planned<Work> {
        if dividing.kinds == [DirectiveKind::Sections] {
            if self.source.word(self.site.body.start) != "{" {
                return Err(self.error("`sections` must be followed by a block in braces"));
            }
            let parts = self.separated(self.site.body.clone(), DirectiveKind::Section);
            return Ok(Work::Sections(parts.into_iter().filter(|part| !part.is_empty()).collect()));
        }
        let (divided, associated) = self.depths(&self.directive)?;
        let loops = self.loops(self.site.body.clone(), associated)?;
        Ok(if is_scan {
            Work::Scan { phases: self.phases(&loops)?, loops }
        } else {
            Work::Loops { loops, divided, associated }
        })
    }

    fn order_flags(&self, clauses: &[Clause], sharing: &Sharing) -> u32 {
        let has_waits =
            self.children().any(|site| site.directive.clause(ClauseName::Doacross).is_some());
        let modifiers = clause!(clauses, Schedule.modifiers);
        let is_monotonic = sharing.privates.iter().any(|private| private.is_last)
            || modifiers.is_some_and(|modifiers| modifiers.contains(&ScheduleModifier::Monotonic));
        match clause!(clauses, ClauseKind::Ordered { depth } => depth.is_some() || has_waits) {
            Some(true) => loop_flags::MONOTONIC | loop_flags::DOACROSS,
            Some(false) => loop_flags::MONOTONIC | loop_flags::ORDERED,
            None if is_monotonic => loop_flags::MONOTONIC,
            None => 0,
        }
    }

    /// The counters of `simd` and `loop` keep their last values. In a combined `target` construct
    /// that costs a transfer, so there only a mapped one does.
    pub fn keep_last_counters(
        &mut self,
        kinds: &[DirectiveKind],
        loops: &Loops,
        sharing: &mut Sharing,
    ) {
        use DirectiveKind::{Loop, Simd, Target};
        let mapped = self.listed(&self.directive.clauses, &[ClauseName::Map]);
        for counter in loops
            .outer_counters()
            .into_iter()
            .filter(|_| kinds.contains(&Simd) || kinds.contains(&Loop))
        {
            let is_listed = sharing.privates.iter().any(|private| private.subject.is(counter));
            if !is_listed
                && (self.directive.kind() != Target
                    || counter.id.is_some_and(|id| mapped.contains(&id)))
            {
                sharing.entry(counter.clone()).is_last = true;
                self.frame().private.extend(counter.id.map(|id| (id, Categories::ALL)));
            }
        }
    }

    /// Whether a thread could write a variable back while another still reads it in a loop's head.
    fn bounds_read_a_result(&self, loops: &Loops, sharing: &Sharing) -> bool {
        let counters = loops.outer_counters();
        let last = sharing
            .privates
            .iter()
            .filter(|private| private.is_last)
            .map(|private| &private.subject);
        let mut written =
            last.filter(|it| !counters.iter().any(|counter| counter.is(it))).filter_map(|it| it.id);
        written.any(|id| loops.written().iter().any(|each| self.depends_on(&each.tokens, id)))
    }

    /// The parts of a block between its directives of one kind, which become part of the construct.
    fn separated(&mut self, block: Tokens, kind: DirectiveKind) -> Vec<Tokens> {
        let block = self.source.unwrapped(block, "{");
        let mut parts = Vec::new();
        let mut part = block.start..block.start;
        for statement in self.unit.statements(block) {
            if self
                .sites
                .starting_at(statement.start)
                .is_some_and(|site| site.directive.kind() == kind)
            {
                self.parts.insert(statement.start);
                parts.push(std::mem::replace(&mut part, statement.end..statement.end));
            } else {
                part.end = statement.end;
            }
        }
        parts.push(part);
        parts
    }

    fn phases(&mut self, loops: &Loops) -> Planned<Scan> {
        let levels = loops.written();
        let mut innermost = levels.iter().filter(|level| level.inner.is_none());
        let (Some(innermost), None) = (innermost.next(), innermost.next()) else {
            return Err(self.error("a loop with a `scan` cannot be a fused one"));
        };
        if levels.iter().flat_map(|level| &level.inner).any(|inner| inner.has_company) {
            return Err(self.error("no code may stand between the loops of a `scan`"));
        }
        let parts = self.separated(innermost.body.clone(), DirectiveKind::Scan);
        let has = |at: usize, name| {
            let site = self.sites.within(&(parts[at].end..parts[at + 1].start)).first();
            site.is_some_and(|site| site.directive.clause(name).is_some())
        };
        let (initialisation, at) = match parts.len() {
            2 if !has(0, ClauseName::InitComplete) => (0..0, 0),
            3 if has(0, ClauseName::InitComplete) && has(1, ClauseName::Exclusive) => {
                (parts[0].clone(), 1)
            }
            _ => {
                return Err(self
                    .error("an `inscan` reduction needs one `scan` directly in the loop's body"));
            }
        };
        let is_inclusive = has(at, ClauseName::Inclusive);
        let (before, after) = (parts[at].clone(), parts[at + 1].clone());
        let (input, output) = if is_inclusive { (before, after) } else { (after, before) };
        Ok(Scan { initialisation, input, output, is_inclusive, is_shared: false })
    }
}

fn schedule(dividing: &Dividing) -> (Schedule, Option<Expr>) {
    let given = clause!(dividing.clauses, ClauseKind::Schedule { kind, chunk, .. } => (*kind, chunk.clone()));
    let (kind, chunk) = given.unwrap_or((ScheduleKind::Auto, None));
    let schedule = match kind {
        _ if dividing.kinds == [DirectiveKind::Sections] => Schedule::Static,
        ScheduleKind::Static => Schedule::Static,
        ScheduleKind::Dynamic => Schedule::Dynamic,
        ScheduleKind::Guided => Schedule::Guided,
        ScheduleKind::Runtime => Schedule::Runtime,
        ScheduleKind::Auto => Schedule::Default,
    };
    (schedule, chunk)
}

fn can_share_scan(loops: &Loops, sharing: &Sharing) -> bool {
    let mut scanned = sharing.reductions.iter().filter(|each| each.is_scanned);
    !loops.has_gaps()
        && sharing.privates.iter().all(|private| private.conditional.is_none())
        && scanned.all(|it| !it.subject.variable.is_array() && !it.item.is_part())
}

/// Lanes would share a private array or structure.
fn may_be_scalars(sharing: &Sharing) -> bool {
    let is_whole = |each: &crate::Reduced| !each.item.is_part();
    let mut subjects = sharing
        .privates
        .iter()
        .map(|it| &it.subject)
        .chain(sharing.reductions.iter().map(|it| &it.subject));
    sharing.reductions.iter().all(is_whole)
        && subjects.all(|it| {
            it.variable.shape().is_scalar_or_pointer() || it.variable.shape() == Shape::Dependent
        })
}
