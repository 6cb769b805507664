"""Facts about a function in SSA form. Each is proved, or left unknown."""
