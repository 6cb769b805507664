"""From the IR as read to SSA form, with everything that waits in its kernel's own body."""
