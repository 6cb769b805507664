"""Write suites without their expected outputs, which the recorder adds."""
