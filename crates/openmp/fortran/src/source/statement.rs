//! Takes statements apart, and tells those that open and close loops and blocks from all others.

/// A statement without its blanks, and in lower case outside its strings.
pub struct Statement {
    pub label: Option<u32>,
    /// The construct's, with its colon.
    pub name: String,
    pub kind: Kind,
}

pub enum Kind {
    /// With the label of its last statement, and what follows `concurrent` if it has that.
    Do {
        end: Option<u32>,
        concurrent: Option<String>,
    },
    EndDo,
    Block,
    EndBlock,
    Other,
}

/// The quote of the string that is open after a letter, given that of the one which was before it.
pub fn quote_after(quote: Option<char>, letter: char) -> Option<char> {
    match quote {
        Some(open) => (letter != open).then_some(open),
        None => "'\"".contains(letter).then_some(letter),
    }
}

/// The pieces of a text between the separators that lie in no brackets and no string.
pub fn parts(text: &str, separator: char) -> Vec<&str> {
    let (mut depth, mut quote) = (0, None);
    let separates = |letter: char| {
        quote = quote_after(quote, letter);
        if quote.is_none() {
            depth += i32::from("([".contains(letter)) - i32::from(")]".contains(letter));
        }
        letter == separator && depth == 0 && quote.is_none()
    };
    text.split(separates).collect()
}

/// Without blanks, and in lower case, outside its strings.
pub fn squeezed(text: &str) -> String {
    let mut quote = None;
    let squeeze = |letter: char| {
        quote = quote_after(quote, letter);
        quote.map_or((letter != ' ').then(|| letter.to_ascii_lowercase()), |_| Some(letter))
    };
    text.chars().filter_map(squeeze).collect()
}

fn take_label(text: &str) -> (Option<u32>, &str) {
    let rest = text.trim_start_matches(|it: char| it.is_ascii_digit());
    (text[..text.len() - rest.len()].parse().ok(), rest)
}

/// The counter, if this is the start of a loop that has one.
pub fn counter(text: &str) -> Option<String> {
    let Statement { name, kind: Kind::Do { concurrent: None, .. }, .. } = Statement::of(text)
    else {
        return None;
    };
    let text = squeezed(text);
    let (_, control) = take_label(take_label(&text).1.strip_prefix(&name)?.strip_prefix("do")?);
    let [counter, _] = parts(control.trim_start_matches(','), '=')[..] else { return None };
    Some(counter.to_owned())
}

impl Statement {
    pub fn of(text: &str) -> Self {
        let text = squeezed(text);
        let (label, text) = take_label(&text);
        let (name, text) = match parts(text, ':')[..] {
            [name, rest] if !name.contains(['(', '=']) => (format!("{name}:"), rest),
            [whole] => (String::new(), whole),
            _ => (String::new(), ""),
        };
        let sides = parts(text, '=');
        let kind = match (text.strip_prefix("do").map(take_label), &sides[..]) {
            (Some((end, _)), [_, bounds]) if parts(bounds, ',').len() > 1 => {
                Kind::Do { end, concurrent: None }
            }
            (Some((end, rest)), [_]) => {
                let rest = rest.trim_start_matches(',');
                let concurrent = rest.strip_prefix("concurrent").filter(|it| it.starts_with('('));
                match rest.is_empty() || rest.starts_with("while(") || concurrent.is_some() {
                    true => Kind::Do { end, concurrent: concurrent.map(str::to_owned) },
                    false => Kind::Other,
                }
            }
            (_, ["block"]) => Kind::Block,
            (_, [_]) if text.starts_with("enddo") => Kind::EndDo,
            (_, [_]) if text.starts_with("endblock") => Kind::EndBlock,
            _ => Kind::Other,
        };
        Statement { label, name, kind }
    }
}
