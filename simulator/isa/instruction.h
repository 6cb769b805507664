// A decoded instruction, and the families that give instructions their meaning.
#pragma once

#include <functional>

#include "isa/statement.h"

namespace sim {

using Action = std::function<void(Wave &)>;

enum Unit : u8 { MEMORY, LDS, VECTOR, SCALAR, MATRIX, UNITS };
inline constexpr const char *UNIT_NAMES[UNITS] = {"memory", "lds", "vector", "scalar", "matrix"};

struct Instruction {
  Action run;  // finds the wave's pc already at the next instruction
  u8 size = 4;
  Unit unit = SCALAR;
  u16 vgprs = 0, agprs = 0, sgprs = 0;  // how many of each a wave needs to run it
  Traffic traffic;
};

// Each returns an empty action for a mnemonic that is not of its family.
Action bindControl(Statement &);
Action bindScalar(Statement &);
Action bindVector(Statement &);
Action bindLanes(Statement &);
Action bindMatrix(Statement &);
Action bindMemory(Statement &);
Action bindLds(Statement &);

std::string disassemble(const Target &, unsigned lanes, const u8 *code, u64 available, u8 &size);
Instruction decode(const Target &, unsigned lanes, const u8 *code, u64 available);

}  // namespace sim
