#include "both.h"

int setting = 2;
static int calls = 5;
int (*chosen)(int) = even;

int odd(int n) { return n ? even(n - 1) + ++calls : twice(n); }

KERNEL void second(const char **names, int *out) {
  names[*out] = *out & 2 ? "only in the callee" : "in both files";
  *out = chosen(*out);
}
