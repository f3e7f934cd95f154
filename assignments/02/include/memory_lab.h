// Assignment 02: what a hand-in implements. The task sheet has the bounds that each part must keep.
// All pointers are device memory, and no two arrays overlap. Unsigned arithmetic wraps around.
#pragma once
#include <cuda_runtime.h>

// The grader launches each kernel below as <<<ceil(n / LAB_BLOCK), LAB_BLOCK>>>, without dynamic shared memory.
// A thread's number is blockIdx.x * LAB_BLOCK + threadIdx.x.
constexpr int LAB_BLOCK = 256;
constexpr int LAB_BINS = 8;

// The operation of part 2. No shortcut gives the result of repeating it, so the compiler has to keep every step.
__host__ __device__ inline unsigned lab_mix(unsigned x) { return (x ^ (x >> 15)) * 2654435761u + 1u; }

// 1. A host function that launches a kernel of yours: c[i] = a[i] + b[i] for every i < n.
//    Each thread adds `unroll` elements, which is 1, 2, 4 or 8. Any n >= 1.
extern "C" void add_unrolled(const float *a, const float *b, float *c, int n, int unroll);

// 2. out[i] = in[i] after lab_mix has been applied to it `ops` times, for every i < n. Any n >= 1 and ops >= 1.
__global__ void mix_repeatedly(const unsigned *in, unsigned *out, int n, int ops);

// 3. c[j] = a[j] + b[j] for every j < n, where thread t takes j = (t * stride) % n + (t * stride) / n.
//    stride is 1, 2, 4, 8, 16 or 32. n is a multiple of 1024, and t * stride fits an int.
__global__ void add_strided(const float *a, const float *b, float *c, int n, int stride);

// 4. Thread i sets out[i] = table[index[i]], for every i < n. Any n >= 1.
__global__ void gather(const unsigned *table, const int *index, unsigned *out, int n);

// 5. Each block writes its LAB_BLOCK values of `in` to the same places of `out`, in reverse order. They pass through
//    shared memory with `ways`-way bank conflicts: 1 (none), 2, 4, 8 or 16. n is a multiple of LAB_BLOCK.
__global__ void reverse_with_conflicts(const unsigned *in, unsigned *out, int n, int ways);

// 6, 7. Thread i < n reads bins[s * n + i] for every s < steps; each lies in 0..LAB_BINS-1. It sets
//    counts[b * n + i] to how often it has read b, for every b < LAB_BINS. Any n >= 1, and 1 <= steps <= 64.
__global__ void count_in_local_array(const int *bins, int *counts, int n, int steps);
__global__ void count_in_registers(const int *bins, int *counts, int n, int steps);

// 8, 9. Thread i starts with in[i]. In each of `rounds` rounds, all at once, lane l of a warp receives the value of
//    lane (l + shift) % 32 and adds it to its own. The last value goes to out[i].
//    1 <= shift <= 31, rounds >= 1, and n is a multiple of LAB_BLOCK.
__global__ void rotate_by_shuffle(const unsigned *in, unsigned *out, int n, int shift, int rounds);
__global__ void rotate_in_shared(const unsigned *in, unsigned *out, int n, int shift, int rounds);
