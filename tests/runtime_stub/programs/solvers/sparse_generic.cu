// cuSPARSE's generic API.
// build: -lcusparse
// cards: gfx1100,gfx942 gfx942
// needs: rocm
#include <cuda_fp16.h>

#include "sparse.h"

const int m = 6, n = 5, k = 4;
constexpr auto ROWS = CUSPARSE_FORMAT_CSR, COLUMNS = CUSPARSE_FORMAT_CSC,
               PLACES = CUSPARSE_FORMAT_COO;

template <class T> cusparseDnVecDescr_t vector(const Dense<T> &x) {
    cusparseDnVecDescr_t made = nullptr;
    OK(cusparseCreateDnVec(&made, x.rows, x, TYPE<T>));
    return made;
}

template <class T> struct Ordered {
    bool by_row;
    Dense<T> kept;
    cusparseDnMatDescr_t descr = nullptr;
    Ordered(In a, bool by_row) : by_row(by_row), kept(operated(by_row, a)) {
        OK(cusparseCreateDnMat(&descr, a.rows, a.cols, kept.ld, kept, TYPE<T>,
                               by_row ? CUSPARSE_ORDER_ROW : CUSPARSE_ORDER_COL));
    }
    Matrix operator*() const { return operated(by_row, *kept); }
};

/* As in PyTorch and CuPy, a buffer of no bytes is the null pointer. */
void *buffer(size_t size) { return size ? Array<char>(size).at : nullptr; }
#define BUFFERED(name, ...)                                \
    do {                                                   \
        size_t size = 0;                                   \
        OK(name##_bufferSize(sparse, __VA_ARGS__, &size)); \
        OK(name(sparse, __VA_ARGS__, buffer(size)));       \
    } while (0)

template <class T> void settings() {
    int version, major, minor, patch;
    OK(cusparseGetVersion(sparse, &version));
    OK(cusparseGetProperty(MAJOR_VERSION, &major));
    OK(cusparseGetProperty(MINOR_VERSION, &minor));
    OK(cusparseGetProperty(PATCH_LEVEL, &patch));
    SHOW(major);
    SAME(version, major * 1000 + minor * 100 + patch);
    puts(cusparseGetErrorName(CUSPARSE_STATUS_ZERO_PIVOT));
    TRUE(strlen(cusparseGetErrorString(CUSPARSE_STATUS_NOT_SUPPORTED)));
    cudaStream_t kept;
    for (cudaStream_t each : {cudaStreamLegacy, cudaStreamPerThread, stream}) {
        OK(cusparseSetStream(sparse, each));
        OK(cusparseGetStream(sparse, &kept));
        TRUE(kept == each);
    }
    cusparsePointerMode_t mode;
    OK(cusparseGetPointerMode(sparse, &mode));
    SHOW(mode);
    cusparseMatDescr_t a;
    OK(cusparseCreateMatDescr(&a));
    for (int turn = 0; turn < 2; turn++) {
        printf("descriptor: %d %d %d %d\n", cusparseGetMatType(a), cusparseGetMatFillMode(a),
               cusparseGetMatDiagType(a), cusparseGetMatIndexBase(a));
        OK(cusparseSetMatType(a, CUSPARSE_MATRIX_TYPE_TRIANGULAR));
        OK(cusparseSetMatFillMode(a, CUSPARSE_FILL_MODE_UPPER));
        OK(cusparseSetMatDiagType(a, CUSPARSE_DIAG_TYPE_UNIT));
        OK(cusparseSetMatIndexBase(a, ONE));
    }
    OK(cusparseDestroyMatDescr(a));
}

/* Makes each kind of descriptor with distinct values, and prints what it gives back. */
template <class T> void descriptors() {
    Array<double2> memory(16);
    void *p = memory + 1, *q = memory + 2, *r = memory + 3, *s = memory + 4;
    const auto I64 = CUSPARSE_INDEX_64I;
    int64_t size[4] = {};
    void *at[3] = {};
    auto seen = (const void **)at;
    cusparseIndexType_t index[2] = {};
    cusparseIndexBase_t base = {};
    cudaDataType type = {};
    cusparseOrder_t order = {};
    cusparseFormat_t format = {};
    int count = 0;
    auto show = [&](const char *call, int status) {
        printf("%.*s = %d:", (int)strcspn(call, "("), call, status);
        for (auto &each : size) printf(" %d", (int)each), each = 0;
        for (auto &each : at) printf(" %d", each ? int((double2 *)each - memory) : 0), each = 0;
        printf(" %d %d %d %d %d %d %d\n", index[0], index[1], base, type, order, format, count);
        index[0] = index[1] = {}, base = {}, type = {}, order = {}, format = {}, count = 0;
    };
#define GET(...) show(#__VA_ARGS__, cusparse##__VA_ARGS__)
    cusparseSpMatDescr_t a;
    cusparseConstSpMatDescr_t c;
    OK(cusparseCreateCsr(&a, 7, 8, 9, p, q, r, I64, I64, ONE, CUDA_R_64F));
    GET(CsrGet(a, size, size + 1, size + 2, at, at + 1, at + 2, index, index + 1, &base, &type));
    OK(cusparseCsrSetPointers(a, q, r, s));
    GET(ConstCsrGet(a, size, size + 1, size + 2, seen, seen + 1, seen + 2, index, index + 1, &base,
                    &type));
    OK(cusparseSpMatSetValues(a, p));
    GET(SpMatGetValues(a, at));
    GET(ConstSpMatGetValues(a, seen));
    GET(SpMatGetIndexBase(a, &base));
    GET(SpMatGetStridedBatch(a, &count));
    OK(cusparseCsrSetStridedBatch(a, 3, 8, 9));
    GET(SpMatGetStridedBatch(a, &count));
    int unit = CUSPARSE_DIAG_TYPE_UNIT;
    OK(cusparseSpMatSetAttribute(a, CUSPARSE_SPMAT_DIAG_TYPE, &unit, sizeof unit));
    GET(SpMatGetAttribute(a, CUSPARSE_SPMAT_DIAG_TYPE, &count, sizeof count));
    GET(SpMatGetAttribute(a, CUSPARSE_SPMAT_FILL_MODE, &count, sizeof count));
    OK(cusparseCreateCsc(&a, 7, 8, 9, p, q, r, I32, I32, ZERO, CUDA_C_32F));
    OK(cusparseCscSetPointers(a, q, r, s));
    GET(CscGet(a, size, size + 1, size + 2, at, at + 1, at + 2, index, index + 1, &base, &type));
    OK(cusparseCreateCoo(&a, 7, 8, 9, p, q, r, I64, ONE, CUDA_C_64F));
    OK(cusparseCooSetPointers(a, q, r, s));
    GET(CooGet(a, size, size + 1, size + 2, at, at + 1, at + 2, index, &base, &type));
    OK(cusparseCooSetStridedBatch(a, 2, 9));
    GET(SpMatGetStridedBatch(a, &count));
    OK(cusparseCreateBlockedEll(&a, 8, 6, 2, 4, p, q, I32, ZERO, CUDA_R_64F));
    GET(BlockedEllGet(a, size, size + 1, size + 2, size + 3, at, at + 1, index, &base, &type));
    auto done = [&] {
        GET(SpMatGetFormat(c, &format));
        OK(cusparseDestroySpMat(c));
    };
    OK(cusparseCreateConstCsr(&c, 7, 8, 9, p, q, r, I32, I32, ONE, CUDA_R_64F));
    GET(SpMatGetSize(c, size, size + 1, size + 2));
    done();
    OK(cusparseCreateConstCsc(&c, 7, 8, 9, p, q, r, I32, I32, ONE, CUDA_R_64F));
    GET(ConstCscGet(c, size, size + 1, size + 2, seen, seen + 1, seen + 2, index, index + 1, &base,
                    &type));
    done();
    OK(cusparseCreateConstCoo(&c, 7, 8, 9, p, q, r, I32, ONE, CUDA_R_64F));
    GET(ConstCooGet(c, size, size + 1, size + 2, seen, seen + 1, seen + 2, index, &base, &type));
    done();
    OK(cusparseCreateConstBlockedEll(&c, 8, 6, 2, 4, p, q, I32, ZERO, CUDA_R_64F));
    GET(ConstBlockedEllGet(c, size, size + 1, size + 2, size + 3, seen, seen + 1, index, &base,
                           &type));
    done();

    cusparseSpVecDescr_t x;
    cusparseConstSpVecDescr_t cx;
    OK(cusparseCreateSpVec(&x, 9, 4, p, q, I64, ONE, CUDA_C_32F));
    GET(SpVecGet(x, size, size + 1, at, at + 1, index, &base, &type));
    OK(cusparseSpVecSetValues(x, r));
    GET(SpVecGetValues(x, at));
    GET(SpVecGetIndexBase(x, &base));
    OK(cusparseCreateConstSpVec(&cx, 9, 4, p, q, I32, ONE, CUDA_R_64F));
    GET(ConstSpVecGet(cx, size, size + 1, seen, seen + 1, index, &base, &type));
    GET(ConstSpVecGetValues(cx, seen));
    OK(cusparseDestroySpVec(cx));
    cusparseDnVecDescr_t y;
    cusparseConstDnVecDescr_t cy;
    OK(cusparseCreateDnVec(&y, 9, p, CUDA_C_32F));
    GET(DnVecGet(y, size, at, &type));
    OK(cusparseDnVecSetValues(y, r));
    GET(DnVecGetValues(y, at));
    OK(cusparseCreateConstDnVec(&cy, 9, q, CUDA_R_64F));
    GET(ConstDnVecGet(cy, size, seen, &type));
    GET(ConstDnVecGetValues(cy, seen));
    OK(cusparseDestroyDnVec(cy));
    cusparseDnMatDescr_t b;
    cusparseConstDnMatDescr_t cb;
    OK(cusparseCreateDnMat(&b, 3, 4, 5, p, CUDA_C_32F, CUSPARSE_ORDER_ROW));
    GET(DnMatGet(b, size, size + 1, size + 2, at, &type, &order));
    OK(cusparseDnMatSetValues(b, r));
    GET(DnMatGetValues(b, at));
    OK(cusparseDnMatSetStridedBatch(b, 2, 30));
    GET(DnMatGetStridedBatch(b, &count, size));
    OK(cusparseCreateConstDnMat(&cb, 3, 4, 5, q, CUDA_R_64F, CUSPARSE_ORDER_COL));
    GET(ConstDnMatGet(cb, size, size + 1, size + 2, seen, &type, &order));
    GET(ConstDnMatGetValues(cb, seen));
    OK(cusparseDestroyDnMat(cb));
}

template <class T> void vectors() {
    Matrix few = MATRIX(m, 1, i % 3 != 1 ? any<T>() : 0), all = random<T>(m, 1);
    Sparse<T> x(transposed(few), 1);
    Dense<T> y(all);
    Scalar<T> alpha, beta, c(0.6), s(0.8);
    cusparseSpVecDescr_t made;
    OK(cusparseCreateSpVec(&made, m, x.nnz, x.indices, x.values, I32, ONE, TYPE<T>));
    for (auto op : {PLAIN, COMPLEX<T> ? MIRRORED<T> : PLAIN}) {
        T sum = {};
        BUFFERED(cusparseSpVV, op, made, vector(y), &sum, TYPE<T>);
        NEAR(MATRIX(1, 1, number(sum)), operated(op == PLAIN ? 1 : 2, few) * all);
    }
    OK(cusparseAxpby(sparse, alpha, made, beta, vector(y)));
    NEAR(*y, alpha.is * few + beta.is * all);
    y.put(all);
    OK(cusparseRot(sparse, c, s, made, vector(y)));
    NEAR(transposed(*x), masked(c.is * few + s.is * all, few));
    NEAR(masked(*y, few), masked(c.is * all + -s.is * few, few));
    y.put(all);
    OK(cusparseGather(sparse, vector(y), made));
    NEAR(transposed(*x), masked(all, few));
    y.put(0.0 * all);
    OK(cusparseScatter(sparse, made, vector(y)));
    NEAR(*y, masked(all, few));
}

template <class T, class I>
void vector_product(cusparseFormat_t format, cusparseOperation_t op,
                    cusparseSpMVAlg_t how = CUSPARSE_SPMV_ALG_DEFAULT) {
    Matrix whole = scattered<T>(m, n), a = operated(op, whole);
    Sparse<T, I> kept(operated(format == COLUMNS, whole), op == TURNED);
    Matrix x = random<T>(a.cols, 1), y = random<T>(a.rows, 1);
    Dense<T> out(y), fresh(a.rows, 1);
    Scalar<T> alpha, beta, zero(0);
    auto matrix = kept.generic(format);
    auto in = vector<T>(x);
    BUFFERED(cusparseSpMV, op, alpha, matrix, in, beta, vector(out), TYPE<T>, how);
    NEAR(*out, alpha.is * (a * x) + beta.is * y);
    BUFFERED(cusparseSpMV, op, alpha, matrix, in, zero, vector(fresh), TYPE<T>, how);
    NEAR(*fresh, alpha.is * (a * x));
}

template <class T> void spmv() {
    for (auto format : {ROWS, COLUMNS, PLACES})
        for (auto op : {PLAIN, TURNED, MIRRORED<T>}) vector_product<T, int>(format, op);
    vector_product<T, int64_t>(ROWS, PLAIN, CUSPARSE_SPMV_CSR_ALG1);
    vector_product<T, int>(ROWS, PLAIN, CUSPARSE_SPMV_CSR_ALG2);
    vector_product<T, int64_t>(PLACES, PLAIN, CUSPARSE_SPMV_COO_ALG1);
    vector_product<T, int>(PLACES, PLAIN, CUSPARSE_SPMV_COO_ALG2);

    /* One descriptor serves both operations, and then another pattern. */
    Matrix whole = scattered<T>(n, n), turned = MATRIX(n, n, whole(n - 1 - i, j)),
           x = random<T>(n, 1);
    Sparse<T> a(whole), b(turned);
    Dense<T> y(n, 1), scalars(MATRIX(2, 1, 2 - 2 * i));
    auto matrix = a.generic();
    OK(cusparseSetPointerMode(sparse, CUSPARSE_POINTER_MODE_DEVICE));
#define PRODUCT(op) \
    op, scalars, matrix, vector<T>(x), scalars + 1, vector(y), TYPE<T>, CUSPARSE_SPMV_ALG_DEFAULT
    for (auto op : {PLAIN, TURNED}) {
        BUFFERED(cusparseSpMV, PRODUCT(op));
        NEAR(*y, 2.0 * (operated(op, whole) * x));
    }
    OK(cusparseCsrSetPointers(matrix, b.starts, b.indices, b.values));
    BUFFERED(cusparseSpMV, PRODUCT(PLAIN));
    NEAR(*y, 2.0 * (turned * x));
    size_t size;
    OK(cusparseSpMV_bufferSize(sparse, PRODUCT(PLAIN), &size));
    void *room = buffer(size);
    OK(cusparseSpMV_preprocess(sparse, PRODUCT(PLAIN), room));
    x = random<T>(n, 1);
    OK(cusparseSpMV(sparse, PRODUCT(PLAIN), room));
    NEAR(*y, 2.0 * (turned * x));
    OK(cusparseSetPointerMode(sparse, CUSPARSE_POINTER_MODE_HOST));
}

template <class T>
void matrix_product(cusparseFormat_t format, cusparseOperation_t op_a, cusparseOperation_t op_b,
                    bool b_rows, bool c_rows, cusparseSpMMAlg_t how = CUSPARSE_SPMM_ALG_DEFAULT) {
    Matrix whole = scattered<T>(m, n), a = operated(op_a, whole);
    Sparse<T> kept(operated(format == COLUMNS, whole), b_rows);
    Matrix b = random<T>(a.cols, k), c = random<T>(a.rows, k);
    Ordered<T> in(operated(op_b, b), b_rows), out(c, c_rows);
    Scalar<T> alpha, beta;
    auto matrix = kept.generic(format);
#define FACTORS sparse, op_a, op_b, alpha, matrix, in.descr, beta, out.descr, TYPE<T>, how
    size_t size = 0;
    OK(cusparseSpMM_bufferSize(FACTORS, &size));
    void *room =
        buffer(size + (how == CUSPARSE_SPMM_COO_ALG2)); /* it asks for none, and needs one */
    if (how == CUSPARSE_SPMM_CSR_ALG1) OK(cusparseSpMM_preprocess(FACTORS, room));
    OK(cusparseSpMM(FACTORS, room));
    NEAR(*out, alpha.is * (a * b) + beta.is * c);
}

template <class T> void spmm() {
    for (auto format : {ROWS, COLUMNS, PLACES}) {
        matrix_product<T>(format, PLAIN, PLAIN, false, false);
        matrix_product<T>(format, PLAIN, TURNED, true, true);
        matrix_product<T>(format, TURNED, PLAIN, true, false);
        matrix_product<T>(format, MIRRORED<T>, MIRRORED<T>, false, true);
    }
    for (auto how : {CUSPARSE_SPMM_CSR_ALG1, CUSPARSE_SPMM_CSR_ALG2})
        matrix_product<T>(ROWS, PLAIN, PLAIN, true, true, how);
    for (auto how : {CUSPARSE_SPMM_COO_ALG1, CUSPARSE_SPMM_COO_ALG2, CUSPARSE_SPMM_COO_ALG3,
                     CUSPARSE_SPMM_COO_ALG4})
        matrix_product<T>(PLACES, PLAIN, PLAIN, false, false, how);

    /* Two products at once, into memory that holds NaNs. */
    Matrix whole = scattered<T>(m, n), b = random<T>(n, 2 * k);
    Sparse<T> a(whole);
    Dense<T> in(b), out(m, 2 * k);
    cusparseDnMatDescr_t right, result;
    OK(cusparseCreateDnMat(&right, n, k, in.ld, in, TYPE<T>, CUSPARSE_ORDER_COL));
    OK(cusparseCreateDnMat(&result, m, k, out.ld, out, TYPE<T>, CUSPARSE_ORDER_COL));
    OK(cusparseDnMatSetStridedBatch(right, 2, k * in.ld));
    OK(cusparseDnMatSetStridedBatch(result, 2, k * out.ld));
    auto matrix = a.generic();
    OK(cusparseCsrSetStridedBatch(matrix, 2, 0, 0));
    BUFFERED(cusparseSpMM, PLAIN, PLAIN, Scalar<T>(1), matrix, right, Scalar<T>(0), result, TYPE<T>,
             CUSPARSE_SPMM_CSR_ALG2);
    NEAR(*out, whole * b);
}

/* cuSPARSE 12.6 faults on these odd leading dimensions. */
template <class T> void merged_spmm() {
    matrix_product<T>(ROWS, PLAIN, PLAIN, true, true, CUSPARSE_SPMM_CSR_ALG3);
}

template <class T> void halves() {
    Matrix whole = scattered<T>(m, n), b = random<T>(n, k);
    Sparse<__half> a(whole);
    Dense<__half> in(b), out(Matrix(m, k)), y(Matrix(m, 1));
    cusparseSpMatDescr_t matrix;
    cusparseDnMatDescr_t right, result;
    cusparseDnVecDescr_t from, to;
    OK(cusparseCreateCsr(&matrix, m, n, a.nnz, a.starts, a.indices, a.values, I32, I32, ZERO,
                         CUDA_R_16F));
    OK(cusparseCreateDnMat(&right, n, k, in.ld, in, CUDA_R_16F, CUSPARSE_ORDER_COL));
    OK(cusparseCreateDnMat(&result, m, k, out.ld, out, CUDA_R_16F, CUSPARSE_ORDER_COL));
    OK(cusparseCreateDnVec(&from, n, in, CUDA_R_16F));
    OK(cusparseCreateDnVec(&to, m, y, CUDA_R_16F));
    Scalar<T> one(1), zero(0);
    BUFFERED(cusparseSpMM, PLAIN, PLAIN, one, matrix, right, zero, result, CUDA_R_32F,
             CUSPARSE_SPMM_ALG_DEFAULT);
    compare(__LINE__, *out, whole * b, 2e-3);
    BUFFERED(cusparseSpMV, PLAIN, one, matrix, from, zero, to, CUDA_R_32F,
             CUSPARSE_SPMV_ALG_DEFAULT);
    compare(__LINE__, *y, whole * part(b, n, 1), 2e-3);
}

template <class T> void sddmm() {
    for (auto op : {PLAIN, TURNED}) {
        Matrix a = random<T>(m, k), b = random<T>(k, n), c = scattered<T>(m, n);
        Ordered<T> left(operated(op, a), op), right(b, op);
        Sparse<T> out(c, op);
        Scalar<T> alpha, beta;
        auto matrix = out.generic();
#define SAMPLED                                                               \
    sparse, op, PLAIN, alpha, left.descr, right.descr, beta, matrix, TYPE<T>, \
        CUSPARSE_SDDMM_ALG_DEFAULT
        size_t size = 0;
        OK(cusparseSDDMM_bufferSize(SAMPLED, &size));
        void *room = buffer(size);
        OK(cusparseSDDMM_preprocess(SAMPLED, room));
        OK(cusparseSDDMM(SAMPLED, room));
        NEAR(*out, masked(alpha.is * (a * b) + beta.is * c, c));
    }
}

template <class T> void sparse_product(In a, In b, cusparseSpGEMMAlg_t how, bool is_reused) {
    Sparse<T> left(a), right(b), out(a.rows, b.cols, 0);
    Scalar<T> alpha, zero(0);
    cusparseSpMatDescr_t x = left.generic(), y = right.generic(), z;
    cusparseSpGEMMDescr_t plan;
    OK(cusparseCreateCsr(&z, a.rows, b.cols, 0, out.starts, nullptr, nullptr, I32, I32, ZERO,
                         TYPE<T>));
    OK(cusparseSpGEMM_createDescr(&plan));
    auto allocate = [&] {
        int64_t rows, cols, nnz = 0;
        OK(cusparseSpMatGetSize(z, &rows, &cols, &nnz));
        out.resize(nnz);
        OK(cusparseCsrSetPointers(z, out.starts, out.indices, out.values));
    };
#define WHOLE sparse, PLAIN, PLAIN, alpha, x, y, zero, z, TYPE<T>, how, plan
#define PATTERN sparse, PLAIN, PLAIN, x, y, z, how, plan
    size_t size[5] = {};
    if (is_reused) {
        OK(cusparseSpGEMMreuse_workEstimation(PATTERN, size, nullptr));
        OK(cusparseSpGEMMreuse_workEstimation(PATTERN, size, buffer(size[0])));
        OK(cusparseSpGEMMreuse_nnz(PATTERN, size + 1, nullptr, size + 2, nullptr, size + 3,
                                   nullptr));
        OK(cusparseSpGEMMreuse_nnz(PATTERN, size + 1, buffer(size[1]), size + 2, buffer(size[2]),
                                   size + 3, buffer(size[3])));
        allocate();
        OK(cudaMemsetAsync(out.values, 0, out.nnz * sizeof(T), stream));
        OK(cusparseSpGEMMreuse_copy(PATTERN, size + 4, nullptr));
        OK(cusparseSpGEMMreuse_copy(PATTERN, size + 4, buffer(size[4])));
        OK(cusparseSpGEMMreuse_compute(WHOLE));
        alpha = any<T>();
        OK(cusparseSpGEMMreuse_compute(WHOLE));
    } else {
        OK(cusparseSpGEMM_workEstimation(WHOLE, size, nullptr));
        OK(cusparseSpGEMM_workEstimation(WHOLE, size, buffer(size[0])));
        if (how == CUSPARSE_SPGEMM_ALG3) {
            OK(cusparseSpGEMM_estimateMemory(WHOLE, 0.5, size + 2, nullptr, nullptr));
            OK(cusparseSpGEMM_estimateMemory(WHOLE, 0.5, size + 2, buffer(size[2]), size + 1));
        } else {
            OK(cusparseSpGEMM_compute(WHOLE, size + 1, nullptr));
        }
        OK(cusparseSpGEMM_compute(WHOLE, size + 1, buffer(size[1])));
        allocate();
        OK(cusparseSpGEMM_copy(WHOLE));
    }
    NEAR(*out, alpha.is * (a * b));
    OK(cusparseSpGEMM_destroyDescr(plan));
}

template <class T> void spgemm() {
    Matrix a = scattered<T>(m, k), b = scattered<T>(k, n);
    sparse_product<T>(a, b, CUSPARSE_SPGEMM_DEFAULT, false);
    sparse_product<T>(a, b, CUSPARSE_SPGEMM_ALG3, false);
    sparse_product<T>(a, b, CUSPARSE_SPGEMM_DEFAULT, true);
    sparse_product<T>(a, b, CUSPARSE_SPGEMM_CSR_ALG_DETERMINITIC, true);
    sparse_product<T>(MATRIX(m, k, j == 0), MATRIX(k, n, i == 1), CUSPARSE_SPGEMM_DEFAULT, false);
}

/* The matrix holds both triangles, and its attributes choose one. */
template <class T> void triangular() {
    for (int form = 0; form < 4; form++) {
        int upper = form % 2, unit = form / 2;
        auto op = form == 1 ? TURNED : form == 2 ? MIRRORED<T> : PLAIN;
        auto op_b = form == 3 ? TURNED : PLAIN;
        Matrix whole = scattered<T>(m, m) + 2.0 * identity(m), x = random<T>(m, k);
        Matrix b = 0.5 * (operated(op, triangle(whole, upper, unit)) * x);
        Sparse<T> a(whole, unit);
        auto matrix = a.generic(form == 3 ? PLACES : ROWS);
        OK(cusparseSpMatSetAttribute(matrix, CUSPARSE_SPMAT_FILL_MODE, &upper, sizeof upper));
        OK(cusparseSpMatSetAttribute(matrix, CUSPARSE_SPMAT_DIAG_TYPE, &unit, sizeof unit));
        Scalar<T> alpha(2);
        size_t size = 0;

        Dense<T> y(m, 1);
        auto from = vector<T>(part(b, m, 1)), to = vector(y);
        cusparseSpSVDescr_t one;
        OK(cusparseSpSV_createDescr(&one));
#define ONE_SIDE sparse, op, alpha, matrix, from, to, TYPE<T>, CUSPARSE_SPSV_ALG_DEFAULT, one
        OK(cusparseSpSV_bufferSize(ONE_SIDE, &size));
        OK(cusparseSpSV_analysis(ONE_SIDE, buffer(size)));
        OK(cusparseSpSV_solve(ONE_SIDE));
        NEAR(*y, part(x, m, 1));
        OK(cusparseSpSV_destroyDescr(one));

        Ordered<T> in(operated(op_b, b), form == 1),
            out(form ? Ordered<T>(0.0 * x, form == 1) : in);
        cusparseSpSMDescr_t many;
        OK(cusparseSpSM_createDescr(&many));
#define SIDES \
    sparse, op, op_b, alpha, matrix, in.descr, out.descr, TYPE<T>, CUSPARSE_SPSM_ALG_DEFAULT, many
        OK(cusparseSpSM_bufferSize(SIDES, &size));
        OK(cusparseSpSM_analysis(SIDES, buffer(size)));
        OK(cusparseSpSM_solve(SIDES));
        NEAR(*out, x);
        OK(cusparseSpSM_destroyDescr(many));
    }
}

/* One descriptor serves for both triangles, and then gets new values. */
template <class T> void resolved() {
    Matrix whole = scattered<T>(m, m) + 2.0 * identity(m), x = random<T>(m, 1);
    Sparse<T> a(whole), twice(2.0 * whole);
    Dense<T> b(x), y(m, 1);
    auto matrix = a.generic();
    auto from = vector(b), to = vector(y);
    Scalar<T> alpha(1);
    const auto op = PLAIN, op_b = PLAIN;
    size_t size = 0;
    for (int upper : {0, 1}) {
        cusparseSpSVDescr_t one;
        OK(cusparseSpSV_createDescr(&one));
        OK(cusparseSpMatSetAttribute(matrix, CUSPARSE_SPMAT_FILL_MODE, &upper, sizeof upper));
        OK(cusparseSpSV_bufferSize(ONE_SIDE, &size));
        OK(cusparseSpSV_analysis(ONE_SIDE, buffer(size)));
        OK(cusparseSpSV_solve(ONE_SIDE));
        NEAR(triangle(whole, upper) * *y, x);
        OK(cusparseSpSV_updateMatrix(sparse, one, twice.values, CUSPARSE_SPSV_UPDATE_GENERAL));
        OK(cusparseSpSV_solve(ONE_SIDE));
        NEAR(triangle(whole, upper) * *y, 0.5 * x);
    }
    Ordered<T> in(random<T>(m, k), false), out(Matrix(m, k), false);
    cusparseSpSMDescr_t many;
    OK(cusparseSpSM_createDescr(&many));
    OK(cusparseSpSM_bufferSize(SIDES, &size));
    OK(cusparseSpSM_analysis(SIDES, buffer(size)));
    OK(cusparseSpSM_updateMatrix(sparse, many, twice.values, CUSPARSE_SPSM_UPDATE_GENERAL));
    OK(cusparseSpSM_solve(SIDES));
    NEAR(triangle(whole, true) * *out, 0.5 * *in);
}

/* cuSPARSE solves it. The stub must refuse, since hipSPARSE would be wrong. */
template <class T> void unsorted() {
    Sparse<T> a(triangle(MATRIX(2, 2, 1), false));
    a.indices.set(std::vector{0, 1, 0}.data());
    auto from = vector<T>(random<T>(2, 1)), to = vector<T>(Matrix(2, 1));
    Scalar<T> alpha;
    const auto op = PLAIN;
    for (auto matrix : {a.generic(ROWS), a.generic(PLACES)}) {
        cusparseSpSVDescr_t one;
        size_t size = 0;
        OK(cusparseSpSV_createDescr(&one));
        OK(cusparseSpSV_bufferSize(ONE_SIDE, &size));
        SAME(cusparseSpSV_analysis(ONE_SIDE, buffer(size)), CUSPARSE_STATUS_NOT_SUPPORTED);
    }
}

/* More descriptors end in a capture than the stub lets gather, and then one after it. */
template <class T> void many_ends() {
    Sparse<T> a(identity(2));
    TRUE(captured([&] {
        for (int turn = 0; turn < 300; turn++) OK(cusparseDestroySpMat(a.generic()));
    }));
    OK(cusparseDestroySpMat(a.generic()));
}

/* A real matrix, and complex vectors. */
template <class T> void mixed() {
    using Pair = std::conditional_t<KIND<T> != 0, double2, float2>;
    Matrix whole = scattered<T>(n, n), x = random<Pair>(n, 1);
    auto matrix = Sparse<T>(whole).generic();
    for (auto op : {PLAIN, TURNED}) {
        Dense<Pair> y(n, 1);
        BUFFERED(cusparseSpMV, op, Scalar<Pair>(1), matrix, vector<Pair>(x), Scalar<Pair>(0),
                 vector(y), TYPE<Pair>, CUSPARSE_SPMV_ALG_DEFAULT);
        NEAR(*y, operated(op, whole) * x);
    }
}

/* An empty matrix only scales the result. */
template <class T> void empty() {
    Matrix y = random<T>(m, 1), c = random<T>(m, k);
    Dense<T> out(y);
    Ordered<T> in(random<T>(n, k), false), result(c, false);
    Scalar<T> alpha, beta;
    auto matrix = Sparse<T>(Matrix(m, n)).generic();
    BUFFERED(cusparseSpMV, PLAIN, alpha, matrix, vector<T>(random<T>(n, 1)), beta, vector(out),
             TYPE<T>, CUSPARSE_SPMV_ALG_DEFAULT);
    NEAR(*out, beta.is * y);
    BUFFERED(cusparseSpMM, PLAIN, PLAIN, alpha, matrix, in.descr, beta, result.descr, TYPE<T>,
             CUSPARSE_SPMM_ALG_DEFAULT);
    NEAR(*result, beta.is * c);
}

template <class T> void densities() {
    for (auto format : {ROWS, COLUMNS, PLACES}) {
        for (bool by_row : {false, true}) {
            Matrix whole = scattered<T>(m, n), stored = operated(format == COLUMNS, whole);
            Ordered<T> in(whole, by_row), out(random<T>(m, n), by_row);
            Sparse<T> a(stored.rows, stored.cols, 0);
            auto matrix = a.generic(format);
#define THINNED sparse, in.descr, matrix, CUSPARSE_DENSETOSPARSE_ALG_DEFAULT
            size_t size = 0;
            int64_t rows, cols, nnz = 0;
            OK(cusparseDenseToSparse_bufferSize(THINNED, &size));
            void *room = buffer(size);
            OK(cusparseDenseToSparse_analysis(THINNED, room));
            OK(cusparseSpMatGetSize(matrix, &rows, &cols, &nnz));
            a.resize(nnz);
            OK((format == ROWS      ? cusparseCsrSetPointers
                : format == COLUMNS ? cusparseCscSetPointers
                                    : cusparseCooSetPointers)(
                matrix, format == PLACES ? a.row_of : a.starts, a.indices, a.values));
            OK(cusparseDenseToSparse_convert(THINNED, room));
            TRUE(a.indices.get() == Sparse<T>(stored).indices.get());
            BUFFERED(cusparseSparseToDense, matrix, out.descr, CUSPARSE_SPARSETODENSE_ALG_DEFAULT);
            NEAR(*out, whole);
        }
    }
}

/* As in a framework, the descriptors serve once, and end during the capture. */
template <class T> void capture() {
    Matrix whole = scattered<T>(m, n);
    Sparse<T> a(whole);
    Dense<T> x(n, 1), y(m, 1);
    Ordered<T> b(Matrix(n, k), false), c(Matrix(m, k), false);
    Scalar<T> one(1), zero(0);
    auto matrix = a.generic();
    auto from = vector(x), to = vector(y);
#define SINGLE sparse, PLAIN, one, matrix, from, zero, to, TYPE<T>, CUSPARSE_SPMV_ALG_DEFAULT
#define MANY \
    sparse, PLAIN, PLAIN, one, matrix, b.descr, zero, c.descr, TYPE<T>, CUSPARSE_SPMM_ALG_DEFAULT
    size_t sizes[2] = {};
    OK(cusparseSpMV_bufferSize(SINGLE, sizes));
    OK(cusparseSpMM_bufferSize(MANY, sizes + 1));
    void *rooms[2] = {buffer(sizes[0]), buffer(sizes[1])};
    cudaGraphExec_t graph = captured([&] {
        OK(cusparseSpMV(SINGLE, rooms[0]));
        OK(cusparseSpMM(MANY, rooms[1]));
        OK(cusparseDestroySpMat(matrix));
        OK(cusparseDestroyDnVec(to));
        OK(cusparseDestroyDnMat(c.descr));
    });
    for (int turn = 0; turn < 2; turn++) {
        x.put(random<T>(n, 1)), b.kept.put(random<T>(n, k));
        OK(cudaGraphLaunch(graph, stream));
        NEAR(*y, whole * *x);
        NEAR(*c, whole * *b);
    }
}

template <class T> void threads() {
    in_threads([] {
        open_sparse();
        for (int turn = 0; turn < 3; turn++) vector_product<T, int>(ROWS, PLAIN);
        OK(cusparseDestroy(sparse));
    });
}

int main(int count, char **words) {
    begin(count, words);
    open_sparse();
    RUN_ONCE(settings), RUN_ONCE(descriptors);
    RUN(vectors), RUN(spmv), RUN(spmm), RUN(sddmm), RUN(spgemm), RUN(triangular), RUN(densities);
    RUN_ONCE(resolved), RUN_REAL(mixed), RUN_ONCE(empty);
    RUN_ASKED(merged_spmm), RUN_ASKED(unsorted), RUN_ASKED(many_ends);
    RUN_ONCE(halves), RUN_ONCE(capture), RUN_ONCE(threads);
    OK(cusparseDestroy(sparse));
}
