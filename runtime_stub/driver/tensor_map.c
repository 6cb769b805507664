/* Tensor maps, in the layout of docs/formats.md. The checks are those that an H200's driver makes.
 */
#include <stddef.h>
#include <string.h>

#include "driver/driver.h"

enum { MOST_RANK = 5, MOST_BOX = 256, MOST_STEP = 8, MOST_BOX_BYTES = 228 * 1024 };

struct layout {
    uint64_t address, unused, strides[MOST_RANK];
    uint32_t sizes[MOST_RANK];
    uint8_t box[MOST_RANK], steps[MOST_RANK];
    uint8_t rank, type, interleave, swizzle, fill, zeros[37];
};
_Static_assert(sizeof(struct layout) == 8 * CU_TENSOR_MAP_NUM_QWORDS, "a map has 128 bytes");

/* Each type's size, and its number in PTX. */
static const struct {
    uint8_t size, number;
} TYPES[] = {
    [CU_TENSOR_MAP_DATA_TYPE_UINT8] = {1, 0},         [CU_TENSOR_MAP_DATA_TYPE_UINT16] = {2, 1},
    [CU_TENSOR_MAP_DATA_TYPE_UINT32] = {4, 2},        [CU_TENSOR_MAP_DATA_TYPE_INT32] = {4, 3},
    [CU_TENSOR_MAP_DATA_TYPE_UINT64] = {8, 4},        [CU_TENSOR_MAP_DATA_TYPE_INT64] = {8, 5},
    [CU_TENSOR_MAP_DATA_TYPE_FLOAT16] = {2, 6},       [CU_TENSOR_MAP_DATA_TYPE_FLOAT32] = {4, 7},
    [CU_TENSOR_MAP_DATA_TYPE_FLOAT32_FTZ] = {4, 8},   [CU_TENSOR_MAP_DATA_TYPE_FLOAT64] = {8, 9},
    [CU_TENSOR_MAP_DATA_TYPE_BFLOAT16] = {2, 10},     [CU_TENSOR_MAP_DATA_TYPE_TFLOAT32] = {4, 11},
    [CU_TENSOR_MAP_DATA_TYPE_TFLOAT32_FTZ] = {4, 12},
};

static bool between(int64_t value, int64_t least, int64_t most) {
    return value >= least && value <= most;
}

/* Of an address or a stride, which has that many bits. */
static bool fits_field(uint64_t distance, int bits, int interleave) {
    return !(distance >> bits) &&
           distance % (interleave == CU_TENSOR_MAP_INTERLEAVE_32B ? 32 : 16) == 0;
}

CUresult cuTensorMapEncodeTiled(CUtensorMap *map, int type, uint32_t rank, void *address,
                                const uint64_t *sizes, const uint64_t *strides, const uint32_t *box,
                                const uint32_t *steps, int interleave, int swizzle, int promotion,
                                int fill) {
    TRY(in_context());
    bool valid = map && sizes && strides && box && steps && between(type, 0, LENGTH(TYPES) - 1) &&
                 between(rank, interleave ? 3 : 1, MOST_RANK) &&
                 between(interleave, 0, CU_TENSOR_MAP_INTERLEAVE_32B) &&
                 between(swizzle, 0, CU_TENSOR_MAP_SWIZZLE_128B) &&
                 between(promotion, 0, CU_TENSOR_MAP_L2_PROMOTION_L2_256B) &&
                 between(fill, 0, type >= CU_TENSOR_MAP_DATA_TYPE_FLOAT16) &&
                 fits_field((uintptr_t)address, 57, interleave);
    if (!valid) return CUDA_ERROR_INVALID_VALUE;

    struct layout made = {.address = (uintptr_t)address,
                          .rank = rank - 1,
                          .type = TYPES[type].number,
                          .interleave = interleave,
                          .swizzle = swizzle,
                          .fill = fill};
    uint64_t bytes = TYPES[type].size, row = bytes * box[0];
    for (uint32_t i = 0; i < rank; i++) {
        if (!between(sizes[i], 1, 1ll << 32) || !between(box[i], 1, MOST_BOX) ||
            !between(steps[i], 1, MOST_STEP) || (i && !fits_field(strides[i - 1], 40, interleave)))
            return CUDA_ERROR_INVALID_VALUE;
        if (i) made.strides[i - 1] = strides[i - 1];
        made.sizes[i] = sizes[i] - 1;
        made.box[i] = box[i] - 1;
        made.steps[i] = steps[i] - 1;
        bytes *= box[i] / steps[i];
    }
    if (row % 16 || bytes > MOST_BOX_BYTES || (swizzle && !interleave && row > 16u << swizzle))
        return CUDA_ERROR_INVALID_VALUE;
    memcpy(map, &made, sizeof made);
    return CUDA_SUCCESS;
}

CUresult cuTensorMapReplaceAddress(CUtensorMap *map, void *address) {
    TRY(in_context());
    if (!map || !address || !fits_field((uintptr_t)address, 57, 0)) return CUDA_ERROR_INVALID_VALUE;
    memcpy((char *)map + offsetof(struct layout, address), &address, sizeof address);
    return CUDA_SUCCESS;
}
