/* What changes as a card works: its load, memory, heat, power, clocks and fan. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/time.h>

#include "nvml/nvml.h"

enum { MILLI = 1000, MEGA = 1000000 };

nvmlReturn_t nvmlDeviceGetUtilizationRates(Device device, nvmlUtilization_t *rates) {
    TRY(check(device, rates) ?: answer_file(device, &rates->gpu, "gpu_busy_percent", 1));
    return answer_file(device, &rates->memory, "mem_busy_percent", 1);
}

static nvmlReturn_t read_memory(nvmlMemory_t *memory, Device device, const char *total_file,
                                const char *used_file) {
    uint64_t total, used;
    TRY(read_number(&total, device, total_file) ?: read_number(&used, device, used_file));
    *memory = (nvmlMemory_t){total, used < total ? total - used : 0, used};
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetMemoryInfo(Device device, nvmlMemory_t *memory) {
    size_t available, total;
    TRY(check(device, memory));
    /* Most of an integrated card's memory is the host's, which those files leave out. */
    if (!card(device)->integrated &&
        !read_memory(memory, device, "mem_info_vram_total", "mem_info_vram_used"))
        return NVML_SUCCESS;
    if (ptxc_card_memory((int)index_of(device), &available, &total)) return NVML_ERROR_UNKNOWN;
    *memory = (nvmlMemory_t){total, available, total - available};
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetMemoryInfo_v2(Device device, nvmlMemory_v2_t *out) {
    nvmlMemory_t memory;
    TRY(nvmlDeviceGetMemoryInfo(device, out ? &memory : NULL));
    *out = (nvmlMemory_v2_t){out->version, memory.total, 0, memory.free, memory.used};
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetBAR1MemoryInfo(Device device, nvmlBAR1Memory_t *out) {
    nvmlMemory_t visible;
    TRY(check(device, out));
    TRY(read_memory(&visible, device, "mem_info_vis_vram_total", "mem_info_vis_vram_used"));
    *out = (nvmlBAR1Memory_t){visible.total, visible.free, visible.used};
    return NVML_SUCCESS;
}

/* The chip's is that of its edge, or on a card with no such sensor that of its hottest spot. */
static nvmlReturn_t answer_heat(Device device, unsigned *degrees, const char *which) {
    char name[32];
    unsigned now;
    int sensor = answer_file(device, &now, "hwmon/temp1_input", MILLI) ? 2 : 1;
    snprintf(name, sizeof name, "hwmon/temp%d_%s", sensor, which);
    return answer_file(device, degrees, name, MILLI);
}

nvmlReturn_t nvmlDeviceGetTemperature(Device device, int sensor, unsigned *degrees) {
    TRY(check(device, degrees));
    if (sensor == NVML_TEMPERATURE_GPU) return answer_heat(device, degrees, "input");
    if (sensor != NVML_TEMPERATURE_GPU_MAX) return NVML_ERROR_INVALID_ARGUMENT;
    return answer_file(device, degrees, "hwmon/temp2_input", MILLI);
}

/* A structure's version has its size in the low bits. */
#define CHECK_VERSION(device, structure)                      \
    TRY(check(device, structure));                            \
    if (structure->version != (1u << 24 | sizeof *structure)) \
    return NVML_ERROR_ARGUMENT_VERSION_MISMATCH

nvmlReturn_t nvmlDeviceGetTemperatureV(Device device, nvmlTemperature_t *asked) {
    CHECK_VERSION(device, asked);
    return nvmlDeviceGetTemperature(device, asked->sensorType, (unsigned *)&asked->temperature);
}

nvmlReturn_t nvmlDeviceGetTemperatureThreshold(Device device, int kind, unsigned *degrees) {
    switch (kind) {
    case NVML_TEMPERATURE_THRESHOLD_SHUTDOWN: return answer_heat(device, degrees, "emergency");
    case NVML_TEMPERATURE_THRESHOLD_SLOWDOWN: return answer_heat(device, degrees, "crit");
    case NVML_TEMPERATURE_THRESHOLD_MEM_MAX:
        return answer_file(device, degrees, "hwmon/temp3_crit", MILLI);
    default: return check(device, degrees) ?: NVML_ERROR_NOT_SUPPORTED;
    }
}

/* The files have microwatts. A card gives the average, the instant's, or both. */
nvmlReturn_t nvmlDeviceGetPowerUsage(Device device, unsigned *milliwatts) {
    if (!answer_file(device, milliwatts, "hwmon/power1_average", MILLI)) return NVML_SUCCESS;
    return answer_file(device, milliwatts, "hwmon/power1_input", MILLI);
}

nvmlReturn_t nvmlDeviceGetPowerManagementLimit(Device device, unsigned *milliwatts) {
    return answer_file(device, milliwatts, "hwmon/power1_cap", MILLI);
}

nvmlReturn_t nvmlDeviceGetPowerManagementDefaultLimit(Device device, unsigned *milliwatts) {
    return answer_file(device, milliwatts, "hwmon/power1_cap_default", MILLI);
}

nvmlReturn_t nvmlDeviceGetPowerManagementLimitConstraints(Device device, unsigned *least,
                                                          unsigned *most) {
    return answer_file(device, least, "hwmon/power1_cap_min", MILLI)
               ?: answer_file(device, most, "hwmon/power1_cap_max", MILLI);
}

nvmlReturn_t nvmlDeviceGetTotalEnergyConsumption(Device device, uint64_t *millijoules) {
    TRY(check(device, millijoules) ?: read_number(millijoules, device, "hwmon/energy1_input"));
    *millijoules /= MILLI;
    return NVML_SUCCESS;
}

static const char *file_of_field(unsigned field) {
    switch (field) {
    case NVML_FI_DEV_POWER_AVERAGE: return "hwmon/power1_average";
    case NVML_FI_DEV_POWER_INSTANT: return "hwmon/power1_input";
    case NVML_FI_DEV_POWER_MIN_LIMIT: return "hwmon/power1_cap_min";
    case NVML_FI_DEV_POWER_MAX_LIMIT: return "hwmon/power1_cap_max";
    case NVML_FI_DEV_POWER_DEFAULT_LIMIT: return "hwmon/power1_cap_default";
    case NVML_FI_DEV_POWER_CURRENT_LIMIT: return "hwmon/power1_cap";
    case NVML_FI_DEV_MEMORY_TEMP: return "hwmon/temp3_input";
    default: return NULL;
    }
}

nvmlReturn_t nvmlDeviceGetFieldValues(Device device, int count, nvmlFieldValue_t *fields) {
    struct timeval now;
    TRY(check(device, fields));
    gettimeofday(&now, NULL);
    for (nvmlFieldValue_t *field = fields; field < fields + count; field++) {
        const char *file = field->scopeId ? NULL : file_of_field(field->fieldId);
        field->timestamp = now.tv_sec * MEGA + now.tv_usec, field->latencyUsec = 0;
        field->valueType = NVML_VALUE_TYPE_UNSIGNED_INT;
        field->nvmlReturn =
            file ? answer_file(device, &field->value.uiVal, file, MILLI) : NVML_ERROR_NOT_SUPPORTED;
    }
    return NVML_SUCCESS;
}

/* A file of levels has lines like "1: 2304Mhz *", where the star marks the present one. */
static nvmlReturn_t answer_level(Device device, int clock, unsigned *megahertz, bool highest) {
    const char *const files[] = {[NVML_CLOCK_GRAPHICS] = "pp_dpm_sclk",
                                 [NVML_CLOCK_SM] = "pp_dpm_sclk",
                                 [NVML_CLOCK_MEM] = "pp_dpm_mclk",
                                 [NVML_CLOCK_VIDEO] = "pp_dpm_vclk"};
    struct text text;
    bool found = false;
    TRY(check(device, megahertz));
    if ((unsigned)clock >= LENGTH(files)) return NVML_ERROR_INVALID_ARGUMENT;
    TRY(read_text(&text, device, files[clock]));
    for (char *rest = text.is, *line; (line = strsep(&rest, "\n"));) {
        uint64_t level;
        const char *value = strstr(line, ": ");
        if (!value || parse_number(&level, value + 2)) continue;
        if (highest ? !found || level > *megahertz : !!strchr(value, '*'))
            *megahertz = (unsigned)level, found = true;
    }
    return found ? NVML_SUCCESS : NVML_ERROR_NOT_SUPPORTED;
}

nvmlReturn_t nvmlDeviceGetClockInfo(Device device, int clock, unsigned *megahertz) {
    const char *file = clock == NVML_CLOCK_MEM ? "hwmon/freq2_input" : "hwmon/freq1_input";
    if ((unsigned)clock <= NVML_CLOCK_MEM && !answer_file(device, megahertz, file, MEGA))
        return NVML_SUCCESS;
    return answer_level(device, clock, megahertz, false);
}

nvmlReturn_t nvmlDeviceGetMaxClockInfo(Device device, int clock, unsigned *megahertz) {
    return answer_level(device, clock, megahertz, true);
}

nvmlReturn_t nvmlDeviceGetClock(Device device, int clock, int which, unsigned *megahertz) {
    if (which == NVML_CLOCK_ID_CURRENT) return nvmlDeviceGetClockInfo(device, clock, megahertz);
    return check(device, megahertz) ?: NVML_ERROR_NOT_SUPPORTED;
}

/* amdgpu shows a card's fans as one. */
nvmlReturn_t nvmlDeviceGetFanSpeed_v2(Device device, unsigned fan, unsigned *percent) {
    enum { FULL_DUTY = 255 };
    TRY(answer_file(device, percent, "hwmon/pwm1", 1));
    *percent = (*percent * 100 + FULL_DUTY / 2) / FULL_DUTY;
    return fan ? NVML_ERROR_INVALID_ARGUMENT : NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetFanSpeedRPM(Device device, nvmlFanSpeedInfo_t *asked) {
    CHECK_VERSION(device, asked);
    if (asked->fan) return NVML_ERROR_INVALID_ARGUMENT;
    return answer_file(device, &asked->speed, "hwmon/fan1_input", 1);
}

nvmlReturn_t nvmlDeviceGetNumFans(Device device, unsigned *count) {
    unsigned speed;
    TRY(check(device, count) ?: nvmlDeviceGetFanSpeed_v2(device, 0, &speed));
    *count = 1;
    return NVML_SUCCESS;
}
