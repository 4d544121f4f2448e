//! A graph that is put together for one run.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use cuflow::{
    Device, DeviceChoice, Flowfile, GraphError, Options, Plan, Slice, Slicing, Value, lock,
};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::roster::Roster;
use crate::run::{Run, run_error};
use crate::slices::{self, Share, WrittenFile};
use crate::value::from_python;
use crate::{FlowgraphError, block_types};

#[pyclass(module = "cuflow._native")]
pub struct Graph {
    graph: cuflow::Graph,
    file: Option<Flowfile>,
    /// The blocks and connections that are not the file's.
    added_blocks: Vec<String>,
    roster: Arc<Roster>,
    share: Share,
}

pub fn refusal(error: impl ToString) -> PyErr {
    let text = error.to_string();
    FlowgraphError::new_err(text.strip_prefix("error: ").unwrap_or(&text).to_owned())
}

/// The device of this name, and why it is the CPU if it could have been a GPU.
fn open(py: Python<'_>, name: &str) -> PyResult<(Device, Option<String>)> {
    // A card's context is kept for the life of the process. It is slow to make, and CuPy shares it.
    static CARDS: Mutex<BTreeMap<u32, Device>> = Mutex::new(BTreeMap::new());
    let unknown = |help| PyValueError::new_err(format!("there is no device `{name}`; {help}"));
    let choice: DeviceChoice = name.parse().map_err(unknown)?;
    let (device, fallback) = py.detach(|| choice.open()).map_err(|e| run_error(py, &e))?;
    if let Some(gpu) = &device.info().gpu {
        lock(&CARDS).entry(gpu.ordinal).or_insert_with(|| device.clone());
    }
    Ok((device, fallback))
}

impl Graph {
    fn plan(&self, device: &Device, options: &Options) -> Result<Plan, GraphError> {
        self.share.plan(&self.graph, &block_types::registry(&self.roster), device, options)
    }

    fn inspect(&self) -> Result<(), GraphError> {
        let mut options = Options::default();
        (options.inspecting, options.gpu_elsewhere) = (true, true);
        self.plan(&Device::cpu(), &options).map(drop)
    }

    fn explain(&self, error: GraphError) -> PyErr {
        match self.file.as_ref().filter(|_| self.added_blocks.is_empty()) {
            Some(file) => refusal(file.explain(&error)),
            None => refusal(error),
        }
    }
}

#[pymethods]
impl Graph {
    #[new]
    fn new(path: Option<PathBuf>, variables: Vec<(String, String)>) -> PyResult<Self> {
        let file =
            path.map(|path| Flowfile::load(&path, &variables)).transpose().map_err(refusal)?;
        let graph = file.as_ref().map(Flowfile::graph).cloned().unwrap_or_default();
        let (roster, share) = (Arc::default(), Share::Whole);
        Ok(Self { graph, file, added_blocks: Vec::new(), roster, share })
    }

    /// A string is read as it would be in a file.
    fn add(
        &mut self,
        name: &str,
        block: &Bound<'_, PyAny>,
        params: &Bound<'_, PyDict>,
    ) -> PyResult<()> {
        let spec = match block.extract::<String>() {
            Ok(type_name) => self.graph.add(name, &type_name),
            Err(_) => self.graph.add_typed(name, block_types::of_instance(block, &self.roster)?),
        };
        for (param, value) in params {
            let param: String = param.extract()?;
            let unfit = |error: PyErr| {
                refusal(format!("`{param}` of block `{name}`: {}", error.value(value.py())))
            };
            match value.extract::<String>() {
                Ok(text) => {
                    spec.set_with(&param, Flowfile::expression(self.file.as_ref(), &param, &text))
                }
                Err(_) => spec.set(&param, from_python(&value).map_err(unfit)?),
            };
        }
        self.added_blocks.push(name.into());
        Ok(())
    }

    fn set(&mut self, block: &str, param: &str, value: &Bound<'_, PyAny>) -> PyResult<()> {
        self.graph.set(block, param, from_python(value)?).map_err(refusal)
    }

    /// As `set`, and refuses a value that spoils a graph that was sound.
    fn try_set(&mut self, block: &str, param: &str, value: &Bound<'_, PyAny>) -> PyResult<()> {
        let (py, value): (_, Value) = (value.py(), from_python(value)?);
        let tried = py.detach(|| {
            let was_sound = self.inspect().is_ok();
            self.graph.set(block, param, value)?;
            if was_sound { self.inspect() } else { Ok(()) }
        });
        tried.map_err(refusal)
    }

    fn connect(&mut self, source: &str, target: &str) {
        self.graph.connect(source, target);
    }

    /// Checks it for this device, and gives the files that it would write.
    fn written_files(&self, py: Python<'_>, device: &str) -> PyResult<Vec<WrittenFile>> {
        let (device, _) = open(py, device)?;
        let plan = py.detach(|| self.plan(&device, &Options::default()));
        Ok(slices::written_files(&plan.map_err(|error| self.explain(error))?))
    }

    /// The start and end of each of at most `count` time slices.
    fn cut(&self, py: Python<'_>, device: &str, count: u64) -> PyResult<Vec<(u64, Option<u64>)>> {
        let (device, registry) = (open(py, device)?.0, block_types::registry(&self.roster));
        let options = Options::default();
        let slices = py.detach(|| {
            Slicing::new(&self.graph, &registry, &device, &options).map(|all| all.cut(count))
        });
        let slices = slices.map_err(|error| self.explain(error))?;
        Ok(slices.into_iter().map(|slice| (slice.start, slice.end)).collect())
    }

    fn only_slice(&mut self, start: u64, end: Option<u64>, folder: PathBuf) {
        self.share = Share::Slice(Slice { start, end }, folder);
    }

    fn only_join(&mut self, folders: Vec<PathBuf>) {
        self.share = Share::Join(folders);
    }

    fn start(
        &self,
        py: Python<'_>,
        device: Option<&str>,
        batch: Option<usize>,
        fuse: bool,
        check: bool,
        fail_on_loss: bool,
    ) -> PyResult<Run> {
        let name = device.or(self.file.as_ref().and_then(Flowfile::device)).unwrap_or("auto");
        cuflow::log_to_stderr(0);
        let (mut device, fallback) = open(py, name)?;
        if check {
            device = device.checked(0);
        }
        let mut options = Options::default();
        (options.batch, options.fuse, options.fail_on_loss) = (batch, fuse, fail_on_loss);
        let plan = py.detach(|| self.plan(&device, &options)).map_err(|e| self.explain(e))?;
        let started = py.detach(|| Run::start(plan, &device, fallback, self.roster.clone()));
        started.map_err(|error| run_error(py, &error))
    }
}
