//! What the tests need of a page of the manual.

use std::fs;

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

use crate::support::checkout::checkout;

#[derive(Default)]
pub struct Page {
    /// From the top of the checkout.
    pub path: String,
    pub listings: Vec<Listing>,
    pub links: Vec<String>,
    pub anchors: Vec<String>,
}

/// One command of a `sh` block, or the whole of any other.
pub struct Listing {
    pub page: String,
    pub language: String,
    pub text: String,
}

pub fn read(path: &str) -> String {
    fs::read_to_string(checkout().join(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
}

impl Page {
    /// The README and the pages under `docs`, or none where there is no checkout.
    pub fn all() -> Vec<Self> {
        let Ok(entries) = checkout().join("docs").read_dir() else {
            return Vec::new();
        };
        let paths = entries.map(|entry| format!("docs/{}", entry.unwrap().file_name().display()));
        let mut paths: Vec<_> = paths.chain(["README.md".into()]).collect();
        paths.sort();
        paths.into_iter().filter(|path| path.ends_with(".md")).map(Self::parse).collect()
    }

    fn parse(path: String) -> Self {
        let source = read(&path);
        let mut page = Self { path, ..Self::default() };
        let (mut language, mut text) = (String::new(), String::new());
        for event in Parser::new_ext(&source, Options::ENABLE_TABLES) {
            match event {
                Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                    page.links.push(dest_url.into_string());
                }
                Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(name))) => {
                    (language, text) = (name.into_string(), String::new());
                }
                Event::Start(Tag::Heading { .. } | Tag::CodeBlock(_)) => {
                    (language, text) = Default::default();
                }
                Event::Text(part) | Event::Code(part) => text += &part,
                Event::End(TagEnd::Heading(_)) => page.anchors.push(anchor(&text)),
                Event::End(TagEnd::CodeBlock) => page.add_block(&language, &text),
                _ => {}
            }
        }
        page
    }

    fn add_block(&mut self, language: &str, text: &str) {
        let texts = if language == "sh" { commands(text) } else { vec![text.into()] };
        let listing = |text| Listing { page: self.path.clone(), language: language.into(), text };
        self.listings.extend(texts.into_iter().map(listing));
    }
}

fn commands(block: &str) -> Vec<String> {
    let joined = block.replace("\\\n", " ");
    let lines = joined.lines().filter(|line| !line.starts_with('#'));
    let commands = lines.map(|line| line.split_once(" #").map_or(line, |(command, _)| command));
    commands.map(str::trim).filter(|command| !command.is_empty()).map(Into::into).collect()
}

/// As GitHub makes it.
fn anchor(heading: &str) -> String {
    let is_kept = |letter: &char| letter.is_alphanumeric() || "-_".contains(*letter);
    heading.to_lowercase().replace(' ', "-").chars().filter(is_kept).collect()
}
