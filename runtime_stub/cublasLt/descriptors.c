/* cuBLASLt's descriptors and their attributes. */
#include <stdlib.h>
#include <string.h>

#include "cublasLt/lt.h"

static const struct attribute *find(const void *descriptor, const struct attribute *row, int name) {
    while (row->size && row->name != name) row++;
    return descriptor && row->size ? row : NULL;
}

cublasStatus_t get_attribute(const void *descriptor, const struct attribute *table, int name,
                             void *value, size_t size, size_t *written) {
    const struct attribute *row = find(descriptor, table, name);
    if (!row || (size ? !value || size != row->size : !written)) return CUBLAS_STATUS_INVALID_VALUE;
    if (size) memcpy(value, (const char *)descriptor + row->offset, size);
    if (written) *written = row->size;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t set_attribute(void *descriptor, const struct attribute *table, int name,
                             const void *value, size_t size) {
    const struct attribute *row = find(descriptor, table, name);
    if (!row || !value || size != row->size) return CUBLAS_STATUS_INVALID_VALUE;
    memcpy((char *)descriptor + row->offset, value, size);
    return CUBLAS_STATUS_SUCCESS;
}

static cublasStatus_t initialize(void *descriptor, size_t room, const void *first, size_t size) {
    if (!descriptor) return CUBLAS_STATUS_INVALID_VALUE;
    if (room < size) return CUBLAS_STATUS_ALLOC_FAILED;
    memcpy(descriptor, first, size);
    return CUBLAS_STATUS_SUCCESS;
}

/* `parameters` and `arguments` are in parentheses, and begin with a comma. The rest initializes. */
#define LIST(...) __VA_ARGS__
#define DESCRIPTOR(Name, kind, table, parameters, arguments, ...)                             \
    cublasStatus_t cublasLt##Name##Init_internal(cublasLt##Name##_t it,                       \
                                                 size_t room LIST parameters) {               \
        return initialize(it, room, &(struct kind){__VA_ARGS__}, sizeof(struct kind));        \
    }                                                                                         \
    cublasStatus_t cublasLt##Name##Create(cublasLt##Name##_t *made LIST parameters) {         \
        _Static_assert(sizeof(struct kind) <= sizeof **made, #Name);                          \
        if (!made) return CUBLAS_STATUS_INVALID_VALUE;                                        \
        if (!(*made = calloc(1, sizeof **made))) return CUBLAS_STATUS_ALLOC_FAILED;           \
        return cublasLt##Name##Init_internal(*made, sizeof **made LIST arguments);            \
    }                                                                                         \
    cublasStatus_t cublasLt##Name##Destroy(cublasLt##Name##_t it) {                           \
        return free(it), CUBLAS_STATUS_SUCCESS;                                               \
    }                                                                                         \
    cublasStatus_t cublasLt##Name##SetAttribute(cublasLt##Name##_t it, int name,              \
                                                const void *value, size_t size) {             \
        return set_attribute(it, table, name, value, size);                                   \
    }                                                                                         \
    cublasStatus_t cublasLt##Name##GetAttribute(cublasLt##Name##_t it, int name, void *value, \
                                                size_t size, size_t *written) {               \
        return get_attribute(it, table, name, value, size, written);                          \
    }

#define FIELD(name, field) ATTRIBUTE(CUBLASLT_MATRIX_LAYOUT_##name, layout, field)
static const struct attribute LAYOUT[] = {FIELD(TYPE, type),
                                          FIELD(ORDER, order),
                                          FIELD(ROWS, rows),
                                          FIELD(COLS, columns),
                                          FIELD(LD, ld),
                                          FIELD(BATCH_COUNT, batches),
                                          FIELD(STRIDED_BATCH_OFFSET, stride),
                                          FIELD(PLANE_OFFSET, plane),
#if LIBRARY_MAJOR >= 12
                                          FIELD(BATCH_MODE, batch_mode),
#endif
                                          {0}};
DESCRIPTOR(MatrixLayout, layout, LAYOUT, (, int type, uint64_t rows, uint64_t columns, int64_t ld),
           (, type, rows, columns, ld), rows, columns, ld, .type = type, .batches = 1)

#undef FIELD
#define FIELD(name, field) ATTRIBUTE(CUBLASLT_MATMUL_DESC_##name, matmul, field)
static const struct attribute MATMUL[] = {FIELD(COMPUTE_TYPE, compute),
                                          FIELD(SCALE_TYPE, scale_type),
                                          FIELD(POINTER_MODE, pointer_mode),
                                          FIELD(TRANSA, op_a),
                                          FIELD(TRANSB, op_b),
                                          FIELD(TRANSC, op_c),
                                          FIELD(FILL_MODE, fill),
                                          FIELD(EPILOGUE, epilogue),
                                          FIELD(BIAS_POINTER, bias),
                                          FIELD(BIAS_BATCH_STRIDE, bias_stride),
                                          FIELD(BIAS_DATA_TYPE, bias_type),
                                          FIELD(EPILOGUE_AUX_POINTER, aux),
                                          FIELD(EPILOGUE_AUX_LD, aux_ld),
                                          FIELD(EPILOGUE_AUX_BATCH_STRIDE, aux_stride),
                                          FIELD(EPILOGUE_AUX_DATA_TYPE, aux_type),
                                          FIELD(EPILOGUE_AUX_SCALE_POINTER, aux_scale),
                                          FIELD(EPILOGUE_AUX_AMAX_POINTER, aux_largest),
                                          FIELD(ALPHA_VECTOR_BATCH_STRIDE, alpha_vector_stride),
                                          FIELD(SM_COUNT_TARGET, multiprocessors),
                                          FIELD(A_SCALE_POINTER, a_scale),
                                          FIELD(B_SCALE_POINTER, b_scale),
                                          FIELD(C_SCALE_POINTER, c_scale),
                                          FIELD(D_SCALE_POINTER, d_scale),
                                          FIELD(AMAX_D_POINTER, largest),
                                          FIELD(FAST_ACCUM, fast_sums),
#if LIBRARY_MAJOR >= 12
                                          FIELD(A_SCALE_MODE, a_mode),
                                          FIELD(B_SCALE_MODE, b_mode),
                                          FIELD(C_SCALE_MODE, c_mode),
                                          FIELD(D_SCALE_MODE, d_mode),
                                          FIELD(EPILOGUE_AUX_SCALE_MODE, aux_mode),
                                          FIELD(D_OUT_SCALE_POINTER, d_out_scale),
                                          FIELD(D_OUT_SCALE_MODE, d_out_mode),
#endif
#if LIBRARY_MAJOR >= 13
                                          FIELD(EMULATION_DESCRIPTOR, emulation),
                                          FIELD(ALPHA_BATCH_STRIDE, alpha_stride),
                                          FIELD(BETA_BATCH_STRIDE, beta_stride),
#endif
                                          {0}};
DESCRIPTOR(MatmulDesc, matmul, MATMUL, (, int compute, int scale_type), (, compute, scale_type),
           .compute = compute, .scale_type = scale_type, .fill = CUBLAS_FILL_MODE_FULL,
           .epilogue = CUBLASLT_EPILOGUE_DEFAULT, .aux_type = -1, .bias_type = -1)

/* Only the workspace's size is heeded: there is one algorithm, which takes any alignment. */
#undef FIELD
#define FIELD(name, field) ATTRIBUTE(CUBLASLT_MATMUL_PREF_##name, preference, field)
static const struct attribute PREFERENCE[] = {FIELD(SEARCH_MODE, search),
                                              FIELD(MAX_WORKSPACE_BYTES, workspace),
                                              FIELD(REDUCTION_SCHEME_MASK, reductions),
                                              FIELD(MIN_ALIGNMENT_A_BYTES, alignments[0]),
                                              FIELD(MIN_ALIGNMENT_B_BYTES, alignments[1]),
                                              FIELD(MIN_ALIGNMENT_C_BYTES, alignments[2]),
                                              FIELD(MIN_ALIGNMENT_D_BYTES, alignments[3]),
                                              FIELD(MAX_WAVES_COUNT, waves),
                                              FIELD(IMPL_MASK, implementations),
#if LIBRARY_MAJOR == 11
                                              FIELD(MATH_MODE_MASK, others[0]),
                                              FIELD(GAUSSIAN_MODE_MASK, others[1]),
                                              FIELD(POINTER_MODE_MASK, others[2]),
                                              FIELD(EPILOGUE_MASK, others[3]),
                                              FIELD(SM_COUNT_TARGET, others[4]),
#elif LIBRARY_MAJOR >= 13
                                              FIELD(GROUPED_AVERAGE_REDUCTION_DIM, others[0]),
                                              FIELD(GROUPED_DESC_D_AVERAGE_ROWS, others[1]),
                                              FIELD(GROUPED_DESC_D_AVERAGE_COLS, others[2]),
#endif
                                              {0}};
DESCRIPTOR(MatmulPreference, preference, PREFERENCE, (), (), .implementations = UINT64_MAX,
           .reductions = CUBLASLT_REDUCTION_SCHEME_MASK, .alignments = {256, 256, 256, 256})

#undef FIELD
#define FIELD(name, field) ATTRIBUTE(CUBLASLT_MATRIX_TRANSFORM_DESC_##name, transform, field)
static const struct attribute TRANSFORM[] = {FIELD(SCALE_TYPE, scale_type),
                                             FIELD(POINTER_MODE, pointer_mode),
                                             FIELD(TRANSA, op_a),
                                             FIELD(TRANSB, op_b),
                                             {0}};
DESCRIPTOR(MatrixTransformDesc, transform, TRANSFORM, (, int scale_type), (, scale_type),
           .scale_type = scale_type)

/* It permits an emulation, and none is made. So the count of its bits is no attribute. */
struct emulation {
    int32_t strategy, special_values, control, most_bits, offset;
};
#undef FIELD
#define FIELD(name, field) ATTRIBUTE(CUBLASLT_EMULATION_DESC_##name, emulation, field)
static const struct attribute EMULATION[] = {FIELD(STRATEGY, strategy),
                                             FIELD(SPECIAL_VALUES_SUPPORT, special_values),
                                             FIELD(FIXEDPOINT_MANTISSA_CONTROL, control),
                                             FIELD(FIXEDPOINT_MAX_MANTISSA_BIT_COUNT, most_bits),
                                             FIELD(FIXEDPOINT_MANTISSA_BIT_OFFSET, offset),
                                             {0}};
DESCRIPTOR(EmulationDesc, emulation, EMULATION, (), (), .special_values = 0xffff)
