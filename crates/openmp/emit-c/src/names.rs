//! Code for the user's variables, and the locals that stand for them inside a construct.

use warpline_c_facts::{Storage, Variable, VariableId};
use warpline_omp_plan::Subject;

use crate::Generator;

/// A variable or a data member that a construct handles.
#[derive(Clone)]
pub struct Named {
    /// As the user spells it.
    pub spelling: String,
    /// Code for it, outside the construct.
    pub code: String,
    pub id: Option<VariableId>,
    pub variable: Variable,
}

impl Named {
    /// A variable that the generated code declared, of any type but an array.
    pub fn generated(name: &str) -> Self {
        Named {
            spelling: name.to_owned(),
            code: name.to_owned(),
            id: None,
            variable: Variable::default(),
        }
    }
}

/// What follows `this->` or `(*this).` in the spelling of a member.
pub fn without_this(spelling: &str) -> &str {
    spelling.split_once("->").or_else(|| spelling.split_once('.')).map_or(spelling, |it| it.1)
}

impl Generator<'_> {
    pub(crate) fn named(&self, Subject { spelling, id, variable }: &Subject) -> Named {
        let outside = self.unit.full_name(self.site, variable, spelling);
        let code = self.code_of(*id, outside.as_ref().unwrap_or(spelling));
        let is_bit_field = variable.is_bit_field && !id.is_some_and(|id| self.is_shadowed(id));
        Named {
            spelling: spelling.clone(),
            code,
            id: *id,
            variable: Variable { is_bit_field, ..variable.clone() },
        }
    }

    /// The same with an address, even for a bit-field that is to be copied, or a variable that only an `extern`
    /// declaration in the statement makes visible.
    pub(crate) fn reachable(&mut self, subject: &Subject) -> Named {
        let named = self.named(subject);
        if named.variable.is_bit_field {
            return Named { code: self.define("auto", "bits", &named.code), ..named };
        }
        let is_new = |id: &VariableId| !self.is_shadowed(*id);
        let mut declarations = self.facts.declarations_in(self.site.body.clone());
        let declaration = subject
            .id
            .filter(is_new)
            .and_then(|id| declarations.find(|it| it.externs.contains(&id)));
        let Some(declaration) = declaration else { return named };
        let words = self.source.words(declaration.tokens.clone()).join(" ");
        let pointer = self.define(
            "__auto_type",
            "extern",
            &format!("({{ {words} {}; }})", self.address(&subject.spelling)),
        );
        Named { code: format!("(*{pointer})"), ..named }
    }

    /// Code for a variable, or for the local that stands for it here.
    pub(crate) fn code_of(&self, id: Option<VariableId>, spelling: &str) -> String {
        if id.is_none() {
            return self.code_for(spelling);
        }
        let latest = self.renames.iter().rfind(|rename| rename.variable == id);
        latest.map_or(spelling, |rename| &rename.replacement).to_owned()
    }

    /// Whether a local of an enclosing construct stands for the variable.
    pub(crate) fn is_shadowed(&self, id: VariableId) -> bool {
        self.renames.iter().any(|rename| rename.variable == Some(id))
    }

    /// Makes every spelling of a variable in this construct mean one local, and returns the name
    /// that the local must be declared with.
    pub(crate) fn shadow(&mut self, named: &Named) -> String {
        let (facts, whole) = (self.facts, self.site.whole());
        let uses: Vec<_> = named.id.iter().flat_map(|&id| facts.uses_of(id, &whole)).collect();
        let mut spellings: Vec<String> = uses.iter().map(|used| used.spelling.clone()).collect();
        spellings.push(named.spelling.clone());
        let subject = Subject {
            spelling: named.spelling.clone(),
            id: named.id,
            variable: named.variable.clone(),
        };
        let plain = subject.plain_name();
        let local = if self.unit.leaves_name_to_local(self.site, &subject) {
            plain.to_owned()
        } else {
            self.fresh("variable")
        };
        // The local may be a reference where the variable is none, or the other way round.
        let outer = self
            .renames
            .iter()
            .rev()
            .filter(|it| it.variable == named.id)
            .find_map(|it| it.declared_type.clone());
        let is_asked = uses.iter().any(|used| used.gives_declared_type)
            && !named.variable.is_variable_length
            && !named.variable.is_pack;
        let declared_type = is_asked.then(|| {
            outer.unwrap_or_else(|| {
                self.define_type("declared", &format!("decltype({})", named.code))
            })
        });
        if named.variable.storage == Storage::Member {
            spellings.extend([format!("this->{plain}"), format!("(*this).{plain}")]);
        }
        spellings.sort_unstable();
        spellings.dedup();
        for spelling in &spellings {
            self.rename_variable(named.id, spelling, &local).declared_type = declared_type.clone();
        }
        local
    }
}
