// Ordinary C++17. No function has a qualifier, so the same text runs on the host, the scalar unit and SIMT threads.
#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <limits>
#include <numeric>
#include <optional>
#include <tuple>
#include <utility>

inline int64_t arrays(int a, int b)
{
    int listed[7] = {3, a, 4, b}, grid[3][5] = {{1, 2}, {a}}, zeros[70] = {};
    for (int i = 0; i < 15; i++) grid[i / 5][i % 5] += i * listed[(a + i) % 7];
    zeros[a % 70] = b;
    return grid[a % 3][b % 5] + zeros[b % 70] + zeros[a % 70];
}

inline int64_t byte_moves(int a, int b)
{
    char text[40] = "the quick brown fox";
    std::memset(text + 20, a, b % 16);
    std::memmove(text + a % 4, text + b % 4, 30);
    uint64_t word;
    std::memcpy(&word, text + a % 25, sizeof word);
    return word;
}

inline int64_t switches(int a, int b)
{
    int total = 0;
    for (int i = 0; i < 6; i++) {
        switch ((a + i) % 9 - 2) {
            case -2: total += 1; [[fallthrough]];
            case 0: total *= 3; break;
            default: total -= b; break;
            case 3: case 4: continue;
            case 6: return total - 1000;
        }
        total++;
    }
    return total;
}

inline int64_t jumps(int a, int b)
{
    int steps = 0;
    if (a % 2) goto inside;
    while (steps < 50) {
        steps += 3;
    inside:
        steps += b % 5;
        for (int i = 0; i < 4; i++) if ((steps + i) % 13 == 0) goto done;
    }
    steps = -steps;
done:
    return steps;
}

struct Link { int value; Link* next; };
inline int64_t stored_pointers(int a, int b)
{
    Link links[4];
    for (int i = 0; i < 4; i++) links[i] = {a * i + b, &links[(i + 1 + a) % 4]};
    int* both[] = {&a, &b};
    *both[b % 2] += 5;
    return links[b % 4].next->next->value + (links[0].next - links) + a;
}

struct Entry { int16_t key; const char* name; float weight; };
constexpr Entry kEntries[] = {{-1, "minus", 0.5f}, {2, "two", 8}, {300, "many", -3}};
constexpr auto kSquares = [] {
    std::array<uint8_t, 16> all{};
    for (int i = 0; i < 16; i++) all[i] = i * i;
    return all;
}();
inline int64_t tables(int a, int b)
{
    static const int sparse[100] = {7, 8};
    static constexpr const int* picks[] = {&sparse[1], &sparse[50]};
    const Entry& entry = kEntries[a % 3];
    return entry.key + entry.name[b % 3] + int(entry.weight * 4) + kSquares[b % 16] + *picks[a % 2];
}

inline int increment(int n) { return n + 1; }
inline int64_t lambdas(int a, int b)
{
    auto counter = [count = a](auto step) mutable { return count += step; };
    auto twice = [&](auto function) { b = function(function(b)); };
    int (*pointer)(int) = increment;
    twice(counter), twice(pointer), twice(+[](int n) { return 3 * n; });
    return b + counter(0);
}

inline int64_t library(int a, int b)
{
    std::array<int, 5> values{a, b, 17, a ^ b, -a};
    std::swap(values[a % 5], values.back());
    std::reverse(values.begin(), values.end());
    auto [low, high] = std::minmax_element(values.begin(), values.end());
    std::optional<int> maybe;
    if (a % 3) maybe = std::clamp(b, 10, 40);
    auto [x, y] = std::tuple(std::max({a, b, 30}), std::make_pair(std::abs(a - b), 1.5f));
    return std::accumulate(values.begin(), values.end(), int64_t(*high - *low)) + maybe.value_or(-1) + x * y.first +
           std::min<int64_t>(std::numeric_limits<int32_t>::max(), int64_t(a) << 26) + values[b % 5];
}

struct Trace {
    int64_t& log;
    int id;
    Trace(int64_t& log, int id) : log(log), id(id) { log = log * 7 + id; }
    ~Trace() { log = log * 11 - id; }
};
inline void scoped(int64_t& log, int a, int b)
{
    Trace outer(log, 1), pair[2] = {{log, 2}, {log, 3}};
    for (int i = 0; i < 3; i++) {
        Trace inner(log, 4 + i);
        if (a % 4 == i) continue;
        if (b % 5 == i) return;
        if (a % 7 == i) break;
        Trace{log, 9};
    }
}
inline int64_t destructors(int a, int b) { int64_t log = 0; scoped(log, a, b); return log; }

template <typename Self> struct Shape {
    int scale = 2;
    int area() const { return scale * static_cast<const Self*>(this)->base(); }
};
struct Tag { char tag = 'x'; };
template <int sides> struct Polygon : Tag, Shape<Polygon<sides>> {
    int side;
    int base() const { return sides * side + tag; }
};
template <typename... T> int64_t total_area(const T&... shapes) { return (shapes.area() + ...); }
inline int64_t inheritance(int a, int b)
{
    Polygon<3> triangles[2];
    triangles[0].side = a, triangles[1].side = b;
    Polygon<4> square;
    int Polygon<4>::* member = &Polygon<4>::side;
    square.*member = a - b;
    const Shape<Polygon<3>>* chosen = &triangles[a % 2];
    return total_area(*chosen, square);
}

struct Bits { uint32_t low : 3; int32_t middle : 11; uint64_t wide : 45; bool flag : 1; uint64_t more : 20; };
#pragma pack(push, 1)
struct Packed { uint8_t first; int64_t second; uint16_t third; uint64_t x : 40, y : 40; };
#pragma pack(pop)
union Pun { float real; uint32_t bits; uint8_t bytes[4]; };
inline int64_t layouts(int a, int b)
{
    Bits bits{uint32_t(a), -b, uint64_t(a) << 36, b > 20, 5};
    bits.middle += bits.low++;
    Packed packed[2] = {{1, -a, 3, 4, 5}, {4, b, 6, 7, 8}};
    packed[a % 2].second *= 1000003, packed[b % 2].y += a;
    Packed copy = packed[b % 2];
    Pun pun{a * 0.37f};
    pun.bytes[b % 3] ^= 0x55;
    return bits.low + bits.middle + bits.wide + bits.flag + bits.more + copy.second + copy.third + copy.y + pun.bits;
}

struct Three { float x, y, z; };
struct Odd { char c[3]; };
struct Wide { int64_t v[5]; };
inline Three scaled(Three t, float by) { return {t.x * by, t.y * by, t.z * by}; }
inline Odd rotated(Odd o) { return {{o.c[1], o.c[2], o.c[0]}}; }
inline Wide bumped(Wide w, int at) { w.v[at] += 100; return w; }
inline int64_t by_value(int a, int b)
{
    Three t = a % 2 ? scaled({1, float(a), 3}, b) : Three{4, 5, 6};
    Odd o{{char(a), char(b), 9}};
    for (int i = 0; i < a % 4; i++) o = rotated(o);
    Wide w{{a, b}}, other = bumped(w, b % 5);
    return int(t.x + 2 * t.y + 3 * t.z) + o.c[0] * 3 + o.c[2] + w.v[b % 5] + other.v[a % 5];
}

enum class Mode : int8_t { DOWN = -1, UP = 1 };
inline int64_t integers(int a, int b)
{
    int8_t narrow = a * 7;
    uint16_t wrapped = -b;
    Mode mode = a > b ? Mode::UP : Mode::DOWN;
    return narrow / 3 + (narrow >> 1) + wrapped % 7 + (a - 50) % 6 + (uint32_t(-a) >> 3) + int(mode) * (a && !(b & 1)) +
           (int64_t(a - 40) * 0x123456789) / (b + 1) + (-a < unsigned(b)) + __builtin_popcount(a) +
           __builtin_expect(b, 0);
}

static constexpr int log2_of(uint64_t n) { return n < 2 ? 0 : 1 + log2_of(n / 2); }
inline int64_t constant_recursion(int a, int b) { uint64_t size = 1ull << 40; return a * log2_of(size) + b; }

#define CASE(name) *out++ = name(a, b);
inline void run_all(int64_t* out, int a, int b)
{
    CASE(switches) CASE(jumps) CASE(stored_pointers) CASE(tables) CASE(integers)
#ifndef FEW
    CASE(arrays) CASE(byte_moves) CASE(lambdas) CASE(library) CASE(destructors) CASE(inheritance) CASE(by_value)
    CASE(layouts) CASE(constant_recursion)
#endif
}
