#include "vector_add.h"

__global__ void add_square_block(const float *x, const float *y, float *z) {
    int i = threadIdx.y * gridDim.x + threadIdx.x;
    z[i] = x[i] + y[i];
}
