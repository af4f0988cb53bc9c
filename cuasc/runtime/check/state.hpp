// What the check of one launch keeps. check/layouts.py has what it shares with the host.
#pragma once
#include "check/graph.hpp"
#include "check/shadow.hpp"

namespace cuasc::check {

constexpr uint32_t AGENT_BITS = Graph::CORE_SHIFT - 1, LANE_BITS = 5;
constexpr uint32_t IS_TAIL = 1 << 30;  // beside the bits of `How`: only the end of a register load

// What keeps an order of its own: a pipe or a warp. It has two chains in the graph.
struct Agent {
    uint32_t known;  // what it knows of
    uint32_t own;  // its accesses that nothing has published yet
    uint32_t learnt;  // the node that it last learnt from
};

// What the accesses of one site by one agent share, until that agent passes them on. A stamp is a moment and a lane.
struct Moment {
    uint32_t agent;  // its core's number in the launch, and then its pipe, or `PIPES` more than its warp
    uint32_t how, time, origin;  // whoever knows of the node `origin`, or of a later one in its chain, follows them
    uint32_t site, call, issued;
    uint32_t known_origin;  // for an atomic or volatile write, the same in the chain of what its agent knows

    INLINE uint32_t core() const { return agent >> AGENT_BITS; }
    INLINE bool is_scalar() const { return agent % (1 << AGENT_BITS) == PIPE_S; }
};

// A word of memory has a chain, with a node for each release there.
struct Word {
    uint32_t chain, node;
};

struct Call {
    uint32_t site, shape[3];
};

struct Ticket {
    uint32_t known, issued;
};

// An instruction's access, which waits for the end of the instruction.
struct Pending {
    Event event;
    uint64_t before;  // where the bytes that it overwrites are kept
};

// 64 bytes of GM, for the scalar units' data caches. The times are those of `Checker::writes`.
struct Line {
    uint32_t store, offset, dirty_since;  // the last plain scalar store
    uint32_t write, written_at;  // the last of any kind
};

struct Allocation {
    uint64_t start, size;
    uint8_t* data;
    Shadow shadow;
    uint8_t* written;  // a bit for each byte, or null if all count as written
    Line* lines;  // once a scalar unit has been here
    // Most of GM is only read. Its reads wait here, and get into the shadow only if a write follows: for each event a
    // stamp, a size, a mask of lanes, and the offset of each lane.
    Growing<uint32_t> reads;
    bool is_global, is_writable, defers_reads;

    ~Allocation() { free(lines); }
};

struct CheckedCore {
    uint32_t number;  // in the launch
    Agent agents[PIPES + MOST_WARPS];
    uint32_t warps, call, issued[PIPES];
    Growing<uint32_t> signals;
    Growing<Ticket> tickets[PIPES];
    uint64_t next_ticket[PIPES];
    Growing<Pending> pending;
    Growing<uint8_t> overwritten;
    Growing<Cell> arrivals;  // the threads at each barrier
    Allocation memories[SPACES];
    uint64_t latest_line;
    uint32_t latest_line_since;
    Growing<Word> words;  // of UB, in pages
    Growing<uint32_t> word_pages;  // where each ends among those, or 0
};

// Bytes of GM as the launch found them. Outputs mostly hold zeros or poison, of which one period is enough.
struct Original {
    static constexpr uint64_t PERIOD = 8;
    uint64_t address, size : 63, repeats : 1;
};

struct Checker : Setup {
    Budget budget;
    Graph graph{budget};
    uint64_t event_count = 0;
    CheckedCore* cores[MOST_CORES] = {};
    uint32_t first_block = ~0u;  // of the wave
    uint32_t wave_start = 1, wave_end = 1;  // numbers of cores
    Growing<Moment> moments;
    uint32_t recent_moments[1 << 12] = {}, latest_sync_write = 0;
    Growing<Call> calls;
    Growing<uint32_t> sent;  // the signals between cores
    Map<Word> words;  // those that atomics or volatile stores have written, but for `word_in_ub`
    Growing<Allocation*> allocations;  // by number
    Allocation* recent_allocations[64] = {};  // by site

    Growing<Report> reports;
    Map<> report_numbers;  // from 1

    Growing<UnwrittenRead> unwritten_reads;
    Growing<uint8_t> noted;  // for each site, a bit for each kind of those
    Growing<Original> originals, garbage;  // what it has overwritten, and what it has read unwritten
    Growing<uint8_t> original_bytes;

    uint32_t writes = 1;  // to allocations that have lines, and flushes
    Map<> cached_since;  // by line and core
    Growing<uint32_t> flushed_at;  // by core: the last time that it flushed all lines

    Growing<Touched> footprint;

    INLINE const Moment& moment_of(uint32_t stamp) const { return moments[stamp >> LANE_BITS]; }
};

// The access that is being checked.
struct Maker {
    Checker& all;
    Core& core;
    CheckedCore& own;
    uint32_t agent, site, pipe, how, stamp;
    uint32_t known_before;  // its own acquire
    uint32_t settled, reported;  // the last moments that it has been compared with

    INLINE Agent& state() const { return own.agents[agent % (1 << AGENT_BITS)]; }
};

inline Party party_of(const Checker& all, uint32_t stamp) {
    const Moment& moment = all.moment_of(stamp);
    const Call call = moment.how & IN_FUNCTION ? all.calls[moment.call] : Call{};
    const uint32_t thread = (moment.agent % (1 << AGENT_BITS) - PIPES) * WARP_SIZE + stamp % WARP_SIZE;
    return {moment.site, moment.how & ~IS_TAIL, moment.core(), moment.how & BY_THREAD ? thread : 0, moment.issued,
            call.site, {call.shape[0], call.shape[1], call.shape[2]}};
}

INLINE uint64_t report_key(ReportKind kind, uint32_t first_site, uint32_t second_site, uint32_t detail) {
    return uint64_t(kind + 1) << 60 ^ uint64_t(detail) << 52 ^ uint64_t(first_site) << 26 ^ second_site;
}

// Counts a finding. Returns it if it is the first of its key, for the caller to describe.
inline Report* count_report(Checker& all, ReportKind kind, uint64_t key) {
    uint32_t& number = all.report_numbers.at(all.budget, key);
    if (number) return ++all.reports[number - 1].count, nullptr;
    number = all.reports.append(all.budget, {.kind = kind, .count = 1}) + 1;
    return &all.reports[number - 1];
}

INLINE uint64_t key_of_pair(const Maker& maker, ReportKind kind, uint32_t earlier, const Allocation& memory) {
    const Moment& other = maker.all.moment_of(earlier);
    return report_key(kind, other.site, maker.site, (other.core() == maker.own.number) + 2 * memory.is_global);
}

// The cells that one pair of accesses shares count once.
NOINLINE inline void report_pair(Maker& maker, ReportKind kind, uint32_t earlier, const Allocation& memory,
                                 uint64_t offset, bool spills = false) {
    if (maker.reported == earlier >> LANE_BITS && kind == CONFLICT) return;
    if (kind == CONFLICT) maker.reported = earlier >> LANE_BITS;
    Report* const report = count_report(maker.all, kind, key_of_pair(maker, kind, earlier, memory));
    if (!report) return;
    report->first = party_of(maker.all, earlier), report->second = party_of(maker.all, maker.stamp);
    report->second.issued = maker.own.issued[maker.pipe];
    report->address = memory.start + offset, report->spills = spills;
    for (uint32_t index = 0; index < maker.core.wave->core_count; ++index) {
        if (&maker.all.cores[index]->memories[local_space(memory.start)] != &memory) continue;
        if (const Extent* origin = origin_of(*maker.core.wave->cores[index], report->address)) {
            report->values[0] = origin->start, report->values[1] = origin->size, report->values[2] = origin->site;
        }
    }
}

}  // namespace cuasc::check
