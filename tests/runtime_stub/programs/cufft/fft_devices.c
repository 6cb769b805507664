// build: -lcufft -lcudart -lm
// cards: gfx1100,gfx1100 gfx942
// needs: rocm
/* Plans over two devices, or twice over the only one, and where their data lie. */
#include "fourier.h"

static int devices[2];
static cufftHandle plan;
static size_t sizes[2];
static char given[ROOM], got[ROOM], part[ROOM];

static void begin(void) {
    OK(cufftCreate(&plan));
    OK(cufftXtSetGPUs(plan, 2, devices));
}

/* Whether a device has those rows of the whole, of which there are `slabs` times `rows`. */
static bool holds(cudaLibXtDesc *data, int device, int slabs, int rows, int row_bytes) {
    int mine = (rows + !device) / 2, first = device * ((rows + 1) / 2), same = 0;
    OK(cudaMemcpy(part, data->descriptor->data[device], slabs * mine * row_bytes,
                  cudaMemcpyDeviceToHost));
    for (int i = 0; i < slabs; i++)
        same += !memcmp(part + i * mine * row_bytes, got + (i * rows + first) * row_bytes,
                        mine * row_bytes);
    return same == slabs;
}

static cudaLibXtDesc *uploaded(struct transform t, int format) {
    cudaLibXtDesc *data;
    fill(given, t.precision);
    OK(cufftXtMalloc(plan, &data, format));
    OK(cufftXtMemcpy(plan, data, given, CUFFT_COPY_HOST_TO_DEVICE));
    return data;
}

static void compare(const char *name, struct transform t, cudaLibXtDesc *data) {
    OK(cufftXtMemcpy(plan, got, data, CUFFT_COPY_DEVICE_TO_HOST));
    printf("%s: %s, in format %d\n", name, is_right(dense(t), given, got) ? "right" : "WRONG",
           data->subFormat);
}

static void end(cudaLibXtDesc *data) {
    OK(cufftXtFree(data));
    OK(cufftDestroy(plan));
}

static void batches(void) {
    struct transform t = {3, 1, 1, 64, 4, .direction = -1};
    begin();
    OK(cufftMakePlan1d(plan, 64, CUFFT_C2C, 3, sizes));
    cudaLibXtDesc *data = uploaded(t, CUFFT_XT_FORMAT_INPLACE);
    SHOW(data->descriptor->nGPUs);
    SHOW(data->descriptor->size[0]);
    SHOW(data->descriptor->size[1]);
    OK(cufftXtExecDescriptorC2C(plan, data, data, -1));
    compare("batches", t, data);
    SHOW(holds(data, 0, 1, 3, 64 * 8) && holds(data, 1, 1, 3, 64 * 8));
    end(data);

    for (int i = 0; i < 2; i++) {
        cudaLibXtDesc *out;
        t = (struct transform){3, 1, 1, 64, 4, .from_real = !i, .to_real = i};
        begin();
        OK(cufftMakePlan1d(plan, 64, i ? CUFFT_C2R : CUFFT_R2C, 3, sizes));
        data = uploaded(t, CUFFT_XT_FORMAT_INPUT);
        OK(cufftXtMalloc(plan, &out, CUFFT_XT_FORMAT_OUTPUT));
        OK((i ? cufftXtExecDescriptorC2R : cufftXtExecDescriptorR2C)(plan, data, out));
        compare("real batches", t, out);
        OK(cufftXtFree(out));
        end(data);
    }
}

static void one_line(void) {
    struct transform t = {1, 1, 1, 64, 4, .direction = -1};
    void *areas[2];
    begin();
    OK(cufftSetAutoAllocation(plan, 0));
    OK(cufftMakePlan1d(plan, 64, CUFFT_C2C, 1, sizes));
    for (int i = 1; i >= 0; i--) {
        OK(cudaSetDevice(devices[i]));
        OK(cudaMalloc(&areas[i], sizes[i] + 1));
    }
    OK(cufftXtSetWorkArea(plan, areas));
    cudaLibXtDesc *data = uploaded(t, CUFFT_XT_FORMAT_INPLACE), *ordered;
    OK(cufftXtExecDescriptor(plan, data, data, -1));
    compare("one line", t, data);
    OK(cufftXtMalloc(plan, &ordered, CUFFT_XT_FORMAT_INPLACE));
    OK(cufftXtMemcpy(plan, ordered, data, CUFFT_COPY_DEVICE_TO_DEVICE));
    compare("in order", t, ordered);
    SHOW(holds(ordered, 0, 1, 64, 8) && holds(ordered, 1, 1, 64, 8));
    OK(cufftXtFree(ordered));
    end(data);
}

static void planes(void) {
    struct transform t = {1, 1, 32, 64, 8, .in_place = true, .direction = -1};
    begin();
    OK(cufftMakePlan2d(plan, 32, 64, CUFFT_Z2Z, sizes));
    cudaLibXtDesc *data = uploaded(t, CUFFT_XT_FORMAT_INPLACE);
    OK(cufftXtExecDescriptorZ2Z(plan, data, data, -1));
    compare("a plane", t, data);
    SHOW(holds(data, 0, 32, 64, 16) && holds(data, 1, 32, 64, 16));
    memcpy(given, got, ROOM);
    t.direction = 1;
    OK(cufftXtExecDescriptorZ2Z(plan, data, data, 1));
    compare("and back", t, data);
    SHOW(holds(data, 0, 1, 32, 64 * 16) && holds(data, 1, 1, 32, 64 * 16));
    end(data);

    t = (struct transform){1, 1, 32, 64, 8, .in_place = true, .from_real = true};
    begin();
    OK(cufftMakePlan2d(plan, 32, 64, CUFFT_D2Z, sizes));
    data = uploaded(t, CUFFT_XT_FORMAT_INPLACE);
    OK(cufftXtExecDescriptorD2Z(plan, data, data));
    compare("a real plane", t, data);
    SHOW(holds(data, 0, 32, 33, 16) && holds(data, 1, 32, 33, 16));
    OK(cufftDestroy(plan));
    memcpy(given, got, ROOM);
    t.from_real = false, t.to_real = true;
    begin();
    OK(cufftMakePlan2d(plan, 32, 64, CUFFT_Z2D, sizes));
    OK(cufftXtExecDescriptorZ2D(plan, data, data));
    compare("and back", t, data);
    end(data);
}

int main(void) {
    int count, device;
    setbuf(stdout, NULL);
    OK(cudaGetDeviceCount(&count));
    devices[1] = count > 1;
    batches();
    one_line();
    planes();
    OK(cudaGetDevice(&device));
    SHOW(device);

    OK(cudaSetDevice(devices[1]));
    OK(cufftPlan1d(&plan, 64, CUFFT_C2C, 3));
    check("the last device", plan, dense((struct transform){3, 1, 1, 64, 4, .direction = 1}), c2c);
    SHOW(cufftXtSetGPUs(plan, 2, devices));
    OK(cufftCreate(&plan));
    SHOW(cufftXtSetGPUs(plan, 1, devices));
    SHOW(cufftXtSetGPUs(plan, 2, (int[]){0, 9}));
}
