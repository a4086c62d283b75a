/* The median and the mean of the last 15 samples, from a ring and a sorted copy. */
#include "rt.h"

static uint32_t seed = 0xEC1D7DA0u;

static uint32_t next_random(void) {
    seed ^= seed << 13;
    seed ^= seed >> 17;
    seed ^= seed << 5;
    return seed;
}

enum { WINDOW = 15 };

static int ring[WINDOW], sorted[WINDOW], oldest, total;

static void replace(int leaving, int coming) {
    int at = 0;
    while (sorted[at] != leaving) at++;
    for (; at > 0 && sorted[at - 1] > coming; at--) sorted[at] = sorted[at - 1];
    for (; at < WINDOW - 1 && sorted[at + 1] < coming; at++) sorted[at] = sorted[at + 1];
    sorted[at] = coming;
}

static int add(int sample) {
    int leaving = ring[oldest];
    ring[oldest] = sample;
    oldest = oldest == WINDOW - 1 ? 0 : oldest + 1;
    total += sample - leaving;
    replace(leaving, sample);
    return sorted[WINDOW / 2];
}

int main(void) {
    uint32_t sum = 0;
    for (int n = 0; n < 2000; n++) {
        int median = add((int32_t)next_random() >> 20);
        sum = sum * 31 + (uint32_t)(median - total / WINDOW);
    }
    print_u32(sum);
    return 0;
}
