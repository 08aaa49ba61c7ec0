/* Builds lines, and sends each in one piece: a module may take a pause for the end. */
#include <string.h>

#include "emMCP_internal.h"

#define ERROR_LINE_BYTES 112

static void put_byte(emcp_line_t *line, char byte)
{
    if (line->length < line->capacity)
        line->text[line->length] = byte;
    line->length++;
}

void emcp_put(emcp_line_t *line, const char *text)
{
    while (*text)
        put_byte(line, *text++);
}

void emcp_put_string(emcp_line_t *line, const char *text)
{
    static const char SPECIAL[] = "\"\\\b\f\n\r\t", ESCAPES[] = "\"\\bfnrt";

    put_byte(line, '"');
    for (; *text; text++) {
        const char *special = strchr(SPECIAL, *text);
        if (special) {
            put_byte(line, '\\');
            put_byte(line, ESCAPES[special - SPECIAL]);
        } else if ((unsigned char)*text < ' ') {
            emcp_put(line, *text < 0x10 ? "\\u000" : "\\u001");
            put_byte(line, "0123456789abcdef"[*text & 0xF]);
        } else {
            put_byte(line, *text);
        }
    }
    put_byte(line, '"');
}

void emcp_begin(emcp_line_t *line, const char *verb, const char *kind)
{
    emcp_put(line, verb);
    emcp_put(line, " {\"role\":\"MCU\",\"msgType\":");
    emcp_put_string(line, kind);
}

void emcp_end(emcp_line_t *line) { emcp_put(line, "}\r\n"); }

int emcp_send(const emcp_line_t *line)
{
    return line->length <= line->capacity ? uartPortSendData(line->text, (int)line->length) : -1;
}

static void begin_reply(emcp_line_t *line)
{
    emcp_begin(line, "mcp-responsive", "status");
    emcp_put(line, ",\"data\":");
}

/* `false` is the protocol's only error. The reason tells it from a query's answer. */
void emcp_send_error(const char *reason)
{
    char text[ERROR_LINE_BYTES];
    emcp_line_t line = {text, sizeof text, 0};

    emMCP_log_warn("emMCP: %s", reason);
    begin_reply(&line);
    emcp_put(&line, emMCP_CTRL_ERROR ",\"error\":");
    emcp_put_string(&line, reason);
    emcp_end(&line);
    emcp_send(&line);
}

int emMCP_ResponseValue(const char *value)
{
    char text[EMCP_TX_LINE_BYTES];
    emcp_line_t line = {text, sizeof text, 0};

    if (value == NULL) {
        emcp_send_error("reply is NULL");
        return -1;
    }
    begin_reply(&line);
    if (emcp_is_json(value)) {
        for (; *value; value++) {
            if (*value != '\r' && *value != '\n')
                put_byte(&line, *value);
        }
    } else {
        emcp_put_string(&line, value);
    }
    emcp_end(&line);
    if (line.length > line.capacity)
        emcp_send_error("reply too long");
    return emcp_send(&line);
}
