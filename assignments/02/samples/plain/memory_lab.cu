#include "course.h"
#include "memory_lab.h"

template <int UNROLL>
__global__ void add_kernel(const float *a, const float *b, float *c, int n) {
    int first = blockIdx.x * blockDim.x * UNROLL + threadIdx.x;
#pragma unroll
    for (int k = 0; k < UNROLL; k++) {
        int i = first + k * blockDim.x;
        if (i < n) c[i] = a[i] + b[i];
    }
}

void add_unrolled(const float *a, const float *b, float *c, int n, int unroll) {
    const int threads = 1024;
    int blocks = (n + threads * unroll - 1) / (threads * unroll);
    switch (unroll) {
        case 1: add_kernel<1><<<blocks, threads>>>(a, b, c, n); break;
        case 2: add_kernel<2><<<blocks, threads>>>(a, b, c, n); break;
        case 4: add_kernel<4><<<blocks, threads>>>(a, b, c, n); break;
        case 8: add_kernel<8><<<blocks, threads>>>(a, b, c, n); break;
    }
    CUDA_CHECK_LAUNCH();
}

__global__ void mix_repeatedly(const unsigned *in, unsigned *out, int n, int ops) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    unsigned x = in[i];
    for (int k = 0; k < ops; k++) x = lab_mix(x);
    out[i] = x;
}

__global__ void add_strided(const float *a, const float *b, float *c, int n, int stride) {
    int t = blockIdx.x * blockDim.x + threadIdx.x;
    int j = (t * stride) % n + (t * stride) / n;
    c[j] = a[j] + b[j];
}

__global__ void gather(const unsigned *table, const int *index, unsigned *out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) out[i] = table[index[i]];
}

__global__ void reverse_with_conflicts(const unsigned *in, unsigned *out, int n, int ways) {
    __shared__ unsigned tile[LAB_BLOCK * 16];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    tile[threadIdx.x * ways] = in[i];
    __syncthreads();
    out[i] = tile[(LAB_BLOCK - 1 - threadIdx.x) * ways];
}

__global__ void count_in_local_array(const int *bins, int *counts, int n, int steps) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    int seen[LAB_BINS] = {0};
    for (int s = 0; s < steps; s++) seen[bins[s * n + i]]++;
    for (int b = 0; b < LAB_BINS; b++) counts[b * n + i] = seen[b];
}

__global__ void count_in_registers(const int *bins, int *counts, int n, int steps) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    int seen[LAB_BINS] = {0};
    for (int s = 0; s < steps; s++) {
        int bin = bins[s * n + i];
#pragma unroll
        for (int b = 0; b < LAB_BINS; b++) {
            if (bin == b) seen[b]++;
        }
    }
#pragma unroll
    for (int b = 0; b < LAB_BINS; b++) counts[b * n + i] = seen[b];
}

__global__ void rotate_by_shuffle(const unsigned *in, unsigned *out, int n, int shift, int rounds) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    unsigned value = in[i];
    for (int r = 0; r < rounds; r++) value += __shfl_sync(0xffffffff, value, (threadIdx.x + shift) % 32);
    out[i] = value;
}

__global__ void rotate_in_shared(const unsigned *in, unsigned *out, int n, int shift, int rounds) {
    __shared__ unsigned tile[LAB_BLOCK];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    int source = threadIdx.x / 32 * 32 + (threadIdx.x + shift) % 32;
    unsigned value = in[i];
    for (int r = 0; r < rounds; r++) {
        tile[threadIdx.x] = value;
        __syncwarp();
        value += tile[source];
        __syncwarp();
    }
    out[i] = value;
}
