// Assignment 03: what a hand-in implements.
#pragma once
#include <cuda_runtime.h>

// Estimates pi from n random samples, drawn by grid_size blocks of block_size threads.
// The samples depend on the seed, and on nothing else that changes between calls.
//
// grid_size is from 2 to 1024, and block_size is 32, 64, 128 or 256.
// n is at most 1,000,000,000 and at least 4 for each thread. It need not be a multiple of the number of threads.
extern "C" double estimate_pi(int n, unsigned long long seed, int grid_size, int block_size);
