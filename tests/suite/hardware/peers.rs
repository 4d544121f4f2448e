//! What stands behind the real libraries, and how they are kept from any real device.

use std::ffi::{CStr, CString, c_char};
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{LazyLock, Once};

use crate::support::process::{Process, flags};
use crate::support::scratch::Scratch;
use crate::support::{Need, Target};

pub const SOAPY: &[Need] = &[
    Need::Program("g++"),
    Need::That(|| Path::new("/usr/include/SoapySDR/Device.hpp").exists()),
    Need::That(has_no_local_soapy_modules),
];
// SAFETY: the name is a C string, and loading ALSA opens nothing.
pub const ALSA: Need =
    Need::That(|| !unsafe { libc::dlopen(c"libasound.so.2".as_ptr(), libc::RTLD_LAZY) }.is_null());
pub const ALSA_PLUGIN: &[Need] =
    &[Need::Program("g++"), Need::That(|| Path::new("/usr/include/alsa/pcm_external.h").exists())];

static DRIVER: LazyLock<PathBuf> =
    LazyLock::new(|| compile(include_str!("../../soapy/driver.cpp"), "-lSoapySDR"));
static FAULTY_CARD: LazyLock<PathBuf> =
    LazyLock::new(|| compile(include_str!("../../alsa/faulty.cpp"), "-lasound"));

/// SoapySDR looks under `/usr/local` whatever root it is given.
fn has_no_local_soapy_modules() -> bool {
    let lib = Path::new("/usr/local/lib");
    let inner = fs::read_dir(lib).into_iter().flatten().flatten().map(|entry| entry.path());
    inner.chain([lib.into()]).all(|folder| !folder.join("SoapySDR").exists())
}

/// Gives a shared library that is alone in its folder. It is kept for later runs.
fn compile(source: &str, library: &str) -> PathBuf {
    let mut hasher = DefaultHasher::new();
    source.hash(&mut hasher);
    let name = format!("peer-{:x}", hasher.finish());
    let folder = std::env::current_exe().unwrap().with_file_name(name);
    let module = folder.join("module.so");
    if !module.exists() {
        fs::create_dir_all(&folder).unwrap();
        let workshop = tempfile::tempdir_in(&folder).unwrap();
        fs::write(workshop.path().join("module.cpp"), source).unwrap();
        let mut compiler = Command::new("g++");
        compiler.args(["-std=c++17", "-shared", "-fPIC", "-DPIC", "module.cpp", library]);
        let output = compiler.current_dir(&workshop).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        fs::rename(workshop.path().join("a.out"), &module).unwrap();
    }
    module
}

/// For a run in this process. Once one module is loaded by name, SoapySDR looks for no others.
pub fn load_driver() {
    static LOADED: Once = Once::new();
    LOADED.call_once(|| {
        let path = CString::new(DRIVER.to_str().unwrap()).unwrap();
        // SAFETY: the function is declared as in SoapySDR's header, and gives a C string.
        let error = unsafe {
            let soapy = libc::dlopen(c"libSoapySDR.so.0.8".as_ptr(), libc::RTLD_NOW);
            let load = libc::dlsym(soapy, c"SoapySDR_loadModule".as_ptr());
            assert!(!soapy.is_null() && !load.is_null());
            let load: extern "C" fn(*const c_char) -> *const c_char = std::mem::transmute(load);
            CStr::from_ptr(load(path.as_ptr()))
        };
        assert_eq!(error, c"");
    });
}

/// ALSA's whole configuration, in which even `default` is a file.
const CARDS: &str = "
    pcm.default { type file; slave.pcm { type null }; file card.raw; format raw }
    pcm.wave { type file; slave.pcm { type null }; file card.wav; format wav }
    pcm.microphone { type file; slave.pcm { type null }; file /dev/null; infile air.raw }
    pcm.faulty { type faulty }
";

impl Scratch {
    /// `cuflow run`, whose only sound cards are [`CARDS`], and which has no driver for a radio.
    pub fn run_isolated(&self, arguments: &str, target: Target) -> Process {
        if !self.path("alsa.conf").exists() {
            self.write("alsa.conf", CARDS.as_bytes());
        }
        self.cuflow(&format!("run {arguments} {}", flags(target)))
            .env("ALSA_CONFIG_PATH", self.path("alsa.conf"))
            .env("SOAPY_SDR_ROOT", self.folder())
            .env("SOAPY_SDR_PLUGIN_PATH", "")
    }

    /// As [`run_isolated`](Self::run_isolated), with the test driver, which is given `radio`.
    pub fn run_with_radio(&self, radio: &str, arguments: &str, target: Target) -> Process {
        self.run_isolated(arguments, target)
            .env("SOAPY_SDR_PLUGIN_PATH", DRIVER.parent().unwrap())
            .env("CUFLOW_TEST_RADIO", format!("folder=.,{radio}"))
    }

    pub fn add_faulty_card(&self) {
        let plugin = format!("pcm_type.faulty {{ lib {:?} }}\n{CARDS}", *FAULTY_CARD);
        self.write("alsa.conf", plugin.as_bytes());
    }

    /// The calls that the test driver got. It fails if any other driver was loaded.
    pub fn radio_log(&self) -> Vec<String> {
        let log = String::from_utf8(self.read("radio.log")).unwrap();
        let mut lines = log.lines().map(String::from);
        assert_eq!(lines.next().unwrap(), "drivers bladerf hackrf null rtlsdr test uhd");
        lines.collect()
    }

    #[track_caller]
    pub fn assert_radio_got(&self, calls: &[&str]) {
        let log = self.radio_log();
        for call in calls {
            assert!(log.iter().any(|line| line == call), "`{call}` is not in {log:#?}");
        }
    }
}
