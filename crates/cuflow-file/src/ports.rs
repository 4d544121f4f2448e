//! The ports that a subgraph declares.

use std::sync::Arc;

use toml::de::{DeTable, DeValue};

use crate::block::check_name;
use crate::document::wrong_type;
use crate::expr::{Error, Result};
use crate::quota::check_name_length;
use crate::source::{Place, Source};

/// Each top-level key that declares ports, and what they are. Stream ports come first.
pub(crate) const PORT_KEYS: [(&str, Side, Carries); 4] = [
    ("inputs", Side::Input, Carries::Stream),
    ("outputs", Side::Output, Carries::Stream),
    ("message_inputs", Side::Input, Carries::Messages),
    ("message_outputs", Side::Output, Carries::Messages),
];

const MAX_PORTS: usize = 1024;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Side {
    Input,
    Output,
}

impl Side {
    pub fn name(self) -> &'static str {
        match self {
            Self::Input => "input",
            Self::Output => "output",
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Carries {
    Stream,
    Messages,
}

pub(crate) struct Port {
    pub name: String,
    pub side: Side,
    pub carries: Carries,
    pub place: Place,
}

/// The ports that a file declares, with those of each kind in their order.
pub(crate) fn read_ports(root: &DeTable<'_>, source: &Arc<Source>) -> Result<Vec<Port>> {
    let mut ports: Vec<Port> = Vec::new();
    for (key, side, carries) in PORT_KEYS {
        let Some(list) = root.get(key) else {
            continue;
        };
        let help = format!("name each port, as in {key} = [\"a\", \"b\"]; they count from 0");
        let items = match list.get_ref() {
            DeValue::Array(items) => &items[..],
            _ => std::slice::from_ref(list),
        };
        for item in items {
            let Some(name) = item.get_ref().as_str() else {
                return Err(wrong_type(item, key, "names in quotes", &help));
            };
            let blocks = root.get("blocks").and_then(|blocks| blocks.get_ref().as_table());
            check_port(name, side, &ports, blocks).map_err(|error| error.at(&item.span()))?;
            ports.push(Port { name: name.into(), side, carries, place: source.place(item.span()) });
        }
    }
    Ok(ports)
}

fn check_port(name: &str, side: Side, others: &[Port], blocks: Option<&DeTable<'_>>) -> Result<()> {
    check_name_length(name)?;
    check_name(name, "port")?;
    let (message, help) = if name.parse::<usize>().is_ok() {
        let help = "give it a name such as `in0`; its place in the list is its number";
        (format!("`{name}` cannot be the name of a port"), help)
    } else if others.iter().any(|other| other.side == side && other.name == name) {
        (format!("two {}s are named `{name}`", side.name()), "rename one of them")
    } else if blocks.is_some_and(|blocks| blocks.contains_key(name)) {
        (format!("a port and a block are both named `{name}`"), "rename one of them")
    } else if others.len() == MAX_PORTS {
        (
            format!("this is over the limit of {MAX_PORTS} ports"),
            "carry channels as one shaped item",
        )
    } else {
        return Ok(());
    };
    Err(Error::new(message, help))
}
