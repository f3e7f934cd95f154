// Written without the course's header, so these names have C++ linkage.
#include <memory>

template <class T> __device__ void add_strided(const T *left, const T *right, T *sums, size_t count) {
    const size_t per_block = blockDim.x * blockDim.y, column_first = threadIdx.x * blockDim.y + threadIdx.y;
    for (size_t i = blockIdx.x * per_block + column_first; i < count; i += gridDim.x * per_block) sums[i] = left[i] + right[i];
}

__global__ void add_one_block(const int *a, const int *b, int *c) { add_strided(a, b, c, 32); }
__global__ void add_square_block(const float *x, const float *y, float *z) { add_strided(x, y, z, 64); }
__global__ void add_many_blocks(const int *a, const int *b, int *c, int n) { add_strided(a, b, c, n); }
__global__ void add_in_place(float *sums, const float *other, int n) { add_strided(sums, other, sums, n); }

static auto on_device(const float *values, int n) {
    float *copy = nullptr;
    cudaMalloc(&copy, n * sizeof *copy);
    cudaMemcpy(copy, values, n * sizeof *copy, cudaMemcpyDefault);
    return std::unique_ptr<float, cudaError_t (*)(void *)>(copy, cudaFree);
}

void vector_add(const float *x, const float *y, float *z, int n) {
    const auto sums = on_device(x, n), other = on_device(y, n);
    add_in_place<<<120, 128>>>(sums.get(), other.get(), n);
    cudaMemcpy(z, sums.get(), n * sizeof *z, cudaMemcpyDefault);
}
