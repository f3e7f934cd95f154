#include <stdio.h>
#include <stdlib.h>

#include "hello.h"

__global__ void greet() { printf(HELLO_LINE, blockIdx.x, threadIdx.x); }

int main(int argc, char **argv) {
    if (argc == 4) greet<<<atoi(argv[2]), atoi(argv[3])>>>();
    return 0;
}
