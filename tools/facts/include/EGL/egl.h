/* What the vendors' headers need of EGL's. */
typedef void *EGLImageKHR, *EGLStreamKHR, *EGLSyncKHR;
typedef int EGLint;
