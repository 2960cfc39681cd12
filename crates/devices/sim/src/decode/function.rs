//! Decodes one function: its scopes, frame, labels and source locations.

use std::collections::HashMap;

use super::layout::{self, Code};
use super::operands::RegisterAllocator;
use super::{Global, ModuleDecoder, References, at_line, guesses, lifetimes};
use crate::estimate::folding;
use crate::limits;
use crate::program::{Extent, Function, Guard, Instruction, Location, Operation, Origin};
use crate::ptx::{self, Operand, Position, PtxError, Space, Statement, Type, Variable};
use crate::registers::{ALL_LANES, Register};

pub type Result<T = ()> = std::result::Result<T, String>;

/// What a call costs on the stack of real hardware, besides the callee's variables.
const CALL_OVERHEAD: u32 = 16;

#[derive(Clone, Copy)]
pub enum Symbol<'a> {
    /// One register, or with `count`, a numbered family.
    Register {
        declaration: usize,
        kind: Type,
        count: Option<u64>,
    },
    Frame(Extent),
    KernelParameter(Extent),
    Global(Global),
    Label(u32),
    BranchTargets(&'a [&'a str]),
}

#[derive(Default)]
struct Scope<'a> {
    symbols: HashMap<&'a str, Symbol<'a>>,
    frame_top: u32,
}

pub struct FunctionDecoder<'a, 'm> {
    pub module: &'m mut ModuleDecoder<'a>,
    pub function: Function,
    pub references: References,
    pub registers: RegisterAllocator,
    /// Results declared `.reg`, which `ret` copies to the frame.
    pub register_results: Vec<(&'a Variable<'a>, Extent)>,
    pub carry: Option<Register>,
    /// The modifiers of the current instruction that nothing has accounted for yet.
    pub modifiers: Vec<&'a str>,
    pub operands: &'a [Operand<'a>],
    /// Steps that follow the current instruction's own.
    pub epilogue: Vec<Operation>,
    pub guard: Option<Guard>,
    /// Whether the result of the current instruction may go unused.
    pub may_be_idle: bool,
    scopes: Vec<Scope<'a>>,
    declarations: usize,
    pub code: Code,
    origin: Origin,
    label_positions: Vec<u32>,
    latest_locations: HashMap<Position, u32>,
}

pub fn decode<'a>(
    module: &mut ModuleDecoder<'a>,
    source: &'a ptx::Function<'a>,
) -> std::result::Result<(Function, References), PtxError> {
    let function = Function {
        name: source.name.to_owned(),
        is_kernel: source.is_kernel,
        frame_alignment: 16,
        charged_size: CALL_OVERHEAD,
        ..Function::default()
    };
    let mut decoder = FunctionDecoder {
        module,
        function,
        references: References::default(),
        registers: RegisterAllocator::default(),
        register_results: Vec::new(),
        carry: None,
        modifiers: Vec::new(),
        operands: &[],
        epilogue: Vec::new(),
        guard: None,
        may_be_idle: false,
        scopes: vec![Scope::default()],
        declarations: 0,
        code: Code::new(),
        origin: Origin { ptx_line: source.line, location: None, opcode: None, cost: 0.0 },
        label_positions: Vec::new(),
        latest_locations: HashMap::new(),
    };
    let decoded = decoder.signature(source).and_then(|()| {
        decoder.body(source.body.as_deref().unwrap_or_default())?;
        decoder.guard = None;
        decoder.return_from_function()
    });
    decoded.map_err(at_line(decoder.origin.ptx_line))?;
    Ok(decoder.finish())
}

impl<'a> FunctionDecoder<'a, '_> {
    fn finish(mut self) -> (Function, References) {
        layout::resolve_labels(&mut self.code, &self.label_positions);
        let (code, origins): (Vec<_>, Vec<_>) = layout::arrange(self.code).into_iter().unzip();
        let first_origin = self.module.program.origins.len();
        self.module.program.origins.extend(origins);
        let (register_rows, constants) = self.registers.finish();
        (
            Function { code, first_origin, register_rows, constants, ..self.function },
            self.references,
        )
    }

    fn signature(&mut self, source: &'a ptx::Function<'a>) -> Result {
        let mut parameter_bytes = 0u32;
        for parameter in &source.parameters {
            let extent = if source.is_kernel {
                let offset = parameter_bytes.next_multiple_of(parameter.alignment as u32);
                let end = parameter.size().saturating_add(offset.into());
                if end > limits::PARAMETER_BYTES.into() {
                    return Err(format!("parameters exceed {} bytes", limits::PARAMETER_BYTES));
                }
                parameter_bytes = end as u32;
                let extent = Extent { offset, size: parameter_bytes - offset };
                self.define(parameter.name, Symbol::KernelParameter(extent));
                extent
            } else {
                self.parameter(parameter)?
            };
            if parameter.space == Space::Register && !source.is_kernel {
                let register = self.named_register(parameter.name)?.0;
                self.load_from_frame(extent, register);
            }
            self.function.parameters.push(extent);
        }
        for result in &source.results {
            let extent = self.parameter(result)?;
            if result.space == Space::Register {
                self.register_results.push((result, extent));
            }
            self.function.results.push(extent);
        }
        Ok(())
    }

    /// Declares a parameter or a result of a device function, which travels in the frame.
    fn parameter(&mut self, variable: &'a Variable<'a>) -> Result<Extent> {
        let extent = self.reserve_frame(variable.size(), variable.alignment as u32)?;
        match variable.space {
            Space::Register if variable.elements == Some(1) => self.declare(variable)?,
            Space::Parameter => self.define(variable.name, Symbol::Frame(extent)),
            _ => return Err(format!("`{}` cannot be a parameter", variable.name)),
        }
        Ok(extent)
    }

    pub fn reserve_frame(&mut self, size: u64, alignment: u32) -> Result<Extent> {
        let scope = self.scopes.last_mut().expect("the function's own scope stays open");
        // Whole words, so that a call can copy its arguments a row at a time.
        let offset = scope.frame_top.next_multiple_of(alignment.max(4));
        let end = size.saturating_add(offset.into());
        if end > limits::LOCAL_MEMORY_PER_THREAD.into() {
            let limit = limits::LOCAL_MEMORY_PER_THREAD;
            return Err(format!("a thread needs more than its {limit} bytes of local memory"));
        }
        scope.frame_top = end as u32;
        self.function.frame_size = self.function.frame_size.max(scope.frame_top);
        self.function.frame_alignment = self.function.frame_alignment.max(alignment);
        Ok(Extent { offset, size: size as u32 })
    }

    fn define(&mut self, name: &'a str, symbol: Symbol<'a>) {
        let innermost = self.scopes.len() - 1;
        self.scopes[innermost].symbols.insert(name, symbol);
    }

    fn declare(&mut self, variable: &'a Variable<'a>) -> Result {
        self.declarations += 1;
        let symbol = match variable.space {
            Space::Register if variable.elements != Some(1) => {
                return Err("vector registers are not supported".to_owned());
            }
            Space::Register => Symbol::Register {
                declaration: self.declarations,
                kind: variable.element,
                count: variable.register_count,
            },
            Space::Local | Space::Parameter => {
                let extent = self.reserve_frame(variable.size(), variable.alignment as u32)?;
                if variable.space == Space::Local {
                    self.function.charged_size =
                        self.function.charged_size.saturating_add(extent.size);
                }
                Symbol::Frame(extent)
            }
            _ => {
                let name =
                    format!("{} {} {}", self.function.name, self.declarations, variable.name);
                let global = self.module.declare_variable(variable, &name)?;
                self.module.initialise(variable, &name)?;
                Symbol::Global(global)
            }
        };
        self.define(variable.name, symbol);
        Ok(())
    }

    /// The symbol with this name, and for a member of a family of registers, its number.
    pub fn look_up(&self, name: &str) -> Result<(Symbol<'a>, u64)> {
        let stem_length = name.trim_end_matches(|c: char| c.is_ascii_digit()).len();
        for scope in self.scopes.iter().rev() {
            for split in stem_length..=name.len() {
                match (scope.symbols.get(&name[..split]), name[split..].parse()) {
                    (Some(&symbol @ Symbol::Register { count: Some(count), .. }), number) => {
                        if let Some(number) = number.ok().filter(|&number| number < count) {
                            return Ok((symbol, number));
                        }
                    }
                    (Some(&symbol), _) if split == name.len() => return Ok((symbol, 0)),
                    _ => {}
                }
            }
        }
        Ok((Symbol::Global(self.module.global(name)?), 0))
    }

    /// Defines the labels of the scope that starts at `statements`, since branches lead forwards too.
    fn define_labels(&mut self, statements: &'a [Statement<'a>]) {
        let mut depth = 0;
        for statement in statements {
            match statement {
                Statement::OpenScope => depth += 1,
                Statement::CloseScope if depth == 0 => return,
                Statement::CloseScope => depth -= 1,
                Statement::Label(name) if depth == 0 => {
                    self.define(name, Symbol::Label(self.label_positions.len() as u32));
                    self.label_positions.push(0);
                }
                Statement::BranchTargets { name, labels } if depth == 0 => {
                    self.define(name, Symbol::BranchTargets(labels));
                }
                _ => {}
            }
        }
    }

    pub fn label(&self, name: &str) -> Result<u32> {
        match self.look_up(name)?.0 {
            Symbol::Label(label) => Ok(label),
            _ => Err(format!("`{name}` is not a label")),
        }
    }

    fn body(&mut self, body: &'a [Statement<'a>]) -> Result {
        let last_uses = lifetimes::last_uses(body);
        // Parameters and results declared `.reg` are also used at the entry and at each return.
        let is_own = |name: &&&str| self.look_up(name).is_err();
        let short_lived = last_uses.values().flatten().filter(is_own).map(|&name| name.to_owned());
        self.registers.short_lived = short_lived.collect();
        self.define_labels(body);
        let costs = folding::costs(body);
        let is_checked = self.module.memory.addresses.is_watched();
        let idle = if is_checked {
            guesses::find(body, self.function.is_kernel)
        } else {
            Default::default()
        };
        for (number, statement) in body.iter().enumerate() {
            self.may_be_idle = idle.contains(&number);
            match statement {
                Statement::OpenScope => {
                    let frame_top = self.scopes[self.scopes.len() - 1].frame_top;
                    self.scopes.push(Scope { frame_top, ..Scope::default() });
                    self.define_labels(&body[number + 1..]);
                }
                Statement::CloseScope => drop(self.scopes.pop()),
                Statement::Variable(variable) => {
                    self.origin.ptx_line = variable.line;
                    self.declare(variable)?;
                }
                Statement::Label(name) => {
                    let label = self.label(name)?;
                    self.label_positions[label as usize] = self.code.len() as u32;
                }
                Statement::BranchTargets { .. } => {}
                &Statement::Location { position, inlined_at } => self.locate(position, inlined_at),
                Statement::Instruction(instruction)
                    if instruction.name == "check" && !is_checked => {}
                Statement::Instruction(instruction) => {
                    self.instruction(instruction, costs[number])?
                }
            }
            for name in last_uses.get(&number).into_iter().flatten() {
                if let Ok((Symbol::Register { declaration, .. }, member)) = self.look_up(name)
                    && self.registers.short_lived.contains(*name)
                {
                    self.registers.release((declaration, member));
                }
            }
        }
        Ok(())
    }

    fn locate(&mut self, position @ [file, line, column]: Position, inlined_at: Option<Position>) {
        // Line 0 marks code that belongs to no one line; the line before is the best guess.
        if line == 0 {
            return;
        }
        let locations = &mut self.module.program.locations;
        let inlined_at = inlined_at.map(|call @ [file, line, column]| {
            *self.latest_locations.entry(call).or_insert_with(|| {
                locations.push(Location { file, line, column, inlined_at: None });
                locations.len() as u32 - 1
            })
        });
        self.origin.location = Some(locations.len() as u32);
        self.latest_locations.insert(position, locations.len() as u32);
        locations.push(Location { file, line, column, inlined_at });
    }

    fn instruction(&mut self, instruction: &'a ptx::Instruction<'a>, cost: f32) -> Result {
        let opcode = instruction.opcode();
        let module = &mut *self.module;
        let number = *module.opcode_numbers.entry(opcode).or_insert_with_key(|opcode| {
            module.program.opcodes.push(opcode.clone());
            module.program.opcodes.len() as u32 - 1
        });
        self.origin =
            Origin { ptx_line: instruction.line, opcode: Some(number), cost, ..self.origin };
        self.modifiers.clone_from(&instruction.modifiers);
        self.operands = &instruction.operands;
        self.guarded_operation(instruction)
            .map_err(|message| format!("`{}`: {message}", instruction.opcode()))
    }

    fn guarded_operation(&mut self, instruction: &'a ptx::Instruction<'a>) -> Result {
        self.guard = match instruction.guard {
            None => None,
            Some(Operand::Name(name, 0)) => Some(self.guard_by(name, 0)?),
            Some(Operand::Not(name)) => Some(self.guard_by(name, ALL_LANES)?),
            Some(_) => return Err("the guard must be a predicate".to_owned()),
        };
        self.operation(instruction.name)?;
        if let Some(modifier) = self.modifiers.first() {
            return Err(format!("the simulator does not know the modifier `.{modifier}` here"));
        }
        for step in std::mem::take(&mut self.epilogue).into_iter().rev() {
            self.emit(step);
        }
        self.registers.release_temporaries();
        Ok(())
    }

    fn guard_by(&mut self, name: &str, inverted: u32) -> Result<Guard> {
        match self.named_register(name)? {
            (predicate, Type::Predicate) => Ok(Guard { predicate, inverted }),
            _ => Err(format!("`{name}` is not a predicate")),
        }
    }

    fn operation(&mut self, name: &str) -> Result {
        match name {
            "mov" => self.move_value(),
            "cvt" => self.convert(),
            "cvta" => self.convert_address(),
            "isspacep" => self.test_space(),
            "setp" | "set" => self.compare(name == "setp"),
            "selp" => self.select(),
            "slct" => self.select_by_sign(),
            "ld" | "ldu" | "st" => self.load_or_store(name == "st"),
            "atom" | "red" => self.atomic(name == "atom"),
            "fence" | "membar" => self.fence(),
            "alloca" | "stacksave" | "stackrestore" => self.stack_operation(name),
            "bra" | "brx" | "ret" | "exit" | "trap" | "brkpt" => self.transfer_control(name),
            "call" => self.call(),
            "check" => self.annotation(),
            "bar" | "barrier" => self.barrier(name == "bar"),
            "shfl" | "vote" | "match" | "redux" => self.collective(name),
            "activemask" | "nanosleep" | "prefetch" | "prefetchu" | "pmevent" => {
                self.miscellaneous(name)
            }
            _ => match self.modifiers.iter().find_map(|modifier| Type::from_name(modifier)) {
                Some(Type::Predicate) => self.predicate_logic(name),
                Some(kind) if !kind.is_integer() => self.float_arithmetic(name),
                Some(_) => self.integer_arithmetic(name),
                None => Err(unknown_instruction()),
            },
        }
    }

    pub fn emit(&mut self, operation: Operation) {
        self.code.push((Instruction { operation, guard: self.guard }, self.origin));
        (self.origin.opcode, self.origin.cost) = (None, 0.0);
    }

    /// Removes the first modifier that `meaning` understands.
    pub fn take_with<T>(&mut self, meaning: impl Fn(&'a str) -> Option<T>) -> Option<T> {
        let position = self.modifiers.iter().position(|modifier| meaning(modifier).is_some())?;
        meaning(self.modifiers.remove(position))
    }

    pub fn take_any(&mut self, names: &[&str]) -> Option<&'a str> {
        self.take_with(|modifier| names.contains(&modifier).then_some(modifier))
    }

    pub fn take(&mut self, name: &str) -> bool {
        self.take_any(&[name]).is_some()
    }

    pub fn take_one_of(&mut self, names: &[&str]) -> Result<&'a str> {
        self.take_any(names).ok_or_else(|| format!("expected one of .{}", names.join(", .")))
    }

    pub fn take_type(&mut self) -> Result<Type> {
        self.take_with(Type::from_name).ok_or_else(|| "expected a supported type".to_owned())
    }
}

pub fn unknown_instruction() -> String {
    "the simulator does not know this instruction".to_owned()
}
