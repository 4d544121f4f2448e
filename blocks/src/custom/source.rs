//! Gathers an author's `file` and `code`, and the files that they include, into one text.
//!
//! NVRTC knows headers only by the name that is written, whichever folder the includer is in, so
//! they are spliced in here. `#line` keeps its errors on the author's own lines.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::Result;
use cuflow_core::Builder;

use super::diagnose::{CODE, UNCLOSED};
use super::names::is_word_character;
use crate::refusal::refuse;

const MOST_BYTES: usize = 16 << 20;
const DEEPEST: usize = 64;

/// Headers whose usual contents every block has already.
const BUILT_IN: [&str; 11] = [
    "cuflow.cuh",
    "custom.cuh",
    "cuda.h",
    "cuda_runtime.h",
    "device_launch_parameters.h",
    "math.h",
    "cmath",
    "stdint.h",
    "cstdint",
    "stdio.h",
    "cstdio",
];

/// Macros that other code needs, and that an author would define to mean the same.
const SHARED_MACROS: [&str; 4] = ["INLINE", "INFINITY", "M_PI", "NAN"];

#[derive(Clone, Default)]
pub struct Source {
    text: String,
    /// The macros that it defines, which must not reach the code of its fused neighbours.
    macros: BTreeSet<String>,
    /// Every file that was read, by its canonical path.
    files: Vec<PathBuf>,
    /// Those that are being spliced now.
    open: Vec<usize>,
}

impl Source {
    /// The block's code. It is read once for a run, so that editing it then disturbs nothing.
    pub fn read(builder: &mut Builder<'_>) -> Result<Self> {
        let mut source = Self::default();
        if !builder.is_update() {
            if let Some(file) = builder.get::<Option<PathBuf>>("file")? {
                let path = builder.code_path(file);
                source.add_file(&path).map_err(|error| {
                    let help = "give the path of a UTF-8 file, relative to the flowgraph file";
                    refuse("file", format!("cannot read {}: {error}", path.display()), help)
                })?;
            }
            if let Some(code) = builder.get::<Option<String>>("code")? {
                source.add_text(CODE, &code, &builder.code_path(""));
            }
        }
        let source = builder.initial(source);
        source.files.iter().for_each(|path| builder.reads_file(path));
        Ok(source)
    }

    pub fn defines(&self, name: &str) -> bool {
        self.macros.contains(name)
    }

    /// The code and then `more`, in a namespace, with no macro left over.
    pub fn enclosed(&self, namespace: &str, more: &str) -> String {
        let own = self.macros.iter().filter(|name| !SHARED_MACROS.contains(&name.as_str()));
        let (text, undefine) = (&self.text, own.flat_map(|name| ["#undef ", name, "\n"]));
        // The probe is at global scope only if the braces match. It stays on the last line.
        format!(
            "namespace {namespace} {{\n{text}\
             }} namespace {UNCLOSED} {{}} using namespace ::{UNCLOSED};\n\
             namespace {namespace} {{\n{more}}}\n"
        ) + &undefine.collect::<String>()
    }

    fn add_file(&mut self, path: &Path) -> io::Result<()> {
        let canonical = fs::canonicalize(path)?;
        let number = self.files.iter().position(|known| *known == canonical);
        // A file that includes itself has a guard, or could never compile.
        if number.is_some_and(|number| self.open.contains(&number)) {
            return Ok(());
        }
        let text = read_text(path, MOST_BYTES.saturating_sub(self.text.len()))?;
        if self.open.len() == DEEPEST {
            return Err(io::Error::other("the includes are nested too deeply"));
        }
        self.open.push(number.unwrap_or(self.files.len()));
        self.files.extend(number.is_none().then_some(canonical));
        self.add_text(&path.to_string_lossy(), &text, path.parent().unwrap_or(Path::new("")));
        self.open.pop();
        Ok(())
    }

    fn add_text(&mut self, name: &str, text: &str, folder: &Path) {
        let mark = |line: usize| format!("#line {line} \"{}\"\n", quotable(name));
        let (mut in_comment, mut guarded, mut last) = (false, false, 1);
        self.text += &mark(1);
        for (number, line) in (1..).zip(text.lines()) {
            let (word, rest) = directive(line).filter(|_| !in_comment).unwrap_or_default();
            (in_comment, last) = (ends_in_comment(line, in_comment), number);
            match (word, included(rest)) {
                ("include", Some((header, after))) => {
                    self.include(header, rest.starts_with('"'), folder);
                    let _ = writeln!(self.text, "{}{after}", mark(number));
                }
                ("pragma", _) if rest.starts_with("once") && !guarded => {
                    let guard = format!("CUFLOW_ONCE_{}", self.open.last().map_or(0, |n| n + 1));
                    let (mark, after) = (mark(number), &rest["once".len()..]);
                    let _ = writeln!(self.text, "#ifndef {guard}\n#define {guard}\n{mark}{after}");
                    self.macros.insert(guard);
                    guarded = true;
                }
                _ => self.text.extend([line, "\n"]),
            }
            match word {
                "define" => self.macros.extend(Some(first_word(rest).0.to_owned())),
                // A group that is skipped takes the marks within it along.
                "else" | "elif" | "endif" if !in_comment && !line.ends_with('\\') => {
                    self.text += &mark(number + 1);
                }
                _ => {}
            }
        }
        // The blank line ends any continuation.
        self.text += if guarded { "\n#endif\n" } else { "\n" };
        self.text += &mark(last);
    }

    /// Leaves it to the preprocessor to say whether a header that cannot be had matters.
    fn include(&mut self, header: &str, is_local: bool, folder: &Path) {
        let path = folder.join(header);
        let cause = match is_local.then(|| self.add_file(&path)) {
            Some(Ok(())) => return,
            _ if BUILT_IN.contains(&header) => return,
            Some(Err(error)) => format!("cannot read {}: {error}", path.display()),
            None => format!("there is no <{header}> here, nor any other system header"),
        };
        let _ = writeln!(self.text, "#error \"{}\"", quotable(&cause));
    }
}

fn read_text(path: &Path, most_bytes: usize) -> io::Result<String> {
    let metadata = fs::metadata(path)?;
    if !metadata.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    if metadata.len() > most_bytes as u64 {
        return Err(io::Error::other("a block's code may have at most 16 MiB in all"));
    }
    // Bytes of another 8-bit encoding can only be in comments and strings.
    let text = String::from_utf8_lossy(&fs::read(path)?).into_owned();
    if text.contains('\0') {
        return Err(io::Error::other("it is UTF-16, or is not text"));
    }
    Ok(text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n"))
}

fn quotable(text: &str) -> String {
    text.replace(|c: char| c == '"' || c == '\\' || c.is_control(), "?")
}

fn first_word(text: &str) -> (&str, &str) {
    text.split_at(text.find(|c| !is_word_character(c)).unwrap_or(text.len()))
}

/// The word after a line's `#`, and what follows that.
fn directive(line: &str) -> Option<(&str, &str)> {
    let (word, rest) = first_word(line.trim_start().strip_prefix('#')?.trim_start());
    Some((word, rest.trim_start()))
}

/// The name between quotes or angle brackets, and what follows it.
fn included(text: &str) -> Option<(&str, &str)> {
    text.strip_prefix(['"', '<'])?.split_once(['"', '>'])
}

/// Whether a `/*` is open at the end of `line`.
fn ends_in_comment(line: &str, mut in_comment: bool) -> bool {
    let (mut rest, mut in_string) = (line.as_bytes(), false);
    loop {
        let mut step = 1;
        match rest {
            [] => return in_comment,
            [b'*', b'/', ..] if in_comment => (in_comment, step) = (false, 2),
            _ if in_comment => {}
            [b'\\', _, ..] => step = 2,
            [b'\'', b'"', b'\'', ..] if !in_string => step = 3,
            [b'"', ..] => in_string = !in_string,
            _ if in_string => {}
            [b'/', b'/', ..] => return false,
            [b'/', b'*', ..] => (in_comment, step) = (true, 2),
            _ => {}
        }
        rest = &rest[step..];
    }
}
