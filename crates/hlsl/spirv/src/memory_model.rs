//! What Vulkan's own memory model says on each access, where the older one says it on the variable.

use rspirv::spirv::{Decoration, ImageOperands, MemoryAccess, MemorySemantics, Op, Scope};
use warpline_shader_ir::flat::{ArrayStorage, Handle, Place};
use warpline_shader_ir::{ResourceId, Scalar};

use crate::function::Translator;
use crate::writer::{Id, Writer};

impl Writer {
    /// The scope of all that one queue runs.
    pub fn device_scope(&mut self) -> Id {
        self.u32(
            if self.has_vulkan_memory_model { Scope::QueueFamily } else { Scope::Device } as u32
        )
    }

    /// Those of a barrier that orders these kinds of memory.
    pub fn barrier_semantics(&mut self, memory: MemorySemantics) -> Id {
        let mut semantics = memory | MemorySemantics::ACQUIRE_RELEASE;
        semantics.set(
            MemorySemantics::MAKE_AVAILABLE | MemorySemantics::MAKE_VISIBLE,
            self.has_vulkan_memory_model,
        );
        self.u32(semantics.bits())
    }

    pub fn mark_volatile(&mut self, variable: Id) {
        match self.has_vulkan_memory_model {
            true => drop(self.volatile.insert(variable)),
            false => self.decorate(variable, Decoration::Volatile, &[]),
        }
    }

    pub fn load_variable(&mut self, ty: Id, pointer: Id) -> Id {
        let access = self.volatile.contains(&pointer).then_some(MemoryAccess::VOLATILE.bits());
        self.op(Op::Load, ty, &[&[pointer], access.as_slice()].concat())
    }
}

impl Translator<'_> {
    pub fn is_coherent(&self, resource: ResourceId) -> bool {
        let declared = &self.module.resources[resource];
        (declared.globally_coherent || declared.rasterizer_ordered)
            && self.resource(resource).writable
    }

    /// The operands of a load or store after its pointer and its value.
    pub fn access_operands(&mut self, place: &Place, scalar: Scalar, is_store: bool) -> Vec<u32> {
        let (mut mask, mut operands) = (MemoryAccess::empty(), Vec::new());
        let (is_shared, is_coherent) = match *place {
            Place::Array(array, _) => {
                (self.shader.arrays[array].storage == ArrayStorage::GroupShared, false)
            }
            Place::Buffer(buffer, _) | Place::Texel(buffer, _) => {
                let resource = self.resource(buffer.resource);
                (
                    resource.writable && resource.kind.has_descriptor(),
                    self.is_coherent(buffer.resource),
                )
            }
            Place::Address(_, alignment) => {
                // Vulkan wants each scalar aligned to its size, whatever the source promises.
                let ty = self.writer.scalar(scalar);
                let bytes = if scalar.is_opaque() {
                    self.writer.describe(ty).bits / 8
                } else {
                    scalar.bytes()
                };
                mask |= MemoryAccess::ALIGNED;
                operands.push(alignment.max(bytes));
                (true, false)
            }
        };
        if self.writer.has_vulkan_memory_model {
            mask.set(MemoryAccess::NON_PRIVATE_POINTER, is_shared);
            if is_coherent {
                mask |= if is_store {
                    MemoryAccess::MAKE_POINTER_AVAILABLE
                } else {
                    MemoryAccess::MAKE_POINTER_VISIBLE
                };
                operands.push(self.writer.device_scope());
            }
        }
        (!mask.is_empty()).then_some(mask.bits()).into_iter().chain(operands).collect()
    }

    /// The mask and the operands that reading or writing a texel needs, after all other image operands.
    pub fn texel_access(&mut self, texture: Handle, is_store: bool) -> (ImageOperands, Option<Id>) {
        if !self.writer.has_vulkan_memory_model || !self.resource(texture.resource).writable {
            (ImageOperands::empty(), None)
        } else if self.is_coherent(texture.resource) {
            let flush = if is_store {
                ImageOperands::MAKE_TEXEL_AVAILABLE
            } else {
                ImageOperands::MAKE_TEXEL_VISIBLE
            };
            (ImageOperands::NON_PRIVATE_TEXEL | flush, Some(self.writer.device_scope()))
        } else {
            (ImageOperands::NON_PRIVATE_TEXEL, None)
        }
    }
}
