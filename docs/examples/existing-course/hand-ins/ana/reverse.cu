__global__ void mirror(const int *in, int *out, int n) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
        out[i] = in[n - 1 - i];
    }
}

void reverse(const int *in, int *out, int n) {
    mirror<<<8, 128>>>(in, out, n);
}
