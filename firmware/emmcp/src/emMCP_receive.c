/* Finds the module's messages in a byte stream. It counts braces, as line ends are optional. */
#include <string.h>

#include "emMCP_internal.h"

/* In the order of emMCP_event_t, from emMCP_EVENT_CMD_OK. Each matches as a prefix. */
static const char *const STATUS_TEXTS[] = {
    "OK", "ERROR", "AI Start", "4.NetCFG", "5.NetERR", "1.WiFi connect OK", "WIFI_CONNECTED",
    "WIFI_GOT_IP", "WIFI_DISCONNECT", "2.WakeUP", "3.Sleep", "6.OTAUPDATE", "7.OTA OK", "8.OTA ERR",
};

static void keep(emcp_framer_t *framer, char byte)
{
    if (framer->length + 1 < framer->capacity)
        framer->text[framer->length++] = byte;
    else
        framer->refused = true;
    framer->before_last = framer->last;
    framer->last = byte;
}

static void open_message(emcp_framer_t *framer)
{
    framer->length = 0;
    framer->depth = 1;
    framer->in_string = framer->escaped = framer->refused = false;
    framer->last_token = '{';
    keep(framer, '{');
}

/* Whether a brace here is a member's value, and not the start of the next message. */
static bool value_may_follow(const emcp_framer_t *framer)
{
    char token = framer->last_token;
    bool in_array = token == '[' || (token == ',' && framer->depth > 1);
    return framer->last != '\n' && (token == ':' || in_array);
}

static void read_in_string(emcp_framer_t *framer, char byte)
{
    framer->in_string = framer->escaped || byte != '"';
    framer->escaped = !framer->escaped && byte == '\\';
    keep(framer, byte);
}

static void read_token(emcp_framer_t *framer, char byte)
{
    keep(framer, byte);
    framer->in_string = byte == '"';
    if ((unsigned char)byte > ' ')
        framer->last_token = byte;
    if (byte == '}' || byte == ']')
        framer->depth--;
    if ((byte == '{' || byte == '[') && ++framer->depth > EMCP_MAX_NESTING)
        framer->refused = true;
}

bool emcp_frame(emcp_framer_t *framer, char byte)
{
    bool is_space = byte == '\t' || byte == '\r' || byte == '\n';

    if (framer->depth == 0) {
        if (byte == '{')
            open_message(framer);
    } else if ((unsigned char)byte < ' ' && (framer->in_string || !is_space)) {
        framer->depth = 0; /* cut short, or damaged */
    } else if (framer->in_string) {
        read_in_string(framer, byte);
    } else if (byte == '{' && !value_may_follow(framer)) {
        open_message(framer);
    } else if (framer->before_last == '{' && framer->last == '"' && byte >= 'a' && byte <= 'z') {
        /* A message was cut inside a string, and the next one's first quote seemed to end it. */
        open_message(framer);
        read_token(framer, '"');
        read_in_string(framer, byte);
    } else {
        read_token(framer, byte);
        framer->text[framer->refused ? 0 : framer->length] = '\0';
        return framer->depth == 0;
    }
    return false;
}

const char *emcp_text_of(cJSON *object, const char *name)
{
    cJSON *member = emMCP_GetParam(object, name);
    return cJSON_IsString(member) ? member->valuestring : "";
}

cJSON *emcp_parse(const char *text)
{
    cJSON *message = cJSON_Parse(text);

    if (strcmp(emcp_text_of(message, "role"), "AI board") == 0)
        return message;
    cJSON_Delete(message);
    return NULL;
}

emMCP_event_t emcp_status_event(cJSON *message)
{
    const char *status = emcp_text_of(message, "data");

    if (strcmp(emcp_text_of(message, "msgType"), "status") != 0)
        return emMCP_EVENT_NONE;
    for (size_t i = 0; i < sizeof STATUS_TEXTS / sizeof *STATUS_TEXTS; i++) {
        if (strncmp(status, STATUS_TEXTS[i], strlen(STATUS_TEXTS[i])) == 0)
            return (emMCP_event_t)(emMCP_EVENT_CMD_OK + i);
    }
    return emMCP_EVENT_NONE;
}
