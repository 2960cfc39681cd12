//! The render pass and the graphics pipeline of a draw.

use std::collections::BTreeMap;

use ash::vk;
use spirv::Dim;

use super::memory::{Image, Place, Resident, Usage};
use super::module::ImageShape;
use super::objects::{Layout, Objects};
use super::stage::Stage;
use super::{Checked, formats};
use crate::error::{Result, fail};
use crate::job::{Draw, Job, Texel, Topology};
use crate::number::Number;

const FLAT: ImageShape = ImageShape { dimension: Dim::Dim2D, arrayed: false, multisampled: false };

pub(super) struct DrawPass {
    pub pipeline: vk::Pipeline,
    pass: vk::RenderPass,
    framebuffer: vk::Framebuffer,
    area: vk::Rect2D,
    attachments: usize,
    vertex_buffers: Vec<vk::Buffer>,
    /// Present if the draw is of meshes.
    mesh: Option<ash::ext::mesh_shader::Device>,
}

pub(super) fn note_usage(draw: &Draw, job: &Job, usages: &mut [Usage]) -> Result<()> {
    for attribute in &draw.attributes {
        let memory = &job.memories[attribute.memory];
        let last = u64::from(draw.vertices.saturating_sub(1)) * u64::from(attribute.stride);
        let end = last + u64::from(attribute.offset) + attribute.texel.bytes() as u64;
        if end > memory.bytes.len() as u64 {
            fail!("`{}` is too short for {} vertices", memory.name, draw.vertices);
        }
        usages[attribute.memory].buffer |= vk::BufferUsageFlags::VERTEX_BUFFER;
    }
    for &target in draw.targets.iter().flatten() {
        usages[target].image |= vk::ImageUsageFlags::COLOR_ATTACHMENT;
        usages[target].shape = Some(FLAT);
        usages[target].written = true;
    }
    Ok(())
}

impl DrawPass {
    pub fn new(
        objects: &Objects,
        draw: &Draw,
        stages: &[Stage],
        layout: &Layout,
        inputs: &BTreeMap<u32, usize>,
        residents: &[Option<Resident>],
    ) -> Result<DrawPass> {
        if !objects.device.queue_properties.queue_flags.contains(vk::QueueFlags::GRAPHICS) {
            return Err(objects.device.lacks("a graphics queue"));
        }
        let (mut targets, mut vertex_buffers) = (Vec::new(), Vec::new());
        let memories = draw
            .attributes
            .iter()
            .map(|it| &it.memory)
            .chain(draw.targets.iter().flatten())
            .chain(inputs.values());
        for resident in memories.filter_map(|&memory| residents[memory].as_ref()) {
            match &resident.place {
                Place::Buffer { buffer, .. } => vertex_buffers.push(*buffer),
                Place::Image(image) => targets.push(image),
            }
        }
        let Some(extent) = targets.first().map(|target| target.extent) else {
            fail!("a draw needs a render target");
        };
        if extent.levels != 1 || targets.iter().any(|target| target.extent != extent) {
            fail!("the render targets and input attachments must have one size and one mip level");
        }
        let depth_texel = Texel { depth: true, ..Texel::new(Number::F32, 1) };
        let usage = vk::ImageUsageFlags::DEPTH_STENCIL_ATTACHMENT;
        let depth = Image::new(objects, extent, depth_texel, FLAT, usage, false)?;
        let pass = render_pass(objects, draw, &targets, inputs, &depth)?;
        let views: Vec<_> = targets.iter().chain([&&depth]).map(|image| image.view).collect();
        let [width, height, _] = extent.size;
        let description = vk::FramebufferCreateInfo::default()
            .render_pass(pass)
            .attachments(&views)
            .width(width)
            .height(height)
            .layers(1);
        let framebuffer = objects.make(
            "create a framebuffer",
            &description,
            ash::Device::create_framebuffer,
            ash::Device::destroy_framebuffer,
        )?;
        let area = vk::Rect2D::from(vk::Extent2D { width, height });
        let pipeline = graphics_pipeline(objects, draw, stages, layout.pipeline, pass, area)?;
        let device = objects.device;
        let mesh = (stages[0].kind() != vk::ShaderStageFlags::VERTEX)
            .then(|| ash::ext::mesh_shader::Device::new(&device.instance.raw, &device.raw));
        Ok(DrawPass {
            pipeline,
            pass,
            framebuffer,
            area,
            vertex_buffers,
            mesh,
            attachments: views.len(),
        })
    }

    /// # Safety
    /// `commands` must be recording, with this pipeline and its descriptors bound.
    pub unsafe fn record(&self, device: &ash::Device, commands: vk::CommandBuffer, draw: &Draw) {
        let farthest = vk::ClearDepthStencilValue { depth: 1.0, stencil: 0 };
        let clear = vec![vk::ClearValue { depth_stencil: farthest }; self.attachments];
        let begin = vk::RenderPassBeginInfo::default()
            .render_pass(self.pass)
            .framebuffer(self.framebuffer)
            .render_area(self.area)
            .clear_values(&clear);
        // SAFETY: `note_usage` has checked that the vertex buffers cover the draw.
        unsafe {
            for (binding, &buffer) in (0..).zip(&self.vertex_buffers) {
                device.cmd_bind_vertex_buffers(commands, binding, &[buffer], &[0]);
            }
            device.cmd_begin_render_pass(commands, &begin, vk::SubpassContents::INLINE);
            match (&self.mesh, draw.groups) {
                (Some(mesh), [x, y, z]) => mesh.cmd_draw_mesh_tasks(commands, x, y, z),
                (None, _) => device.cmd_draw(commands, draw.vertices, draw.instances, 0, 0),
            }
            device.cmd_end_render_pass(commands);
        }
    }
}

/// `targets` ends with the input attachments.
fn render_pass(
    objects: &Objects,
    draw: &Draw,
    targets: &[&Image],
    inputs: &BTreeMap<u32, usize>,
    depth: &Image,
) -> Result<vk::RenderPass> {
    let attachment = |image: &Image| {
        vk::AttachmentDescription::default()
            .format(image.format)
            .samples(vk::SampleCountFlags::TYPE_1)
            .stencil_load_op(vk::AttachmentLoadOp::DONT_CARE)
            .final_layout(vk::ImageLayout::GENERAL)
    };
    let attachments: Vec<_> = targets
        .iter()
        .map(|target| attachment(target).initial_layout(vk::ImageLayout::GENERAL))
        .chain([attachment(depth).load_op(vk::AttachmentLoadOp::CLEAR)])
        .collect();
    let reference =
        |attachment| vk::AttachmentReference { attachment, layout: vk::ImageLayout::GENERAL };
    let mut attached = 0..;
    let colour = |target: &Option<usize>| {
        reference(target.and_then(|_| attached.next()).unwrap_or(vk::ATTACHMENT_UNUSED))
    };
    let colours: Vec<_> = draw.targets.iter().map(colour).collect();
    let count = inputs.keys().last().map_or(0, |last| u64::from(*last) + 1);
    objects.device.within(
        "the number of input attachments",
        count,
        objects.device.limits.max_per_stage_descriptor_input_attachments.min(256),
    )?;
    let mut attached = draw.targets.iter().flatten().count() as u32..;
    let input = |index| {
        reference(inputs.get(&index).and_then(|_| attached.next()).unwrap_or(vk::ATTACHMENT_UNUSED))
    };
    let inputs: Vec<_> = (0..count as u32).map(input).collect();
    let depth = reference(targets.len() as u32);
    let subpass = [vk::SubpassDescription::default()
        .input_attachments(&inputs)
        .color_attachments(&colours)
        .depth_stencil_attachment(&depth)];
    objects.make(
        "create a render pass",
        &vk::RenderPassCreateInfo::default().attachments(&attachments).subpasses(&subpass),
        ash::Device::create_render_pass,
        ash::Device::destroy_render_pass,
    )
}

fn graphics_pipeline(
    objects: &Objects,
    draw: &Draw,
    stages: &[Stage],
    layout: vk::PipelineLayout,
    pass: vk::RenderPass,
    area: vk::Rect2D,
) -> Result<vk::Pipeline> {
    let specializations: Vec<_> = stages.iter().map(Stage::specialization).collect();
    let stages: Vec<_> =
        stages.iter().zip(&specializations).map(|(stage, it)| stage.description(it)).collect();
    let (mut buffers, mut attributes) = (Vec::new(), Vec::new());
    for (binding, attribute) in (0..).zip(&draw.attributes) {
        buffers.push(
            vk::VertexInputBindingDescription::default().binding(binding).stride(attribute.stride),
        );
        attributes.push(vk::VertexInputAttributeDescription {
            location: attribute.location,
            binding,
            format: formats::format(attribute.texel)?,
            offset: attribute.offset,
        });
    }
    let input = vk::PipelineVertexInputStateCreateInfo::default()
        .vertex_binding_descriptions(&buffers)
        .vertex_attribute_descriptions(&attributes);
    let assembly =
        vk::PipelineInputAssemblyStateCreateInfo::default().topology(match draw.topology {
            Topology::Points => vk::PrimitiveTopology::POINT_LIST,
            Topology::Lines => vk::PrimitiveTopology::LINE_LIST,
            Topology::Triangles => vk::PrimitiveTopology::TRIANGLE_LIST,
            Topology::TriangleStrip => vk::PrimitiveTopology::TRIANGLE_STRIP,
            Topology::LinesWithAdjacency => vk::PrimitiveTopology::LINE_LIST_WITH_ADJACENCY,
            Topology::TrianglesWithAdjacency => vk::PrimitiveTopology::TRIANGLE_LIST_WITH_ADJACENCY,
            Topology::Patches(_) => vk::PrimitiveTopology::PATCH_LIST,
        });
    let points = if let Topology::Patches(points) = draw.topology { points } else { 1 };
    let tessellation =
        vk::PipelineTessellationStateCreateInfo::default().patch_control_points(points);
    // A negative height turns Vulkan's Y axis into Direct3D's.
    let (width, height) = (area.extent.width as f32, area.extent.height as f32);
    let viewports = [vk::Viewport::default().y(height).width(width).height(-height).max_depth(1.0)];
    let scissors = [area];
    let viewport =
        vk::PipelineViewportStateCreateInfo::default().viewports(&viewports).scissors(&scissors);
    let rasterization = vk::PipelineRasterizationStateCreateInfo::default()
        .front_face(match draw.front_is_clockwise {
            true => vk::FrontFace::CLOCKWISE,
            false => vk::FrontFace::COUNTER_CLOCKWISE,
        })
        .line_width(1.0);
    let multisample = vk::PipelineMultisampleStateCreateInfo::default()
        .rasterization_samples(vk::SampleCountFlags::TYPE_1);
    let depth = vk::PipelineDepthStencilStateCreateInfo::default()
        .depth_test_enable(true)
        .depth_write_enable(true)
        .depth_compare_op(vk::CompareOp::LESS_OR_EQUAL);
    let overwrite = vk::PipelineColorBlendAttachmentState::default()
        .color_write_mask(vk::ColorComponentFlags::RGBA);
    let overwrite = vec![overwrite; draw.targets.len()];
    let blend = vk::PipelineColorBlendStateCreateInfo::default().attachments(&overwrite);
    let description = [vk::GraphicsPipelineCreateInfo::default()
        .stages(&stages)
        .vertex_input_state(&input)
        .input_assembly_state(&assembly)
        .tessellation_state(&tessellation)
        .viewport_state(&viewport)
        .rasterization_state(&rasterization)
        .multisample_state(&multisample)
        .depth_stencil_state(&depth)
        .color_blend_state(&blend)
        .layout(layout)
        .render_pass(pass)];
    let (device, cache) = (&objects.device.raw, vk::PipelineCache::null());
    // SAFETY: the layout was made from the variables of these stages.
    let pipelines = unsafe { device.create_graphics_pipelines(cache, &description, None) };
    let pipelines = pipelines.map_err(|(_, cause)| cause).checked("compile the shaders")?;
    Ok(objects.keep(pipelines[0], ash::Device::destroy_pipeline))
}
