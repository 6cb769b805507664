// The narrow float formats, and the rules of AMD's floats that C++ does not have.
#pragma once

#include <cmath>
#include <limits>

#include "isa/table.h"

namespace sim {

template <class T>
struct Format {
  using B = Bits<T>;
  static constexpr int MANTISSA = sizeof(T) == 2 ? 10 : sizeof(T) == 4 ? 23 : 52;
  static constexpr B SIGN = B(1) << (8 * sizeof(T) - 1);
  static constexpr B INF = (SIGN - 1) & ~lowBits(MANTISSA);
  static constexpr B QUIET = B(1) << (MANTISSA - 1);
  static constexpr int BIAS = INF >> (MANTISSA + 1);
};

template <class T>
Bits<T> raw(T a) {
  return bit_cast<Bits<T>>(a);
}
template <class T>
T fromRaw(Bits<T> bits) {
  return bit_cast<T>(bits);
}
template <class T>
Bits<T> magnitude(T a) {
  return raw(a) & ~Format<T>::SIGN;
}
template <class T>
bool isNegative(T a) {
  return raw(a) & Format<T>::SIGN;
}
template <class T>
bool isNan(T a) {
  return magnitude(a) > Format<T>::INF;
}
template <class T>
bool isInfinite(T a) {
  return magnitude(a) == Format<T>::INF;
}
template <class T>
bool isSignalling(T a) {
  return isNan(a) && !(raw(a) & Format<T>::QUIET);
}
template <class T>
int exponentOf(T a) {
  return magnitude(a) >> Format<T>::MANTISSA;
}
template <class T>
bool isDenormal(T a) {
  return !exponentOf(a) && magnitude(a);
}
template <class T>
T quiet(T a) {
  return isNan(a) ? fromRaw<T>(raw(a) | Format<T>::QUIET) : a;
}
template <class T>
T flushed(T a) {
  return exponentOf(a) ? a : fromRaw<T>(raw(a) & Format<T>::SIGN);
}

// IEEE 754-2008's minNum and maxNum, with -0 below +0.
template <bool larger, class T>
T extreme(T a, T b) {
  if (isSignalling(a)) return quiet(a);
  if (isSignalling(b)) return quiet(b);
  if (isNan(a)) return b;
  if (isNan(b)) return a;
  return (a < b || (a == b && isNegative(a))) != larger ? a : b;
}

// Rounds to odd, so that a second rounding to a narrower format is as good as a single one.
inline float narrowToOdd(double wide) {
  const u64 bits = raw(wide), lost = lowBits(29);
  return float(fromRaw<double>((bits & ~lost) | (bits & lost ? lost + 1 : 0)));
}
inline half toHalf(double wide) { return half(narrowToOdd(wide)); }
inline float halfAt(u32 pair, unsigned index) { return fromRaw<half>(pair >> 16 * index); }
inline float bf16At(u32 pair, unsigned index) { return fromRaw<float>(pair >> 16 * index << 16); }
inline u16 toBf16(float a) {
  return (isNan(a) ? raw(quiet(a)) : raw(a) + 0x7fff + (raw(a) >> 16 & 1)) >> 16;
}

// E4M3 ("fp8") or E5M2 ("bf8"), as OCP defines them or in gfx942's FNUZ variant.
struct Float8 {
  int mantissa;
  bool fnuz;

  int bias() const { return (mantissa == 3 ? 7 : 15) + fnuz; }
  u32 largest() const { return fnuz ? 0x7f : mantissa == 3 ? 0x7e : 0x7b; }

  float decode(u8 bits) const {
    const u32 size = bits & 0x7f, exponent = size >> mantissa, fraction = field(size, 0, mantissa);
    if (fnuz && bits == 0x80) return NAN;
    const float value = size > largest() ? (size == 0x7c ? INFINITY : NAN)
                        : exponent ? ldexpf(fraction | 1 << mantissa, exponent - bias() - mantissa)
                                   : ldexpf(fraction, 1 - bias() - mantissa);
    return bits & 0x80 ? -value : value;
  }

  // To nearest even. What is too large becomes infinity, or NaN where there is none.
  u8 encode(float a) const {
    const u32 sign = isNegative(a) << 7;
    if (isNan(a)) return fnuz ? 0x80 : sign | 0x7f;
    const int exponent = std::max(exponentOf(a) - 127, 1 - bias());
    const double steps = __builtin_roundeven(ldexp(fabs(a), mantissa - exponent));
    const double size = steps + ((exponent + bias() - 1) << mantissa);
    if (size > largest()) return fnuz ? 0x80 : sign | (largest() + 1);
    return fnuz && !size ? 0 : sign | u32(size);
  }
};

}  // namespace sim
