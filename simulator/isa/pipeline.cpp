#include "isa/pipeline.h"

#include <cfenv>

namespace sim {
namespace {

using Words = u32 __attribute__((ext_vector_type(16), aligned(4)));
using Flags = bool __attribute__((ext_vector_type(16)));

// Sixteen lanes at a time, which the host does in one or two instructions.
template <class F>
void forEachBlock(unsigned lanes, F visit) {
  visit(0), visit(16);
  if (lanes == 64) visit(32), visit(48);
}
Words &block(u32 *row, unsigned first) { return *reinterpret_cast<Words *>(row + first); }
const Words &block(const u32 *row, unsigned first) {
  return *reinterpret_cast<const Words *>(row + first);
}

void splat(u32 *row, u32 value, unsigned lanes) {
  forEachBlock(lanes, [&](unsigned at) { block(row, at) = value; });
}

void expand(u32 *row, u64 mask, unsigned lanes) {
  forEachBlock(lanes, [&](unsigned at) {
    block(row, at) = __builtin_convertvector(bit_cast<Flags>(u16(mask >> at)), Words) & 1;
  });
}

u64 compress(const u32 *row, unsigned lanes) {
  u64 mask = 0;
  forEachBlock(lanes, [&](unsigned at) {
    mask |= u64(bit_cast<u16>(__builtin_convertvector(block(row, at) != 0, Flags))) << at;
  });
  return mask;
}

void blend(u32 *to, const u32 *from, u64 mask, unsigned lanes) {
  forEachBlock(lanes, [&](unsigned at) {
    const Words chosen = -(__builtin_convertvector(bit_cast<Flags>(u16(mask >> at)), Words) & 1);
    block(to, at) = (block(from, at) & chosen) | (block(to, at) & ~chosen);
  });
}

template <class F>
void map(u32 *to, const u32 *from, unsigned lanes, F change) {
  for (size_t first = 0; first < lanes; first += 32)
#pragma clang loop vectorize(assume_safety)
    for (size_t lane = first; lane < first + 32; lane++) to[lane] = change(from[lane]);
}

// Applies `change` to a row of floats of a type known only at run time.
template <class F>
void mapFloats(Type type, u32 *low, u32 *high, unsigned lanes, F change) {
  if (type == Type::F16) map(low, low, lanes, [&](u32 a) { return raw(change(fromRaw<half>(a))); });
  if (type == Type::F32)
    map(low, low, lanes, [&](u32 a) { return raw(change(fromRaw<float>(a))); });
  if (type == Type::F64)
    for (unsigned lane = 0; lane < lanes; lane++) {
      const u64 bits = raw(change(detail::get<double>(low, high, lane)));
      low[lane] = bits, high[lane] = bits >> 32;
    }
}

void modify(const Source &s, Mode mode, u32 *low, u32 *high, unsigned lanes) {
  const Part part = s.part;
  if (s.operand.sext)
    map(low, low, lanes, [=](u32 a) { return signedField(a, part.first, part.bits); });
  else if (!part.isWhole())
    map(low, low, lanes, [=](u32 a) { return field(a, part.first, part.bits); });
  if (s.swapsHalves) map(low, low, lanes, [](u32 a) { return std::rotl(a, 16); });
  if (s.lowInBoth) map(low, low, lanes, [](u32 a) { return (a & 0xffff) * 0x10001; });
  if (s.highInBoth) map(low, low, lanes, [](u32 a) { return (a >> 16) * 0x10001; });
  if (s.widensHalf) {
    if (mode.flushesInputs(true))
      mapFloats(Type::F16, low, high, lanes, [](auto a) { return flushed(a); });
    map(low, low, lanes, [](u32 a) { return raw(halfAt(a, 0)); });
  }
  if (u32 *top = bitsOf(s.type) == 64 ? high : low; s.clear || s.flip)
    map(top, top, lanes, [keep = ~s.clear, flip = s.flip](u32 a) { return (a & keep) ^ flip; });
}

// Under s_set_gpr_idx_on, M0 is added to the numbers of some vector registers.
u32 *rowOf(const Wave &wave, const Operand &operand, unsigned position) {
  if (!(wave.indexing >> position & 1)) [[likely]]
    return wave.row(operand.reg);
  wave.indexedRow(operand.reg + operand.count - 1 + (wave.s[M0] & 0xff));
  return wave.row(operand.reg + (wave.s[M0] & 0xff));
}

}  // namespace

void Pipeline::prepare() {
  const Operation &op = *operation;
  bool usesFloats = isFloat(op.result);
  for (unsigned i = 0; i < op.arity; i++) {
    modified |= (sources[i].isModified() || (dpp && i == 0)) << i;
    usesFloats |= isFloat(op.sources[i]);
  }
  // Round to nearest with denormals kept, in IEEE mode.
  modeMask = (usesFloats ? 0xff : 0) | (op.traits & Operation::ORDERS ? 0x200 : 0);
  usualMode = 0x2f0 & modeMask;
  alwaysSlow = op.traits & (Operation::FLUSHES | Operation::TOWARD_ZERO);
}

u64 Pipeline::compute(const Wave &wave, Rows &rows) const {
  const Operation &op = *operation;
  const unsigned lanes = isScalar ? 32 : wave.lanes;
  const Mode mode = wave.mode;
  const bool slow = alwaysSlow || (mode.bits & modeMask) != usualMode;
  const u64 exec = wave.exec();
  alignas(64) u32 copies[MAX_SOURCES][2][64];

  for (unsigned i = 0; i < op.arity; i++) {
    const Source &source = sources[i];
    const bool wide = bitsOf(source.type) == 64;
    const bool flushes =
        slow && isFloat(source.type) && !(op.traits & Operation::KEEPS_DENORMALS) &&
        (op.traits & Operation::FLUSHES || mode.flushesInputs(source.type != Type::F32));
    const bool quiets = slow && op.traits & Operation::ORDERS && !mode.ieee();
    u32 *low = copies[i][0], *high = copies[i][1];
    rows.low[i] = low, rows.high[i] = high;
    if (source.operand.kind == Operand::Vector) {
      const u32 *row = rowOf(wave, source.operand, i);
      if (!(modified >> i & 1) && !flushes && !quiets) {
        rows.low[i] = row, rows.high[i] = row + lanes;
        continue;
      }
      for (unsigned word = 0; word <= wide; word++, row += lanes)
        if (dpp && i == 0) dpp->gather(copies[i][word], row, exec, lanes);
        else forEachBlock(lanes, [&](unsigned at) { block(copies[i][word], at) = block(row, at); });
    } else if (const u64 value = source.operand.read(wave); source.type == Type::Mask) {
      expand(low, value, lanes);
    } else {
      splat(low, value, lanes);
      if (wide) splat(high, value >> 32, lanes);
    }
    if (modified >> i & 1) modify(source, mode, low, high, lanes);
    if (flushes) mapFloats(source.type, low, high, lanes, [](auto a) { return flushed(a); });
    if (quiets) mapFloats(source.type, low, high, lanes, [](auto a) { return quiet(a); });
  }

  static constexpr int HOST_ROUNDING[] = {FE_TONEAREST, FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO};
  const unsigned rounding = !slow || op.traits & Operation::NEAREST ? 0
                            : op.traits & Operation::TOWARD_ZERO
                                ? 3
                                : mode.rounding(op.result != Type::F32);
  if (rounding) fesetround(HOST_ROUNDING[rounding]);
  op.kernel(rows, 0);
  if (lanes == 64) op.kernel(rows, 32);
  if (rounding) fesetround(FE_TONEAREST);
  if (slow || clamps || scale != 1) modifyResult(wave, rows, lanes);
  return dpp ? dpp->writers(exec) : exec;
}

void Pipeline::modifyResult(const Wave &wave, Rows &rows, unsigned lanes) const {
  const Type type = operation->result;
  auto apply = [&](auto change) { mapFloats(type, rows.result, rows.resultHigh, lanes, change); };
  if (scale != 1) apply([&]<class T>(T a) { return T(a * scale); });
  if (operation->traits & Operation::FLUSHES || wave.mode.flushesResults(type != Type::F32))
    apply([](auto a) { return flushed(a); });
  if (clamps)
    apply([zero = wave.mode.clampsNanToZero()]<class T>(T a) {
      return isNan(a) && !zero ? a : a > T(1) ? T(1) : a > T(0) ? a : T(0);
    });
}

void Pipeline::write(Wave &wave, Rows &rows, u64 mask) const {
  const Operation &op = *operation;
  const unsigned lanes = wave.lanes;
  if (isScalar) return destination.write(wave, op.flagged ? rows.flag[0] : rows.result[0]);
  if (op.result != Type::Mask) {
    u32 *to = rowOf(wave, destination, 3);
    if (!part.isWhole()) {
      const u32 first = part.first, bits = part.bits, own = lowBits(bits) << first;
      const u32 kept = rest == Preserve ? ~own : 0;
      if (rest == SignExtend)
        map(rows.result, rows.result, lanes,
            [=](u32 a) { return u32(signedField(a, 0, bits)) << first; });
      else
        forEachBlock(lanes, [&](unsigned at) {
          block(rows.result, at) = (block(rows.result, at) << first & own) | (block(to, at) & kept);
        });
    }
    blend(to, rows.result, mask, lanes);
    if (bitsOf(op.result) == 64) blend(to + lanes, rows.resultHigh, mask, lanes);
  }
  if (op.flagged) {
    const u64 flags = compress(rows.flag, lanes) & mask;
    flagDestination.write(wave, flags);
    if (writesExec) Operand::scalar(EXEC, lanes / 32).write(wave, flags);
  }
}

}  // namespace sim
