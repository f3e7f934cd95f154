__global__ void flip(const int *in, int *out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = in[n - 1 - i];
}

void reverse(const int *in, int *out, int n) {
    flip<<<(n + 255) / 256, 256>>>(in, out, n);
}
