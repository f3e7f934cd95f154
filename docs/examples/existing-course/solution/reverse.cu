__global__ void reverse_kernel(const int *in, int *out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) out[n - 1 - i] = in[i];
}

void reverse(const int *in, int *out, int n) {
    reverse_kernel<<<(n + 255) / 256, 256>>>(in, out, n);
}
