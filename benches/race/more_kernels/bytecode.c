/* A stack machine runs a program that counts the steps of the Collatz sequence. */
#include "rt.h"

static uint32_t seed = 0xCB91CE37u;

static uint32_t next_random(void) {
    seed ^= seed << 13;
    seed ^= seed >> 17;
    seed ^= seed << 5;
    return seed;
}

enum { PUSH, LOAD, STORE, ADD, MULTIPLY, AND, SHIFT, JUMP, JUMP_IF_ZERO, HALT };

static const uint8_t program[] = {
    LOAD, 0, PUSH, 1, SHIFT, JUMP_IF_ZERO, 42, LOAD, 1, PUSH, 1, ADD, STORE, 1,
    LOAD, 0, PUSH, 1, AND, JUMP_IF_ZERO, 33, LOAD, 0, PUSH, 3, MULTIPLY, PUSH, 1, ADD, STORE, 0, JUMP, 0,
    LOAD, 0, PUSH, 1, SHIFT, STORE, 0, JUMP, 0, LOAD, 1, HALT,
};
static int stack[16], variables[4];

static int run(const uint8_t *code) {
    int pc = 0, top = 0;
    for (;;) {
        switch (code[pc++]) {
        case PUSH: stack[top++] = code[pc++]; break;
        case LOAD: stack[top++] = variables[code[pc++]]; break;
        case STORE: variables[code[pc++]] = stack[--top]; break;
        case ADD: top--; stack[top - 1] += stack[top]; break;
        case MULTIPLY: top--; stack[top - 1] *= stack[top]; break;
        case AND: top--; stack[top - 1] &= stack[top]; break;
        case SHIFT: top--; stack[top - 1] >>= stack[top] & 31; break;
        case JUMP: pc = code[pc]; break;
        case JUMP_IF_ZERO: pc = stack[--top] == 0 ? code[pc] : pc + 1; break;
        default: return stack[top - 1];
        }
    }
}

int main(void) {
    uint32_t sum = 0;
    for (int n = 0; n < 20; n++) {
        variables[0] = (int)(next_random() & 1023);
        variables[1] = 0;
        sum = sum * 31 + (uint32_t)run(program);
    }
    print_u32(sum);
    return 0;
}
