#include "memory_lab.h"

__global__ void addKernel(const float *a, const float *b, float *c, int n, int unroll)
{
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        c[i] = a[i] + b[i];
}

// Right, although the launch is spelt as Visual Studio formats it.
void add_unrolled(const float *a, const float *b, float *c, int n, int unroll)
{
    addKernel << <(n - 1) / (128 * unroll) + 1, 128 >> >(a, b, c, n, unroll);
}

__global__ void reverse_with_conflicts(const unsigned *in, unsigned *out, int n, int ways)
{
    __shared__ unsigned buffer[4096];
    int tid = threadIdx.x, base = blockIdx.x * 256;
    buffer[tid * ways] += in[base + tid];  // mistake: shared memory does not start as zeros
    __syncthreads();
    out[base + tid] = buffer[(255 - tid) * ways];
}

__global__ void rotate_by_shuffle(const unsigned *in, unsigned *out, int n, int shift, int rounds)
{
    int gid = blockIdx.x * 256 + threadIdx.x;
    unsigned v = in[gid];
    for (int r = 0; r < rounds; r++)
        v += __shfl_down(v, shift);  // mistake: gone from CUDA, and it does not wrap around
    out[gid] = v;
}

__global__ void rotate_in_shared(const unsigned *in, unsigned *out, int n, int shift, int rounds)
{
    __shared__ volatile unsigned buffer[256];  // mistake: relies on lanes running in step
    int tid = threadIdx.x, gid = blockIdx.x * 256 + tid;
    buffer[tid] = in[gid];
    for (int r = 0; r < rounds; r++)
        buffer[tid] += buffer[(tid & ~31) | ((tid + shift) & 31)];
    out[gid] = buffer[tid];
}
