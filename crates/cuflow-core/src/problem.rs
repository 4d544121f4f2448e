//! Errors in a flowgraph, with the place that they concern and a way to mend them.

use std::fmt;

/// Why a block cannot be built as asked. A build function returns it inside [`anyhow::Error`].
#[derive(Clone, Debug)]
pub struct Problem {
    pub(crate) message: String,
    pub(crate) help: Option<String>,
    pub(crate) param: Option<String>,
    pub(crate) input: Option<usize>,
}

impl Problem {
    /// States the cause.
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), help: None, param: None, input: None }
    }

    /// Says what to do about it.
    #[must_use]
    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }

    /// Lays it at one parameter.
    #[must_use]
    pub fn param(mut self, name: &str) -> Self {
        self.param = Some(name.into());
        self
    }

    /// Lays it at the connection to one input.
    #[must_use]
    pub fn input(mut self, port: usize) -> Self {
        self.input = Some(port);
        self
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)?;
        self.help.iter().try_for_each(|help| write!(f, "; {help}"))
    }
}

impl std::error::Error for Problem {}

/// The part of a graph that an error concerns.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Site {
    /// The graph as a whole.
    Graph,
    /// The block of this name.
    Block(String),
    /// The type of the block of this name.
    BlockType(String),
    /// A block's name and one of its parameters, which may have been left out.
    Param(String, String),
    /// A connection, counted from 0 in the order in which they were made.
    Connection(usize),
}

/// Why a graph cannot be planned.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct GraphError {
    /// Where.
    pub site: Site,
    /// The cause.
    pub message: String,
    /// What to do about it.
    pub help: Option<String>,
}

impl GraphError {
    pub(crate) fn new(site: Site, message: impl Into<String>, help: impl Into<String>) -> Self {
        Self { site, message: message.into(), help: Some(help.into()) }
    }
}

impl fmt::Display for GraphError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)?;
        self.help.iter().try_for_each(|help| write!(f, "; {help}"))
    }
}

impl std::error::Error for GraphError {}

/// Advice on a `word` that is not among `known`: the nearest of them, or else what there is.
pub fn suggest<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    const LISTED: usize = 12;
    // A comparison takes the product of the two lengths.
    const COMPARED: usize = 256;
    let start = |name: &str| name.chars().take(COMPARED).collect::<String>().to_lowercase();
    let known: Vec<&str> = known.into_iter().collect();
    let word = start(word);
    let nearest = known
        .iter()
        .map(|name| (strsim::jaro_winkler(&word, &start(name)), name))
        .max_by(|a, b| a.0.total_cmp(&b.0));
    match nearest {
        None => "there are none".into(),
        Some((likeness, name)) if likeness > 0.8 => format!("did you mean `{name}`?"),
        Some(_) if known.len() <= LISTED => format!("choose from {}", known.join(", ")),
        Some(_) => format!("choose from {}, ...", known[..LISTED].join(", ")),
    }
}
