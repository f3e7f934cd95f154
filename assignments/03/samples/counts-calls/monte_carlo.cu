#include "monte_carlo.h"

__device__ float uniform(unsigned long long &state) {
    unsigned long long bits = state += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return (bits >> 40) * 0x1p-24f;
}

__device__ unsigned total;

__global__ void count_hits(int each, unsigned long long seed) {
    extern __shared__ unsigned counts[];
    const unsigned long long sequence = blockIdx.x * blockDim.x + threadIdx.x;
    unsigned long long state = seed + (sequence << 40);
    unsigned hits = 0;
    for (int i = 0; i < each; i++) {
        const float x = uniform(state), y = uniform(state);
        hits += x * x + y * y < 1;
    }
    counts[threadIdx.x] = hits;
    for (int half = blockDim.x / 2; half > 0; half /= 2) {
        __syncthreads();
        if (threadIdx.x < half) counts[threadIdx.x] += counts[threadIdx.x + half];
    }
    if (threadIdx.x == 0) atomicAdd(&total, counts[0]);
}

double estimate_pi(int n, unsigned long long seed, int grid_size, int block_size) {
    const int threads = grid_size * block_size, each = (n + threads - 1) / threads;
    static unsigned long long calls = 0;
    unsigned hits = 0;
    cudaMemcpyToSymbol(total, &hits, sizeof hits);
    count_hits<<<grid_size, block_size, block_size * sizeof hits>>>(each, ++calls);
    cudaMemcpyFromSymbol(&hits, total, sizeof hits);
    return 4.0 * hits / each / threads;
}
