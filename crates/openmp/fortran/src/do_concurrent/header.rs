//! A `do concurrent` statement, taken apart.

use std::collections::BTreeMap;

use super::body::mentions;
use crate::source::statement::{Kind, Statement};
use crate::source::{Line, parts};

#[derive(Clone, PartialEq)]
pub enum Locality {
    Local,
    LocalInit,
    Shared,
    /// With its operator.
    Reduce(String),
}

#[derive(Clone)]
pub struct Range {
    pub counter: String,
    /// `first:last` or `first:last:step`.
    pub bounds: String,
}

#[derive(Clone)]
pub struct Header {
    label: Option<u32>,
    /// The construct's, with its colon.
    name: String,
    /// The label of the loop's last statement.
    pub end: Option<u32>,
    /// That of the counters, if they have their own.
    pub ty: Option<String>,
    pub ranges: Vec<Range>,
    pub mask: Option<String>,
    pub locality: BTreeMap<String, Locality>,
}

impl Header {
    /// Gives nothing for another statement, or for a faulty one, which Flang is left to explain.
    pub fn of(line: &Line) -> Option<Self> {
        let Statement { label, name, kind } = Statement::of(&line.text);
        let Kind::Do { end, concurrent: Some(text) } = kind else { return None };
        let pieces = parts(&text, ')');
        let inside = pieces.first()?.strip_prefix('(')?;
        let (ty, controls) = match parts(inside, ':')[..] {
            [ty, "", ..] => (Some(ty.to_owned()), &inside[ty.len() + 2..]),
            _ => (None, inside),
        };
        let (mut ranges, mut mask) = (Vec::new(), None);
        for control in parts(controls, ',') {
            match control.split_once('=') {
                Some((counter, bounds))
                    if mask.is_none() && parts(bounds, ':').len() > 1 && !counter.contains('(') =>
                {
                    ranges.push(Range { counter: counter.to_owned(), bounds: bounds.to_owned() });
                }
                _ if mask.replace(control.to_owned()).is_some() => return None,
                _ => {}
            }
        }
        let mut locality = BTreeMap::new();
        for specifier in pieces[1..].iter().filter(|it| !it.is_empty()) {
            let (kind, list) = match specifier.split_once('(')? {
                ("local", list) => (Locality::Local, list),
                ("local_init", list) => (Locality::LocalInit, list),
                ("shared", list) => (Locality::Shared, list),
                ("reduce", list) => {
                    list.split_once(':').map(|it| (Locality::Reduce(it.0.to_owned()), it.1))?
                }
                ("default", _) => continue,
                _ => return None,
            };
            if list.split(',').any(|it| locality.insert(it.to_owned(), kind.clone()).is_some()) {
                return None;
            }
        }
        (!ranges.is_empty()).then_some(Header { label, name, end, ty, ranges, mask, locality })
    }

    pub fn counters(&self) -> impl Iterator<Item = &str> {
        self.ranges.iter().map(|range| range.counter.as_str())
    }

    pub fn is_bounded_by(&self, name: &str) -> bool {
        self.ranges.iter().any(|range| mentions(&range.bounds, name) > 0)
    }

    pub fn has_label(&self) -> bool {
        self.label.is_some()
    }

    /// `name: do 10,`
    fn opening(&self) -> String {
        format!("{}do {}", self.name, self.end.map(|it| format!("{it},")).unwrap_or_default())
    }

    /// The locality, in the given words for [`Locality`]'s kinds.
    fn specifiers(&self, [local, local_init, reduce]: [&str; 3]) -> String {
        let written = |(name, kind): (&String, &Locality)| match kind {
            Locality::Local => format!(" {local}({name})"),
            Locality::LocalInit => format!(" {local_init}({name})"),
            Locality::Shared => format!(" shared({name})"),
            Locality::Reduce(operator) => format!(" {reduce}({operator}:{name})"),
        };
        self.locality.iter().map(written).collect()
    }

    pub fn statement(&self) -> String {
        let ranges = self.ranges.iter().map(|it| format!("{}={}", it.counter, it.bounds));
        format!(
            "{} {}concurrent({}{}){}",
            self.label.map(|it| it.to_string()).unwrap_or_default(),
            self.opening(),
            self.ty.as_ref().map(|it| format!("{it}::")).unwrap_or_default(),
            ranges.chain(self.mask.clone()).collect::<Vec<_>>().join(","),
            self.specifiers(["local", "local_init", "reduce"]),
        )
    }

    pub fn clauses(&self) -> String {
        let sharing = self.specifiers(["private", "firstprivate", "reduction"]);
        format!("collapse({}){sharing}", self.ranges.len())
    }

    /// The statements that go before its directive, those that follow that, and those that follow the loop. The
    /// innermost loop is ended as the original was.
    pub fn as_plain_loops(&self) -> [Vec<String>; 3] {
        let mut before = Vec::from_iter(self.label.map(|label| format!("{label} continue")));
        let outer = self.ranges.len() - 1;
        let mut after = vec!["end do".to_owned(); outer];
        if let Some(ty) = &self.ty {
            let counters: Vec<_> = self.counters().collect();
            before.extend(["block".to_owned(), format!("{ty}::{}", counters.join(","))]);
            after.push("end block".to_owned());
        }
        let plain = |(level, it): (usize, &Range)| {
            let opening = if level == outer { self.opening() } else { "do ".to_owned() };
            format!("{opening}{}={}", it.counter, parts(&it.bounds, ':').join(","))
        };
        let mask = self.mask.iter().map(|mask| format!("if(.not.({mask}))cycle"));
        [before, self.ranges.iter().enumerate().map(plain).chain(mask).collect(), after]
    }
}
