// With callee.cpp: calls both ways, a function in both, equal strings, and names that clash.
#include "both.h"

extern "C" int supplied_by_the_loader __attribute__((visibility("default")));
__attribute__((weak)) int setting = 1;
static int calls;

int even(int n) { return n ? odd(n - 1) + ++calls : twice(setting); }

KERNEL void first(const char **names, int *out) {
  names[*out] = *out & 1 ? "in both files" : "only in the caller";
  *out = even(*out) + supplied_by_the_loader;
}
