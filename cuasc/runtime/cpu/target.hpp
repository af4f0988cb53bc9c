// What the portable runtime asks of its target, on a CPU. Like NVRTC, it has no standard headers.
#pragma once

#define INLINE inline __attribute__((always_inline))
#define ALWAYS_INLINE __attribute__((always_inline))  // of a lambda
#define NOINLINE __attribute__((noinline))
#define INLINE_ON_CPU INLINE  // NVRTC would take too long over a copy in each routine
#define INLINE_ON_GPU NOINLINE  // there each level of calls takes registers
// Built once, in scheduler.cpp, and called from kernels and from instructions.
#define SHARED __attribute__((visibility("default")))
#define EXPORTED extern "C" SHARED
#define LIKELY(condition) __builtin_expect(bool(condition), 1)
#define UNLIKELY(condition) __builtin_expect(bool(condition), 0)
#define HAS_OBSERVERS
#define memcpy __builtin_memcpy
#define memmove __builtin_memmove
#define memset __builtin_memset

#if defined(__F16C__) || defined(__aarch64__)
#define HAS_HALF_CONVERSIONS
#endif

// A team shares an instruction that moves or computes data. Here it is one thread, and clang vectorises its loops.
// On a GPU each member runs all of the instruction, on a stack of its own. So the functions below never write to the
// stack, and memory is written only in them, or else by all with one value that nobody reads before the next of them.
constexpr unsigned TEAM_SIZE = 1;

// No call of `work` may read what another writes. When this returns, all have ended.
template <class Work>
INLINE void for_each(unsigned long long count, Work work) {
#pragma clang loop vectorize(assume_safety) unroll(disable)
    for (unsigned long long index = 0; index < count; ++index) [[clang::always_inline]] work(index);
}

// Calls `work(row, index)`. Rows that depend on each other take turns.
template <class Work>
INLINE void for_each(unsigned long long rows, unsigned long long count, Work work, bool /* rows_depend */ = false) {
#pragma unroll 1
    for (unsigned long long row = 0; row < rows; ++row) {
        for_each(count, [&](unsigned long long index) ALWAYS_INLINE { [[clang::always_inline]] work(row, index); });
    }
}

// One member does each part alone, and may use its stack and all these functions in it.
template <class Work>
INLINE void for_each_part(unsigned long long count, Work work, bool /* parts_depend */ = false) {
#pragma clang loop vectorize(disable) unroll(disable)
    for (unsigned long long index = 0; index < count; ++index) [[clang::always_inline]] work(index);
}

template <class Work>
INLINE void for_each_part(unsigned long long rows, unsigned long long count, Work work) {
    for_each_part(rows, [&](unsigned long long row) ALWAYS_INLINE {
        for_each_part(count,
                      [&](unsigned long long index) ALWAYS_INLINE { [[clang::always_inline]] work(row, index); });
    });
}

template <class Work>
INLINE void alone(Work work) { [[clang::always_inline]] work(); }

// As `alone`, for work that the others neither read nor wait for before the next of these functions.
template <class Work>
INLINE void keep_books(Work work) { [[clang::always_inline]] work(); }

// Combines `value(index)` of all indices in any order, and with `total` any number of times. All get the result.
template <class T, class Value, class Combine>
INLINE T fold_each(unsigned long long count, T total, Value value, Combine combine) {
#pragma unroll 1
    for (unsigned long long index = 0; index < count; ++index) total = combine(total, value(index));
    return total;
}

// These libraries name no symbol versions, and glibc's oldest `memcpy` is a slow one.
asm("memcpy = memmove");

// The two ranges may overlap.
INLINE void move_bytes(void* target, const void* source, unsigned long long size) { memmove(target, source, size); }

// As one `move_bytes` after another.
INLINE void move_rows(unsigned char* target, const unsigned char* source, unsigned long long size,
                      unsigned long long count, long long target_stride, long long source_stride) {
#pragma unroll 1
    for (; count; --count, target += target_stride, source += source_stride) memmove(target, source, size);
}

// Stores `change` of an element that other cores may be changing too.
template <class T, class Change>
INLINE void update(T* cell, Change change) { *cell = change(*cell); }

// A SIMD function has a smaller team. Its instructions share their work in these, and each member does all else.
template <class Work>
INLINE void for_each_lane(unsigned count, Work work) { for_each(count, work); }
INLINE void move_lanes(void* target, const void* source, unsigned long long size) { memmove(target, source, size); }

// A bit for each index at which `test` holds. `count` is 8, 16 or 32.
#define HAS_BITS_WHERE
template <unsigned count, class Test>
INLINE unsigned bits_where(Test test) {
    int __attribute__((ext_vector_type(count))) answers;
#pragma unroll
    for (unsigned at = 0; at < count; ++at) answers[at] = -int(test(at));
    const auto bits = __builtin_convertvector(answers < 0, bool __attribute__((ext_vector_type(count))));
    if constexpr (count == 8) return __builtin_bit_cast(unsigned char, bits);
    else if constexpr (count == 16) return __builtin_bit_cast(unsigned short, bits);
    else return __builtin_bit_cast(unsigned, bits);
}

// Starts to load the cache lines of these bytes, or of the first KiB. The address may be any.
INLINE void prefetch(unsigned long long address, unsigned long long size) {
#pragma unroll 1
    for (unsigned at = 0; at < size + 63 && at < 1088; at += 64) {
        __builtin_prefetch(reinterpret_cast<char*>(address + at));
    }
}

// CUDA's names for these.
INLINE int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
INLINE int __clzll(unsigned long long x) { return __builtin_clzg(x, 64); }
INLINE int __ffsll(unsigned long long x) { return __builtin_ffsll(x); }
INLINE unsigned long long __brevll(unsigned long long x) { return __builtin_bitreverse64(x); }
INLINE long long __mul64hi(long long a, long long b) { return __int128(a) * b >> 64; }
INLINE unsigned long long __umul64hi(unsigned long long a, unsigned long long b) { return __uint128_t(a) * b >> 64; }
