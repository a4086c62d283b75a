/* Periodic timers fire in order from a binary heap, on a clock that wraps. */
#include "rt.h"

static uint32_t seed = 0x87B0B125u;

static uint32_t next_random(void) {
    seed ^= seed << 13;
    seed ^= seed >> 17;
    seed ^= seed << 5;
    return seed;
}

typedef struct { uint32_t due, period; } Timer;

static Timer heap[32];
static int count;

static bool is_earlier(Timer a, Timer b) { return (int32_t)(a.due - b.due) < 0; }

static void insert(Timer timer) {
    int at = count++;
    for (; at > 0 && is_earlier(timer, heap[(at - 1) / 2]); at = (at - 1) / 2) heap[at] = heap[(at - 1) / 2];
    heap[at] = timer;
}

static Timer remove_first(void) {
    Timer first = heap[0], last = heap[--count];
    int at = 0;
    for (int child = 1; child < count; child = 2 * at + 1) {
        if (child + 1 < count && is_earlier(heap[child + 1], heap[child])) child++;
        if (!is_earlier(heap[child], last)) break;
        heap[at] = heap[child];
        at = child;
    }
    heap[at] = last;
    return first;
}

int main(void) {
    for (int n = 0; n < 32; n++) insert((Timer){0xFFFF0000u, 100 + (next_random() >> 19)});
    uint32_t sum = 0;
    for (int n = 0; n < 1500; n++) {
        Timer timer = remove_first();
        sum = sum * 31 + timer.due;
        timer.due += timer.period;
        insert(timer);
    }
    print_u32(sum);
    return 0;
}
