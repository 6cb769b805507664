#pragma once
#include <stddef.h>
#include <stdint.h>

struct digest {
    uint8_t bytes[32];
};
struct hex {
    char text[65];
};

struct digest sha256(const void *data, size_t size);
struct hex sha256_hex(struct digest digest);
