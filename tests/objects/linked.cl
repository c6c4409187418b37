// Calls, tables, pointers in data, zeroed data, and a symbol that another object may replace.
__constant int table[8] = {1, 2, 3, 5, 8, 13, 21, 34};
__global int counter;
__global int start = 5;
__global int *__global pointer = &start;
__attribute__((visibility("default"))) __global int shared = 3;
__global int *__global to_shared = &shared;

__attribute__((noinline)) int look_up(int x) { return table[x & 7] + counter; }
__attribute__((noinline)) static int follow(int x) { return x + *pointer + *to_shared + shared; }

__kernel void first(__global int *out) {
  int i = __builtin_amdgcn_workitem_id_x();
  for (int j = 0; j < out[0]; j++) out[i + j] = look_up(i + j) + follow(j);
}

#define KERNEL(n) __kernel void kernel##n(__global int *out) { *out = table[*out & n]; }
KERNEL(1) KERNEL(2) KERNEL(3) KERNEL(5)
