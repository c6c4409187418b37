#define KERNEL extern "C" __attribute__((amdgpu_kernel, visibility("protected")))

int even(int n);
int odd(int n);
template <class T> __attribute__((noinline)) T twice(T x) { return x + x; }
