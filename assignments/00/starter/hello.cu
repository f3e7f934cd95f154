// Assignment 00: first launches. hello.h has the lines to print. Check your work with: grade
#include <cstdio>
#include <cstdlib>
#include <string>

#include "course.h"  // CUDA_CHECK, CUDA_CHECK_LAUNCH
#include "hello.h"

// Your kernels go here. A kernel can call printf.

// Each of these four returns the program's exit status.

int line(int blocks, int threads) {
    // A launch returns at once. What must happen before the program may end?
    return 0;
}

int grid(dim3 blocks, dim3 threads) {
    return 0;
}

int pick(int blocks, int threads, int index) {
    // Block 0 has the numbers 0 to threads - 1, block 1 the next ones, and so on.
    return 0;
}

int limit(int step) {
    // A launch has no return value. Which call tells you that it was refused?
    return 0;
}

int main(int argc, char **argv) {
    const std::string command = argc > 1 ? argv[1] : "";
    const auto number = [&](int position) { return std::atoi(argv[position + 1]); };
    if (command == "line" && argc == 4) return line(number(1), number(2));
    if (command == "grid" && argc == 8)
        return grid(dim3(number(1), number(2), number(3)), dim3(number(4), number(5), number(6)));
    if (command == "pick" && argc == 5) return pick(number(1), number(2), number(3));
    if (command == "limit" && argc == 3) return limit(number(1));
    std::fprintf(stderr, "usage: hello line BLOCKS THREADS | grid GX GY GZ BX BY BZ | pick BLOCKS THREADS INDEX | limit STEP\n");
    return 2;
}
