// The element types that hold two numbers.
#pragma once

namespace cuasc {

template <typename T>
struct Complex {
    T real, imag;
    Complex() = default;
    constexpr Complex(T real, T imag = 0) : real(real), imag(imag) {}
};

}  // namespace cuasc

using complex32 = cuasc::Complex<half>;
using complex64 = cuasc::Complex<float>;

// Two 4-bit numbers, the first in the low bits. They are storage only: vector casts give them their meaning.
struct int4b_t {
    uint8_t bits;
};
struct fp4x2_e2m1_t {
    uint8_t bits;
};
struct fp4x2_e1m2_t {
    uint8_t bits;
};

namespace AscendC {
using ::complex32, ::complex64, ::int4b_t;
}
