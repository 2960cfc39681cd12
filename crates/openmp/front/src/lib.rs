//! Takes preprocessed C and C++ with OpenMP directives through the layers of the front end.
//!
//! 1. `warpline_omp_syntax` finds each directive and its statement, by tokens alone.
//! 2. `probe` has Clang read the text with plain code in place of the directives, which gives the facts.
//! 3. `warpline_omp_plan` decides what each construct means, and `warpline_emit_c` writes that out.
//! 4. The same Clang compiles the new text, and `relay` moves its errors to the user's.
//!
//! Clang parses the `opening` of the text, which holds the headers, only once for both. Each step goes on
//! after an error, and `Doubts` keeps back what may only follow from one.

mod opening;
mod probe;
mod relay;
mod report;
mod unions;
mod words;

use std::io;
use std::process::Command;

use warpline_c_facts::{Clang, ENDING, Failure, Outcome};
use warpline_diagnostics::{Diagnostic, SourceMap};
use warpline_emit_c::{self as emit_c, Translation};
use warpline_omp_plan::{self as plan, Unit, VariantBlocks};
use warpline_omp_syntax::text::{Doubts, Sites, Source};
use warpline_omp_syntax::{DirectiveKind, Language};

use crate::opening::Opening;

/// What Clang needs, beyond the user's flags, to turn a text into marked bitcode.
pub const CLANG_FLAGS: &[&str] =
    &["-c", "-emit-llvm", "-Xclang", "-disable-llvm-passes", "-fno-discard-value-names"];

/// As many as Clang reports.
const MOST_PLAIN_ERRORS: usize = 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Goal {
    Plan,
    Source,
    /// Whatever Clang's command asks for.
    Compile,
}

pub struct Options<'a> {
    pub language: Language,
    pub goal: Goal,
    pub has_infinities: bool,
    pub has_type_info: bool,
    /// Gives the command with which Clang compiles a preprocessed text.
    pub clang: &'a dyn Fn(&str) -> io::Result<Command>,
}

#[derive(Debug)]
pub struct Rewritten {
    /// Unless there is an error: the plan if that is the goal, and else the text without directives.
    pub text: Option<String>,
    pub diagnostics: Vec<Diagnostic>,
    /// The errors in plain C or C++. Clang words them better for the original source, with its macros.
    pub plain_errors: Vec<Diagnostic>,
    /// Whether Clang warned of the user's own code. Only the original source shows if that is deserved.
    pub may_have_warnings: bool,
    /// The user's files that the diagnostics point into.
    pub sources: SourceMap,
}

/// What has been found so far, at places in the preprocessed text.
#[derive(Default)]
struct Findings {
    diagnostics: Vec<Diagnostic>,
    plain_errors: Vec<Diagnostic>,
    may_have_warnings: bool,
}

impl Findings {
    fn has_error(&self) -> bool {
        self.diagnostics.iter().any(Diagnostic::is_error) || !self.plain_errors.is_empty()
    }
}

enum Progress {
    Done(Option<String>),
    /// All must start again, with this text.
    Again(String),
}

pub fn rewrite(preprocessed: &[u8], options: &Options) -> io::Result<Rewritten> {
    let source = Source::new(preprocessed, options.language);
    let (mut found, mut doubts) = (Findings::default(), Doubts::default());
    let mut text = None;
    if let Some(mut sites) = Sites::find(&source, &mut found.diagnostics, &mut doubts) {
        // Read without their directives, the variants of a block are redefinitions.
        let has_variant_blocks = sites
            .all
            .iter()
            .any(|site| site.directive.kind() == DirectiveKind::BeginDeclareVariant);
        match run(&source, &mut sites, options, &mut found, doubts) {
            Ok(Progress::Done(result)) => text = result.filter(|_| !found.has_error()),
            Ok(Progress::Again(text)) => return rewrite(text.as_bytes(), options),
            Err(Failure::Io(error)) => return Err(error),
            Err(Failure::Refused(printed)) => {
                found.diagnostics.push(Diagnostic::error(format!("Clang failed: {printed}")))
            }
            Err(Failure::Crashed) => found.diagnostics.push(report::crash(&source)),
        }
        found.plain_errors.truncate(MOST_PLAIN_ERRORS);
        if has_variant_blocks {
            found.diagnostics.append(&mut found.plain_errors);
        }
    }
    Ok(report::in_users_files(&source, text, found))
}

/// What to say when Clang has crashed on a preprocessed text.
pub fn explain_crash(preprocessed: &[u8], language: Language) -> Rewritten {
    let source = Source::new(preprocessed, language);
    report::in_users_files(
        &source,
        None,
        Findings { diagnostics: vec![report::crash(&source)], ..Findings::default() },
    )
}

fn run(
    source: &Source,
    sites: &mut Sites,
    options: &Options,
    found: &mut Findings,
    mut doubts: Doubts,
) -> Outcome<Progress> {
    let blocks = VariantBlocks::find(source, sites);
    let opening = Opening::new(source, sites);
    let mut clang = Clang::start((options.clang)(&format!("{}{ENDING}", opening.text))?)?;
    let mut facts = probe::run(&mut clang, source, sites, &blocks, &opening, found, &mut doubts)?;
    if doubts.cover_everything(source) {
        return Ok(Progress::Done(None));
    } else if let Some(text) = unions::named(source, sites, &facts).filter(|_| !found.has_error()) {
        return Ok(Progress::Again(text));
    }
    plan::settle_metadirectives(source, sites, &facts, &blocks);
    let static_constants = &plan::make_constants_static(source, sites, &mut facts);
    let (has_infinities, has_type_info) = (options.has_infinities, options.has_type_info);
    let writing =
        emit_c::Options { start: opening.tokens, static_constants, has_infinities, has_type_info };
    let translate = |sites: &Sites| {
        translate(Unit { source, sites, facts: &facts, blocks: &blocks }, &writing, options.goal)
    };
    let (mut translation, plan, diagnostics) = translate(sites);
    found.diagnostics.extend(diagnostics.iter().filter(|each| !doubts.cover(each)).cloned());
    match options.goal {
        Goal::Plan => return Ok(Progress::Done(plan)),
        Goal::Source => return Ok(Progress::Done(Some(opening.text + &translation.text))),
        Goal::Compile => {}
    }
    if found.has_error() {
        // Clang may still find more errors in the constructs that those so far cannot affect.
        diagnostics.iter().filter(|each| each.is_error()).for_each(|error| doubts.add_error(error));
        if !found.plain_errors.is_empty() || !doubts.drop_constructs(source, sites) {
            return Ok(Progress::Done(None));
        }
        let (rest, _, diagnostics) = translate(sites);
        if diagnostics.iter().any(Diagnostic::is_error) {
            return Ok(Progress::Done(None));
        }
        translation = rest;
    }
    let messages = clang.compile(&translation.text)?;
    relay::run(source, sites, &facts, &opening, &translation, &messages, found);
    Ok(Progress::Done(Some(translation.text)))
}

/// Plans the unit and writes it. The plan comes as text if that is the goal.
fn translate(
    unit: Unit,
    writing: &emit_c::Options,
    goal: Goal,
) -> (Translation, Option<String>, Vec<Diagnostic>) {
    let mut diagnostics = Vec::new();
    let plan = plan::plan(unit, &mut diagnostics);
    if let Err((token, fault)) = plan::verify(unit, &plan)
        && !diagnostics.iter().any(Diagnostic::is_error)
    {
        diagnostics.push(
            Diagnostic::bug(format!("the plan of this directive is wrong: {fault}"))
                .at(unit.source.span_at(token)),
        );
    }
    let translation = emit_c::emit(unit, &plan, writing, &mut diagnostics);
    (translation, (goal == Goal::Plan).then(|| plan::text(unit, &plan)), diagnostics)
}
