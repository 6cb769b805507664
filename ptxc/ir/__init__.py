"""The compiler's intermediate representation: PTX with its names resolved."""
