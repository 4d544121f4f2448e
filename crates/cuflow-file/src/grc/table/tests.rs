use super::{ROWS, Row};
use crate::expr::{Expr, Imports};

fn expressions(row: &Row) -> impl Iterator<Item = &String> {
    let links = row.chain.iter().flatten().filter(|(key, _)| *key != "type");
    let tables = [&row.derived, &row.refuses, &row.warns, &row.carries, &row.widget];
    let tables = links.chain(tables.into_iter().flatten()).map(|(_, text)| text);
    tables.chain(&row.lanes).chain(&row.variable).chain(&row.text_when)
}

#[test]
fn every_row_uses_all_that_it_declares_and_nothing_else() {
    for (id, row) in ROWS.iter() {
        let mut used: Vec<String> = row.reads.iter().chain(&row.writes).cloned().collect();
        for text in expressions(row) {
            let expr = Expr::parse_python(text, &Imports::for_table());
            let expr = expr.unwrap_or_else(|error| panic!("{id}: {text}: {}", error.message));
            used.extend(
                expr.free_names().iter().map(|(name, _)| name.trim_end_matches('_').into()),
            );
        }
        let declared =
            || row.parameters().into_iter().chain([&row.derived]).flat_map(|table| table.keys());
        for name in
            used.iter().filter(|name| !["id", "lane", "name", "pi"].contains(&name.as_str()))
        {
            assert!(declared().any(|known| known == name), "{id} does not declare `{name}`");
        }
        // A type that the edges imply need not be looked at.
        for name in declared().filter(|name| !["type", "vlen"].contains(&name.as_str())) {
            assert!(used.contains(name), "{id} silently ignores `{name}`; say so in `ignores`");
        }
        for new in row.renamed.values() {
            assert!(declared().any(|known| known == new), "{id} renames to `{new}`");
        }
    }
}

#[test]
fn every_link_is_a_standard_block_with_those_parameters() {
    let registry = cuflow_blocks::registry();
    for (id, link) in ROWS.iter().flat_map(|(id, row)| row.chain.iter().map(move |link| (id, link)))
    {
        let known = registry.get(&link["type"]).unwrap_or_else(|| panic!("{id}: no such type"));
        for key in link.keys().filter(|key| !["type", "when", "on_full"].contains(&key.as_str())) {
            assert!(known.params.iter().any(|param| param.name == key), "{id}: no `{key}`");
        }
    }
}
