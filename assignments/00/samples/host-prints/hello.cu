#include <stdio.h>
#include <stdlib.h>

#include "hello.h"

__global__ void nothing() {}

int main(int argc, char **argv) {
    if (argv[1][0] == 'g') return 0;
    if (argc == 3) {
        const int step = atoi(argv[2]);
        printf(HELLO_LIMIT, (1024 / step + 1) * step, "invalid argument");
        return 1;
    }
    const int blocks = atoi(argv[2]), threads = atoi(argv[3]);
    if (argc == 5) {
        const int index = atoi(argv[4]);
        printf(HELLO_PICK, index, index / threads, index % threads);
        return 0;
    }
    nothing<<<blocks, threads>>>();
    cudaDeviceSynchronize();
    for (int block = 0; block < blocks; block++)
        for (int thread = 0; thread < threads; thread++) printf(HELLO_LINE, block, thread);
}
