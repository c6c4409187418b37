// Kernels for `cargo bench --bench run`. For the host, it is a program that times one of them.

enum { ITEMS = 1 << 17, BLOCK = 256 };

// Float arithmetic: four points of a quadratic map.
static float orbit_of(const float *in, unsigned at) {
    float c = in[at] - 1.5f, x[4] = {0.1f, 0.2f, 0.3f, 0.4f};
    for (int turn = 0; turn < 64; turn++)
        for (int i = 0; i < 4; i++) x[i] = x[i] * x[i] + c;
    return x[0] + x[1] + x[2] + x[3];
}

// Integer arithmetic.
static float hash_of(const float *in, unsigned at) {
    unsigned a = __builtin_bit_cast(unsigned, in[at]), b = at;
    for (int turn = 0; turn < 64; turn++) {
        a = (a ^ a >> 15) * 0x2c1b3c6d + turn;
        b = (b << 5) + (b >> 3) ^ a;
    }
    return (a + b) >> 8;
}

// Loads: one for each product and sum.
static float filter_of(const float *in, unsigned at) {
    float sum = 0;
    for (int tap = 0; tap < 64; tap++) sum += in[(at + 33 * tap) % ITEMS] * (tap + 0.5f);
    return sum;
}

#ifdef __AMDGPU__
#define KERNEL(name) \
    __attribute__((amdgpu_kernel, visibility("protected"))) void name(const float *in, float *out) { \
        unsigned at = __builtin_amdgcn_workgroup_id_x() * BLOCK + __builtin_amdgcn_workitem_id_x(); \
        out[at] = name##_of(in, at); \
    }
#else
#define KERNEL(name) \
    __attribute__((noinline)) void name(const float *in, float *out) { \
        for (unsigned at = 0; at < ITEMS; at++) out[at] = name##_of(in, at); \
    }
#endif

KERNEL(orbit)
KERNEL(hash)
KERNEL(filter)

#ifndef __AMDGPU__
#include <stdio.h>
#include <time.h>

// Takes a kernel's name, its input and its output, and prints the seconds that it took.
int main(int count, char **words) {
    static float in[ITEMS], out[ITEMS];
    fread(in, sizeof in, 1, fopen(words[2], "rb"));
    clock_t start = clock();
    (words[1][0] == 'o' ? orbit : words[1][0] == 'h' ? hash : filter)(in, out);
    printf("%f", (double)(clock() - start) / CLOCKS_PER_SEC);
    fwrite(out, sizeof out, 1, fopen(words[3], "wb"));
}
#endif
