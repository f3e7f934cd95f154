// Assignment 02: nine ways to use memory.
// memory_lab.h says exactly what each part must compute. Check your work with: grade
#include "course.h"  // CUDA_CHECK, CUDA_CHECK_LAUNCH, course::Stopwatch, course::EventTimer
#include "memory_lab.h"

// Your kernel for part 1 goes here.

void add_unrolled(const float *a, const float *b, float *c, int n, int unroll) {
    // Launch it so that each thread adds `unroll` elements. What if n does not fill the last block?
}

__global__ void mix_repeatedly(const unsigned *in, unsigned *out, int n, int ops) {
    // Load once, apply lab_mix `ops` times, store once. The last block may have threads to spare.
}

__global__ void add_strided(const float *a, const float *b, float *c, int n, int stride) {
    // The threads cross the arrays `stride` times, and each crossing starts one element further on.
}

__global__ void gather(const unsigned *table, const int *index, unsigned *out, int n) {
    // Which of your three accesses are coalesced?
}

__global__ void reverse_with_conflicts(const unsigned *in, unsigned *out, int n, int ways) {
    // Give each thread a word of its own in a __shared__ array, so that `ways` lanes of a warp share a bank.
    // Store, wait for the block, and load the word of the thread at the mirrored place.
}

__global__ void count_in_local_array(const int *bins, int *counts, int n, int steps) {
    // Each thread needs LAB_BINS counters that no other thread touches. What do they start as?
}

__global__ void count_in_registers(const int *bins, int *counts, int n, int steps) {
    // An array stays in registers only if the compiler knows every index. `nvcc -Xptxas -v` shows the stack frame.
}

__global__ void rotate_by_shuffle(const unsigned *in, unsigned *out, int n, int shift, int rounds) {
    // Look up the order of __shfl_sync's arguments. The last lanes receive from the first.
}

__global__ void rotate_in_shared(const unsigned *in, unsigned *out, int n, int shift, int rounds) {
    // A word must be written before it is read, and read before the next round writes it again.
}
