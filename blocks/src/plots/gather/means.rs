/// The mean of the finite values at each place in a vector, and the latest vector.
pub struct Means {
    sums: Vec<(f64, u64)>,
    pub latest: Vec<f32>,
    pub vectors: u64,
}

impl Means {
    pub fn new(len: usize) -> Self {
        Self { sums: vec![(0.0, 0); len], latest: Vec::with_capacity(len), vectors: 0 }
    }

    /// Takes the sum of so many vectors.
    pub fn add(&mut self, values: impl Iterator<Item = f32>, vectors: u64) {
        self.latest.clear();
        self.latest.extend(values);
        for ((sum, count), x) in self.sums.iter_mut().zip(&self.latest) {
            if x.is_finite() {
                (*sum, *count) = (*sum + f64::from(*x), *count + vectors);
            }
        }
        self.vectors += vectors;
    }

    /// NaN where no value was finite, and nothing if no vector came.
    pub fn means(&self) -> impl Iterator<Item = f64> {
        self.sums.iter().take(self.latest.len()).map(|(sum, count)| sum / *count as f64)
    }

    pub fn left_any_out(&self) -> bool {
        self.sums.iter().any(|(_, count)| *count < self.vectors)
    }
}
