// Turns the operands and modifiers of a lane-wise instruction into a pipeline, or two if packed.
#include "isa/instruction.h"
#include "isa/pipeline.h"

namespace sim {
namespace {

const Operations &operationsOf(const Target &target) {
  static Operations *tables[std::size(TARGETS)];
  Operations *&table = tables[&target - TARGETS];
  if (!table) {
    table = new Operations;
    addIntegerOperations(*table);
    addFloatOperations(*table);
    addConversions(*table, target);
    addComparisons(*table);
    addDotProducts(*table, target);
  }
  return *table;
}

constexpr Part halfPart(bool high) { return {u8(16 * high), 16}; }

std::optional<Part> takeSelection(Statement &s, const std::string &key) {
  const auto text = s.take(key);
  if (!text) return {};
  const u8 bits = text->starts_with("BYTE") ? 8 : text->starts_with("WORD") ? 16 : 32;
  return Part{u8(bits == 32 ? 0 : bits * (text->back() - '0')), bits};
}

u32 signOf(Type type) { return bitsOf(type) == 16 ? 0x8000 : 0x80000000; }

// Lays the statement's operands on the operation's, adding those that the text leaves implicit.
void assignOperands(Statement &s, Pipeline &p) {
  const Operation &op = *p.operation;
  size_t next = 0;
  if (p.isScalar) {
    p.destination = op.flagged ? Operand{.kind = Operand::Scc} : s.at(next++);
  } else {
    if (op.result != Type::Mask) p.destination = s.at(next++);
    if (op.flagged && (!p.writesExec || s.target.isCdna())) p.flagDestination = s.at(next++);
  }
  for (unsigned i = 0; i < op.arity; i++) {
    Operand operand{.kind = Operand::Integer};
    if (next < s.operands.size()) operand = s.at(next++);
    else if (op.traits & Operation::ACCUMULATES) operand = p.destination;
    else if (op.sources[i] == Type::Mask) operand = s.laneMask(VCC);
    else if (s.name.starts_with("v_bitop3") && i == 3) operand.value = s.number("bitop3");
    else if (op.traits & Operation::DOT && i == 3) operand.value = s.list("neg_lo");
    else unknown("an operand is not modelled");
    const Type type = op.sources[i];
    p.sources[i] = {.operand = operand.as(op.constants[i]),
                    .type = type,
                    .part = operand.high ? halfPart(true) : Part(),
                    .clear = operand.abs ? signOf(type) : 0,
                    .flip = operand.neg ? signOf(type) : 0};
  }
  if (next != s.operands.size()) unknown("an operand is not modelled");
}

void selectHalves(Statement &s, Pipeline &p) {
  const Operation &op = *p.operation;
  const u32 select = s.list("op_sel");
  const unsigned count = std::min<unsigned>(op.arity, 3);
  if (s.name == "v_cvt_f32_fp8" || s.name == "v_cvt_f32_bf8") {
    const unsigned byte = s.number("byte_sel", (select & 1) << 1 | (select >> 1 & 1));
    if (byte) p.sources[0].part = {u8(8 * byte), 8};
    return;
  }
  for (unsigned i = 0; i < count; i++)
    if (select >> i & 1) p.sources[i].part = halfPart(true);
  if (op.result == Type::Mask || p.isScalar) return;
  const bool high = p.destination.high || select >> count;
  if (bitsOf(op.result) != 16) {
    if (high) unknown("op_sel on a 32-bit result is not modelled");
    return;
  }
  p.part = halfPart(high);
  if (op.traits & Operation::ACCUMULATES) p.sources[op.arity - 1].part = p.part;
  // gfx9 clears the upper half, except in the instructions that it gave op_sel.
  const bool legacy = s.name.find("_legacy") != s.name.npos;
  if (!s.target.isCdna() || high || op.traits & Operation::KEEPS_OTHER_HALF ||
      (op.arity >= 3 && !legacy))
    p.rest = Pipeline::Preserve;
}

void selectSubwords(Statement &s, Pipeline &p) {
  for (unsigned i = 0; i < 2; i++)
    if (auto part = takeSelection(s, "src" + std::to_string(i) + "_sel")) p.sources[i].part = *part;
  if (auto part = takeSelection(s, "dst_sel")) {
    const std::string rest = s.take("dst_unused").value_or("");
    p.part = *part;
    p.rest = rest == "UNUSED_PAD"    ? Pipeline::Zero
             : rest == "UNUSED_SEXT" ? Pipeline::SignExtend
                                     : Pipeline::Preserve;
  }
}

// v_fma_mix: each source is an f32, or either half of a register as an f16.
void selectMixed(Statement &s, Pipeline &p) {
  const u32 select = s.list("op_sel"), isHalf = s.list("op_sel_hi");
  for (unsigned i = 0; i < 3; i++) {
    if (!(isHalf >> i & 1)) continue;
    p.sources[i].operand = s.at(i + 1).as(Type::F16);
    p.sources[i].part = halfPart(select >> i & 1);
    p.sources[i].widensHalf = true;
  }
  if (p.operation->result == Type::F16)
    p.part = halfPart(s.name == "v_fma_mixhi_f16"), p.rest = Pipeline::Preserve;
}

void selectDot(Statement &s, Pipeline &p) {
  const u32 lowFrom = s.list("op_sel"), highFrom = s.list("op_sel_hi", 7);
  const u32 negLow = s.list("neg_lo"), negHigh = s.list("neg_hi");
  if (!isFloat(p.operation->result) && (negLow || negHigh))
    unknown("neg on integers is not modelled");
  if (!s.name.starts_with("v_dot2") && (lowFrom || (highFrom & 3) != 3))
    unknown("op_sel is not modelled");
  for (unsigned i = 0; i < 2; i++) {
    Source &source = p.sources[i];
    const bool low = lowFrom >> i & 1, high = highFrom >> i & 1;
    source.swapsHalves = low && !high, source.lowInBoth = !low && !high,
    source.highInBoth = low && high;
    source.flip |= (negLow >> i & 1) << 15 | (negHigh >> i & 1) << 31;
  }
  p.sources[2].flip |= (negLow >> 2 & 1) << 31;
  p.sources[2].clear |= (negHigh >> 2 & 1) << 31;
}

// Each half of the result is the unpacked operation on the halves that op_sel and op_sel_hi pick.
Action bindPacked(Statement &s, const Pipeline &whole, bool isMove) {
  const u32 select[2] = {s.list("op_sel"), s.list("op_sel_hi", 7)};
  const u32 negate[2] = {s.list("neg_lo"), s.list("neg_hi")};
  const bool wide = bitsOf(whole.operation->result) == 32;
  Pipeline halves[2] = {whole, whole};
  for (unsigned h = 0; h < 2; h++) {
    Pipeline &p = halves[h];
    if (isMove && h) p.sources[0] = {.operand = s.at(2).as(Type::U32), .type = Type::U32};
    for (unsigned i = 0; i < p.operation->arity; i++) {
      Source &source = p.sources[i];
      const bool high = isMove ? select[0] >> h & 1 : select[h] >> i & 1;
      source.flip = negate[h] >> i & 1 ? signOf(source.type) : 0;
      if (wide)
        source.operand.count = 1, source.operand.reg += high, source.operand.value >>= 32 * high;
      else source.part = halfPart(high);
    }
    if (wide) p.destination.reg += h;
    else p.part = halfPart(h), p.rest = Pipeline::Preserve;
    p.prepare();
  }
  return [low = halves[0], high = halves[1]](Wave &wave) {
    Rows lows, highs;
    const u64 mask = low.compute(wave, lows);
    high.compute(wave, highs);
    low.write(wave, lows, mask);
    high.write(wave, highs, mask);
  };
}

}  // namespace

Action bindVector(Statement &s) {
  Pipeline p;
  std::string name = s.name;
  if (name == "v_nop") return [](Wave &) {};
  // gfx12's scalar float instructions mean what the vector ones do.
  if (name.starts_with("v_s_")) name.erase(0, 2);
  if ((p.isScalar = name[0] == 's')) name[0] = 'v';
  if ((p.writesExec = name.starts_with("v_cmpx_"))) name.erase(5, 1);
  const bool packed = name.starts_with("v_pk_"), isPackedMove = name == "v_pk_mov_b32";
  if (packed) name.erase(2, 3);

  const Operations &table = operationsOf(s.target);
  if (!(p.operation = table.lookUp(name))) return {};
  if (s.flag("clamp")) {
    // On a comparison it only asks for an exception on NaN.
    p.clamps = isFloat(p.operation->result);
    if (!p.clamps && p.operation->result != Type::Mask &&
        !(p.operation = table.lookUp(name + "+clamp")))
      unknown("clamp is not modelled");
  }
  if (isFloat(p.operation->result)) p.scale = float(s.number("mul", 1)) / s.number("div", 1);
  if (auto dpp = Dpp::parse(s)) p.dpp = std::make_shared<Dpp>(*dpp);

  if (isPackedMove) {
    const Operand second = s.at(2);
    s.operands.pop_back();
    assignOperands(s, p);
    s.operands.push_back(second);
  } else {
    assignOperands(s, p);
  }
  if (packed) return bindPacked(s, p, isPackedMove);
  if (name.starts_with("v_fma_mix")) selectMixed(s, p);
  else if (p.operation->traits & Operation::DOT) selectDot(s, p);
  else selectHalves(s, p), selectSubwords(s, p);
  p.prepare();
  return [p](Wave &wave) { p.run(wave); };
}

}  // namespace sim
