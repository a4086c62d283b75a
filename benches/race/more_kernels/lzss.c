/* Text of few letters is compressed by back references through a hash table, and expanded. */
#include "rt.h"

static uint32_t seed = 0xB0C11FDEu;

static uint32_t next_random(void) {
    seed ^= seed << 13;
    seed ^= seed >> 17;
    seed ^= seed << 5;
    return seed;
}

enum { SIZE = 1024, LONGEST = 18 };

static uint8_t text[SIZE], packed[2 * SIZE], unpacked[SIZE];
static uint16_t recent[256];

static int match_length(const uint8_t *data, int length, int earlier, int at) {
    int count = 0;
    while (count < LONGEST && at + count < length && data[earlier + count] == data[at + count]) count++;
    return count;
}

static int compress(const uint8_t *source, int length, uint8_t *target) {
    int at = 0, size = 0;
    while (at < length) {
        int count = 0, earlier = 0;
        if (at + 2 < length) {
            int slot = (source[at] * 33 + source[at + 1] * 7 + source[at + 2]) & 255;
            earlier = recent[slot];
            recent[slot] = (uint16_t)at;
            if (earlier < at && at - earlier < 256) count = match_length(source, length, earlier, at);
        }
        if (count >= 3) {
            target[size++] = (uint8_t)(0x80 | count);
            target[size++] = (uint8_t)(at - earlier);
            at += count;
        } else {
            target[size++] = source[at++];
        }
    }
    return size;
}

static void expand(const uint8_t *source, int length, uint8_t *target) {
    int at = 0, size = 0;
    while (at < length) {
        int code = source[at++];
        if (code < 0x80) {
            target[size++] = (uint8_t)code;
        } else {
            int distance = source[at++];
            for (int n = code & 0x7F; n > 0; n--, size++) target[size] = target[size - distance];
        }
    }
}

int main(void) {
    uint32_t sum = 0;
    for (int round = 0; round < 8; round++) {
        for (int i = 0; i < SIZE; i++) text[i] = (uint8_t)('a' + (next_random() & next_random() & 3));
        int size = compress(text, SIZE, packed);
        expand(packed, size, unpacked);
        sum += (uint32_t)size;
        for (int i = 0; i < SIZE; i++) sum = sum * 31 + unpacked[i];
    }
    print_u32(sum);
    return 0;
}
