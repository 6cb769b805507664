// Interleaves the waves of a launch, and notices when they cannot finish.
#include <algorithm>
#include <cfenv>

#include "machine/dispatch.h"

namespace sim {
namespace {

constexpr u64 DEFAULT_STEP_BUDGET = 300'000'000;
constexpr u64 LONGEST_TURN = 256;   // instructions
constexpr u64 LONGEST_SPIN = 4096;  // the longest loop that is recognised as spinning
constexpr u64 PATIENCE = 32;        // rounds without a workgroup ending

// Kernels run in the default float environment, whatever the host program has set.
struct DefaultFloats {
  DefaultFloats() { fegetenv(&saved), fesetenv(FE_DFL_ENV); }
  ~DefaultFloats() { fesetenv(&saved); }
  fenv_t saved;
};

class Scheduler {
 public:
  Scheduler(Dispatch &dispatch, u64 (&counts)[UNITS])
      : dispatch(dispatch), launch(dispatch.launch), kernel(dispatch.kernel), counts(counts) {
    for (Workgroup &group : groups) group.living = 0, group.waves.clear();
  }

  // Few workgroups are resident, which is fast, until they seem to wait for one that is not.
  void run() {
    const Request &request = dispatch.request;
    const u64 total = volume(request.grid);
    const u64 capacity =
        COMPUTE_UNITS * occupancy(kernel, volume(request.block), request.dynamicLds);
    u64 started = 0, wanted = 2, rounds = 0;
    while (true) {
      bool added = false;
      for (u32 slot = 0; slot < wanted && started < total; slot++) {
        if (slot == groups.size()) groups.emplace_back();
        if (!groups[slot].living) dispatch.start(groups[slot], started++, slot), added = true;
      }
      if (added) rounds = 0;
      if (!listLivingWaves()) return;
      const bool ran = runRound(), answered = serveHost();
      const bool canAdmit = started < total && wanted < capacity;
      if (canAdmit && (!ran || ++rounds % PATIENCE == 0)) wanted++;
      else if (!canAdmit && !answered && (!ran || ++rounds % (16 * PATIENCE) == 0))
        checkForDeadlock(started < total);
    }
  }

  std::string where() const {
    return "kernel " + kernel.name + " at " + kernel.module->describe(address, kernel.lanes);
  }

 private:
  bool listLivingWaves() {
    waves.clear();
    for (Workgroup &group : groups)
      for (Wave &wave : group.waves)
        if (wave.state != Wave::Ended) waves.push_back(&wave);
    for (size_t i = waves.size(); i > 1; i--)
      std::swap(waves[i - 1], waves[launch.random.next() % i]);
    return !waves.empty();
  }

  bool runRound() {
    bool ran = false;
    for (Wave *wave : waves)
      if (wake(*wave)) advance(*wave, 1 + launch.random.next() % LONGEST_TURN), ran = true;
    if (launch.time - startTime > budget)
      throw Fault{Fault::Timeout,
                  "ran past the budget of " + std::to_string(budget) + " steps (PTXC_SIM_STEPS)"};
    return ran;
  }

  bool serveHost() {
    if (!dispatch.device.hostcalls || !dispatch.device.hostcalls->serve()) return false;
    std::ranges::fill(launch.recent, Region());  // it may have freed memory
    return true;
  }

  bool wake(Wave &wave) {
    const u32 phase = wave.state == Wave::AtBarrier ? wave.group->phase : launch.gridBarrierPhase;
    const bool waits = wave.state == Wave::AtBarrier || wave.state == Wave::AtGridBarrier;
    if (wave.state == Wave::Ended || (waits && i32(phase - wave.awaitedPhase) < 0)) return false;
    wave.state = Wave::Running;
    return true;
  }

  void advance(Wave &wave, u64 steps) {
    Module &module = *kernel.module;
    do {
      const Instruction &instruction = module.instructionAt(address = wave.pc, wave.lanes);
      if (instruction.vgprs > kernel.vgprs || instruction.agprs > kernel.agprs ||
          instruction.sgprs > kernel.sgprs)
        refuseRegisters(instruction);
      wave.pc += instruction.size;
      counts[instruction.unit]++, launch.time++;
      instruction.run(wave);
    } while (--steps && wave.state == Wave::Running);
    wave.lastAddress = address;
    if (wave.state == Wave::Ended) wave.group->living--, wave.group->openBarrierIfFull();
  }

  [[noreturn]] void refuseRegisters(const Instruction &instruction) const {
    auto fault = [](char file, u32 needed, u32 limit, const char *kind) {
      return Fault{Fault::Instruction, file + std::to_string(needed - 1) +
                                           " is past the descriptor's " + std::to_string(limit) +
                                           " " + kind + " registers"};
    };
    if (instruction.vgprs > kernel.vgprs)
      throw fault('v', instruction.vgprs, kernel.vgprs, "vector");
    if (instruction.agprs > kernel.agprs)
      throw fault('a', instruction.agprs, kernel.agprs, "accumulation");
    throw fault('s', instruction.sgprs, kernel.sgprs, "scalar");
  }

  // Whether the wave comes back to the state that it is in, having changed nothing on the way.
  bool spins(Wave &wave) {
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

  void checkForDeadlock(bool groupsRemain) {
    auto hasEnded = [](const Workgroup &group) { return !group.living && !group.waves.empty(); };
    if (groupsRemain && std::ranges::any_of(groups, hasEnded)) return;
    const Wave *blamed = nullptr;
    bool spinning = false;
    for (Wave *wave : waves) {
      if (wake(*wave)) {
        if (!spins(*wave)) return;
        blamed = wave, spinning = true;
      } else if (!blamed && wave->state != Wave::Ended) {
        blamed = wave;
      }
    }
    if (!blamed || serveHost()) return;
    address = blamed->lastAddress;
    throw Fault{Fault::Timeout,
                spinning ? "deadlock: the wave spins, and no wave is left that could stop it"
                         : "deadlock: every wave waits at a barrier"};
  }

  Dispatch &dispatch;
  Launch &launch;
  const Kernel &kernel;
  u64 (&counts)[UNITS];
  const u64 budget = setting("PTXC_SIM_STEPS", DEFAULT_STEP_BUDGET);
  const u64 startTime = launch.time;
  std::deque<Workgroup> &groups = dispatch.device.groups;
  std::vector<Wave *> waves;
  u64 address = 0;  // of the instruction that ran last
};

}  // namespace

void run(Dispatch &dispatch, u64 (&counts)[UNITS]) {
  const DefaultFloats floats;
  Scheduler scheduler(dispatch, counts);
  try {
    scheduler.run();
  } catch (Fault &fault) {
    fault.what = scheduler.where() + ": " + fault.what;
    dispatch.device.hostcalls.reset(),
        dispatch.device.heap.reset();  // waves died holding their parts
    throw;
  }
}

}  // namespace sim
