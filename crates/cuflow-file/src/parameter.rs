//! A block's parameter, which is evaluated once its kind and the block's inputs are known.

use std::sync::{Arc, Mutex};

use cuflow_core::{Kind, ParamContext, Problem, Value, lock};

use crate::expr::{Account, Budget, Error, Object, Result, Scope, Span};
use crate::setting::{Entry, Reading, Setting};
use crate::source::{Fault, Place};
use crate::vars::{AUTO, Depths, Input, Names, Vars};

pub(crate) struct Parameter {
    entry: Entry,
    vars: Arc<Vars>,
    needs: Depths,
    /// What its latest evaluation cost.
    account: Account,
    /// The planner's errors name only the parameter, so the place of the cause is kept here.
    failed_at: Mutex<Vec<Place>>,
}

impl Parameter {
    pub fn new(entry: Entry, vars: &Arc<Vars>) -> Self {
        let needs = vars.needs(entry.setting.possible_names().iter().map(String::as_str));
        let account = vars.account.share();
        Self { entry, vars: vars.clone(), needs, account, failed_at: Mutex::default() }
    }

    pub fn name(&self) -> &str {
        &self.entry.name
    }

    /// The outputs that feed the subgraphs on whose inputs it depends.
    pub fn feeders(&self) -> impl Iterator<Item = (usize, &str)> {
        self.vars.feeders(self.needs)
    }

    pub fn value(&self, context: &ParamContext<'_>) -> std::result::Result<Value, Problem> {
        let result = self.evaluate(context);
        *lock(&self.failed_at) =
            result.as_ref().err().map_or(Vec::new(), |fault| fault.places.clone());
        result.map_err(|fault| Problem::from(fault).param(self.name()))
    }

    fn evaluate(&self, context: &ParamContext<'_>) -> std::result::Result<Value, Fault> {
        let observed = |(depth, feeder)| Some((depth, context.observed(feeder)?.clone()));
        let inputs: Vec<_> = self.feeders().filter_map(observed).collect();
        let values = &*self.vars.values(context.variables, &inputs)?;
        let input = context.inputs.first().map_or(Input::Absent, Input::Known);
        let scope = &Names { vars: &self.vars, values, input };
        let Entry { name, setting, span } = &self.entry;
        let account = &self.account;
        account.refund();
        account
            .pay(|budget| Evaluation { scope, budget, account }.value(name, setting, context.kind))
            .map_err(|error| self.vars.source.fault(error.at(span)))
    }

    /// The place of its error, or of the one in its entry at `path`, as in `k` or `filter.taps`.
    pub fn places(&self, path: &str) -> Vec<Place> {
        let failed_at = lock(&self.failed_at);
        match failed_at.is_empty() {
            true => vec![self.vars.source.place(span_within(&self.entry, path))],
            false => failed_at.clone(),
        }
    }
}

fn span_within(entry: &Entry, path: &str) -> Span {
    let (first, rest) = path.split_once('.').unwrap_or((path, ""));
    let entries = entry.setting.as_table().unwrap_or_default();
    let inner = entries.iter().find(|inner| inner.name == first);
    inner.map_or(entry.span.clone(), |inner| span_within(inner, rest))
}

struct Evaluation<'a> {
    scope: &'a dyn Scope,
    budget: &'a mut Budget,
    account: &'a Account,
}

impl Evaluation<'_> {
    fn value(&mut self, name: &str, setting: &Setting, kind: &Kind) -> Result<Value> {
        match (kind, setting.as_table()) {
            (Kind::Table(each), Some(entries)) => return self.table(name, entries, each),
            (Kind::Any, Some(entries)) => return self.table(name, entries, kind),
            (_, Some(_)) => {
                let help = "give a number, a string, true, false or a list of those";
                return Err(Error::new(format!("`{name}` must be {kind}, not a table"), help));
            }
            (Kind::Table(_), None) => {
                let message = format!("`{name}` must be {kind}");
                return Err(Error::new(message, format!("write it as {name} = {{ key = VALUE }}")));
            }
            (_, None) => {}
        }
        if let (Kind::Any, Some(items)) = (kind, setting.as_list_with_tables()) {
            let values = items.iter().map(|item| self.value(name, item, kind));
            return values.collect::<Result<_>>().map(Value::List);
        }
        let reading = if kind.is_text() { Reading::Text } else { Reading::Expression };
        match (kind, reading, setting.evaluate(reading, self.scope, self.budget)?) {
            (Kind::Any, _, value) => self.account.copy(&value),
            (Kind::Texts, _, Object::Sequence(list)) => list
                .items
                .iter()
                .map(|item| self.text(item))
                .collect::<Result<_>>()
                .map(Value::List),
            (_, Reading::Text, value) => self.text(&value),
            (_, _, Object::Str(word)) if &*word == AUTO => Ok(Value::None),
            (_, _, text @ Object::Str(_)) => {
                let message = format!("`{name}` must be {kind}, not {}", text.describe());
                Err(Error::new(message, text.number_help()))
            }
            (_, _, value) => self.account.copy(&value),
        }
    }

    fn table(&mut self, name: &str, entries: &[Entry], kind: &Kind) -> Result<Value> {
        let entry = |entry: &Entry| {
            let name = format!("{name}.{}", entry.name);
            let value = self.value(&name, &entry.setting, kind).map_err(|e| e.at(&entry.span))?;
            if !kind.accepts(&value) {
                let message = format!("`{name}` must be {kind}, not {value}");
                return Err(Error::new(message, "change or remove this entry").at(&entry.span));
            }
            Ok((entry.name.clone(), value))
        };
        entries.iter().map(entry).collect::<Result<_>>().map(Value::Map)
    }

    /// Where text is wanted, a number stands for its digits.
    fn text(&mut self, value: &Object) -> Result<Value> {
        match value {
            Object::Int(_) | Object::Float(_) => value.to_text(self.budget).map(Value::Text),
            other => self.account.copy(other),
        }
    }
}
