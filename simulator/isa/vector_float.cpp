// Lane-wise float arithmetic. It runs under the host's rounding mode, which vector.cpp sets.
#include <algorithm>

#include "isa/vector.h"

namespace sim {
namespace {

using enum Operation::Trait;

// The type to compute in, and the one rounding from a double back to T.
template <class T>
using Wide = std::conditional_t<sizeof(T) == 2, float, T>;
template <class T>
T narrow(double value) {
  if constexpr (sizeof(T) == 2) return toHalf(value);
  else return T(value);
}

template <class T>
T fused(T a, T b, T c) {
  if constexpr (sizeof(T) == 2) return toHalf(double(float(a)) * float(b) + float(c));
  else return std::fma(a, b, c);
}

template <class T>
T lesser(T a, T b) {
  return extreme<false>(a, b);
}
template <class T>
T greater(T a, T b) {
  return extreme<true>(a, b);
}
template <class T>
T minimum(T a, T b) {
  return isNan(a) ? quiet(a) : isNan(b) ? quiet(b) : lesser(a, b);
}
template <class T>
T maximum(T a, T b) {
  return isNan(a) ? quiet(a) : isNan(b) ? quiet(b) : greater(a, b);
}

template <class T>
T median(T a, T b, T c) {
  if (isNan(a) || isNan(b) || isNan(c)) return lesser(lesser(a, b), c);
  const T top = greater(greater(a, b), c);
  return top == a ? greater(b, c) : top == b ? greater(a, c) : greater(a, b);
}

template <class T>
T fraction(T a) {
  const T belowOne = fromRaw<T>(raw(T(1)) - 1), rest = T(Wide<T>(a) - std::floor(Wide<T>(a)));
  return rest > belowOne ? belowOne : rest;
}

// sin(2 pi (turns + quarters / 4)), exact at the multiples of a quarter turn.
double sineOfTurns(double turns, int quarters) {
  if (!std::isfinite(turns)) return NAN;
  if (turns == 0 && !quarters) return turns;
  const double nearest = std::round(4 * turns), angle = (turns - nearest / 4) * 2 * M_PI;
  const int quadrant = (int(std::fmod(nearest, 4)) + quarters) & 3;
  const double size = quadrant & 1 ? std::cos(angle) : std::sin(angle);
  return quadrant & 2 ? 0 - size : size;
}

// The f64 reciprocal and roots are only estimates, good to 2^29 units in the last place.
// The lowest bit stays: without it no Newton step rounds 1 / (1 - 2^-53) as AMD's division does.
double estimate(double exact) {
  return std::isnormal(exact) ? fromRaw<double>(raw(exact) & (~lowBits(26) | 1)) : exact;
}

template <class T>
T fixUpQuotient(T quotient, T divisor, T dividend) {
  using F = Format<T>;
  const Bits<T> sign = (raw(divisor) ^ raw(dividend)) & F::SIGN;
  if (isNan(dividend)) return quiet(dividend);
  if (isNan(divisor)) return quiet(divisor);
  if ((divisor == 0 && dividend == 0) || (isInfinite(divisor) && isInfinite(dividend)))
    return fromRaw<T>(F::SIGN | F::INF | F::QUIET);
  if (divisor == 0 || isInfinite(dividend)) return fromRaw<T>(sign | F::INF);
  if (isInfinite(divisor) || dividend == 0) return fromRaw<T>(sign);
  if constexpr (sizeof(T) > 2) {
    // The products underflow or overflow as the rounding mode says.
    constexpr T TINY = std::numeric_limits<T>::min(), LARGE = std::numeric_limits<T>::max();
    if (exponentOf(dividend) - exponentOf(divisor) < -(F::BIAS + F::MANTISSA))
      return fromRaw<T>(sign | raw(TINY)) * TINY;
    // The manuals test the divisor's exponent here, which cannot be all ones by now.
    if (magnitude(quotient) >= F::INF) return fromRaw<T>(sign | raw(LARGE)) * LARGE;
  }
  return fromRaw<T>(sign | magnitude(quotient));
}

template <class T>
inline constexpr int DIVISION_SCALE = sizeof(T) == 4 ? 64 : 128;

template <class T>
Flagged<T> scaleForDivision(T a, T divisor, T dividend) {
  constexpr int SCALE = DIVISION_SCALE<T>;
  constexpr long double SMALLEST = std::numeric_limits<T>::min();
  if (divisor == 0 || dividend == 0) return {T(NAN), false};
  const T up = std::ldexp(a, SCALE), down = std::ldexp(a, -SCALE);
  const bool tinyInverse = std::fabs(1.0L / divisor) < SMALLEST;
  const bool tinyQuotient = std::fabs((long double)dividend / divisor) < SMALLEST;
  if (exponentOf(dividend) - exponentOf(divisor) >= (sizeof(T) == 4 ? 96 : 768))
    return {a == divisor ? up : a, true};
  if (isDenormal(divisor)) return {up, false};
  // The manuals scale this divisor up, which would overflow it.
  if (tinyInverse && tinyQuotient) return {a == divisor ? down : a, true};
  if (tinyInverse) return {down, false};
  if (tinyQuotient) return {a == dividend ? up : a, true};
  return {exponentOf(dividend) <= (sizeof(T) == 4 ? 23 : 53) ? up : a, false};
}

// Undoes scaleForDivision, with one rounding. The manuals give another factor and one direction.
template <class T>
T finishDivision(T a, T b, T c, bool scaled) {
  if (!scaled) return std::fma(a, b, c);
  const int scale = exponentOf(c) > Format<T>::BIAS ? DIVISION_SCALE<T> : -DIVISION_SCALE<T>;
  const __float128 product = __float128(a) * b, sum = product + c;
  // Where the sum is inexact, make it odd on the side of what was lost.
  const __float128 part = sum - product, lost = (product - (sum - part)) + (c - part);
  u128 bits = bit_cast<u128>(sum);
  if ((lost > 0 || lost < 0) && !(bits & 1)) bits += (lost > 0) == (sum > 0) ? 1 : -1;
  return T(bit_cast<__float128>(bits) * std::ldexp(1.0, scale));
}

// 53 bits of 2/pi, for reducing the argument of a sine.
double segmentOfTwoOverPi(double a, u32 segment) {
  static constexpr u64 FRACTION[] = {
      0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041, 0xfe5163abdebbc561,
      0xb7246e3a424dd2e0, 0x06492eea09d1921c, 0xfe1deb1cb129a73e, 0xe88235f52ebb4484,
      0xe99c7026b45f7e41, 0x3991d639835339f4, 0x9c845f8bbdf9283b, 0x1ff897ffde05980f,
      0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7, 0x4f463f669e5fea2d, 0x7527bac7ebe5f17b,
      0x3d0739f78a5292ea, 0x6bfb5fb11f8d5d08, 0x56033046fc7b0000};
  const int shift = 53 * (segment & 31) + std::max(exponentOf(a) - 1077, 0);
  u64 bits = 0;
  for (int at = shift; at < shift + 53; at++)
    bits = bits << 1 | (at < 1201 && FRACTION[at / 64] >> (63 - at % 64) & 1);
  return std::ldexp(double(bits), -53 - shift + (exponentOf(a) >= 1968 ? 128 : 0));
}

template <class T>
void addCommon(Operations &t, const std::string &f) {
  using W = Wide<T>;
  using Exponent = std::conditional_t<sizeof(T) == 2, i16, i32>;
  auto spelt = [&](const std::string &name) { return name + f + " " + name + "_num" + f; };
  t.add("v_add" + f, [](T a, T b) { return T(W(a) + W(b)); });
  t.add("v_mul" + f, [](T a, T b) { return T(W(a) * W(b)); });
  t.add("v_fma" + f + " v_fmaak" + f + " v_fmamk" + f + " v_fma_legacy" + f,
        [](T a, T b, T c) { return fused(a, b, c); });
  t.accumulating("v_fmac" + f, "v_fma" + f);
  t.add(spelt("v_min"), [](T a, T b) { return lesser(a, b); }, ORDERS);
  t.add(spelt("v_max"), [](T a, T b) { return greater(a, b); }, ORDERS);
  t.add("v_minimum" + f, [](T a, T b) { return minimum(a, b); });
  t.add("v_maximum" + f, [](T a, T b) { return maximum(a, b); });
  t.add("v_trunc" + f, [](T a) { return quiet(T(std::trunc(W(a)))); });
  t.add("v_ceil" + f, [](T a) { return quiet(T(std::ceil(W(a)))); });
  t.add("v_floor" + f, [](T a) { return quiet(T(std::floor(W(a)))); });
  t.add("v_rndne" + f, [](T a) { return quiet(T(std::nearbyint(W(a)))); }, NEAREST);
  t.add("v_fract" + f, [](T a) { return fraction(a); });
  t.add("v_ldexp" + f, [](T a, Exponent n) {
    if constexpr (sizeof(T) == 8) return std::ldexp(a, n);
    else return narrow<T>(W(a) * fromRaw<double>(u64(1023 + std::clamp<int>(n, -400, 400)) << 52));
  });
  t.add("v_frexp_mant" + f, [](T a) {
    int exponent;
    return T(std::frexp(W(a), &exponent));
  });
  t.add((sizeof(T) == 2 ? "v_frexp_exp_i16" : "v_frexp_exp_i32") + f,
        [](T a) { return Exponent(std::isfinite(W(a)) && a != 0 ? std::ilogb(W(a)) + 1 : 0); });
  t.add("v_div_fixup" + f + " v_div_fixup_legacy" + f,
        [](T a, T b, T c) { return fixUpQuotient(a, b, c); });
  if constexpr (sizeof(T) > 2) {
    t.add("v_div_scale" + f, [](T a, T b, T c) { return scaleForDivision(a, b, c); });
    t.add(
        "v_div_fmas" + f,
        [](T a, T b, T c, bool scaled) { return finishDivision(a, b, c, scaled); },
        KEEPS_DENORMALS);
  }
  if constexpr (sizeof(T) < 8) {
    t.add("v_sub" + f, [](T a, T b) { return T(W(a) - W(b)); });
    t.add("v_subrev" + f, [](T a, T b) { return T(W(b) - W(a)); });
    t.add(
        "v_mad" + f + " v_madak" + f + " v_madmk" + f + " v_mad_legacy" + f,
        [](T a, T b, T c) { return T(W(flushed(T(W(a) * W(b)))) + W(c)); }, FLUSHES);
    t.accumulating("v_mac" + f, "v_mad" + f);
    t.add(spelt("v_min3"), [](T a, T b, T c) { return lesser(lesser(a, b), c); }, ORDERS);
    t.add(spelt("v_max3"), [](T a, T b, T c) { return greater(greater(a, b), c); }, ORDERS);
    t.add(spelt("v_minmax"), [](T a, T b, T c) { return greater(lesser(a, b), c); }, ORDERS);
    t.add(spelt("v_maxmin"), [](T a, T b, T c) { return lesser(greater(a, b), c); }, ORDERS);
    t.add(spelt("v_med3"), [](T a, T b, T c) { return median(a, b, c); }, ORDERS);
    t.add("v_minimum3" + f, [](T a, T b, T c) { return minimum(minimum(a, b), c); });
    t.add("v_maximum3" + f, [](T a, T b, T c) { return maximum(maximum(a, b), c); });
    t.add("v_minimummaximum" + f, [](T a, T b, T c) { return maximum(minimum(a, b), c); });
    t.add("v_maximumminimum" + f, [](T a, T b, T c) { return minimum(maximum(a, b), c); });

    const u16 traits = NEAREST | (sizeof(T) == 4 ? FLUSHES : 0);
    t.add("v_rcp" + f + " v_rcp_iflag" + f, [](T a) { return T(1 / W(a)); }, traits);
    t.add("v_sqrt" + f, [](T a) { return T(std::sqrt(W(a))); }, traits);
    t.add("v_rsq" + f, [](T a) { return narrow<T>(1 / std::sqrt(double(W(a)))); }, traits);
    t.add("v_exp" + f, [](T a) { return narrow<T>(std::exp2(double(W(a)))); }, traits);
    t.add("v_log" + f, [](T a) { return narrow<T>(std::log2(double(W(a)))); }, traits);
    t.add("v_sin" + f, [](T a) { return narrow<T>(sineOfTurns(W(a), 0)); }, NEAREST);
    t.add("v_cos" + f, [](T a) { return narrow<T>(sineOfTurns(W(a), 1)); }, NEAREST);
  }
}

}  // namespace

void addFloatOperations(Operations &t) {
  addCommon<half>(t, "_f16");
  addCommon<float>(t, "_f32");
  addCommon<double>(t, "_f64");
  t.add("v_rcp_f64", [](double a) { return estimate(1 / a); }, NEAREST);
  t.add("v_sqrt_f64", [](double a) { return estimate(std::sqrt(a)); }, NEAREST);
  t.add("v_rsq_f64", [](double a) { return estimate(1 / std::sqrt(a)); }, NEAREST);
  t.add("v_trig_preop_f64", [](double a, u32 n) { return segmentOfTwoOverPi(a, n); }, TOWARD_ZERO);

  // Direct3D 9's rule: zero times anything is zero.
  t.add("v_mul_legacy_f32 v_mul_dx9_zero_f32",
        [](float a, float b) { return a == 0 || b == 0 ? 0 : a * b; });
  t.add("v_fma_legacy_f32 v_fma_dx9_zero_f32",
        [](float a, float b, float c) { return a == 0 || b == 0 ? c : std::fma(a, b, c); });
  t.accumulating("v_fmac_legacy_f32 v_fmac_dx9_zero_f32", "v_fma_legacy_f32");
  t.add(
      "v_mad_legacy_f32",
      [](float a, float b, float c) { return (a == 0 || b == 0 ? 0 : flushed(a * b)) + c; },
      FLUSHES);

  t.add("v_fma_mix_f32", [](float a, float b, float c) { return std::fma(a, b, c); });
  t.add("v_fma_mixlo_f16 v_fma_mixhi_f16",
        [](float a, float b, float c) { return half(std::fma(a, b, c)); });
}

}  // namespace sim
