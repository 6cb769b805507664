/* Sparse matrices on the device, made from whole ones and read back as whole ones. */
#pragma once
#define DISABLE_CUSPARSE_DEPRECATED
#include <cusparse.h>

#include "algebra.h"

inline thread_local cusparseHandle_t sparse;
constexpr auto PLAIN = CUSPARSE_OPERATION_NON_TRANSPOSE, TURNED = CUSPARSE_OPERATION_TRANSPOSE;
template <class T> constexpr auto MIRRORED = cusparseOperation_t(1 + COMPLEX<T>);
constexpr auto ZERO = CUSPARSE_INDEX_BASE_ZERO, ONE = CUSPARSE_INDEX_BASE_ONE;
constexpr auto I32 = CUSPARSE_INDEX_32I;
constexpr auto BY_ROW = CUSPARSE_DIRECTION_ROW, BY_COLUMN = CUSPARSE_DIRECTION_COLUMN;

#define OLD(name) TYPED(cusparse, name, name)
#define ARRAYS(a) a.values, a.starts, a.indices
#define CSR(a) a.descr, ARRAYS(a)

inline void open_sparse() {
    OK(cusparseCreate(&sparse));
    OK(cusparseSetStream(sparse, stream));
}

template <class T> Matrix scattered(int rows, int cols) {
    return MATRIX(rows, cols, draw(5) < 2 ? any<T>() : 0);
}

struct Blocks {
    int high = 1, wide = 1;
    cusparseDirection_t order = BY_ROW;
    int place(int i, int j) const { return order == BY_ROW ? i * wide + j : i + j * high; }
};

/* Compressed rows of blocks, with each block's row beside them for the coordinate format. */
template <class T, class I = int> struct Sparse {
    int rows, cols, nnz; /* in blocks */
    cusparseIndexBase_t base;
    Blocks blocks;
    Array<I> starts, indices, row_of;
    Array<T> values;
    cusparseMatDescr_t descr;

    Sparse(int rows, int cols, int nnz, int base = 0, Blocks blocks = {})
        : rows(rows), cols(cols), nnz(nnz), base(base ? ONE : ZERO), blocks(blocks),
          starts(rows + 1), indices(nnz), row_of(nnz), values(nnz * blocks.high * blocks.wide) {
        OK(cusparseCreateMatDescr(&descr));
        OK(cusparseSetMatIndexBase(descr, this->base));
    }

    Sparse(In a, int base = 0, Blocks b = {})
        : Sparse(a.rows / b.high, a.cols / b.wide, 0, base, b) {
        std::vector<I> first{base}, column, row;
        std::vector<T> kept;
        for (int i = 0; i < rows; i++, first.push_back(base + nnz)) {
            for (int j = 0; j < cols; j++) {
                std::vector<T> block(b.high * b.wide);
                bool is_used = false;
                for (int k = 0; k < b.high * b.wide; k++) {
                    Number x = a(i * b.high + k % b.high, j * b.wide + k / b.high);
                    block[b.place(k % b.high, k / b.high)] = as<T>(x), is_used |= x != 0.0;
                }
                if (!is_used) continue;
                nnz++, row.push_back(base + i), column.push_back(base + j);
                kept.insert(kept.end(), block.begin(), block.end());
            }
        }
        starts = first, indices = column, row_of = row, values = kept;
    }

    /* Room for a count of blocks that a call has just given. */
    void resize(int count) {
        indices = Array<I>(nnz = count), row_of = Array<I>(nnz);
        values = Array<T>(nnz * blocks.high * blocks.wide);
    }

    Matrix operator*() const {
        const int high = blocks.high, wide = blocks.wide;
        Matrix a(rows * high, cols * wide);
        auto first = starts.get(), column = indices.get();
        auto kept = values.get();
        if (first[0] != base || first[rows] != nnz + base) return Matrix(0, 0);
        for (int i = 0; i < rows; i++) {
            for (I at = first[i] - base; at < first[i + 1] - base; at++) {
                if (column[at] < base || column[at] >= cols + base) return Matrix(0, 0);
                for (int k = 0; k < high * wide; k++)
                    a(i * high + k % high, (column[at] - base) * wide + k / high) =
                        number(kept[at * high * wide + blocks.place(k % high, k / high)]);
            }
        }
        return a;
    }

    /* As compressed columns, the same arrays are the transposed matrix. */
    cusparseSpMatDescr_t generic(cusparseFormat_t format = CUSPARSE_FORMAT_CSR) const {
        cusparseSpMatDescr_t made = nullptr;
        auto index = sizeof(I) == 4 ? I32 : CUSPARSE_INDEX_64I;
        if (format == CUSPARSE_FORMAT_CSR)
            OK(cusparseCreateCsr(&made, rows, cols, nnz, starts, indices, values, index, index,
                                 base, TYPE<T>));
        else if (format == CUSPARSE_FORMAT_CSC)
            OK(cusparseCreateCsc(&made, cols, rows, nnz, starts, indices, values, index, index,
                                 base, TYPE<T>));
        else
            OK(cusparseCreateCoo(&made, rows, cols, nnz, row_of, indices, values, index, base,
                                 TYPE<T>));
        return made;
    }
};

/* A scalar argument, in the host's memory. */
template <class T> struct Scalar {
    Number is;
    T held;
    Scalar(Number is = any<T>()) : is(is), held(as<T>(is)) {}
    operator const T *() const { return &held; }
};
