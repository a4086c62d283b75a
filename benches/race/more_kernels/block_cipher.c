/* A cipher with the rounds of AES and a shuffled substitution table, in chaining mode. */
#include "rt.h"

static uint32_t seed = 0x9F767C45u;

static uint32_t next_random(void) {
    seed ^= seed << 13;
    seed ^= seed >> 17;
    seed ^= seed << 5;
    return seed;
}

static uint8_t sbox[256], keys[176], state[16], scratch[16];

static uint8_t twice(uint8_t x) { return (uint8_t)(x << 1) ^ (x & 0x80 ? 0x1B : 0); }

static void shuffle(void) {
    for (int i = 0; i < 256; i++) {
        int j = (int)((next_random() >> 16) * (uint32_t)(i + 1) >> 16);
        sbox[i] = sbox[j];
        sbox[j] = (uint8_t)i;
    }
}

static void add_key(int round) {
    for (int i = 0; i < 16; i++) state[i] ^= keys[round * 16 + i];
}

static void substitute_and_shift(void) {
    for (int i = 0; i < 16; i++) scratch[i] = sbox[state[(i * 5) & 15]];
}

static void mix_columns(void) {
    for (int column = 0; column < 16; column += 4) {
        uint8_t a = scratch[column], b = scratch[column + 1], c = scratch[column + 2], d = scratch[column + 3];
        uint8_t all = a ^ b ^ c ^ d;
        state[column] = a ^ all ^ twice(a ^ b);
        state[column + 1] = b ^ all ^ twice(b ^ c);
        state[column + 2] = c ^ all ^ twice(c ^ d);
        state[column + 3] = d ^ all ^ twice(d ^ a);
    }
}

static void encrypt(void) {
    add_key(0);
    for (int round = 1; round <= 10; round++) {
        substitute_and_shift();
        mix_columns();
        add_key(round);
    }
}

int main(void) {
    shuffle();
    for (int i = 0; i < 176; i++) keys[i] = (uint8_t)next_random();
    uint32_t sum = 0;
    for (int block = 0; block < 60; block++) {
        for (int i = 0; i < 16; i++) state[i] ^= (uint8_t)next_random();
        encrypt();
        for (int i = 0; i < 16; i++) sum = sum * 31 + state[i];
    }
    print_u32(sum);
    return 0;
}
