/* An STM32VLDISCOVERY: USART1 on PA9 and PA10, its LED on PC9, an RGB LED on PA6, PA7 and PB0. */
#ifndef BOARD_H
#define BOARD_H

#include <stdbool.h>
#include <stdint.h>

void board_start(void);
void board_send(const char *data, int length);
void board_delay(uint32_t ms);
void board_sleep(void); /* until the next byte, and for a millisecond at most */
void board_led(bool on);
void board_rgb(uint8_t red, uint8_t green, uint8_t blue);

void board_on_uart(void);
void board_on_tick(void);

#endif
