//! What names stand for: the tables of scopes, structs, functions and templates that `check` fills.

use rustc_hash::{FxHashMap, FxHashSet};
use warpline_diagnostics::Span;

use crate::ast::{self, Modifiers, Name};
use crate::predeclared::Predeclared;
use crate::typed::{Expression, FunctionId};
use crate::types::{StructId, Type};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ScopeId(pub usize);

impl ScopeId {
    pub const GLOBAL: ScopeId = ScopeId(0);
    /// The namespace `vk`.
    pub const VULKAN: ScopeId = ScopeId(1);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ScopeKind {
    Namespace,
    Struct(StructId),
    /// A block, an enumeration, or the parameters of a function or template.
    Local,
}

pub struct Scope<'a> {
    pub kind: ScopeKind,
    pub parent: Option<ScopeId>,
    /// The qualified name of a namespace or struct.
    pub name: &'a str,
    /// Base classes, and the namespaces of `using namespace`.
    pub imports: Vec<ScopeId>,
    pub names: FxHashMap<&'a str, (Entity<'a>, Span)>,
    /// For a namespace, each meaning that a name has had, after the position of the declaration that gave it.
    pub history: FxHashMap<&'a str, Vec<(usize, Entity<'a>)>>,
    /// In a template's instance, the names that are known not to depend on its parameters.
    pub independent: FxHashSet<&'a str>,
}

impl<'a> Scope<'a> {
    pub fn new(kind: ScopeKind, parent: Option<ScopeId>, name: &'a str) -> Self {
        let (imports, names, history, independent) = Default::default();
        Scope { kind, parent, name, imports, names, history, independent }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Overload {
    Function(FunctionId),
    Template(TemplateId),
}

#[derive(Clone, Copy, Debug)]
pub enum Entity<'a> {
    /// A variable or a constant, as the expression that a use of its name stands for.
    Value(&'a Expression<'a>),
    /// An index into a struct's fields.
    Field(StructId, usize),
    Type(QualifiedType<'a>),
    Predeclared(Predeclared),
    Namespace(ScopeId),
    Functions(&'a [Overload]),
    /// A template of a struct, an alias or a constant.
    Template(TemplateId),
    /// A name whose declaration had an error.
    Poisoned,
}

/// A type with the modifiers that were written on it, or on an alias or element on the way.
#[derive(Clone, Copy, Debug)]
pub struct QualifiedType<'a> {
    pub ty: Type<'a>,
    pub modifiers: Modifiers,
}

impl<'a> From<Type<'a>> for QualifiedType<'a> {
    fn from(ty: Type<'a>) -> Self {
        QualifiedType { ty, modifiers: Modifiers::empty() }
    }
}

impl QualifiedType<'_> {
    pub fn has(&self, modifier: Modifiers) -> bool {
        self.modifiers.intersects(modifier)
    }
}

/// One declared name with its type resolved.
#[derive(Clone, Copy, Debug)]
pub struct Declared<'a> {
    pub name: Name<'a>,
    pub ty: QualifiedType<'a>,
    pub row_major: bool,
    pub attributes: &'a [ast::Attribute<'a>],
    pub annotations: ast::Annotations<'a>,
    pub declarator: &'a ast::Declarator<'a>,
    /// The initialiser, if `auto` needed it to be checked already.
    pub deduced_from: Option<&'a Expression<'a>>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Measure {
    /// The number of scalars and resources.
    pub leaves: u64,
    /// The same, but an empty struct counts as one.
    pub weight: u64,
    pub depth: usize,
    pub holds_resource: bool,
    pub holds_bit_field: bool,
    pub holds_query: bool,
    /// An inline type without a size. Like a ray query, it also counts as a resource.
    pub holds_opaque: bool,
}

impl Measure {
    /// The measure of an aggregate with `count` more parts of the measure `part`.
    pub fn with(self, part: Measure, count: u64) -> Measure {
        Measure {
            leaves: self.leaves.saturating_add(part.leaves.saturating_mul(count)),
            weight: self.weight.saturating_add(part.weight.max(1).saturating_mul(count)),
            depth: self.depth.max(part.depth + 1),
            holds_resource: self.holds_resource || part.holds_resource,
            holds_bit_field: self.holds_bit_field || part.holds_bit_field,
            holds_query: self.holds_query || part.holds_query,
            holds_opaque: self.holds_opaque || part.holds_opaque,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    Declared,
    Open,
    Defined,
    /// Its definition had an error.
    Broken,
}

pub struct StructInfo<'a> {
    pub scope: ScopeId,
    pub progress: Progress,
    pub span: Span,
    pub bases: Vec<StructId>,
    pub fields: Vec<Field<'a>>,
    pub measure: Measure,
    /// The template and the arguments of which this is an instance.
    pub origin: Option<(TemplateId, &'a [Argument<'a>])>,
}

impl StructInfo<'_> {
    pub fn is_declared_only(&self) -> bool {
        self.progress == Progress::Declared
    }
}

/// A data member as the source sees it. Several bit-fields may share one stored member.
#[derive(Clone, Copy, Debug)]
pub struct Field<'a> {
    pub declared: Declared<'a>,
    pub member: u32,
    /// The offset and the width of a bit-field.
    pub bits: Option<(u32, u32)>,
}

#[derive(Clone, Copy)]
pub struct Signature<'a> {
    /// The definition, once there is one, and otherwise the declaration.
    pub source: &'a ast::Function<'a>,
    /// Where the names in `source` are looked up.
    pub scope: ScopeId,
    pub parameters: &'a [Parameter<'a>],
    pub result: QualifiedType<'a>,
    /// The type of `this`.
    pub owner: Option<StructId>,
    /// For a function of a template, whose body is checked only once it is called.
    pub instantiation: Option<&'a Instantiation<'a>>,
    pub is_queued: bool,
}

#[derive(Clone, Copy)]
pub struct Parameter<'a> {
    pub declared: Declared<'a>,
    pub default: Option<&'a ast::Expression<'a>>,
    /// Whether its type may depend on a template's parameters.
    pub is_dependent: bool,
}

impl<'a> Parameter<'a> {
    pub fn ty(&self) -> Type<'a> {
        self.declared.ty.ty
    }

    pub fn is_output(&self) -> bool {
        self.declared.ty.has(Modifiers::OUT)
    }

    pub fn is_input(&self) -> bool {
        !self.is_output() || self.declared.ty.has(Modifiers::IN)
    }
}

impl<'a> Signature<'a> {
    pub fn has_parameters_of(&self, other: &Signature<'a>) -> bool {
        let key = |parameter: &Parameter<'a>| (parameter.ty(), parameter.is_output());
        self.parameters.iter().map(key).eq(other.parameters.iter().map(key))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TemplateId(pub usize);

#[derive(Clone, Copy, Debug)]
pub enum Argument<'a> {
    Type(QualifiedType<'a>),
    Value(i128),
}

impl<'a> Argument<'a> {
    /// What tells two instances apart.
    pub fn key(&self) -> (Type<'a>, i128) {
        match *self {
            Argument::Type(ty) => (ty.ty, 0),
            Argument::Value(value) => (Type::Void, value),
        }
    }
}

pub struct Template<'a> {
    pub name: &'a str,
    pub source: &'a ast::Template<'a>,
    /// The first declaration, which may hold the default arguments.
    pub first: &'a ast::Template<'a>,
    pub scope: ScopeId,
    /// Specialisations of a struct, and definitions of its methods and static members outside it.
    pub specializations: Vec<&'a ast::Template<'a>>,
    pub separate_methods: Vec<&'a ast::Template<'a>>,
    pub separate_members: Vec<&'a ast::Template<'a>>,
    pub instances: FxHashMap<Vec<(Type<'a>, i128)>, Entity<'a>>,
}

/// One link of the chain of uses that led to the instance being checked.
#[derive(Debug)]
pub struct Instantiation<'a> {
    pub name: &'a str,
    pub span: Span,
    pub outer: Option<&'a Instantiation<'a>>,
    pub depth: usize,
}
