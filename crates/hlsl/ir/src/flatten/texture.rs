//! Reads of textures and typed buffers, and the sizes of resources.

use super::{Result, Walk};
use crate::flat::{self, Handle, Op, Place, Value};
use crate::{
    BinaryOp, Constant, Level, ReadKind, ResourceKind, Scalar, Stage, Target, TextureRead,
};

/// The standard patterns of 2, 4, 8 and 16 samples, in sixteenths of a pixel from its centre. That
/// of `n` samples starts at entry `n`.
#[rustfmt::skip]
const SAMPLE_POSITIONS: [[i8; 2]; 32] = [
    [0, 0], [0, 0],
    [4, 4], [-4, -4],
    [-2, -6], [6, -2], [-6, 2], [2, 6],
    [1, -3], [-1, 3], [5, 1], [-3, -5], [-5, 5], [-7, -1], [3, 7], [7, -7],
    [1, 1], [-1, -3], [-3, 2], [4, -1], [-5, -2], [2, 5], [5, 3], [3, -5],
    [-2, 6], [0, -7], [-4, -6], [-6, 4], [-8, 0], [7, -4], [6, 7], [-7, -8],
];

impl Walk<'_> {
    /// Zero for a sample that the texture lacks.
    pub(super) fn standard_sample_position(
        &mut self,
        texture: Handle,
        sample: Value,
    ) -> Vec<Value> {
        let count =
            self.emit.pure_many(Op::TextureSize { texture, level: None }, Scalar::U32, 4)[3];
        let (exists, has_pattern) =
            (self.emit.less(sample, count), self.emit.with(BinaryOp::LessEqual, count, 16));
        let (is_known, entry, zero) =
            (self.emit.and(exists, has_pattern), self.emit.add(count, sample), self.emit.u32(0));
        let entry = self.emit.select(is_known, entry, zero);
        let along = |axis: usize| {
            let offset = |it: [i8; 2]| {
                self.emit.constant(Constant::from_float(Scalar::F32, f64::from(it[axis]) / 16.0))
            };
            let offsets = SAMPLE_POSITIONS.map(offset);
            let table = self.table(&offsets, Scalar::F32, "sample positions");
            self.emit.pure(Op::Load(Place::Array(table, entry)), Scalar::F32)
        };
        [0, 1].map(along).to_vec()
    }

    /// The type of a texel's channels, and how many the declaration has.
    fn channels(&self, texture: Handle) -> Result<(Scalar, usize)> {
        let mut scalars = Vec::new();
        self.leaf_types(self.resource_type(texture).element, &mut scalars);
        match scalars[..] {
            [Some(first), ..]
                if scalars.len() <= 4 && scalars.iter().all(|&it| it == Some(first)) =>
            {
                Ok((first, scalars.len()))
            }
            _ => Err(self.error("a texel must have one to four channels of one type")),
        }
    }

    /// A read of the first mip level and sample, with nothing optional.
    fn plain_read(&mut self, texture: Handle, coordinate: &[Value]) -> flat::TextureRead {
        let zero = self.emit.integer(Scalar::I32, 0);
        let kind = self.resource_type(texture).kind;
        let is_multisampled = matches!(
            kind,
            ResourceKind::Texture { multisampled: true, .. }
                | ResourceKind::InputAttachment { multisampled: true }
        );
        let has_levels = !is_multisampled
            && self.is_read_only_texture(texture)
            && matches!(kind, ResourceKind::Texture { .. });
        flat::TextureRead {
            kind: ReadKind::Load,
            texture,
            sampler: None,
            coordinate: self.emit.convert_all(coordinate, Scalar::I32),
            level: if has_levels { Level::Explicit(zero) } else { Level::Implicit },
            compare: None,
            offset: Vec::new(),
            clamp: None,
            sample: is_multisampled.then_some(zero),
            asks_residency: false,
        }
    }

    fn is_read_only_texture(&self, handle: Handle) -> bool {
        let resource = self.resource_type(handle);
        !resource.writable && resource.kind != ResourceKind::TypedBuffer
    }

    pub(super) fn load_texel(
        &mut self,
        texture: Handle,
        coordinate: &[Value],
    ) -> Result<Vec<Value>> {
        let (scalar, count) = self.channels(texture)?;
        let load = if self.is_read_only_texture(texture) {
            Op::TextureRead(Box::new(self.plain_read(texture, coordinate)))
        } else {
            Op::Load(Place::Texel(texture, self.emit.convert_all(coordinate, Scalar::U32)))
        };
        let channels = match self.resource_type(texture).writable {
            true => self.emit.append(load, scalar.stored(), count),
            false => self.emit.pure_many(load, scalar.stored(), count),
        };
        Ok(self.emit.convert_all(&channels, scalar))
    }

    fn optional(&mut self, value: Option<crate::Value>, scalar: Scalar) -> Result<Option<Value>> {
        value.map(|value| Ok(self.operand_as(value, scalar)?[0])).transpose()
    }

    pub(super) fn texture_read(&mut self, read: &TextureRead) -> Result<Vec<Value>> {
        let texture = self.resource_operand(read.texture)?;
        if matches!(self.resource_type(texture).kind, ResourceKind::InputAttachment { .. }) {
            self.require_stage("an input attachment", &[Stage::Pixel])?;
            if !self.target.is_spirv() {
                return Err(self.error("input attachments exist only in SPIR-V"));
            }
        }
        if read.asks_residency && *self.target == Target::Ptx {
            return Ok(vec![self.emit.u32(1)]);
        }
        let position = if read.kind == ReadKind::Load { Scalar::I32 } else { Scalar::F32 };
        let mut coordinate = self.operand_as(read.coordinate, position)?;
        let mut offset = match read.offset {
            Some(offset) => self.operand_as(offset, Scalar::I32)?,
            None => Vec::new(),
        };
        if read.kind == ReadKind::Load {
            for (coordinate, offset) in coordinate.iter_mut().zip(offset.drain(..)) {
                *coordinate = self.emit.add(*coordinate, offset);
            }
            if !self.is_read_only_texture(texture) && !read.asks_residency {
                coordinate.extend(self.optional(read.sample, Scalar::I32)?);
                return self.load_texel(texture, &coordinate);
            }
        }
        if read.kind != ReadKind::Load && read.sampler.is_none() && !self.target.is_spirv() {
            return Err(self.error("a texture with its own sampler exists only in SPIR-V"));
        }
        self.check_offset(read.kind, &mut offset)?;
        let plain = self.plain_read(texture, &[]);
        let level = match read.level {
            Level::Implicit if read.kind == ReadKind::Load => plain.level,
            Level::Implicit => Level::Implicit,
            Level::Bias(bias) => Level::Bias(self.operand_as(bias, Scalar::F32)?[0]),
            Level::Explicit(level) => Level::Explicit(self.operand_as(level, position)?[0]),
            Level::Gradient(x, y) => {
                Level::Gradient(self.operand_as(x, Scalar::F32)?, self.operand_as(y, Scalar::F32)?)
            }
        };
        let (scalar, count) = match (read.kind, self.channels(texture)?) {
            _ if read.asks_residency => (Scalar::U32, 1),
            (ReadKind::Gather { .. } | ReadKind::GatherRaw, (scalar, _)) => (scalar, 4),
            (ReadKind::LevelOfDetail { .. }, _) => (Scalar::F32, 1),
            (_, (scalar, _)) if read.compare.is_some() => (scalar, 1),
            (_, declared) => declared,
        };
        let kind = match read.kind {
            ReadKind::GatherRaw if *self.target == Target::Dxil => ReadKind::GatherRaw,
            ReadKind::GatherRaw if self.channels(texture)?.0.bits() == 64 => {
                return Err(self.unsupported("only DXIL gathers texels of 64 bits"));
            }
            // The view has one unsigned channel, which holds all the bits.
            ReadKind::GatherRaw => ReadKind::Gather { channel: 0 },
            kind => kind,
        };
        let read = flat::TextureRead {
            kind,
            texture,
            sampler: read.sampler.map(|sampler| self.resource_operand(sampler)).transpose()?,
            coordinate,
            level,
            compare: self.optional(read.compare, Scalar::F32)?,
            offset,
            clamp: self.optional(read.clamp, Scalar::F32)?,
            sample: self.optional(read.sample, Scalar::I32)?.or(plain.sample),
            asks_residency: read.asks_residency,
        };
        if read.takes_derivatives() {
            self.require_quads("sampling with an implicit mip level")?;
        }
        Ok(self.emit.pure_many(Op::TextureRead(Box::new(read)), scalar.stored(), count))
    }

    /// Drops an offset of zero, and refuses one that the hardware's instruction cannot hold.
    fn check_offset(&mut self, kind: ReadKind, offset: &mut Vec<Value>) -> Result<()> {
        let known: Option<Vec<_>> =
            offset.iter().map(|&value| Some(self.emit.known(value)?.to_integer())).collect();
        match known {
            Some(known) if known.iter().all(|&number| number == 0) => offset.clear(),
            _ if kind != ReadKind::Sample => {}
            Some(known) if known.iter().all(|number| (-8..=7).contains(number)) => {}
            Some(_) => return Err(self.error("a sampling offset must lie between -8 and 7")),
            // Since Shader Model 6.7 an offset may vary.
            None if *self.target == Target::Dxil && self.entry.shader_model_minor >= 7 => {}
            None => {
                self.request_unrolling();
                return Err(self.error("a sampling offset must be a constant"));
            }
        }
        Ok(())
    }

    pub(super) fn dimensions(
        &mut self,
        resource: crate::Value,
        level: Option<crate::Value>,
    ) -> Result<Vec<Value>> {
        let handle = self.resource_operand(resource)?;
        let stride = match self.resource_type(handle).kind {
            ResourceKind::Texture { .. } => {
                let level = self.optional(level, Scalar::U32)?;
                let size = Op::TextureSize { texture: handle, level };
                return Ok(self.emit.pure_many(size, Scalar::U32, 4));
            }
            ResourceKind::TypedBuffer | ResourceKind::ByteAddressBuffer => 0,
            _ => self.element_stride(handle),
        };
        let (length, zero) =
            (self.emit.pure(Op::BufferLength(handle), Scalar::U32), self.emit.u32(0));
        Ok(vec![length, self.emit.u32(stride), zero, zero])
    }
}
