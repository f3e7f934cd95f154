// Assignment 04 on one CPU core, with the trial division that most hand-ins use.

static bool is_prime(int value) {
  for (int factor = 2; factor * factor <= value; factor++)
    if (value % factor == 0) return false;
  return value >= 2;
}

extern "C" int compact_on_cpu(const int *in, int *out, int n) {
  int count = 0;
  for (int i = 0; i < n; i++)
    if (is_prime(in[i])) out[count++] = in[i];
  return count;
}
