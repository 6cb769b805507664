// What ROCm 7 adds to the interface in ROCm 6.3's headers, which this library is compiled against.
#pragma once

#include <hsa/hsa_ext_amd.h>

namespace sim {

inline constexpr uint32_t AGENT_INFO_SCRATCH_LIMIT_MAX = 0xa116,
                          AGENT_INFO_SCRATCH_LIMIT_CURRENT = 0xa117, ADDRESS_NO_REGISTER = 1,
                          STATUS_ERROR_NOT_SUPPORTED = 47;
inline constexpr auto POINTER_TYPE_VMEM = hsa_amd_pointer_type_t(6);

}  // namespace sim

extern "C" hsa_status_t hsa_amd_memory_get_preferred_copy_engine(hsa_agent_t to, hsa_agent_t from,
                                                                 uint32_t *engines);
