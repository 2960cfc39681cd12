//! What the statements of a loop assign and mention, as far as their text shows.

use crate::source::statement::{Kind, Statement, quote_after, squeezed};
use crate::source::{Line, parts};

/// How the statements start that only choose what runs next.
const CONTROL: [&str; 9] =
    ["then", "else", "endif", "selectcase(", "case", "endselect", "cycle", "exit", "continue"];

pub struct Assignment {
    /// That of its `if` statement.
    pub condition: Option<String>,
    pub variable: String,
    pub value: String,
}

impl Assignment {
    pub fn of(text: &str) -> Option<Self> {
        let (condition, action) = guarded(text);
        let variable = parts(&action, '=')[0];
        let value = action.get(variable.len() + 1..)?;
        let is_designator = parts(variable, '%').into_iter().all(|part| {
            let outline = outline(part);
            outline.trim_end_matches("()").chars().all(is_in_name)
        });
        (is_designator && !value.starts_with('>') && parts(value, ',').len() == 1).then(|| {
            Assignment { condition, variable: variable.to_owned(), value: value.to_owned() }
        })
    }

    /// The name of the variable, without subscripts and components.
    pub fn name(&self) -> &str {
        self.variable.split(['(', '%']).next().unwrap_or_default()
    }
}

fn is_in_name(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || "_$".contains(letter)
}

/// The condition of an `if`, and the rest of a statement without its label and name.
fn guarded(text: &str) -> (Option<String>, String) {
    let (name, text) = (Statement::of(text).name, squeezed(text));
    let text = &text.trim_start_matches(|it: char| it.is_ascii_digit())[name.len()..];
    let head = parts(text, ')')[0];
    match (head.strip_prefix("if("), text.get(head.len() + 1..)) {
        (Some(condition), Some(rest)) if rest.starts_with(is_in_name) => {
            (Some(condition.to_owned()), rest.to_owned())
        }
        _ => (None, text.to_owned()),
    }
}

/// An expression without its strings and what its brackets hold.
pub fn outline(text: &str) -> String {
    let (mut depth, mut quote) = (0, None);
    let is_kept = |&letter: &char| {
        let was_outside = depth == 0 && quote.is_none();
        quote = quote_after(quote, letter);
        if quote.is_none() {
            depth += i32::from("([".contains(letter)) - i32::from(")]".contains(letter));
        }
        was_outside || depth == 0 && quote.is_none()
    };
    text.chars().filter(is_kept).collect()
}

/// How often a name stands in a text, unless as a component's.
pub fn mentions(text: &str, name: &str) -> usize {
    let is_it =
        |word: &&str| word.split('%').next().is_some_and(|it| it.eq_ignore_ascii_case(name));
    text.split(|letter| !is_in_name(letter) && letter != '%').filter(is_it).count()
}

/// The statements of a line, which may have several.
pub fn statements(line: &Line) -> impl Iterator<Item = &str> {
    parts(&line.text, ';').into_iter().filter(|it| !it.trim().is_empty())
}

/// Whether a statement that is no assignment can change no variable.
pub fn is_control(text: &str) -> bool {
    let action = guarded(text).1;
    matches!(Statement::of(text).kind, Kind::EndDo)
        || CONTROL.iter().any(|start| action.starts_with(start)) && !outline(&action).contains('=')
}
