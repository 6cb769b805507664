/* HIP's calls for OpenGL, and the little of OpenGL that the stub asks, for a machine with neither a
 * card nor a display. It is linked against HIP, which serves every other call.
 * Every object has the same 16 bytes: as an image, 2 by 2 texels. Texture 2 has 16-bit channels,
 * which HIP takes for bytes. */
#include <stddef.h>
#include <string.h>

enum { INVALID_VALUE = 1, INVALID_HANDLE = 400, SIZE = 16, DEFAULT_KIND = 4 };
int hipMalloc(void **, size_t), hipMemcpyAsync(void *, const void *, size_t, int, void *);

int has_context, mapped, registered;
void *contents;

/* As in HIP, nothing can be registered before this call. */
int hipGLGetDevices(unsigned *count, int *cards) {
    if (!has_context) return INVALID_VALUE;
    *count = 1, *cards = 0;
    return contents ? 0 : hipMalloc(&contents, SIZE);
}

int hipGraphicsGLRegisterBuffer(void **made, unsigned name) {
    if (!contents || !name) return contents ? INVALID_HANDLE : INVALID_VALUE;
    return *made = contents, registered++, 0;
}

int hipGraphicsGLRegisterImage(void **made, unsigned name) {
    return hipGraphicsGLRegisterBuffer(made, name);
}

int hipGraphicsUnregisterResource(void) { return registered--, 0; }
int hipGraphicsMapResources(int count) { return mapped += count, 0; }
int hipGraphicsUnmapResources(int count) { return mapped -= count, 0; }
int hipGraphicsSubResourceGetMappedArray(void **array) { return *array = contents, 0; }
int hipFreeArray(void) { return 0; }

int hipGraphicsResourceGetMappedPointer(void **address, size_t *size) {
    return *address = contents, *size = SIZE, 0;
}

int hipArrayGetInfo(int *channels, size_t *extent) {
    memcpy(channels, (int[]){8, 8, 8, 8, 1}, 5 * sizeof(int));
    memcpy(extent, (size_t[]){2, 2, 1}, 3 * sizeof(size_t));
    return 0;
}

int hipMemcpy2DToArrayAsync(void *array, size_t x, size_t y, void *from, size_t pitch, size_t width,
                            size_t height, int kind, void *stream) {
    if (!mapped || x || y || pitch != 8 || width != 8 || height != 2 || !kind) return INVALID_VALUE;
    return hipMemcpyAsync(array, from, SIZE, DEFAULT_KIND, stream);
}

int hipMemcpy2DFromArrayAsync(void *to, size_t pitch, void *array, size_t x, size_t y, size_t width,
                              size_t height, int kind, void *stream) {
    return hipMemcpy2DToArrayAsync(to, x, y, array, pitch, width, height, kind, stream);
}

static void red_size(unsigned name, int level, unsigned asked, int *bits) {
    if (!level && asked == 0x805C) *bits = name == 2 ? 16 : 8;
}

void *glXGetProcAddress(const char *name) {
    return strcmp(name, "glGetTextureLevelParameteriv") ? NULL : red_size;
}
