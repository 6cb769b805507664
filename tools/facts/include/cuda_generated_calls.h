/* What nvcc's generated code calls, which no public header declares. The further arguments of the
 * registrations repeat what the PTX says. */
struct CUmod_st *__cudaRegisterFatBinary(const void *fatbin);
void __cudaRegisterFatBinaryEnd(struct CUmod_st *module);
void __cudaUnregisterFatBinary(struct CUmod_st *module);
void __cudaRegisterFunction(struct CUmod_st *module, const void *host, void *device,
                            const char *name);
void __cudaRegisterVar(struct CUmod_st *module, const void *host, void *device, const char *name,
                       int extern_, size_t size, int constant);
void __cudaRegisterManagedVar(struct CUmod_st *module, void *host, void *device, const char *name,
                              int extern_, size_t size, int constant);
void __cudaRegisterSurface(struct CUmod_st *module, const void *host, void *device,
                           const char *name, int dimensions);
void __cudaRegisterTexture(struct CUmod_st *module, const void *host, void *device,
                           const char *name, int dimensions, int normalizes);
char __cudaInitModule(struct CUmod_st *module);
cudaError_t __cudaGetKernel(const void **kernel, const void *host);
cudaError_t __cudaPushCallConfiguration(dim3 gridDim, dim3 blockDim, size_t sharedMem,
                                        cudaStream_t stream);
cudaError_t __cudaPopCallConfiguration(dim3 *gridDim, dim3 *blockDim, void *sharedMem, void *stream);
cudaError_t __cudaLaunchKernel(const void *kernel, dim3 gridDim, dim3 blockDim, void **args,
                               size_t sharedMem, cudaStream_t stream);
cudaError_t __cudaLaunchKernel_ptsz(const void *kernel, dim3 gridDim, dim3 blockDim, void **args,
                                    size_t sharedMem, cudaStream_t stream);
