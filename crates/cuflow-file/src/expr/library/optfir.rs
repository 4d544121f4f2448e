//! GNU Radio's `optfir` module, with its parameter names.

use anyhow::Result as Designed;
use cuflow_blocks::design::optfir::Specification;

use super::design::{Tap, to_list};
use super::function::{Call, Function, define};
use crate::expr::{Object, Result};

const EDGE: &str = "gain Fs freq1 freq2 passband_ripple_db stopband_atten_db nextra_taps?";
const PASS: &str = "gain Fs freq_sb1 freq_pb1 freq_pb2 freq_sb2 passband_ripple_db \
                    stopband_atten_db nextra_taps?";
const REJECT: &str = "gain Fs freq_pb1 freq_sb1 freq_sb2 freq_pb2 passband_ripple_db \
                      stopband_atten_db nextra_taps?";

pub(super) const FUNCTIONS: &[Function] = &[
    define("low_pass", EDGE, |call| design(call, Specification::low_pass)),
    define("high_pass", EDGE, |call| design(call, Specification::high_pass)),
    define("band_pass", PASS, |call| design(call, Specification::band_pass)),
    define("band_reject", REJECT, |call| design(call, Specification::band_reject)),
    define("complex_band_pass", PASS, |call| design(call, Specification::complex_band_pass)),
];

fn design<T: Tap, const N: usize>(
    call: &mut Call<'_>,
    filter: fn(Specification, [f64; N]) -> Designed<Vec<T>>,
) -> Result<Object> {
    let mut edges = [0.0; N];
    for (number, edge) in edges.iter_mut().enumerate() {
        *edge = call.float(2 + number)?;
    }
    let usual = Specification::new(call.float(0)?, call.float(1)?, call.float(N + 3)?);
    let extra_taps = call.or(N + 4, Call::size, usual.extra_taps)?;
    let specification = Specification { ripple: call.float(N + 2)?, extra_taps, ..usual };
    let taps = filter(specification, edges);
    // The work grows as the square of the length.
    call.budget.spend(taps.as_ref().map_or(0, |taps| taps.len().pow(2) / 8))?;
    to_list(call, taps)
}
