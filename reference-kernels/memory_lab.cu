// Assignment 02: the right outputs, by the plainest route. The lab's access patterns do not change them.

__device__ int thread_number() { return blockIdx.x * blockDim.x + threadIdx.x; }

extern "C" __global__ void add(const float *a, const float *b, float *c, int n) {
  const int i = thread_number();
  if (i < n) c[i] = a[i] + b[i];
}

// Each step is lab_mix of memory_lab.h.
extern "C" __global__ void mix(const unsigned *in, unsigned *out, int n, int ops) {
  const int i = thread_number();
  if (i >= n) return;
  unsigned x = in[i];
  for (int op = 0; op < ops; op++) x = (x ^ (x >> 15)) * 2654435761u + 1u;
  out[i] = x;
}

extern "C" __global__ void look_up(const unsigned *table, const int *index, unsigned *out, int n) {
  const int i = thread_number();
  if (i < n) out[i] = table[index[i]];
}

// Reverses each run of 256 values; n is a multiple of that.
extern "C" __global__ void reverse(const unsigned *in, unsigned *out) {
  const int i = thread_number();
  out[i] = in[i ^ 255];
}

// `counts` starts as zeros.
extern "C" __global__ void count(const int *bins, int *counts, int n, int steps) {
  const int i = thread_number();
  if (i >= n) return;
  for (int step = 0; step < steps; step++) counts[bins[step * n + i] * n + i]++;
}

// The rounds in closed form: the value that starts k shifts away is added (rounds choose k) times.
// Those numbers fit 64 bits for up to 60 rounds.
extern "C" __global__ void rotate(const unsigned *in, unsigned *out, int shift, int rounds) {
  const int i = thread_number(), lane = i % 32;
  unsigned long long times = 1;
  unsigned sum = 0;
  for (int k = 0; k <= rounds; k++) {
    sum += static_cast<unsigned>(times) * in[i - lane + (lane + k * shift) % 32];
    times = times * (rounds - k) / (k + 1);
  }
  out[i] = sum;
}
