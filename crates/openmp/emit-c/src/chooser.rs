//! Writes a [`Chooser`], as a changed copy of its base function's head with a body that forwards.

use std::collections::HashMap;

use warpline_c_facts::{FunctionDeclaration, Parameter};
use warpline_omp_plan::{Chooser, Condition, RADIX, Variant};

use crate::Generator;
use crate::conditions::Asking;

const ORDER: &str = "__omp_order";

pub fn chooser_name(base: &FunctionDeclaration) -> String {
    format!("__omp_choose{}", base.token)
}

fn parameter_name(parameter: &Parameter) -> String {
    match &*parameter.name {
        "" => format!("__omp_parameter{}", parameter.token),
        name => name.to_owned(),
    }
}

/// The template's own parameters as arguments, as far as they can be given.
fn template_arguments(base: &FunctionDeclaration) -> String {
    let is_named = |it: &&Parameter| !it.name.is_empty();
    let mut names = Vec::new();
    for parameter in base.template_parameters.iter().take_while(is_named) {
        names.push(format!("{}{}", parameter.name, if parameter.is_pack { "..." } else { "" }));
        if parameter.is_pack {
            break;
        }
    }
    if names.is_empty() { String::new() } else { format!("<{}>", names.join(", ")) }
}

impl Generator<'_> {
    pub(crate) fn add_chooser(&mut self, chooser: &Chooser) {
        let (source, &Chooser { base, first, last, .. }) = (self.source, chooser);
        if let Some(first) = first {
            let head = self.chooser_head(chooser, true);
            self.edit(first..first + 1, format!("{head}; {}", source.word(first)));
        }
        let forwarded = |parameter: &Parameter| {
            let (name, dots) =
                (parameter_name(parameter), if parameter.is_pack { "..." } else { "" });
            if source.is_cxx() {
                format!("static_cast<decltype({name}) &&>({name}){dots}")
            } else {
                name
            }
        };
        let arguments = base.parameters.iter().map(forwarded).collect::<Vec<_>>().join(", ");
        let given = template_arguments(base);
        let mut cases = String::new();
        for (variant, digit, condition) in &chooser.cases {
            let (test, name) = (self.condition_in_chooser(variant, condition, base), &variant.name);
            let given = if variant.takes_template_arguments { &*given } else { "" };
            // A template that a constant condition rules out need not be valid.
            if source.is_cxx() {
                cases += &format!("if constexpr (__builtin_constant_p({test}) ? !!{test} : true)");
            }
            cases += &format!(
                "if ({ORDER} % {RADIX} == {digit} && {test}) return {name}{given}({arguments});"
            );
        }
        let body = format!(
            "{{ for (; {ORDER}; {ORDER} /= {RADIX}) {{ {cases} }} return {}{given}({arguments}); }}",
            source.word(base.token)
        );
        let head = self.chooser_head(chooser, first.is_none());
        self.edit(last..last + 1, format!("{} {head} {body}", source.word(last)));
    }

    /// Code for a variant's condition, with the parameters' names of `base`.
    fn condition_in_chooser(
        &mut self,
        variant: &Variant,
        condition: &Condition,
        base: &FunctionDeclaration,
    ) -> String {
        let renames = self.renames.len();
        let own = variant.declaration;
        let pairs = (own.parameters.iter().zip(&base.parameters))
            .chain(own.template_parameters.iter().zip(&base.template_parameters));
        for (theirs, ours) in pairs.filter(|(theirs, _)| !theirs.name.is_empty()) {
            self.rename(&theirs.name, &parameter_name(ours));
        }
        let test = self.selector_code(condition, Asking::AtRunTime);
        self.renames.truncate(renames);
        test
    }

    /// The base function's declaration up to its body, changed to declare the chooser.
    fn chooser_head(&self, chooser: &Chooser, has_defaults: bool) -> String {
        let Chooser { base, head, dropped, defaults, is_plain, .. } = chooser;
        let comma = if base.parameters.is_empty() { "" } else { "," };
        let unnamed = base.parameters.iter().filter(|parameter| parameter.name.is_empty());
        let mut before: HashMap<_, _> = unnamed.map(|it| (it.token, parameter_name(it))).collect();
        before.insert(base.token, format!("{}(unsigned long {ORDER}{comma}", chooser_name(base)));

        let mut words = vec![if *is_plain { "static __inline__" } else { "" }.to_owned()];
        for at in head.clone() {
            words.extend(before.remove(&at));
            let is_kept = !dropped.contains(&at) && (has_defaults || !defaults.contains(&at));
            words.extend(is_kept.then(|| self.code_for_tokens(at..at + 1)));
        }
        words.join(" ")
    }
}
