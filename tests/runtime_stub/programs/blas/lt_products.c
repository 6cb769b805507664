// cuBLASLt's products and transforms, against the CPU.
// build: -lcublasLt -lcudart -lm -ldl -Wno-missing-field-initializers -Wno-sign-compare
// cards: gfx1100 gfx942 gfx1030
// needs: rocm
#include <dlfcn.h>

#include "matrices.h"

enum {
    RELU = 2,
    BIAS = 4,
    DRELU = 8,
    BGRAD = 16,
    GELU = 32,
    DGELU = 64,
    AUX = 128,
    BGRADA = 256,
    BGRADB = 512
};
enum { HOST, DEVICE, VECTORS, VECTOR_ZERO, VECTOR_HOST };
enum { M = 48, N = 16, K = 32, T = CUBLAS_OP_T };

typedef struct {
    const char *name;
    int in, out, scale, epilogue, op_a, op_b, orders[3], mode, beta, batches;
    bool in_place, lists, broadcast, scaled, outer;
    bool bare;          /* with no algorithm and no workspace */
    bool not_on_hopper; /* which refuses it, so that only the CPU vouches for it */
} Case;

static cublasLtHandle_t lt;
static void *workspace;
static const size_t WORKSPACE = 1 << 22;

#define SET(Kind, what, attribute, T, value) \
    OK(cublasLt##Kind##SetAttribute(what, attribute, &(T){value}, sizeof(T)))
#define DESCRIBE(attribute, T, value) \
    SET(MatmulDesc, &product, CUBLASLT_MATMUL_DESC_##attribute, T, value)

static cublasLtMatrixLayout_t layout(const Matrix *m, bool lists) {
    static cublasLtMatrixLayoutOpaque_t layouts[48];
    cublasLtMatrixLayout_t made = &layouts[m - matrices];
    OK(cublasLtMatrixLayoutInit(made, m->type, m->rows, m->columns, m->ld));
    SET(MatrixLayout, made, CUBLASLT_MATRIX_LAYOUT_ORDER, int, m->storage);
    SET(MatrixLayout, made, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, int, m->batches);
    if (lists) SET(MatrixLayout, made, CUBLASLT_MATRIX_LAYOUT_BATCH_MODE, int, 1);
    else SET(MatrixLayout, made, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, long, m->stride);
    return made;
}

static Matrix *operand(int type, int order, int op, long rows, long columns, long batches) {
    return make((Matrix){type, order, .rows = op ? columns : rows, .columns = op ? rows : columns,
                         .batches = batches});
}

static Matrix *factors(int type, bool on_host, bool is_vector, Z value) {
    Matrix *m =
        make((Matrix){type, VECTOR, .rows = is_vector ? M : 1, .ld = 1, .on_host = on_host});
    EACH (m) m->want[i] = (is_complex(type) ? value * (1 + I) : value) * (1 + i % 3);
    return upload(m);
}

static bool is_fp8(int type) { return type == E4M3 || type == E5M2; }

static double gelu(double x) {
    return x / 2 * (1 + tanh(sqrt(2 / M_PI) * (x + .044715 * x * x * x)));
}

static void report(const Case *c, int status, double slack) {
    if (status == CUBLAS_STATUS_NOT_SUPPORTED && c->not_on_hopper && !dlsym(NULL, "ptxc_enter")) {
        for (Matrix *m = matrices; m < matrices + matrix_count; m++)
            for (long i = 0; i < m->size; i++) m->want[i] = NAN;
        status = 0;
    }
    bool right = are_right(slack);
    printf("%s: %s\n", c->name, status ? cublasLtGetStatusName(status) : right ? "right" : "wrong");
    fflush(stdout);
}

static void product(const Case *c) {
    int e = c->epilogue, narrow = is_fp8(c->out) ? BF : c->out;
    Matrix *a = operand(c->in, c->orders[0], c->op_a, M, K, c->batches);
    Matrix *x = operand(c->in == E5M2 ? E4M3 : c->in, c->orders[1], c->op_b, K, N, c->batches);
    Matrix *addend = operand(narrow, c->orders[2], 0, M, N, c->batches);
    Matrix *d = c->in_place ? addend
                            : make((Matrix){c->out, c->orders[2], .rows = M, .columns = N,
                                            .batches = c->batches, .ld = addend->ld});
    if (c->broadcast) addend->ld = 0;
    Matrix *alpha = factors(c->scale, c->mode == HOST, c->mode >= VECTORS,
                            c->scale == I32 ? 2
                            : c->out == I8  ? 8.25
                                            : .25);
    Matrix *beta =
        factors(c->scale, c->mode == HOST || c->mode > VECTORS, c->mode == VECTORS, c->beta);
    Matrix *bias = make((Matrix){c->out == I8 ? S : narrow, VECTOR, .rows = e & BGRADB ? N : M,
                                 .ld = 1, .batches = c->batches});
    bool is_mask = e & (RELU | DRELU);
    Matrix *aux = make((Matrix){is_mask ? I8 : c->out, .rows = is_mask ? M / 8 : M, .columns = N,
                                .ld = is_mask ? 16 : 64});
    Matrix *scales = factors(S, false, true, .5), *largest = factors(S, false, false, 999);

    cublasLtMatmulDescOpaque_t product;
    OK(cublasLtMatmulDescInit(&product,
                              c->in == I8 && c->out != S ? CUBLAS_COMPUTE_32I
                              : c->scale == H            ? CUBLAS_COMPUTE_16F
                              : real_of(c->scale) == D   ? CUBLAS_COMPUTE_64F
                                                         : CUBLAS_COMPUTE_32F,
                              c->scale));
    DESCRIBE(TRANSA, int, c->op_a);
    DESCRIBE(TRANSB, int, c->op_b);
    DESCRIBE(POINTER_MODE, int, c->mode);
    DESCRIBE(EPILOGUE, int, e ?: 1);
    if (e & (BIAS | BGRAD | BGRADA | BGRADB)) DESCRIBE(BIAS_POINTER, void *, bias->data);
    if (e & BIAS && c->batches) DESCRIBE(BIAS_BATCH_STRIDE, long, bias->stride);
    if (e & AUX) {
        DESCRIBE(EPILOGUE_AUX_POINTER, void *, aux->data);
        DESCRIBE(EPILOGUE_AUX_LD, long, aux->ld *(is_mask ? 8 : 1));
    }
    if (c->scaled) {
        DESCRIBE(A_SCALE_POINTER, float *, (float *)scales->data + 4); /* 1 */
        DESCRIBE(B_SCALE_POINTER, float *, (float *)scales->data + 8); /* 1.5 */
    }
    if (c->outer) {
        DESCRIBE(A_SCALE_POINTER, float *, scales->data);
        DESCRIBE(B_SCALE_POINTER, float *, (float *)scales->data + 4);
        DESCRIBE(A_SCALE_MODE, int, CUBLASLT_MATMUL_MATRIX_SCALE_OUTER_VEC_32F);
        DESCRIBE(B_SCALE_MODE, int, CUBLASLT_MATMUL_MATRIX_SCALE_OUTER_VEC_32F);
    }
    if (is_fp8(c->out)) {
        DESCRIBE(D_SCALE_POINTER, float *, scales->data); /* 0.5 */
        DESCRIBE(AMAX_D_POINTER, float *, largest->data);
        *largest->want = 0;
    }

    cublasLtMatmulPreference_t preference;
    cublasLtMatmulHeuristicResult_t found[2];
    cublasLtMatrixLayout_t la = layout(a, c->lists), lb = layout(x, c->lists),
                           lc = layout(addend, c->lists), ld = layout(d, c->lists);
    int count = 0;
    OK(cublasLtMatmulPreferenceCreate(&preference));
    SET(MatmulPreference, preference, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, size_t, WORKSPACE);
    int status =
        cublasLtMatmulAlgoGetHeuristic(lt, &product, la, lb, lc, ld, preference, 2, found, &count);
    OK(cublasLtMatmulPreferenceDestroy(preference));
    status = status
                 ?: count ? found->state
                                ?: cublasLtMatmulAlgoCheck(lt, &product, la, lb, lc, ld,
                                                           &found->algo, found + 1)
                          : 15;
#define DATA(m) (c->lists ? m->list ?: listed(m) : m->data)
    if (!status)
        status = cublasLtMatmul(lt, &product, alpha->data, DATA(a), la, DATA(x), lb, beta->data,
                                DATA(addend), lc, DATA(d), ld, c->bare ? NULL : &found->algo,
                                c->bare ? NULL : workspace, c->bare ? 0 : found->workspaceSize, 0);

    if (e & (BGRAD | BGRADA | BGRADB))
        EACH (bias) bias->want[i] = 0;
    if (e & BGRADA)
        for (int i = 0; i < M * K; i++) bias->want[i / K] += at(a, c->op_a, 0, i / K, i % K);
    if (e & BGRADB)
        for (int i = 0; i < N * K; i++) bias->want[i / K] += at(x, c->op_b, 0, i % K, i / K);
    EACH (d) {
        Z v = 0;
        for (int l = 0; l < K; l++) v += at(a, c->op_a, b, i, l) * at(x, c->op_b, b, l, j);
        if (c->outer) v *= scales->want[i] * scales->want[4 + j];
        v = v * alpha->want[i % alpha->rows] * (c->scaled ? 1.5 : 1) +
            beta->want[i % beta->rows] * at(addend, 0, b, i, j);
        if (e & BIAS) v += at(bias, 0, b, i, 0);
        Z *kept = place(aux, 0, is_mask ? i / 8 : i, j);
        if (e & AUX && e & GELU) *kept = v;
        if (e & AUX && e & RELU)
            *kept = (int8_t)(((int)creal(*kept) & ~(1 << i % 8)) | (creal(v) >= 0) << i % 8);
        if (e & DRELU) v *= (int)creal(*kept) >> i % 8 & 1;
        if (e & DGELU) v *= (gelu(creal(*kept) + 1e-5) - gelu(creal(*kept) - 1e-5)) / 2e-5;
        if (e & BGRAD) bias->want[i] += v;
        if (e & RELU) v = fmax(creal(v), 0);
        if (e & GELU) v = gelu(creal(v));
        if (c->out == I8) v = fmin(fmax(rint(creal(v)), -128), 127);
        if (is_fp8(c->out)) *largest->want = fmax(creal(*largest->want), cabs(v)), v /= 2;
        *place(d, b, i, j) = v;
    }
    if (e & AUX && e & RELU)
        for (long i = 0; i < 16 * N; i++)
            if (i % 16 >= M / 8) aux->want[i] = NAN;
    report(c, status, e & DGELU ? 1e-2 : e & GELU ? 2e-3 : 0);
}

/* Each matrix is a batch of two: the real parts, and the imaginary ones. */
static void planar(void) {
    Matrix *m[] = {operand(H, COL, 0, M, K, 2), operand(H, COL, 0, K, N, 2),
                   operand(H, COL, 0, M, N, 2)};
    cublasLtMatrixLayoutOpaque_t l[3];
    cublasLtMatmulDescOpaque_t product;
    for (int i = 0; i < 3; i++) {
        OK(cublasLtMatrixLayoutInit(&l[i], CUDA_C_16F, m[i]->rows, m[i]->columns, m[i]->ld));
        SET(MatrixLayout, &l[i], CUBLASLT_MATRIX_LAYOUT_PLANE_OFFSET, long, 2 * m[i]->stride);
    }
    OK(cublasLtMatmulDescInit(&product, CUBLAS_COMPUTE_32F, CUDA_C_32F));
    float complex alpha = 1 + 2 * I, beta = I;
    int status =
        cublasLtMatmul(lt, &product, &alpha, m[0]->data, &l[0], m[1]->data, &l[1], &beta,
                       m[2]->data, &l[2], m[2]->data, &l[2], NULL, workspace, WORKSPACE, 0);
#define WHOLE(m, i, j) (*place(m, 0, i, j) + *place(m, 1, i, j) * I)
    EACH (m[2])
        if (!b) {
            Z v = beta * WHOLE(m[2], i, j);
            for (int k = 0; k < K; k++) v += alpha * WHOLE(m[0], i, k) * WHOLE(m[1], k, j);
            *place(m[2], 0, i, j) = creal(v), *place(m[2], 1, i, j) = cimag(v);
        }
    report(&(Case){"planar complex"}, status, 0);
}

/* The orders are those of A, B and C. With no beta, B is left out. */
static void transform(const Case *c) {
    enum { ROWS = 43, COLUMNS = 37 };
    Matrix *a = operand(c->in, c->orders[0], c->op_a, ROWS, COLUMNS, c->batches);
    Matrix *x = operand(c->in, c->orders[1], c->op_b, ROWS, COLUMNS, c->batches);
    Matrix *out = operand(c->out, c->orders[2], 0, ROWS, COLUMNS, c->batches);
    Matrix *alpha = factors(c->scale, c->mode == HOST, false, 3),
           *beta = factors(c->scale, c->mode == HOST, false, c->beta);
    cublasLtMatrixTransformDesc_t how;
    OK(cublasLtMatrixTransformDescCreate(&how, c->scale));
    SET(MatrixTransformDesc, how, CUBLASLT_MATRIX_TRANSFORM_DESC_TRANSA, int, c->op_a);
    SET(MatrixTransformDesc, how, CUBLASLT_MATRIX_TRANSFORM_DESC_TRANSB, int, c->op_b);
    SET(MatrixTransformDesc, how, CUBLASLT_MATRIX_TRANSFORM_DESC_POINTER_MODE, int, c->mode);
    int status = cublasLtMatrixTransform(
        lt, how, alpha->data, a->data, layout(a, false), beta->data, c->beta ? x->data : NULL,
        c->beta ? layout(x, false) : NULL, out->data, layout(out, false), 0);
    OK(cublasLtMatrixTransformDescDestroy(how));
    for (long i = 0; i < out->size && out->storage >= COL32; i++)
        out->want[i] = NAN; /* tiles may be filled up */
    EACH (out)
        *place(out, b, i, j) =
            *alpha->want * at(a, c->op_a, b, i, j) + *beta->want * at(x, c->op_b, b, i, j);
    report(c, status, 0);
}

/* clang-format off */
static const Case PRODUCTS[] = {
    {"float", S, S, S, .beta = 2}, {"float, in place", S, S, S, 0, T, T, .beta = 2, .in_place = true, .bare = true},
    {"double", D, D, D, 0, T, .beta = 3}, {"complex", C, C, C, 0, CUBLAS_OP_C, T, .beta = 2},
    {"double complex by rows", ZZ, ZZ, ZZ, 0, 0, T, {ROW, ROW, ROW}, .beta = 1},
    {"complex by rows, conjugated", C, C, C, 0, CUBLAS_OP_C, 0, {ROW, ROW, ROW}},
    {"half", H, H, S, 0, T, .beta = 2}, {"half sums", H, H, H, 0, T, .beta = 1}, {"half into float", H, S, S, 0, T},
    {"half sums, scalars on the device", H, H, H, 0, T, .mode = DEVICE, .beta = 1},
    {"bfloat16, batched", BF, BF, S, 0, T, .beta = 1, .batches = 3},
    {"arrays of pointers", S, S, S, .beta = 2, .batches = 2, .lists = true, .in_place = true},
    {"arrays of pointers, out of place", H, H, S, 0, T, .beta = 2, .batches = 2, .lists = true},
    {"by rows", H, H, S, 0, 0, 0, {ROW, ROW, ROW}, .beta = 2}, {"mixed orders", S, S, S, 0, T, 0, {ROW, COL, ROW}},
    {"one column for C", H, H, S, 0, T, .beta = 1, .broadcast = true},
    {"one row for C", S, S, S, .orders = {ROW, ROW, ROW}, .beta = 2, .broadcast = true},
    {"scalars on the device", S, S, S, .mode = DEVICE, .beta = 2},
    {"scalars on the device, in place", S, S, S, .mode = DEVICE, .beta = 2, .in_place = true},
    {"a vector of alphas", H, H, S, BIAS, T, .mode = VECTOR_HOST, .beta = 2, .not_on_hopper = true},
    {"int8", I8, I32, I32, 0, T, .beta = 3}, {"int8 into float", I8, S, S, 0, T, .beta = 1},
    {"int8 into int8", I8, I8, S, 0, T, .beta = 1},
    {"int8, vector alone", I8, I8, S, 0, T, .mode = VECTOR_ZERO, .not_on_hopper = true},
    {"int8, two vectors", I8, I8, S, 0, T, .mode = VECTORS, .beta = 1, .not_on_hopper = true},
    {"int8, bias", I8, I8, S, BIAS | RELU, T},
    {"Turing's tiles", I8, I32, I32, 0, 0, T, {COL32, COL4_4R2_8C, COL32}, .bare = true,
     .not_on_hopper = true},
    {"Ampere's tiles", I8, I8, S, 0, 0, T, {COL32, COL32_2R_4R4, COL32}, .not_on_hopper = true},
    {"float, bias", S, S, S, BIAS, T, .in_place = true}, {"double, bias and GELU", D, D, D, BIAS | GELU, T},
    {"half, bias", H, H, S, BIAS, T, .in_place = true}, {"half, bias and C", H, H, S, BIAS, T, .beta = 2},
    {"half sums, bias", H, H, H, BIAS, T}, {"bias, batched", H, H, S, BIAS, T, .batches = 2},
    {"bias, scalars on the device", BF, BF, S, BIAS, T, .mode = DEVICE, .beta = 1, .bare = true},
    {"ReLU", S, S, S, RELU, .beta = 1}, {"bias and ReLU", BF, BF, S, BIAS | RELU, T},
    {"GELU", S, S, S, GELU}, {"bias and GELU", H, H, S, BIAS | GELU, T},
    {"ReLU's mask", H, H, S, BIAS | RELU | AUX, T}, {"GELU's input", BF, BF, S, BIAS | GELU | AUX, T},
    {"ReLU's gradient", H, H, S, DRELU | AUX}, {"ReLU's and the bias's", S, S, S, DRELU | AUX | BGRAD},
    {"GELU's gradient", H, H, S, DGELU | AUX}, {"GELU's and the bias's", S, S, S, DGELU | AUX | BGRAD},
    {"A's sums", S, S, S, BGRADA, 0, T}, {"B's sums", BF, BF, S, BGRADB, 0, T},
    {"e4m3", E4M3, BF, S, BIAS, T, .scaled = true}, {"e5m2", E5M2, S, S, 0, T, .beta = 1},
    {"into e4m3", E4M3, E4M3, S, 0, T, .scaled = true}, {"into e5m2", E5M2, E5M2, S, 0, T},
    {"scales for rows and columns", E4M3, BF, S, 0, T, .outer = true},
};
static const Case TRANSFORMS[] = {
    {"a sum", S, S, S, 0, T, 0, {COL, ROW, COL}, .beta = 2, .batches = 2},
    {"float to half", S, H, S, 0, 0, T, {ROW, COL, ROW}, DEVICE, .beta = -1},
    {"doubles", D, D, D, 0, T}, {"conjugates", C, C, C, 0, CUBLAS_OP_C, T, .beta = 2},
    {"to COL32", I8, I8, S, .orders = {ROW, COL, COL32}}, {"from COL32", I32, I32, I32, .orders = {COL32, COL, COL}},
    {"to Turing's", I8, I8, S, 0, T, .orders = {COL, COL, COL4_4R2_8C}},
    {"to Ampere's", I8, I8, S, .orders = {COL, COL, COL32_2R_4R4}},
    {"transposed tiles", I8, I8, S, 0, T, .orders = {COL32, COL, ROW}},
};
/* clang-format on */

int main(void) {
    OK(cublasLtCreate(&lt));
    OK(cudaMalloc(&workspace, WORKSPACE));
    for (size_t i = 0; i < sizeof PRODUCTS / sizeof *PRODUCTS; i++) product(&PRODUCTS[i]);
    planar();
    for (size_t i = 0; i < sizeof TRANSFORMS / sizeof *TRANSFORMS; i++) transform(&TRANSFORMS[i]);
    OK(cublasLtDestroy(lt));
}
