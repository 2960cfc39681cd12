//! Reads attributes, and says which ones mean nothing where they stand.

use warpline_diagnostics::Span;
use warpline_shader_ir::Hint;

use super::Checker;
use crate::ast::{self, Attribute, ExpressionKind};
use crate::report::{Result, fail, unsupported};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Placement {
    /// A global that the host provides, or a `cbuffer`.
    Uniform,
    /// Any other variable.
    Variable,
    Field,
    Struct,
    Alias,
    Parameter,
    Function,
    Statement,
}

/// Attributes without a namespace may be written in any case.
pub fn find<'a>(
    attributes: &'a [Attribute<'a>],
    namespace: Option<&str>,
    name: &str,
) -> Option<&'a Attribute<'a>> {
    attributes
        .iter()
        .find(|found| found.namespace == namespace && found.name.text.eq_ignore_ascii_case(name))
}

/// Whether a `vk::` attribute chooses how a pixel shader meets the depth and stencil tests.
pub fn is_pixel_mode(name: &str) -> bool {
    let stencil = name
        .strip_prefix("stencil_ref_")
        .and_then(|rest| rest.strip_suffix("_front").or(rest.strip_suffix("_back")));
    matches!(name, "early_and_late_tests" | "depth_unchanged" | "post_depth_coverage")
        || matches!(stencil, Some("unchanged" | "greater_equal" | "less_equal"))
}

pub fn hint(attributes: &[Attribute]) -> Hint {
    let has = |name| find(attributes, None, name).is_some();
    if has("unroll") || has("flatten") {
        Hint::Remove
    } else if has("loop") || has("branch") {
        Hint::Keep
    } else {
        Hint::None
    }
}

pub fn string_argument<'a>(attribute: &Attribute<'a>) -> Result<(&'a str, Span)> {
    match attribute.arguments {
        [ast::Expression { kind: ExpressionKind::String(text), span }] => Ok((text, *span)),
        _ => fail(attribute.name.span, format!("`{}` takes one string", attribute.name.text)),
    }
}

impl<'a> Checker<'a, '_> {
    pub(super) fn check_function_attributes(&mut self, source: &ast::Function) -> Result<()> {
        for parameter in source.parameters {
            self.check_attributes(parameter.attributes, Placement::Parameter)?;
        }
        self.check_attributes(source.attributes, Placement::Function)
    }

    /// A misplaced `vk::` attribute is an error for SPIR-V, since the host would count on it.
    pub(super) fn check_attributes(
        &mut self,
        attributes: &[Attribute],
        placement: Placement,
    ) -> Result<()> {
        use Placement::{Field, Function, Parameter, Uniform, Variable};
        for Attribute { namespace, name, .. } in attributes {
            let belongs = match (*namespace, name.text.to_ascii_lowercase().as_str()) {
                (
                    None,
                    "unroll"
                    | "loop"
                    | "fastopt"
                    | "allow_uav_condition"
                    | "branch"
                    | "flatten"
                    | "forcecase"
                    | "call"
                    | "fallthrough",
                ) => placement == Placement::Statement,
                // A file may hold entry points of other stages; only the chosen one is compiled.
                (
                    None,
                    "numthreads"
                    | "wavesize"
                    | "rootsignature"
                    | "earlydepthstencil"
                    | "shader"
                    | "noinline"
                    | "nodiscard"
                    | "domain"
                    | "partitioning"
                    | "outputtopology"
                    | "outputcontrolpoints"
                    | "patchconstantfunc"
                    | "maxtessfactor"
                    | "maxvertexcount"
                    | "waveopsincludehelperlanes"
                    | "instance",
                ) => placement == Function,
                (None, "raypayload") => placement == Placement::Struct,
                (Some("vk"), mode) if is_pixel_mode(mode) => placement == Function,
                (None, "maybe_unused" | "deprecated") => true,
                (
                    Some("vk"),
                    "binding"
                    | "counter_binding"
                    | "push_constant"
                    | "constant_id"
                    | "combinedimagesampler"
                    | "input_attachment_index"
                    | "shader_record_ext"
                    | "shader_record_nv",
                ) => placement == Uniform,
                (Some("vk"), "image_format") => {
                    matches!(placement, Uniform | Variable | Field | Parameter)
                }
                (Some("vk"), "ext_capability" | "ext_extension") => placement != Placement::Struct,
                (Some("vk"), "ext_decorate" | "ext_decorate_id" | "ext_decorate_string") => {
                    matches!(placement, Uniform | Variable | Field | Parameter | Function)
                }
                (Some("vk"), "ext_instruction" | "spvexecutionmode") => placement == Function,
                (Some("vk"), "ext_literal" | "ext_reference") => placement == Parameter,
                (Some("vk"), "ext_builtin_input" | "ext_builtin_output") => placement == Variable,
                // No pointer is ever taken to be the only way to its memory.
                (Some("vk"), "aliased_pointer") => true,
                (Some("vk"), "offset") => matches!(placement, Uniform | Field),
                (Some("vk"), "location" | "index" | "builtin") => {
                    matches!(placement, Field | Parameter | Function)
                }
                (Some("vk"), _) if self.options.spirv => {
                    return unsupported(
                        name.span,
                        &format!("vk::{}", name.text),
                        "inline Vulkan features",
                    );
                }
                _ => false,
            };
            if !belongs && *namespace == Some("vk") && self.options.spirv {
                return fail(name.span, format!("`vk::{}` cannot stand here", name.text));
            }
            if !belongs && (*namespace != Some("vk") || self.options.spirv) {
                let known =
                    if namespace.is_some() { "unknown-attributes" } else { "ignored-attributes" };
                self.report.warn(
                    known,
                    name.span,
                    format!("the attribute `{}` is ignored here", name.text),
                );
            }
        }
        Ok(())
    }

    /// The arguments of an attribute, of which there must be a number in `counts`.
    pub(super) fn number_arguments(
        &mut self,
        attribute: &'a Attribute<'a>,
        counts: std::ops::RangeInclusive<usize>,
    ) -> Result<Vec<u32>> {
        let ast::Name { text, span, .. } = attribute.name;
        if !counts.contains(&attribute.arguments.len()) {
            let (least, most) = counts.into_inner();
            let range =
                if least == most { least.to_string() } else { format!("{least} to {most}") };
            return fail(span, format!("`{text}` takes {range} argument(s)"));
        }
        let number =
            |argument: &'a ast::Expression<'a>| match self.constant_integer(argument)?.try_into() {
                Ok(number) => Ok(number),
                Err(_) => fail(argument.span, format!("this argument of `{text}` is out of range")),
            };
        attribute.arguments.iter().map(number).collect()
    }

    /// The argument of `[[vk::name(number)]]`, or of the decoration that says the same.
    pub(super) fn vulkan_number(
        &mut self,
        attributes: &'a [Attribute<'a>],
        name: &str,
    ) -> Result<Option<u32>> {
        match find(attributes, Some("vk"), name) {
            Some(attribute) => Ok(Some(self.number_arguments(attribute, 1..=1)?[0])),
            None => self.decorated_number(attributes, name),
        }
    }
}
