#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "course.h"
#include "hello.h"

__global__ void greet_line(void) { printf(HELLO_LINE, blockIdx.x, threadIdx.x); }

__global__ void greet_grid(void) {
    printf(HELLO_GRID, blockIdx.x, blockIdx.y, blockIdx.z, threadIdx.x, threadIdx.y, threadIdx.z);
}

__global__ void greet_one(int index) {
    if (blockIdx.x * blockDim.x + threadIdx.x == index) printf(HELLO_PICK, index, blockIdx.x, threadIdx.x);
}

__global__ void nothing(void) {}

static int find_limit(int step) {
    for (int threads = step;; threads += step) {
        nothing<<<1, threads>>>();
        cudaError_t error = cudaGetLastError();
        if (error != cudaSuccess) {
            fprintf(stderr, HELLO_LIMIT, threads, cudaGetErrorString(error));
            return 1;
        }
    }
}

int main(int argc, char **argv) {
    int v[6] = {0};
    if (argc < 3 || argc > 8) return 2;
    for (int i = 2; i < argc; i++) v[i - 2] = atoi(argv[i]);

    if (strcmp(argv[1], "limit") == 0) return find_limit(v[0]);
    if (strcmp(argv[1], "line") == 0) greet_line<<<v[0], v[1]>>>();
    if (strcmp(argv[1], "grid") == 0) greet_grid<<<dim3(v[0], v[1], v[2]), dim3(v[3], v[4], v[5])>>>();
    if (strcmp(argv[1], "pick") == 0) greet_one<<<v[0], v[1]>>>(v[2]);
    CUDA_CHECK_LAUNCH();
    CUDA_CHECK(cudaDeviceSynchronize());
    return 0;
}
