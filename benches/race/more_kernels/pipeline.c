/* Statistics of sensor readings: calibrated, filtered, summed and searched. */
#include "rt.h"

static uint32_t seed = 0xD76D4330u;

static uint32_t next_random(void) {
    seed ^= seed << 13;
    seed ^= seed >> 17;
    seed ^= seed << 5;
    return seed;
}

typedef struct { int channel, raw; } Reading;

static Reading readings[200];
static const int gains[4] = {250, 256, 261, 270};

static int calibrated(Reading r) { return r.raw * gains[r.channel] >> 8; }

static bool is_plausible(int value) { return value > 100 && value < 4000; }

int main(void) {
    uint32_t sum = 0;
    for (int round = 0; round < 30; round++) {
        for (int i = 0; i < 200; i++) {
            uint32_t r = next_random();
            readings[i] = (Reading){(int)(r & 3), (int)(r >> 20)};
        }
        uint32_t energy = 0;
        for (int i = 0; i < 200; i++) {
            int value = calibrated(readings[i]);
            if (is_plausible(value)) energy += (uint32_t)(value * value);
        }
        int peak = 0;
        for (int i = 0; i < 200; i++)
            if (readings[i].channel == (round & 3) && readings[i].raw > peak) peak = readings[i].raw;
        int alarm = -1;
        for (int i = 0; i < 200 && alarm < 0; i++)
            if (calibrated(readings[i]) > 4250) alarm = i;
        sum = sum * 31 + energy + (uint32_t)(peak + alarm);
    }
    print_u32(sum);
    return 0;
}
