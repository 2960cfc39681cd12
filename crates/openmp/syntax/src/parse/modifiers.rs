//! The clauses whose arguments have a grammar of their own, mostly modifiers before a colon.

use super::Parsed;
use super::item::{items, iterators};
use super::tokens::Tokens;
use crate::keyword::Keyword;
use crate::{
    AllocatorUse, BaseKind, ClauseKind, DirectiveKind, Doacross, Expr, InteropType, IteratorRange,
    LinearModifier, MapModifiers, MapType, OriginalSharing, ReductionModifier, ReductionOperator,
    SinkTerm,
};

/// (modifier,+ ":")? rest
pub(super) fn optional_modifiers(inside: Tokens) -> (Vec<Tokens>, Tokens) {
    match inside.split_once(":") {
        Some((modifiers, rest)) => (modifiers.split(","), rest),
        None => (Vec::new(), inside),
    }
}

/// (word ":")? rest
pub(super) fn flag<'a>(inside: Tokens<'a>, word: &str) -> Parsed<(bool, Tokens<'a>)> {
    match inside.split_once(":") {
        Some((modifier, rest)) => modifier.expect_word(word).map(|()| (true, rest)),
        None => Ok((false, inside)),
    }
}

/// (keyword ":")? rest
pub(super) fn keyword_modifier<K: Keyword>(inside: Tokens) -> Parsed<(Option<K>, Tokens)> {
    match inside.split_once(":") {
        Some((modifier, rest)) => Ok((Some(modifier.keyword()?), rest)),
        None => Ok((None, inside)),
    }
}

/// before ":" after, where `what` describes the part that users tend to leave out.
pub(super) fn two_parts<'a>(inside: Tokens<'a>, what: &str) -> Parsed<(Tokens<'a>, Tokens<'a>)> {
    inside.split_once(":").ok_or_else(|| inside.expected(&format!("{what} and `:`")))
}

fn set_once<T>(slot: &mut Option<T>, value: T, place: Tokens, what: &str) -> Parsed<()> {
    match slot.replace(value) {
        Some(_) => Err(place.error(format!("{what} is given twice"))),
        None => Ok(()),
    }
}

pub(super) fn reduction_operator(tokens: Tokens) -> Parsed<ReductionOperator> {
    let text = tokens.text();
    let symbol = text.strip_prefix("operator").map_or(text, str::trim_start);
    let symbol = crate::lexer::usual_spelling(symbol, crate::Language::Cxx);
    let mut predefined = ReductionOperator::PREDEFINED.into_iter();
    if let Some(operator) = predefined.find(|operator| operator.spelling() == symbol) {
        return Ok(operator);
    }
    match items(tokens).as_deref() {
        Ok([name])
            if name.path.is_empty()
                && matches!(name.base_kind, BaseKind::Name | BaseKind::QualifiedName) =>
        {
            Ok(ReductionOperator::Named(text.to_owned()))
        }
        _ => Err(tokens
            .expected("a reduction operator")
            .help("use `+`, `*`, `&`, `|`, `^`, `&&`, `||`, `min`, `max` or a declared name")),
    }
}

/// (modifier ",")? operator ":" items
pub(super) fn reduction(inside: Tokens) -> Parsed<ClauseKind> {
    let (head, list) = two_parts(inside, "an operator")?;
    let mut modifiers = head.split(",");
    let operator = reduction_operator(modifiers.pop().unwrap_or(head))?;
    let (mut modifier, mut original) = (None, None);
    for piece in modifiers {
        match piece.call("original") {
            Some(sharing) => set_once(&mut original, sharing.keyword()?, piece, "`original`")?,
            None => set_once(&mut modifier, piece.keyword()?, piece, "the modifier")?,
        }
    }
    Ok(ClauseKind::Reduction {
        modifier: modifier.unwrap_or(ReductionModifier::Default),
        original: original.unwrap_or(OriginalSharing::Default),
        operator,
        items: items(list)?,
    })
}

/// (("strict" | "relaxed") ",")? "step" "(" expression ")" "," operator ":" items
pub(super) fn induction(inside: Tokens) -> Parsed<ClauseKind> {
    let (head, list) = two_parts(inside, "a step, an operator")?;
    let (mut step, mut operator) = (None, None);
    for modifier in head.split(",") {
        if let Some(value) = modifier.call("step") {
            set_once(&mut step, value.expression()?, modifier, "the step")?;
        } else if !matches!(modifier.text(), "strict" | "relaxed") {
            set_once(&mut operator, reduction_operator(modifier)?, modifier, "the operator")?;
        }
    }
    let both = step.zip(operator);
    let (step, operator) = both.ok_or_else(|| head.expected("`step(...)` and an operator"))?;
    Ok(ClauseKind::Induction { step, operator, items: items(list)? })
}

/// (items | modifier "(" items ")") (":" (modifier | "step" "(" expression ")" | expression),+)?
pub(super) fn linear(inside: Tokens) -> Parsed<ClauseKind> {
    let (mut list, tail) = match inside.split_once(":") {
        Some((list, tail)) => (list, tail.split(",")),
        None => (inside, Vec::new()),
    };
    let (mut modifier, mut step) = (None, None);
    if let Some(wrapper) = LinearModifier::from_spelling(list.peek())
        && let Some(wrapped) = list.call(wrapper.spelling())
    {
        (modifier, list) = (Some(wrapper), wrapped);
    }
    for piece in tail {
        match LinearModifier::from_spelling(piece.text()) {
            Some(word) => set_once(&mut modifier, word, piece, "the modifier")?,
            None => {
                let value = piece.call("step").unwrap_or(piece).expression()?;
                set_once(&mut step, value, piece, "the step")?;
            }
        }
    }
    Ok(ClauseKind::Linear { items: items(list)?, modifier, step })
}

pub(super) fn mapper_name(tokens: Tokens) -> Parsed<Option<Expr>> {
    Ok(Some(tokens.expression()?).filter(|name| name.text != "default"))
}

/// The modifiers of `map`, `to` and `from`, where commas are optional. `words` are those allowed.
fn map_modifiers<'a>(
    inside: Tokens<'a>,
    words: &[&str],
) -> Parsed<(Option<MapType>, MapModifiers, Tokens<'a>)> {
    let (mut map_type, mut modifiers) = (None, MapModifiers::default());
    let Some((mut rest, list)) = inside.split_once(":") else {
        return Ok((map_type, modifiers, inside));
    };
    let mut seen = Vec::new();
    loop {
        let word = rest.take();
        if !words.contains(&word.text()) {
            return Err(word.expected_one_of(words));
        }
        if seen.contains(&word.text()) {
            return Err(word.error(format!("`{}` is given twice", word.text())));
        }
        seen.push(word.text());
        let mut argument = || rest.take_group("(").ok_or_else(|| rest.expected("`(`"));
        match word.text() {
            "always" => modifiers.always = true,
            "close" => modifiers.close = true,
            "present" => modifiers.present = true,
            "self" => modifiers.self_map = true,
            "mapper" => modifiers.mapper = mapper_name(argument()?)?,
            "iterator" => modifiers.iterators = iterators(argument()?)?,
            _ => set_once(&mut map_type, word.keyword()?, word, "the map type")?,
        }
        if rest.is_empty() {
            return Ok((map_type, modifiers, list));
        }
        rest.eat(",");
    }
}

pub(super) fn map(inside: Tokens, directive: DirectiveKind) -> Parsed<ClauseKind> {
    let modifiers = ["always", "close", "present", "self", "mapper", "iterator"];
    let words: Vec<_> = MapType::spellings().chain(modifiers).collect();
    let (map_type, modifiers, list) = map_modifiers(inside, &words)?;
    // OpenMP 6.0 lets `tofrom` and `storage` mean whichever half the directive performs.
    let map_type = match (directive, map_type.unwrap_or(MapType::ToFrom)) {
        (DirectiveKind::TargetEnterData, MapType::ToFrom) => MapType::To,
        (DirectiveKind::TargetExitData, MapType::ToFrom) => MapType::From,
        (DirectiveKind::TargetExitData, MapType::Alloc) => MapType::Release,
        (_, written) => written,
    };
    Ok(ClauseKind::Map { map_type, modifiers, items: items(list)? })
}

pub(super) fn motion(inside: Tokens) -> Parsed<(MapModifiers, Vec<crate::ListItem>)> {
    let (_, modifiers, list) = map_modifiers(inside, &["present", "mapper", "iterator"])?;
    Ok((modifiers, items(list)?))
}

fn iterator_modifier(tokens: Tokens) -> Parsed<Vec<IteratorRange>> {
    iterators(tokens.call("iterator").ok_or_else(|| tokens.expected("`iterator(...)`"))?)
}

/// (iterator ",")? type ":" items
pub(super) fn depend(inside: Tokens) -> Parsed<ClauseKind> {
    let (head, list) = two_parts(inside, "a dependence type")?;
    let (iterators, dependence) = match head.split_once(",") {
        Some((first, second)) if first.peek() == "iterator" => (iterator_modifier(first)?, second),
        Some((first, second)) => (iterator_modifier(second)?, first),
        None => (Vec::new(), head),
    };
    Ok(ClauseKind::Depend { iterators, dependence: dependence.keyword()?, items: items(list)? })
}

/// (iterator ":")? items
pub(super) fn affinity(inside: Tokens) -> Parsed<ClauseKind> {
    let (iterators, list) = match inside.split_once(":") {
        Some((modifier, list)) => (iterator_modifier(modifier)?, list),
        None => (Vec::new(), inside),
    };
    Ok(ClauseKind::Affinity { iterators, items: items(list)? })
}

/// "source" (":" "omp_cur_iteration"?)? | "sink" ":" (identifier (("+" | "-") expression)?),+
pub(super) fn doacross(mut rest: Tokens) -> Parsed<Doacross> {
    let word = rest.take();
    let has_colon = rest.eat(":");
    match word.text() {
        "source" if rest.is_empty() => Ok(Doacross::Source),
        "source" => rest.expect_word("omp_cur_iteration").map(|()| Doacross::Source),
        "sink" if !has_colon => Err(rest.expected("`:`")),
        "sink" if rest.peek() == "omp_cur_iteration" => match rest.text().replace(' ', "") {
            text if text == "omp_cur_iteration-1" => Ok(Doacross::SinkPreviousIteration),
            _ => Err(rest.expected("`omp_cur_iteration - 1`")),
        },
        "sink" => rest.list(sink_term).map(Doacross::Sink),
        _ => Err(word.expected_one_of(&["source", "sink"])),
    }
}

fn sink_term(mut rest: Tokens) -> Parsed<SinkTerm> {
    let variable = rest.take().identifier()?;
    if !matches!(rest.peek(), "" | "+" | "-") {
        return Err(rest.expected("`+` or `-` and a constant"));
    }
    Ok(SinkTerm { variable, offset: rest.optional_expression()? })
}

/// ((expression | ("allocator" | "align") "(" expression ")"),+ ":")? items
pub(super) fn allocate(inside: Tokens) -> Parsed<ClauseKind> {
    let (modifiers, list) = optional_modifiers(inside);
    let (mut allocator, mut alignment) = (None, None);
    for modifier in modifiers {
        if let Some(value) = modifier.call("align") {
            set_once(&mut alignment, value.expression()?, modifier, "the alignment")?;
        } else {
            let value = modifier.call("allocator").unwrap_or(modifier).expression()?;
            set_once(&mut allocator, value, modifier, "the allocator")?;
        }
    }
    Ok(ClauseKind::Allocate { allocator, alignment, items: items(list)? })
}

/// (((("memspace" | "traits") "(" expression ")"),+ ":")? (name ("(" traits ")")?),+) ";" ...
pub(super) fn uses_allocators(inside: Tokens) -> Parsed<Vec<AllocatorUse>> {
    let mut allocators = Vec::new();
    for group in inside.split(";") {
        let (modifiers, list) = optional_modifiers(group);
        let (mut memspace, mut traits) = (None, None);
        for modifier in modifiers {
            if let Some(value) = modifier.call("memspace") {
                set_once(&mut memspace, value.expression()?, modifier, "the memory space")?;
            } else if let Some(value) = modifier.call("traits") {
                set_once(&mut traits, value.expression()?, modifier, "`traits`")?;
            } else {
                return Err(modifier.expected("`memspace(...)` or `traits(...)`"));
            }
        }
        for mut rest in list.split(",") {
            let allocator = rest.take().identifier()?;
            let own_traits = rest.take_group("(").map(Tokens::expression).transpose()?;
            rest.expect_end()?;
            let traits = own_traits.or_else(|| traits.clone());
            allocators.push(AllocatorUse { allocator, memspace: memspace.clone(), traits });
        }
    }
    Ok(allocators)
}

/// "omp_priv" ("=" expression | "="? "{" ... "}" | "(" ... ")") | call
pub(super) fn initializer(inside: Tokens) -> Parsed<ClauseKind> {
    let (expression, mut rest) = (inside.statement()?, inside);
    let value = match (rest.take().text(), rest.eat("="), rest.peek()) {
        ("omp_priv", _, "{") | ("omp_priv", false, "(") => Some(rest.to_expr()),
        ("omp_priv", true, _) => {
            Some(Expr { text: format!("({})", rest.text()), span: rest.span() })
        }
        _ => None,
    };
    Ok(ClauseKind::Initializer { expression, value })
}

/// "interop" "(" interop-type ")"
pub(super) fn appended_interop(tokens: Tokens) -> Parsed<InteropType> {
    interop_type(tokens.call("interop").ok_or_else(|| tokens.expected("`interop(...)`"))?)
}

/// ("target" | "targetsync" | "prefer_type" "(" expression,+ ")"),+
pub(super) fn interop_type(tokens: Tokens) -> Parsed<InteropType> {
    let mut interop = InteropType::default();
    for piece in tokens.split(",") {
        match piece.text() {
            "target" => interop.target = true,
            "targetsync" => interop.targetsync = true,
            _ if let Some(list) = piece.call("prefer_type") => {
                interop.prefer_type = list.list(Tokens::expression)?;
            }
            _ => return Err(piece.expected_one_of(&["target", "targetsync", "prefer_type"])),
        }
    }
    if !interop.target && !interop.targetsync {
        return Err(tokens.expected("`target` or `targetsync`"));
    }
    Ok(interop)
}
