//! The pieces of base language in a directive: expressions, list items and iterators.

use std::fmt;

use warpline_diagnostics::Span;

/// An expression, a type or a name, as the user wrote it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Expr {
    pub text: String,
    pub span: Span,
}

impl Expr {
    /// The value, if the text is one non-negative integer literal, in parentheses or not.
    pub fn literal(&self) -> Option<u64> {
        let text = self.text.trim_matches(['(', ')', ' ']).trim_end_matches(['u', 'U', 'l', 'L']);
        match text.as_bytes() {
            [b'0', b'x' | b'X', ..] => u64::from_str_radix(&text[2..], 16).ok(),
            [b'0', b'0'..=b'9', ..] => u64::from_str_radix(text, 8).ok(),
            _ => text.parse().ok(),
        }
    }
}

impl fmt::Display for Expr {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.text)
    }
}

/// What a [`ListItem`] starts from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BaseKind {
    /// One identifier.
    Name,
    /// `::a`, `N::a`, `T<int>::a`, `f<int>`.
    QualifiedName,
    This,
    /// Anything else: a cast, a call, `p + 1`, `c ? a : b`.
    Expression,
}

/// One step from a list item's base towards the storage that it names.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Step {
    /// `.name`
    Member(String),
    /// `->name`
    Arrow(String),
    /// A leading `*`.
    Dereference,
    /// `[index]`
    Index(Expr),
    /// `[lower:length:stride]`
    Section { lower: Option<Expr>, length: Option<Expr>, stride: Option<Expr> },
    /// `([a][b])pointer`: the array of these extents that the pointer so far points to.
    Shape(Vec<Expr>),
}

impl Step {
    pub fn is_strided(&self) -> bool {
        matches!(self, Step::Section { stride: Some(stride), .. } if stride.literal() != Some(1))
    }

    pub fn is_subscript(&self) -> bool {
        matches!(self, Step::Index(_) | Step::Section { .. })
    }
}

/// A variable, a part of one, or an array section. Steps are in the order of evaluation:
/// `(*s.p)[0:n]` is `s`, then `Member`, `Dereference`, `Section`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ListItem {
    /// The whole item as written.
    pub text: String,
    pub span: Span,
    pub base: Expr,
    pub base_kind: BaseKind,
    pub path: Vec<Step>,
}

impl ListItem {
    /// The item that is the plain variable `name`.
    pub fn variable(name: impl Into<String>, span: Span) -> Self {
        let text = name.into();
        let base = Expr { text: text.clone(), span };
        ListItem { text, span, base, base_kind: BaseKind::Name, path: Vec::new() }
    }

    /// A postfix expression for the base and the first `steps` steps. A section stands for its
    /// first element.
    pub fn prefix(&self, steps: usize) -> String {
        let base = match self.base_kind {
            BaseKind::Expression => format!("({})", self.base),
            _ => self.base.text.clone(),
        };
        self.path[..steps].iter().fold(base, |text, step| match step {
            Step::Member(name) => format!("{text}.{name}"),
            Step::Arrow(name) => format!("{text}->{name}"),
            Step::Dereference => format!("(*{text})"),
            Step::Index(index) | Step::Section { lower: Some(index), .. } => {
                format!("{text}[{index}]")
            }
            Step::Section { lower: None, .. } => format!("{text}[0]"),
            Step::Shape(extents) => {
                let extents: String = extents.iter().map(|extent| format!("[{extent}]")).collect();
                format!("(*(__typeof__(*{text}) (*){extents}){text})")
            }
        })
    }

    /// The lower bound, the length and the stride of each of its sections, as far as they are given.
    pub fn bounds(&self) -> impl Iterator<Item = &Expr> {
        let of_step = self.path.iter().filter_map(|step| match step {
            Step::Section { lower, length, stride } => Some([lower, length, stride]),
            _ => None,
        });
        of_step.flatten().flatten()
    }

    /// The item cut down to its base and first `steps` steps.
    pub(crate) fn truncated(&self, steps: usize) -> Self {
        ListItem { text: self.prefix(steps), path: self.path[..steps].to_vec(), ..self.clone() }
    }

    /// The variable or data member that data-sharing rules apply to, with `this->m` as `m`.
    pub fn root(&self) -> &str {
        match (self.base_kind, self.path.first()) {
            (BaseKind::This, Some(Step::Arrow(member))) => member,
            _ => &self.base.text,
        }
    }

    /// The steps after [`Self::root`].
    pub fn steps(&self) -> &[Step] {
        &self.path[self.root_steps()..]
    }

    pub fn is_all_memory(&self) -> bool {
        self.text == "omp_all_memory"
    }

    pub fn is_part(&self) -> bool {
        !self.steps().is_empty()
    }

    /// An expression for the item, or for its first element.
    pub fn first(&self) -> String {
        self.prefix(self.path.len())
    }

    /// How many steps [`Self::root`] includes.
    pub fn root_steps(&self) -> usize {
        usize::from(
            self.base_kind == BaseKind::This && matches!(self.path[..], [Step::Arrow(_), ..]),
        )
    }
}

/// One definition in an `iterator` modifier: `type name = begin:end:step`, with `end` excluded.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct IteratorRange {
    /// `int` if absent.
    pub type_name: Option<Expr>,
    pub name: Expr,
    pub begin: Expr,
    pub end: Expr,
    pub step: Option<Expr>,
}
