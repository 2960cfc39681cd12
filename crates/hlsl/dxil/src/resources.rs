//! The shader's resources as Direct3D sees them: ranges of registers, each with a shape and an element.

use cranelift_entity::SecondaryMap;
use warpline_diagnostics::{Diagnostic, Span};
use warpline_shader_ir::reflection::{ReflectedResource, Reflection};
use warpline_shader_ir::{
    Dimension, Module, Normalization, RegisterClass, ResourceId, ResourceKind, Scalar,
};

use crate::llvm::{self, Type, TypeId, Value};

const MAX_STRUCTURE_BYTES: u32 = 2048;
const MAX_CONSTANT_BUFFER_BYTES: u32 = 65536;

/// DXIL's resource kinds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Texture1D = 1,
    Texture2D = 2,
    Texture2DMS = 3,
    Texture3D = 4,
    TextureCube = 5,
    Texture1DArray = 6,
    Texture2DArray = 7,
    Texture2DMSArray = 8,
    TextureCubeArray = 9,
    Buffer = 10,
    ByteAddressBuffer = 11,
    StructuredBuffer = 12,
    ConstantBuffer = 13,
    Sampler = 14,
    AccelerationStructure = 16,
}

impl Shape {
    fn of(kind: ResourceKind) -> Shape {
        match kind {
            ResourceKind::ConstantBuffer
            | ResourceKind::PushConstants
            | ResourceKind::ShaderRecord => Shape::ConstantBuffer,
            ResourceKind::AccelerationStructure => Shape::AccelerationStructure,
            ResourceKind::InputAttachment { .. } | ResourceKind::Payload(_) => {
                unreachable!("Direct3D does not bind these")
            }
            ResourceKind::StructuredBuffer | ResourceKind::AppendConsumeBuffer => {
                Shape::StructuredBuffer
            }
            ResourceKind::ByteAddressBuffer => Shape::ByteAddressBuffer,
            // A `tbuffer` is bound and read as a buffer of `uint4`. It has a kind of its own,
            // which only reflection needs and which dxil-spirv cannot translate.
            ResourceKind::TypedBuffer | ResourceKind::TextureBuffer => Shape::Buffer,
            ResourceKind::Sampler { .. } => Shape::Sampler,
            ResourceKind::Texture { dimension, arrayed, multisampled } => {
                match (dimension, arrayed, multisampled) {
                    (_, false, true) => Shape::Texture2DMS,
                    (_, true, true) => Shape::Texture2DMSArray,
                    (Dimension::D1, false, _) => Shape::Texture1D,
                    (Dimension::D1, true, _) => Shape::Texture1DArray,
                    (Dimension::D2, false, _) => Shape::Texture2D,
                    (Dimension::D2, true, _) => Shape::Texture2DArray,
                    (Dimension::D3, ..) => Shape::Texture3D,
                    (Dimension::Cube, false, _) => Shape::TextureCube,
                    (Dimension::Cube, true, _) => Shape::TextureCubeArray,
                }
            }
        }
    }

    /// Whether its elements are texels.
    pub fn is_typed(self) -> bool {
        self as u32 <= Shape::Buffer as u32
    }

    pub fn is_multisampled(self) -> bool {
        matches!(self, Shape::Texture2DMS | Shape::Texture2DMSArray)
    }

    /// How many components an offset has.
    pub fn offset_components(self) -> usize {
        match self {
            Shape::Texture1D | Shape::Texture1DArray => 1,
            Shape::Texture2D
            | Shape::Texture2DArray
            | Shape::Texture2DMS
            | Shape::Texture2DMSArray => 2,
            Shape::Texture3D => 3,
            _ => 0,
        }
    }
}

pub fn llvm_type(scalar: Scalar) -> TypeId {
    match scalar {
        Scalar::Bool => TypeId::I1,
        Scalar::I16 | Scalar::U16 => TypeId::I16,
        Scalar::I32 | Scalar::U32 => TypeId::I32,
        Scalar::I64 | Scalar::U64 => TypeId::I64,
        Scalar::F16 => TypeId::HALF,
        Scalar::F32 => TypeId::FLOAT,
        Scalar::F64 => TypeId::DOUBLE,
        Scalar::Opaque(_) => unreachable!("only SPIR-V has inline types"),
    }
}

/// DXIL's number for a scalar type.
pub fn component_type(scalar: Scalar) -> u8 {
    match scalar {
        Scalar::Bool => 1,
        Scalar::I16 => 2,
        Scalar::U16 => 3,
        Scalar::I32 => 4,
        Scalar::U32 => 5,
        Scalar::I64 => 6,
        Scalar::U64 => 7,
        Scalar::F16 => 8,
        Scalar::F32 => 9,
        Scalar::F64 => 10,
        Scalar::Opaque(_) => unreachable!("only SPIR-V has inline types"),
    }
}

#[derive(Clone, Debug)]
pub struct Range {
    pub resource: ResourceId,
    pub name: String,
    pub span: Span,
    pub class: RegisterClass,
    pub shape: Shape,
    /// Its position among the ranges of its class.
    pub id: u32,
    pub space: u32,
    pub first_register: u32,
    /// `u32::MAX` if unbounded.
    pub count: u32,
    /// Stands for a descriptor heap, and so has no registers.
    pub from_heap: bool,
    /// The bytes of a constant buffer, or of one element of a structured buffer.
    pub bytes: u32,
    /// The type and number of a texel's channels.
    pub texel: (Scalar, u32),
    pub normalization: Option<Normalization>,
    pub globally_coherent: bool,
    pub rasterizer_ordered: bool,
    pub has_counter: bool,
    pub compares: bool,
    /// Set when the code is lowered, like the next two.
    pub has_64_bit_atomics: bool,
    pub is_loaded_from: bool,
    /// The global variable that stands for it in a library.
    pub symbol: Option<Value>,
}

impl Range {
    pub fn last_register(&self) -> u32 {
        if self.count == u32::MAX {
            u32::MAX
        } else {
            self.first_register.saturating_add(self.count - 1)
        }
    }

    /// As the source would state it: `t3, space1`.
    pub fn register(&self) -> String {
        format!("{:?}{}, space{}", self.class, self.first_register, self.space).to_lowercase()
    }

    pub fn class_number(&self) -> u8 {
        match self.class {
            RegisterClass::T => 0,
            RegisterClass::U => 1,
            RegisterClass::B => 2,
            RegisterClass::S => 3,
        }
    }

    /// DXIL's number for the type of a texel's channels. A 64-bit channel is held as two words.
    pub fn channel_type(&self) -> u32 {
        const SNORM_F32: u32 = 13;
        const UNORM_F32: u32 = 14;
        match (self.normalization, self.texel.0) {
            (Some(Normalization::Signed), _) => SNORM_F32,
            (Some(Normalization::Unsigned), _) => UNORM_F32,
            (None, scalar) if scalar.bits() == 64 => component_type(Scalar::U32).into(),
            (None, scalar) => component_type(scalar).into(),
        }
    }

    /// The two words with which Shader Model 6.6 annotates a handle.
    pub fn properties(&self) -> [u32; 2] {
        let kind = self.shape as u32
            | u32::from(self.class == RegisterClass::U) << 12
            | u32::from(self.rasterizer_ordered) << 13
            | u32::from(self.globally_coherent) << 14
            | u32::from(self.has_counter || self.compares) << 15;
        [
            kind,
            if self.shape.is_typed() {
                self.channel_type() | self.texel.1 << 8
            } else {
                self.bytes
            },
        ]
    }

    /// The type of the variable that it stands for. Only a texel's type and an element's size matter.
    pub fn symbol_type(&self, module: &mut llvm::Module) -> TypeId {
        let access = if self.class == RegisterClass::U { "RW" } else { "" };
        let (name, contents) = match self.texel {
            (scalar, 1) => (scalar.to_string(), llvm_type(scalar)),
            (scalar, length @ 2..) => (
                format!("{scalar}x{length}"),
                module.intern_type(Type::Vector { element: llvm_type(scalar), length }),
            ),
            _ => {
                let unit = if self.bytes.is_multiple_of(4) { TypeId::I32 } else { TypeId::I16 };
                let length = (self.bytes / (unit.bits() / 8)).max(1);
                (
                    format!("{} bytes", self.bytes),
                    module.intern_type(Type::Array { element: unit, length }),
                )
            }
        };
        let mut ty =
            module.struct_type(format!("class.{access}{:?}<{name}>", self.shape), &[contents]);
        if self.count != 1 {
            ty = module.intern_type(Type::Array {
                element: ty,
                length: if self.count == u32::MAX { 0 } else { self.count },
            });
        }
        module.pointer_type(ty, 0)
    }

    fn check(&self) -> Result<(), Diagnostic> {
        let (name, bytes) = (&self.name, self.bytes);
        let problem = match self.shape {
            Shape::StructuredBuffer if bytes > MAX_STRUCTURE_BYTES => {
                format!(
                    "an element of `{name}` takes {bytes} bytes; Direct3D allows {MAX_STRUCTURE_BYTES}"
                )
            }
            Shape::ConstantBuffer if bytes > MAX_CONSTANT_BUFFER_BYTES => {
                format!("`{name}` takes {bytes} bytes; Direct3D allows {MAX_CONSTANT_BUFFER_BYTES}")
            }
            _ if self.texel.0.bytes() * self.texel.1 > 16 => {
                format!("an element of `{name}` must fit in 16 bytes")
            }
            _ if self.has_counter && self.globally_coherent => {
                format!(
                    "`{name}` uses its counter, so Direct3D does not let it be `globallycoherent`"
                )
            }
            _ => return Ok(()),
        };
        Err(Diagnostic::error(problem).at(self.span))
    }
}

/// The resources that the code uses.
#[derive(Clone, Debug, Default)]
pub struct Resources {
    pub ranges: Vec<Range>,
    positions: SecondaryMap<ResourceId, usize>,
}

impl Resources {
    pub fn new(module: &Module, reflection: &Reflection) -> Result<Self, Diagnostic> {
        let mut resources = Resources::default();
        let mut next_ids = [0; 4];
        for ((id, declared), reflected) in module.resources.iter().zip(&reflection.resources) {
            if !reflected.used || matches!(reflected.kind, ResourceKind::Payload(_)) {
                continue;
            }
            if declared.combined_sampler {
                let message = format!(
                    "`{}` combines a texture and a sampler, which only Vulkan can",
                    declared.name
                );
                return Err(Diagnostic::error(message).at(declared.span));
            }
            let shape = Shape::of(reflected.kind);
            let size = reflected
                .element
                .as_ref()
                .filter(|_| !shape.is_typed())
                .map(|element| element.size);
            let mut range = Range {
                resource: id,
                rasterizer_ordered: declared.rasterizer_ordered,
                symbol: None,
                name: reflected.name.clone(),
                span: declared.span,
                class: declared.resource_type(&module.types).register_class(),
                shape,
                id: 0,
                space: reflected.register.map_or(0, |register| register.space),
                first_register: reflected.register.map_or(0, |register| register.number),
                count: reflected.count.unwrap_or(u32::MAX),
                from_heap: declared.from_heap,
                bytes: reflected
                    .stride
                    .filter(|_| shape == Shape::StructuredBuffer)
                    .or(size)
                    .unwrap_or(0),
                texel: texel(reflected, shape),
                normalization: reflected.normalization,
                globally_coherent: declared.globally_coherent && reflected.writable,
                has_counter: reflected.has_counter,
                compares: reflected.kind == ResourceKind::Sampler { comparison: true },
                has_64_bit_atomics: false,
                is_loaded_from: false,
            };
            range.check()?;
            if !range.from_heap {
                let next_id = &mut next_ids[usize::from(range.class_number())];
                range.id = std::mem::replace(next_id, *next_id + 1);
            }
            resources.positions[id] = resources.ranges.len();
            resources.ranges.push(range);
        }
        Ok(resources)
    }

    pub fn get(&self, id: ResourceId) -> &Range {
        &self.ranges[self.positions[id]]
    }

    pub fn get_mut(&mut self, id: ResourceId) -> &mut Range {
        &mut self.ranges[self.positions[id]]
    }

    /// The ranges of one class that have registers, by their id.
    pub fn bound(&self, class: RegisterClass) -> impl Iterator<Item = &Range> {
        self.ranges.iter().filter(move |range| range.class == class && !range.from_heap)
    }

    /// All that have registers, in the order in which Direct3D lists them.
    pub fn all_bound(&self) -> impl Iterator<Item = &Range> {
        let classes = [RegisterClass::B, RegisterClass::S, RegisterClass::T, RegisterClass::U];
        classes.into_iter().flat_map(|class| self.bound(class))
    }
}

fn texel(resource: &ReflectedResource, shape: Shape) -> (Scalar, u32) {
    if resource.kind == ResourceKind::TextureBuffer {
        return (Scalar::U32, 4);
    }
    let mut texel = (Scalar::U32, 0);
    if let Some(element) = resource.element.as_ref().filter(|_| shape.is_typed()) {
        element.for_each_scalar(0, &mut |_, scalar| texel = (scalar.stored(), texel.1 + 1));
    }
    texel
}
