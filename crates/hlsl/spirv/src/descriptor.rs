//! The global variables of resources, and the way from a handle to one descriptor.

use rspirv::spirv::{Capability, Decoration, Op, StorageClass};
use warpline_shader_ir::flat::{self, Handle, Place, Shader};
use warpline_shader_ir::reflection::{Layout, LayoutShape, ReflectedResource};
use warpline_shader_ir::{Payload, ResourceId, ResourceKind, Scalar};

use crate::function::{Result, Translator};
use crate::inline::Decorated;
use crate::variables::{Descriptor, View};
use crate::writer::Id;

impl<'a> Translator<'a> {
    /// Asks for what lets a buffer hold each type in a layout.
    fn allow_contents(&mut self, layout: &Layout, class: StorageClass) {
        match &layout.shape {
            LayoutShape::Scalar { scalar }
            | LayoutShape::Vector { scalar, .. }
            | LayoutShape::Matrix { scalar, .. } => {
                self.writer.require_in_buffer(*scalar, class, self.span);
            }
            LayoutShape::Array { element, .. } => self.allow_contents(element, class),
            LayoutShape::Struct { members, .. } => {
                members.iter().for_each(|it| self.allow_contents(&it.layout, class))
            }
        }
    }

    pub fn resource(&self, id: ResourceId) -> &'a ReflectedResource {
        &self.shader.reflection.resources[id.as_u32() as usize]
    }

    /// Declares the used resources in source order, so that tools list them that way.
    pub fn declare_resources(&mut self, shaders: &[Shader]) -> Result<()> {
        let mut with_atomics = Vec::new();
        for shader in shaders {
            shader.body.for_each_instruction(&mut |instruction| {
                if let flat::Op::Atomic { place: Place::Texel(handle, _), .. }
                | flat::Op::Reference(Place::Texel(handle, _), ..) = instruction.op
                {
                    with_atomics.push(handle.resource);
                }
            });
        }
        let mut has_push_constants = false;
        for (id, declared) in &self.module.resources {
            let resource = self.resource(id);
            let is_preserved = self.options.preserve_bindings
                && (resource.binding.is_some() || resource.kind == ResourceKind::PushConstants);
            // A combined sampler gets a variable only if it also serves another texture.
            if !resource.used && !is_preserved
                || declared.sampler_of.is_some()
                || matches!(resource.kind, ResourceKind::Payload(_))
            {
                continue;
            }
            self.span = declared.span;
            if resource.kind == ResourceKind::PushConstants
                && (std::mem::replace(&mut has_push_constants, true) || resource.is_array)
            {
                return Err(self.error("a shader can have only one block of push constants"));
            }
            let (class, ty) = match resource.kind {
                ResourceKind::Sampler { .. } => {
                    (StorageClass::UniformConstant, self.writer.ty(Op::TypeSampler, &[]))
                }
                ResourceKind::AccelerationStructure => {
                    let traces = self.module.entries().any(|entry| entry.stage.is_ray_tracing());
                    self.writer.capability(if traces {
                        Capability::RayTracingKHR
                    } else {
                        Capability::RayQueryKHR
                    });
                    (
                        StorageClass::UniformConstant,
                        self.writer.ty(Op::TypeAccelerationStructureKHR, &[]),
                    )
                }
                ResourceKind::ShaderRecord
                    if !self.module.entries().any(|entry| entry.stage.is_ray_tracing()) =>
                {
                    return Err(self.error("only a ray-tracing shader has a shader record"));
                }
                kind if kind.has_texels() => (
                    StorageClass::UniformConstant,
                    self.image_type(id, with_atomics.contains(&id))?,
                ),
                _ => self.block_type(resource, View::Declared)?,
            };
            let counter = resource.has_counter.then(|| self.view(id, View::Counter)).transpose()?;
            let buffer = self.declare(id, View::Declared, class, ty).pointer;
            if let Some(counter) = counter.filter(|_| self.options.reflect) {
                self.writer.decorate(buffer, Decoration::CounterBuffer, &[counter.pointer]);
            }
        }
        Ok(())
    }

    fn block_type(
        &mut self,
        resource: &'a ReflectedResource,
        view: View,
    ) -> Result<(StorageClass, Id)> {
        let (block, members) = match (view, &resource.element, resource.stride) {
            (View::Declared, Some(element), Some(stride)) => {
                if stride == 0 {
                    return Err(
                        self.error(format!("the elements of `{}` are empty", resource.name))
                    );
                }
                let element_type = self.buffer_type(element, true);
                let array = self.strided_array(element_type, None, stride);
                let block = self.writer.distinct_type(Op::TypeStruct, &[array]);
                self.place_member(block, 0, 0, element);
                (block, 1)
            }
            (View::Declared, Some(element), None) => {
                let LayoutShape::Struct { name, members } = &element.shape else {
                    return Err(self.error(format!("`{}` must hold a struct", resource.name)));
                };

                let declared = members.iter().filter(|member| member.layout.size > 0).count();
                (self.struct_type(&format!("type.{name}"), members, true), declared as u32)
            }
            _ => {
                let scalar = if let View::Integers(scalar) = view { scalar } else { Scalar::U32 };
                let mut member = self.writer.scalar(scalar);
                if view != View::Counter {
                    member = self.strided_array(member, None, scalar.bytes());
                }
                let block = self.writer.distinct_type(Op::TypeStruct, &[member]);
                self.writer.decorate_member(block, 0, Decoration::Offset, &[0]);
                (block, 1)
            }
        };
        use {Decoration::*, StorageClass as Class};
        let meant = match resource.kind {
            ResourceKind::ConstantBuffer => Class::Uniform,
            ResourceKind::PushConstants => Class::PushConstant,
            ResourceKind::ShaderRecord => Class::ShaderRecordBufferKHR,
            _ => Class::StorageBuffer,
        };
        let is_old_storage = meant == Class::StorageBuffer && self.writer.minor_version < 3;
        let class = if is_old_storage { Class::Uniform } else { meant };
        self.writer.decorate(block, if is_old_storage { BufferBlock } else { Block }, &[]);
        match (view, &resource.element) {
            (View::Integers(scalar), _) => self.writer.require_in_buffer(scalar, meant, self.span),
            (View::Declared, Some(element)) => self.allow_contents(element, meant),
            _ => {}
        }
        if !resource.writable && meant == Class::StorageBuffer {
            (0..members).for_each(|index| {
                self.writer
                    .stated_decoration(Op::MemberDecorate, &[block, index, NonWritable as u32])
            });
        }
        Ok((class, block))
    }

    fn declare(&mut self, id: ResourceId, view: View, class: StorageClass, ty: Id) -> Descriptor {
        let resource = self.resource(id);
        let whole = match resource.count {
            _ if !resource.is_array => ty,
            Some(count) => self.writer.array(ty, count),
            None => {
                self.writer.capability(Capability::RuntimeDescriptorArray);
                self.writer.ty(Op::TypeRuntimeArray, &[ty])
            }
        };
        let pointer = self.writer.variable(class, whole, None);
        let (prefix, binding) = match view {
            View::Counter => ("counter.var.", resource.counter_binding),
            _ => ("", resource.binding),
        };
        self.writer.name(pointer, &format!("{prefix}{}", resource.name));
        if let Some(binding) = binding {
            self.writer.decorate(pointer, Decoration::DescriptorSet, &[binding.set]);
            self.writer.decorate(pointer, Decoration::Binding, &[binding.binding]);
        }
        let declared = &self.module.resources[id];
        if let Some(index) = declared.attachment_index {
            self.writer.decorate(pointer, Decoration::InputAttachmentIndex, &[index]);
        }
        if self.is_coherent(id) && !self.writer.has_vulkan_memory_model {
            self.writer.decorate(pointer, Decoration::Coherent, &[]);
        }
        if let Some(inline) = declared.inline.filter(|_| view != View::Counter) {
            let is_memory = resource.writable
                || resource.stride.is_some()
                || resource.kind == ResourceKind::ByteAddressBuffer;
            self.writer.decorate_inline(
                &self.module.inline[inline],
                pointer,
                Decorated::Resource { is_memory },
            );
        }
        let descriptor = Descriptor { pointer, class, ty, non_uniform: false };
        self.descriptors.insert((id, view), descriptor);
        descriptor
    }

    fn view(&mut self, id: ResourceId, view: View) -> Result<Descriptor> {
        if let Some(&descriptor) = self.descriptors.get(&(id, view)) {
            self.writer.uses(descriptor.pointer, descriptor.class);
            return Ok(descriptor);
        }
        let (class, ty) = match self.resource(id).kind {
            ResourceKind::Payload(_) if view != View::Declared => {
                return Err(
                    self.unsupported("SPIR-V has no atomic operations on a float in a payload")
                );
            }
            ResourceKind::Payload(kind) => {
                let layout = self.resource(id).element.as_ref().expect("a payload has contents");
                (self.payload_class(kind)?, self.buffer_type(layout, false))
            }
            ResourceKind::Sampler { .. } => {
                (StorageClass::UniformConstant, self.writer.ty(Op::TypeSampler, &[]))
            }
            _ => self.block_type(self.resource(id), view)?,
        };
        Ok(self.declare(id, view, class, ty))
    }

    pub fn payload_variable(&mut self, id: ResourceId) -> Result<Id> {
        Ok(self.view(id, View::Declared)?.pointer)
    }

    fn payload_class(&self, kind: Payload) -> Result<StorageClass> {
        let class = match kind {
            Payload::Ray => return Ok(StorageClass::RayPayloadKHR),
            Payload::Callable => return Ok(StorageClass::CallableDataKHR),
            Payload::Mesh => StorageClass::TaskPayloadWorkgroupEXT,
            Payload::IncomingRay => StorageClass::IncomingRayPayloadKHR,
            Payload::IncomingCallable => StorageClass::IncomingCallableDataKHR,
            Payload::Attributes => StorageClass::HitAttributeKHR,
        };
        match self.descriptors.values().any(|other| other.class == class) {
            true => Err(self.unsupported(
                "in SPIR-V, a shader passes on only one type of attributes or of mesh payload",
            )),
            false => Ok(class),
        }
    }

    /// Tells the driver which variables are the same writable memory.
    pub fn mark_aliased_views(&mut self) {
        let mut keys: Vec<_> = self.descriptors.keys().copied().collect();
        keys.retain(|&(id, view)| {
            view != View::Counter
                && self.resource(id).writable
                && self.resource(id).binding.is_some()
        });
        keys.sort_by_key(|&key| (self.resource(key.0).binding.map(|it| (it.set, it.binding)), key));
        let resources = &self.shader.reflection.resources;
        let binding = |key: &(ResourceId, View)| resources[key.0.as_u32() as usize].binding;
        for group in keys.chunk_by(|a, b| binding(a) == binding(b)).filter(|it| it.len() > 1) {
            for key in group {
                self.writer.stated_decoration(
                    Op::Decorate,
                    &[self.descriptors[key].pointer, Decoration::Aliased as u32],
                );
            }
        }
    }

    /// The one block, image or sampler that a handle names.
    pub fn descriptor(&mut self, handle: Handle, view: View) -> Result<Descriptor> {
        let mut descriptor = self.view(handle.resource, view)?;
        let Some(index) = handle.index else { return Ok(descriptor) };
        if self.shader.constant(index).is_none() {
            let (dynamic, non_uniform) = indexing_capabilities(self.resource(handle.resource));
            self.writer.capability(dynamic);
            if handle.non_uniform {
                self.writer.capability(Capability::ShaderNonUniform);
                self.writer.capability(non_uniform);
                descriptor.non_uniform = true;
            }
        }
        let mut index = self.id(index);
        if descriptor.non_uniform {
            index = self.writer.scalar_op(Op::CopyObject, Scalar::U32, &[index]);
            self.derived_from(descriptor, index);
        }
        descriptor.pointer = self.chain_from(descriptor, descriptor.ty, &[index]);
        Ok(descriptor)
    }

    /// Passes on the mark of a descriptor that differs between lanes.
    pub fn derived_from(&mut self, descriptor: Descriptor, id: Id) -> Id {
        if descriptor.non_uniform {
            self.writer.decorate(id, Decoration::NonUniform, &[]);
        }
        id
    }

    pub fn chain_from(&mut self, descriptor: Descriptor, pointee: Id, indices: &[Id]) -> Id {
        let pointer =
            self.writer.access_chain(descriptor.class, pointee, descriptor.pointer, indices);
        self.derived_from(descriptor, pointer)
    }
}

/// What an array of this resource needs for a dynamic index, and for one that is not uniform.
fn indexing_capabilities(resource: &ReflectedResource) -> (Capability, Capability) {
    use Capability::*;
    match (resource.kind, resource.writable) {
        (ResourceKind::ConstantBuffer, _) => {
            (UniformBufferArrayDynamicIndexing, UniformBufferArrayNonUniformIndexing)
        }
        (ResourceKind::InputAttachment { .. }, _) => {
            (InputAttachmentArrayDynamicIndexing, InputAttachmentArrayNonUniformIndexing)
        }
        (ResourceKind::AccelerationStructure, _) => (Shader, ShaderNonUniform),
        (ResourceKind::TypedBuffer, false) => {
            (UniformTexelBufferArrayDynamicIndexing, UniformTexelBufferArrayNonUniformIndexing)
        }
        (ResourceKind::TypedBuffer, true) => {
            (StorageTexelBufferArrayDynamicIndexing, StorageTexelBufferArrayNonUniformIndexing)
        }
        (ResourceKind::Texture { .. }, true) => {
            (StorageImageArrayDynamicIndexing, StorageImageArrayNonUniformIndexing)
        }
        (ResourceKind::Texture { .. } | ResourceKind::Sampler { .. }, _) => {
            (SampledImageArrayDynamicIndexing, SampledImageArrayNonUniformIndexing)
        }
        _ => (StorageBufferArrayDynamicIndexing, StorageBufferArrayNonUniformIndexing),
    }
}
