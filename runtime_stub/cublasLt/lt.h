/* cuBLASLt, on hipBLASLt where that has the product, and else on hipBLAS.
 *
 * Programs pass a cuBLAS handle for one of this library, so nothing is read through a handle. They
 * also keep descriptors in their own memory, and copy them, so those hold plain values. */
#pragma once
#include "algebra/algebra.h"

struct layout {
    uint64_t rows, columns;
    int64_t ld, stride, plane;
    int32_t type, order, batches, batch_mode;
};

struct matmul {
    void *bias, *aux, *a_scale, *b_scale, *c_scale, *d_scale, *largest;
    void *aux_scale, *aux_largest;
    int64_t bias_stride, aux_ld, aux_stride, alpha_vector_stride;
    int32_t compute, scale_type, pointer_mode, op_a, op_b, op_c, fill, epilogue;
    int32_t multiprocessors, aux_type, bias_type;
    int8_t fast_sums;
#if LIBRARY_MAJOR >= 12
    int32_t a_mode, b_mode, c_mode, d_mode, aux_mode, d_out_mode;
    void *d_out_scale;
#endif
#if LIBRARY_MAJOR >= 13
    void *emulation;
    int64_t alpha_stride, beta_stride;
#endif
};

struct preference {
    uint64_t workspace, implementations;
    uint32_t search, reductions, alignments[4];
    float waves;
#if LIBRARY_MAJOR != 12
    uint32_t others[5];
#endif
};

struct transform {
    int32_t scale_type, pointer_mode, op_a, op_b;
};

/* A field of a descriptor. A table of these ends with one of no size. */
struct attribute {
    int name;
    uint8_t offset, size;
};
#define ATTRIBUTE(name, kind, field) \
    {name, offsetof(struct kind, field), sizeof(((struct kind *)NULL)->field)}

cublasStatus_t get_attribute(const void *descriptor, const struct attribute *table, int name,
                             void *value, size_t size, size_t *written);
cublasStatus_t set_attribute(void *descriptor, const struct attribute *table, int name,
                             const void *value, size_t size);

/* What a call of cublasLtMatmul gives. */
struct request {
    const struct matmul *how;
    const struct layout *layouts[4]; /* of A, B, C and D */
    const void *data[4], *alpha, *beta;
};

/* The scratch memory for the product, or why it cannot be made. No address is looked at. */
cublasStatus_t check_request(struct request request, size_t *scratch);

/* fused.c. What hipBLASLt has for one device. The caller holds the device's lock. */
struct fused {
    hipblasLtHandle_t hip;
    bool was_tried, has_owner;
    CUstream owner; /* the stream whose products may use the handle's own memory */
    size_t count;
    struct plan *plans[1024];
};

extern _Atomic size_t plan_capacity;

/* False if hipBLASLt has no kernel for the product, and nothing was done. */
bool fused_product(struct fused *fused, struct product product, void *workspace, size_t size,
                   CUstream stream, cublasStatus_t *status);
