//! A whole flowgraph file.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use cuflow_core::{Graph, GraphError, ParamContext, Site, Tuning, Value};

use crate::controls::Knob;
use crate::expr::Error;
use crate::grc::{GrcFile, is_grc};
use crate::load::{Flat, flatten};
use crate::parameter::Parameter;
use crate::read::{check_file_size, read_source};
use crate::setting::Entry;
use crate::source::{Fault, Place, Source};
use crate::vars::check_set;
use crate::{Diagnostic, LoadOptions};

/// A flowgraph file, in TOML or from GNU Radio Companion, read into a [`Graph`].
///
/// Reading checks the file's form, evaluates its variables and puts its subgraphs in place. Block
/// types, parameters and connections are checked when the graph is planned;
/// [`explain`](Self::explain) shows those errors against the file.
pub struct Flowfile {
    graph: Graph,
    format: Format,
}

enum Format {
    Toml(Flat),
    Grc(Arc<GrcFile>),
}

impl Flowfile {
    /// Reads a file. Each override is the name and the text of one `--set NAME=VALUE`.
    pub fn load(path: &Path, overrides: &[(String, String)]) -> Result<Self, Diagnostic> {
        Self::load_with(path, &LoadOptions { overrides: overrides.into(), ..Default::default() })
    }

    /// As [`load`](Self::load), with more to say.
    pub fn load_with(path: &Path, options: &LoadOptions) -> Result<Self, Diagnostic> {
        let file = read_source(path, None).and_then(|source| Self::build(&source, options));
        file.map_err(|fault| Diagnostic::new(&fault))
    }

    /// Reads a file's text, as [`load`](Self::load) does. `name` is its path: errors give it, and
    /// subgraphs and code are found beside it.
    pub fn parse(
        name: &str,
        text: &str,
        overrides: &[(String, String)],
    ) -> Result<Self, Diagnostic> {
        let options = LoadOptions { overrides: overrides.into(), ..Default::default() };
        let file = check_file_size(name, text.len())
            .map_err(Fault::nowhere)
            .and_then(|()| Self::build(&Source::new(Path::new(name), text, None), &options));
        file.map_err(|fault| Diagnostic::new(&fault))
    }

    /// The blocks and connections, ready to be planned.
    pub fn graph(&self) -> &Graph {
        &self.graph
    }

    /// The device that the file asks for: `auto`, `cpu`, `cuda` or `cuda:N`.
    pub fn device(&self) -> Option<&str> {
        self.flat()?.device.as_deref()
    }

    /// A closure for [`BlockSpec::set_with`](cuflow_core::BlockSpec::set_with), which gives the
    /// parameter `name` what the string `text` would in a file. It may use the variables of a
    /// TOML `file`.
    pub fn expression(
        file: Option<&Self>,
        name: &str,
        text: &str,
    ) -> impl Fn(&ParamContext<'_>) -> anyhow::Result<Value> + Send + Sync + use<> {
        let vars = file.and_then(Self::flat).map_or_else(Arc::default, |flat| flat.vars[0].clone());
        let param = Parameter::new(Entry::of_string(name, text), &vars);
        move |context| Ok(param.value(context)?)
    }

    /// Shows an error from planning [`graph`](Self::graph) at its place in the file.
    pub fn explain(&self, error: &GraphError) -> Diagnostic {
        let places = match &self.format {
            Format::Toml(flat) => flat.places(&error.site),
            Format::Grc(file) => Vec::from_iter(file.place(&error.site)),
        };
        let help = "`cuflow blocks TYPE` describes a block's ports and parameters";
        let help = error.help.as_deref().unwrap_or(help).into();
        Diagnostic::new(&Fault { message: error.message.clone(), help, places })
    }

    /// The names that a run knows its variables by.
    pub(crate) fn variable_names(&self) -> Vec<String> {
        match &self.format {
            Format::Toml(flat) => flat.vars.iter().flat_map(|vars| vars.names_in_run()).collect(),
            Format::Grc(file) => file.variable_names().map(String::from).collect(),
        }
    }

    /// The variables that its author means to be adjusted or read, as they now are.
    pub(crate) fn knobs(&self, tuning: &Tuning) -> Vec<Knob> {
        match &self.format {
            Format::Toml(flat) => flat.vars.iter().flat_map(|vars| vars.knobs(tuning)).collect(),
            Format::Grc(file) => file.knobs(&tuning.variables),
        }
    }

    fn flat(&self) -> Option<&Flat> {
        if let Format::Toml(flat) = &self.format { Some(flat) } else { None }
    }

    fn build(source: &Arc<Source>, options: &LoadOptions) -> Result<Self, Fault> {
        if is_grc(&source.path) {
            let file = GrcFile::read(source, options)?;
            let mut graph = file.graph();
            graph.read_from(source.path.clone());
            return Ok(Self { graph, format: Format::Grc(file) });
        }
        let flat = flatten(source, &options.overrides)?;
        Ok(Self { graph: flat.graph(options)?, format: Format::Toml(flat) })
    }
}

impl Flat {
    fn graph(&self, options: &LoadOptions) -> Result<Graph, Fault> {
        let names: Vec<&str> = self.blocks.iter().map(|block| &*block.name).collect();
        options.check_replaced(&names).map_err(Fault::nowhere)?;
        let mut graph = Graph::new();
        for block in &self.blocks {
            let source = &block.header.source;
            for source in source.uses().map(|used| &used.place.source).chain([source]) {
                graph.read_from(source.path.clone());
            }
            let Some(path) = options.replacement(&block.name) else {
                block.add_to(&mut graph);
                continue;
            };
            let is_it = |port: &str| port.split(':').next() == Some(&*block.name);
            let is_fed = self.routes.iter().any(|route| is_it(&route.to));
            if is_fed && self.routes.iter().any(|route| is_it(&route.from)) {
                let message = format!("`{}` cannot be replaced by a recording", block.name);
                let help = "only a source or a sink of samples can be replaced";
                return Err(block.header.fault(Error::new(message, help)));
            }
            let type_name = if is_fed { "file_sink" } else { "file_source" };
            graph.add(&block.name, type_name).set("path", &*path.to_string_lossy());
        }
        for route in &self.routes {
            graph.connect(&route.from, &route.to);
        }
        let files = self.vars.clone();
        graph.variables(move |sets| Ok(check_set(&files, sets)?));
        Ok(graph)
    }

    fn places(&self, site: &Site) -> Vec<Place> {
        let block = |name: &str| self.blocks.iter().find(|block| block.name == name);
        let places = match site {
            Site::Block(name) => block(name).map(|block| vec![block.header.clone()]),
            Site::BlockType(name) => block(name).map(|block| vec![block.type_place.clone()]),
            Site::Param(name, param) => block(name).map(|block| block.param_places(param)),
            Site::Connection(index) => self.routes.get(*index).map(|route| route.places.clone()),
            _ => None,
        };
        places.unwrap_or_else(|| vec![self.anchor.clone()])
    }
}

impl fmt::Debug for Flowfile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let source = match &self.format {
            Format::Toml(flat) => &flat.anchor.source,
            Format::Grc(file) => file.source(),
        };
        f.debug_struct("Flowfile").field("path", &source.path).finish_non_exhaustive()
    }
}
