#include <cstdio>
#include <iostream>
#include <stdexcept>
#include <string>
#include <vector>

template <class Body> __global__ void each_thread(Body body) { body(); }

template <class Body> void run(dim3 grid, dim3 block, Body body) {
    cudaStream_t stream;
    cudaStreamCreate(&stream);
    each_thread<<<grid, block, 0, stream>>>(body);
    cudaError_t status = cudaPeekAtLastError();
    if (status == cudaSuccess) status = cudaStreamSynchronize(stream);
    cudaStreamDestroy(stream);
    if (status != cudaSuccess)
        throw std::runtime_error("A block of " + std::to_string(block.x) + " threads is refused: " + cudaGetErrorString(status));
}

void dispatch(const std::string &command, const std::vector<unsigned> &v) {
    if (command == "line") {
        run(v.at(0), v.at(1), [] __device__() { printf("%s from block %u, thread %u\n", "Hello", blockIdx.x, threadIdx.x); });
    } else if (command == "grid") {
        run({v.at(0), v.at(1), v.at(2)}, {v.at(3), v.at(4), v.at(5)}, [] __device__() {
            const uint3 b = blockIdx, t = threadIdx;
            printf("Hello from block (%u, %u, %u), thread (%u, %u, %u)\n", b.x, b.y, b.z, t.x, t.y, t.z);
        });
    } else if (command == "pick") {
        const unsigned long long index = v.at(2);
        run(v.at(0), v.at(1), [=] __device__() {
            if (blockIdx.x != index / blockDim.x || threadIdx.x != index % blockDim.x) return;
            printf("Number %llu is block %u, thread %u\n", index, blockIdx.x, threadIdx.x);
        });
    } else {
        for (unsigned threads = v.at(0);; threads += v.at(0)) {
            std::cout << "trying " << threads << std::endl;
            run(1, threads, [] __device__() {});
        }
    }
}

int main(int argc, char **argv) try {
    std::vector<unsigned> numbers;
    for (int i = 2; i < argc; i++) numbers.push_back(std::stoul(argv[i]));
    std::cerr << "starting" << std::endl;
    dispatch(argc > 1 ? argv[1] : "", numbers);
} catch (const std::exception &error) {
    std::cout << error.what() << std::endl;
    return 1;
}
