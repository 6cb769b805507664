// Start-up, and the reporting of errors.
#include "hip/runtime.h"

#include <pthread.h>

namespace sim {

Runtime::Runtime() {
  for (const Target *target : chosenTargets()) devices.emplace_back().target = target;
  pthread_atfork([] { runtime().lock.lock(); }, [] { runtime().lock.unlock(); },
                 [] { new (&runtime().lock) std::recursive_mutex; });
}

// Never destroyed: programs call HIP while they exit.
Runtime &runtime() {
  static Runtime &instance = *new Runtime;
  return instance;
}

Device &deviceAt(int index) {
  require(index >= 0 && size_t(index) < runtime().devices.size(), hipErrorInvalidDevice);
  return runtime().devices[index];
}

hipError_t report(const Fault &fault) {
  const bool refusal = fault.kind == Fault::Image || fault.kind == Fault::WrongTarget;
  runtime().lastFault = (refusal ? "cannot load the code object: " : "") + fault.what;
  fprintf(stderr, "simulator: %s\n", runtime().lastFault.c_str());
  switch (fault.kind) {
    case Fault::Address: return hipErrorIllegalAddress;
    case Fault::Timeout: return hipErrorLaunchTimeOut;
    case Fault::Image: return hipErrorInvalidImage;
    case Fault::WrongTarget: return hipErrorNoBinaryForGpu;
    case Fault::Limit: return hipErrorInvalidValue;
    default: return hipErrorLaunchFailure;
  }
}

void synchronise(int device) {
  const hipError_t failure = std::exchange(deviceAt(device).failure, hipSuccess);
  require(failure == hipSuccess, failure);
}

}  // namespace sim

using namespace sim;

// The last message that the simulator printed. Not a HIP call: tests use it.
extern "C" const char *ptxcSimLastFault() { return runtime().lastFault.c_str(); }

hipError_t hipGetLastError() { return std::exchange(lastError, hipSuccess); }
hipError_t hipPeekAtLastError() { return lastError; }

const char *hipGetErrorName(hipError_t error) {
#define NAME(code) \
  case code: return #code
  switch (error) {
    NAME(hipSuccess);
    NAME(hipErrorInvalidValue);
    NAME(hipErrorOutOfMemory);
    NAME(hipErrorInvalidConfiguration);
    NAME(hipErrorInvalidPitchValue);
    NAME(hipErrorInvalidMemcpyDirection);
    NAME(hipErrorNoDevice);
    NAME(hipErrorInvalidDevice);
    NAME(hipErrorInvalidImage);
    NAME(hipErrorNoBinaryForGpu);
    NAME(hipErrorUnsupportedLimit);
    NAME(hipErrorFileNotFound);
    NAME(hipErrorInvalidHandle);
    NAME(hipErrorIllegalState);
    NAME(hipErrorNotFound);
    NAME(hipErrorIllegalAddress);
    NAME(hipErrorLaunchTimeOut);
    NAME(hipErrorPeerAccessAlreadyEnabled);
    NAME(hipErrorPeerAccessNotEnabled);
    NAME(hipErrorHostMemoryAlreadyRegistered);
    NAME(hipErrorHostMemoryNotRegistered);
    NAME(hipErrorLaunchFailure);
    NAME(hipErrorCooperativeLaunchTooLarge);
    NAME(hipErrorNotSupported);
    NAME(hipErrorStreamCaptureUnsupported);
    NAME(hipErrorStreamCaptureInvalidated);
    NAME(hipErrorStreamCaptureMerge);
    NAME(hipErrorStreamCaptureUnmatched);
    NAME(hipErrorStreamCaptureUnjoined);
    NAME(hipErrorCapturedEvent);
    NAME(hipErrorGraphExecUpdateFailure);
    default: return "hipErrorUnknown";
  }
#undef NAME
}

const char *hipGetErrorString(hipError_t error) { return hipGetErrorName(error); }
