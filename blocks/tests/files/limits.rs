//! Metadata past a limit is refused before it is parsed, and is never written.

use std::fs::File;

use cuflow_core::Device;
use serde_json::{Value, json};

use crate::params;
use crate::support::{Folder, noise, plan, start};

fn with_annotations(list: &str) -> Vec<u8> {
    format!(r#"{{"global": {{"core:datatype": "cu8"}}, "annotations": [{list}]}}"#).into()
}

fn assert_refused(folder: &Folder, name: &str, why: &str) {
    folder.assert_refused((name, params![]), ("out.bin", params![]), why);
}

#[test]
fn sigmf_metadata_past_a_limit_is_refused() {
    let (folder, name) = (Folder::new(), "x.sigmf-meta");
    folder.put("x.sigmf-data", &noise(20));
    File::create(folder.path(name)).unwrap().set_len((64 << 20) + 1).unwrap();
    assert_refused(&folder, name, "larger than 64 MiB");
    let extensions = json!({"global": {"core:datatype": "cu8", "core:extensions": vec![0; 1001]}});
    // The first three are not JSON, which would be the error if they were parsed.
    for (text, why) in [
        (with_annotations(&"{},".repeat(500_000)), "more than 500000 captures, annotations"),
        (with_annotations(&"0,".repeat(4_000_000)), "more than 4000000 values"),
        (with_annotations(&"[".repeat(200)), "recursion limit"),
        (extensions.to_string().into(), "more than 1000 extensions"),
    ] {
        assert_refused(folder.put(name, &text), name, why);
    }
    let comment = json!({"core:comment": "\\\"{".repeat(600_000)});
    folder.put(name, &with_annotations(&comment.to_string()));
    assert_eq!(folder.read(name, params![]).signal.length, Some(10));
}

#[test]
fn an_archive_whose_listing_is_too_long_is_refused() {
    let folder = Folder::new();
    let header = |kind, size| {
        let mut header = tar::Header::new_gnu();
        header.set_path("x").unwrap();
        header.set_entry_type(kind);
        header.set_size(size);
        header.set_cksum();
        header.as_bytes().to_vec()
    };
    folder.put("many.sigmf", &header(tar::EntryType::Regular, 0).repeat(16_384));
    folder.put("long.sigmf", &header(tar::EntryType::GNULongName, 1 << 36));
    File::options().write(true).open(folder.path("long.sigmf")).unwrap().set_len(1 << 37).unwrap();
    for name in ["many.sigmf", "long.sigmf"] {
        assert_refused(&folder, name, "headers pass 8 MiB");
    }
}

#[test]
fn tags_past_the_limit_are_counted_as_lost_and_leave_room_for_captures() {
    let folder = Folder::new();
    let capture = |at: u64| json!({"core:sample_start": at, "core:frequency": at});
    let meta = json!({
        "global": {"core:datatype": "cu8"},
        "captures": [capture(0), capture(5)],
        "annotations": [{"core:sample_start": 1, "a:values": vec![0; 400_000]}],
    });
    folder.put("x.sigmf-meta", meta.to_string().as_bytes()).put("x.sigmf-data", &noise(20));
    let mut graph = cuflow_core::Graph::new();
    folder.add(&mut graph, "source", "file_source", ("x.sigmf-meta", params![repeat = true]));
    folder.add(&mut graph, "sink", "file_sink", ("out.sigmf-meta", params![]));
    graph.add("head", "head").set("items", 110);
    graph.chain(&["source", "head", "sink"]);
    let summary = plan(&graph, &Device::cpu(), Some(10)).unwrap().start().unwrap().wait().unwrap();
    let mut tallies = summary.stages.iter().flat_map(|stage| &stage.tallies);
    let lost = tallies.find(|tally| tally.name == "unrecorded tags").unwrap();
    assert_eq!((lost.count, lost.is_loss), (3, true));

    let written: Value = serde_json::from_slice(&folder.get("out.sigmf-meta")).unwrap();
    assert_eq!(written["annotations"].as_array().unwrap().len(), 8);
    assert_eq!(written["captures"].as_array().unwrap().len(), 22);
    drop(written);
    start(&folder.graph(("out.sigmf-meta", params![offset = 100]), ("last.cu8", params![])))
        .wait()
        .unwrap();
    assert_eq!(folder.get("last.cu8"), noise(20));
}
