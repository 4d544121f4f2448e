//! Flowgraph files, as their users meet them.

mod controls;
mod fuzz;
mod live;
mod planning;
mod reading;
mod subgraph_errors;
mod subgraphs;
mod support;
mod tables;
mod variants;
