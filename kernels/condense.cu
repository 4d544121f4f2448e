// Reduces each run of frames to one item: with SUM to their sum, with LAST to the last, and with
// ENVELOPE to three frames, as `envelope.cu` does. A piece is the part of a run within this batch.

struct Cuts {
  int64 run;      // frames in a run
  int64 phase;    // frames of the first run that came before this batch
  int64 frames;   // frames in this batch
  int64 given;    // pieces that become items
  int64 pending;  // frames since the last item
  int64 resumed;  // whether the first piece goes on from `carried`
};

constexpr bool SUM = SUMMARY == 0, LAST = SUMMARY == 1, ENVELOPE = SUMMARY == 2;

// A sum, or else the least and the greatest.
struct Summary {
  double a, b;

  INLINE void merge(Summary other) {
    a = SUM ? a + other.a : fmin(a, other.a);
    b = SUM ? 0.0 : fmax(b, other.b);
  }
};

// A block does `width` neighbouring floats of one piece, and its rows share out the frames.
extern "C" __global__ void __launch_bounds__(1024)
    condense(const float* in, float* out, int64* marks, const Summary* carried,
             Summary* next_carried, const __grid_constant__ Cuts cuts, int floats, int width) {
  __shared__ Summary rows[1024];
  const int tiles = (floats + width - 1) / width, ways = blockDim.x / width;
  const int way = threadIdx.x / width, place = blockIdx.x % tiles * width + threadIdx.x % width;
  const int64 piece = blockIdx.x / tiles, run_end = (piece + 1) * cuts.run - cuts.phase;
  const int64 first = max(run_end - cuts.run, 0ll), end = min(run_end, cuts.frames);

  const float infinity = __int_as_float(0x7f800000);
  Summary summary = {SUM ? 0.0 : infinity, -infinity};
  if constexpr (!LAST) {
    float low = infinity, high = -infinity;
#pragma unroll 8
    for (int64 frame = place < floats ? first + way : end; frame < end; frame += ways) {
      const float x = in[frame * floats + place];
      if constexpr (SUM) {
        summary.a += x;
      } else if (fabsf(x) < infinity) {
        low = fminf(low, x), high = fmaxf(high, x);
      }
    }
    if constexpr (ENVELOPE) summary = {low, high};
    for (int half = ways / 2; half > 0; half /= 2) {
      __syncthreads();
      rows[threadIdx.x] = summary;
      __syncthreads();
      if (way < half) summary.merge(rows[threadIdx.x + half * width]);
    }
  }
  if (way > 0 || place >= floats) return;
  if constexpr (!LAST) {
    if (piece == 0 && cuts.resumed) summary.merge(carried[place]);
    if (end < run_end) next_carried[place] = summary;
  }
  if (piece >= cuts.given) return;

  // A sum may end with a piece of no frames.
  const float last = SUM ? 0.0f : in[(end - 1) * floats + place];
  if constexpr (ENVELOPE) {
    out[3 * piece * floats + place] = summary.a;
    out[(3 * piece + 1) * floats + place] = summary.b;
    out[(3 * piece + 2) * floats + place] = last;
  } else {
    out[piece * floats + place] = SUM ? (float)summary.a : last;
  }
  if (place == 0) {
    marks[2 * piece] = end - first + (piece == 0 ? cuts.pending : 0);
    marks[2 * piece + 1] = end == run_end ? cuts.run : 0;
  }
}
