/* What runs before main, and a heap that stops short of the stack. */
#include <stddef.h>
#include <string.h>

#include "board.h"

extern char data_image[], data_start[], data_end[], bss_start[], bss_end[], heap_end[], stack_top[];

int main(void);

void on_reset(void)
{
    memcpy(data_start, data_image, (size_t)(data_end - data_start));
    memset(bss_start, 0, (size_t)(bss_end - bss_start));
    main();
}

static void on_fault(void)
{
    board_led(false);
    board_rgb(0, 0, 0);
    for (;;)
        board_sleep();
}

__attribute__((section(".vectors"), used)) static const struct {
    char *stack;
    void (*reset)(void), (*faults[13])(void), (*tick)(void), (*interrupts[38])(void);
} vectors = {stack_top, on_reset, {on_fault, on_fault}, board_on_tick, {[37] = board_on_uart}};

void *_sbrk(ptrdiff_t bytes)
{
    static char *top = bss_end;

    if (bytes > heap_end - top)
        return (void *)-1;
    top += bytes;
    return top - bytes;
}
