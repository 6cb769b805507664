# A GitHub Actions workflow that fails when the LLVM IR of your PTX changes. Copy it to
# .github/workflows/, and set the repository variable PTXC_SOURCE to what pip should install: a
# wheel's URL, or git+URL@COMMIT. Write and commit the references first:
#   ptxc check kernels --update && ptxc check kernels --update --arch gfx942
name: ptxc check
on: [push, pull_request]
permissions:
  contents: read
jobs:
  check:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        arch: [gfx1100, gfx942]
    env:
      ARCH: ${{ matrix.arch }}
      PTXC_SOURCE: ${{ vars.PTXC_SOURCE }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: pip install "${PTXC_SOURCE:?set the repository variable PTXC_SOURCE}"
      - run: ptxc check kernels --arch "$ARCH" --junit ptxc-check.xml
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: ptxc-check-${{ matrix.arch }}
          path: ptxc-check.xml
