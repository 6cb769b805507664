#!/bin/sh
# Runs a command with ROCm 7 and a simulated card in place. `make rocm` puts this in build/rocm.
set -eu
if [ $# -lt 2 ]; then
    echo "usage: $0 ARCH[,ARCH...] COMMAND [ARGUMENT...]" >&2
    exit 2
fi
build=$(dirname "$(dirname "$(readlink -f "$0")")")
rocm=$build/tools/rocm
if [ ! -e "$build/simulator/hsa/libhsa-runtime64.so.1" ] || [ ! -e "$rocm/installed" ]; then
    echo "$0: ROCm or the simulator is missing: run \`make rocm\`" >&2
    exit 2
fi
export PTXC_SIM_ARCH="$1"
shift

export ROCM_PATH="$rocm"
export PTXC_HIP_LIBRARY="$rocm/lib/libamdhip64.so.7"
export PTXC_HIPBLAS_LIBRARY="$rocm/lib/libhipblas.so.3"
export LD_LIBRARY_PATH="$build/simulator/hsa:$build/rocm:$rocm/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
# What Debian's builds would look for under /usr, or keep in the home folder.
export LLVM_PATH="$rocm/usr/lib/llvm-22"
export MIOPEN_SYSTEM_DB_PATH="$rocm/usr/share/miopen/db"
export MIOPEN_USER_DB_PATH="$rocm/cache/miopen" MIOPEN_CUSTOM_CACHE_DIR="$rocm/cache/miopen"
export AMD_COMGR_CACHE_DIR="$rocm/cache/comgr"
export ROCFFT_RTC_CACHE_PATH="$rocm/cache/rocfft.db"
export PTXC_SIM_STRAY_LDS=1
# rocBLAS pads one row to a tile of 256, so a small language model's logits pass the usual budget.
export PTXC_SIM_STEPS="${PTXC_SIM_STEPS:-2000000000}"
# RCCL would read the kernel's files to find the cards, and offer its sockets to the network.
export RCCL_USE_ROCM_SMI_LIB=1 NCCL_SOCKET_IFNAME="=lo" NCCL_IB_DISABLE=1 NCCL_RAS_ENABLE=0
exec "$@"
