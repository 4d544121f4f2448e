//! The examples of long recordings in `docs/recordings.md`, taken from the page.

use super::names;
use crate::support::scratch::Scratch;
use crate::support::{Suite, Target, process};

const PAGE: &str = include_str!("../../../docs/recordings.md");

pub fn add(suite: &mut Suite) {
    crate::tests! { suite, "long_recordings::page":
        the_examples_record_and_replay on &Target::PLAIN,
    }
}

fn the_examples_record_and_replay(target: Target) {
    let examples = PAGE.split("```").filter_map(|fenced| fenced.strip_prefix("toml\n"));
    let flowgraphs: Vec<&str> = examples.filter(|text| text.starts_with("version")).collect();
    assert_eq!(flowgraphs.len(), 2);
    let (scratch, mut bytes) = (Scratch::new(), vec![0u8; 2 * 8000 * 150]);
    fastrand::Rng::with_seed(6).fill(&mut bytes);
    scratch.write("hf_20260102_030405Z_7074k_8k.cu8", &bytes);
    for flowgraph in flowgraphs {
        scratch.write("graph.toml", flowgraph.as_bytes());
        scratch.cuflow(&format!("run graph.toml {}", process::flags(target))).succeeds();
    }
    let parts = names(&scratch, "night_");
    assert!(parts.len() == 3 && PAGE.contains(&parts[1]), "{parts:?}");
    assert!(scratch.read::<u8>("burst.cu8") == bytes[2 * 8000 * 55..2 * 8000 * 70]);
}
