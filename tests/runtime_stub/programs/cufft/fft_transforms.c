// build: -lcufft -lcudart -lm
// cards: gfx1100 gfx942
// needs: rocm
/* Each kind of plan, type and layout, against sums on the CPU. */
#include "fourier.h"

static cufftResult z2z(cufftHandle plan, void *in, void *out, int direction) {
    return cufftExecZ2Z(plan, in, out, direction);
}

#define ONE_WAY(name, function)                                                     \
    static cufftResult name(cufftHandle plan, void *in, void *out, int direction) { \
        return (void)direction, function(plan, in, out);                            \
    }
ONE_WAY(r2c, cufftExecR2C)
ONE_WAY(c2r, cufftExecC2R)
ONE_WAY(d2z, cufftExecD2Z)
ONE_WAY(z2d, cufftExecZ2D)

static void both_places(const char *name, cufftHandle plan, struct transform t, Execute execute) {
    check(name, plan, dense(t), execute);
    t.in_place = true;
    check(name, plan, dense(t), execute);
    OK(cufftDestroy(plan));
}

static void once(const char *name, cufftHandle plan, struct transform t, Execute execute) {
    check(name, plan, t, execute);
    OK(cufftDestroy(plan));
}

static cufftHandle plan;
static size_t size;

static void basic_layouts(void) {
    OK(cufftPlan1d(&plan, 8, CUFFT_C2C, 3));
    check("1D inverse", plan, dense((struct transform){3, 1, 1, 8, 4, .direction = 1}), c2c);
    both_places("1D", plan, (struct transform){3, 1, 1, 8, 4, .direction = -1}, c2c);
    OK(cufftPlan1d(&plan, 16, CUFFT_R2C, 3));
    both_places("1D from real", plan, (struct transform){3, 1, 1, 16, 4, .from_real = 1}, r2c);
    OK(cufftPlan1d(&plan, 16, CUFFT_C2R, 3));
    both_places("1D to real", plan, (struct transform){3, 1, 1, 16, 4, .to_real = 1}, c2r);
    OK(cufftPlan1d(&plan, 5, CUFFT_C2R, 2));
    both_places("odd to real", plan, (struct transform){2, 1, 1, 5, 4, .to_real = 1}, c2r);
    OK(cufftPlan1d(&plan, 1, CUFFT_C2C, 2));
    both_places("one point", plan, (struct transform){2, 1, 1, 1, 4, .direction = -1}, c2c);
    OK(cufftPlan2d(&plan, 4, 8, CUFFT_Z2Z));
    both_places("2D double", plan, (struct transform){1, 1, 4, 8, 8, .direction = 1}, z2z);
    OK(cufftPlan3d(&plan, 2, 4, 8, CUFFT_D2Z));
    both_places("3D from double", plan, (struct transform){1, 2, 4, 8, 8, .from_real = 1}, d2z);
    OK(cufftCreate(&plan));
    OK(cufftMakePlan3d(plan, 2, 4, 8, CUFFT_Z2D, &size));
    both_places("3D to double", plan, (struct transform){1, 2, 4, 8, 8, .to_real = 1}, z2d);
    OK(cufftCreate(&plan));
    OK(cufftMakePlan2d(plan, 8, 16, CUFFT_R2C, &size));
    both_places("2D from real", plan, (struct transform){1, 1, 8, 16, 4, .from_real = 1}, r2c);
    OK(cufftCreate(&plan));
    OK(cufftMakePlan1d(plan, 8, CUFFT_Z2Z, 2, &size));
    both_places("1D double", plan, (struct transform){2, 1, 1, 8, 8, .direction = -1}, z2z);
}

static void advanced_layouts(void) {
    OK(cufftPlanMany(&plan, 1, (int[]){8}, (int[]){8}, 3, 1, (int[]){8}, 2, 20, CUFFT_C2C, 3));
    once("strides", plan,
         (struct transform){3, 1, 1, 8, 4, .direction = -1, {1, 0, 0, 3}, {20, 0, 0, 2}}, c2c);
    OK(cufftPlanMany(&plan, 1, (int[]){8}, NULL, 7, 9, NULL, 5, 3, CUFFT_C2C, 2));
    once("strides with no embedding", plan,
         dense((struct transform){2, 1, 1, 8, 4, .direction = -1}), c2c);
    OK(cufftCreate(&plan));
    OK(cufftMakePlanMany(plan, 2, (int[]){4, 8}, (int[]){5, 11}, 1, 60, (int[]){6, 9}, 1, 70,
                         CUFFT_Z2Z, 2, &size));
    once("embedded", plan,
         (struct transform){2, 1, 4, 8, 8, .direction = 1, {60, 0, 11, 1}, {70, 0, 9, 1}}, z2z);
    OK(cufftCreate(&plan));
    OK(cufftMakePlanMany64(plan, 1, (long long[]){16}, (long long[]){16}, 1, 4, (long long[]){9}, 1,
                           9, CUFFT_R2C, 5, &size));
    once("overlapping frames", plan,
         (struct transform){5, 1, 1, 16, 4, .from_real = 1, .in = {4, 0, 0, 1}, {9, 0, 0, 1}}, r2c);
    OK(cufftPlanMany(&plan, 1, (int[]){16}, (int[]){16}, 1, 17, (int[]){9}, 1, 9, CUFFT_R2C, 3));
    once("an odd distance", plan,
         (struct transform){3, 1, 1, 16, 4, .from_real = 1, .in = {17, 0, 0, 1}, {9, 0, 0, 1}},
         r2c);
    OK(cufftPlanMany(&plan, 1, (int[]){16}, (int[]){9}, 2, 1, (int[]){16}, 1, 16, CUFFT_C2R, 2));
    once("interleaved to real", plan,
         (struct transform){2, 1, 1, 16, 4, .to_real = 1, .in = {1, 0, 0, 2}, {16, 0, 0, 1}}, c2r);
    OK(cufftPlanMany(&plan, 2, (int[]){4, 8}, (int[]){5, 7}, 1, 40, (int[]){4, 8}, 1, 32, CUFFT_Z2D,
                     2));
    once("embedded to real", plan,
         (struct transform){2, 1, 4, 8, 8, .to_real = 1, .in = {40, 0, 7, 1}, {32, 0, 8, 1}}, z2d);
    OK(cufftPlanMany(&plan, 2, (int[]){4, 8}, (int[]){4, 5}, 1, 20, (int[]){5, 9}, 1, 50, CUFFT_Z2D,
                     2));
    once("odd rows", plan,
         (struct transform){2, 1, 4, 8, 8, .to_real = 1, .in = {20, 0, 5, 1}, {50, 0, 9, 1}}, z2d);
    /* Frameworks describe a dense layout so. */
    OK(cufftPlanMany(&plan, 2, (int[]){8, 16}, (int[]){1, 16}, 1, 1, (int[]){1, 9}, 1, 1, CUFFT_R2C,
                     1));
    once("unused figures", plan, dense((struct transform){1, 1, 8, 16, 4, .from_real = 1}), r2c);
}

static void typed(const char *name, struct transform t, int in, int out, int execution) {
    OK(cufftCreate(&plan));
    OK(cufftXtMakePlanMany(plan, 1, (long long[]){t.z}, NULL, 1, 1, in, NULL, 1, 1, out, t.batch,
                           &size, execution));
    once(name, plan, dense(t), cufftXtExec);
}

int main(void) {
    basic_layouts();
    advanced_layouts();
    typed("Xt", (struct transform){2, 1, 1, 8, 4, .direction = 1}, CUDA_C_32F, CUDA_C_32F,
          CUDA_C_32F);
    typed("Xt half", (struct transform){2, 1, 1, 8, 2, .direction = -1}, CUDA_C_16F, CUDA_C_16F,
          CUDA_C_16F);
    typed("Xt half to real", (struct transform){2, 1, 1, 16, 2, .to_real = 1}, CUDA_C_16F,
          CUDA_R_16F, CUDA_C_16F);
    typed("Xt from real", (struct transform){2, 1, 1, 16, 4, .from_real = 1}, CUDA_R_32F,
          CUDA_C_32F, CUDA_C_32F);
    typed("Xt to real", (struct transform){2, 1, 1, 16, 4, .to_real = 1}, CUDA_C_32F, CUDA_R_32F,
          CUDA_C_32F);
}
