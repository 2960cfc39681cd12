//! The capabilities, extensions and decorations that `vk::ext_` attributes put on a declaration.

use warpline_diagnostics::Span;
use warpline_shader_ir::{DecorationArguments, Inline, InlineDecoration, Intrinsic};

use super::Checker;
use super::attributes::string_argument;
use crate::ast::{Attribute, ExpressionKind, Modifiers};
use crate::report::{Result, fail};
use crate::typed::{Expression, Operation, Statement};
use crate::types::Type;

/// The decorations that say what an attribute says, by its name or by one of ours.
const NUMBERED: [(&str, u32); 8] = [
    ("constant_id", 1),
    ("built-in variable", 11),
    ("location", 30),
    ("index", 32),
    ("binding number", 33),
    ("set number", 34),
    ("offset", 35),
    ("input_attachment_index", 43),
];

/// Those that say what a keyword says.
const INTERPOLATION: [(u32, Modifiers); 4] = [
    (13, Modifiers::NO_PERSPECTIVE),
    (14, Modifiers::NO_INTERPOLATION),
    (16, Modifiers::CENTROID),
    (17, Modifiers::SAMPLE),
];

impl<'a> Checker<'a, '_> {
    /// Empty unless the target is SPIR-V.
    pub(super) fn inline_attributes(
        &mut self,
        attributes: &'a [Attribute<'a>],
        span: Span,
    ) -> Result<Inline> {
        let mut inline = Inline { span, ..Inline::default() };
        let is_spirv = self.options.spirv;
        for attribute in attributes.iter().filter(|it| it.namespace == Some("vk") && is_spirv) {
            match attribute.name.text {
                "ext_capability" => {
                    inline.capabilities.extend(self.number_arguments(attribute, 1..=1)?)
                }
                "ext_extension" => inline.extensions.push(string_argument(attribute)?.0.to_owned()),
                name if name.starts_with("ext_decorate") => {
                    inline.decorations.push(self.decoration(attribute)?)
                }
                _ => {}
            }
        }
        Ok(inline)
    }

    fn decoration(&mut self, attribute: &'a Attribute<'a>) -> Result<InlineDecoration> {
        const MOST_ARGUMENTS: usize = 16;
        let span = attribute.name.span;
        if attribute.name.text != "ext_decorate_string" {
            let mut words = self.number_arguments(attribute, 1..=MOST_ARGUMENTS)?;
            let number = words.remove(0);
            let arguments = match attribute.name.text {
                "ext_decorate_id" => DecorationArguments::Constants(words),
                _ => DecorationArguments::Words(words),
            };
            return Ok(InlineDecoration { number, arguments, span });
        }
        let text = |argument: &crate::ast::Expression| match argument.kind {
            ExpressionKind::String(text) => Some(text.to_owned()),
            _ => None,
        };
        if let [number, texts @ ..] = attribute.arguments
            && let Some(texts) = texts.iter().map(text).collect::<Option<Vec<_>>>()
            && let (Ok(number), 1..=2) = (self.constant_integer(number)?.try_into(), texts.len())
        {
            return Ok(InlineDecoration {
                number,
                arguments: DecorationArguments::Strings(texts),
                span,
            });
        }
        fail(span, "write `vk::ext_decorate_string(DECORATION, \"TEXT\")`")
    }

    /// The number that a decoration gives for one of the names in [`NUMBERED`].
    pub(super) fn decorated_number(
        &mut self,
        attributes: &'a [Attribute<'a>],
        name: &str,
    ) -> Result<Option<u32>> {
        let wanted = NUMBERED.iter().find(|row| row.0 == name).map(|row| row.1);
        let decorations = self.inline_attributes(attributes, Span::default())?.decorations;
        match decorations.iter().find(|decoration| Some(decoration.number) == wanted) {
            None => Ok(None),
            Some(InlineDecoration { arguments: DecorationArguments::Words(words), .. })
                if words.len() == 1 =>
            {
                Ok(Some(words[0]))
            }
            Some(other) => fail(other.span, "this decoration takes one number"),
        }
    }

    pub(super) fn decorated_interpolation(
        &mut self,
        attributes: &'a [Attribute<'a>],
    ) -> Result<Modifiers> {
        let decorations = self.inline_attributes(attributes, Span::default())?.decorations;
        let is_there = |row: &&(u32, Modifiers)| decorations.iter().any(|it| it.number == row.0);
        Ok(INTERPOLATION.iter().filter(is_there).map(|row| row.1).collect())
    }

    /// Keeps what the attributes say, if anything, and gives its index.
    pub(super) fn kept_attributes(
        &mut self,
        attributes: &'a [Attribute<'a>],
        span: Span,
    ) -> Result<Option<usize>> {
        let inline = self.inline_attributes(attributes, span)?;
        let is_empty = inline.capabilities.is_empty()
            && inline.extensions.is_empty()
            && inline.decorations.is_empty();
        Ok((!is_empty).then(|| self.add_inline(inline)))
    }

    pub(super) fn add_inline(&mut self, inline: Inline) -> usize {
        self.program.inline.push(inline);
        self.program.inline.len() - 1
    }

    /// What makes the module need the capabilities and extensions, if it is reached.
    pub(super) fn requirement(
        &mut self,
        attributes: &'a [Attribute<'a>],
        span: Span,
    ) -> Result<Option<Expression<'a>>> {
        let inline =
            Inline { decorations: Vec::new(), ..self.inline_attributes(attributes, span)? };
        if inline.capabilities.is_empty() && inline.extensions.is_empty() {
            return Ok(None);
        }
        let operation = Operation::Intrinsic(Intrinsic::Inline(self.add_inline(inline)));
        Ok(Some(self.operation(operation, &[], Type::Void, span)))
    }

    /// The same as a statement of the function at hand, or else of the start-up code.
    pub(super) fn require(
        &mut self,
        attributes: &'a [Attribute<'a>],
        is_local: bool,
        span: Span,
    ) -> Result<()> {
        let requirement = self.requirement(attributes, span)?.map(Statement::Evaluate);
        if is_local { &mut self.body.statements } else { &mut self.start_up }.extend(requirement);
        Ok(())
    }

    /// For what is inlined or split into values, and so leaves nothing to decorate.
    pub(super) fn warn_of_decorations(&mut self, attributes: &[Attribute]) {
        let is_decoration = |it: &&Attribute| {
            it.namespace == Some("vk") && it.name.text.starts_with("ext_decorate")
        };
        for attribute in attributes.iter().filter(is_decoration).filter(|_| self.options.spirv) {
            let message =
                "only resources, their members, inputs and outputs keep their decorations";
            self.report.warn("ignored-attributes", attribute.name.span, message);
        }
    }
}
