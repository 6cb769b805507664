// What differs between the simulated GPUs.
#pragma once

#include <string_view>
#include <vector>

#include "machine/base.h"

namespace sim {

struct Target {
  const char *name;
  u8 elfMachine, genericMachine;  // EF_AMDGPU_MACH
  int generation;
  u32 ldsBytes;              // the most that one workgroup may have
  bool architectedScratch;   // the hardware sets FLAT_SCRATCH; no buffer descriptor is passed
  bool packedThreadIds;      // x, y and z share v0
  bool fnuzFp8;              // 8-bit floats have no negative zero and no infinity
  bool flushesMatrixInputs;  // f16 and bf16 MFMA and DOT2, and f32 memory atomics, flush denormals
  bool hostFloatAtomics;     // float atomics work on pinned and managed memory

  constexpr bool isCdna() const { return generation == 9; }
  constexpr unsigned waveSize() const { return isCdna() ? 64 : 32; }
};

inline constexpr Target TARGETS[] = {
    {"gfx1030", 0x36, 0x53, 10, 65536, false, false, false, false, false},
    {"gfx1100", 0x41, 0x54, 11, 65536, true, true, false, false, false},
    {"gfx1201", 0x4e, 0x59, 12, 65536, true, true, false, false, true},
    {"gfx90a", 0x3f, 0x3f, 9, 65536, false, true, false, true, false},
    {"gfx942", 0x4c, 0x5f, 9, 65536, true, true, true, false, true},
    {"gfx950", 0x4f, 0x5f, 9, 163840, true, true, false, false, true},
};

// Few, because programs size their grids by this number.
inline constexpr u32 COMPUTE_UNITS = 4;
inline constexpr u32 THREADS_PER_UNIT = 2048;
inline constexpr u64 DEVICE_BYTES = 4ull << 30;
inline constexpr u32 MAX_SCRATCH_BYTES = 131056;  // for one lane

// One for each device that PTXC_SIM_ARCH names. None, and a message, when it is wrong.
std::vector<const Target *> chosenTargets();

}  // namespace sim
