// HIP's launch calls, and what they check.
#include <algorithm>

#include "hip/runtime.h"

namespace sim {
namespace {

void checkLimits(const Request &request) {
  const Kernel &kernel = *request.kernel;
  auto limit = [&](bool holds, const std::string &why, hipError_t error = hipErrorInvalidValue) {
    if (!holds)
      (void)report({Fault::Limit, "cannot launch kernel " + kernel.name + ": " + why}), throw error;
  };
  const Extent &block = request.block, &grid = request.grid;
  for (unsigned axis = 0; axis < 3; axis++) {
    limit(grid[axis] && block[axis], "the grid or the block is empty");
    limit(block[axis] <= 1024, "the block has more than 1024 threads");
    limit(u64(grid[axis]) * block[axis] <= UINT32_MAX, "the grid is 2^32 threads or more across",
          hipErrorInvalidConfiguration);
    limit(axis == 0 || grid[axis] <= 65536, "the grid is more than 65536 blocks high or deep",
          hipErrorInvalidConfiguration);
    limit(!kernel.requiredBlock[axis] || block[axis] == kernel.requiredBlock[axis],
          "the block is not of the required shape");
  }
  limit(volume(block) <= 1024, "the block has more than 1024 threads");
  limit(volume(block) <= kernel.maxThreads,
        "the block has more than its " + std::to_string(kernel.maxThreads) + " threads",
        hipErrorLaunchFailure);
  const u32 lds = kernel.module->target.ldsBytes;
  limit(u64(kernel.descriptor.groupSegmentSize) + request.dynamicLds <= lds,
        "it needs more than " + std::to_string(lds) + " bytes of LDS");
  limit(kernel.descriptor.privateSegmentSize <= MAX_SCRATCH_BYTES,
        "it needs more scratch than a lane can have");
  const u32 groups = occupancy(kernel, volume(block), request.dynamicLds);
  limit(groups, "the block needs more registers than a compute unit has",
        hipErrorLaunchOutOfResources);
  limit(!request.cooperative || volume(grid) <= groups * COMPUTE_UNITS,
        "its blocks cannot all be resident", hipErrorCooperativeLaunchTooLarge);
}

std::vector<u8> layOutArguments(const Kernel &kernel, void **parameters, void **extra) {
  std::vector<u8> bytes(kernel.explicitSize);
  require(!(parameters && extra));
  if (extra) {
    require(extra[0] == HIP_LAUNCH_PARAM_BUFFER_POINTER &&
            extra[2] == HIP_LAUNCH_PARAM_BUFFER_SIZE && extra[4] == HIP_LAUNCH_PARAM_END &&
            extra[3]);
    require(*static_cast<size_t *>(extra[3]) >= bytes.size() && (extra[1] || bytes.empty()));
    std::copy_n(static_cast<u8 *>(extra[1]), bytes.size(), bytes.begin());
    return bytes;
  }
  for (const Kernel::Argument &argument : kernel.arguments) {
    if (argument.isHidden()) continue;
    require(parameters && *parameters);
    std::copy_n(static_cast<u8 *>(*parameters++), argument.size, bytes.begin() + argument.offset);
  }
  return bytes;
}

void launch(hipStream_t stream, Work work) {
  require(work.launch.kernel->module->device == streamOf(stream).device, hipErrorInvalidDevice);
  submit(stream, std::move(work));
}

}  // namespace

Work kernelWork(hipFunction_t function, Extent grid, Extent block, u32 dynamicLds,
                void **parameters, void **extra, bool cooperative) {
  Request request{runtime().functions.share(function), grid, block, dynamicLds, cooperative};
  checkLimits(request);
  request.arguments = layOutArguments(*request.kernel, parameters, extra);
  return {.type = hipGraphNodeTypeKernel, .launch = std::move(request)};
}

}  // namespace sim

using namespace sim;

hipError_t hipModuleLaunchKernel(hipFunction_t function, unsigned gridX, unsigned gridY,
                                 unsigned gridZ, unsigned blockX, unsigned blockY, unsigned blockZ,
                                 unsigned lds, hipStream_t stream, void **parameters,
                                 void **extra) {
  return api([&] {
    launch(stream, kernelWork(function, {gridX, gridY, gridZ}, {blockX, blockY, blockZ}, lds,
                              parameters, extra, false));
  });
}

hipError_t hipModuleLaunchCooperativeKernel(hipFunction_t function, unsigned gridX, unsigned gridY,
                                            unsigned gridZ, unsigned blockX, unsigned blockY,
                                            unsigned blockZ, unsigned lds, hipStream_t stream,
                                            void **parameters) {
  return api([&] {
    launch(stream, kernelWork(function, {gridX, gridY, gridZ}, {blockX, blockY, blockZ}, lds,
                              parameters, nullptr, true));
  });
}
