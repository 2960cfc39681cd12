//! One shader as a stage of a pipeline, and the compute pipeline.

use ash::vk;
use warpline_shader_ir::WaveSize;

use super::module::Module;
use super::objects::Objects;
use super::{Checked, Device, Shader};
use crate::error::Result;
use crate::job::Specialization;

pub(super) struct Stage<'a> {
    module: &'a Module,
    raw: vk::ShaderModule,
    constants: Vec<vk::SpecializationMapEntry>,
    constant_bytes: Vec<u8>,
}

impl<'a> Stage<'a> {
    pub fn new<'s>(
        objects: &Objects,
        shader: &Shader,
        module: &'a Module,
        specializations: impl Iterator<Item = &'s Specialization>,
    ) -> Result<Self> {
        let raw = objects.make(
            "load the shader",
            &vk::ShaderModuleCreateInfo::default().code(&shader.words),
            ash::Device::create_shader_module,
            ash::Device::destroy_shader_module,
        )?;
        let mut stage = Stage { module, raw, constants: Vec::new(), constant_bytes: Vec::new() };
        for Specialization { id, bytes, .. } in specializations {
            let offset = stage.constant_bytes.len() as u32;
            let entry = vk::SpecializationMapEntry { constant_id: *id, offset, size: bytes.len() };
            stage.constants.push(entry);
            stage.constant_bytes.extend(bytes);
        }
        Ok(stage)
    }

    pub fn kind(&self) -> vk::ShaderStageFlags {
        self.module.stage
    }

    pub fn specialization(&self) -> vk::SpecializationInfo<'_> {
        vk::SpecializationInfo::default().map_entries(&self.constants).data(&self.constant_bytes)
    }

    pub fn description<'d>(
        &'d self,
        specialization: &'d vk::SpecializationInfo,
    ) -> vk::PipelineShaderStageCreateInfo<'d> {
        vk::PipelineShaderStageCreateInfo::default()
            .stage(self.module.stage)
            .module(self.raw)
            .name(&self.module.entry_point)
            .specialization_info(specialization)
    }

    pub fn compute_pipeline(
        &self,
        objects: &Objects,
        layout: vk::PipelineLayout,
        wave_size: Option<WaveSize>,
    ) -> Result<vk::Pipeline> {
        let device = objects.device;
        let specialization = self.specialization();
        let mut stage = self.description(&specialization);
        let mut required = vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo::default();
        if let Some(size) = wave_size {
            let usual = device.wave_width();
            let offered = device.wave_widths.clone().unwrap_or(usual..=usual);
            let mut widths =
                size.preferred.into_iter().chain([usual, size.least, *offered.start()]);
            let Some(width) = widths.find(|it| size.allows(*it) && offered.contains(it)) else {
                return Err(device.lacks(format_args!("waves of {size} lanes ([WaveSize])")));
            };
            if device.wave_widths.is_some() {
                required.required_subgroup_size = width;
                stage = stage.push_next(&mut required);
            }
        }
        let description = [vk::ComputePipelineCreateInfo::default().stage(stage).layout(layout)];
        let cache = vk::PipelineCache::null();
        // SAFETY: the layout was made from the variables of this module.
        let pipelines = unsafe { device.raw.create_compute_pipelines(cache, &description, None) };
        let pipelines = pipelines.map_err(|(_, cause)| cause).checked("compile the shader")?;
        Ok(objects.keep(pipelines[0], ash::Device::destroy_pipeline))
    }
}

pub(super) fn check_dispatch(device: &Device, module: &Module, groups: [u32; 3]) -> Result<()> {
    let limits = &device.limits;
    let size = module.group_size.unwrap_or([1; 3]);
    for (axis, name) in ["x", "y", "z"].into_iter().enumerate() {
        let limit = limits.max_compute_work_group_count[axis];
        device.within(&format!("the number of groups in {name}"), groups[axis].into(), limit)?;
        let limit = limits.max_compute_work_group_size[axis];
        device.within(&format!("the size of a group in {name}"), size[axis].into(), limit)?;
    }
    let limit = limits.max_compute_shared_memory_size;
    device.within("the size of groupshared memory in bytes", module.group_memory_bytes, limit)?;
    let threads = size.into_iter().map(u64::from).product();
    device.within("the size of a group", threads, limits.max_compute_work_group_invocations)
}
