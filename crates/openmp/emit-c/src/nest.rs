//! A loop nest as a rectangle of counters, and the code that turns them into the user's variables.

use std::collections::BTreeSet;

use warpline_omp_plan::{Head, Inner, Loops};
use warpline_omp_syntax::DirectiveKind;
use warpline_omp_syntax::text::Tokens;

use crate::Generator;
use crate::bounds::Outer;
use crate::names::Named;

/// One loop of a rectangle. All are code.
#[derive(Clone)]
pub struct Dimension {
    pub count: String,
    pub first: String,
    pub step: String,
    /// A constant `Counter` of the markers.
    pub counter_type: String,
    /// The name of the `long` that an iteration must declare with the counter's value.
    pub counter: String,
}

impl Dimension {
    /// The declaration of the counter in the iteration with this index.
    pub fn counter_at(&self, index: &str) -> String {
        let Dimension { counter, first, step, .. } = self;
        format!(
            "long {counter} = (long)((unsigned long){first} + (unsigned long)({index}) * (unsigned long){step});"
        )
    }

    pub fn index(&self) -> String {
        format!(
            "(long)((unsigned long){} - (unsigned long){}) / {}",
            self.counter, self.first, self.step
        )
    }
}

#[derive(Clone)]
pub enum Body {
    Statement(Tokens),
    /// Nests without dimensions, one after another.
    Sequence(Vec<Nest>),
}

#[derive(Clone)]
pub struct Nest {
    /// Outermost first.
    pub dimensions: Vec<Dimension>,
    /// Each piece of code opens one brace. They declare the user's counters, skip the iterations that
    /// lie outside the user's loops, and run the loops that are no dimensions.
    pub prologue: Vec<String>,
    /// What stands in the body for the heads of the inner loops.
    pub heads: Vec<(Tokens, String)>,
    pub body: Body,
    /// Whether the prologue skips some iterations.
    pub has_gaps: bool,
    /// The counters that are declared outside, each with code for its value after the loops.
    pub outer_counters: Vec<(Named, String)>,
    /// The variables that the dimensions and the prologue read.
    pub state: Vec<String>,
}

impl Nest {
    pub fn of(body: Body) -> Self {
        let (dimensions, prologue, heads) = (Vec::new(), Vec::new(), Vec::new());
        Nest {
            dimensions,
            prologue,
            heads,
            body,
            has_gaps: false,
            outer_counters: Vec::new(),
            state: Vec::new(),
        }
    }

    pub fn total(&self) -> String {
        let counts = self.dimensions.iter().map(|dimension| format!(" * {}", dimension.count));
        format!("(1ul{})", counts.collect::<String>())
    }

    /// Makes all but the outermost `depth` dimensions plain loops inside the body.
    pub fn keep_dimensions(&mut self, depth: usize) {
        let inner = self.dimensions.split_off(depth.min(self.dimensions.len()));
        let loops = inner.iter().map(|dimension| {
            let index = format!("{}_index", dimension.counter);
            let head = format!(
                "for (unsigned long {index} = 0; {index} < {}; {index}++)",
                dimension.count
            );
            format!("{head} {{ {}", dimension.counter_at(&index))
        });
        self.prologue.splice(0..0, loops);
    }

    /// The declarations of the counters in the iteration with this number.
    pub fn counters_at(&self, number: &str) -> String {
        let mut rest = format!("(unsigned long){number}");
        let mut declarations = String::new();
        for (level, dimension) in self.dimensions.iter().enumerate().rev() {
            let index =
                if level == 0 { rest.clone() } else { format!("{rest} % {}", dimension.count) };
            declarations += &dimension.counter_at(&index);
            rest = format!("{rest} / {}", dimension.count);
        }
        declarations
    }
}

impl Generator<'_> {
    /// Evaluates the bounds of some loops.
    pub(crate) fn nest(&mut self, loops: &Loops) -> Nest {
        Nest { has_gaps: loops.has_gaps(), ..self.nest_inside(loops, &mut Vec::new()) }
    }

    fn nest_inside(&mut self, loops: &Loops, outer: &mut Vec<Outer>) -> Nest {
        let own = match loops {
            Loops::Written(own) => own,
            Loops::Transformed(transformed) => return self.transformed(transformed),
        };
        let mut nest = Nest::of(Body::Statement(own.body.clone()));
        match &own.head {
            Head::Counted(counted) => self.counted_loop(&mut nest, own, counted, outer),
            Head::Range { declaration, range } => {
                self.range_loop(&mut nest, own, declaration, range)
            }
        }
        let Some(Inner { start, loops, .. }) = &own.inner else { return nest };
        let inner = self.nest_inside(loops, outer);
        nest.dimensions.extend(inner.dimensions);
        nest.prologue.extend(inner.prologue);
        nest.heads.extend(inner.heads);
        nest.outer_counters.extend(inner.outer_counters);
        nest.state.extend(inner.state);
        match (loops, &inner.body) {
            // Any code between the loops runs in every iteration, as OpenMP allows.
            (Loops::Written(next), Body::Statement(body)) if *body == next.body => {
                if !nest.heads.iter().any(|(known, _)| known.end == next.tokens.end) {
                    let once = self.fresh("once");
                    nest.heads.push((
                        *start..next.tokens.end,
                        format!("for (int {once} = 1; {once}; {once} = 0)"),
                    ));
                }
            }
            _ => nest.body = inner.body,
        }
        nest
    }

    /// Writes one iteration, where the counters of the nest's dimensions have been declared.
    pub(crate) fn iteration(&mut self, nest: &Nest) {
        self.write(&nest.prologue.join(" "));
        self.finish_iteration(nest);
    }

    /// Makes every spelling of a counter that is declared outside mean the iteration's own.
    pub(crate) fn use_own_counters(&mut self, nest: &Nest) {
        for (counter, _) in &nest.outer_counters {
            let uses = self.facts.references_in(&self.site.body).iter();
            let uses = uses.filter(|used| Some(used.variable) == counter.id);
            for spelling in uses.map(|used| &used.spelling).collect::<BTreeSet<_>>() {
                self.rename_variable(counter.id, spelling, &counter.variable.name);
            }
        }
    }

    fn finish_iteration(&mut self, nest: &Nest) {
        let renames = self.renames.len();
        self.enter(DirectiveKind::Nothing);
        self.use_own_counters(nest);
        match &nest.body {
            Body::Statement(tokens) => {
                nest.heads.iter().rev().for_each(|(head, text)| self.edit(head.clone(), text));
                // The loop makes `continue` end the iteration.
                self.write("do {");
                self.copy(tokens.clone());
                self.write("} while (0);");
                nest.heads.iter().for_each(|(head, _)| drop(self.edits.remove(&head.start)));
            }
            Body::Sequence(parts) => {
                parts.iter().for_each(|part| self.iteration(part));
            }
        }
        self.frames.pop();
        self.renames.truncate(renames);
        self.write(&"}".repeat(nest.prologue.len()));
    }
}
