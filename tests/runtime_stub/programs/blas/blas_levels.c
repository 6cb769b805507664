// Levels 1 to 3 of cuBLAS in every type and form, against the CPU. It prints what it called.
// build: -lcublas -lcudart -lm -ldl -Wno-missing-field-initializers -Wno-sign-compare
// cards: gfx1100 gfx942
// needs: rocm
#include "forms.h"

enum {
    EX = 1 << 4,
    CONJUGATE = 1 << 5,
    REAL = 1 << 6,
    SECOND = 1 << 7,
    STRIDED = 1 << 8,
    LISTED = 1 << 9
};
enum { IN_BAND = 1 << 10, IS_PACKED = 1 << 11, INTO_FLOAT = 1 << 12, IN_HALF = 1 << 13, KIND = 3 };
#define HAS(flag) ((variant & (flag)) != 0)
#define X(i) (*place(x, 0, i, 0))
#define Y(i) (*place(y, 0, i, 0))
#define ALPHA (*alpha->want)
#define BETA (*beta->want)

static int wide(void) { return type == H || type == BF || type == I8 ? S : type == CI8 ? C : type; }
static Matrix *vector(long count) {
    return vector_of(type, count, (pick(2) ?: -1) * (matrix_count + 1), 1);
}
static Matrix *forwards(long count) { return vector_of(type, count, 2, 1); }
static int any_operation(void) { return pick(3); }

static void axpy(void) {
    Matrix *x = vector(M), *y = vector(M), *alpha = scalar(wide(), 2 - I);
    if (HAS(EX)) run("istxxi", M, alpha, alpha, x, y, wide());
    else run("ismm", M, alpha, x, y);
    EACH (x) Y(i) += ALPHA * X(i);
}

static void scal(void) {
    Matrix *x = forwards(M), *alpha = scalar(HAS(REAL) ? real_of(type) : wide(), 3 + I);
    if (HAS(EX)) run("istxi", M, alpha, alpha, x, wide());
    else run("ism", M, alpha, x);
    EACH (x) X(i) *= ALPHA;
}

static void copy_or_swap(void) {
    Matrix *x = vector(M), *y = vector(M);
    run(HAS(EX) ? "ixx" : "imm", M, x, y);
    EACH (x) {
        Z old = Y(i);
        Y(i) = X(i), X(i) = HAS(SECOND) ? old : X(i);
    }
}

static void dot(void) {
    Matrix *x = vector(M), *y = vector(M), *sum = scalar(type, 0);
    run(HAS(EX) ? "ixxrti" : "immr", M, x, y, sum, sum, wide());
    multiply(sum, 1, x, HAS(CONJUGATE) ? CUBLAS_OP_C : CUBLAS_OP_T, y, 0, 0);
}

static double taxicab(Z z) { return fabs(creal(z)) + fabs(cimag(z)); }

static void norm(void) {
    Matrix *x = forwards(M), *sum = scalar(real_of(type), 0);
    run(HAS(EX) ? "ixrti" : "imr", M, x, sum, sum, real_of(wide()));
    EACH (x) *sum->want += HAS(SECOND) ? X(i) * conj(X(i)) : taxicab(X(i));
    if (HAS(SECOND)) *sum->want = csqrt(*sum->want);
}

static void extreme(void) {
    Matrix *x = forwards(M), *index = scalars(I32, 2, (Z[]){-1, -1});
    run(HAS(EX) ? "ixr" : "imr", M, x, index);
    long best = 0;
    EACH (x)
        if ((taxicab(X(i)) - taxicab(X(best))) * (HAS(SECOND) ? -1 : 1) > 0) best = i;
    index->want[0] = best + 1, index->want[1] = form == WIDE ? 0 : -1;
}

static void transform(Matrix *x, Matrix *y, Z a, Z to_x, Z to_y, Z d) {
    EACH (x) {
        Z old = X(i);
        X(i) = a * old + to_x * Y(i), Y(i) = to_y * old + d * Y(i);
    }
}

static void rot(void) {
    Matrix *x = vector(M), *y = vector(M), *c = scalar(HAS(EX) ? type : real_of(type), 2);
    Matrix *s = scalar(HAS(REAL) ? real_of(type) : type, 3 + I);
    run(HAS(EX) ? "ixxssti" : "immss", M, x, y, c, s, s, wide());
    transform(x, y, *c->want, *s->want, -conj(*s->want), *c->want);
}

static void rotm(void) {
    Matrix *x = vector(M), *y = vector(M), *h = scalars(type, 5, (Z[]){-1, 2, 3, -4, 5});
    run(HAS(EX) ? "ixxati" : "imma", M, x, y, h, h, wide());
    transform(x, y, 2, -4, 3, 5);
}

static void rotg(void) {
    Matrix *a = scalar(type, 4), *b = scalar(type, 3), *c = scalar(real_of(type), 0),
           *s = scalar(type, 0);
    if (HAS(EX)) run("aataati", a, b, a, c, s, s, wide());
    else run(is_complex(type) ? "asaa" : "aaaa", a, b, c, s);
    *a->want = 5, *b->want = is_complex(type) ? NAN : .6, *c->want = .8, *s->want = .6;
}

static void rotmg(void) {
    Matrix *d1 = scalar(type, 3), *d2 = scalar(type, 5), *x1 = scalar(type, 4),
           *y1 = scalar(type, 2);
    Matrix *h = scalars(type, 5, (Z[]){9, 9, 9, 9, 9});
    if (HAS(EX)) run("atatatatati", d1, d1, d2, d2, x1, x1, y1, y1, h, h, wide());
    else run("aaaaa", d1, d2, x1, y1, h);
    double h21 = -2. / 4, h12 = 5. * 2 / (3 * 4), u = 1 - h12 * h21;
    *d1->want /= u, *d2->want /= u, *x1->want *= u;
    memcpy(h->want, (Z[]){0, NAN, h21, h12, NAN}, 5 * sizeof(Z));
}

static void gemv(void) {
    int op = any_operation(), count = HAS(STRIDED | LISTED) ? BATCH : 1;
    Matrix *a = MATRIX(HAS(IN_BAND) ? BAND : COL, .rows = M, .columns = N, .batches = count,
                       .below = 2, .above = 1);
    Matrix *x = vector_of(type, op ? M : N, pick(2) ? 2 : -2, count);
    Matrix *y = vector_of(HAS(INTO_FLOAT) ? S : type, op ? N : M, pick(2) ? 3 : -3, count);
    Matrix *alpha = scalar(wide(), 2 - I), *beta = scalar(wide(), 3 + I);
    if (HAS(IN_BAND)) run("oiiiismmsm", op, M, N, 2, 1, alpha, a, x, beta, y);
    else if (HAS(STRIDED)) run("oiismnmnsmni", op, M, N, alpha, a, a, x, x, beta, y, y, count);
    else run(HAS(LISTED) ? "oiisMMsMi" : "oiismmsm", op, M, N, alpha, a, x, beta, y, count);
    multiply(y, ALPHA, a, op, x, 0, BETA);
}

static Matrix *square(long n, long batches) {
    int upper = pick(2), kind = variant & KIND,
        storage = HAS(IN_BAND)     ? BAND
                  : HAS(IS_PACKED) ? PACKED
                                   : COL;
    return MATRIX(storage, kind, upper, kind == TRIANGULAR && pick(2), .rows = n, .columns = n,
                  .batches = batches, .below = upper ? 0 : 2, .above = upper ? 2 : 0);
}

static void symv(void) {
    Matrix *a = square(M, 1), *x = vector(M), *y = vector(M);
    Matrix *alpha = scalar(type, 2 - I), *beta = scalar(type, 3 + I);
    if (HAS(IN_BAND)) run("uiismmsm", a->upper, M, 2, alpha, a, x, beta, y);
    else run(HAS(IS_PACKED) ? "uisamsm" : "uismmsm", a->upper, M, alpha, a, x, beta, y);
    multiply(y, ALPHA, a, 0, x, 0, BETA);
}

/* Gives the device the product, and goes on expecting the factor. */
static void pose(Matrix *x, const Matrix *a, int op, int on_right) {
    Z *factor = memcpy(malloc(x->size * sizeof(Z)), x->want, x->size * sizeof(Z));
    if (on_right) multiply(x, 1, x, 0, a, op, 0);
    else multiply(x, 1, a, op, x, 0, 0);
    free(upload(x)->want);
    x->want = factor;
}

static void trmv_or_trsv(void) {
    Matrix *a = square(M, 1), *x = vector(M);
    int op = any_operation();
    if (HAS(SECOND)) pose(x, a, op, 0);
    else multiply(x, 1, a, op, x, 0, 0);
    if (HAS(IN_BAND)) run("uodiimm", a->upper, op, a->unit, M, 2, a, x);
    else run(HAS(IS_PACKED) ? "uodiam" : "uodimm", a->upper, op, a->unit, M, a, x);
}

static void ger(void) {
    Matrix *a = MATRIX(.rows = M, .columns = N), *x = vector(M), *y = vector(N),
           *alpha = scalar(type, 2 - I);
    run("iismmm", M, N, alpha, x, y, a);
    multiply(a, ALPHA, x, 0, y, HAS(CONJUGATE) ? CUBLAS_OP_C : CUBLAS_OP_T, 1);
}

static void syr(void) {
    Matrix *a = square(M, 1), *x = vector(M), *y = HAS(SECOND) ? vector(M) : x;
    int op = a->kind == HERMITIAN ? CUBLAS_OP_C : CUBLAS_OP_T;
    Matrix *alpha = scalar(op == CUBLAS_OP_C && x == y ? real_of(type) : type, 2 - I);
    if (x == y) run(HAS(IS_PACKED) ? "uisma" : "uismm", a->upper, M, alpha, x, a);
    else run(HAS(IS_PACKED) ? "uismma" : "uismmm", a->upper, M, alpha, x, y, a);
    multiply(a, ALPHA, x, 0, y, op, 1);
    if (x != y) multiply(a, op == CUBLAS_OP_C ? conj(ALPHA) : ALPHA, y, 0, x, op, 1);
}

static void pack_or_unpack(void) {
    Matrix *full = square(M, 1),
           *packed = MATRIX(PACKED, full->kind, full->upper, .rows = M, .columns = M);
    Matrix *from = HAS(SECOND) ? packed : full, *to = HAS(SECOND) ? full : packed;
    run(HAS(SECOND) ? "uiam" : "uima", full->upper, M, from, to);
    EACH (to)
        if (place(to, 0, i, j)) *place(to, 0, i, j) = *place(from, 0, i, j);
}

static int compute_type(int scalar) {
    return scalar == I32          ? CUBLAS_COMPUTE_32I
           : scalar == H          ? CUBLAS_COMPUTE_16F
           : real_of(scalar) == D ? CUBLAS_COMPUTE_64F
                                  : CUBLAS_COMPUTE_32F;
}

/* NVIDIA's integer products need sizes that are multiples of four, and the first factor transposed.
 */
static void gemm(void) {
    int is_integer = real_of(type) == I8, m = is_integer ? 8 : M, k = is_integer ? 12 : K;
    int op_a = is_integer ?: any_operation(), op_b = is_integer ? 0 : any_operation();
    int count = HAS(STRIDED | LISTED) ? BATCH : 1, out = HAS(INTO_FLOAT) ? wide()
                                                         : is_integer    ? I32
                                                                         : type;
    int scale = HAS(IN_HALF) || out == I32 ? out : wide(), compute = compute_type(scale);
    Matrix *a = OPERAND(type, op_a, m, k, count), *x = OPERAND(type, op_b, k, N, count);
    Matrix *c = OPERAND(out, 0, m, N, count), *alpha = scalar(scale, 2 - I),
           *beta = scalar(scale, 3 + I);
    if (HAS(STRIDED))
        run(HAS(EX) ? "ooiiisxnxnsxniii" : "ooiiismnmnsmni", op_a, op_b, m, N, k, alpha, a, a, x, x,
            beta, c, c, count, compute, -1);
    else if (HAS(LISTED))
        run(HAS(EX) ? "ooiiisXXsXiii" : "ooiiisMMsMi", op_a, op_b, m, N, k, alpha, a, x, beta, c,
            count, compute, -1);
    else
        run(HAS(EX) ? "ooiiisxxsxii" : "ooiiismmsm", op_a, op_b, m, N, k, alpha, a, x, beta, c,
            compute, -1);
    multiply(c, ALPHA, a, op_a, x, op_b, BETA);
}

/* A group of two products, and one of one. */
static void grouped(void) {
    int op_a[] = {0, 1}, op_b[] = {1, 0};
    long sizes[7][2] = {{M, N}, {N, K}, {K, M}, [6] = {2, 1}};
    Matrix *operands[3][2], *alpha, *beta;
    int was = form;
    is_captured = false;
    form = PLAIN, alpha = scalars(wide(), 2, (Z[]){2, -1}), beta = scalars(wide(), 2, (Z[]){3, 1}),
    form = was;
    OK(cublasSetPointerMode(blas, CUBLAS_POINTER_MODE_HOST));
    void *pointers[3][3], **lists;
    for (int g = 0; g < 2; g++) {
        long m = sizes[0][g], n = sizes[1][g], k = sizes[2][g], count = sizes[6][g];
        operands[0][g] = OPERAND(type, op_a[g], m, k, count),
        operands[1][g] = OPERAND(type, op_b[g], k, n, count);
        operands[2][g] = OPERAND(type, 0, m, n, count);
        multiply(operands[2][g], alpha->want[g], operands[0][g], op_a[g], operands[1][g], op_b[g],
                 beta->want[g]);
        for (int i = 0; i < 3; i++) {
            Matrix *each = operands[i][g];
            sizes[3 + i][g] = each->ld;
            for (int b = 0; b < count; b++)
                pointers[i][2 * g + b] = (char *)each->data + b * each->stride * size_of(type);
        }
    }
    for (int i = 0; i < 7 && form != WIDE; i++) sizes[i][0] |= sizes[i][1] << 32;
    OK(cudaMalloc((void **)&lists, sizeof pointers)
           ?: cudaMemcpy(lists, pointers, sizeof pointers, cudaMemcpyDefault));
    if (HAS(EX))
        run("pppppapippipapipipi", op_a, op_b, sizes[0], sizes[1], sizes[2], alpha, lists, type,
            sizes[3], lists + 3, type, sizes[4], beta, lists + 6, type, sizes[5], 2, sizes[6],
            compute_type(wide()));
    else
        run("pppppappppappip", op_a, op_b, sizes[0], sizes[1], sizes[2], alpha, lists, sizes[3],
            lists + 3, sizes[4], beta, lists + 6, sizes[5], 2, sizes[6]);
    OK(cudaDeviceSynchronize() ?: cudaFree(lists));
}

/* In these rocBLAS waits for scalars that are on the device, which no capture allows. */
static void capture_with_host_scalars(void) { is_captured = form == PLAIN; }

static void symm(void) {
    capture_with_host_scalars();
    int right = pick(2);
    Matrix *a = square(right ? N : M, 1), *x = MATRIX(.rows = M, .columns = N),
           *c = MATRIX(.rows = M, .columns = N);
    Matrix *alpha = scalar(type, 2 - I), *beta = scalar(type, 3 + I);
    run(HAS(IS_PACKED) ? "euiisamsm" : "euiismmsm", right, a->upper, M, N, alpha, a, x, beta, c);
    multiply(c, ALPHA, right ? x : a, 0, right ? a : x, 0, BETA);
}

/* With REAL, it is the `kx` form, whose second factor is a multiple of the first. */
static void syrk(void) {
    capture_with_host_scalars();
    int kind = variant & KIND, turn = kind == HERMITIAN ? CUBLAS_OP_C : CUBLAS_OP_T,
        op = pick(2) * turn;
    Matrix *a = OPERAND(type, op, M, K, 1), *x = HAS(SECOND) ? OPERAND(type, op, M, K, 1) : a;
    Matrix *c = MATRIX(COL, kind, pick(2), .rows = M, .columns = M);
    int scale = kind == HERMITIAN ? real_of(type) : type;
    Matrix *alpha = scalar(a == x ? scale : type, HAS(REAL) ? 2 : 2 - I),
           *beta = scalar(scale, 3 + I);
    if (HAS(REAL)) {
        EACH (x) *place(x, 0, i, j) = -2 * *place(a, 0, i, j);
        upload(x);
    }
    if (a == x) run(HAS(EX) ? "uoiisxsx" : "uoiismsm", c->upper, op, M, K, alpha, a, beta, c);
    else run("uoiismmsm", c->upper, op, M, K, alpha, a, x, beta, c);
    multiply(c, ALPHA, a, op, x, turn - op, BETA);
    if (a != x && !HAS(REAL))
        multiply(c, kind == HERMITIAN ? conj(ALPHA) : ALPHA, x, op, a, turn - op, 1);
}

static void trmm(void) {
    capture_with_host_scalars();
    int right = pick(2), op = any_operation();
    Matrix *a = square(right ? N : M, 1), *x = MATRIX(.rows = M, .columns = N);
    Matrix *c = form == LEGACY ? x : MATRIX(.rows = M, .columns = N), *alpha = scalar(type, 2 - I);
    run("euodiismmm", right, a->upper, op, a->unit, M, N, alpha, a, x, c);
    multiply(c, ALPHA, right ? x : a, right ? 0 : op, right ? a : x, right ? op : 0, 0);
}

static void trsm(void) {
    capture_with_host_scalars();
    int right = pick(2), op = any_operation(), count = HAS(LISTED) ? BATCH : 1;
    Matrix *a = square(right ? N : M, count), *x = OPERAND(type, 0, M, N, count),
           *alpha = scalar(type, 2 - I);
    pose(x, a, op, right);
    run(HAS(LISTED) ? "euodiisMMi" : "euodiismm", right, a->upper, op, a->unit, M, N, alpha, a, x,
        count);
    EACH (x) *place(x, b, i, j) *= ALPHA;
}

static void geam(void) {
    int op_a = any_operation(), op_b = any_operation();
    Matrix *a = OPERAND(type, op_a, M, N, 1), *x = OPERAND(type, op_b, M, N, 1),
           *c = OPERAND(type, 0, M, N, 1);
    Matrix *alpha = scalar(type, 2 - I), *beta = scalar(type, 3 + I);
    run("ooiismsmm", op_a, op_b, M, N, alpha, a, beta, x, c);
    EACH (c) *place(c, 0, i, j) = ALPHA * at(a, op_a, 0, i, j) + BETA * at(x, op_b, 0, i, j);
}

static void dgmm(void) {
    int right = pick(2);
    Matrix *a = OPERAND(type, 0, M, N, 1), *x = forwards(right ? N : M),
           *c = OPERAND(type, 0, M, N, 1);
    run("eiimmm", right, M, N, a, x, c);
    EACH (c) *place(c, 0, i, j) = at(a, 0, 0, i, j) * X(right ? j : i);
}

/* Each column's pivot is plain. It lies under the diagonal, if rows are to be exchanged. */
static Matrix *regular(long rows, int shift) {
    Matrix *a = OPERAND(type, 0, rows, N, BATCH);
    EACH (a)
        if (i == (j + shift) % N) *place(a, b, i, j) = 16 + j;
    return upload(a);
}

/* LU, in the expected copy. */
static Matrix *factor(Matrix *a, bool exchanging) {
    Matrix *pivots = vector_of(I32, N * BATCH, 1, 1);
    for (long b = 0; b < BATCH; b++)
        for (long j = 0; j < N; j++) {
            long best = j;
            for (long i = j; i < N && exchanging; i++)
                if (taxicab(*place(a, b, i, j)) > taxicab(*place(a, b, best, j))) best = i;
            if (exchanging) pivots->want[b * N + j] = best + 1;
            for (long l = 0; l < N; l++) {
                Z old = *place(a, b, j, l);
                *place(a, b, j, l) = *place(a, b, best, l), *place(a, b, best, l) = old;
            }
            for (long i = j + 1; i < N; i++) {
                Z ratio = *place(a, b, i, j) /= *place(a, b, j, j);
                for (long l = j + 1; l < N; l++) *place(a, b, i, l) -= ratio * *place(a, b, j, l);
            }
        }
    return pivots;
}

static Matrix *infos(void) {
    Matrix *info = vector_of(I32, BATCH, 1, 1);
    info->want[0] = info->want[1] = 7, upload(info), info->want[0] = info->want[1] = 0;
    return info;
}

/* SECOND is the form that exchanges no rows. */
static void getrf(void) {
    capture_with_host_scalars();
    Matrix *a = regular(N, !HAS(SECOND)), *pivots = factor(a, !HAS(SECOND));
    run("iMpai", N, a, HAS(SECOND) ? NULL : pivots->data, infos(), BATCH);
}

static void getrs(void) {
    capture_with_host_scalars();
    int op = any_operation(), info = 7;
    Matrix *a = regular(N, !HAS(SECOND)), *x = OPERAND(type, 0, N, K, BATCH);
    pose(x, a, op, 0);
    Matrix *pivots = upload(factor(a, !HAS(SECOND)));
    run("oiiMpMpi", op, N, K, upload(a), HAS(SECOND) ? NULL : pivots->data, x, &info, BATCH);
    OK(info);
}

/* REAL is matinv, which takes the matrix itself. Gauss and Jordan give the inverse. */
static void invert(void) {
    Matrix *a = regular(N, !HAS(SECOND)), *x = OPERAND(type, 0, N, N, BATCH);
    for (long b = 0; b < BATCH; b++) {
        Z rows[N][2 * N];
        for (int i = 0; i < N; i++)
            for (int j = 0, from = (i + !HAS(SECOND)) % N; j < N; j++)
                rows[i][j] = *place(a, b, from, j), rows[i][N + j] = from == j;
        for (int j = 0; j < N; j++)
            for (int i = 0; i < N; i++) {
                Z ratio = (rows[i][j] - (i == j)) / rows[j][j];
                for (int l = 0; l < 2 * N; l++) rows[i][l] -= ratio * rows[j][l];
            }
        for (int i = 0; i < N * N; i++) *place(x, b, i / N, i % N) = rows[i / N][N + i % N];
    }
    if (HAS(REAL)) return run("iMMai", N, a, x, infos(), BATCH);
    Matrix *pivots = upload(factor(a, !HAS(SECOND)));
    run("iMpMai", N, upload(a), HAS(SECOND) ? NULL : pivots->data, x, infos(), BATCH);
}

/* Householder's reflections, as LAPACK makes them. */
static void geqrf(void) {
    int info = 7;
    Matrix *a = regular(M, 0), *tau = vector_of(type, N, 1, BATCH);
    run("iiMppi", M, N, a, listed(tau), &info, BATCH);
    OK(info);
    for (long b = 0; b < BATCH; b++)
        for (long j = 0; j < N; j++) {
            Z *v = place(a, b, 0, j), squares = 0;
            for (long i = j; i < M; i++) squares += v[i] * conj(v[i]);
            double length = -copysign(sqrt(creal(squares)), creal(v[j]));
            Z t = *place(tau, b, j, 0) = (length - v[j]) / length;
            for (long i = j + 1; i < M; i++) v[i] /= v[j] - length;
            v[j] = 1;
            for (long l = j + 1; l < N; l++) {
                Z *w = place(a, b, 0, l), sum = 0;
                for (long i = j; i < M; i++) sum += conj(v[i]) * w[i];
                for (long i = j; i < M; i++) w[i] -= conj(t) * sum * v[i];
            }
            v[j] = length;
        }
}

static void gels(void) {
    int info = 7;
    Matrix *a = regular(M, 0), *x = OPERAND(type, 0, M, K, BATCH);
    pose(x, a, 0, 0);
    run("oiiiMMppi", 0, M, N, K, a, x, &info, HAS(SECOND) ? NULL : infos()->data, BATCH);
    OK(info);
    EACH (a) *place(a, b, i, j) = NAN;
    EACH (x)
        if (i >= N) *place(x, b, i, j) = NAN;
}

/* clang-format off */
static const Routine ROUTINES[] = {
    {"SDCZ:?axpy", axpy}, {"HBSDCZ:AxpyEx", axpy, EX},
    {"SDCZ:?scal", scal}, {"C:Csscal", scal, REAL}, {"Z:Zdscal", scal, REAL}, {"HBSZ:ScalEx", scal, EX},
    {"SDCZ:?copy", copy_or_swap}, {"HSZ:CopyEx", copy_or_swap, EX},
    {"SDCZ:?swap", copy_or_swap, SECOND}, {"HSZ:SwapEx", copy_or_swap, SECOND | EX},
    {"SD:?dot", dot}, {"CZ:?dotu", dot}, {"CZ:?dotc", dot, CONJUGATE},
    {"HBSZ:DotEx", dot, EX}, {"HC:DotcEx", dot, EX | CONJUGATE},
    {"SD:?asum", norm}, {"C:Scasum", norm}, {"Z:Dzasum", norm}, {"SD:AsumEx", norm, EX},
    {"SD:?nrm2", norm, SECOND}, {"C:Scnrm2", norm, SECOND}, {"Z:Dznrm2", norm, SECOND},
    {"HBSZ:Nrm2Ex", norm, SECOND | EX},
    {"sdcz:I?amax", extreme}, {"sdcz:I?amin", extreme, SECOND},
    {"HSZ:IamaxEx", extreme, EX}, {"BDC:IaminEx", extreme, SECOND | EX},
    {"SDCZ:?rot", rot}, {"C:Csrot", rot, REAL}, {"Z:Zdrot", rot, REAL}, {"HBSD:RotEx", rot, EX},
    {"SD:?rotm", rotm}, {"SD:RotmEx", rotm, EX}, {"SDCZ:?rotg", rotg}, {"SD:RotgEx", rotg, EX},
    {"SD:?rotmg", rotmg}, {"SD:RotmgEx", rotmg, EX},

    {"SDCZ:?gemv", gemv}, {"SDCZ:?gbmv", gemv, IN_BAND},
    {"SDCZ:?gemvBatched", gemv, LISTED}, {"SDCZ:?gemvStridedBatched", gemv, STRIDED},
    {"H:HSHgemvBatched", gemv, LISTED}, {"H:HSHgemvStridedBatched", gemv, STRIDED},
    {"B:TSTgemvBatched", gemv, LISTED}, {"B:TSTgemvStridedBatched", gemv, STRIDED},
    {"H:HSSgemvBatched", gemv, LISTED | INTO_FLOAT}, {"H:HSSgemvStridedBatched", gemv, STRIDED | INTO_FLOAT},
    {"B:TSSgemvBatched", gemv, LISTED | INTO_FLOAT}, {"B:TSSgemvStridedBatched", gemv, STRIDED | INTO_FLOAT},
    {"SDCZ:?symv", symv, SYMMETRIC}, {"SD:?sbmv", symv, SYMMETRIC | IN_BAND},
    {"SD:?spmv", symv, SYMMETRIC | IS_PACKED}, {"CZ:?hemv", symv, HERMITIAN},
    {"CZ:?hbmv", symv, HERMITIAN | IN_BAND}, {"CZ:?hpmv", symv, HERMITIAN | IS_PACKED},
    {"SDCZ:?trmv", trmv_or_trsv, TRIANGULAR}, {"SDCZ:?trsv", trmv_or_trsv, TRIANGULAR | SECOND},
    {"SDCZ:?tbmv", trmv_or_trsv, TRIANGULAR | IN_BAND}, {"SDCZ:?tbsv", trmv_or_trsv, TRIANGULAR | IN_BAND | SECOND},
    {"SDCZ:?tpmv", trmv_or_trsv, TRIANGULAR | IS_PACKED},
    {"SDCZ:?tpsv", trmv_or_trsv, TRIANGULAR | IS_PACKED | SECOND},
    {"SD:?ger", ger}, {"CZ:?geru", ger}, {"CZ:?gerc", ger, CONJUGATE},
    {"SDCZ:?syr", syr, SYMMETRIC}, {"SDCZ:?syr2", syr, SYMMETRIC | SECOND},
    {"SD:?spr", syr, SYMMETRIC | IS_PACKED}, {"SD:?spr2", syr, SYMMETRIC | IS_PACKED | SECOND},
    {"CZ:?her", syr, HERMITIAN}, {"CZ:?her2", syr, HERMITIAN | SECOND},
    {"CZ:?hpr", syr, HERMITIAN | IS_PACKED}, {"CZ:?hpr2", syr, HERMITIAN | IS_PACKED | SECOND},
    {"SDCZ:?trttp", pack_or_unpack, SYMMETRIC}, {"SDCZ:?tpttr", pack_or_unpack, SYMMETRIC | SECOND},

    {"HSDCZ:?gemm", gemm, IN_HALF}, {"HSDCZ:?gemmBatched", gemm, IN_HALF | LISTED},
    {"HSDCZ:?gemmStridedBatched", gemm, IN_HALF | STRIDED},
    {"CZ:?gemm3m", gemm}, {"C:Cgemm3mBatched", gemm, LISTED}, {"C:Cgemm3mStridedBatched", gemm, STRIDED},
    {"HBSDCZI:GemmEx", gemm, EX}, {"HBIJ:GemmEx", gemm, EX | INTO_FLOAT},
    {"HZI:GemmBatchedEx", gemm, EX | LISTED}, {"BI:GemmBatchedEx", gemm, EX | LISTED | INTO_FLOAT},
    {"BCI:GemmStridedBatchedEx", gemm, EX | STRIDED}, {"HI:GemmStridedBatchedEx", gemm, EX | STRIDED | INTO_FLOAT},
    {"HSI:SgemmEx", gemm, EX | INTO_FLOAT}, {"CJ:CgemmEx", gemm, EX | INTO_FLOAT}, {"C:Cgemm3mEx", gemm, EX},
    {"SD:?gemmGroupedBatched", grouped}, {"HD:GemmGroupedBatchedEx", grouped, EX},
    {"SDCZ:?symm", symm, SYMMETRIC}, {"CZ:?hemm", symm, HERMITIAN}, {"SDCZ:?spmm", symm, SYMMETRIC | IS_PACKED},
    {"SDCZ:?syrk", syrk, SYMMETRIC}, {"SDCZ:?syr2k", syrk, SYMMETRIC | SECOND},
    {"SDCZ:?syrkx", syrk, SYMMETRIC | SECOND | REAL}, {"CZ:?herk", syrk, HERMITIAN},
    {"CZ:?her2k", syrk, HERMITIAN | SECOND}, {"CZ:?herkx", syrk, HERMITIAN | SECOND | REAL},
    {"C:CsyrkEx", syrk, SYMMETRIC | EX}, {"C:Csyrk3mEx", syrk, SYMMETRIC | EX},
    {"C:CherkEx", syrk, HERMITIAN | EX}, {"C:Cherk3mEx", syrk, HERMITIAN | EX},
    {"SDCZ:?trmm", trmm, TRIANGULAR}, {"SDCZ:?trsm", trsm, TRIANGULAR},
    {"SDCZ:?trsmBatched", trsm, TRIANGULAR | LISTED}, {"SDCZ:?geam", geam}, {"SDCZ:?dgmm", dgmm},

    {"SDCZ:?getrfBatched", getrf}, {"SZ:?getrfBatched", getrf, SECOND},
    {"SDCZ:?getrsBatched", getrs}, {"SDCZ:?getrsBatched", getrs, SECOND},
    {"SDCZ:?getriBatched", invert}, {"SZ:?getriBatched", invert, SECOND}, {"SDCZ:?matinvBatched", invert, REAL},
    {"SDCZ:?geqrfBatched", geqrf}, {"SDCZ:?gelsBatched", gels}, {"S:SgelsBatched", gels, SECOND},
};
/* clang-format on */

/* With an argument, only the routines that have it in their name. */
int main(int count, char **words) {
    Routine chosen[sizeof ROUTINES / sizeof *ROUTINES];
    int taken = 0;
    for (size_t i = 0; i < sizeof ROUTINES / sizeof *ROUTINES; i++)
        if (count < 2 || strstr(ROUTINES[i].names, words[1])) chosen[taken++] = ROUTINES[i];
    return test_routines(chosen, taken);
}
