//! Reading a parsed TOML document, with errors that point into it.

use cuflow_core::suggest;
use toml::Spanned;
use toml::de::{DeString, DeTable, DeValue};

use crate::expr::{Error, Result};

/// The newest version of the format.
const VERSION: i64 = 1;

pub(crate) type Key<'a> = Spanned<DeString<'a>>;
pub(crate) type Item<'a> = Spanned<DeValue<'a>>;

pub(crate) fn table<'a, 'i>(item: &'a Item<'i>, name: &str, help: &str) -> Result<&'a DeTable<'i>> {
    item.get_ref().as_table().ok_or_else(|| wrong_type(item, name, "a table", help))
}

pub(crate) fn wrong_type(item: &Item<'_>, name: &str, wanted: &str, help: &str) -> Error {
    let found = match item.get_ref() {
        DeValue::String(_) => "text",
        DeValue::Integer(_) => "an integer",
        DeValue::Float(_) => "a float",
        DeValue::Boolean(_) => "true or false",
        DeValue::Datetime(_) => "a date",
        DeValue::Array(_) => "a list",
        DeValue::Table(_) => "a table",
    };
    Error::new(format!("`{name}` must be {wanted}, not {found}"), help).at(&item.span())
}

pub(crate) fn check_keys(table: &DeTable<'_>, known: &[&str], place: &str) -> Result<()> {
    match table.keys().find(|key| !known.contains(&key.get_ref().as_ref())) {
        None => Ok(()),
        Some(key) => {
            let help = suggest(key.get_ref(), known.iter().copied());
            Err(Error::new(format!("unknown key `{}` {place}", key.get_ref()), help)
                .at(&key.span()))
        }
    }
}

pub(crate) fn check_version(item: &Item<'_>) -> Result<()> {
    let usual = format!("write version = {VERSION}");
    let Some(digits) = item.get_ref().as_integer() else {
        return Err(wrong_type(item, "version", "an integer", &usual));
    };
    let error = match i64::from_str_radix(digits.as_str(), digits.radix()) {
        Ok(1..=VERSION) => return Ok(()),
        Ok(newer @ 1..) => Error::new(
            format!(
                "this file is version {newer} of the format, and this cuflow reads version {VERSION}"
            ),
            "upgrade cuflow to run it",
        ),
        _ => Error::new("there is no such version of the format", usual),
    };
    Err(error.at(&item.span()))
}

/// The device's name in lower case, if it is one.
pub(crate) fn device_name(text: &str) -> Option<String> {
    let name = text.trim().to_lowercase();
    let is_index = |index: &str| !index.starts_with('+') && index.parse::<u32>().is_ok();
    let is_valid = ["auto", "cpu", "cuda"].contains(&name.as_str())
        || name.strip_prefix("cuda:").is_some_and(is_index);
    is_valid.then_some(name)
}

/// Finds a top-level key that was written below a header, and so belongs to that header's table.
pub(crate) fn check_misplaced(root: &DeTable<'_>) -> Result<()> {
    let is_chain =
        |item: &Item<'_>| item.get_ref().as_str().is_some_and(|text| text.contains("->"));
    let check = |header: &str, table: &DeTable<'_>| {
        let is_block = header.starts_with("blocks.");
        // The value must fit too, since a variable or a parameter may share the name.
        let is_misplaced =
            |(key, item): &(&Key<'_>, &Item<'_>)| match (key.get_ref().as_ref(), item.get_ref()) {
                ("connect", DeValue::Array(chains)) => {
                    chains.is_empty() || chains.iter().any(is_chain)
                }
                ("connect", _) => is_chain(item),
                ("version", DeValue::Integer(_)) => {
                    !root.contains_key("version") && header.matches('.').count() < 2
                }
                ("device", DeValue::String(name)) => {
                    !is_block && !root.contains_key("device") && device_name(name).is_some()
                }
                _ => false,
            };
        table.iter().find(is_misplaced).map_or(Ok(()), |(key, _)| {
            let name = key.get_ref();
            let message = format!("`{name}` is below [{header}], so it has landed in that table");
            let help = format!("move `{name}` to the top of the file, above the first [header]");
            Err(Error::new(message, help).at(&key.span()))
        })
    };
    ["vars", "blocks"].into_iter().try_for_each(|section| {
        root.get(section).map_or(Ok(()), |item| each_table(section, item, &check))
    })
}

/// Visits `item` if it is a table, and then each table within it, with its header.
fn each_table(
    header: &str,
    item: &Item<'_>,
    visit: &impl Fn(&str, &DeTable<'_>) -> Result<()>,
) -> Result<()> {
    let Some(table) = item.get_ref().as_table() else {
        return Ok(());
    };
    visit(header, table)?;
    let mut inner = table.iter().filter(|(_, item)| item.get_ref().is_table());
    inner
        .try_for_each(|(key, item)| each_table(&format!("{header}.{}", key.get_ref()), item, visit))
}
