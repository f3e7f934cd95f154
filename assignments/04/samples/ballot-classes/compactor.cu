#include "compactor.cuh"

namespace {

constexpr int kThreads = 256;
constexpr int kWarps = kThreads / 32;
constexpr int kRounds = kTile / kThreads / 4;
constexpr unsigned kAllLanes = 0xffffffffu;

__device__ bool isPrime(int v) {
  if (v <= 3) return v >= 2;
  if (v % 2 == 0 || v % 3 == 0) return false;
  for (int k = 5; k * k <= v; k += 6) {
    if (v % k == 0 || v % (k + 2) == 0) return false;
  }
  return true;
}

// One thread's share of a tile. A warp covers 256 consecutive values, in rounds of one int4 per lane.
class TileShare {
 public:
  __device__ explicit TileShare(const int* in) {
    __shared__ int warpTotals[kWarps];
    const int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
    const int4* quads = reinterpret_cast<const int4*>(in + blockIdx.x * kTile) + warp * kRounds * 32;

    int found = 0;
#pragma unroll
    for (int r = 0; r < kRounds; ++r) {
      const int4 quad = quads[r * 32 + lane];
      const int values[4] = {quad.x, quad.y, quad.z, quad.w};
      rank_[r] = found;
#pragma unroll
      for (int c = 0; c < 4; ++c) {
        const bool keep = isPrime(values[c]);
        const unsigned votes = __ballot_sync(kAllLanes, keep);
        primes_[r][c] = keep ? values[c] : 0;
        rank_[r] += __popc(votes & ((1u << lane) - 1));
        found += __popc(votes);
      }
    }

    if (lane == 0) warpTotals[warp] = found;
    __syncthreads();
    for (int w = 0; w < kWarps; ++w) {
      if (w == warp) warpStart_ = total_;
      total_ += warpTotals[w];
    }
  }

  __device__ int total() const { return total_; }

  __device__ void store(int* out) const {
#pragma unroll
    for (int r = 0; r < kRounds; ++r) {
      int* next = out + warpStart_ + rank_[r];
#pragma unroll
      for (int c = 0; c < 4; ++c) {
        if (primes_[r][c] != 0) *next++ = primes_[r][c];
      }
    }
  }

 private:
  int primes_[kRounds][4];  // 0 in the place of a value that is dropped
  int rank_[kRounds];
  int warpStart_ = 0;
  int total_ = 0;
};

__global__ void compactOneTile(const int* in, int* out, int* total) {
  const TileShare share(in);
  share.store(out);
  if (threadIdx.x == 0) *total = share.total();
}

__global__ void countTiles(const int* in, int* counts) {
  const TileShare share(in);
  if (threadIdx.x == 0) counts[blockIdx.x] = share.total();
}

// One warp replaces the counts by their exclusive sums, 32 at a time.
__global__ void countsToOffsets(int* counts, int tiles, int* total) {
  const int lane = threadIdx.x;
  int carry = 0;
  for (int first = 0; first < tiles; first += 32) {
    const int i = first + lane;
    const int own = i < tiles ? counts[i] : 0;
    int sum = own;
    for (int delta = 1; delta < 32; delta *= 2) {
      const int below = __shfl_up_sync(kAllLanes, sum, delta);
      if (lane >= delta) sum += below;
    }
    if (i < tiles) counts[i] = carry + sum - own;
    carry += __shfl_sync(kAllLanes, sum, 31);
  }
  if (lane == 0) *total = carry;
}

__global__ void storeTiles(const int* in, const int* offsets, int* out) {
  TileShare(in).store(out + offsets[blockIdx.x]);
}

}  // namespace

void Compactor::enqueue(const int* in, int* out, cudaStream_t stream) {
  if (tiles_ == 1) {
    compactOneTile<<<1, kThreads, 0, stream>>>(in, out, total_.get());
  } else {
    countTiles<<<tiles_, kThreads, 0, stream>>>(in, offsets_.get());
    countsToOffsets<<<1, 32, 0, stream>>>(offsets_.get(), tiles_, total_.get());
    storeTiles<<<tiles_, kThreads, 0, stream>>>(in, offsets_.get(), out);
  }
  gpu::check(cudaGetLastError());
}
