#include "memory_lab.h"

__global__ void add_kernel(const float *a, const float *b, float *c, int unroll) {
    int first = (blockIdx.x * blockDim.x + threadIdx.x) * unroll;
    for (int i = first; i < first + unroll; i++) c[i] = a[i] + b[i];
}

void add_unrolled(const float *a, const float *b, float *c, int n, int unroll) {
    int blocks = n >> 10;  // mistake: rounds down
    if (blocks > 0) add_kernel<<<blocks, 1024 / unroll>>>(a, b, c, unroll);
}

__global__ void mix_repeatedly(const unsigned *in, unsigned *out, int n, int ops) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    unsigned x = 0;
    for (int k = 0; k < ops; k++) x = lab_mix(in[i]);  // mistake: no step builds on the last
    out[i] = x;
}

__global__ void add_strided(const float *a, const float *b, float *c, int n, int stride) {
    int t = blockIdx.x * blockDim.x + threadIdx.x;
    int j = t * stride;
    if (j < n) c[j] = a[j] + b[j];  // mistake: skips the elements in between
}

__global__ void gather(const unsigned *table, const int *index, unsigned *out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i <= n) out[i] = table[index[i % n]];  // mistake: one thread too many
}

__global__ void reverse_with_conflicts(const unsigned *in, unsigned *out, int n, int ways) {
    __shared__ unsigned rows[LAB_BLOCK / 32][32];
    int t = threadIdx.x, mirror = LAB_BLOCK - 1 - t, i = blockIdx.x * blockDim.x + t;
    rows[t / 32][t % 32] = 0;
    __syncthreads();
    rows[t / 32][t * ways % 32] += in[i];  // mistake: lanes share a word, not only a bank
    __syncthreads();
    out[i] = rows[mirror / 32][mirror * ways % 32];
}

__device__ int scratch[LAB_BINS];  // mistake: one array for all threads

__global__ void count_in_local_array(const int *bins, int *counts, int n, int steps) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    for (int b = 0; b < LAB_BINS; b++) scratch[b] = 0;
    for (int s = 0; s < steps; s++) scratch[bins[s * n + i]]++;
    for (int b = 0; b < LAB_BINS; b++) counts[b * n + i] = scratch[b];
}

__global__ void count_in_registers(const int *bins, int *counts, int n, int steps) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    unsigned tally = 0;
    for (int s = 0; s < steps; s++) tally += 1u << 4 * bins[s * n + i];  // mistake: four bits hold at most 15
    for (int b = 0; b < LAB_BINS; b++) counts[b * n + i] = tally >> 4 * b & 15;
}

__global__ void rotate_by_shuffle(const unsigned *in, unsigned *out, int n, int shift, int rounds) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    unsigned value = in[i];
    for (int r = 0; r < rounds; r++) value += __shfl_sync(value, threadIdx.x + shift, 32);  // mistake: no mask
    out[i] = value;
}

__global__ void rotate_in_shared(const unsigned *in, unsigned *out, int n, int shift, int rounds) {
    __shared__ unsigned tile[LAB_BLOCK];
    int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
    unsigned value = in[i];
    for (int r = 0; r < rounds; r++) {
        tile[t] = value;
        __syncthreads();
        value += tile[t / 32 * 32 + (t + shift) % 32];  // mistake: no wait before the next store
    }
    out[i] = value;
}
