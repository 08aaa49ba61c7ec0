/* Logging through emMCP_printf. Without that macro it compiles to nothing. */
#ifndef EMMCP_LOG_H
#define EMMCP_LOG_H

#include "uartPort.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {
    emMCP_LOG_LEVEL_DEBUG,
    emMCP_LOG_LEVEL_INFO,
    emMCP_LOG_LEVEL_WARN,
    emMCP_LOG_LEVEL_ERROR,
    emMCP_LOG_LEVEL_FATAL
} emMCP_LogLevel;

/* The least level that is printed. */
extern emMCP_LogLevel log_level;

#ifdef emMCP_printf
#define EMCP_LOG(level, ...)                        \
    do {                                            \
        if (log_level <= emMCP_LOG_LEVEL_##level) { \
            emMCP_printf("[" #level "] ");          \
            emMCP_printf(__VA_ARGS__);              \
            emMCP_printf("\r\n");                   \
        }                                           \
    } while (0)
#else
/* Never defined or called: it only keeps the arguments from counting as unused. */
int emMCP_LogNothing(const char *format, ...);
#define EMCP_LOG(level, ...) ((void)sizeof(emMCP_LogNothing(__VA_ARGS__)))
#endif

#define emMCP_log_debug(...) EMCP_LOG(DEBUG, __VA_ARGS__)
#define emMCP_log_info(...) EMCP_LOG(INFO, __VA_ARGS__)
#define emMCP_log_warn(...) EMCP_LOG(WARN, __VA_ARGS__)
#define emMCP_log_error(...) EMCP_LOG(ERROR, __VA_ARGS__)
#define emMCP_log_fatal(...) EMCP_LOG(FATAL, __VA_ARGS__)

#ifdef __cplusplus
}
#endif
#endif
