// A first-difference filter in place, which must therefore run downward.
// call: pre_emphasis(n, 0.97f, F32(n))
void pre_emphasis(int n, float weight, float *x) {
  for (int i = n - 1; i > 0; i--) x[i] -= weight * x[i - 1];
}
