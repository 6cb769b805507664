/* What every part of the stub uses. */
#pragma once
#include <stddef.h>

#define EXPORT __attribute__((visibility("default")))
#define LENGTH(array) (sizeof(array) / sizeof *(array))

/* Returns from the function with the call's error, if it has one. */
#define TRY(call)                  \
    do {                           \
        int error_ = (call);       \
        if (error_) return error_; \
    } while (0)
