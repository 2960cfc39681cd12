//! Writes a `do concurrent` as a directive and plain loops.
//!
//! Flang's own conversion refuses strings, `local_init` and lower bounds of dummy arrays, and silently leaves on
//! the host a loop that has a jump in it. `translate/concurrent.rs` adds what Fortran's rules need besides.

mod accumulators;
mod body;
mod header;
mod inner;

use self::header::{Header, Locality};
use crate::source::statement::{Kind, Statement};
use crate::source::{Directive, Line, Listing, whole_loop};

/// The names of the constructs that apply to the next loop.
const FOR_LOOPS: [&str; 6] = ["distribute", "do", "loop", "simd", "taskloop", "tile"];
/// The names of those that can hold no other parallel loop, or need none.
const CLOSED: [&str; 6] = ["loop", "simd", "target", "teams", "workdistribute", "workshare"];

/// Something that the scan is inside of.
struct Open<'l> {
    end: End,
    /// Whether a `do concurrent` in it can start no threads.
    is_closed: bool,
    /// All its lines, if it is the loop of a kernel.
    kernel: Option<&'l [Line]>,
    /// The statements that follow its last.
    after: Vec<String>,
}

impl Open<'_> {
    fn new(end: End, is_closed: bool) -> Self {
        Open { end, is_closed, kernel: None, after: Vec::new() }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum End {
    Do(Option<u32>),
    Block,
    Directive,
}

/// Where the iterations are to run.
#[derive(Clone, Copy, PartialEq)]
pub enum Processor {
    Host,
    Device,
}

fn is_for_loop(directive: &Directive) -> bool {
    let names = directive.names();
    !names.contains(&"end") && names.iter().any(|name| FOR_LOOPS.contains(name))
}

/// A loop with its directive, if that divides it among a kernel's teams and gives it no lanes of its own.
fn kernel_at(lines: &[Line], start: usize) -> Option<&[Line]> {
    let names = lines[start - 1].directive()?.names();
    let is_kernel = names.starts_with(&["target", "teams"]) && !names.contains(&"simd");
    is_kernel.then_some(&lines[start - 1..start + whole_loop(&lines[start..])?.len()])
}

/// The directive for the `do concurrent` that starts `lines`, if it is to have one, with the header that it is made from.
fn convert(lines: &[Line], processor: Processor, open: &[Open]) -> Option<(Header, Directive)> {
    let (mut header, whole) = (Header::of(&lines[0])?, whole_loop(lines)?);
    if let Some(around) = open.iter().rfind(|it| it.is_closed) {
        let header = inner::as_loop_construct(header, whole, around.kernel?)?;
        let directive = Directive::new(&format!("loop bind(thread) {}", header.clauses()));
        return Some((header, directive));
    }
    header.locality.extend(accumulators::of(whole));
    let construct = match processor {
        Processor::Host => "parallel do",
        Processor::Device => "target teams distribute parallel do",
    };
    let directive = Directive::new(&format!("{construct} {}", header.clauses()));
    Some((header, Directive { is_concurrent: true, ..directive }))
}

/// Flang crashes on some reductions of a `do concurrent`, and one thread needs none. Gives whether there was any.
pub fn remove_reductions(listing: &mut Listing) -> bool {
    let mut has_changed = false;
    for line in &mut listing.lines {
        let Some(mut header) = Header::of(line) else { continue };
        let count = header.locality.len();
        header.locality.retain(|_, kind| !matches!(kind, Locality::Reduce(_)));
        if header.locality.len() < count {
            (*line, has_changed) = (line.with_statement(&header.statement()), true);
        }
    }
    has_changed
}

/// Gives whether there was any such loop.
pub fn rewrite(listing: &mut Listing, processor: Processor) -> bool {
    if processor == Processor::Device {
        inner::merge_nests(&mut listing.lines);
    }
    let (mut out, mut open, mut has_changed) = (Vec::new(), Vec::<Open>::new(), false);
    // If the next loop is a directive's, whether that is closed.
    let mut claimed = None;
    for (index, line) in listing.lines.iter().enumerate() {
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
                open.push(Open::new(End::Directive, true));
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
        if let Kind::Do { end, .. } = statement.kind {
            let (rest, own) = (&listing.lines[index..], claimed.take());
            let mut opened = Open::new(End::Do(end), own == Some(true));
            match own.is_none().then(|| convert(rest, processor, &open)).flatten() {
                Some((header, directive)) => {
                    let [before, loops, after] = header.as_plain_loops();
                    out.extend(before.iter().map(|it| line.with_statement(it)));
                    out.push(line.with_directive(&directive));
                    out.extend(loops.iter().map(|it| line.with_statement(it)));
                    let is_kernel = directive.is_concurrent && processor == Processor::Device;
                    opened.kernel = whole_loop(rest).filter(|_| is_kernel);
                    (opened.is_closed, opened.after, has_changed) = (true, after, true);
                }
                None => {
                    out.push(line.clone());
                    opened.kernel = own.and_then(|_| kernel_at(&listing.lines, index));
                }
            }
            open.push(opened);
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
                open.push(Open::new(End::Block, held.is_some()));
            }
            _ => {}
        }
        out.extend(ended.iter().flat_map(|it| &it.after).map(|it| line.with_statement(it)));
    }
    listing.lines = out;
    has_changed
}
