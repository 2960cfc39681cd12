//! A loop with a `scan`.
//!
//! A team takes the iterations in rounds. In each, every thread runs the input phase of a few adjacent
//! iterations and keeps their running totals. [`Marker::Scan`] then tells it the total of all before
//! them, and it runs their scan phase. What cannot be moved as bytes is scanned by one thread.

use warpline_abi::markers::{MOST_SCANNED_BYTES, Marker, ReductionScope, loop_flags};
use warpline_c_facts::Shape;
use warpline_omp_plan::{self as plan, Division, Loops, Sharing};
use warpline_omp_syntax::DirectiveKind;

use crate::Generator;
use crate::induction::Tally;
use crate::nest::{Body, Nest};
use crate::private::Privates;
use crate::reduction::Reduction;
use crate::totals::DEFAULT_ALLOCATOR;

/// The most iterations that a host thread takes in a round. Their totals stay in its cache. A GPU
/// thread takes one, so that adjacent lanes touch adjacent elements.
const HOST_CHUNK: u32 = 8192;

struct Scan<'p> {
    /// Without a body.
    nest: Nest,
    phases: &'p plan::Scan,
    /// The `inscan` reductions, and the other copies.
    scanned: Sharing,
    others: Sharing,
}

/// The variables of one thread's part of a round.
struct Chunk {
    first: String,
    length: String,
    /// For each reduction: the total of the chunk so far, and then that of all before the chunk.
    sums: Vec<Reduction>,
    /// For each reduction: an array with the chunk's total as each iteration is to see it.
    buffers: Vec<String>,
}

impl Generator<'_> {
    pub(crate) fn scan(&mut self, division: &Division, loops: &Loops, phases: &plan::Scan) {
        let nest = Nest { body: Body::Sequence(Vec::new()), ..self.nest(loops) };
        let scanned = division.sharing.reductions_where(|each| each.is_scanned);
        let others = Sharing {
            privates: division.sharing.privates.clone(),
            ..division.sharing.reductions_where(|each| !each.is_scanned)
        };
        let has_private = scanned.reductions.iter().any(|each| each.has_private_original);
        let scan = Scan { nest, phases, scanned, others };
        division.kinds.iter().for_each(|&kind| self.enter(kind));
        if !division.has(loop_flags::THREADS) {
            return self.scan_in_order(&scan);
        }
        let by_one_thread = |this: &mut Self| {
            if has_private {
                this.require("0", "a `scan` into a private array or object is not supported");
            }
            let end = format!("{}; }}", call!(Marker::SingleEnd));
            this.open(&format!("if ({}) {{", call!(Marker::SingleBegin)), &end);
            this.scan_in_order(&scan)
        };
        match self.can_scan_together(&scan) {
            None => self.scoped(by_one_thread),
            Some(tests) if tests.is_empty() => self.scan_together(&scan, has_private),
            Some(tests) => {
                let keyword = if self.source.is_cxx() { "if constexpr" } else { "if" };
                code!(self, "{keyword} ({})", tests.join(" && "));
                self.scoped(|this| this.scan_together(&scan, has_private));
                self.write("else");
                self.scoped(by_one_thread)
            }
        }
    }

    /// The constant expressions that must hold for a team to share the scan, if it may.
    fn can_scan_together(&self, scan: &Scan) -> Option<Vec<String>> {
        scan.phases.is_shared.then_some(())?;
        let mut tests = Vec::new();
        for reduced in &scan.scanned.reductions {
            let named = self.named(&reduced.subject);
            if matches!(named.variable.shape(), Shape::Class | Shape::Dependent) {
                let own = format!("__typeof__({})", named.code);
                tests.push(format!("sizeof({own}) <= {MOST_SCANNED_BYTES}"));
                let is_bytes = format!("__is_trivially_copyable({own}) && !__is_array({own})");
                tests.extend(self.source.is_cxx().then_some(is_bytes));
            }
        }
        Some(tests)
    }

    /// Writes a phase with its own copies of the scanned variables, which start as the identity.
    fn phase(&mut self, scan: &Scan, inside: impl FnOnce(&mut Self, &[Reduction])) {
        self.scoped(|this| {
            this.enter(DirectiveKind::Simd);
            let copies = this.privatise(&scan.scanned);
            inside(this, &copies.reductions)
        })
    }

    fn input_phase(&mut self, scan: &Scan) {
        self.phase(scan, |this, copies| {
            this.copy(scan.phases.input.clone());
            this.reduce(copies, ReductionScope::Thread)
        })
    }

    /// Writes `inside` as the iteration with this number.
    fn scan_iteration(
        &mut self,
        scan: &Scan,
        (privates, tally): (&Privates, Option<&Tally>),
        number: &str,
        inside: impl FnOnce(&mut Self),
    ) {
        self.scoped(|this| {
            let nest = &scan.nest;
            this.advance(nest, privates, tally, number);
            this.write(&nest.counters_at(number));
            this.open(&nest.prologue.join(" "), &"}".repeat(nest.prologue.len()));
            this.enter(DirectiveKind::Simd);
            this.use_own_counters(nest);

            inside(this)
        })
    }

    /// The caller runs the whole loop, with the original as the running total.
    fn scan_in_order(&mut self, scan: &Scan) {
        // With one thread, the original itself gets the latest assignment.
        let mut others = scan.others.clone();
        others.privates.retain(|private| private.conditional.is_none());
        let privates = self.privatise(&others);
        let tally = self.start_tally(&scan.nest, &privates);
        let (number, total) = (self.fresh("number"), scan.nest.total());
        code!(self, "for (unsigned long {number} = 0; {number} < {total}; {number}++)");
        self.scan_iteration(scan, (&privates, tally.as_ref()), &number, |this| {
            this.copy(scan.phases.initialisation.clone());
            for is_input in [scan.phases.is_inclusive, !scan.phases.is_inclusive] {
                this.scoped(|this| match is_input {
                    true => this.input_phase(scan),
                    false => {
                        this.copy(scan.phases.output.clone());
                    }
                });
            }
        });
        code!(self, "if ({total}) {{");
        self.finish_last_iteration(&scan.nest, &privates, tally.as_ref());
        self.write("}");
        self.reduce(&privates.reductions, ReductionScope::Thread)
    }

    fn scan_together(&mut self, scan: &Scan, has_private: bool) {
        let privates = self.privatise(&scan.others);
        let total = self.define("unsigned long", "total", &scan.nest.total());
        let thread = self.define("unsigned long", "thread", &call!(Marker::ThreadNumber));
        let threads = self.define("unsigned long", "threads", &call!(Marker::ThreadCount));
        let share = format!("{total} / {threads} + 1");
        let most = format!(
            "{} ? 1 : {share} < {HOST_CHUNK} ? {share} : {HOST_CHUNK}",
            call!(Marker::IsDevice)
        );
        let most = self.define("unsigned long", "chunk", &most);
        // Every thread keeps the total of the earlier rounds.
        let carries = self.privatise(&scan.scanned).reductions;
        let mut buffers = Vec::new();
        for Reduction { copy, original, element, .. } in &carries {
            code!(self, "__builtin_memcpy({copy}, {original}, sizeof({element}));");
            buffers.push(self.scan_buffer(element, &most));
        }

        let round = self.fresh("round");
        code!(
            self,
            "for (unsigned long {round} = 0; {round} < {total}; {round} += {threads} * {most})"
        );
        self.phase(scan, |this, sums| {
            let first =
                this.define("unsigned long", "first", &format!("{round} + {thread} * {most}"));
            let length = format!(
                "{first} >= {total} ? 0 : {total} - {first} < {most} ? {total} - {first} : {most}"
            );
            let length = this.define("unsigned long", "length", &length);
            this.scan_round(scan, &privates, &Chunk { first, length, sums: sums.to_vec(), buffers })
        });

        code!(self, "if ({total} && ({total} - 1) / {most} % {threads} == {thread}) {{");
        self.finish_last_iteration(&scan.nest, &privates, None);
        self.write("}");
        for Reduction { copy, original, element, .. } in &carries {
            let writes = if has_private { "1".to_owned() } else { format!("!{thread}") };
            code!(
                self,
                "if ({total} && {writes}) __builtin_memcpy({original}, {copy}, sizeof({element}));"
            );
        }
        self.reduce(&privates.reductions, ReductionScope::Team)
    }

    /// Room for `count` elements, which is 1 on a device.
    fn scan_buffer(&mut self, element: &str, count: &str) -> String {
        let (is_device, one) = (call!(Marker::IsDevice), self.fresh("element"));
        code!(
            self,
            "__attribute__((aligned(__alignof__({element})))) char {one}[sizeof({element})];"
        );
        let size = format!("{count} * sizeof({element})");
        let memory =
            call!(Marker::Allocate, format!("__alignof__({element})"), size, DEFAULT_ALLOCATOR);
        let buffer =
            self.define("char *", "buffer", &format!("{is_device} ? {one} : (char *){memory}"));
        self.open(
            "",
            &format!("if (!{is_device}) {};", call!(Marker::Free, buffer, DEFAULT_ALLOCATOR)),
        );
        buffer
    }

    fn scan_round(&mut self, scan: &Scan, privates: &Privates, chunk: &Chunk) {
        let Chunk { first, length, sums, buffers } = chunk;
        let index = self.fresh("index");
        let number = format!("({first} + {index})");
        let each_iteration =
            format!("for (unsigned long {index} = 0; {index} < {length}; {index}++)");
        let slots: Vec<_> = (sums.iter().zip(buffers))
            .map(|(sum, buffer)| format!("(void *)({buffer} + {index} * sizeof({}))", sum.element))
            .collect();
        let keep: String = (sums.iter().zip(&slots))
            .map(|(sum, slot)| {
                format!("__builtin_memcpy({slot}, {}, sizeof({}));", sum.copy, sum.element)
            })
            .collect();

        self.write(&each_iteration);
        self.scan_iteration(scan, (privates, None), &number, |this| {
            this.write(if scan.phases.is_inclusive { "" } else { &keep });
            this.copy(scan.phases.initialisation.clone());
            this.input_phase(scan);
            this.write(if scan.phases.is_inclusive { &keep } else { "" });
        });
        for sum in sums {
            let (combiner, size) = (self.combiner(sum), format!("sizeof({})", sum.element));
            statement!(self, Marker::Scan, combiner, sum.original, sum.copy, size);
        }
        self.write(&each_iteration);
        self.scan_iteration(scan, (privates, None), &number, |this| {
            this.phase(scan, |this, seen| {
                for (each @ Reduction { copy, original, element, .. }, slot) in
                    seen.iter().zip(&slots)
                {
                    code!(this, "__builtin_memcpy({copy}, {original}, sizeof({element}));");
                    this.reduce(&[each.between(copy, slot)], ReductionScope::Thread);
                }
                this.copy(scan.phases.output.clone());
            })
        })
    }
}
