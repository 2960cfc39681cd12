//! Textures and typed buffers.

use rspirv::spirv::{Capability, Dim, ImageFormat, ImageOperands, Op, StorageClass};
use warpline_shader_ir::flat::{Handle, TextureRead, Value};
use warpline_shader_ir::{Dimension, Level, ReadKind, ResourceId, ResourceKind, Scalar};

use crate::buffer::Pointer;
use crate::function::{Result, Translator};
use crate::variables::View;
use crate::writer::Id;

/// The names of `[[vk::image_format]]`, in the order of [`ImageFormat`]'s numbers.
const FORMAT_NAMES: &str = "unknown rgba32f rgba16f r32f rgba8 rgba8snorm rg32f rg16f r11g11b10f \
    r16f rgba16 rgb10a2 rg16 rg8 r16 r8 rgba16snorm rg16snorm rg8snorm r16snorm r8snorm rgba32i \
    rgba16i rgba8i r32i rg32i rg16i rg8i r16i r8i rgba32ui rgba16ui rgba8ui r32ui rgb10a2ui rg32ui \
    rg16ui rg8ui r16ui r8ui r64ui r64i";

/// What SPIR-V's image type says about a resource.
#[derive(Clone, Copy)]
struct Shape {
    /// `None` for a typed buffer.
    dimension: Option<Dimension>,
    arrayed: bool,
    multisampled: bool,
    writable: bool,
    is_attachment: bool,
    /// The type that instructions give. 16-bit channels are read and written as 32-bit ones.
    channel: Scalar,
}

impl Translator<'_> {
    fn shape(&self, id: ResourceId) -> Shape {
        let resource = self.resource(id);
        let mut declared = Scalar::F32;
        if let Some(element) = &resource.element {
            element.for_each_scalar(0, &mut |_, scalar| declared = scalar);
        }
        let channel = match declared {
            Scalar::F16 => Scalar::F32,
            Scalar::I16 => Scalar::I32,
            Scalar::U16 | Scalar::Bool => Scalar::U32,
            wide => wide,
        };
        let (dimension, arrayed, multisampled) = match resource.kind {
            ResourceKind::Texture { dimension, arrayed, multisampled } => {
                (Some(dimension), arrayed, multisampled)
            }
            ResourceKind::InputAttachment { multisampled } => {
                (Some(Dimension::D2), false, multisampled)
            }
            _ => (None, false, false),
        };
        let is_attachment = matches!(resource.kind, ResourceKind::InputAttachment { .. });
        Shape {
            dimension,
            is_attachment,
            arrayed,
            multisampled,
            writable: resource.writable,
            channel,
        }
    }

    /// A writable image takes the format of whatever is bound, as in Direct3D, unless the source
    /// names one, atomics need one or a flag asks for that of the declared type.
    fn format(&self, id: ResourceId, has_atomics: bool) -> Result<ImageFormat> {
        let shape = self.shape(id);
        if let Some(name) = self.resource(id).image_format.as_ref().filter(|_| shape.writable) {
            let number = FORMAT_NAMES.split_whitespace().position(|known| known == name);
            let format = number.and_then(|number| ImageFormat::from_u32(number as u32));
            let format =
                format.ok_or_else(|| self.error(format!("unknown image format `{name}`")))?;
            let channel = match name.as_str() {
                "unknown" => shape.channel,
                "r64ui" => Scalar::U64,
                "r64i" => Scalar::I64,
                _ if name.ends_with("ui") => Scalar::U32,
                _ if name.ends_with('i') => Scalar::I32,
                _ => Scalar::F32,
            };
            if channel != shape.channel {
                let declared = shape.channel;
                return Err(
                    self.error(format!("the format `{name}` holds {channel}, not {declared}"))
                );
            }
            if format != ImageFormat::Unknown {
                return Ok(format);
            }
        }
        use ImageFormat::*;
        let (mut declared, mut channels) = (shape.channel, 0);
        if let Some(texel) = &self.resource(id).element {
            texel
                .for_each_scalar(0, &mut |_, scalar| (declared, channels) = (scalar, channels + 1));
        }
        let is_inferred = self.options.infer_image_formats && shape.writable;
        let by_channels = match declared {
            Scalar::I64 => return Ok(R64i),
            Scalar::U64 => return Ok(R64ui),
            _ if !has_atomics && !is_inferred => return Ok(Unknown),
            Scalar::I16 => [R16i, Rg16i, Unknown, Rgba16i],
            Scalar::U16 => [R16ui, Rg16ui, Unknown, Rgba16ui],
            Scalar::F16 => [R16f, Rg16f, Unknown, Rgba16f],
            Scalar::I32 => [R32i, Rg32i, Unknown, Rgba32i],
            Scalar::U32 | Scalar::Bool => [R32ui, Rg32ui, Unknown, Rgba32ui],
            Scalar::F32 | Scalar::F64 | Scalar::Opaque(_) => [R32f, Rg32f, Unknown, Rgba32f],
        };
        Ok(by_channels[channels - 1])
    }

    /// The type of a resource's variable: an image, or an image with its sampler.
    pub fn image_type(&mut self, id: ResourceId, has_atomics: bool) -> Result<Id> {
        use {Capability as Needs, ImageFormat::*};
        let (shape, format) = (self.shape(id), self.format(id, has_atomics)?);
        if shape.channel == Scalar::F64 {
            return Err(self.unsupported("SPIR-V has no texture or typed buffer of doubles"));
        }
        let (dim, sampled, storage) = match shape.dimension {
            _ if shape.is_attachment => {
                (Dim::DimSubpassData, Needs::InputAttachment, Needs::InputAttachment)
            }
            None => (Dim::DimBuffer, Needs::SampledBuffer, Needs::ImageBuffer),
            Some(Dimension::D1) => (Dim::Dim1D, Needs::Sampled1D, Needs::Image1D),
            Some(Dimension::D2) => (Dim::Dim2D, Needs::Shader, Needs::Shader),
            Some(Dimension::D3) => (Dim::Dim3D, Needs::Shader, Needs::Shader),
            Some(Dimension::Cube) if shape.arrayed => {
                (Dim::DimCube, Needs::SampledCubeArray, Needs::ImageCubeArray)
            }
            Some(Dimension::Cube) => (Dim::DimCube, Needs::Shader, Needs::Shader),
        };
        self.writer.capability(if shape.writable { storage } else { sampled });
        self.writer.capability(match format {
            R64i | R64ui => Needs::Int64ImageEXT,
            Unknown | Rgba32f | Rgba16f | R32f | Rgba8 | Rgba8Snorm | Rgba32i | Rgba16i
            | Rgba8i | R32i | Rgba32ui | Rgba16ui | Rgba8ui | R32ui => Needs::Shader,
            _ => Needs::StorageImageExtendedFormats,
        });
        if shape.writable && shape.multisampled {
            self.writer.capability(Needs::StorageImageMultisample);
            self.writer.capability(if shape.arrayed { Needs::ImageMSArray } else { Needs::Shader });
        }
        const DEPTH_UNKNOWN: u32 = 2;
        let operands = [
            self.writer.scalar(shape.channel),
            dim as u32,
            DEPTH_UNKNOWN,
            shape.arrayed.into(),
            shape.multisampled.into(),
            1 + u32::from(shape.writable || shape.is_attachment),
            format as u32,
        ];
        let image = self.writer.ty(Op::TypeImage, &operands);
        self.images.insert(id, (image, format));
        let is_combined = self.resource(id).combined_sampler;
        Ok(if is_combined { self.writer.ty(Op::TypeSampledImage, &[image]) } else { image })
    }

    pub fn load_descriptor(&mut self, handle: Handle) -> Result<Id> {
        let descriptor = self.descriptor(handle, View::Declared)?;
        let loaded = self.writer.pure(Op::Load, descriptor.ty, &[descriptor.pointer]);
        Ok(self.derived_from(descriptor, loaded))
    }

    fn mark_non_uniform(&mut self, id: Id, handles: &[Handle]) -> Id {
        let varies = |it: &Handle| {
            it.non_uniform && it.index.is_some_and(|it| self.shader.constant(it).is_none())
        };
        if handles.iter().any(varies) {
            self.writer.decorate(id, rspirv::spirv::Decoration::NonUniform, &[]);
        }
        id
    }

    fn image(&mut self, texture: Handle) -> Result<Id> {
        let loaded = self.load_descriptor(texture)?;
        if !self.resource(texture.resource).combined_sampler {
            return Ok(loaded);
        }
        let image = self.writer.op(Op::Image, self.images[&texture.resource].0, &[loaded]);
        Ok(self.mark_non_uniform(image, &[texture]))
    }

    fn sampled_image(&mut self, texture: Handle, sampler: Option<Handle>) -> Result<Id> {
        let is_combined = |sampler: &Handle| {
            self.module.resources[sampler.resource].sampler_of == Some(texture.resource)
                && sampler.index == texture.index
        };
        let Some(sampler) = sampler.filter(|it| !is_combined(it)) else {
            return self.load_descriptor(texture);
        };
        let operands = [self.image(texture)?, self.load_descriptor(sampler)?];
        let ty = self.writer.ty(Op::TypeSampledImage, &[self.images[&texture.resource].0]);
        let pair = self.writer.op(Op::SampledImage, ty, &operands);
        Ok(self.mark_non_uniform(pair, &[texture, sampler]))
    }

    /// Appends an instruction that gives a texel, and converts its first channels to `scalar`.
    fn channels(
        &mut self,
        op: Op,
        operands: &[u32],
        from: Scalar,
        scalar: Scalar,
        count: u32,
    ) -> Vec<Id> {
        let ty = self.writer.vector(from, 4);
        let texel = self.writer.op(op, ty, operands);
        let channels = self.writer.split(from, texel, 4);
        channels
            .into_iter()
            .take(count as usize)
            .map(|channel| self.convert(channel, from, scalar))
            .collect()
    }

    fn allow_unknown_format(&mut self, texture: Handle, capability: Capability) {
        if self.images[&texture.resource].1 == ImageFormat::Unknown {
            self.writer.capability(capability);
        }
    }

    fn load_opcode(&mut self, texture: Handle) -> Op {
        let shape = self.shape(texture.resource);
        if shape.writable {
            self.allow_unknown_format(texture, Capability::StorageImageReadWithoutFormat);
        }
        if shape.writable || shape.is_attachment { Op::ImageRead } else { Op::ImageFetch }
    }

    /// Makes a read of `texel` in its sparse form, and gives 1 if all that it touched is mapped.
    fn residency(&mut self, op: Op, texel: Id, operands: &[u32]) -> Id {
        let op = match op {
            Op::ImageFetch => Op::ImageSparseFetch,
            Op::ImageRead => Op::ImageSparseRead,
            Op::ImageSampleImplicitLod => Op::ImageSparseSampleImplicitLod,
            Op::ImageSampleExplicitLod => Op::ImageSparseSampleExplicitLod,
            Op::ImageSampleDrefImplicitLod => Op::ImageSparseSampleDrefImplicitLod,
            Op::ImageSampleDrefExplicitLod => Op::ImageSparseSampleDrefExplicitLod,
            Op::ImageGather => Op::ImageSparseGather,
            _ => Op::ImageSparseDrefGather,
        };
        self.writer.capability(Capability::SparseResidency);
        let word = self.writer.scalar(Scalar::U32);
        let ty = self.writer.ty(Op::TypeStruct, &[word, texel]);
        let pair = self.writer.op(op, ty, operands);
        let code = self.writer.op(Op::CompositeExtract, word, &[pair, 0]);
        let is_mapped = self.writer.scalar_op(Op::ImageSparseTexelsResident, Scalar::Bool, &[code]);
        self.convert(is_mapped, Scalar::Bool, Scalar::U32)
    }

    /// A place's position, and its sample if the texture has several.
    fn position_and_sample(&mut self, texture: Handle, coordinate: &[Value]) -> (Id, Option<Id>) {
        let (position, sample) = coordinate
            .split_at(coordinate.len() - usize::from(self.shape(texture.resource).multisampled));
        (self.vector(position), sample.first().map(|&sample| self.id(sample)))
    }

    /// A place's position, and the optional operands of an access to it.
    fn texel_operands(
        &mut self,
        texture: Handle,
        coordinate: &[Value],
        is_store: bool,
    ) -> (Id, Vec<u32>) {
        let (position, sample) = self.position_and_sample(texture, coordinate);
        let (mut mask, scope) = self.texel_access(texture, is_store);
        mask.set(ImageOperands::SAMPLE, sample.is_some());
        (
            position,
            [(!mask.is_empty()).then_some(mask.bits()), sample, scope]
                .into_iter()
                .flatten()
                .collect(),
        )
    }

    pub fn load_texel(
        &mut self,
        texture: Handle,
        coordinate: &[Value],
        scalar: Scalar,
        count: u32,
    ) -> Result<Vec<Id>> {
        let (shape, op) = (self.shape(texture.resource), self.load_opcode(texture));
        let (image, (position, optional)) =
            (self.image(texture)?, self.texel_operands(texture, coordinate, false));
        let operands = [&[image, position], &optional[..]].concat();
        Ok(self.channels(op, &operands, shape.channel, scalar, count))
    }

    pub fn store_texel(
        &mut self,
        texture: Handle,
        coordinate: &[Value],
        values: &[Value],
    ) -> Result<()> {
        self.allow_unknown_format(texture, Capability::StorageImageWriteWithoutFormat);
        let (channel, scalar) =
            (self.shape(texture.resource).channel, self.shader.scalar(values[0]));
        let mut channels = self.ids(values);
        channels.iter_mut().for_each(|id| *id = self.convert(*id, scalar, channel));
        // A write must cover the bound format's channels; DXIL repeats the first in those left.
        channels.resize(4, channels[0]);
        let texel = self.writer.compose(channel, &channels);
        let (image, (position, optional)) =
            (self.image(texture)?, self.texel_operands(texture, coordinate, true));
        let operands = [&[image, position, texel], &optional[..]].concat();
        self.writer.effect(Op::ImageWrite, &operands);
        Ok(())
    }

    pub fn texel_pointer(&mut self, texture: Handle, coordinate: &[Value]) -> Result<Pointer> {
        let (descriptor, scalar) =
            (self.descriptor(texture, View::Declared)?, self.shape(texture.resource).channel);
        use ImageFormat::{R32f, R32i, R32ui, R64i, R64ui};
        if !matches!(self.images[&texture.resource].1, R32f | R32i | R32ui | R64i | R64ui) {
            return Err(
                self.error("an atomic operation needs a format of one channel with 32 or 64 bits")
            );
        }
        let (position, sample) = self.position_and_sample(texture, coordinate);
        let operands = [descriptor.pointer, position, sample.unwrap_or_else(|| self.writer.u32(0))];
        let channel = self.writer.scalar(scalar);
        let ty = self.writer.pointer(StorageClass::Image, channel);
        let id = self.writer.op(Op::ImageTexelPointer, ty, &operands);
        Ok(Pointer {
            id: self.derived_from(descriptor, id),
            scalar,
            components: 1,
            class: StorageClass::Image,
        })
    }

    pub fn texture_size(&mut self, texture: Handle, level: Option<Value>) -> Result<Vec<Id>> {
        self.writer.capability(Capability::ImageQuery);
        let (shape, image) = (self.shape(texture.resource), self.image(texture)?);
        let extents = match shape.dimension {
            None | Some(Dimension::D1) => 1,
            Some(Dimension::D2 | Dimension::Cube) => 2,
            Some(Dimension::D3) => 3,
        };
        let count = extents + u32::from(shape.arrayed);
        let ty = self.writer.vector(Scalar::U32, count);
        let has_levels = shape.dimension.is_some() && !shape.writable && !shape.multisampled;
        let size = match level {
            _ if !has_levels => self.writer.op(Op::ImageQuerySize, ty, &[image]),
            _ => {
                let level = level.map(|level| self.id(level)).unwrap_or_else(|| self.writer.u32(0));
                self.writer.op(Op::ImageQuerySizeLod, ty, &[image, level])
            }
        };
        let mut results = self.writer.split(Scalar::U32, size, count);
        results.resize(4, self.writer.u32(1));
        if has_levels || shape.multisampled {
            let op = if has_levels { Op::ImageQueryLevels } else { Op::ImageQuerySamples };
            results[3] = self.writer.scalar_op(op, Scalar::U32, &[image]);
        }
        Ok(results)
    }

    /// The optional operands of a read: their mask, then each in the order of its bit.
    fn image_operands(&mut self, read: &TextureRead) -> Vec<u32> {
        let mut parts = match &read.level {
            _ if matches!(read.kind, ReadKind::Gather { .. }) => Vec::new(),
            Level::Implicit => Vec::new(),
            &Level::Bias(bias) => vec![(ImageOperands::BIAS, self.id(bias))],
            &Level::Explicit(level) => vec![(ImageOperands::LOD, self.id(level))],
            Level::Gradient(x, y) => {
                [x, y].map(|it| (ImageOperands::GRAD, self.vector(it))).to_vec()
            }
        };
        if read.offset.iter().any(|&value| self.shader.constant(value).is_none()) {
            self.writer.capability(Capability::ImageGatherExtended);
            parts.push((ImageOperands::OFFSET, self.vector(&read.offset)));
        } else if !read.offset.is_empty() {
            parts.push((ImageOperands::CONST_OFFSET, self.vector(&read.offset)));
        }
        parts.extend(read.sample.map(|sample| (ImageOperands::SAMPLE, self.id(sample))));
        if let Some(clamp) = read.clamp {
            self.writer.capability(Capability::MinLod);
            parts.push((ImageOperands::MIN_LOD, self.id(clamp)));
        }
        let mask = parts.iter().map(|(bit, _)| bit.bits()).reduce(|mask, bit| mask | bit);
        mask.into_iter().chain(parts.into_iter().map(|(_, id)| id)).collect()
    }

    pub fn texture_read(
        &mut self,
        read: &TextureRead,
        scalar: Scalar,
        count: u32,
    ) -> Result<Vec<Id>> {
        let is_implicit = read.takes_derivatives();
        if is_implicit {
            self.form_quads();
        }
        let (coordinate, optional) = (self.vector(&read.coordinate), self.image_operands(read));
        let image = match read.kind {
            ReadKind::Load => self.image(read.texture)?,
            _ => self.sampled_image(read.texture, read.sampler)?,
        };
        let mut operands = vec![image, coordinate];
        operands.extend(read.compare.map(|reference| self.id(reference)));
        let op = match (read.kind, read.compare.is_some()) {
            (ReadKind::Load, _) => self.load_opcode(read.texture),
            (ReadKind::Sample, false) if is_implicit => Op::ImageSampleImplicitLod,
            (ReadKind::Sample, false) => Op::ImageSampleExplicitLod,
            (ReadKind::Sample, true) if is_implicit => Op::ImageSampleDrefImplicitLod,
            (ReadKind::Sample, true) => Op::ImageSampleDrefExplicitLod,
            (ReadKind::Gather { channel }, false) => {
                operands.push(self.writer.u32(channel));
                Op::ImageGather
            }
            (ReadKind::Gather { channel: 0 }, true) => Op::ImageDrefGather,
            (ReadKind::GatherRaw, _) => unreachable!("only DXIL sees it"),
            (ReadKind::Gather { .. }, true) => {
                return Err(self
                    .unsupported("SPIR-V can gather with a comparison from the red channel only"));
            }
            (ReadKind::LevelOfDetail { clamped }, _) => {
                self.writer.capability(Capability::ImageQuery);
                let ty = self.writer.vector(Scalar::F32, 2);
                let levels = self.writer.op(Op::ImageQueryLod, ty, &operands);
                let chosen = [levels, u32::from(!clamped)];
                return Ok(vec![self.writer.scalar_op(Op::CompositeExtract, Scalar::F32, &chosen)]);
            }
        };
        operands.extend(optional);
        let channel = self.shape(read.texture.resource).channel;
        let is_compared = read.kind == ReadKind::Sample && read.compare.is_some();
        if read.asks_residency {
            let texel = self.writer.vector(channel, if is_compared { 1 } else { 4 });
            return Ok(vec![self.residency(op, texel, &operands)]);
        }
        if is_compared {
            let passed = self.writer.scalar_op(op, channel, &operands);
            return Ok(vec![self.convert(passed, channel, scalar)]);
        }
        Ok(self.channels(op, &operands, channel, scalar, count))
    }
}
