//! Every clause: its spellings, the directives that take it, whether it may repeat, and its fields.

use warpline_diagnostics::Span;

use crate::keyword::keywords;
use crate::parse::{Parsed, Parser, Tokens};
use crate::{ContextSelector, Directive, DirectiveKind, Expr, IteratorRange, ListItem};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Clause {
    pub kind: ClauseKind,
    /// From the name to the closing parenthesis.
    pub span: Span,
    /// The directive-name modifier, as in `if(target: c)`.
    pub only_on: Option<DirectiveKind>,
    /// Whether [`split`](crate::split) derived this clause from another, the one at `span`.
    pub implied: bool,
}

impl Clause {
    pub fn name(&self) -> ClauseName {
        self.kind.name()
    }
}

macro_rules! clauses {
    (@repeats once) => { false };
    (@repeats many) => { true };
    (@simple $name:ident [] $parser:ident $word:ident $inside:ident) => {
        $inside.is_none().then_some(Ok(ClauseKind::$name {}))
    };
    (@simple $name:ident [$field:ident] $parser:ident $word:ident $inside:ident) => {
        Some($parser.field($word, $inside).map(|$field| ClauseKind::$name { $field }))
    };
    (@simple $name:ident [$($field:ident)*] $parser:ident $word:ident $inside:ident) => { None };
    ($(
        $(#[$doc:meta])*
        $name:ident = $($spelling:literal)|+, $count:ident, [$($directive:ident)*],
        { $($field:ident: $type:ty),* }
    )*) => {
        /// A clause with its arguments.
        #[derive(Clone, Debug, PartialEq, Eq)]
        pub enum ClauseKind { $($(#[$doc])* $name { $($field: $type),* }),* }

        keywords! {
            /// A clause without its arguments.
            ClauseName { $($name = $($spelling)|+),* }
        }

        impl ClauseKind {
            pub fn name(&self) -> ClauseName {
                match self { $(Self::$name { .. } => ClauseName::$name),* }
            }
        }

        impl ClauseName {
            /// The leaf directives that take this clause.
            pub fn directives(self) -> &'static [DirectiveKind] {
                match self { $(Self::$name => &[$(DirectiveKind::$directive),*]),* }
            }

            /// Reads a clause that is no more than its name, or whose one field is all that is `inside` it.
            pub(crate) fn parse_simple(
                self,
                parser: &mut Parser,
                word: Tokens,
                inside: Option<Tokens>,
            ) -> Option<Parsed<ClauseKind>> {
                match self { $(Self::$name => clauses!(@simple $name [$($field)*] parser word inside)),* }
            }

            pub(crate) fn may_repeat(self) -> bool {
                match self { $(Self::$name => clauses!(@repeats $count)),* }
            }
        }
    };
}

type Items = Vec<ListItem>;
type Iterators = Vec<IteratorRange>;

clauses! {
    // Data sharing.
    Private = "private", many,
        [Distribute For Loop Parallel Scope Sections Simd Single Target TargetData Task Taskloop Teams],
        { items: Items }
    Firstprivate = "firstprivate", many,
        [Distribute For Parallel Scope Sections Single Target TargetData Task Taskloop Teams],
        { items: Items }
    Lastprivate = "lastprivate", many, [Distribute For Loop Sections Simd Taskloop],
        { conditional: bool, items: Items }
    Shared = "shared", many, [Parallel TargetData Task Taskloop Teams], { items: Items }
    Default = "default", many, [Parallel TargetData Task Taskloop Teams],
        { sharing: DataSharing, category: VariableCategory }
    Linear = "linear", many, [DeclareSimd For Simd],
        { items: Items, modifier: Option<LinearModifier>, step: Option<Expr> }
    Reduction = "reduction", many, [For Loop Parallel Scope Sections Simd Taskloop Teams],
        { modifier: ReductionModifier, original: OriginalSharing, operator: ReductionOperator,
          items: Items }
    TaskReduction = "task_reduction", many, [Taskgroup],
        { operator: ReductionOperator, items: Items }
    InReduction = "in_reduction", many, [Target TargetData Task Taskloop],
        { operator: ReductionOperator, items: Items }
    Induction = "induction", many, [Distribute For Simd Taskloop],
        { step: Expr, operator: ReductionOperator, items: Items }
    Inclusive = "inclusive", once, [Scan], { items: Items }
    Exclusive = "exclusive", once, [Scan], { items: Items }
    InitComplete = "init_complete", once, [Scan], {}
    Copyin = "copyin", many, [Parallel], { items: Items }
    Copyprivate = "copyprivate", many, [Single], { items: Items }

    // Devices and their data.
    /// Without a map type it is `tofrom`, but `to` on `enter data` and `from` on `exit data`.
    /// `storage` is given as `alloc`, but as `release` on `exit data`.
    Map = "map", many, [DeclareMapper Target TargetData TargetEnterData TargetExitData],
        { map_type: MapType, modifiers: MapModifiers, items: Items }
    /// Only `present`, `mapper` and `iterator` can be set, here and in `from`.
    To = "to", many, [TargetUpdate], { modifiers: MapModifiers, items: Items }
    From = "from", many, [TargetUpdate], { modifiers: MapModifiers, items: Items }
    Defaultmap = "defaultmap", many, [Target],
        { behaviour: MappingBehaviour, category: VariableCategory }
    Device = "device", once,
        [Dispatch Interop Target TargetData TargetEnterData TargetExitData TargetUpdate],
        { modifier: DeviceModifier, device: Expr }
    IsDevicePtr = "is_device_ptr", many, [Dispatch Target], { items: Items }
    HasDeviceAddr = "has_device_addr", many, [Dispatch Target], { items: Items }
    UseDevicePtr = "use_device_ptr", many, [TargetData], { items: Items }
    UseDeviceAddr = "use_device_addr", many, [TargetData], { items: Items }
    Enter = "enter", many, [DeclareTarget], { automap: bool, items: Items }
    Link = "link", many, [DeclareTarget], { items: Items }
    Local = "local", many, [DeclareTarget], { items: Items }
    DeviceType = "device_type", once, [BeginDeclareTarget DeclareTarget Groupprivate Target],
        { device_type: DeviceType }
    Indirect = "indirect", once, [BeginDeclareTarget DeclareTarget], { condition: Option<Expr> }

    // Teams and threads.
    If = "if", many,
        [Cancel Parallel Simd Target TargetData TargetEnterData TargetExitData TargetUpdate Task
         Taskgraph Taskloop Teams],
        { condition: Expr }
    NumTeams = "num_teams", once, [Teams], { lower: Option<Expr>, upper: Expr }
    ThreadLimit = "thread_limit", once, [Target Teams], { limit: Expr }
    /// Clang's extension: the bytes of memory that each team gets.
    TeamMemory = "ompx_dyn_cgroup_mem", once, [Target], { bytes: Expr }
    /// `nested` holds the counts for inner levels, from the list form.
    NumThreads = "num_threads", once, [Parallel], { strict: bool, count: Expr, nested: Vec<Expr> }
    ProcBind = "proc_bind", once, [Parallel], { policy: ProcBindPolicy }
    Safesync = "safesync", once, [Parallel], { width: Option<Expr> }
    Filter = "filter", once, [Masked], { thread: Expr }
    Nowait = "nowait", once,
        [Dispatch For Interop Scope Sections Single Target TargetData TargetEnterData
         TargetExitData TargetUpdate Taskwait],
        { condition: Option<Expr> }

    // Loops.
    Collapse = "collapse", once, [Distribute For Loop Simd Taskloop], { depth: Expr }
    Ordered = "ordered", once, [For], { depth: Option<Expr> }
    Schedule = "schedule", once, [For],
        { modifiers: Vec<ScheduleModifier>, kind: ScheduleKind, chunk: Option<Expr> }
    /// The kind is always `static`.
    DistSchedule = "dist_schedule", once, [Distribute], { chunk: Option<Expr> }
    /// The order is always `concurrent`.
    Order = "order", once, [Distribute For Loop Simd], { modifier: Option<OrderModifier> }
    Bind = "bind", once, [Loop], { binding: Binding }
    Safelen = "safelen", once, [Simd], { length: Expr }
    Simdlen = "simdlen", once, [DeclareSimd Simd], { length: Expr }
    Aligned = "aligned", many, [DeclareSimd Simd], { items: Items, alignment: Option<Expr> }
    Nontemporal = "nontemporal", many, [Simd], { items: Items }
    Uniform = "uniform", many, [DeclareSimd], { items: Items }
    Inbranch = "inbranch", once, [DeclareSimd], {}
    Notinbranch = "notinbranch", once, [DeclareSimd], {}

    // Loop transformations.
    Sizes = "sizes", once, [Stripe Tile], { sizes: Vec<Expr> }
    Full = "full", once, [Unroll], {}
    Partial = "partial", once, [Unroll], { factor: Option<Expr> }
    Permutation = "permutation", once, [Interchange], { positions: Vec<Expr> }
    /// One of the counts is `omp_fill`.
    Counts = "counts", once, [Split], { counts: Vec<Expr> }
    Looprange = "looprange", once, [Fuse], { first: Expr, count: Expr }
    /// `loops` is the modifier that says which generated loops are meant, such as `grid(1)`.
    Apply = "apply", many, [Fuse Interchange Nothing Reverse Split Stripe Tile Unroll],
        { loops: Option<Expr>, directives: Vec<Directive> }

    // Tasks.
    /// `omp_all_memory` is an item of that name.
    Depend = "depend", many,
        [Depobj Dispatch Interop Target TargetData TargetEnterData TargetExitData TargetUpdate
         Task Taskwait],
        { iterators: Iterators, dependence: DependenceType, items: Items }
    Affinity = "affinity", many, [TargetData Task], { iterators: Iterators, items: Items }
    Detach = "detach", once, [TargetData Task], { event: Expr }
    Final = "final", once, [Task Taskloop], { condition: Expr }
    Priority = "priority", once,
        [Target TargetData TargetEnterData TargetExitData TargetUpdate Task Taskloop],
        { priority: Expr }
    Untied = "untied", once, [Task Taskloop], {}
    Mergeable = "mergeable", once, [TargetData Task Taskloop], {}
    Nogroup = "nogroup", once, [TargetData Taskgraph Taskloop], { condition: Option<Expr> }
    Grainsize = "grainsize", once, [Taskloop], { strict: bool, size: Expr }
    NumTasks = "num_tasks", once, [Taskloop], { strict: bool, count: Expr }
    Threadset = "threadset", once, [Task Taskloop], { set: ThreadSet }
    Transparent = "transparent", once, [TargetData Task Taskloop], { impex: Option<Expr> }
    Replayable = "replayable", once,
        [Target TargetEnterData TargetExitData TargetUpdate Task Taskloop Taskwait],
        { condition: Option<Expr> }
    GraphId = "graph_id", once, [Taskgraph], { id: Expr }
    GraphReset = "graph_reset", once, [Taskgraph], { condition: Option<Expr> }

    // Synchronisation. `AtomicForm::of` gathers the clauses of `atomic`.
    Read = "read", once, [Atomic], {}
    Write = "write", once, [Atomic], {}
    /// The dependence type is present on `depobj` and absent on `atomic`.
    Update = "update", once, [Atomic Depobj], { dependence: Option<DependenceType> }
    Capture = "capture", once, [Atomic], {}
    Compare = "compare", once, [Atomic], {}
    Weak = "weak", once, [Atomic], {}
    Fail = "fail", once, [Atomic], { order: MemoryOrder }
    MemoryOrder = "seq_cst" | "acq_rel" | "acquire" | "release" | "relaxed", once, [Atomic Flush],
        { order: MemoryOrder }
    Memscope = "memscope", once, [Atomic Flush], { scope: MemoryScope }
    Hint = "hint", once, [Atomic Critical], { hint: Expr }
    Threads = "threads", once, [Ordered], {}
    Simd = "simd", once, [Ordered], {}
    /// Also `depend(source)` and `depend(sink: ...)`.
    Doacross = "doacross", many, [Ordered], { dependence: Doacross }

    // Memory management.
    Allocate = "allocate", many,
        [Distribute For Parallel Scope Sections Single Target TargetData Task Taskgroup Taskloop Teams],
        { allocator: Option<Expr>, alignment: Option<Expr>, items: Items }
    Allocator = "allocator", once, [Allocate], { allocator: Expr }
    Align = "align", once, [Allocate], { alignment: Expr }
    UsesAllocators = "uses_allocators", many, [Target], { allocators: Vec<AllocatorUse> }

    // Interoperability and depend objects.
    Init = "init", many, [Interop], { interop: InteropType, object: Expr }
    Use = "use", many, [Interop], { object: Expr }
    Destroy = "destroy", many, [Depobj Interop], { object: Option<Expr> }

    // Variants.
    Match = "match", once, [BeginDeclareVariant DeclareVariant], { selector: ContextSelector }
    /// An empty variant is given as `nothing`.
    When = "when", many, [BeginMetadirective Metadirective],
        { selector: ContextSelector, variant: Box<Directive> }
    /// Also `default` on a metadirective.
    Otherwise = "otherwise", once, [BeginMetadirective Metadirective], { variant: Box<Directive> }
    AdjustArgs = "adjust_args", many, [DeclareVariant],
        { operation: AdjustOperation, parameters: Vec<Expr> }
    AppendArgs = "append_args", once, [DeclareVariant], { interops: Vec<InteropType> }
    Interop = "interop", once, [Dispatch], { objects: Vec<Expr> }
    Novariants = "novariants", once, [Dispatch], { condition: Expr }
    Nocontext = "nocontext", once, [Dispatch], { condition: Expr }

    // User-defined operators.
    Combiner = "combiner", once, [DeclareReduction], { expression: Expr }
    /// `value` is what `omp_priv` is declared with, in its brackets. A call has none.
    Initializer = "initializer", once, [DeclareReduction], { expression: Expr, value: Option<Expr> }
    Inductor = "inductor", once, [DeclareInduction], { expression: Expr }
    Collector = "collector", once, [DeclareInduction], { expression: Expr }

    // Requirements, assumptions and messages.
    UnifiedAddress = "unified_address", once, [Requires], {}
    UnifiedSharedMemory = "unified_shared_memory", once, [Requires], {}
    ReverseOffload = "reverse_offload", once, [Requires], {}
    DynamicAllocators = "dynamic_allocators", once, [Requires], {}
    SelfMaps = "self_maps", once, [Requires], {}
    DeviceSafesync = "device_safesync", once, [Requires], {}
    AtomicDefaultMemOrder = "atomic_default_mem_order", once, [Requires], { order: MemoryOrder }
    Absent = "absent", many, [Assume Assumes BeginAssumes], { directives: Vec<DirectiveKind> }
    Contains = "contains", many, [Assume Assumes BeginAssumes], { directives: Vec<DirectiveKind> }
    Holds = "holds", many, [Assume Assumes BeginAssumes], { condition: Expr }
    NoOpenmp = "no_openmp", once, [Assume Assumes BeginAssumes], { condition: Option<Expr> }
    NoOpenmpConstructs = "no_openmp_constructs", once, [Assume Assumes BeginAssumes],
        { condition: Option<Expr> }
    NoOpenmpRoutines = "no_openmp_routines", once, [Assume Assumes BeginAssumes],
        { condition: Option<Expr> }
    NoParallelism = "no_parallelism", once, [Assume Assumes BeginAssumes],
        { condition: Option<Expr> }
    At = "at", once, [Error], { time: AtTime }
    Severity = "severity", once, [Error Parallel], { level: SeverityLevel }
    Message = "message", once, [Error Parallel], { text: Expr }
}

/// The pattern for the clauses that hold list items.
macro_rules! with_items {
    ($items:ident) => {
        with_items!($items: Private Firstprivate Lastprivate Shared Linear Reduction TaskReduction
            InReduction Induction Inclusive Exclusive Copyin Copyprivate Map To From IsDevicePtr
            HasDeviceAddr UseDevicePtr UseDeviceAddr Enter Link Local Aligned Nontemporal Uniform
            Depend Affinity Allocate)
    };
    ($items:ident: $($name:ident)*) => { $(ClauseKind::$name { items: $items, .. })|* };
}

impl ClauseKind {
    /// The clause's list items, if it has any.
    pub fn items(&self) -> &[ListItem] {
        match self {
            with_items!(items) => items,
            _ => &[],
        }
    }

    pub fn iterators(&self) -> &[IteratorRange] {
        match self {
            Self::Map { modifiers, .. }
            | Self::To { modifiers, .. }
            | Self::From { modifiers, .. } => &modifiers.iterators,
            Self::Depend { iterators, .. } | Self::Affinity { iterators, .. } => iterators,
            _ => &[],
        }
    }

    pub fn items_mut(&mut self) -> Option<&mut Vec<ListItem>> {
        match self {
            with_items!(items) => Some(items),
            _ => None,
        }
    }
}

keywords! {
    DataSharing { Shared = "shared", None = "none", Private = "private", Firstprivate = "firstprivate" }
    /// `All` when none is written.
    VariableCategory { All = "all", Scalar = "scalar", Aggregate = "aggregate", Pointer = "pointer" }
    LinearModifier { Val = "val", Ref = "ref", Uval = "uval" }
    ReductionModifier { Default = "default", Inscan = "inscan", Task = "task" }
    OriginalSharing { Default = "default", Private = "private", Shared = "shared" }
    MapType {
        To = "to", From = "from", ToFrom = "tofrom", Alloc = "alloc" | "storage",
        Release = "release", Delete = "delete",
    }
    MappingBehaviour {
        Alloc = "alloc" | "storage", To = "to", From = "from", ToFrom = "tofrom",
        Firstprivate = "firstprivate", Private = "private", None = "none", Default = "default",
        Present = "present", SelfMap = "self",
    }
    DeviceModifier { DeviceNum = "device_num", Ancestor = "ancestor" }
    DeviceType { Any = "any", Host = "host", Nohost = "nohost" }
    ProcBindPolicy { Primary = "primary" | "master", Close = "close", Spread = "spread" }
    ScheduleKind {
        Static = "static", Dynamic = "dynamic", Guided = "guided", Auto = "auto", Runtime = "runtime",
    }
    ScheduleModifier { Monotonic = "monotonic", Nonmonotonic = "nonmonotonic", Simd = "simd" }
    OrderModifier { Reproducible = "reproducible", Unconstrained = "unconstrained" }
    Binding { Teams = "teams", Parallel = "parallel", Thread = "thread" }
    DependenceType {
        In = "in", Out = "out", Inout = "inout", Mutexinoutset = "mutexinoutset",
        Inoutset = "inoutset", Depobj = "depobj",
    }
    ThreadSet { Team = "omp_team", Pool = "omp_pool" }
    MemoryOrder {
        Relaxed = "relaxed", Acquire = "acquire", Release = "release", AcqRel = "acq_rel",
        SeqCst = "seq_cst",
    }
    MemoryScope { All = "all", Cgroup = "cgroup", Device = "device" }
    AdjustOperation {
        Nothing = "nothing", NeedDevicePtr = "need_device_ptr", NeedDeviceAddr = "need_device_addr",
    }
    AtTime { Compilation = "compilation", Execution = "execution" }
    SeverityLevel { Fatal = "fatal", Warning = "warning" }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum ReductionOperator {
    Add,
    /// Combines as `+` does.
    Subtract,
    Multiply,
    BitAnd,
    BitOr,
    BitXor,
    And,
    Or,
    Min,
    Max,
    /// A name from `declare reduction`, perhaps qualified.
    Named(String),
}

impl ReductionOperator {
    pub(crate) const PREDEFINED: [Self; 10] = {
        use ReductionOperator::*;
        [Add, Subtract, Multiply, BitAnd, BitOr, BitXor, And, Or, Min, Max]
    };

    pub fn spelling(&self) -> &str {
        match self {
            Self::Add => "+",
            Self::Subtract => "-",
            Self::Multiply => "*",
            Self::BitAnd => "&",
            Self::BitOr => "|",
            Self::BitXor => "^",
            Self::And => "&&",
            Self::Or => "||",
            Self::Min => "min",
            Self::Max => "max",
            Self::Named(name) => name,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct MapModifiers {
    pub always: bool,
    pub close: bool,
    pub present: bool,
    /// `self`: the device uses the original storage.
    pub self_map: bool,
    /// Absent for `mapper(default)` too.
    pub mapper: Option<Expr>,
    pub iterators: Vec<IteratorRange>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Doacross {
    Source,
    /// One term for each loop, outermost first.
    Sink(Vec<SinkTerm>),
    /// `sink: omp_cur_iteration - 1`
    SinkPreviousIteration,
}

/// `variable`, `variable + n` or `variable - n`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SinkTerm {
    pub variable: Expr,
    /// With its sign, such as `- 1`.
    pub offset: Option<Expr>,
}

/// One allocator of `uses_allocators`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AllocatorUse {
    pub allocator: Expr,
    pub memspace: Option<Expr>,
    pub traits: Option<Expr>,
}

/// What `init` or `append_args` asks of an interop object.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct InteropType {
    pub target: bool,
    pub targetsync: bool,
    pub prefer_type: Vec<Expr>,
}
