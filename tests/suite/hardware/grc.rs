//! GRC's blocks for radios and sound cards, run on the test's own.

use std::io::Write;

use super::peers::{ALSA, SOAPY};
use super::rtl_tcp::{GREETING, Server, assert_commands};
use super::{CPU, needing, noise, scaled};
use crate::grc::grc;
use crate::support::measure::assert_mentions;
use crate::support::scratch::Scratch;
use crate::support::{Suite, Target};

pub fn add(suite: &mut Suite) {
    needing! { suite, "grc", SOAPY;
        receivers_are_set_as_the_file_says on CPU,
        transmitters_are_set_as_the_file_says on CPU,
        integers_pass_as_they_are on CPU,
    }
    needing! { suite, "grc", &[ALSA];
        sound_goes_from_card_to_card on CPU,
    }
    needing! { suite, "grc", &[];
        rtl_tcp_arguments_choose_the_client on CPU,
        what_cannot_be_mapped_needs_a_recording on CPU,
    }
}

const TAKE_100: &str = "kept blocks_head type=complex; num_items=100
                        out blocks_file_sink file=out.bin; type=complex
                        radio > kept > out";

fn write(scratch: &Scratch, lines: &str) {
    let variables = "samp_rate variable value=2e6\nfreq variable value=100e6";
    scratch.write("graph.grc", grc("", &format!("{variables}\n{lines}")).as_bytes());
}

/// The test driver's own format, as the real one of that name has it.
fn native(calls: &str) -> &'static str {
    match calls.split([' ', ';']).nth(1).unwrap() {
        "rtlsdr" | "hackrf" => "native=CS8,scale=128",
        "bladerf" => "scale=2048",
        _ => "",
    }
}

fn assert_calls(scratch: &Scratch, calls: &str) {
    scratch.assert_radio_got(&Vec::from_iter(calls.split("; ")));
    scratch.assert_radio_got(&["rate 0 2000000", "frequency 0 100000000"]);
}

fn receivers_are_set_as_the_file_says(target: Target) {
    let cases = [
        (
            "soapy_rtlsdr_source dev_args=serial=7; gain=33; freq_correction=12; agc=False",
            "open rtlsdr 7; gain 0 TUNER 33; ppm 0 12; agc 0 0; stream rx CS8",
        ),
        (
            "soapy_hackrf_source amp=True; gain=24; vga=30; bandwidth=1.75e6",
            "open hackrf; gain 0 AMP 14; gain 0 LNA 24; gain 0 VGA 30; bandwidth 0 1750000",
        ),
        ("soapy_bladerf_source gain=41", "open bladerf; gain 0 all 41; stream rx CS16"),
        (
            "soapy_custom_source driver=test; nchan=2; center_freq1=200e6; antenna1=RX2; \
             settings0=notch=true; stream_args=buffers=2",
            "open test; frequency 1 200000000; antenna 1 RX2; setting 0 notch true; \
             dc_removal 1 1; stream_args buffers=2; stream rx CF32",
        ),
        (
            "soapy_source devname=custom; dev=driver=uhd; overall_gain0=7; clock_source=external",
            "open uhd; gain 0 all 7; antenna 0 RX; clock_source external",
        ),
        (
            "rtlsdr_source gain0=28; corr0=5; freq1=1; ant1=; num_mboards=1",
            "open rtlsdr; gain 0 all 28; ppm 0 5; agc 0 0",
        ),
        (
            "osmosdr_source args=\"numchan=1 rtl=00000101,bias=1\"; gain_mode0=True",
            "open rtlsdr 00000101; setting biastee true; agc 0 1",
        ),
        (
            "osmosdr_source args=hackrf=0; gain0=14; if_gain0=32; bb_gain0=22",
            "open hackrf; gain 0 AMP 14; gain 0 LNA 32; gain 0 VGA 22",
        ),
        ("osmosdr_source args=soapy=0,driver=bladerf; ant0=RX2", "open bladerf; antenna 0 RX2"),
        (
            "uhd_usrp_source dev_addr=\"serial=31\"; center_freq0=freq; gain0=44; ant0=\"TX/RX\"; \
             rx_agc0=Disabled; dc_offs_enb0=auto; clock_rate=32e6; sync=pc_clock; gain7=0",
            "open uhd 31; gain 0 all 44; antenna 0 TX/RX; agc 0 0; dc_removal 0 1; \
             clock_rate 32000000",
        ),
    ];
    for (block, calls) in cases {
        let scratch = Scratch::new();
        ["rx0.bin", "rx1.bin"].iter().for_each(|name| scratch.write(name, &[0u8; 800]));
        let second = "none blocks_head type=complex; num_items=1\nradio:1 > none";
        let second = if block.contains("nchan=2") { second } else { "" };
        write(&scratch, &format!("radio {block}\n{TAKE_100}\n{second}"));
        let printed = scratch.run_with_radio(native(calls), "graph.grc", target).succeeds();
        assert_calls(&scratch, calls);
        assert_eq!(scratch.read::<f32>("out.bin"), [0.0; 200]);
        let has_unused_gain = block.contains("rtl=") || block.contains("soapy=");
        let warns = printed.stderr.contains("`radio`: `if_gain0` is not applied");
        assert_eq!(warns, has_unused_gain || block.starts_with("rtlsdr"), "{block}");
    }
}

fn transmitters_are_set_as_the_file_says(target: Target) {
    let cases = [
        ("soapy_hackrf_sink amp=False; vga=21", "open hackrf; gain 0 AMP 0; gain 0 VGA 21"),
        ("soapy_bladerf_sink gain=19", "open bladerf; gain 0 all 19"),
        ("soapy_custom_sink driver=test; gain0=3", "open test; gain 0 all 3; antenna 0 TX"),
        ("soapy_sink manual_gain0=False; overall_gain0=4", "open uhd; gain 0 all 4"),
        ("osmosdr_sink args=hackrf=0; gain0=0; if_gain0=9", "open hackrf; gain 0 VGA 9"),
        ("uhd_usrp_sink center_freq0=freq; gain0=8", "open uhd; gain 0 all 8; antenna 0 TX/RX"),
    ];
    for (block, calls) in cases {
        let scratch = Scratch::new();
        scratch.write("in.bin", &[0.5f32; 200]);
        let source = "in blocks_file_source file=in.bin; type=complex; repeat=False";
        write(&scratch, &format!("radio {block}\n{source}\nin > radio"));
        scratch.run_with_radio(native(calls), "graph.grc", target).succeeds();
        assert_calls(&scratch, &format!("{calls}; end_burst 100"));
    }
}

fn integers_pass_as_they_are(target: Target) {
    let (scratch, samples) = (Scratch::new(), noise(200, 2048));
    scratch.write("rx0.bin", &samples);
    let lines = "radio soapy_custom_source driver=test; type=sc16
                 kept blocks_head type=short; vlen=2; num_items=100
                 out uhd_usrp_sink type=sc16; center_freq0=freq
                 radio > kept > out";
    write(&scratch, lines);
    scratch.run_with_radio("scale=2048", "graph.grc", target).succeeds();
    assert_eq!(scratch.read::<i16>("tx0.bin"), samples);
}

fn sound_goes_from_card_to_card(target: Target) {
    let (scratch, samples) = (Scratch::new(), noise(2000, 32768));
    scratch.write("air.raw", &samples);
    let lines = "mic audio_source samp_rate=8000; device_name=microphone; num_outputs=2
                 kept blocks_head type=float; num_items=1000
                 card audio_sink samp_rate=8000; device_name=; num_inputs=2; ok_to_block=True
                 mic:1 > card
                 mic > kept > card:1";
    write(&scratch, lines);
    scratch.run_isolated("graph.grc", target).succeeds();
    let swapped = samples.chunks(2).flat_map(|frame| [frame[1], frame[0]]);
    assert!(scratch.read::<i16>("card.raw").into_iter().eq(swapped));
    write(&scratch, &lines.replace("ok_to_block=True", "ok_to_block=False"));
    scratch.cuflow("plan graph.grc --device cpu").succeeds();
}

fn rtl_tcp_arguments_choose_the_client(target: Target) {
    let (scratch, server) = (Scratch::new(), Server::new());
    let args = format!("rtl_tcp={},direct_samp=1", server.address());
    write(&scratch, &format!("radio rtlsdr_source args={args}; gain0=20; corr0=7\n{TAKE_100}"));
    let running = scratch.run_isolated("graph.grc", target).spawn();
    let mut client = server.greet(GREETING);
    let commands = "02001e8480 0900000001 0500000007 0105f5e100 0300000001 04000000c8 0800000000";
    assert_commands(&mut client, commands);
    client.write_all(&[255, 0].repeat(100)).unwrap();
    let (status, message) = running.finish();
    assert_eq!(status, Some(0), "{message}");
    assert_eq!(scratch.read::<f32>("out.bin"), [1.0, -1.0].repeat(100));
}

fn what_cannot_be_mapped_needs_a_recording(target: Target) {
    let strobe = "\ns blocks_message_strobe msg=pmt.intern('x')\ns:strobe > radio:cmd";
    let cases = [
        (
            "uhd_usrp_source gain_type0=normalized".into(),
            "gain_type0 = normalized is not supported",
        ),
        ("uhd_usrp_source center_freq0=uhd.tune_request(freq, 1e6)".into(), "in `center_freq0`"),
        ("uhd_usrp_source start_time=2; nchan=4".into(), "start_time = 2 is not supported"),
        ("osmosdr_source args=airspy=0".into(), "args = airspy=0 is not supported"),
        ("osmosdr_source args=rtl=1".into(), "args = rtl=1 is not supported"),
        ("rtlsdr_source iq_balance_mode0=2".into(), "iq_balance_mode0 = 2 is not supported"),
        ("soapy_custom_source dc_offset0=0.1j".into(), "dc_offset0 = 0.1j is not supported"),
        ("soapy_rtlsdr_source sharpness=3".into(), "the option `sharpness`"),
        (format!("soapy_rtlsdr_source{strobe}"), "its port `cmd` is not supported"),
    ];
    let (scratch, samples) = (Scratch::new(), scaled(&noise(200, 999), 1000.0));
    scratch.write("air.cf32", &samples);
    for (block, cause) in cases {
        write(&scratch, &format!("radio {block}\n{TAKE_100}"));
        let plan = scratch.cuflow("plan graph.grc --device cpu").succeeds();
        assert_mentions(plan.text(), &["`radio` cannot run here: it needs a radio", cause]);
        let refusal = scratch.run_isolated("graph.grc", target).exits(2);
        assert_mentions(&refusal.stderr, &[cause, "--replace radio=FILE"]);
        // A strobe has no end.
        if block.ends_with(strobe) {
            continue;
        }
        scratch.run_isolated("graph.grc --replace radio=air.cf32", target).succeeds();
        assert_eq!(scratch.read::<f32>("out.bin"), samples);
    }

    // A variable that the radio could do without is still an error where another block needs it.
    let shared = TAKE_100.replace("=100", "=n");
    write(&scratch, &format!("n variable value=lost\nradio uhd_usrp_source gain0=n\n{shared}"));
    let printed = scratch.cuflow("plan graph.grc --device cpu").exits(2);
    assert_mentions(&printed.stderr, &["unknown name `lost`"]);
}
