//! A FIR filter's taps and shape, which its CPU and GPU forms share.

use std::sync::Arc;

use anyhow::Result;
use cuflow_core::{CpuBody, KernelCode, Launcher, Live, Setup, Template};
use num_complex::{Complex32, Complex64};

use rustfft::FftPlanner;

use super::{cpu_direct, cpu_overlap_save, cuda};

/// A polyphase filter. Output `m` lies at `(m * down + phase) / up` in the input, and uses every
/// `up`-th tap from the remainder.
#[derive(PartialEq)]
pub struct Fir {
    /// Padded with zeros to `arm * up`.
    pub taps: Vec<Complex32>,
    /// Taps for each output.
    pub arm: usize,
    pub up: usize,
    pub down: usize,
    pub phase: usize,
    pub channels: usize,
    pub complex_input: bool,
    pub complex_taps: bool,
}

impl Fir {
    pub fn new(
        taps: &[Complex64],
        (up, down, phase): (usize, usize, usize),
        channels: usize,
        complex_input: bool,
    ) -> Self {
        let arm = taps.len().div_ceil(up);
        let mut padded: Vec<_> =
            taps.iter().map(|tap| Complex32::new(tap.re as f32, tap.im as f32)).collect();
        padded.resize(arm * up, Complex32::ZERO);
        let complex_taps = taps.iter().any(|tap| tap.im != 0.0);
        Self { taps: padded, arm, up, down, phase, channels, complex_input, complex_taps }
    }

    /// Whether the output is.
    pub fn is_complex(&self) -> bool {
        self.complex_input || self.complex_taps
    }

    /// The taps of one phase, for the newest sample first.
    pub fn arm_taps(&self, phase: usize) -> impl DoubleEndedIterator<Item = Complex32> {
        self.taps[phase..].iter().step_by(self.up).copied()
    }
}

/// The transform of `taps` over `points`, divided by `points`, for overlap-save.
pub fn spectrum(taps: &[Complex32], points: usize) -> Vec<Complex32> {
    let mut bins: Vec<_> =
        taps.iter().map(|tap| Complex64::new(tap.re.into(), tap.im.into())).collect();
    bins.resize(points, Complex64::ZERO);
    FftPlanner::new().plan_fft_forward(points).process(&mut bins);
    let narrow = |bin: Complex64| Complex32::new(bin.re as f32, bin.im as f32);
    bins.into_iter().map(|bin| narrow(bin / points as f64)).collect()
}

/// A filter whose taps may be replaced by others of the same number and type.
#[derive(Clone)]
pub struct LiveFir {
    live: Live<Fir>,
    pub fir: Arc<Fir>,
}

impl LiveFir {
    pub fn new(live: Live<Fir>) -> Self {
        Self { fir: live.get(), live }
    }

    /// The filter, if its taps have changed since the last call.
    pub fn retapped(&mut self) -> Option<&Fir> {
        self.fir = self.live.changed().filter(|new| *new != self.fir)?;
        Some(&self.fir)
    }
}

impl Template for LiveFir {
    fn cuda(&self, setup: &Setup<'_>, hooks: KernelCode) -> Result<Launcher> {
        cuda::launcher(self.clone(), setup, hooks)
    }

    fn cpu(&self) -> CpuBody {
        let design = |fir: &Fir| cpu_overlap_save::or_direct(fir, cpu_direct::body(fir));
        let (mut live, mut body) = (self.clone(), design(&self.fir));
        Box::new(move |input, output| {
            if let Some(fir) = live.retapped() {
                body = design(fir);
            }
            body(input, output);
        })
    }

    fn refuses_loads(&self) -> Option<&'static str> {
        cuda::refuses_loads(&self.fir)
    }
}
