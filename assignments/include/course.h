// Helpers for the course's assignments: error checks and timers. Using them is optional.
#pragma once
#include <cuda_runtime.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>

// Ends the program, naming the call and its line, if a runtime call fails.
#define CUDA_CHECK(...) ::course::check((__VA_ARGS__), #__VA_ARGS__, __FILE__, __LINE__)

// Put this after a launch. It reports a refused launch and does not wait, so streams still overlap.
// A fault inside the kernel shows at the next checked call that waits for it.
#define CUDA_CHECK_LAUNCH() ::course::check(cudaGetLastError(), "kernel launch", __FILE__, __LINE__)

namespace course {

inline void check(cudaError_t status, const char *what, const char *file, int line) {
    if (status == cudaSuccess) return;
    std::fprintf(stderr, "%s:%d: %s failed: %s\n", file, line, what, cudaGetErrorString(status));
    std::exit(EXIT_FAILURE);
}

// Time on the host since construction or restart(). Launches return at once: wait for the GPU before reading it.
class Stopwatch {
public:
    void restart() { start_ = Clock::now(); }
    double milliseconds() const { return std::chrono::duration<double, std::milli>(Clock::now() - start_).count(); }

private:
    using Clock = std::chrono::steady_clock;
    Clock::time_point start_ = Clock::now();
};

// Time on the GPU for the work that a stream is given between start() and stop().
class EventTimer {
public:
    explicit EventTimer(cudaStream_t stream = nullptr) : stream_(stream) {
        CUDA_CHECK(cudaEventCreate(&start_));
        CUDA_CHECK(cudaEventCreate(&stop_));
    }
    ~EventTimer() {
        cudaEventDestroy(start_);
        cudaEventDestroy(stop_);
    }
    EventTimer(const EventTimer &) = delete;
    EventTimer &operator=(const EventTimer &) = delete;

    void start() { CUDA_CHECK(cudaEventRecord(start_, stream_)); }
    void stop() { CUDA_CHECK(cudaEventRecord(stop_, stream_)); }

    // Waits until the stream has reached stop().
    float milliseconds() const {
        float elapsed = 0;
        CUDA_CHECK(cudaEventSynchronize(stop_));
        CUDA_CHECK(cudaEventElapsedTime(&elapsed, start_, stop_));
        return elapsed;
    }

private:
    cudaStream_t stream_;
    cudaEvent_t start_ = nullptr, stop_ = nullptr;
};

}  // namespace course
