/* Differences of samples are packed into bits by a Rice code, and read back. */
#include "rt.h"

static uint32_t seed = 0xA6EB8C9Eu;

static uint32_t next_random(void) {
    seed ^= seed << 13;
    seed ^= seed >> 17;
    seed ^= seed << 5;
    return seed;
}

static int16_t samples[256];
static uint8_t bits[1024];
static int position;

static void put_bit(bool bit) {
    if ((position & 7) == 0) bits[position >> 3] = 0;
    if (bit) bits[position >> 3] |= (uint8_t)(1 << (position & 7));
    position++;
}

static int get_bit(void) {
    int bit = bits[position >> 3] >> (position & 7) & 1;
    position++;
    return bit;
}

static void put_number(int difference) {
    int folded = difference >= 0 ? difference * 2 : -difference * 2 - 1;
    for (int n = folded >> 3; n > 0; n--) put_bit(true);
    put_bit(false);
    for (int place = 2; place >= 0; place--) put_bit(folded >> place & 1);
}

static int get_number(void) {
    int folded = 0;
    while (get_bit()) folded++;
    for (int n = 0; n < 3; n++) folded = folded << 1 | get_bit();
    return folded & 1 ? -(folded >> 1) - 1 : folded >> 1;
}

int main(void) {
    uint32_t sum = 0;
    for (int round = 0; round < 8; round++) {
        for (int i = 1; i < 256; i++) samples[i] = (int16_t)(samples[i - 1] + ((int32_t)next_random() >> 27));
        position = 0;
        for (int i = 1; i < 256; i++) put_number(samples[i] - samples[i - 1]);
        position = 0;
        int level = 0;
        for (int i = 1; i < 256; i++) {
            level += get_number();
            sum = sum * 31 + (uint32_t)level;
        }
    }
    print_u32(sum);
    return 0;
}
