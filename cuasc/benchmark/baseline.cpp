// The plain loop that the NumPy backend is measured against: the same hash, table and probing, on one CPU core.
#include <cstdint>
#include <cstring>

struct Bucket {
    int64_t key;
    uint32_t state, unused;
};

extern "C" void insert_or_assign(Bucket* buckets, float* table_rows, const int64_t* keys, const float* rows,
                                 uint32_t* statuses, uint32_t count, uint32_t capacity, uint32_t dim)
{
    for (uint64_t i = 0; i < count; ++i) {
        uint64_t bits = keys[i];
        bits = (bits ^ bits >> 33) * 0xFF51AFD7ED558CCDull;
        bits = (bits ^ bits >> 33) * 0xC4CEB9FE1A85EC53ull;
        uint64_t bucket = (bits ^ bits >> 33) & (capacity - 1);
        while (buckets[bucket].key != -1 && buckets[bucket].key != keys[i]) {
            bucket = (bucket + 1) & (capacity - 1);
        }
        statuses[i] = buckets[bucket].state = buckets[bucket].key == -1 ? 1 : 2;
        buckets[bucket].key = keys[i];
        std::memcpy(table_rows + bucket * dim, rows + i * dim, dim * sizeof(float));
    }
}
