//! Bounds the memory that blocks take as they are built. Each is limited, but a graph has many.

use std::time::{Duration, Instant};

use cuflow_device::host_memory;

use crate::problem::Problem;

/// Looking takes a system call, and no more than megabytes can be touched in this time.
const BETWEEN_LOOKS: Duration = Duration::from_millis(10);

pub struct Footprint {
    before: usize,
    allowed: usize,
    looked: Instant,
}

impl Footprint {
    /// From now on, half of the host's memory may be taken.
    pub fn new() -> Self {
        let (before, allowed) = (host_memory::resident(), host_memory::limit() / 2);
        Self { before, allowed, looked: Instant::now() }
    }

    pub fn check(&mut self) -> Result<(), Problem> {
        if self.looked.elapsed() < BETWEEN_LOOKS {
            return Ok(());
        }
        self.looked = Instant::now();
        if host_memory::resident().saturating_sub(self.before) <= self.allowed {
            return Ok(());
        }
        let gib = self.allowed as f64 / f64::from(1 << 30);
        let message = format!("the blocks so far take over {gib:.1} GiB, half the host's memory");
        Err(Problem::new(message).help("use fewer or smaller filters, transforms and lists"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_is_past_the_allowance_is_refused() {
        let (mut ample, mut tight) = (Footprint::new(), Footprint::new());
        tight.allowed = 1 << 20;
        let _taken = std::hint::black_box(vec![1u8; 128 << 20]);
        std::thread::sleep(BETWEEN_LOOKS);
        assert!(ample.check().is_ok());
        assert!(tight.check().unwrap_err().to_string().contains("half the host's memory"));
    }
}
