//! Turns the compiler's log into an error at the author's own line.

use cuflow_core::DeviceError;

use crate::refusal::refuse;

/// The names that `#line` gives to code that comes from parameters.
pub const CODE: &str = "<code>";
pub const EXPR: &str = "<expr>";
pub const ENTRY: &str = "<entry>";

/// What follows an expression, on what counts as its last line.
pub const AFTER_EXPR: &str = "); } // The end of the expression.";

/// Names that the generated code leaves undefined, so that the compiler stops at a mistake.
pub const UNCLOSED: &str = "cuflow_braces_match";
pub const NEEDS_THREADS: &str = "cuflow_shared_needs_threads";
pub const LAUNCH_BOUNDS: &str = "cuflow_launch_bounds";

/// Such a name, the mistake, and its cure.
const MISTAKES: [(&str, &str, &str); 3] = [
    (UNCLOSED, "the braces do not match", "look for a missing or extra `}` above this line"),
    (
        NEEDS_THREADS,
        "it uses shared memory, but the size of its thread blocks is not fixed",
        "set `threads` on the block; the code then has it as THREADS",
    ),
    (
        LAUNCH_BOUNDS,
        "`__launch_bounds__` has no effect here",
        "remove it, and set `threads` on the block",
    ),
];

/// Words of the compiler's, and what usually lies behind them.
const HINTS: &[(&[&str], &str)] = &[
    (&["cannot read"], "an included file is relative to the file that includes it"),
    (&["system header"], "remove it; docs/inline-cuda.md lists what the code can use"),
    (&["\"THREADS\" is undefined"], "set `threads` on the block"),
    (&["\"THREADS\" has already"], "THREADS is given to the code, from `threads`"),
    (&["operand of \"*\" must be a pointer"], "a power is powf(x, y)"),
    (&["\"pi\" is undefined"], "write PI, or M_PI for a double"),
    (
        &["integral or unscoped enum", "no operator \"[]\""],
        "an index, and the operands of % & | ^ << >>, must be integers; a parameter is one only \
         with param_types = { name = \"int32\" }",
    ),
    (
        &["must be a modifiable lvalue"],
        "inputs, parameters and `state` are read-only; write state to `next`",
    ),
    (&["function from \"complex"], "take the abs, arg, real or imag, or make the type complex"),
    (
        &["Complex<", "user-defined literal"],
        "a complex number is made with complex64{re, im} or cast<complex64>(x), and its parts are \
         z.re and z.im",
    ),
];

/// The most errors that are shown. Later ones mostly follow from the first.
const SHOWN: usize = 4;

/// One error in a log.
struct Complaint<'a> {
    file: &'a str,
    line: &'a str,
    text: &'a str,
    /// The line of code, and a caret under the place.
    excerpt: Vec<&'a str>,
}

/// What a block knows of its code.
pub struct Context<'a> {
    /// The parameter to blame for an error that is in none of the author's text.
    pub param: &'a str,
    /// The function that is to be called.
    pub entry: &'a str,
    /// Says what names the code is given.
    pub names: &'a str,
}

impl Context<'_> {
    /// Errors other than the compiler's pass through.
    pub fn explain(&self, error: anyhow::Error) -> anyhow::Error {
        let Some(DeviceError::Compile { log, .. }) = error.downcast_ref() else {
            return error;
        };
        let complaints = complaints(log);
        let Some(first) = complaints.first() else {
            return refuse(self.param, format!("it does not compile:\n{log}"), self.names);
        };
        let param = match first.file {
            CODE | EXPR | ENTRY => first.file.trim_matches(['<', '>']),
            _ if first.is_in_a_file() => "file",
            _ => self.param,
        };
        if let Some((_, cause, cure)) = MISTAKES.iter().find(|(name, ..)| first.mentions(name)) {
            return refuse(param, format!("{}{cause}", first.place()), *cure);
        }
        if let Some((cause, cure)) = first.text.split_once("; ").filter(|_| first.is_ours()) {
            return refuse(param, cause, cure);
        }
        if first.file == ENTRY {
            let message = format!("its code has no one function named `{}`", self.entry);
            return refuse(
                param,
                message,
                "name the function with `entry`, and do not overload it",
            );
        }
        let shown = complaints
            .iter()
            .take(if first.file == EXPR { 1 } else { SHOWN })
            .filter(|c| !c.mentions(UNCLOSED));
        let shown = shown.filter(|c| first.is_ours() || !c.is_ours()).map(Complaint::show);
        let hint =
            HINTS.iter().find(|(signs, _)| signs.iter().any(|sign| first.text.contains(sign)));
        let help = hint.map_or(self.names, |(_, hint)| hint);
        refuse(param, shown.collect::<Vec<_>>().join("\n"), help)
    }
}

impl Complaint<'_> {
    /// Whether it is in cuflow's headers or in generated code.
    fn is_ours(&self) -> bool {
        let headers = ["cuflow.cuh", "custom.cuh", "custom/pointwise.cuh", "custom/kernel.cuh"];
        [ENTRY, "<generated>"].contains(&self.file) || headers.contains(&self.file)
    }

    fn is_in_a_file(&self) -> bool {
        !self.is_ours() && !self.file.starts_with('<')
    }

    fn mentions(&self, name: &str) -> bool {
        self.text.contains(name) || self.excerpt.iter().any(|line| line.contains(name))
    }

    fn place(&self) -> String {
        match (self.file, self.line) {
            (EXPR, "1") => String::new(),
            (EXPR | CODE, line) => {
                format!("line {line} of `{}`: ", self.file.trim_matches(['<', '>']))
            }
            _ if self.is_in_a_file() => format!("{}:{}: ", self.file, self.line),
            _ => String::new(),
        }
    }

    fn show(&self) -> String {
        let is_generated =
            |line: &&str| [AFTER_EXPR, "#error"].iter().any(|ours| line.trim().starts_with(ours));
        let is_authors = !self.is_ours() && !self.excerpt.first().is_some_and(is_generated);
        let excerpt = self.excerpt.iter().filter(|_| is_authors);
        let excerpt: String = excerpt.flat_map(|line| ["\n", line]).collect();
        format!("{}{}{excerpt}", self.place(), self.text)
    }
}

/// Each starts `FILE(LINE): error: TEXT`, and runs to a blank line.
fn complaints(log: &str) -> Vec<Complaint<'_>> {
    let mut lines = log.lines();
    let mut found = Vec::new();
    while let Some(heading) = lines.next() {
        let Some(mut complaint) = parse_heading(heading) else { continue };
        let rest: Vec<&str> = lines.by_ref().take_while(|line| !line.trim().is_empty()).collect();
        if let Some(caret) = rest.iter().position(|line| line.trim() == "^") {
            complaint.excerpt = rest[caret.saturating_sub(1)..=caret].to_vec();
        }
        found.push(complaint);
    }
    found
}

fn parse_heading(heading: &str) -> Option<Complaint<'_>> {
    let mut severities = ["): error", "): catastrophic error"].into_iter();
    let (place, rest) = severities.find_map(|severity| heading.split_once(severity))?;
    let (file, line) = place.rsplit_once('(')?;
    let (_, text) = rest.split_once(": ")?;
    let mut wrappers = ["static assertion failed with \"", "#error directive: \""].into_iter();
    let unwrapped = wrappers.find_map(|start| text.strip_prefix(start)?.strip_suffix('"'));
    Some(Complaint { file, line, text: unwrapped.unwrap_or(text), excerpt: Vec::new() })
}
