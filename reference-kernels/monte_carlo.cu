// Assignment 03: pi from n random points of the unit square. Point i depends on the seed and on i alone,
// so every launch shape gives the same estimate.

// Output number i of SplitMix64.
__device__ unsigned long long random_bits(unsigned long long seed, unsigned i) {
  unsigned long long bits = seed + (i + 1ull) * 0x9e3779b97f4a7c15;
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return bits ^ bits >> 31;
}

// Needs a word of dynamic shared memory per thread, and a block size that is a power of two.
extern "C" __global__ void count_hits(unsigned long long *hits, int n, unsigned long long seed) {
  extern __shared__ unsigned counts[];
  unsigned own = 0;
  for (unsigned i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
    const unsigned long long bits = random_bits(seed, i), x = bits >> 33, y = bits & 0x7fffffff;
    own += x * x + y * y < 1ull << 62;
  }
  counts[threadIdx.x] = own;
  for (unsigned half = blockDim.x / 2; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) counts[threadIdx.x] += counts[threadIdx.x + half];
  }
  if (threadIdx.x == 0) atomicAdd(hits, counts[0]);
}

extern "C" __global__ void hits_to_pi(const unsigned long long *hits, double *pi, int n) { *pi = 4.0 * *hits / n; }
