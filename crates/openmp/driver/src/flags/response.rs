//! Response files: `@FILE` stands for the arguments written in that file.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::{OsStrExt, OsStringExt};

use anyhow::{Context, Result, ensure};

const MAXIMUM_DEPTH: usize = 32;

pub fn expand(arguments: Vec<OsString>) -> Result<Vec<OsString>> {
    let mut expanded = Vec::new();
    expand_into(arguments, 0, &mut expanded)?;
    Ok(expanded)
}

fn expand_into(arguments: Vec<OsString>, depth: usize, expanded: &mut Vec<OsString>) -> Result<()> {
    for argument in arguments {
        let Some(path) = argument.as_bytes().strip_prefix(b"@").map(OsStr::from_bytes) else {
            expanded.push(argument);
            continue;
        };
        let name = path.display();
        ensure!(
            depth < MAXIMUM_DEPTH,
            "response files nest more than {MAXIMUM_DEPTH} deep at {name}"
        );
        let text =
            fs::read(path).with_context(|| format!("cannot read the response file {name}"))?;
        expand_into(words(&text), depth + 1, expanded)?;
    }
    Ok(())
}

/// Splits at white space, as gcc does: quotes group, and a backslash escapes any byte.
pub fn words(text: &[u8]) -> Vec<OsString> {
    let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
    let (mut words, mut word, mut quote) = (Vec::new(), None::<Vec<u8>>, None);
    let mut bytes = text.iter().copied();
    while let Some(byte) = bytes.next() {
        if quote.is_none() && byte.is_ascii_whitespace() {
            words.extend(word.take());
            continue;
        }
        let word = word.get_or_insert_default();
        match byte {
            b'\\' => word.extend(bytes.next()),
            b'"' | b'\'' if quote.is_none() => quote = Some(byte),
            _ if quote == Some(byte) => quote = None,
            _ => word.push(byte),
        }
    }
    words.into_iter().chain(word).map(OsString::from_vec).collect()
}

/// The text of a response file that holds `arguments`.
pub fn text_of(arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Vec<u8> {
    let mut text = Vec::new();
    for argument in arguments {
        text.push(b'"');
        for &byte in argument.as_ref().as_bytes() {
            text.extend(matches!(byte, b'"' | b'\\').then_some(b'\\'));
            text.push(byte);
        }
        text.extend(b"\"\n");
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quotes_and_backslashes_group_words() {
        let expected = ["-DA=\"b c\"", "d e", "", "f"];
        assert_eq!(words(b"\xef\xbb\xbf'-DA=\"b c\"' d\\ e\r\n\"\" f"), expected);
        assert_eq!(words(&text_of(expected)), expected);
    }
}
