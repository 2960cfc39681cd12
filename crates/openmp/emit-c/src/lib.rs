//! Writes a plan as plain C or C++: it copies the source, and replaces each construct.
//!
//! The new text does only what needs the language's types. See `warpline_abi::markers` for the rest.
//!
//! Every name that is made up here starts with `__omp_`. A construct opens scopes as it goes, and
//! [`Generator::scoped`] closes them, so the code below reads in the order of the text it writes.

#[macro_use]
mod writer;

mod allocate;
mod atomic;
mod bounds;
mod call;
mod callback;
mod chooser;
mod conditions;
mod construct;
mod copy;
mod declare;
mod dispatch;
mod first_private;
mod function_names;
mod induction;
mod kernel;
mod lastprivate;
mod launch;
mod lookup;
mod mapper;
mod mapping;
mod members;
mod names;
mod nest;
mod prelude;
mod private;
mod reduction;
mod scan;
mod synchronise;
mod task;
mod task_storage;
mod totals;
mod transform;
mod types;

mod worksharing;

use std::collections::{BTreeMap, BTreeSet, HashMap};

use warpline_abi::outline::{Outline, Role};
use warpline_c_facts::Facts;
use warpline_diagnostics::Diagnostic;
use warpline_omp_plan::{Construct, Declared, Plan, Unit, Variants};
use warpline_omp_syntax::text::{Site, Sites, Source};
use warpline_omp_syntax::{Directive, DirectiveKind};

use crate::copy::{Edit, Rename};
use crate::function_names::KeptNames;
use crate::nest::Dimension;
pub use crate::prelude::prelude;
use crate::totals::Total;

pub use crate::writer::{Origin, Translation};
use crate::writer::{Writer, quoted};

pub struct Options<'a> {
    /// The first token to write. Those before it need no change.
    pub start: usize,
    /// The declarations that are to become `static`, by a keyword among their specifiers.
    pub static_constants: &'a [usize],
    pub has_infinities: bool,
    pub has_type_info: bool,
}

/// A leaf construct that encloses the code being written.
struct Frame {
    kind: DirectiveKind,
    /// Where the construct starts. A local that is declared later belongs to it.
    start: usize,

    /// The statement that leaves it when it is cancelled, if it can be.
    on_cancel: Option<String>,
    /// The statement that leaves a parallel region from a barrier at which it is found cancelled.
    after_cancelled_barrier: Option<String>,
    /// The loops of a doacross nest.
    doacross: Vec<Dimension>,
}

struct Generator<'a> {
    unit: Unit<'a>,
    source: &'a Source,
    sites: &'a Sites,
    facts: &'a Facts,
    declared: &'a Declared<'a>,
    variants: &'a Variants<'a>,

    options: &'a Options<'a>,
    out: Writer<'a>,
    diagnostics: &'a mut Vec<Diagnostic>,
    /// The directive being written.
    site: &'a Site,
    /// The site's directive or, under a metadirective, the variant being written.
    directive: &'a Directive,
    /// The plans of the constructs in its statement.
    inner: &'a [Construct],
    /// The byte on whose line code is written, if not the directive's.
    write_at: Option<usize>,
    frames: Vec<Frame>,
    /// The code that ends each open scope.
    closers: Vec<String>,
    renames: Vec<Rename>,
    /// Those of the task reductions around.
    totals: Vec<Total>,
    /// For each item of the latest `teams` that has a total: its text, when that is unused, and its variable.
    league_totals: Vec<(String, String, String)>,
    /// The array that the teams of the current launch share, if they need one.
    tallies: Option<String>,
    /// How many calls with variants have the current code among their arguments.
    calls: usize,
    /// By their first token.
    edits: BTreeMap<usize, Edit>,
    /// Clause expressions that the host has evaluated for a kernel, by their offset.
    evaluated: HashMap<u32, String>,
    /// The `dispatch` directive whose call is being written.
    dispatch: Option<dispatch::Dispatch<'a>>,
    kept_names: KeptNames,
    locks: BTreeSet<String>,
    names: usize,
}

/// The text from `options.start` on, which follows the [`prelude`] and the tokens before that.
pub fn emit(
    unit: Unit,
    plan: &Plan,
    options: &Options,
    diagnostics: &mut Vec<Diagnostic>,
) -> Translation {
    let Unit { source, sites, facts, .. } = unit;
    let mut out = Writer::new(source);
    let Some(site) = sites.all.first() else {
        out.copy(source.bytes(options.start..source.tokens.len()));
        return out.finish(String::new());
    };
    let mut generator = Generator {
        unit,
        source,
        sites,
        facts,
        declared: &plan.declared,
        variants: &plan.variants,
        options,
        out,
        diagnostics,
        site,
        directive: &site.directive,
        inner: &plan.constructs,
        write_at: None,
        frames: Vec::new(),
        closers: Vec::new(),
        renames: Vec::new(),
        totals: Vec::new(),
        league_totals: Vec::new(),
        tallies: None,
        kept_names: Default::default(),
        calls: 0,
        edits: BTreeMap::new(),
        evaluated: HashMap::new(),
        dispatch: None,

        locks: BTreeSet::new(),
        names: 0,
    };
    generator.edit_declarations();
    generator.reserve_for_directives(&plan.allocated);
    generator.copy(options.start..source.tokens.len());
    generator.state_declarations();
    generator.out.finish(prelude::locks(source.language, &generator.locks))
}

impl Generator<'_> {
    fn write(&mut self, code: &str) {
        self.out.code(self.write_at.unwrap_or(self.source.offset(self.site.tokens.start)), code);
    }

    fn number(&mut self) -> usize {
        self.names += 1;
        self.names
    }

    fn fresh(&mut self, purpose: &str) -> String {
        format!("__omp_{purpose}{}", self.number())
    }

    /// Declares a new variable and returns its name.
    fn define(&mut self, type_name: &str, purpose: &str, value: &str) -> String {
        let name = self.fresh(purpose);
        code!(self, "{type_name} {name} = {value};");
        name
    }

    /// Evaluates an integer once, into a variable that it adds to `state`. The code that it returns is
    /// still a constant expression if `value` was one.
    fn once(&mut self, type_name: &str, value: &str, state: &mut Vec<String>) -> String {
        let is_constant = self.define_constant(&format!("__builtin_constant_p({value})"));
        let constant =
            self.define_constant(&format!("__builtin_choose_expr({is_constant}, {value}, 0)"));
        let variable = self.define(type_name, "value", value);
        state.push(variable.clone());
        format!("__builtin_choose_expr({is_constant}, ({type_name}){constant}, {variable})")
    }

    /// Names a constant `long`, which no block needs to capture.
    fn define_constant(&mut self, value: &str) -> String {
        let name = self.fresh("constant");
        if self.source.is_cxx() {
            code!(self, "constexpr long {name} = (long)({value});");
        } else {
            code!(self, "enum : long {{ {name} = (long)({value}) }};");
        }
        name
    }

    /// Has Clang report `message` on the directive's line unless a constant expression holds.
    fn require(&mut self, condition: &str, message: &str) {
        code!(self, "_Static_assert({condition}, {});", quoted(message));
    }

    fn define_type(&mut self, purpose: &str, type_name: &str) -> String {
        let name = self.fresh(purpose);
        code!(self, "typedef {type_name} {name};");
        name
    }

    /// Writes `opening` now, and `closing` when the current [`Self::scoped`] ends.
    fn open(&mut self, opening: &str, closing: &str) {
        self.write(opening);
        self.closers.push(closing.to_owned());
    }

    /// Runs `inside` in braces, and then ends the scopes, frames and renames that it began.
    fn scoped<T>(&mut self, inside: impl FnOnce(&mut Self) -> T) -> T {
        let depths = (self.closers.len(), self.frames.len(), self.renames.len(), self.totals.len());
        self.open("{", "}");
        let result = inside(self);
        for closer in self.closers.split_off(depths.0).iter().rev() {
            self.write(closer);
        }
        self.frames.truncate(depths.1);
        self.renames.truncate(depths.2);
        self.totals.truncate(depths.3);
        result
    }

    fn enter(&mut self, kind: DirectiveKind) {
        self.frames.push(Frame {
            kind,
            start: self.site.tokens.start,

            on_cancel: None,
            after_cancelled_barrier: None,
            doacross: Vec::new(),
        });
    }

    fn frame(&mut self) -> &mut Frame {
        self.frames.last_mut().expect("a construct has been entered")
    }

    fn constructs(&self) -> Vec<DirectiveKind> {
        self.frames.iter().map(|frame| frame.kind).collect()
    }

    /// Has Clang outline what `inside` writes as a region, and returns the expression that names it.
    fn region(&mut self, inside: impl FnOnce(&mut Self)) -> String {
        let block = self.number();
        self.outline(block, Role::Region, inside)
    }

    fn outline(&mut self, block: usize, role: Role, inside: impl FnOnce(&mut Self)) -> String {
        if self.source.is_cxx() {
            self.refuse_lost_names();
            self.write("[&]() noexcept -> void");
        } else {
            self.out.pragma("clang __debug captured");
        }
        let place = self.source.place_of(self.site.tokens.start);
        let place = [place.file(), format!(":{}", place.line).into_bytes()].concat();
        let directive = if matches!(role, Role::Kernel | Role::HostKernel) {
            self.site.text.clone()
        } else {
            self.directive.name()
        };
        self.scoped(|this| {
            statement!(this, Outline::Body, block, role as u32, quoted(directive), quoted(place));
            inside(this)
        });
        if self.source.is_cxx() {
            self.write("();");
        }
        call!(Outline::Region, block)
    }

    /// A string literal with the directive's file and line, and a message for run time.
    fn located(&self, message: &str) -> String {
        let place = self.source.place_of(self.site.tokens.start);
        quoted([place.file(), format!(":{}: {message}", place.line).into_bytes()].concat())
    }
}
