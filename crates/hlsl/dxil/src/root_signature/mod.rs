//! Turns `[RootSignature]` into the `RTS0` part, in version 1.1, and checks that it binds what the shader uses.

mod syntax;
mod values;

use warpline_diagnostics::{Diagnostic, Span};
use warpline_shader_ir::{RegisterClass, Stage};

use crate::Program;
use crate::resources::Range;
use syntax::Clause;
use values::{
    ADDRESS_MODE, Arguments, BORDER_COLOUR, COMPARISON, COUNT, DESCRIPTOR_FLAGS, NUMBER, OFFSET,
    ROOT_FLAGS, VISIBILITY,
};

const VISIBLE_TO_ALL: u32 = 0;

/// Each kind of descriptor: its clause, its letter and class, and its numbers as a range and as a parameter.
const DESCRIPTORS: [(&str, char, RegisterClass, u32, Option<u32>); 4] = [
    ("srv", 't', RegisterClass::T, 0, Some(3)),
    ("uav", 'u', RegisterClass::U, 1, Some(4)),
    ("cbv", 'b', RegisterClass::B, 2, Some(2)),
    ("sampler", 's', RegisterClass::S, 3, None),
];

fn parse(text: &str, span: Span) -> Result<RootSignature, Diagnostic> {
    let mut signature = RootSignature::default();
    let added = syntax::parse(text)
        .and_then(|clauses| clauses.into_iter().try_for_each(|clause| signature.add(clause)));
    added.map_err(|problem| {
        Diagnostic::error(format!("in the root signature, {problem}")).at(span)
    })?;
    Ok(signature)
}

/// A root signature for a state object, which may bind any share of what its shaders use.
pub fn subobject(text: &str, span: Span, is_local: bool) -> Result<Vec<u32>, Diagnostic> {
    const LOCAL: u32 = 0x80;
    let mut signature = parse(text, span)?;
    if is_local && signature.flags != 0 {
        return Err(Diagnostic::error("a local root signature takes no `RootFlags`").at(span));
    }
    signature.flags |= if is_local { LOCAL } else { 0 };
    Ok(signature.into_words())
}

/// The part, as words.
pub fn part(text: &str, span: Span, program: &Program) -> Result<Vec<u32>, Diagnostic> {
    let signature = parse(text, span)?;
    for range in &program.resources.ranges {
        if let Some(problem) = signature.problem_with(range, program.stage) {
            return Err(Diagnostic::error(problem)
                .at(span)
                .label(range.span, "the shader uses this"));
        }
    }
    Ok(signature.into_words())
}

/// Registers that the signature binds.
struct Binding {
    class: RegisterClass,
    space: u32,
    registers: std::ops::RangeInclusive<u32>,
    visibility: u32,
    /// A bare address in the root, with no format and no counter.
    is_address: bool,
}

struct Parameter {
    kind: u32,
    visibility: u32,
    /// The words of its description; for a table, those of its ranges.
    contents: Vec<u32>,
}

#[derive(Default)]
struct RootSignature {
    flags: u32,
    parameters: Vec<Parameter>,
    static_samplers: Vec<[u32; 13]>,
    bindings: Vec<Binding>,
}

const TABLE: u32 = 0;
const CONSTANTS: u32 = 1;

impl RootSignature {
    fn add(&mut self, clause: Clause) -> Result<(), String> {
        let (written_name, name) = (clause.name, clause.name.to_ascii_lowercase());
        let mut arguments = Arguments::new(clause);
        if name == "rootflags" {
            self.flags |= arguments.unkeyed(&ROOT_FLAGS)?;
            return arguments.finish();
        }
        let visibility = arguments.keyed("visibility", &VISIBILITY, VISIBLE_TO_ALL)?;
        match (name.as_str(), DESCRIPTORS.into_iter().find(|descriptor| descriptor.0 == name)) {
            ("descriptortable", _) => {
                let contents = self.table(arguments.clauses(), visibility)?;
                self.parameters.push(Parameter { kind: TABLE, visibility, contents });
            }
            ("rootconstants", _) => {
                let [register, space] =
                    self.bind(&mut arguments, ('b', RegisterClass::B), 1, visibility, false)?;
                let count = arguments.keyed("num32BitConstants", &NUMBER, u32::MAX)?;
                if count == u32::MAX {
                    return Err("`RootConstants` needs `num32BitConstants`".to_owned());
                }
                self.parameters.push(Parameter {
                    kind: CONSTANTS,
                    visibility,
                    contents: vec![register, space, count],
                });
            }
            ("staticsampler", _) => self.static_sampler(&mut arguments, visibility)?,
            (_, Some((_, letter, class, _, Some(kind)))) => {
                let [register, space] =
                    self.bind(&mut arguments, (letter, class), 1, visibility, true)?;
                let contents =
                    vec![register, space, arguments.keyed("flags", &DESCRIPTOR_FLAGS, 0)?];
                self.parameters.push(Parameter { kind, visibility, contents });
            }
            _ => return Err(format!("`{written_name}` is not a kind of root parameter")),
        }
        arguments.finish()
    }

    /// Reads a clause's register and space, and notes that it binds `count` registers from there.
    fn bind(
        &mut self,
        arguments: &mut Arguments,
        (letter, class): (char, RegisterClass),
        count: u32,
        visibility: u32,
        is_address: bool,
    ) -> Result<[u32; 2], String> {
        let (first, space) = (arguments.register(letter)?, arguments.keyed("space", &NUMBER, 0)?);
        let last = match count {
            0 => return Err(format!("the range at `{letter}{first}` is empty")),
            u32::MAX => u32::MAX,
            _ => first.saturating_add(count - 1),
        };
        let overlaps = |other: &Binding| {
            (other.class, other.space) == (class, space)
                && (other.visibility == visibility
                    || other.visibility.min(visibility) == VISIBLE_TO_ALL)
                && first <= *other.registers.end()
                && *other.registers.start() <= last
        };
        if self.bindings.iter().any(overlaps) {
            return Err(format!(
                "the range at `{letter}{first}` of space {space} overlaps an earlier one"
            ));
        }
        self.bindings.push(Binding {
            class,
            space,
            registers: first..=last,
            visibility,
            is_address,
        });
        Ok([first, space])
    }

    fn table(&mut self, ranges: Vec<Clause>, visibility: u32) -> Result<Vec<u32>, String> {
        let mut contents = Vec::new();
        let mut holds_samplers = None;
        for range in ranges {
            let descriptor = DESCRIPTORS
                .into_iter()
                .find(|descriptor| range.name.eq_ignore_ascii_case(descriptor.0));
            let (_, letter, class, kind, _) =
                descriptor.ok_or(format!("`{}` is not a kind of range", range.name))?;
            if *holds_samplers.get_or_insert(class == RegisterClass::S)
                != (class == RegisterClass::S)
            {
                return Err("a table mixes samplers with other descriptors".to_owned());
            }
            let mut arguments = Arguments::new(range);
            let count = arguments.keyed("numDescriptors", &COUNT, 1)?;
            let [register, space] =
                self.bind(&mut arguments, (letter, class), count, visibility, false)?;
            contents.extend([
                kind,
                count,
                register,
                space,
                arguments.keyed("flags", &DESCRIPTOR_FLAGS, 0)?,
            ]);
            contents.push(arguments.keyed("offset", &OFFSET, u32::MAX)?);
            arguments.finish()?;
        }
        Ok(contents)
    }

    fn static_sampler(&mut self, arguments: &mut Arguments, visibility: u32) -> Result<(), String> {
        const WRAP: u32 = 1;
        const LESS_EQUAL: u32 = 4;
        const OPAQUE_WHITE: u32 = 2;
        let [register, space] =
            self.bind(arguments, ('s', RegisterClass::S), 1, visibility, false)?;
        self.static_samplers.push([
            arguments.filter()?,
            arguments.keyed("addressU", &ADDRESS_MODE, WRAP)?,
            arguments.keyed("addressV", &ADDRESS_MODE, WRAP)?,
            arguments.keyed("addressW", &ADDRESS_MODE, WRAP)?,
            arguments.float("mipLODBias", 0.0)?,
            arguments.keyed("maxAnisotropy", &NUMBER, 16)?,
            arguments.keyed("comparisonFunc", &COMPARISON, LESS_EQUAL)?,
            arguments.keyed("borderColor", &BORDER_COLOUR, OPAQUE_WHITE)?,
            arguments.float("minLOD", 0.0)?,
            arguments.float("maxLOD", f32::MAX)?,
            register,
            space,
            visibility,
        ]);
        Ok(())
    }

    fn problem_with(&self, range: &Range, stage: Stage) -> Option<String> {
        let name = &range.name;
        let (visibility, denial) = match stage {
            Stage::Vertex => (1, 0x2),
            Stage::Hull => (2, 0x4),
            Stage::Domain => (3, 0x8),
            Stage::Geometry => (4, 0x10),
            Stage::Pixel => (5, 0x20),
            Stage::Amplification => (6, 0x100),
            Stage::Mesh => (7, 0x200),
            _ => (VISIBLE_TO_ALL, 0),
        };
        if range.from_heap {
            return None;
        }
        if self.flags & denial != 0 {
            return Some(format!("the root signature denies this stage access to `{name}`"));
        }
        let binding = self.bindings.iter().find(|binding| {
            (binding.class, binding.space) == (range.class, range.space)
                && [VISIBLE_TO_ALL, visibility].contains(&binding.visibility)
                && binding.registers.contains(&range.first_register)
                && binding.registers.contains(&range.last_register())
        });
        let needs_descriptor = range.shape.is_typed() || range.has_counter;
        match binding {
            None => Some(format!(
                "the root signature does not bind `{name}` at `{}` for this stage",
                range.register()
            )),
            Some(binding) if binding.is_address && needs_descriptor => Some(format!(
                "`{name}` has a format or a counter, so the root signature must bind it in a table"
            )),
            Some(_) => None,
        }
    }

    fn into_words(self) -> Vec<u32> {
        const VERSION_1_1: u32 = 2;
        const HEADER_WORDS: usize = 6;
        const RANGE_WORDS: usize = 6;
        let start = HEADER_WORDS + 3 * self.parameters.len();
        let offset = |words: usize| 4 * words as u32;
        let (mut headers, mut descriptions) = (Vec::new(), Vec::new());
        for Parameter { kind, visibility, contents } in &self.parameters {
            headers.extend([*kind, *visibility, offset(start + descriptions.len())]);
            if *kind == TABLE {
                descriptions.extend([
                    (contents.len() / RANGE_WORDS) as u32,
                    offset(start + descriptions.len() + 2),
                ]);
            }
            descriptions.extend(contents);
        }
        let header = vec![
            VERSION_1_1,
            self.parameters.len() as u32,
            offset(HEADER_WORDS),
            self.static_samplers.len() as u32,
            offset(start + descriptions.len()),
            self.flags,
        ];
        [header, headers, descriptions, self.static_samplers.concat()].concat()
    }
}
