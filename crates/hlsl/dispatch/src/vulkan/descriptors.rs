//! Matching a job's bindings to the variables of its modules, and the descriptor sets that result.

use std::collections::BTreeMap;

use ash::vk::{self, DescriptorType as Kind};

use super::memory::{Place, Resident, Usage};
use super::module::{Descriptor, Module, Slot, Variable};
use super::objects::{Layout, Objects};
use super::{Checked, Shader, formats, scene};
use crate::error::{Result, error, fail};
use crate::job::{Job, View};

/// What is bound at one slot.
struct Bound {
    name: String,
    descriptor: Descriptor,
    stages: vk::ShaderStageFlags,
    views: Vec<View>,
}

impl Bound {
    /// Lets another variable use this slot: an alias, or the other half of a combined sampler.
    fn merge(&mut self, other: Descriptor, views: &[View]) -> bool {
        let samples = |kind| {
            matches!(kind, Kind::SAMPLER | Kind::SAMPLED_IMAGE | Kind::COMBINED_IMAGE_SAMPLER)
        };
        let compatible = self.descriptor.kind == other.kind
            || samples(self.descriptor.kind) && samples(other.kind);
        if self.descriptor.kind != other.kind {
            self.descriptor.kind = Kind::COMBINED_IMAGE_SAMPLER;
            self.descriptor.image = self.descriptor.image.or(other.image);
        }
        compatible && self.views == views
    }
}

pub(super) struct Descriptors(BTreeMap<Slot, Bound>);

impl Descriptors {
    pub fn new(shaders: &[Shader], modules: &[Module], job: &Job) -> Result<Self> {
        let mut table = BTreeMap::new();
        for (stage, (shader, module)) in shaders.iter().zip(modules).enumerate() {
            for variable in &module.variables {
                let (name, descriptor) = (variable.name.clone(), variable.descriptor);
                let views = views_for(variable, shader, stage, job)?;
                let bound = table.entry(variable.slot).or_insert_with(|| Bound {
                    name,
                    descriptor,
                    stages: module.stage,
                    views: views.clone(),
                });
                if !bound.merge(descriptor, &views) {
                    return Err(shared_slot(&bound.name, variable));
                }
                bound.stages |= module.stage;
            }
        }
        Ok(Descriptors(table))
    }

    pub fn note_usage(&self, usages: &mut [Usage]) -> Result<()> {
        use vk::{BufferUsageFlags as Buffer, ImageUsageFlags as Image};
        for Bound { name, descriptor, views, .. } in self.0.values() {
            for memory in views.iter().filter_map(|view| view.memory) {
                let usage = &mut usages[memory];
                match descriptor.kind {
                    Kind::SAMPLER | Kind::ACCELERATION_STRUCTURE_KHR => continue,
                    Kind::INPUT_ATTACHMENT
                        if descriptor.image.is_some_and(|it| it.multisampled) =>
                    {
                        fail!("`{name}` is multisampled, and a draw has one sample for each pixel")
                    }
                    Kind::INPUT_ATTACHMENT => usage.image |= Image::INPUT_ATTACHMENT,
                    Kind::UNIFORM_BUFFER => usage.buffer |= Buffer::UNIFORM_BUFFER,
                    Kind::STORAGE_BUFFER => usage.buffer |= Buffer::STORAGE_BUFFER,
                    Kind::UNIFORM_TEXEL_BUFFER => usage.buffer |= Buffer::UNIFORM_TEXEL_BUFFER,
                    Kind::STORAGE_TEXEL_BUFFER => usage.buffer |= Buffer::STORAGE_TEXEL_BUFFER,
                    Kind::STORAGE_IMAGE => usage.image |= Image::STORAGE,
                    _ => usage.image |= Image::SAMPLED,
                }
                if usage.shape.is_some() && usage.shape != descriptor.image {
                    fail!("the data of `{name}` is also bound as another kind of resource");
                }
                usage.shape = descriptor.image;
                usage.integer = usage.integer.or(descriptor.integer);
                usage.written |= matches!(
                    descriptor.kind,
                    Kind::STORAGE_BUFFER | Kind::STORAGE_TEXEL_BUFFER | Kind::STORAGE_IMAGE
                );
            }
        }
        Ok(())
    }

    /// The memory of each input attachment, by its index.
    pub fn attachments(&self) -> BTreeMap<u32, usize> {
        let indexed = self
            .0
            .values()
            .filter_map(|bound| Some((bound.descriptor.attachment_index?..).zip(&bound.views)));
        indexed.flatten().filter_map(|(index, view)| Some((index, view.memory?))).collect()
    }

    pub fn create(
        &self,
        objects: &Objects,
        job: &Job,
        residents: &[Option<Resident>],
    ) -> Result<Layout> {
        let device = objects.device;
        let set_count = self.0.keys().map(|slot| u64::from(slot.set) + 1).max().unwrap_or(0);
        let limit = device.limits.max_bound_descriptor_sets;
        device.within("the number of descriptor sets", set_count, limit)?;
        let layouts: Vec<_> = (0..set_count as u32)
            .map(|set| self.set_layout(objects, set))
            .collect::<Result<_>>()?;
        let push_constants = [vk::PushConstantRange::default()
            .stage_flags(vk::ShaderStageFlags::ALL)
            .size(device.limits.max_push_constants_size)];
        let description = vk::PipelineLayoutCreateInfo::default()
            .set_layouts(&layouts)
            .push_constant_ranges(&push_constants);
        let pipeline = objects.make(
            "create a pipeline layout",
            &description,
            ash::Device::create_pipeline_layout,
            ash::Device::destroy_pipeline_layout,
        )?;
        let sets = if layouts.is_empty() { Vec::new() } else { self.allocate(objects, &layouts)? };
        for (slot, bound) in &self.0 {
            for (index, view) in bound.views.iter().enumerate() {
                let write = vk::WriteDescriptorSet::default()
                    .dst_set(sets[slot.set as usize])
                    .dst_binding(slot.binding)
                    .dst_array_element(index as u32)
                    .descriptor_type(bound.descriptor.kind);
                write_descriptor(objects, write, view, job, residents)?;
            }
        }
        Ok(Layout { pipeline, sets })
    }

    fn set_layout(&self, objects: &Objects, set: u32) -> Result<vk::DescriptorSetLayout> {
        let binding = |(slot, bound): (&Slot, &Bound)| {
            vk::DescriptorSetLayoutBinding::default()
                .binding(slot.binding)
                .descriptor_type(bound.descriptor.kind)
                .descriptor_count(bound.views.len() as u32)
                .stage_flags(bound.stages)
        };
        let bindings: Vec<_> =
            self.0.iter().filter(|(slot, _)| slot.set == set).map(binding).collect();
        objects.make(
            "create a descriptor set layout",
            &vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings),
            ash::Device::create_descriptor_set_layout,
            ash::Device::destroy_descriptor_set_layout,
        )
    }

    fn allocate(
        &self,
        objects: &Objects,
        layouts: &[vk::DescriptorSetLayout],
    ) -> Result<Vec<vk::DescriptorSet>> {
        let size = |bound: &Bound| vk::DescriptorPoolSize {
            ty: bound.descriptor.kind,
            descriptor_count: bound.views.len() as u32,
        };
        let sizes: Vec<_> = self.0.values().map(size).collect();
        let description = vk::DescriptorPoolCreateInfo::default()
            .max_sets(layouts.len() as u32)
            .pool_sizes(&sizes);
        let pool = objects.make(
            "create a descriptor pool",
            &description,
            ash::Device::create_descriptor_pool,
            ash::Device::destroy_descriptor_pool,
        )?;
        let request =
            vk::DescriptorSetAllocateInfo::default().descriptor_pool(pool).set_layouts(layouts);
        // SAFETY: the pool has room for exactly these sets, and frees them with itself.
        unsafe { objects.device.raw.allocate_descriptor_sets(&request) }
            .checked("allocate descriptor sets")
    }
}

fn shared_slot(earlier: &str, variable: &Variable) -> crate::Error {
    error!(
        "`{earlier}` and `{}` both have {}; give one a [[vk::binding]], or use -fvk-u-shift",
        variable.name, variable.slot
    )
}

/// What the job binds to a variable, which may be a resource or the counter of one.
fn views_for(variable: &Variable, shader: &Shader, stage: usize, job: &Job) -> Result<Vec<View>> {
    let Variable { name, slot, descriptor } = variable;
    let mut candidates = job.bindings.iter().filter(|it| it.stage == stage).filter_map(|binding| {
        let slots = shader.slots.get(binding.resource)?;
        let counter = |view: &View| View { memory: view.counter, ..View::default() };
        match () {
            _ if slots.resource == Some(*slot) => Some(binding.views.clone()),
            _ if slots.counter == Some(*slot) => Some(binding.views.iter().map(counter).collect()),
            _ => None,
        }
    });
    let mut views =
        candidates.next().ok_or_else(|| error!("nothing is bound to `{name}` ({slot})"))?;
    for other in candidates {
        // A texture and a sampler at one slot are one combined descriptor.
        let has_memory = |views: &[View]| views.iter().any(|view| view.memory.is_some());
        if has_memory(&views) != has_memory(&other) {
            let (textures, samplers) =
                if has_memory(&views) { (views, other) } else { (other, views) };
            let combine = |(texture, it): (View, &View)| View { sampler: it.sampler, ..texture };
            views = textures.into_iter().zip(samplers.iter().cycle()).map(combine).collect();
        } else if other != views {
            return Err(shared_slot("another resource", variable));
        }
    }
    let needed = descriptor.count.max(1) as usize;
    if views.len() < needed {
        fail!("`{name}` has {needed} elements, but {} are bound", views.len());
    }
    if descriptor.count != 0 {
        views.truncate(needed);
    }
    let samples = matches!(descriptor.kind, Kind::SAMPLER | Kind::COMBINED_IMAGE_SAMPLER);
    if samples && views.iter().any(|view| view.sampler.is_none()) {
        fail!("`{name}` ({slot}) needs a sampler");
    }
    if descriptor.kind != Kind::SAMPLER
        && views.iter().any(|view| view.memory.or(view.boxes).is_none())
    {
        fail!("`{name}` ({slot}) needs a buffer or a texture");
    }
    Ok(views)
}

fn write_descriptor(
    objects: &Objects,
    write: vk::WriteDescriptorSet,
    view: &View,
    job: &Job,
    residents: &[Option<Resident>],
) -> Result<()> {
    let is_scene = write.descriptor_type == Kind::ACCELERATION_STRUCTURE_KHR;
    let scenes = is_scene.then(|| scene::build(objects, view, job)).transpose()?;
    let mut scenes = vk::WriteDescriptorSetAccelerationStructureKHR::default()
        .acceleration_structures(scenes.as_slice());
    let mut images = [vk::DescriptorImageInfo::default().image_layout(vk::ImageLayout::GENERAL)];
    let mut buffers = [vk::DescriptorBufferInfo::default().range(vk::WHOLE_SIZE)];
    let mut texel_views = [vk::BufferView::null()];
    if let Some(sampler) = &view.sampler {
        images[0].sampler = objects.make(
            "create a sampler",
            &formats::sampler(sampler),
            ash::Device::create_sampler,
            ash::Device::destroy_sampler,
        )?;
    }
    match view.memory.and_then(|memory| residents[memory].as_ref()).map(|it| &it.place) {
        Some(Place::Image(image)) => images[0].image_view = image.view,
        Some(&Place::Buffer { buffer, texels }) => {
            buffers[0].buffer = buffer;
            texel_views[0] = texels;
        }
        None => {}
    }
    let write = match write.descriptor_type {
        Kind::UNIFORM_BUFFER | Kind::STORAGE_BUFFER => write.buffer_info(&buffers),
        Kind::UNIFORM_TEXEL_BUFFER | Kind::STORAGE_TEXEL_BUFFER => {
            write.texel_buffer_view(&texel_views)
        }
        _ if is_scene => write.descriptor_count(1).push_next(&mut scenes),
        _ => write.image_info(&images),
    };
    // SAFETY: each memory was made for the kinds of descriptor that refer to it.
    unsafe { objects.device.raw.update_descriptor_sets(&[write], &[]) };
    Ok(())
}
