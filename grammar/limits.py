"""The sizes past which input is refused at once. docs/input.md lists them."""

FILE_BYTES = 1 << 30
NESTING = 100  # of scopes, brackets and operators
DECLARED_REGISTERS = (1 << 31) - 1  # the N of `%r<N>`
USED_REGISTERS = 1 << 22  # in one function
NAMES_IN_DECLARATION = 1 << 12  # of variables: `a, b, c` or `a<N>`
VARIABLES = 1 << 18  # in one function; also the items of one module
ARRAY_BYTES = 1 << 32
INITIALISER_BYTES = 1 << 28
NUMBER_DIGITS = 400
ERRORS = 20  # reported for one function, or for the text between functions
ALIGNMENT = 1 << 24
