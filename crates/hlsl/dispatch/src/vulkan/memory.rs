//! A job's memories on the device, as buffers and images, and the copies to and from them.

use ash::vk::{self, MemoryPropertyFlags as Properties};
use spirv::Dim;

use super::module::ImageShape;
use super::objects::Objects;
use super::{Checked, formats};
use crate::error::{Result, error, fail};
use crate::job::{Extent, Memory, Texel};
use crate::number::{Class, Number};

const ON_DEVICE: [Properties; 2] = [Properties::DEVICE_LOCAL, Properties::empty()];

/// How a run uses one memory.
#[derive(Clone, Copy, Default)]
pub(super) struct Usage {
    pub buffer: vk::BufferUsageFlags,
    pub image: vk::ImageUsageFlags,
    pub shape: Option<ImageShape>,
    pub integer: Option<Number>,
    pub written: bool,
    /// Whether a sampled texture is to be a sparse one, all of it mapped.
    pub is_sparse: bool,
}

impl Usage {
    /// Vulkan wants integers in a format of the shader's own type. The same bytes serve for the
    /// other signedness, and for a 64-bit number that the shader reads as two words.
    fn texel(self, given: Texel) -> Texel {
        match self.integer {
            Some(number)
                if (given.number.class != Class::Float || given.number.bytes == 8)
                    && given.number.bytes >= number.bytes =>
            {
                Texel::new(number, given.bytes() / number.bytes)
            }
            _ => given,
        }
    }
}

/// One memory on the device, with a buffer that the host can reach. Images stay in the general layout.
pub(super) struct Resident {
    pub place: Place,
    pub written: bool,
    staging: vk::Buffer,
    mapped: *mut u8,
    size: usize,
}

pub(super) enum Place {
    Buffer { buffer: vk::Buffer, texels: vk::BufferView },
    Image(Image),
}

pub(super) struct Image {
    pub view: vk::ImageView,
    pub format: vk::Format,
    pub extent: Extent,
    raw: vk::Image,
    range: vk::ImageSubresourceRange,
    texel: Texel,
    /// Nothing can be copied to or from such an image, so it starts as zeros and is not read back.
    is_multisampled: bool,
}

impl Resident {
    pub fn new(objects: &Objects, memory: &Memory, usage: Usage) -> Result<Resident> {
        let texel = usage.texel(memory.texel);
        let (place, size) = match usage.shape {
            Some(_) if !usage.buffer.is_empty() => fail!("it is both a buffer and a texture"),
            Some(shape) if shape.multisampled && memory.bytes.iter().any(|&byte| byte != 0) => {
                fail!("a multisampled texture can only start as zeros")
            }
            Some(shape) => {
                let extent = memory.texture_extent()?;
                let is_sparse =
                    usage.is_sparse && usage.image.contains(vk::ImageUsageFlags::SAMPLED);
                let image = Image::new(objects, extent, texel, shape, usage.image, is_sparse)?;
                (Place::Image(image), memory.bytes.len())
            }
            None => {
                // Constant buffers are read in rows of 16 bytes, and no buffer may be empty.
                let constant = usage.buffer.contains(vk::BufferUsageFlags::UNIFORM_BUFFER);
                let size =
                    memory.bytes.len().max(1).next_multiple_of(if constant { 16 } else { 4 });
                (device_buffer(objects, memory, texel, size, usage.buffer)?, size)
            }
        };
        let reachable = Properties::HOST_VISIBLE | Properties::HOST_COHERENT;
        let choices = [reachable | Properties::HOST_CACHED, reachable];
        let (staging, allocation) = buffer(objects, size, vk::BufferUsageFlags::empty(), choices)?;
        let flags = vk::MemoryMapFlags::empty();
        // SAFETY: the allocation is host-visible and not yet mapped.
        let mapped = unsafe { objects.device.raw.map_memory(allocation, 0, vk::WHOLE_SIZE, flags) };
        let mapped = mapped.checked("map memory")?.cast();
        Ok(Resident { place, written: usage.written, staging, mapped, size })
    }

    /// The bytes that the next upload sends, or that the last download brought.
    ///
    /// # Safety
    /// The device must be idle, and the objects of this memory alive.
    pub unsafe fn staged(&mut self) -> &mut [u8] {
        // SAFETY: the mapping covers `size` bytes, and the caller rules out other access.
        unsafe { std::slice::from_raw_parts_mut(self.mapped, self.size) }
    }

    /// # Safety
    /// `commands` must be recording, outside a render pass.
    pub unsafe fn record_upload(&self, device: &ash::Device, commands: vk::CommandBuffer) {
        let whole = [vk::BufferCopy::default().size(self.size as u64)];
        // SAFETY: the regions lie within both sides of the copy.
        unsafe {
            match &self.place {
                Place::Buffer { buffer, .. } => {
                    device.cmd_copy_buffer(commands, self.staging, *buffer, &whole);
                }
                Place::Image(image) => {
                    let start = vk::ImageMemoryBarrier::default()
                        .image(image.raw)
                        .subresource_range(image.range)
                        .new_layout(vk::ImageLayout::GENERAL)
                        .dst_access_mask(vk::AccessFlags::TRANSFER_WRITE);
                    let stage = vk::PipelineStageFlags::TRANSFER;
                    let flags = vk::DependencyFlags::empty();
                    device.cmd_pipeline_barrier(commands, stage, stage, flags, &[], &[], &[start]);
                    let (layout, levels) = (vk::ImageLayout::GENERAL, image.levels());
                    if image.is_multisampled {
                        return device.cmd_clear_color_image(
                            commands,
                            image.raw,
                            layout,
                            &Default::default(),
                            &[image.range],
                        );
                    }
                    device.cmd_copy_buffer_to_image(
                        commands,
                        self.staging,
                        image.raw,
                        layout,
                        &levels,
                    );
                }
            }
        }
    }

    /// # Safety
    /// `commands` must be recording, outside a render pass.
    pub unsafe fn record_download(&self, device: &ash::Device, commands: vk::CommandBuffer) {
        let whole = [vk::BufferCopy::default().size(self.size as u64)];
        // SAFETY: the regions lie within both sides of the copy.
        unsafe {
            match &self.place {
                Place::Buffer { buffer, .. } => {
                    device.cmd_copy_buffer(commands, *buffer, self.staging, &whole);
                }
                Place::Image(image) if image.is_multisampled => {}
                Place::Image(image) => {
                    let (layout, levels) = (vk::ImageLayout::GENERAL, image.levels());
                    device.cmd_copy_image_to_buffer(
                        commands,
                        image.raw,
                        layout,
                        self.staging,
                        &levels,
                    );
                }
            }
        }
    }
}

fn buffer(
    objects: &Objects,
    size: usize,
    usage: vk::BufferUsageFlags,
    choices: [Properties; 2],
) -> Result<(vk::Buffer, vk::DeviceMemory)> {
    let copies = vk::BufferUsageFlags::TRANSFER_SRC | vk::BufferUsageFlags::TRANSFER_DST;
    let description = vk::BufferCreateInfo::default().size(size as u64).usage(usage | copies);
    let buffer = objects.make(
        "create a buffer",
        &description,
        ash::Device::create_buffer,
        ash::Device::destroy_buffer,
    )?;
    let device = &objects.device.raw;
    // SAFETY: the buffer is new, and the allocation is made to its requirements.
    unsafe {
        let allocation =
            objects.allocate(device.get_buffer_memory_requirements(buffer), choices)?;
        device.bind_buffer_memory(buffer, allocation, 0).checked("bind memory")?;
        Ok((buffer, allocation))
    }
}

/// The address of a buffer that was made to have one.
pub(super) fn address_of(objects: &Objects, buffer: vk::Buffer) -> vk::DeviceAddress {
    // SAFETY: the buffer is one of these objects, and has its memory.
    unsafe {
        objects
            .device
            .raw
            .get_buffer_device_address(&vk::BufferDeviceAddressInfo::default().buffer(buffer))
    }
}

/// A buffer that holds `bytes` at an address that suits any use, which it gives too.
pub(super) fn addressed_buffer(
    objects: &Objects,
    bytes: &[u8],
    usage: vk::BufferUsageFlags,
) -> Result<(vk::Buffer, vk::DeviceAddress)> {
    const ALIGNMENT: u64 = 256;
    let reachable = [Properties::HOST_VISIBLE | Properties::HOST_COHERENT; 2];
    let usage = usage | vk::BufferUsageFlags::SHADER_DEVICE_ADDRESS;
    let (buffer, allocation) = buffer(objects, bytes.len() + ALIGNMENT as usize, usage, reachable)?;
    let start = address_of(objects, buffer);
    let address = start.next_multiple_of(ALIGNMENT);
    // SAFETY: the allocation is host-visible and unmapped, and has room for the bytes after the padding.
    unsafe {
        let mapped = objects.device.raw.map_memory(
            allocation,
            0,
            vk::WHOLE_SIZE,
            vk::MemoryMapFlags::empty(),
        );
        let target = mapped.checked("map memory")?.cast::<u8>().add((address - start) as usize);
        target.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
    }
    Ok((buffer, address))
}

fn device_buffer(
    objects: &Objects,
    memory: &Memory,
    texel: Texel,
    size: usize,
    usage: vk::BufferUsageFlags,
) -> Result<Place> {
    use vk::{BufferUsageFlags as Use, FormatFeatureFlags as Feature};
    let device = objects.device;
    if usage.contains(Use::UNIFORM_BUFFER) {
        device.within("its size in bytes", size as u64, device.limits.max_uniform_buffer_range)?;
    }
    if usage.contains(Use::STORAGE_BUFFER) {
        device.within("its size in bytes", size as u64, device.limits.max_storage_buffer_range)?;
    }
    let (buffer, _) = buffer(objects, size, usage, ON_DEVICE)?;
    if !usage.intersects(Use::UNIFORM_TEXEL_BUFFER | Use::STORAGE_TEXEL_BUFFER) {
        return Ok(Place::Buffer { buffer, texels: vk::BufferView::null() });
    }
    let format = formats::format(texel)?;
    let feature = match usage.contains(Use::STORAGE_TEXEL_BUFFER) {
        true => Feature::STORAGE_TEXEL_BUFFER,
        false => Feature::UNIFORM_TEXEL_BUFFER,
    };
    if !device.format_properties(format).buffer_features.contains(feature) {
        let Texel { number, channels, .. } = texel;
        return Err(device.lacks(format_args!("such typed buffers of {channels} x {number}")));
    }
    let count = (memory.bytes.len() / texel.bytes()) as u64;
    if count == 0 {
        fail!("a typed buffer needs at least one whole element");
    }
    device.within("its length", count, device.limits.max_texel_buffer_elements)?;
    let description = vk::BufferViewCreateInfo::default()
        .buffer(buffer)
        .format(format)
        .range(count * texel.bytes() as u64);
    let texels = objects.make(
        "create a typed buffer",
        &description,
        ash::Device::create_buffer_view,
        ash::Device::destroy_buffer_view,
    )?;
    Ok(Place::Buffer { buffer, texels })
}

impl Image {
    pub fn new(
        objects: &Objects,
        extent: Extent,
        texel: Texel,
        shape: ImageShape,
        usage: vk::ImageUsageFlags,
        is_sparse: bool,
    ) -> Result<Image> {
        use vk::ImageCreateFlags as Flags;
        let (kind, view_kind) = image_kinds(shape, extent)?;
        let [width, height, depth] = extent.size;
        let format = formats::format(texel)?;
        let copies = vk::ImageUsageFlags::TRANSFER_SRC | vk::ImageUsageFlags::TRANSFER_DST;
        let mut flags =
            if shape.dimension == Dim::DimCube { Flags::CUBE_COMPATIBLE } else { Flags::empty() };
        if is_sparse && kind != vk::ImageType::TYPE_1D {
            flags |= Flags::SPARSE_BINDING | Flags::SPARSE_RESIDENCY;
        }
        let description = vk::ImageCreateInfo::default()
            .flags(flags)
            .image_type(kind)
            .format(format)
            .extent(vk::Extent3D { width, height, depth })
            .mip_levels(extent.levels)
            .array_layers(extent.layers)
            .samples(if shape.multisampled {
                vk::SampleCountFlags::TYPE_4
            } else {
                vk::SampleCountFlags::TYPE_1
            })
            .usage(usage | copies);
        check_image_limits(objects, &description, texel)?;
        let raw = objects.make(
            "create a texture",
            &description,
            ash::Device::create_image,
            ash::Device::destroy_image,
        )?;
        let device = &objects.device.raw;
        // SAFETY: the image is new, and the allocation is made to its requirements.
        unsafe {
            let needs = device.get_image_memory_requirements(raw);
            let allocation = objects.allocate(needs, ON_DEVICE)?;
            if flags.contains(Flags::SPARSE_BINDING) {
                let whole = [vk::SparseMemoryBind::default().size(needs.size).memory(allocation)];
                let images =
                    [vk::SparseImageOpaqueMemoryBindInfo::default().image(raw).binds(&whole)];
                let (queue, request) = (
                    objects.device.queue,
                    vk::BindSparseInfo::default().image_opaque_binds(&images),
                );
                device
                    .queue_bind_sparse(queue, &[request], vk::Fence::null())
                    .and_then(|()| device.queue_wait_idle(queue))
            } else {
                device.bind_image_memory(raw, allocation, 0)
            }
            .checked("bind memory")?;
        }
        let range = vk::ImageSubresourceRange::default()
            .aspect_mask(match texel.depth {
                true => vk::ImageAspectFlags::DEPTH,
                false => vk::ImageAspectFlags::COLOR,
            })
            .level_count(extent.levels)
            .layer_count(extent.layers);
        let description = vk::ImageViewCreateInfo::default()
            .image(raw)
            .view_type(view_kind)
            .format(format)
            .subresource_range(range);
        let view = objects.make(
            "create a texture view",
            &description,
            ash::Device::create_image_view,
            ash::Device::destroy_image_view,
        )?;
        Ok(Image { view, format, extent, raw, range, texel, is_multisampled: shape.multisampled })
    }

    fn levels(&self) -> Vec<vk::BufferImageCopy> {
        let mut offset = 0;
        let region = |level| {
            let [width, height, depth] = self.extent.level_size(level);
            let layers = vk::ImageSubresourceLayers::default()
                .aspect_mask(self.range.aspect_mask)
                .mip_level(level)
                .layer_count(self.extent.layers);
            let region = vk::BufferImageCopy::default()
                .buffer_offset(offset)
                .image_subresource(layers)
                .image_extent(vk::Extent3D { width, height, depth });
            offset += (self.extent.level_texels(level) * self.texel.bytes()) as u64;
            region
        };
        (0..self.extent.levels).map(region).collect()
    }
}

fn image_kinds(shape: ImageShape, extent: Extent) -> Result<(vk::ImageType, vk::ImageViewType)> {
    use vk::{ImageType as Kind, ImageViewType as View};
    if shape.multisampled && extent.levels > 1 {
        fail!("a multisampled texture has no mip levels");
    }
    let [width, height, depth] = extent.size;
    let cube = width == height && depth == 1 && extent.layers.is_multiple_of(6);
    Ok(match (shape.dimension, shape.arrayed, extent.layers) {
        (Dim::Dim1D, false, 1) if height * depth == 1 => (Kind::TYPE_1D, View::TYPE_1D),
        (Dim::Dim1D, true, _) if height * depth == 1 => (Kind::TYPE_1D, View::TYPE_1D_ARRAY),
        (Dim::Dim2D, false, 1) if depth == 1 => (Kind::TYPE_2D, View::TYPE_2D),
        (Dim::Dim2D, true, _) if depth == 1 => (Kind::TYPE_2D, View::TYPE_2D_ARRAY),
        (Dim::Dim3D, false, 1) => (Kind::TYPE_3D, View::TYPE_3D),
        (Dim::DimCube, false, 6) if cube => (Kind::TYPE_2D, View::CUBE),
        (Dim::DimCube, true, _) if cube => (Kind::TYPE_2D, View::CUBE_ARRAY),
        _ => fail!("its size does not suit the shader's kind of texture"),
    })
}

fn check_image_limits(objects: &Objects, image: &vk::ImageCreateInfo, texel: Texel) -> Result<()> {
    let device = objects.device;
    // SAFETY: the physical device belongs to the instance.
    let limits = unsafe {
        device.instance.raw.get_physical_device_image_format_properties(
            device.physical,
            image.format,
            image.image_type,
            image.tiling,
            image.usage,
            image.flags,
        )
    };
    let Texel { number, channels, .. } = texel;
    let limits = limits.ok().filter(|limits| limits.sample_counts.contains(image.samples));
    let limits =
        limits.ok_or_else(|| device.lacks(error!("such textures of {channels} x {number}")))?;
    device.within("its width", image.extent.width.into(), limits.max_extent.width)?;
    device.within("its height", image.extent.height.into(), limits.max_extent.height)?;
    device.within("its depth", image.extent.depth.into(), limits.max_extent.depth)?;
    device.within("its number of layers", image.array_layers.into(), limits.max_array_layers)
}
