//! Reads the files of GNU Radio Companion. No code in them is run.
//!
//! A file is translated into plain blocks and values. When a variable is set, it is translated again.

mod document;
mod endpoints;
mod junctions;
mod library;
mod ports;
mod problems;
mod scope;
mod table;
mod translate;
mod widgets;
mod yaml;

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, Mutex};

use cuflow_core::{Graph, Problem, Site, Value, lock, suggest};

use crate::LoadOptions;
use crate::controls::Knob;
use crate::expr::{Account, Budget, Error, Object};
use crate::source::{Fault, Place, Source};
use crate::vars::{conform, interpret};
use document::Document;
use junctions::Junctions;
use library::Library;
use problems::Problems;
use scope::{Override, Variables, is_variable};
pub use table::supported_ids;
use translate::{Level, Made, Translator, Usage};

type Sets = [(String, Value)];

pub(crate) fn is_grc(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("grc"))
}

struct Translation {
    blocks: Vec<Made>,
    routes: Vec<(String, String, Place)>,
    warnings: Vec<String>,
}

impl Translation {
    fn has_form_of(&self, other: &Self) -> bool {
        fn form(made: &Made) -> (&str, &str, Vec<&String>) {
            (&made.name, &made.type_name, made.params.iter().map(|(name, _)| name).collect())
        }
        self.blocks.iter().map(form).eq(other.blocks.iter().map(form))
            && self
                .routes
                .iter()
                .map(|r| (&r.0, &r.1))
                .eq(other.routes.iter().map(|r| (&r.0, &r.1)))
    }
}

struct Reader {
    document: Document,
    library: Library,
    options: LoadOptions,
}

pub(crate) struct GrcFile {
    reader: Reader,
    first: Arc<Translation>,
    latest: Mutex<Answer>,
}

/// Some variables that were set, and what the file then came to.
type Answer = (Vec<(String, Value)>, Arc<Translation>);

impl Reader {
    fn variable_names(&self) -> impl Iterator<Item = &str> {
        self.document.blocks.iter().filter(|block| is_variable(block)).map(|block| &*block.name)
    }

    fn overrides<'a>(&'a self, sets: &'a Sets) -> Result<HashMap<&'a str, Override<'a>>, Error> {
        let from_text = |text: &'a str| -> Override<'a> {
            Box::new(move |own| interpret(text, &own, &mut Budget::new()))
        };
        let options = self.options.overrides.iter().map(|(name, text)| (&**name, from_text(text)));
        let live = sets.iter().map(|(name, value)| match value {
            Value::Text(text) => (&**name, from_text(text)),
            _ => (
                &**name,
                Box::new(move |own| conform(Object::from_value(value)?, &own, &mut Budget::new()))
                    as _,
            ),
        });
        let overrides: HashMap<_, _> = options.chain(live).collect();
        let names = || self.variable_names();
        match overrides.keys().find(|name| names().all(|known| known != **name)) {
            Some(name) => Err(Error::new(
                format!("there is no variable `{name}` to set"),
                suggest(name, names()),
            )),
            None => Ok(overrides),
        }
    }

    fn translate(&self, sets: &Sets) -> Result<Translation, Fault> {
        let (problems, account) = (Problems::default(), Account::default());
        let overrides = self.overrides(sets).map_err(Fault::nowhere)?;
        let set: Vec<&str> = overrides.keys().copied().collect();
        let variables = Variables::new(&self.document, overrides, &problems, &account);
        // A bad value is an error even where no block uses it.
        set.into_iter().for_each(|name| variables.resolve(name));
        let mut translator = Translator {
            options: &self.options,
            library: &self.library,
            problems: &problems,
            made: Vec::new(),
            warnings: Vec::new(),
            junctions: Junctions::default(),
            entered: Vec::new(),
            usage: Usage::default(),
        };
        _ = translator.add_file(&Level { variables, prefix: String::new() });
        translator.usage.excess.map_or(Ok(()), Err)?;
        let translation = Translation {
            routes: translator.junctions.resolve()?,
            blocks: translator.made,
            warnings: translator.warnings,
        };
        let names = || translation.blocks.iter().map(|made| &*made.name);
        let enabled = self.document.blocks.iter().filter(|b| b.state == document::State::Enabled);
        let known: Vec<&str> = enabled.map(|block| &*block.name).chain(names()).collect();
        self.options.check_replaced(&known).map_err(Fault::nowhere)?;
        problems.check(&self.document.source).map(|()| translation)
    }
}

impl GrcFile {
    pub fn read(source: &Arc<Source>, options: &LoadOptions) -> Result<Arc<Self>, Fault> {
        let document = Document::parse(source)?;
        if let Some(id) = &document.hier_id {
            let message = format!(
                "{} defines a hierarchical block, and cannot run by itself",
                source.path.display()
            );
            return Err(Fault::nowhere(Error::new(
                message,
                format!("run a flowgraph that uses `{id}`"),
            )));
        }
        let reader =
            Reader { document, library: Library::new(source.folder()), options: options.clone() };
        let first = Arc::new(reader.translate(&[])?);
        first.warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
        Ok(Arc::new(Self { reader, latest: Mutex::new((Vec::new(), first.clone())), first }))
    }

    fn translation(&self, sets: &Sets) -> Result<Arc<Translation>, Problem> {
        if sets.is_empty() {
            return Ok(self.first.clone());
        }
        let mut latest = lock(&self.latest);
        if latest.0 != sets {
            let translation = self.reader.translate(sets)?;
            if !translation.has_form_of(&self.first) {
                let problem =
                    Problem::new("this would change which blocks there are, which a run cannot");
                return Err(problem.help("stop the flowgraph, and start it with the new value"));
            }
            *latest = (sets.to_vec(), Arc::new(translation));
        }
        Ok(latest.1.clone())
    }

    pub fn graph(self: &Arc<Self>) -> Graph {
        let mut graph = Graph::new();
        for (index, Made { name, type_name, params, .. }) in self.first.blocks.iter().enumerate() {
            let block = match endpoints::private_type(type_name) {
                Some(block_type) => graph.add_typed(name, block_type),
                None => graph.add(name, type_name),
            };
            for (position, (param, _)) in params.iter().enumerate() {
                let file = self.clone();
                block.set_with(param, move |context| {
                    Ok(file.translation(context.variables)?.blocks[index].params[position]
                        .1
                        .clone())
                });
            }
        }
        for (from, to, _) in &self.first.routes {
            graph.connect(from, to);
        }
        let file = self.clone();
        graph.lenient().variables(move |sets| Ok(file.translation(sets).map(drop)?));
        graph
    }

    pub fn variable_names(&self) -> impl Iterator<Item = &str> {
        self.reader.variable_names()
    }

    pub fn knobs(&self, sets: &Sets) -> Vec<Knob> {
        // What cannot be evaluated is left out, and is no fault of the run's.
        let (unheard, account) = (Problems::default(), Account::default());
        let overrides = self.reader.overrides(sets).unwrap_or_default();
        widgets::knobs(&Variables::new(&self.reader.document, overrides, &unheard, &account))
    }

    pub fn source(&self) -> &Arc<Source> {
        &self.reader.document.source
    }

    pub fn place(&self, site: &Site) -> Option<Place> {
        let Translation { blocks, routes, .. } = &*self.first;
        match site {
            Site::Block(name) | Site::BlockType(name) | Site::Param(name, _) => {
                blocks.iter().find(|made| made.name == *name).map(|made| made.place.clone())
            }
            Site::Connection(index) => routes.get(*index).map(|route| route.2.clone()),
            _ => None,
        }
    }
}
