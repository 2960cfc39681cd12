//! The arguments of the clauses that have one field, whose type says how to read it.

use super::clause::directive_name;
use super::{Parsed, Parser, Tokens, item, modifiers, selector};
use crate::keyword::Keyword;
use crate::{
    AllocatorUse, ContextSelector, Directive, DirectiveKind, Doacross, Expr, InteropType, ListItem,
};

pub(crate) trait Field: Sized {
    /// The value in a clause without parentheses, if it may have none.
    const ABSENT: Option<Self> = None;

    fn parse(parser: &mut Parser, inside: Tokens) -> Parsed<Self>;
}

impl Parser {
    pub(crate) fn field<F: Field>(&mut self, word: Tokens, inside: Option<Tokens>) -> Parsed<F> {
        inside
            .map_or_else(|| F::ABSENT.ok_or_else(|| word.lacks_argument()), |it| F::parse(self, it))
    }
}

impl<F: Field> Field for Option<F> {
    const ABSENT: Option<Self> = Some(None);

    fn parse(parser: &mut Parser, inside: Tokens) -> Parsed<Self> {
        F::parse(parser, inside).map(Some)
    }
}

macro_rules! fields {
    ($(impl$(<$name:ident: $bound:ident>)? for $type:ty = |$parser:pat_param, $inside:ident| $value:expr;)*) => {$(
        impl$(<$name: $bound>)? Field for $type {
            fn parse($parser: &mut Parser, $inside: Tokens) -> Parsed<Self> {
                $value
            }
        }
    )*};
}

fields! {
    impl<K: Keyword> for K = |_, inside| inside.keyword();
    impl for Expr = |_, inside| inside.expression();
    impl for Vec<Expr> = |_, inside| inside.list(Tokens::expression);
    impl for Vec<ListItem> = |_, inside| item::items(inside);
    impl for Vec<DirectiveKind> = |_, inside| inside.list(directive_name);
    impl for Vec<AllocatorUse> = |_, inside| modifiers::uses_allocators(inside);
    impl for Vec<InteropType> = |_, inside| inside.list(modifiers::appended_interop);
    impl for Doacross = |_, inside| modifiers::doacross(inside);
    impl for ContextSelector = |_, inside| selector::context_selector(inside);
    impl for Box<Directive> = |parser, inside| parser.nested_directive(inside).map(Box::new);
}
