//! A decoded module: what the executor runs.

use std::collections::HashMap;
use std::sync::Arc;

use crate::SourceLine;
use crate::assembler::Assembly;
use crate::memory::Allocation;
use crate::ptx::Space;
use crate::registers::{Lanes, Register, Registers, Row};

pub struct Program {
    pub functions: Vec<Function>,
    /// Functions are numbered across all modules, so that their addresses differ.
    pub first_function_number: usize,
    pub kernels: HashMap<String, Kernel>,
    /// Global and constant variables.
    pub variables: HashMap<String, Arc<Allocation>>,
    /// By slot; see [`DYNAMIC_SHARED_SLOT`].
    pub shared_variables: Vec<SharedVariable>,
    pub files: HashMap<u32, String>,
    pub locations: Vec<Location>,
    pub opcodes: Vec<String>,
    /// Whether its compiler may have added loads. See `decode::guesses`.
    pub may_guess: bool,
    /// Where each instruction of each function came from.
    pub origins: Vec<Origin>,
    /// See [`crate::check::CUDA_MODULE`].
    pub is_cuda: bool,
}

/// The slot that all `.extern .shared` arrays name.
pub const DYNAMIC_SHARED_SLOT: usize = 1;

#[derive(Clone, Default)]
pub struct SharedVariable {
    pub name: String,
    pub size: u32,
    pub alignment: u32,
}

/// A range of bytes in a frame, in the parameters or in a team's shared memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Extent {
    pub offset: u32,
    pub size: u32,
}

pub struct Kernel {
    pub function: usize,
    pub most_threads: u32,
    pub required_threads: Option<[u32; 3]>,
    /// The slot of each static shared variable that the kernel can reach.
    pub shared_slots: Vec<usize>,
    pub static_shared_size: u32,
    /// The stack that the driver provides unasked: enough if nothing recurses or calls `alloca`.
    pub static_stack_size: u32,
    /// Present if `ptxas` has been asked.
    pub assembly: Option<Assembly>,
}

#[derive(Default)]
pub struct Function {
    pub name: String,
    pub code: Vec<Instruction>,
    /// The number in [`Program::origins`] of the first instruction.
    pub first_origin: usize,
    pub register_rows: usize,
    pub constants: Vec<Row>,
    /// The bytes of local memory in a frame, for variables and for the parameters of calls.
    pub frame_size: u32,
    pub frame_alignment: u32,
    /// The part of the frame that counts against the stack limit, since hardware would use memory.
    pub charged_size: u32,
    pub parameters: Vec<Extent>,
    pub results: Vec<Extent>,
    pub built_in: Option<BuiltIn>,
    pub is_kernel: bool,
}

/// The functions that the driver provides.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BuiltIn {
    Printf,
    Malloc,
    Free,
    AssertFail,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Location {
    pub file: u32,
    pub line: u32,
    pub column: u32,
    pub inlined_at: Option<u32>,
}

#[derive(Clone, Copy)]
pub struct Origin {
    pub ptx_line: u32,
    pub location: Option<u32>,
    /// Set on the first of the steps that one PTX instruction becomes.
    pub opcode: Option<u32>,
    /// See [`crate::cost`].
    pub cost: f32,
}

impl Program {
    /// The source line of an instruction, then each line at which that was inlined.
    pub fn source_lines(&self, origin: usize) -> Vec<SourceLine> {
        let location = |index: u32| self.locations[index as usize];
        let innermost = self.origins[origin].location.map(location);
        std::iter::successors(innermost, |inner| inner.inlined_at.map(location))
            .map(|Location { file, line, column, .. }| SourceLine {
                file: self.files.get(&file).cloned().unwrap_or_default(),
                line,
                column,
            })
            .collect()
    }
}

pub struct Instruction {
    pub operation: Operation,
    pub guard: Option<Guard>,
}

#[derive(Clone, Copy)]
pub struct Guard {
    pub predicate: Register,
    /// All lanes for `@!p`, none for `@p`.
    pub inverted: Lanes,
}

/// A step that reads and writes only registers, in the lanes given.
pub type Computation = Box<dyn Fn(&mut Registers, Lanes) + Send + Sync>;

pub enum Operation {
    Compute(Computation),
    /// Of 32 or 64 bits.
    Copy {
        destination: Register,
        source: Register,
    },
    ReadSpecial {
        destination: Register,
        special: Special,
    },
    ReadParameter {
        destination: Register,
        extent: Extent,
        signed: bool,
    },
    Load(Box<Access>),
    Store(Box<Access>),
    Atomic(Box<Atomic>),
    Fence(Scope),
    Branch(u32),
    BranchTable {
        index: Register,
        targets: Box<[u32]>,
    },
    Call(Box<Call>),
    Return,
    Exit,
    Allocate {
        destination: Register,
        size: Register,
        alignment: u32,
    },
    RestoreStack(Register),
    Barrier(Box<Barrier>),
    Collective(Box<Collective>),
    /// Only in a checked run.
    Annotation(Box<Annotation>),
    Sleep,
    Trap,
    Nothing,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Special {
    Thread(usize),
    /// An index into the team's coordinates, then its shape, then the grid's shape.
    Dimension(usize),
    Warp,
    Multiprocessor,
    MultiprocessorCount,
    Grid,
    Clock,
    Nanoseconds,
    DynamicSharedSize,
    TotalSharedSize,
    ActiveLanes,
    /// The local address of the frame.
    Frame,
    StackTop,
    /// The generic address of the thread's local address zero.
    LocalWindow,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scope {
    Team,
    Device,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Ordering {
    /// `None` for a weak access.
    pub scope: Option<Scope>,
    pub acquires: bool,
    pub releases: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Base {
    Register(Register),
    Frame,
    #[default]
    Zero,
}

#[derive(Default)]
pub struct Access {
    pub space: Space,
    pub base: Base,
    pub offset: u64,
    pub element_size: u32,
    pub signed: bool,
    /// One register for each element of a vector.
    pub values: Vec<Register>,
    pub ordering: Ordering,
    /// It is an `atom.cas`.
    pub is_compare: bool,
    /// It is an `atom.exch`, which compilers also use just to write.
    pub is_exchange: bool,
    /// It may stand for an atomic operation on a byte or two of its word, which hardware lacks.
    pub may_be_partial: bool,
    /// In a checked run: it is a weak load that may be a guess, or an atomic whose result nothing reads.
    pub may_be_idle: bool,
}

impl Access {
    pub fn size(&self) -> u32 {
        self.element_size * self.values.len() as u32
    }
}

pub struct Atomic {
    /// Its one value receives what memory held.
    pub access: Access,
    pub operands: [Register; 2],
    /// From the old value and the operands to the new value.
    pub combine: Box<dyn Fn(u64, u64, u64) -> u64 + Send + Sync>,
    /// False for `red`.
    pub returns: bool,
}

pub enum Callee {
    Direct(usize),
    Indirect(Register),
}

pub struct Call {
    pub callee: Callee,
    /// In the caller's frame.
    pub arguments: Vec<Extent>,
    pub results: Vec<Extent>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BarrierKind {
    Wait,
    Arrive,
    Count,
    All,
    Any,
}

pub struct Barrier {
    pub kind: BarrierKind,
    pub aligned: bool,
    pub number: Register,
    pub threads: Option<Register>,
    /// A reduction's predicate and destination.
    pub reduction: Option<(Register, Register)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CollectiveKind {
    Synchronise,
    Shuffle(ShuffleMode),
    All,
    Any,
    Uniform,
    Ballot,
    MatchAny,
    MatchAll,
    Reduce(Reduction),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ShuffleMode {
    Up,
    Down,
    Butterfly,
    Index,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reduction {
    Add,
    And,
    Or,
    Xor,
    Minimum { signed: bool },
    Maximum { signed: bool },
}

/// An operation that the lanes named by `members` perform together.
pub struct Collective {
    pub kind: CollectiveKind,
    pub members: Register,
    pub value: Register,
    /// A shuffle's lane and its clamp.
    pub selectors: [Register; 2],
    pub destination: Register,
    pub flag: Option<Register>,
}

/// What a `//@check.*` comment says. See `docs/simulator.md`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AnnotationKind {
    Bounds,
    Buffer,
    Lane,
    Variable,
    Scalar,
    Lost,
    Lock,
    Moving,
    Task,
    Local,
    Barrier,
}

pub struct Annotation {
    pub kind: AnnotationKind,
    pub operands: [Register; 3],
    pub name: String,
}
