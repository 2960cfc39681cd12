//! Writes each outermost `do concurrent` as a directive and plain loops.
//!
//! Flang's own conversion refuses strings, `local_init` and lower bounds of dummy arrays, and silently leaves on
//! the host a loop that has a jump in it. `translate/concurrent.rs` adds what Fortran's rules need besides.

use crate::source::statement::{Kind, Statement};
use crate::source::{Directive, Line, Listing, parts};

/// The names of the constructs that apply to the next loop.
const FOR_LOOPS: [&str; 6] = ["distribute", "do", "loop", "simd", "taskloop", "tile"];
/// The names of those that can hold no other parallel loop, or need none.
const CLOSED: [&str; 6] = ["loop", "simd", "target", "teams", "workdistribute", "workshare"];

/// Something that the scan is inside of.
struct Open {
    end: End,
    /// Whether a `do concurrent` in it stays as it is.
    is_closed: bool,
    /// The statements that follow its last.
    after: Vec<&'static str>,
}

#[derive(Clone, Copy, PartialEq)]
enum End {
    Do(Option<u32>),
    Block,
    Directive,
}

/// What stands for a `do concurrent` statement.
struct Nest {
    /// The declaration of the counters, if they have a type of their own.
    declaration: Option<String>,
    /// Each as the control of a plain loop.
    ranges: Vec<String>,
    mask: Option<String>,
    clauses: String,
}

impl Nest {
    /// `text` is `(type :: name = first : last : step, ..., mask) locality...`.
    fn of(text: &str) -> Option<Self> {
        let pieces = parts(text, ')');
        let header = pieces.first()?.strip_prefix('(')?;
        let (ty, controls) = match parts(header, ':')[..] {
            [ty, "", ..] => (Some(ty), &header[ty.len() + 2..]),
            _ => (None, header),
        };
        let (mut names, mut ranges, mut mask) = (Vec::new(), Vec::new(), None);
        for control in parts(controls, ',') {
            match control.split_once('=').map(|(name, bounds)| (name, parts(bounds, ':'))) {
                Some((name, bounds))
                    if mask.is_none() && bounds.len() > 1 && !name.contains('(') =>
                {
                    names.push(name);
                    ranges.push(format!("{name}={}", bounds.join(",")));
                }
                _ if mask.replace(control.to_owned()).is_some() => return None,
                _ => {}
            }
        }
        let mut clauses = format!("collapse({})", ranges.len());
        for specifier in pieces[1..].iter().filter(|it| !it.is_empty()) {
            clauses += &match specifier.split_once('(')? {
                ("local", list) => format!(" private({list})"),
                ("local_init", list) => format!(" firstprivate({list})"),
                ("reduce", list) => format!(" reduction({list})"),
                ("shared", list) => format!(" shared({list})"),
                ("default", _) => String::new(),
                _ => return None,
            };
        }
        let declaration = ty.map(|ty| format!("{ty}::{}", names.join(",")));
        (!ranges.is_empty()).then_some(Nest { declaration, ranges, mask, clauses })
    }

    /// Adds its lines, and gives the statements that end it. The innermost loop is ended as the original was.
    fn write(
        self,
        construct: &str,
        (line, statement, end): (&Line, &Statement, Option<u32>),
        out: &mut Vec<Line>,
    ) -> Vec<&'static str> {
        let mut before = Vec::from_iter(statement.label.map(|label| format!("{label} continue")));
        before.extend(self.declaration.iter().flat_map(|it| ["block".to_owned(), it.clone()]));
        out.extend(before.iter().map(|it| line.with_statement(it)));
        let text = format!("{construct} {}", self.clauses);
        out.push(line.with_directive(&Directive {
            text,
            is_concurrent: true,
            ..Directive::default()
        }));
        let mut loops: Vec<_> = self.ranges.iter().map(|range| format!("do {range}")).collect();
        let (label, outer) = (end.map(|it| format!("{it},")).unwrap_or_default(), loops.len() - 1);
        loops[outer] = format!("{}do {label}{}", statement.name, self.ranges[outer]);
        loops.extend(self.mask.map(|mask| format!("if(.not.({mask}))cycle")));
        out.extend(loops.iter().map(|it| line.with_statement(it)));
        let mut after = vec!["end do"; outer];
        after.extend(self.declaration.map(|_| "end block"));
        after
    }
}

/// `construct` is the directive without its clauses. Gives whether there was any such loop.
pub fn rewrite(listing: &mut Listing, construct: &str) -> bool {
    let (mut out, mut open, mut has_changed) = (Vec::new(), Vec::<Open>::new(), false);
    // If the next loop is a directive's, whether that is closed.
    let mut claimed = None;
    for line in &listing.lines {
        if line.text.starts_with('!') {
            let names = line.directive().unwrap_or_default().names();
            let has = |any: &[&str]| names.iter().any(|name| any.contains(name));
            if has(&["end"]) {
                open.pop_if(|it| {
                    it.end == End::Directive && has(&CLOSED) && !has(&FOR_LOOPS) && !has(&["data"])
                });
            } else if has(&FOR_LOOPS) {
                claimed = Some(has(&CLOSED) || claimed == Some(true));
            } else if has(&CLOSED) && !has(&["data", "update"]) {
                open.push(Open { end: End::Directive, is_closed: true, after: Vec::new() });
            }
            out.push(line.clone());
            continue;
        }
        let statement = Statement::of(&line.text);
        let follows_directive = out.last().is_some_and(|it| {
            it.directive().is_some_and(|it| {
                it.names().iter().any(|name| CLOSED.contains(name)) && !it.names().contains(&"end")
            })
        });
        if let Kind::Do { end, concurrent } = &statement.kind {
            let is_free = claimed.is_none() && !open.iter().any(|it| it.is_closed);
            let nest = concurrent.as_deref().filter(|_| is_free).and_then(Nest::of);
            let is_closed = claimed.take() == Some(true) || nest.is_some();
            has_changed |= nest.is_some();
            let after = nest.map(|it| it.write(construct, (line, &statement, *end), &mut out));
            out.extend(after.is_none().then(|| line.clone()));
            open.push(Open { end: End::Do(*end), is_closed, after: after.unwrap_or_default() });
            continue;
        }
        out.push(line.clone());
        let mut ended = Vec::new();
        while let Some(last) =
            open.pop_if(|it| statement.label.is_some() && it.end == End::Do(statement.label))
        {
            ended.push(last);
        }
        match statement.kind {
            Kind::EndDo if ended.is_empty() => {
                ended.extend(open.pop_if(|it| it.end == End::Do(None)))
            }
            Kind::EndBlock => _ = open.pop_if(|it| it.end == End::Block),
            Kind::Block => {
                // A construct that holds only a `block` needs no `end` directive.
                let held = open.pop_if(|it| follows_directive && it.end == End::Directive);
                open.push(Open { end: End::Block, is_closed: held.is_some(), after: Vec::new() });
            }
            _ => {}
        }
        out.extend(ended.iter().flat_map(|it| &it.after).map(|it| line.with_statement(it)));
    }
    listing.lines = out;
    has_changed
}
