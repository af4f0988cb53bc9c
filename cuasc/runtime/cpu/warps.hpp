// SIMT on a CPU. A warp keeps a mask of lanes for each step, and a value that differs between lanes is an array.
#pragma once
#include "cpu/kernel.hpp"

namespace cuasc {

enum WarpState : uint32_t { WORKING, WAITING, AT_BARRIER, FINISHED };

// A function's frame starts with this. Then come its masks, its control values, and the rest.
struct Warp {
    WarpState state;
    uint32_t next;  // 0 at the start, and then one more than the step to go on from
    uint32_t site, lanes;  // where it has stopped, and who
};

struct ThreadFunction {
    WarpState (*run)(Core&, Warp&);
    uint32_t frame_bytes, control_bytes, private_bytes;
};

// Gives each warp a turn, or several. The operands are the three thread counts and the arguments.
SHARED Status run_threads(Core&, Site&, const ThreadFunction&, const Operand*);

template <class T> struct Stored { using type = T; };
template <> struct Stored<bool> { using type = uint8_t; };

template <class T>
struct alignas(sizeof(T) == 1 ? 32 : 64) Lanes {
    typename Stored<T>::type at[WARP_SIZE];
};

template <class T> using Vector = T __attribute__((ext_vector_type(WARP_SIZE)));

// One pass of a vector loop. In this form clang need not rotate it first, which is slow in a long function.
#define EACH_LANE(...)                                                                        \
    {                                                                                         \
        uint32_t lane = 0;                                                                    \
        _Pragma("clang loop vectorize(assume_safety) vectorize_width(32) unroll(disable)") do \
        { __VA_ARGS__; }                                                                      \
        while (++lane < WARP_SIZE);                                                           \
    }
#define EACH_ACTIVE_LANE(mask) \
    for (uint32_t left = mask, lane; left && (lane = __builtin_ctz(left), true); left &= left - 1)

template <class T> INLINE Vector<Word<T>>& words_of(Lanes<T>& value) {
    return *reinterpret_cast<Vector<Word<T>>*>(&value);
}
template <class T> INLINE const Vector<Word<T>>& words_of(const Lanes<T>& value) {
    return *reinterpret_cast<const Vector<Word<T>>*>(&value);
}

#define BITS_OF(comparison) __builtin_bit_cast(uint32_t, __builtin_convertvector(comparison, Vector<bool>))
#define FLAGS_OF(mask) __builtin_bit_cast(Vector<bool>, mask)

INLINE uint32_t first_lane(uint32_t mask) { return __builtin_ctz(mask); }
INLINE uint32_t last_lane(uint32_t mask) { return WARP_SIZE - 1 - __builtin_clz(mask); }

template <uint32_t count>
INLINE bool has_at_most(uint32_t mask) { return count == 1 ? !(mask & (mask - 1)) : __builtin_popcount(mask) <= count; }

template <class T>
INLINE T ramp(T base, Word<T> stride, uint32_t lane) { return T(wrapping(base) + wrapping(stride) * lane); }

template <class T>
constexpr Vector<T> LANE_NUMBERS = {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15,
                                    16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31};

template <class T>
INLINE void spread(Lanes<T>& target, T base, Word<T> stride) {
    words_of(target) = to_word(base) + stride * LANE_NUMBERS<Word<T>>;
}

INLINE uint32_t ballot(const Lanes<bool>& votes) { return BITS_OF(words_of(votes)); }

template <class T>
INLINE void assign(Lanes<T>& target, const Lanes<T>& value, uint32_t mask) {
    words_of(target) = FLAGS_OF(mask) ? words_of(value) : words_of(target);
}

template <class T>
INLINE void assign(Lanes<T>& target, const Lanes<T>& value) { words_of(target) = words_of(value); }

// Sets each active lane to `work(lane)`, in order. The others get some value or other.
template <class T, class Work>
INLINE void update_lanes(uint32_t mask, Lanes<T>& result, Work work) {
    Word<T> last;
    Lanes<T> values;
    words_of(values) = 0;
    EACH_ACTIVE_LANE(mask) values.at[lane] = from_word<T>(last = to_word(work(lane)));
    // Reading a whole array back would wait for the store of its one element.
    words_of(result) = mask & (mask - 1) ? words_of(values) : Vector<Word<T>>(last);
}

// No vector unit divides integers, but in double precision a quotient of 32 bits is never rounded past a whole number.
template <bool is_remainder, class T>
INLINE void divide_lanes(Lanes<T>& result, const Lanes<T>& a, const Lanes<T>& b) {
    EACH_LANE(const T quotient = b.at[lane] ? T(int64_t(double(a.at[lane]) / double(b.at[lane]))) : T(0);
              result.at[lane] =
                  is_remainder ? T(wrapping(a.at[lane]) - wrapping(quotient) * wrapping(b.at[lane])) : quotient)
}

template <Name name, class R, class... T>
NOINLINE void map_lanes(uint32_t mask, Lanes<R>& result, const Lanes<T>&... operands) {
    if constexpr (sizeof(R) < 8 && requires { FloatMaths<name>::of(widened(T{})...); }) {
        EACH_LANE(result.at[lane] = evaluate<name, R>(operands.at[lane]...))
    } else if constexpr ((name == "div" || name == "rem") && !is_float<R> && sizeof(R) <= 4) {
        divide_lanes<name == "rem">(result, operands...);
    } else {
        update_lanes(mask, result, [&](uint32_t lane) { return evaluate<name, R>(operands.at[lane]...); });
    }
}

INLINE void fence(const Core& core) {
    if (core.wave->is_free_running) __atomic_thread_fence(__ATOMIC_SEQ_CST);
}

// An inactive lane reads as zero.
template <class T>
INLINE void shuffle(uint32_t mask, const Lanes<T>& values, const Lanes<uint32_t>& sources, Lanes<T>& result) {
    Lanes<T> active;
    words_of(active) = FLAGS_OF(mask) ? words_of(values) : Vector<Word<T>>(0);
#if defined(__AVX512F__)
    if constexpr (sizeof(T) == 4) {
        using Half = int __attribute__((vector_size(64)));
        const auto *from = reinterpret_cast<const Half*>(&active), *which = reinterpret_cast<const Half*>(&sources);
        for (int half = 0; half < 2; ++half) {
            reinterpret_cast<Half*>(&result)[half] = __builtin_ia32_vpermi2vard512(from[0], which[half], from[1]);
        }
        return;
    }
#elif defined(__AVX2__)
    if constexpr (sizeof(T) == 4) {
        using Quarter = int __attribute__((vector_size(32)));
        const auto* from = reinterpret_cast<const Quarter*>(&active);
        for (int quarter = 0; quarter < 4; ++quarter) {
            const Quarter which = reinterpret_cast<const Quarter*>(&sources)[quarter];
            const auto pick = [&](int part) ALWAYS_INLINE { return __builtin_ia32_permvarsi256(from[part], which); };
            const Quarter is_odd = which << 28 < 0, is_high = which << 27 < 0;
            reinterpret_cast<Quarter*>(&result)[quarter] =
                is_high ? (is_odd ? pick(3) : pick(2)) : (is_odd ? pick(1) : pick(0));
        }
        return;
    }
#endif
#pragma clang loop unroll(disable) vectorize(disable)
    for (uint32_t lane = 0; lane < WARP_SIZE; ++lane) result.at[lane] = active.at[sources.at[lane] % WARP_SIZE];
}

// Neighbours first, then pairs of pairs, and so on. A half with no active lane is left out.
template <Name name, class T>
NOINLINE T reduce_lanes(uint32_t mask, const Lanes<T>& values) {
    Lanes<T> level = values;
    for (uint32_t count = WARP_SIZE / 2; count; count /= 2) {
        uint32_t filled = 0;
        for (uint32_t at = 0; at < count; ++at) {
            const uint32_t pair = mask >> 2 * at & 3;
            const T low = level.at[2 * at], high = level.at[2 * at + 1];
            level.at[at] = pair == 3 ? evaluate<name, T>(low, high) : pair == 1 ? low : high;
            filled |= (pair != 0) << at;
        }
        mask = filled;
    }
    return level.at[0];
}

}  // namespace cuasc
