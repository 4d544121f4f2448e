//! The audio blocks, through libasound and cards that are files or `tests/alsa/faulty.cpp`.

use super::peers::{ALSA, ALSA_PLUGIN};
use super::{CPU, TAGS, USUAL, needing, noise, scaled, tags};
use crate::support::measure::{Audio, assert_mentions};
use crate::support::process::Process;
use crate::support::scratch::Scratch;
use crate::support::{Suite, Target};

pub fn add(suite: &mut Suite) {
    needing! { suite, "audio", &[ALSA];
        the_sink_plays_every_sample_of_each_channel on USUAL,
        the_source_gives_each_channel on USUAL,
        mistakes_are_explained on CPU,
    }
    needing! { suite, "audio", ALSA_PLUGIN;
        the_sink_counts_an_underrun_and_notices_a_loss on CPU,
        the_source_tags_an_overflow_and_notices_a_loss on CPU,
    }
}

fn run(scratch: &Scratch, sketch: &str, target: Target) -> Process {
    scratch.sketch(sketch);
    scratch.run_isolated("graph.toml", target)
}

fn the_sink_plays_every_sample_of_each_channel(target: Target) {
    let (scratch, samples) = (Scratch::new(), noise(60_002, 32768));
    // Half of them are beyond full scale.
    scratch.write("in.f32", &scaled(&samples, 16384.0));
    let clipped = samples.iter().map(|x| f64::from(x.saturating_mul(2)) / 32768.0);
    let source = "<in.f32(rate = 44100, shape = 2)";
    let one_input = format!("{source} | audio_sink(pcm = 'wave')");
    let two_inputs = format!(
        "{source} | sides = vector_to_streams() | card = audio_sink(pcm = 'wave')\nsides:1 | card:1"
    );
    for sketch in [one_input, two_inputs] {
        run(&scratch, &sketch, target).succeeds();
        let channels = Audio::channels(&scratch.read("card.wav"));
        assert_eq!((channels.len(), channels[0].rate), (2, 44_100));
        for (first, channel) in channels.into_iter().enumerate() {
            assert!(channel.samples.into_iter().eq(clipped.clone().skip(first).step_by(2)));
        }
        std::fs::remove_file(scratch.path("card.wav")).unwrap();
    }
}

fn the_source_gives_each_channel(target: Target) {
    let (scratch, samples) = (Scratch::new(), noise(40_000, 32768));
    scratch.write("air.raw", &samples);
    let sketch = "card = audio_source(pcm = 'microphone', channels = 2)
        card:0 | both = streams_to_vector() | head(items = 20000) | >out.f32
        card:1 | both:1";
    run(&scratch, sketch, target).succeeds();
    assert!(scratch.read::<f32>("out.f32") == scaled(&samples, 32768.0));
}

fn mistakes_are_explained(target: Target) {
    let scratch = Scratch::new();
    scratch.write("in.f32", &[0f32; 128]);
    scratch.write("in.cf32", &[0f32; 128]);
    let cases = [
        ("<in.f32 | audio_sink()", 2, "rate is not known"),
        ("<in.f32(rate = 8000.5) | audio_sink()", 2, "cannot run at 8000.5"),
        ("<in.cf32(rate = 8000) | audio_sink()", 2, "complex_to_real"),
        ("<in.f32(rate = 8000, shape = 64) | audio_sink()", 2, "32 channels, not 64"),
        ("<in.f32(rate = 8000) | audio_sink(pcm = 'absent')", 1, "open the sound card `absent`"),
        ("<in.f32(rate = 8000) | audio_sink(rate = 16000)", 0, "plays 16000 samples a second"),
    ];
    for (sketch, status, expected) in cases {
        assert_mentions(&run(&scratch, sketch, target).exits(status).stderr, &[expected]);
    }
}

fn the_sink_counts_an_underrun_and_notices_a_loss(target: Target) {
    let (scratch, samples) = (Scratch::new(), noise(50_000, 32768));
    scratch.add_faulty_card();
    scratch.write("in.f32", &scaled(&samples, 32768.0));
    let play = |params: &str| {
        run(&scratch, &format!("<in.f32({params}) | card = audio_sink(pcm = 'faulty')"), target)
    };
    let printed = play("rate = 48000, length = 35000").succeeds();
    assert_mentions(&printed.stderr, &["card: underruns: 1"]);
    assert!(scratch.read::<i16>("card.raw") == samples[..35_000]);
    assert_mentions(
        &play("rate = 48000").exits(1).stderr,
        &["`faulty` has gone", "No such device"],
    );
    assert_mentions(
        &play("rate = 44100").exits(1).stderr,
        &["refuses 1 channels of int16 at 44100"],
    );
}

fn the_source_tags_an_overflow_and_notices_a_loss(target: Target) {
    let scratch = Scratch::new();
    scratch.add_faulty_card();
    let sketch = format!("card = audio_source(pcm = 'faulty') | >out.f32\ncard | {TAGS}");
    let printed = run(&scratch, &sketch, target).exits(1);
    assert_mentions(&printed.stderr, &["overflows: 1", "`faulty` has gone"]);
    let count = Vec::from_iter((0..20_000).chain(20_100..40_000).map(|n| (n % 30_000) as i16));
    assert!(scratch.read::<f32>("out.f32") == scaled(&count, 32768.0));
    assert_eq!(tags(&scratch), ["overrun=0@20000"]);
}
