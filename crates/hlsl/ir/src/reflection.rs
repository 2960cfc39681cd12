//! What a host must know to run a compiled shader: its resources, their layouts and bindings.
//!
//! Offsets and strides are those of the target that the shader was compiled for.

use serde::Serialize;

use crate::{
    Normalization, Primitives, Register, ResourceKind, Scalar, SpecializationConstant, Stage,
    Varying, VulkanBinding,
};

/// The version of the serialised form.
pub const FORMAT_VERSION: u32 = 1;

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Reflection {
    pub version: u32,
    pub entry: String,
    pub stage: Stage,
    pub threads: [u32; 3],
    /// Only if the shader needs exactly this number of lanes.
    pub wave_size: Option<u32>,
    pub wave_sizes: Option<crate::WaveSize>,
    pub primitives: Primitives,
    /// Each entry point of a library. The other fields describe the first.
    pub exports: Vec<Export>,
    /// Every declared resource, in the order of its [`crate::ResourceId`].
    pub resources: Vec<ReflectedResource>,
    pub specialization_constants: Vec<SpecializationConstant>,
    pub inputs: Vec<Varying>,
    pub outputs: Vec<Varying>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Export {
    pub name: String,
    pub stage: Stage,
    pub threads: [u32; 3],
    /// The positions of the resources that it uses.
    pub resources: Vec<usize>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct ReflectedResource {
    pub name: String,
    pub kind: ResourceKind,
    pub writable: bool,
    /// Whether the compiled code refers to it. An unused resource need not be bound.
    pub used: bool,
    pub is_array: bool,
    /// A view of `ResourceDescriptorHeap` or `SamplerDescriptorHeap`.
    pub from_heap: bool,
    /// A texture that is bound together with its sampler.
    pub combined_sampler: bool,
    /// The number of descriptors over all array dimensions, or `None` if unbounded.
    pub count: Option<u32>,
    /// What a constant buffer holds, a structured buffer's element, or a texel.
    pub element: Option<Layout>,
    /// The bytes from one element of a structured buffer to the next.
    pub stride: Option<u32>,
    pub normalization: Option<Normalization>,
    pub image_format: Option<String>,
    /// Whether the code uses its hidden counter.
    pub has_counter: bool,
    /// For DXIL and PTX, as Direct3D assigns it. For SPIR-V, only if the source states it.
    pub register: Option<Register>,
    /// For SPIR-V only.
    pub binding: Option<VulkanBinding>,
    pub counter_binding: Option<VulkanBinding>,
}

/// A type as it lies in a buffer.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Layout {
    pub size: u32,
    pub alignment: u32,
    #[serde(flatten)]
    pub shape: LayoutShape,
}

/// A `Bool` takes four bytes.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum LayoutShape {
    Scalar {
        scalar: Scalar,
    },
    Vector {
        scalar: Scalar,
        length: u32,
    },
    /// `stride` separates rows if `row_major`, and columns otherwise.
    Matrix {
        scalar: Scalar,
        rows: u32,
        columns: u32,
        row_major: bool,
        stride: u32,
    },
    Array {
        element: Box<Layout>,
        length: u32,
        stride: u32,
    },
    Struct {
        name: String,
        members: Vec<MemberLayout>,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct MemberLayout {
    pub name: String,
    pub offset: u32,
    /// As in [`crate::Member`].
    #[serde(skip)]
    pub inline: Option<usize>,
    #[serde(flatten)]
    pub layout: Layout,
}

impl Layout {
    /// Calls `visit` with the byte offset and type of each scalar, in initialiser order.
    pub fn for_each_scalar(&self, base: u32, visit: &mut dyn FnMut(u32, Scalar)) {
        match self.shape {
            LayoutShape::Scalar { scalar } => visit(base, scalar),
            LayoutShape::Vector { scalar, length } => {
                (0..length).for_each(|index| visit(base + index * scalar.bytes(), scalar));
            }
            LayoutShape::Matrix { scalar, rows, columns, row_major, stride } => {
                for (row, column) in (0..rows * columns).map(|n| (n / columns, n % columns)) {
                    let (major, minor) = if row_major { (row, column) } else { (column, row) };
                    visit(base + major * stride + minor * scalar.bytes(), scalar);
                }
            }
            LayoutShape::Array { ref element, length, stride } => {
                (0..length).for_each(|index| element.for_each_scalar(base + index * stride, visit));
            }
            LayoutShape::Struct { ref members, .. } => {
                for member in members {
                    member.layout.for_each_scalar(base + member.offset, visit);
                }
            }
        }
    }
}
