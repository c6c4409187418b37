// A host's source with a kernel, and as little of HIP's header as clang needs.
struct dim3 { unsigned x, y, z; };
extern "C" int hipLaunchKernel(const void *, dim3, dim3, void **, unsigned long, void *);

extern "C" __attribute__((global)) void NAME(int *out) { *out += 1; }
