//! How much metadata a recording may have. All of it is held in memory, and none that could not be
//! read again is written.

use anyhow::{Result, ensure};

pub(super) const MOST_EXTENSIONS: usize = 1000;

/// What decides the memory that some JSON takes once it is parsed.
#[derive(Clone, Copy, Default)]
pub(super) struct Size {
    pub bytes: u64,
    /// Objects and lists. Each capture or annotation is at least one.
    pub containers: u64,
    pub values: u64,
}

impl Size {
    const LIMIT: Self = Self { bytes: 64 << 20, containers: 500_000, values: 4_000_000 };

    /// Found without parsing the text, so it need not be valid.
    pub fn of(json: &[u8]) -> Self {
        let (mut containers, mut commas, mut is_quoted) = (0, 0, false);
        let mut bytes = json.iter();
        while let Some(byte) = bytes.next() {
            match (byte, is_quoted) {
                (b'"', _) => is_quoted = !is_quoted,
                (b'\\', true) => _ = bytes.next(),
                (b'{' | b'[', false) => containers += 1,
                (b',', false) => commas += 1,
                _ => {}
            }
        }
        Self { bytes: json.len() as u64, containers, values: containers + commas }
    }

    pub fn plus(self, more: Self) -> Self {
        Self {
            bytes: self.bytes + more.bytes,
            containers: self.containers + more.containers,
            values: self.values + more.values,
        }
    }

    /// Whether it is within so many hundredths of each limit.
    pub fn is_within(self, percent: u64) -> bool {
        let Self { bytes, containers, values } = Self::LIMIT;
        [(self.bytes, bytes), (self.containers, containers), (self.values, values)]
            .iter()
            .all(|(size, limit)| *size <= limit / 100 * percent)
    }

    pub fn check(self) -> Result<()> {
        let Self { bytes, containers, values } = Self::LIMIT;
        ensure!(self.bytes <= bytes, "it is larger than {} MiB", bytes >> 20);
        ensure!(
            self.containers <= containers,
            "it has more than {containers} captures, annotations and other objects or lists"
        );
        ensure!(self.values <= values, "it has more than {values} values");
        Ok(())
    }
}
