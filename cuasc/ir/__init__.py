"""cuasc's own typed SSA form, and the passes over it. Nothing after the front end knows LLVM."""
