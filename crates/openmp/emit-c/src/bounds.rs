//! Evaluates the bounds of one loop, and makes it a dimension of a nest.
//!
//! A loop whose bounds depend on an outer counter gets the count of its longest instance, and the
//! iterations beyond each shorter one are skipped.

use warpline_abi::markers::Counter;
use warpline_c_facts::Shape;
use warpline_omp_plan::{Counted, CounterPlace, CounterType, Loop, Term};
use warpline_omp_syntax::text::Tokens;

use crate::Generator;
use crate::nest::{Dimension, Nest};
use crate::types::{either_type, is_floating, is_integer, some};

/// A loop's bounds after they are evaluated. `setup` declares the other three.
struct Bounds {
    setup: String,
    start: String,
    step: String,
    count: String,
}

/// An enclosing loop of the same nest, on whose counter an inner loop's bounds may depend.
pub struct Outer {
    /// Code that declares `count`, if that depends on outer counters.
    setup: String,
    count: String,
    /// The declaration of the counter in the iteration whose number is in the variable `index`.
    counter_at_index: String,
    index: String,
    /// Code that opens a brace in which the counter has its last value, if it has any.
    at_last: String,
}

impl Generator<'_> {
    pub(crate) fn range_loop(
        &mut self,
        nest: &mut Nest,
        own: &Loop,
        declaration: &Tokens,
        range: &Tokens,
    ) {
        let range = self.code_for_tokens(range.clone());
        let range = if own.declarations.is_empty() {
            range
        } else {
            format!("*{}", self.after_declarations(own, &self.address(&range)))
        };
        let range = self.define("auto &&", "range", &range);
        let start = self.define("auto", "start", &format!("__omp_begin({range}, 0)"));
        let count =
            self.define("unsigned long", "count", &format!("__omp_end({range}, 0) - {start}"));
        let dimension = self.indices(&count);
        let element = format!("*__omp_at({start}, {}, __omp_is<false>())", dimension.counter);
        nest.prologue
            .push(format!("{{ {} = {element};", self.code_for_tokens(declaration.clone())));
        nest.dimensions.push(dimension);
        nest.state.extend([start, count]);
    }

    /// Code for a value that sees the declarations which stand before a loop in its nest.
    fn after_declarations(&self, own: &Loop, value: &str) -> String {
        let declarations: String =
            own.declarations.iter().map(|tokens| self.code_for_tokens(tokens.clone())).collect();
        if declarations.is_empty() {
            format!("({value})")
        } else {
            format!("({{ {declarations} {value}; }})")
        }
    }

    /// A dimension that counts from 0.
    pub(crate) fn indices(&mut self, count: &str) -> Dimension {
        Dimension {
            count: count.to_owned(),
            first: "0l".into(),
            step: "1l".into(),
            counter_type: (Counter::Signed64 as u32).to_string(),
            counter: self.fresh("counter"),
        }
    }

    pub(crate) fn counted_loop(
        &mut self,
        nest: &mut Nest,
        own: &Loop,
        counted: &Counted,
        outer: &mut Vec<Outer>,
    ) {
        let (source, named, shape) =
            (self.source, self.named(&counted.counter), counted.counter.variable.shape());
        let type_name = self.counter_type(own, counted, &named.code);
        let mut name = named.variable.name.clone();
        if counted.place == CounterPlace::HeadWithNamesake {
            name = self.fresh("counter");
            self.rename_variable(named.id, &named.spelling, &name);
        }
        let kind = CounterKind {
            type_name,
            is_generic: source.is_cxx() && shape != Shape::Integer,
            is_pointer: shape == Shape::Pointer,
            may_wrap: counted.may_wrap,
        };

        let is_rectangular = counted.walked.is_empty();
        let bounds = self.bounds(own, counted, &kind);
        let first = kind.first_counter(&bounds);
        let after = |count: &str| {
            kind.value(
                &bounds,
                &format!(
                    "(long)((unsigned long){first} + ({count}) * (unsigned long){})",
                    bounds.step
                ),
            )
        };
        let at_last = format!(
            "if ({}) {{ {} {name} = {};",
            bounds.count,
            kind.type_name,
            after(&format!("{} - 1", bounds.count))
        );
        let index = self.fresh("index");
        let mut this = Outer {
            setup: if is_rectangular { String::new() } else { bounds.setup.clone() },
            count: bounds.count.clone(),
            counter_at_index: format!("{} {name} = {};", kind.type_name, after(&index)),
            index,
            at_last,
        };
        let (dimension, value, last);
        if is_rectangular {
            self.write(&bounds.setup);
            let counter = self.fresh("counter");
            (value, last) = (kind.value(&bounds, &counter), after(&bounds.count));
            let (count, step) = (bounds.count.clone(), bounds.step.clone());
            dimension = Dimension {
                count,
                first: first.clone(),
                step,
                counter_type: kind.counter_type(),
                counter,
            };
            nest.state.extend([bounds.start.clone(), bounds.step.clone(), bounds.count.clone()]);
        } else {
            let widest = self.widest_count(&this, outer, &counted.walked);
            dimension = self.indices(&widest);
            let opening = format!(
                "{{ {} if ((unsigned long){} < {})",
                bounds.setup, dimension.counter, bounds.count
            );
            value = after(&dimension.counter);
            this.at_last = format!("{} {}", bounds.setup, this.at_last);
            last = self.define(&kind.type_name, "last", "{0}");
            let enclosing: String = outer.iter().map(|each| each.at_last.as_str()).collect();
            code!(
                self,
                "{{ {enclosing} {} {last} = {}; }}{}",
                bounds.setup,
                after(&bounds.count),
                "}".repeat(outer.len())
            );
            nest.prologue.push(opening);
            nest.state.extend([widest, last.clone()]);
        }
        if counted.place == CounterPlace::Between {
            let once = self.fresh("once");
            nest.heads.push((
                own.tokens.clone(),
                format!("for (int {once} = ({name} = {value}, 1); {once}; {once} = 0)"),
            ));
            nest.prologue.extend((!is_rectangular).then(|| "{".to_owned()));
        } else {
            nest.prologue.push(format!("{{ {} {name} = {value};", kind.type_name));
            nest.outer_counters
                .extend((counted.place == CounterPlace::Outside).then_some((named, last)));
        }
        nest.dimensions.push(dimension);
        outer.push(this);
    }

    /// `outside` is code for a counter that is declared before the construct.
    fn counter_type(&mut self, own: &Loop, counted: &Counted, outside: &str) -> String {
        let type_name = match &counted.counter_type {
            CounterType::Keywords(keywords) => keywords.clone(),
            CounterType::OfVariable => self.unqualified_type(outside),
            CounterType::Deduced(value) => {
                let value = self.after_declarations(own, &self.code_for_tokens(value.clone()));
                if self.source.is_cxx() {
                    format!("__decay(decltype({value}))")
                } else {
                    format!("__typeof__(((void)0, {value}))")
                }
            }
            CounterType::Written(tokens) => {
                let runs =
                    tokens.chunk_by(|a, b| a + 1 == *b).map(|run| run[0]..run[0] + run.len());
                let words: Vec<_> = runs.map(|run| self.code_for_tokens(run)).collect();
                let written = format!("__typeof__({})", words.join(" "));
                match own.declarations[..] {
                    [] => written,
                    _ => format!(
                        "__typeof__(*{})",
                        self.after_declarations(own, &format!("({written} *)0"))
                    ),
                }
            }
        };
        self.define_type("counter_type", &type_name)
    }

    fn bounds(&mut self, own: &Loop, counted: &Counted, kind: &CounterKind) -> Bounds {
        let [start, bound, step, count] =
            ["start", "bound", "step", "count"].map(|purpose| self.fresh(purpose));
        let value =
            |tokens: &Tokens| self.after_declarations(own, &self.code_for_tokens(tokens.clone()));
        let (type_name, limit) = (&kind.type_name, value(&counted.bound));
        let initialiser = match counted.place {
            CounterPlace::Outside | CounterPlace::Between => {
                format!("= ({type_name}){}", value(&counted.first))
            }
            _ if own.declarations.is_empty() => self.code_for_tokens(counted.first.clone()),
            _ => {
                let inner = format!(
                    "{type_name} {start}_own {}; {start}_own",
                    self.code_for_tokens(counted.first.clone())
                );
                format!("= {}", self.after_declarations(own, &inner))
            }
        };
        // The terms of `i = i - a + b` are as wide as the sum, even if they are unsigned.
        let term = |Term { is_subtracted, tokens }: &Term| {
            format!(
                " {} (long){}",
                if *is_subtracted { '-' } else { '+' },
                tokens.as_ref().map_or("1".to_owned(), value)
            )
        };
        let mut setup = format!(
            "{type_name} {start} {initialiser}; long {step} = {};",
            counted.step.iter().map(term).collect::<String>()
        );
        let unsigned = either_type(&format!("sizeof({type_name}) <= 4"), "0u", "0ul");
        // A floating-point bound is cut to an integer, which the loop may or may not reach.
        let (distance, includes_bound);
        let relation = counted.relation;
        if kind.is_generic {
            setup += &format!("auto {bound} = (__omp_is_integer<{type_name}>(), {limit});");
            let is_floating = is_floating(&bound);
            let number = format!("__builtin_choose_expr({is_floating}, {bound}, 0)");
            let whole = format!("__builtin_choose_expr({is_floating}, (long){number}, {bound})");
            distance = format!("__omp_distance({start}, {whole}, __omp_is_integer<{type_name}>())");
            includes_bound = format!("((long){number} {relation} {number})");
        } else if kind.is_pointer {
            setup += &format!("{type_name} {bound} = ({type_name})({limit});");
            distance = format!("(unsigned long)({bound} - {start})");
            includes_bound = format!("({bound} {relation} {bound})");
        } else {
            setup += &format!("__auto_type {bound} = +({limit});");
            let common = either_type(&is_floating(&bound), &start, &format!("{start} + {bound}"));
            distance =
                format!("((unsigned long)({common}){bound} - (unsigned long)({common}){start})");
            includes_bound = format!("(({common}){bound} {relation} {bound})");
        }
        let steps = |sign: &str| {
            format!(
                "(({unsigned}){sign}{distance} - !{includes_bound}) / ({unsigned}){sign}{step} + 1"
            )
        };
        let steps = match relation {
            "<" | "<=" => steps(""),
            ">" | ">=" => steps("-"),
            _ => format!("{step} > 0 ? {} : {}", steps(""), steps("-")),
        };
        let steps = match kind.may_wrap {
            true => format!("({0})-1 < 0 ? ({steps}) : ({0})({steps})", kind.integer()),
            false => steps,
        };
        setup += &format!(
            "unsigned long {count} = {step} && {start} {relation} {bound} ? ({unsigned})({steps}) : 0u;"
        );
        Bounds { setup, start, step, count }
    }

    /// The greatest count of a loop whose bounds depend on outer counters, found by running those
    /// loops. Where the count only rises or only falls along one, its two ends are enough.
    fn widest_count(&mut self, this: &Outer, outer: &[Outer], walked: &[(usize, bool)]) -> String {
        let widest = self.define("unsigned long", "widest", "0");
        for &(level, only_ends) in walked.iter().rev() {
            let Outer { setup, count, counter_at_index, index, .. } = &outer[level];
            let stride =
                if only_ends { format!("{count} > 1 ? {count} - 1 : 1") } else { "1".into() };
            code!(
                self,
                "{{ {setup} for (unsigned long {index} = 0; {index} < {count}; {index} += {stride}) {{ {counter_at_index}"
            );
        }
        let Outer { setup, count, .. } = this;
        code!(
            self,
            "{setup} if ({count} > {widest}) {widest} = {count}; {}",
            "}}".repeat(walked.len())
        );
        widest
    }
}

/// How a counter's value is worked out. An integer's marker counter is its value; that of a pointer
/// or an iterator is its distance from the start.
struct CounterKind {
    /// A typedef.
    type_name: String,
    /// C++ templates must tell which it is.
    is_generic: bool,
    is_pointer: bool,
    /// If it may pass its type's end, its marker counter counts up from 0 or down from the greatest value.
    may_wrap: bool,
}

impl CounterKind {
    /// The counter's type if that is an integer's, and else `long`.
    fn integer(&self) -> String {
        let value = some(&self.type_name);
        either_type(&is_integer(&value), &value, "0l")
    }

    fn first_counter(&self, Bounds { start, step, .. }: &Bounds) -> String {
        let (own, integer) = (self.own_first(start), self.integer());
        match self.may_wrap {
            true => format!("(({integer})-1 < 0 ? {own} : (long)({integer})({step} > 0 ? 0 : -1))"),
            false => own,
        }
    }

    fn own_first(&self, start: &str) -> String {
        match self {
            Self { is_generic: true, type_name, .. } => {
                format!("__omp_first({start}, __omp_is_integer<{type_name}>())")
            }
            Self { is_pointer: true, .. } => "0l".into(),
            _ => format!("(long){start}"),
        }
    }

    fn value(&self, bounds: &Bounds, counter: &str) -> String {
        let (start, mut counter) = (&bounds.start, counter.to_owned());
        if self.may_wrap {
            let moved = format!(
                "(unsigned long){} + {counter} - {}",
                self.own_first(start),
                self.first_counter(bounds)
            );
            counter = format!("(({})-1 < 0 ? {counter} : (long)({moved}))", self.integer());
        }
        match self {
            Self { is_generic: true, type_name, .. } => {
                format!("__omp_at({start}, {counter}, __omp_is_integer<{type_name}>())")
            }
            Self { is_pointer: true, .. } => format!("{start} + {counter}"),
            Self { type_name, .. } => format!("({type_name}){counter}"),
        }
    }

    fn counter_type(&self) -> String {
        let integer = self.integer();
        let [signed32, unsigned32, signed64, unsigned64] =
            [Counter::Signed32, Counter::Unsigned32, Counter::Signed64, Counter::Unsigned64]
                .map(|each| each as u32);
        let by_sign = |signed, unsigned| format!("(({integer})-1 < 0 ? {signed} : {unsigned})");
        format!(
            "(sizeof({integer}) <= 4 ? {} : {})",
            by_sign(signed32, unsigned32),
            by_sign(signed64, unsigned64)
        )
    }
}
