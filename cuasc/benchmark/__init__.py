"""`cuasc bench insert_or_assign`: the hash table kernels of `kernels/`, timed through the emulator."""
