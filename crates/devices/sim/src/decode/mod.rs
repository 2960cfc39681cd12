//! Turns a parsed module into a [`Program`]: places its variables and decodes its functions.

mod comparison;
mod control;
mod conversion;
mod float;
mod function;
mod guesses;
mod integer;
mod layout;
mod lifetimes;
mod memory;
mod operands;
mod steps;

use std::collections::{BTreeSet, HashMap};

use crate::address::{SHARED_SLOTS, function_address, shared_start};
use crate::limits;
use crate::memory::{Memory, Purpose};
use crate::program::{BuiltIn, DYNAMIC_SHARED_SLOT, Function, Kernel, Program, SharedVariable};
use crate::ptx::{self, Initial, PtxError, Space, Variable};

/// What a name at module scope stands for.
#[derive(Clone, Copy)]
enum Global {
    Memory {
        address: u64,
        space: Space,
    },
    Shared {
        slot: usize,
    },
    Function(usize),
    /// Declared `.extern` and defined nowhere.
    Missing,
}

/// What one function refers to.
#[derive(Default)]
struct References {
    shared_slots: BTreeSet<usize>,
    callees: BTreeSet<usize>,
    calls_indirectly: bool,
}

struct ModuleDecoder<'a> {
    program: Program,
    memory: &'a Memory,
    globals: HashMap<&'a str, Global>,
    opcode_numbers: HashMap<String, u32>,
    address_taken: BTreeSet<usize>,
    constant_bytes: u64,
}

/// Decodes a module, and allocates its variables in `memory`.
pub fn decode(text: &str, memory: &Memory) -> Result<Program, PtxError> {
    let module = ptx::parse(text)?;
    let program = Program {
        functions: Vec::new(),
        first_function_number: memory.addresses.number_functions(module.functions.len()),
        kernels: HashMap::new(),
        variables: HashMap::new(),
        shared_variables: vec![SharedVariable::default(); DYNAMIC_SHARED_SLOT + 1],
        files: module.files.clone(),
        locations: Vec::new(),
        opcodes: Vec::new(),
        may_guess: true,
        origins: Vec::new(),
        is_cuda: text.ends_with(crate::check::CUDA_MODULE),
    };
    let mut decoder = ModuleDecoder {
        program,
        memory,
        globals: HashMap::new(),
        opcode_numbers: HashMap::new(),
        address_taken: BTreeSet::new(),
        constant_bytes: 0,
    };
    let result = decoder.module(&module);
    if result.is_err() {
        memory.release_variables(&decoder.program);
    }
    result.map(|()| decoder.program)
}

fn at_line(line: u32) -> impl Fn(String) -> PtxError {
    move |message| PtxError { line, message }
}

fn built_in(function: &ptx::Function) -> Option<BuiltIn> {
    match (function.name, function.parameters.len()) {
        _ if function.body.is_some() => None,
        ("vprintf", 2) => Some(BuiltIn::Printf),
        ("malloc", 1) => Some(BuiltIn::Malloc),
        ("free", 1) => Some(BuiltIn::Free),
        ("__assertfail", 5) => Some(BuiltIn::AssertFail),
        _ => None,
    }
}

impl<'a> ModuleDecoder<'a> {
    fn module(&mut self, module: &'a ptx::Module<'a>) -> Result<(), PtxError> {
        let functions = self.declare_functions(module)?;
        for variable in &module.variables {
            let global = self.declare_variable(variable, variable.name);
            let global = global.map_err(at_line(variable.line))?;
            if !matches!(global, Global::Missing) || !self.globals.contains_key(variable.name) {
                self.globals.insert(variable.name, global);
            }
        }
        for variable in &module.variables {
            self.initialise(variable, variable.name).map_err(at_line(variable.line))?;
        }
        let mut references = Vec::new();
        for &source in &functions {
            let (decoded, used) = function::decode(self, source)?;
            self.program.functions.push(Function { built_in: built_in(source), ..decoded });
            references.push(used);
        }
        for (index, source) in functions.iter().enumerate().filter(|(_, source)| source.is_kernel) {
            let kernel = self.kernel(index, source, &references).map_err(at_line(source.line))?;
            self.program.kernels.insert(source.name.to_owned(), kernel);
        }
        Ok(())
    }

    /// Numbers the functions that have a body or that the driver provides.
    fn declare_functions(
        &mut self,
        module: &'a ptx::Module<'a>,
    ) -> Result<Vec<&'a ptx::Function<'a>>, PtxError> {
        let mut functions = Vec::new();
        for function in module.functions.iter().filter(|function| function.body.is_some()) {
            if self.globals.insert(function.name, Global::Function(functions.len())).is_some() {
                return Err(at_line(function.line)(format!(
                    "`{}` is defined twice",
                    function.name
                )));
            }
            functions.push(function);
        }
        for (alias, name) in &module.aliases {
            self.globals.insert(alias, self.globals.get(name).copied().unwrap_or(Global::Missing));
        }
        for function in &module.functions {
            self.globals.entry(function.name).or_insert_with(|| {
                built_in(function).map_or(Global::Missing, |_| {
                    functions.push(function);
                    Global::Function(functions.len() - 1)
                })
            });
        }
        Ok(functions)
    }

    /// Places a variable that outlives a call. `name` is unique in the module.
    fn declare_variable(&mut self, variable: &Variable, name: &str) -> Result<Global, String> {
        let size = variable.size();
        match variable.space {
            Space::Shared => {
                let shared = SharedVariable {
                    name: variable.name.to_owned(),
                    size: size.min(limits::LARGEST_SHARED_MEMORY.into()) as u32,
                    alignment: variable.alignment as u32,
                };
                let variables = &mut self.program.shared_variables;
                if variable.external {
                    variables[DYNAMIC_SHARED_SLOT] = SharedVariable { alignment: 16, ..shared };
                    return Ok(Global::Shared { slot: DYNAMIC_SHARED_SLOT });
                }
                if variables.len() == SHARED_SLOTS as usize {
                    return Err(format!("the simulator allows {SHARED_SLOTS} shared variables"));
                }
                variables.push(shared);
                Ok(Global::Shared { slot: variables.len() - 1 })
            }
            Space::Global | Space::Constant if variable.external => Ok(Global::Missing),
            space @ (Space::Global | Space::Constant) => {
                let read_only = space == Space::Constant;
                self.constant_bytes =
                    self.constant_bytes.saturating_add(size * u64::from(read_only));
                if self.constant_bytes > limits::CONSTANT_MEMORY {
                    return Err(format!(
                        "`{name}` takes constant memory over its limit of {} bytes",
                        limits::CONSTANT_MEMORY
                    ));
                }
                if self.program.variables.contains_key(name) {
                    return Err(format!("`{name}` is defined twice"));
                }
                let purpose = Purpose::Variable { name: variable.name.to_owned(), read_only };
                let allocation = self.memory.allocate(size, purpose).ok_or_else(|| {
                    format!("the device has no room for the {size} bytes of `{name}`")
                })?;
                let address = allocation.start;
                self.program.variables.insert(name.to_owned(), allocation);
                Ok(Global::Memory { address, space })
            }
            _ => Err(format!("`{name}` cannot be in this state space at module scope")),
        }
    }

    fn initialise(&mut self, variable: &Variable, name: &str) -> Result<(), String> {
        if variable.initial.is_empty() {
            return Ok(());
        }
        let allocation = self.program.variables.get(name).filter(|_| !variable.external).cloned();
        let allocation = allocation.ok_or_else(|| format!("`{name}` cannot be initialised"))?;
        let size = variable.element.bytes() as usize;
        for (element, initial) in &variable.initial {
            let bits = match *initial {
                Initial::Literal(literal) => operands::literal_bits(literal, variable.element)?,
                Initial::Address { name, offset, mask } => {
                    let global = self.global(name)?;
                    if let Global::Shared { .. } = global {
                        return Err(format!("the address of `{name}` is not a constant"));
                    }
                    (self.address_of(global).wrapping_add(offset) & mask) >> mask.trailing_zeros()
                }
            };
            let offset = element.saturating_mul(size as u64);
            if offset >= allocation.size {
                return Err(format!("`{name}` has too many initial values"));
            }
            allocation.bytes().from(offset as usize).write_slice(&bits.to_le_bytes()[..size]);
        }
        Ok(())
    }

    fn global(&self, name: &str) -> Result<Global, String> {
        match self.globals.get(name) {
            Some(Global::Missing) => Err(format!("`{name}` is declared but defined nowhere")),
            Some(&global) => Ok(global),
            None => Err(format!("`{name}` is not declared")),
        }
    }

    /// The address of `global` in its own state space.
    fn address_of(&mut self, global: Global) -> u64 {
        match global {
            Global::Memory { address, .. } => address,
            Global::Shared { slot } => shared_start(slot as u32),
            Global::Function(index) => {
                self.address_taken.insert(index);
                function_address(self.program.first_function_number + index)
            }
            Global::Missing => 0,
        }
    }

    /// Works out the shared memory and the stack of everything that a kernel can call.
    fn kernel(
        &self,
        index: usize,
        source: &ptx::Function,
        references: &[References],
    ) -> Result<Kernel, String> {
        let mut reached = BTreeSet::from([index]);
        let mut pending = vec![index];
        let mut slots = BTreeSet::new();
        let mut static_stack_size = 0u32;
        while let Some(caller) = pending.pop() {
            let used = &references[caller];
            slots.extend(used.shared_slots.iter().filter(|&&slot| slot != DYNAMIC_SHARED_SLOT));
            static_stack_size =
                static_stack_size.saturating_add(self.program.functions[caller].charged_size);
            let indirect = self.address_taken.iter().take_while(|_| used.calls_indirectly);
            pending.extend(used.callees.iter().chain(indirect).filter(|&&to| reached.insert(to)));
        }
        let mut static_shared_size = 0u32;
        for &slot in &slots {
            let SharedVariable { size, alignment, .. } = self.program.shared_variables[slot];
            static_shared_size = static_shared_size.next_multiple_of(alignment) + size;
        }
        if static_shared_size > limits::SHARED_MEMORY_PER_TEAM {
            return Err(format!(
                "kernel `{}` uses too much shared memory: {static_shared_size} bytes, of {}",
                source.name,
                limits::SHARED_MEMORY_PER_TEAM
            ));
        }
        let declared = source.most_threads.or(source.required_threads);
        let declared = declared.map(|shape| shape.into_iter().fold(1, u32::saturating_mul));
        Ok(Kernel {
            function: index,
            most_threads: declared.unwrap_or(u32::MAX).min(limits::THREADS_PER_TEAM),
            required_threads: source.required_threads,
            shared_slots: slots.into_iter().collect(),
            static_shared_size,
            static_stack_size,
            assembly: None,
        })
    }
}
