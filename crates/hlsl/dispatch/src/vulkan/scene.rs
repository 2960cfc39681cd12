//! Acceleration structures: an opaque instance of triangles with hit group 0, and one of boxes with the next.

use ash::vk::{self, BufferUsageFlags as Use};

use super::Checked;
use super::commands::Commands;
use super::memory::addressed_buffer;
use super::objects::Objects;
use crate::error::Result;
use crate::job::{Job, View};

const CORNER_BYTES: usize = 12;
const IDENTITY: [f32; 12] = [1.0, 0.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 0.0, 1.0, 0.0];

type Geometry = vk::AccelerationStructureGeometryKHR<'static>;
type Data = vk::AccelerationStructureGeometryDataKHR<'static>;

struct Builder<'a> {
    objects: &'a Objects<'a>,
    functions: ash::khr::acceleration_structure::Device,
}

pub(super) fn build(
    objects: &Objects,
    view: &View,
    job: &Job,
) -> Result<vk::AccelerationStructureKHR> {
    let device = objects.device;
    let builder = Builder {
        objects,
        functions: ash::khr::acceleration_structure::Device::new(&device.instance.raw, &device.raw),
    };
    let mut parts = Vec::new();
    if let Some(bytes) = view.memory.map(|memory| &job.memories[memory].bytes) {
        let corners = bytes.len() / CORNER_BYTES;
        let triangles = vk::AccelerationStructureGeometryTrianglesDataKHR::default()
            .vertex_format(vk::Format::R32G32B32_SFLOAT)
            .vertex_data(builder.input(bytes)?)
            .vertex_stride(CORNER_BYTES as u64)
            .max_vertex(corners as u32 - 1)
            .index_type(vk::IndexType::NONE_KHR);
        parts.push(builder.structure(
            vk::GeometryTypeKHR::TRIANGLES,
            Data { triangles },
            corners / 3,
        )?);
    }
    if let Some(bytes) = view.boxes.map(|memory| &job.memories[memory].bytes) {
        let aabbs = vk::AccelerationStructureGeometryAabbsDataKHR::default()
            .data(builder.input(bytes)?)
            .stride(2 * CORNER_BYTES as u64);
        parts.push(builder.structure(
            vk::GeometryTypeKHR::AABBS,
            Data { aabbs },
            bytes.len() / CORNER_BYTES / 2,
        )?);
    }

    let mut records = Vec::new();
    for (&part, index) in parts.iter().zip(0u32..) {
        const ANY_MASK: u32 = 0xff << 24;
        let request =
            vk::AccelerationStructureDeviceAddressInfoKHR::default().acceleration_structure(part);
        // SAFETY: the structure has been built.
        let address =
            unsafe { builder.functions.get_acceleration_structure_device_address(&request) };
        // The transform, the id with the mask, the hit group with no flags, and the structure.
        let words = IDENTITY.map(f32::to_bits).into_iter().chain([index | ANY_MASK, index]);
        records.extend(words.flat_map(u32::to_ne_bytes).chain(address.to_ne_bytes()));
    }
    let instances =
        vk::AccelerationStructureGeometryInstancesDataKHR::default().data(builder.input(&records)?);
    builder.structure(vk::GeometryTypeKHR::INSTANCES, Data { instances }, parts.len())
}

impl Builder<'_> {
    fn input(&self, bytes: &[u8]) -> Result<vk::DeviceOrHostAddressConstKHR> {
        let (_, device_address) = addressed_buffer(
            self.objects,
            bytes,
            Use::ACCELERATION_STRUCTURE_BUILD_INPUT_READ_ONLY_KHR,
        )?;
        Ok(vk::DeviceOrHostAddressConstKHR { device_address })
    }

    /// Builds a structure from `count` shapes of one kind, and waits for it.
    fn structure(
        &self,
        kind: vk::GeometryTypeKHR,
        data: Data,
        count: usize,
    ) -> Result<vk::AccelerationStructureKHR> {
        let level = match kind {
            vk::GeometryTypeKHR::INSTANCES => vk::AccelerationStructureTypeKHR::TOP_LEVEL,
            _ => vk::AccelerationStructureTypeKHR::BOTTOM_LEVEL,
        };
        let geometries = [Geometry::default()
            .geometry_type(kind)
            .geometry(data)
            .flags(vk::GeometryFlagsKHR::OPAQUE)];
        let mut flags = vk::BuildAccelerationStructureFlagsKHR::empty();
        if self.objects.device.features.has_extension(ash::khr::ray_tracing_position_fetch::NAME) {
            flags |= vk::BuildAccelerationStructureFlagsKHR::ALLOW_DATA_ACCESS;
        }
        let work = vk::AccelerationStructureBuildGeometryInfoKHR::default()
            .flags(flags)
            .ty(level)
            .geometries(&geometries);
        let mut sizes = vk::AccelerationStructureBuildSizesInfoKHR::default();
        let on_device = vk::AccelerationStructureBuildTypeKHR::DEVICE;
        // SAFETY: there is one count for the one geometry.
        unsafe {
            self.functions.get_acceleration_structure_build_sizes(
                on_device,
                &work,
                &[count as u32],
                &mut sizes,
            )
        };
        let room =
            |size: u64, usage| addressed_buffer(self.objects, &vec![0; size as usize], usage);
        let (buffer, _) =
            room(sizes.acceleration_structure_size, Use::ACCELERATION_STRUCTURE_STORAGE_KHR)?;
        let (_, device_address) = room(sizes.build_scratch_size, Use::STORAGE_BUFFER)?;

        let description = vk::AccelerationStructureCreateInfoKHR::default()
            .buffer(buffer)
            .size(sizes.acceleration_structure_size)
            .ty(level);
        // SAFETY: the buffer has the size that the device asked for.
        let structure = unsafe { self.functions.create_acceleration_structure(&description, None) }
            .checked("create a scene")?;
        let functions = self.functions.clone();
        // SAFETY: this runs once, when the device is idle.
        self.objects
            .at_end(move |_| unsafe { functions.destroy_acceleration_structure(structure, None) });

        let work = [work
            .dst_acceleration_structure(structure)
            .scratch_data(vk::DeviceOrHostAddressKHR { device_address })];
        let range =
            [vk::AccelerationStructureBuildRangeInfoKHR::default().primitive_count(count as u32)];
        // SAFETY: the commands are being recorded, and each address is that of a live buffer of the right size.
        Commands::run_once(self.objects, |commands| unsafe {
            self.functions.cmd_build_acceleration_structures(commands, &work, &[&range])
        })?;
        Ok(structure)
    }
}
