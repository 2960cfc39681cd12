//! Takes apart the bracketed text in which MLIR writes attributes and types.

/// The positions of the bytes that lie in no string and no bracket. A bracket itself counts as
/// outside only where it closes.
fn outermost(text: &str) -> impl Iterator<Item = usize> {
    let (bytes, mut at, mut depth) = (text.as_bytes(), 0, 0);
    std::iter::from_fn(move || {
        while at < bytes.len() {
            match bytes[at] {
                b'"' => {
                    at += 1;
                    while at < bytes.len() && bytes[at] != b'"' {
                        at += if bytes[at] == b'\\' { 2 } else { 1 };
                    }
                }
                b'(' | b'[' | b'{' | b'<' => depth += 1,
                b'>' if at > 0 && bytes[at - 1] == b'-' => {}
                b')' | b']' | b'}' | b'>' => depth -= 1,
                _ => {}
            }
            at += 1;
            if depth == 0 {
                return Some(at - 1);
            }
        }
        None
    })
}

/// What lies in the bracket or string with which `text` starts, and what follows it.
pub fn enclosed(text: &str) -> Option<(&str, &str)> {
    let end = outermost(text).next()?;
    Some((text.get(1..end)?, text.get(end + 1..)?))
}

/// What lies in the first bracket that follows `prefix` at the start of `text`.
pub fn inside<'t>(text: &'t str, prefix: &str) -> Option<&'t str> {
    Some(enclosed(text.strip_prefix(prefix)?)?.0)
}

/// The items of a list with commas.
pub fn items(text: &str) -> impl Iterator<Item = &str> {
    let commas = outermost(text).filter(|&at| text.as_bytes().get(at) == Some(&b','));
    let mut start = 0;
    let up_to = move |end| text[std::mem::replace(&mut start, end + 1)..end].trim();
    commas.chain([text.len()]).map(up_to).filter(|item| !item.is_empty())
}

pub fn key(entry: &str) -> &str {
    entry.split_once(" = ").map_or(entry, |(key, _)| key)
}

/// The value of `name` in a list of `name = value`. A name that stands alone has an empty one.
pub fn entry<'t>(entries: &'t str, name: &str) -> Option<&'t str> {
    entries.contains(name).then_some(())?;
    items(entries).find_map(|entry| match entry.strip_prefix(name)? {
        "" => Some(""),
        rest => rest.strip_prefix(" = "),
    })
}

/// The items of `[a, b]` or `array<i32: a, b>`.
pub fn list(text: &str) -> impl Iterator<Item = &str> {
    let dense = inside(text, "array").map(|it| it.split_once(':').unwrap_or_default().1);
    items(dense.or_else(|| inside(text, "")).unwrap_or_default())
}

/// The number in `3` or `3 : i64`.
pub fn number(text: &str) -> Option<i64> {
    match text.split(' ').next()? {
        "true" => Some(1),
        "false" => Some(0),
        digits => digits.parse().ok(),
    }
}

/// The last word of an enumeration's value, such as `#omp<schedulekind static>`.
pub fn choice(text: &str) -> &str {
    let is_apart = |letter: char| !letter.is_alphanumeric() && letter != '_';
    text.trim_end_matches(is_apart).rsplit(is_apart).next().unwrap_or_default()
}

pub fn quoted(text: &str) -> String {
    let escape = |byte: u8| match byte {
        b' '..=b'~' if byte != b'"' && byte != b'\\' => char::from(byte).to_string(),
        _ => format!("\\{byte:02X}"),
    };
    format!("\"{}\"", text.bytes().map(escape).collect::<String>())
}

/// The text of a string, or the name of a symbol.
pub fn unquoted(text: &str) -> String {
    let text = text.trim_start_matches('@');
    let mut rest = text.strip_prefix('"').and_then(|it| it.strip_suffix('"')).unwrap_or(text);
    let mut bytes = Vec::new();
    while let Some((before, after)) = rest.split_once('\\') {
        bytes.extend(before.bytes());
        let byte = after.get(..2).and_then(|digits| u8::from_str_radix(digits, 16).ok());
        bytes.push(byte.unwrap_or(b'\\'));
        rest = after.get(if byte.is_some() { 2 } else { 1 }..).unwrap_or_default();
    }
    bytes.extend(rest.bytes());
    String::from_utf8_lossy(&bytes).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn brackets_and_strings_hide_their_commas() {
        let entries = r#"a = f<(i8, i8) -> i8>, unit, name = "x,\22)", list = array<i32: 1, 2>"#;
        assert_eq!(entry(entries, "unit"), Some(""));
        assert_eq!(entry(entries, "name").map(unquoted).as_deref(), Some("x,\")"));
        assert_eq!(list(entry(entries, "list").unwrap()).collect::<Vec<_>>(), ["1", "2"]);
        assert_eq!(entry(entries, "i8"), None);
    }

    #[test]
    fn any_text_survives_quoting() {
        let text = "a \"b\" \\41 é\n";
        assert_eq!(unquoted(&quoted(text)), text);
    }
}
