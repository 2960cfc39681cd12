//! What a plan is made from, and what the names and the constants in a directive mean.

use warpline_c_facts::{
    Expression, Facts, Reference, ScopeKind, Shape, Storage, Variable, VariableId,
};
use warpline_diagnostics::Span;
use warpline_omp_syntax::lexer::words_of;
use warpline_omp_syntax::text::{Site, Sites, Source, Tokens};
use warpline_omp_syntax::{BaseKind, Expr, ListItem};

use crate::{Planned, VariantBlocks};

/// Starts the names under which the facts hold what a directive cannot mention in an expression.
pub const NAME_PREFIX: &str = "__omp_asked_";

/// The enumerator whose value is that of a constant in a directive.
pub fn constant_name(constant: &Expr) -> String {
    format!("{NAME_PREFIX}constant{}", constant.span.start)
}

/// The typedef for the type of a `declare mapper`.
pub fn mapper_name(site: &Site) -> String {
    format!("{NAME_PREFIX}mapper{}", site.tokens.start)
}

/// One text with its directives. In the facts, all that a directive mentions lies at its first token.
#[derive(Clone, Copy)]
pub struct Unit<'a> {
    pub source: &'a Source,
    pub sites: &'a Sites,
    pub facts: &'a Facts,
    pub blocks: &'a VariantBlocks,
}

/// A variable or a data member that a construct handles.
#[derive(Clone, Debug)]
pub struct Subject {
    /// As the user spells it.
    pub spelling: String,
    /// A dependent name has none in a template that has no instance.
    pub id: Option<VariableId>,
    pub variable: Variable,
}

impl Subject {
    /// The last word of its spelling.
    pub fn plain_name(&self) -> &str {
        words_of(&self.spelling).last().copied().unwrap_or_default()
    }

    pub fn is(&self, other: &Subject) -> bool {
        self.id == other.id && (self.id.is_some() || self.spelling == other.spelling)
    }
}

/// The variable or member that an item starts from.
fn root_spelling(item: &ListItem) -> Option<String> {
    let is_name = matches!(item.base_kind, BaseKind::Name | BaseKind::QualifiedName);
    (is_name || item.root_steps() > 0).then(|| item.prefix(item.root_steps()))
}

impl<'a> Unit<'a> {
    pub fn root_id(self, site: &Site, item: &ListItem) -> Option<VariableId> {
        self.facts.lookup(&site.tokens, &root_spelling(item)?)
    }

    /// The variable that an item of a directive starts from.
    pub fn resolve(self, site: &Site, item: &ListItem) -> Planned<Subject> {
        let refused = || error_at!(item.span, "`{}` is not a variable", item.text);
        let spelling = root_spelling(item).ok_or_else(refused)?;
        let id = self.root_id(site, item);
        let is_member = warpline_c_facts::any_in(&self.facts.uses_of_this, &site.tokens);
        let storage = match (id, item.base_kind) {
            (Some(id), _) => {
                return Ok(Subject {
                    spelling,
                    id: Some(id),
                    variable: self.facts.variable(id).clone(),
                });
            }
            (None, BaseKind::QualifiedName) => Storage::Static,
            (None, _) if is_member => Storage::Member,
            _ => return Err(refused()),
        };
        Ok(Subject { spelling, id, variable: Variable { storage, ..Variable::default() } })
    }

    pub fn subject(self, used: &Reference) -> Subject {
        let variable = self.facts.variable(used.variable).clone();
        Subject { spelling: used.spelling.clone(), id: Some(used.variable), variable }
    }

    /// What the facts say of an expression in a clause.
    pub fn mention(self, value: &Expr) -> Option<&'a Expression> {
        self.mentions(value).next()
    }

    /// The same, and then what they say of it in each instance of its template.
    pub fn mentions(self, value: &Expr) -> impl Iterator<Item = &'a Expression> + use<'a> {
        let [own, as_bound] = [format!("({value})"), format!("(+({value}))")]
            .map(|it| self.mentions_at(value.span, it));
        own.chain(as_bound)
    }

    fn mentions_at(
        self,
        span: Span,
        spelling: String,
    ) -> impl Iterator<Item = &'a Expression> + use<'a> {
        let site = self.sites.around(self.source.token_at(span.start as usize)).next();
        self.facts.mentions(site.map_or(usize::MAX, |site| site.tokens.start), spelling)
    }

    /// What the facts say of a list item, or of its first element, in the same way.
    pub fn mentions_of_item(
        self,
        item: &ListItem,
    ) -> impl Iterator<Item = &'a Expression> + use<'a> {
        self.mentions_at(item.span, format!("({})", item.first()))
    }

    /// The same for what one of an item's sections with a computed start is taken from.
    pub fn mentions_of_whole(
        self,
        item: &ListItem,
        section: usize,
    ) -> impl Iterator<Item = &'a Expression> + use<'a> {
        self.mentions_at(item.span, format!("({})", item.prefix(section)))
    }

    /// The value of an integer in a clause, if it is the same in every run and every instance.
    pub fn value(self, value: &Expr) -> Option<i64> {
        let literal = value.literal().map(|number| i64::try_from(number).unwrap_or(i64::MAX));
        literal
            .or_else(|| self.facts.named_constant(&constant_name(value)))
            .or_else(|| self.mention(value)?.value)
    }

    pub fn constant(self, value: &Expr) -> Option<usize> {
        usize::try_from(self.value(value)?).ok()
    }

    pub fn statements(self, tokens: Tokens) -> Vec<Tokens> {
        self.sites.statements(self.source, tokens)
    }

    pub fn is_in_function(self, site: &Site) -> bool {
        self.facts.innermost_scope(site.tokens.start).is_some_and(|scope| scope.is_function())
    }

    /// The innermost function or lambda around a directive.
    pub fn function_around(self, site: &Site) -> Tokens {
        self.facts.innermost_scope(site.tokens.start).map_or(0..0, |scope| scope.tokens.clone())
    }

    /// The sites directly inside one.
    pub fn children(self, site: &'a Site) -> impl Iterator<Item = &'a Site> {
        let is_child = move |inner: &&Site| {
            inner.parent.is_some_and(|parent| std::ptr::eq(&self.sites.all[parent], site))
        };
        self.sites.within(&site.body).iter().filter(is_child)
    }

    /// Whether a declaration among some tokens may give a word of `text` its meaning.
    pub fn declares_word_of(self, tokens: &Tokens, text: &str) -> bool {
        let words = words_of(text);
        self.facts
            .declarations_in(tokens.clone())
            .any(|each| words.iter().any(|word| each.may_declare(word)))
    }

    /// Whether a local is a constant that a block can read without capturing it. An enclosing lambda
    /// need not have captured it either.
    pub fn needs_no_capture(self, site: &Site, variable: &Variable) -> bool {
        let scope = self.facts.innermost_scope(site.tokens.start);
        let is_outside_lambda = scope.is_some_and(|it| {
            it.kind == ScopeKind::Lambda && variable.declared_at < it.tokens.start
        });
        let is_readable = match variable.shape() {
            _ if self.is_constant_integer(variable) => variable.is_constexpr || is_outside_lambda,
            Shape::OtherScalar => variable.is_constexpr,
            _ => false,
        };
        self.source.is_cxx() && variable.storage == Storage::Automatic && is_readable
    }

    /// The name of a global that serves at a directive, if its spelling in the statement may not.
    pub fn full_name(self, site: &Site, variable: &Variable, spelling: &str) -> Option<String> {
        let name = variable.qualified_name.as_ref().filter(|_| !spelling.ends_with('>'))?;
        self.declares_word_of(&site.body, spelling).then(|| format!("::{name}"))
    }

    /// Whether the local that stands for a variable in a construct can have its plain name, since that means
    /// nothing else there.
    pub fn leaves_name_to_local(self, site: &Site, subject: &Subject) -> bool {
        let (Subject { spelling, id, variable }, name) = (subject, subject.plain_name());
        let in_construct = self.facts.references_in(&site.whole()).iter();
        let own = in_construct.clone().filter(|used| Some(used.variable) == *id);
        let mut spellings = own.map(|used| &used.spelling).chain([spelling]);
        let is_other = |token: usize| {
            self.source.word(token) == name
                && !matches!(self.source.word(token - 1), "." | "->" | "::")
                && (id.is_none() || self.facts.reference_at(token).map(|used| used.variable) != *id)
        };
        let has_namesake = || {
            in_construct.clone().any(|used| {
                self.facts.variable(used.variable).name == name && Some(used.variable) != *id
            }) || site.body.clone().any(is_other)
        };
        // A name with no declaration of its own may be a template's parameter, which nothing may hide.
        let may_be_hidden = variable.storage == Storage::Static
            && (variable.declaration.is_empty() || self.declares_word_of(&site.body, spelling));
        // A bit-field has no address, so its name must still reach the original.
        !may_be_hidden
            && !variable.is_bit_field
            && (spellings.clone().all(|it| it == name)
                || (variable.storage == Storage::Member || spellings.any(|it| it == name))
                    && !has_namesake())
    }

    /// No array that the facts know of has more dimensions.
    pub fn highest_rank(self) -> usize {
        let fields = self.facts.classes.iter().flat_map(|class| &class.fields).map(|it| &it.shapes);
        let all = self.facts.variables.iter().map(|it| &it.shapes).chain(fields);
        all.map(|shapes| shapes.len()).max().unwrap_or(0)
    }

    /// In every instance.
    pub fn is_constant_integer(self, variable: &Variable) -> bool {
        let is_integer = |variable: &Variable| variable.shape() == Shape::Integer;
        let mut instances = variable.instances.iter().map(|&id| self.facts.variable(id));
        variable.is_constant
            && (is_integer(variable) || !variable.instances.is_empty() && instances.all(is_integer))
    }

    /// Whether some code assigns a variable, or lets its address out.
    pub fn may_change(self, id: VariableId, tokens: &Tokens) -> bool {
        self.facts.uses_of(id, tokens).any(Reference::may_write)
    }
}
