//! All that is known of a text, and the ways to look it up.

use serde::Deserialize;

use crate::{
    CallForm, Callee, Class, ClassId, Defaults, Expression, ExpressionId, FunctionDeclaration,
    LoopHead, Reference, Tokens, Variable, VariableId,
};

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
pub enum ScopeKind {
    /// With no name if it is anonymous or inline.
    Namespace(String),
    Class(String),
    Function {
        has_this: bool,
        is_constexpr: bool,
        /// Where the class that it is a member of starts, and then each base that depends on no template.
        classes: Vec<usize>,
        /// The class of `*this`.
        class_id: Option<ClassId>,
    },
    Lambda,
}

/// A scope that meets one of the question's regions.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
pub struct Scope {
    pub tokens: Tokens,
    pub kind: ScopeKind,
}

impl Scope {
    pub fn is_function(&self) -> bool {
        matches!(self.kind, ScopeKind::Function { .. } | ScopeKind::Lambda)
    }
}

/// A lambda that meets one of the question's regions.
#[derive(Clone, Debug, Deserialize)]
pub struct Lambda {
    pub tokens: Tokens,
    /// If it deduces the type of its own object: what it captures by copy, and whether implicitly.
    pub deduced_copies: Vec<(VariableId, bool)>,
    /// Whether it does so, and starts with `[=`.
    pub copies_by_default: bool,
    /// Whether it starts with `[&]` or `[&,`.
    pub refers_by_default: bool,
    pub implies_this: bool,
}

/// A declaration of a variable outside any function, or of a static local.
#[derive(Clone, Debug, Deserialize)]
pub struct Global {
    pub variable: VariableId,
    /// The first of the declaration's specifiers, and the token of the name.
    pub start: usize,
    pub token: usize,
    /// Its name from the global namespace. A static local or a member of a template has none.
    pub qualified_name: Option<String>,
    pub is_of_template: bool,
}

/// A statement that declares something.
#[derive(Clone, Debug, Deserialize)]
pub struct Declaration {
    pub tokens: Tokens,
    /// With its enumerators. A using-directive gives an empty one, which may stand for any.
    pub names: Vec<String>,
    /// The variables that it declares `extern`.
    pub externs: Vec<VariableId>,
    /// Running it does nothing, so it may be written twice.
    pub is_inert: bool,
}

impl Declaration {
    pub fn may_declare(&self, word: &str) -> bool {
        self.names.iter().any(|name| name.is_empty() || name == word)
    }
}

/// A `break`, `continue`, `return` or `goto`.
#[derive(Clone, Debug, Deserialize)]
pub struct Jump {
    pub token: usize,
    /// The start of the loop, `switch` or function that it leaves, or its label.
    pub target: usize,
}

/// A use of a member of a variable that is an anonymous union.
#[derive(Clone, Debug, Deserialize)]
pub struct AnonymousMember {
    pub token: usize,
    pub union: VariableId,
    pub member: VariableId,
}

#[derive(Debug, Deserialize)]
struct RangeLoop {
    token: usize,
    colon: usize,
}

/// A cast to `void` that lies in a single place.
#[derive(Debug, Deserialize)]
struct Mention {
    token: usize,
    spelling: String,
    expression: ExpressionId,
}

/// Each list is in the order of the text.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Facts {
    pub variables: Vec<Variable>,
    pub classes: Vec<Class>,
    #[serde(skip)]
    pub references: Vec<Reference>,
    /// The uses of `this` that are more than a plain access to a data member.
    pub uses_of_this: Vec<usize>,
    pub anonymous_members: Vec<AnonymousMember>,
    pub declarations: Vec<Declaration>,
    pub jumps: Vec<Jump>,
    /// The names that are all of the value of a `return`.
    pub returned_names: Vec<usize>,
    pub lambdas: Vec<Lambda>,
    /// Each using-directive, with its namespace's full name.
    pub used_namespaces: Vec<(usize, String)>,
    /// The uses that are of some other variable too, in some instance, as `T::x` may be of `U::x`.
    #[serde(skip)]
    pub aliases: Vec<(VariableId, Reference<Option<VariableId>>)>,
    /// The uses of static variables that the text does not show as such: through an expression's object, or by
    /// a name that depends on a template parameter.
    #[serde(skip)]
    pub indirect_uses: Vec<Reference<Option<VariableId>>>,
    /// The names that depend on a template parameter, and are not a variable in all its instances.
    #[serde(skip)]
    pub open_names: Vec<usize>,
    /// The blocks that lie in a single place of a template, and that none of its instances has.
    pub unreached: Vec<usize>,
    pub scopes: Vec<Scope>,
    pub globals: Vec<Global>,
    pub functions: Vec<FunctionDeclaration>,
    pub callees: Vec<Callee>,
    /// Of all calls if functions are wanted, and else of those with one that names its function.
    pub defaults: Vec<Defaults>,
    /// The expressions such as `__func__`, each with its spelling and whether it is an array.
    pub function_names: Vec<(Tokens, String, bool)>,
    /// Where such an expression is evaluated with no place in the text at which it could be written.
    pub hidden_function_names: Vec<usize>,
    expressions: Vec<Expression>,
    loops: Vec<LoopHead>,
    range_loops: Vec<RangeLoop>,
    formulas: Vec<(usize, ExpressionId)>,
    mentions: Vec<Mention>,
    named_constants: Vec<(String, Option<i64>)>,
    instance_constants: Vec<(String, Option<i64>)>,
    named_classes: Vec<(String, Option<ClassId>)>,
}

fn found<T>(sorted: &[T], token: usize, key: impl FnMut(&T) -> usize) -> Option<&T> {
    sorted.binary_search_by_key(&token, key).ok().map(|index| &sorted[index])
}

fn is_spelled(spelling: &str, text: &str) -> bool {
    let solid = |byte: &u8| !byte.is_ascii_whitespace();
    spelling.bytes().filter(solid).eq(text.bytes().filter(solid))
}

impl Facts {
    pub(crate) fn put_in_order(&mut self) {
        self.references.sort_by_key(Reference::token);
        self.uses_of_this.sort_unstable();
        self.globals.sort_by_key(|global| (global.start, global.token));
        self.globals.dedup_by_key(|global| global.token);
        self.jumps.sort_by_key(|jump| jump.token);
        self.open_names.sort_unstable();
        self.defaults
            .sort_by_cached_key(|call| (call.close, call.spelling.clone(), call.form.clone()));
        let calls = std::mem::take(&mut self.defaults);
        let is_one = |a: &Defaults, b: &Defaults| {
            (a.close, &a.spelling, &a.form) == (b.close, &b.spelling, &b.form)
        };
        // A call in a template has none if its instances disagree.
        for all in calls.chunk_by(is_one) {
            if all.iter().all(|it| *it == all[0]) {
                self.defaults.push(all[0].clone());
            } else if all.iter().flat_map(|it| &it.arguments).any(|it| it.names_function) {
                self.hidden_function_names.push(all[0].start);
            }
        }
        self.loops.sort_by_key(|head| head.token);
        self.range_loops.sort_by_key(|head| head.token);
        self.formulas.sort_by_key(|&(token, _)| token);
        self.mentions.sort_by_key(|mention| mention.token);
    }

    pub fn variable(&self, id: VariableId) -> &Variable {
        &self.variables[id.0]
    }

    pub fn expression(&self, id: ExpressionId) -> &Expression {
        &self.expressions[id.0]
    }

    pub fn references_in(&self, tokens: &Tokens) -> &[Reference] {
        let first = |token| self.references.partition_point(|used| used.token() < token);
        &self.references[first(tokens.start)..first(tokens.end.max(tokens.start))]
    }

    pub fn uses_of(
        &self,
        id: VariableId,
        tokens: &Tokens,
    ) -> impl Iterator<Item = &Reference> + use<'_> {
        self.references_in(tokens).iter().filter(move |used| used.variable == id)
    }

    pub fn reference_at(&self, token: usize) -> Option<&Reference> {
        self.references_in(&(token..token + 1)).first()
    }

    /// A variable, and what its uses in a range mean in the instances that have them.
    pub fn instances_in(
        &self,
        id: VariableId,
        tokens: &Tokens,
    ) -> impl Iterator<Item = &Variable> + use<'_> {
        let instances = self.uses_of(id, tokens).flat_map(|used| used.instances.iter().copied());
        [id].into_iter().chain(instances).map(|id| self.variable(id))
    }

    /// The variable that a spelling refers to somewhere in a range.
    pub fn lookup(&self, tokens: &Tokens, spelling: &str) -> Option<VariableId> {
        let mut references = self.references_in(tokens).iter();
        references.find(|used| is_spelled(&used.spelling, spelling)).map(|used| used.variable)
    }

    /// The scopes around a token of one of the question's regions, outermost first.
    pub fn scopes_at(&self, token: usize) -> Vec<&Scope> {
        self.scopes.iter().filter(|scope| scope.tokens.contains(&token)).collect()
    }

    pub fn innermost_scope(&self, token: usize) -> Option<&Scope> {
        self.scopes.iter().rfind(|scope| scope.tokens.contains(&token))
    }

    pub fn declarations_in(&self, tokens: Tokens) -> impl Iterator<Item = &Declaration> {
        self.declarations.iter().filter(move |each| tokens.contains(&each.tokens.start))
    }

    pub fn loop_at(&self, token: usize) -> Option<&LoopHead> {
        found(&self.loops, token, |head| head.token)
    }

    /// The colon of the range-based loop that starts at a token.
    pub fn colon_of_loop(&self, token: usize) -> Option<usize> {
        found(&self.range_loops, token, |head| head.token).map(|head| head.colon)
    }

    /// The whole expression that starts at a token, in one of the question's formulas.
    pub fn formula_at(&self, token: usize) -> Option<&Expression> {
        found(&self.formulas, token, |&(token, _)| token).map(|&(_, id)| self.expression(id))
    }

    /// The expression with this spelling that is cast to `void` in one place: as it is written, and then in each
    /// instance.
    pub fn mentions(&self, token: usize, spelling: String) -> impl Iterator<Item = &Expression> {
        let later = &self.mentions[self.mentions.partition_point(|each| each.token < token)..];
        let here = later.iter().take_while(move |each| each.token == token);
        here.filter(move |each| is_spelled(&each.spelling, &spelling))
            .map(|it| self.expression(it.expression))
    }

    /// The arguments that are left out by the call that a bracket closes.
    pub fn defaults_at(&self, close: usize) -> Option<&Defaults> {
        let later = &self.defaults[self.defaults.partition_point(|call| call.close < close)..];
        later.iter().take_while(|call| call.close == close).find(|call| call.form == CallForm::Call)
    }

    /// The value of an enumerator whose name has the question's prefix, unless it depends on a template.
    pub fn named_constant(&self, name: &str) -> Option<i64> {
        self.named_constants.iter().find(|(own, _)| own == name)?.1
    }

    /// All the values that it has in the instances of a template.
    pub fn instance_constants(&self, name: String) -> impl Iterator<Item = i64> {
        self.instance_constants.iter().filter(move |(own, _)| *own == name).filter_map(|it| it.1)
    }

    /// The class of a typedef whose name has the question's prefix.
    pub fn named_class(&self, name: &str) -> Option<ClassId> {
        self.named_classes.iter().find(|(own, _)| own == name)?.1
    }
}

/// Whether a sorted list of tokens has one in the range.
pub fn any_in(sorted: &[usize], tokens: &Tokens) -> bool {
    sorted
        .get(sorted.partition_point(|&token| token < tokens.start))
        .is_some_and(|&token| token < tokens.end)
}
