/* Noise through three biquad sections in single precision. */
#include "rt.h"

static uint32_t seed = 0x4164D839u;

static uint32_t next_random(void) {
    seed ^= seed << 13;
    seed ^= seed >> 17;
    seed ^= seed << 5;
    return seed;
}

typedef struct { float b0, b1, b2, a1, a2; } Section;

static const Section sections[3] = {
    {0.0675f, 0.135f, 0.0675f, -1.143f, 0.4128f},
    {0.8006f, -1.6012f, 0.8006f, -1.561f, 0.6414f},
    {0.2066f, 0.4131f, 0.2066f, -0.3695f, 0.1958f},
};
static float first[3], second[3];

static float filter(float x) {
    for (int i = 0; i < 3; i++) {
        const Section *s = &sections[i];
        float forward = s->b0 * x, y = forward + first[i];
        float p = s->b1 * x, q = s->a1 * y, r = s->b2 * x, t = s->a2 * y;
        first[i] = p - q + second[i];
        second[i] = r - t;
        x = y;
    }
    return x;
}

int main(void) {
    uint32_t sum = 0;
    for (int n = 0; n < 600; n++) sum = sum * 31 + (uint32_t)(int)filter((float)((int32_t)next_random() >> 12));
    print_u32(sum);
    return 0;
}
