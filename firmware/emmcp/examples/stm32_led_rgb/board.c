#include "board.h"

#include "uartPort.h"

#define REGISTER(address) (*(volatile uint32_t *)(address))
#define RCC_APB2ENR REGISTER(0x40021018)
#define RCC_APB1ENR REGISTER(0x4002101C)
#define GPIOA_CRL REGISTER(0x40010800)
#define GPIOA_CRH REGISTER(0x40010804)
#define GPIOB_CRL REGISTER(0x40010C00)
#define GPIOC_CRH REGISTER(0x40011004)
#define GPIOC_BSRR REGISTER(0x40011010)
#define TIM3_CR1 REGISTER(0x40000400)
#define TIM3_CCMR1 REGISTER(0x40000418)
#define TIM3_CCMR2 REGISTER(0x4000041C)
#define TIM3_CCER REGISTER(0x40000420)
#define TIM3_ARR REGISTER(0x4000042C)
#define TIM3_CCR(channel) REGISTER(0x40000430 + 4 * (channel))
#define USART1_SR REGISTER(0x40013800)
#define USART1_DR REGISTER(0x40013804)
#define USART1_BRR REGISTER(0x40013808)
#define USART1_CR1 REGISTER(0x4001380C)
#define SYSTICK_CTRL REGISTER(0xE000E010)
#define SYSTICK_LOAD REGISTER(0xE000E014)
#define NVIC_ISER1 REGISTER(0xE000E104)

#define CLOCK_HZ 8000000 /* the internal oscillator */
#define BAUD 115200
#define USART_RECEIVED (1u << 5)
#define USART_CAN_SEND (1u << 7)
#define LED_PIN 9

static volatile uint32_t ticks;

void board_start(void)
{
    RCC_APB2ENR |= 0x401C;  /* USART1 and ports A to C */
    RCC_APB1ENR |= 0x2;     /* TIM3 */
    GPIOA_CRL = 0xAA444444; /* PA6 and PA7 to the timer */
    GPIOA_CRH = 0x444444A4; /* PA9 to the UART */
    GPIOB_CRL = 0x4444444A; /* PB0 to the timer */
    GPIOC_CRH = 0x44444424; /* PC9 is an output */

    TIM3_ARR = 254;      /* so that 255 is always on */
    TIM3_CCMR1 = 0x6060; /* PWM on channels 1 to 3 */
    TIM3_CCMR2 = 0x60;
    TIM3_CCER = 0x111;
    TIM3_CR1 = 1;

    USART1_BRR = CLOCK_HZ / BAUD;
    USART1_CR1 = 0x202C;         /* send, receive, and interrupt on each byte */
    NVIC_ISER1 = 1u << (37 - 32);

    SYSTICK_LOAD = CLOCK_HZ / 1000 - 1;
    SYSTICK_CTRL = 0x7;
}

void board_on_uart(void)
{
    while (USART1_SR & USART_RECEIVED) {
        char byte = (char)USART1_DR;
        uartPortRecvData(&byte, 1);
    }
}

void board_on_tick(void) { ticks++; }

void board_send(const char *data, int length)
{
    while (length-- > 0) {
        while (!(USART1_SR & USART_CAN_SEND)) {
        }
        USART1_DR = (uint8_t)*data++;
    }
}

void board_sleep(void) { __asm__ volatile("wfi"); }

void board_delay(uint32_t ms)
{
    for (uint32_t start = ticks; ticks - start < ms;)
        board_sleep();
}

void board_led(bool on) { GPIOC_BSRR = 1u << (on ? LED_PIN : LED_PIN + 16); }

void board_rgb(uint8_t red, uint8_t green, uint8_t blue)
{
    TIM3_CCR(1) = red;
    TIM3_CCR(2) = green;
    TIM3_CCR(3) = blue;
}
