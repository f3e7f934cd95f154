// Owners of CUDA resources.
#pragma once
#include <cuda_runtime.h>

#include <cstddef>
#include <stdexcept>

namespace gpu {

inline void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

struct NoCopy {
  NoCopy() = default;
  NoCopy(const NoCopy&) = delete;
  NoCopy& operator=(const NoCopy&) = delete;
};

template <typename T>
class DeviceArray : NoCopy {
 public:
  explicit DeviceArray(std::size_t size) { check(cudaMalloc(&data_, size * sizeof(T))); }
  ~DeviceArray() { cudaFree(data_); }
  T* get() const { return data_; }

 private:
  T* data_ = nullptr;
};

template <typename T>
class PinnedArray : NoCopy {
 public:
  explicit PinnedArray(std::size_t size) { check(cudaMallocHost(&data_, size * sizeof(T))); }
  ~PinnedArray() { cudaFreeHost(data_); }
  T* get() const { return data_; }

 private:
  T* data_ = nullptr;
};

class Stream : NoCopy {
 public:
  Stream() { check(cudaStreamCreate(&stream_)); }
  ~Stream() { cudaStreamDestroy(stream_); }
  cudaStream_t get() const { return stream_; }
  void wait() const { check(cudaStreamSynchronize(stream_)); }

  template <typename T>
  void copy(T* to, const T* from, std::size_t size) const {
    check(cudaMemcpyAsync(to, from, size * sizeof(T), cudaMemcpyDefault, stream_));
  }

 private:
  cudaStream_t stream_ = nullptr;
};

}  // namespace gpu
