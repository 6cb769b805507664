/* Half precision on the host, for which not every compiler has a type. */
#pragma once
#include <stdint.h>

static inline double from_half(uint16_t half) {
    int exponent = half >> 10 & 31, fraction = half & 1023;
    double size = exponent == 31 ? (fraction ? __builtin_nan("") : __builtin_inf())
                  : exponent     ? (fraction + 1024) * 0x1p-25 * (1 << exponent)
                                 : fraction * 0x1p-24;
    return half >> 15 ? -size : size;
}
