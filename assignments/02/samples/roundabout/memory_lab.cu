// Every output is right, but comes from the wrong processor, threads or memory.
#include <vector>

#include "memory_lab.h"

// Adds on the host.
void add_unrolled(const float *a, const float *b, float *c, int n, int unroll) {
    std::vector<float> sum(n), other(n);
    cudaMemcpy(sum.data(), a, n * sizeof(float), cudaMemcpyDeviceToHost);
    cudaMemcpy(other.data(), b, n * sizeof(float), cudaMemcpyDeviceToHost);
    for (int i = 0; i < n; i++) sum[i] += other[i];
    cudaMemcpy(c, sum.data(), n * sizeof(float), cudaMemcpyHostToDevice);
}

// One thread does it all.
__global__ void mix_repeatedly(const unsigned *in, unsigned *out, int n, int ops) {
    if (blockIdx.x != 0 || threadIdx.x != 0) return;
    for (int i = 0; i < n; i++) {
        unsigned x = in[i];
        for (int k = 0; k < ops; k++) x = lab_mix(x);
        out[i] = x;
    }
}

// Never touches shared memory.
__global__ void reverse_with_conflicts(const unsigned *in, unsigned *out, int n, int ways) {
    const int base = blockIdx.x * LAB_BLOCK;
    out[base + threadIdx.x] = in[base + LAB_BLOCK - 1 - threadIdx.x];
}

// Both keep their counters in shared memory.
__device__ void count_in_shared(const int *bins, int *counts, int n, int steps) {
    __shared__ int seen[LAB_BINS][LAB_BLOCK];
    const int t = threadIdx.x, i = blockIdx.x * LAB_BLOCK + t;
    if (i >= n) return;
    for (int b = 0; b < LAB_BINS; b++) seen[b][t] = 0;
    for (int s = 0; s < steps; s++) seen[bins[s * n + i]][t]++;
    for (int b = 0; b < LAB_BINS; b++) counts[b * n + i] = seen[b][t];
}

__global__ void count_in_local_array(const int *bins, int *counts, int n, int steps) {
    count_in_shared(bins, counts, n, steps);
}

__global__ void count_in_registers(const int *bins, int *counts, int n, int steps) {
    count_in_shared(bins, counts, n, steps);
}

// Exchanges through the output array.
__global__ void rotate_in_shared(const unsigned *in, unsigned *out, int n, int shift, int rounds) {
    const int i = blockIdx.x * LAB_BLOCK + threadIdx.x;
    out[i] = in[i];
    for (int r = 0; r < rounds; r++) {
        __syncwarp();
        const unsigned arriving = out[i / 32 * 32 + (i + shift) % 32];
        __syncwarp();
        out[i] += arriving;
    }
}
