#include "board.h"

#define emMCP_uart_send board_send
#define emMCP_delay board_delay
