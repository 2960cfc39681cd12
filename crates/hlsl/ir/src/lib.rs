//! The shader IR, in two forms.
//!
//! A front end builds a [`Module`]: functions, variables, aggregates and built-ins, in the
//! source's own control structure. Flattening turns it into a [`flat::Shader`]: one function of
//! scalar SSA values with `if` and `loop`, which is all that a back end sees. Layouts, bindings
//! and reflection are defined here once, for every back end.

mod binding;
mod builder;
mod builtin;
mod builtin_table;
pub mod descriptor;
pub mod flat;
mod flatten;
pub mod fold;
mod function;
mod inline;
mod interface;
mod intrinsic;
pub mod layout;
mod module;
mod operator;
pub mod reflection;
mod resource;
mod scalar;
mod subobject;
mod target;
mod text;
mod types;
mod verify;

pub use builder::FunctionBuilder;
pub use builtin::{BuiltinInfo, Element, Elements, Operand, Shape, Shapes};
pub use builtin_table::Builtin;
pub use flatten::{flatten, flatten_all, with_deep_stack};
pub use function::{
    Block, Case, Function, Hint, Instruction, Local, LocalId, Op, Statement, TextureRead, Value,
};
pub use inline::{
    DecorationArguments, Inline, InlineDecoration, InlineForm, InlineOperand, InlineShape,
};
pub use interface::{
    Domain, Interpolation, MeshArray, Partitioning, Primitives, Rate, Sampling, Stage, SystemValue,
    Topology, Varying,
};
pub use intrinsic::{Hit, Intrinsic, QUERY_FLAG_BITS, RayValue};
pub use module::{
    EntryPoint, FunctionId, Global, GlobalId, Module, SpecializationConstant, Storage, WaveSize,
};
pub use operator::{AtomicOp, BinaryOp, Level, ReadKind, UnaryOp};
pub use resource::{
    DeclaredFormat, Dimension, Normalization, Payload, Register, RegisterClass, Resource,
    ResourceId, ResourceKind, ResourceType, VulkanBinding,
};
pub use scalar::{Constant, Opaque, Scalar};
pub use subobject::{Subobject, SubobjectKind};
pub use target::{BindingShift, Target, VulkanLayout, VulkanOptions};
pub use types::{Member, Struct, Type, TypeId, Types};
