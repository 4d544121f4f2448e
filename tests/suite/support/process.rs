//! Runs the `cuflow` command, and other programs, in a scratch folder.

use std::env::{join_paths, split_paths};
use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::thread;

use super::Target;
use super::patience::wait_until;
use super::scratch::Scratch;
use super::sketch::to_toml;

/// On a host with no Rust, the command lies beside the suite.
pub fn executable() -> PathBuf {
    let beside = std::env::current_exe().unwrap().with_file_name("cuflow");
    match beside.is_file() {
        true => beside,
        false => env!("CARGO_BIN_EXE_cuflow").into(),
    }
}

/// The options that choose `target`.
pub fn flags(target: Target) -> &'static str {
    match target {
        Target::Cpu => "--device cpu",
        Target::CheckedCpu => "--device cpu --check",
        Target::Gpu => "--device cuda",
        Target::CheckedGpu => "--device cuda --check",
        Target::DelayedGpu => panic!("the command cannot delay its streams"),
    }
}

impl Scratch {
    /// Writes `sketch` to `graph.toml`.
    pub fn sketch(&self, sketch: &str) {
        self.write("graph.toml", to_toml(sketch).as_bytes());
    }

    /// `cuflow`, with the words of `arguments`.
    pub fn cuflow(&self, arguments: &str) -> Process {
        self.program(executable(), arguments)
    }

    /// A line of the shell, in which `cuflow` is the command under test.
    pub fn shell(&self, line: &str) -> Process {
        let rest = std::env::var_os("PATH").unwrap_or_default();
        let folders = [executable().with_file_name("")].into_iter().chain(split_paths(&rest));
        let mut shell = self.program("bash", "-o pipefail -c");
        shell.command.arg(line);
        shell.env("PATH", join_paths(folders).unwrap())
    }

    pub fn program(&self, program: impl Into<PathBuf>, arguments: &str) -> Process {
        let mut command = Command::new(program.into());
        command
            .args(arguments.split_whitespace())
            .current_dir(self.folder())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        Process { command, input: Vec::new() }
    }
}

pub struct Process {
    command: Command,
    input: Vec<u8>,
}

pub struct Printed {
    pub stdout: Vec<u8>,
    pub stderr: String,
}

impl Printed {
    pub fn text(&self) -> &str {
        str::from_utf8(&self.stdout).unwrap()
    }
}

impl Process {
    pub fn env(mut self, name: &str, value: impl AsRef<std::ffi::OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    /// Pipes these bytes in.
    pub fn input(mut self, bytes: &[u8]) -> Self {
        self.input = bytes.into();
        self
    }

    pub fn output_to(mut self, file: std::fs::File) -> Self {
        self.command.stdout(file);
        self
    }

    pub fn errors_to(mut self, file: std::fs::File) -> Self {
        self.command.stderr(file);
        self
    }

    pub fn succeeds(self) -> Printed {
        self.exits(0)
    }

    pub fn exits(mut self, code: i32) -> Printed {
        let mut child = self.command.spawn().unwrap();
        let mut stdin = child.stdin.take().unwrap();
        // A program that fails need not read its input.
        thread::spawn(move || stdin.write_all(&self.input).ok());
        let output = child.wait_with_output().unwrap();
        let stderr = String::from_utf8_lossy(&output.stderr).into_owned();
        assert_eq!(output.status.code(), Some(code), "{:?}\n{stderr}", self.command);
        Printed { stdout: output.stdout, stderr }
    }

    pub fn spawn(mut self) -> Running {
        Running(self.command.spawn().unwrap())
    }
}

/// A child that does not outlive a failed test.
pub struct Running(pub Child);

impl Running {
    pub fn signal(&self, signal: i32) {
        // SAFETY: the child has not been reaped, so the number is still its own.
        assert_eq!(unsafe { libc::kill(self.0.id() as i32, signal) }, 0);
    }

    /// Waits until a command with `--ui` prints its address.
    pub fn view_url(&mut self) -> String {
        let (mut lines, mut log) =
            (BufReader::new(self.0.stderr.as_mut().unwrap()).lines(), String::new());
        loop {
            let line = lines.next().unwrap_or_else(|| panic!("no view in:\n{log}")).unwrap();
            match line.strip_prefix("view: ") {
                Some(url) => return url.into(),
                None => log += &(line + "\n"),
            }
        }
    }

    /// Waits for its exit status and its standard error.
    pub fn finish(mut self) -> (Option<i32>, String) {
        wait_until("the command exits", || self.0.try_wait().unwrap().is_some());
        let stderr = self.0.stderr.take().map(std::io::read_to_string);
        let stderr = stderr.transpose().unwrap().unwrap_or_default();
        (self.0.wait().unwrap().code(), stderr)
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}
