"""What the programs of programs/blas/ cannot show: that they call everything, and what is kept."""

import re

from benchmarks.stub.blas import empty_libraries
from ptxc.runtime.exports import newest
from tests.runtime_stub.building import PROGRAMS

LT = """
    lt = C.CDLL("libcublasLt.so.%d")
    start()
    handle, x, size, one = made(lt.cublasLtCreate), allocate(4096), C.c_size_t, C.c_float(1)
    how = made(lt.cublasLtMatmulDescCreate, 68, 0)
    def square(n):
        return made(lt.cublasLtMatrixLayoutCreate, 0, size(n), size(n), size(n))
    def choose(name, value, kind=C.c_int):
        ok(lt.cublasLtMatmulDescSetAttribute(how, name, C.byref(kind(value)), size(C.sizeof(kind))))
    def multiply(m, alpha=C.byref(one), a=x, d=x):
        operands = alpha, a, m, x, m, C.byref(one), x, m, d, m
        return lt.cublasLtMatmul(handle, how, *operands, None, None, size(0), None)
"""


def test_the_programs_call_every_routine():
    text = " ".join(path.read_text() for path in (PROGRAMS / "blas").iterdir())
    named = set(re.findall(r"cublas\w+", text))
    policy = newest("libcublas").policy
    routines = (n for n, f in policy.functions.items() if any(p.name == "n" for p in f.parameters))
    copies = re.compile("cublas[GS]etVector|cublasAlloc")  # programs/setup.cu has these
    assert {n for n in routines if policy.works(n) and not copies.match(n)} - named == set()


def test_a_repeated_product_is_not_planned_again(machine, tmp_path):
    script = """
    empty = C.CDLL(os.environ["PTXC_HIPBLASLT_LIBRARY"])
    def counts(*sizes):
        for n in sizes:
            ok(multiply(square(n)))
        print(*(C.c_long.in_dll(empty, name).value for name in ("searches", "products")))
    counts(8, 4, 8, 4, 8)
    choose(7, 2)  # ReLU
    counts(8, 8)
    ok(lt.cublasLtHeuristicsCacheSetCapacity(size(1)))
    counts(2, 8, 8)
    """
    done = machine.script(LT % 13 + script, **empty_libraries(tmp_path))
    assert done.stdout.splitlines() == ["2 5", "3 7", "5 10"]


def test_a_product_that_cannot_be_made_is_refused(machine):
    """NVIDIA's library crashes on a missing address."""
    script = """
    m = square(8)
    print(multiply(m, alpha=None), multiply(m, a=None), multiply(m, d=None))
    choose(7, 4)  # a bias, with no address
    print(multiply(m))
    choose(7, 1)
    choose(31, 2)  # a scale for each 32 elements of A
    print(multiply(m))
    """
    done = machine.script(LT % 12 + script)
    assert done.stdout.split() == ["7", "7", "7", "7", "15"]
    assert "scaling by blocks in cuBLASLt is not supported" in done.stderr


def test_each_file_gives_its_own_version(machine):
    done = machine.script("""
        for major in (11, 12, 13):
            blas, lt = (C.CDLL(f"lib{name}.so.{major}") for name in ("cublas", "cublasLt"))
            version = made(blas.cublasGetVersion, kind=C.c_int).value
            toolkit = blas.cublasGetCudartVersion()
            print(version // 10000, lt.cublasLtGetVersion() == version, toolkit // 1000)
    """)
    assert done.stdout.splitlines() == [f"{major} True {major}" for major in (11, 12, 13)]
