// Lane-wise conversions and packing.
#include <algorithm>

#include "isa/vector.h"

namespace sim {
namespace {

using enum Operation::Trait;

u32 pack(u16 low, u16 high) { return low | u32(high) << 16; }
u16 packBytes(u8 low, u8 high) { return low | high << 8; }

template <class T>
T normalised(float a) {
  constexpr double TOP = std::numeric_limits<T>::max();
  return saturate<T>(std::nearbyint(std::max(a * TOP, -TOP)));
}

template <int mantissa, bool fnuz>
void addFloat8(Operations &t, const std::string &f) {
  static constexpr Float8 FORMAT{mantissa, fnuz};
  t.add("v_cvt_f32" + f, [](u32 a) { return FORMAT.decode(a); });
  t.add("v_cvt_pk_f32" + f,
        [](u16 a) { return raw(FORMAT.decode(a)) | u64(raw(FORMAT.decode(a >> 8))) << 32; });
  t.add(
      "v_cvt_pk" + f + "_f32",
      [](float a, float b) { return packBytes(FORMAT.encode(a), FORMAT.encode(b)); },
      KEEPS_OTHER_HALF);
}

}  // namespace

void addConversions(Operations &t, const Target &target) {
  t.add("v_cvt_f32_i32", [](i32 a) { return float(a); });
  t.add("v_cvt_f32_u32", [](u32 a) { return float(a); });
  t.add("v_cvt_f64_i32", [](i32 a) { return double(a); });
  t.add("v_cvt_f64_u32", [](u32 a) { return double(a); });
  t.add("v_cvt_f16_i16", [](i16 a) { return half(float(a)); });
  t.add("v_cvt_f16_u16", [](u16 a) { return half(float(a)); });
  t.add("v_cvt_i32_f32 v_cvt_i32_f32+clamp", [](float a) { return saturate<i32>(a); });
  t.add("v_cvt_u32_f32 v_cvt_u32_f32+clamp", [](float a) { return saturate<u32>(a); });
  t.add("v_cvt_i32_f64", [](double a) { return saturate<i32>(a); });
  t.add("v_cvt_u32_f64", [](double a) { return saturate<u32>(a); });
  t.add("v_cvt_i16_f16", [](half a) { return saturate<i16>(float(a)); });
  t.add("v_cvt_u16_f16", [](half a) { return saturate<u16>(float(a)); });
  t.add("v_cvt_flr_i32_f32 v_cvt_floor_i32_f32",
        [](float a) { return saturate<i32>(std::floor(a)); });
  t.add("v_cvt_rpi_i32_f32 v_cvt_nearest_i32_f32",
        [](float a) { return saturate<i32>(std::floor(a + 0.5)); });
  t.add("v_cvt_f16_f32", [](float a) { return half(a); });
  t.add("v_cvt_f32_f16", [](half a) { return float(a); });
  t.add("v_cvt_hi_f32_f16", [](u32 a) { return halfAt(a, 1); });
  t.add("v_cvt_f32_bf16", [](u16 a) { return bf16At(a, 0); });
  t.add("v_cvt_f32_f64", [](double a) { return float(a); });
  t.add("v_cvt_f64_f32", [](float a) { return double(a); });
  t.add("v_cvt_f32_ubyte0", [](u32 a) { return float(a & 0xff); });
  t.add("v_cvt_f32_ubyte1", [](u32 a) { return float(a >> 8 & 0xff); });
  t.add("v_cvt_f32_ubyte2", [](u32 a) { return float(a >> 16 & 0xff); });
  t.add("v_cvt_f32_ubyte3", [](u32 a) { return float(a >> 24); });
  t.add("v_cvt_off_f32_i4", [](u32 a) { return signedField(a, 0, 4) / 16.0f; });
  t.add("v_cvt_i32_i16", [](i16 a) { return i32(a); });
  t.add("v_cvt_u32_u16", [](u16 a) { return u32(a); });
  t.add("v_cvt_norm_i16_f16", [](half a) { return normalised<i16>(a); }, NEAREST);
  t.add("v_cvt_norm_u16_f16", [](half a) { return normalised<u16>(a); }, NEAREST);

  const auto halves = [](float a, float b) { return pack(raw(half(a)), raw(half(b))); };
  t.add("v_cvt_pk_f16_f32", halves);
  t.add("v_cvt_pkrtz_f16_f32 v_cvt_pk_rtz_f16_f32", halves, TOWARD_ZERO);
  t.add("v_pack_b32_f16", [](half a, half b) { return pack(raw(a), raw(b)); });
  t.add("v_cvt_pk_bf16_f32", [](float a, float b) { return pack(toBf16(a), toBf16(b)); });
  t.add("v_cvt_pk_u16_u32", [](u32 a, u32 b) { return pack(saturate<u16>(a), saturate<u16>(b)); });
  t.add("v_cvt_pk_i16_i32", [](i32 a, i32 b) { return pack(saturate<i16>(a), saturate<i16>(b)); });
  t.add("v_cvt_pk_u16_f32",
        [](float a, float b) { return pack(saturate<u16>(a), saturate<u16>(b)); });
  t.add("v_cvt_pk_i16_f32",
        [](float a, float b) { return pack(saturate<i16>(a), saturate<i16>(b)); });
  t.add(
      "v_cvt_pknorm_i16_f32 v_cvt_pk_norm_i16_f32",
      [](float a, float b) { return pack(normalised<i16>(a), normalised<i16>(b)); }, NEAREST);
  t.add(
      "v_cvt_pknorm_u16_f32 v_cvt_pk_norm_u16_f32",
      [](float a, float b) { return pack(normalised<u16>(a), normalised<u16>(b)); }, NEAREST);
  t.add(
      "v_cvt_pknorm_i16_f16 v_cvt_pk_norm_i16_f16",
      [](half a, half b) { return pack(normalised<i16>(a), normalised<i16>(b)); }, NEAREST);
  t.add(
      "v_cvt_pknorm_u16_f16 v_cvt_pk_norm_u16_f16",
      [](half a, half b) { return pack(normalised<u16>(a), normalised<u16>(b)); }, NEAREST);
  t.add("v_cvt_pk_u8_f32", [](float a, u32 index, u32 into) {
    const u32 at = 8 * (index & 3);
    return (into & ~(0xffu << at)) | u32(saturate<u8>(std::nearbyint(a))) << at;
  });
  t.add("v_sat_pk_u8_i16",
        [](u32 a) { return packBytes(saturate<u8>(i16(a)), saturate<u8>(i32(a) >> 16)); });
  t.add("v_ashr_pk_i8_i32", [](i32 a, i32 b, u32 n) {
    return packBytes(saturate<i8>(a >> (n & 31)), saturate<i8>(b >> (n & 31)));
  });
  t.add("v_ashr_pk_u8_i32", [](i32 a, i32 b, u32 n) {
    return packBytes(saturate<u8>(a >> (n & 31)), saturate<u8>(b >> (n & 31)));
  });

  if (target.fnuzFp8) {
    addFloat8<3, true>(t, "_fp8");
    addFloat8<2, true>(t, "_bf8");
  } else {
    addFloat8<3, false>(t, "_fp8");
    addFloat8<2, false>(t, "_bf8");
  }
}

}  // namespace sim
