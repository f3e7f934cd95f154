#pragma once
#include "resources.cuh"

constexpr int kTile = 2048;

// Compacts arrays of one size, and owns the scratch memory for that.
class Compactor {
 public:
  explicit Compactor(int n) : tiles_(n / kTile), offsets_(tiles_), total_(1) {}

  void enqueue(const int* in, int* out, cudaStream_t stream);
  // Device address of the number of primes in the last array.
  const int* total() const { return total_.get(); }

 private:
  int tiles_;
  gpu::DeviceArray<int> offsets_;
  gpu::DeviceArray<int> total_;
};
