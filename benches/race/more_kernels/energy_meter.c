/* Sums of products in 64 bits, a 64-bit square root, and a 64-bit hash of the readings. */
#include "rt.h"

static uint32_t seed = 0x5BC8FBBCu;

static uint32_t next_random(void) {
    seed ^= seed << 13;
    seed ^= seed >> 17;
    seed ^= seed << 5;
    return seed;
}

static uint32_t root(uint64_t value) {
    uint64_t result = 0;
    for (uint64_t bit = 1ull << 62; bit != 0; bit >>= 2) {
        if (value >= result + bit) {
            value -= result + bit;
            result = (result >> 1) + bit;
        } else {
            result >>= 1;
        }
    }
    return (uint32_t)result;
}

static uint64_t mix(uint64_t hash, uint64_t value) {
    hash = (hash ^ value) * 0x9E3779B97F4A7C15ull;
    return hash ^ (hash >> 29);
}

int main(void) {
    uint64_t hash = 1;
    int64_t energy = 0;
    for (int window = 0; window < 60; window++) {
        int64_t squares = 0;
        for (int n = 0; n < 64; n++) {
            int32_t volts = (int32_t)next_random() >> 8, amperes = (int32_t)next_random() >> 10;
            squares += (int64_t)volts * volts;
            energy += (int64_t)volts * amperes;
        }
        hash = mix(mix(hash, root((uint64_t)squares >> 6)), (uint64_t)(energy >> 12));
    }
    print_u32((uint32_t)(hash >> 32));
    return 0;
}
