#include "hsa/pages.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

namespace sim {

u8 *mapAligned(u64 size, u64 alignment, int protection, u64 hint) {
  constexpr int FLAGS = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
  require(!((size | alignment) >> 47), HSA_STATUS_ERROR_OUT_OF_RESOURCES);
  const u64 slack = alignment - PAGE;
  if (hint && hint % alignment == 0)
    if (void *at = mmap((void *)hint, size, protection, FLAGS | MAP_FIXED_NOREPLACE, -1, 0);
        at != MAP_FAILED)
      return static_cast<u8 *>(at);
  u8 *start = static_cast<u8 *>(mmap(nullptr, size + slack, protection, FLAGS, -1, 0));
  require(start != MAP_FAILED, HSA_STATUS_ERROR_OUT_OF_RESOURCES);
  const u64 before = roundUp(u64(start), alignment) - u64(start);
  if (before) munmap(start, before);
  if (before != slack) munmap(start + before + size, slack - before);
  return start + before;
}

u8 *mapPages(u64 size) {
  return mapAligned(roundUp(size, PAGE) + PAGE, alignmentFor(size), PROT_READ | PROT_WRITE);
}

void unmapPages(u64 base, u64 size) { munmap((void *)base, roundUp(size, PAGE) + PAGE); }

bool isMapped(u64 base, u64 size) {
  return msync((void *)(base & -PAGE), size + base % PAGE, MS_ASYNC) == 0;
}

Charge::Charge(const Pool &pool, u64 size) : agent(*pool.agent), bytes(roundUp(size, PAGE)) {
  require(pool.segment == HSA_AMD_SEGMENT_GLOBAL && size <= pool.size,
          HSA_STATUS_ERROR_INVALID_ALLOCATION);
  require(bytes <= pool.size - agent.usedBytes, HSA_STATUS_ERROR_OUT_OF_RESOURCES);
  agent.usedBytes += bytes;
}

SharedFile::SharedFile(int descriptor) : descriptor(descriptor) {
  struct stat facts;
  require(fstat(descriptor, &facts) == 0);
  size = facts.st_size, inode = facts.st_ino;
}

SharedFile::~SharedFile() { close(descriptor); }

std::unique_ptr<SharedFile> SharedFile::create(u64 size) {
  const int descriptor = memfd_create("simulated GPU", MFD_CLOEXEC);
  require(descriptor >= 0, HSA_STATUS_ERROR_OUT_OF_RESOURCES);
  auto file = std::make_unique<SharedFile>(descriptor);
  require(ftruncate(descriptor, file->size = size) == 0, HSA_STATUS_ERROR_OUT_OF_RESOURCES);
  return file;
}

void SharedFile::mapAt(u64 address, u64 bytes, u64 offset) const {
  require(offset <= size && bytes <= size - offset);
  require(mmap((void *)address, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, descriptor,
               offset) != MAP_FAILED,
          HSA_STATUS_ERROR_OUT_OF_RESOURCES);
}

int SharedFile::duplicate() const {
  const int copy = fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
  require(copy >= 0, HSA_STATUS_ERROR_OUT_OF_RESOURCES);
  return copy;
}

}  // namespace sim
