// Lane-wise integer arithmetic and bit operations.
#include <algorithm>

#include "isa/vector.h"

namespace sim {
namespace {

using std::max;
using std::min;

i64 i24(u32 a) { return signedField(a, 0, 24); }
u64 u24(u32 a) { return a & 0xffffff; }
u64 join(u32 high, u32 low) { return u64(high) << 32 | low; }
Flagged<u32> carried(u64 wide) { return {u32(wide), wide >> 32 != 0}; }
Flagged<u32> clampedCarry(i64 wide) { return {saturate<u32>(wide), wide >> 32 != 0}; }

u32 differences(u32 a, u32 b, unsigned bits, bool masked = false) {
  u32 sum = 0;
  for (unsigned at = 0; at < 32; at += bits) {
    const u32 x = field(a, at, bits), y = field(b, at, bits);
    sum += masked && !y ? 0 : max(x, y) - min(x, y);
  }
  return sum;
}

u32 permuteByte(u64 bytes, u32 selector) {
  if (selector < 8) return bytes >> 8 * selector & 0xff;
  if (selector < 12) return (bytes >> (16 * (selector - 8) + 15) & 1) * 0xff;
  return selector == 12 ? 0 : 0xff;
}

template <class T>
T truthTable(T a, T b, T c, u32 table) {
  T result = 0;
#pragma unroll
  for (int i = 0; i < 8; i++)
    result |= (i & 4 ? a : ~a) & (i & 2 ? b : ~b) & (i & 1 ? c : ~c) & -(table >> i & 1);
  return result;
}

// Both the wrapping and the saturating form, from the exact result.
template <class R, class F, class... A>
void addExact(Operations &t, const std::string &names, i64 (F::*)(A...) const) {
  t.add(names, [](A... a) { return R(F{}(a...)); });
  std::string clamped;
  for (char c : names + " ") clamped += c == ' ' ? std::string("+clamp ") : std::string(1, c);
  t.add(clamped, [](A... a) { return saturate<R>(F{}(a...)); });
}
template <class R, class F>
void exact(Operations &t, const std::string &names, F) {
  addExact<R>(t, names, &F::operator());
}

template <class T>
void addOrdered(Operations &t, const std::string &type) {
  t.add("v_min" + type, [](T a, T b) { return min(a, b); });
  t.add("v_max" + type, [](T a, T b) { return max(a, b); });
  t.add("v_min3" + type, [](T a, T b, T c) { return min(min(a, b), c); });
  t.add("v_max3" + type, [](T a, T b, T c) { return max(max(a, b), c); });
  t.add("v_med3" + type, [](T a, T b, T c) { return max(min(a, b), min(max(a, b), c)); });
  t.add("v_minmax" + type, [](T a, T b, T c) { return max(min(a, b), c); });
  t.add("v_maxmin" + type, [](T a, T b, T c) { return min(max(a, b), c); });
}

template <class T>
void addBitwise(Operations &t, const std::string &bits) {
  using S = std::make_signed_t<T>;
  using Amount = std::conditional_t<sizeof(T) == 2, u16, u32>;
  constexpr u32 TOP = 8 * sizeof(T) - 1;
  t.add("v_mov_b" + bits, [](T a) { return a; });
  t.add("v_lshlrev_b" + bits, [](Amount n, T a) { return T(a << (n & TOP)); });
  t.add("v_lshrrev_b" + bits, [](Amount n, T a) { return T(a >> (n & TOP)); });
  t.add("v_ashrrev_i" + bits, [](Amount n, S a) { return S(a >> (n & TOP)); });
  if constexpr (sizeof(T) < 8) {
    t.add("v_not_b" + bits, [](T a) { return T(~a); });
    t.add("v_and_b" + bits, [](T a, T b) { return T(a & b); });
    t.add("v_or_b" + bits, [](T a, T b) { return T(a | b); });
    t.add("v_xor_b" + bits, [](T a, T b) { return T(a ^ b); });
    t.add("v_cndmask_b" + bits, [](T a, T b, bool second) { return second ? b : a; });
    t.add("v_bitop3_b" + bits, [](T a, T b, T c, u32 table) { return truthTable(a, b, c, table); });
  }
}

void addArithmetic(Operations &t) {
  exact<u32>(t, "v_add_u32 v_add_nc_u32", [](u32 a, u32 b) { return i64(a) + b; });
  exact<u32>(t, "v_sub_u32 v_sub_nc_u32", [](u32 a, u32 b) { return i64(a) - b; });
  exact<u32>(t, "v_subrev_u32 v_subrev_nc_u32", [](u32 a, u32 b) { return i64(b) - a; });
  exact<i32>(t, "v_add_i32 v_add_nc_i32", [](i32 a, i32 b) { return i64(a) + b; });
  exact<i32>(t, "v_sub_i32 v_sub_nc_i32", [](i32 a, i32 b) { return i64(a) - b; });
  exact<u16>(t, "v_add_u16 v_add_nc_u16", [](u16 a, u16 b) { return i64(a) + b; });
  exact<u16>(t, "v_sub_u16 v_sub_nc_u16", [](u16 a, u16 b) { return i64(a) - b; });
  exact<u16>(t, "v_subrev_u16", [](u16 a, u16 b) { return i64(b) - a; });
  exact<i16>(t, "v_add_i16 v_add_nc_i16", [](i16 a, i16 b) { return i64(a) + b; });
  exact<i16>(t, "v_sub_i16 v_sub_nc_i16", [](i16 a, i16 b) { return i64(a) - b; });
  for (const char *name : {"v_add_i16", "v_sub_i16", "v_add_i16+clamp", "v_sub_i16+clamp"})
    t[name].traits = Operation::KEEPS_OTHER_HALF;
  exact<u16>(t, "v_mul_lo_u16", [](u16 a, u16 b) { return i64(a) * b; });
  exact<u16>(t, "v_mad_u16 v_mad_legacy_u16", [](u16 a, u16 b, u16 c) { return i64(a) * b + c; });
  exact<i16>(t, "v_mad_i16 v_mad_legacy_i16", [](i16 a, i16 b, i16 c) { return i64(a) * b + c; });
  exact<u32>(t, "v_mad_u32_u16", [](u16 a, u16 b, u32 c) { return i64(a) * b + c; });
  exact<i32>(t, "v_mad_i32_i16", [](i16 a, i16 b, i32 c) { return i64(a) * b + c; });
  exact<u32>(t, "v_mul_u32_u24", [](u32 a, u32 b) { return i64(u24(a) * u24(b)); });
  exact<i32>(t, "v_mul_i32_i24", [](u32 a, u32 b) { return i24(a) * i24(b); });
  exact<u32>(t, "v_mad_u32_u24", [](u32 a, u32 b, u32 c) { return i64(u24(a) * u24(b) + c); });
  exact<i32>(t, "v_mad_i32_i24", [](u32 a, u32 b, i32 c) { return i24(a) * i24(b) + c; });
  exact<u32>(t, "v_sad_u8", [](u32 a, u32 b, u32 c) { return i64(differences(a, b, 8)) + c; });
  exact<u32>(t, "v_sad_hi_u8",
             [](u32 a, u32 b, u32 c) { return (i64(differences(a, b, 8)) << 16) + c; });
  exact<u32>(t, "v_msad_u8",
             [](u32 a, u32 b, u32 c) { return i64(differences(a, b, 8, true)) + c; });
  exact<u32>(t, "v_sad_u16", [](u32 a, u32 b, u32 c) { return i64(differences(a, b, 16)) + c; });
  exact<u32>(t, "v_sad_u32", [](u32 a, u32 b, u32 c) { return i64(differences(a, b, 32)) + c; });
  t.add("v_mul_hi_u32_u24", [](u32 a, u32 b) { return u32(u24(a) * u24(b) >> 32); });
  t.add("v_mul_hi_i32_i24", [](u32 a, u32 b) { return u32(i24(a) * i24(b) >> 32); });
  t.add("v_mul_lo_u32", [](u32 a, u32 b) { return a * b; });
  t.add("v_mul_hi_u32", [](u32 a, u32 b) { return u32(u64(a) * b >> 32); });
  t.add("v_mul_hi_i32", [](i32 a, i32 b) { return u32(i64(a) * b >> 32); });
  t.add("v_add3_u32", [](u32 a, u32 b, u32 c) { return a + b + c; });
  t.add("v_xad_u32", [](u32 a, u32 b, u32 c) { return (a ^ b) + c; });
  t.add("v_lshl_add_u32", [](u32 a, u32 n, u32 c) { return (a << (n & 31)) + c; });
  t.add("v_add_lshl_u32", [](u32 a, u32 b, u32 n) { return (a + b) << (n & 31); });
  // The hardware takes a shift above 4 as none.
  t.add("v_lshl_add_u64", [](u64 a, u32 n, u64 c) { return (a << ((n & 7) > 4 ? 0 : n & 7)) + c; });
  t.add("v_lerp_u8", [](u32 a, u32 b, u32 c) {
    u32 means = 0;
    for (unsigned at = 0; at < 32; at += 8)
      means |= (field(a, at, 8) + field(b, at, 8) + field(c, at, 1)) / 2 << at;
    return means;
  });
}

void addCarries(Operations &t) {
  t.add("v_add_co_u32", [](u32 a, u32 b) { return Flagged<u32>{a + b, a + b < a}; });
  t.add("v_sub_co_u32", [](u32 a, u32 b) { return Flagged<u32>{a - b, a < b}; });
  t.add("v_subrev_co_u32", [](u32 a, u32 b) { return Flagged<u32>{b - a, b < a}; });
  t.add("v_add_co_u32+clamp", [](u32 a, u32 b) { return clampedCarry(i64(a) + b); });
  t.add("v_sub_co_u32+clamp", [](u32 a, u32 b) { return clampedCarry(i64(a) - b); });
  t.add("v_addc_co_u32 v_add_co_ci_u32",
        [](u32 a, u32 b, bool c) { return carried(u64(a) + b + c); });
  t.add("v_subb_co_u32 v_sub_co_ci_u32",
        [](u32 a, u32 b, bool c) { return carried(u64(a) - b - c); });
  t.add("v_subbrev_co_u32 v_subrev_co_ci_u32",
        [](u32 a, u32 b, bool c) { return carried(u64(b) - a - c); });
  t.add("v_mad_u64_u32 v_mad_co_u64_u32", [](u32 a, u32 b, u64 c) {
    const u64 sum = u64(a) * b + c;
    return Flagged<u64>{sum, sum < c};
  });
  // The flag is bit 64 of the exact sum.
  t.add("v_mad_i64_i32 v_mad_co_i64_i32", [](i32 a, i32 b, i64 c) {
    const i64 product = i64(a) * b, sum = u64(product) + c;
    return Flagged<i64>{sum, ((product ^ c) < 0 ? sum : c) < 0};
  });
}

void addBitFields(Operations &t) {
  t.add("v_xnor_b32", [](u32 a, u32 b) { return ~(a ^ b); });
  t.add("v_or3_b32", [](u32 a, u32 b, u32 c) { return a | b | c; });
  t.add("v_xor3_b32", [](u32 a, u32 b, u32 c) { return a ^ b ^ c; });
  t.add("v_and_or_b32", [](u32 a, u32 b, u32 c) { return (a & b) | c; });
  t.add("v_lshl_or_b32", [](u32 a, u32 n, u32 c) { return a << (n & 31) | c; });
  t.add("v_bfi_b32", [](u32 mask, u32 a, u32 b) { return (mask & a) | (~mask & b); });
  t.add("v_bfm_b32", [](u32 size, u32 at) { return ((1u << (size & 31)) - 1) << (at & 31); });
  t.add("v_bfe_u32",
        [](u32 a, u32 at, u32 size) { return a >> (at & 31) & ((1u << (size & 31)) - 1); });
  t.add("v_bfe_i32", [](i32 a, u32 at, u32 size) {
    return size & 31 ? signedField(a >> (at & 31), 0, size & 31) : 0;
  });
  t.add("v_bfrev_b32", [](u32 a) { return __builtin_bitreverse32(a); });
  t.add("v_bcnt_u32_b32", [](u32 a, u32 b) { return std::popcount(a) + b; });
  t.add("v_ffbh_u32 v_clz_i32_u32", [](u32 a) { return leadingZeros(a); });
  t.add("v_ffbl_b32 v_ctz_i32_b32", [](u32 a) { return firstOne(a); });
  t.add("v_ffbh_i32 v_cls_i32", [](i32 a) { return leadingSigns(a); });
  t.add("v_alignbit_b32", [](u32 a, u32 b, u32 n) { return u32(join(a, b) >> (n & 31)); });
  t.add("v_alignbyte_b32", [](u32 a, u32 b, u32 n) { return u32(join(a, b) >> 8 * (n & 3)); });
  t.add("v_perm_b32", [](u32 a, u32 b, u32 selectors) {
    u32 result = 0;
#pragma unroll
    for (unsigned at = 0; at < 32; at += 8)
      result |= permuteByte(join(a, b), field(selectors, at, 8)) << at;
    return result;
  });
  t.name("v_accvgpr_read_b32 v_accvgpr_write_b32 v_accvgpr_mov_b32", Operation(t.at("v_mov_b32")));
}

}  // namespace

void addIntegerOperations(Operations &t) {
  addOrdered<u16>(t, "_u16");
  addOrdered<i16>(t, "_i16");
  addOrdered<u32>(t, "_u32");
  addOrdered<i32>(t, "_i32");
  addBitwise<u16>(t, "16");
  addBitwise<u32>(t, "32");
  addBitwise<u64>(t, "64");
  addArithmetic(t);
  addCarries(t);
  addBitFields(t);
}

}  // namespace sim
