// Integer intrinsics, and loads and stores with cache hints.
#pragma once

#define CUASC_BIT_FUNCTIONS(Signed)                                                                    \
    __simt_callee__ inline int __popc(unsigned Signed x) { return cuasc::op<unsigned Signed>("popc", x); } \
    __simt_callee__ inline int __clz(Signed x) { return cuasc::op<Signed>("clz", x); }                 \
    __simt_callee__ inline int __ffs(Signed x) { return x == 0 ? 0 : cuasc::op<Signed>("ctz", x) + 1; } \
    __simt_callee__ inline int __popc(Signed x) { return __popc(static_cast<unsigned Signed>(x)); }    \
    __simt_callee__ inline int __clz(unsigned Signed x) { return __clz(static_cast<Signed>(x)); }      \
    __simt_callee__ inline int __ffs(unsigned Signed x) { return __ffs(static_cast<Signed>(x)); }

CUASC_BIT_FUNCTIONS(int)
CUASC_BIT_FUNCTIONS(long)
CUASC_BIT_FUNCTIONS(long long)
#undef CUASC_BIT_FUNCTIONS

// The forms that bypass the data cache see other cores' writes, as a volatile access does.
template <typename T>
__simt_callee__ inline cuasc::Exactly<T> asc_ldcg(T* address) { return *static_cast<const volatile T*>(address); }
template <typename T>
__simt_callee__ inline cuasc::Exactly<T> asc_ldca(T* address) { return *address; }
template <typename T>
__simt_callee__ inline void asc_stcg(T* address, cuasc::Exactly<T> value) { *static_cast<volatile T*>(address) = value; }
template <typename T>
__simt_callee__ inline void asc_stwt(T* address, cuasc::Exactly<T> value) { *static_cast<volatile T*>(address) = value; }
