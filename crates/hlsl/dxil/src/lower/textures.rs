//! Texels of typed buffers and textures: loads, stores, sampling and gathers.

use warpline_shader_ir::flat::{self, Handle, TextureRead};
use warpline_shader_ir::{Level, ReadKind, RegisterClass, Scalar};

use super::{Lowered, Lowering, NO_FLOAT, NO_INTEGER, llvm_type, padded};
use crate::flags;
use crate::llvm::{BinaryOperation, Cast, TypeId, Value};
use crate::operations::DxOp;
use crate::resources::Shape;

impl Lowering<'_> {
    pub(super) fn load_texel(
        &mut self,
        texture: &Handle,
        at: &[flat::Value],
        ty: TypeId,
        count: usize,
    ) -> Lowered<Vec<Value>> {
        let range = self.program.resources.get_mut(texture.resource);
        range.is_loaded_from = true;
        let level = if range.class == RegisterClass::U { NO_INTEGER } else { Value::i32(0) };
        let (at, sample) = self.position_and_sample(texture, at)?;
        self.load_at(texture, sample.unwrap_or(level), &at, (ty, count))
    }

    /// A place's position, and its sample if the texture has several.
    pub(super) fn position_and_sample(
        &self,
        texture: &Handle,
        at: &[flat::Value],
    ) -> Lowered<(Vec<Value>, Option<Value>)> {
        let mut position = self.values(at);
        if !self.shape(texture).is_multisampled() {
            return Ok((position, None));
        }
        self.require_model(7, "a writable multisampled texture")?;
        let sample = position.pop();
        Ok((position, sample))
    }

    fn load_at(
        &mut self,
        texture: &Handle,
        level_or_sample: Value,
        at: &[Value],
        (ty, count): (TypeId, usize),
    ) -> Lowered<Vec<Value>> {
        let handle = self.handle(texture)?;
        if self.shape(texture) == Shape::Buffer {
            return Ok(self.read_channels(
                DxOp::BufferLoad,
                ty,
                count,
                &[handle, at[0], NO_INTEGER],
            ));
        }
        let arguments =
            [&[handle, level_or_sample][..], &padded::<3>(at, NO_INTEGER), &[NO_INTEGER; 3]]
                .concat();
        Ok(self.read_channels(DxOp::TextureLoad, ty, count, &arguments))
    }

    pub(super) fn store_texel(
        &mut self,
        texture: &Handle,
        at: &[flat::Value],
        values: &[Value],
    ) -> Lowered<()> {
        let (at, sample) = self.position_and_sample(texture, at)?;
        let (op, coordinates) = match sample {
            Some(_) => (DxOp::TextureStoreSample, 3),
            None if self.shape(texture) == Shape::Buffer => (DxOp::BufferStore, 2),
            None => (DxOp::TextureStore, 3),
        };
        let channels = self.as_channels(values);
        let mut arguments = vec![self.handle(texture)?];
        arguments.extend(&padded::<3>(&at, NO_INTEGER)[..coordinates]);
        // A typed store must give all four channels, whatever the format holds.
        arguments.extend(channels.iter().cycle().take(4));
        arguments.push(Value::i8(0b1111));
        arguments.extend(sample);
        self.builder.call(op, self.builder.type_of(channels[0]), TypeId::VOID, &arguments);
        Ok(())
    }

    /// One value for each dimension that an offset can have: zeros unless the read gives them.
    fn texel_offset(&self, read: &TextureRead) -> [Value; 3] {
        let given = self.values(&read.offset);
        let components = self.shape(&read.texture).offset_components();
        padded(&padded::<3>(&given, Value::i32(0))[..components], NO_INTEGER)
    }

    pub(super) fn read_texture(
        &mut self,
        read: &TextureRead,
        scalar: Scalar,
        count: usize,
    ) -> Lowered<Vec<Value>> {
        if !read.asks_residency {
            return self.read_fields(read, llvm_type(scalar), count);
        }
        // The status follows the four channels.
        let channel = llvm_type(self.program.resources.get(read.texture.resource).texel.0);
        let status =
            self.read_fields(read, if channel.bits() == 64 { TypeId::I32 } else { channel }, 5)?[4];
        Ok(vec![self.is_mapped(status)])
    }

    /// 1 or 0, for the status of a read.
    pub(super) fn is_mapped(&mut self, status: Value) -> Value {
        let is_mapped =
            self.builder.call(DxOp::CheckAccessFullyMapped, TypeId::I32, TypeId::I1, &[status]);
        self.builder.cast(Cast::ZeroExtend, is_mapped, TypeId::I32)
    }

    fn read_fields(&mut self, read: &TextureRead, ty: TypeId, count: usize) -> Lowered<Vec<Value>> {
        if self.program.resources.get(read.texture.resource).class == RegisterClass::U {
            return self.load_texel(&read.texture, &read.coordinate, ty, count);
        }
        self.flags.set(
            flags::TILED_RESOURCES,
            read.clamp.is_some() && self.program.validator_minor() >= 8,
        );
        let (mut at, offset) = (self.values(&read.coordinate), self.texel_offset(read));
        let Some(sampler) = &read.sampler else {
            let level = if let Level::Explicit(level) = read.level { Some(level) } else { None };
            let level_or_sample =
                read.sample.or(level).map_or(Value::i32(0), |value| self.value(value));
            // The operation's own offset is a four-bit constant, and here a sum does the same.
            for (coordinate, offset) in at.iter_mut().zip(self.values(&read.offset)) {
                *coordinate = self.builder.binary(BinaryOperation::Add, *coordinate, offset);
            }
            return self.load_at(&read.texture, level_or_sample, &at, (ty, count));
        };
        if read.kind == ReadKind::Sample
            && offset.iter().any(|it| it.bits().is_none() && *it != NO_INTEGER)
        {
            self.flags.set(flags::ADVANCED_TEXTURES, true);
        }
        if ty.bits() == 64 && read.kind != ReadKind::GatherRaw {
            return self.refuse("a texture of 64-bit values cannot be sampled");
        }
        let mut arguments = vec![self.handle(&read.texture)?, self.handle(sampler)?];
        let op = match read.kind {
            ReadKind::LevelOfDetail { clamped } => {
                if self.program.resources.get(sampler.resource).compares {
                    self.require_model(8, "`CalculateLevelOfDetail` with a comparison sampler")?;
                    self.flags.set(flags::COMPARISON_LEVELS, true);
                }
                arguments.extend(padded::<3>(&at, NO_FLOAT));
                arguments.push(Value::bool(clamped));
                return Ok(vec![self.builder.call(
                    DxOp::CalculateLod,
                    TypeId::FLOAT,
                    TypeId::FLOAT,
                    &arguments,
                )]);
            }
            ReadKind::GatherRaw => {
                self.require_model(7, "`GatherRaw`")?;
                arguments
                    .extend(padded::<4>(&at, NO_FLOAT).into_iter().chain([offset[0], offset[1]]));
                let channels = self.channels_type(ty);
                let result = self.builder.call(DxOp::TextureGatherRaw, ty, channels, &arguments);
                return Ok(self.builder.fields(result, count));
            }
            ReadKind::Gather { channel } => {
                arguments.extend(padded::<4>(&at, NO_FLOAT));
                arguments.extend([offset[0], offset[1], Value::i32(channel)]);
                arguments.extend(read.compare.map(|compare| self.value(compare)));
                if read.compare.is_some() { DxOp::TextureGatherCmp } else { DxOp::TextureGather }
            }
            ReadKind::Sample | ReadKind::Load => {
                if !self.program.resources.get(read.texture.resource).texel.0.is_float() {
                    self.require_model(7, "sampling a texture of integers")?;
                }
                let (op, level_arguments) = self.sampling(read)?;
                arguments.extend(padded::<4>(&at, NO_FLOAT));
                arguments.extend(offset);
                arguments.extend(level_arguments);
                op
            }
        };
        Ok(self.read_channels(op, ty, count, &arguments))
    }

    /// The operation that samples as `read` says, and its arguments after the offset.
    fn sampling(&self, read: &TextureRead) -> Lowered<(DxOp, Vec<Value>)> {
        let clamp = read.clamp.map_or(NO_FLOAT, |clamp| self.value(clamp));
        let gradients = |along_x: &[flat::Value], along_y| {
            [along_x, along_y].map(|values| padded::<3>(&self.values(values), NO_FLOAT)).concat()
        };
        Ok(match (&read.level, read.compare.map(|compare| self.value(compare))) {
            (Level::Implicit, None) => (DxOp::Sample, vec![clamp]),
            (Level::Bias(bias), None) => (DxOp::SampleBias, vec![self.limited_bias(*bias)?, clamp]),
            (Level::Explicit(level), None) => (DxOp::SampleLevel, vec![self.value(*level)]),
            (Level::Gradient(x, y), None) => {
                (DxOp::SampleGrad, [gradients(x, y), vec![clamp]].concat())
            }
            (Level::Implicit, Some(compare)) => (DxOp::SampleCmp, vec![compare, clamp]),
            (Level::Explicit(level), Some(compare)) if self.value(*level).bits() == Some(0) => {
                (DxOp::SampleCmpLevelZero, vec![compare])
            }
            (Level::Explicit(level), Some(compare)) => {
                self.require_model(7, "`SampleCmpLevel`")?;
                (DxOp::SampleCmpLevel, vec![compare, self.value(*level)])
            }
            (Level::Bias(bias), Some(compare)) => {
                self.require_model(8, "`SampleCmpBias`")?;
                (DxOp::SampleCmpBias, vec![compare, self.limited_bias(*bias)?, clamp])
            }
            (Level::Gradient(x, y), Some(compare)) => {
                self.require_model(8, "`SampleCmpGrad`")?;
                (DxOp::SampleCmpGrad, [vec![compare], gradients(x, y), vec![clamp]].concat())
            }
        })
    }

    fn limited_bias(&self, bias: flat::Value) -> Lowered<Value> {
        match self.shader.constant(bias) {
            Some(constant) if !(-16.0..=15.99).contains(&(constant.to_float() as f32)) => {
                self.refuse("a level bias must lie between -16 and 15.99")
            }
            _ => Ok(self.value(bias)),
        }
    }
}
