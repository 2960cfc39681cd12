//! Buffers, textures and samplers, as the source declares them.

use cranelift_entity::entity_impl;
use serde::Serialize;
use warpline_diagnostics::Span;

use crate::{Type, TypeId, Types};

/// An index into a module's resources, and into its reflection's.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ResourceId(u32);
entity_impl!(ResourceId, "resource");

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Dimension {
    D1,
    D2,
    D3,
    Cube,
}

impl Dimension {
    /// The number of coordinates, without an array layer.
    pub fn coordinates(self) -> usize {
        match self {
            Dimension::D1 => 1,
            Dimension::D2 => 2,
            Dimension::D3 | Dimension::Cube => 3,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ResourceKind {
    /// `cbuffer`, `ConstantBuffer<T>` and `$Globals`. The element is a struct.
    ConstantBuffer,
    /// `tbuffer` and `TextureBuffer<T>`. The element is a struct.
    TextureBuffer,
    /// `[[vk::push_constant]]`; a constant buffer outside Vulkan. The element is a struct.
    PushConstants,
    /// `StructuredBuffer<T>` and `RWStructuredBuffer<T>`.
    StructuredBuffer,
    /// `AppendStructuredBuffer<T>` and `ConsumeStructuredBuffer<T>`.
    AppendConsumeBuffer,
    ByteAddressBuffer,
    /// `Buffer<T>` and `RWBuffer<T>`.
    TypedBuffer,
    Texture {
        dimension: Dimension,
        arrayed: bool,
        multisampled: bool,
    },
    Sampler {
        comparison: bool,
    },
    AccelerationStructure,
    /// `SubpassInput<T>`, which only Vulkan has.
    InputAttachment {
        multisampled: bool,
    },
    /// `[[vk::shader_record_ext]]`; a constant buffer outside Vulkan. The element is a struct.
    ShaderRecord,
    /// Memory that one shader shares with another. It is not bound.
    Payload(Payload),
}

impl ResourceKind {
    /// Whether the host binds it through a Vulkan descriptor.
    pub fn has_descriptor(self) -> bool {
        !matches!(self, Self::PushConstants | Self::ShaderRecord | Self::Payload(_))
    }

    /// Whether its element is a texel.
    pub fn has_texels(self) -> bool {
        matches!(self, Self::TypedBuffer | Self::Texture { .. } | Self::InputAttachment { .. })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Payload {
    /// From an amplification shader, whose group shares it, to its mesh shaders.
    Mesh,
    /// What `TraceRay` passes, and what the shaders that it calls get.
    Ray,
    IncomingRay,
    /// The same for `CallShader`.
    Callable,
    IncomingCallable,
    /// What `ReportHit` passes, and what hit shaders get.
    Attributes,
}

/// `unorm` or `snorm` on a texel type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Normalization {
    Unsigned,
    Signed,
}

/// What a shader says of the format of its texels.
#[derive(Clone, Debug, Default)]
pub struct DeclaredFormat {
    /// As in [`Resource::image_format`].
    pub name: Option<String>,
    pub normalization: Option<Normalization>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ResourceType {
    pub kind: ResourceKind,
    pub writable: bool,
    /// [`TypeId::VOID`] for byte-address buffers and samplers.
    pub element: TypeId,
}

impl ResourceType {
    pub fn register_class(self) -> RegisterClass {
        match self.kind {
            ResourceKind::ConstantBuffer
            | ResourceKind::PushConstants
            | ResourceKind::ShaderRecord => RegisterClass::B,
            ResourceKind::Sampler { .. } => RegisterClass::S,
            _ if self.writable => RegisterClass::U,
            _ => RegisterClass::T,
        }
    }
}

/// The letter of a Direct3D register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum RegisterClass {
    T,
    U,
    B,
    S,
}

impl RegisterClass {
    const LETTERS: [(char, Self); 4] =
        [('t', Self::T), ('u', Self::U), ('b', Self::B), ('s', Self::S)];

    pub fn letter(self) -> char {
        Self::LETTERS[self as usize].0
    }

    pub fn of_letter(letter: char) -> Option<Self> {
        Self::LETTERS.iter().find(|row| row.0 == letter.to_ascii_lowercase()).map(|row| row.1)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Register {
    pub class: RegisterClass,
    pub number: u32,
    pub space: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct VulkanBinding {
    pub set: u32,
    pub binding: u32,
}

/// One global resource or array of resources. List them all, used or not, in source order.
#[derive(Clone, Debug)]
pub struct Resource {
    pub name: String,
    /// A [`Type::Resource`], or arrays of one.
    pub ty: TypeId,
    pub span: Span,
    /// The number in `register(t3)`.
    pub register: Option<u32>,
    /// The number in `register(space1)`.
    pub space: Option<u32>,
    /// The first number of `[[vk::binding]]`.
    pub vulkan_binding: Option<u32>,
    /// The second number of `[[vk::binding]]`.
    pub vulkan_set: Option<u32>,
    pub vulkan_counter_binding: Option<u32>,
    /// The name in `[[vk::image_format]]`, such as `rgba8`.
    pub image_format: Option<String>,
    pub normalization: Option<Normalization>,
    /// Takes the place of those two if the host binds texels of the element's own type. Stores then imitate it.
    pub imitated_format: DeclaredFormat,
    pub globally_coherent: bool,
    pub rasterizer_ordered: bool,
    /// From `[[vk::input_attachment_index]]`.
    pub attachment_index: Option<u32>,
    /// A `vk::SampledTexture*`, or a texture with `[[vk::combinedImageSampler]]`.
    pub combined_sampler: bool,
    /// For a sampler with that attribute, the texture whose binding it shares.
    pub sampler_of: Option<ResourceId>,
    /// The resources of one struct take Vulkan bindings in a row. The first has the row's length here,
    /// and the others 0.
    pub consecutive_bindings: u32,
    /// How much of that row it takes. An array is one binding, but leaves a number for each element.
    pub bindings_in_row: u32,
    /// The class whose `-fvk-*-shift` applies, if it is not the resource's own.
    pub shift_class: Option<RegisterClass>,
    /// How many of the following resources a `cbuffer` declares. Vulkan binds them before it.
    pub enclosed: usize,
    /// The orientation of the element, if it is a matrix.
    pub row_major: bool,
    /// Stands for `ResourceDescriptorHeap` or `SamplerDescriptorHeap`, seen as an unbounded array
    /// of one type.
    pub from_heap: bool,
    /// As in [`crate::Member`].
    pub inline: Option<usize>,
}

impl Resource {
    pub fn new(name: impl Into<String>, ty: TypeId, span: Span) -> Self {
        Resource {
            name: name.into(),
            ty,
            span,
            register: None,
            space: None,
            vulkan_binding: None,
            vulkan_set: None,
            vulkan_counter_binding: None,
            image_format: None,
            normalization: None,
            imitated_format: DeclaredFormat::default(),
            globally_coherent: false,
            rasterizer_ordered: false,
            attachment_index: None,
            combined_sampler: false,
            sampler_of: None,
            consecutive_bindings: 1,
            bindings_in_row: 1,
            shift_class: None,
            enclosed: 0,
            row_major: false,
            from_heap: false,
            inline: None,
        }
    }

    /// The type of the resource, or of one element of the array.
    pub fn resource_type(&self, types: &Types) -> ResourceType {
        match types[types.innermost(self.ty)] {
            Type::Resource(resource) => resource,
            ref other => panic!("resource `{}` has the type {other:?}", self.name),
        }
    }

    /// The number of descriptors over all array dimensions, or `None` if unbounded.
    pub fn count(&self, types: &Types) -> Option<u32> {
        Some(types.leaf_count(self.ty)).filter(|&count| count != u32::MAX)
    }
}
