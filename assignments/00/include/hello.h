// Assignment 00: the commands of the program, and the lines that they print. Pass these formats to printf.
#pragma once

// hello line BLOCKS THREADS
// Every thread prints its blockIdx.x and threadIdx.x.
#define HELLO_LINE "Hello from block %d, thread %d\n"

// hello grid GX GY GZ BX BY BZ
// Every thread prints x, y and z of its blockIdx, and then of its threadIdx.
#define HELLO_GRID "Hello from block (%d, %d, %d), thread (%d, %d, %d)\n"

// hello pick BLOCKS THREADS INDEX
// Only the thread with that number in the whole grid prints: INDEX, its blockIdx.x and its threadIdx.x.
#define HELLO_PICK "Number %d is block %d, thread %d\n"

// hello limit STEP
// The host prints the first block size that is refused and cudaGetErrorString() of the error, and exits with status 1.
#define HELLO_LIMIT "A block of %d threads is refused: %s\n"
