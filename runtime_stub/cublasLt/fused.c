/* Products that hipBLASLt makes in one kernel, and the plans that are kept for them. */
#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cublasLt/lt.h"

_Atomic size_t plan_capacity = 8192;

/* All that the choice of a kernel depends on. It has no padding, so its bytes are compared. */
struct key {
    int64_t m, n, k, batches, sums, epilogue, bias_type, workspace;
    struct shape {
        int64_t type, ld, stride, operation;
    } shapes[4];
};

struct plan {
    struct key key;
    hipblasLtMatmulDesc_t how;
    hipblasLtMatrixLayout_t layouts[4];
    hipblasLtMatmulHeuristicResult_t found;
    int count; /* 0 if there is no kernel, which is remembered too */
    struct plan *next;
};

/* hipBLASLt complains at length about a card that it was not built for, so its files are asked.
 * They lie beside hipBLAS, if it is of the same ROCm. */
static bool has_kernels(const char *architecture) {
    char path[PATH_MAX];
    const char *folder = getenv("HIPBLASLT_TENSILE_LIBPATH");
    int length = (int)strcspn(architecture, ":"), at = 0;
    Dl_info file;
    if (folder) at = snprintf(path, sizeof path, "%s", folder);
    else if (dladdr(HAS_hipblasCreate, &file) && strrchr(file.dli_fname, '/'))
        at = snprintf(path, sizeof path, "%.*s/hipblaslt/library",
                      (int)(strrchr(file.dli_fname, '/') - file.dli_fname), file.dli_fname);
    if (at <= 0 || at >= (int)sizeof path) return false;
    snprintf(path + at, sizeof path - at, "/TensileLibrary_lazy_%.*s.dat", length, architecture);
    return !access(path, R_OK);
}

/* Making a handle waits for the device, which no capture allows. It is tried again later. */
static void start(struct fused *fused, CUstream stream) {
    const hipDeviceProp_tR0600 *card;
    CUdevice device;
    int capture;
    if (cuStreamIsCapturing(stream, &capture) || capture) return;
    fused->was_tried = true;
    if (enter_hipblas() || hipblas_backend.is_old) return;
    if (cuCtxGetDevice(&device) || ptxc_properties(&card, device) ||
        !has_kernels(card->gcnArchName))
        return;
    if (enter_hipblaslt() || hipblasLtCreate(&fused->hip)) fused->hip = NULL;
}

static bool shape_of(struct shape *shape, const struct view *view, int64_t rows, int64_t columns) {
    struct operand x;
    /* Its kernels load wide words, and its search is not told of addresses. */
    if (view->is_listed || (uintptr_t)view->data % 16 || !as_operand(&x, view, rows, columns))
        return false;
    *shape = (struct shape){x.type, x.ld, x.stride, x.operation};
    return x.ld <= INT_MAX;
}

static bool key_of(struct key *key, const struct product *p) {
    const struct sum *s = &p->sum;
    if (s->extras || s->alpha.data || s->beta.data || is_zero(&s->alpha)) return false;
    if (p->a.imaginary || p->sums == CUDA_R_64F || !is_native(p->a.type, s->out.type, p->sums))
        return false;
    if (p->sums == CUDA_R_32I && (s->alpha.type != p->sums || s->activation || s->bias.data))
        return false;
    if (s->bias.data && (s->bias.row_step != 1 || (s->batches > 1 && s->bias.batch_step)))
        return false;
    if (!s->rows || !s->columns || !p->k || !s->batches || (s->rows | s->columns | p->k) > INT_MAX)
        return false;
    int epilogue = s->activation | (s->bias.data ? BIAS : 0);
    *key = (struct key){s->rows,
                        s->columns,
                        p->k,
                        s->batches,
                        p->sums,
                        epilogue ?: CUBLASLT_EPILOGUE_DEFAULT,
                        .bias_type = s->bias.type};
    struct shape *shapes = key->shapes;
    return shape_of(&shapes[0], &p->a, key->m, key->k) &&
           shape_of(&shapes[1], &p->b, key->k, key->n) &&
           shape_of(&shapes[2], &s->y, key->m, key->n) &&
           shape_of(&shapes[3], &s->out, key->m, key->n) && !shapes[2].operation &&
           !shapes[3].operation && s->y.type == s->out.type;
}

static int describe_layout(hipblasLtMatrixLayout_t *layout, const struct shape *shape, int64_t rows,
                           int64_t columns, int32_t batches) {
    int type;
    TRY(to_hip_type(&type, shape->type));
    TRY(hipblasLtMatrixLayoutCreate(layout, type, shape->operation ? columns : rows,
                                    shape->operation ? rows : columns, shape->ld));
    if (batches == 1) return 0;
    TRY(hipblasLtMatrixLayoutSetAttribute(*layout, HIPBLASLT_MATRIX_LAYOUT_BATCH_COUNT, &batches,
                                          4));
    return hipblasLtMatrixLayoutSetAttribute(*layout, HIPBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET,
                                             &shape->stride, 8);
}

#define SET(name, value) \
    hipblasLtMatmulDescSetAttribute(plan->how, HIPBLASLT_MATMUL_DESC_##name, &value, sizeof value)

static int describe_plan(struct plan *plan, void *bias) {
    const struct key *key = &plan->key;
    int scale, op_a, op_b, epilogue, bias_type;
    TRY(to_hip_type(&scale, key->sums) ?: to_hip_type(&bias_type, key->bias_type));
    TRY(to_hip_operation(&op_a, key->shapes[0].operation)
            ?: to_hip_operation(&op_b, key->shapes[1].operation));
    TRY(to_hip_epilogue(&epilogue, key->epilogue));
    TRY(hipblasLtMatmulDescCreate(&plan->how, hip_compute_type(key->sums), scale));
    TRY(SET(TRANSA, op_a) ?: SET(TRANSB, op_b) ?: SET(EPILOGUE, epilogue));
    if (bias) TRY(SET(BIAS_DATA_TYPE, bias_type) ?: SET(BIAS_POINTER, bias));
    for (int i = 0; i < 4; i++)
        TRY(describe_layout(&plan->layouts[i], &key->shapes[i], i == 1 ? key->k : key->m,
                            i ? key->n : key->k, key->batches));
    return 0;
}

static void search(hipblasLtHandle_t hip, struct plan *plan, void *bias) {
    hipblasLtMatmulPreference_t wish;
    hipblasLtMatrixLayout_t *l = plan->layouts;
    if (describe_plan(plan, bias) || hipblasLtMatmulPreferenceCreate(&wish)) return;
    int mode = exchange_capture_mode(CU_STREAM_CAPTURE_MODE_RELAXED); /* it loads code */
    if (hipblasLtMatmulPreferenceSetAttribute(wish, HIPBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES,
                                              &plan->key.workspace, 8) ||
        hipblasLtMatmulAlgoGetHeuristic(hip, plan->how, l[0], l[1], l[2], l[3], wish, 1,
                                        &plan->found, &plan->count))
        plan->count = 0;
    exchange_capture_mode(mode);
    hipblasLtMatmulPreferenceDestroy(wish);
}

static void forget(struct fused *fused, struct plan **list) {
    for (struct plan *plan; (plan = *list); fused->count--) {
        *list = plan->next;
        if (plan->how) hipblasLtMatmulDescDestroy(plan->how);
        for (int i = 0; i < 4; i++)
            if (plan->layouts[i]) hipblasLtMatrixLayoutDestroy(plan->layouts[i]);
        free(plan);
    }
}

/* A full cache gives up the plans that share the new one's list, and those of the lists after it.
 */
static struct plan *plan_for(struct fused *fused, const struct key *key, void *bias) {
    uint64_t hash = 0;
    for (const int64_t *word = &key->m; word < (const int64_t *)(key + 1); word++)
        hash = (hash + *word) * 0x9e3779b97f4a7c15;
    size_t index = (hash >> 32) % LENGTH(fused->plans);
    struct plan *plan = fused->plans[index];
    while (plan && memcmp(&plan->key, key, sizeof *key)) plan = plan->next;
    if (plan) return plan;
    for (size_t i = index; fused->count && fused->count >= plan_capacity; i++)
        forget(fused, &fused->plans[i % LENGTH(fused->plans)]);
    if (!(plan = calloc(1, sizeof *plan))) return NULL;
    plan->key = *key, plan->next = fused->plans[index];
    search(fused->hip, plan, bias);
    return fused->count++, fused->plans[index] = plan;
}

bool fused_product(struct fused *fused, struct product p, void *workspace, size_t size,
                   CUstream stream, cublasStatus_t *status) {
    struct sum *s = &p.sum;
    struct key key;
    if (fused->was_tried && !fused->hip) return false;
    if (is_zero(&s->beta)) s->y = s->out;
    prefer_columns(&p);
    if (!key_of(&key, &p)) return false;
    if (!fused->was_tried) start(fused, stream);
    if (!fused->hip) return false;

    /* Kernels that split a sum over the workspace count its parts in memory of the handle's. */
    if (size && !fused->has_owner && stream != CU_STREAM_PER_THREAD)
        fused->owner = stream, fused->has_owner = true;
    if (fused->has_owner && stream == fused->owner && (uintptr_t)workspace % 16 == 0)
        key.workspace = size;
    struct plan *plan = plan_for(fused, &key, s->bias.data);
    if (!plan || !plan->count || (s->bias.data && SET(BIAS_POINTER, s->bias.data))) return false;
    union number alpha = number_of(&s->alpha, p.sums), beta = number_of(&s->beta, p.sums);
    hipblasLtMatrixLayout_t *l = plan->layouts;
    int result = hipblasLtMatmul(fused->hip, plan->how, &alpha, p.a.data, l[0], p.b.data, l[1],
                                 &beta, s->y.data, l[2], s->out.data, l[3], &plan->found.algo,
                                 workspace, key.workspace, stream);
    *status = from_hipblaslt(result, "cublasLtMatmul");
    return true;
}
