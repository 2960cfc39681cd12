//! A plan as text: each construct with its line, and under it one line for each decision.

use std::fmt::Write;

use warpline_abi::markers::loop_flags;
use warpline_abi::offload::flags;
use warpline_omp_syntax::text::Tokens;

use crate::{
    Categories, Change, Construct, CounterPlace, Division, Form, Head, Law, Loops, MapClause,
    Passing, PerInstance, Plan, Progression, Sharing, Step, Target, Transform, Transformed, Unit,
    Work,
};

const MAP_FLAGS: [(u32, &str); 7] = [
    (flags::TO, "to"),
    (flags::FROM, "from"),
    (flags::DELETE, "delete"),
    (flags::ALWAYS, "always"),
    (flags::CLOSE, "close"),
    (flags::PRESENT, "present"),
    (flags::SELF, "self"),
];

const LOOP_FLAGS: [(u32, &str); 6] = [
    (loop_flags::TEAMS, "teams"),
    (loop_flags::THREADS, "threads"),
    (loop_flags::SIMD, "simd"),
    (loop_flags::ORDERED, "ordered"),
    (loop_flags::DOACROSS, "doacross"),
    (loop_flags::MONOTONIC, "monotonic"),
];

const CATEGORIES: [&str; 3] = ["pointer", "scalar", "aggregate"];

pub fn text(unit: Unit, plan: &Plan) -> String {
    let mut printer = Printer { unit, text: String::new(), depth: 0 };
    printer.constructs(&plan.constructs);
    printer.text
}

struct Printer<'a> {
    unit: Unit<'a>,
    text: String,
    depth: usize,
}

macro_rules! line {
    ($printer:expr, $($format:tt)*) => {{
        let line = format!($($format)*);
        _ = writeln!($printer.text, "{}{line}", "  ".repeat($printer.depth));
    }};
}

fn names(bits: u32, known: &[(u32, &str)], none: &str) -> String {
    let names: Vec<_> =
        known.iter().filter(|(bit, _)| bits & bit != 0).map(|(_, name)| *name).collect();
    if names.is_empty() { none.to_owned() } else { names.join(" ") }
}

/// Those of the remarks that hold, each after a comma.
fn remarks<const COUNT: usize>(all: [(bool, &str); COUNT]) -> String {
    all.iter().filter(|(holds, _)| *holds).map(|(_, remark)| format!(", {remark}")).collect()
}

fn only(categories: Categories) -> String {
    let names = Categories::EACH.iter().zip(CATEGORIES).filter(|(each, _)| each.meets(categories));
    match categories {
        Categories::ALL => String::new(),
        _ => format!(", if {}", names.map(|(_, name)| name).collect::<Vec<_>>().join(" or ")),
    }
}

fn passing(passing: Passing) -> String {
    match passing {
        Passing::Scalar { .. } | Passing::Aggregate => "firstprivate".into(),
        Passing::Pointer { .. } => "translated".into(),
        Passing::DevicePointer => "unchanged".into(),
        Passing::DeviceAddress => "on the device".into(),
        Passing::Mapped(given) => format!("mapped {}", names(given, &MAP_FLAGS, "alloc")),
    }
}

impl Printer<'_> {
    fn indented(&mut self, inside: impl FnOnce(&mut Self)) {
        self.depth += 1;
        inside(self);
        self.depth -= 1;
    }

    fn words(&self, tokens: &Tokens) -> String {
        self.unit.source.words(tokens.clone()).join(" ")
    }

    fn constructs(&mut self, constructs: &[Construct]) {
        let source = self.unit.source;
        for Construct { token, form } in constructs {
            let place = source.place_of(*token);
            if let Some(site) = self.unit.sites.starting_at(*token).filter(|_| !place.is_system) {
                line!(
                    self,
                    "{}:{}: {}",
                    String::from_utf8_lossy(&place.file()),
                    place.line,
                    site.text
                );
                self.indented(|this| this.form(form));
            }
        }
    }

    fn form(&mut self, form: &Form) {
        match form {
            Form::Invalid(inner) => self.constructs(inner),
            Form::Before { first, inner } => {
                self.form(first);
                self.constructs(inner);
            }
            Form::Choice(forms) => forms.iter().for_each(|(condition, form)| {
                line!(self, "when {condition}");
                self.indented(|this| this.form(form));
            }),
            Form::ByDepth { depth, forms } => forms.iter().for_each(|(value, form)| {
                line!(self, "where {depth} is {value}");
                self.indented(|this| this.form(form));
            }),
            Form::Executable(executable) => {
                executable.step.chain().for_each(|step| self.step(step));
                self.constructs(&executable.inner);
            }
            _ => {}
        }
    }

    fn step(&mut self, step: &Step) {
        match step {
            Step::Statement => return,
            Step::Target(_) => line!(self, "target"),
            Step::Divided(division) => {
                let among = names(division.flags, &LOOP_FLAGS, "serial");
                let remarks = remarks([
                    (division.is_independent, "independent"),
                    (division.starts_with_barrier, "barrier before"),
                    (division.ends_with_barrier.is_some(), "barrier after"),
                ]);
                line!(self, "divide: {among}, {:?} schedule{remarks}", division.schedule);
            }
            Step::Shares { .. } => line!(self, "shares"),
            Step::Task(task) => line!(self, "{}", task.leaf.kind.spelling()),
            Step::Atomic { operation, .. } => {
                let change = match &operation.change {
                    Change::None => "read",
                    Change::Store(_) => "write",
                    Change::Operate { operator, .. } => operator,
                    Change::Recompute(_) => "recompute",
                    Change::Compare { relation, .. } => relation,
                };
                let capture = operation
                    .capture
                    .as_ref()
                    .map(|(it, when)| format!(", {when:?} to {}", self.words(it)));
                line!(
                    self,
                    "atomic {}: {change}{}",
                    self.words(&operation.location.tokens),
                    capture.unwrap_or_default()
                );
            }
            Step::Transform(_) => line!(self, "transform"),
            Step::Dispatch(_) => line!(self, "dispatch"),
            Step::Data { leaf, .. }
            | Step::Teams { leaf, .. }
            | Step::Parallel { leaf, .. }
            | Step::Single { leaf, .. }
            | Step::Scope { leaf, .. }
            | Step::Synchronising { leaf, .. } => line!(self, "{}", leaf.kind.spelling()),
        }
        self.indented(|this| this.decisions(step));
    }

    fn decisions(&mut self, step: &Step) {
        match step {
            Step::Target(target) => self.target(target),
            Step::Divided(division) => self.work(division),
            Step::Data { maps, addresses, .. } => {
                self.maps(maps);
                addresses.iter().for_each(|each| line!(self, "{}: on the device", each.item.text));
            }
            Step::Task(task) => {
                task.loops.iter().for_each(|(loops, _)| self.loops(loops));
                task.constants.iter().for_each(|each| line!(self, "{}: constant", each.spelling));
                task.carried.iter().for_each(|(it, these)| {
                    line!(self, "{}: firstprivate{}", it.spelling, only(*these))
                });
            }
            Step::Transform(Transform::Reordered { loops, .. }) => self.loops(loops),
            _ => {}
        }
        step.sharing().into_iter().for_each(|sharing| self.sharing(sharing));
    }

    fn maps(&mut self, maps: &[MapClause]) {
        for clause in maps {
            let given = names(clause.flags, &MAP_FLAGS, "alloc");
            clause.items.iter().for_each(|item| line!(self, "map {}: {given}", item.item.text));
        }
    }

    fn target(&mut self, Target { kernel, launch, .. }: &Target) {
        launch
            .iter()
            .flat_map(|it| &it.values)
            .for_each(|(value, _)| line!(self, "the host evaluates {value}"));
        if launch.as_ref().is_some_and(|launch| launch.loops.is_some()) {
            line!(self, "the host counts the loops");
        }
        self.maps(&kernel.maps);
        for argument in &kernel.arguments {
            let decision = match argument.passing {
                _ if argument.listing.is_mapped_whole => "mapped by its clause".to_owned(),
                PerInstance::Known(known) => passing(known),
                PerInstance::ByCategory(each) => CATEGORIES
                    .iter()
                    .zip(each)
                    .map(|(name, it)| format!("{} if {name}", passing(it)))
                    .collect::<Vec<_>>()
                    .join(", "),
            };
            line!(self, "{}: {decision}", argument.subject.spelling);
        }
        kernel.constants.iter().for_each(|each| line!(self, "{}: constant", each.spelling));
        kernel.linked.iter().for_each(|each| line!(self, "{}: linked", each.spelling));
        if kernel.object.as_ref().is_some_and(|object| object.is_whole) {
            line!(self, "*this: mapped to from");
        }
        let members =
            kernel.object.iter().flat_map(|object| &object.members).chain(&kernel.virtual_members);
        members.for_each(|member| line!(self, "{}: member", member.subject.spelling));
    }

    fn work(&mut self, division: &Division) {
        match &division.work {
            Work::Sections(parts) => line!(self, "{} sections", parts.len()),
            Work::Loops { loops, .. } | Work::Scan { loops, .. } => self.loops(loops),
        }
    }

    fn loops(&mut self, loops: &Loops) {
        let own = match loops {
            Loops::Written(own) => own,
            Loops::Transformed(Transformed { kind, nests, .. }) => {
                line!(self, "{}", kind.spelling());
                return self.indented(|this| nests.iter().for_each(|nest| this.loops(nest)));
            }
        };
        match &own.head {
            Head::Range { range, .. } => line!(self, "for each of {}", self.words(range)),
            Head::Counted(counted) => {
                let term = |term: &crate::Term| {
                    let amount =
                        term.tokens.as_ref().map_or("1".to_owned(), |tokens| self.words(tokens));
                    format!(" {} {amount}", if term.is_subtracted { '-' } else { '+' })
                };
                let (first, bound) = (self.words(&counted.first), self.words(&counted.bound));
                let step: String = counted.step.iter().map(term).collect();
                let remarks = remarks([
                    (counted.place == CounterPlace::Outside, "declared outside"),
                    (!counted.walked.is_empty(), "not rectangular"),
                    (!own.declarations.is_empty(), "uses declarations between the loops"),
                ]);
                let (name, first) = (&counted.counter.spelling, first.trim_start_matches("= "));
                line!(
                    self,
                    "for {name} from {first} while {} {bound} by{step}{remarks}",
                    counted.relation
                );
            }
        }
        own.inner.iter().for_each(|inner| self.loops(&inner.loops));
    }

    fn sharing(&mut self, sharing: &Sharing) {
        for private in &sharing.privates {
            let kind = match (private.is_first, private.is_last, &private.progression) {
                (_, _, Some(Progression { law: Law::Add, .. })) => "linear",
                (_, _, Some(_)) => "induction",
                (true, true, _) => "firstprivate and lastprivate",
                (true, false, _) => "firstprivate",
                (false, true, _) => "lastprivate",
                (false, false, _) => "private",
            };
            let is_watched = private.conditional.as_ref().is_some_and(|it| it.is_watched);
            let remarks =
                remarks([(private.conditional.is_some(), "conditional"), (is_watched, "watched")]);
            line!(self, "{}: {kind}{remarks}{}", private.subject.spelling, only(private.only));
        }
        for each in &sharing.reductions {
            let remarks = remarks([
                (each.joins, "joins another"),
                (each.is_scanned, "scanned"),
                (each.has_private_original, "into private originals"),
                (each.reads_original, "reads its original"),
            ]);
            line!(self, "{}: reduced by {}{remarks}", each.item.text, each.operator.spelling());
        }
    }
}
