#include <algorithm>
#include <memory>
#include <vector>

#include "compact.h"
#include "compactor.cuh"

namespace {

constexpr int kPipelines = 4;

int compactOnce(const int* in, int* out, int n) {
  Compactor compactor(n);
  compactor.enqueue(in, out, nullptr);
  int count = 0;
  gpu::check(cudaMemcpy(&count, compactor.total(), sizeof count, cudaMemcpyDeviceToHost));
  return count;
}

struct Pipeline {
  explicit Pipeline(int n) : hostIn(n), hostOut(n), count(1), in(n), out(n), compactor(n) {}

  gpu::Stream stream;
  gpu::PinnedArray<int> hostIn, hostOut, count;
  gpu::DeviceArray<int> in, out;
  Compactor compactor;
};

}  // namespace

int compact_single_block(const int* d_in, int* d_out, int n) { return compactOnce(d_in, d_out, n); }
int compact_conflict_free(const int* d_in, int* d_out, int n) { return compactOnce(d_in, d_out, n); }
int compact_all_blocks(const int* d_in, int* d_out, int n) { return compactOnce(d_in, d_out, n); }

void compact_streamed(int n, int runs, compact_fill fill, compact_deliver deliver) {
  std::vector<std::unique_ptr<Pipeline>> pipelines;
  for (int i = 0; i < kPipelines; ++i) pipelines.push_back(std::make_unique<Pipeline>(n));

  for (int first = 0; first < runs; first += kPipelines) {
    // Breadth first: a stage is issued to every stream before the next stage is issued to any.
    const auto stage = [&](auto step) {
      for (int i = 0; i < std::min(kPipelines, runs - first); ++i) step(*pipelines[i], first + i);
    };
    stage([&](Pipeline& p, int run) {
      fill(run, p.hostIn.get(), n);
      p.stream.copy(p.in.get(), p.hostIn.get(), n);
    });
    stage([](Pipeline& p, int) { p.compactor.enqueue(p.in.get(), p.out.get(), p.stream.get()); });
    stage([](Pipeline& p, int) { p.stream.copy(p.count.get(), p.compactor.total(), 1); });
    stage([](Pipeline& p, int) {
      p.stream.wait();
      p.stream.copy(p.hostOut.get(), p.out.get(), *p.count.get());
    });
    stage([&](Pipeline& p, int run) {
      p.stream.wait();
      deliver(run, p.hostOut.get(), *p.count.get());
    });
  }
}
