"""`python -m ptxc` is the `ptxc` command."""

from ptxc.cli import main

main(prog_name="ptxc")
