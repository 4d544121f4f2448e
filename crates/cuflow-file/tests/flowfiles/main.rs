//! Flowgraph files, as their users meet them.

mod controls;
mod live;
mod planning;
mod reading;
mod subgraph_errors;
mod subgraphs;
mod support;
mod tables;
