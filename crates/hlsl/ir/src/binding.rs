//! Gives resources their Direct3D registers and Vulkan bindings, as DXC does.

use std::collections::BTreeSet;

use warpline_diagnostics::Diagnostic;

use crate::reflection::ReflectedResource;
use crate::{
    Module, Register, RegisterClass, Resource, ResourceKind, VulkanBinding, VulkanOptions,
};

fn stated_register(module: &Module, resource: &Resource) -> Option<Register> {
    let class = resource.resource_type(&module.types).register_class();
    Some(Register { class, number: resource.register?, space: resource.space.unwrap_or(0) })
}

/// Each class and space is counted by itself, and only used resources take registers.
pub(crate) fn assign_registers(
    module: &Module,
    reflected: &mut [ReflectedResource],
) -> Result<(), Diagnostic> {
    let mut resources: Vec<_> = module.resources.values().zip(reflected).collect();
    // DXC makes `$Globals` first, and each `tbuffer` a shader resource last of all.
    resources.sort_by_key(|(resource, reflected)| {
        (
            resource.register.is_none(),
            reflected.kind == ResourceKind::TextureBuffer,
            resource.name != "$Globals",
        )
    });
    let mut taken: Vec<(Register, u32, &Resource)> = Vec::new();
    for (resource, reflected) in resources {
        reflected.register = stated_register(module, resource);
        if !reflected.used
            || resource.from_heap
            || matches!(reflected.kind, ResourceKind::Payload(_))
        {
            continue;
        }
        let class = resource.resource_type(&module.types).register_class();
        let space = resource.space.unwrap_or(0);
        let last_from = |first: u32| {
            reflected.count.map_or(u32::MAX, |count| first.saturating_add(count.max(1) - 1))
        };
        let mut number = resource.register.unwrap_or(0);
        while let Some(&(_, last, owner)) = taken.iter().find(|(first, last, _)| {
            (first.class, first.space) == (class, space)
                && first.number <= last_from(number)
                && number <= *last
        }) {
            if resource.register.is_some() || last == u32::MAX {
                let message = match resource.register {
                    Some(_) => format!("the registers of `{}` are already taken", resource.name),
                    None => format!("no register is left for `{}`", resource.name),
                };
                return Err(Diagnostic::error(message)
                    .at(resource.span)
                    .label(owner.span, format!("`{}` holds them", owner.name))
                    .help("give one of them another register or space"));
            }
            number = last + 1;
        }
        let register = Register { class, number, space };
        taken.push((register, last_from(number), resource));
        reflected.register = Some(register);
    }
    Ok(())
}

/// Each set is counted in one sequence, in which an array takes one binding and so does an unused
/// resource. Stated bindings may alias.
pub(crate) fn assign_vulkan_bindings(
    module: &Module,
    options: &VulkanOptions,
    reflected: &mut [ReflectedResource],
) -> Result<(), Diagnostic> {
    let mut sets = DescriptorSets { options, taken: BTreeSet::new() };
    let mut resources: Vec<_> =
        module.resources.values().zip(&mut *reflected).enumerate().collect();
    resources.sort_by_key(|(index, (resource, _))| (index + resource.enclosed, resource.enclosed));
    let mut resources: Vec<_> = resources.into_iter().map(|(_, pair)| pair).collect();
    resources.retain(|(resource, reflected)| {
        let holds_only_resources =
            resource.enclosed > 0 && reflected.element.as_ref().is_some_and(|it| it.size == 0);
        reflected.kind.has_descriptor() && !holds_only_resources && resource.sampler_of.is_none()
    });
    for (resource, reflected) in &mut resources {
        reflected.register = stated_register(module, resource);
        if resource.consecutive_bindings > 0 {
            let stated = sets.stated(resource, reflected.register)?;
            reflected.binding = stated.map(|at| sets.take_run(at, resource.consecutive_bindings));
        }
        if let Some(binding) = resource.vulkan_counter_binding {
            let set = sets.set_of(resource);
            reflected.counter_binding = Some(sets.take_run(VulkanBinding { set, binding }, 1));
        }
    }
    let (mut heaps, mut declared): (Vec<_>, Vec<_>) =
        resources.into_iter().partition(|(resource, _)| resource.from_heap);
    options.heap_bindings.iter().flatten().for_each(|&stated| _ = sets.take_run(stated, 1));
    let mut next = VulkanBinding { set: 0, binding: 0 };
    for (resource, reflected) in &mut declared {
        let at = *reflected.binding.get_or_insert_with(|| match resource.consecutive_bindings {
            0 => next,
            count => {
                let set = sets.set_of(resource);
                let class = resource.resource_type(&module.types).register_class();
                let first =
                    if options.shift_implicit_bindings { sets.shift(class, set) } else { 0 };
                sets.take_free_run(set, first, count)
            }
        });
        let set = at.set;
        next = VulkanBinding { set, binding: at.binding.saturating_add(resource.bindings_in_row) };
        if reflected.kind == ResourceKind::AppendConsumeBuffer {
            reflected.counter_binding.get_or_insert_with(|| sets.take_free_run(set, 0, 1));
        }
    }
    // A `RWStructuredBuffer` has a counter only if it uses one, and these come after the rest.
    for (resource, reflected) in declared.into_iter().filter(|(_, buffer)| buffer.has_counter) {
        reflected
            .counter_binding
            .get_or_insert_with(|| sets.take_free_run(sets.set_of(resource), 0, 1));
    }
    // Every view of one heap shares that heap's binding, unless a host has given it its own.
    heaps.retain_mut(|(resource, view)| {
        let own = |binding| VulkanBinding { set: resource.vulkan_set.unwrap_or(0), binding };
        view.binding = resource.vulkan_binding.map(own);
        view.counter_binding =
            resource.vulkan_counter_binding.filter(|_| view.has_counter).map(own);
        view.binding.is_none()
    });
    let [mut resource_heap, mut sampler_heap, mut counter_heap] = options.heap_bindings;
    let is_sampler = |view: &ReflectedResource| matches!(view.kind, ResourceKind::Sampler { .. });
    heaps.sort_by_key(|(_, view)| is_sampler(view));
    let mut next = || sets.take_free_run(options.default_set, 0, 1);
    for (_, view) in &mut heaps {
        let heap = if is_sampler(view) { &mut sampler_heap } else { &mut resource_heap };
        view.binding = Some(*heap.get_or_insert_with(&mut next));
    }
    for (_, view) in heaps.into_iter().filter(|(_, view)| view.has_counter) {
        view.counter_binding = Some(*counter_heap.get_or_insert_with(&mut next));
    }
    for (id, resource) in &module.resources {
        if let Some(texture) = resource.sampler_of {
            reflected[id.as_u32() as usize].binding = reflected[texture.as_u32() as usize].binding;
        }
    }
    Ok(())
}

struct DescriptorSets<'a> {
    options: &'a VulkanOptions,
    taken: BTreeSet<(u32, u32)>,
}

impl DescriptorSets<'_> {
    fn set_of(&self, resource: &Resource) -> u32 {
        let stated =
            if resource.vulkan_binding.is_some() { resource.vulkan_set } else { resource.space };
        stated.unwrap_or(self.options.default_set)
    }

    fn shift(&self, class: RegisterClass, space: u32) -> u32 {
        let mut shifts = self.options.shifts.iter().rev();
        shifts
            .find(|shift| shift.class == class && shift.space.is_none_or(|only| only == space))
            .map_or(0, |shift| shift.amount)
    }

    /// The binding that the source or a flag chooses, if any.
    fn stated(
        &self,
        resource: &Resource,
        register: Option<Register>,
    ) -> Result<Option<VulkanBinding>, Diagnostic> {
        let set = self.set_of(resource);
        if resource.name == "$Globals" || resource.from_heap {
            return Ok(self.options.globals_binding.filter(|_| !resource.from_heap));
        }
        if !self.options.register_bindings.is_empty() {
            let mut pairs = self.options.register_bindings.iter();
            let pair = pairs.find(|(stated, _)| Some(*stated) == register).ok_or_else(|| {
                Diagnostic::error(format!("no -fvk-bind-register covers `{}`", resource.name))
                    .at(resource.span)
                    .note("once that flag is given, every resource needs a register and a flag")
            })?;
            return Ok(Some(pair.1));
        }
        let shift = |at: Register| self.shift(resource.shift_class.unwrap_or(at.class), set);
        let shifted = register.map(|at| at.number.wrapping_add(shift(at)));
        Ok(resource.vulkan_binding.or(shifted).map(|binding| VulkanBinding { set, binding }))
    }

    fn take_run(&mut self, first: VulkanBinding, count: u32) -> VulkanBinding {
        self.taken.extend((0..count).map(|step| (first.set, first.binding.saturating_add(step))));
        first
    }

    /// Takes the first `count` free bindings in a row, from `first` on.
    fn take_free_run(&mut self, set: u32, mut first: u32, count: u32) -> VulkanBinding {
        for &(_, taken) in self.taken.range((set, first)..=(set, u32::MAX)) {
            if taken - first >= count {
                break;
            }
            first = taken.saturating_add(1);
        }
        self.take_run(VulkanBinding { set, binding: first }, count)
    }
}
