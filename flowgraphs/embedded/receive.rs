//! Streams an RTL-SDR's bytes from standard input through a flowgraph, to standard output.

use std::io::{Read, Write, stdin, stdout};

use cuflow::{Complex, Device, Flowfile, Options, Plan, anyhow::Result};

fn main() -> Result<()> {
    let file = Flowfile::load("receiver.toml".as_ref(), &[])?;
    let device = Device::cuda(0).unwrap_or_else(|_| Device::cpu());
    let plan = Plan::new(file.graph(), &cuflow::standard_blocks(), &device, &Options::default())?;
    let run = plan.start()?;
    let (iq, audio) = (run.handle().source("iq")?, run.handle().sink("audio")?);

    // The stream ends when `iq` is dropped.
    let feeder = std::thread::spawn(move || -> Result<()> {
        let mut bytes = Vec::new();
        while stdin().take(1 << 20).read_to_end(&mut bytes)? > 0 {
            let pairs = bytes.as_chunks().0.iter().map(|&[i, q]| Complex::new(i, q));
            iq.write_all(&pairs.collect::<Vec<_>>())?;
            bytes.clear();
        }
        Ok(())
    });
    while let Some(lease) = audio.lease(None)? {
        let samples = lease.samples::<f32>()?;
        stdout().write_all(&samples.iter().flat_map(|x| x.to_le_bytes()).collect::<Vec<_>>())?;
        let items = lease.items();
        lease.release(items)?;
    }
    run.wait()?;
    feeder.join().expect("the feeder panicked")
}
