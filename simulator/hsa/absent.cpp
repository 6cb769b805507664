// Calls that HIP links to, for parts that the simulated card lacks. Each says so and fails.
#include <cstdio>

// HSA_STATUS_ERROR_NOT_SUPPORTED. The arguments go unread, so their types do not matter.
#define ABSENT(call, part)                                              \
  extern "C" int call() {                                               \
    fputs("simulator: " #call ": " part " are not modelled\n", stderr); \
    return 47;                                                          \
  }

ABSENT(hsa_amd_image_create, "images")
ABSENT(hsa_ext_image_create, "images")
ABSENT(hsa_ext_image_create_with_layout, "images")
ABSENT(hsa_ext_image_data_get_info, "images")
ABSENT(hsa_ext_image_destroy, "images")
ABSENT(hsa_ext_image_export, "images")
ABSENT(hsa_ext_image_import, "images")
ABSENT(hsa_ext_sampler_create, "samplers")
ABSENT(hsa_ext_sampler_create_v2, "samplers")
ABSENT(hsa_ext_sampler_destroy, "samplers")
ABSENT(hsa_amd_ais_file_read, "transfers between files and a GPU")
ABSENT(hsa_amd_ais_file_write, "transfers between files and a GPU")
ABSENT(hsa_amd_enable_logging, "ROCr's logs")
