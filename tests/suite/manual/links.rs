//! The manual's links within the repository. Those to the web are not followed.

use super::page::Page;
use crate::support::checkout::checkout;

pub fn lead_somewhere() {
    let (pages, mut broken) = (Page::all(), Vec::new());
    let place = |page: &Page| checkout().join(&page.path).canonicalize().unwrap();
    for page in &pages {
        for link in page.links.iter().filter(|link| !link.contains("://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target =
                if file.is_empty() { place(page) } else { place(page).with_file_name(file) };
            let is_there = target.canonicalize().is_ok_and(|target| {
                let mut targets = pages.iter().filter(|page| place(page) == target);
                anchor.is_empty() || targets.any(|page| page.anchors.contains(&anchor.into()))
            });
            if !is_there {
                broken.push(format!("{}: {link}", page.path));
            }
        }
    }
    assert!(broken.is_empty(), "broken links: {broken:#?}");
}

pub fn the_readme_lists_every_page() {
    let pages = Page::all();
    let (readme, rest) = pages.split_first().unwrap();
    let unlisted = rest.iter().map(|page| &page.path).filter(|path| !readme.links.contains(path));
    assert_eq!(Vec::from_iter(unlisted), [""; 0]);
}
