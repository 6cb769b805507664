// Lane-wise comparisons.
#include "isa/vector.h"

namespace sim {
namespace {

template <class T>
void addIntegers(Operations &t, const std::string &type) {
  t.add("v_cmp_f" + type, [](T, T) { return false; });
  t.add("v_cmp_t" + type + " v_cmp_tru" + type, [](T, T) { return true; });
  t.add("v_cmp_eq" + type, [](T a, T b) { return a == b; });
  t.add("v_cmp_ne" + type + " v_cmp_neq" + type, [](T a, T b) { return a != b; });
  t.add("v_cmp_lt" + type, [](T a, T b) { return a < b; });
  t.add("v_cmp_le" + type, [](T a, T b) { return a <= b; });
  t.add("v_cmp_gt" + type, [](T a, T b) { return a > b; });
  t.add("v_cmp_ge" + type, [](T a, T b) { return a >= b; });
}

// The bit of v_cmp_class's mask that stands for this value.
template <class T>
unsigned classOf(T a) {
  if (isNan(a)) return !isSignalling(a);
  const unsigned size = isInfinite(a) ? 3 : exponentOf(a) ? 2 : magnitude(a) != 0;
  return isNegative(a) ? 5 - size : 6 + size;
}

template <class T>
void addFloats(Operations &t, const std::string &type) {
  using Mask = std::conditional_t<sizeof(T) == 2, u16, u32>;
  addIntegers<T>(t, type);
  t.add("v_cmp_lg" + type, [](T a, T b) { return a < b || a > b; });
  t.add("v_cmp_o" + type, [](T a, T b) { return a == a && b == b; });
  t.add("v_cmp_u" + type, [](T a, T b) { return a != a || b != b; });
  t.add("v_cmp_nlg" + type, [](T a, T b) { return !(a < b || a > b); });
  t.add("v_cmp_nlt" + type, [](T a, T b) { return !(a < b); });
  t.add("v_cmp_nle" + type, [](T a, T b) { return !(a <= b); });
  t.add("v_cmp_ngt" + type, [](T a, T b) { return !(a > b); });
  t.add("v_cmp_nge" + type, [](T a, T b) { return !(a >= b); });
  t.add(
      "v_cmp_class" + type, [](T a, Mask mask) { return bool(mask >> classOf(a) & 1); },
      Operation::KEEPS_DENORMALS);
}

}  // namespace

void addComparisons(Operations &t) {
  addIntegers<u16>(t, "_u16");
  addIntegers<i16>(t, "_i16");
  addIntegers<u32>(t, "_u32");
  addIntegers<i32>(t, "_i32");
  addIntegers<u64>(t, "_u64");
  addIntegers<i64>(t, "_i64");
  addFloats<half>(t, "_f16");
  addFloats<float>(t, "_f32");
  addFloats<double>(t, "_f64");
}

}  // namespace sim
