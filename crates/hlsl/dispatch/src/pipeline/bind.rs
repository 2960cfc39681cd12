//! Binding a pipeline's buffers to the resources of compiled shaders, and taking the results back.

use warpline_shader_ir::reflection::{Layout, ReflectedResource, Reflection};
use warpline_shader_ir::{Dimension, RegisterClass, ResourceKind, Stage, VulkanBinding};

use super::{Drawing, Pipeline, Resource};
use crate::error::{Result, error, fail};
use crate::interface::{register_class, semantic_matches, vertex_attributes};
use crate::job::{Attribute, Binding, Draw, Job, Memory, View, Work, topology_for};
use crate::number::Number;

impl Pipeline {
    /// The job that runs `shaders`, which are in the order of [`Pipeline::shaders`].
    ///
    /// SPIR-V is bound by `VulkanBinding` and other code by `DirectXBinding`; a resource that
    /// lacks them is bound by name.
    pub fn job(&self, shaders: &[Reflection]) -> Result<Job> {
        let mut job = Job {
            push_constants: self.push_constants.clone(),
            specializations: self.specializations.clone(),
            work: Work::Dispatch { groups: self.groups },
            ..Job::default()
        };
        for buffer in &self.buffers {
            let (name, texel) = (&buffer.name, buffer.format.texel(buffer.channels));
            for bytes in buffer.contents.iter().cloned() {
                job.add(Memory { name: name.clone(), bytes, texel, extent: buffer.extent });
            }
            for counter in &buffer.counters {
                job.add(Memory::untyped(format!("{name}.counter"), counter.to_le_bytes().into()));
            }
        }
        for (stage, shader) in shaders.iter().enumerate() {
            for (resource, reflected) in shader.resources.iter().enumerate() {
                let views = match reflected.kind {
                    _ if !reflected.used => continue,
                    ResourceKind::Payload(_) => continue,
                    ResourceKind::PushConstants => {
                        let memory = Memory::untyped(&reflected.name, self.push_constants.clone());
                        vec![View { memory: Some(job.add(memory)), ..View::default() }]
                    }
                    _ if reflected.from_heap => self.views_in_heap(reflected)?,
                    _ => self.views_for(reflected)?,
                };
                for view in &views {
                    adapt(view, reflected, &mut job)?;
                }
                job.bindings.push(Binding { stage, resource, views });
            }
        }
        if let Some(drawing) = &self.draw {
            job.work = Work::Draw(self.draw_for(drawing, shaders)?);
        }
        Ok(job)
    }

    pub fn has_push_constants(&self) -> bool {
        !self.push_constants.is_empty()
    }

    /// Moves each push constant from its place in Vulkan's layout to that in another target's.
    pub fn move_push_constants(&mut self, vulkan: &Layout, target: &Layout) {
        let mut written =
            std::mem::replace(&mut self.push_constants, vec![0; target.size as usize]);
        written.resize(written.len().max(vulkan.size as usize), 0);
        let mut sources = Vec::new();
        vulkan.for_each_scalar(0, &mut |offset, _| sources.push(offset as usize));
        let mut sources = sources.into_iter();
        target.for_each_scalar(0, &mut |offset, scalar| {
            let number = Number::from(scalar);
            let bits = sources.next().map_or(0, |source| number.load(&written[source..]));
            number.store(bits, &mut self.push_constants[offset as usize..]);
        });
    }

    /// Takes the contents of the buffers from a job that [`Pipeline::job`] made.
    pub fn take_results(&mut self, job: Job) {
        let mut memories = job.memories.into_iter();
        for buffer in &mut self.buffers {
            for (bytes, memory) in buffer.contents.iter_mut().zip(&mut memories) {
                *bytes = memory.bytes;
            }
            for (counter, memory) in buffer.counters.iter_mut().zip(&mut memories) {
                *counter = Number::U32.load(&memory.bytes) as u32;
            }
        }
    }

    /// The index in a job of a buffer's first memory.
    pub(super) fn first_memory(&self, buffer: usize) -> usize {
        self.buffers[..buffer].iter().map(|it| it.contents.len() + it.counters.len()).sum()
    }

    fn views_of(&self, resource: &Resource) -> Vec<View> {
        let sampler = resource.sampler;
        let Some(index) = resource.buffer else { return vec![View { sampler, ..View::default() }] };
        let (buffer, first) = (&self.buffers[index], self.first_memory(index));
        let count = buffer.contents.len();
        let view = |memory| View {
            memory: Some(memory),
            counter: (!buffer.counters.is_empty()).then_some(memory + count),
            boxes: None,
            sampler,
        };
        (first..first + count).map(view).collect()
    }

    fn views_for(&self, wanted: &ReflectedResource) -> Result<Vec<View>> {
        let name = &wanted.name;
        let at_binding = |resource: &&Resource| {
            let binding =
                resource.binding.map(|binding| VulkanBinding { set: resource.set, binding });
            binding.is_some() && binding == wanted.binding
        };
        let mut views = match self.resources.iter().find(at_binding) {
            Some(resource) => {
                let actual = wanted.counter_binding.map(|counter| counter.binding);
                let has_counter =
                    resource.buffer.is_some_and(|it| !self.buffers[it].counters.is_empty());
                if let Some(actual) = actual
                    && has_counter
                    && resource.counter_binding != Some(actual)
                {
                    fail!("the counter of `{name}` needs `CounterBinding: {actual}`");
                }
                self.views_of(resource)
            }
            None => self.views_by_register(wanted),
        };
        if views.is_empty() {
            let named = self.resources.iter().find(|resource| {
                let unplaced = match wanted.binding {
                    Some(_) => resource.binding.is_none(),
                    None => resource.register.is_none(),
                };
                unplaced && resource.name == *name
            });
            views = named.map(|resource| self.views_of(resource)).unwrap_or_default();
        }
        let needed = wanted.count.unwrap_or(1) as usize;
        if views.is_empty() {
            fail!("the pipeline binds nothing to `{name}`{}", place(wanted));
        } else if views.len() < needed {
            fail!("`{name}` has {needed} elements, but the pipeline binds {}", views.len());
        }
        let is_sampler = register_class(wanted) == RegisterClass::S;
        if views
            .iter()
            .any(|it| if is_sampler { it.sampler.is_none() } else { it.memory.is_none() })
        {
            fail!("the pipeline binds the wrong kind of resource to `{name}`{}", place(wanted));
        }
        views.truncate(wanted.count.map_or(usize::MAX, |count| count as usize));
        Ok(views)
    }

    /// A heap as an array of one kind. The first of that kind stands in for the other entries.
    fn views_in_heap(&self, wanted: &ReflectedResource) -> Result<Vec<View>> {
        let kind = match wanted.kind {
            ResourceKind::ConstantBuffer => "ConstantBuffer",
            ResourceKind::StructuredBuffer | ResourceKind::AppendConsumeBuffer => {
                "StructuredBuffer"
            }
            ResourceKind::ByteAddressBuffer => "ByteAddressBuffer",
            ResourceKind::TypedBuffer => "Buffer",
            ResourceKind::Sampler { .. } => "Sampler",
            _ => "Texture2D",
        };
        let mut views = Vec::new();
        for resource in
            self.resources.iter().filter(|it| it.kind == kind && it.class == register_class(wanted))
        {
            let Some(first) = resource.heap_index else { continue };
            for (view, index) in self.views_of(resource).into_iter().zip(usize::from(first)..) {
                let filler = views.first().copied().unwrap_or(view);
                views.resize(views.len().max(index + 1), filler);
                views[index] = view;
            }
        }
        if views.is_empty() {
            let prefix = if wanted.writable { "RW" } else { "" };
            fail!(
                "the shader takes a {prefix}{kind} from `{}`, but none has a `HeapIndex`",
                wanted.name
            );
        }
        Ok(views)
    }

    /// The views in consecutive registers from that of `wanted`, up to the first empty one.
    fn views_by_register(&self, wanted: &ReflectedResource) -> Vec<View> {
        let Some(first) = wanted.register else { return Vec::new() };
        let view_in = |number: u32| {
            self.resources.iter().find_map(|resource| {
                let (start, space) = resource.register?;
                let overruled = wanted.binding.is_some() && resource.binding.is_some();
                if overruled || (resource.class, space) != (first.class, first.space) {
                    return None;
                }
                self.views_of(resource).get(number.checked_sub(start)? as usize).copied()
            })
        };
        let count = wanted.count.unwrap_or(u32::MAX) as usize;
        (first.number..=u32::MAX).take(count).map_while(view_in).collect()
    }

    fn draw_for(&self, drawing: &Drawing, shaders: &[Reflection]) -> Result<Draw> {
        let (topology, vertex_shader) = (topology_for(shaders, drawing.topology)?, &shaders[0]);
        let stride = drawing.attributes.iter().map(|it| it.texel.bytes()).sum::<usize>().max(1);
        let mut attributes = Vec::new();
        for (input, location) in vertex_attributes(vertex_shader) {
            let named = drawing.attributes.iter().find(|it| semantic_matches(input, &it.semantic));
            let (Some(attribute), Some(buffer)) =
                (named.or(drawing.attributes.get(location as usize)), drawing.vertex_buffer)
            else {
                fail!("no vertex attribute is named {}{}", input.semantic, input.semantic_index);
            };
            let (offset, texel, stride) = (attribute.offset, attribute.texel, stride as u32);
            let memory = self.first_memory(buffer);
            attributes.push(Attribute { location, memory, offset, stride, texel });
        }
        let in_buffer = |buffer: usize| (self.buffers[buffer].contents[0].len() / stride) as u32;
        let vertices = drawing
            .vertices
            .or(drawing.vertex_buffer.map(in_buffer))
            .or((vertex_shader.stage != Stage::Vertex).then_some(0));
        Ok(Draw {
            topology,
            groups: self.groups,
            vertices: vertices
                .ok_or_else(|| error!("a draw needs a VertexBuffer or a VertexCount"))?,
            instances: 1,
            front_is_clockwise: false,
            attributes,
            targets: vec![Some(self.first_memory(drawing.target))],
        })
    }
}

fn place(resource: &ReflectedResource) -> String {
    match (resource.binding, resource.register) {
        (Some(VulkanBinding { set, binding }), _) => format!(" (set {set}, binding {binding})"),
        (None, Some(it)) => {
            format!(" ({:?}{}, space{})", it.class, it.number, it.space).to_lowercase()
        }
        (None, None) => String::new(),
    }
}

/// Fills in what a pipeline leaves to the shader's declaration.
fn adapt(view: &View, resource: &ReflectedResource, job: &mut Job) -> Result<()> {
    if resource.has_counter && view.counter.is_none() {
        fail!("the shader uses the counter of `{}`, which needs `HasCounter: true`", resource.name);
    }
    let Some(memory) = view.memory.map(|index| &mut job.memories[index]) else { return Ok(()) };
    // There is no key for array layers: for a cube or an array, `Depth` counts them.
    if let (ResourceKind::Texture { dimension, arrayed, .. }, Some(extent)) =
        (resource.kind, &mut memory.extent)
        && (arrayed || dimension == Dimension::Cube)
    {
        extent.layers *= std::mem::replace(&mut extent.size[2], 1);
    }
    Ok(())
}
