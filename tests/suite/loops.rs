//! Loops go on as they were after a NaN or an infinity.

use cuflow::{Device, Options};

use crate::support::Suite;
use crate::support::scratch::Scratch;

pub fn add(suite: &mut Suite) {
    suite.test("loops::a_gain_outlasts_a_bad_sample", &[], a_gain_outlasts_a_bad_sample);
    suite.test(
        "loops::a_squelch_shuts_after_a_bad_sample",
        &[],
        a_squelch_shuts_after_a_bad_sample,
    );
}

const BAD: [f32; 3] = [f32::NAN, f32::INFINITY, f32::NEG_INFINITY];

fn through(block: &str, input: &[f32]) -> Vec<f32> {
    let scratch = Scratch::new();
    scratch.write("in.f32", input);
    scratch.run(&format!("<in.f32 | {block} | >out.f32"), &Device::cpu(), &Options::default());
    scratch.read("out.f32")
}

fn a_gain_outlasts_a_bad_sample() {
    // Each sample moves the gain by a quarter of the output's distance from 1.
    for block in ["agc(rate = 0.25)", "agc2(attack_rate = 0.25, decay_rate = 0.25)"] {
        for bad in BAD {
            let output = through(block, &[2.0, bad, 2.0, 2.0]);
            assert_eq!([output[0], output[2], output[3]], [2.0, 1.5, 1.25], "{block}");
        }
    }
}

fn a_squelch_shuts_after_a_bad_sample() {
    for bad in BAD {
        // The power goes 0.5, 0.5, 0.255 and 0.1325, against a threshold of 0.2.
        let output = through("pwr_squelch(threshold = -7, alpha = 0.5)", &[1.0, bad, 0.1, 0.1]);
        assert_eq!([output[0], output[2], output[3]], [1.0, 0.1, 0.0]);
    }
}
