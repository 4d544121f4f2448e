//! Evaluates the variables of one file, and the parameters of its blocks.

use std::cell::{Cell, RefCell};
use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use cuflow_core::Value;

use super::document::{Block, Document, State};
use super::problems::{Noted, Problems};
use super::table::{self, Row};
use crate::expr::{self, Account, Error, Expr, Imports, Object, Scope, Span, unknown_name};

pub type Outcome<T> = Result<T, Noted>;

/// Makes a variable's value of its own, which is `None` if that has no value.
pub type Override<'a> = Box<dyn Fn(Object) -> expr::Result<Object> + 'a>;

static TABLE_IMPORTS: LazyLock<Imports> = LazyLock::new(Imports::for_table);

/// A variable is evaluated only if a block needs it, so one that only a label shows can do no harm.
pub struct Variables<'a> {
    pub document: &'a Document,
    pub problems: &'a Problems,
    pub account: &'a Account,
    blocks: HashMap<&'a str, &'a Block>,
    overrides: HashMap<&'a str, Override<'a>>,
    values: RefCell<HashMap<&'a str, Outcome<Object>>>,
    /// Why the last look-up failed: it met a variable that is yet to be evaluated, or has no value.
    wanted: Cell<Option<&'a str>>,
    inherited_failure: Cell<bool>,
    is_resolving: Cell<bool>,
    /// Whether an unknown name only shows that this is plain text, and so needs no search for advice.
    may_be_text: Cell<bool>,
}

pub fn is_variable(block: &Block) -> bool {
    // One that the table lacks has been reported, so what uses it need not be.
    let unknown = || block.id.starts_with("variable") || block.id == "epy_module";
    block.state == State::Enabled
        && table::row(&block.id)
            .and_then(|row| row.variable.as_ref())
            .map_or_else(unknown, |_| true)
}

impl<'a> Variables<'a> {
    pub fn new(
        document: &'a Document,
        overrides: HashMap<&'a str, Override<'a>>,
        problems: &'a Problems,
        account: &'a Account,
    ) -> Self {
        let blocks = document.blocks.iter().filter(|block| is_variable(block));
        Self {
            document,
            problems,
            account,
            blocks: blocks.map(|block| (&*block.name, block)).collect(),
            overrides,
            values: RefCell::default(),
            wanted: Cell::new(None),
            inherited_failure: Cell::new(false),
            is_resolving: Cell::new(false),
            may_be_text: Cell::new(false),
        }
    }

    pub fn note(&self, block: &Block, span: &Span, error: Error) -> Noted {
        let message = format!("`{}`: {}", block.name, error.message);
        self.problems.note(&self.document.source, span, Error { message, ..error })
    }

    /// A block's own copy of a value. The translator reports an account that cannot pay for it.
    pub fn copy(&self, object: &Object) -> Outcome<Value> {
        self.account.copy(object).map_err(|_| Noted)
    }

    /// What stands in the way of `attempt`, which is not held against the file.
    pub fn obstacles(&self, attempt: impl FnOnce()) -> Vec<String> {
        let obstacles = self.problems.withdrawn(attempt);
        if !obstacles.is_empty() {
            // A variable that failed must say so again, if another block needs it.
            self.values.borrow_mut().retain(|_, value| value.is_ok());
        }
        obstacles
    }

    /// Evaluates `name` after all that it uses. It keeps its own stack, as chains may be long.
    pub fn resolve(&self, name: &'a str) {
        self.is_resolving.set(true);
        let (mut path, mut on_path) = (vec![name], HashSet::from([name]));
        while let Some(&name) = path.last() {
            let block = self.blocks[name];
            let mut value = self.evaluate_variable(block);
            match self.wanted.take() {
                Some(used) if !on_path.insert(used) => {
                    let help = "give one of them a value that does not use the others";
                    let error = Error::new(format!("it and `{used}` depend on each other"), help);
                    value = Err(self.note(block, &block.span, error));
                }
                Some(used) => {
                    path.push(used);
                    continue;
                }
                None => {}
            }
            self.values.borrow_mut().insert(name, value);
            on_path.remove(name);
            path.pop();
        }
        self.is_resolving.set(false);
    }

    fn evaluate_variable(&self, block: &'a Block) -> Outcome<Object> {
        let row = table::row(&block.id).ok_or(Noted)?;
        let params = Params { variables: self, block, row, lane: 0 };
        params.check_refusals()?;
        let own = params.evaluate(row.variable.as_ref().ok_or(Noted)?)?;
        match self.overrides.get(&*block.name) {
            Some(make) => make(own).map_err(|error| self.note(block, &block.span, error)),
            None => Ok(own),
        }
    }

    /// An error is `None` if it is not this expression's to report.
    pub fn evaluate(&self, text: &str) -> Result<Object, Option<Error>> {
        self.attempt(text, false)
    }

    fn attempt(&self, text: &str, may_be_text: bool) -> Result<Object, Option<Error>> {
        if text.trim().is_empty() {
            return Ok(Object::None);
        }
        // The same text is parsed again for each variable that it has to wait for.
        self.account.spend(text.len())?;
        let expr = Expr::parse_python(text.trim(), &self.document.imports)?;
        loop {
            self.inherited_failure.set(false);
            self.may_be_text.set(may_be_text);
            let value = self.account.pay(|budget| expr.evaluate(self, budget));
            match self.wanted.get() {
                Some(_) if self.is_resolving.get() => return Err(None),
                Some(name) => {
                    self.wanted.set(None);
                    self.resolve(name);
                }
                None => {
                    return value.map_err(|error| (!self.inherited_failure.get()).then_some(error));
                }
            }
        }
    }

    /// As GRC reads a string: an expression if that gives text, and otherwise as it is written.
    pub fn evaluate_text(&self, text: &str) -> Result<Object, Option<Error>> {
        let has_pair = |quote: char| text.matches(quote).count() >= 2;
        // Python might have made something of it, and a file must not be named after the code.
        let is_code = has_pair('"')
            || has_pair('\'')
            || text.trim_end().ends_with(')') && !text.contains(' ');
        match self.attempt(text, !is_code) {
            Ok(text @ Object::Str(_)) => Ok(text),
            Err(None) => Err(None),
            Err(error) if is_code => Err(error),
            _ => Ok(Object::str(text)),
        }
    }
}

impl Scope for Variables<'_> {
    fn get(&self, name: &str) -> Option<expr::Result<Object>> {
        let (&name, _) = self.blocks.get_key_value(name)?;
        match self.values.borrow().get(name) {
            Some(Ok(value)) => return Some(Ok(value.clone())),
            Some(Err(Noted)) => self.inherited_failure.set(true),
            None => self.wanted.set(Some(name)),
        }
        Some(Err(Error::new("", "")))
    }

    fn unknown(&self, name: &str) -> Error {
        if self.may_be_text.get() {
            return Error::new("", "");
        }
        let error = unknown_name(name, self.blocks.keys().copied());
        Error {
            help: error.help.replace("declare it under [vars]", "enable a variable of that name"),
            ..error
        }
    }
}

/// The parameters of one block, as the expressions of its row see them.
pub struct Params<'a, 'v> {
    pub variables: &'v Variables<'a>,
    pub block: &'a Block,
    pub row: &'static Row,
    pub lane: usize,
}

impl Params<'_, '_> {
    /// What the file has for a parameter, or else its default, and where.
    fn written(&self, name: &str) -> Option<(&str, &Span)> {
        let old_names = self.row.renamed.iter().filter(|(_, new)| *new == name);
        let mut names = [name].into_iter().chain(old_names.map(|(old, _)| &**old));
        let default = self.row.parameters().into_iter().find_map(|table| table.get(name))?;
        let given = names.find_map(|name| self.block.param(name));
        Some(given.map_or((default, &self.block.span), |given| (&given.text, &given.span)))
    }

    pub fn place(&self, name: &str) -> &Span {
        self.written(name).map_or(&self.block.span, |(_, span)| span)
    }

    pub fn param(&self, name: &str) -> Option<Outcome<Object>> {
        let (text, span) = self.written(name)?;
        if self.row.words.contains_key(name) {
            return Some(Ok(Object::str(text.trim().trim_matches(['"', '\'']))));
        }
        let is_text = match &self.row.text_when {
            Some(condition) if self.row.typed.contains_key(name) => {
                self.holds(condition).unwrap_or(false)
            }
            _ => self.row.texts.contains_key(name),
        };
        let value = match is_text.then(|| self.variables.evaluate_text(text)) {
            // A display's label may look like code, and can do no harm.
            Some(Err(Some(_))) if self.row.is_display() => Ok(Object::str(text)),
            Some(value) => value,
            None => self.variables.evaluate(text),
        };
        Some(value.map_err(|error| {
            let Some(error) = error else { return Noted };
            let message = format!("in `{name}`, {}", error.message);
            self.variables.note(self.block, span, Error { message, ..error })
        }))
    }

    /// Evaluates one of the row's expressions.
    pub fn evaluate(&self, text: &str) -> Outcome<Object> {
        let scope = RowScope { params: self, failed: Cell::new(false) };
        let expr = Expr::parse_python(text, &TABLE_IMPORTS);
        let value = expr.and_then(|expr| {
            let value = self.variables.account.pay(|budget| expr.evaluate(&scope, budget));
            // The first bad parameter must not hide the others.
            if scope.failed.get() && self.variables.wanted.get().is_none() {
                expr.free_names().iter().for_each(|(name, _)| _ = scope.get(name));
            }
            value
        });
        value.map_err(|error| match scope.failed.get() {
            true => Noted,
            false => self.variables.note(self.block, &self.block.span, error),
        })
    }

    pub fn holds(&self, condition: &str) -> Outcome<bool> {
        Ok(self.evaluate(condition)?.is_true())
    }

    /// Notes each parameter that the row does not know.
    pub fn check_options(&self) {
        let Self { variables, block, row, .. } = *self;
        for (name, given) in block.params.iter().filter(|(name, _)| !row.knows(name)) {
            let message = format!("the option `{name}` of {} is not supported", block.id);
            let help = "remove the unknown options from the file, if they do not matter";
            variables.note(block, &given.span, Error::new(message, help));
        }
    }

    /// The parameters that are set, and have no effect here.
    pub fn unapplied(&self) -> Outcome<Vec<&'static str>> {
        let mut names = Vec::new();
        for (name, condition) in &self.row.warns {
            names.extend(self.holds(condition)?.then_some(&**name));
        }
        Ok(names)
    }

    pub fn check_refusals(&self) -> Outcome<()> {
        let mut outcome = Ok(());
        for (name, condition) in &self.row.refuses {
            if !self.holds(condition).inspect_err(|_| outcome = Err(Noted)).unwrap_or(false) {
                continue;
            }
            let written = self.written(name).map_or(self.block.word(name), |(text, _)| text);
            let message =
                format!("{name} = {} is not supported in {}", written.trim(), self.block.id);
            let error = Error::new(message, "change the options that are not supported");
            outcome = Err(self.variables.note(self.block, self.place(name), error));
        }
        outcome
    }
}

struct RowScope<'a, 'v, 'p> {
    params: &'p Params<'a, 'v>,
    failed: Cell<bool>,
}

impl Scope for RowScope<'_, '_, '_> {
    fn get(&self, name: &str) -> Option<expr::Result<Object>> {
        // A parameter that is named like a keyword has a trailing underscore.
        let param = self.params.param(name).or_else(|| self.params.param(name.strip_suffix('_')?));
        let value = param.or_else(|| match name {
            "lane" => Some(Ok(Object::Int(self.params.lane as i64))),
            "name" => Some(Ok(Object::str(&*self.params.block.name))),
            "id" => Some(Ok(Object::str(&*self.params.block.id))),
            _ => self.params.row.derived.get(name).map(|text| self.params.evaluate(text)),
        })?;
        self.failed.set(self.failed.get() || value.is_err());
        Some(value.map_err(|Noted| Error::new("", "")))
    }

    fn unknown(&self, name: &str) -> Error {
        unknown_name(name, std::iter::empty())
    }
}
