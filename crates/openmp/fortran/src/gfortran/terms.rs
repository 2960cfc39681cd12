//! The nested lists in which gfortran writes a module.

pub enum Term {
    /// A name or a number.
    Word(String),
    /// It has one character for each byte.
    Text(String),
    List(Vec<Term>),
}

impl Term {
    /// All the terms of a text, as one list.
    pub fn read(text: &str) -> Option<Self> {
        let (mut open, mut terms, mut rest) = (Vec::new(), Vec::new(), text.trim_start());
        while let Some(first) = rest.chars().next() {
            rest = match first {
                '(' => {
                    open.push(std::mem::take(&mut terms));
                    &rest[1..]
                }
                ')' => {
                    let list = std::mem::replace(&mut terms, open.pop()?);
                    terms.push(Term::List(list));
                    &rest[1..]
                }
                '\'' => {
                    let (text, after) = quoted(&rest[1..])?;
                    terms.push(Term::Text(text));
                    after
                }
                _ => {
                    let (word, after) = rest.split_at(rest.find([' ', '\n', '(', ')'])?);
                    terms.push(Term::Word(word.to_owned()));
                    after
                }
            }
            .trim_start();
        }
        open.is_empty().then_some(Term::List(terms))
    }

    pub fn items(&self) -> &[Term] {
        match self {
            Term::List(items) => items,
            _ => &[],
        }
    }

    pub fn text(&self) -> &str {
        match self {
            Term::Word(text) | Term::Text(text) => text,
            Term::List(_) => "",
        }
    }

    /// An item of a list, or an empty list if there is none.
    pub fn at(&self, index: usize) -> &Term {
        static NOTHING: Term = Term::List(Vec::new());
        self.items().get(index).unwrap_or(&NOTHING)
    }

    pub fn is_empty(&self) -> bool {
        matches!(self, Term::List(items) if items.is_empty())
    }
}

/// A string whose first quote has been read, and what follows it.
fn quoted(mut rest: &str) -> Option<(String, &str)> {
    let mut text = String::new();
    loop {
        let (plain, special) = rest.split_at(rest.find(['\'', '\\'])?);
        text += plain;
        let (letter, length) = match special.get(..2) {
            Some("''") => ('\'', 2),
            Some("\\\\") => ('\\', 2),
            Some("\\U") => {
                (char::from_u32(u32::from_str_radix(special.get(2..10)?, 16).ok()?)?, 10)
            }
            _ => return Some((text, special.strip_prefix('\'')?)),
        };
        text.push(letter);
        rest = &special[length..];
    }
}
