// Calls, tables, LDS, atomics, f16, f64 and matrix instructions, for any processor.
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#define ID __builtin_amdgcn_workitem_id_x()
#define ATOMIC(op, p, x, scope) __scoped_atomic_##op(p, x, __ATOMIC_SEQ_CST, __MEMORY_SCOPE_##scope)

__constant float weights[8] = {0.5f, 1.5f, -2.25f, 3, 1e-9f, 5, 8, 13};
__constant char greeting[] = "h\xe9llo \"world\"\n";
__constant char *__constant words[2] = {"one", "three"};
__global long total;
extern __global int outside;
int imported(int);

__attribute__((noinline)) float weigh(int i, float x) { return weights[i & 7] * x + greeting[i & 15]; }
__attribute__((noinline)) static int depth(int n) { return n < 2 ? n : depth(n - 1) * depth(n - 2) + 1; }

__kernel void calls(__global float *out, int n) {
  int stack[24];
  for (int i = 0; i < n; i++) stack[i % 24] = depth(i) + words[i & 1][1];
  switch (n) {
    case 0: out[ID] = weigh(ID, out[0]); break;
    case 1: out[ID] = imported(outside); break;
    case 7: out[ID] = stack[ID] / n; break;
    default: out[ID] = out[1] / out[2];
  }
}

__kernel void reduce(__global int *out, __global const int4 *in, __local int *dynamic) {
  __local int tile[256];
  int4 v = in[ID];
  tile[ID] = v.x + v.y * v.z - (v.w >> 3);
  for (int step = 128; step; step /= 2) {
    __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "workgroup");
    __builtin_amdgcn_s_barrier();
    if (ID < step) tile[ID] += tile[ID + step] ^ dynamic[step];
  }
  out[ID] = __builtin_amdgcn_mov_dpp(tile[0], 0x111, 15, 15, true) + __builtin_amdgcn_ds_swizzle(v.x, 0x41f);
}

__kernel void atomics(__global int *p, __global float *f, __local unsigned *l, __global double *d) {
  p[1] = ATOMIC(fetch_add, p + ID, 1, DEVICE) + ATOMIC(fetch_max, l, ID, WRKGRP);
  ATOMIC(fetch_add, &total, p[2], SYSTEM);
  f[1] = ATOMIC(fetch_add, f, 2.5f, DEVICE) + ATOMIC(fetch_add, d, 1.0, DEVICE);
  p[3] = __sync_val_compare_and_swap(p + 4, 0, ATOMIC(exchange_n, l + 1, 7u, WRKGRP));
}

__kernel void halves(__global half *h, __global half4 *v, __global short *s) {
  h[ID] = h[ID] * (half)3.14f + __builtin_fabsf16(h[1]) / h[2] - s[ID];
  v[ID] = v[ID].wzyx * v[0] + (half)0.5f;
  s[ID] = h[3] < h[4] ? s[1] * s[2] : s[3] >> 2;
}

__kernel void doubles(__global double *d, __global unsigned long *u) {
  d[ID] = __builtin_sqrt(d[ID]) / d[1] + 0.1 * __builtin_floor(d[2]) - 1.0e300 + u[0];
  u[ID] = u[ID] * 0x123456789abcdefUL + (unsigned long)d[3] + 0xffffffffUL;
}

#if defined(__gfx1250__) || defined(__gfx1251__)
__kernel void matrix(__global half16 *a, __global float8 *c) {
  c[ID] = __builtin_amdgcn_wmma_f32_16x16x32_f16(0, a[ID], 0, a[ID + 32], 0, c[ID], false, true);
}
#elif defined(__GFX12__)
__kernel void matrix(__global half8 *a, __global float8 *c) {
  c[ID] = __builtin_amdgcn_wmma_f32_16x16x16_f16_w32_gfx12(a[ID], a[ID + 32], c[ID]);
}
#elif defined(__GFX11__)
__kernel void matrix(__global half16 *a, __global float8 *c) {
  c[ID] = __builtin_amdgcn_wmma_f32_16x16x16_f16_w32(a[ID], a[ID + 32], c[ID]);
}
#elif __has_builtin(__builtin_amdgcn_mfma_f32_16x16x16f16)
__kernel void matrix(__global half4 *a, __global float4 *c) {
  c[ID] = __builtin_amdgcn_mfma_f32_16x16x16f16(a[ID], a[ID + 64], c[ID], 0, 0, 0);
}
#endif
