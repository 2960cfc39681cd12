//! Choosing and opening a Vulkan device.

use std::ops::RangeInclusive;

use ash::vk;
use spirv::Capability;

use super::Checked;
use super::features::Features;
use super::instance::{Instance, Layers, NO_DEVICE};
use crate::error::{Result, error, fail};

#[derive(Clone, Debug, Default)]
pub struct DeviceOptions {
    /// Part of the name of the device to take. Otherwise a GPU is preferred to a CPU.
    pub name: Option<String>,
    /// Loads the validation layers, and fails any run in which they report an error.
    pub validate: bool,
}

pub struct Device {
    pub(super) raw: ash::Device,
    pub(super) queue: vk::Queue,
    pub(super) queue_family: u32,
    pub(super) queue_properties: vk::QueueFamilyProperties,
    pub(super) features: Features,
    pub(super) limits: vk::PhysicalDeviceLimits,
    pub(super) memory: vk::PhysicalDeviceMemoryProperties,
    /// The wave widths that a compute shader may ask for.
    pub(super) wave_widths: Option<RangeInclusive<u32>>,
    pub(super) physical: vk::PhysicalDevice,
    pub(super) instance: Instance,
    name: String,
    wave_width: u32,
}

// SAFETY: Vulkan's handles belong to no thread, and the pointers in `features` are only followed
// after `Features::chain` has set them anew.
unsafe impl Send for Device {}

impl Device {
    pub fn open(options: &DeviceOptions) -> Result<Device> {
        Self::open_with(options.name.as_deref(), options.validate.then_some(Layers::Validating))
    }

    /// The same device again, under layers that carry out `printf`.
    pub(super) fn for_printing(&self) -> Result<Device> {
        Self::open_with(Some(&self.name), Some(Layers::Printing))
            .map_err(|cause| cause.about("the shader's `printf`"))
    }

    fn open_with(wanted: Option<&str>, layers: Option<Layers>) -> Result<Device> {
        let instance = Instance::new(layers)?;
        let (physical, properties) = choose(&instance, wanted)?;
        let name = name_of(&properties);
        let minor_version =
            vk::api_version_minor(properties.api_version).min(instance.minor_version);
        if minor_version == 0 {
            fail!("the Vulkan device `{name}` lacks Vulkan 1.1");
        }
        let mut subgroup = vk::PhysicalDeviceSubgroupProperties::default();
        let mut widths = vk::PhysicalDeviceSubgroupSizeControlProperties::default();
        let mut chain = vk::PhysicalDeviceProperties2::default().push_next(&mut subgroup);
        if minor_version >= 3 {
            chain = chain.push_next(&mut widths);
        }
        // SAFETY: `physical` belongs to the instance and knows the chained structures.
        let (offered, families, memory) = unsafe {
            instance.raw.get_physical_device_properties2(physical, &mut chain);
            (
                instance.raw.enumerate_device_extension_properties(physical),
                instance.raw.get_physical_device_queue_family_properties(physical),
                instance.raw.get_physical_device_memory_properties(physical),
            )
        };
        let family_with = |flags| families.iter().position(|it| it.queue_flags.contains(flags));
        let family = family_with(vk::QueueFlags::COMPUTE | vk::QueueFlags::GRAPHICS)
            .or_else(|| family_with(vk::QueueFlags::COMPUTE))
            .ok_or_else(|| error!("the Vulkan device `{name}` lacks a compute queue"))?;
        let mut features = Features::new(minor_version, &offered.checked("list extensions")?);
        features.subgroup_operations = subgroup.supported_operations;
        let raw = create(&instance, physical, family as u32, &mut features)?;
        let chooses_width =
            widths.required_subgroup_size_stages.contains(vk::ShaderStageFlags::COMPUTE);
        Ok(Device {
            // SAFETY: the device was made with one queue of this family.
            queue: unsafe { raw.get_device_queue(family as u32, 0) },
            raw,
            queue_family: family as u32,
            queue_properties: families[family],
            features,
            limits: properties.limits,
            memory,
            wave_widths: chooses_width
                .then_some(widths.min_subgroup_size..=widths.max_subgroup_size),
            physical,
            instance,
            name,
            wave_width: subgroup.subgroup_size,
        })
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// The number of lanes in a wave, unless a shader asks for another.
    pub fn wave_width(&self) -> u32 {
        self.wave_width
    }

    /// The newest Vulkan 1.x that can be used, up to 1.3.
    pub fn minor_version(&self) -> u32 {
        self.features.minor_version
    }

    pub fn has_extension(&self, name: &str) -> bool {
        self.features.extensions.iter().any(|extension| extension.as_bytes() == name.as_bytes())
    }

    pub fn has_capability(&self, capability: Capability) -> bool {
        self.features.feature_for(capability).is_none_or(|(_, present)| present)
    }

    pub(super) fn has_addresses(&self) -> bool {
        self.has_capability(Capability::PhysicalStorageBufferAddresses)
    }

    pub(super) fn format_properties(&self, format: vk::Format) -> vk::FormatProperties {
        // SAFETY: `physical` belongs to the instance.
        unsafe { self.instance.raw.get_physical_device_format_properties(self.physical, format) }
    }

    pub(super) fn lacks(&self, what: impl std::fmt::Display) -> crate::Error {
        error!("the Vulkan device `{}` lacks {what}", self.name)
    }

    /// Fails, naming the limit, if `needed` is over it.
    pub(super) fn within(&self, what: &str, needed: u64, limit: u32) -> Result<()> {
        if needed > limit.into() {
            fail!("{what} is {needed}, but the Vulkan device `{}` allows {limit}", self.name);
        }
        Ok(())
    }
}

impl Drop for Device {
    fn drop(&mut self) {
        // SAFETY: each run waits for its work and destroys its objects before it returns.
        unsafe { self.raw.destroy_device(None) }
    }
}

fn name_of(properties: &vk::PhysicalDeviceProperties) -> String {
    properties.device_name_as_c_str().unwrap_or_default().to_string_lossy().into_owned()
}

fn choose(
    instance: &Instance,
    wanted: Option<&str>,
) -> Result<(vk::PhysicalDevice, vk::PhysicalDeviceProperties)> {
    // SAFETY: the instance is alive, and the devices are its own.
    let mut devices: Vec<_> = unsafe {
        let handles = instance.raw.enumerate_physical_devices().unwrap_or_default();
        handles.iter().map(|&it| (it, instance.raw.get_physical_device_properties(it))).collect()
    };
    if devices.is_empty() {
        fail!("{NO_DEVICE}");
    }
    devices.sort_by_key(|(_, properties)| match properties.device_type {
        vk::PhysicalDeviceType::DISCRETE_GPU => 0,
        vk::PhysicalDeviceType::CPU => 2,
        _ => 1,
    });
    let names: Vec<String> = devices.iter().map(|(_, properties)| name_of(properties)).collect();
    let wanted = wanted.unwrap_or_default();
    match names.iter().position(|name| name.to_lowercase().contains(&wanted.to_lowercase())) {
        Some(index) => Ok(devices[index]),
        None => fail!("no Vulkan device has `{wanted}` in its name; found: {}", names.join("; ")),
    }
}

fn create(
    instance: &Instance,
    physical: vk::PhysicalDevice,
    family: u32,
    features: &mut Features,
) -> Result<ash::Device> {
    let extensions: Vec<_> = features.extensions.iter().map(|name| name.as_ptr()).collect();
    let queues =
        [vk::DeviceQueueCreateInfo::default().queue_family_index(family).queue_priorities(&[1.0])];
    let mut chain = features.chain();
    // SAFETY: the chain holds only structures that the device knows.
    unsafe { instance.raw.get_physical_device_features2(physical, &mut chain) };
    let core = chain.features;
    let description = vk::DeviceCreateInfo::default()
        .queue_create_infos(&queues)
        .enabled_extension_names(&extensions)
        .push_next(&mut chain);
    // SAFETY: the description points at locals, and enables only what the device reported.
    let device = unsafe { instance.raw.create_device(physical, &description, None) };
    features.core = core;
    device.checked("open the device")
}
