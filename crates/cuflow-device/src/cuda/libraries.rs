//! Finds NVRTC, cuFFT and NVTX in a toolkit, a conda environment or NVIDIA's wheels.

use std::env;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use libloading::Library;

use crate::{Error, Result};

/// Directories to search in place of the usual ones, separated by colons.
const OVERRIDE: &str = "CUFLOW_CUDA_PATH";
/// Where the suggested command puts the wheels, under the home directory.
const OWN_WHEELS: &str = ".local/share/cuflow/cuda";
const NEWEST_CUDA: u32 = 13;
const OLDEST_CUDA: u32 = 12;

/// Where libraries lie below a toolkit, an environment or a folder of wheels.
const BELOW_A_PREFIX: [&str; 7] = [
    "",
    "lib64",
    "lib",
    "targets/*/lib",
    "nvidia/*/lib",
    "lib/python3*/site-packages/nvidia/*/lib",
    "lib/python3*/dist-packages/nvidia/*/lib",
];

static SEARCHED_FIRST: OnceLock<Vec<PathBuf>> = OnceLock::new();

/// Puts these folders before the usual ones, for a host program that knows where its own packages
/// are. Only the first call counts.
pub fn search_first(folders: Vec<PathBuf>) {
    let _ = SEARCHED_FIRST.set(folders);
}

/// A library of NVIDIA's that is loaded at run time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CudaLibrary {
    /// The compiler, which every GPU run needs.
    Nvrtc,
    /// The FFT library.
    Cufft,
    /// What gives names to a profiler.
    Nvtx,
}

/// Where a library is.
#[derive(Clone, Debug)]
pub struct Found {
    /// Its file, or its bare name if only the system's loader knows the place.
    pub path: PathBuf,
    /// The major version of the CUDA release that it belongs to.
    pub cuda: u32,
}

impl CudaLibrary {
    /// Its name in prose.
    pub fn name(self) -> &'static str {
        match self {
            Self::Nvrtc => "NVRTC",
            Self::Cufft => "cuFFT",
            Self::Nvtx => "NVTX",
        }
    }

    /// Only the versioned name: runtime containers and wheels have no other.
    fn file_name(self, cuda: u32) -> String {
        match self {
            Self::Nvrtc => format!("libnvrtc.so.{cuda}"),
            Self::Cufft => format!("libcufft.so.{}", cuda - 1),
            Self::Nvtx if cuda == OLDEST_CUDA => "libnvToolsExt.so.1".into(),
            Self::Nvtx => "libnvtx3interop.so.1".into(),
        }
    }

    fn install_command(self, cuda: u32) -> String {
        let wheel = match self {
            Self::Nvrtc => "nvidia-cuda-nvrtc",
            Self::Cufft => "nvidia-cufft",
            Self::Nvtx => "nvidia-nvtx",
        };
        let wheel = match (self, cuda) {
            (_, OLDEST_CUDA) => format!("{wheel}-cu12"),
            (Self::Nvrtc | Self::Nvtx, _) => format!("'{wheel}=={cuda}.*'"),
            (Self::Cufft, _) => format!("'{wheel}=={}.*'", cuda - 1),
        };
        // A folder each, since pip will not add to a package folder that `--target` already has.
        let folder = self.name().to_lowercase();
        format!("python3 -m pip install --target ~/{OWN_WHEELS}/{folder} {wheel}")
    }

    /// The newest copy that the driver can use. It is not loaded, unless only that can find it.
    pub fn find(self) -> Result<Found> {
        let newest = super::driver_version().map_or(NEWEST_CUDA, |(major, _)| major);
        let newest = newest.clamp(OLDEST_CUDA, NEWEST_CUDA);
        let chosen = env::var_os(OVERRIDE);
        let prefixes = match &chosen {
            Some(list) => env::split_paths(list).collect(),
            None => usual_prefixes(),
        };
        for cuda in (OLDEST_CUDA..=newest).rev() {
            let file = self.file_name(cuda);
            let on_disk = prefixes.iter().find_map(|prefix| {
                let mut places = BELOW_A_PREFIX.iter();
                places.find_map(|below| matches(prefix, &Path::new(below).join(&file)).next())
            });
            let by_loader = || {
                // SAFETY: NVIDIA's libraries are safe to load.
                let loads = chosen.is_none() && unsafe { Library::new(&file) }.is_ok();
                loads.then(|| PathBuf::from(&file))
            };
            if let Some(path) = on_disk.or_else(by_loader) {
                return Ok(Found { path, cuda });
            }
        }
        let place = if chosen.is_some() { format!(" under {OVERRIDE}") } else { String::new() };
        Err(Error::missing(
            format!("{} was not found{place}", self.name()),
            format!("install it with `{}`", self.install_command(newest)),
        ))
    }

    /// Loads it for the rest of the process's life.
    pub(super) fn load(self) -> Result<&'static Library> {
        let found = self.find()?;
        // It asks for this by bare name later, which fails in a folder that the loader does not
        // search, unless it is loaded already.
        let companion = match self {
            Self::Nvrtc => Some(format!("libnvrtc-builtins.so.{}.*", found.cuda)),
            Self::Cufft => Some(format!("libnvJitLink.so.{}", found.cuda)),
            Self::Nvtx => None,
        };
        let folder = found.path.parent().filter(|folder| !folder.as_os_str().is_empty());
        let pattern = folder.zip(companion.as_ref()).into_iter();
        for path in pattern.flat_map(|(folder, name)| matches(folder, Path::new(name))) {
            // SAFETY: NVIDIA's libraries are safe to load.
            std::mem::forget(unsafe { Library::new(&path) });
        }
        tracing::debug!("loading {}", found.path.display());
        // SAFETY: as above.
        match unsafe { Library::new(&found.path) } {
            Ok(library) => Ok(Box::leak(Box::new(library))),
            Err(error) => Err(self.broken(&error)),
        }
    }

    /// # Safety
    /// `F` is the type of the function called `name`.
    pub(super) unsafe fn symbol<F: Copy>(self, library: &'static Library, name: &str) -> Result<F> {
        // SAFETY: as the caller promised.
        let symbol = unsafe { library.get::<F>(name) };
        symbol.map(|symbol| *symbol).map_err(|error| self.broken(&error))
    }

    fn broken(self, error: &libloading::Error) -> Error {
        let cause = std::error::Error::source(error).map_or(error.to_string(), ToString::to_string);
        let cuda = self.find().map_or(NEWEST_CUDA, |found| found.cuda);
        Error::missing(
            format!("{} cannot be loaded ({cause})", self.name()),
            format!("install it afresh with `{}`", self.install_command(cuda)),
        )
    }
}

fn matches(folder: &Path, pattern: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let folder = glob::Pattern::escape(&folder.to_string_lossy());
    let paths = glob::glob(&Path::new(&folder).join(pattern).to_string_lossy());
    paths.into_iter().flatten().flatten()
}

/// What the user has activated comes first, then what is installed for everyone.
fn usual_prefixes() -> Vec<PathBuf> {
    let list = |name| env::split_paths(&env::var_os(name).unwrap_or_default()).collect::<Vec<_>>();
    let mut prefixes = SEARCHED_FIRST.get().cloned().unwrap_or_default();
    for name in ["VIRTUAL_ENV", "CONDA_PREFIX", "CUDA_HOME", "CUDA_PATH", "LD_LIBRARY_PATH"] {
        prefixes.extend(list(name));
    }
    if let Some(home) = env::home_dir() {
        prefixes.extend(matches(&home.join(OWN_WHEELS), Path::new("*")));
        prefixes.push(home.join(".local"));
    }
    prefixes.extend(list("PATH").iter().filter_map(|bin| bin.parent()).map(Path::to_path_buf));
    prefixes.extend(matches(Path::new("/usr/local"), Path::new("cuda*")));
    prefixes.push("/opt/cuda".into());
    prefixes.push(format!("/usr/lib/{}-linux-gnu", env::consts::ARCH).into());
    // Never load code from the working directory by accident.
    prefixes.retain(|prefix| prefix.is_absolute());
    prefixes
}
