//! SigMF pairs and archives.

use std::io::Read;
use std::time::{Duration, UNIX_EPOCH};

use serde_json::{Value, json};

use crate::params;
use crate::support::{Folder, bytes, noise};

fn metadata(global: Value, captures: Value) -> Vec<u8> {
    let root = json!({ "global": global, "captures": captures, "annotations": [] });
    root.to_string().into_bytes()
}

fn plain(datatype: &str) -> Vec<u8> {
    metadata(json!({ "core:datatype": datatype }), json!([]))
}

fn archive(members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut builder = tar::Builder::new(Vec::new());
    for (name, content) in members {
        let mut header = tar::Header::new_gnu();
        header.set_size(content.len() as u64);
        builder.append_data(&mut header, name, *content).unwrap();
    }
    builder.into_inner().unwrap()
}

#[test]
fn every_datatype_reads() {
    let folder = Folder::new();
    let values = [-1.0, 0.5, 0.0, -0.25];
    for (name, stored) in [
        ("i8", bytes(&[-128i8, 64, 0, -32])),
        ("i16", bytes(&[i16::MIN, 16384, 0, -8192])),
        ("u16", bytes(&[0u16, 49152, 32768, 24576])),
        ("i32", bytes(&[i32::MIN, 1 << 30, 0, -1 << 29])),
        ("u32", bytes(&[0u32, 3 << 30, 1 << 31, 3 << 29])),
        ("f32", bytes(&values)),
        ("f64", bytes(&values.map(f64::from))),
    ] {
        let mut swapped = stored.clone();
        swapped.chunks_mut(stored.len() / 4).for_each(<[u8]>::reverse);
        for (order, stored) in [("le", &stored), ("be", &swapped)] {
            for (kind, items) in [("r", 4), ("c", 2)] {
                folder.put("x.sigmf-meta", &plain(&format!("{kind}{name}_{order}")));
                let read = folder.put("x.sigmf-data", stored).read("x.sigmf-meta", params![]);
                assert_eq!(read.signal.length, Some(items));
                read.assert_floats(&values);
            }
        }
    }
    folder.put("x.sigmf-meta", &plain("cu8")).put("x.sigmf-data", &[0, 255]);
    folder.read("x.sigmf-data", params![]).assert_floats(&[-1.0, 1.0]);
}

#[test]
fn the_edge_carries_the_first_captures_frequency_and_time() {
    let folder = Folder::new();
    let global = json!({ "core:datatype": "ci8", "core:sample_rate": 4, "core:num_channels": 3 });
    let captures = json!([
        { "core:sample_start": 2, "core:frequency": 1e9, "core:datetime": "1970-01-01T00:01:00Z" },
        { "core:sample_start": 5, "core:frequency": 2e9 },
    ]);
    folder.put("x.y.sigmf-meta", &metadata(global, captures)).put("x.y.sigmf-data", &noise(60));
    let read = folder.read("x.y.sigmf-meta", params![offset = 1]);
    assert_eq!(read.signal.to_string(), "complex64[3]");
    assert_eq!((read.signal.rate, read.signal.frequency), (Some(4.0), Some(1e9)));
    assert_eq!(read.signal.start, Some(UNIX_EPOCH + Duration::from_millis(59_750)));
    folder.write(("x.y.sigmf-meta", params![offset = 1]), ("out.sigmf-meta", params![]));
    let written: serde_json::Value = serde_json::from_slice(&folder.get("out.sigmf-meta")).unwrap();
    assert_eq!(written["captures"][2], json!({ "core:sample_start": 4, "core:frequency": 2e9 }));
}

#[test]
fn headers_and_trailers_in_a_dataset_are_skipped() {
    let folder = Folder::new();
    for offset in [0, 1000] {
        let global = json!({
            "core:datatype": "cu8",
            "core:dataset": "other.dat",
            "core:offset": offset,
            "core:trailing_bytes": 3,
        });
        let captures = json!([
            { "core:sample_start": offset, "core:header_bytes": 3 },
            { "core:sample_start": offset + 1 },
            { "core:sample_start": offset + 2, "core:header_bytes": 1 },
        ]);
        folder
            .put("x.sigmf-meta", &metadata(global, captures))
            .put("other.dat", b"###abcd#efgh###");
        assert_eq!(folder.read("x.sigmf-meta", params![scale = false]).bytes, b"abcdefgh");
    }
}

#[test]
fn an_archive_reads_in_either_order_and_when_cut_off() {
    let folder = Folder::new();
    let (json, samples) = (plain("cu8"), noise(700));
    let (meta, data) = (("a/b.sigmf-meta", &json[..]), ("a/b.sigmf-data", &samples[..]));
    let read = |file: &[u8]| folder.put("x.sigmf", file).read("x.sigmf", params![scale = false]);
    assert_eq!(read(&archive(&[data, ("a/._b.sigmf-meta", b"?"), meta])).bytes, samples);
    let cut = read(&archive(&[meta, data])[..3 * 512 + 100]);
    assert_eq!(cut.bytes, samples[..100]);
    assert!(cut.log.contains("600 bytes are missing"), "{}", cut.log);
}

#[test]
fn names_may_be_in_upper_case_and_metadata_as_windows_saves_it() {
    let folder = Folder::new();
    let text = "\u{feff}{\r\n\t\"global\": {\"core:datatype\": \"CU8\"}\r\n}\r\n".as_bytes();
    let members = [("À B.SIGMF-META", text), ("À B.SIGMF-DATA", &b"abcd"[..])];
    folder.put(members[0].0, members[0].1).put(members[1].0, members[1].1);
    folder.put("À B.SIGMF", &archive(&members));
    for name in ["À B.SIGMF-META", "À B.SIGMF-DATA", "À B.SIGMF"] {
        assert_eq!(folder.read(name, params![scale = false]).bytes, b"abcd", "{name}");
    }
}

#[test]
fn bad_recordings_are_refused() {
    let folder = Folder::new();
    let with = |key: &str, value: Value| {
        metadata(json!({ "core:datatype": "cu8", key: value }), json!([]))
    };
    let (meta, good) = ("x.sigmf-meta", plain("cu8"));
    let two = archive(&[("a.sigmf-meta", &good), ("b.sigmf-meta", &good)]);
    for (name, content, advice) in [
        (meta, b"{\"global\": ".to_vec(), "line 1"),
        (meta, b"[]".to_vec(), "`core:datatype` is missing"),
        (meta, plain("cq7"), "not a SigMF datatype"),
        (meta, with("core:sample_rate", json!("fast")), "above 0"),
        (meta, with("core:num_channels", json!(0)), "from 1"),
        (meta, with("core:dataset", json!("../x")), "a file name"),
        (meta, with("core:metadata_only", json!(true)), "without samples"),
        (meta, [0xff, 0xfe, b'{', 0, b'}', 0].into(), "not UTF-8"),
        ("x.sigmf-collection", b"{}".into(), "a file_source of its own"),
        ("x.sigmf.gz", noise(8), "compressed"),
        ("y.sigmf-data", noise(8), "set `format`"),
        ("x.sigmf", noise(2000), "not a tar archive"),
        ("x.sigmf", two, "2 recordings"),
        ("x.sigmf", archive(&[(meta, &good)]), "no `x.sigmf-data`"),
    ] {
        folder.put(name, &content);
        folder.assert_refused((name, params![]), ("out.bin", params![]), advice);
    }
}

#[test]
fn a_pair_is_written_with_what_the_edge_knows() {
    let folder = Folder::new();
    let name = "gqrx_20200102_030405_144500000_48000_fc.raw";
    folder.put(name, &bytes(&[0.5f32, -0.25, 1.0, 0.0]));
    let sink = ("out.sigmf-meta", params![sample_type = "i16"]);
    let written = folder.write((name, params![shape = 2]), sink);
    let expected = json!({
        "global": {
            "core:datatype": "ci16_le",
            "core:version": "1.2.0",
            "core:recorder": concat!("cuflow ", env!("CARGO_PKG_VERSION")),
            "core:sample_rate": 48e3,
            "core:num_channels": 2,
        },
        "captures": [{
            "core:sample_start": 0,
            "core:frequency": 144.5e6,
            "core:datetime": "2020-01-02T03:04:05Z",
        }],
        "annotations": [],
    });
    assert_eq!(serde_json::from_slice::<Value>(&written).unwrap(), expected);
    assert_eq!(folder.get("out.sigmf-data"), bytes(&[16384i16, -8192, 32767, 0]));
}

#[test]
fn an_archive_is_written_as_a_whole_tar_file() {
    let folder = Folder::new();
    for size in [0, 512, 1300] {
        folder.put("in.u8", &noise(size));
        let written = folder.write(("in.u8", params![scale = false]), ("né.sigmf", params![]));
        assert!(written.len().is_multiple_of(512) && written.ends_with(&[0; 1024]));
        let mut members = Vec::new();
        for entry in tar::Archive::new(&written[..]).entries().unwrap() {
            let (mut entry, mut content) = (entry.unwrap(), Vec::new());
            entry.read_to_end(&mut content).unwrap();
            members.push((entry.path().unwrap().display().to_string(), content));
        }
        let names: Vec<&str> = members.iter().map(|(name, _)| &**name).collect();
        assert_eq!(names, ["né/", "né/né.sigmf-meta", "né/né.sigmf-data"]);
        let json: Value = serde_json::from_slice(&members[1].1).unwrap();
        assert_eq!(json["global"]["core:datatype"], "ru8");
        assert_eq!(members[2].1, noise(size));
    }
}
