//! Files that a sink must not overwrite.

use cuflow::Options;

use super::{assert_refused, names, plain_recording, run};
use crate::support::patience::{wait_for, wait_until};
use crate::support::{Suite, Target};

pub fn add(suite: &mut Suite) {
    crate::tests! { suite, "long_recordings::keeping":
        a_file_that_exists_is_refused_at_planning on &[Target::Cpu],
        a_file_that_appears_after_planning_is_kept on &[Target::Cpu],
        a_part_never_replaces_a_file on &[Target::Cpu],
        a_live_change_does_not_trip_on_the_runs_own_files on &[Target::Cpu],
    }
}

fn a_file_that_exists_is_refused_at_planning(_: Target) {
    let (scratch, numbers) = plain_recording();
    for name in ["out.ci16", "out.wav", "out.npy", "out.sigmf", "out.sigmf-meta"] {
        let sketch = format!("<in.sigmf-meta | >{name}(overwrite = false)");
        run(&scratch, &sketch);
        assert_refused(&scratch, &sketch, &format!("{name}` already exists"));
    }
    assert_eq!(scratch.read::<i16>("out.ci16"), numbers);
    std::fs::remove_file(scratch.path("out.sigmf-meta")).unwrap();
    let sketch = "<in.sigmf-meta | >out.sigmf-meta(overwrite = false)";
    assert_refused(&scratch, sketch, "out.sigmf-data` already exists");
    run(&scratch, "<in.sigmf-meta | >/dev/null(overwrite = false)");
    run(&scratch, "<in.sigmf-meta | >out.ci16(overwrite = false, append = true)");
    assert_eq!(scratch.read::<i16>("out.ci16"), numbers.repeat(2));
}

fn a_file_that_appears_after_planning_is_kept(target: Target) {
    let (scratch, _) = plain_recording();
    let sketch = "<in.sigmf-meta | >out.sigmf-data(overwrite = false)";
    let plan = scratch.plan(sketch, &target.device(0), &Options::default());
    scratch.write("out.sigmf-meta", b"precious");
    let error = format!("{:#}", plan.start().err().unwrap());
    assert!(error.contains("out.sigmf-meta` already exists"), "{error}");
    assert_eq!(scratch.read::<u8>("out.sigmf-meta"), b"precious");
    assert_eq!(names(&scratch, "out"), ["out.sigmf-meta"]);
}

fn a_part_never_replaces_a_file(target: Target) {
    let (scratch, numbers) = plain_recording();
    let sketch = "<in.sigmf-meta | >p_{part}.ci16(part_size = 1600)";
    let plan = scratch.plan(sketch, &target.device(0), &Options::default());
    let second = "p_20260102_030409.000123000Z_0000000000001600_1000000Hz_100sps.ci16";
    scratch.write(second, b"precious");
    let error = format!("{:#}", wait_for(plan.start().unwrap()).unwrap_err());
    assert!(error.contains(&format!("{second}` already exists")), "{error}");
    assert_eq!(scratch.read::<u8>(second), b"precious");
    assert_eq!(scratch.read::<i16>(&names(&scratch, "p_")[0]), numbers[..800]);

    assert_refused(&scratch, sketch, "parts are never overwritten");
    assert_refused(&scratch, "<p_*.ci16(length = 1) | >p_{part}.ci16", "already exists");
    assert_refused(&scratch, &format!("<p_*.ci16 | >{second}"), "would overwrite");
    let twice = "x = <in.sigmf-meta | >q_{part}.ci16\nx | >q_{part}.ci16";
    assert_refused(&scratch, twice, "also writes");
}

fn a_live_change_does_not_trip_on_the_runs_own_files(target: Target) {
    let (scratch, _) = plain_recording();
    let sketch = "<in.sigmf-meta(repeat = true) | throttle() | f
                  f = freq_xlating_fir_filter(taps = [1], center_freq = 1) | >p_{part}.cf32(part_size = 8)
                  f | >one.cf32(overwrite = false)";
    let run = scratch.plan(sketch, &target.device(0), &Options::default()).start().unwrap();
    wait_until("a part is written", || !names(&scratch, "p_").is_empty());
    run.handle().set("f.center_freq", 7.0).unwrap();
    let is_retuned = || names(&scratch, "p_").iter().any(|name| name.contains("_1000007Hz_"));
    wait_until("a part has the new frequency", is_retuned);
    run.handle().stop();
    wait_for(run).unwrap();
}
