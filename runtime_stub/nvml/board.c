/* A card's place on the PCI bus, and what its board says of itself. */
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/identity.h"
#include "nvml/nvml.h"

/* NVML has the vendor in the low half. An id that no file gives is 0, which is no vendor's. */
static unsigned read_id(Device device, const char *vendor_file, const char *device_file) {
    uint64_t vendor, model;
    if (read_number(&vendor, device, vendor_file) || read_number(&model, device, device_file))
        return 0;
    return (unsigned)(model << 16 | vendor);
}

nvmlReturn_t nvmlDeviceGetPciInfo_v3(Device device, nvmlPciInfo_t *pci) {
    TRY(check(device, pci));
    const hipDeviceProp_tR0600 *known = card(device);
    pci->domain = known->pciDomainID, pci->bus = known->pciBusID, pci->device = known->pciDeviceID;
    pci->pciDeviceId = read_id(device, "vendor", "device");
    pci->pciSubSystemId = read_id(device, "subsystem_vendor", "subsystem_device");
    return answer_text(pci->busIdLegacy, sizeof pci->busIdLegacy, pci_text(known, 4).text)
               ?: answer_text(pci->busId, sizeof pci->busId, pci_text(known, 8).text);
}

/* The structure of the first two revisions may end before `busId`. */
nvmlReturn_t nvmlDeviceGetPciInfo_v2(Device device, nvmlPciInfo_t *pci) {
    nvmlPciInfo_t whole = {0};
    TRY(nvmlDeviceGetPciInfo_v3(device, pci ? &whole : NULL));
    memcpy(pci, &whole, offsetof(nvmlPciInfo_t, busId));
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetHandleByPciBusId_v2(const char *address, Device *device) {
    int domain = 0, bus, slot, function = 0;
    TRY(check(handle_of(0), address ? device : NULL));
    if (sscanf(address, "%x:%x:%x.%x", &domain, &bus, &slot, &function) < 3) {
        domain = 0;
        if (sscanf(address, "%x:%x.%x", &bus, &slot, &function) < 3)
            return NVML_ERROR_INVALID_ARGUMENT;
    }
    for (Device each = handle_of(0); !check(each, device); each = handle_of(index_of(each) + 1)) {
        const hipDeviceProp_tR0600 *known = card(each);
        if (known->pciDomainID == domain && known->pciBusID == bus && known->pciDeviceID == slot &&
            !function)
            return *device = each, NVML_SUCCESS;
    }
    return NVML_ERROR_NOT_FOUND;
}

/* The files have "2.5 GT/s PCIe" for the first generation, then 5.0, 8.0, 16.0 and so on. */
static nvmlReturn_t answer_generation(Device device, unsigned *generation, const char *file) {
    const unsigned speeds[] = {2, 5, 8, 16, 32, 64, 128};
    unsigned speed;
    TRY(check(device, generation) ?: answer_file(device, &speed, file, 1));
    for (unsigned i = 0; i < LENGTH(speeds); i++)
        if (speeds[i] == speed) return *generation = i + 1, NVML_SUCCESS;
    return NVML_ERROR_NOT_SUPPORTED;
}

nvmlReturn_t nvmlDeviceGetCurrPcieLinkGeneration(Device device, unsigned *generation) {
    return answer_generation(device, generation, "current_link_speed");
}

nvmlReturn_t nvmlDeviceGetMaxPcieLinkGeneration(Device device, unsigned *generation) {
    return answer_generation(device, generation, "max_link_speed");
}

#define NUMBER_IN(name, file) \
    nvmlReturn_t name(Device device, unsigned *out) { return answer_file(device, out, file, 1); }
NUMBER_IN(nvmlDeviceGetCurrPcieLinkWidth, "current_link_width")
NUMBER_IN(nvmlDeviceGetMaxPcieLinkWidth, "max_link_width")
NUMBER_IN(nvmlDeviceGetPcieReplayCounter, "pcie_replay_count")
NUMBER_IN(nvmlDeviceGetIrqNum, "irq")
NUMBER_IN(nvmlDeviceGetNumaNodeId, "numa_node")

#define TEXT_IN(name, file)                                      \
    nvmlReturn_t name(Device device, char *out, unsigned size) { \
        struct text text;                                        \
        return check(device, out) ?: read_text(&text, device, file) ?: answer_text(out, size, text.is);                                                   \
    }
TEXT_IN(nvmlDeviceGetSerial, "serial_number")
TEXT_IN(nvmlDeviceGetVbiosVersion, "vbios_version")
TEXT_IN(nvmlDeviceGetBoardPartNumber, "product_number")

/* The file has ranges, such as "0-15,32-47". */
nvmlReturn_t nvmlDeviceGetCpuAffinity(Device device, unsigned words, uint64_t *set) {
    struct text text;
    TRY(check(device, words ? set : NULL) ?: read_text(&text, device, "local_cpulist"));
    memset(set, 0, words * sizeof *set);
    for (char *rest = text.is, *range; (range = strsep(&rest, ","));) {
        uint64_t first, last;
        const char *dash = strchr(range, '-');
        TRY(parse_number(&first, range) ?: parse_number(&last, dash ? dash + 1 : range));
        for (; first <= last && first / 64 < words; first++) set[first / 64] |= 1ull << first % 64;
    }
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceSetCpuAffinity(Device device) {
    uint64_t set[sizeof(cpu_set_t) / sizeof(uint64_t)];
    TRY(nvmlDeviceGetCpuAffinity(device, LENGTH(set), set));
    return sched_setaffinity(0, sizeof set, (cpu_set_t *)set) ? NVML_ERROR_UNKNOWN : NVML_SUCCESS;
}
