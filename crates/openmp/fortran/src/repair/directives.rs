//! Rewrites a directive that Flang refuses as one that means the same. Every line keeps its number.

use std::ops::Range;

use super::regions::SYMPTOM;
use crate::source::Directive;

/// The text of a file, and the flags that make up for what has been taken out.
pub struct Rewritten {
    pub text: Vec<u8>,
    pub flags: Vec<&'static str>,
}

/// The clauses of `simd` that only allow or tune lanes.
const SIMD_HINTS: [&str; 5] = ["safelen", "simdlen", "aligned", "nontemporal", "order"];

/// The line of an error in either of Flang's forms, `file:1:2: error` and `error: loc("file":1:2)`.
fn line_of(error: &str) -> Option<u32> {
    let place = error.split_once(": error: ").or_else(|| error.split_once("): "))?.0;
    place.rsplit(':').nth(1)?.parse().ok()
}

/// The pieces of a part of a text, between the separators that lie in no parentheses.
fn parts(text: &str, whole: Range<usize>, separator: u8) -> Vec<Range<usize>> {
    let (mut parts, mut start, mut depth) = (Vec::new(), whole.start, 0);
    for (at, byte) in whole.clone().zip(text[whole.clone()].bytes()) {
        depth += i32::from(byte == b'(') - i32::from(byte == b')');
        if byte == separator && depth == 0 {
            parts.push(std::mem::replace(&mut start, at + 1)..at);
        }
    }
    parts.push(start..whole.end);
    parts
}

fn has_stride(item: &str) -> bool {
    let Some(last) = parts(item, 0..item.len(), b'%').pop() else { return false };
    let Some(open) = item[last.clone()].find('(').filter(|_| item.ends_with(')')) else {
        return false;
    };
    let subscripts = parts(item, last.start + open + 1..last.end - 1, b',');
    subscripts.into_iter().any(|subscript| parts(item, subscript, b':').len() == 3)
}

fn are_predefined(allocators: &str) -> bool {
    allocators
        .split(',')
        .map(str::trim)
        .all(|it| it.starts_with("omp_") && it.ends_with("_mem_alloc"))
}

impl Rewritten {
    /// Returns whether the messages led to any change.
    pub fn repair(&mut self, messages: &str) -> bool {
        let before = self.text.clone();
        let directives = Directive::all(&before);
        for error in messages.lines().filter(|line| line.contains("error: ")) {
            let line = line_of(error).unwrap_or(0);
            for directive in &directives {
                self.apply(error, directive, directive.lines.contains(&line));
            }
        }
        if self.text == before
            && messages.contains("stride cannot be specified on an array section")
        {
            directives.iter().rev().for_each(|directive| _ = self.name_strided_sections(directive));
        }
        if self.text == before {
            let is_for_array =
                |line: &&str| line.contains("IS_DEVICE_PTR clause must be of type C_PTR");
            let named: Vec<_> = messages.lines().filter(is_for_array).collect();
            directives
                .iter()
                .rev()
                .for_each(|directive| _ = self.prefer_device_address(directive, &named));
        }
        self.text != before
    }

    /// `is_device_ptr` means `has_device_addr` for what is no `c_ptr`. Each error names one such item.
    fn prefer_device_address(&mut self, directive: &Directive, errors: &[&str]) -> Option<()> {
        let is_here =
            |error: &&&str| line_of(error).is_some_and(|line| directive.lines.contains(&line));
        let items = &directive.text[directive.arguments("is_device_ptr")?];
        let is_named = |item: &str| {
            errors.iter().filter(is_here).any(|it| it.contains(&format!("'{}'", item.trim())))
        };
        let word = directive.word("is_device_ptr").filter(|_| items.split(',').all(is_named))?;
        self.text.splice(
            directive.offsets[word.start]..=directive.offsets[word.end - 1],
            *b"has_device_addr",
        );
        Some(())
    }

    /// Puts a `target update` in an `associate` for each section that has a stride, which Flang then
    /// finds in a descriptor.
    fn name_strided_sections(&mut self, directive: &Directive) -> Option<()> {
        directive.word("target").and(directive.word("update"))?;
        let (mut opening, mut closing) = (String::new(), String::new());
        for clause in directive.clauses("to").chain(directive.clauses("from")) {
            let start = clause.start + directive.text[clause.clone()].find('(')? + 1;
            let list = parts(&directive.text, start..clause.end - 1, b':').pop()?;
            for item in parts(&directive.text, list, b',') {
                let written = directive.text[item.clone()].trim();
                if has_stride(written) {
                    let name = format!("s_{}", closing.lines().count());
                    opening += &format!("      associate({name} => {written})\n");
                    closing += "      end associate\n";
                    self.write(directive, item, &name);
                }
            }
        }
        let (&first, &last) = directive
            .sentinels
            .first()
            .zip(directive.sentinels.last())
            .filter(|_| !opening.is_empty())?;
        let start =
            self.text[..first].iter().rposition(|&byte| byte == b'\n').map_or(0, |at| at + 1);
        let end = last + self.text[last..].iter().position(|&byte| byte == b'\n')? + 1;
        self.text.splice(
            end..end,
            format!("{closing}#line {}\n", directive.lines.end() + 1).into_bytes(),
        );
        self.text.splice(
            start..start,
            format!("{opening}#line {}\n", directive.lines.start()).into_bytes(),
        );
        Some(())
    }

    /// Flang ends at the first thing that it has not implemented, so most rules are for every directive.
    fn apply(&mut self, error: &str, directive: &Directive, is_named: bool) -> Option<()> {
        let says = |text| error.contains(text);
        let is = |name| directive.word(name).is_some_and(|at| at.start == 0);
        let arguments = |clause| directive.arguments(clause).map(|at| &directive.text[at]);
        if says("Trip count must be computable and invariant") && is_named {
            // The inner loops of a nest that is not rectangular run within an iteration.
            let at = directive.arguments("collapse")?;
            let depth: u8 = directive.text[at.clone()].trim().parse().ok().filter(|&it| it > 1)?;
            self.write(directive, at, &(depth - 1).to_string());
        } else if says("The minus reduction operator") {
            for clause in ["reduction", "in_reduction", "task_reduction"] {
                for at in directive.clauses(clause) {
                    let operator = directive.text[at.clone()].split(':').next()?.find('-');
                    operator.into_iter().for_each(|it| {
                        self.write(directive, at.start + it..at.start + it + 1, "+")
                    });
                }
            }
        } else if says("Composite TASKLOOP SIMD") && directive.word("linear").is_none() {
            directive.word("taskloop")?;
            self.write(directive, directive.word("simd")?, "");
            SIMD_HINTS.into_iter().for_each(|clause| self.remove(directive, clause));
        } else if [" order in omp.loop", SYMPTOM].into_iter().any(says)
            && directive.word("loop").is_some()
        {
            // Every `loop` is `order(concurrent)`. Flang checks that after it has verified the regions.
            self.remove(directive, "order");
        } else if says("Unhandled clause AFFINITY") {
            self.remove(directive, "affinity");
        } else if says("Unhandled clause DEPEND in TASKWAIT") && is("taskwait") {
            // It then waits for all children, those named among them.
            ["depend", "nowait"].into_iter().for_each(|clause| self.remove(directive, clause));
        } else if says("OpenMPUtilityConstruct") && is("nothing")
            || ["UNROLL construct", "unroll construct"].into_iter().any(says)
                && ["unroll", "end unroll"].into_iter().any(is)
            || says("DeclareSimd") && is("declare") && directive.word("simd").is_some()
            || says("ASSUME") && ["assume", "assumes", "end assume"].into_iter().any(is)
        {
            self.remove_whole(directive);
        } else if says("found lexically after device construct") && is_named {
            // Flang counts the constructs of other program units, for which it holds all the same.
            match directive.text.strip_prefix("requires")?.trim() {
                "unified_shared_memory" | "unified_address" => {
                    self.flags.push("-fopenmp-force-usm")
                }
                "dynamic_allocators" => {}
                _ => return None,
            }
            self.remove_whole(directive);
        } else if is("target") && (is_named || says("ALLOCATE in TARGET")) {
            // Private copies take ordinary memory, whichever predefined allocator is named.
            if arguments("uses_allocators").is_some_and(are_predefined) {
                self.remove(directive, "uses_allocators");
            }
            let allocator = arguments("allocate")?.split_once(':');
            if allocator.is_none_or(|(allocator, _)| are_predefined(allocator)) {
                self.remove(directive, "allocate");
            }
        }
        Some(())
    }

    /// Puts `text` and then blanks in place of a part of a directive.
    fn write(&mut self, directive: &Directive, part: Range<usize>, text: &str) {
        let bytes = text.bytes().chain(std::iter::repeat(b' '));
        directive.offsets[part]
            .iter()
            .zip(bytes)
            .for_each(|(&offset, byte)| self.text[offset] = byte);
    }

    fn remove(&mut self, directive: &Directive, clause: &str) {
        for at in directive.clauses(clause) {
            let before = directive.text[..at.start].trim_end();
            let start = before.strip_suffix(',').map_or(at.start, str::len);
            self.write(directive, start..at.end, "");
        }
    }

    /// Without its sentinels, it is a comment.
    fn remove_whole(&mut self, directive: &Directive) {
        directive.sentinels.iter().for_each(|&offset| self.text[offset] = b' ');
    }
}
