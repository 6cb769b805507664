#include "machine/scheduler.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <numeric>

namespace sim {
namespace {

constexpr u64 DEFAULT_STEP_BUDGET = 300'000'000;
constexpr u64 LONGEST_TURN = 256;   // instructions
constexpr u64 LONGEST_SPIN = 4096;  // the longest loop that is recognised as spinning
constexpr u64 PATIENCE = 32;        // rounds without a workgroup ending

// How many workgroups the device holds at once.
u64 capacityFor(const Packet &packet) {
  const Kernel &kernel = *packet.kernel;
  if (packet.cooperative) return UINT32_MAX;
  const u32 fixedLds = std::min(kernel.descriptor.groupSegmentSize, packet.ldsBytes);
  return COMPUTE_UNITS * occupancy(kernel, volume(packet.block), packet.ldsBytes - fixedLds);
}

const char *fileFor(const char *variable) {
  const char *path = getenv(variable);
  return path && *path ? path : nullptr;
}

// One write, so that processes can share the file.
void append(const char *variable, const std::string &text) {
  const char *path = fileFor(variable);
  if (!path) return;
  const int file = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
  if (file < 0 || write(file, text.data(), text.size()) < 0)
    fprintf(stderr, "simulator: cannot write %s=%s: %s\n", variable, path, strerror(errno));
  if (file >= 0) close(file);
}

}  // namespace

Scheduler::Scheduler(const Packet &packet, Memory &memory, DeviceState &device,
                     std::deque<Workgroup> &groups)
    : dispatch(packet, memory, device),
      groups(groups),
      capacity(capacityFor(packet)),
      budget(setting("PTXC_SIM_STEPS", DEFAULT_STEP_BUDGET)),
      isProfiled(fileFor("PTXC_SIM_PROFILE")) {
  launch.countsConflicts = isProfiled || fileFor("PTXC_SIM_STATS");
  for (Workgroup &group : groups) group.living = 0, group.waves.clear();
}

// Few workgroups are resident, which is fast, until they seem to wait for one that is not.
Scheduler::Progress Scheduler::runRound() {
  for (u32 slot = 0; slot < wanted && started < total; slot++) {
    if (slot == groups.size()) groups.emplace_back();
    if (!groups[slot].living) dispatch.start(groups[slot], started++, slot), rounds = 0;
  }
  if (!listLivingWaves()) return Ended;
  const bool ran = giveTurns();
  Progress progress = Advanced;
  if (started < total && wanted < capacity) wanted += !ran || ++rounds % PATIENCE == 0;
  else if (!ran || stalled || ++rounds % (16 * PATIENCE) == 0) progress = lookForStall();
  stalled = progress != Advanced;
  return progress;
}

void Scheduler::failAsDeadlocked() {
  throw Fault{Fault::Timeout, "deadlock: the wave spins, and no wave is left that could stop it"};
}

std::string Scheduler::where() const {
  std::string line = kernel.module->lineAt(address, kernel.name);
  // ptxc's own functions and AMD's libraries have no lines, so their caller's is given.
  for (const Workgroup &group : groups)
    for (const Wave &wave : group.waves) {
      const u32 calls = wave.lastAddress == address ? std::min(wave.depth, Wave::KEPT_CALLS) : 0;
      for (u32 up = 0; up < calls && line.empty(); up++)
        line = kernel.module->lineAt(wave.returnAddress(up) - 4, kernel.name);
    }
  return "kernel " + demangled(kernel.name) + (line.empty() ? "" : ", " + line + ",") + " at " +
         kernel.module->describe(address, kernel.lanes);
}

void Scheduler::appendStatistics() const {
  if (isProfiled) {
    std::string text = "kernel " + kernel.name + "\n";
    for (const auto &[at, visits] : profile) {
      const std::string described = kernel.module->describe(at, kernel.lanes);
      for (u64 count : {visits.runs, visits.roundTrips, visits.bankConflicts})
        text += std::to_string(count) + "\t";
      text += described.substr(0, described.find_first_of(" :")) + "\t" +
              described.substr(described.rfind(": ") + 2) + "\n";
    }
    append("PTXC_SIM_PROFILE", text);
  }
  if (!fileFor("PTXC_SIM_STATS")) return;
  std::string line = "{\"kernel\": \"";
  for (const u8 c : kernel.name) {
    char escaped[8];
    snprintf(escaped, sizeof escaped, c < ' ' || c == '"' || c == '\\' ? "\\u%04x" : "%c", c);
    line += escaped;
  }
  line +=
      "\", \"instructions\": " + std::to_string(std::accumulate(counts, counts + UNITS, u64(0)));
  for (unsigned unit = 0; unit < UNITS; unit++)
    line += std::string(", \"") + UNIT_NAMES[unit] + "\": " + std::to_string(counts[unit]);
  line += ", \"round_trips\": " + std::to_string(launch.roundTrips);
  line += ", \"lds_round_trips\": " + std::to_string(launch.ldsRoundTrips);
  line += ", \"bank_conflicts\": " + std::to_string(launch.bankConflicts);
  append("PTXC_SIM_STATS", line + "}\n");
}

bool Scheduler::listLivingWaves() {
  waves.clear();
  for (Workgroup &group : groups)
    for (Wave &wave : group.waves)
      if (wave.state != Wave::Ended) waves.push_back(&wave);
  for (size_t i = waves.size(); i > 1; i--)
    std::swap(waves[i - 1], waves[launch.random.next() % i]);
  return !waves.empty();
}

bool Scheduler::giveTurns() {
  const u64 before = launch.time;
  bool ran = false;
  for (Wave *wave : waves)
    if (wake(*wave)) advance(*wave, 1 + launch.random.next() % LONGEST_TURN), ran = true;
  if (!stalled) steps += launch.time - before;
  if (steps > budget)
    throw Fault{Fault::Timeout,
                "ran past the budget of " + std::to_string(budget) + " steps (PTXC_SIM_STEPS)"};
  return ran;
}

bool Scheduler::wake(Wave &wave) {
  const u32 phase = wave.state == Wave::AtBarrier ? wave.group->phase : launch.gridBarrierPhase;
  const bool waits = wave.state == Wave::AtBarrier || wave.state == Wave::AtGridBarrier;
  if (wave.state == Wave::Ended || (waits && i32(phase - wave.awaitedPhase) < 0)) return false;
  wave.state = Wave::Running;
  return true;
}

void Scheduler::advance(Wave &wave, u64 turn) {
  Module &module = *kernel.module;
  do {
    const Instruction &instruction = module.instructionAt(address = wave.pc, wave.lanes);
    wave.lastAddress = address;
    if (instruction.vgprs > kernel.vgprs || instruction.agprs > kernel.agprs ||
        instruction.sgprs > kernel.sgprs)
      refuseRegisters(instruction);
    wave.pc += instruction.size;
    counts[instruction.unit]++, launch.time++;
    if (isProfiled) runProfiled(wave, instruction);
    else wave.flights.follow(wave, instruction.traffic), instruction.run(wave);
  } while (--turn && wave.state == Wave::Running);
  if (wave.state == Wave::Ended) wave.group->living--, wave.group->openBarrierIfFull();
}

void Scheduler::runProfiled(Wave &wave, const Instruction &instruction) {
  const u64 roundTrips = launch.roundTrips, bankConflicts = launch.bankConflicts;
  wave.flights.follow(wave, instruction.traffic), instruction.run(wave);
  Visits &visits = profile[address];
  visits.runs++;
  visits.roundTrips += launch.roundTrips - roundTrips;
  visits.bankConflicts += launch.bankConflicts - bankConflicts;
}

void Scheduler::refuseRegisters(const Instruction &instruction) const {
  auto fault = [](char file, u32 needed, u32 limit, const char *kind) {
    return Fault{Fault::Instruction, file + std::to_string(needed - 1) +
                                         " is past the descriptor's " + std::to_string(limit) +
                                         " " + kind + " registers"};
  };
  if (instruction.vgprs > kernel.vgprs) throw fault('v', instruction.vgprs, kernel.vgprs, "vector");
  if (instruction.agprs > kernel.agprs)
    throw fault('a', instruction.agprs, kernel.agprs, "accumulation");
  throw fault('s', instruction.sgprs, kernel.sgprs, "scalar");
}

// Whether the wave comes back to the state that it is in, having changed nothing on the way.
bool Scheduler::spins(Wave &wave) {
  const Wave before = wave;
  const std::vector<u32> registers(wave.v,
                                   wave.row(kernel.agprs ? AGPR + kernel.agprs : kernel.vgprs));
  const u64 changes = launch.changes;
  for (u64 step = 0; step < LONGEST_SPIN && launch.changes == changes; step++) {
    advance(wave, 1);
    if (wave.state == Wave::Yielding) wave.state = Wave::Running;
    if (wave.state != Wave::Running) return false;
    if (wave.pc == before.pc && wave.scc == before.scc && std::ranges::equal(wave.s, before.s) &&
        std::equal(registers.begin(), registers.end(), wave.v))
      return launch.changes == changes;
  }
  return false;
}

Scheduler::Progress Scheduler::lookForStall() {
  auto hasEnded = [](const Workgroup &group) { return !group.living && !group.waves.empty(); };
  if (started < total && std::ranges::any_of(groups, hasEnded)) return Advanced;
  launch.forgetRegions();
  launch.sawHostMemory = false;
  const Wave *blamed = nullptr;
  bool spinning = false;
  for (Wave *wave : waves) {
    if (wake(*wave)) {
      if (!spins(*wave)) return Advanced;
      blamed = wave, spinning = true;
    } else if (!blamed && wave->state != Wave::Ended) {
      blamed = wave;
    }
  }
  if (!blamed) return Advanced;
  address = blamed->lastAddress;
  if (!spinning) throw Fault{Fault::Timeout, "deadlock: every wave waits at a barrier"};
  return launch.sawHostMemory ? Polling : Spinning;
}

}  // namespace sim
