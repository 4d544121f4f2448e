//! What the command says of a file that is not what it seems.

use super::noise;
use crate::support::measure::assert_mentions;
use crate::support::scratch::Scratch;
use crate::support::{Suite, Target};

pub fn add(suite: &mut Suite) {
    let cpu = &[Target::Cpu];
    crate::tests! { suite, "lost_data":
        a_header_that_is_read_as_samples_is_reported on cpu,
        an_output_named_for_another_rate_is_reported on cpu,
        a_tilde_is_explained on cpu,
    }
}

fn a_header_that_is_read_as_samples_is_reported(_: Target) {
    let scratch = Scratch::new();
    scratch.write("in.u8", &noise(1000));
    scratch.sketch("x = <in.u8(rate = 8000) | >WAV(format = 'wav')\nx | >NumPy(format = 'npy')");
    scratch
        .shell("cuflow run graph.toml --device cpu && gzip <in.u8 >gzip && tar cf tar in.u8")
        .succeeds();
    for name in ["gzip", "tar", "WAV", "NumPy", "in.u8"] {
        for path in [name, "-"] {
            scratch.sketch(&format!("<{path}(format = 'u8') | >out.u8"));
            let run = scratch.cuflow("run graph.toml --device cpu --batch 7");
            let log = run.input(&scratch.read(name)).succeeds().stderr;
            assert_eq!(log.matches("begins with").count(), usize::from(name != "in.u8"), "{log}");
            assert_eq!(log.contains(&format!("a {name} header")), name != "in.u8", "{log}");
            assert_eq!(scratch.read::<u8>("out.u8"), scratch.read::<u8>(name));
        }
    }
}

fn an_output_named_for_another_rate_is_reported(_: Target) {
    let scratch = Scratch::new();
    for (rate, warns) in [(70_000, true), (280_000, false)] {
        scratch.sketch(&format!(
            "null_source(rate = {rate}) | head(items = 1) | >out_144470k_280k.cu8"
        ));
        let log = scratch.cuflow("run graph.toml --device cpu").succeeds().stderr;
        assert_eq!(
            log.contains(&format!("280000 items/s, but the stream has {rate}")),
            warns,
            "{log}"
        );
    }
}

fn a_tilde_is_explained(_: Target) {
    let scratch = Scratch::new();
    for sketch in [
        "file_source(path = '~/x.cu8') | null_sink()",
        "file_source(path = '~/*.cu8') | null_sink()",
        "null_source() | file_sink(path = '~/x.cu8')",
    ] {
        scratch.sketch(sketch);
        let printed = scratch.cuflow("plan graph.toml --device cpu").exits(2);
        assert_mentions(&printed.stderr, &["`~` is not expanded"]);
    }
}
