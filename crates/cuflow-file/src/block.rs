//! A `[blocks.NAME]` table.

use std::path::Path;
use std::sync::Arc;

use cuflow_core::{Graph, Value};

use crate::document::{Item, Key, table};
use crate::expr::{Budget, Error, Result};
use crate::parameter::Parameter;
use crate::quota::MAX_NAME_BYTES;
use crate::setting::{Entry, Reading, Setting};
use crate::source::Place;
use crate::vars::{Shaping, Vars};

/// The table as it is written. It stands for a block, or for a subgraph.
pub(crate) struct Table {
    /// The name in the whole graph.
    pub name: String,
    pub header: Place,
    pub type_name: String,
    pub type_place: Place,
    pub keys: Vec<Entry>,
}

impl Table {
    pub fn new(key: &Key<'_>, item: &Item<'_>, vars: &Vars, budget: &mut Budget) -> Result<Self> {
        let (name, header, source) = (key.get_ref().as_ref(), key.span(), &vars.source);
        let help = "start each block with a header such as [blocks.name], then give its `type`";
        let entries = table(item, name, help)?;
        check_name(name, "block").map_err(|error| error.at(&header))?;
        let Some(type_item) = entries.get("type") else {
            let help = "add one, as in type = \"fir_filter\"; `cuflow blocks` lists them";
            return Err(Error::new(format!("the block `{name}` has no `type`"), help).at(&header));
        };
        let name = source.full_name(name);
        let scope = Shaping::new(vars, format!("the `type` of `{name}`"));
        let type_name = Setting::new(type_item, &source.text)?.text(
            "type",
            "\"fir_filter\"",
            &scope,
            budget,
        )?;
        if type_name.eq_ignore_ascii_case("subgraph") {
            let help = "give the subgraph's file as the type, as in type = \"receiver.toml\"";
            return Err(Error::new("`subgraph` is not a type", help).at(&type_item.span()));
        }
        let keys = entries.iter().filter(|(key, _)| key.get_ref() != "type");
        Ok(Self {
            name,
            header: source.place(header),
            type_name,
            type_place: source.place(type_item.span()),
            keys: keys
                .map(|(key, item)| Entry::new(key, item, &source.text))
                .collect::<Result<_>>()?,
        })
    }

    pub fn is_subgraph(&self) -> bool {
        Path::new(&self.type_name).extension().is_some_and(|end| end.eq_ignore_ascii_case("toml"))
    }

    /// Takes out a subgraph's `device` and `priority`, and puts them in place of those in `handed`.
    pub fn hand_down(
        &mut self,
        handed: &mut Vec<Inherited>,
        vars: &Vars,
        budget: &mut Budget,
    ) -> Result<()> {
        for (name, reading) in [("device", Reading::Text), ("priority", Reading::Expression)] {
            let Some(index) = self.keys.iter().position(|key| key.name == name) else {
                continue;
            };
            let key = self.keys.remove(index);
            let scope = Shaping::new(vars, format!("the `{name}` of `{}`", self.name));
            let value = key.setting.evaluate(reading, &scope, budget)?;
            // Each block within gets a copy.
            if value.size() > MAX_NAME_BYTES {
                let message = format!("`{name}` cannot be {}", value.describe());
                return Err(Error::new(message, "give one word or number").at(&key.span));
            }
            handed.retain(|outer| outer.name != name);
            handed.push(Inherited {
                name,
                value: value.to_value(),
                place: vars.source.place(key.span),
            });
        }
        Ok(())
    }
}

/// Refuses a name for a `thing` that `connect` could not use.
pub(crate) fn check_name(name: &str, thing: &str) -> Result<()> {
    if name.is_empty()
        || name.contains("->")
        || name.contains(|c: char| c == ':' || c == '/' || c.is_whitespace())
    {
        let help = "`connect` must be able to name it, so leave out spaces, `:`, `/` and `->`";
        return Err(Error::new(format!("`{name}` cannot be the name of a {thing}"), help));
    }
    Ok(())
}

/// A subgraph's `device` or `priority`, which goes to each block in it that has none of its own.
#[derive(Clone)]
pub(crate) struct Inherited {
    name: &'static str,
    value: Value,
    place: Place,
}

/// A block of the flattened graph.
pub(crate) struct Block {
    pub name: String,
    pub header: Place,
    pub type_place: Place,
    type_name: String,
    params: Vec<Arc<Parameter>>,
    inherited: Vec<Inherited>,
}

impl Block {
    pub fn new(table: Table, vars: &Arc<Vars>, handed: &[Inherited]) -> Self {
        let Table { name, header, type_name, type_place, keys } = table;
        let mut inherited = handed.to_vec();
        inherited.retain(|outer| keys.iter().all(|key| key.name != outer.name));
        let params = keys.into_iter().map(|key| Arc::new(Parameter::new(key, vars))).collect();
        Self { name, header, type_place, type_name, params, inherited }
    }

    pub fn add_to(&self, graph: &mut Graph) {
        let spec = graph.add(&self.name, &self.type_name);
        spec.code_folder(self.header.source.folder());
        for Inherited { name, value, .. } in &self.inherited {
            spec.set(name, value.clone());
        }
        for param in &self.params {
            for (_, feeder) in param.feeders() {
                spec.observe(feeder);
            }
            let evaluated = param.clone();
            spec.set_with(param.name(), move |context| Ok(evaluated.value(context)?));
        }
    }

    /// The place of a parameter's error, or the header if the parameter was left out. An entry of
    /// a table is named as in `params.k`.
    pub fn param_places(&self, path: &str) -> Vec<Place> {
        let own = self.params.iter().find_map(|param| match path.strip_prefix(param.name())? {
            "" => Some(param.places("")),
            rest => Some(param.places(rest.strip_prefix('.')?)),
        });
        own.unwrap_or_else(|| {
            let inherited = self.inherited.iter().find(|outer| outer.name == path);
            vec![inherited.map_or(&self.header, |outer| &outer.place).clone()]
        })
    }
}
