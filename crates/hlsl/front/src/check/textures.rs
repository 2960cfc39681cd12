//! The methods of textures: loads, sampling, gathers and queries.

use warpline_diagnostics::Span;
use warpline_shader_ir::{BinaryOp, Dimension, Intrinsic, Level, ReadKind, ResourceKind};

use super::Checker;

use super::nodes::Steps;
use crate::ast::Name;
use crate::report::{Result, refuse};
use crate::typed::{Access, Expression, Kind, Operation, Step, TextureRead};
use crate::types::{Numeric, Primitive, ResourceType, Shape, Type};

/// A texture's type, taken apart.
#[derive(Clone, Copy)]
struct Texture<'a> {
    dimension: Dimension,
    multisampled: bool,
    writable: bool,
    has_sampler: bool,
    /// The number of coordinates without the array layer, and with it.
    axes: u32,
    coordinates: u32,
    texel: Type<'a>,
}

impl<'a> Texture<'a> {
    fn of(ty: Type<'a>) -> Self {
        let Type::Resource(&ResourceType {
            kind: ResourceKind::Texture { dimension, arrayed, multisampled },
            writable,
            has_sampler,
            element,
            ..
        }) = ty
        else {
            unreachable!("the caller matched a texture")
        };
        let axes = dimension.coordinates() as u32;
        Texture {
            dimension,
            multisampled,
            writable,
            has_sampler,
            axes,
            coordinates: axes + u32::from(arrayed),
            texel: element,
        }
    }

    /// Its methods as a message shows them, with `wanted` if that is a sampling method.
    fn forms(&self, wanted: &str) -> Vec<String> {
        let vector = |stem: &str, length: u32| {
            if length == 1 { stem.to_owned() } else { format!("{stem}{length}") }
        };
        let is_cube = self.dimension == Dimension::Cube;
        let offset = format!("[{} offset]", vector("int", self.axes));
        let sizes =
            ["out uint size"].repeat((self.coordinates - u32::from(is_cube)) as usize).join(", ");
        let position = vector("int", self.coordinates);
        if self.multisampled {
            return vec![
                format!("GetDimensions({sizes}, out uint samples)"),
                format!("Load({position} position, int sample, {offset})"),
            ];
        }
        let mut forms = vec![format!("GetDimensions({sizes})")];
        if self.writable {
            forms.push(format!("Load({position} position)"));
            return forms;
        }
        forms.push(format!("GetDimensions(uint level, {sizes}, out uint levels)"));
        if !is_cube {
            forms.push(format!(
                "Load({} positionAndLevel, {offset})",
                vector("int", self.coordinates + 1)
            ));
        }
        let Some((kind, required, optional)) = sampling_method(wanted) else {
            forms.extend(["Sample*", "Gather*", "CalculateLevelOfDetail*"].map(String::from));
            return forms;
        };
        let is_query = matches!(kind, ReadKind::LevelOfDetail { .. });
        let mut parameters = Vec::from_iter((!self.has_sampler).then(|| "sampler".to_owned()));
        parameters.push(
            vector("float", if is_query { self.axes } else { self.coordinates }) + " position",
        );
        parameters.extend(required.iter().chain(optional).filter_map(|role| match role {
            Role::Offset => (!is_cube).then(|| offset.clone()),
            Role::Gradient => Some(vector("float", self.axes) + " gradient"),
            Role::Compare => Some("float reference".into()),
            Role::Bias => Some("float bias".into()),
            Role::Level => Some("float level".into()),
            Role::Clamp => Some("[float clamp]".into()),
        }));
        if self.allows(kind, required) {
            forms.push(format!("{wanted}({})", parameters.join(", ")));
        }
        forms
    }

    /// Whether its dimension has this kind of sampling.
    fn allows(&self, kind: ReadKind, required: &[Role]) -> bool {
        let is_gather = matches!(kind, ReadKind::Gather { .. });
        match self.dimension {
            _ if kind == ReadKind::GatherRaw => {
                let is_word = |it: Numeric| it.shape == Shape::Scalar && it.primitive.is_unsigned();
                self.dimension == Dimension::D2 && self.texel.as_numeric().is_some_and(is_word)
            }
            Dimension::D1 => !is_gather,
            Dimension::D3 => !is_gather && !required.contains(&Role::Compare),
            Dimension::D2 | Dimension::Cube => true,
        }
    }
}

/// What a parameter after the sampler and the coordinate is for.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Compare,
    Bias,
    Level,
    Gradient,
    Offset,
    Clamp,
}

/// A method that takes a sampler: its kind, its required parameters and its optional ones.
fn sampling_method(name: &str) -> Option<(ReadKind, &'static [Role], &'static [Role])> {
    use Role::*;
    const SAMPLE: ReadKind = ReadKind::Sample;
    Some(match name {
        "Sample" => (SAMPLE, &[], &[Offset, Clamp]),
        "SampleBias" => (SAMPLE, &[Bias], &[Offset, Clamp]),
        "SampleLevel" => (SAMPLE, &[Level], &[Offset]),
        "SampleGrad" => (SAMPLE, &[Gradient, Gradient], &[Offset, Clamp]),
        "SampleCmp" => (SAMPLE, &[Compare], &[Offset, Clamp]),
        "SampleCmpLevelZero" => (SAMPLE, &[Compare], &[Offset]),
        "SampleCmpLevel" => (SAMPLE, &[Compare, Level], &[Offset]),
        "SampleCmpBias" => (SAMPLE, &[Compare, Bias], &[Offset, Clamp]),
        "SampleCmpGrad" => (SAMPLE, &[Compare, Gradient, Gradient], &[Offset, Clamp]),
        "GatherRaw" => (ReadKind::GatherRaw, &[], &[Offset]),
        "CalculateLevelOfDetail" => (ReadKind::LevelOfDetail { clamped: true }, &[], &[]),
        "CalculateLevelOfDetailUnclamped" => (ReadKind::LevelOfDetail { clamped: false }, &[], &[]),
        _ => {
            let rest = name.strip_prefix("Gather")?;
            let colour = rest.strip_prefix("Cmp");
            let channel = match colour.unwrap_or(rest) {
                "" | "Red" => 0,
                "Green" => 1,
                "Blue" => 2,
                "Alpha" => 3,
                _ => return None,
            };
            (
                ReadKind::Gather { channel },
                if colour.is_some() { &[Compare] } else { &[] },
                &[Offset; 4],
            )
        }
    })
}

fn plain_read<'a>(
    kind: ReadKind,
    texture: Expression<'a>,
    coordinate: Expression<'a>,
) -> TextureRead<'a> {
    let level = Level::Implicit;
    TextureRead {
        kind,
        texture,
        coordinate,
        level,
        sampler: None,
        compare: None,
        offset: None,
        clamp: None,
        sample: None,
        asks_residency: false,
    }
}

impl<'a> Checker<'a, '_> {
    pub(super) fn texture_method(
        &mut self,
        object: Expression<'a>,
        name: Name<'a>,
        arguments: &[Expression<'a>],
        span: Span,
    ) -> Result<Expression<'a>> {
        let texture = Texture::of(object.ty);
        let result = match name.text {
            "GetDimensions" => self.texture_dimensions(object, texture, arguments, span)?,
            "Load" if texture.dimension != Dimension::Cube => {
                self.texture_load(object, texture, arguments, span)?
            }
            "GetSamplePosition" if let (&[sample], true) = (arguments, texture.multisampled) => {
                let operands = [object, self.convert(sample, Type::UINT)?];
                let query = Operation::Intrinsic(Intrinsic::SamplePosition);
                Some(self.operation(query, &operands, Type::vector(Primitive::Float, 2), span))
            }
            _ if texture.writable || texture.multisampled => None,
            method => self.sample(object, texture, method, arguments, span)?,
        };
        result.map_or_else(
            || self.no_such_method(object, name.text, arguments, &texture.forms(name.text), span),
            Ok,
        )
    }

    fn saved_as(
        &mut self,
        steps: &mut Steps<'a>,
        argument: Expression<'a>,
        primitive: Primitive,
        length: u32,
    ) -> Result<Expression<'a>> {
        let converted = self.convert(argument, Type::vector(primitive, length))?;
        Ok(self.save_value(steps, converted))
    }

    fn read(&self, read: TextureRead<'a>, ty: Type<'a>, span: Span) -> Expression<'a> {
        Expression::value(Kind::TextureRead(self.keep(read)), ty, span)
    }

    /// Writes to `status` whether all that `reads` touch is mapped.
    fn write_status(
        &mut self,
        steps: &mut Steps<'a>,
        reads: &[TextureRead<'a>],
        status: Option<Expression<'a>>,
    ) -> Result<()> {
        let Some(status) = status else { return Ok(()) };
        self.require_writable(&status)?;
        let ask = |read: &TextureRead<'a>| {
            self.read(TextureRead { asks_residency: true, ..read.clone() }, Type::UINT, status.span)
        };
        let all = reads[1..]
            .iter()
            .fold(ask(&reads[0]), |all, read| self.arithmetic(BinaryOp::And, all, ask(read)));
        let value = self.convert(all, status.ty)?;
        steps.push(Step::Evaluate(self.assign(status, value)));
        Ok(())
    }

    /// `Load(position, status)` of a writable texture or a typed buffer.
    pub(super) fn load_with_status(
        &mut self,
        object: Expression<'a>,
        position: Expression<'a>,
        coordinates: u32,
        status: Expression<'a>,
        span: Span,
    ) -> Result<Expression<'a>> {
        let Type::Resource(resource) = object.ty else {
            unreachable!("the caller matched a resource")
        };
        let mut steps = Vec::new();
        let object = self.save_value(&mut steps, object);
        let position = self.saved_as(&mut steps, position, Primitive::Int, coordinates)?;
        let reads = [plain_read(ReadKind::Load, object, position)];
        self.write_status(&mut steps, &reads, Some(status))?;
        Ok(self.sequence(&steps, self.read(reads[0].clone(), resource.element, span)))
    }

    pub(super) fn subpass_load(
        &mut self,
        object: Expression<'a>,
        texel: Type<'a>,
        sample: Option<&Expression<'a>>,
        span: Span,
    ) -> Result<Expression<'a>> {
        let here = self.operation(Operation::Zero, &[], Type::vector(Primitive::Int, 2), span);
        let sample = sample.map(|sample| self.convert(*sample, Type::INT)).transpose()?;
        Ok(self.read(
            TextureRead { sample, ..plain_read(ReadKind::Load, object, here) },
            texel,
            span,
        ))
    }

    fn texture_dimensions(
        &mut self,
        object: Expression<'a>,
        texture: Texture<'a>,
        arguments: &[Expression<'a>],
        span: Span,
    ) -> Result<Option<Expression<'a>>> {
        let sizes = texture.coordinates - u32::from(texture.dimension == Dimension::Cube);
        let (mut operands, mut outputs) = (vec![object], arguments);
        match (arguments.len() as u32).checked_sub(sizes) {
            Some(0) if !texture.multisampled => {}
            Some(1) if texture.multisampled => {}
            Some(2) if !texture.multisampled && !texture.writable => {
                operands.push(self.convert(arguments[0], Type::UINT)?);
                outputs = &arguments[1..];
            }
            _ => return Ok(None),
        }
        self.dimensions(&operands, outputs.iter().copied().zip((0..sizes).chain([3])), span)
            .map(Some)
    }

    /// The texel at `position` in one mip level, or one sample of it.
    pub(super) fn texel(
        &mut self,
        object: Expression<'a>,
        position: Expression<'a>,
        level_or_sample: Expression<'a>,
        span: Span,
    ) -> Result<Expression<'a>> {
        let texture = Texture::of(object.ty);
        if texture.writable {
            let position =
                self.convert(position, Type::vector(Primitive::Uint, texture.coordinates))?;
            let parts = [position, self.convert(level_or_sample, Type::UINT)?];
            let ty = Type::vector(Primitive::Uint, texture.coordinates + 1);
            return Ok(self.element(
                object,
                self.operation(Operation::Construct, &parts, ty, span),
                texture.texel,
                span,
            ));
        }
        let mut steps = Vec::new();
        let object = self.save_value(&mut steps, object);
        let which = self.saved_as(&mut steps, level_or_sample, Primitive::Int, 1)?;
        let position = self.saved_as(&mut steps, position, Primitive::Int, texture.coordinates)?;
        let mut read = plain_read(ReadKind::Load, object, position);
        match texture.multisampled {
            true => read.sample = Some(which),
            false => read.level = Level::Explicit(which),
        }
        Ok(self.sequence(&steps, self.read(read, texture.texel, span)))
    }

    fn texture_load(
        &mut self,
        object: Expression<'a>,
        texture: Texture<'a>,
        arguments: &[Expression<'a>],
        span: Span,
    ) -> Result<Option<Expression<'a>>> {
        let required = 1 + usize::from(texture.multisampled);
        let Some((&[location, ref sample @ ..], optional)) = arguments.split_at_checked(required)
        else {
            return Ok(None);
        };
        let offset = match (optional, texture.writable) {
            ([], true) if let &[sample] = sample => {
                return Ok(Some(Expression {
                    access: Access::Value,
                    ..self.texel(object, location, sample, span)?
                }));
            }
            ([status], true) if texture.multisampled => {
                return refuse(status.span, "a writable multisampled texture gives no `status`");
            }
            ([], true) => {
                let position =
                    self.convert(location, Type::vector(Primitive::Uint, texture.coordinates))?;
                return Ok(Some(Expression {
                    access: Access::Value,
                    ..self.element(object, position, texture.texel, span)
                }));
            }
            (&[status], true) => {
                return self
                    .load_with_status(object, location, texture.coordinates, status, span)
                    .map(Some);
            }
            ([] | [_] | [_, _], false) => optional.first(),
            _ => return Ok(None),
        };
        let mut steps = Vec::new();
        let object = self.save_value(&mut steps, object);
        let length = texture.coordinates + u32::from(!texture.multisampled);
        let location = self.saved_as(&mut steps, location, Primitive::Int, length)?;
        let mut read = plain_read(
            ReadKind::Load,
            object,
            self.swizzle(location, &[0, 1, 2][..texture.coordinates as usize]),
        );
        match sample {
            [sample] => {
                read.sample = Some(self.saved_as(&mut steps, *sample, Primitive::Int, 1)?)
            }
            _ => read.level = Level::Explicit(self.swizzle(location, &[texture.coordinates])),
        }
        read.offset = offset
            .map(|offset| self.saved_as(&mut steps, *offset, Primitive::Int, texture.axes))
            .transpose()?;
        self.write_status(&mut steps, std::slice::from_ref(&read), optional.get(1).copied())?;
        Ok(Some(self.sequence(&steps, self.read(read, texture.texel, span))))
    }

    fn sample(
        &mut self,
        object: Expression<'a>,
        texture: Texture<'a>,
        name: &str,
        arguments: &[Expression<'a>],
        span: Span,
    ) -> Result<Option<Expression<'a>>> {
        let split = arguments.split_at_checked(usize::from(!texture.has_sampler));
        let (Some((kind, required, optional)), Some((sampler, &[coordinate, ref rest @ ..]))) =
            (sampling_method(name), split)
        else {
            return Ok(None);
        };
        let (is_gather, is_query) = (
            matches!(kind, ReadKind::Gather { .. }),
            matches!(kind, ReadKind::LevelOfDetail { .. }),
        );
        let optional = optional
            .iter()
            .filter(|role| **role != Role::Offset || texture.dimension != Dimension::Cube);
        let roles: Vec<Role> = required.iter().chain(optional).copied().collect();
        let compares = required.contains(&Role::Compare);
        let offsets = rest.len().saturating_sub(required.len());
        let has_status = !is_query
            && (rest.len() == roles.len() + 1
                || (is_gather && offsets == 2 && roles.len() > rest.len()));
        let (rest, status) = rest.split_at(rest.len() - usize::from(has_status));
        if !(required.len()..=roles.len()).contains(&rest.len())
            || (is_gather && offsets == 3)
            || !texture.allows(kind, required)
        {
            return Ok(None);
        }
        let mut steps = Vec::new();
        let object = self.save_value(&mut steps, object);
        let sampler = sampler
            .first()
            .map(|sampler| self.sampler(*sampler, (!is_query).then_some(compares)))
            .transpose()?;
        let sampler = sampler.map(|sampler| self.save_value(&mut steps, sampler));
        let length = if is_query { texture.axes } else { texture.coordinates };
        let coordinate = self.saved_as(&mut steps, coordinate, Primitive::Float, length)?;
        let mut read = TextureRead { sampler, ..plain_read(kind, object, coordinate) };
        if name == "SampleCmpLevelZero" {
            read.level = Level::Explicit(self.integer(0, Primitive::Float, span));
        }
        let mut offsets = Vec::new();
        for (role, &argument) in roles.into_iter().zip(rest) {
            let primitive = if role == Role::Offset { Primitive::Int } else { Primitive::Float };
            let length =
                if matches!(role, Role::Offset | Role::Gradient) { texture.axes } else { 1 };
            let value = self.saved_as(&mut steps, argument, primitive, length)?;
            match (role, &read.level) {
                (Role::Compare, _) => read.compare = Some(value),
                (Role::Bias, _) => read.level = Level::Bias(value),
                (Role::Level, _) => read.level = Level::Explicit(value),
                (Role::Gradient, &Level::Gradient(x, _)) => read.level = Level::Gradient(x, value),
                (Role::Gradient, _) => read.level = Level::Gradient(value, value),
                (Role::Offset, _) => offsets.push(value),
                (Role::Clamp, _) => read.clamp = Some(value),
            }
        }
        let channel = texture.texel.as_numeric().map_or(Primitive::Float, |texel| texel.primitive);
        let ty = match kind {
            ReadKind::Gather { .. } | ReadKind::GatherRaw => {
                Type::numeric(if compares { Primitive::Float } else { channel }, Shape::Vector(4))
            }
            _ if compares || is_query => Type::FLOAT,
            _ => texture.texel,
        };
        let with_offset = |&offset| TextureRead { offset: Some(offset), ..read.clone() };
        let reads = if offsets.is_empty() {
            vec![read.clone()]
        } else {
            offsets.iter().map(with_offset).collect()
        };
        self.write_status(&mut steps, &reads, status.first().copied())?;
        let result = match &reads[..] {
            [only] => self.read(only.clone(), ty, span),
            // Each of four offsets gives one component, from a gather of its own.
            _ => {
                let part = |(read, index): (&TextureRead<'a>, u32)| {
                    self.swizzle(self.read(read.clone(), ty, span), &[index])
                };
                let parts = Vec::from_iter(reads.iter().zip(0..).map(part));
                self.operation(Operation::Construct, &parts, ty, span)
            }
        };
        Ok(Some(self.sequence(&steps, result)))
    }

    /// Converts to a sampler that compares or does not; `None` allows either.
    fn sampler(
        &mut self,
        sampler: Expression<'a>,
        compares: Option<bool>,
    ) -> Result<Expression<'a>> {
        let is_comparing = matches!(sampler.ty, Type::Resource(ty) if ty.kind == ResourceKind::Sampler { comparison: true });
        let kind = ResourceKind::Sampler { comparison: compares.unwrap_or(is_comparing) };
        let wanted = ResourceType::read_only(kind, Type::Void);
        self.convert(sampler, Type::Resource(self.keep(wanted)))
    }
}
