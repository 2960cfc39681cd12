//! Writes the declarative directives, and the changes that they make to the user's declarations.

use std::collections::HashSet;

use warpline_abi::markers::{Declaration, Marker};
use warpline_abi::offload::requirements;
use warpline_abi::outline::RESIDENT_ANNOTATION;
use warpline_c_facts::ScopeKind;
use warpline_omp_plan::Listed;
use warpline_omp_syntax::ClauseName;

use crate::Generator;
use crate::writer::quoted;

impl Generator<'_> {
    /// Makes the changes to the user's text that do not belong to one construct.
    pub(crate) fn edit_declarations(&mut self) {
        let (source, blocks) = (self.source, self.unit.blocks);
        blocks
            .elided
            .iter()
            .filter(|tokens| !tokens.is_empty())
            .for_each(|tokens| self.edit(tokens.clone(), ""));
        blocks
            .variants
            .iter()
            .for_each(|(&token, variant)| self.edit(token..token + 1, &variant.name));
        let scopes = self
            .facts
            .scopes
            .iter()
            .filter(|scope| matches!(scope.kind, ScopeKind::Function { .. }));
        let functions: HashSet<_> = scopes.map(|scope| scope.tokens.clone()).collect();
        for token in functions.iter().flat_map(Clone::clone) {
            // The address of a captured variable is taken.
            if source.word(token) == "register" {
                self.edit(token..token + 1, "");
            }
        }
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
        self.variants.choosers().into_iter().for_each(|chooser| self.add_chooser(chooser));
        for &token in self.options.static_constants {
            self.edit(token..token + 1, format!("static {}", source.word(token)));
        }
        self.make_thread_local();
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
        format!(
            "{};",
            call!(
                Marker::Declare,
                kind as u32,
                self.raw_address(name),
                format!("(void *){detail}")
            )
        )
    }

    /// Ends the text with the declarations of `declare target` blocks and of `requires`.
    pub(crate) fn state_declarations(&mut self) {
        let global = if self.source.is_cxx() { "::" } else { "" };
        let in_blocks = self.declared.in_blocks.iter();
        let mut statements: String = in_blocks
            .map(|(kind, name)| self.declaration(*kind, &format!("{global}{name}"), "0"))
            .collect();
        let bit = |clause: &ClauseName| match clause {
            ClauseName::UnifiedSharedMemory | ClauseName::SelfMaps => {
                requirements::UNIFIED_SHARED_MEMORY
            }
            ClauseName::UnifiedAddress => requirements::UNIFIED_ADDRESS,
            _ => 0,
        };
        if let bits @ 1.. =
            self.declared.requirements.iter().map(bit).fold(0, |all, each| all | each)
        {
            statements += &format!(
                "{};",
                call!(
                    Marker::Declare,
                    Declaration::Requires as u32,
                    0,
                    format!("(void *){bits}ul")
                )
            );
        }
        if !statements.is_empty() {
            self.state(false, &statements);
        }
    }

    pub(crate) fn declare_listed(&mut self, all: &[Listed]) {
        for Listed { kind, name, id } in all {
            if !id.is_some_and(|id| self.gets_keyword(id)) {
                let statement = self.declaration(*kind, &self.code_for(&name.text), "0");
                self.state(self.unit.is_in_function(self.site), &statement);
            }
        }
    }
}
