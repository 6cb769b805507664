// HIP's copies and fills, in one, two and three dimensions.
#include "hip/runtime.h"

namespace sim {
namespace {

// Rows of bytes in slices.
struct Box {
  u8 *start;
  size_t pitch, slicePitch = 0;

  Box(const void *start, size_t pitch) : start((u8 *)start), pitch(pitch) {}
  Box(const hipPitchedPtr &p, hipPos at)
      : start((u8 *)p.ptr), pitch(p.pitch), slicePitch(p.pitch * p.ysize) {
    start += at.x + at.y * pitch + at.z * slicePitch;
  }
  u8 *row(size_t y, size_t z) const { return start + y * pitch + z * slicePitch; }

  // A pointer that HIP does not know is taken for the host's, unless it has to be the device's.
  void check(hipExtent extent, bool onDevice) const {
    require(start);
    require(extent.width <= pitch, hipErrorInvalidPitchValue);
    Memory &memory = runtime().memory;
    const Region *region = memory.find(u64(start));
    const u64 span = row(extent.height - 1, extent.depth - 1) - start + extent.width;
    require(region ? region->kind == Region::Registered || memory.covers(u64(start), span)
                   : !onDevice);
  }
};

bool isEmpty(hipExtent extent) { return !extent.width || !extent.height || !extent.depth; }

Work copy(Box to, Box from, hipExtent extent, hipMemcpyKind kind) {
  require(unsigned(kind) <= hipMemcpyDefault || kind == hipMemcpyDeviceToDeviceNoCU,
          hipErrorInvalidMemcpyDirection);
  if (isEmpty(extent)) return {hipGraphNodeTypeMemcpy};
  auto check = [=] {
    to.check(extent, kind == hipMemcpyHostToDevice || kind == hipMemcpyDeviceToDevice);
    from.check(extent, kind == hipMemcpyDeviceToHost || kind == hipMemcpyDeviceToDevice);
  };
  check();
  return {hipGraphNodeTypeMemcpy, [=] {
            check();  // a graph may outlive the memory
            for (size_t z = 0; z < extent.depth; z++)
              for (size_t y = 0; y < extent.height; y++)
                memmove(to.row(y, z), from.row(y, z), extent.width);
          }};
}

Work fill(Box to, hipExtent extent, u32 value, unsigned size) {
  require(size == 1 || size == 2 || size == 4);
  if (isEmpty(extent)) return {hipGraphNodeTypeMemset};
  to.check(extent, true);
  return {hipGraphNodeTypeMemset, [=] {
            to.check(extent, true);
            for (size_t z = 0; z < extent.depth; z++)
              for (size_t y = 0; y < extent.height; y++)
                if (size == 1) memset(to.row(y, z), value, extent.width);
                else
                  for (size_t x = 0; x < extent.width; x += size)
                    memcpy(to.row(y, z) + x, &value, size);
          }};
}

// After an asynchronous call on the null stream, what makes it the waiting one.
hipError_t wait(hipError_t submitted) {
  return submitted != hipSuccess ? submitted : hipStreamSynchronize(nullptr);
}

hipError_t fillLine(void *to, u32 value, unsigned size, size_t count, hipStream_t stream) {
  return api([&] { submit(stream, fillWork({to, size, 1, 0, value, count})); });
}

}  // namespace

Work copyWork(void *to, const void *from, size_t size, hipMemcpyKind kind) {
  return copy({to, size}, {from, size}, {size, 1, 1}, kind);
}

Work fillWork(const hipMemsetParams &p) {
  const size_t width = p.width * p.elementSize;
  return fill({p.dst, p.height > 1 ? p.pitch : width}, {width, p.height, 1}, p.value,
              p.elementSize);
}

}  // namespace sim

using namespace sim;

hipError_t hipMemcpyAsync(void *to, const void *from, size_t size, hipMemcpyKind kind,
                          hipStream_t stream) {
  return api([&] { submit(stream, copyWork(to, from, size, kind)); });
}
hipError_t hipMemcpy2DAsync(void *to, size_t toPitch, const void *from, size_t fromPitch,
                            size_t width, size_t height, hipMemcpyKind kind, hipStream_t stream) {
  return api(
      [&] { submit(stream, copy({to, toPitch}, {from, fromPitch}, {width, height, 1}, kind)); });
}
hipError_t hipMemcpy3DAsync(const hipMemcpy3DParms *p, hipStream_t stream) {
  return api([&] {
    require(p);
    require(!p->srcArray && !p->dstArray, hipErrorNotSupported);
    submit(stream, copy({p->dstPtr, p->dstPos}, {p->srcPtr, p->srcPos}, p->extent, p->kind));
  });
}
hipError_t hipMemcpyPeerAsync(void *to, int toDevice, const void *from, int fromDevice, size_t size,
                              hipStream_t stream) {
  return api([&] {
    deviceAt(toDevice), deviceAt(fromDevice),
        submit(stream, copyWork(to, from, size, hipMemcpyDeviceToDevice));
  });
}

hipError_t hipMemcpy(void *to, const void *from, size_t size, hipMemcpyKind kind) {
  return wait(hipMemcpyAsync(to, from, size, kind, nullptr));
}
hipError_t hipMemcpyHtoD(hipDeviceptr_t to, const void *from, size_t size) {
  return hipMemcpy(to, from, size, hipMemcpyHostToDevice);
}
hipError_t hipMemcpyDtoH(void *to, hipDeviceptr_t from, size_t size) {
  return hipMemcpy(to, from, size, hipMemcpyDeviceToHost);
}
hipError_t hipMemcpyDtoD(hipDeviceptr_t to, hipDeviceptr_t from, size_t size) {
  return hipMemcpy(to, from, size, hipMemcpyDeviceToDevice);
}
hipError_t hipMemcpy2D(void *to, size_t toPitch, const void *from, size_t fromPitch, size_t width,
                       size_t height, hipMemcpyKind kind) {
  return wait(hipMemcpy2DAsync(to, toPitch, from, fromPitch, width, height, kind, nullptr));
}
hipError_t hipMemcpy3D(const hipMemcpy3DParms *p) { return wait(hipMemcpy3DAsync(p, nullptr)); }
hipError_t hipMemcpyPeer(void *to, int toDevice, const void *from, int fromDevice, size_t size) {
  return wait(hipMemcpyPeerAsync(to, toDevice, from, fromDevice, size, nullptr));
}

hipError_t hipMemsetAsync(void *to, int value, size_t size, hipStream_t stream) {
  return fillLine(to, value, 1, size, stream);
}
hipError_t hipMemsetD8Async(hipDeviceptr_t to, unsigned char value, size_t count,
                            hipStream_t stream) {
  return fillLine(to, value, 1, count, stream);
}
hipError_t hipMemsetD16Async(hipDeviceptr_t to, unsigned short value, size_t count,
                             hipStream_t stream) {
  return fillLine(to, value, 2, count, stream);
}
hipError_t hipMemsetD32Async(hipDeviceptr_t to, int value, size_t count, hipStream_t stream) {
  return fillLine(to, value, 4, count, stream);
}
hipError_t hipMemset2DAsync(void *to, size_t pitch, int value, size_t width, size_t height,
                            hipStream_t stream) {
  return api([&] {
    require(width <= pitch), submit(stream, fill({to, pitch}, {width, height, 1}, value, 1));
  });
}
hipError_t hipMemset3DAsync(hipPitchedPtr to, int value, hipExtent extent, hipStream_t stream) {
  return api([&] { submit(stream, fill({to, hipPos{}}, extent, value, 1)); });
}

hipError_t hipMemset(void *to, int value, size_t size) {
  return fillLine(to, value, 1, size, nullptr);
}
hipError_t hipMemsetD8(hipDeviceptr_t to, unsigned char value, size_t count) {
  return fillLine(to, value, 1, count, nullptr);
}
hipError_t hipMemsetD16(hipDeviceptr_t to, unsigned short value, size_t count) {
  return fillLine(to, value, 2, count, nullptr);
}
hipError_t hipMemsetD32(hipDeviceptr_t to, int value, size_t count) {
  return fillLine(to, value, 4, count, nullptr);
}
hipError_t hipMemset2D(void *to, size_t pitch, int value, size_t width, size_t height) {
  return hipMemset2DAsync(to, pitch, value, width, height, nullptr);
}
hipError_t hipMemset3D(hipPitchedPtr to, int value, hipExtent extent) {
  return hipMemset3DAsync(to, value, extent, nullptr);
}
