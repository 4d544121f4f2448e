//! Reads a flowgraph file and the subgraphs that it uses, and flattens them into one graph.

use std::sync::Arc;

use toml::de::DeTable;

use crate::block::{Block, Inherited, Table};
use crate::connect::read_arrows;
use crate::document::{Item, check_keys, check_misplaced, check_version, device_name, table};
use crate::expr::{self, Budget, Error};
use crate::ports::{Carries, PORT_KEYS, Port, Side, read_ports};
use crate::quota::{check_blocks, check_part};
use crate::read::read_source;
use crate::setting::Setting;
use crate::source::{Fault, Place, Source, Use};
use crate::syntax::parse_toml;
use crate::vars::{Arguments, Shaping, Vars};
use crate::wiring::{Route, Wiring};

/// A flowgraph with its subgraphs put in place.
pub(crate) struct Flat {
    pub device: Option<String>,
    /// Where errors of the graph as a whole point.
    pub anchor: Place,
    pub blocks: Vec<Block>,
    pub routes: Vec<Route>,
    /// Those of the flowgraph, and of each use of a subgraph.
    pub vars: Vec<Arc<Vars>>,
}

pub(crate) fn flatten(source: &Arc<Source>, options: &[(String, String)]) -> Result<Flat, Fault> {
    let file = File::parse(source).map_err(|error| source.fault(error))?;
    if let Some(port) = file.ports.first() {
        let name = source.path.file_name().unwrap_or_default().display();
        let message = format!("{name} has ports, so it is a subgraph, and cannot run by itself");
        let help = format!("use it as a block in another flowgraph, with type = \"{name}\"");
        return Err(port.place.fault(Error::new(message, help)));
    }
    let mut loader = Loader {
        budget: Budget::new(),
        blocks: Vec::new(),
        wiring: Wiring::default(),
        vars: Vec::new(),
        tables: 0,
        inner_bytes: 0,
    };
    let device = loader.add_file(&file, Arguments::Options(options), &[])?;
    let Loader { blocks, wiring, vars, .. } = loader;
    let routes = wiring.routes()?;
    for vars in &vars {
        if let Some(used) = &vars.source.used
            && let Some(feeder) = wiring.feeder(&used.block)?
        {
            vars.feeder.get_or_init(|| feeder.into());
        }
    }
    Ok(Flat { device, anchor: file.key("connect"), blocks, routes, vars })
}

/// One file, whose top level has been checked.
struct File<'a> {
    source: &'a Arc<Source>,
    root: DeTable<'a>,
    ports: Vec<Port>,
}

impl<'a> File<'a> {
    fn parse(source: &'a Arc<Source>) -> expr::Result<Self> {
        let root = parse_toml(&source.text)?;
        // First, since a newer version may have keys that this one does not know.
        root.get("version").map_or(Ok(()), check_version)?;
        let mut known = vec!["version", "device", "connect", "vars", "blocks"];
        known.extend(PORT_KEYS.map(|(key, ..)| key));
        check_keys(&root, &known, "at the top of the file")?;
        check_misplaced(&root)?;
        Ok(Self { source, ports: read_ports(&root, source)?, root })
    }

    fn key(&self, name: &str) -> Place {
        self.source.place(self.root.get_key_value(name).map_or(0..0, |(key, _)| key.span()))
    }

    fn section(&self, name: &str, help: &str) -> Result<Option<&DeTable<'a>>, Fault> {
        let section = self.root.get(name).map(|item| table(item, name, help));
        section.transpose().map_err(|error| self.source.fault(error))
    }
}

struct Loader {
    budget: Budget,
    blocks: Vec<Block>,
    wiring: Wiring,
    vars: Vec<Arc<Vars>>,
    /// The blocks so far, and the uses of subgraphs.
    tables: usize,
    inner_bytes: usize,
}

impl Loader {
    /// Adds the blocks and connections of a file, and gives the device that it asks for.
    fn add_file(
        &mut self,
        file: &File<'_>,
        arguments: Arguments<'_>,
        inherited: &[Inherited],
    ) -> Result<Option<String>, Fault> {
        let (source, empty) = (file.source, &DeTable::new());
        let here = |error| source.fault(error);
        let table = file.section("vars", "start the variables with the header [vars]")?;
        let (table, header) = (table.unwrap_or(empty), file.key("vars").span);
        let vars = Arc::new(Vars::new(source, table, header, arguments, &mut self.budget)?);
        self.vars.push(vars.clone());
        let device = file.root.get("device").map(|item| self.read_device(item, &vars));
        let device = device.transpose().map_err(here)?;

        let blocks =
            file.section("blocks", "start each block with a header such as [blocks.name]")?;
        let blocks = blocks.unwrap_or(empty);
        if blocks.is_empty() && !(source.used.is_some() && file.root.contains_key("connect")) {
            let help = "add each block as a [blocks.name] table with a `type`, and join them with `connect`";
            return Err(file.key("blocks").fault(Error::new("this flowgraph has no blocks", help)));
        }
        for (key, item) in blocks {
            let table = Table::new(key, item, &vars, &mut self.budget).map_err(here)?;
            self.tables += 1;
            check_blocks(self.tables).map_err(|error| table.header.fault(error))?;
            if table.is_subgraph() {
                self.add_subgraph(table, &vars, inherited.to_vec())?;
            } else {
                self.wiring.add_block(&table.name);
                self.blocks.push(Block::new(table, &vars, inherited));
            }
        }
        if let Some(connect) = file.root.get("connect") {
            let scope = Shaping::new(&vars, "`connect`");
            for arrow in
                read_arrows(connect, &source.text, &scope, &mut self.budget).map_err(here)?
            {
                self.wiring.connect(source, arrow)?;
            }
        }
        Ok(device)
    }

    fn add_subgraph(
        &mut self,
        mut table: Table,
        outer: &Arc<Vars>,
        mut inherited: Vec<Inherited>,
    ) -> Result<(), Fault> {
        let handed = table.hand_down(&mut inherited, outer, &mut self.budget);
        handed.map_err(|error| outer.source.fault(error))?;
        let path = outer.source.folder().join(&table.type_name);
        let used = Use { block: table.name.clone(), place: table.type_place.clone() };
        let source = read_source(&path, Some(used))?;
        self.inner_bytes += source.text.len();
        self.check_use(&source).map_err(|error| table.type_place.fault(error))?;

        let mut file = File::parse(&source).map_err(|error| source.fault(error))?;
        let is_input = |port: &Port| (port.side, port.carries) == (Side::Input, Carries::Stream);
        let has_input = file.ports.iter().any(is_input);
        self.wiring.add_subgraph(&table.name, &table.header, std::mem::take(&mut file.ports));
        let arguments = Arguments::Keys { keys: table.keys, outer: outer.clone(), has_input };
        match self.add_file(&file, arguments, &inherited)?.as_deref() {
            None | Some("auto") => Ok(()),
            Some(_) => Err(file.key("device").fault(Error::new(
                "a subgraph cannot choose the run's device",
                "give `device` to the block that uses it, or to the blocks within it",
            ))),
        }
    }

    fn check_use(&self, source: &Source) -> expr::Result<()> {
        let identity = source.path.canonicalize().ok();
        let is_same =
            |outer: &Source| identity.is_some() && outer.path.canonicalize().ok() == identity;
        if source.uses().any(|used| is_same(&used.place.source)) {
            let message = format!("{} uses itself", source.path.display());
            return Err(Error::new(message, "remove one of these uses"));
        }
        check_part(source.uses().count(), self.inner_bytes)
    }

    fn read_device(&mut self, item: &Item<'_>, vars: &Vars) -> expr::Result<String> {
        let (setting, scope) =
            (Setting::new(item, &vars.source.text)?, Shaping::new(vars, "`device`"));
        let text = setting.text("device", "\"cuda:0\"", &scope, &mut self.budget)?;
        device_name(&text).ok_or_else(|| {
            let help = "choose from auto, cpu, cuda and cuda:N, where N counts the cards from 0";
            Error::new(format!("unknown device `{text}`"), help).at(&item.span())
        })
    }
}
