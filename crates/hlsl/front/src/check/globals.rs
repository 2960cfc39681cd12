//! Globals that the host provides: resources, constant buffers and specialisation constants.

use warpline_diagnostics::Span;
use warpline_shader_ir::{self as ir, Normalization, RegisterClass, ResourceKind};

use super::Checker;
use super::attributes::{self, Placement};
use super::structs::is_matrix;
use crate::ast::{self, Attribute, Modifiers, Name, Register};
use crate::limits;
use crate::report::{Result, fail, over_limit};
use crate::symbols::{Declared, Progress, ScopeKind};
use crate::typed::{Access, Expression, Kind, Member, Operation};
use crate::types::{Numeric, ResourceType, Shape, StructId, Type};

/// A constant buffer whose members are names of their own.
#[derive(Clone, Copy, Debug)]
pub struct ConstantBlock {
    contents: StructId,
    resource: usize,
}

fn class_letter(resource: &ResourceType) -> char {
    let ResourceType { kind, writable, .. } = *resource;
    ir::ResourceType { kind, writable, element: ir::TypeId::VOID }.register_class().letter()
}

/// The kind of constants that Vulkan passes without a descriptor, if an attribute asks for that.
fn unbound_block(attributes: &[Attribute]) -> Option<ResourceKind> {
    let has = |name| attributes::find(attributes, Some("vk"), name).is_some();
    let record =
        (has("shader_record_ext") || has("shader_record_nv")).then_some(ResourceKind::ShaderRecord);
    has("push_constant").then_some(ResourceKind::PushConstants).or(record)
}

/// The bindings of a global struct that holds resources, which take consecutive numbers.
struct SharedBindings {
    registers: Vec<Register>,
    vulkan: ir::Resource,
}

impl<'a> Checker<'a, '_> {
    /// A global that is neither `static` nor `groupshared`.
    pub(super) fn uniform(&mut self, mut declared: Declared<'a>) -> Result<()> {
        let Name { text, span, .. } = declared.name;
        let name = self.qualified(text);
        if let Some(id) = self.vulkan_number(declared.attributes, "constant_id")? {
            return self.specialization_constant(declared, id);
        }
        if let Some(initializer) = declared.declarator.initializer {
            self.initial_value(&mut declared)?;
            let message = "the initialiser of a global is ignored unless it is `static`";
            self.report.warn("ignored-initializer", initializer.span, message);
        }
        let ty = declared.ty.ty;
        self.require_storable(
            if let Type::Array(element, None) = ty { *element } else { ty },
            span,
        )?;
        let place = if let Some(kind) = unbound_block(declared.attributes) {
            self.unbound_constants(name, kind, &declared)?
        } else if self.measure(ty).holds_opaque {
            return crate::report::refuse(
                span,
                "a descriptor cannot have an inline type; a variable must be `static`",
            );
        } else if self.measure(ty).holds_query || matches!(ty.innermost(), Type::Stream(..)) {
            return fail(span, format!("a global `{}` must be `static`", self.describe(ty)));
        } else if matches!(ty, Type::Array(_, Some(_)))
            && self.measure(ty).holds_resource
            && self.options.spirv
            && self.options.flatten_resource_arrays
        {
            self.struct_with_resources(name, &declared)?
        } else if let Type::Resource(_) = ty.innermost() {
            if attributes::find(declared.attributes, Some("vk"), "combinedImageSampler").is_some() {
                self.combined.push(self.program.resources.len());
            }
            let mut resource = self.bound_resource(name, declared.attributes, span)?;
            self.choose_register(&mut resource, ty, declared.annotations.registers)?;
            self.describe_elements(&mut resource, &declared)?;
            self.add_resource(ty, resource)
        } else if self.measure(ty).holds_resource {
            self.struct_with_resources(name, &declared)?
        } else {
            self.block_member(name, &declared, ty)?
        };
        self.declare_value(declared.name, place)
    }

    fn specialization_constant(&mut self, mut declared: Declared<'a>, id: u32) -> Result<()> {
        let Name { text, span, .. } = declared.name;
        let value = self.initial_value(&mut declared)?;
        let (Some(&[default]), Type::Numeric(Numeric { shape: Shape::Scalar, .. })) =
            (value.and_then(|value| value.constants()), declared.ty.ty)
        else {
            return fail(
                span,
                "a specialisation constant must be a scalar with a constant initialiser",
            );
        };
        let constants = &mut self.program.specialization_constants;
        if let Some(other) = constants
            .iter()
            .find(|other| other.id == id && other.default.scalar.bytes() != default.scalar.bytes())
        {
            return fail(
                span,
                format!("`{}` has this `constant_id`, and another size", other.name),
            );
        }
        constants.push(ir::SpecializationConstant { name: text.to_owned(), id, default });
        let operation = Operation::SpecializationConstant(constants.len() - 1);
        self.declare_value(declared.name, self.operation(operation, &[], declared.ty.ty, span))
    }

    fn block_type(&self, kind: ResourceKind, element: Type<'a>) -> Type<'a> {
        Type::Resource(self.keep(ResourceType::read_only(kind, element)))
    }

    fn unbound_constants(
        &mut self,
        name: &str,
        kind: ResourceKind,
        declared: &Declared<'a>,
    ) -> Result<Expression<'a>> {
        let span = declared.name.span;
        let element = match declared.ty.ty {
            Type::Resource(buffer) if buffer.kind == ResourceKind::ConstantBuffer => buffer.element,
            ty @ Type::Struct(_) if !self.measure(ty).holds_resource => ty,
            _ => {
                return fail(
                    span,
                    "push constants or a shader record must be a struct without resources",
                );
            }
        };
        let ty = self.block_type(kind, element);
        let mut resource = self.bound_resource(name, declared.attributes, span)?;
        self.choose_register(&mut resource, ty, declared.annotations.registers)?;
        let buffer = self.add_resource(ty, resource);
        Ok(self.contents(buffer))
    }

    fn add_resource(&mut self, ty: Type<'a>, resource: ir::Resource) -> Expression<'a> {
        self.program.resources.push((ty, resource));
        self.resource(self.program.resources.len() - 1)
    }

    fn resource(&self, index: usize) -> Expression<'a> {
        let (ty, resource) = &self.program.resources[index];
        Expression {
            kind: Kind::Resource(index),
            ty: *ty,
            access: Access::ReadOnly,
            span: resource.span,
        }
    }

    /// The descriptor heap as an unbounded array of `element`.
    pub(super) fn heap(&mut self, element: Type<'a>, sampler: bool, span: Span) -> Expression<'a> {
        let ty = Type::Array(self.keep(element), None);
        let is_heap = |(known, resource): &(Type, ir::Resource)| *known == ty && resource.from_heap;
        if let Some(index) = self.program.resources.iter().position(is_heap) {
            return self.resource(index);
        }
        let name = if sampler { "SamplerDescriptorHeap" } else { "ResourceDescriptorHeap" };
        self.add_resource(
            ty,
            ir::Resource {
                from_heap: true,
                row_major: self.options.row_major,
                ..ir::Resource::new(name, ir::TypeId::VOID, span)
            },
        )
    }

    /// A heap entry has no declaration but the variable that it initialises. What that says, such as
    /// `globallycoherent`, then holds for all entries of its type.
    pub(super) fn describe_heap_entry(
        &mut self,
        value: &Expression<'a>,
        declared: &Declared<'a>,
    ) -> Result<()> {
        let Kind::Resource(index) = value.root().kind else { return Ok(()) };
        let mut resource = self.program.resources[index].1.clone();
        if resource.from_heap {
            self.describe_elements(&mut resource, declared)?;
            self.program.resources[index].1 = resource;
        }
        Ok(())
    }

    /// A resource with the Vulkan bindings that its attributes give.
    fn bound_resource(
        &mut self,
        name: &str,
        attributes: &'a [Attribute<'a>],
        span: Span,
    ) -> Result<ir::Resource> {
        let mut resource = ir::Resource::new(name, ir::TypeId::VOID, span);
        if let Some(binding) = attributes::find(attributes, Some("vk"), "binding") {
            if unbound_block(attributes).is_some() {
                return fail(
                    binding.name.span,
                    "push constants and shader records have no binding",
                );
            }
            let numbers = self.number_arguments(binding, 1..=2)?;
            (resource.vulkan_binding, resource.vulkan_set) =
                (Some(numbers[0]), numbers.get(1).copied());
        }
        resource.vulkan_counter_binding = self.vulkan_number(attributes, "counter_binding")?;
        resource.vulkan_binding =
            self.decorated_number(attributes, "binding number")?.or(resource.vulkan_binding);
        resource.vulkan_set =
            self.decorated_number(attributes, "set number")?.or(resource.vulkan_set);
        resource.inline = self.kept_attributes(attributes, span)?;
        Ok(resource)
    }

    fn choose_register(
        &mut self,
        resource: &mut ir::Resource,
        ty: Type<'a>,
        registers: &[Register],
    ) -> Result<()> {
        resource.space = self.options.default_space.filter(|_| !self.options.spirv);
        let Type::Resource(resource_type) = ty.innermost() else { return Ok(()) };
        let letter = class_letter(resource_type);
        let fits = |register: &&Register| {
            register.slot.is_none_or(|(class, _)| {
                class == letter || (class == 's' && resource_type.has_sampler)
            })
        };
        let Some(register) = registers.iter().find(fits).or(registers.first()) else {
            return Ok(());
        };
        if !fits(&register) {
            let message =
                format!("`{}` needs a `{letter}` register", self.describe(ty.innermost()));
            return fail(register.span, message);
        }
        resource.register = register.slot.map(|(_, number)| number);
        resource.space = register.space.or(resource.space.filter(|_| register.slot.is_none()));
        Ok(())
    }

    fn describe_elements(
        &mut self,
        resource: &mut ir::Resource,
        declared: &Declared<'a>,
    ) -> Result<()> {
        resource.globally_coherent |= declared.ty.has(Modifiers::GLOBALLY_COHERENT);
        if let Type::Resource(ty) = declared.ty.ty.innermost() {
            resource.row_major = declared.row_major && is_matrix(ty.element.innermost());
            resource.combined_sampler = ty.has_sampler;
            resource.rasterizer_ordered = ty.rasterizer_ordered;
            resource.attachment_index =
                self.vulkan_number(declared.attributes, "input_attachment_index")?;
            if resource.attachment_index.is_some()
                != matches!(ty.kind, ResourceKind::InputAttachment { .. })
            {
                let message = "`SubpassInput` and `[[vk::input_attachment_index]]` need each other";
                return fail(declared.name.span, message);
            }
            if ty.has_sampler && !self.options.spirv {
                return fail(
                    declared.name.span,
                    format!("`{}` needs `-spirv`", self.describe(Type::Resource(ty))),
                );
            }
            if resource.globally_coherent && !ty.writable {
                return fail(
                    declared.name.span,
                    "only a writable resource can be `globallycoherent`",
                );
            }
        }
        if declared.ty.has(Modifiers::UNORM) {
            resource.normalization = Some(Normalization::Unsigned);
        } else if declared.ty.has(Modifiers::SNORM) {
            resource.normalization = Some(Normalization::Signed);
        }
        if let Some(format) = attributes::find(declared.attributes, Some("vk"), "image_format") {
            resource.image_format = Some(attributes::string_argument(format)?.0.to_owned());
        }
        Ok(())
    }

    fn new_block(
        &mut self,
        name: &'a str,
        kind: ResourceKind,
        resource: ir::Resource,
    ) -> ConstantBlock {
        let contents = self.new_struct(name, resource.span);
        self.structs[contents.0].progress = Progress::Defined;
        self.program.resources.push((self.block_type(kind, Type::Struct(contents)), resource));
        ConstantBlock { contents, resource: self.program.resources.len() - 1 }
    }

    pub(super) fn constant_block(&mut self, block: &'a ast::ConstantBlock<'a>) -> Result<()> {
        let Name { text, span, .. } = block.name;
        if self.scope_kind() != ScopeKind::Namespace {
            return fail(span, "a constant buffer must be declared outside functions and structs");
        }
        self.check_attributes(block.attributes, Placement::Uniform)?;
        let kind = match unbound_block(block.attributes) {
            Some(kind) => kind,
            None if block.is_texture_buffer => ResourceKind::TextureBuffer,
            None => ResourceKind::ConstantBuffer,
        };
        let mut resource = self.bound_resource(text, block.attributes, span)?;
        let chosen =
            self.choose_register(&mut resource, self.block_type(kind, Type::Void), block.registers);
        self.recover(chosen);
        let inner = self.new_block(text, kind, resource);
        let outer = self.open_block.replace(inner);
        self.declarations(block.members);
        self.open_block = outer;
        let enclosed = self.program.resources.len() - 1 - inner.resource;
        self.program.resources[inner.resource].1.enclosed = enclosed;
        self.complete(Type::Struct(inner.contents), span)
    }

    /// Adds a member of the type `ty` to the open `cbuffer`, or else to `$Globals`.
    fn block_member(
        &mut self,
        name: &'a str,
        declared: &Declared<'a>,
        ty: Type<'a>,
    ) -> Result<Expression<'a>> {
        let span = declared.name.span;
        self.require_storable(ty, span)?;
        let block = self.open_block.or(self.default_block).unwrap_or_else(|| {
            let resource = ir::Resource::new("$Globals", ir::TypeId::VOID, span);
            let block = self.new_block("$Globals", ResourceKind::ConstantBuffer, resource);
            *self.default_block.insert(block)
        });
        let row = declared.annotations.registers.iter().find_map(|register| match register.slot {
            Some(('c', row @ ..4096)) if self.open_block.is_none() => Some(row * 16),
            _ => None,
        });
        let offset = declared.annotations.pack_offset.or(row);
        if let Some(offset) = offset.filter(|offset| offset % 16 != 0) {
            let fits = !is_matrix(ty)
                && ty.as_numeric().is_some()
                && offset % 16 + self.size_of(ty, span)? <= 16;
            if !fits {
                return fail(span, "at this `packoffset` the member would cross a 16-byte row");
            }
        }
        let member = Member { name, ty, offset, ..self.stored_member(declared)? };
        let index = self.push_member(block.contents, member);
        Ok(self.member(self.contents(self.resource(block.resource)), index))
    }

    /// Each resource becomes a global of its own, and the rest goes into a constant buffer.
    fn struct_with_resources(
        &mut self,
        name: &'a str,
        declared: &Declared<'a>,
    ) -> Result<Expression<'a>> {
        const MOST_SCALARS: u64 = limits::FLATTENED_SCALARS / 16;
        let (ty, span) = (declared.ty.ty, declared.name.span);
        self.require_storable(ty, span)?;
        if self.measure(ty).weight > MOST_SCALARS {
            return over_limit(span, "the size of a global struct with resources", MOST_SCALARS);
        }
        let data = self.without_resources(ty).map(|data| self.block_member(name, declared, data));
        let vulkan = self.bound_resource(name, declared.attributes, span)?;
        let (registers, first) = (declared.annotations.registers, self.program.resources.len());
        let space = self.options.default_space.filter(|_| registers.is_empty());
        let mut bindings = SharedBindings {
            registers: registers.to_vec(),
            vulkan: ir::Resource { space, ..vulkan },
        };
        let value = self.reassemble(name, declared, ty, data.transpose()?, &mut bindings)?;
        if let [(_, leader), followers @ ..] = &mut self.program.resources[first..] {
            let rest: u32 = followers.iter().map(|(_, follower)| follower.bindings_in_row).sum();
            leader.consecutive_bindings = leader.bindings_in_row + rest;
            followers.iter_mut().for_each(|(_, follower)| follower.consecutive_bindings = 0);
            // In Vulkan the first register counts for them all, whatever their classes.
            if let (true, Some(register)) = (self.options.spirv, registers.first()) {
                (leader.register, leader.space) = (register.slot.map(|it| it.1), register.space);
                leader.shift_class =
                    register.slot.and_then(|(letter, _)| RegisterClass::of_letter(letter));
            }
        }
        Ok(value)
    }

    /// Pairs each texture and sampler that have `[[vk::combinedImageSampler]]` and one binding.
    pub(super) fn combine_samplers(&mut self) -> Result<()> {
        let resources = &mut self.program.resources;
        let describe = |&index: &usize| {
            let (ty, resource) = &resources[index];
            let place = match resource.vulkan_binding {
                Some(binding) => Some((binding, resource.vulkan_set.unwrap_or(0))),
                None => resource.register.map(|number| (number, resource.space.unwrap_or(0))),
            };
            let Type::Resource(ty) = ty.innermost() else { unreachable!("it is a resource") };
            (index, place, ty)
        };
        let marked: Vec<_> =
            self.combined.iter().filter(|_| self.options.spirv).map(describe).collect();
        let is_sampler = |ty: &ResourceType| matches!(ty.kind, ResourceKind::Sampler { .. });
        for &(index, place, ty) in &marked {
            let resource = &mut resources[index].1;
            if !is_sampler(ty) && (ty.writable || !matches!(ty.kind, ResourceKind::Texture { .. }))
            {
                return fail(resource.span, "only read-only textures and samplers can be combined");
            }
            let partner = marked.iter().find(|other| {
                place.is_some() && other.1 == place && is_sampler(other.2) != is_sampler(ty)
            });
            let Some(&(partner, ..)) = partner else {
                let wanted = if is_sampler(ty) { "texture" } else { "sampler" };
                let message = format!(
                    "no {wanted} has `vk::combinedImageSampler` and the same stated binding"
                );
                return fail(resource.span, message);
            };
            match is_sampler(ty) {
                true => resource.sampler_of = Some(ir::ResourceId::from_u32(partner as u32)),
                false => resource.combined_sampler = true,
            }
        }
        Ok(())
    }

    /// The type that is left when resources are taken out, if anything is.
    fn without_resources(&mut self, ty: Type<'a>) -> Option<Type<'a>> {
        match ty {
            _ if !self.measure(ty).holds_resource => Some(ty),
            Type::Array(element, length) => self
                .without_resources(*element)
                .map(|element| Type::Array(self.keep(element), length)),
            Type::Struct(id) => {
                let rest =
                    self.new_struct(self.program.structs[id.0].name, self.structs[id.0].span);
                self.structs[rest.0].progress = Progress::Defined;
                for member in self.program.members(id).to_vec() {
                    if let Some(ty) = self.without_resources(member.ty) {
                        self.push_member(rest, Member { ty, ..member });
                    }
                }
                (!self.program.members(rest).is_empty()).then_some(Type::Struct(rest))
            }
            _ => None,
        }
    }

    /// A value of the type `ty`, from new resources and from `data`, which lacks them.
    fn reassemble(
        &mut self,
        name: &str,
        declared: &Declared<'a>,
        ty: Type<'a>,
        data: Option<Expression<'a>>,
        bindings: &mut SharedBindings,
    ) -> Result<Expression<'a>> {
        let span = bindings.vulkan.span;
        let mut parts = Vec::new();
        match (ty, ty.innermost(), data) {
            (_, _, Some(data)) if data.ty == ty => return Ok(data),
            (_, Type::Resource(resource_type), _)
                if !(self.options.spirv && self.options.flatten_resource_arrays)
                    || ty == ty.innermost() =>
            {
                let mut resource =
                    ir::Resource { name: name.to_owned(), ..bindings.vulkan.clone() };
                resource.bindings_in_row = self.measure(ty).leaves as u32;
                for register in &mut bindings.registers {
                    match &mut register.slot {
                        Some((class, _)) if *class != class_letter(resource_type) => continue,
                        Some((_, number)) => {
                            resource.register = Some(*number);
                            *number = number.saturating_add(self.measure(ty).leaves as u32);
                        }
                        None => {}
                    }
                    resource.space = register.space;
                }
                self.describe_elements(&mut resource, declared)?;
                return Ok(self.add_resource(ty, resource));
            }
            (Type::Array(element, length), ..) => {
                for index in 0..length.unwrap_or(0) {
                    let data = data.map(|data| self.index(data, self.uint(index, span)));
                    parts.push(self.reassemble(
                        &format!("{name}.{index}"),
                        declared,
                        *element,
                        data,
                        bindings,
                    )?);
                }
            }
            (Type::Struct(id), ..) => {
                let mut stored = 0..;
                for (member, index) in self.program.members(id).to_vec().into_iter().zip(0..) {
                    let data = data.filter(|_| self.without_resources(member.ty).is_some());
                    let data = data.and_then(|data| Some(self.member(data, stored.next()?)));
                    let field =
                        self.structs[id.0].fields.iter().find(|field| field.member == index);
                    let declared = field.map_or(*declared, |field| field.declared);
                    let name = format!("{name}.{}", member.name);
                    parts.push(self.reassemble(&name, &declared, member.ty, data, bindings)?);
                }
            }
            _ => {}
        }
        Ok(self.operation(Operation::Construct, &parts, ty, span))
    }
}
