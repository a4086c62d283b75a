/* A stream cipher that keeps a permutation of 256 bytes, as RC4 does. */
#include "rt.h"

static uint32_t seed = 0xBD69FE29u;

static uint32_t next_random(void) {
    seed ^= seed << 13;
    seed ^= seed >> 17;
    seed ^= seed << 5;
    return seed;
}

typedef struct { int i, j; uint8_t table[256]; } Cipher;

static Cipher cipher;
static uint8_t key[16], message[500];

static void swap(uint8_t *table, int i, int j) {
    uint8_t held = table[i];
    table[i] = table[j];
    table[j] = held;
}

static void start(Cipher *c) {
    for (int i = 0; i < 256; i++) c->table[i] = (uint8_t)i;
    int j = 0;
    for (int i = 0; i < 256; i++) {
        j = (j + c->table[i] + key[i & 15]) & 255;
        swap(c->table, i, j);
    }
    c->i = c->j = 0;
}

static uint8_t next_byte(Cipher *c) {
    c->i = (c->i + 1) & 255;
    c->j = (c->j + c->table[c->i]) & 255;
    swap(c->table, c->i, c->j);
    return c->table[(c->table[c->i] + c->table[c->j]) & 255];
}

int main(void) {
    uint32_t sum = 0;
    for (int round = 0; round < 14; round++) {
        for (int i = 0; i < 16; i++) key[i] = (uint8_t)next_random();
        start(&cipher);
        for (int i = 0; i < 500; i++) message[i] ^= next_byte(&cipher);
        for (int i = 0; i < 500; i++) sum = sum * 31 + message[i];
    }
    print_u32(sum);
    return 0;
}
