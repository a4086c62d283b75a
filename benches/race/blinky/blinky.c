/* The twin of fixtures/examples/blinky on the STM32F4DISCOVERY, with no header to read. */
#define REGISTER(address) (*(volatile unsigned *)(address))
#define RCC_AHB1ENR REGISTER(0x40023830)
#define GPIOD_MODER REGISTER(0x40020C00)
#define GPIOD_ODR REGISTER(0x40020C14)
#define SYST_CSR REGISTER(0xE000E010)
#define SYST_RVR REGISTER(0xE000E014)

enum { GPIOD_CLOCK = 1 << 3, LED = 12, CYCLES_PER_MS = 16000, TICK_ON_CORE_CLOCK = 5, TICKED = 1 << 16 };

extern unsigned stack_top[];

static void sleep_ms(int count) {
    while (count > 0)
        if (SYST_CSR & TICKED) count--;
}

void reset(void) {
    RCC_AHB1ENR |= GPIOD_CLOCK;
    GPIOD_MODER |= 1u << 2 * LED;
    SYST_RVR = CYCLES_PER_MS - 1;
    SYST_CSR = TICK_ON_CORE_CLOCK;
    for (;;) {
        GPIOD_ODR ^= 1u << LED;
        sleep_ms(500);
    }
}

__attribute__((section(".vectors"), used))
static const void *const vectors[] = {stack_top, reset};
