// The table of lane-wise operations. An operation is a function of one lane's values; vector.cpp
// adds all that the encodings put around it: modifiers, DPP, SDWA, packing, modes and EXEC.
#pragma once

#include "isa/floats.h"

// Operations that call the C library stay scalar loops.
#pragma clang diagnostic ignored "-Wpass-failed"

namespace sim {

// A result with a bit for a lane mask, such as a carry.
template <class T>
struct Flagged {
  T value;
  bool flag;
};

// Two 16-bit floats in one register.
struct HalfPair {
  u32 bits;
};
struct Bf16Pair {
  u32 bits;
};

inline constexpr unsigned MAX_SOURCES = 4;

// Values of one lane after another, 64-bit ones as two rows. A mask is a row of 0 and 1.
struct Rows {
  const u32 *low[MAX_SOURCES], *high[MAX_SOURCES];
  alignas(64) u32 result[64], resultHigh[64], flag[64];
};

struct Operation {
  enum Trait : u16 {
    ACCUMULATES = 1,        // the destination is also the last source
    FLUSHES = 2,            // denormals become zero whatever the mode
    KEEPS_DENORMALS = 4,    // among its inputs, whatever the mode
    ORDERS = 8,             // a min or max: signalling NaNs matter only in IEEE mode
    NEAREST = 16,           // ignores the rounding mode
    TOWARD_ZERO = 32,       // the same
    DOT = 64,               // neg_lo and neg_hi apply to the halves of its sources
    KEEPS_OTHER_HALF = 128  // of a 16-bit destination, on gfx9 too
  };
  void (*kernel)(Rows &, unsigned firstLane);  // computes 32 lanes
  Type result;
  bool flagged;
  u8 arity;
  Type sources[MAX_SOURCES];
  Type constants[MAX_SOURCES];  // the type that an inline constant takes
  u16 traits;
};

namespace detail {

template <class T>
T get(const u32 *low, const u32 *high, unsigned lane) {
  if constexpr (std::is_same_v<T, bool>) return low[lane];
  else if constexpr (sizeof(T) == 8) return bit_cast<T>(low[lane] | u64(high[lane]) << 32);
  else return bit_cast<T>(Bits<T>(low[lane]));
}

template <class T>
void put(Rows &rows, unsigned lane, T value) {
  if constexpr (std::is_same_v<T, bool>) {
    rows.flag[lane] = value;
  } else {
    rows.result[lane] = raw(value);
    if constexpr (sizeof(T) == 8) rows.resultHigh[lane] = raw(value) >> 32;
  }
}
template <class T>
void put(Rows &rows, unsigned lane, Flagged<T> both) {
  put(rows, lane, both.value);
  put(rows, lane, both.flag);
}

template <class T>
inline constexpr Type RESULT = TYPE<T>;
template <class T>
inline constexpr Type RESULT<Flagged<T>> = TYPE<T>;
template <class T>
inline constexpr Type SOURCE = std::is_class_v<T> ? Type::U32 : TYPE<T>;
template <class T>
inline constexpr Type CONSTANT = TYPE<T>;
template <>
inline constexpr Type CONSTANT<HalfPair> = Type::F16;
template <>
inline constexpr Type CONSTANT<Bf16Pair> = Type::BF16;

template <class F, class... A>
struct Kernel {
  template <size_t... I>
  static void run(Rows &rows, unsigned first, std::index_sequence<I...>) {
    const u32 *low[] = {rows.low[I]...}, *high[] = {rows.high[I]...};
#pragma clang loop vectorize(assume_safety) unroll(disable)
    for (size_t lane = first; lane < size_t(first) + 32; lane++)
      put(rows, lane, F{}(get<A>(low[I], high[I], lane)...));
  }
  static void entry(Rows &rows, unsigned first) {
    run(rows, first, std::index_sequence_for<A...>());
  }
};

template <class F, class R, class... A>
Operation describe(R (F::*)(A...) const, u16 traits) {
  return {Kernel<F, A...>::entry,
          RESULT<R>,
          std::is_class_v<R> || std::is_same_v<R, bool>,
          sizeof...(A),
          {SOURCE<A>...},
          {CONSTANT<A>...},
          traits};
}

}  // namespace detail

// A name that ends in "+clamp" is the saturating form of an integer operation.
struct Operations : Table<Operation> {
  template <class F>
  void add(const std::string &names, F, u16 traits = 0) {
    name(names, detail::describe(&F::operator(), traits));
  }
  void accumulating(const std::string &names, const std::string &of) {
    Operation operation = at(of);
    operation.traits |= Operation::ACCUMULATES;
    name(names, operation);
  }
};

template <class T, class Wide>
T saturate(Wide value) {
  constexpr T low = std::numeric_limits<T>::min(), high = std::numeric_limits<T>::max();
  return value <= Wide(low) ? low : value >= Wide(high) ? high : value == value ? T(value) : 0;
}

void addIntegerOperations(Operations &);
void addFloatOperations(Operations &);
void addConversions(Operations &, const Target &);
void addComparisons(Operations &);
void addDotProducts(Operations &, const Target &);

}  // namespace sim
