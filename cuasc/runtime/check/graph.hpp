// Every ordering of a launch, for the questions that the cores' own clocks cannot answer.
//
// A node stands for what a pipe, a warp, a signal or a word of memory knows of at one time, and never changes. It has
// the one before it in its chain for a parent, and perhaps another from which it has learnt. Adding one costs next to
// nothing, and most launches never ask. Clocks over all warps of all cores would cost kilobytes for each lock.
// Where searches add up, each node also gets a clock of its own core, so that a search can stop at the right core,
// and each chain a list of where it has learnt from other cores, so that a search need not walk back to there.
#pragma once
#include "check/core_clocks.hpp"

namespace cuasc::check {

enum Answer { NO, YES, UNKNOWN };

class Graph {
public:
    static constexpr uint32_t NO_CHAIN = 0, WORDS = 1 << 29, MOST_NODES = ~0u - 1;
    static constexpr uint32_t CORE_SHIFT = 9;  // of an agent's chains, of which what it knows is twice its number

    // Node 0 knows nothing.
    explicit Graph(Budget& budget) : budget_(budget), clocks_(budget), crossings_(budget, clocks_) {
        nodes_.append(budget, {});
    }
    ~Graph() { free(reached_); }

    INLINE uint32_t size() const { return nodes_.size; }
    INLINE uint32_t chain_of(uint32_t node) const { return nodes_[node].chain; }
    INLINE void prefetch(uint32_t node) const { __builtin_prefetch(&nodes_[node]); }
    INLINE uint32_t new_word() { return WORDS | ++words_; }
    // Whether anything but its own chain has learnt from it.
    INLINE bool is_shared(uint32_t node) const { return nodes_[node].is_shared; }
    INLINE uint32_t share(uint32_t node) { return nodes_[node].is_shared = true, node; }

    // With `within_core`, what it has from `source` counts only for the core that made those accesses.
    INLINE uint32_t add(uint32_t chain, uint32_t before, uint32_t source = 0, bool within_core = false) {
        if (UNLIKELY(nodes_.size == MOST_NODES)) give_up(budget_);
        has_local_links_ |= within_core;
        return nodes_.append(budget_, {before, share(source), 0, chain, false, within_core});
    }

    // The same, and a search passes over the node before if that adds nothing. So a pipe's chain stays short while
    // the scalar unit issues to it.
    INLINE uint32_t add_over(uint32_t chain, uint32_t before, uint32_t source = 0) {
        const Node old = nodes_[before];
        const uint32_t teacher = chain_of(source);
        const bool is_implied =
            !old.source || (source >= old.source && is_agent(teacher) && teacher == chain_of(old.source));
        return add(chain, old.chain == chain && is_implied ? old.before : before, source);
    }

    // Whether the node `goal` of the agent `asker` knows of a node of this chain from `first` on.
    INLINE Answer reaches(uint32_t chain, uint32_t first, uint32_t asker, uint32_t goal, bool within_core,
                          uint64_t effort) {
        if (goal < first) return NO;
        if (!reached_) reached_ = zeros<Reached>(budget_, 1 << REMEMBERED_BITS);
        const Question question = {chain, first, goal};
        if (is_known(asker, goal, question)) return YES;
        if (question == refused_) return NO;
        const Answer answer = search(question, asker, within_core && has_local_links_, effort);
        if (answer == NO) refused_ = question;
        if (answer == YES && chain_of(first) == chain) remember(asker, goal, first);
        return answer;
    }

private:
    static constexpr uint32_t REMEMBERED_BITS = 18, SHORT_SEARCH = 64, NEAR_BONUS = 1024;
    static constexpr uint32_t MOST_RELEASES = 4, AHEAD = 32;

    struct Node {
        uint32_t before, source, seen;
        uint32_t chain : 30, is_shared : 1, within_core : 1;
    };

    struct Question {
        uint32_t chain, first, goal;
        bool operator==(const Question&) const = default;
    };

    // The latest node of a chain that an agent has been found to know of, and the agent's node that did.
    struct Reached {
        uint32_t asker, chain, node, since;
    };

    INLINE static bool is_agent(uint32_t chain) { return chain != NO_CHAIN && chain < WORDS; }
    INLINE static uint32_t agent_in_core(uint32_t chain) { return chain % (1 << CORE_SHIFT) / 2; }

    // Each has the latest of the agents' own nodes that it knows of without leaving the core.
    NOINLINE void give_clocks() {
        if (!clock_of_.size) clock_of_.append(budget_, 0);
        while (clock_of_.size < nodes_.size && budget_.used < budget_.limit / 4) {
            const uint32_t number = clock_of_.size;
            const Node node = nodes_[number];
            const uint32_t soon = nodes_[minimum<uint64_t>(number + AHEAD, nodes_.size - 1)].source;
            prefetch(soon), __builtin_prefetch(&clock_of_[soon]);
            const uint32_t before = clock_of_[node.before], source = node.within_core ? 0 : clock_of_[node.source];
            const bool has_agent = is_agent(node.chain);
            const uint32_t core = has_agent ? node.chain >> CORE_SHIFT : clocks_.core_of(source ? source : before);
            const uint32_t clock = clocks_.join(core, before, source);
            const bool is_own = has_agent && node.chain % 2;
            if (has_agent) add_crossings(number, core);
            clock_of_.append(budget_, is_own ? clocks_.advance(core, clock, agent_in_core(node.chain), number) : clock);
        }
        unaided_steps_ = 0;
    }

    // Others may have used the word or the signal since the release that matters.
    INLINE void add_crossings(uint32_t number, uint32_t core) {
        uint32_t release = nodes_[number].source;
        for (uint32_t count = 0; count < MOST_RELEASES; ++count, release = nodes_[release].before) {
            const uint32_t clock = clock_of_[release];
            if (!release || clocks_.core_of(clock) == core || is_agent(chain_of(release))) return;
            if (clock) crossings_.add(chain_of(number), number, clock);
        }
    }

    INLINE Reached& reached(uint32_t asker, uint32_t chain) const {
        return reached_[mixed(0, uint64_t(asker) << 32 | chain) * 0x9E3779B97F4A7C15 >> (64 - REMEMBERED_BITS)];
    }

    INLINE bool is_known(uint32_t asker, uint32_t node, const Question& question) const {
        const Reached& known = reached(asker, question.chain);
        return known.asker == asker && known.chain == question.chain && known.node >= question.first &&
               known.since <= node;
    }

    INLINE void remember(uint32_t asker, uint32_t goal, uint32_t node) {
        Reached& known = reached(asker, chain_of(node));
        const bool is_same = known.asker == asker && known.chain == chain_of(node);
        if (!is_same || node > known.node) known = {asker, chain_of(node), node, goal};
    }

    // Backward from the goal. A release soon follows its access, and an acquire comes just before the other, so the
    // nodes of those two cores near either end go first. A word or a signal is as good as the node that it led to.
    NOINLINE Answer search(Question question, uint32_t asker, bool within_core, uint64_t effort) {
        const auto [chain, first, goal] = question;
        const uint32_t core = chain >> CORE_SHIFT;
        uint64_t steps = 0;
        ++searches_, open_.size = 0;
        const bool is_clocked = is_agent(chain) && chain % 2;
        if (is_clocked && unaided_steps_ > (nodes_.size - clock_of_.size) / 4) give_clocks();
        const auto visit = [&](uint32_t node, uint32_t rank, bool enters) {
            if (node < first || nodes_[node].seen == searches_) return false;
            const uint32_t own = chain_of(node);
            if (own == chain) return remember(asker, goal, node), true;
            nodes_[node].seen = searches_;
            const bool has_clock = is_clocked && node < clock_of_.size;
            if (const uint32_t clock = has_clock ? clock_of_[node] : 0; clocks_.core_of(clock) == core) {
                const uint32_t latest = clocks_.at(clock, agent_in_core(chain));
                if (latest >= first) return remember(asker, goal, latest), true;
            }
            if (is_agent(own)) {
                const bool is_near = own >> CORE_SHIFT == core;
                const bool is_asking = own >> CORE_SHIFT == 2 * asker >> CORE_SHIFT;
                if (enters && is_clocked && !is_near) {
                    const uint32_t latest = crossings_.find(own, node, core, agent_in_core(chain), first);
                    if (latest) return remember(asker, goal, latest), true;
                }
                // Its agent may have asked the same.
                const bool is_alike = within_core || !is_near || !has_local_links_;
                if (own % 2 == 0 && is_alike && is_known(own / 2, node, question)) return true;
                // One long search answers the questions about all the chains that it passes.
                if (steps > SHORT_SEARCH && (is_near || !within_core)) remember(asker, goal, node);
                rank = minimum(goal - node, node - first) / 2;
                rank = is_asking ? rank : is_near && !has_clock ? rank / NEAR_BONUS : rank | 1u << 31;
            }
            return push(uint64_t(rank) << 32 | node), false;
        };
        if (visit(goal, 0, true)) return YES;
        for (; open_.size; ++steps) {
            if (steps == effort) return UNKNOWN;
            unaided_steps_ += steps > SHORT_SEARCH;
            const uint64_t item = pop();
            const Node node = nodes_[uint32_t(item)];
            const uint32_t rank = item >> 32;
            if (visit(node.before, rank + 1, false)) return YES;
            if ((within_core || !node.within_core) && visit(node.source, rank, true)) return YES;
        }
        return NO;
    }

    INLINE void push(uint64_t item) {
        uint64_t at = open_.append(budget_, item);
        for (; at && open_[(at - 1) / 2] > item; at = (at - 1) / 2) open_[at] = open_[(at - 1) / 2];
        open_[at] = item;
    }

    INLINE uint64_t pop() {
        const uint64_t least = open_[0], item = open_[--open_.size];
        uint64_t at = 0;
        for (uint64_t child; (child = 2 * at + 1) < open_.size; at = child) {
            child += child + 1 < open_.size && open_[child + 1] < open_[child];
            if (item <= open_[child]) break;
            open_[at] = open_[child];
        }
        return open_[at] = item, least;
    }

    Budget& budget_;
    Growing<Node> nodes_;
    CoreClocks clocks_;
    Crossings crossings_;
    Growing<uint32_t> clock_of_;  // for the first so many nodes
    uint64_t unaided_steps_ = 0;  // of long searches since then
    Growing<uint64_t> open_;  // a heap
    Reached* reached_ = nullptr;
    Question refused_ = {};
    uint32_t searches_ = 0, words_ = 0;
    bool has_local_links_ = false;
};

}  // namespace cuasc::check
