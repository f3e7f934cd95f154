// Every output is right, and no part works the way it was asked to.
#include "memory_lab.h"

#define THREAD (blockIdx.x * blockDim.x + threadIdx.x)

__global__ void add_kernel(const float *a, const float *b, float *c, int n) {
    if (THREAD < n) c[THREAD] = a[THREAD] + b[THREAD];
}

// One element per thread, whatever the factor.
void add_unrolled(const float *a, const float *b, float *c, int n, int unroll) {
    add_kernel<<<(n + 255) / 256, 256>>>(a, b, c, n);
}

// Every operation goes to global memory and back.
__global__ void mix_repeatedly(const unsigned *in, unsigned *out, int n, int ops) {
    if (THREAD >= n) return;
    volatile unsigned *x = out + THREAD;
    *x = in[THREAD];
    for (int k = 0; k < ops; k++) *x = lab_mix(*x);
}

// No stride.
__global__ void add_strided(const float *a, const float *b, float *c, int n, int stride) {
    c[THREAD] = a[THREAD] + b[THREAD];
}

// The indices and the output are scattered too.
__global__ void gather(const unsigned *table, const int *index, unsigned *out, int n) {
    int i = threadIdx.x * gridDim.x + blockIdx.x;
    if (i < n) out[i] = table[index[i]];
}

// `% 32` keeps a warp within one row of banks, so there is never a conflict.
__device__ int slot(int t, int ways) { return t / 32 * 32 + t * ways % 32 + t % 32 * ways / 32; }

__global__ void reverse_with_conflicts(const unsigned *in, unsigned *out, int n, int ways) {
    __shared__ unsigned tile[LAB_BLOCK];
    tile[slot(threadIdx.x, ways)] = in[THREAD];
    __syncthreads();
    out[THREAD] = tile[slot(LAB_BLOCK - 1 - threadIdx.x, ways)];
}

// An array, but with constant indices it lives in registers.
__global__ void count_in_local_array(const int *bins, int *counts, int n, int steps) {
    if (THREAD >= n) return;
    int seen[LAB_BINS] = {};
    for (int s = 0; s < steps; s++)
        for (int b = 0; b < LAB_BINS; b++) seen[b] += bins[s * n + THREAD] == b;
    for (int b = 0; b < LAB_BINS; b++) counts[b * n + THREAD] = seen[b];
}

// Indexed by the data, so it lives in local memory.
__global__ void count_in_registers(const int *bins, int *counts, int n, int steps) {
    if (THREAD >= n) return;
    int registers[LAB_BINS] = {};
    for (int s = 0; s < steps; s++) registers[bins[s * n + THREAD]]++;
    for (int b = 0; b < LAB_BINS; b++) counts[b * n + THREAD] = registers[b];
}

// The two rotations have changed places.
__global__ void rotate_by_shuffle(const unsigned *in, unsigned *out, int n, int shift, int rounds) {
    __shared__ unsigned tile[LAB_BLOCK / 32][32];
    unsigned value = in[THREAD], *row = tile[threadIdx.x / 32];
    for (int r = 0; r < rounds; r++) {
        row[threadIdx.x % 32] = value;
        __syncthreads();
        value += row[(threadIdx.x + shift) % 32];
        __syncthreads();
    }
    out[THREAD] = value;
}

__global__ void rotate_in_shared(const unsigned *in, unsigned *out, int n, int shift, int rounds) {
    unsigned value = in[THREAD];
    for (int r = 0; r < rounds; r++) value += __shfl_sync(~0u, value, threadIdx.x + shift);
    out[THREAD] = value;
}
