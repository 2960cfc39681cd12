//! Choices by context: `metadirective`, calls of functions that have variants, and `dispatch`.

use std::collections::HashMap;

use warpline_diagnostics::Diagnostic;
use warpline_omp_syntax::{
    AdjustOperation, Argument, Association, ClauseKind, ClauseName, ContextSelector, Directive,
    DirectiveKind, Expr, Leaf,
};

use super::{Generated, Generator, clause};
use crate::probe::{Facts, FunctionUse};
use crate::selection::{self, Condition, Context, VariantBlocks};
use crate::sites::{Sites, variant_of};
use crate::source::{Source, Tokens};

struct Variant {
    /// Code for the function to call instead.
    name: String,
    /// That of the base function, and its tokens, inside which it does not apply.
    signature: String,
    own_tokens: Tokens,
    selector: ContextSelector,
    /// Whether `name` takes the place of the base's name only, and keeps its qualifiers.
    is_beside_base: bool,
    /// The positions of the arguments that `dispatch` turns into device pointers.
    device_pointers: Vec<usize>,
}

/// The variants of each base function's name.
pub struct Variants(HashMap<String, Vec<Variant>>);

/// The clauses of the `dispatch` around a call. All are code.
#[derive(Clone)]
pub struct Dispatch {
    uses_variants: String,
    is_in_context: String,
    device_pointers: Vec<String>,
}

/// The first function that is declared after a directive.
fn function_after(facts: &Facts, token: usize) -> Option<&FunctionUse> {
    facts.functions.iter().find(|function| function.tokens.end > token && function.token >= token)
}

impl Variants {
    pub fn gather(source: &Source, sites: &Sites, facts: &Facts, blocks: &VariantBlocks) -> Self {
        let mut variants: HashMap<String, Vec<Variant>> = HashMap::new();
        for site in
            sites.all.iter().filter(|site| site.directive.kind() == DirectiveKind::DeclareVariant)
        {
            let directive = &site.directive;
            let (Argument::Name(name), Some(selector), Some(base)) = (
                &directive.argument,
                selection::selector_of(directive),
                function_after(facts, site.tokens.end),
            ) else {
                continue;
            };
            let adjusted = directive.clauses.iter().flat_map(|clause| match &clause.kind {
                ClauseKind::AdjustArgs {
                    operation: AdjustOperation::NeedDevicePtr,
                    parameters,
                } => &parameters[..],
                _ => &[],
            });
            let position = |name: &Expr| {
                base.parameters
                    .iter()
                    .position(|each| *each == name.text)
                    .or(name.literal().and_then(|number| (number as usize).checked_sub(1)))
            };
            variants.entry(source.word(base.token).to_owned()).or_default().push(Variant {
                name: name.text.clone(),
                signature: base.signature.clone(),
                own_tokens: 0..0,
                selector: selector.clone(),
                is_beside_base: !name.text.contains("::"),
                device_pointers: adjusted.filter_map(position).collect(),
            });
        }
        for (&token, variant) in &blocks.variants {
            let Some(function) = facts.functions.iter().find(|function| function.token == token)
            else {
                continue;
            };
            variants.entry(source.word(token).to_owned()).or_default().push(Variant {
                name: variant.name.clone(),
                signature: function.signature.clone(),
                own_tokens: function.tokens.clone(),
                selector: variant.selector.clone(),
                is_beside_base: true,
                device_pointers: Vec::new(),
            });
        }
        Variants(variants)
    }
}

impl<'a> Generator<'a> {
    fn condition(
        &self,
        constructs: &[DirectiveKind],
        selector: &ContextSelector,
    ) -> (Condition, u64) {
        let expression = &|value: &Expr| self.value(value);
        Context { constructs, requirements: &self.declared.requirements, expression }
            .matches(selector)
    }

    pub(super) fn metadirective(&mut self, directive: &Directive) -> Generated {
        let constructs = self.constructs();
        let mut choices: Vec<(Condition, u64, Option<&Directive>)> = Vec::new();
        for clause in &directive.clauses {
            if let ClauseKind::When { selector, variant } = &clause.kind {
                let (condition, score) = self.condition(&constructs, selector);
                choices.push((condition, score, Some(variant)));
            }
        }
        choices.sort_by_key(|&(_, score, _)| std::cmp::Reverse(score));
        let otherwise = directive.clause(ClauseName::Otherwise).and_then(variant_of);
        choices.push((Condition::Always, 0, otherwise));
        choices.retain(|(condition, ..)| *condition != Condition::Never);
        if let (Condition::Always, _, variant) = choices[0] {
            return self.chosen(variant);
        }
        self.scoped(|this| {
            for (condition, _, variant) in choices {
                code!(this, "if ({})", condition.code());
                this.scoped(|this| this.chosen(variant))?;
                if condition == Condition::Always {
                    break;
                }
                this.write("else");
            }
            Ok(())
        })
    }

    fn chosen(&mut self, variant: Option<&Directive>) -> Generated {
        let is_delimited = self.site.directive.kind() == DirectiveKind::BeginMetadirective;
        let governs = variant.is_some_and(|variant| {
            matches!(variant.association(), Association::Block | Association::Loop)
        });
        if governs || self.site.body.is_empty() {
            return variant.map_or(Ok(()), |variant| self.resolved(variant));
        }
        self.write(if is_delimited { "" } else { "{" });
        variant.map_or(Ok(()), |variant| self.resolved(variant))?;
        self.copy_body();
        self.write(if is_delimited { "" } else { "}" });
        Ok(())
    }

    pub(super) fn check_variant(&self) -> Generated {
        let base = function_after(self.facts, self.site.tokens.end)
            .ok_or_else(|| self.error("`declare variant` must be followed by a function"))?;
        let is_in_class = self
            .facts
            .scopes_at(self.site.tokens.start)
            .last()
            .is_some_and(|scope| scope.kind == crate::probe::ScopeKind::Class);
        if is_in_class
            && !(base.tokens.start..base.token).any(|token| self.source.word(token) == "static")
        {
            return Err(self.error("variants of non-static member functions are not supported"));
        }
        Ok(())
    }

    fn variants_of(&self, call: &FunctionUse) -> impl Iterator<Item = &'a Variant> {
        let all = self.declared.variants.0.get(self.source.word(call.token)).into_iter().flatten();
        let is_called = self.source.word(call.tokens.end) == "(";
        all.filter(move |variant| {
            is_called
                && (call.signature.is_empty() || call.signature == variant.signature)
                && !variant.own_tokens.contains(&call.token)
        })
    }

    pub(super) fn has_variants(&self, call: &FunctionUse) -> bool {
        self.variants_of(call).next().is_some()
    }

    /// Refuses a call that has variants in text that is taken apart rather than copied.
    pub(super) fn refuse_variant_calls(&self, tokens: Tokens) -> Generated {
        let mut calls = self.facts.calls.range(tokens).map(|(_, call)| call);
        calls.find(|call| self.has_variants(call)).map_or(Ok(()), |call| {
            let error = Diagnostic::error("a function that has variants cannot be called here");
            let error = error.at(self.source.span(call.tokens.clone()));
            Err(error.help("call it first, and keep the result in a variable"))
        })
    }

    /// Writes a call as a choice among calls, and returns the token after it.
    pub(super) fn call_with_variants(&mut self, call: &FunctionUse) -> usize {
        let source = self.source;
        let dispatch = self.dispatch.take();
        let mut choices = Vec::new();
        for variant in self.variants_of(call) {
            let mut constructs = self.constructs();
            let (mut condition, mut score) = self.condition(&constructs, &variant.selector);
            if let Some(dispatch) = &dispatch {
                if condition == Condition::Never {
                    constructs.push(DirectiveKind::Dispatch);
                    (condition, score) = self.condition(&constructs, &variant.selector);
                    condition = condition.and(Condition::When(dispatch.is_in_context.clone()));
                }
                condition = condition.and(Condition::When(dispatch.uses_variants.clone()));
            }
            choices.push((condition, score, variant));
        }
        choices.sort_by_key(|&(_, score, _)| std::cmp::Reverse(score));

        let at = source.offset(call.token);
        let arguments = source.inside(call.tokens.end);
        self.out.code(at, "(");
        for (condition, _, variant) in
            choices.into_iter().filter(|(condition, ..)| *condition != Condition::Never)
        {
            let qualifier = if variant.is_beside_base {
                self.code_for_tokens(call.tokens.start..call.token)
            } else {
                String::new()
            };
            let template_arguments = self.code_for_tokens(call.token + 1..call.tokens.end);
            self.out.code(
                at,
                &format!(
                    "{} ? {qualifier} {} {template_arguments} (",
                    condition.code(),
                    variant.name
                ),
            );
            for (position, argument) in source.split(arguments.clone(), ",").into_iter().enumerate()
            {
                self.out.code(at, if position == 0 { "" } else { "," });
                let code = self.code_for_tokens(argument.clone());
                if variant.device_pointers.contains(&position)
                    && dispatch.as_ref().is_some_and(|each| !each.device_pointers.contains(&code))
                {
                    let mapped =
                        format!("__omp_get_mapped_ptr({code}, __omp_get_default_device())");
                    self.out.code(at, &format!("(__typeof__(&*({code}))){mapped}"));
                } else {
                    self.copy(argument);
                }
            }
            self.out.code(at, ") :");
        }
        self.out.copy(source.bytes(call.tokens.start..arguments.start));
        self.copy(arguments.clone());
        self.out.code(at, "))");
        arguments.end + 1
    }

    pub(super) fn dispatch(&mut self, leaf: &Leaf) -> Generated {
        let clauses = &leaf.clauses;
        self.wait_for_dependences(clauses)?;
        if let Some(device) = clause!(clauses, ClauseKind::Device { device, .. } => device) {
            let before = self.define("int", "device", "__omp_get_default_device()");
            self.open(
                &format!("__omp_set_default_device({});", self.value(device)),
                &format!("__omp_set_default_device({before});"),
            );
        }
        let mut unless = |condition: Option<&Expr>| {
            self.define("int", "condition", &format!("!{}", self.value_or(condition, "0")))
        };
        let uses_variants =
            unless(clause!(clauses, ClauseKind::Novariants { condition } => condition));
        let is_in_context =
            unless(clause!(clauses, ClauseKind::Nocontext { condition } => condition));
        let listed = clauses.iter().filter(|clause| {
            matches!(clause.name(), ClauseName::IsDevicePtr | ClauseName::HasDeviceAddr)
        });
        let device_pointers = listed
            .flat_map(|clause| clause.kind.items())
            .map(|item| self.code_for(&item.text))
            .collect();
        self.dispatch = Some(Dispatch { uses_variants, is_in_context, device_pointers });
        self.copy_body();
        self.dispatch = None;
        Ok(())
    }
}
