#include <stdio.h>
#include <stdlib.h>

#include "hello.h"

__global__ void nothing() {}

int main(int argc, char **argv) {
    if (argc != 3) return 0;
    const int step = atoi(argv[2]);
    for (int threads = step; threads <= 2048; threads += step) {
        nothing<<<1, threads>>>();
        const cudaError_t error = cudaDeviceSynchronize();
        if (error != cudaSuccess) {
            printf(HELLO_LIMIT, threads, cudaGetErrorString(error));
            return 1;
        }
    }
}
