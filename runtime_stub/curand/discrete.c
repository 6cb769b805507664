/* Distributions that a program's own kernels draw from, with `curand_discrete`. Those kernels read
 * the structures of cuRAND's header, so rocRAND's tables cannot serve. */
#include <stdlib.h>

#include "common/libcuda.h"

enum { MOST_LAMBDA = 400000 };

/* One allocation, which has the three structures that a kernel follows, and then the tables. It
 * takes u in (0, 1] and j = floor(u * length), and gives shift + (u < bounds[j] ? j : aliases[j]).
 */
struct distribution {
    void *on_host, *table, *table_on_host;
    double deviation, mean;
    int method, made_for_host;
    struct {
        void *columns, *columns_on_host;
        unsigned shift, length, made_for_host;
    } table_itself;
    struct {
        void *bounds, *bounds_on_host, *aliases, *aliases_on_host;
        unsigned made_for_host;
    } columns;
    double bounds[];
};

/* Vose's alias method. `bounds` comes with the weights, and `spare` has room for as many. */
static void fill_columns(double *bounds, unsigned *aliases, unsigned *spare, unsigned length) {
    double total = 0;
    unsigned light = 0, heavy = length; /* two stacks, from the two ends of `spare` */
    for (unsigned i = 0; i < length; i++) total += bounds[i];
    for (unsigned i = 0; i < length; i++) {
        bounds[i] *= length / total, aliases[i] = i;
        spare[bounds[i] < 1 ? light++ : --heavy] = i;
    }
    while (light && heavy < length) {
        unsigned small = spare[--light], large = spare[heavy];
        aliases[small] = large;
        if ((bounds[large] -= 1 - bounds[small]) < 1) heavy++, spare[light++] = large;
    }
    for (unsigned i = 0; i < length; i++) bounds[i] = (i + bounds[i]) / length;
    bounds[length] = 0, aliases[length] = aliases[length - 1]; /* for u = 1 */
}

curandStatus_t curandCreatePoissonDistribution(double lambda, curandDiscreteDistribution_t *made) {
    if (!made) return CURAND_STATUS_NOT_INITIALIZED;
    if (!(lambda > 0 && lambda <= MOST_LAMBDA)) return CURAND_STATUS_OUT_OF_RANGE;
    if (ptxc_enter()) return CURAND_STATUS_INITIALIZATION_FAILED;
    /* What lies further from the mode is rarer than 2^-50. */
    unsigned mode = (unsigned)lambda, deviation = 1;
    while (deviation * deviation < lambda) deviation++;
    unsigned reach = 9 * deviation + 16;
    unsigned shift = mode > reach ? mode - reach : 0, length = mode - shift + reach + 1;
    size_t size = sizeof(struct distribution) + (length + 1) * (sizeof(double) + sizeof(unsigned));
    struct distribution *copy = calloc(1, size + length * sizeof(unsigned)), *there = NULL;
    if (!copy || cuMemAlloc_v2((void **)&there, size))
        return free(copy), CURAND_STATUS_ALLOCATION_FAILED;

    double *weights = copy->bounds;
    weights[mode - shift] = 1;
    for (unsigned i = mode - shift; i > 0; i--) weights[i - 1] = weights[i] * (i + shift) / lambda;
    for (unsigned i = mode - shift + 1; i < length; i++)
        weights[i] = weights[i - 1] * lambda / (i + shift);
    unsigned *aliases = (unsigned *)(copy->bounds + length + 1);
    fill_columns(copy->bounds, aliases, aliases + length + 1, length);

    copy->table = &there->table_itself, copy->method = CURAND_M2;
    copy->table_itself.columns = &there->columns;
    copy->table_itself.shift = shift, copy->table_itself.length = length;
    copy->columns.bounds = there->bounds, copy->columns.aliases = there->bounds + length + 1;
    CUresult error = cuMemcpyHtoD_v2(there, copy, size) ?: cuStreamSynchronize(NULL);
    free(copy);
    if (error) return cuMemFree_v2(there), CURAND_STATUS_PREEXISTING_FAILURE;
    *made = (curandDiscreteDistribution_t)there;
    return CURAND_STATUS_SUCCESS;
}

curandStatus_t curandDestroyDistribution(curandDiscreteDistribution_t distribution) {
    bool fails = !distribution || ptxc_enter() || cuMemFree_v2(distribution);
    return fails ? CURAND_STATUS_NOT_INITIALIZED : CURAND_STATUS_SUCCESS;
}
