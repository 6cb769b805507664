"""What makes LLVM quicker or its code better. No result depends on anything here."""
