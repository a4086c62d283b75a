/* Random sums and products with brackets are written as text, and read by recursive descent. */
#include "rt.h"

static uint32_t seed = 0xF1446BEAu;

static uint32_t next_random(void) {
    seed ^= seed << 13;
    seed ^= seed >> 17;
    seed ^= seed << 5;
    return seed;
}

static uint8_t text[1024];
static int length, at;

static void put(uint8_t letter) { text[length++] = letter; }

static void write_expression(int depth) {
    uint32_t r = next_random();
    if (depth == 0 || (r & 7) == 0) {
        put((uint8_t)('1' + (r >> 8 & 7)));
        if (r & 8) put((uint8_t)('0' + (r >> 16 & 7)));
    } else {
        if (r & 16) put('(');
        write_expression(depth - 1);
        put(r & 32 ? '*' : r & 64 ? '+' : '-');
        write_expression(depth - 1);
        if (r & 16) put(')');
    }
}

static bool accept(uint8_t letter) {
    if (text[at] != letter) return false;
    at++;
    return true;
}

static uint32_t sum(void);

static uint32_t factor(void) {
    uint32_t value = 0;
    if (accept('(')) {
        value = sum();
        accept(')');
    } else {
        while (text[at] >= '0' && text[at] <= '9') value = value * 10 + (uint32_t)(text[at++] - '0');
    }
    return value;
}

static uint32_t product(void) {
    uint32_t value = factor();
    while (accept('*')) value *= factor();
    return value;
}

static uint32_t sum(void) {
    uint32_t value = product();
    for (;;) {
        if (accept('+')) value += product();
        else if (accept('-')) value -= product();
        else return value;
    }
}

int main(void) {
    uint32_t total = 0;
    for (int round = 0; round < 80; round++) {
        length = at = 0;
        write_expression(6);
        put(';');
        total = total * 31 + sum();
    }
    print_u32(total);
    return 0;
}
