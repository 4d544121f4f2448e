//! YAML as a tree of text with places. Scalars stay as written, since GRC's are all expressions.

use std::collections::HashMap;
use std::sync::Arc;

use saphyr_parser::{Event, Parser};

use crate::expr::{Error, Result, Span};
use crate::quota::{check_bytes, check_nesting, too_deep};
use crate::syntax::find_lookalike;

#[derive(Clone)]
pub struct Node {
    pub span: Span,
    /// Shared, so that aliases cost nothing.
    form: Arc<Form>,
    /// The levels of lists and maps in it.
    depth: usize,
    /// No more than the bytes that it would take with its aliases written out.
    size: usize,
}

enum Form {
    Text(String),
    List(Vec<Node>),
    /// Keys and values in turn.
    Map(Vec<Node>),
}

impl Node {
    fn new(span: Span, form: Form) -> Self {
        let (depth, size) = match &form {
            Form::Text(text) => (0, text.len().max(1)),
            Form::List(items) | Form::Map(items) => (
                1 + items.iter().map(|item| item.depth).max().unwrap_or(0),
                1 + items.iter().map(|item| item.size).sum::<usize>(),
            ),
        };
        Self { span, form: Arc::new(form), depth, size }
    }

    pub fn text(&self) -> Option<&str> {
        if let Form::Text(text) = &*self.form { Some(text) } else { None }
    }

    pub fn list(&self) -> Option<&[Node]> {
        if let Form::List(items) = &*self.form { Some(items) } else { None }
    }

    pub fn entries(&self) -> impl Iterator<Item = (&str, &Node)> {
        let pairs = if let Form::Map(pairs) = &*self.form { &pairs[..] } else { &[] };
        pairs.chunks_exact(2).filter_map(|pair| Some((pair[0].text()?, &pair[1])))
    }

    pub fn get(&self, key: &str) -> Option<&Node> {
        self.entries().filter(|(known, _)| *known == key).last().map(|(_, value)| value)
    }
}

/// A key that has lost its space is plain text, so the parser may fail only on the next line.
fn lookalike_near(text: &str, at: usize) -> Option<Error> {
    let starts = text[..at].rmatch_indices('\n').map(|(newline, _)| newline + 1).chain([0]);
    starts.take(2).find_map(|start| find_lookalike(text[start..].lines().next()?, start))
}

pub fn parse(text: &str) -> Result<Node> {
    // The parser counts characters.
    let offsets: Vec<usize> =
        if text.is_ascii() { Vec::new() } else { text.char_indices().map(|(at, _)| at).collect() };
    let byte = |index: usize| match offsets.is_empty() {
        true => index.min(text.len()),
        false => offsets.get(index).copied().unwrap_or(text.len()),
    };
    let refuse = |cause: &str, span: Span| {
        let help = "open it in GNU Radio Companion, and save it again";
        Error::new(format!("this is not a YAML flowgraph: {cause}"), help).at(&span)
    };
    // The open lists and maps: where each begins, its anchor and what it has so far.
    let mut open: Vec<(usize, usize, Vec<Node>)> = Vec::new();
    let mut anchors: HashMap<usize, Node> = HashMap::new();
    let mut written_out = text.len();
    for event in Parser::new_from_str(text) {
        let (event, marks) = event.map_err(|error| {
            let at = byte(error.marker().index());
            match error.info().contains("recursion") {
                true => too_deep().at(&(at..at)),
                false => lookalike_near(text, at).unwrap_or_else(|| refuse(error.info(), at..at)),
            }
        })?;
        let span = byte(marks.start.index())..byte(marks.end.index());
        let (node, anchor) = match event {
            Event::SequenceStart(anchor, ..) | Event::MappingStart(anchor, ..) => {
                check_nesting(open.len() + 1).map_err(|error| error.at(&span))?;
                open.push((span.start, anchor, Vec::new()));
                continue;
            }
            Event::SequenceEnd | Event::MappingEnd => {
                let (start, anchor, items) = open.pop().unwrap_or_default();
                let rest = text[start..].char_indices().take(200);
                let line = rest.take_while(|(_, letter)| !matches!(letter, '\r' | '\n')).last();
                let line = start..line.map_or(start, |(at, letter)| start + at + letter.len_utf8());
                let form =
                    if event == Event::MappingEnd { Form::Map(items) } else { Form::List(items) };
                (Node::new(line, form), anchor)
            }
            Event::Scalar(text, _, anchor, _) => (Node::new(span, Form::Text(text.into())), anchor),
            Event::Alias(anchor) => {
                let Some(known) = anchors.get(&anchor) else {
                    return Err(refuse("this alias is within its own anchor", span));
                };
                written_out += known.size;
                check_bytes(written_out, "with its aliases written out, it is", "use fewer")
                    .and(check_nesting(open.len() + known.depth))
                    .map_err(|error| error.at(&span))?;
                (known.clone(), 0)
            }
            _ => continue,
        };
        if anchor != 0 {
            anchors.insert(anchor, node.clone());
        }
        match open.last_mut() {
            Some((.., items)) => items.push(node),
            None => return Ok(node),
        }
    }
    Err(refuse("it is empty", 0..0))
}
