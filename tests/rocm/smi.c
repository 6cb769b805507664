/* The part of ROCm SMI that RCCL calls, for simulated cards: the real one reads the kernel's
 * files. Card N is on bus N + 1, as the simulator has it, and PCIe joins the cards. */
#include <stdint.h>

int hipGetDeviceCount(int *count);

enum { SUCCESS, INVALID_ARGUMENTS, PCI_EXPRESS = 1, NEWEST_FIRMWARE = 999 };

int rsmi_init(uint64_t flags) { return (void)flags, SUCCESS; }

int rsmi_num_monitor_devices(uint32_t *count) {
    return hipGetDeviceCount((int *)count) ? INVALID_ARGUMENTS : SUCCESS;
}

int rsmi_dev_pci_id_get(uint32_t card, uint64_t *address) {
    return *address = (card + 1) << 8, SUCCESS;
}

int rsmi_dev_firmware_version_get(uint32_t card, int block, uint64_t *version) {
    return (void)card, (void)block, *version = NEWEST_FIRMWARE, SUCCESS;
}

int rsmi_topo_get_link_type(uint32_t from, uint32_t to, uint64_t *hops, int *type) {
    return *hops = 2 * (from != to), *type = PCI_EXPRESS, SUCCESS;
}

int rsmi_topo_get_link_weight(uint32_t from, uint32_t to, uint64_t *weight) {
    return *weight = 40 * (from != to), SUCCESS;
}

struct version {
    uint32_t major, minor, patch;
    const char *build;
};

int rsmi_version_get(struct version *version) {
    return *version = (struct version){7, 8, 0, "simulated"}, SUCCESS;
}

int rsmi_status_string(int status, const char **text) {
    return *text = status ? "no simulated card" : "success", SUCCESS;
}
