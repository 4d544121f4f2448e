//! Turns the blocks of a `.grc` file, and of the hierarchical blocks that it uses, into cuflow's.

use cuflow_core::Value;

use super::document::{Block, Connection, State};
use super::junctions::{End, Junctions};
use super::library::Library;
use super::ports::{Ports, end, pads};
use super::problems::{Noted, Problems};
use super::scope::{Outcome, Override, Params, Variables, is_variable};
use super::table::{self, Row};
use crate::LoadOptions;
use crate::expr::{self, Error, Object, Span};
use crate::quota::{check_blocks, check_connections, check_part};
use crate::source::{Fault, Place};

pub const MOST_PORTS: usize = 4096;

/// One block of the graph.
pub struct Made {
    pub name: String,
    pub type_name: String,
    pub params: Vec<(String, Value)>,
    pub place: Place,
}

/// A block's type and parameters.
pub type Link = (String, Vec<(String, Value)>);

pub struct Translator<'a> {
    pub options: &'a LoadOptions,
    pub library: &'a Library,
    pub problems: &'a Problems,
    pub made: Vec<Made>,
    pub warnings: Vec<String>,
    pub junctions: Junctions,
    /// The ids of the hierarchical blocks that are being entered.
    pub entered: Vec<&'a str>,
    pub usage: Usage,
}

/// What the files have come to so far.
#[derive(Default)]
pub struct Usage {
    /// A block that stands for several side by side counts as that many.
    blocks: usize,
    connections: usize,
    inner_bytes: usize,
    /// The first limit that was passed, which ends the translation.
    pub excess: Option<Fault>,
}

/// One use of one file.
pub struct Level<'a> {
    pub variables: Variables<'a>,
    /// What goes before the names of its blocks.
    pub prefix: String,
}

impl Level<'_> {
    /// The parameters of a block that has no row, and whether all of them have a value. `is_text`
    /// gives `None` for one that the block does not take, and one that starts with `_` is GRC's own.
    fn arguments<'b>(
        &self,
        block: &'b Block,
        is_text: impl Fn(&str) -> Option<bool>,
    ) -> (Vec<(&'b str, Object)>, Outcome<()>) {
        let (mut arguments, mut outcome) = (Vec::new(), Ok(()));
        let is_own = |name: &str| !name.starts_with('_') && !Row::default().knows(name);
        for (name, given) in block.params.iter().filter(|(name, _)| is_own(name)) {
            let value = match is_text(name) {
                Some(true) => self.variables.evaluate_text(&given.text),
                Some(false) => self.variables.evaluate(&given.text),
                None => Err(Some(Error::new(
                    format!("{} has no parameter `{name}`", block.id),
                    "open the flowgraph in GNU Radio Companion, and save it again",
                ))),
            };
            match value {
                Ok(value) => arguments.push((&**name, value)),
                Err(None) => outcome = Err(Noted),
                Err(Some(error)) => outcome = Err(self.variables.note(block, &given.span, error)),
            }
        }
        (arguments, outcome)
    }

    pub fn full_name(&self, block: &Block) -> String {
        format!("{}{}", self.prefix, block.name)
    }

    pub fn refuse(&self, block: &Block, message: impl Into<String>, help: &str) -> Noted {
        self.variables.note(block, &block.span, Error::new(message, help))
    }

    pub fn count(&self, block: &Block, value: &Object) -> Outcome<usize> {
        let count = value.as_whole().and_then(|count| usize::try_from(count).ok());
        count.filter(|count| *count <= MOST_PORTS).ok_or_else(|| {
            let message = format!("it cannot have {value} ports");
            self.refuse(block, message, &format!("give a whole number up to {MOST_PORTS}"))
        })
    }
}

impl<'a> Translator<'a> {
    /// Fails once any `check` of a limit has.
    fn hold(&mut self, level: &Level<'_>, span: &Span, check: expr::Result<()>) -> Outcome<()> {
        let Variables { document, account, .. } = level.variables;
        if let (None, Err(error)) = (&self.usage.excess, check.and(account.check())) {
            self.usage.excess = Some(document.source.fault(error.at(span)));
        }
        if self.usage.excess.is_some() { Err(Noted) } else { Ok(()) }
    }

    /// It fails only at a limit. Other problems are noted, and it goes on to find more.
    pub fn add_file(&mut self, level: &Level<'a>) -> Outcome<()> {
        let document = level.variables.document;
        let mut ports = pads(level);
        for block in document.blocks.iter().filter(|block| block.state != State::Disabled) {
            self.usage.blocks += 1;
            if !ports.contains_key(&*block.name) {
                let made = self.add_block(level, block).unwrap_or(Ports::None);
                ports.insert(&block.name, (block, made));
            }
            self.hold(level, &block.span, check_blocks(self.usage.blocks))?;
        }
        for Connection { from, to, span } in &document.connections {
            self.usage.connections += 1;
            self.hold(level, span, check_connections(self.usage.connections))?;
            let ends =
                [(from, "out"), (to, "in")].map(|((name, port), side)| match ports.get(&**name) {
                    Some((block, ports)) => Some(end(level, block, ports, port, side)),
                    None if document.block(name).is_some() => None,
                    None => {
                        let error = Error::new(
                            format!("there is no block named `{name}`"),
                            "remove the connection",
                        );
                        self.problems.note(&document.source, span, error);
                        None
                    }
                });
            if let [Some(from), Some(to)] = ends {
                self.junctions.connect(from, to, document.source.place(span.clone()));
            }
        }
        Ok(())
    }

    fn add_block(&mut self, level: &Level<'a>, block: &'a Block) -> Outcome<Ports> {
        if block.state == State::Bypassed {
            return Ok(Ports::Wire);
        }
        if let "virtual_sink" | "virtual_source" = &*block.id {
            return Ok(Ports::Junction(format!("{} {}", level.prefix, block.word("stream_id"))));
        }
        let row = table::row(&block.id);
        if let Some(ports) = self.add_replacement(level, block, row) {
            return ports;
        }
        if block.id == "epy_block" {
            return self.add_python(level, block);
        }
        let Some(row) = row else {
            return self.add_hier(level, block);
        };
        if let Some(advice) = &row.unsupported {
            return Err(level.refuse(block, format!("{} is not supported", block.id), advice));
        }
        let mut params = Params { variables: &level.variables, block, row, lane: 0 };
        if row.outside.is_none() {
            params.check_options();
        }
        if row.fans_out {
            return Ok(Ports::Junction(format!("{} tee", level.full_name(block))));
        }
        if is_variable(block) {
            return Ok(Ports::Chains(Vec::new(), Some(row)));
        }
        if let Some(ports) = self.add_absence(level, &params) {
            return ports;
        }
        let mut outcome = params.check_refusals();
        let lanes = match &row.lanes {
            Some(lanes) => level.count(block, &params.evaluate(lanes)?)?,
            None => 1,
        };
        self.usage.blocks += lanes.saturating_sub(1);
        self.hold(level, &block.span, check_blocks(self.usage.blocks))?;
        let mut ends = Vec::new();
        for lane in 0..lanes {
            params.lane = lane;
            let name = level.full_name(block)
                + &if lanes > 1 { format!("/{lane}") } else { String::new() };
            match links(&params) {
                Ok(links) => ends.extend(self.add_chain(level, block, &name, links)),
                Err(noted) => outcome = Err(noted),
            }
        }
        outcome?;
        let warning = |param| format!("`{}`: `{param}` is not applied", level.full_name(block));
        self.warnings.extend(params.unapplied()?.into_iter().map(warning));
        Ok(if ends.is_empty() && row.ports.is_empty() {
            Ports::Wire
        } else {
            Ports::Chains(ends, Some(row))
        })
    }

    /// Gives the names of its first and last block. The first that does real work gets `name`.
    pub fn add_chain(
        &mut self,
        level: &Level<'a>,
        block: &Block,
        name: &str,
        links: Vec<Link>,
    ) -> Option<(String, String)> {
        let place = level.variables.document.source.place(block.span.clone());
        let main = links.iter().position(|(kind, _)| kind != "reinterpret").unwrap_or(0);
        let mut names: Vec<String> = Vec::new();
        for (index, (type_name, params)) in links.into_iter().enumerate() {
            let mut own = if index == main { name.into() } else { format!("{name}/{type_name}") };
            if names.contains(&own) {
                own += &format!("_{index}");
            }
            if let Some(last) = names.last() {
                self.junctions.connect(
                    End::Port(last.clone()),
                    End::Port(own.clone()),
                    place.clone(),
                );
            }
            self.made.push(Made { name: own.clone(), type_name, params, place: place.clone() });
            names.push(own);
        }
        names.first().cloned().zip(names.pop())
    }

    fn add_python(&mut self, level: &Level<'a>, block: &'a Block) -> Outcome<Ports> {
        if !self.options.allow_python {
            let help = "if you trust the file, run it with the Python package's command and --allow-python";
            return Err(level.refuse(block, "it is an embedded Python block", help));
        }
        let (arguments, outcome) = level.arguments(block, |_| Some(false));
        outcome?;
        let code = block.param("_source_code").map_or("", |code| &code.text);
        let args = arguments.iter().map(|(name, value)| Ok((*name, level.variables.copy(value)?)));
        let args = Value::map(args.collect::<Outcome<Vec<_>>>()?);
        let params = [("embedded", code.into()), ("args", args), ("device", "cpu".into())];
        let link = ("python".into(), params.map(|(name, value)| (name.into(), value)).into());
        let name = level.full_name(block);
        self.add_chain(level, block, &name, vec![link]);
        Ok(Ports::Own)
    }

    fn add_hier(&mut self, level: &Level<'a>, block: &'a Block) -> Outcome<Ports> {
        let Some(document) = self.library.find(&block.id) else {
            let help = "`cuflow blocks --grc` lists the ids that are supported; the file of a \
                        hierarchical block must be in the flowgraph's folder, or in one within it";
            return Err(level.refuse(block, format!("{} is not supported", block.id), help));
        };
        if self.entered.contains(&&*block.id) {
            let message = format!("{} is within itself", block.id);
            return Err(level.refuse(block, message, "remove one of these uses"));
        }
        self.usage.inner_bytes += document.source.text.len();
        self.hold(level, &block.span, check_part(self.entered.len() + 1, self.usage.inner_bytes))?;
        let is_text = |name: &str| {
            let declared =
                document.block(name).filter(|inner| inner.id == "parameter" && is_variable(inner));
            declared.map(|inner| inner.word("type") == "str")
        };
        let (arguments, outcome) = level.arguments(block, is_text);
        let constant = |(name, value): (_, Object)| {
            (name, Box::new(move |_| Ok(value.clone())) as Override<'_>)
        };
        let overrides = arguments.into_iter().map(constant).collect();
        let variables = Variables::new(document, overrides, self.problems, level.variables.account);
        self.entered.push(&block.id);
        let added = self.add_file(&Level { variables, prefix: level.full_name(block) + "/" });
        self.entered.pop();
        added.and(outcome).map(|()| Ports::Hier)
    }
}

/// The links of a row's chain that apply.
pub fn links(params: &Params<'_, '_>) -> Outcome<Vec<Link>> {
    let (mut links, mut outcome) = (Vec::new(), Ok(()));
    for link in &params.row.chain {
        let applies = link.get("when").map_or(Ok(true), |condition| params.holds(condition));
        if !applies.inspect_err(|_| outcome = Err(Noted)).unwrap_or(false) {
            continue;
        }
        let mut values = Vec::new();
        for (key, text) in link.iter().filter(|(key, _)| !["type", "when"].contains(&key.as_str()))
        {
            match params.evaluate(text) {
                Ok(Object::None) => {}
                Ok(value) => values.push((key.clone(), params.variables.copy(&value)?)),
                Err(noted) => outcome = Err(noted),
            }
        }
        links.push((link["type"].clone(), values));
    }
    outcome.map(|()| links)
}
