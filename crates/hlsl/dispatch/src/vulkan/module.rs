//! What a SPIR-V module asks of the device and of the host, read from the module itself so that
//! any compiler's output can run and a wrong binding never reaches the driver.

use std::collections::HashMap;
use std::ffi::CString;

use ash::vk;
use spirv::{Capability, Decoration, Dim, ExecutionMode, ExecutionModel, Op, StorageClass};

use crate::error::{Result, error, fail};
use crate::number::{Class, Number};

const HEADER_WORDS: usize = 5;

/// A descriptor set and a binding in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Slot {
    pub set: u32,
    pub binding: u32,
}

impl std::fmt::Display for Slot {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "set {}, binding {}", self.set, self.binding)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct ImageShape {
    pub dimension: Dim,
    pub arrayed: bool,
    pub multisampled: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Descriptor {
    pub kind: vk::DescriptorType,
    pub image: Option<ImageShape>,
    /// The type of the channels of an integer image or typed buffer.
    pub integer: Option<Number>,
    /// Zero for an array of any length.
    pub count: u32,
    pub attachment_index: Option<u32>,
}

pub(super) struct Variable {
    pub name: String,
    pub slot: Slot,
    pub descriptor: Descriptor,
}

pub(super) struct Module {
    pub version: (u32, u32),
    pub entry_point: CString,
    pub stage: vk::ShaderStageFlags,
    pub group_size: Option<[u32; 3]>,
    pub group_memory_bytes: u64,
    pub capabilities: Vec<Capability>,
    pub extensions: Vec<CString>,
    pub variables: Vec<Variable>,
    pub prints: bool,
}

/// The instructions that define or describe each id.
#[derive(Default)]
struct Definitions<'a> {
    instructions: HashMap<u32, (Op, &'a [u32])>,
    decorations: HashMap<(u32, u32), &'a [u32]>,
    names: HashMap<u32, CString>,
}

impl Module {
    pub fn read(words: &[u32]) -> Result<Module> {
        if words.len() < HEADER_WORDS || words[0] != spirv::MAGIC_NUMBER {
            fail!("the shader is not SPIR-V");
        }
        let mut module = Module {
            version: (words[1] >> 16 & 0xff, words[1] >> 8 & 0xff),
            entry_point: CString::default(),
            stage: vk::ShaderStageFlags::empty(),
            group_size: None,
            group_memory_bytes: 0,
            capabilities: Vec::new(),
            extensions: Vec::new(),
            variables: Vec::new(),
            prints: false,
        };
        let mut definitions = Definitions::default();
        let mut variables = Vec::new();
        let mut rest = &words[HEADER_WORDS..];
        while let Some(&first) = rest.first() {
            let length = (first >> 16) as usize;
            let operands = rest.get(1..length).ok_or_else(|| error!("the SPIR-V is cut short"))?;
            rest = &rest[length..];
            match (Op::from_u32(first & 0xffff), operands) {
                (Some(Op::Function), _) => break,
                (Some(Op::Variable), &[pointer, id, ..]) => variables.push((pointer, id)),
                (Some(operation), _) => {
                    module.note(operation, operands)?;
                    definitions.note(operation, operands);
                }
                (None, _) => {}
            }
        }
        let is_shared = |(pointer, _): &&(u32, u32)| {
            let pointer = definitions.instructions.get(pointer);
            pointer.is_some_and(|(_, operands)| {
                operands.first() == Some(&(StorageClass::Workgroup as u32))
            })
        };
        let sizes = variables
            .iter()
            .filter(is_shared)
            .filter_map(|&(pointer, _)| definitions.bytes(pointer));
        module.group_memory_bytes = sizes.fold(0, u64::saturating_add);
        let variables = variables.into_iter();
        module.variables =
            variables.filter_map(|(pointer, id)| definitions.variable(pointer, id)).collect();
        Ok(module)
    }

    fn note(&mut self, operation: Op, operands: &[u32]) -> Result<()> {
        match (operation, operands) {
            (Op::Capability, &[number]) => self.capabilities.extend(Capability::from_u32(number)),
            (Op::Extension, _) => self.extensions.push(string(operands)),
            (Op::ExtInstImport, [_, name @ ..]) => {
                self.prints |= *string(name) == *c"NonSemantic.DebugPrintf"
            }
            (Op::EntryPoint, [model, _, name @ ..]) => {
                self.entry_point = string(name);
                self.stage = match ExecutionModel::from_u32(*model) {
                    Some(ExecutionModel::GLCompute) => vk::ShaderStageFlags::COMPUTE,
                    Some(ExecutionModel::Vertex) => vk::ShaderStageFlags::VERTEX,
                    Some(ExecutionModel::Fragment) => vk::ShaderStageFlags::FRAGMENT,
                    Some(ExecutionModel::TessellationControl) => {
                        vk::ShaderStageFlags::TESSELLATION_CONTROL
                    }
                    Some(ExecutionModel::TessellationEvaluation) => {
                        vk::ShaderStageFlags::TESSELLATION_EVALUATION
                    }
                    Some(ExecutionModel::Geometry) => vk::ShaderStageFlags::GEOMETRY,
                    Some(ExecutionModel::TaskEXT) => vk::ShaderStageFlags::TASK_EXT,
                    Some(ExecutionModel::MeshEXT) => vk::ShaderStageFlags::MESH_EXT,
                    Some(ExecutionModel::RayGenerationKHR) => vk::ShaderStageFlags::RAYGEN_KHR,
                    Some(ExecutionModel::IntersectionKHR) => vk::ShaderStageFlags::INTERSECTION_KHR,
                    Some(ExecutionModel::AnyHitKHR) => vk::ShaderStageFlags::ANY_HIT_KHR,
                    Some(ExecutionModel::ClosestHitKHR) => vk::ShaderStageFlags::CLOSEST_HIT_KHR,
                    Some(ExecutionModel::MissKHR) => vk::ShaderStageFlags::MISS_KHR,
                    Some(ExecutionModel::CallableKHR) => vk::ShaderStageFlags::CALLABLE_KHR,
                    _ => fail!("shaders of this stage cannot run"),
                };
            }
            (Op::ExecutionMode, &[_, mode, x, y, z]) if mode == ExecutionMode::LocalSize as u32 => {
                self.group_size = Some([x, y, z]);
            }
            _ => {}
        }
        Ok(())
    }
}

impl<'a> Definitions<'a> {
    fn note(&mut self, operation: Op, operands: &'a [u32]) {
        match (operation, operands) {
            (Op::Name, [id, name @ ..]) => {
                self.names.insert(*id, string(name));
            }
            (Op::Decorate, [id, decoration, values @ ..]) => {
                self.decorations.insert((*id, *decoration), values);
            }
            (Op::Constant, [_, id, rest @ ..])
            | (
                Op::TypePointer
                | Op::TypeInt
                | Op::TypeFloat
                | Op::TypeVector
                | Op::TypeMatrix
                | Op::TypeArray
                | Op::TypeRuntimeArray
                | Op::TypeImage
                | Op::TypeSampler
                | Op::TypeAccelerationStructureKHR
                | Op::TypeSampledImage
                | Op::TypeStruct,
                [id, rest @ ..],
            ) => {
                self.instructions.insert(*id, (operation, rest));
            }
            _ => {}
        }
    }

    fn decoration(&self, id: u32, decoration: Decoration) -> Option<&'a [u32]> {
        self.decorations.get(&(id, decoration as u32)).copied()
    }

    fn variable(&self, pointer: u32, id: u32) -> Option<Variable> {
        let set = *self.decoration(id, Decoration::DescriptorSet)?.first()?;
        let binding = *self.decoration(id, Decoration::Binding)?.first()?;
        let &(Op::TypePointer, &[class, pointee]) = self.instructions.get(&pointer)? else {
            return None;
        };
        let (element, count) = match *self.instructions.get(&pointee)? {
            (Op::TypeArray, &[element, length]) => {
                (element, *self.instructions.get(&length)?.1.first()?)
            }
            (Op::TypeRuntimeArray, &[element]) => (element, 0),
            _ => (pointee, 1),
        };
        let (kind, image) = self.descriptor_kind(element, StorageClass::from_u32(class)?)?;
        let attachment_index = self
            .decoration(id, Decoration::InputAttachmentIndex)
            .and_then(|it| it.first().copied());
        let name = self.names.get(&id).map(|name| name.to_string_lossy().into_owned());
        Some(Variable {
            name: name.unwrap_or_else(|| format!("%{id}")),
            slot: Slot { set, binding },
            descriptor: Descriptor {
                kind,
                image,
                integer: self.integer(element),
                count,
                attachment_index,
            },
        })
    }

    fn descriptor_kind(
        &self,
        id: u32,
        class: StorageClass,
    ) -> Option<(vk::DescriptorType, Option<ImageShape>)> {
        use vk::DescriptorType as Kind;
        Some(match *self.instructions.get(&id)? {
            (Op::TypeSampler, _) => (Kind::SAMPLER, None),
            (Op::TypeAccelerationStructureKHR, _) => (Kind::ACCELERATION_STRUCTURE_KHR, None),
            (Op::TypeSampledImage, &[image]) => {
                (Kind::COMBINED_IMAGE_SAMPLER, self.image(image).map(|(shape, _)| shape))
            }
            (Op::TypeImage, _) => match self.image(id)? {
                (ImageShape { dimension: Dim::DimBuffer, .. }, true) => {
                    (Kind::STORAGE_TEXEL_BUFFER, None)
                }
                (ImageShape { dimension: Dim::DimBuffer, .. }, false) => {
                    (Kind::UNIFORM_TEXEL_BUFFER, None)
                }
                (shape, _) if shape.dimension == Dim::DimSubpassData => {
                    (Kind::INPUT_ATTACHMENT, Some(ImageShape { dimension: Dim::Dim2D, ..shape }))
                }
                (shape, true) => (Kind::STORAGE_IMAGE, Some(shape)),
                (shape, false) => (Kind::SAMPLED_IMAGE, Some(shape)),
            },
            _ if class == StorageClass::StorageBuffer
                || self.decoration(id, Decoration::BufferBlock).is_some() =>
            {
                (Kind::STORAGE_BUFFER, None)
            }
            _ => (Kind::UNIFORM_BUFFER, None),
        })
    }

    /// The least room that a type takes, or what a pointer type points at.
    fn bytes(&self, id: u32) -> Option<u64> {
        Some(match *self.instructions.get(&id)? {
            (Op::TypePointer, &[_, pointee]) => self.bytes(pointee)?,
            (Op::TypeInt | Op::TypeFloat, &[bits, ..]) => u64::from(bits / 8),
            (Op::TypeVector | Op::TypeMatrix, &[part, count]) => {
                self.bytes(part)? * u64::from(count)
            }
            (Op::TypeArray, &[element, length]) => {
                let length = *self.instructions.get(&length)?.1.first()?;
                self.bytes(element)?.saturating_mul(length.into())
            }
            (Op::TypeStruct, members) => {
                members.iter().filter_map(|&member| self.bytes(member)).fold(0, u64::saturating_add)
            }
            _ => return None,
        })
    }

    fn integer(&self, id: u32) -> Option<Number> {
        match *self.instructions.get(&id)? {
            (Op::TypeImage | Op::TypeSampledImage, &[inner, ..]) => self.integer(inner),
            (Op::TypeInt, &[bits, signed]) => Some(Number::new(
                if signed == 1 { Class::Signed } else { Class::Unsigned },
                bits as usize / 8,
            )),
            _ => None,
        }
    }

    /// The shape of an image type, and whether it is a storage image.
    fn image(&self, id: u32) -> Option<(ImageShape, bool)> {
        let &(Op::TypeImage, &[_, dimension, _, arrayed, multisampled, sampled, ..]) =
            self.instructions.get(&id)?
        else {
            return None;
        };
        let shape = ImageShape {
            dimension: Dim::from_u32(dimension)?,
            arrayed: arrayed == 1,
            multisampled: multisampled == 1,
        };
        Some((shape, sampled == 2))
    }
}

fn string(words: &[u32]) -> CString {
    let bytes = words.iter().flat_map(|word| word.to_le_bytes()).take_while(|&byte| byte != 0);
    CString::new(bytes.collect::<Vec<u8>>()).unwrap_or_default()
}
