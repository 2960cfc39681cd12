//! Turns a module into its flat form.
//!
//! One walk over the entry function does most of the work. It runs the code on symbolic values:
//! a call walks the callee, a variable is a row of slots that hold SSA values, and a branch on a
//! constant walks one side. The walk is optimistic. When it finds that a variable must live in
//! memory, or that a loop must or cannot be unrolled, it notes the [`Decisions`] and starts again.

mod bits;
mod buffer;
mod builtin;
mod clean;
mod control;
mod effects;
mod emit;
mod inline;
mod instruction;
mod intrinsic;
mod loops;
mod mathematics;
mod narrowing;
mod pointer;
mod reflect;
mod regions;
mod reread;
mod slot_stack;
mod slots;
mod texture;
mod variable;
mod varyings;
mod wave;

use std::hash::BuildHasher;
use std::rc::Rc;

use cranelift_entity::{PrimaryMap, SecondaryMap};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use warpline_diagnostics::Diagnostic;

use self::effects::Effects;
use self::emit::Emitter;
use self::pointer::Pointer;
use self::regions::Region;
use self::slot_stack::SlotStack;
use self::slots::Leaf;
use self::variable::Variable;
use crate::flat::{Array, ArrayId, Block, Exit, Shader, Value, ValueInfo};
use crate::reflection::Layout;
use crate::{EntryPoint, FunctionId, Module, ResourceId, Scalar, Stage, Target, TypeId};

type Result<T> = std::result::Result<T, Diagnostic>;

const QUAD_STAGES: &[Stage] = &[Stage::Pixel, Stage::Compute, Stage::Amplification, Stage::Mesh];
/// How deep calls, branches and early exits may nest. SPIR-V allows 1023 levels of branches.
const NESTING_LIMIT: usize = 1000;
/// How many operations a shader may have once calls are inlined and loops unrolled.
const WORK_LIMIT: usize = 8_000_000;
/// Enough for a walk, in a debug build, that nests as deep as it may.
const STACK_BYTES: usize = 128 << 20;

/// Flattens a module that has one entry function.
pub fn flatten(module: &Module, target: &Target) -> Result<Shader> {
    flatten_all(module, target).map(|mut shaders| shaders.swap_remove(0))
}

/// Flattens each entry point and patch function, lays out the resources and assigns their bindings.
pub fn flatten_all(module: &Module, target: &Target) -> Result<Vec<Shader>> {
    with_deep_stack(|| {
        module.verify().map_err(|fault| Diagnostic::bug(format!("invalid shader IR: {fault}")))?;
        let effects = Effects::new(module, target)?;
        let mut flattened = Vec::new();
        for (index, entry) in module.entries().enumerate() {
            for function in std::iter::once(entry.function).chain(entry.patch_function) {
                let code = flatten_function(module, entry, function, target, &effects)?;
                flattened.push((index, entry, function != entry.function, code));
            }
        }
        let resources = reflect::resources(module, target, flattened.iter().map(|it| &it.3.body))?;
        let exports = reflect::exports(module, flattened.iter().map(|it| (it.0, &it.3.body)));
        let shaders = flattened.into_iter().map(|(index, entry, is_patch_function, code)| {
            let Code { values, names, arrays, body } = code;
            let reflection =
                reflect::entry_point(module, entry, resources.clone(), exports.clone());
            let shader =
                Shader { entry: index, is_patch_function, reflection, values, names, arrays, body };
            shader
                .verify()
                .map_err(|fault| Diagnostic::bug(format!("invalid flat shader IR: {fault}")))?;
            Ok(shader)
        });
        shaders.collect()
    })
}

/// One flattened function, before its resources are bound.
struct Code {
    values: PrimaryMap<Value, ValueInfo>,
    names: FxHashMap<Value, String>,
    arrays: PrimaryMap<ArrayId, Array>,
    body: Block,
}

fn flatten_function(
    module: &Module,
    entry: &EntryPoint,
    function: FunctionId,
    target: &Target,
    effects: &Effects,
) -> Result<Code> {
    let mut decisions = Decisions::default();
    loop {
        decisions.changed = false;
        let mut walk = Walk::new(module, entry, target, effects, &mut decisions);
        let outcome = walk.entry_function(function);
        if outcome.is_err() && !walk.decisions.changed {
            walk.decisions.changed = !std::mem::replace(&mut walk.decisions.has_failed, true);
        }
        if !walk.decisions.changed {
            return outcome.map(|()| walk.finish());
        }
    }
}

/// Runs `work` where it may recurse once for each level of a flat shader's nesting.
pub fn with_deep_stack<T: Send>(work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work);
        let thread =
            thread.map_err(|error| Diagnostic::error(format!("cannot start a thread: {error}")))?;
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

/// Names a variable, loop or call in one inlined copy of its function, the same in every walk.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
struct Site(u64);

impl Site {
    fn child<T>(self, node: &T) -> Site {
        Site(FxBuildHasher.hash_one((self.0, std::ptr::from_ref(node))))
    }
}

/// What earlier walks have learnt.
#[derive(Default)]
struct Decisions {
    in_memory: FxHashSet<Site>,
    must_unroll: FxHashSet<Site>,
    cannot_unroll: FxHashSet<Site>,
    /// The resource that a loop's next iteration finds in one of the slots that it writes.
    carried_resources: FxHashMap<(Site, usize), Leaf>,
    /// Whether a walk has failed with nothing else to try. Only then is a resource variable that is
    /// unassigned before a loop taken to be what the loop assigns.
    has_failed: bool,
    changed: bool,
}

/// What a value of the structured form has become.
#[derive(Clone)]
enum Item {
    Leaves(Rc<[Leaf]>),
    Pointer(Rc<Pointer>),
}

/// One call that is being inlined.
struct Frame {
    function: FunctionId,
    site: Site,
    items: SecondaryMap<crate::Value, Option<Item>>,
    /// Where its locals start in `Walk::variables`.
    first_variable: usize,
    /// The slots of its result.
    result: std::ops::Range<usize>,
    /// Its own place in `Walk::regions`.
    region: usize,
}

struct Walk<'a> {
    module: &'a Module,
    entry: &'a EntryPoint,
    target: &'a Target,
    effects: &'a Effects,
    decisions: &'a mut Decisions,
    emit: Emitter,
    frames: Vec<Frame>,
    /// The globals, then the locals of each frame.
    variables: Vec<Variable<'a>>,
    slots: SlotStack,
    regions: Vec<Region>,
    /// Set once the innermost open block has ended in a break with these values.
    broken: Option<Vec<Value>>,
    /// The number of open blocks.
    depth: usize,
    /// The number of statements walked.
    work: usize,
    arrays: PrimaryMap<ArrayId, Array>,
    variable_arrays: FxHashMap<Site, Rc<[ArrayId]>>,
    tables: FxHashMap<(Scalar, Vec<u64>), ArrayId>,
    layouts: FxHashMap<(Option<ResourceId>, TypeId), Rc<Layout>>,
    /// Values that were stored to something `precise`.
    precise: Vec<Value>,
    /// How many ray queries have been named.
    queries: u32,
}

impl<'a> Walk<'a> {
    fn new(
        module: &'a Module,
        entry: &'a EntryPoint,
        target: &'a Target,
        effects: &'a Effects,
        decisions: &'a mut Decisions,
    ) -> Self {
        Walk {
            module,
            entry,
            queries: 0,
            target,
            effects,
            decisions,
            emit: Emitter::default(),
            frames: Vec::new(),
            variables: Vec::new(),
            slots: SlotStack::default(),
            regions: Vec::new(),
            broken: None,
            depth: 0,
            work: 0,
            arrays: PrimaryMap::new(),
            variable_arrays: FxHashMap::default(),
            tables: FxHashMap::default(),
            layouts: FxHashMap::default(),
            precise: Vec::new(),
        }
    }

    fn entry_function(&mut self, function: FunctionId) -> Result<()> {
        self.emit.span = self.entry.span;
        for global in self.module.globals.values() {
            self.declare_global(global)?;
        }
        self.call(function, Vec::new(), Site::default()).map(drop)
    }

    fn finish(self) -> Code {
        let mut body = Block { statements: self.emit.statements, exit: Exit::Next(Vec::new()) };
        let values = self.emit.values;
        let precise = if self.entry.strict_floats { values.keys().collect() } else { self.precise };
        let arrays = clean::clean(&mut body, &values, self.arrays, &precise);
        Code { values, names: self.emit.names, arrays, body }
    }

    fn frame(&self) -> &Frame {
        self.frames.last().expect("code is walked inside a call")
    }

    /// An error at the instruction that is being walked.
    fn error(&self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::error(message).at(self.emit.span)
    }

    fn unsupported(&self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::unsupported(message).at(self.emit.span)
    }

    fn over_limit(&self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::over_limit(message).at(self.emit.span)
    }

    fn check_limits(&mut self) -> Result<()> {
        self.work += 1;
        if self.depth + self.frames.len() > NESTING_LIMIT {
            return Err(self.over_limit(format!(
                "calls, branches and early exits nest more than {NESTING_LIMIT} deep"
            )));
        }
        if self.work + self.emit.count > WORK_LIMIT {
            return Err(self.over_limit(format!(
                "the shader has more than {WORK_LIMIT} operations once inlined and unrolled"
            )));
        }
        Ok(())
    }

    fn require_stage(&self, what: &str, stages: &[Stage]) -> Result<()> {
        let stage = self.entry.stage;
        if stages.contains(&stage) {
            return Ok(());
        }
        Err(self.error(format!("{what} cannot be used in a {} shader", stage.name())))
    }

    /// Only DXIL has shader models; the other targets have every operation.
    fn require_model(&self, what: &str, minor: u32) -> Result<()> {
        let chosen = self.entry.shader_model_minor;
        if *self.target != Target::Dxil || chosen >= minor {
            return Ok(());
        }
        let message = format!("{what} needs Shader Model 6.{minor}, but the profile is 6.{chosen}");
        Err(self.error(message).help(format!("pass -T with a profile that ends in _6_{minor}")))
    }

    /// Checks that neighbouring lanes form quads, for an operation that takes derivatives.
    fn require_quads(&self, what: &str) -> Result<()> {
        self.require_stage(what, QUAD_STAGES)?;
        if self.entry.stage == Stage::Pixel {
            return Ok(());
        }
        self.require_model(&format!("{what} in a compute shader"), 6)?;
        match self.entry.threads {
            [x, 1, 1] if x % 4 == 0 => Ok(()),
            [x, y, _] if x % 2 == 0 && y % 2 == 0 => Ok(()),
            _ => Err(self
                .error(format!("{what} needs a group that divides into quads"))
                .note("numthreads must be a multiple of 4 in x alone, or even in both x and y")),
        }
    }
}
