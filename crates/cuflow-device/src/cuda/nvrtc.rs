//! Compiles CUDA C++ to a cubin. This needs neither a card nor a driver.

use std::ffi::{CString, c_char, c_int, c_void};
use std::ptr::null_mut;
use std::sync::OnceLock;

use super::CudaLibrary;
use crate::{Error, KernelSource, Result};

pub(super) const OPTIONS: [&str; 2] = ["--std=c++17", "--device-as-default-execution-space"];

type Status<T> = std::result::Result<T, c_int>;
type Program = *mut c_void;
type Strings = *const *const c_char;
type GetSize = unsafe extern "C" fn(Program, *mut usize) -> c_int;
type GetBytes = unsafe extern "C" fn(Program, *mut u8) -> c_int;

struct Nvrtc {
    create: unsafe extern "C" fn(
        *mut Program,
        *const c_char,
        *const c_char,
        c_int,
        Strings,
        Strings,
    ) -> c_int,
    compile: unsafe extern "C" fn(Program, c_int, Strings) -> c_int,
    destroy: unsafe extern "C" fn(*mut Program) -> c_int,
    log: (GetSize, GetBytes),
    cubin: (GetSize, GetBytes),
}

fn nvrtc() -> Result<&'static Nvrtc> {
    static NVRTC: OnceLock<Result<Nvrtc>> = OnceLock::new();
    let bind = || {
        let (which, library) = (CudaLibrary::Nvrtc, CudaLibrary::Nvrtc.load()?);
        // SAFETY: the fields have the types that nvrtc.h declares.
        unsafe {
            Ok(Nvrtc {
                create: which.symbol(library, "nvrtcCreateProgram")?,
                compile: which.symbol(library, "nvrtcCompileProgram")?,
                destroy: which.symbol(library, "nvrtcDestroyProgram")?,
                log: (
                    which.symbol(library, "nvrtcGetProgramLogSize")?,
                    which.symbol(library, "nvrtcGetProgramLog")?,
                ),
                cubin: (
                    which.symbol(library, "nvrtcGetCUBINSize")?,
                    which.symbol(library, "nvrtcGetCUBIN")?,
                ),
            })
        }
    };
    NVRTC.get_or_init(bind).as_ref().map_err(Clone::clone)
}

fn check(status: c_int) -> Status<()> {
    if status == 0 { Ok(()) } else { Err(status) }
}

/// # Safety
/// `program` is alive.
unsafe fn fetch(program: Program, (size, bytes): (GetSize, GetBytes)) -> Status<Vec<u8>> {
    let mut len = 0;
    // SAFETY: the buffer has the length that NVRTC asked for.
    unsafe {
        check(size(program, &raw mut len))?;
        let mut buffer = vec![0; len];
        check(bytes(program, buffer.as_mut_ptr())).map(|()| buffer)
    }
}

/// Compiles `source` for `sm_<arch>`. A cubin, unlike PTX, loads on a driver older than NVRTC.
pub fn compile(source: &KernelSource, arch: u32) -> Result<Vec<u8>> {
    let nvrtc = nvrtc()?;
    let failed = |log: String| Error::Compile { kernel: source.entry.clone(), log };
    let c_strings = |texts: &mut dyn Iterator<Item = &str>| {
        let strings: std::result::Result<Vec<_>, _> = texts.map(CString::new).collect();
        strings.map_err(|_| failed("the source holds a NUL byte".into()))
    };
    let pointers = |strings: &[CString]| strings.iter().map(|s| s.as_ptr()).collect::<Vec<_>>();

    let target = format!("--gpu-architecture=sm_{arch}");
    let main = c_strings(&mut [&*source.code, "<generated>"].into_iter())?;
    let names = c_strings(&mut source.headers.iter().map(|header| &*header.0))?;
    let texts = c_strings(&mut source.headers.iter().map(|header| &*header.1))?;
    let options = c_strings(&mut OPTIONS.into_iter().chain([&*target]))?;

    let mut program = null_mut();
    // SAFETY: every array holds as many C strings as its count says, and outlives its call.
    unsafe {
        let status = (nvrtc.create)(
            &raw mut program,
            main[0].as_ptr(),
            main[1].as_ptr(),
            names.len() as c_int,
            pointers(&texts).as_ptr(),
            pointers(&names).as_ptr(),
        );
        if status != 0 {
            return Err(failed(format!("NVRTC error {status}")));
        }
        let status = (nvrtc.compile)(program, options.len() as c_int, pointers(&options).as_ptr());
        let cubin = check(status).and_then(|()| fetch(program, nvrtc.cubin));
        let log = fetch(program, nvrtc.log).unwrap_or_default();
        (nvrtc.destroy)(&raw mut program);
        let log = String::from_utf8_lossy(&log).trim_end_matches(['\0', '\n']).to_owned();
        if cubin.is_ok() && !log.is_empty() {
            tracing::debug!("compiling `{}`: {log}", source.entry);
        }
        cubin.map_err(|status| {
            failed(if log.is_empty() { format!("NVRTC error {status}") } else { log })
        })
    }
}
