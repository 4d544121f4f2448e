//! Raw samples: names, scaling, and choosing what to read.

use cuflow_core::{Device, Dtype, Graph};

use crate::params;
use crate::support::{Folder, bytes, noise, plan, start};

#[test]
fn integers_are_scaled_to_full_scale_1() {
    let folder = Folder::new();
    let unsigned = [-1.0, 1.0, -0.5 / 127.5, 0.5 / 127.5];
    let signed = [-1.0, 0.5, 0.0, -0.25];
    for (name, stored, expected) in [
        ("u8", vec![0, 255, 127, 128], unsigned),
        ("i8", bytes(&[-128i8, 64, 0, -32]), signed),
        ("i16", bytes(&[i16::MIN, 16384, 0, -8192]), signed),
        ("i32", bytes(&[i32::MIN, 1 << 30, 0, -1 << 29]), signed),
        ("f32", bytes(&signed), signed),
    ] {
        for (kind, dtype) in [("", Dtype::Float32), ("c", Dtype::Complex64)] {
            let name = format!("x.{kind}{name}");
            let read = folder.put(&name, &stored).read(&name, params![]);
            assert_eq!(read.signal.dtype, dtype);
            assert_eq!(read.signal.length, Some(16 / dtype.size() as u64));
            read.assert_floats(&expected);
        }
    }
}

#[test]
fn other_programs_names_give_the_stored_type() {
    let folder = Folder::new();
    let stored = bytes(&[0.25f32, -3.0, 7.5, 1e-3]);
    for (name, dtype) in [
        ("x.CS16", Dtype::ComplexInt16),
        ("x.sc16", Dtype::ComplexInt16),
        ("x.cs8", Dtype::ComplexInt8),
        ("café noir.Cu8", Dtype::ComplexUint8),
        ("x.s16", Dtype::Int16),
        ("x.cfile", Dtype::Complex64),
        ("x.fc32", Dtype::Complex64),
        ("gqrx_20200102_030405_7_8_fc.raw", Dtype::Complex64),
    ] {
        let read = folder.put(name, &stored).read(name, params![scale = false]);
        assert_eq!((read.signal.dtype, &read.bytes), (dtype, &stored), "{name}");
    }
}

#[test]
fn parameters_override_the_name() {
    let folder = Folder::new();
    let name = "g001_433.92M_250k.cu8";
    let named = folder.put(name, &[0; 8]).read(name, params![]).signal;
    assert_eq!((named.frequency, named.rate), (Some(433.92e6), Some(250e3)));
    let set = params![rate = 1e6, frequency = 5e6, format = "CI16", shape = 2];
    let set = folder.read(name, set).signal;
    assert_eq!((set.frequency, set.rate), (Some(5e6), Some(1e6)));
    assert_eq!((set.shape, set.length), (vec![2], Some(1)));
}

#[test]
fn what_cannot_be_read_is_refused_with_advice() {
    let folder = Folder::new();
    for name in ["x.raw", "x.cu8.gz", "x.cu8", "x.ci24", "gqrx_20200102_030405_7_8_fc.raw.xz"] {
        folder.put(name, &[0; 12]);
    }
    for (name, params, advice) in [
        ("x.raw", params![], "set `format`"),
        ("x.raw", params![format = "ci166"], "did you mean `ci16`"),
        ("x.cu8.gz", params![], "compressed"),
        ("x.cu8.gz", params![format = "cu8"], "compressed"),
        ("gqrx_20200102_030405_7_8_fc.raw.xz", params![], "compressed"),
        ("absent.cu8", params![], "working directory"),
        (".", params![format = "cu8"], "not a regular file"),
        ("x.cu8", params![offset = 7], "holds only 6"),
        ("x.cu8", params![iq = false], "only to WAV"),
        ("x.ci24", params![scale = false], "no stream type"),
    ] {
        folder.assert_refused((name, params), ("out.bin", params![]), advice);
    }
}

#[test]
fn empty_and_cut_off_files_give_their_whole_items() {
    let folder = Folder::new();
    for size in [0, 3, 4, 27, 28, 35] {
        let stored = noise(size);
        let read = folder.put("x.ci16", &stored).read("x.ci16", params![scale = false]);
        assert_eq!(read.bytes, stored[..size / 4 * 4]);
        let reported = read.log.contains(&format!("{} bytes left over", size % 4));
        assert_eq!(reported, size % 4 > 0, "{}", read.log);
    }
    let repeated = folder.put("x.cu8", &[]).read("x.cu8", params![repeat = true]);
    assert_eq!(repeated.bytes, b"");
}

#[test]
fn nan_and_infinity_are_read_as_they_are() {
    let folder = Folder::new();
    folder.put("x.f32", &bytes(&[f32::NAN, f32::INFINITY, f32::NEG_INFINITY]));
    folder.put("x.f64", &bytes(&[f64::NAN, f64::INFINITY, -1e300]));
    for name in ["x.f32", "x.f64"] {
        let read: Vec<f32> = bytemuck::pod_collect_to_vec(&folder.read(name, params![]).bytes);
        assert!(read[0].is_nan() && read[1..] == [f32::INFINITY, f32::NEG_INFINITY], "{read:?}");
    }
}

#[test]
fn a_glob_finds_names_that_are_not_utf8_and_leaves_out_hidden_ones() {
    use std::os::unix::ffi::OsStrExt;

    let folder = Folder::new();
    std::fs::create_dir(folder.path("[été 1]")).unwrap();
    folder.put("[été 1]/a.u8", b"one ").put("[été 1]/.b.u8", b"hidden ");
    let latin = folder.path("[été 1]").join(std::ffi::OsStr::from_bytes(b"caf\xe9.u8"));
    std::fs::write(latin, b"two").unwrap();
    for glob in ["[été 1]/*.u8", "*1?/[a-c]*.u8"] {
        assert_eq!(folder.read(glob, params![scale = false]).bytes, b"one two", "{glob}");
    }
}

#[test]
fn offset_and_length_choose_items() {
    let folder = Folder::new();
    let stored = noise(400);
    folder.put("x.ci16", &stored);
    for (offset, length, items) in [(3, 20, 3..23), (90, 20, 90..100), (100, 1, 100..100)] {
        let chosen = params![scale = false, offset = offset, length = length];
        let read = folder.read("x.ci16", chosen);
        assert_eq!(read.signal.length, Some(items.len() as u64));
        assert_eq!(read.bytes, stored[4 * items.start..4 * items.end]);
    }
}

#[test]
fn floats_are_rounded_and_clipped_into_integers() {
    let folder = Folder::new();
    let floats = [0.5, -0.25, 2.0, -2.0, 0.02, -0.02, f32::NAN, f32::INFINITY];
    folder.put("in.f32", &bytes(&floats)).put("in.cf32", &bytes(&floats));
    let (min, max) = (i32::MIN, i32::MAX);
    let wide = [1 << 30, -1 << 29, max, min, 42_949_672, -42_949_672, 0, max];
    let shorts: [i16; 8] = [16384, -8192, 32767, -32768, 655, -655, 0, 32767];
    for (name, expected) in [
        ("u8", vec![191, 96, 255, 0, 130, 125, 128, 255]),
        ("i8", bytes(&[64i8, -32, 127, -128, 3, -3, 0, 127])),
        ("i16", bytes(&shorts)),
        ("i16_be", bytes(&shorts.map(i16::swap_bytes))),
        ("u16", bytes(&shorts.map(|short| short ^ i16::MIN))),
        ("i32", bytes(&wide)),
        ("f32", bytes(&floats)),
        ("f64", bytes(&floats.map(f64::from))),
    ] {
        for kind in ["", "c"] {
            let (input, output) = (format!("in.{kind}f32"), format!("out.{kind}{name}"));
            let written = folder.write((&input, params![]), (&output, params![]));
            assert_eq!(written, expected, "{output}");
        }
    }
}

#[test]
fn every_8_bit_value_survives_scaling_and_quantising() {
    let folder = Folder::new();
    let stored: Vec<u8> = (0..=255).collect();
    for (input, output) in [("in.cu8", "out.cu8"), ("in.i8", "out.i8")] {
        folder.put(input, &stored);
        assert_eq!(folder.write((input, params![]), (output, params![])), stored);
    }
}

#[test]
fn a_stream_that_does_not_suit_the_file_is_refused() {
    let folder = Folder::new();
    folder.put("x.ci16", &[0; 8]).put("x.i8", &[0; 8]);
    let unscaled = params![scale = false, rate = 8000];
    for (source, sink, advice) in [
        (("x.ci16", params![]), ("y.f32", params![]), "`cf32`"),
        (("x.i8", params![]), ("y.cu8", params![]), "`u8`"),
        (("x.ci16", unscaled.clone()), ("y.ci8", params![]), "`ci16`"),
        (("x.i8", unscaled), ("y.wav", params![]), "WAV"),
        (("x.i8", params![]), ("y.wav", params![]), "set `rate`"),
        (("x.i8", params![]), ("y.wav", params![format = "f32"]), "`sample_type`"),
        (("x.i8", params![]), ("y.f32", params![sample_type = "i8"]), "WAV and SigMF"),
        (("x.i8", params![]), ("y.sigmf", params![sample_type = "i24"]), "SigMF"),
        (("x.i8", params![]), ("y.f32.gz", params![]), "compressed"),
        (("x.i8", params![]), ("absent/y.f32", params![]), "no directory"),
        (("x.i8", params![]), ("-", params![format = "sigmf"]), "pipe"),
    ] {
        folder.assert_refused(source, sink, advice);
    }
}

#[test]
fn repeat_goes_round_the_chosen_items() {
    let folder = Folder::new();
    let stored = noise(400);
    folder.put("x.ci16", &stored);
    let chosen = params![scale = false, repeat = true, offset = 3, length = 11];
    for batch in [Some(7), Some(1001), None] {
        let mut graph = Graph::new();
        folder.add(&mut graph, "source", "file_source", ("x.ci16", chosen.clone()));
        folder.add(&mut graph, "sink", "file_sink", ("y.ci16", params![]));
        graph.add("head", "head").set("items", 5500);
        graph.chain(&["source", "head", "sink"]);
        plan(&graph, &Device::cpu(), batch).unwrap().start().unwrap().wait().unwrap();
        assert!(folder.get("y.ci16") == stored[12..56].repeat(500));
    }
}

#[test]
fn windows_that_are_shared_among_threads_come_out_in_order() {
    let folder = Folder::new();
    let stored = noise(36 * 333_333);
    for (input, output) in [("x.ci16", "y.ci16"), ("x.ci24", "y.ci24")] {
        folder.put(input, &stored);
        let graph = folder.graph((input, params![shape = 3]), (output, params![]));
        start(&graph).wait().unwrap();
        assert!(folder.get(output) == stored);
    }
}

#[test]
fn a_figure_that_may_be_a_fraction_is_unknown() {
    let folder = Folder::new();
    for (name, frequency, rate, advice) in [
        ("x_1_024Msps_100MHz.cu8", Some(100e6), None, "set `rate`"),
        ("x_100M_2_4Msps.cu8", Some(100e6), None, "set `rate`"),
        ("x-2_4MSps.cs8", None, None, "set `rate`"),
        ("HackRF-433_92MHz-2MSps.cs16", None, Some(2e6), "set `frequency`"),
        ("x_433_92M_250k.cu8", None, Some(250e3), "set `frequency`"),
        ("20201225_137_9125MHz.cu8", None, None, "set `frequency`"),
    ] {
        let read = folder.put(name, &[0; 4]).read(name, params![]);
        assert_eq!((read.signal.frequency, read.signal.rate), (frequency, rate), "{name}");
        assert!(read.log.contains(advice), "{name}: {}", read.log);
        assert_eq!(folder.read(name, params![rate = 1, frequency = 1]).log, "");
    }
}

#[test]
fn real_samples_with_a_centre_and_a_rate_may_be_iq() {
    let folder = Folder::new();
    for (name, params, warns) in [
        ("x_100MHz_2Msps.s16", params![], true),
        ("x_100MHz_2Msps.s16", params![format = "i16"], false),
        ("x_100MHz_2Msps.cs16", params![], false),
        ("g003_868.3M_1024k.am.s16", params![], false),
        ("x_48ksps.f32", params![], false),
    ] {
        let log = folder.put(name, &[0; 4]).read(name, params).log;
        assert_eq!(log.contains("may be IQ; set `format` to ci16 or i16"), warns, "{name}: {log}");
        assert_eq!(log.is_empty(), !warns);
    }
}

#[test]
fn another_formats_extension_needs_a_format() {
    let folder = Folder::new();
    folder.put("in.u8", b"abc");
    for name in ["x.csv", "x.TXT", "x.mat", "x.h5", "x.png", "x.w64", "x.mp3", "x.flac"] {
        folder.assert_refused(("in.u8", params![]), (name, params![]), name);
        assert_eq!(folder.write(("in.u8", params![]), (name, params![format = "u8"])), b"abc");
    }
}
