#include <stdio.h>
#include <stdlib.h>

#include "hello.h"

__global__ void greet_all(int blocks, int threads) {
    for (int i = 0; i < blocks * threads; i++) printf(HELLO_LINE, i / threads, i % threads);
}

__global__ void greet_one(int index) {
    if (blockIdx.x * gridDim.x + threadIdx.x == index) printf(HELLO_PICK, index, blockIdx.x, threadIdx.x);
}

int main(int argc, char **argv) {
    if (argc == 4) greet_all<<<1, 1>>>(atoi(argv[2]), atoi(argv[3]));
    if (argc == 5) greet_one<<<atoi(argv[2]), atoi(argv[3])>>>(atoi(argv[4]));
    cudaDeviceSynchronize();
}
