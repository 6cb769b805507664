// Lane-wise dot products. Float ones are summed exactly enough and rounded once.
#include "isa/vector.h"

namespace sim {
namespace {

using enum Operation::Trait;

template <unsigned bits>
i64 dot(u32 a, u32 b, bool aSigned, bool bSigned) {
  std::conditional_t<bits == 16, i64, i32> sum = 0;
#pragma unroll
  for (unsigned at = 0; at < 32; at += bits)
    sum += decltype(sum)(aSigned ? signedField(a, at, bits) : i32(field(a, at, bits))) *
           (bSigned ? signedField(b, at, bits) : i32(field(b, at, bits)));
  return sum;
}

template <unsigned bits>
void addIntegers(Operations &t) {
  const std::string stem = "v_dot" + std::to_string(32 / bits), size = std::to_string(bits);
  const std::string i = stem + "_i32_i" + size, u = stem + "_u32_u" + size,
                    iu = stem + "_i32_iu" + size;
  t.add(i, [](u32 a, u32 b, i32 c) { return i32(dot<bits>(a, b, true, true) + c); }, DOT);
  t.add(u, [](u32 a, u32 b, u32 c) { return u32(dot<bits>(a, b, false, false) + c); }, DOT);
  t.add(
      iu,
      [](u32 a, u32 b, i32 c, u32 signs) { return i32(dot<bits>(a, b, signs & 1, signs & 2) + c); },
      DOT);
  t.add(
      i + "+clamp",
      [](u32 a, u32 b, i32 c) { return saturate<i32>(dot<bits>(a, b, true, true) + c); }, DOT);
  t.add(
      u + "+clamp",
      [](u32 a, u32 b, u32 c) { return saturate<u32>(dot<bits>(a, b, false, false) + c); }, DOT);
  t.add(
      iu + "+clamp",
      [](u32 a, u32 b, i32 c, u32 signs) {
        return saturate<i32>(dot<bits>(a, b, signs & 1, signs & 2) + c);
      },
      DOT);
  t.accumulating(stem + "c_i32_i" + size, i);
}

double dot(HalfPair a, HalfPair b) {
  return double(halfAt(a.bits, 0)) * halfAt(b.bits, 0) +
         double(halfAt(a.bits, 1)) * halfAt(b.bits, 1);
}
double dot(Bf16Pair a, Bf16Pair b) {
  return double(bf16At(a.bits, 0)) * bf16At(b.bits, 0) +
         double(bf16At(a.bits, 1)) * bf16At(b.bits, 1);
}
HalfPair flushed(HalfPair a) {
  return {raw(sim::flushed(fromRaw<half>(a.bits))) |
          u32(raw(sim::flushed(fromRaw<half>(a.bits >> 16)))) << 16};
}

template <int aMantissa, int bMantissa>
void addFloat8(Operations &t, const char *name) {
  t.add(
      name,
      [](u32 a, u32 b, float c) {
        double sum = c;
        for (unsigned at = 0; at < 32; at += 8)
          sum +=
              Float8{aMantissa, false}.decode(a >> at) * Float8{bMantissa, false}.decode(b >> at);
        return float(sum);
      },
      DOT);
}

}  // namespace

void addDotProducts(Operations &t, const Target &target) {
  addIntegers<16>(t);
  addIntegers<8>(t);
  addIntegers<4>(t);
  if (target.flushesMatrixInputs)
    t.add(
        "v_dot2_f32_f16",
        [](HalfPair a, HalfPair b, float c) { return float(dot(flushed(a), flushed(b)) + c); },
        DOT | FLUSHES);
  else
    t.add(
        "v_dot2_f32_f16", [](HalfPair a, HalfPair b, float c) { return float(dot(a, b) + c); },
        DOT);
  t.add(
      "v_dot2_f32_bf16", [](Bf16Pair a, Bf16Pair b, float c) { return float(dot(a, b) + c); }, DOT);
  t.add(
      "v_dot2_f16_f16", [](HalfPair a, HalfPair b, half c) { return toHalf(dot(a, b) + float(c)); },
      NEAREST);
  t.add(
      "v_dot2_bf16_bf16",
      [](Bf16Pair a, Bf16Pair b, u16 c) { return toBf16(narrowToOdd(dot(a, b) + bf16At(c, 0))); },
      NEAREST);
  t["v_dot2_bf16_bf16"].constants[2] = Type::BF16;
  t.accumulating("v_dot2c_f32_f16 v_dot2acc_f32_f16", "v_dot2_f32_f16");
  t.accumulating("v_dot2c_f32_bf16 v_dot2acc_f32_bf16", "v_dot2_f32_bf16");
  addFloat8<3, 3>(t, "v_dot4_f32_fp8_fp8");
  addFloat8<3, 2>(t, "v_dot4_f32_fp8_bf8");
  addFloat8<2, 3>(t, "v_dot4_f32_bf8_fp8");
  addFloat8<2, 2>(t, "v_dot4_f32_bf8_bf8");
}

}  // namespace sim
