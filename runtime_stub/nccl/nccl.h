/* NCCL, on RCCL. */
#pragma once
#include "common/libcuda.h"

/* This or `enter_rccl` begins each call, and the other ends it, even if that has failed. */
ncclResult_t enter_on_device(void), leave_rccl(ncclResult_t result);

static inline ncclResult_t as_it_is(rcclResult_t result) { return result; }

ncclResult_t to_rccl_config(rcclConfig_t *converted, const ncclConfig_t *config);
