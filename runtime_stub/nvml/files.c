/* Reading a card's files in sysfs. */
#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "nvml/nvml.h"

const char *sysfs_root(void) {
    const char *root = getenv("PTXC_SYSFS");
    return root && *root ? root : "/sys";
}

nvmlReturn_t read_path(struct text *text, const char *format, ...) {
    char path[PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(path, sizeof path, format, arguments);
    va_end(arguments);
    if (length >= (int)sizeof path) return NVML_ERROR_NOT_SUPPORTED;
    FILE *file = fopen(path, "re");
    if (!file) return errno == EACCES ? NVML_ERROR_NO_PERMISSION : NVML_ERROR_NOT_SUPPORTED;
    /* The kernel fails the read of a sensor that is missing or asleep. */
    size_t size = fread(text->is, 1, sizeof text->is - 1, file);
    fclose(file);
    while (size && isspace((unsigned char)text->is[size - 1])) size--;
    text->is[size] = '\0';
    return size ? NVML_SUCCESS : NVML_ERROR_NOT_SUPPORTED;
}

static nvmlReturn_t read_monitor(struct text *text, const char *folder, const char *name) {
    char path[PATH_MAX + sizeof "/hwmon"];
    nvmlReturn_t error = NVML_ERROR_NOT_SUPPORTED;
    snprintf(path, sizeof path, "%s/hwmon", folder);
    DIR *monitors = opendir(path);
    if (!monitors) return error;
    for (struct dirent *each; error && (each = readdir(monitors));)
        if (*each->d_name != '.') error = read_path(text, "%s/%s/%s", path, each->d_name, name);
    closedir(monitors);
    return error;
}

nvmlReturn_t read_text(struct text *text, Device device, const char *name) {
    const hipDeviceProp_tR0600 *known = card(device);
    const char monitor[] = "hwmon/";
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s/bus/pci/devices/%04x:%02x:%02x.0", sysfs_root(),
             (unsigned)known->pciDomainID, (unsigned)known->pciBusID, (unsigned)known->pciDeviceID);
    /* A simulated card's address may be another device's. */
    TRY(read_path(text, "%s/vendor", folder));
    if (strcmp(text->is, "0x1002")) return NVML_ERROR_NOT_SUPPORTED;
    if (strncmp(name, monitor, strlen(monitor))) return read_path(text, "%s/%s", folder, name);
    return read_monitor(text, folder, name + strlen(monitor));
}

nvmlReturn_t parse_number(uint64_t *number, const char *text) {
    if (!isdigit((unsigned char)*text)) return NVML_ERROR_NOT_SUPPORTED;
    *number = strtoull(text, NULL, text[1] == 'x' ? 16 : 10);
    return NVML_SUCCESS;
}

nvmlReturn_t read_number(uint64_t *number, Device device, const char *name) {
    struct text text;
    return read_text(&text, device, name) ?: parse_number(number, text.is);
}

nvmlReturn_t answer_file(Device device, unsigned *out, const char *name, unsigned unit) {
    uint64_t number;
    TRY(check(device, out) ?: read_number(&number, device, name));
    if (number / unit > UINT_MAX) return NVML_ERROR_NOT_SUPPORTED;
    *out = (unsigned)(number / unit);
    return NVML_SUCCESS;
}
