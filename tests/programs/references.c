// Refers to code and data in most of the ways that C can, for the tests of ELF files.
extern int outside(int), other;
static int table[4] = {1, 2};
int *third = &table[2], *next = &other + 1;
int shared __attribute__((common, aligned(16)));
#ifndef __bpf__
__thread int first = 1, second;
#endif

static __attribute__((noinline)) int scale(int x) { return x * table[x]++; }

int pick(int x) {
  switch (x) {
  case 0: return outside(1);
  case 1: return 5 * other;
  case 2: return outside(7) + 1;
  case 3: return scale(other);
  case 4: return 88 + outside(shared);
  }
  return table[x] + other + "hello"[x];
}
