// Happens-before: which earlier accesses each pipe and warp knows to be over.
//
// Within a core, the clocks of machine/order.hpp settle the usual cases at once. There all threads count as pipe V,
// and only a barrier orders them. Whatever is left, such as locks, fences and other cores, is a question for the graph.
#pragma once
#include "check/state.hpp"

namespace cuasc::check {

// For a pair of sites that is known to race. More would only make its count exact.
constexpr uint64_t SMALL_EFFORT = 256;

INLINE uint32_t agent_of(const CheckedCore& own, uint32_t index) { return own.number << AGENT_BITS | index; }
INLINE uint32_t known_chain(uint32_t agent) { return 2 * agent; }
INLINE uint32_t own_chain(uint32_t agent) { return 2 * agent + 1; }

INLINE void learn_from(Checker& all, CheckedCore& own, uint32_t index, uint32_t node, bool within_core = false) {
    Agent& agent = own.agents[index];
    if (!node || node == agent.known || node == agent.learnt) return;
    const uint32_t chain = known_chain(agent_of(own, index));
    agent.known = index < PIPES ? all.graph.add_over(chain, agent.known, node)
                                : all.graph.add(chain, agent.known, node, within_core);
    if (!within_core) agent.learnt = node;
}

// An idle pipe gets its work from the scalar unit this moment.
INLINE void follow_scalar_unit(Checker& all, Core& core, CheckedCore& own, uint32_t pipe) {
    if (is_busy(core, pipe)) return;
    own.issued[pipe] = core.now;
    if (pipe != PIPE_S) learn_from(all, own, pipe, own.agents[PIPE_S].known);
}

INLINE uint32_t signal_of(Checker& all, const Agent& agent) {
    return all.graph.add(Graph::NO_CHAIN, all.graph.share(agent.known), agent.own);
}

// The agent's accesses so far are over for it, and so for whoever learns from it.
INLINE void pass_barrier(Checker& all, CheckedCore& own, uint32_t index) {
    learn_from(all, own, index, own.agents[index].own);
}

// The V pipe learns all that its warps know and have done, and they learn that.
inline void synchronise_warps(Checker& all, Core& core, CheckedCore& own) {
    const uint32_t common = own.agents[PIPE_V].known;
    pass_barrier(all, own, PIPE_V);
    for (Agent* warp = own.agents + PIPES; warp < own.agents + PIPES + own.warps; ++warp) {
        if (warp->known != common) learn_from(all, own, PIPE_V, warp->known);
        if (warp->own && !all.graph.is_shared(warp->own) || warp->own != warp->learnt)
            learn_from(all, own, PIPE_V, warp->own);
    }
    for (Agent* warp = own.agents + PIPES; warp < own.agents + PIPES + own.warps; ++warp) {
        warp->known = all.graph.share(own.agents[PIPE_V].known), warp->learnt = warp->own;
    }
    core.known[PIPE_V].at[PIPE_V] = tick(core);
}

inline void begin_function(Checker& all, Core& core, CheckedCore& own, uint32_t site) {
    const uint32_t* const shape = core.call.threads;
    const Call call = {site, {shape[0], shape[1], shape[2]}};
    if (!all.calls.size || __builtin_memcmp(&call, &all.calls[own.call], sizeof call))
        own.call = all.calls.append(all.budget, call);
    own.warps = minimum(core.call.warps, MOST_WARPS);
    for (uint32_t warp = 0; warp < own.warps; ++warp) own.agents[PIPES + warp].known = 0;
    synchronise_warps(all, core, own);
}

// A node that nothing has learnt from yet.
INLINE uint32_t fresh_node(Checker& all, uint32_t& node, uint32_t chain) {
    if (all.graph.is_shared(node) || all.graph.chain_of(node) != chain) node = all.graph.add_over(chain, node);
    return node;
}

INLINE void stamp(Maker& maker) {
    Checker& all = maker.all;
    Agent& agent = maker.state();
    const uint32_t how = maker.how;
    // A thread's read is over before its next release.
    const bool is_over = (how & PIPE_BITS) == EARLY || (how & (BY_THREAD | IS_WRITE)) == BY_THREAD;
    const uint32_t origin = is_over ? fresh_node(all, agent.known, known_chain(maker.agent))
                                    : fresh_node(all, agent.own, own_chain(maker.agent));
    constexpr uint32_t slots = sizeof all.recent_moments / sizeof *all.recent_moments;
    uint32_t& recent =
        all.recent_moments[(maker.site * 0x9E3779B1 + maker.agent * 0x85EBCA6B + how * 0xC2B2AE35) / (~0u / slots + 1)];
    const Moment& last = all.moments[recent];
    // Volatile accesses are told apart by which came first.
    const bool is_late_enough = !(how & IS_SYNC) || recent > all.latest_sync_write;
    if (UNLIKELY(!(last.origin == origin && last.site == maker.site && last.how == how && is_late_enough))) {
        if (all.moments.size >> (32 - LANE_BITS)) give_up(all.budget);
        const bool releases = how & IS_SYNC && how & IS_WRITE;
        const uint32_t known_origin = releases ? fresh_node(all, agent.known, known_chain(maker.agent)) : 0;
        recent = all.moments.append(all.budget, {maker.agent, how, maker.core.now, origin, maker.site, maker.own.call,
                                                 maker.own.issued[maker.pipe], known_origin});
        if (releases) all.latest_sync_write = recent;
    }
    maker.stamp = recent << LANE_BITS, maker.known_before = agent.known;
}

// Null for any other address, whose word is in the launch's map.
INLINE Word* word_in_ub(const Maker& maker, uint64_t address) {
    constexpr uint32_t WORD_BYTES = 4, PAGE_WORDS = 64;
    const uint64_t offset = address - UB_START, number = offset / WORD_BYTES;
    if (offset >= PRIVATE_START - UB_START || offset % WORD_BYTES) return nullptr;
    Growing<Word>& words = maker.own.words;
    uint32_t& end = maker.own.word_pages.reach(maker.all.budget, number / PAGE_WORDS);
    if (UNLIKELY(!end)) end = words.size + PAGE_WORDS, words.reach(maker.all.budget, end - 1);
    return &words[end - PAGE_WORDS + number % PAGE_WORDS];
}

INLINE uint64_t word_key(const Maker& maker, uint64_t address) {
    return address < PRIVATE_START ? address | uint64_t(maker.own.number) << 22 | 1ull << 63 : address;
}

INLINE Word word_at(const Maker& maker, uint64_t address) {
    const Word* const near = word_in_ub(maker, address);
    return near ? *near : maker.all.words.get(word_key(maker, address));
}

// An atomic or a volatile access acquires what was released at its address, or releases there, or both.
inline void through_memory(Maker& maker, uint64_t address) {
    Checker& all = maker.all;
    const uint32_t index = maker.agent % (1 << AGENT_BITS);
    if (!(maker.how & IS_WRITE)) return learn_from(all, maker.own, index, word_at(maker, address).node);
    Word* const near = word_in_ub(maker, address);
    auto& [chain, node] = near ? *near : all.words.at(all.budget, word_key(maker, address));
    if (!chain) chain = all.graph.new_word();
    if (maker.how & IS_ATOMIC) learn_from(all, maker.own, index, node);
    // The scalar unit's stores keep their order.
    if (index == PIPE_S && maker.state().own) node = all.graph.add(chain, node, maker.state().own);
    node = all.graph.add(chain, node, maker.state().known);
}

INLINE bool is_ordered_in_core(const Maker& maker, const Moment& earlier) {
    if (earlier.core() != maker.own.number) return false;
    const uint32_t column = earlier.how & PIPE_BITS;
    if (earlier.time < maker.core.known[maker.pipe].at[column]) return true;
    if (column == maker.pipe && (earlier.how | maker.how) & IN_FUNCTION) {
        return !(earlier.how & maker.how & BY_THREAD) || earlier.agent == maker.agent;
    }
    if (columns_in_order(maker.core, maker.pipe) >> column & 1) return true;
    // One call of the vector API orders its own steps.
    const Site* const sites = maker.core.wave->sites;
    return column == PIPE_V && maker.pipe == PIPE_V && sites[earlier.site].place == sites[maker.site].place;
}

// Whether the graph shows that nothing orders the earlier access, at this address, before the maker's.
NOINLINE inline bool is_unordered(Maker& maker, const Moment& earlier, uint64_t address, bool is_known_to_race) {
    Graph& graph = maker.all.graph;
    const uint64_t effort = is_known_to_race ? SMALL_EFFORT : ~0ull;
    // A volatile read of a volatile write would always pass, by acquiring it. What counts is what it knew before.
    const bool both_sync = earlier.how & IS_SYNC && maker.how & IS_SYNC;
    const uint32_t goal = both_sync ? maker.known_before : maker.state().known, chain = graph.chain_of(earlier.origin);
    const bool is_unpublished = chain == own_chain(earlier.agent) && !graph.is_shared(earlier.origin);
    const bool is_near = earlier.core() == maker.own.number;
    if (!is_unpublished && graph.reaches(chain, earlier.origin, maker.agent, goal, is_near, effort) != NO) return false;
    if (!earlier.known_origin) return true;
    // Such a pair is wrong only as a release and acquire, which the fence alone is missing from.
    if (both_sync)
        return graph.reaches(known_chain(earlier.agent), earlier.known_origin, maker.agent, goal, false, effort) == YES;
    // With no fence, an atomic or a volatile store is still over for whoever acquires that very word.
    for (uint64_t size = 1; size <= sizeof(uint64_t); size *= 2) {
        const Word word = word_at(maker, address & -size);
        if (!word.chain) continue;
        const uint32_t first = maximum(earlier.origin, earlier.known_origin);
        return graph.reaches(word.chain, first, maker.agent, goal, false, effort) == NO;
    }
    return true;
}

}  // namespace cuasc::check
