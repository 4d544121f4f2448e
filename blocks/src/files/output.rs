//! An output file that comes to no harm unless the run starts.

use std::fs::{self, File, OpenOptions};
use std::io::{self, ErrorKind, IsTerminal, Seek, SeekFrom, Write};
use std::os::fd::{AsFd, IntoRawFd};
use std::os::unix::fs::{FileTypeExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Context;
use cuflow_core::{Builder, Problem};

use super::is_standard_stream;
use super::pipe;
use crate::live_source::STOP_CHECK;

/// How long a pipe may stay full before a stopping run abandons it.
const PATIENCE: Duration = Duration::from_secs(1);

/// Tells the planner of an output, and checks, without touching anything, that it has a place.
pub(crate) fn declare_output(builder: &mut Builder<'_>, path: &Path) -> Result<(), Problem> {
    if is_standard_stream(path) {
        // The shell may have redirected it to a file that another block names.
        builder.writes_file(Path::new("/dev/stdout"));
        return Ok(());
    }
    builder.writes_file(path);
    let name = path.display();
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty());
    let problem = if path.is_dir() || path.file_name().is_none() {
        Problem::new(format!("`{name}` does not name a file")).help("add a file name to it")
    } else if let Some(folder) = folder.filter(|folder| !folder.is_dir()) {
        let folder = folder.display();
        Problem::new(format!("there is no directory `{folder}` to write into"))
            .help("create it, or change `path`")
    } else {
        return Ok(());
    };
    Err(problem.param("path"))
}

/// Whether `path` can be written only from start to end.
pub(super) fn is_stream(path: &Path) -> bool {
    is_standard_stream(path) || fs::metadata(path).is_ok_and(|metadata| !metadata.is_file())
}

pub(crate) struct Output {
    path: PathBuf,
    /// `None` for a FIFO that has no reader yet, and once closed.
    file: Option<File>,
    is_stream: bool,
    /// We made the file, and the run has not started.
    provisional: bool,
}

impl Output {
    /// Opens or creates the file, and leaves what it holds.
    pub fn open(path: &Path) -> anyhow::Result<Self> {
        anyhow::ensure!(
            !(is_standard_stream(path) && io::stdout().is_terminal()),
            "standard output is a terminal; redirect it to a file or a program, or change `path`"
        );
        let existed = is_standard_stream(path) || path.exists();
        let file = open(path).with_context(|| cannot_write(path))?;
        Ok(Self { path: path.into(), file, is_stream: is_stream(path), provisional: !existed })
    }

    /// As [`open`](Self::open), but fails if the file exists, however lately it was made.
    pub(super) fn create(path: &Path) -> anyhow::Result<Self> {
        let file = match File::create_new(path) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                anyhow::bail!("`{}` already exists, and is not to be overwritten", path.display())
            }
            result => result.with_context(|| cannot_write(path))?,
        };
        Ok(Self { path: path.into(), file: Some(file), is_stream: false, provisional: true })
    }

    /// Empties the file. From here on it is kept.
    pub fn start(&mut self) -> anyhow::Result<()> {
        self.provisional = false;
        let emptied = self.seekable().map_or(Ok(()), |file| file.set_len(0));
        self.explain(emptied)
    }

    /// As [`start`](Self::start), but what the file holds stays, and writing goes on after it.
    pub(super) fn start_at_end(&mut self) -> anyhow::Result<()> {
        self.provisional = false;
        let sought = self.seekable().map_or(Ok(0), |mut file| file.seek(SeekFrom::End(0)));
        self.explain(sought).map(drop)
    }

    /// The file, unless it is a stream.
    pub(super) fn seekable(&self) -> Option<&File> {
        self.file.as_ref().filter(|_| !self.is_stream)
    }

    /// Appends `bytes`, or gives false if they are not wanted: the reader of a pipe has closed
    /// it, or takes nothing although the run is `stopping`.
    pub fn write(&mut self, mut bytes: &[u8], stopping: &dyn Fn() -> bool) -> anyhow::Result<bool> {
        let mut progressed = Instant::now();
        while self.file.is_none() || !bytes.is_empty() {
            match self.write_some(bytes) {
                Err(error) if error.kind() == ErrorKind::BrokenPipe => return Ok(false),
                Err(error) => return self.explain(Err(error)),
                Ok(0) if stopping() && progressed.elapsed() > PATIENCE => {
                    let failure = cannot_write(&self.path);
                    tracing::warn!("{failure}: nothing is reading it, so the rest is dropped");
                    return Ok(false);
                }
                Ok(0) => {}
                Ok(count) => (bytes, progressed) = (&bytes[count..], Instant::now()),
            }
        }
        Ok(true)
    }

    /// Writes what there is room for, or else waits a moment and gives 0.
    fn write_some(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let Some(file) = &mut self.file else {
            thread::sleep(STOP_CHECK);
            self.file = open(&self.path)?;
            return Ok(0);
        };
        match file.write(bytes) {
            Ok(0) => Err(ErrorKind::WriteZero.into()),
            Err(error) if pipe::should_retry(&error) => {
                pipe::wait_writable(file, STOP_CHECK).map(|_| 0)
            }
            result => result,
        }
    }

    /// Closes the file, which is when a network file system reports a failed write.
    pub fn close(&mut self) -> anyhow::Result<()> {
        let Some(file) = self.file.take() else {
            return Ok(());
        };
        // SAFETY: `into_raw_fd` gives up the descriptor, so it is closed only here.
        let closed = match unsafe { libc::close(file.into_raw_fd()) } {
            0 => Ok(()),
            _ => Err(io::Error::last_os_error()),
        };
        self.explain(closed)
    }

    /// Names the file in an error.
    pub(super) fn explain<T>(&self, result: io::Result<T>) -> anyhow::Result<T> {
        result.with_context(|| cannot_write(&self.path))
    }
}

impl Drop for Output {
    fn drop(&mut self) {
        // Resolved first, since what we made may be the target of the user's link.
        if self.provisional
            && let Err(error) = fs::canonicalize(&self.path).and_then(fs::remove_file)
        {
            tracing::warn!("cannot remove `{}`: {error}", self.path.display());
        }
    }
}

fn cannot_write(path: &Path) -> String {
    if is_standard_stream(path) {
        return "cannot write to standard output".into();
    }
    format!("cannot write `{}`", path.display())
}

/// Opens without blocking, so that a stalled reader cannot hold up a stop. `None` is a FIFO that
/// nobody has opened for reading.
fn open(path: &Path) -> io::Result<Option<File>> {
    let mut options = OpenOptions::new();
    options.write(true).custom_flags(libc::O_NONBLOCK);
    let is_fifo = |metadata: fs::Metadata| metadata.file_type().is_fifo();
    let file = if is_standard_stream(path) {
        // Other processes share the inherited descriptor's mode, so a pipe is opened afresh.
        let inherited = File::from(io::stdout().as_fd().try_clone_to_owned()?);
        let reopened = is_fifo(inherited.metadata()?).then(|| options.open("/proc/self/fd/1"));
        reopened.and_then(Result::ok).unwrap_or(inherited)
    } else {
        match options.create(true).open(path) {
            Err(error)
                if error.raw_os_error() == Some(libc::ENXIO)
                    && fs::metadata(path).is_ok_and(is_fifo) =>
            {
                return Ok(None);
            }
            result => result?,
        }
    };
    pipe::enlarge(&file);
    Ok(Some(file))
}
