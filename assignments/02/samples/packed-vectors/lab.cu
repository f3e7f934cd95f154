// Every part by another route than the obvious one.
#include <cooperative_groups.h>

#include <cstdint>

#include "memory_lab.h"

namespace cg = cooperative_groups;

namespace {

template <int Width>
struct alignas(4 * Width) Pack {
    float at[Width];
};

template <int Width>
__global__ void add_packs(const Pack<Width> *a, const Pack<Width> *b, Pack<Width> *c) {
    const auto i = cg::this_grid().thread_rank();
    Pack<Width> sum = a[i];
    const Pack<Width> other = b[i];
    for (int k = 0; k < Width; ++k) sum.at[k] += other.at[k];
    c[i] = sum;
}

__global__ void add_rest(const float *a, const float *b, float *c, int first, int n) {
    const int i = first + cg::this_grid().thread_rank();
    if (i < n) c[i] = a[i] + b[i];
}

// Whole blocks need no bounds check; a second launch takes what they leave.
template <int Width>
void add(const float *a, const float *b, float *c, int n) {
    using P = Pack<Width>;
    constexpr int threads = 864;
    const int blocks = n / (threads * Width), done = blocks * threads * Width;
    if (blocks > 0) add_packs<<<blocks, threads>>>((const P *)a, (const P *)b, (P *)c);
    if (done < n) add_rest<<<(n - done + 63) / 64, 64>>>(a, b, c, done, n);
}

}  // namespace

void add_unrolled(const float *a, const float *b, float *c, int n, int unroll) {
    (unroll == 1 ? add<1> : unroll == 2 ? add<2> : unroll == 4 ? add<4> : add<8>)(a, b, c, n);
}

__global__ void mix_repeatedly(const unsigned *__restrict__ in, unsigned *__restrict__ out, int n, int ops) {
    for (int i = cg::this_grid().thread_rank(); i < n; i += cg::this_grid().size()) {
        out[i] = in[i];
        for (int left = ops; left > 0; --left) out[i] = lab_mix(out[i]);
    }
}

__global__ void add_strided(const float *a, const float *b, float *c, int n, int stride) {
    const int t = cg::this_grid().thread_rank(), per_crossing = n / stride;
    const int j = t % per_crossing * stride + t / per_crossing;
    c[j] = __ldg(a + j);
    c[j] += __ldg(b + j);
}

__global__ void gather(const unsigned *table, const int *index, unsigned *out, int n) {
    const int i = cg::this_grid().thread_rank();
    const unsigned value = __ldg(table + index[min(i, n - 1)]);
    if (i < n) out[i] = value;
}

// The first `ways` lanes of a warp go down one column and the others lie along a row, so one bank has the conflict.
__global__ void reverse_with_conflicts(const unsigned *in, unsigned *out, int, int ways) {
    constexpr int warps = LAB_BLOCK / 32;
    __shared__ unsigned tile[warps][16][32];
    const auto block = cg::this_thread_block();
    const auto slot = [&](int t) -> unsigned & {
        const int lane = t % 32;
        return lane < ways ? tile[t / 32][lane][0] : tile[t / 32][0][lane];
    };
    const int t = block.thread_rank(), i = cg::this_grid().thread_rank();
    for (int row = 0; row < 16; ++row) tile[t / 32][row][t % 32] = 0;
    block.sync();
    slot(t) += in[i];
    block.sync();
    out[i] = slot(LAB_BLOCK - 1 - t);
}

__global__ void count_in_local_array(const int *bins, int *counts, int n, int steps) {
    const int i = cg::this_grid().thread_rank();
    if (i >= n) return;
    std::uint8_t tally[LAB_BINS] = {};
    while (steps-- > 0) ++tally[bins[steps * n + i]];
    for (const auto count : tally) counts[i] = count, counts += n;
}

// No count passes 64, so each takes one byte of a single number.
__global__ void count_in_registers(const int *bins, int *counts, int n, int steps) {
    const int i = cg::this_grid().thread_rank();
    if (i >= n) return;
    std::uint64_t tally = 0;
    for (int s = 0; s < steps; ++s) tally += std::uint64_t{1} << 8 * bins[s * n + i];
    for (int b = 0; b < LAB_BINS; ++b, tally >>= 8) counts[b * n + i] = tally & 0xff;
}

__global__ void rotate_by_shuffle(const unsigned *in, unsigned *out, int, int shift, int rounds) {
    const auto warp = cg::tiled_partition<32>(cg::this_thread_block());
    const int i = cg::this_grid().thread_rank();
    unsigned value = in[i];
    while (rounds-- > 0) {
        const unsigned ahead = warp.shfl_down(value, shift), wrapped = warp.shfl_up(value, 32 - shift);
        value += warp.thread_rank() + shift < 32 ? ahead : wrapped;
    }
    out[i] = value;
}

// Two rows take turns, so one wait per round is enough.
__global__ void rotate_in_shared(const unsigned *in, unsigned *out, int, int shift, int rounds) {
    __shared__ unsigned rows[2][LAB_BLOCK / 32][32];
    const auto warp = cg::tiled_partition<32>(cg::this_thread_block());
    const int i = cg::this_grid().thread_rank(), lane = warp.thread_rank();
    unsigned value = in[i];
    for (int round = 0; round < rounds; ++round) {
        unsigned *row = rows[round % 2][warp.meta_group_rank()];
        row[(lane - shift) & 31] = value;
        warp.sync();
        value += row[lane];
    }
    out[i] = value;
}
