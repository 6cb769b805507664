/* A hipBLAS and a hipBLASLt whose calls do nothing, but count the searches and the products. */
long searches, products;

int hipblasCreate(void **made) { return *made = made, 0; }
int hipblasLtCreate(void **made) { return *made = made, 0; }
int hipblasLtMatmulDescCreate(void **made) { return *made = made, 0; }
int hipblasLtMatrixLayoutCreate(void **made) { return *made = made, 0; }
int hipblasLtMatmul(void) { return products++, 0; }

int hipblasLtMatmulAlgoGetHeuristic(void *lt, void *how, void *a, void *b, void *c, void *d,
                                    void *wish, int most, void *found, int *count) {
    (void)lt, (void)how, (void)a, (void)b, (void)c, (void)d, (void)wish, (void)most, (void)found;
    return searches++, *count = 1, 0;
}

int hipblasSetStream(void) { return 0; }
int hipblasSaxpy(void) { return 0; }
int hipblasStrsm(void) { return 0; }
int hipblasGemmEx(void) { return 0; }
int hipblasLtMatmulDescDestroy(void) { return 0; }
int hipblasLtMatmulDescSetAttribute(void) { return 0; }
int hipblasLtMatrixLayoutDestroy(void) { return 0; }
int hipblasLtMatmulPreferenceCreate(void) { return 0; }
int hipblasLtMatmulPreferenceDestroy(void) { return 0; }
int hipblasLtMatmulPreferenceSetAttribute(void) { return 0; }
