// Machine code -> text, by LLVM's disassembler -> an action.
#include <llvm-c/Disassembler.h>
#include <llvm-c/Target.h>

#include <algorithm>

#include "isa/instruction.h"

namespace sim {
namespace {

LLVMDisasmContextRef disassembler(const Target &target, unsigned lanes) {
  static LLVMDisasmContextRef made[std::size(TARGETS)][2];
  LLVMDisasmContextRef &context = made[&target - TARGETS][lanes / 64];
  if (!context) {
    LLVMInitializeAMDGPUTargetInfo();
    LLVMInitializeAMDGPUTargetMC();
    LLVMInitializeAMDGPUDisassembler();
    std::string features = "+wavefrontsize" + std::to_string(lanes);
    if (target.generation >= 11) features += ",+real-true16";
    context = LLVMCreateDisasmCPUFeatures("amdgcn-amd-amdhsa", target.name, features.c_str(),
                                          nullptr, 0, nullptr, nullptr);
  }
  return context;
}

Unit unitOf(const std::string &name) {
  if (name.starts_with("ds_")) return LDS;
  if (name.starts_with("v_mfma") || name.starts_with("v_wmma")) return MATRIX;
  if (name.starts_with("v_")) return VECTOR;
  if (name.starts_with("s_load") || name.starts_with("s_buffer_load")) return MEMORY;
  return name.starts_with("s_") ? SCALAR : MEMORY;
}

void countRegisters(const Statement &statement, Instruction &instruction) {
  for (const Operand &operand : statement.operands) {
    const u16 end = operand.reg + operand.count;
    if (operand.kind == Operand::Vector && operand.reg >= AGPR)
      instruction.agprs = std::max<u16>(instruction.agprs, end - AGPR);
    else if (operand.kind == Operand::Vector) instruction.vgprs = std::max(instruction.vgprs, end);
    else if (operand.kind == Operand::Scalar && operand.reg < VCC)
      instruction.sgprs = std::max(instruction.sgprs, end);
  }
}

Action bind(Statement &statement, Instruction &instruction) {
  static constexpr Action (*FAMILIES[UNITS][3])(Statement &) = {
      {bindMemory},
      {bindLds},
      {bindLanes, bindVector},
      {bindControl, bindScalar, bindVector},
      {bindMatrix}};
  instruction.unit = unitOf(statement.name);
  countRegisters(statement, instruction);
  instruction.traffic.add(statement);
  for (auto family : FAMILIES[instruction.unit]) {
    Action action = family ? family(statement) : nullptr;
    if (!action) continue;
    if (!statement.modifiers.empty()) unknown(statement.modifiers[0].first + " is not modelled");
    return action;
  }
  unknown();
}

// Both halves of a dual-issue instruction read before either writes.
Action bindDual(Statement &x, Statement &y, Instruction &instruction) {
  eat(x.name, "dual_");
  eat(y.name, "dual_");
  const u16 written = x.at(0).reg;
  const bool overlaps = std::ranges::any_of(y.operands, [&](const Operand &operand) {
    return operand.kind == Operand::Vector && operand.reg == written;
  });
  return [=, first = bind(x, instruction), second = bind(y, instruction)](Wave &wave) {
    if (!overlaps) return first(wave), second(wave);
    u32 held[32], *row = wave.row(written);
    std::copy_n(row, 32, held);
    first(wave);
    std::swap_ranges(row, row + 32, held);
    second(wave);
    std::copy_n(held, 32, row);
  };
}

// PTXC_SIM_DEFECT=OLD:NEW makes a wrong card, on which one instruction does another's work.
std::string withDefect(std::string text) {
  static const char *const given = getenv("PTXC_SIM_DEFECT");
  const std::string_view defect = given ? given : "";
  const size_t colon = defect.find(':');
  if (colon == defect.npos || !colon) return text;
  const size_t at = text.find(defect.substr(0, colon));
  return at == text.npos ? text : text.replace(at, colon, defect.substr(colon + 1));
}

}  // namespace

std::string disassemble(const Target &target, unsigned lanes, const u8 *code, u64 available,
                        u8 &size) {
  char text[512];
  size = LLVMDisasmInstruction(disassembler(target, lanes), const_cast<u8 *>(code),
                               std::min<u64>(available, 32), 0, text, sizeof text);
  if (!size) return ".long " + hex(load<u32>(code));
  std::string line = text + strspn(text, " \t");
  return line.erase(line.find_last_not_of(' ') + 1);
}

Instruction decode(const Target &target, unsigned lanes, const u8 *code, u64 available) {
  Instruction instruction;
  const std::string text =
      withDefect(disassemble(target, lanes, code, available, instruction.size));
  if (!instruction.size) unknown();
  const size_t split = text.find(" :: ");
  Statement first(std::string_view(text).substr(0, split), target, lanes, load<u32>(code));
  if (split == text.npos) {
    instruction.run = bind(first, instruction);
  } else {
    Statement second(std::string_view(text).substr(split + 4), target, lanes, first.word);
    instruction.run = bindDual(first, second, instruction);
  }
  return instruction;
}

}  // namespace sim
