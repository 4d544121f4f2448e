//! The extension module `cuflow._native`. The package's public face is in `python/cuflow`.
//!
//! A thread never waits, for a lock or for a run, while it is attached to the interpreter. So a
//! mutex is held only briefly, and never across Python code.

mod arrays;
mod block_types;
mod declaration;
mod driver;
mod graph;
mod interpreter;
mod link;
mod port;
mod roster;
mod run;
mod slices;
mod value;
mod window;

use pyo3::exceptions::{PyRuntimeError, PyValueError};
use pyo3::prelude::*;

pyo3::create_exception!(
    cuflow,
    FlowgraphError,
    PyValueError,
    "A flowgraph, or a change to one, was refused. No output has been touched."
);
pyo3::create_exception!(
    cuflow,
    RunError,
    PyRuntimeError,
    "A run failed. If a Python block raised an exception, that is the cause."
);

#[pymodule(name = "_native", gil_used = true)]
mod native {
    use std::ffi::OsString;
    use std::path::PathBuf;

    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::{
        FlowgraphError, RunError, arrays::Hold, graph::Graph, link::Link, port::Lease, port::Port,
        run::Run, run::end_runs,
    };

    #[pymodule_init]
    fn init(module: &Bound<'_, PyModule>) -> PyResult<()> {
        module.add("__version__", env!("CARGO_PKG_VERSION"))?;
        module.add("DTYPES", crate::value::numpy_names())
    }

    #[pyfunction]
    fn command(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
        let registry = crate::block_types::registry(&Default::default());
        py.detach(|| cuflow::run_command_with(&registry, arguments))
    }

    /// The release of CUDA whose packages suit the driver.
    #[pyfunction]
    fn cuda_release() -> u32 {
        cuflow_device::cuda::driver_version().map_or(12, |(major, _)| major.min(13))
    }

    #[pyfunction]
    fn search_first(folders: Vec<PathBuf>) {
        cuflow_device::cuda::search_first(folders);
    }
}
