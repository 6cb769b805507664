/* Triangular systems. hipSPARSE keeps an analysis in the matrix's descriptor and never makes a
 * second, so each of cuSPARSE's analyses gets a descriptor of its own. */
#include <stdlib.h>

#include "cusparse/cusparse.h"

/* cuSPARSE's descriptors for one and for many right-hand sides are both this. */
typedef struct solve {
    void *hip;
    struct sparse_matrix *matrix;
    void *room; /* the start of the analysis's buffer, where updated values go */
    size_t value_bytes;
} *Solve;

static int create(Solve *made, bool is_for_many) {
    if (!made) return INVALID;
    Solve solve = calloc(1, sizeof *solve);
    if (!solve) return CUSPARSE_STATUS_ALLOC_FAILED;
    void *hip = &solve->hip;
    int status =
        CALL(is_for_many ? hipsparseSpSM_createDescr(hip) : hipsparseSpSV_createDescr(hip));
    if (status) free(solve);
    else *made = solve;
    return status;
}

static int destroy(Solve solve, bool is_for_many) {
    if (solve && !ptxc_enter()) {
        if (solve->matrix) retire(solve->matrix, true);
        is_for_many ? hipsparseSpSM_destroyDescr(solve->hip)
                    : hipsparseSpSV_destroyDescr(solve->hip);
    }
    return free(solve), 0;
}

static size_t value_bytes(const struct view *a) {
    return a->nnz * (a->type == HIP_R_32F ? 4 : a->type == HIP_C_64F ? 16 : 8);
}

static size_t aligned(size_t bytes) { return (bytes + 256) & -256; }

static int add_room(const struct sparse_matrix *matrix, size_t *size) {
    struct view a;
    return describe(&a, matrix) ?: (*size += aligned(value_bytes(&a)), 0);
}

static void *read_indices(Sparse sparse, void *from, int type, size_t count) {
    size_t size = count * (type == HIPSPARSE_INDEX_64I ? 8 : 4);
    void *made = malloc(size);
    if (made &&
        (cuMemcpyAsync(made, from, size, sparse->stream) ?: cuStreamSynchronize(sparse->stream)))
        return free(made), NULL;
    return made;
}

static int64_t index_at(const void *indices, int type, int64_t at) {
    return type == HIPSPARSE_INDEX_64I ? ((int64_t *)indices)[at] : ((int32_t *)indices)[at];
}

/* cuSPARSE takes a row's elements in any order. hipSPARSE would stop early, and be wrong. */
static int check_order(Sparse sparse, const struct view *a) {
    const bool is_coo = a->format == HIPSPARSE_FORMAT_COO;
    const int type = is_coo ? a->index_type : a->start_type;
    if (!a->nnz || !a->starts) return 0;
    void *starts = read_indices(sparse, a->starts, type, is_coo ? a->nnz : a->rows + 1);
    void *indices = read_indices(sparse, a->indices, a->index_type, a->nnz);
    int status = starts && indices ? 0 : CUSPARSE_STATUS_EXECUTION_FAILED;
    for (int64_t at = 1, row = 0; at < a->nnz && !status; at++) {
        if (index_at(indices, a->index_type, at) > index_at(indices, a->index_type, at - 1))
            continue;
        while (!is_coo && row < a->rows && index_at(starts, type, row) - a->base < at) row++;
        if (is_coo ? index_at(starts, type, at) > index_at(starts, type, at - 1)
                   : index_at(starts, type, row) - a->base == at)
            continue;
        ptxc_unsupported("a triangular system whose indices are unsorted or repeated");
        status = CUSPARSE_STATUS_NOT_SUPPORTED;
    }
    return free(starts), free(indices), status;
}

static int adopt(Sparse sparse, Solve solve, const struct sparse_matrix *matrix, void *buffer) {
    struct view a;
    TRY(buffer ? describe(&a, matrix) : INVALID);
    TRY(a.rows == a.cols ? check_order(sparse, &a) : INVALID);
    if (solve->matrix) retire(solve->matrix, true);
    solve->matrix = NULL, solve->room = buffer, solve->value_bytes = value_bytes(&a);
    TRY(make_matrix(&solve->matrix, &a));
    const int attributes[] = {HIPSPARSE_SPMAT_FILL_MODE, HIPSPARSE_SPMAT_DIAG_TYPE};
    for (int i = 0, value; i < 2; i++) {
        TRY(CALL(hipsparseSpMatGetAttribute((void *)matrix, attributes[i], &value, sizeof value)));
        TRY(CALL(hipsparseSpMatSetAttribute(solve->matrix, attributes[i], &value, sizeof value)));
    }
    return 0;
}

/* SpSM's constant for the whole matrix has the same number. */
static int update(Sparse sparse, Solve solve, void *values, int part) {
    if (!sparse || !solve || !solve->matrix || !values) return INVALID;
    if (part != CUSPARSE_SPSV_UPDATE_GENERAL)
        return ptxc_unsupported("updating only the diagonal of a triangular system"),
               CUSPARSE_STATUS_NOT_SUPPORTED;
    if (ptxc_enter() ?: cuMemcpyAsync(solve->room, values, solve->value_bytes, sparse->stream))
        return CUSPARSE_STATUS_EXECUTION_FAILED;
    return CALL(hipsparseSpMatSetValues(solve->matrix, solve->room));
}

static int begin(Sparse sparse, Solve solve, int *op, int *type, int how) {
    if (!sparse || !solve || how) return INVALID; /* there is only the default algorithm */
    return enter_hipsparse() ?: to_hip_operation(op, *op) ?: to_hip_type(type, *type);
}

#define REST(buffer) ((char *)buffer + aligned(solve->value_bytes))
#define STAGES(name, is_for_many, PARAMETERS, BEGIN, ARGUMENTS, ...)                          \
    int cusparse##name##_createDescr(Solve *made) { return create(made, is_for_many); }       \
    int cusparse##name##_destroyDescr(Solve solve) { return destroy(solve, is_for_many); }    \
    int cusparse##name##_updateMatrix(Sparse sparse, Solve solve, void *values, int part) {   \
        return update(sparse, solve, values, part);                                           \
    }                                                                                         \
    int cusparse##name##_bufferSize(PARAMETERS, size_t *size) {                               \
        return BEGIN ?: CALL(hipsparse##name##_bufferSize(ARGUMENTS((void *)a), size))      \
                     ?: add_room(a, size); \
    }                                                                                         \
    int cusparse##name##_analysis(PARAMETERS, void *buffer) {                                 \
        TRY(BEGIN ?: adopt(sparse, solve, a, buffer));                                        \
        return CALL(hipsparse##name##_analysis(ARGUMENTS(solve->matrix), REST(buffer)));      \
    }                                                                                         \
    int cusparse##name##_solve(PARAMETERS) {                                                  \
        TRY(BEGIN ?: a && solve->matrix ? 0 : INVALID);                                       \
        return CALL(hipsparse##name##_solve(ARGUMENTS(solve->matrix), ##__VA_ARGS__));        \
    }

#define ONE                                                                 \
    Sparse sparse, int op, const void *alpha, READ struct sparse_matrix *a, \
        READ struct dense_vector *b, struct dense_vector *x, int type, int how, Solve solve
#define FOR_ONE(a) \
    sparse->hip, op, alpha, a, (void *)b, x, type, HIPSPARSE_SPSV_ALG_DEFAULT, solve->hip
STAGES(SpSV, false, ONE, begin(sparse, solve, &op, &type, how), FOR_ONE)

#define MANY                                                                          \
    Sparse sparse, int op, int op_b, const void *alpha, READ struct sparse_matrix *a, \
        READ struct dense_matrix *b, struct dense_matrix *x, int type, int how, Solve solve
#define FOR_MANY(a) \
    sparse->hip, op, op_b, alpha, a, (void *)b, x, type, HIPSPARSE_SPSM_ALG_DEFAULT, solve->hip
STAGES(SpSM, true, MANY, begin(sparse, solve, &op, &type, how) ?: to_hip_operation(&op_b, op_b),
       FOR_MANY, REST(solve->room))
