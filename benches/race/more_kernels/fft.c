/* A radix-2 transform of 128 points in Q15, with its sines from a parabola. */
#include "rt.h"

static uint32_t seed = 0xBDE5C099u;

static uint32_t next_random(void) {
    seed ^= seed << 13;
    seed ^= seed >> 17;
    seed ^= seed << 5;
    return seed;
}

enum { POINTS = 128 };

static int16_t re[POINTS], im[POINTS], sine[POINTS];

static void reorder(void) {
    for (int i = 1, j = 0; i < POINTS; i++) {
        int bit = POINTS >> 1;
        for (; j & bit; bit >>= 1) j ^= bit;
        j |= bit;
        if (i < j) {
            int16_t held = re[i];
            re[i] = re[j];
            re[j] = held;
        }
    }
}

static void transform(void) {
    for (int half = 1, stride = POINTS / 2; half < POINTS; half *= 2, stride >>= 1)
        for (int k = 0; k < half; k++) {
            int c = sine[(k * stride + POINTS / 4) & (POINTS - 1)], s = sine[k * stride];
            for (int i = k; i < POINTS; i += 2 * half) {
                int j = i + half;
                int x = (c * re[j] + s * im[j]) >> 15, y = (c * im[j] - s * re[j]) >> 15;
                int a = re[i], b = im[i];
                re[i] = (int16_t)((a + x) >> 1);
                im[i] = (int16_t)((b + y) >> 1);
                re[j] = (int16_t)((a - x) >> 1);
                im[j] = (int16_t)((b - y) >> 1);
            }
        }
}

int main(void) {
    for (int i = 0; i < POINTS / 2; i++) {
        sine[i] = (int16_t)(i * (POINTS / 2 - i) * 31);
        sine[i + POINTS / 2] = (int16_t)-sine[i];
    }
    uint32_t sum = 0;
    for (int frame = 0; frame < 12; frame++) {
        for (int i = 0; i < POINTS; i++) {
            re[i] = (int16_t)((int32_t)next_random() >> 18);
            im[i] = 0;
        }
        reorder();
        transform();
        for (int i = 0; i < POINTS; i++) sum = sum * 31 + (uint32_t)(re[i] * re[i] + im[i] * im[i]);
    }
    print_u32(sum);
    return 0;
}
