/* cuBLASLt's search for algorithms. There is one, which does every product that can be done. */
#include <string.h>

#include "cublasLt/lt.h"

typedef cublasLtMatrixLayout_t Layout;

/* Its configuration describes NVIDIA's kernels, and is only kept. */
struct algorithm {
    int32_t id, tile, splits, reduction, swizzling, option, stages;
    uint16_t inner_shape, cluster;
};

#define FIELD(name, field) ATTRIBUTE(CUBLASLT_ALGO_CONFIG_##name, algorithm, field)
static const struct attribute CONFIGURATION[] = {FIELD(ID, id),
                                                 FIELD(TILE_ID, tile),
                                                 FIELD(SPLITK_NUM, splits),
                                                 FIELD(REDUCTION_SCHEME, reduction),
                                                 FIELD(CTA_SWIZZLING, swizzling),
                                                 FIELD(CUSTOM_OPTION, option),
                                                 FIELD(STAGES_ID, stages),
                                                 FIELD(INNER_SHAPE_ID, inner_shape),
                                                 FIELD(CLUSTER_SHAPE_ID, cluster),
                                                 {0}};

static cublasLtMatmulAlgo_t the_algorithm(void) {
    cublasLtMatmulAlgo_t made = {0};
    memcpy(&made, &(struct algorithm){.splits = 1}, sizeof(struct algorithm));
    return made;
}

cublasStatus_t cublasLtMatmulAlgoConfigGetAttribute(const cublasLtMatmulAlgo_t *algorithm, int name,
                                                    void *value, size_t size, size_t *written) {
    return get_attribute(algorithm, CONFIGURATION, name, value, size, written);
}

cublasStatus_t cublasLtMatmulAlgoConfigSetAttribute(cublasLtMatmulAlgo_t *algorithm, int name,
                                                    const void *value, size_t size) {
    return set_attribute(algorithm, CONFIGURATION + 1, name, value, size); /* all but the id */
}

static const struct capabilities {
    int32_t no, yes, pointer_modes, epilogues;
    uint64_t implementation;
} CAPABLE = {0, 1, 31, 1023, CUBLASLT_NUMERICAL_IMPL_FLAGS_FMA};

#undef FIELD
#define FIELD(name, field) ATTRIBUTE(CUBLASLT_ALGO_CAP_##name, capabilities, field)
static const struct attribute CAPABILITIES[] = {FIELD(SPLITK_SUPPORT, no),
                                                FIELD(REDUCTION_SCHEME_MASK, no),
                                                FIELD(CTA_SWIZZLING_SUPPORT, no),
                                                FIELD(STRIDED_BATCH_SUPPORT, yes),
                                                FIELD(OUT_OF_PLACE_RESULT_SUPPORT, yes),
                                                FIELD(UPLO_SUPPORT, no),
                                                FIELD(CUSTOM_OPTION_MAX, no),
                                                FIELD(CUSTOM_MEMORY_ORDER, no),
                                                FIELD(POINTER_MODE_MASK, pointer_modes),
                                                FIELD(EPILOGUE_MASK, epilogues),
                                                FIELD(LD_NEGATIVE, no),
                                                FIELD(NUMERICAL_IMPL_FLAGS, implementation),
                                                FIELD(MIN_ALIGNMENT_A_BYTES, yes),
                                                FIELD(MIN_ALIGNMENT_B_BYTES, yes),
                                                FIELD(MIN_ALIGNMENT_C_BYTES, yes),
                                                FIELD(MIN_ALIGNMENT_D_BYTES, yes),
#if LIBRARY_MAJOR == 11
                                                FIELD(MATHMODE_IMPL, no),
                                                FIELD(GAUSSIAN_IMPL, no),
#else
                                                FIELD(POINTER_ARRAY_BATCH_SUPPORT, yes),
                                                FIELD(FLOATING_POINT_EMULATION_SUPPORT, no),
#endif
#if LIBRARY_MAJOR == 12
                                                FIELD(ATOMIC_SYNC, no),
#elif LIBRARY_MAJOR >= 13
                                                FIELD(POINTER_ARRAY_GROUPED_SUPPORT, no),
#endif
                                                {0}};

cublasStatus_t cublasLtMatmulAlgoCapGetAttribute(const cublasLtMatmulAlgo_t *algorithm, int name,
                                                 void *value, size_t size, size_t *written) {
    if (!algorithm) return CUBLAS_STATUS_INVALID_VALUE;
    if (name != CUBLASLT_ALGO_CAP_TILE_IDS && name != CUBLASLT_ALGO_CAP_STAGES_IDS)
        return get_attribute(&CAPABLE, CAPABILITIES, name, value, size, written);
    if (written) *written = 0; /* an empty list */
    return CUBLAS_STATUS_SUCCESS;
}

#define TYPES cublasLtHandle_t lt, int compute, int scale, int a, int b, int c, int d
#define ARE_MULTIPLIED ((void)lt, size_of(scale) && size_of(c) && sums_type(compute, a, b, d) >= 0)

cublasStatus_t cublasLtMatmulAlgoGetIds(TYPES, int most, int *ids, int *count) {
    if (most <= 0 || !ids || !count) return CUBLAS_STATUS_INVALID_VALUE;
    *ids = 0, *count = ARE_MULTIPLIED;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulAlgoInit(TYPES, int id, cublasLtMatmulAlgo_t *algorithm) {
    if (!algorithm || id < 0) return CUBLAS_STATUS_INVALID_VALUE;
    if (!ARE_MULTIPLIED) return CUBLAS_STATUS_NOT_SUPPORTED;
    *algorithm = the_algorithm();
    ((struct algorithm *)algorithm)->id = id; /* programs name those that they know of NVIDIA's */
    return CUBLAS_STATUS_SUCCESS;
}

#define PROBLEM \
    cublasLtHandle_t lt, cublasLtMatmulDesc_t how, Layout a, Layout b, Layout c, Layout d
#define REQUEST \
    ((void)lt,  \
     (struct request){(void *)how, .layouts = {(void *)a, (void *)b, (void *)c, (void *)d}})

/* A product needs no workspace. With one it takes nothing from the stream's pool. */
cublasStatus_t cublasLtMatmulAlgoGetHeuristic(PROBLEM, cublasLtMatmulPreference_t preference,
                                              int most, cublasLtMatmulHeuristicResult_t *found,
                                              int *count) {
    size_t scratch;
    if (!preference || most <= 0 || !found || !count) return CUBLAS_STATUS_INVALID_VALUE;
    const struct preference *wish = (void *)preference;
    *count = 0;
    TRY(check_request(REQUEST, &scratch));
    *found = (cublasLtMatmulHeuristicResult_t){
        the_algorithm(), scratch <= wish->workspace ? scratch : 0, .wavesCount = 1};
    for (int i = 1; i < most; i++) found[i].state = CUBLAS_STATUS_NOT_SUPPORTED;
    return *count = 1, CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulAlgoCheck(PROBLEM, const cublasLtMatmulAlgo_t *algorithm,
                                       cublasLtMatmulHeuristicResult_t *result) {
    if (!algorithm || !result) return CUBLAS_STATUS_INVALID_VALUE;
    result->workspaceSize = 0, result->wavesCount = 1;
    return result->state = check_request(REQUEST, &(size_t){0});
}
