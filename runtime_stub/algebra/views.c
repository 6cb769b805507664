/* Matrices of any type and layout, and the launches of elements.ptx on them. */
#include <string.h>

#include "algebra/algebra.h"
#include "common/half.h"
#include "common/kernels.h"

extern struct own_module elements_ptx;

struct view view_of(const void *data, int type, int64_t row_step, int64_t column_step,
                    int64_t batch_step) {
    int part = part_of(type), size = size_of(type);
    return (struct view){
        (void *)data, row_step,     column_step, batch_step, part == type ? 0 : size / 2,
        .part = part, .size = size, .type = type};
}

struct view operated(struct view view, int operation) {
    if (operation == CUBLAS_OP_N) return view;
    int64_t row_step = view.row_step;
    if (view.order == LINEAR) view.row_step = view.column_step, view.column_step = row_step;
    else view.is_swapped ^= true;
    view.is_conjugated ^= operation == CUBLAS_OP_C && view.imaginary;
    return view;
}

struct view vector_view(const void *data, int type, int64_t count, int64_t step, int64_t batch_step,
                        bool is_listed) {
    int64_t first = step < 0 && count > 0 ? (1 - count) * step : 0;
    struct view view = view_of(data, type, step, 0, is_listed ? first : batch_step);
    if (data && !is_listed) view.data = (char *)data + first * view.size;
    view.is_listed = is_listed;
    return view;
}

double read_part(const void *at, int part) {
    union {
        uint16_t half;
        int32_t integer;
        uint32_t bits;
        float narrow;
        double wide;
    } number = {0};
    memcpy(&number, at, size_of(part));
    switch (part) {
    case CUDA_R_16F: return from_half(number.half);
    case CUDA_R_16BF: return number.bits = (uint32_t)number.half << 16, number.narrow;
    case CUDA_R_32I: return number.integer;
    case CUDA_R_32F: return number.narrow;
    default: return number.wide;
    }
}

struct view scalar_view(const void *at, int type, bool is_on_device) {
    struct view view = view_of(is_on_device ? at : NULL, type, 0, 0, 0);
    if (is_on_device) return view;
    view.value[0] = read_part(at, view.part);
    if (view.imaginary) view.value[1] = read_part((const char *)at + view.imaginary, view.part);
    return view;
}

enum { COLUMNS_EACH = 8 }; /* so that reading the parameters is a small part of a thread's work */

static unsigned blocks(int64_t count, unsigned threads) {
    int64_t needed = (count + threads - 1) / threads;
    return needed < 4096 ? (unsigned)needed : 4096;
}

/* The kernel for a sum that `add_plain` serves, with a small share of the instructions; or NULL. */
static const char *plain_kernel(const struct sum *s) {
    if (s->extras || s->is_lower || s->is_upper || s->alpha.data || s->alpha.value[1] ||
        !is_zero(&s->beta))
        return NULL;
    if (!is_zero(&s->alpha) && !s->x.data) return NULL;
    const struct view *views[] = {&s->out, &s->x, &s->bias};
    for (size_t i = 0; i < LENGTH(views); i++)
        if (views[i]->data &&
            (views[i]->type != s->out.type || views[i]->order || views[i]->is_listed))
            return NULL;
    switch (s->out.type) {
    case CUDA_R_32F: return "add_plain_f32";
    case CUDA_R_16F: return "add_plain_f16";
    case CUDA_R_16BF: return "add_plain_bf16";
    default: return NULL;
    }
}

cublasStatus_t add(const struct sum *given, CUstream stream) {
    struct sum s = *given;
    struct extras e = s.extras ? *s.extras : (struct extras){0};
    if (e.largest) TRY(from_driver(cuMemsetD32Async(e.largest, 0, 1, stream)));
    if (s.rows <= 0 || s.columns <= 0 || s.batches <= 0) return CUBLAS_STATUS_SUCCESS;
    if (!s.out.data) return CUBLAS_STATUS_INVALID_VALUE;
    if (is_zero(&s.bias)) s.bias = (struct view){.value = {-0., -0.}}; /* keeps a zero's sign */
    e.row_scale.value[0] = e.column_scale.value[0] = e.y_scale.value[0] = e.out_scale.value[0] = 1;

    /* The kernel's first eleven parameters. */
    struct view *views[] = {&s.out,      &s.alpha, &s.x,         &s.beta,         &s.y,
                            &s.bias,     &e.aux,   &e.row_scale, &e.column_scale, &e.y_scale,
                            &e.out_scale};
    /* Neighbouring threads are to write neighbouring elements. */
    bool is_turned = s.out.order == LINEAR && s.out.column_step == 1 && s.out.row_step != 1;
    bool is_wide = s.out.part == CUDA_R_32I;
    void *arguments[LENGTH(views) + 6];
    for (size_t i = 0; i < LENGTH(views); i++) {
        if (is_turned) *views[i] = operated(*views[i], CUBLAS_OP_T);
        is_wide |= views[i]->part == CUDA_R_64F;
        arguments[i] = views[i];
    }
    int64_t rows = is_turned ? s.columns : s.rows, columns = is_turned ? s.rows : s.columns;
    int64_t side = (s.is_lower - s.is_upper) * (is_turned ? -1 : 1);
    memcpy(arguments + LENGTH(views),
           (void *[]){&rows, &columns, &s.batches, &side, &s.activation, &e.largest},
           6 * sizeof(void *));

    dim3 block = {256, 1, 1};
    while (block.x / 2 >= rows) block.x /= 2, block.y *= 2;
    dim3 grid = {blocks(rows, block.x), blocks(columns, block.y * COLUMNS_EACH),
                 blocks(s.batches, 1)};
    const char *kernel = plain_kernel(given) ?: is_wide ? "add_f64" : "add_f32";
    return from_driver(ptxc_launch_own(&elements_ptx, kernel, grid, block, stream, arguments));
}

cublasStatus_t assign(struct view to, struct view from, int64_t rows, int64_t columns,
                      int64_t batches, CUstream stream) {
    return add(&(struct sum){rows, columns, batches, to, constant(1), .x = from}, stream);
}

cublasStatus_t stage(struct view *view, int type, int64_t rows, int64_t columns, int64_t batches,
                     struct scratch *scratch) {
    struct view from = *view;
    *view = view_of(NULL, type, 1, rows, rows * columns);
    TRY(take_scratch(scratch, &view->data, rows * columns * batches * view->size));
    return assign(*view, from, rows, columns, batches, scratch->stream);
}

cublasStatus_t list_addresses(void **list, void *first, int64_t step, int64_t count,
                              struct scratch *scratch) {
    TRY(take_scratch(scratch, list, count * sizeof(void *)));
    void *arguments[] = {list, &first, &step, &count};
    return from_driver(launch_over(&elements_ptx, "list", count, scratch->stream, arguments));
}
