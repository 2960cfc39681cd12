//! Replaces the `omp` operations of a module with outlined functions and calls of markers.
//!
//! A function's operations move one by one to a new, flat function. A construct's region is either
//! spliced in there or becomes a function of its own, which captures what it uses and does not define.

mod absence;
mod arguments;
mod atomic;
mod bound_intrinsics;
mod bound_sources;
mod bounds;
mod builder;
mod clauses;
mod concurrent;
mod corrections;
mod data;
mod deferral;
mod designators;
mod evaluation;
mod expressions;
mod function;
mod iteration;
mod launch;
mod leftovers;
mod loops;
mod map_info;
mod mappers;
mod mapping;
mod nest;
mod private;
mod reduction;
mod region_bounds;
mod scans;
mod sections;
mod shape;
mod siblings;
mod symbols;
mod synchronise;
mod task;
mod task_sharing;
mod teams;
mod temporaries;
mod usage;
mod work_arrays;

use std::collections::{HashMap, HashSet};

use warpline_abi::markers::Marker;
use warpline_abi::offload::Action;
use warpline_diagnostics::Cause;

use self::function::{Function, Owner};
use self::map_info::{Bounds, MapInfo};
use self::symbols::Symbols;
use self::temporaries::{is_temporary, is_temporary_descriptor};
use crate::bound_statements::Loops;
use crate::mlir::{self, Module, Names, Operation, Region, Text, Value, text};
use crate::repair::clauses::Omission;
use crate::shapes::Shapes;
use crate::source::{Directive, Place, Sources};
use crate::variables::Variables;
use crate::{Job, Refusal};

type Translated<T = ()> = Result<T, Refusal>;

/// The definitions that constructs name, and that leave nothing of their own.
const TEMPLATES: [&str; 3] = ["omp.private", "omp.declare_reduction", "omp.declare_mapper"];

struct Translator<'t> {
    module: &'t Module<'t>,
    variables: Variables<'t>,
    /// Only a checked build has them.
    shapes: Option<Shapes<'t>>,
    sources: Sources,
    names: Names,
    symbols: Symbols,
    /// The [`TEMPLATES`] by their names.
    templates: HashMap<String, Operation>,
    /// The user's function that is being translated.
    owner: Owner,
    /// The function that is being written: the owner, or one outlined from it.
    function: Function,
    /// Whether that lies in a `teams` or a `parallel` of the owner's.
    is_in_team: bool,
    /// Of the operation that is being translated.
    location: Text,
    /// The values that stand for others, as a region's arguments do.
    aliases: HashMap<Value, Value>,
    /// Values that each function makes for itself, by these operations, and so never captures.
    recipes: HashMap<Value, Vec<Operation>>,
    /// The locals that only one region uses.
    movable: HashSet<Value>,
    /// How integers and addresses were computed.
    expressions: HashMap<Value, Operation>,
    /// The results of those, and the temporaries, that are left out if nothing uses them.
    superseded: HashSet<Value>,
    /// The loads since which the program can have changed no variable.
    recent_loads: HashSet<Value>,
    /// The locals that Flang makes for its own use, each with whether it is a descriptor.
    temporaries: HashMap<Value, bool>,
    /// For a descriptor that Flang puts together, and for the temporary that holds it, the address of its data.
    described: HashMap<Value, Value>,
    /// For a variable's address, the temporary that it is stored in.
    tables: HashMap<Value, Value>,
    /// For a temporary, the address that it was last copied from.
    copied_from: HashMap<Value, Value>,
    /// The user's variables by their addresses, each with its name and with its type if that is all of it.
    declared: HashMap<Value, (String, Option<Text>)>,
    /// For a `firstprivate` copy, its name and what gives it its value.
    first_values: HashMap<Value, (String, Region)>,
    /// Whether the constructs around a loop are to run in the thread that meets them.
    is_in_place: bool,
    /// For a private copy, its original.
    originals: HashMap<Value, Value>,
    /// The copies of Flang's that are to stand for their originals.
    shared_by_tasks: HashSet<Value>,
    /// The types of the descriptors that are no variables: temporaries, and those of arguments.
    transient: HashMap<Value, String>,
    /// The arrays and structures that a `block` may declare, with their places.
    block_variables: HashMap<Value, Place>,
    maps: HashMap<Value, MapInfo>,
    bounds: HashMap<Value, Bounds>,
    /// For the copy of an array that is reduced, the section that is mapped, and its bytes. Flang reduces
    /// all of an array whatever section is named.
    windows: HashMap<Value, (String, [Value; 2])>,
    /// For a scalar that a `do concurrent` gets by value, where a sole iteration leaves its result.
    sole_results: HashMap<Value, Value>,
    /// The size of the tiles into which a loop's handle is to be cut.
    tiles: HashMap<Value, Value>,
    bounds_to_move: Vec<Loops>,
    omissions: Vec<Omission>,
    split_regions: Vec<Place>,
}

pub enum Translation {
    Marked(String),
    /// The source must be read again, with the bounds of these in statements.
    Postponed(Vec<Loops>),
    /// Likewise, with these in clauses.
    Lacking(Vec<Omission>),
    /// Likewise, without the `workdistribute` in these target regions.
    Split(Vec<Place>),
}

/// `llvm_dialect` and `fir` are two forms of the job's source.
pub fn module(
    llvm_dialect: &str,
    fir: &str,
    sources: Sources,
    job: &Job,
) -> Result<Translation, Vec<Refusal>> {
    let source = job.source;
    let unreadable =
        |what: &str| vec![Refusal::bug(source, format!("cannot read Flang's output: {what:.200}"))];
    let module = Module::read(llvm_dialect).ok_or_else(|| unreadable("the module"))?;
    let mut translator = Translator {
        module: &module,
        variables: Variables::read(fir).ok_or_else(|| unreadable("its FIR"))?,
        shapes: job.names_all_locals.then(|| Shapes::read(fir)),
        sources,
        names: Names::default(),
        symbols: Symbols::of(&module),
        templates: HashMap::new(),
        owner: Owner::default(),
        function: Function::default(),
        is_in_team: false,
        location: Text::default(),
        aliases: HashMap::new(),
        recipes: HashMap::new(),
        movable: HashSet::new(),
        expressions: HashMap::new(),
        described: HashMap::new(),
        tables: HashMap::new(),
        copied_from: HashMap::new(),
        superseded: HashSet::new(),
        recent_loads: HashSet::new(),
        temporaries: HashMap::new(),
        declared: HashMap::new(),
        first_values: HashMap::new(),
        is_in_place: false,
        originals: HashMap::new(),
        shared_by_tasks: HashSet::new(),
        transient: HashMap::new(),
        block_variables: HashMap::new(),
        maps: HashMap::new(),
        bounds: HashMap::new(),
        windows: HashMap::new(),
        sole_results: HashMap::new(),
        tiles: HashMap::new(),
        bounds_to_move: Vec::new(),
        omissions: Vec::new(),
        split_regions: Vec::new(),
    };
    let mut functions = Vec::new();
    for &definition in &module.definitions {
        let needs_names = job.names_all_locals && definition.contains("{bindc_name");
        if !needs_names && !definition.contains("\"omp.")
            || definition.starts_with("  \"llvm.mlir.global\"")
        {
            translator.keep(definition);
            continue;
        }
        let operation = mlir::operation(definition, &mut translator.names).map_err(unreadable)?;
        if TEMPLATES.contains(&&*operation.name) {
            translator.templates.extend(operation.string("sym_name").zip(Some(operation)));
        } else if operation.is("llvm.func") {
            functions.push(operation);
        } else if !operation.is("omp.critical.declare") {
            return Err(unreadable(definition));
        }
    }
    translator.symbols.exchange_declarations(job).map_err(|error| {
        let message = format!("cannot write beside a module file: {error}");
        vec![Refusal { cause: Cause::Mistake, ..Refusal::bug(source, message) }]
    })?;
    translator.refuse_namesakes().map_err(|refusal| vec![refusal])?;
    let errors = functions.into_iter().filter_map(|it| translator.rewrite_function(it).err());
    let errors: Vec<_> = errors.collect();
    if !translator.split_regions.is_empty() {
        return Ok(Translation::Split(translator.split_regions));
    }
    if !translator.omissions.is_empty() {
        return Ok(Translation::Lacking(translator.omissions));
    }
    if !translator.bounds_to_move.is_empty() {
        return Ok(Translation::Postponed(translator.bounds_to_move));
    }
    if errors.is_empty() {
        Ok(Translation::Marked(translator.into_text(source)))
    } else {
        Err(errors)
    }
}

impl Translator<'_> {
    fn resolve(&self, value: Value) -> Value {
        self.aliases.get(&value).map_or(value, |&other| self.resolve(other))
    }

    fn alias(&mut self, value: Value, other: Value) {
        self.aliases.insert(value, other);
    }

    fn place_of(&self, location: &str) -> Place {
        let (file, line, column) = self.module.position(location).unwrap_or_default();
        Place { file: self.sources.shown(&text::unquoted(file)), line, column }
    }

    fn place(&self) -> Place {
        self.place_of(&self.location)
    }

    /// The directive that is being translated. It is empty if it cannot be found.
    fn directive(&mut self) -> Directive {
        let place = self.place();
        self.sources.directive(&place).unwrap_or_default()
    }

    fn fault(&self, cause: Cause, message: impl Into<String>) -> Refusal {
        let Place { file, line, column } = self.place();
        Refusal { file, line, column, message: message.into(), cause }
    }

    fn unsupported<T>(&self, message: impl Into<String>) -> Translated<T> {
        Err(self.fault(Cause::Unsupported, message))
    }

    fn unexpected(&self, what: &str) -> Refusal {
        self.fault(Cause::Bug, format!("Flang has lowered {what} in an unknown way"))
    }

    /// Moves a region's operations to the end of the current function, and gives what it yields.
    fn splice(&mut self, region: Region, arguments: &[Value]) -> Translated<Vec<Value>> {
        let Some(entry) = region.first() else { return Ok(Vec::new()) };
        entry.arguments.iter().zip(arguments).for_each(|(&own, &given)| self.alias(own, given));
        let (location, mut yielded) = (self.location.clone(), Vec::new());
        let end = (region.len() > 1).then(|| self.names.label());
        self.note_tiles(&region);
        for (index, block) in region.into_iter().enumerate() {
            if index > 0 {
                self.start_block(block.label, block.arguments);
            }
            for operation in block.operations {
                if !operation.is("omp.terminator") && !operation.is("omp.yield") {
                    self.translate(operation)?;
                } else if let Some(end) = end {
                    if yielded.is_empty() {
                        yielded = operation.operands.iter().map(|&it| self.alike(it)).collect();
                    }
                    self.jump(end, &operation.operands);
                } else {
                    yielded = operation.operands;
                }
            }
        }
        end.into_iter().for_each(|end| self.start_block(end, yielded.clone()));
        self.location = location;
        Ok(yielded)
    }

    /// Splices a copy of one of a template's regions. All of it gets the directive's line.
    fn instantiate(&mut self, region: &Region, arguments: &[Value]) -> Translated<Vec<Value>> {
        let mut copy = self.names.copy(region);
        mlir::for_each_block(&mut copy, &mut |block| {
            block.operations.retain(|operation| !operation.is_for_debugger());
            block.operations.iter_mut().for_each(|it| it.location = self.location.clone());
        });
        self.splice(copy, arguments)
    }

    fn template(&self, symbol: &str) -> Translated<Operation> {
        self.templates.get(&text::unquoted(symbol)).cloned().ok_or_else(|| self.unexpected(symbol))
    }

    fn translate(&mut self, mut operation: Operation) -> Translated {
        let name = operation.name.clone();
        let Some(construct) = name.strip_prefix("omp.") else {
            self.move_plain(operation);
            return Ok(());
        };
        // A target region's location names a function that Flang would have made.
        if let Some((file, line, column)) = self.module.position(&operation.location) {
            self.location = format!("{file}:{line}:{column}").into();
        }
        operation.operands.iter_mut().for_each(|operand| *operand = self.resolve(*operand));
        self.check_allocators(&operation)?;
        match construct {
            _ if self.is_in_place => self.run_in_place(operation)?,
            "teams" | "parallel" => {
                let outer = std::mem::replace(&mut self.is_in_team, true);
                let result = if construct == "teams" {
                    self.teams(operation)
                } else {
                    self.parallel(operation, None)
                };
                self.is_in_team = outer;
                result?;
            }
            "distribute" | "wsloop" | "simd" => self.divide(operation)?,
            "sections" => self.sections(operation)?,
            "canonical_loop" => self.canonical_loop(operation)?,
            "new_cli" | "tile" | "unroll_heuristic" => {}
            "scan" => self.scan(&operation)?,
            "task" => self.task(operation)?,
            "taskloop" => self.task_loop(operation)?,
            "taskgroup" => self.task_group(operation)?,
            "taskwait" => self.task_wait(&operation),
            "taskyield" => _ = self.call(Marker::TaskYield, &[]),
            "single" => self.single(operation)?,
            "master" | "masked" => self.masked(operation)?,
            "critical" => self.critical(operation)?,
            "ordered.region" => self.ordered(operation)?,
            "barrier" => self.barrier(),
            "flush" => self.flush(),
            "cancel" | "cancellation_point" => self.cancel(&operation)?,
            "threadprivate" => self.thread_private(&operation)?,
            "atomic.read" | "atomic.write" | "atomic.update" => self.atomic(operation)?,
            "atomic.capture" => self.atomic_capture(operation)?,
            "map.bounds" => self.note_bounds(&operation),
            "map.info" => self.note_map(&operation),
            "declare_mapper.info" => self.mapper_items(&operation)?,
            "target" => self.target(operation)?,
            "target_data" if self.splits_region_wrongly(&operation)? => {
                self.split_regions.push(self.place())
            }
            "target_data" => self.data_region(operation)?,
            "target_enter_data" => self.data_directive(&operation, Action::EnterData)?,
            "target_exit_data" => self.data_directive(&operation, Action::ExitData)?,
            "target_update" => self.data_directive(&operation, Action::Update)?,
            _ => {
                let directive = Some(self.directive().text)
                    .filter(|it| !it.is_empty())
                    .unwrap_or_else(|| construct.to_owned());
                return self.unsupported(format!("`{directive}` is not supported in Fortran"));
            }
        }
        if !construct.starts_with("map.") {
            self.recent_loads.clear();
        }
        Ok(())
    }

    /// Moves an operation of the `llvm` dialect.
    fn move_plain(&mut self, operation: Operation) {
        match &*operation.name {
            "llvm.mlir.constant"
            | "llvm.mlir.addressof"
            | "llvm.mlir.zero"
            | "llvm.mlir.undef"
            | "llvm.mlir.poison" => _ = self.recipes.insert(operation.results[0], vec![operation]),
            "llvm.alloca" => {
                let is_descriptor = is_temporary_descriptor(&operation);
                self.temporaries.extend(
                    is_temporary(&operation).then_some((operation.results[0], is_descriptor)),
                );
                self.move_local(operation);
            }
            _ => {
                self.note_descriptor(&operation);
                self.note_expression(&operation);
                self.push(operation);
            }
        }
    }
}
