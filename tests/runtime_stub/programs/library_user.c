/* Calls into kernels.cu, from wherever that was linked. */
#include "check.h"

int bumped_total(void);

int main(void) { SHOW(bumped_total()); }
