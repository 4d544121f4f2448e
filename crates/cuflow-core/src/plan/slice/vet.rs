//! Refuses to slice a graph unless that is known to change nothing.

use crate::block::{Body, Rate, Reach};
use crate::graph::Expansion;
use crate::plan::Node;
use crate::problem::{GraphError, Site};

const SPLIT: &str = "run the recording whole, or slice only the blocks before it, into a file";

pub fn refusal(block: &str, reason: &str, help: &str) -> GraphError {
    let message = format!("block `{block}` cannot run in time slices: {reason}");
    GraphError::new(Site::Block(block.into()), message, help)
}

pub fn vet(expansion: &Expansion) -> Result<(), GraphError> {
    if let Some((from, to)) = expansion.routes.first().map(|route| &route.names) {
        let block = from.rsplit_once(':').map_or(&**from, |(block, _)| block);
        let reason = format!("its messages to `{to}` have no fixed place in the stream");
        return Err(refusal(block, &reason, SPLIT));
    }
    for (index, node) in expansion.nodes.iter().enumerate() {
        let fault = if expansion.is_in_sink(index) { in_join(node) } else { in_slice(node) };
        if let Some((reason, help)) = fault {
            return Err(refusal(&node.block, reason, help));
        }
    }
    if expansion.sinks.is_empty() {
        let message = "the flowgraph keeps nothing, so its slices would have nothing to join";
        return Err(GraphError::new(Site::Graph, message, "add a file_sink"));
    }
    Ok(())
}

/// A sink sees its whole input in the join, so it may remember what it likes.
fn in_join(Node { stage, .. }: &Node) -> Option<(&'static str, &'static str)> {
    if stage.rate == Rate::LOSSY {
        return Some(("what it drops depends on timing", "remove its `on_full`"));
    }
    let fault = ("it hands its items to a running program", "write them with a file_sink");
    stage.exchange.as_ref().map(|_| fault)
}

fn in_slice(node: &Node) -> Option<(&'static str, &'static str)> {
    let Node { stage, inputs, .. } = node;
    let reason = match (stage.reach, &stage.body) {
        (Reach::Discards, _) => return None,
        _ if stage.outputs.is_empty() => "what it does is not in any stream",
        (Reach::Steady { .. }, _) | (_, Body::Pointwise(_)) => return None,
        (Reach::History, _) if !stage.rate.variable => return None,
        _ if inputs.is_empty() => {
            let reason = "it cannot start in the middle of its stream";
            return Some((reason, "record it first, and read that file with a file_source"));
        }
        _ if stage.rate.variable => "its rate may vary, and its memory has no known bound",
        (_, Body::Template(template)) if template.is_serial() => {
            "its memory is unbounded: each output depends on all the input before it"
        }
        _ => "it may keep state from item to item, and its memory has no known bound",
    };
    Some((reason, SPLIT))
}
