//! What a `.grc` file says, before any of it is evaluated.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use super::table::{self, Row};
use super::yaml::{self, Node};
use crate::expr::{Error, Imports, Result, Span};
use crate::quota::check_name_length;
use crate::source::{Fault, Source};

const SAVE_AGAIN: &str = "open it in GNU Radio Companion, and save it again";

#[derive(Clone, Copy, PartialEq)]
pub enum State {
    Enabled,
    Disabled,
    Bypassed,
}

pub struct Text {
    pub text: String,
    pub span: Span,
}

pub struct Block {
    pub name: String,
    pub id: String,
    pub span: Span,
    pub state: State,
    pub params: BTreeMap<String, Text>,
}

impl Block {
    pub fn param(&self, name: &str) -> Option<&Text> {
        self.params.get(name)
    }

    pub fn word(&self, name: &str) -> &str {
        self.param(name).map_or("", |param| param.text.trim())
    }
}

/// Each end is a block's name and a port's number or name.
pub struct Connection {
    pub from: (String, String),
    pub to: (String, String),
    pub span: Span,
}

pub struct Document {
    pub source: Arc<Source>,
    /// The id that other files know it by, if it is a hierarchical block.
    pub hier_id: Option<String>,
    pub imports: Imports,
    pub blocks: Vec<Block>,
    pub connections: Vec<Connection>,
    /// The place of each name among the blocks. Disabled ones may share theirs.
    index: HashMap<String, usize>,
}

fn malformed(what: &str, node: &Node) -> Error {
    Error::new(what, SAVE_AGAIN).at(&node.span)
}

fn list<'a>(root: &'a Node, key: &str) -> Result<&'a [Node]> {
    match root.get(key).filter(|node| !matches!(node.text(), Some("" | "~" | "null"))) {
        Some(node) => {
            node.list().ok_or_else(|| malformed(&format!("`{key}` must be a list"), node))
        }
        None => Ok(&[]),
    }
}

impl Document {
    pub fn parse(source: &Arc<Source>) -> std::result::Result<Self, Fault> {
        Self::read(source).map_err(|error| source.fault(error))
    }

    /// The block of this name, which is disabled only if all of that name are.
    pub fn block(&self, name: &str) -> Option<&Block> {
        self.index.get(name).map(|place| &self.blocks[*place])
    }

    fn read(source: &Arc<Source>) -> Result<Self> {
        if source.text.trim_start().starts_with('<') {
            return Err(Error::new(
                format!("{} is in the XML format of GNU Radio 3.7", source.path.display()),
                "open it in GNU Radio Companion 3.8 or later and save it, which converts it to YAML",
            ));
        }
        let root = yaml::parse(&source.text)?;
        let Some(options) = root.get("options") else {
            return Err(malformed("this is not a GRC flowgraph: it has no `options`", &root));
        };
        let format = root.get("metadata").and_then(|metadata| metadata.get("file_format"));
        if let Some(format) = format.filter(|format| !matches!(format.text(), Some("1" | "2"))) {
            let message = "this cuflow reads formats 1 and 2 of .grc files";
            return Err(Error::new(message, "upgrade cuflow to run it").at(&format.span));
        }
        let option = |key| options.get("parameters")?.get(key)?.text();
        let is_hier = option("generate_options").is_some_and(|kind| kind.starts_with("hb"));

        let blocks: Vec<Block> = list(&root, "blocks")?.iter().map(block).collect::<Result<_>>()?;
        let (mut imports, mut index) = (Imports::default(), HashMap::new());
        for (place, block) in blocks.iter().enumerate() {
            if block.state == State::Disabled {
                index.entry(block.name.clone()).or_insert(place);
                continue;
            }
            let namesake = index.insert(block.name.clone(), place);
            if namesake.is_some_and(|other| blocks[other].state != State::Disabled) {
                let message = format!("two enabled blocks are named `{}`", block.name);
                return Err(Error::new(message, "disable or rename one").at(&block.span));
            }
            if let Some(Text { text, span }) =
                block.param("imports").filter(|_| block.id == "import")
            {
                imports.add(text).map_err(|error| Error { span: Some(span.clone()), ..error })?;
            }
        }
        Ok(Self {
            source: source.clone(),
            hier_id: option("id").filter(|_| is_hier).map(String::from),
            imports,
            connections: list(&root, "connections")?
                .iter()
                .map(connection)
                .collect::<Result<_>>()?,
            blocks,
            index,
        })
    }
}

fn block(node: &Node) -> Result<Block> {
    let text = |key| node.get(key).and_then(Node::text).filter(|text| !text.is_empty());
    let (Some(name), Some(id)) = (text("name"), text("id")) else {
        return Err(malformed("a block must have a `name` and an `id`", node));
    };
    check_name_length(name).map_err(|error| error.at(&node.span))?;
    let state = node.get("states").and_then(|states| states.get("state"));
    let state = match state.map(|state| (state.text().map(str::to_lowercase), state)) {
        None => State::Enabled,
        Some((word, state)) => match word.as_deref() {
            Some("enabled" | "true" | "1") => State::Enabled,
            Some("disabled" | "false" | "0") => State::Disabled,
            Some("bypassed" | "2") => State::Bypassed,
            _ => return Err(malformed("a state must be enabled, disabled or bypassed", state)),
        },
    };
    let param = |(key, value): (&str, &Node)| {
        let text = value.text().ok_or_else(|| malformed("a parameter must be text", value))?;
        // These name ports.
        if key == "stream_id" || (key == "label" && id.starts_with("pad_")) {
            check_name_length(text).map_err(|error| error.at(&value.span))?;
        }
        let text = table::row(id).map_or(text.into(), |row| in_its_case(row, key, text));
        Ok((key.to_owned(), Text { text, span: value.span.clone() }))
    };
    let params = node.get("parameters").into_iter().flat_map(Node::entries);
    Ok(Block {
        name: name.into(),
        id: id.into(),
        span: node.span.clone(),
        state,
        params: params.map(param).collect::<Result<_>>()?,
    })
}

/// The name of a type or a format in the letter case that GRC gives it, and other text as it is.
fn in_its_case(row: &Row, key: &str, text: &str) -> String {
    match row.words.get(key) {
        Some(_) if key == "type" || key == "out_type" => text.to_lowercase(),
        Some(default) if default.starts_with("FORMAT_") => text.to_uppercase(),
        _ => text.into(),
    }
}

/// A list of four in format 1, and a map in format 2.
fn connection(node: &Node) -> Result<Connection> {
    let keys = ["src_blk_id", "src_port_id", "snk_blk_id", "snk_port_id"];
    let parts: Vec<&str> = match node.list() {
        Some(parts) => parts.iter().take(4).filter_map(Node::text).collect(),
        None => keys.iter().filter_map(|key| node.get(key)?.text()).collect(),
    };
    let [from, output, to, input] = parts[..] else {
        return Err(malformed("a connection must name two blocks and their ports", node));
    };
    let span = node.span.clone();
    parts.iter().try_for_each(|part| check_name_length(part)).map_err(|error| error.at(&span))?;
    Ok(Connection { from: (from.into(), output.into()), to: (to.into(), input.into()), span })
}
