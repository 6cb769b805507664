// The scalar unit's integer instructions. Its float ones share the vector unit's table.
#include <algorithm>

#include "isa/instruction.h"
#include "isa/table.h"

namespace sim {
namespace {

struct Row {
  u64 (*compute)(bool &scc, u64 a, u64 b);
  Type result, a, b;
};

struct Scalars : Table<Row> {
  template <class F, class R, class A, class B>
  static Row row(R (F::*)(bool &, A, B) const) {
    return {[](bool &scc, u64 a, u64 b) -> u64 { return F{}(scc, a, b); }, TYPE<R>, TYPE<A>,
            TYPE<B>};
  }
  // Leaves SCC alone, or sets it to whether the result is not zero.
  template <bool tests, class F, class R, class A, class B>
  static Row pure(R (F::*)(A, B) const) {
    auto compute = [](bool &scc, u64 a, u64 b) -> u64 {
      const R result = F{}(a, b);
      if (tests) scc = result != 0;
      return result;
    };
    return {compute, TYPE<R>, TYPE<A>, TYPE<B>};
  }
  template <bool tests, class F, class R, class A>
  static Row pure(R (F::*)(A) const) {
    auto unary = [](A a, u32) { return F{}(a); };
    Row made = pure<tests>(&decltype(unary)::operator());
    made.b = Type::None;
    return made;
  }
  template <class F>
  void withScc(const std::string &names, F) {
    name(names, row(&F::operator()));
  }
  template <class F>
  void plain(const std::string &names, F) {
    name(names, pure<false>(&F::operator()));
  }
  template <class F>
  void tested(const std::string &names, F) {
    name(names, pure<true>(&F::operator()));
  }

  template <class T>
  void bitwise(const std::string &b) {
    using S = std::make_signed_t<T>;
    constexpr u32 TOP = 8 * sizeof(T) - 1;
    plain("s_mov" + b, [](T a) { return a; });
    withScc("s_cselect" + b, [](bool &scc, T a, T b) { return scc ? a : b; });
    tested("s_not" + b, [](T a) { return ~a; });
    tested("s_and" + b, [](T a, T b) { return a & b; });
    tested("s_or" + b, [](T a, T b) { return a | b; });
    tested("s_xor" + b, [](T a, T b) { return a ^ b; });
    tested("s_nand" + b, [](T a, T b) { return ~(a & b); });
    tested("s_nor" + b, [](T a, T b) { return ~(a | b); });
    tested("s_xnor" + b, [](T a, T b) { return ~(a ^ b); });
    tested("s_andn2" + b + " s_and_not1" + b, [](T a, T b) { return a & ~b; });
    tested("s_orn2" + b + " s_or_not1" + b, [](T a, T b) { return a | ~b; });
    tested("s_andn1" + b + " s_and_not0" + b, [](T a, T b) { return ~a & b; });
    tested("s_orn1" + b + " s_or_not0" + b, [](T a, T b) { return ~a | b; });
    tested("s_lshl" + b, [](T a, u32 n) { return a << (n & TOP); });
    tested("s_lshr" + b, [](T a, u32 n) { return a >> (n & TOP); });
    plain("s_bfm" + b, [](u32 size, u32 at) { return T(lowBits(size & TOP) << (at & TOP)); });
    plain("s_brev" + b, [](T a) { return T(__builtin_bitreverse64(a) >> (63 - TOP)); });
    tested("s_bcnt0_i32" + b, [](T a) { return std::popcount(~a); });
    tested("s_bcnt1_i32" + b, [](T a) { return std::popcount(a); });
    plain("s_ff0_i32" + b, [](T a) { return firstOne(~a); });
    plain("s_ff1_i32" + b + " s_ctz_i32" + b, [](T a) { return firstOne(a); });
    plain("s_bitset0" + b, [](T a, u32 n) { return a & ~(T(1) << (n & TOP)); });
    plain("s_bitset1" + b, [](T a, u32 n) { return a | T(1) << (n & TOP); });
    tested("s_bitcmp0" + b, [](T a, u32 n) { return !(a >> (n & TOP) & 1); });
    tested("s_bitcmp1" + b, [](T a, u32 n) { return bool(a >> (n & TOP) & 1); });
    tested("s_wqm" + b, [](T a) { return T((a | a >> 1 | a >> 2 | a >> 3) & T(-1) / 15) * 15; });
    tested("s_quadmask" + b, [](T a) {
      T quads = 0;
      for (u32 i = 0; i <= TOP / 4; i++) quads |= T(field(a, 4 * i, 4) != 0) << i;
      return quads;
    });
    const std::string bits = b.substr(2);
    plain("s_flbit_i32" + b + " s_clz_i32_u" + bits, [](T a) { return leadingZeros(a); });
    tested("s_ashr_i" + bits, [](S a, u32 n) { return a >> (n & TOP); });
    tested("s_bfe_u" + bits,
           [](T a, u32 n) { return T(a >> (n & TOP) & lowBits(field(n, 16, 7))); });
    tested("s_bfe_i" + bits, [](S a, u32 n) -> S {
      const u32 size = std::min(field(n, 16, 7), TOP + 1), spare = TOP + 1 - size;
      return size ? S(T(a >> (n & TOP)) << spare) >> spare : 0;
    });
  }

  template <class T>
  void ordered(const std::string &t) {
    tested("s_cmp_eq" + t, [](T a, T b) { return a == b; });
    tested("s_cmp_lg" + t, [](T a, T b) { return a != b; });
    tested("s_cmp_lt" + t, [](T a, T b) { return a < b; });
    tested("s_cmp_le" + t, [](T a, T b) { return a <= b; });
    tested("s_cmp_gt" + t, [](T a, T b) { return a > b; });
    tested("s_cmp_ge" + t, [](T a, T b) { return a >= b; });
    withScc("s_min" + t, [](bool &scc, T a, T b) { return (scc = a < b) ? a : b; });
    withScc("s_max" + t, [](bool &scc, T a, T b) { return (scc = a >= b) ? a : b; });
  }

  static u32 carry(bool &scc, u64 wide) { return scc = wide >> 32, wide; }
  static u32 overflow(bool &scc, i64 wide) { return scc = wide != i32(wide), wide; }

  Scalars() {
    bitwise<u32>("_b32");
    bitwise<u64>("_b64");
    ordered<u32>("_u32");
    ordered<i32>("_i32");
    ordered<u64>("_u64");
    withScc("s_add_u32 s_add_co_u32", [](bool &c, u32 a, u32 b) { return carry(c, u64(a) + b); });
    withScc("s_sub_u32 s_sub_co_u32", [](bool &c, u32 a, u32 b) { return carry(c, u64(a) - b); });
    withScc("s_addc_u32 s_add_co_ci_u32",
            [](bool &c, u32 a, u32 b) { return carry(c, u64(a) + b + c); });
    withScc("s_subb_u32 s_sub_co_ci_u32",
            [](bool &c, u32 a, u32 b) { return carry(c, u64(a) - b - c); });
    withScc("s_add_i32 s_add_co_i32",
            [](bool &c, i32 a, i32 b) { return overflow(c, i64(a) + b); });
    withScc("s_sub_i32 s_sub_co_i32",
            [](bool &c, i32 a, i32 b) { return overflow(c, i64(a) - b); });
    withScc("s_lshl1_add_u32", [](bool &c, u32 a, u32 b) { return carry(c, u64(a) * 2 + b); });
    withScc("s_lshl2_add_u32", [](bool &c, u32 a, u32 b) { return carry(c, u64(a) * 4 + b); });
    withScc("s_lshl3_add_u32", [](bool &c, u32 a, u32 b) { return carry(c, u64(a) * 8 + b); });
    withScc("s_lshl4_add_u32", [](bool &c, u32 a, u32 b) { return carry(c, u64(a) * 16 + b); });
    plain("s_add_nc_u64", [](u64 a, u64 b) { return a + b; });
    plain("s_sub_nc_u64", [](u64 a, u64 b) { return a - b; });
    plain("s_mul_u64", [](u64 a, u64 b) { return a * b; });
    plain("s_mul_i32", [](u32 a, u32 b) { return a * b; });
    plain("s_mul_hi_u32", [](u32 a, u32 b) { return u32(u64(a) * b >> 32); });
    plain("s_mul_hi_i32", [](i32 a, i32 b) { return u32(i64(a) * b >> 32); });
    plain("s_mov_i32", [](u32 a) { return a; });
    tested("s_abs_i32", [](i32 a) { return a < 0 ? -u32(a) : u32(a); });
    tested("s_absdiff_i32", [](u32 a, u32 b) { return i32(a - b) < 0 ? b - a : a - b; });
    plain("s_sext_i32_i8", [](u32 a) { return i32(i8(a)); });
    plain("s_sext_i32_i16", [](u32 a) { return i32(i16(a)); });
    plain("s_flbit_i32 s_cls_i32", [](i32 a) { return leadingSigns(a); });
    plain("s_flbit_i32_i64 s_cls_i32_i64", [](i64 a) { return leadingSigns(a); });
    plain("s_pack_ll_b32_b16", [](u32 a, u32 b) { return (a & 0xffff) | b << 16; });
    plain("s_pack_lh_b32_b16", [](u32 a, u32 b) { return (a & 0xffff) | (b & 0xffff0000); });
    plain("s_pack_hl_b32_b16", [](u32 a, u32 b) { return a >> 16 | b << 16; });
    plain("s_pack_hh_b32_b16", [](u32 a, u32 b) { return a >> 16 | (b & 0xffff0000); });
    plain("s_bitreplicate_b64_b32", [](u32 a) {
      u64 doubled = 0;
      forEachLane(a, [&](unsigned bit) { doubled |= 3ull << 2 * bit; });
      return doubled;
    });
  }
};

Action bindRelativeMove(Statement &s) {
  const bool toIndexed = s.name.starts_with("s_movreld");
  return [=, to = s.at(0), from = s.at(1).as(s.at(0).count > 1 ? Type::U64 : Type::U32)](Wave &w) {
    Operand indexed = toIndexed ? to : from;
    if (u64(indexed.reg) + w.s[M0] + indexed.count > VCC)
      throw Fault{Fault::Instruction, "M0 points past the scalar registers"};
    indexed.reg += w.s[M0];
    toIndexed ? indexed.write(w, from.read(w)) : to.write(w, indexed.read(w));
  };
}

}  // namespace

Action bindScalar(Statement &s) {
  static const Scalars &table = *new Scalars;
  std::string name = s.name;
  if (name.starts_with("s_movreld_b") || name.starts_with("s_movrels_b"))
    return bindRelativeMove(s);

  // The forms with a 16-bit constant: s_movk, s_cmovk, s_addk, s_mulk and s_cmpk.
  if (const size_t k = name.find("k_");
      k != name.npos && s.word >> 28 == 0xb && s.word >> 23 < 0x17d) {
    name.erase(k, 1);
    s.operands.back() = {.kind = Operand::Integer,
                         .value = name.ends_with("u32") ? u64(u16(s.word)) : u64(i16(s.word))};
  }
  const bool conditional = name.starts_with("s_cmov");
  if (conditional) name.erase(2, 1);
  const bool savesExec = eat(name, "_saveexec"), writesExec = eat(name, "_wrexec");
  const Row *row = table.lookUp(name);
  if (!row) return {};
  const auto compute = row->compute;

  if (savesExec || writesExec) {
    const Operand exec = Operand::scalar(EXEC, bitsOf(row->result) / 32);
    return [=, to = s.at(0), from = s.at(1).as(row->a)](Wave &w) {
      const u64 before = exec.read(w), after = compute(w.scc, from.read(w), before);
      to.write(w, savesExec ? before : after);
      exec.write(w, after);
    };
  }
  // Comparisons have no destination, and s_addk and s_bitset read theirs.
  const Operand to = row->result == Type::Mask ? Operand() : s.at(0);
  const size_t last = s.operands.size() - 1;
  const Operand a = s.at(row->b == Type::None ? last : last - 1).as(row->a);
  const Operand b = s.at(last).as(row->b);
  if (conditional)
    return [=](Wave &w) {
      if (w.scc) to.write(w, a.read(w));
    };
  return [=](Wave &w) { to.write(w, compute(w.scc, a.read(w), b.read(w))); };
}

}  // namespace sim
