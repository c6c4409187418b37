// Kernels that differ in what they must wait for, for any processor.
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#define ID __builtin_amdgcn_workitem_id_x()
#define GROUP __builtin_amdgcn_workgroup_id_x()
#define UNROLL _Pragma("unroll")
#define BARRIER()                                        \
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup"); \
  __builtin_amdgcn_s_barrier();                          \
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup")
#define ATOMIC(op, order, scope, ...) \
  __scoped_atomic_##op(__VA_ARGS__, __ATOMIC_##order, __MEMORY_SCOPE_##scope)

__kernel void saxpy(__global float *restrict y, __global const float *restrict x, float a, int n) {
  for (int i = GROUP * 256 + ID; i < n; i += 4096) y[i] += a * x[i];
}

__kernel void stencil(__global float *restrict out, __global const float *restrict in, int width) {
  float sum = 0;
  UNROLL for (int y = -2; y <= 2; y++)
    UNROLL for (int x = -2; x <= 2; x++) sum += in[ID + y * width + 3 * x] * (x + 3) * (y + 7);
  out[ID] = sum;
}

__kernel void reduce(__global int *out, __global const int4 *in, __local int *tile) {
  int4 v = in[ID];
  tile[ID] = v.x + v.y * v.z - (v.w >> 3);
  for (int step = 128; step; step /= 2) {
    BARRIER();
    if (ID < step) tile[ID] += tile[ID + step];
  }
  if (ID == 0) out[GROUP] = tile[0];
}

__kernel void tiled(__global float *c, __global const float *a, __global const float *b,
                    __local float *as, __local float *bs, int n) {
  int x = ID % 16, y = ID / 16;
  float sum = 0;
  for (int k = 0; k < n; k += 16) {
    as[ID] = a[y * n + k + x];
    bs[ID] = b[(k + y) * n + x];
    BARRIER();
    UNROLL for (int i = 0; i < 16; i++) sum += as[y * 16 + i] * bs[i * 16 + x];
    BARRIER();
  }
  c[y * n + x] = sum;
}

__kernel void chase(__global int *out, __global const int *next, __constant int *uniform) {
  int at = ID, steps = 0;
  for (int limit = uniform[uniform[GROUP]]; at >= 0 && steps < limit; steps++) at = next[at];
  out[ID] = steps + uniform[steps & 3];
}

__kernel void histogram(__global unsigned *bins, __global const uchar4 *in, __local unsigned *own) {
  own[ID] = 0;
  BARRIER();
  uchar4 v = in[ID];
  ATOMIC(fetch_add, RELAXED, WRKGRP, own + v.x, 1);
  unsigned rank = ATOMIC(fetch_add, RELAXED, WRKGRP, own + v.y, v.z);
  BARRIER();
  bins[256 + ID] = rank + ATOMIC(fetch_add, RELAXED, DEVICE, bins + ID, own[ID]);
}

__kernel void release_acquire(__global int *data, __global int *flag, __local int *near) {
  data[ID] = data[ID + 64] * 3;
  near[ID] = ID;
  ATOMIC(store_n, RELEASE, DEVICE, flag, 1);
  while (ATOMIC(load_n, ACQUIRE, DEVICE, flag + 1) == 0) {}
  int seen = ATOMIC(load_n, ACQUIRE, WRKGRP, near + 64);
  near[ID + 128] = data[ID + 128];
  ATOMIC(store_n, RELEASE, WRKGRP, near + 65, 2);
  ATOMIC(fetch_add, SEQ_CST, SYSTEM, flag + 2, seen);
}

__kernel void softmax(__global float *out, __global const float4 *in) {
  float4 v = in[ID];
  float e[4], top = __builtin_fmaxf(__builtin_fmaxf(v.x, v.y), __builtin_fmaxf(v.z, v.w)), sum = 0;
  UNROLL for (int i = 0; i < 4; i++) sum += e[i] = __builtin_amdgcn_exp2f(v[i] - top);
  sum += as_float(__builtin_amdgcn_ds_bpermute((ID ^ 1) * 4, as_int(sum)));
  sum += as_float(__builtin_amdgcn_mov_dpp(as_int(sum), 0x111, 15, 15, true));
  UNROLL for (int i = 0; i < 4; i++)
    out[ID + 64 * i] = e[i] * __builtin_amdgcn_rcpf(sum) + __builtin_amdgcn_logf(__builtin_amdgcn_rsqf(e[i]));
}

__kernel void halves(__global half *h, __global half4 *v, __global short *s, __local half *l) {
  h[ID] = h[ID] * (half)3.14f + __builtin_fabsf16(h[1]) / h[2] - s[ID];
  v[ID] = v[ID].wzyx * v[0] + (half4)(l[ID], l[2 * ID], h[3 * ID], h[5 * ID]);
  s[ID] = h[3] < h[4] ? s[1] * s[2] : s[3] >> 2;
}

__kernel void doubles(__global double *d, __global unsigned long *u) {
  d[ID] = __builtin_sqrt(d[ID]) / d[1] + 0.1 * __builtin_floor(d[2]) + u[0];
  u[ID] = u[ID] / (u[ID + 64] | 1) + (unsigned long)d[3];
}

__kernel void flat(__global int *g, __local int *l, int n) {
  int *p = ID & 1 ? (int *)g : (int *)l;
  for (int i = 0; i < n; i++) p[i + ID] = p[2 * i] + g[i * ID] * l[i];
}

__kernel void stack(__global int *out, __global const int *in, int n) {
  int small[16], large[200];
  UNROLL for (int i = 0; i < 16; i++) small[i] = in[ID + 64 * i];
  for (int i = 0; i < n; i++) large[in[i + ID] % 200] = small[(i * n) & 15];
  out[ID] = large[ID % 200];
}

__kernel void branches(__global int *out, __global const int *a, __global const int *b, int mode) {
  int x = a[ID], y = 0;
  switch (mode) {
    case 0: y = b[ID] + b[ID + 99]; break;
    case 1: out[ID + 64] = x; break;
    case 7: y = x > 3 ? b[x] : a[-x]; break;
    default: y = b[mode] / mode;
  }
  if (x & 1) out[ID + 128] = y;
  out[ID] = x + y;
}

__attribute__((noinline)) float weigh(__global float *w, int i) { return w[i & 7] * w[i]; }
__attribute__((noinline)) int depth(int n) { return n < 2 ? n : depth(n - 1) * depth(n - 2) + 1; }
int imported(int);

__kernel void calls(__global float *out, int n) {
  float first = out[ID];
  for (int i = 0; i < n; i++) out[i] = weigh(out, depth(i)) + imported(i) * first;
}

// More registers than an operand can name, where there are so many.
__kernel __attribute__((reqd_work_group_size(64, 1, 1)))
void wide(__global float4 *out, __global const float4 *in, int n) {
  float4 sums[72];
  UNROLL for (int i = 0; i < 72; i++) sums[i] = in[ID + 64 * i];
  for (int k = 0; k < n; k++) {
    float4 factor = in[k * ID];
    UNROLL for (int i = 0; i < 72; i++) sums[i] = sums[i] * factor + sums[(i + 1) % 72].x;
  }
  UNROLL for (int i = 0; i < 72; i++) out[ID + 64 * i] = sums[i];
}

#if defined(__gfx1250__)
typedef half16 Factor;
typedef float8 Sum;
#define PRODUCT(a, b, c) __builtin_amdgcn_wmma_f32_16x16x32_f16(0, a, 0, b, 0, c, false, false)
#elif defined(__GFX12__)
typedef half8 Factor;
typedef float8 Sum;
#define PRODUCT __builtin_amdgcn_wmma_f32_16x16x16_f16_w32_gfx12
#elif defined(__GFX11__)
typedef half16 Factor;
typedef float8 Sum;
#define PRODUCT __builtin_amdgcn_wmma_f32_16x16x16_f16_w32
#elif __has_builtin(__builtin_amdgcn_mfma_f32_16x16x16f16)
typedef half4 Factor;
typedef float4 Sum;
#define PRODUCT(a, b, c) __builtin_amdgcn_mfma_f32_16x16x16f16(a, b, c, 0, 0, 0)
#else
typedef half4 Factor;
typedef float4 Sum;
#define PRODUCT(a, b, c) (__builtin_convertvector((a) * (b), Sum) + (c))
#endif

__kernel void matrix(__global Sum *c, __global const Factor *a, __local Factor *b, int n) {
  Sum first = c[ID], second = 0;
  for (int k = 0; k < n; k++) {
    Factor left = a[k * 64 + ID];
    first = PRODUCT(left, b[ID + k], first);
    second = PRODUCT(left, b[ID + k + 64], second) * 0.5f;
  }
  union { Sum sum; Factor factor; } again = {PRODUCT(b[ID], b[ID], second)};
  c[ID] = PRODUCT(*(Factor *)&again, b[1], first) + __builtin_amdgcn_exp2f(again.sum.x);
}
