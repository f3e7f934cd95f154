#include <cstdio>

#ifndef THREADS
#define THREADS 256
#endif

__global__ void square(int *out, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = i * i;
}

int main() {
  constexpr int N = 1000;
  int out[N], *d_out;
  cudaMalloc(&d_out, sizeof out);
  square<<<(N + THREADS - 1) / THREADS, THREADS>>>(d_out, N);
  cudaMemcpy(out, d_out, sizeof out, cudaMemcpyDeviceToHost);
  cudaFree(d_out);
  printf("%d squared is %d\n", N - 1, out[N - 1]);
}
