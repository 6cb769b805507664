// WMMA and MFMA: D = A B + C over all the lanes of a wave, whatever EXEC holds.
#include <algorithm>

#include "isa/floats.h"
#include "isa/instruction.h"

namespace sim {
namespace {

struct Element {
  enum Kind { F64, F32, XF32, F16, BF16, FP8, BF8, Signed, Unsigned } kind;
  unsigned bits;

  static Element parse(const std::string &name) {
    static const std::pair<std::string_view, Element> NAMES[] = {
        {"f64", {F64, 64}},   {"f32", {F32, 32}},   {"xf32", {XF32, 32}}, {"f16", {F16, 16}},
        {"bf16", {BF16, 16}}, {"fp8", {FP8, 8}},    {"bf8", {BF8, 8}},    {"i32", {Signed, 32}},
        {"i8", {Signed, 8}},  {"iu8", {Unsigned, 8}}, {"iu4", {Unsigned, 4}}};
    for (const auto &[spelling, element] : NAMES)
      if (name == spelling) return element;
    unknown("the matrix element type is not modelled");
  }

  // Every kind fits a double exactly.
  double decode(u64 value, const Target &target) const {
    const bool flush = target.flushesMatrixInputs;
    switch (kind) {
      case F64: return fromRaw<double>(value);
      case F32: return fromRaw<float>(value);
      case XF32: return fromRaw<float>(raw(quiet(fromRaw<float>(value))) & ~lowBits(13));
      case F16: return float(flush ? flushed(fromRaw<half>(value)) : fromRaw<half>(value));
      case BF16: return flush ? flushed(bf16At(value, 0)) : bf16At(value, 0);
      case FP8: return Float8{3, target.fnuzFp8}.decode(value);
      case BF8: return Float8{2, target.fnuzFp8}.decode(value);
      case Signed: return signedField(value, 0, bits);
      case Unsigned: return value;
    }
    return 0;
  }

  u64 encode(double value, bool clamps) const {
    if (kind == F64) return raw(value);
    if (kind == F32) return raw(float(value));
    if (kind == F16) return raw(toHalf(value));
    if (kind == BF16) return toBf16(narrowToOdd(value));
    return u32(i64(clamps ? std::clamp<double>(value, INT32_MIN, INT32_MAX) : value));
  }
};

// An operand that holds a row of elements in each lane.
struct Fragment {
  Operand operand;
  Element element;
  unsigned step = element.bits, start = 0;  // in bits
  u32 negated = 0;                          // bit 0 for even elements, bit 1 for odd ones
  bool absolute = false;

  double get(const Wave &wave, unsigned lane, unsigned index) const {
    const unsigned at = start + index * step;
    u64 bits = operand.value & lowBits(element.bits);
    if (operand.kind == Operand::Vector) {
      const u32 *word = wave.row(operand.reg + at / 32) + lane;
      bits = element.bits == 64 ? *word | u64(word[wave.lanes]) << 32 : field(*word, at % 32, element.bits);
    }
    double value = element.decode(bits, wave.launch->target);
    if (absolute) value = std::fabs(value);
    return negated >> index % 2 & 1 ? -value : value;
  }

  void set(Wave &wave, unsigned lane, unsigned index, u64 bits) const {
    const unsigned at = start + index * step;
    u32 *word = wave.row(operand.reg + at / 32) + lane;
    const u32 own = lowBits(element.bits) << at % 32;
    *word = (*word & ~own) | u32(bits) << at % 32;
    if (element.bits == 64) word[wave.lanes] = bits >> 32;
  }
};

struct Product {
  enum Layout { Rdna3, Rdna4, Cdna } layout;
  unsigned size, depth, blocks = 1;  // M = N, and K
  Fragment a, b, c, d;
  bool clamps = false;
  unsigned broadcastSize = 0, broadcastBlock = 0, lanePattern = 0;  // cbsz, abid and blgp

  // The block and row of a lane's element of C and D. Its column is lane % size.
  std::pair<unsigned, unsigned> place(unsigned lane, unsigned index, unsigned lanes) const {
    const unsigned group = lane / size;
    if (layout == Rdna3) return {0, index * lanes / 16 + group};
    if (layout == Rdna4) return {0, 8 * group + index};
    if (d.element.bits == 64) return size == 16 ? std::pair(0u, 4 * index + group) : std::pair(group % 4, group / 4);
    if (size == 4) return {group, index};
    const unsigned perBlock = size * size / 64, within = index % perBlock;
    return {index / perBlock, within / 4 * 8 + 4 * group + within % 4};
  }

  unsigned laneOfB(unsigned lane) const {
    switch (lanePattern) {
      case 0: return lane;
      case 1: return lane % 32;
      case 2: return lane % 32 + 32;
      case 3: return (lane + 16) % 64;
      default: return lane % 16 + 16 * (lanePattern - 4);
    }
  }

  void run(Wave &wave) const {
    const unsigned lanes = wave.lanes, lines = size * blocks;
    const unsigned held = layout == Rdna3 ? depth : depth * lines / lanes, results = lines * size / lanes;
    double rows[2048], columns[2048], sums[32][64];
    for (unsigned lane = 0; lane < (layout == Rdna3 ? 16 : lanes); lane++)
      for (unsigned index = 0; index < held; index++) {
        const unsigned k = lane / lines * held + index;
        rows[lane % lines * depth + k] = a.get(wave, lane, index);
        columns[k * lines + lane % lines] = b.get(wave, laneOfB(lane), index);
      }
    const u32 badRows = unreplicated(wave, a), badColumns = unreplicated(wave, b);
    // f32 and f64 are chains of fused multiply-adds. Narrower products are rounded once.
    const Element::Kind kind = a.element.kind;
    for (unsigned index = 0; index < results; index++)
      for (unsigned first = 0; first < lanes; first += size) {
        const auto [block, row] = place(first, index, lanes);
        const unsigned source = (block >> broadcastSize << broadcastSize) + broadcastBlock;
        double *sum = sums[index] + first;
        for (unsigned j = 0; j < size; j++) sum[j] = c.get(wave, first + j, index);
        for (unsigned k = 0; k < depth; k++) {
          const double x = rows[(source * size + row) * depth + k], *y = columns + k * lines + block * size;
          if (kind == Element::F32) for (unsigned j = 0; j < size; j++) sum[j] = std::fma(float(x), float(y[j]), float(sum[j]));
          else for (unsigned j = 0; j < size; j++) sum[j] = std::fma(x, y[j], sum[j]);
        }
        for (unsigned j = 0; (badRows || badColumns) && j < size; j++)
          if ((badRows >> row | badColumns >> j) & 1) sum[j] = i32(wave.launch->random.next());
      }
    for (unsigned index = 0; index < results; index++)
      for (unsigned lane = 0; lane < lanes; lane++) d.set(wave, lane, index, d.element.encode(sums[index][lane], clamps));
  }

  // RDNA3 needs every 16 lanes to hold the same A and B. A line where they differ gives junk.
  u32 unreplicated(const Wave &wave, const Fragment &fragment) const {
    u32 bad = 0;
    for (unsigned i = 0; layout == Rdna3 && i < fragment.operand.count; i++) {
      const u32 *row = wave.row(fragment.operand.reg + i);
      for (unsigned lane = 16; lane < wave.lanes; lane++) bad |= u32(row[lane] != row[lane % 16]) << lane % 16;
    }
    return bad;
  }
};

void takeWmmaModifiers(Statement &s, Product &p) {
  const u32 low = s.list("neg_lo"), high = s.list("neg_hi");
  p.clamps = p.d.element.kind == Element::Signed && s.flag("clamp");
  for (unsigned i = 0; i < 2; i++) {
    Fragment &f = i ? p.b : p.a;
    if (f.element.kind != Element::Unsigned) f.negated = (low >> i & 1) | (high >> i & 1) << 1;
    else if (low >> i & 1) f.element.kind = Element::Signed;
  }
  p.c.negated = low & 4 ? 3 : 0;
  p.c.absolute = high & 4;
  if (p.layout == Product::Rdna3 && p.d.element.bits == 16) {
    p.c.step = p.d.step = 32;
    p.c.start = p.d.start = s.list("op_sel") & 4 ? 16 : 0;
  }
}

void takeMfmaModifiers(Statement &s, Product &p) {
  if (p.a.element.kind == Element::F64) {
    const u32 negated = s.list("neg", s.number("blgp"));
    for (unsigned i = 0; Fragment *f : {&p.a, &p.b, &p.c}) f->negated = negated >> i++ & 1 ? 3 : 0;
    return;
  }
  p.broadcastSize = s.number("cbsz"), p.broadcastBlock = s.number("abid"), p.lanePattern = s.number("blgp");
  if (1u << p.broadcastSize > p.blocks || p.broadcastBlock >> p.broadcastSize) unknown("cbsz or abid is out of range");
}

}  // namespace

Action bindMatrix(Statement &s) {
  // v_mfma_f32_16x16x4_4b_f16, v_mfma_f32_16x16x16bf16_1k, v_wmma_f32_16x16x16_fp8_bf8
  char result[8];
  unsigned size, depth;
  int used = 0;
  if (sscanf(s.name.c_str() + 7, "%7[a-z0-9]_%ux%*ux%u%n", result, &size, &depth, &used) != 3) return {};
  std::string inputs = s.name.substr(7 + used);
  for (const char *part : {"_1k", "_2b_", "_4b_", "_16b_"}) eat(inputs, part);
  if (inputs[0] == '_') inputs.erase(0, 1);
  if (inputs == "f8f6f4") {
    const i64 a = s.number("cbsz"), b = s.number("blgp");
    if (a > 1 || b > 1) unknown("6-bit and 4-bit floats are not modelled");
    inputs = std::string(a ? "bf8" : "fp8") + (b ? "_bf8" : "_fp8");
  }
  const size_t split = inputs.find('_');
  const Element output = Element::parse(result);
  const Type constant = output.bits == 64 ? Type::F64 : output.kind == Element::F16 ? Type::F16
                        : output.kind == Element::BF16 ? Type::BF16 : Type::F32;
  if (s.at(3).kind == Operand::Scalar) unknown("a scalar accumulator is not modelled");
  Product p{.layout = s.target.isCdna() ? Product::Cdna : s.target.generation == 11 ? Product::Rdna3 : Product::Rdna4,
            .size = size, .depth = depth,
            .a = {s.at(1), Element::parse(inputs.substr(0, split))},
            .b = {s.at(2), Element::parse(inputs.substr(split + 1))},
            .c = {s.at(3).as(constant), output},
            .d = {s.at(0), output}};
  if (p.layout == Product::Rdna4 && s.lanes == 64) unknown("wave64 WMMA is not modelled on this GPU");
  if (p.layout == Product::Cdna) {
    p.blocks = s.at(0).count * 32 / output.bits * 64 / (size * size);
    takeMfmaModifiers(s, p);
  } else {
    takeWmmaModifiers(s, p);
  }
  return [p](Wave &wave) { p.run(wave); };
}

}  // namespace sim
