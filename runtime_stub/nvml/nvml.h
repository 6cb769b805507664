/* NVML. HIP lists the cards, and the kernel's amdgpu files tell the rest. What a card has no file
 * for is "not supported". */
#pragma once
#include <limits.h>
#include <string.h>

#include "common/libcuda.h"

/* A device's handle is its card's number plus one. */
typedef nvmlDevice_t Device;
static inline Device handle_of(uintptr_t index) { return (Device)(index + 1); }
static inline uintptr_t index_of(Device device) { return (uintptr_t)device - 1; }

static inline const hipDeviceProp_tR0600 *card(Device device) {
    return ptxc_card_properties((int)index_of(device));
}

/* nvml.c */
nvmlReturn_t check(Device device, const void *answer);
nvmlReturn_t answer_text(char *out, unsigned size, const char *text);
#define ANSWER(device, out, value) return check(device, out) ?: (*out = value, NVML_SUCCESS)

/* files.c. A name is that of a file in the card's folder, and a hwmon's begins with "hwmon/". */
struct text {
    char is[4096];
};
const char *sysfs_root(void);
/* Without the space at its end. */
__attribute__((format(printf, 2, 3))) nvmlReturn_t read_path(struct text *text, const char *format,
                                                             ...);
nvmlReturn_t read_text(struct text *text, Device device, const char *name);
nvmlReturn_t parse_number(uint64_t *number, const char *text);
nvmlReturn_t read_number(uint64_t *number, Device device, const char *name);
/* Checks the call's arguments, and answers with the file's number over `unit`. */
nvmlReturn_t answer_file(Device device, unsigned *out, const char *name, unsigned unit);
