//! Buffers, textures and samplers by name.

use warpline_shader_ir::reflection::{ReflectedResource, Reflection};
use warpline_shader_ir::{Dimension, ResourceKind};

use super::data::{Data, Record, product};
use super::{Argument, Binder};
use crate::error::{Result, error, fail};
use crate::job::{self, Comparison, Extent, Memory, Sampler, Texel, View};
use crate::number::Number;

impl Binder<'_> {
    /// What the arguments bind to a resource, or to each element of an array of them.
    pub(super) fn views(
        &mut self,
        resource: &ReflectedResource,
        shader: &Reflection,
    ) -> Result<Vec<View>> {
        let name = &resource.name;
        if resource.from_heap && resource.used {
            fail!(
                "the shader indexes a descriptor heap, which only `--pipeline` can fill, by `HeapIndex`"
            );
        }
        if !resource.is_array {
            return Ok(self.view(name, resource, shader)?.into_iter().collect());
        }
        // An unbounded array reaches up to the last element that is bound.
        let prefix = format!("{name}[");
        let index = |argument: &Argument| {
            argument.name.strip_prefix(&prefix)?.split_once(']')?.0.parse::<u16>().ok()
        };
        let bound =
            self.arguments.iter().filter_map(index).max().map_or(1, |last| u32::from(last) + 1);
        let mut views = Vec::new();
        for index in 0..resource.count.unwrap_or(bound).min(u16::MAX.into()) {
            views.extend(self.view(&format!("{name}[{index}]"), resource, shader)?);
        }
        Ok(views)
    }

    /// An element of an array with no argument of its own gets a copy of the array's.
    fn view(
        &mut self,
        name: &str,
        resource: &ReflectedResource,
        shader: &Reflection,
    ) -> Result<Option<View>> {
        use ResourceKind::{ConstantBuffer, PushConstants, ShaderRecord, TextureBuffer};
        match resource.kind {
            ResourceKind::Payload(_) => return Ok(None),
            ResourceKind::AccelerationStructure => return self.scene(name, resource.used),
            _ => {}
        }
        if let (ConstantBuffer | TextureBuffer | PushConstants | ShaderRecord, Some(layout)) =
            (resource.kind, &resource.element)
        {
            let memory = self.constants(name, resource, layout)?;
            return Ok(Some(View { memory: Some(memory), ..View::default() }));
        }
        self.known.push(resource.name.clone());
        let argument = self
            .take(name)
            .or(self.take(&resource.name))
            .or_else(|| self.take_where(|other| other == name));
        if let ResourceKind::Sampler { comparison } = resource.kind {
            let sampler = sampler_from(argument, comparison)?;
            return Ok(Some(View { sampler: Some(sampler), ..View::default() }));
        }
        let Some(argument) = argument else {
            self.missing.extend(resource.used.then(|| name.to_owned()));
            return Ok(None);
        };
        if let Some(target) = argument.addressed() {
            let memory = self.add(
                Memory::untyped(name, vec![0; 8]),
                Record::vector(Number::U32, 2),
                Vec::new(),
                false,
            );
            self.addresses.push((Some(memory), 0, target));
            return Ok(Some(View { memory: Some(memory), ..View::default() }));
        }
        let data = argument.data(&record(resource))?;
        let mut memory =
            typed_memory(name, &data, resource.kind).map_err(|cause| argument.blame(cause))?;
        memory.texel.depth = may_be_compared(resource, memory.texel, shader);
        let is_result = resource.writable
            && !matches!(resource.kind, ResourceKind::Texture { multisampled: true, .. });
        let memory = Some(self.add(memory, data.record, data.shape, is_result));
        let sampler = resource
            .combined_sampler
            .then(|| sampler_from(self.take(&format!("{name}.sampler")), false))
            .transpose()?;
        Ok(Some(View { memory, counter: self.counter(name, resource)?, boxes: None, sampler }))
    }

    /// The buffer of this name. One that the shaders reach by its address alone holds words.
    pub(super) fn addressed_memory(&mut self, name: &str) -> Result<usize> {
        if let Some(entry) = self.names.entries.iter().find(|entry| entry.name == name) {
            return Ok(entry.memory);
        }
        let argument = self.take_where(|other| other == name);
        let data =
            argument.ok_or_else(|| error!("no buffer is bound as `{name}`"))?.data(&words())?;
        Ok(self.add(Memory::untyped(name, data.bytes), data.record, Vec::new(), true))
    }

    /// `NAME` gives the corners of triangles, and `NAME.boxes` the least and greatest corner of boxes.
    fn scene(&mut self, name: &str, is_used: bool) -> Result<Option<View>> {
        let mut part = |name: String, corners: usize| -> Result<Option<usize>> {
            self.known.push(name.clone());
            let Some(argument) = self.take(&name) else { return Ok(None) };
            let data = argument.data(&Record::vector(Number::F32, 3))?;
            if data.elements() == 0 || !data.elements().is_multiple_of(corners) {
                fail!("`{name}` needs {corners} corners of three numbers for each shape");
            }
            Ok(Some(self.add(Memory::untyped(name, data.bytes), data.record, Vec::new(), false)))
        };
        let view = View {
            memory: part(name.to_owned(), 3)?,
            boxes: part(format!("{name}.boxes"), 2)?,
            ..View::default()
        };
        if view == View::default() && is_used {
            self.missing.push(name.to_owned());
        }
        Ok(Some(view))
    }

    fn counter(&mut self, buffer: &str, resource: &ReflectedResource) -> Result<Option<usize>> {
        if !resource.has_counter {
            return Ok(None);
        }
        let name = format!("{buffer}.counter");
        let start = match self.take(&name) {
            Some(it) => Number::U32.parse(it.source.trim()).map_err(|cause| it.blame(cause))?,
            None => 0,
        };
        self.known.push(name.clone());
        let memory = Memory::untyped(name, (start as u32).to_le_bytes().into());
        Ok(Some(self.add(memory, Record::vector(Number::U32, 1), Vec::new(), true)))
    }
}

fn record(resource: &ReflectedResource) -> Record {
    match (&resource.element, resource.kind) {
        (Some(layout), kind) if kind.has_texels() => {
            let fields = Record::of(layout, 0).fields;
            texel_record(fields.first().map_or(Number::F32, |field| field.number), fields.len())
        }
        (Some(layout), _) => Record::of(layout, resource.stride.unwrap_or(layout.size)),
        (None, _) => words(),
    }
}

fn words() -> Record {
    Record { untyped: true, ..Record::vector(Number::U32, 1) }
}

/// Few devices have formats of three channels, so those texels get an unused fourth.
pub(super) fn texel_record(number: Number, channels: usize) -> Record {
    Record {
        stride: channels.next_power_of_two() * number.bytes,
        ..Record::vector(number, channels)
    }
}

/// Vulkan compares only against depth formats, and those can be sampled plainly as well.
fn may_be_compared(resource: &ReflectedResource, texel: Texel, shader: &Reflection) -> bool {
    let compares =
        |it: &ReflectedResource| it.used && it.kind == ResourceKind::Sampler { comparison: true };
    matches!(resource.kind, ResourceKind::Texture { dimension, multisampled: false, .. } if dimension != Dimension::D3)
        && !resource.writable
        && texel == Texel::new(Number::F32, 1)
        && shader.resources.iter().any(compares)
}

pub(super) fn typed_memory(name: &str, data: &Data, kind: ResourceKind) -> Result<Memory> {
    let kind = match kind {
        ResourceKind::InputAttachment { multisampled } => {
            ResourceKind::Texture { dimension: Dimension::D2, arrayed: false, multisampled }
        }
        other => other,
    };
    let mut memory = Memory::untyped(name, data.bytes.clone());
    if let (ResourceKind::TypedBuffer | ResourceKind::Texture { .. }, Some(number)) =
        (kind, data.record.uniform_number())
    {
        memory.texel = Texel::new(number, data.record.stride / number.bytes);
    }
    if let ResourceKind::Texture { dimension, arrayed, .. } = kind {
        memory.extent = Some(extent(data, dimension, arrayed)?);
    } else if !data.shape.is_empty() && product(&data.shape) != data.elements() {
        fail!(
            "its shape holds {} elements, but {} are given",
            product(&data.shape),
            data.elements()
        );
    }
    Ok(memory)
}

/// The last side of the shape counts the layers of an array or a cube. Data beyond the shape
/// fills further mip levels.
fn extent(data: &Data, dimension: Dimension, arrayed: bool) -> Result<Extent> {
    let axes = if dimension == Dimension::Cube { 2 } else { dimension.coordinates() };
    let sides = axes + usize::from(arrayed || dimension == Dimension::Cube);
    let mut shape = data.shape.clone();
    if shape.is_empty() && sides == 1 {
        shape.push(data.elements() as u32);
    }
    // NumPy's last axis may be a single channel.
    if shape.len() == sides + 1 && shape[0] == 1 {
        shape.remove(0);
    }
    if shape.is_empty() || shape.len() > sides || shape.contains(&0) {
        let example = ["16", "16x16", "16x16x6"][sides.min(3) - 1];
        let channels = data.record.fields.len();
        fail!("this texture needs a shape such as `{example}`, and {channels} values a texel");
    }
    shape.resize(4, 1);
    let size = std::array::from_fn(|axis| if axis < axes { shape[axis] } else { 1 });
    let top = Extent { size, layers: shape[axes], levels: 1 };
    let mut chains = (1..=top.most_levels()).map(|levels| Extent { levels, ..top });
    chains.find(|extent| extent.texels() == data.elements()).ok_or_else(|| {
        error!("{} texels do not fill its shape and a whole number of mip levels", data.elements())
    })
}

fn sampler_from(argument: Option<&Argument>, compares: bool) -> Result<Sampler> {
    match argument {
        Some(argument) => sampler(argument.source, compares).map_err(|cause| argument.blame(cause)),
        None => sampler("", compares),
    }
}

/// Reads a filter, an address mode and a comparison, each optional and in any order.
fn sampler(text: &str, compares: bool) -> Result<Sampler> {
    fn find<T: Copy>(names: &[(&str, T)], word: &str) -> Option<T> {
        names.iter().find(|(name, _)| name.eq_ignore_ascii_case(word)).map(|&(_, value)| value)
    }
    let comparison = compares.then_some(Comparison::LessEqual);
    let mut sampler = Sampler { comparison, ..Sampler::default() };
    for word in text.split([',', ' ']).filter(|word| !word.is_empty()) {
        if let Some(filter) = find(job::FILTERS, word) {
            (sampler.minify, sampler.magnify, sampler.between_levels) = (filter, filter, filter);
        } else if let Some(address) = find(job::ADDRESS_MODES, word) {
            sampler.address = address;
        } else if let Some(comparison) = find(job::COMPARISONS, word).filter(|_| compares) {
            sampler.comparison = Some(comparison);
        } else {
            fail!(
                "`{word}` is not one of nearest, linear; clamp, repeat, mirror, border, mirroronce; \
                 or, for a SamplerComparisonState, less, lessequal, equal and so on"
            );
        }
    }
    Ok(sampler)
}
