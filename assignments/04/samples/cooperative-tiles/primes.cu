#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>

#include <array>
#include <thread>

#include "compact.h"

namespace cg = cooperative_groups;

constexpr int Limit = 10000;
constexpr int BlockSize = 512, PerThread = 4, PerBlock = BlockSize * PerThread, Tiles = BlockSize / 32;

__constant__ unsigned char PrimeTable[Limit];

static void UploadTable()
{
    static bool uploaded = false;
    if (uploaded) return;
    std::array<unsigned char, Limit> sieve;
    sieve.fill(1);
    sieve[0] = sieve[1] = 0;
    for (int p = 2; p * p < Limit; ++p)
        for (int multiple = p * p; multiple < Limit; multiple += p) sieve[multiple] = 0;
    cudaMemcpyToSymbol(PrimeTable, sieve.data(), Limit);
    cudaDeviceSynchronize();  // non-blocking streams would not wait for the copy
    uploaded = true;
}

struct Sums { int Before, All; };

// The sum of `value` over the lower threads of the block, and over all of them.
__device__ Sums BlockSums(const cg::thread_block &block, int value)
{
    __shared__ int tileSums[Tiles];
    const auto tile = cg::tiled_partition<32>(block);
    const int lane = tile.thread_rank(), tileIndex = tile.meta_group_rank();

    const int upToMe = cg::inclusive_scan(tile, value);
    if (lane == 31) tileSums[tileIndex] = upToMe;
    block.sync();
    const int tileSum = lane < Tiles ? tileSums[lane] : 0;
    block.sync();  // the next call writes tileSums again
    const int earlierTiles = cg::reduce(tile, lane < tileIndex ? tileSum : 0, cg::plus<int>());
    return {earlierTiles + upToMe - value, cg::reduce(tile, tileSum, cg::plus<int>())};
}

__device__ int CountPrimes(const int *values)
{
    int count = 0;
    for (int k = 0; k < PerThread; ++k) count += PrimeTable[values[k]];
    return count;
}

__global__ void CountKernel(const int *__restrict__ input, int *__restrict__ blockCounts)
{
    const auto block = cg::this_thread_block();
    const Sums sums = BlockSums(block, CountPrimes(input + blockIdx.x * PerBlock + block.thread_rank() * PerThread));
    if (block.thread_rank() == 0) blockCounts[blockIdx.x] = sums.All;
}

// Block 0 reads no block counts, so a single block needs no CountKernel before it.
__global__ void WriteKernel(const int *__restrict__ input, const int *__restrict__ blockCounts,
                            int *__restrict__ output, int *__restrict__ total)
{
    const auto block = cg::this_thread_block();
    int earlier = 0;
    for (unsigned b = block.thread_rank(); b < blockIdx.x; b += BlockSize) earlier += blockCounts[b];
    const int start = BlockSums(block, earlier).All;

    const int *mine = input + blockIdx.x * PerBlock + block.thread_rank() * PerThread;
    const Sums sums = BlockSums(block, CountPrimes(mine));
    int position = start + sums.Before;
    for (int k = 0; k < PerThread; ++k)
        if (PrimeTable[mine[k]]) output[position++] = mine[k];
    if (blockIdx.x == gridDim.x - 1 && block.thread_rank() == 0) *total = start + sums.All;
}

// scratch[0] receives the total; the block counts follow it.
static void Launch(const int *input, int *output, int *scratch, int n, cudaStream_t stream)
{
    const int blocks = n / PerBlock;
    if (blocks > 1) CountKernel<<<blocks, BlockSize, 0, stream>>>(input, scratch + 1);
    WriteKernel<<<blocks, BlockSize, 0, stream>>>(input, scratch + 1, output, scratch);
}

int compact_all_blocks(const int *d_in, int *d_out, int n)
{
    UploadTable();
    int *scratch = nullptr, total = 0;
    cudaMalloc(&scratch, (1 + n / PerBlock) * sizeof(int));
    Launch(d_in, d_out, scratch, n, cudaStreamLegacy);
    cudaMemcpy(&total, scratch, sizeof(int), cudaMemcpyDeviceToHost);
    cudaFree(scratch);
    return total;
}

int compact_single_block(const int *d_in, int *d_out, int n) { return compact_all_blocks(d_in, d_out, n); }
int compact_conflict_free(const int *d_in, int *d_out, int n) { return compact_all_blocks(d_in, d_out, n); }

struct Slot
{
    int Run = -1;  // -1 while idle
    cudaStream_t Stream;
    cudaEvent_t Done;
    int *Host, *HostTotal, *Input, *Output, *Scratch;
};

void compact_streamed(int n, int runs, compact_fill fill, compact_deliver deliver)
{
    UploadTable();
    const size_t bytes = n * sizeof(int);
    std::array<Slot, 3> slots;
    for (Slot &slot : slots)
    {
        cudaStreamCreateWithFlags(&slot.Stream, cudaStreamNonBlocking);
        cudaEventCreateWithFlags(&slot.Done, cudaEventDisableTiming);
        cudaHostAlloc(&slot.Host, bytes, cudaHostAllocDefault);
        cudaHostAlloc(&slot.HostTotal, sizeof(int), cudaHostAllocDefault);
        cudaMalloc(&slot.Input, bytes);
        cudaMalloc(&slot.Output, bytes);
        cudaMalloc(&slot.Scratch, (1 + n / PerBlock) * sizeof(int));
    }

    int started = 0, finished = 0;
    while (finished < runs)
    {
        for (Slot &slot : slots)
        {
            if (slot.Run >= 0 || started == runs) continue;
            slot.Run = started++;
            fill(slot.Run, slot.Host, n);
            cudaMemcpyAsync(slot.Input, slot.Host, bytes, cudaMemcpyHostToDevice, slot.Stream);
            Launch(slot.Input, slot.Output, slot.Scratch, n, slot.Stream);
            cudaMemcpyAsync(slot.Host, slot.Output, bytes, cudaMemcpyDeviceToHost, slot.Stream);
            cudaMemcpyAsync(slot.HostTotal, slot.Scratch, sizeof(int), cudaMemcpyDeviceToHost, slot.Stream);
            cudaEventRecord(slot.Done, slot.Stream);
        }
        for (Slot &slot : slots)
        {
            if (slot.Run < 0) continue;
            const cudaError_t state = cudaEventQuery(slot.Done);
            if (state == cudaErrorNotReady) continue;
            if (state == cudaSuccess) deliver(slot.Run, slot.Host, *slot.HostTotal);
            slot.Run = -1;
            ++finished;
        }
        std::this_thread::yield();
    }

    for (Slot &slot : slots)
    {
        cudaEventDestroy(slot.Done);
        cudaStreamDestroy(slot.Stream);
        cudaFreeHost(slot.Host);
        cudaFreeHost(slot.HostTotal);
        cudaFree(slot.Input);
        cudaFree(slot.Output);
        cudaFree(slot.Scratch);
    }
}
