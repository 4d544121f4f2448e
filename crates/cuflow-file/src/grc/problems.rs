//! Gathers all that stands in a file's way, to be told in one message.

use std::cell::RefCell;
use std::sync::Arc;

use crate::expr::{Error, Span};
use crate::source::{Fault, Place, Source};

const MOST_LISTED: usize = 200;

/// An error whose cause has been noted.
#[derive(Clone, Copy)]
pub struct Noted;

#[derive(Default)]
pub struct Problems(RefCell<Vec<(Place, Error)>>);

impl Problems {
    pub fn note(&self, source: &Arc<Source>, span: &Span, error: Error) -> Noted {
        let mut all = self.0.borrow_mut();
        let is_same = |(place, known): &(Place, Error)| {
            (&place.source.path, &place.span, &known.message)
                == (&source.path, span, &error.message)
        };
        if all.len() <= MOST_LISTED && !all.iter().any(is_same) {
            all.push((source.place(span.clone()), error));
        }
        Noted
    }

    /// Takes back all that `attempt` notes, and gives the messages.
    pub fn withdrawn(&self, attempt: impl FnOnce()) -> Vec<String> {
        let before = self.0.borrow().len();
        attempt();
        self.0.borrow_mut().drain(before..).map(|(_, error)| error.message).collect()
    }

    pub fn check(self, top: &Source) -> Result<(), Fault> {
        let mut all = self.0.into_inner();
        all.sort_by(|(a, _), (b, _)| {
            (&a.source.path, a.span.start).cmp(&(&b.source.path, b.span.start))
        });
        if all.len() <= 1 {
            return all
                .pop()
                .map_or(Ok(()), |(place, error)| Err(place.fault(Error { span: None, ..error })));
        }
        let count = if all.len() > MOST_LISTED {
            format!("over {MOST_LISTED}")
        } else {
            all.len().to_string()
        };
        let mut message = format!("{} cannot run, for {count} reasons", top.path.display());
        let mut advice: Vec<&str> = Vec::new();
        for (Place { source, span }, error) in &all {
            let line = 1 + source.text[..span.start].matches('\n').count();
            message += &format!("\n{}:{line}: {}", source.path.display(), error.message);
            if !advice.contains(&&*error.help) {
                advice.push(&error.help);
            }
        }
        Err(Fault { message, help: advice.join("\n"), places: Vec::new() })
    }
}
