//! Writes the declarative directives, and the changes that they make to the user's declarations.

use warpline_abi::markers::{Declaration, Marker};
use warpline_abi::outline::RESIDENT_ANNOTATION;
use warpline_omp_plan::Listed;

use crate::Generator;
use crate::writer::quoted;

impl Generator<'_> {
    /// Makes the changes to the user's text that do not belong to one construct.
    pub(crate) fn edit_declarations(&mut self) {
        let source = self.source;
        self.unit.blocks.edits().for_each(|(tokens, text)| self.edit(tokens, text));
        self.declared.registers.iter().for_each(|&token| self.edit(token..token + 1, ""));
        // Clang crashes if a block asks for the type of any local in a `[=](this auto ...)` lambda.
        for lambda in self.facts.lambdas.iter().filter(|it| it.copies_by_default) {
            let implied =
                lambda.deduced_copies.iter().filter(|it| it.1).map(|it| self.facts.variable(it.0));
            let names =
                implied.map(|it| format!("{}{}", it.name, if it.is_pack { "..." } else { "" }));
            let names: Vec<_> =
                names.chain(lambda.implies_this.then(|| "this".to_owned())).collect();
            let at = lambda.tokens.start + 1;
            self.edit(
                at..at + 1,
                if names.is_empty() { "__omp_nothing = 0".into() } else { names.join(", ") },
            );
        }
        for &token in &self.declared.members_of_templates {
            let attribute = format!("[[clang::annotate({})]]", quoted(RESIDENT_ANNOTATION));
            self.edit(token..token + 1, format!("{} {attribute}", source.word(token)));
        }
        self.variants.choosers().iter().for_each(|chooser| self.add_chooser(chooser));
        for &token in self.options.static_constants {
            self.edit(token..token + 1, format!("static {}", source.word(token)));
        }
        let keyword = if source.is_cxx() { "thread_local" } else { "_Thread_local" };
        for &token in &self.declared.thread_locals.keywords {
            self.edit(token..token + 1, format!("{keyword} {}", source.word(token)));
        }
        for (comma, specifiers, is_local) in self.declared.thread_locals.splits.iter().cloned() {
            let keyword = if is_local { keyword } else { "" };
            self.edit(
                comma..comma + 1,
                format!("; {} {keyword}", self.code_for_tokens(specifiers)),
            );
        }
    }

    /// Writes statements that nothing needs to run, in any scope.
    pub(crate) fn state(&mut self, is_in_function: bool, statements: &str) {
        if is_in_function {
            return self.write(statements);
        }
        let name = self.fresh("declarations");
        code!(self, "__attribute__((used)) static void {name}(void) {{ {statements} }}");
    }

    pub(crate) fn declaration(&self, kind: Declaration, name: &str, detail: &str) -> String {
        stated!(Marker::Declare, kind as u32, self.raw_address(name), format!("(void *){detail}"))
    }

    /// Ends the text with the declarations of `declare target` blocks and of `requires`.
    pub(crate) fn state_declarations(&mut self) {
        let global = if self.source.is_cxx() { "::" } else { "" };
        let in_blocks = self.declared.in_blocks.iter();
        let mut statements: String = in_blocks
            .map(|(kind, name)| self.declaration(*kind, &format!("{global}{name}"), "0"))
            .collect();
        if let bits @ 1.. = self.declared.runtime_requirements() {
            statements += &stated!(
                Marker::Declare,
                Declaration::Requires as u32,
                0,
                format!("(void *){bits}ul")
            );
        }
        if !statements.is_empty() {
            self.state(false, &statements);
        }
    }

    pub(crate) fn declare_listed(&mut self, all: &[Listed]) {
        for Listed { kind, name } in all {
            let statement = self.declaration(*kind, &self.code_for(&name.text), "0");
            self.state(self.unit.is_in_function(self.site), &statement);
        }
    }
}
