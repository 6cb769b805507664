#include "machine/races.h"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <utility>

namespace sim {
namespace {

constexpr u64 MOST_SHOWN = 20;  // for one kernel, whose unrolled loops may repeat one race

std::atomic<bool> hasRaces;

void join(auto &clock, const auto &other) {
  for (size_t i = 0; i < clock.size(); i++) clock[i] = std::max(clock[i], other[i]);
}

// glibc lets a handler exit again, and still runs the handlers that are left.
void failTheProgram(int status, void *process) {
  if (status || getpid() != i64(process)) return;
  fprintf(stderr, "simulator: races were found, so the exit status is 1\n");
  exit(1);
}

// Each pair of places is shown once.
void show(const std::string &kernel, const std::set<std::string> &places, const std::string &text) {
  static auto &shown = *new std::map<std::string, std::set<std::set<std::string>>>;
  if (!hasRaces.exchange(true)) on_exit(failTheProgram, (void *)i64(getpid()));
  auto &own = shown[kernel];
  if (own.size() > MOST_SHOWN || !own.insert(places).second) return;
  if (own.size() <= MOST_SHOWN) fputs(text.c_str(), stderr);
  else fprintf(stderr, "simulator: kernel %s has more races\n", demangled(kernel).c_str());
}

}  // namespace

void RaceWatch::attach(Group &group, const Kernel &kernel, const std::array<u32, 3> &id) {
  static const bool isWanted = setting("PTXC_SIM_RACES", 0);
  if (!isWanted) return;
  if (!group.races) group.races = std::make_shared<RaceWatch>();
  RaceWatch &watch = *group.races;
  watch.kernel = &kernel, watch.id = id, watch.phase = group.phase, watch.era++;
  watch.clocks = {};
  for (size_t wave = 0; wave < watch.clocks.size(); wave++) watch.clocks[wave][wave] = 1;
  watch.released.clear(), watch.reported.clear();
  watch.words.resize(std::max(watch.words.size(), group.lds.size() / 4));
}

void RaceWatch::noticeBarrier(const Group &group) {
  if (group.phase != phase) phase = group.phase, era++, released.clear();
}

void RaceWatch::transfer(const Wave &wave, bool write, u64 lanes, u8 *const *at, u32 bytes) {
  noticeBarrier(*wave.group);
  const LineTable::Role role = kernel->module->roleAt(wave.lastAddress);
  if (role == LineTable::Unplaced && !write) return;  // its result may well be thrown away
  const std::vector<u8> &lds = wave.group->lds;
  const u8 *previous = nullptr;
  forEachLane(lanes, [&](unsigned lane) {
    const u8 *const start = at[lane];
    if (std::exchange(previous, start) == start) return;
    // In code without marks, only an atomic shows that an address is used to synchronise.
    const bool synchronises = role == LineTable::Synchronising ||
                              (role == LineTable::Unknown && released.contains(u64(start) & -4));
    if (synchronises && !write) acquire(wave, start, bytes);
    if (const u64 offset = start - lds.data(); offset < lds.size())
      for (u64 word = offset & -4; word < offset + bytes; word += 4) {
        const u64 from = std::max(word, offset), to = std::min(word + 4, offset + bytes);
        touch(wave, word, lowBits(8 * (to - from)) << 8 * (from - word), write, synchronises);
      }
    if (synchronises && write) release(wave, start, bytes);
  });
}

// A narrow atomic is made of one on its whole word, so only the bytes that change count.
void RaceWatch::atomic(const Wave &wave, const u8 *at, u32 bytes, u64 changedBits) {
  noticeBarrier(*wave.group);
  acquire(wave, at, bytes);
  if (const u64 offset = at - wave.group->lds.data(); offset < wave.group->lds.size())
    for (u32 word = 0; word < bytes; word += 4) {
      u32 bits = 0;
      for (u32 byte = 0; byte < 4; byte++)
        if (field(changedBits, 8 * (word + byte), 8)) bits |= 0xffu << 8 * byte;
      if (bits) touch(wave, offset + word, bits, true, true);
    }
  release(wave, at, bytes);
}

void RaceWatch::acquire(const Wave &wave, const u8 *at, u32 bytes) {
  for (u64 word = u64(at) & -4; word < u64(at) + bytes; word += 4)
    if (const auto left = released.find(word); left != released.end())
      join(clocks[wave.index], left->second);
}

void RaceWatch::release(const Wave &wave, const u8 *at, u32 bytes) {
  Clock &clock = clocks[wave.index];
  for (u64 word = u64(at) & -4; word < u64(at) + bytes; word += 4) join(released[word], clock);
  clock[wave.index]++;
}

void RaceWatch::touch(const Wave &wave, u64 address, u32 bits, bool writes, bool synchronises) {
  Word &word = words[address / 4];
  if (std::exchange(word.era, era) != era) word.accesses.clear();
  const u8 self = wave.index;
  const u32 value = load<u32>(wave.group->lds.data() + address);
  const Access now = {wave.lastAddress, clocks[self][self], value, bits, self,
                      writes,           synchronises};
  for (const Access &earlier : word.accesses)
    if (races(word, earlier, now))
      report(address + std::countr_zero(earlier.bits & bits) / 8, earlier, now);
  // Whatever would race with one of these also races with the new access.
  std::erase_if(word.accesses, [&](const Access &earlier) {
    return precedes(earlier, now) && !(earlier.bits & ~bits) && writes >= earlier.writes &&
           synchronises <= earlier.synchronises;
  });
  word.accesses.push_back(now);
}

bool RaceWatch::precedes(const Access &earlier, const Access &now) const {
  return earlier.time <= clocks[now.wave][earlier.wave];
}

// Several waves may each store the same value and then read it: every order gives the same result.
bool RaceWatch::races(const Word &word, const Access &earlier, const Access &now) const {
  const u32 bits = earlier.bits & now.bits;
  if (!bits || !(earlier.writes || now.writes) || (earlier.synchronises && now.synchronises) ||
      precedes(earlier, now))
    return false;
  if (earlier.writes && now.writes) return (earlier.value ^ now.value) & bits;
  const Access &write = now.writes ? now : earlier;
  return std::ranges::none_of(word.accesses, [&](const Access &twin) {
    const bool isSame = twin.writes && !(bits & ~twin.bits) && !((twin.value ^ write.value) & bits);
    return isSame && precedes(twin, now) != now.writes;
  });
}

void RaceWatch::report(u64 address, const Access &earlier, const Access &now) {
  if (!reported.emplace(earlier.instruction, now.instruction).second) return;
  std::string text = "simulator: race in kernel " + demangled(kernel->name) + ", block (" +
                     std::to_string(id[0]) + "," + std::to_string(id[1]) + "," +
                     std::to_string(id[2]) + "): no barrier is between these accesses to shared " +
                     "address " + hex(address) + "\n";
  std::set<std::string> places;
  for (const Access &access : {earlier, now}) {
    const std::string line = kernel->module->lineAt(access.instruction, kernel->name);
    const std::string code = kernel->module->describe(access.instruction, kernel->lanes);
    places.insert(line.empty() ? code : line);
    text += "  wave " + std::to_string(access.wave) + (access.writes ? " writes" : " reads") +
            (line.empty() ? "" : ", " + line + ",") + " at " + code + "\n";
  }
  show(kernel->name, places, text);
}

}  // namespace sim

extern "C" int ptxcSimHasRaces() { return sim::hasRaces; }
