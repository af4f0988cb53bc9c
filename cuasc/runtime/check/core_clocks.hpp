// Vector clocks over the agents of one core, shared between the nodes of the graph that have the same.
#pragma once
#include "check/containers.hpp"

namespace cuasc::check {

constexpr uint32_t MOST_WARPS = 64;

// A clock is a number, and 0 has no core and knows nothing.
class CoreClocks {
public:
    explicit CoreClocks(Budget& budget) : budget_(budget) { add(0, {}); }

    INLINE uint32_t core_of(uint32_t clock) const { return cores_[clock]; }
    INLINE uint32_t at(uint32_t clock, uint32_t agent) const { return clocks_[clock].at[agent]; }

    // What those of the two that are this core's know.
    INLINE uint32_t join(uint32_t core, uint32_t one, uint32_t other) {
        if (one == other || core_of(other) != core) return core_of(one) == core ? one : 0;
        if (core_of(one) != core) return other;
        Clock both = clocks_[one];
        for (uint32_t agent = 0; agent < AGENTS; ++agent) both.at[agent] = maximum(both.at[agent], at(other, agent));
        return both == clocks_[one] ? one : both == clocks_[other] ? other : add(core, both);
    }

    INLINE uint32_t advance(uint32_t core, uint32_t clock, uint32_t agent, uint32_t time) {
        Clock later = clocks_[clock];
        return later.at[agent] = time, add(core, later);
    }

private:
    static constexpr uint32_t AGENTS = PIPES + MOST_WARPS;

    struct Clock {
        uint32_t at[AGENTS];

        INLINE bool operator==(const Clock& other) const { return !__builtin_memcmp(at, other.at, sizeof at); }
    };

    INLINE uint32_t add(uint32_t core, const Clock& clock) {
        return cores_.append(budget_, core), clocks_.append(budget_, clock);
    }

    Budget& budget_;
    Growing<Clock> clocks_;
    Growing<uint32_t> cores_;  // apart, as most clocks are asked nothing else
};

// The clocks of other cores that the nodes of each chain have learnt of.
class Crossings {
public:
    Crossings(Budget& budget, const CoreClocks& clocks) : budget_(budget), clocks_(clocks) { all_.append(budget, {}); }

    // In the order of the nodes.
    INLINE void add(uint32_t chain, uint32_t node, uint32_t clock) {
        uint32_t& latest = latest_.at(budget_, key_of(chain, clocks_.core_of(clock)));
        if (all_[latest].clock != clock) latest = all_.append(budget_, {node, clock, latest});
    }

    // A node of that core's agent, from `first` on, that this node of the chain knows of. 0 if none is at hand.
    INLINE uint32_t find(uint32_t chain, uint32_t node, uint32_t core, uint32_t agent, uint32_t first) const {
        uint32_t at = latest_.get(key_of(chain, core));
        for (uint32_t tries = 0; tries < MOST_TRIES && all_[at].node >= first; ++tries, at = all_[at].earlier) {
            if (all_[at].node > node) continue;
            if (const uint32_t known = clocks_.at(all_[at].clock, agent); known >= first) return known;
        }
        return 0;
    }

private:
    static constexpr uint32_t MOST_TRIES = 8;

    struct Crossing {
        uint32_t node, clock, earlier;
    };

    INLINE static uint64_t key_of(uint32_t chain, uint32_t core) { return uint64_t(chain) << 32 | core; }

    Budget& budget_;
    const CoreClocks& clocks_;
    Growing<Crossing> all_;
    Map<> latest_;
};

}  // namespace cuasc::check
