//! WAV and RF64.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::time::{Duration, UNIX_EPOCH};

use cuflow_core::Dtype;

use crate::params;
use crate::support::{Folder, bytes, noise};

const GUID_TAIL: &[u8] = b"\0\0\0\0\x10\0\x80\0\0\xaa\0\x38\x9b\x71";

fn header(id: &str, length: u32) -> Vec<u8> {
    [id.as_bytes(), &length.to_le_bytes()].concat()
}

fn chunk(id: &str, body: &[u8]) -> Vec<u8> {
    [&header(id, body.len() as u32), body, &[0][..body.len() % 2]].concat()
}

fn riff(chunks: &[&[u8]]) -> Vec<u8> {
    chunk("RIFF", &[b"WAVE", &chunks.concat()[..]].concat())
}

/// At 8000 samples a second.
fn format_body(tag: u16, channels: u16, bits: u16) -> Vec<u8> {
    let frame = channels * bits / 8;
    let rates = [8000, 8000 * u32::from(frame)];
    [bytes(&[tag, channels]), bytes(&rates), bytes(&[frame, bits])].concat()
}

fn format(tag: u16, channels: u16, bits: u16) -> Vec<u8> {
    chunk("fmt ", &format_body(tag, channels, bits))
}

fn extensible(tag: u16, channels: u16, bits: u16) -> Vec<u8> {
    let (body, extension) = (format_body(0xfffe, channels, bits), [22, bits, 0, 0, tag]);
    chunk("fmt ", &[&body, &bytes(&extension), GUID_TAIL].concat())
}

const VALUES: [f32; 4] = [-1.0, 0.5, 0.0, -0.25];

/// Each encoding's name, format tag and bits, and `VALUES` in it.
fn encodings() -> [(&'static str, u16, u16, Vec<u8>); 6] {
    [
        ("u8", 1, 8, vec![0, 192, 128, 96]),
        ("i16", 1, 16, bytes(&[i16::MIN, 16384, 0, -8192])),
        ("i24", 1, 24, vec![0, 0, 128, 0, 0, 64, 0, 0, 0, 0, 0, 224]),
        ("i32", 1, 32, bytes(&[i32::MIN, 1 << 30, 0, -1 << 29])),
        ("f32", 3, 32, bytes(&VALUES)),
        ("f64", 3, 64, bytes(&VALUES.map(f64::from))),
    ]
}

#[test]
fn every_encoding_reads_in_plain_and_extensible_headers() {
    let folder = Folder::new();
    for (_, tag, bits, data) in encodings() {
        for (format, dtype) in
            [(format(tag, 1, bits), Dtype::Float32), (extensible(tag, 2, bits), Dtype::Complex64)]
        {
            folder.put("x.WAV", &riff(&[&format, &chunk("data", &data)]));
            let read = folder.read("x.WAV", params![]);
            assert_eq!((read.signal.dtype, read.signal.rate), (dtype, Some(8e3)));
            read.assert_floats(&VALUES);
        }
    }
}

#[test]
fn two_channels_are_iq_unless_told_otherwise() {
    let folder = Folder::new();
    for (channels, params, expected) in [
        (2, params![], "complex64"),
        (2, params![iq = false], "float32[2]"),
        (4, params![], "float32[4]"),
        (4, params![iq = true], "complex64[2]"),
    ] {
        let file = riff(&[&format(3, channels, 32), &chunk("data", &bytes(&VALUES))]);
        let read = folder.put("x.wav", &file).read("x.wav", params);
        assert_eq!(read.signal.to_string(), expected);
        read.assert_floats(&VALUES);
    }
}

#[test]
fn a_receivers_stereo_audio_is_not_taken_for_iq() {
    let folder = Folder::new();
    let file = riff(&[&format(1, 2, 16), &chunk("data", &noise(8))]);
    for (name, expected) in [
        ("audio_137914500Hz_20-29-20_24-09-2022.wav", "float32[2]"),
        ("SDRSharp_20200102_030405Z_7100kHz_AF.wav", "float32[2]"),
        ("gqrx_20200102_030405_144500000.wav", "float32[2]"),
        ("gqrx_20200102_030405_7100000 (1).wav", "float32[2]"),
        ("baseband_137914500Hz_20-29-20_24-09-2022.wav", "complex64"),
        ("SDRSharp_20200102_030405Z_7100kHz_IQ.wav", "complex64"),
        ("gqrx_20200102_030405_144500000_8000_fc.wav", "complex64"),
    ] {
        assert_eq!(
            folder.put(name, &file).read(name, params![]).signal.to_string(),
            expected,
            "{name}"
        );
        assert_eq!(folder.read(name, params![iq = true]).signal.dtype, Dtype::Complex64);
    }
}

#[test]
fn extra_chunks_are_not_read_as_samples() {
    let folder = Folder::new();
    let (format, list) = (format(1, 1, 8), chunk("LIST", b"INFOodd"));
    for size in [0, 33, 34] {
        let data = chunk("data", &noise(size));
        for file in [
            riff(&[&list, &format, &list, &data, &list, &list]),
            riff(&[&data, &format]),
            [&riff(&[&format, &data])[..], b"TAG", &[0; 125]].concat(),
        ] {
            // The signature counts for more than the extension.
            let read = folder.put("x.bin", &file).read("x.bin", params![scale = false]);
            assert_eq!((read.bytes, &*read.log), (noise(size), ""));
        }
    }
}

#[test]
fn a_wrong_length_reads_whole() {
    let folder = Folder::new();
    let data = noise(400);
    for (declared, warning) in
        [(0, "reading all 400"), (100, "reading all 400"), (800, "cut off"), (u32::MAX, "")]
    {
        let file = riff(&[&format(1, 2, 16), &header("data", declared), &data]);
        let read = folder.put("x.wav", &file).read("x.wav", params![scale = false]);
        assert_eq!(read.bytes, data);
        assert!(read.log.contains(warning), "{}", read.log);
    }
}

#[test]
fn past_4_gib_rf64_and_wrapped_lengths_read_to_the_last_sample() {
    const SIZE: u64 = (1 << 32) + 400;
    let folder = Folder::new();
    let (format, tail) = (format(1, 2, 16), noise(40));
    let ds64 = chunk("ds64", &bytes(&[SIZE + 84, SIZE, SIZE / 4, 0])[..28]);
    let rf64 = [&b"RF64\xff\xff\xff\xffWAVE"[..], &ds64, &format, &header("data", u32::MAX)];
    for head in [rf64.concat(), riff(&[&format, &header("data", 400)])] {
        // The file is sparse, so it takes no room.
        let file = File::create(folder.path("x.wav")).unwrap();
        let end = [tail.clone(), chunk("LIST", b"INFO")].concat();
        file.write_all_at(&head, 0).unwrap();
        file.write_all_at(&end, head.len() as u64 + SIZE - 40).unwrap();
        let last = params![scale = false, offset = SIZE as i64 / 4 - 10];
        assert_eq!(folder.read("x.wav", last).bytes, tail);
    }
}

#[test]
fn a_bad_header_is_refused() {
    let folder = Folder::new();
    let data = chunk("data", &[0; 12]);
    let refused = |file: &[u8], params, advice| {
        folder.put("x.wav", file);
        folder.assert_refused(("x.wav", params), ("out.bin", params![]), advice);
    };
    let good = riff(&[&format(1, 1, 16), &data]);
    for length in 0..44 {
        refused(&good[..length], params![], "cannot read");
    }
    refused(&good, params![iq = true], "even number");
    refused(&riff(&[&format(7, 1, 8), &data]), params![], "not supported");
    refused(&riff(&[&format(1, 0, 8), &data]), params![], "0 channels");
}

#[test]
fn the_auxi_chunk_carries_frequency_and_time_both_ways() {
    let folder = Folder::new();
    let mut auxi = bytes(&[2020u16, 1, 4, 2, 3, 4, 5, 250]);
    auxi.resize(32, 0);
    auxi.extend(7_100_000u32.to_le_bytes());
    auxi.resize(68, 0);
    let (junk, data) = (chunk("JUNK", &[0; 28]), chunk("data", &noise(8)));
    let file = riff(&[&junk, &format(1, 2, 16), &chunk("auxi", &auxi), &data]);
    let signal = folder.put("x_5Hz.wav", &file).read("x_5Hz.wav", params![]).signal;
    let start = UNIX_EPOCH + Duration::from_millis(1_577_934_245_250);
    assert_eq!((signal.frequency, signal.start), (Some(7.1e6), Some(start)));
    assert_eq!(folder.write(("x_5Hz.wav", params![]), ("y.wav", params![])), file);
}

#[test]
fn the_name_gives_the_frequency_where_the_header_does_not() {
    let folder = Folder::new();
    let xml: Vec<u16> = "<?xml version=\"1.0\"?><SDR/>".encode_utf16().collect();
    let auxi = chunk("auxi", &bytes(&xml));
    let name = "baseband_7100000Hz_03-04-05_02-01-2020.wav";
    folder.put(name, &riff(&[&format(1, 2, 16), &auxi, &chunk("data", &[])]));
    assert_eq!(folder.read(name, params![]).signal.frequency, Some(7.1e6));
    assert_eq!(folder.read(name, params![iq = false]).signal.frequency, None);
}

#[test]
fn every_encoding_is_written() {
    let folder = Folder::new();
    folder.put("in.cf32", &bytes(&VALUES));
    for (name, tag, bits, data) in encodings() {
        let format = match tag {
            1 => format(tag, 2, bits),
            _ => [
                chunk("fmt ", &[format_body(tag, 2, bits), vec![0, 0]].concat()),
                chunk("fact", &bytes(&[2u32])),
            ]
            .concat(),
        };
        let sink = ("out.wav", params![sample_type = name]);
        let written = folder.write(("in.cf32", params![rate = 8000]), sink);
        let expected = riff(&[&chunk("JUNK", &[0; 28]), &format, &chunk("data", &data)]);
        assert_eq!(written, expected, "{name}");
    }
}

#[test]
fn shaped_items_are_written_as_channels_and_odd_data_is_padded() {
    let folder = Folder::new();
    for size in [0, 3, 45] {
        folder.put("in.u8", &noise(size));
        let source = ("in.u8", params![rate = 8000, shape = 3, scale = false]);
        let (junk, data) = (chunk("JUNK", &[0; 28]), chunk("data", &noise(size)));
        let expected = riff(&[&junk, &extensible(1, 3, 8), &data]);
        assert_eq!(folder.write(source, ("out.wav", params![])), expected);
    }
}

#[test]
fn a_second_file_after_the_first_is_reported() {
    let (folder, file) = (Folder::new(), riff(&[&format(1, 2, 16), &chunk("data", &noise(400))]));
    let read = folder.put("x.wav", &file.repeat(2)).read("x.wav", params![scale = false]);
    assert_eq!(read.bytes, noise(400));
    assert!(read.log.contains("444 bytes left over"), "{}", read.log);
}

#[test]
fn the_name_restores_a_centre_that_wrapped() {
    let folder = Folder::new();
    let auxi = chunk("auxi", &[&[0; 32][..], &1_899_815_408u32.to_le_bytes()].concat());
    let file = riff(&[&format(1, 2, 16), &auxi, &chunk("data", &[])]);
    for (named, centre) in
        [(10_489_750_000u64, 10_489_750_000.0), (10_489_750_001, 1_899_815_408.0)]
    {
        let name = format!("SDRSharp_20200102_030405Z_{named}Hz_IQ.wav");
        assert_eq!(folder.put(&name, &file).read(&name, params![]).signal.frequency, Some(centre));
    }
}

#[test]
fn kinds_that_are_not_read_are_named() {
    let folder = Folder::new();
    let piece = [chunk("kiwi", &[0; 10]), chunk("data", &noise(8))].concat();
    let kiwi = |pieces| riff(&[&format(1, 2, 16), &piece.repeat(pieces)]);
    for (name, file, why) in [
        ("x.wav", b"RIFX\0\0\0\x04WAVE".to_vec(), "big-endian"),
        ("x.w64", b"riff\x2e\x91\xcf\x11\xa5\xd6\x28\xdb\x04\xc1\0\0".to_vec(), "Wave64"),
        ("x.wav", kiwi(2), "several `data` chunks"),
        ("x.wav", kiwi(5000), "several `data` chunks"),
    ] {
        folder.put(name, &file).assert_refused((name, params![]), ("out", params![]), why);
    }
}
