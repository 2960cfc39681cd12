//! The global variables that a module has declared for resources and varyings, and what it has declared for debuggers.

use rspirv::spirv::{BuiltIn, StorageClass};
use rustc_hash::FxHashMap;
use warpline_diagnostics::{FileId, Span};
use warpline_shader_ir::Scalar;

use crate::writer::Id;

/// One resource can have several variables.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum View {
    Declared,
    /// The same binding as an array of one unsigned type, for what the declared type cannot do.
    Integers(Scalar),
    Counter,
}

#[derive(Clone, Copy)]
pub struct Descriptor {
    /// A pointer to a block, an image or a sampler; as declared, perhaps to an array of them.
    pub pointer: Id,
    pub class: StorageClass,
    /// The type of one block, image or sampler.
    pub ty: Id,
    pub non_uniform: bool,
}

#[derive(Clone, Copy)]
pub struct Variable {
    pub id: Id,
    pub class: StorageClass,
    pub scalar: Scalar,
    pub components: u32,
    pub is_array: bool,
    /// If it is an array of such values: one for each vertex or primitive.
    pub elements: Option<u32>,
}

#[derive(Default)]
pub struct Interface {
    pub built_ins: FxHashMap<(StorageClass, BuiltIn), Variable>,
    /// By their index among the inputs or outputs.
    pub located: FxHashMap<(StorageClass, usize), Variable>,
    /// By their storage class and number.
    pub whole_built_ins: FxHashMap<(StorageClass, u32), Id>,
    /// The execution modes that inline SPIR-V has stated.
    pub inline_modes: Vec<(u32, Span)>,
    /// The inputs of a pixel shader that are read at the triangle's corners.
    pub at_corners: Vec<usize>,
}

#[derive(Default)]
pub struct DebugIds<'a> {
    /// The name of each file, or its `DebugSource`.
    pub files: FxHashMap<FileId, Id>,
    pub unit: Id,
    pub function: Id,
    pub locals: FxHashMap<(&'a str, Scalar), Id>,
    /// The last one that the current block has marked.
    pub line: Option<(FileId, u32)>,
}
