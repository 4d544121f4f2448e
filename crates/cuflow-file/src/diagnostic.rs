//! Errors shown against the text of a flowgraph file.

use std::fmt;

use annotate_snippets::{Annotation, AnnotationKind, Group, Level, Renderer, Snippet};

use crate::source::{Fault, Place};

/// A cause may quote a value of any length.
const LONGEST_TITLE: usize = 2000;

/// What is wrong with a flowgraph file, where, and how to mend it.
///
/// It displays as several lines of plain text, starting with `error: `.
#[derive(Clone)]
pub struct Diagnostic(String);

impl Diagnostic {
    pub(crate) fn new(fault: &Fault) -> Self {
        // What follows the first line, such as a compiler's log, has a layout of its own.
        let (title, log) = fault.message.split_once('\n').unwrap_or((&fault.message, ""));
        let log = Some(log.trim_matches('\n')).filter(|log| !log.is_empty());
        let title = match title.char_indices().nth(LONGEST_TITLE) {
            Some((end, _)) => format!("{}...", &title[..end]),
            None => title.into(),
        };
        let mut snippets = Vec::new();
        let mut shown: Vec<&Place> = Vec::new();
        for place in &fault.places {
            snippets.push(snippet(place, AnnotationKind::Primary, None));
        }
        for used in fault.places.iter().flat_map(|place| place.source.uses()) {
            if !shown.iter().any(|known| std::ptr::eq(*known, &used.place)) {
                shown.push(&used.place);
                let label = format!("used here, as `{}`", used.block);
                snippets.push(snippet(&used.place, AnnotationKind::Context, Some(label)));
            }
        }
        let report = Group::with_title(Level::ERROR.primary_title(title))
            .elements(snippets)
            .elements(log.map(|log| Level::NOTE.no_name().message(log)))
            .element(Level::HELP.message(&fault.help));
        Self(Renderer::plain().render(&[report]))
    }
}

fn snippet(
    place: &Place,
    kind: AnnotationKind,
    label: Option<String>,
) -> Snippet<'_, Annotation<'_>> {
    Snippet::source(&place.source.text)
        .path(place.source.path.to_string_lossy())
        .annotation(kind.span(place.span.clone()).label(label))
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl fmt::Debug for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Diagnostic {}
