// Noise that is a function of the sample's index, so that no batch depends on another.

// The SplitMix64 generator, which can jump straight to any place in its sequence.
INLINE uint64 random_bits(uint64 key, uint64 index) {
  uint64 z = key + index * 0x9e3779b97f4a7c15ull;
  z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9ull;
  z = (z ^ (z >> 27)) * 0x94d049bb133111ebull;
  return z ^ (z >> 31);
}

// Each part is uniform from -1 to 1.
INLINE complex64 noise_uniform(uint64 bits) {
  return {(float)(int32)(bits >> 32) * 0x1p-31f, (float)(int32)bits * 0x1p-31f};
}

// Exponential with a mean of 1, from the low half of the bits.
INLINE float exponential(uint64 bits) {
  return -logf(((float)((uint32)bits >> 1) + 0.5f) * 0x1p-31f);
}

// Each part is normal with a variance of 1, by the Box-Muller transform.
INLINE complex64 noise_gaussian(uint64 bits) {
  return phasor(bits) * sqrtf(2.0f * exponential(bits));
}

// These two have only a real part.
INLINE complex64 noise_laplacian(uint64 bits) {
  return {(int64)bits < 0 ? -exponential(bits) : exponential(bits), 0.0f};
}

INLINE complex64 noise_impulse(uint64 bits) {
  const float size = 1.41421356f * exponential(bits);
  return {size > 9.0f ? size : 0.0f, 0.0f};
}
