//! Follows connections through what is only wire: virtual, bypassed and pad blocks.

use std::collections::{HashMap, HashSet};

use crate::quota::check_connections;
use crate::source::{Fault, Place};

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum End {
    /// A `block:port` of the graph.
    Port(String),
    /// Whatever goes in comes out, to every connection from the junction of this name.
    Junction(String),
    /// It carries nothing, or its block has been reported.
    Nowhere,
}

#[derive(Default)]
pub struct Junctions(Vec<(End, End, Place)>);

impl Junctions {
    pub fn connect(&mut self, from: End, to: End, place: Place) {
        self.0.push((from, to, place));
    }

    /// Each output with each input that it reaches, and the connection that ends there.
    pub fn resolve(&self) -> Result<Vec<(String, String, Place)>, Fault> {
        let mut onward: HashMap<&End, Vec<(&End, &Place)>> = HashMap::new();
        for (from, to, place) in &self.0 {
            onward.entry(from).or_default().push((to, place));
        }
        let (mut routes, mut started, mut steps) = (Vec::new(), HashSet::new(), 0);
        for (start, ..) in &self.0 {
            let (End::Port(output), true) = (start, started.insert(start)) else {
                continue;
            };
            let (mut open, mut seen) = (vec![start], HashSet::new());
            while let Some(end) = open.pop() {
                for &(to, place) in onward.get(end).into_iter().flatten() {
                    steps += 1;
                    check_connections(steps).map_err(|error| place.fault(error))?;
                    match to {
                        _ if !seen.insert(to) => {}
                        End::Port(input) => {
                            routes.push((output.clone(), input.clone(), place.clone()))
                        }
                        End::Junction(_) => open.push(to),
                        End::Nowhere => {}
                    }
                }
            }
        }
        Ok(routes)
    }
}
