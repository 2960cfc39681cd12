//! The pipeline of ray-tracing shaders, and the table through which rays find them.

use ash::vk::{self, RayTracingShaderGroupTypeKHR as GroupKind, ShaderStageFlags as Stages};

use super::Checked;
use super::memory::addressed_buffer;
use super::objects::Objects;
use super::stage::Stage;
use crate::error::{Result, fail};

pub(super) struct RayPass {
    pub pipeline: vk::Pipeline,
    functions: ash::khr::ray_tracing_pipeline::Device,
    /// For the generation shader, the miss shaders, the hit groups and the callable shaders.
    tables: Vec<vk::StridedDeviceAddressRegionKHR>,
    size: [u32; 3],
}

fn group(stages: &[Stage], members: &[usize]) -> vk::RayTracingShaderGroupCreateInfoKHR<'static> {
    let find = |kinds: Stages| {
        members
            .iter()
            .find(|&&it| kinds.contains(stages[it].kind()))
            .map_or(vk::SHADER_UNUSED_KHR, |&it| it as u32)
    };
    let (general, intersection) = (
        find(Stages::RAYGEN_KHR | Stages::MISS_KHR | Stages::CALLABLE_KHR),
        find(Stages::INTERSECTION_KHR),
    );
    let kind = match (general, intersection) {
        (vk::SHADER_UNUSED_KHR, vk::SHADER_UNUSED_KHR) => GroupKind::TRIANGLES_HIT_GROUP,
        (vk::SHADER_UNUSED_KHR, _) => GroupKind::PROCEDURAL_HIT_GROUP,
        _ => GroupKind::GENERAL,
    };
    vk::RayTracingShaderGroupCreateInfoKHR::default()
        .ty(kind)
        .general_shader(general)
        .closest_hit_shader(find(Stages::CLOSEST_HIT_KHR))
        .any_hit_shader(find(Stages::ANY_HIT_KHR))
        .intersection_shader(intersection)
}

/// The data of a record, which the shaders of its group share.
fn shared_data<'a>(members: &[usize], data: &'a [(usize, Vec<u8>)]) -> Result<&'a [u8]> {
    let mut views =
        data.iter().filter(|(stage, _)| members.contains(stage)).map(|(_, bytes)| &bytes[..]);
    let longest = views.clone().max_by_key(|bytes| bytes.len()).unwrap_or_default();
    if !views.all(|bytes| longest.starts_with(bytes)) {
        fail!("the shaders of a hit group have one record, but are given different data for it");
    }
    Ok(longest)
}

impl RayPass {
    pub fn new(
        objects: &Objects,
        stages: &[Stage],
        layout: vk::PipelineLayout,
        size: [u32; 3],
        hit_groups: &[Vec<usize>],
        data: &[(usize, Vec<u8>)],
    ) -> Result<RayPass> {
        /// A record of zeros does nothing. These follow each table, for the rays that name no shader of it.
        const SPARE_RECORDS: usize = 16;
        let device = objects.device;
        let functions =
            ash::khr::ray_tracing_pipeline::Device::new(&device.instance.raw, &device.raw);
        let mut limits = vk::PhysicalDeviceRayTracingPipelinePropertiesKHR::default();
        let mut chain = vk::PhysicalDeviceProperties2::default().push_next(&mut limits);
        // SAFETY: the device has the extension, since it has accepted the modules.
        unsafe { device.instance.raw.get_physical_device_properties2(device.physical, &mut chain) };
        device.within(
            "the number of rays",
            size.into_iter().map(u64::from).fold(1, u64::saturating_mul),
            limits.max_ray_dispatch_invocation_count,
        )?;

        let alone = |kind| {
            Vec::from_iter(
                (0..stages.len()).filter(|&it| stages[it].kind() == kind).map(|it| vec![it]),
            )
        };
        let lists = [
            alone(Stages::RAYGEN_KHR),
            alone(Stages::MISS_KHR),
            hit_groups.to_vec(),
            alone(Stages::CALLABLE_KHR),
        ];
        if lists[0].len() != 1 {
            fail!("rays need one ray-generation shader");
        }
        let groups: Vec<_> = lists.iter().flatten().map(|members| group(stages, members)).collect();
        let specializations: Vec<_> = stages.iter().map(Stage::specialization).collect();
        let stages: Vec<_> =
            stages.iter().zip(&specializations).map(|(stage, it)| stage.description(it)).collect();
        let description = [vk::RayTracingPipelineCreateInfoKHR::default()
            .stages(&stages)
            .groups(&groups)
            .max_pipeline_ray_recursion_depth(limits.max_ray_recursion_depth)
            .layout(layout)];
        // SAFETY: the layout was made from the variables of these stages.
        let pipelines = unsafe {
            functions.create_ray_tracing_pipelines(
                vk::DeferredOperationKHR::null(),
                vk::PipelineCache::null(),
                &description,
                None,
            )
        };
        let pipeline = objects.keep(
            pipelines.map_err(|(_, cause)| cause).checked("compile the shaders")?[0],
            ash::Device::destroy_pipeline,
        );

        let handle_bytes = limits.shader_group_handle_size as usize;
        // SAFETY: the pipeline has this many groups.
        let handles = unsafe {
            functions.get_ray_tracing_shader_group_handles(
                pipeline,
                0,
                groups.len() as u32,
                groups.len() * handle_bytes,
            )
        }
        .checked("name the shaders")?;
        let (mut handles, mut tables) = (handles.chunks(handle_bytes), Vec::new());
        let longest = data.iter().map(|(_, bytes)| bytes.len()).max().unwrap_or(0);
        let stride = (handle_bytes + longest)
            .next_multiple_of(limits.shader_group_handle_alignment as usize);
        device.within(
            "the size of a shader record",
            stride as u64,
            limits.max_shader_group_stride,
        )?;
        for list in &lists {
            let mut records =
                vec![0; stride * (list.len() + if tables.is_empty() { 0 } else { SPARE_RECORDS })];
            for ((members, record), handle) in
                list.iter().zip(records.chunks_mut(stride)).zip(&mut handles)
            {
                let bytes = [handle, shared_data(members, data)?].concat();
                record[..bytes.len()].copy_from_slice(&bytes);
            }
            let (_, device_address) = addressed_buffer(
                objects,
                &records,
                vk::BufferUsageFlags::SHADER_BINDING_TABLE_KHR,
            )?;
            tables.push(vk::StridedDeviceAddressRegionKHR {
                device_address,
                stride: stride as u64,
                size: records.len() as u64,
            });
        }
        Ok(RayPass { pipeline, functions, tables, size })
    }

    /// # Safety
    /// `commands` must be recording, with this pipeline and its descriptors bound.
    pub unsafe fn record(&self, commands: vk::CommandBuffer) {
        let ([x, y, z], tables) = (self.size, &self.tables);
        // SAFETY: the tables hold the handles of this pipeline.
        unsafe {
            self.functions
                .cmd_trace_rays(commands, &tables[0], &tables[1], &tables[2], &tables[3], x, y, z)
        }
    }
}
