//! Splits an entry point's parameters and result into scalar and vector varyings, by semantics.

use warpline_diagnostics::Span;
use warpline_shader_ir::{EntryPoint, Interpolation, Rate, Sampling, Stage, SystemValue, Varying};

use super::system_values::{classify, name_of, vulkan_built_in};
use crate::ast::{Attribute, Modifiers, Name};
use crate::check::Checker;
use crate::check::attributes::{find, string_argument};
use crate::report::{Result, error, fail, over_limit, unsupported};
use crate::symbols::{Declared, QualifiedType};
use crate::typed::{Expression, Operation};
use crate::types::{Numeric, Primitive, Shape, Type};

/// What is known about a parameter, the result, or a member on the way to a varying.
#[derive(Clone, Copy, Default)]
pub struct Site<'a> {
    name: Option<Name<'a>>,
    /// The outermost one wins, and numbers all varyings beneath it consecutively.
    semantic: Option<Name<'a>>,
    modifiers: Modifiers,
    row_major: bool,
    location: Option<u32>,
    blend_index: Option<u32>,
    builtin: Option<SystemValue>,
    inline: Option<usize>,
    inline_built_in: Option<u32>,
    pub rate: Rate,
    pub stream: u32,
}

impl Site<'_> {
    fn span(&self) -> Span {
        self.name.map(|name| name.span).unwrap_or_default()
    }
}

/// Direct3D allows 32 rows of four scalars in each direction.
const MOST_SCALARS: u64 = 256;

impl<'a> Checker<'a, '_> {
    pub(super) fn site_of(
        &mut self,
        declared: &Declared<'a>,
        outer: &Site<'a>,
    ) -> Result<Site<'a>> {
        let Declared { name, ty, row_major, attributes, annotations, .. } = *declared;
        self.site(name, annotations.semantic, ty, row_major, attributes, outer)
    }

    pub(super) fn site(
        &mut self,
        name: Name<'a>,
        semantic: Option<Name<'a>>,
        ty: QualifiedType<'a>,
        row_major: bool,
        attributes: &'a [Attribute<'a>],
        outer: &Site<'a>,
    ) -> Result<Site<'a>> {
        let mut builtin = None;
        if let Some(attribute) =
            find(attributes, Some("vk"), "builtin").filter(|_| self.options.spirv)
        {
            let (text, span) = string_argument(attribute)?;
            let Some(value) = vulkan_built_in(text) else {
                return unsupported(span, text, "another Vulkan built-in");
            };
            builtin = Some(value);
        }
        Ok(Site {
            name: Some(name),
            semantic: outer.semantic.or(semantic),
            modifiers: outer.modifiers | ty.modifiers | self.decorated_interpolation(attributes)?,
            inline: self.kept_attributes(attributes, name.span)?.or(outer.inline),
            inline_built_in: self.decorated_number(attributes, "built-in variable")?,
            row_major,
            location: self.vulkan_number(attributes, "location")?,
            blend_index: self.vulkan_number(attributes, "index")?,
            builtin,
            ..*outer
        })
    }

    /// Declares the inputs of a parameter, and gives its value. An array of vertices holds them all
    /// once for each element. With `is_output`, they are the outputs that a hull shader has written.
    pub(super) fn read_varyings(
        &mut self,
        entry: &mut EntryPoint,
        ty: Type<'a>,
        site: Site<'a>,
        is_output: bool,
    ) -> Result<Expression<'a>> {
        let (element, vertices) = match (ty, site.rate) {
            (Type::Array(element, length), Rate::Vertex) => (*element, length),
            _ => (ty, None),
        };
        let varyings = self.parts(entry.stage, element, site, !is_output)?;
        let mut leaves = Vec::new();
        for varying in varyings {
            let (ty, held) = (type_of(&varying), varying.leaves.clone());
            let index = match is_output {
                true => entry
                    .outputs
                    .iter()
                    .position(|known| is_same(known, &varying) && type_of(known) == ty)
                    .ok_or_else(|| error(varying.span, "the hull shader has no such output"))?,
                false => add_varying(entry, varying, true)?,
            };
            for vertex in 0..vertices.unwrap_or(1) {
                let read = match vertices {
                    Some(_) => Operation::VertexValue { index, vertex, is_output },
                    None => Operation::Input(index),
                };
                let read = self.operation(read, &[], ty, site.span());
                leaves.extend(
                    held.iter().zip(0..).map(|(&leaf, component)| {
                        ((vertex, leaf), self.swizzle(read, &[component]))
                    }),
                );
            }
        }
        leaves.sort_by_key(|(place, _)| *place);
        let leaves: Vec<_> = leaves.into_iter().map(|(_, value)| value).collect();
        Ok(self.operation(Operation::Construct, &leaves, ty, site.span()))
    }

    /// Declares the outputs that a value of type `ty` has, and gives their indices.
    pub(super) fn declare_outputs(
        &mut self,
        entry: &mut EntryPoint,
        ty: Type<'a>,
        site: Site<'a>,
    ) -> Result<Vec<usize>> {
        let varyings = self.parts(entry.stage, ty, site, false)?;
        varyings.into_iter().map(|varying| add_varying(entry, varying, false)).collect()
    }

    /// Writes an output with its leaves of `value`.
    pub(super) fn write_output(
        &self,
        entry: &EntryPoint,
        index: usize,
        value: Expression<'a>,
    ) -> Expression<'a> {
        let output = &entry.outputs[index];
        let part = self.operation(
            Operation::Shuffle(self.keep_all(&output.leaves)),
            &[value],
            type_of(output),
            value.span,
        );
        self.operation(Operation::Output(index), &[part], Type::Void, entry.span)
    }

    fn parts(
        &mut self,
        stage: Stage,
        ty: Type<'a>,
        site: Site<'a>,
        is_input: bool,
    ) -> Result<Vec<Varying>> {
        if self.measure(ty).weight > MOST_SCALARS {
            return over_limit(
                site.span(),
                "the number of scalars in an input or output",
                MOST_SCALARS,
            );
        }
        let mut splitter = Splitter {
            parts: Vec::new(),
            leaves: 0,
            rows_under_semantic: 0,
            member: 0,
            last_rows: Vec::new(),
        };
        self.split(&mut splitter, ty, site)?;
        for varying in &mut splitter.parts {
            if varying.inline_built_in.is_none() {
                classify(varying, stage, is_input)?;
            }
            match varying.blend_index.filter(|_| self.options.spirv) {
                Some(_) if varying.system != Some(SystemValue::Target) => {
                    return fail(
                        varying.span,
                        "`vk::index` belongs on an output of a pixel shader",
                    );
                }
                Some(index) if index > 1 || varying.location != Some(0) => {
                    return fail(
                        varying.span,
                        "`vk::index` must be 0 or 1, with `vk::location(0)`",
                    );
                }
                _ => {}
            }
        }
        Ok(splitter.parts)
    }

    fn split(&mut self, splitter: &mut Splitter, ty: Type<'a>, site: Site<'a>) -> Result<()> {
        let Name { text: name, span, .. } = site.name.expect("a site is made with a name");
        let first_part = splitter.parts.len();
        match (ty, ty.as_numeric()) {
            (Type::Array(element, length), _) => {
                let first_member = splitter.member;
                for _ in 0..length.unwrap_or(0) {
                    splitter.member = first_member;
                    self.split(splitter, *element, site)?;
                }
            }
            (Type::Struct(id), _) if !self.measure(ty).holds_bit_field => {
                for base in self.structs[id.0].bases.clone() {
                    self.split(splitter, Type::Struct(base), site)?;
                }
                for field in self.structs[id.0].fields.clone() {
                    if site.semantic.is_none() {
                        splitter.rows_under_semantic = 0;
                    }
                    let inner = self.site_of(&field.declared, &site)?;
                    self.split(splitter, field.declared.ty.ty, inner)?;
                }
            }
            (_, Some(numeric)) => {
                let Some(semantic) = site
                    .semantic
                    .map(|semantic| semantic.text)
                    .or(site.builtin.map(name_of))
                    .or(site.inline_built_in.map(|_| name))
                else {
                    let name =
                        if name.contains(' ') { name.to_owned() } else { format!("`{name}`") };
                    return fail(span, format!("{name} of the entry point needs a semantic"));
                };
                let by_rows = self.options.spirv && !self.options.direct3d_varyings;
                splitter.add(numeric, semantic, &site, by_rows);
            }
            _ => {
                return fail(
                    span,
                    format!("`{}` cannot be an input or an output", self.describe(ty)),
                );
            }
        }
        if let Some(location) = site.location {
            for (varying, row) in splitter.parts[first_part..].iter_mut().zip(0..) {
                varying.location = Some(location.saturating_add(row));
            }
        }
        Ok(())
    }
}

fn type_of(varying: &Varying) -> Type<'static> {
    Type::vector(Primitive::from_scalar(varying.scalar), varying.components)
}

fn is_same(first: &Varying, second: &Varying) -> bool {
    let key = |varying: &Varying| (varying.semantic_index, varying.rate, varying.stream);
    first.semantic.eq_ignore_ascii_case(&second.semantic) && key(first) == key(second)
}

fn add_varying(entry: &mut EntryPoint, varying: Varying, is_input: bool) -> Result<usize> {
    let list = if is_input { &mut entry.inputs } else { &mut entry.outputs };
    match list.iter().position(|known| is_same(known, &varying)) {
        // Direct3D lets the threads of a group name one id twice.
        Some(_) if is_input && entry.stage.has_groups() => {}
        // A hull shader and its patch function share their inputs.
        Some(known)
            if is_input
                && entry.stage == Stage::Hull
                && type_of(&list[known]) == type_of(&varying) =>
        {
            return Ok(known);
        }
        Some(known) => {
            let message = format!(
                "the semantic `{}{}` is used twice",
                varying.semantic, varying.semantic_index
            );
            return Err(error(varying.span, message)
                .label(list[known].span, "first used here")
                .into());
        }
        None => {}
    }
    list.push(varying);
    Ok(list.len() - 1)
}

struct Splitter {
    parts: Vec<Varying>,
    leaves: u32,
    /// How many varyings the semantic in force has numbered so far.
    rows_under_semantic: u32,
    /// The number of the next scalar, vector or matrix, in which all elements of an array count as one.
    member: usize,
    /// For each of those, its latest part.
    last_rows: Vec<usize>,
}

impl Splitter {
    /// Direct3D passes a column-major matrix column by column; SPIR-V always goes by rows.
    fn add(
        &mut self,
        Numeric { primitive, shape }: Numeric,
        semantic: &str,
        site: &Site,
        by_rows: bool,
    ) {
        let (count, length, between, step) = match shape {
            // Each tessellation factor is a varying, even in a vector.
            Shape::Vector(length)
                if semantic.to_ascii_lowercase().ends_with("tessfactor")
                    && semantic.to_ascii_lowercase().starts_with("sv_") =>
            {
                (length, 1, 1, 0)
            }
            Shape::Matrix(rows, columns) if site.row_major || by_rows => {
                (rows, columns, columns, 1)
            }
            Shape::Matrix(rows, columns) => (columns, rows, 1, columns),
            _ => (1, shape.count(), 0, 1),
        };
        let stem = semantic.trim_end_matches(|letter: char| letter.is_ascii_digit());
        let first_index =
            if stem == semantic { 0 } else { semantic[stem.len()..].parse().unwrap_or(u32::MAX) };
        let has = |modifier| site.modifiers.contains(modifier);
        let span = site.span();
        for row in 0..count {
            let mut varying = Varying::new(stem, primitive.scalar().stored(), length, span);
            varying.semantic_index = self.rows_under_semantic.saturating_add(first_index);
            (varying.system, varying.blend_index) = (site.builtin, site.blend_index);
            varying.precise = has(Modifiers::PRECISE);
            (varying.inline, varying.inline_built_in) = (site.inline, site.inline_built_in);
            varying.relaxed = primitive.is_minimum_precision();
            if has(Modifiers::NO_INTERPOLATION) {
                varying.interpolation = Interpolation::Flat;
            } else if has(Modifiers::NO_PERSPECTIVE) {
                varying.interpolation = Interpolation::NoPerspective;
            }
            if has(Modifiers::SAMPLE) {
                varying.sampling = Sampling::Sample;
            } else if has(Modifiers::CENTROID) {
                varying.sampling = Sampling::Centroid;
            }
            (varying.rate, varying.stream) = (site.rate, site.stream);
            varying.leaves =
                (0..length).map(|index| self.leaves + row * between + index * step).collect();
            let position = self.parts.len();
            match self.last_rows.get_mut(self.member) {
                Some(last) => varying.previous_row = position - std::mem::replace(last, position),
                None => self.last_rows.push(position),
            }
            self.parts.push(varying);
            self.rows_under_semantic += 1;
        }
        self.leaves += shape.count();
        self.member += 1;
    }
}
