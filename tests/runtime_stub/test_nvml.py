"""NVML, over a folder of amdgpu's files. Their units are those of the kernel's documentation."""

import ast
import os
import sys

import pytest

from tests.tools.nvidia import wheels

MONITORS = "gpustat==1.1.1 nvitop==1.7.2 psutil==7.2.2 blessed==1.53.0 wcwidth==0.9.6 jinxed==2.1.1"
GIB = 1 << 30
RADEON = {
    "vendor": "0x1002",
    "device": "0x744c",
    "subsystem_vendor": "0x1da2",
    "subsystem_device": "0x471e",
    "gpu_busy_percent": 87,
    "mem_busy_percent": 31,
    "mem_info_vram_total": 24 * GIB,
    "mem_info_vram_used": 5 * GIB,
    "pp_dpm_sclk": "S: 19Mhz\n0: 500Mhz\n1: 2304Mhz *\n2: 2526Mhz",
    "pp_dpm_mclk": "0: 96Mhz\n1: 456Mhz *\n2: 1249Mhz",
    "current_link_speed": "2.5 GT/s PCIe",
    "max_link_speed": "16.0 GT/s PCIe",
    "current_link_width": 16,
    "numa_node": -1,
    "local_cpulist": "0-3,65",
    "vbios_version": "113-3E4710U-O4X",
    "hwmon/hwmon3/temp1_input": 61000,
    "hwmon/hwmon3/temp1_crit": 100000,
    "hwmon/hwmon3/temp2_input": 78000,
    "hwmon/hwmon3/power1_average": 212000000,
    "hwmon/hwmon3/power1_cap": 303000000,
    "hwmon/hwmon3/freq1_input": 2298000000,
    "hwmon/hwmon3/pwm1": 102,
}
# It has no fan, no sensor at its edge and no average of its power.
INSTINCT = {
    "vendor": "0x1002",
    "gpu_busy_percent": "",
    "hwmon/hwmon0/temp2_input": 44000,
    "hwmon/hwmon0/temp2_crit": 110000,
    "hwmon/hwmon0/power1_input": 140000000,
}
OTHER_VENDORS = RADEON | {"vendor": "0x10de"}
NONE = "NotSupported"


@pytest.fixture
def cards(tmp_path):
    """The settings for three simulated cards, of which this process uses the first."""
    files = {"class/kfd/kfd/topology/nodes/0/gpu_id": 0}
    for bus, card in enumerate((RADEON, INSTINCT, OTHER_VENDORS), 1):
        files |= {f"bus/pci/devices/0000:0{bus}:00.0/{name}": card[name] for name in card}
    for bus, used in ((1, 3 * GIB), (2, 0)):
        node = f"class/kfd/kfd/topology/nodes/{bus}"
        files[f"{node}/gpu_id"] = 100 + bus
        files[f"{node}/properties"] = f"cpu_cores_count 0\nlocation_id {bus << 8}\ndomain 0"
        files[f"class/kfd/kfd/proc/{os.getpid()}/vram_{100 + bus}"] = used
    for name, value in files.items():
        (tmp_path / "sys" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "sys" / name).write_text(f"{value}\n")
    return {"PTXC_SYSFS": tmp_path / "sys", "PTXC_SIM_ARCH": "gfx1100,gfx942,gfx1100"}


def test_each_answer_is_a_files_or_not_supported(machine, cards):
    expected = {
        "UtilizationRates(c).gpu": [87, NONE, NONE],
        "UtilizationRates(c).memory": [31, NONE, NONE],
        f"MemoryInfo(c).free == {19 * GIB}": [True, False, False],
        "Temperature(c, 0)": [61, 44, NONE],
        "TemperatureV(c, 0)": [61, 44, NONE],
        "Temperature(c, 9)": ["InvalidArgument"] * 3,
        "TemperatureThreshold(c, 1)": [100, 110, NONE],
        "PowerUsage(c)": [212000, 140000, NONE],
        "EnforcedPowerLimit(c)": [303000, NONE, NONE],
        "FieldValues(c, [186])[0].nvmlReturn": [3, 0, 3],
        "ClockInfo(c, 1)": [2298, NONE, NONE],
        "ClockInfo(c, 2)": [456, NONE, NONE],
        "MaxClockInfo(c, 0)": [2526, NONE, NONE],
        "FanSpeed(c)": [40, NONE, NONE],
        "PciInfo(c).busId": [f"00000000:0{bus}:00.0" for bus in (1, 2, 3)],
        "PciInfo(c).pciDeviceId": [0x744C1002, 0, 0],
        "Index(n.nvmlDeviceGetHandleByPciBusId('0000:02:00.0'))": [1] * 3,
        "HandleByPciBusId('0000:09:00.0')": ["NotFound"] * 3,
        "CurrPcieLinkGeneration(c)": [1, NONE, NONE],
        "MaxPcieLinkGeneration(c)": [4, NONE, NONE],
        "CurrPcieLinkWidth(c)": [16, NONE, NONE],
        "NumaNodeId(c)": [NONE] * 3,
        "CpuAffinity(c, 2)[:]": [[15, 2], NONE, NONE],
        "VbiosVersion(c)": ["113-3E4710U-O4X", NONE, NONE],
        "ComputeRunningProcesses(c).__len__()": [1, 0, NONE],
        "EncoderUtilization(c)": [NONE] * 3,
    }
    script = f"""if True:
        import pynvml as n
        n.nvmlInit()

        def ask(question, c):
            try:
                return eval("n.nvmlDeviceGet" + question)
            except n.NVMLError as error:
                return type(error).__name__.removeprefix("NVMLError_")

        cards = [n.nvmlDeviceGetHandleByIndex(index) for index in range(3)]
        print({{each: [ask(each, c) for c in cards] for each in {list(expected)!r}}})
    """
    done = machine.run(sys.executable, "-W", "ignore", "-c", script, **cards)
    assert done.stderr == ""
    assert ast.literal_eval(done.stdout) == expected


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("gpustat --show-all", "61°C| 40 %| 87 %|212 / 303 W|5120 / 24576 MB|(3072M)"),
        ("nvitop --once", "61C|40%|87%|212W / 303W|5120MiB / 24.00GiB|3072MiB|00000000:01:00.0"),
    ],
)
def test_a_monitor_prints_the_card(command, words, machine, cards):
    folder = wheels("monitors", *MONITORS.split())
    done = machine.run(sys.executable, "-m", *command.split(), PYTHONPATH=folder, **cards)
    assert done.returncode == 0, done.stderr
    assert [word for word in words.split("|") if word not in done.stdout] == [], done.stdout
