//! Writes a call of a function that has variants as a choice among calls.

use std::ops::Range;

use warpline_c_facts::FunctionDeclaration;
use warpline_omp_plan::{Call, Choice, Condition, RADIX};

use crate::Generator;
use crate::chooser::chooser_name;
use crate::conditions::{Asking, condition_code};
use crate::dispatch::Dispatch;
use crate::writer::quoted;

/// A part of the text that replaces a call.
pub enum Piece {
    Code(String),
    /// Words of the call, which may hold other calls.
    Words(Range<usize>),
}

impl Generator<'_> {
    pub(crate) fn default_arguments(&self, call: &Call) -> Vec<String> {
        let Some(defaults) = call.defaults else { return Vec::new() };
        let kept = self.kept_names.defaults.get(&defaults.close).cloned();
        kept.unwrap_or_else(|| defaults.arguments.iter().map(|it| it.parts.concat()).collect())
    }

    fn all_arguments(&self, call: &Call) -> [Piece; 2] {
        let given = (!call.arguments.is_empty()).then(String::new);
        let rest: Vec<_> = given.into_iter().chain(self.default_arguments(call)).collect();
        [Piece::Words(call.arguments.clone()), Piece::Code(rest.join(", "))]
    }

    pub(crate) fn selector_code(&self, condition: &Condition, asking: Asking) -> String {
        condition_code(condition, asking, &|value| {
            format!("({})", self.code_without_variants(&value.text))
        })
    }

    fn choice_code(&self, choice: &Choice, call: &Call, dispatch: Option<&Dispatch>) -> String {
        let asking = if call.may_be_constant { Asking::MaybeInConstant } else { Asking::AtRunTime };
        let mut tests = vec![self.selector_code(&choice.condition, asking)];
        tests.extend(dispatch.filter(|_| choice.needs_dispatch).map(|it| it.is_in_context.clone()));
        tests.extend(dispatch.map(|it| it.uses_variants.clone()));
        format!("({})", tests.join(" && "))
    }

    /// A using-declaration of a function does not bring its chooser, so that is named in full.
    fn name_of_chooser(&self, call: &Call, base: &FunctionDeclaration) -> [Piece; 2] {
        let full = base
            .qualified_name
            .as_ref()
            .filter(|_| self.source.is_cxx() && !base.function.is_member);
        let scope =
            full.map(|full| format!("::{}", &full[..full.rfind("::").map_or(0, |at| at + 2)]));
        let kept = if scope.is_some() { call.inner_start } else { call.name_at };
        [
            Piece::Words(call.start..kept),
            Piece::Code(scope.unwrap_or_default() + &chooser_name(base)),
        ]
    }

    pub(crate) fn choice_of_calls(&self, call: &Call, dispatch: Option<&Dispatch>) -> Vec<Piece> {
        let choices = self.variants.choices(call, &self.constructs(), dispatch.is_some());
        let choices: Vec<_> =
            choices.iter().map(|it| (self.choice_code(it, call, dispatch), it)).collect();
        let code = |text: &str| Piece::Code(text.to_owned());
        let open = call.arguments.start - 1;
        let has_kept_name =
            call.defaults.is_some_and(|it| self.kept_names.defaults.contains_key(&it.close));
        let mut pieces = vec![code("(")];
        if let Some(doubt) = call.doubt.as_ref().filter(|_| !choices.is_empty()) {
            pieces.push(Piece::Code(format!("({{ _Static_assert(0, {}); }}),", quoted(doubt))));
        }
        if let Some(base) = call.chooser.filter(|_| !choices.is_empty()) {
            let order = choices.iter().rfold("0ul".to_owned(), |later, (test, choice)| {
                format!(
                    "({later}) * {RADIX} + ({test} ? {} : 0)",
                    choice.variant.chooser.map_or(0, |it| it.1)
                )
            });
            // The chooser has the defaults that stand in the declaration that it follows.
            let mut left_out =
                base.parameters.iter().skip(call.defaults.map_or(usize::MAX, |it| it.given));
            let has_defaults = !has_kept_name && left_out.all(|it| it.has_default);
            let comma = if call.arguments.is_empty() && has_defaults { "" } else { "," };
            pieces.extend(self.name_of_chooser(call, base));
            pieces.extend([
                Piece::Words(call.name_at + 1..open),
                Piece::Code(format!("({order}{comma}")),
            ]);
            pieces.extend(
                self.all_arguments(call)
                    .into_iter()
                    .take(if has_defaults { 1 } else { 2 })
                    .chain([code("))")]),
            );
            return pieces;
        }
        for (condition, &Choice { variant, name, is_beside_base, .. }) in choices {
            pieces.push(Piece::Code(format!("{condition} ?")));
            let kept = if is_beside_base { call.name_at } else { call.inner_start };
            pieces.push(Piece::Words(call.start..kept));
            let class = variant.class.as_ref().filter(|_| !call.is_qualified);
            pieces.extend(class.map(|class| Piece::Code(format!("{class}::"))));
            pieces.push(code(name));
            pieces.extend([Piece::Words(call.name_at + 1..open), code("(")]);
            match dispatch {
                Some(dispatch) => pieces.extend(self.dispatched_arguments(dispatch, call, variant)),
                None => pieces.extend(self.all_arguments(call)),
            }
            pieces.push(code(") :"));
        }
        let arguments =
            self.all_arguments(call).into_iter().take(if has_kept_name { 2 } else { 1 });
        pieces.extend([Piece::Words(call.start..open), code("(")].into_iter().chain(arguments));
        pieces.push(code("))"));
        pieces
    }
}
