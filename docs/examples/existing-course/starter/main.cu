// Reverses N numbers on the GPU and checks the result. Students do not change this file.
#include <cstdio>
#include <cstdlib>
#include <vector>

void reverse(const int *in, int *out, int n);

int main(int argc, char **argv) {
    const int n = argc > 1 ? atoi(argv[1]) : 1000;
    const size_t bytes = n * sizeof(int);
    std::vector<int> values(n), result(n);
    for (int i = 0; i < n; i++) values[i] = 3 * i + 1;

    int *in, *out;
    cudaMalloc(&in, bytes);
    cudaMalloc(&out, bytes);
    cudaMemcpy(in, values.data(), bytes, cudaMemcpyHostToDevice);
    cudaMemset(out, 0, bytes);
    reverse(in, out, n);
    cudaMemcpy(result.data(), out, bytes, cudaMemcpyDeviceToHost);
    cudaFree(in);
    cudaFree(out);

    int wrong = 0;
    for (int i = 0; i < n; i++) wrong += result[i] != values[n - 1 - i];
    puts(wrong == 0 ? "PASSED" : "FAILED");
    return wrong != 0;
}
