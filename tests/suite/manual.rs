//! The manual's commands and flowgraphs run, and its links lead somewhere.
//!
//! A `cuflow` command and a whole flowgraph are run as they stand. Any other listing needs a row
//! in [`exceptions`].

mod exceptions;
mod links;
mod page;
mod reader;

use std::collections::BTreeMap;

use crate::support::checkout::IN_CHECKOUT;
use crate::support::{Need, Suite};
use exceptions::{EXCEPTIONS, Treatment, treatment};
use page::{Page, read};
use reader::Reader;

pub fn add(suite: &mut Suite) {
    let needs = &[IN_CHECKOUT];
    suite.test("manual::every_listing_is_accounted_for", needs, every_listing_is_accounted_for);
    suite.test("manual::links_lead_somewhere", needs, links::lead_somewhere);
    suite.test("manual::the_readme_lists_every_page", needs, links::the_readme_lists_every_page);
    for page in Page::all() {
        let treatments: Vec<_> = page.listings.iter().filter_map(treatment).collect();
        if treatments.iter().any(|treatment| treatment.is_tried_here()) {
            let uses_curl = page.listings.iter().any(|listing| listing.text.starts_with("curl "));
            let needs = if uses_curl { &[Need::Program("curl")][..] } else { &[] };
            let name = format!("manual::follow::{}", page.path);
            suite.test(&name, needs, move || Reader::new().follow(&page));
        }
    }
}

fn every_listing_is_accounted_for() {
    let listings: Vec<_> = Page::all().into_iter().flat_map(|page| page.listings).collect();
    let (mut counts, mut faults) = (BTreeMap::new(), Vec::new());
    for listing in &listings {
        match treatment(listing) {
            Some(treatment) => *counts.entry(treatment.kind()).or_insert(0) += 1,
            None => faults.push(format!("no row for this, in {}:\n{}", listing.page, listing.text)),
        }
    }
    for exception in EXCEPTIONS {
        let (page, part, treatment) = *exception;
        if !listings.iter().any(|listing| exceptions::applies(exception, listing)) {
            faults.push(format!("{page} no longer has `{part}`"));
        }
        match treatment {
            Treatment::TestedIn(file, part) if !read(file).contains(part) => {
                faults.push(format!("{file} no longer has `{part}`"));
            }
            Treatment::Untried(reason) => println!("not run: `{part}` in {page}: {reason}"),
            _ => {}
        }
    }
    println!("{counts:#?}");
    assert!(faults.is_empty(), "mend tests/suite/manual/exceptions.rs:\n{}", faults.join("\n"));
}
