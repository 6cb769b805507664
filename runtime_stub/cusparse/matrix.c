/* Reading a sparse matrix's descriptor, making another like it, and destroying one. */
#include <stdatomic.h>
#include <stdlib.h>

#include "cusparse/cusparse.h"

#define SHAPE(a) a rows, a cols, a nnz
#define ARRAYS(a) a starts, a indices, a values

int describe(struct view *a, const struct sparse_matrix *given) {
    void *matrix = (void *)given;
    *a = (struct view){0};
    TRY(CALL(hipsparseSpMatGetFormat(matrix, &a->format)));
    switch (a->format) {
    case HIPSPARSE_FORMAT_CSR:
    case HIPSPARSE_FORMAT_CSC:
        return CALL((a->format == HIPSPARSE_FORMAT_CSR ? hipsparseCsrGet : hipsparseCscGet)(
            matrix, SHAPE(&a->), ARRAYS(&a->), &a->start_type, &a->index_type, &a->base, &a->type));
    case HIPSPARSE_FORMAT_COO:
        return CALL(
            hipsparseCooGet(matrix, SHAPE(&a->), ARRAYS(&a->), &a->index_type, &a->base, &a->type));
    case HIPSPARSE_FORMAT_COO_AOS:
        return CALL(hipsparseCooAoSGet(matrix, SHAPE(&a->), &a->indices, &a->values, &a->index_type,
                                       &a->base, &a->type));
    default: return CUSPARSE_STATUS_NOT_SUPPORTED;
    }
}

int make_matrix(struct sparse_matrix **made, const struct view *a) {
    if (a->format == HIPSPARSE_FORMAT_COO)
        return CALL(
            hipsparseCreateCoo(made, SHAPE(a->), ARRAYS(a->), a->index_type, a->base, a->type));
    if (a->format == HIPSPARSE_FORMAT_COO_AOS)
        return CALL(hipsparseCreateCooAoS(made, SHAPE(a->), a->indices, a->values, a->index_type,
                                          a->base, a->type));
    return CALL((a->format == HIPSPARSE_FORMAT_CSR ? hipsparseCreateCsr : hipsparseCreateCsc)(
        made, SHAPE(a->), ARRAYS(a->), a->start_type, a->index_type, a->base, a->type));
}

/* hipSPARSE waits for the whole card when it destroys one, which also spoils every capture, and
 * frameworks make one for each product. So they are destroyed many at a time, between captures. */
enum { AT_A_TIME = 256 };
static struct retired {
    struct retired *next;
    void *matrix;
} *_Atomic retired;
static _Atomic size_t retired_count;

static void destroy_retired(void) {
    retired_count = 0;
    for (struct retired *each = atomic_exchange(&retired, NULL), *next; each; each = next) {
        hipsparseDestroySpMat(each->matrix);
        next = each->next;
        free(each);
    }
}

int retire(const struct sparse_matrix *matrix, bool holds_memory) {
    if (!matrix) return INVALID;
    struct retired *made = malloc(sizeof *made);
    if (!made) return CUSPARSE_STATUS_ALLOC_FAILED;
    *made = (struct retired){retired, (void *)matrix};
    while (!atomic_compare_exchange_weak(&retired, &made->next, made)) continue;
    if ((++retired_count >= AT_A_TIME || holds_memory) && !enter_hipsparse())
        ptxc_unless_capturing(destroy_retired);
    return 0;
}

int cusparseDestroySpMat(READ struct sparse_matrix *matrix) { return retire(matrix, false); }
