//! Block types, and the set of them that a graph may use.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{Builder, Inquiry, Interface};
use crate::param::Param;

type Build = Arc<dyn Fn(&mut Builder<'_>) -> anyhow::Result<()> + Send + Sync>;
type Inquire = Arc<dyn Fn(&Inquiry<'_>) -> anyhow::Result<Interface> + Send + Sync>;

/// A kind of block: its ports, its parameters and how to build it.
#[derive(Clone)]
#[non_exhaustive]
pub struct BlockType {
    /// The `type` in a flowgraph file.
    pub name: String,
    /// What it does. The first sentence stands alone in lists.
    pub doc: &'static str,
    /// Its ports, or the usual ones if they vary.
    pub interface: Interface,
    /// Its parameters.
    pub params: Vec<Param>,
    pub(crate) build: Build,
    pub(crate) inquire: Option<Inquire>,
}

fn owned(names: &[&str]) -> Vec<String> {
    names.iter().map(|name| name.to_string()).collect()
}

impl BlockType {
    /// A type with one input, `in`, and one output, `out`.
    ///
    /// `build` runs during planning, and again when a live parameter changes, so it must change
    /// nothing outside the [`Builder`].
    pub fn new(
        name: impl Into<String>,
        doc: &'static str,
        build: impl Fn(&mut Builder<'_>) -> anyhow::Result<()> + Send + Sync + 'static,
    ) -> Self {
        Self {
            name: name.into(),
            doc,
            interface: Interface::new(owned(&["in"]), owned(&["out"])),
            params: Vec::new(),
            build: Arc::new(build),
            inquire: None,
        }
    }

    /// Names its inputs. A source has none.
    #[must_use]
    pub fn inputs(mut self, names: &[&str]) -> Self {
        self.interface.inputs = owned(names);
        self.most_inputs(names.len())
    }

    /// Lets it take further inputs by number, up to `count` in all.
    #[must_use]
    pub fn most_inputs(mut self, count: usize) -> Self {
        self.interface.most_inputs = count;
        self
    }

    /// Names its outputs. A sink has none.
    #[must_use]
    pub fn outputs(mut self, names: &[&str]) -> Self {
        self.interface.outputs = owned(names);
        self
    }

    /// Names the ports on which it takes messages.
    #[must_use]
    pub fn message_inputs(mut self, names: &[&str]) -> Self {
        self.interface.message_inputs = owned(names);
        self
    }

    /// Names the ports on which it posts messages.
    #[must_use]
    pub fn message_outputs(mut self, names: &[&str]) -> Self {
        self.interface.message_outputs = owned(names);
        self
    }

    /// Works out each block's ports from its parameters or its connections.
    #[must_use]
    pub fn interface_from(
        mut self,
        inquire: impl Fn(&Inquiry<'_>) -> anyhow::Result<Interface> + Send + Sync + 'static,
    ) -> Self {
        self.inquire = Some(Arc::new(inquire));
        self
    }

    /// Declares a parameter.
    #[must_use]
    pub fn param(mut self, param: Param) -> Self {
        self.params.push(param);
        self
    }

    pub(crate) fn is_live(&self) -> bool {
        self.params.iter().any(|param| param.live)
    }
}

/// The block types that a graph may use.
#[derive(Clone, Default)]
pub struct Registry(BTreeMap<String, Arc<BlockType>>);

impl Registry {
    /// Adds a type, in place of any of the same name.
    pub fn add(&mut self, block_type: BlockType) -> &mut Self {
        self.0.insert(block_type.name.clone(), Arc::new(block_type));
        self
    }

    /// The type of this name, in any letter case.
    pub fn get(&self, name: &str) -> Option<&BlockType> {
        self.shared(name).map(|known| &**known)
    }

    pub(crate) fn shared(&self, name: &str) -> Option<&Arc<BlockType>> {
        let in_any_case = || self.0.values().find(|known| known.name.eq_ignore_ascii_case(name));
        self.0.get(name).or_else(in_any_case)
    }

    /// Every type, by name.
    pub fn iter(&self) -> impl Iterator<Item = &BlockType> {
        self.0.values().map(|known| &**known)
    }
}
