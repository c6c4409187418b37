// What generated kernels share. The same text is built for a GPU and for the host.

typedef signed char i8;
typedef unsigned char u8;
typedef short i16;
typedef unsigned short u16;
typedef int i32;
typedef unsigned u32;
typedef long i64;
typedef unsigned long u64;
typedef _Float16 f16;
typedef float f32;
typedef double f64;

#define VECTORS(T) \
    typedef T T##x2 __attribute__((ext_vector_type(2))); \
    typedef T T##x4 __attribute__((ext_vector_type(4))); \
    typedef T T##x8 __attribute__((ext_vector_type(8)));
VECTORS(i8) VECTORS(u8) VECTORS(i16) VECTORS(u16) VECTORS(i32) VECTORS(u32) VECTORS(i64) VECTORS(u64)
VECTORS(f16) VECTORS(f32) VECTORS(f64)

// A block is not a whole number of waves.
enum { GROUPS = 2, BLOCK = 80, ITEMS = GROUPS * BLOCK, SLOTS = 24, SUMS = 16 };

#define INLINE static inline __attribute__((always_inline))

// C leaves these open, so they are settled here: which NaN, which zero, and what is out of range.
#define NUMBER(x) ({ __auto_type n = (x); (typeof(n))(n != n ? 7 : n); })
#define UNSIGNED_ZERO(x) ({ __auto_type z = (x); z == 0 ? (typeof(z))0 : z; })
#define WITHIN(x, low, high) ({ __auto_type w = (x); w > (low) && w < (high) ? w : (typeof(w))3; })
#define DIVISOR(x) ({ __auto_type d = (x); d == 0 || d == (typeof(d))-1 ? (typeof(d))5 : d; })

static const u32 table[8] = {3, 0x80000000, 77, 0xffffffff, 65536, 12345678, 255, 1};

#ifdef __AMDGPU__
#define SHARED static __attribute__((address_space(3), loader_uninitialized))
#define KERNEL(name) \
    __attribute__((amdgpu_kernel, visibility("protected"))) void name(const u64 *in, u64 *out) { \
        u32 item = __builtin_amdgcn_workitem_id_x(), group = __builtin_amdgcn_workgroup_id_x(); \
        name##_before(in, out, group, item); \
        __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup"); \
        __builtin_amdgcn_s_barrier(); \
        __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup"); \
        name##_after(in, out, group, item); \
    }
#else
#define SHARED static
#define KERNEL(name) \
    void name(const u64 *in, u64 *out) { \
        for (u32 group = 0; group < GROUPS; group++) { \
            for (u32 item = 0; item < BLOCK; item++) name##_before(in, out, group, item); \
            for (u32 item = 0; item < BLOCK; item++) name##_after(in, out, group, item); \
        } \
    }

#include <stdio.h>

// Runs a kernel on the file `in`, and writes what it gives to the file `name`.
static void judge(void (*kernel)(const u64 *, u64 *), const char *name) {
    static u64 in[ITEMS * SLOTS];
    u64 out[ITEMS * SLOTS + SUMS] = {0};
    FILE *file = fopen("in", "rb");
    fread(in, sizeof in, 1, file);
    fclose(file);
    kernel(in, out);
    file = fopen(name, "wb");
    fwrite(out, sizeof out, 1, file);
    fclose(file);
}
#endif
