/* A card's UUID and PCI address as text, which the driver and NVML must agree on. */
#pragma once
#include <stdio.h>

#include "api.h"

struct identity {
    char text[48];
};

static inline struct identity uuid_text(const hipDeviceProp_tR0600 *card) {
    struct identity uuid = {"GPU"};
    char *at = uuid.text + 3;
    for (int i = 0; i < 16; i++) {
        if (i == 0 || i == 4 || i == 6 || i == 8 || i == 10) *at++ = '-';
        at += snprintf(at, 3, "%02x", (unsigned char)card->uuid.bytes[i]);
    }
    return uuid;
}

static inline struct identity pci_text(const hipDeviceProp_tR0600 *card, int domain_digits) {
    struct identity address;
    snprintf(address.text, sizeof address.text, "%0*X:%02X:%02X.0", domain_digits,
             (unsigned)card->pciDomainID, (unsigned)card->pciBusID, (unsigned)card->pciDeviceID);
    return address;
}
