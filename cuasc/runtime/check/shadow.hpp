// Shadow memory. A page is one cell until an access covers only part of it. It is then cut into equal cells, just
// finely enough. So a tile costs a few cells however long it is, and single bytes are still told apart.
#pragma once
#include "check/containers.hpp"

namespace cuasc::check {

// The stamps of the last write and of the last reads by two different agents, or 0. Atomics do not order one another
// as writes do, so it also keeps the write of another agent that the last atomic has displaced.
struct Stamps {
    uint32_t write, other_write, read, other_read;

    INLINE bool operator==(const Stamps& other) const { return !__builtin_memcmp(this, &other, sizeof other); }
};

class Shadow {
public:
    ~Shadow() { free(pages_); }

    INLINE explicit operator bool() const { return pages_; }
    void cover(Budget& budget, uint64_t size) { pages_ = zeros<Page>(budget, size / PAGE_BYTES + 1); }

    void clear() {
        if (end_)
            memset(pages_ + start_ / PAGE_BYTES, 0, ((end_ - 1) / PAGE_BYTES + 1 - start_ / PAGE_BYTES) * sizeof(Page));
        start_ = ~0ull, end_ = cells_.size = 0;
    }

    // All around the bytes that have stamps.
    INLINE Stretch used() const { return {minimum(start_, end_), end_}; }

    // A large shadow misses the cache, first for the page and then for its cell.
    INLINE void prefetch_page(uint64_t offset) const { __builtin_prefetch(&pages_[offset / PAGE_BYTES]); }

    INLINE const Stamps& at(uint64_t offset) const {
        const Page& page = pages_[offset / PAGE_BYTES];
        return page.is_cut ? cells_[page.first + (offset % PAGE_BYTES >> page.shift)] : page.whole;
    }

    // Calls `visit(stamps, offset, size)` for each piece whose stamps are alike, until that returns false.
    template <class Visit>
    INLINE void inspect(uint64_t offset, uint64_t size, Visit visit) const {
        for (const uint64_t end = offset + size; offset < end;) {
            const Page& page = pages_[offset / PAGE_BYTES];
            const uint32_t shift = page.is_cut ? page.shift : PAGE_SHIFT;
            const uint64_t next = minimum(end, (offset >> shift) + 1 << shift);
            if (!visit(at(offset), offset, next - offset)) return;
            offset = next;
        }
    }

    // The same for all pieces, where `visit` changes the stamps.
    template <class Visit>
    INLINE void update(Budget& budget, uint64_t offset, uint64_t size, Visit visit) {
        const uint64_t end = offset + size;
        start_ = minimum(start_, offset), end_ = maximum(end_, end);
        while (offset < end) {
            Page* const page = &pages_[offset / PAGE_BYTES];
            const uint32_t within = offset % PAGE_BYTES, length = minimum<uint64_t>(end - offset, PAGE_BYTES - within);
            const bool is_whole = length == PAGE_BYTES && !page->is_cut;
            if (!is_whole && (!page->is_cut || (within | length) & (1 << page->shift) - 1)) {
                cut(budget, *page, __builtin_ctz(within | length));
            }
            // Whole pages that are alike, or else cells of one page.
            const uint32_t shift = is_whole ? PAGE_SHIFT : page->shift;
            Stamps* const cells = is_whole ? nullptr : &cells_[page->first + (within >> shift)];
            const uint64_t most = is_whole ? (end - offset) / PAGE_BYTES : length >> shift;
            Stamps stamps = is_whole ? page->whole : cells[0];
            uint64_t count = 1;
            while (count < most &&
                   (is_whole ? !page[count].is_cut && page[count].whole == stamps : cells[count] == stamps))
                ++count;
            visit(stamps, offset, count << shift);
#pragma clang loop unroll(disable) vectorize(disable)
            for (uint64_t at = 0; at < count; ++at) (is_whole ? page[at].whole : cells[at]) = stamps;
            offset += count << shift;
            if (!is_whole && offset % PAGE_BYTES == 0 && end - size <= offset - PAGE_BYTES) join(*page);
        }
    }

private:
    static constexpr uint32_t PAGE_SHIFT = 8, PAGE_BYTES = 1 << PAGE_SHIFT;

    struct Page {
        Stamps whole;
        uint32_t first;  // of its cells
        uint16_t room;  // for so many
        uint8_t shift;
        bool is_cut;
    };

    NOINLINE void cut(Budget& budget, Page& page, uint32_t shift) {
        const uint32_t count = PAGE_BYTES >> shift, before = page.first;
        if (count > page.room) {
            if (cells_.size + count > ~0u) give_up(budget);
            page.first = cells_.extend(budget, count) - cells_.begin(), page.room = count;
        }
        const Stamps* const old = page.is_cut ? &cells_[before] : &page.whole;
        const uint32_t halvings = (page.is_cut ? page.shift : PAGE_SHIFT) - shift;
        for (uint32_t at = count; at-- > 0;) cells_[page.first + at] = old[at >> halvings];
        page.shift = shift, page.is_cut = true;
    }

    NOINLINE void join(Page& page) {
        const Stamps* const cells = &cells_[page.first];
        for (uint32_t at = PAGE_BYTES >> page.shift; --at;) {
            if (cells[at] != cells[0]) return;
        }
        page.whole = cells[0], page.is_cut = false;
    }

    Page* pages_ = nullptr;
    Growing<Stamps> cells_;
    uint64_t start_ = ~0ull, end_ = 0;
};

}  // namespace cuasc::check
