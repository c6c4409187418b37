// Integer arithmetic of every width, for a CPU's interpreter and for the host.

typedef unsigned long u64;

static u64 fibonacci(u64 n);
static u64 step(u64 a, u64 b, u64 *cell);

// It comes first in the code. Each value is replaced, and the sum of all is returned.
__attribute__((section(".text.first"))) u64 mix(u64 *data, u64 count) {
    u64 (*volatile indirect)(u64) = fibonacci;
    u64 sum = indirect(12);
    for (u64 i = 0; i + 1 < count; i++) sum += data[i] = step(data[i], data[i + 1], &data[i]);
    return sum;
}

static u64 fibonacci(u64 n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }

#define MIX(x) all = (all << 7 | all >> 57) + (u64)(x)
#define ALL(T) { \
    T x = a, y = b; \
    MIX((T)(x + y)); MIX((T)(x - y)); MIX((T)((u64)x * y)); MIX(x & y); MIX(x | y); MIX(x ^ y); \
    if (y != 0 && y != (T)-1) { MIX(x / y); MIX(x % y); } \
    MIX((T)((u64)x << (y & 7))); MIX(x >> (y & (8 * sizeof(T) - 1))); MIX(x >> 3); MIX((T)(x + 1000)); \
    MIX(x < y); MIX(x < 5); MIX(x >= y ? x ^ 77 : y | 0x12345000); \
    *(volatile T *)cell = x; MIX(*(volatile T *)cell); \
}
#define ATOMICS(T) \
    MIX(__atomic_fetch_add((T *)cell, b, 0)); MIX(__atomic_fetch_max((T *)cell, (T)a, 5)); \
    MIX(__atomic_fetch_xor((T *)cell, b, 2)); MIX(__atomic_fetch_min((T *)cell, (T)b, 3)); \
    MIX(__atomic_fetch_nand((T *)cell, a, 0)); MIX(__atomic_exchange_n((T *)cell, a, 0));

__attribute__((noinline)) static u64 step(u64 a, u64 b, u64 *cell) {
    u64 all = 0;
    ALL(signed char) ALL(unsigned char) ALL(short) ALL(unsigned short) ALL(int) ALL(unsigned) ALL(long) ALL(u64)
    ATOMICS(int) ATOMICS(unsigned) ATOMICS(long) ATOMICS(u64)
    MIX((unsigned __int128)a * b >> 64); MIX((__int128)(long)a * (long)b >> 64); MIX((__int128)(long)a * b >> 64);
    return all;
}

#if __STDC_HOSTED__
#include <stdio.h>

// Reads numbers, and prints the sum and then what has become of them.
int main(void) {
    u64 data[256], count = 0;
    while (count < 256 && scanf("%lu", &data[count]) == 1) count++;
    printf("%lu\n", mix(data, count));
    for (u64 i = 0; i < count; i++) printf("%lu\n", data[i]);
}
#endif
