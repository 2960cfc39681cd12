//! The text that Clang reads after the opening, and the way between its bytes and the source's tokens.

use std::ops::Range;

use warpline_omp_plan::VariantBlocks;
use warpline_omp_syntax::text::{Sites, Source, Tokens};

use super::mention::stand_in;
use crate::opening::Opening;

pub struct Ending<'a> {
    pub text: String,
    opening: &'a Opening,
    /// For each replacement, its bytes as Clang counts them, and the source's bytes that it stands for.
    replacements: Vec<(Range<usize>, Range<usize>)>,
}

impl<'a> Ending<'a> {
    pub fn new(
        source: &Source,
        sites: &Sites,
        blocks: &VariantBlocks,
        opening: &'a Opening,
    ) -> Self {
        let start = source.offset(opening.tokens);
        let mut edits: Vec<(Tokens, String)> = blocks.edits().collect();
        edits.extend(sites.all.iter().map(|site| (site.tokens.clone(), stand_in(source, site))));
        edits.sort_by_key(|(tokens, _)| (tokens.start, std::cmp::Reverse(tokens.end)));
        let mut ending = Ending { text: String::new(), opening, replacements: Vec::new() };
        ending.replace(start..start, &source.place(start).marker());
        let mut copied = start;
        for (tokens, replacement) in edits {
            let bytes = source.bytes(tokens);
            if bytes.start >= copied && !bytes.is_empty() {
                ending.text.push_str(&source.text[copied..bytes.start]);
                copied = bytes.end;
                // Even an empty replacement has a byte, so that no other token starts where it does.
                ending.replace(bytes, &(replacement + " "));
            }
        }
        ending.text.push_str(&source.text[copied..]);
        ending
    }

    fn replace(&mut self, bytes: Range<usize>, replacement: &str) {
        let start = self.opening.text.len() + self.text.len();
        self.text.push_str(replacement);
        self.replacements.push((start..start + replacement.len(), bytes));
    }

    /// The byte at which each token starts. Those that are replaced start with their replacement.
    pub fn places(&self, source: &Source) -> Vec<[u8; 4]> {
        let place = |offset: usize| match self.replacements
            [..self.replacements.partition_point(|(_, there)| there.start <= offset)]
        {
            [.., (ref here, ref there)] if offset < there.end => here.start,
            [.., (ref here, ref there)] => here.end + offset - there.end,
            [] => self.opening.source_start + offset,
        };
        let mut places = source.moved_offsets(self.opening.tokens, self.opening.source_start);
        let rest = source.tokens[places.len()..].iter();
        places.extend(rest.map(|token| (place(token.start as usize) as u32).to_ne_bytes()));
        places
    }

    fn replacement_before(&self, offset: usize) -> Option<&(Range<usize>, Range<usize>)> {
        self.replacements[..self.replacements.partition_point(|(here, _)| here.start <= offset)]
            .last()
    }

    /// The start of the replacement that holds `offset`, if one does.
    pub fn replacement_start(&self, offset: usize) -> Option<usize> {
        self.replacement_before(offset)
            .filter(|(here, _)| here.contains(&offset))
            .map(|(here, _)| here.start)
    }

    /// All of a replacement maps to the start of what it replaced.
    pub fn original(&self, offset: usize) -> usize {
        match self.replacement_before(offset) {
            Some((here, there)) if offset < here.end => there.start,
            Some((here, there)) => there.end + offset - here.end,
            None => self.opening.in_source(offset).unwrap_or(0),
        }
    }

    /// The text from one of its bytes on.
    pub fn from(&self, offset: usize) -> &str {
        offset
            .checked_sub(self.opening.text.len())
            .and_then(|at| self.text.get(at..))
            .unwrap_or_default()
    }
}
