//! Directives: their names, how they combine, and what code each is associated with.

use warpline_diagnostics::Span;

use crate::keyword::keywords;
use crate::{
    Clause, ClauseKind, ClauseName, Expr, ListItem, MemoryOrder, ReductionOperator, TraitSelector,
};

keywords! {
    /// A directive that is not a combination of others. Underscores may stand for the spaces.
    DirectiveKind {
        Allocate = "allocate",
        Assume = "assume",
        Assumes = "assumes",
        Atomic = "atomic",
        Barrier = "barrier",
        BeginAssumes = "begin assumes",
        /// Also a bare `declare target`, which opens a block in the same way.
        BeginDeclareTarget = "begin declare target",
        BeginDeclareVariant = "begin declare variant",
        BeginMetadirective = "begin metadirective",
        Cancel = "cancel",
        CancellationPoint = "cancellation point",
        Critical = "critical",
        DeclareInduction = "declare induction",
        DeclareMapper = "declare mapper",
        DeclareReduction = "declare reduction",
        DeclareSimd = "declare simd",
        /// The form with lists. `declare target(a)` and `to(a)` are given as `enter(a)`.
        DeclareTarget = "declare target",
        DeclareVariant = "declare variant",
        Depobj = "depobj",
        Dispatch = "dispatch",
        Distribute = "distribute",
        EndAssumes = "end assumes",
        EndDeclareTarget = "end declare target",
        EndDeclareVariant = "end declare variant",
        EndMetadirective = "end metadirective",
        Error = "error",
        Flush = "flush",
        For = "for",
        Fuse = "fuse",
        Groupprivate = "groupprivate",
        Interchange = "interchange",
        Interop = "interop",
        Loop = "loop",
        Masked = "masked",
        Master = "master",
        Metadirective = "metadirective",
        Nothing = "nothing",
        Ordered = "ordered",
        Parallel = "parallel",
        Requires = "requires",
        Reverse = "reverse",
        Scan = "scan",
        Scope = "scope",
        Section = "section",
        Sections = "sections",
        Simd = "simd",
        Single = "single",
        Split = "split",
        Stripe = "stripe",
        Target = "target",
        TargetData = "target data",
        TargetEnterData = "target enter data",
        TargetExitData = "target exit data",
        TargetUpdate = "target update",
        Task = "task",
        Taskgraph = "taskgraph",
        Taskgroup = "taskgroup",
        Taskloop = "taskloop",
        Taskwait = "taskwait",
        Taskyield = "taskyield",
        Teams = "teams",
        Threadprivate = "threadprivate",
        Tile = "tile",
        Unroll = "unroll",
        Workdistribute = "workdistribute",
    }
}

/// What code a directive goes with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Association {
    /// An executable statement by itself. `nothing` and `error` may also stand outside functions.
    Standalone,
    /// The next statement. For `fuse` that is a block of loops.
    Block,
    /// The next loop nest.
    Loop,
    /// A declaration by itself.
    Declarative,
    /// The next function declaration.
    Declaration,
    /// Opens or closes a range of code.
    Delimited,
    /// Divides the enclosing block: `section` and `scan`.
    Separating,
    /// That of the variant that a `metadirective` selects.
    Variant,
}

impl DirectiveKind {
    /// The association without regard to clauses, which matter only to `ordered`.
    pub fn association(self) -> Association {
        use DirectiveKind::*;
        match self {
            Barrier | Cancel | CancellationPoint | Depobj | Error | Flush | Interop | Nothing
            | TargetEnterData | TargetExitData | TargetUpdate | Taskwait | Taskyield => {
                Association::Standalone
            }
            Assume | Atomic | Critical | Dispatch | Fuse | Masked | Master | Ordered | Parallel
            | Scope | Sections | Single | Target | TargetData | Task | Taskgraph | Taskgroup
            | Teams | Workdistribute => Association::Block,
            Distribute | For | Interchange | Loop | Reverse | Simd | Split | Stripe | Taskloop
            | Tile | Unroll => Association::Loop,
            Allocate | Assumes | DeclareInduction | DeclareMapper | DeclareReduction
            | DeclareTarget | Groupprivate | Requires | Threadprivate => Association::Declarative,
            DeclareSimd | DeclareVariant => Association::Declaration,
            BeginAssumes | BeginDeclareTarget | BeginDeclareVariant | BeginMetadirective
            | EndAssumes | EndDeclareTarget | EndDeclareVariant | EndMetadirective => {
                Association::Delimited
            }
            Scan | Section => Association::Separating,
            Metadirective => Association::Variant,
        }
    }

    pub fn is_loop_transformation(self) -> bool {
        use DirectiveKind::*;
        matches!(self, Fuse | Interchange | Reverse | Split | Stripe | Tile | Unroll)
    }

    /// Whether it is executable, and more than a transformation, a hint or a message.
    pub fn makes_region(self) -> bool {
        use Association::{Block, Loop, Separating, Standalone};
        matches!(self.association(), Standalone | Block | Loop | Separating)
            && !self.is_loop_transformation()
            && !matches!(self, Self::Assume | Self::Error | Self::Nothing)
    }

    pub fn is_metadirective(self) -> bool {
        matches!(self, Self::Metadirective | Self::BeginMetadirective)
    }

    pub fn is_declarative(self) -> bool {
        matches!(
            self.association(),
            Association::Declarative | Association::Declaration | Association::Delimited
        )
    }

    pub fn is_worksharing(self) -> bool {
        matches!(self, Self::For | Self::Scope | Self::Sections | Self::Single)
    }

    /// The leaves that may follow `leaves` in a combined directive's name.
    pub(crate) fn continuations(leaves: &[Self]) -> &'static [Self] {
        use DirectiveKind::*;
        match leaves {
            [Target] => &[Parallel, Teams, Simd, Loop],
            [.., Teams] => &[Distribute, Loop, Workdistribute],
            [.., Distribute] => &[Parallel, Simd],
            [.., Distribute, Parallel] => &[For],
            [.., Parallel] => &[For, Loop, Sections, Single, Masked, Master],
            [.., Masked | Master] => &[Taskloop],
            [.., For | Taskloop] => &[Simd],
            _ => &[],
        }
    }
}

/// What stands between a directive's name and its clauses.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Argument {
    None,
    /// The name of a `critical`, the object of a `depobj`, the function of a `declare variant`.
    Name(Expr),
    /// `allocate`, `flush`, `groupprivate`, `threadprivate`.
    List(Vec<ListItem>),
    /// The construct that `cancel` or `cancellation point` names.
    Construct(DirectiveKind),
    /// `declare reduction`, whose combiner is given as a `combiner` clause in both spellings, and
    /// `declare induction`.
    Operator {
        operator: ReductionOperator,
        types: Vec<Expr>,
        /// The type of the step for each, which only an induction has.
        steps: Vec<Expr>,
    },
    /// `declare mapper`. The default mapper has no name.
    Mapper {
        name: Option<Expr>,
        type_name: Expr,
        variable: Expr,
    },
}

/// One valid directive as it was written.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Directive {
    /// One kind, or the leaves of a combined directive from the outermost. Never empty.
    pub leaves: Vec<DirectiveKind>,
    pub argument: Argument,
    pub clauses: Vec<Clause>,
    /// The directive's name.
    pub span: Span,
}

impl Directive {
    /// Each list item with its clause.
    pub fn items(&self) -> impl Iterator<Item = (&Clause, &ListItem)> {
        self.clauses
            .iter()
            .flat_map(|clause| clause.kind.items().iter().map(move |item| (clause, item)))
    }

    /// Those of its `when` or `match` clauses.
    pub fn selectors(&self) -> impl Iterator<Item = &TraitSelector> {
        self.clauses.iter().flat_map(|clause| match &clause.kind {
            ClauseKind::When { selector, .. } | ClauseKind::Match { selector } => {
                &selector.selectors[..]
            }
            _ => &[],
        })
    }

    pub fn nothing(span: Span) -> Self {
        let leaves = vec![DirectiveKind::Nothing];
        Directive { leaves, argument: Argument::None, clauses: Vec::new(), span }
    }

    /// Whether it is a `nothing` that applies nothing either.
    pub fn is_nothing(&self) -> bool {
        self.kind() == DirectiveKind::Nothing && self.clauses.is_empty()
    }

    /// The outermost leaf.
    pub fn kind(&self) -> DirectiveKind {
        self.leaves[0]
    }

    /// The name with spaces, such as `target teams loop`.
    pub fn name(&self) -> String {
        self.leaves.iter().map(|leaf| leaf.spelling()).collect::<Vec<_>>().join(" ")
    }

    pub fn association(&self) -> Association {
        if self.clause(ClauseName::Doacross).is_some() {
            return Association::Standalone;
        }
        self.leaves[self.leaves.len() - 1].association()
    }

    /// The first clause of that name.
    pub fn clause(&self, name: ClauseName) -> Option<&Clause> {
        self.clauses.iter().find(|clause| clause.name() == name)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum AtomicKind {
    Read,
    Write,
    #[default]
    Update,
}

/// The clauses of an `atomic` directive taken together.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct AtomicForm {
    pub kind: AtomicKind,
    pub capture: bool,
    pub compare: bool,
    pub weak: bool,
    pub order: Option<MemoryOrder>,
    pub fail: Option<MemoryOrder>,
}

impl AtomicForm {
    pub fn of(clauses: &[Clause]) -> Self {
        let mut form = AtomicForm::default();
        for clause in clauses {
            match clause.kind {
                ClauseKind::Read {} => form.kind = AtomicKind::Read,
                ClauseKind::Write {} => form.kind = AtomicKind::Write,
                ClauseKind::Capture {} => form.capture = true,
                ClauseKind::Compare {} => form.compare = true,
                ClauseKind::Weak {} => form.weak = true,
                ClauseKind::MemoryOrder { order } => form.order = Some(order),
                ClauseKind::Fail { order } => form.fail = Some(order),
                _ => {}
            }
        }
        form
    }
}
