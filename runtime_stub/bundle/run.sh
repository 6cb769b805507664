#!/bin/sh
# A ptxc bundle's launcher: starts a CUDA program on the stub and the store beside this file.
[ "$1" = -- ] && shift
if [ $# -eq 0 ]; then
    echo "usage: $0 [--] PROGRAM [ARGUMENT...]" >&2
    exit 2
fi

self=$0
[ -L "$self" ] && self=$(readlink -f -- "$self")
case $self in */*) ;; *) self=./$self ;; esac
here=$(CDPATH='' cd -P -- "${self%/*}/" && pwd) || exit
case $here in *[:\;]*)
    echo "ptxc: error: the dynamic loader cannot use $here: move it to a path with no : or ;" >&2
    exit 1
esac

export LD_AUDIT="$here/lib/libptxc-audit.so${LD_AUDIT:+:$LD_AUDIT}"
export LD_LIBRARY_PATH="$here/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
export TORCH_CUDNN_SDPA_DEPRIORITIZED="${TORCH_CUDNN_SDPA_DEPRIORITIZED-1}"
# An audit module leaves little room for libraries' thread-local storage, such as jemalloc's.
export GLIBC_TUNABLES="glibc.rtld.optional_static_tls=8192${GLIBC_TUNABLES:+:$GLIBC_TUNABLES}"
export PTXC_STORE="$here/store" PTXC_NO_JIT=1
exec "$@"
