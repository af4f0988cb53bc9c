// For what cuasc lacks but a vector kernel may name, in a branch or a template that only cube cores use.
#pragma once

namespace cuasc {

// Unlike a static_assert, this refuses a kernel only if it can get here.
inline void unsupported(const char* what) { op("error.unsupported", Text{what}); }

}  // namespace cuasc
