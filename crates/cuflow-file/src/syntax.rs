//! Parses TOML, and words its syntax errors for the mistakes that people make in flowgraphs.

use toml::de::{DeTable, DeValue};

use crate::document::Item;
use crate::expr::{Error, Expr, Result, Span};
use crate::quota::{check_name_length, check_nesting, too_deep};

pub(crate) fn parse_toml(text: &str) -> Result<DeTable<'_>> {
    match DeTable::parse(text) {
        Ok(table) => check_table(table.get_ref(), 1).map(|()| table.into_inner()),
        Err(error) => Err(explain(text, error.message(), error.span().unwrap_or(0..0))),
    }
}

fn check_table(table: &DeTable<'_>, depth: usize) -> Result<()> {
    table.iter().try_for_each(|(key, item)| {
        check_name_length(key.get_ref()).map_err(|error| error.at(&key.span()))?;
        check_item(item, depth + 1)
    })
}

fn check_item(item: &Item<'_>, depth: usize) -> Result<()> {
    let may_nest = || check_nesting(depth).map_err(|error| error.at(&item.span()));
    match item.get_ref() {
        DeValue::Table(table) => may_nest().and_then(|()| check_table(table, depth)),
        DeValue::Array(items) => {
            may_nest().and_then(|()| items.iter().try_for_each(|item| check_item(item, depth + 1)))
        }
        _ => Ok(()),
    }
}

fn explain(text: &str, message: &str, span: Span) -> Error {
    // The parser's spans may split a character, or a CRLF.
    let is_boundary = |&at: &usize| {
        text.is_char_boundary(at) && !(text[..at].ends_with('\r') && text[at..].starts_with('\n'))
    };
    let start = (0..=span.start).rfind(is_boundary).unwrap_or(0);
    let end = (span.end..text.len()).find(|&at| text.is_char_boundary(at)).unwrap_or(text.len());
    if message.contains("recurs") {
        return too_deep().at(&(start..end));
    }
    let line_start = text[..start].rfind('\n').map_or(0, |newline| newline + 1);
    let line = text[line_start..].lines().next().unwrap_or_default();
    find_lookalike(line, line_start).unwrap_or_else(|| {
        Error::new(format!("not valid TOML: {message}"), advice(message, line)).at(&(start..end))
    })
}

/// The first lookalike in a line that is not safe within a string or a comment.
pub(crate) fn find_lookalike(line: &str, line_start: usize) -> Option<Error> {
    let mut rest = line;
    while let Some(letter) = rest.chars().next().filter(|&letter| letter != '#') {
        let start = line_start + line.len() - rest.len();
        if let Some(error) = lookalike(letter) {
            return Some(error.at(&(start..start + letter.len_utf8())));
        }
        rest = &rest[letter.len_utf8()..];
        if matches!(letter, '"' | '\'') {
            rest = rest.split_once(letter).map_or(rest, |(_, after)| after);
        }
    }
    None
}

/// Word processors and web pages put these in place of what was typed.
fn lookalike(letter: char) -> Option<Error> {
    match letter {
        '“' | '”' | '„' | '‘' | '’' => {
            Some(Error::new("this is a curly quote", "use straight quotes, \" or '"))
        }
        '−' | '–' => {
            Some(Error::new("this is a dash, not a minus sign", "use the keyboard's -"))
        }
        '\u{a0}' | '\u{202f}' => {
            Some(Error::new("this is a no-break space", "use an ordinary space"))
        }
        _ => None,
    }
}

fn advice(message: &str, line: &str) -> String {
    let (key, value) = line.split_once('=').unwrap_or((line, ""));
    let value = value.split('#').next().unwrap_or_default().trim();
    let is_bare = !value.is_empty() && !value.starts_with(['"', '\'', '[', '{']);
    let help = if message.contains("duplicate") {
        "a name may appear once in its table: rename or remove one of the two"
    } else if message.contains("escape") || message.contains("unicode") {
        r"put text that has backslashes in single quotes, as in 'C:\data\iq.cu8'"
    } else if message.contains("carriage return") {
        "save the file with LF or CRLF line endings"
    } else if line.starts_with("```") {
        "remove this line, which marks code in Markdown"
    } else if is_bare && ["true", "false"].contains(&value.to_lowercase().as_str()) {
        "write `true` and `false` in lower case"
    } else if is_bare
        && value.starts_with(|c: char| !c.is_alphabetic())
        && Expr::parse(value).is_ok()
    {
        return format!("quote it as an expression: {} = \"${{{value}}}\"", key.trim());
    } else if is_bare || message.contains("must be quoted") {
        "write numbers as 2.4e6 or \"${2.4M}\", and put text and expressions in quotes"
    } else if line.trim_start().starts_with("//") || line.trim_start().starts_with(';') {
        "a comment starts with #"
    } else if message.contains("string") {
        "put text in quotes, and close them on the same line"
    } else if message.contains("array") || message.contains("inline table") {
        "separate the elements with commas, and close every bracket"
    } else {
        "each line is `key = value`, a header such as `[blocks.name]`, or a # comment"
    };
    help.into()
}
