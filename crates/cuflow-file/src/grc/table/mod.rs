//! The mapping from GRC's block ids to cuflow's blocks. `docs/contributing.md` describes a row.

#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, LazyLock};

use serde::Deserialize;

const FILES: &[&str] = &[
    include_str!("analog.toml"),
    include_str!("basic.toml"),
    include_str!("bits.toml"),
    include_str!("cuda.toml"),
    include_str!("digital.toml"),
    include_str!("filters.toml"),
    include_str!("math.toml"),
    include_str!("network.toml"),
    include_str!("plots.toml"),
    include_str!("radios.toml"),
    include_str!("streams.toml"),
    include_str!("variables.toml"),
];

/// What every block has, and what never changes a result.
const ALWAYS_IGNORED: [&str; 9] = [
    "affinity",
    "alias",
    "bus_structure_sink",
    "bus_structure_source",
    "comment",
    "gui_hint",
    "maxoutbuf",
    "minoutbuf",
    "output_multiple",
];

type Strings = BTreeMap<String, String>;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Row {
    also: Vec<String>,
    pub words: Strings,
    pub values: Strings,
    pub texts: Strings,
    /// Parameters that are read as `texts` are when `text_when` holds, and otherwise as `values`.
    pub typed: Strings,
    pub text_when: Option<String>,
    ignores: Vec<String>,
    pub renamed: Strings,
    /// Names for expressions that its others share.
    pub derived: Strings,
    pub refuses: Strings,
    /// For a parameter, the condition under which the user is told that it has no effect.
    pub warns: Strings,
    pub lanes: Option<String>,
    pub ports: Strings,
    /// Each link has a `type`, perhaps a `when`, and an expression for each parameter.
    pub chain: Vec<Strings>,
    /// Whether it is a wire from its one input to all its outputs.
    pub fans_out: bool,
    pub variable: Option<String>,
    /// For a variable with a control: its `kind`, `label`, `min`, `max`, `step`, `is_integer`,
    /// `choices` and their `labels`, as far as it has them.
    pub widget: Strings,
    /// What it talks to: "a radio", say. Where no `chain` serves, it must be replaced.
    pub outside: Option<String>,
    /// Its parameter that names a file to read, or to write.
    pub reads: Option<String>,
    pub writes: Option<String>,
    /// For a source or sink: its `dtype`, `vlen`, `rate` and `frequency`, as far as they are known.
    pub carries: Strings,
    /// Why it cannot be used, and what to do about that.
    pub unsupported: Option<String>,
}

impl Row {
    /// Whether it is a block that only shows things, so that any option is welcome.
    pub fn is_display(&self) -> bool {
        self.variable.is_none() && self.ignores == ["*"]
    }

    /// Its parameters of each sort, with their defaults.
    pub fn parameters(&self) -> [&Strings; 4] {
        [&self.words, &self.values, &self.texts, &self.typed]
    }

    pub fn knows(&self, param: &str) -> bool {
        let matches = |pattern: &String| match pattern.strip_suffix('*') {
            Some(start) => param.starts_with(start),
            None => pattern == param,
        };
        let mut tables = self.parameters().into_iter().chain([&self.renamed]);
        tables.any(|table| table.contains_key(param))
            || ALWAYS_IGNORED.contains(&param)
            || self.ignores.iter().any(matches)
    }
}

static ROWS: LazyLock<HashMap<String, Arc<Row>>> = LazyLock::new(|| {
    let mut rows = HashMap::new();
    for file in FILES {
        let file: BTreeMap<String, Row> = toml::from_str(file).expect("the table is tested");
        for (id, row) in file.into_iter().map(|(id, row)| (id, Arc::new(row))) {
            for id in row.also.iter().chain([&id]) {
                assert!(rows.insert(id.clone(), row.clone()).is_none(), "`{id}` has two rows");
            }
        }
    }
    rows
});

pub fn row(id: &str) -> Option<&'static Row> {
    ROWS.get(id).map(|row| &**row)
}

/// The ids of GNU Radio Companion's blocks that can run as they are, in order.
pub fn supported_ids() -> Vec<&'static str> {
    let runs =
        |row: &Row| row.unsupported.is_none() && (row.outside.is_none() || !row.chain.is_empty());
    let mut ids: Vec<&str> =
        ROWS.iter().filter(|(_, row)| runs(row)).map(|(id, _)| &**id).collect();
    ids.sort_unstable();
    ids
}
