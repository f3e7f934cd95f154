#include <algorithm>

#include "vector_add.h"

// Four values at a time. The thread that is left with fewer takes them one by one.
template <class Four, class T> __device__ void add_four(const T *a, const T *b, T *c, int thread, int n) {
    const int first = 4 * thread;
    if (first + 4 <= n) {
        const Four p = reinterpret_cast<const Four *>(a)[thread], q = reinterpret_cast<const Four *>(b)[thread];
        reinterpret_cast<Four *>(c)[thread] = {p.x + q.x, p.y + q.y, p.z + q.z, p.w + q.w};
    } else {
        for (int i = first; i < n; i++) c[i] = a[i] + b[i];
    }
}

__global__ void add_one_block(const int *a, const int *b, int *c) { add_four<int4>(a, b, c, threadIdx.x, 32); }

__global__ void add_square_block(const float *x, const float *y, float *z) {
    add_four<float4>(x, y, z, threadIdx.y * 8 + threadIdx.x, 64);
}

__global__ void add_many_blocks(const int *a, const int *b, int *c, int n) {
    add_four<int4>(a, b, c, blockIdx.x * blockDim.x + threadIdx.x, n);
}

__global__ void add_chunk(const float *x, const float *y, float *z, int n) {
    add_four<float4>(x, y, z, blockIdx.x * blockDim.x + threadIdx.x, n);
}

void vector_add(const float *x, const float *y, float *z, int n) {
    const int chunk = (n / 4096 + 1) * 1024;
    cudaStream_t stream;
    cudaStreamCreate(&stream);
    float *room;
    cudaMallocAsync(&room, 3 * sizeof(float) * chunk, stream);
    for (int done = 0; done < n; done += chunk) {
        const int count = std::min(chunk, n - done);
        cudaMemcpyAsync(room, x + done, count * sizeof(float), cudaMemcpyHostToDevice, stream);
        cudaMemcpyAsync(room + chunk, y + done, count * sizeof(float), cudaMemcpyHostToDevice, stream);
        add_chunk<<<chunk / 1024, 256, 0, stream>>>(room, room + chunk, room + 2 * chunk, count);
        cudaMemcpyAsync(z + done, room + 2 * chunk, count * sizeof(float), cudaMemcpyDeviceToHost, stream);
    }
    cudaFreeAsync(room, stream);
    cudaStreamSynchronize(stream);
    cudaStreamDestroy(stream);
}
