// Assignment 00: the numbers of the lines that the program must print, row after row.

extern "C" __global__ void list_line(int *rows) {
  int *row = rows + 2 * (blockIdx.x * blockDim.x + threadIdx.x);
  row[0] = blockIdx.x;
  row[1] = threadIdx.x;
}

__device__ unsigned rank_in(dim3 shape, uint3 place) { return (place.z * shape.y + place.y) * shape.x + place.x; }

extern "C" __global__ void list_grid(uint3 *rows) {
  const unsigned thread = rank_in(gridDim, blockIdx) * blockDim.x * blockDim.y * blockDim.z + rank_in(blockDim, threadIdx);
  rows[2 * thread] = blockIdx;
  rows[2 * thread + 1] = threadIdx;
}

extern "C" __global__ void locate(int *row, int index, int block_size) {
  row[0] = index / block_size;
  row[1] = index % block_size;
}

// Every GPU that CUDA supports allows 1024 threads in a block.
extern "C" __global__ void first_refused(int *threads, int step) { *threads = (1024 / step + 1) * step; }
