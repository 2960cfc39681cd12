//! Writes a construct that divides iterations: `distribute`, `for`, `simd`, `loop` or `sections`.

use warpline_abi::markers::{Counter, Marker, loop_flags};
use warpline_abi::outline::Outline;
use warpline_c_facts::Shape;
use warpline_omp_plan::{Division, TeamChunk, Work};
use warpline_omp_syntax::Expr;
use warpline_omp_syntax::text::Tokens;

use crate::Generator;
use crate::nest::{Body, Nest};
use crate::private::Privates;

/// The largest `safelen` or `simdlen` that is passed on.
const WIDEST_SIMD: u32 = 64;

impl Generator<'_> {
    pub(crate) fn divide(&mut self, division: &Division) {
        self.gather_team_if(division.gathers_team);
        let nowait = division.ends_with_barrier.as_ref().map(|clauses| self.nowait(clauses));
        self.scoped(|this| match &division.work {
            Work::Scan { loops, phases } => this.scan(division, loops, phases),
            _ if division.has_lanes => {
                let body = this.region(|this| this.divided_loop(division, false));
                statement!(this, Marker::Lanes, body);
            }
            _ => this.divided_loop(division, division.is_cancellable),
        });
        if division.is_cancellable {
            // This barrier also clears the request for the next construct.
            code!(
                self,
                "if ({}) {}",
                call!(Marker::CancelBarrier),
                self.leave_if_cancelled().unwrap_or(";".into())
            );
        } else if let Some(nowait) = nowait {
            self.barrier_unless(nowait);
        }
    }

    fn divided_loop(&mut self, division: &Division, is_cancellable: bool) {
        let (mut nest, divided, associated) = match &division.work {
            Work::Loops { loops, divided, associated } => (self.nest(loops), *divided, *associated),
            Work::Sections(parts) => (self.sections(parts), 1, 1),
            Work::Scan { .. } => unreachable!("a scan has phases"),
        };
        let is_doacross = division.has(loop_flags::DOACROSS);
        let doacross =
            if is_doacross { nest.dimensions[..associated].to_vec() } else { Vec::new() };
        nest.keep_dimensions(divided);
        let [chunk, team_chunk] = self.chunks(division);
        division.kinds.iter().for_each(|&kind| self.enter(kind));
        let (privates, totals) = self.privatise_in_team(&division.sharing);
        if division.starts_with_barrier {
            statement!(self, Marker::Barrier);
        }
        let tally = self.start_tally(&nest, &privates);
        let flags = self.loop_flags(division, &privates, is_cancellable);
        let is_last = self.define("int", "is_last", "0");
        let needs_last = privates.variables.iter().any(|private| private.plan.is_last);
        let last_number = (needs_last && nest.has_gaps).then(|| self.last_real_iteration(&nest));
        let number = self.fresh("number");
        let stamps = self.stamp_assignments(&privates, &number);
        let cancelled = is_cancellable.then(|| self.define("int", "cancelled", "0"));
        if is_doacross {
            let counts = doacross
                .iter()
                .map(|each| format!("(long){}", each.count))
                .collect::<Vec<_>>()
                .join(", ");
            let counts = self.define("__typeof__(long[])", "counts", &format!("{{ {counts} }}"));
            statement!(self, Marker::DoacrossBegin, associated, counts);
            self.frame().doacross = doacross;
        }
        let body = self.region(|this| {
            code!(
                this,
                "long {number} = {};",
                call!(Outline::IntegerParameter, Counter::Signed64 as u32)
            );
            for dimension in &nest.dimensions {
                code!(
                    this,
                    "long {} = {};",
                    dimension.counter,
                    call!(Outline::IntegerParameter, dimension.counter_type)
                );
            }
            if let Some(last_number) = &last_number {
                code!(this, "if ({number} == {last_number}) {is_last} = 1;");
            }
            this.watch_assignments(&stamps, &number, division.may_be_serial);
            if let Some(cancelled) = &cancelled {
                let end = this.fresh("end");
                this.frame().on_cancel = Some(format!("{{ {cancelled} = 1; goto {end}; }}"));
                this.open(&format!("if (!{cancelled}) {{"), &format!("}} {end}:;"));
            }
            this.advance(&nest, &privates, tally.as_ref(), &number);
            this.iteration(&nest);
        });
        let operands = nest.dimensions.iter().map(|each| {
            format!("{}, {}, {}, {}", each.counter_type, each.count, each.first, each.step)
        });
        let operands = operands.collect::<Vec<_>>().join(", ");
        let run = call!(
            Marker::Loop,
            body,
            flags,
            division.schedule as u32,
            chunk,
            team_chunk,
            nest.dimensions.len(),
            operands
        );
        self.write(&if last_number.is_some() {
            format!("{run};")
        } else {
            format!("{is_last} = {run};")
        });
        if is_doacross {
            statement!(self, Marker::DoacrossEnd);
        }
        if needs_last {
            code!(self, "if ({is_last}) {{");
            self.finish_last_iteration(&nest, &privates, tally.as_ref());
            self.write("}");
        }
        self.write_back_latest(&stamps, division.has(loop_flags::THREADS));
        if division.sharing.has_task_reduction() {
            // The tasks that take part are complete after this.
            statement!(self, Marker::Barrier);
        }
        self.reduce(&privates.reductions, division.scope);
        self.share_totals(&totals)
    }

    /// The operands for the schedule's chunk and for the teams'.
    fn chunks(&mut self, division: &Division) -> [String; 2] {
        let mut evaluate = |chunk: &Expr| match chunk.literal() {
            None => self.define("long", "chunk", &self.value(chunk)),
            Some(_) => self.value(chunk),
        };
        let usual = if matches!(division.work, Work::Sections(_)) { "1" } else { "0" };
        let chunk = division.chunk.as_ref().map_or(usual.to_owned(), &mut evaluate);
        let team_chunk = match &division.team_chunk {
            TeamChunk::Any => "0".to_owned(),
            TeamChunk::Block => "-1".to_owned(),
            TeamChunk::Given(chunk) => evaluate(chunk),
        };
        [chunk, team_chunk]
    }

    fn loop_flags(
        &mut self,
        division: &Division,
        privates: &Privates,
        is_cancellable: bool,
    ) -> String {
        let may_leave = is_cancellable || self.leave_if_cancelled().is_some();
        let known = division.flags | if may_leave { loop_flags::CANCELLABLE } else { 0 };
        let copied = privates
            .variables
            .iter()
            .map(|it| &it.named)
            .chain(privates.reductions.iter().map(|it| &it.named));
        let dependent = copied.filter(|named| named.variable.shape() == Shape::Dependent);
        let are_scalars: String = dependent
            .map(|it| format!("__is_scalar(__typeof__({})) && ", self.code_of(it.id, &it.spelling)))
            .collect();
        let is_independent = u8::from(division.is_independent);
        let flags =
            format!("{known} | ({are_scalars}{is_independent} ? {} : 0)", loop_flags::INDEPENDENT);
        match division.width.as_ref().map(|length| self.define_constant(&self.value(length))) {
            Some(width) => format!(
                "{flags} | ({width} <= {WIDEST_SIMD} ? (int){width} : 0) << {}",
                loop_flags::WIDTH_SHIFT
            ),
            None => flags,
        }
    }

    fn sections(&mut self, parts: &[Tokens]) -> Nest {
        let dimension = self.indices(&format!("{}ul", parts.len()));
        let section = |(index, part): (usize, &Tokens)| {
            let mut section = Nest::of(Body::Statement(part.clone()));
            section.prologue.push(format!("if ({} == {index}) {{", dimension.counter));
            section
        };
        let mut nest = Nest::of(Body::Sequence(parts.iter().enumerate().map(section).collect()));
        nest.dimensions.push(dimension);
        nest
    }
}
