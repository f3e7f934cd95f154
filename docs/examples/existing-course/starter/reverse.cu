// Writes the n values of `in` to `out` in reverse order. Both arrays are on the device.
void reverse(const int *in, int *out, int n) {
    // TODO: write a kernel and launch it.
}
