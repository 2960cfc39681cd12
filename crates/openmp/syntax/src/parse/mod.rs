//! Reads a directive: its name, its argument and its list of clauses.

mod clause;
mod field;
mod item;
mod modifiers;
mod selector;
mod tokens;

use warpline_diagnostics::{Diagnostic, Span};

use self::tokens::Line;
pub(crate) use self::tokens::Tokens;
use crate::keyword::{Keyword, closest};
use crate::validate::validate;
use crate::{Argument, Clause, ClauseKind, Directive, DirectiveKind, Expr, Language};

pub(crate) type Parsed<T> = Result<T, Diagnostic>;

/// Parses and validates `text`, the macro-expanded words after `#pragma omp`.
///
/// The directive is absent exactly when one of the diagnostics is an error. Byte `n` of `text` is
/// reported at `span.start + n`, but never beyond `span.end`.
pub fn parse(text: &str, span: Span, language: Language) -> (Option<Directive>, Vec<Diagnostic>) {
    let mut parser = Parser { diagnostics: Vec::new(), depth: 0 };
    let result = Line::new(text, span, language).and_then(|line| parser.directive(line.all()));
    let directive = parser.recover(result);
    let is_valid = !parser.diagnostics.iter().any(Diagnostic::is_error);
    (directive.filter(|_| is_valid), parser.diagnostics)
}

/// The first leaf that the text of an invalid directive names, or most likely misspells.
pub fn intended_kind(text: &str, language: Language) -> Option<DirectiveKind> {
    let line = Line::new(text.split('(').next()?, Span::default(), language).ok()?;
    let misspelt = || closest(line.all().peek(), DirectiveKind::spellings());
    simple_name(&mut line.all()).or_else(|| DirectiveKind::from_spelling(misspelt()?))
}

pub(crate) struct Parser {
    diagnostics: Vec<Diagnostic>,
    /// How many directives enclose this one, through `when` or `apply`.
    depth: usize,
}

impl Parser {
    fn recover<T>(&mut self, result: Parsed<T>) -> Option<T> {
        result.map_err(|diagnostic| self.diagnostics.push(diagnostic)).ok()
    }

    /// directive = name argument? (","? clause)*
    fn directive(&mut self, tokens: Tokens) -> Parsed<Directive> {
        let mut rest = tokens;
        let leaves = name(&mut rest).ok_or_else(|| unknown_directive(tokens))?;
        let span = tokens.before(rest).span();
        let mut directive = Directive { leaves, argument: Argument::None, clauses: vec![], span };
        argument(&mut directive, &mut rest)?;
        if directive.kind() == DirectiveKind::DeclareTarget && opens_block(&directive, rest) {
            directive.leaves[0] = DirectiveKind::BeginDeclareTarget;
        }
        let earlier = self.diagnostics.len();
        while !rest.is_empty() {
            rest.eat(",");
            let start = rest;
            let name = rest.take_identifier().ok_or_else(|| rest.take().expected("a clause"))?;
            let inside = rest.take_group("(");
            let clause = self.clause(&directive, name, inside, start.before(rest).span());
            directive.clauses.extend(self.recover(clause).flatten());
        }
        let is_complete = !self.diagnostics[earlier..].iter().any(Diagnostic::is_error);
        validate(&directive, is_complete, &mut self.diagnostics);
        Ok(directive)
    }

    /// A directive inside a clause; an empty one is `nothing`.
    fn nested_directive(&mut self, tokens: Tokens) -> Parsed<Directive> {
        const MAXIMUM_DEPTH: usize = 16;
        if tokens.is_empty() {
            return Ok(Directive::nothing(tokens.span()));
        }
        if self.depth == MAXIMUM_DEPTH {
            return Err(tokens.error(format!("directives nest more than {MAXIMUM_DEPTH} deep")));
        }
        self.depth += 1;
        let directive = self.directive(tokens);
        self.depth -= 1;
        directive
    }
}

/// Whether a `declare target` lists nothing, and so declares all up to `end declare target`.
fn opens_block(directive: &Directive, mut clauses: Tokens) -> bool {
    while !clauses.is_empty() {
        if !matches!(clauses.take().peek(), "device_type" | "indirect" | "(" | ",") {
            return false;
        }
    }
    directive.clauses.is_empty()
}

/// Takes the longest directive name that is not a combination.
fn simple_name(rest: &mut Tokens) -> Option<DirectiveKind> {
    const MOST_WORDS: usize = 3;
    let (mut after, mut spelling, mut longest) = (*rest, String::new(), None);
    for _ in 0..MOST_WORDS {
        let Some(word) = after.take_identifier() else { break };
        spelling += &word.text().replace('_', " ");
        if let Some(kind) = DirectiveKind::from_spelling(&spelling) {
            (longest, *rest) = (Some(kind), after);
        }
        spelling.push(' ');
    }
    longest
}

fn name(rest: &mut Tokens) -> Option<Vec<DirectiveKind>> {
    let mut leaves = vec![simple_name(rest)?];
    while let Some(&next) =
        DirectiveKind::continuations(&leaves).iter().find(|next| next.spelling() == rest.peek())
    {
        leaves.push(next);
        rest.take();
    }
    Some(leaves)
}

fn unknown_directive(tokens: Tokens) -> Diagnostic {
    let mut rest = tokens;
    if rest.take_identifier().is_none() {
        return rest.expected("the name of a directive");
    }
    let begins_a_name = |words: &str| {
        DirectiveKind::spellings()
            .any(|name| name.strip_prefix(words).is_some_and(|end| end.starts_with(' ')))
    };
    while begins_a_name(tokens.before(rest).text()) && rest.take_identifier().is_some() {}
    let name = tokens.before(rest);
    let error = name.error(format!("unknown OpenMP directive `{}`", name.text()));
    name.suggest(error, DirectiveKind::spellings())
}

/// Reads what stands between the name and the clauses.
fn argument(directive: &mut Directive, rest: &mut Tokens) -> Parsed<()> {
    use DirectiveKind::*;
    let kind = directive.kind();
    let mut required = |what: &str| {
        let missing = || Diagnostic::error(format!("`{kind}` needs {what} in parentheses"));
        rest.take_group("(").ok_or_else(|| missing().at(directive.span))
    };
    let mut add_clause = |kind, tokens: Tokens| {
        directive.clauses.push(Clause { kind, span: tokens.span(), only_on: None, implied: false });
    };
    directive.argument = match kind {
        Allocate | Groupprivate | Threadprivate => {
            Argument::List(item::items(required("a list of variables")?)?)
        }
        Depobj => Argument::Name(required("a depend object")?.expression()?),
        DeclareVariant => Argument::Name(required("a function's name")?.expression()?),
        DeclareMapper => mapper_declaration(required("a type and a variable")?)?,
        DeclareReduction | DeclareInduction => {
            let inside = required("an operator and its types")?;
            let form = || inside.expected("`operator : types`");
            let (operator, mut types) = inside.split_once(":").ok_or_else(form)?;
            if let Some((before, combiner)) = types.split_once(":") {
                if combiner.is_empty() {
                    return Err(combiner.expected("a combiner"));
                }
                add_clause(ClauseKind::Combiner { expression: combiner.to_expr() }, combiner);
                types = before;
            }
            let operator = modifiers::reduction_operator(operator)?;
            let (types, steps) = types.list(type_and_step)?.into_iter().unzip();
            Argument::Operator { operator, types, steps }
        }
        Critical if let Some(name) = rest.take_group("(") => Argument::Name(name.identifier()?),
        DeclareTarget if let Some(list) = rest.take_group("(") => {
            add_clause(ClauseKind::Enter { automap: false, items: item::items(list)? }, list);
            Argument::None
        }
        Flush => {
            // The list follows the clauses.
            let (clauses, mut last) = rest.split_last();
            match last.take_group("(").filter(|_| clauses.split_last().1.text() != "memscope") {
                Some(list) => {
                    *rest = clauses;
                    Argument::List(item::items(list)?)
                }
                None => Argument::None,
            }
        }
        Cancel | CancellationPoint => {
            let word = rest.take();
            let constructs = [Parallel, For, Sections, Taskgroup];
            let construct = constructs.into_iter().find(|kind| kind.spelling() == word.text());
            let error = || word.expected_one_of(&constructs.map(DirectiveKind::spelling));
            Argument::Construct(construct.ok_or_else(error)?)
        }
        _ => Argument::None,
    };
    Ok(())
}

/// type | "(" type "," type ")"
fn type_and_step(tokens: Tokens) -> Parsed<(Expr, Expr)> {
    let mut rest = tokens;
    let pair = rest.take_group("(").and_then(|inside| inside.split_once(","));
    let (variable, step) = pair.unwrap_or((tokens, tokens));
    Ok((variable.expression()?, step.expression()?))
}

/// mapper = (identifier ":")? type identifier
fn mapper_declaration(inside: Tokens) -> Parsed<Argument> {
    let (name, declaration) = match inside.split_once(":") {
        Some((name, declaration)) => (modifiers::mapper_name(name)?, declaration),
        None => (None, inside),
    };
    let (type_name, variable) = declaration.split_last();
    if type_name.is_empty() {
        return Err(declaration.expected("a type and a variable"));
    }
    let (type_name, variable) = (type_name.expression()?, variable.identifier()?);
    Ok(Argument::Mapper { name, type_name, variable })
}
