// Managed memory: the program's own pages, once they are given attributes. Nothing migrates.
#include <algorithm>

#include "hsa/engine.h"
#include "hsa/pages.h"

using namespace sim;

namespace {

// An attribute of some pages. Access is kept under the agent's handle, which is no attribute's
// number.
struct Advice {
  u64 start, end, key, value;
};

std::vector<Advice> history;  // the latest last

Advice pagesOf(const void *pointer, u64 size) {
  return {u64(pointer) & -PAGE, roundUp(u64(pointer) + size, PAGE), 0, 0};
}

void advise(Advice pages, u64 key, u64 value) {
  std::erase_if(history, [&](const Advice &old) {
    return old.key == key && old.start >= pages.start && old.end <= pages.end;
  });
  history.push_back({pages.start, pages.end, key, value});
}

// The value that all these pages have, or `mixed`.
u64 common(Advice pages, u64 key, u64 unset, u64 mixed) {
  u64 result = unset;
  for (u64 at = pages.start, next; at < pages.end; at = next) {
    u64 value = unset;
    next = pages.end;
    for (const Advice &advice : history) {
      if (advice.key != key || advice.end <= at) continue;
      if (advice.start <= at) value = advice.value;
      next = std::min(next, advice.start <= at ? advice.end : advice.start);
    }
    if (at != pages.start && value != result) return mixed;
    result = value;
  }
  return result;
}

void grant(u64 base, u64 size, u64 bit, bool allowed) {
  std::vector<Region> &loans = runtime().memory.loans;
  bool held = false;
  for (Region &loan : loans) {
    if (loan.kind != Region::Managed) continue;
    held |= loan.holds(base, size);
    if (allowed && loan.holds(base, size)) loan.writers = loan.readers |= bit;
    if (!allowed && loan.base >= base && loan.base + loan.size <= base + size)
      loan.writers = loan.readers &= ~bit;
  }
  if (held || !allowed) return;
  // What lay here before has been unmapped, or is part of this.
  std::erase_if(loans, [&](const Region &loan) {
    return loan.kind == Region::Managed && loan.base >= base &&
           loan.base + loan.size <= base + size;
  });
  loans.insert(loans.begin(), {base, size, Region::Managed, 0, bit, bit});
}

void requirePages(const void *pointer, u64 size) {
  require(runtime().features.hmm && size && isMapped(u64(pointer), size), HSA_STATUS_ERROR);
}

}  // namespace

void sim::forgetManaged(u64 base, u64 size) {
  std::erase_if(history, [&](const Advice &advice) { return advice.start - base < size; });
  std::erase_if(runtime().memory.loans, [&](const Region &loan) {
    return loan.kind == Region::Managed && loan.base - base < size;
  });
}

hsa_status_t hsa_amd_svm_attributes_set(void *pointer, size_t size,
                                        hsa_amd_svm_attribute_pair_t *pairs, size_t count) {
  return api([&] {
    requirePages(pointer, size), require(pairs || !count);
    for (const auto &[attribute, value] : std::span(pairs, count)) {
      require(attribute != HSA_AMD_SVM_ATTRIB_ACCESS_QUERY &&
              attribute != HSA_AMD_SVM_ATTRIB_PREFETCH_LOCATION);
      if (attribute < HSA_AMD_SVM_ATTRIB_AGENT_ACCESSIBLE) {
        advise(pagesOf(pointer, size), attribute, value);
        continue;
      }
      grant(u64(pointer), size, agentOf({value}).bit(),
            attribute != HSA_AMD_SVM_ATTRIB_AGENT_NO_ACCESS);
      advise(pagesOf(pointer, size), value, attribute);
    }
  });
}

hsa_status_t hsa_amd_svm_attributes_get(void *pointer, size_t size,
                                        hsa_amd_svm_attribute_pair_t *pairs, size_t count) {
  return api([&] {
    requirePages(pointer, size), require(pairs || !count);
    const Advice pages = pagesOf(pointer, size);
    for (auto &[attribute, value] : std::span(pairs, count)) {
      constexpr u64 NONE = HSA_AMD_SVM_ATTRIB_AGENT_NO_ACCESS;
      if (attribute == HSA_AMD_SVM_ATTRIB_ACCESS_QUERY)
        attribute = common(pages, value, NONE, NONE);
      else if (attribute == HSA_AMD_SVM_ATTRIB_GLOBAL_FLAG)
        value = common(pages, attribute, HSA_AMD_SVM_GLOBAL_FLAG_FINE_GRAINED,
                       HSA_AMD_SVM_GLOBAL_FLAG_INDETERMINATE);
      else value = common(pages, attribute, 0, 0);
    }
  });
}

hsa_status_t hsa_amd_svm_prefetch_async(void *pointer, size_t size, hsa_agent_t agent,
                                        uint32_t count, const hsa_signal_t *dependencies,
                                        hsa_signal_t completion) {
  return api([&] {
    requirePages(pointer, size), agentOf(agent);
    advise(pagesOf(pointer, size), HSA_AMD_SVM_ATTRIB_PREFETCH_LOCATION, agent.handle);
    if (completion.handle) signalAfter(count, dependencies, completion);
  });
}
