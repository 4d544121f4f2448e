//! The `connect` list: chains of ports joined by `->`.

use toml::de::DeValue;

use crate::document::Item;
use crate::expr::{Budget, Error, Result, Span};
use crate::quota::check_connections;
use crate::setting::Setting;
use crate::vars::Shaping;

const ARROW: &str = "->";
const EXAMPLE: &str = r#"["source -> filter -> sink", "filter -> sum:1"]"#;

/// One `->`, as its file writes it.
pub(crate) struct Arrow {
    pub from: String,
    pub to: String,
    pub span: Span,
}

pub(crate) fn read_arrows(
    connect: &Item<'_>,
    source: &str,
    scope: &Shaping<'_>,
    budget: &mut Budget,
) -> Result<Vec<Arrow>> {
    let chains = match connect.get_ref() {
        DeValue::Array(chains) => &chains[..],
        _ => std::slice::from_ref(connect),
    };
    let mut arrows = Vec::new();
    for item in chains {
        let setting = Setting::new(item, source)?;
        let chain = setting.text("connect", EXAMPLE, scope, budget)?;
        let count = arrows.len() + chain.matches(ARROW).count();
        check_connections(count).map_err(|error| error.at(&item.span()))?;
        let is_as_written = setting.is_string(&chain);
        let locate = |part: Span| {
            if is_as_written { setting.locate(&part) } else { item.span() }
        };
        let ports = split(&chain).map_err(|(message, part)| {
            Error::new(message, format!("write it as in connect = {EXAMPLE}")).at(&locate(part))
        })?;
        arrows.extend(ports.iter().zip(&ports[1..]).map(|(from, to)| Arrow {
            from: chain[from.clone()].into(),
            to: chain[to.clone()].into(),
            span: locate(from.start..to.end),
        }));
    }
    Ok(arrows)
}

/// The span of each of a chain's two or more ports, or what is wrong and where.
fn split(chain: &str) -> std::result::Result<Vec<Span>, (String, Span)> {
    if !chain.contains(ARROW) {
        return Err((format!("this chain has no `{ARROW}`"), 0..chain.len()));
    }
    let mut ports = Vec::new();
    let mut position = 0;
    for piece in chain.split(ARROW) {
        let port = piece.trim();
        let start = position + piece.len() - piece.trim_start().len();
        let span = start..start + port.len();
        if port.is_empty() {
            return Err((format!("`{ARROW}` needs a block on each side"), span));
        }
        if port.contains(char::is_whitespace) {
            return Err((format!("`{port}` is not one block or `block:port`"), span));
        }
        ports.push(span);
        position += piece.len() + ARROW.len();
    }
    Ok(ports)
}
