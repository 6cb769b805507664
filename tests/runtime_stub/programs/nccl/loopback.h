/* Keeps the ranks' traffic on this machine, and small. */
#pragma once
#include <cuda_runtime.h>
#include <nccl.h>

#include "check.h"

static inline void stay_on_loopback(void) {
    setenv("NCCL_SOCKET_IFNAME", "=lo", 1);
    setenv("NCCL_IB_DISABLE", "1", 1);
    setenv("NCCL_RAS_ENABLE", "0", 1);
    setenv("NCCL_NET_PLUGIN", "none", 1);
    setenv("NCCL_MAX_NCHANNELS", "1", 1);
    setenv("NCCL_BUFFSIZE", "65536", 1);
    unsetenv("NCCL_COMM_ID");
}
