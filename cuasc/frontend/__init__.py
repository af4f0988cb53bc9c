"""From Ascend C source to cuasc's IR and a host executable. `build` is the way in."""
