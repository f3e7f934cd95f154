// Single-pass compaction with decoupled look-back.
#include "compact.h"

namespace {

constexpr int block_threads = 256;
constexpr int items = 8;
constexpr int tile_items = block_threads * items;

// A tile publishes a count and what it means in one word, so one atomic carries both and no fence is needed.
constexpr unsigned own_count = 1u << 30;      // the primes of this tile alone
constexpr unsigned running_count = 1u << 31;  // those of this tile and all before it
constexpr unsigned count_bits = own_count - 1;

// The state of one launch, all zero at its start: these two words, then one per tile.
enum { ticket_word, total_word, first_tile_word };

__device__ bool prime(unsigned v) {
  unsigned d = 2;
  while (d * d <= v && v % d) d += d == 2 ? 1 : 2;
  return v > 1 && d * d > v;
}

__device__ int padded(int i) { return i + i / 32; }

// Returns the number of primes before `tile`. Tiles with lower tickets are running or done, so the wait ends.
__device__ unsigned look_back(unsigned *status, int tile, unsigned count) {
  atomicExch(&status[tile], own_count | count);
  unsigned before = 0;
  for (int other = tile - 1; other >= 0; --other) {
    unsigned word;
    do word = atomicOr(&status[other], 0u);
    while (word == 0);
    before += word & count_bits;
    if (word & running_count) break;
  }
  atomicExch(&status[tile], running_count | (before + count));
  return before;
}

__global__ void __launch_bounds__(block_threads) select_primes(const int *in, int *out, unsigned *state) {
  __shared__ int staged[tile_items + tile_items / 32];
  __shared__ int warp_counts[block_threads / 32];
  __shared__ int tile, tile_start;
  const int t = threadIdx.x, lane = t & 31, warp = t >> 5;

  if (t == 0) tile = atomicAdd(&state[ticket_word], 1u);
  __syncthreads();
  for (int i = t; i < tile_items; i += block_threads) staged[padded(i)] = in[tile * tile_items + i];
  __syncthreads();

  unsigned kept = 0;
  for (int k = 0; k < items; ++k) kept |= unsigned(prime(staged[padded(t * items + k)])) << k;

  int through_me = __popc(kept);
  for (int d = 1; d < 32; d <<= 1) {
    const int lower = __shfl_up_sync(~0u, through_me, d);
    if (lane >= d) through_me += lower;
  }
  if (lane == 31) warp_counts[warp] = through_me;
  __syncthreads();
  for (int w = 0; w < warp; ++w) through_me += warp_counts[w];

  if (t == block_threads - 1) {
    const unsigned before = look_back(state + first_tile_word, tile, through_me);
    tile_start = before;
    if (tile == gridDim.x - 1) state[total_word] = before + through_me;
  }
  __syncthreads();

  int place = tile_start + through_me - __popc(kept);
  for (int k = 0; k < items; ++k)
    if (kept >> k & 1) out[place++] = staged[padded(t * items + k)];
}

void select_async(const int *in, int *out, int n, int *h_count, cudaStream_t stream) {
  const int tiles = n / tile_items;
  const size_t state_bytes = (first_tile_word + tiles) * sizeof(unsigned);
  unsigned *state;
  cudaMallocAsync(&state, state_bytes, stream);
  cudaMemsetAsync(state, 0, state_bytes, stream);
  select_primes<<<tiles, block_threads, 0, stream>>>(in, out, state);
  cudaMemcpyAsync(h_count, state + total_word, sizeof(int), cudaMemcpyDeviceToHost, stream);
  cudaFreeAsync(state, stream);
}

int select_now(const int *in, int *out, int n) {
  int count = 0;
  select_async(in, out, n, &count, 0);
  cudaStreamSynchronize(0);
  return count;
}

}  // namespace

extern "C" int compact_single_block(const int *in, int *out, int n) { return select_now(in, out, n); }
extern "C" int compact_conflict_free(const int *in, int *out, int n) { return select_now(in, out, n); }
extern "C" int compact_all_blocks(const int *in, int *out, int n) { return select_now(in, out, n); }

extern "C" void compact_streamed(int n, int runs, compact_fill fill, compact_deliver deliver) {
  const size_t bytes = n * sizeof(int);
  cudaStream_t streams[2];
  int *host[2];  // n values, then their count
  for (int side = 0; side < 2; ++side) {
    cudaStreamCreate(&streams[side]);
    cudaMallocHost(&host[side], bytes + sizeof(int));
  }

  for (int run = 0; run <= runs; ++run) {
    const int side = run & 1, other = side ^ 1;
    if (run < runs) {
      int *in, *out;
      fill(run, host[side], n);
      cudaMallocAsync(&in, bytes, streams[side]);
      cudaMallocAsync(&out, bytes, streams[side]);
      cudaMemcpyAsync(in, host[side], bytes, cudaMemcpyHostToDevice, streams[side]);
      select_async(in, out, n, host[side] + n, streams[side]);
      cudaMemcpyAsync(host[side], out, bytes, cudaMemcpyDeviceToHost, streams[side]);
      cudaFreeAsync(in, streams[side]);
      cudaFreeAsync(out, streams[side]);
    }
    if (run > 0) {
      cudaStreamSynchronize(streams[other]);
      deliver(run - 1, host[other], host[other][n]);
    }
  }

  for (int side = 0; side < 2; ++side) {
    cudaStreamDestroy(streams[side]);
    cudaFreeHost(host[side]);
  }
}
