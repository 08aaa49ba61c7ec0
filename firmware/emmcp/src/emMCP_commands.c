/* What a device may ask of the module: wake-up, volume and baud rate. */
#include "emMCP_internal.h"

#define ANSWER_MS 4000
#define QUIET_MS 250
#define STEP_MS 10
#define LINE_BYTES 80
#define ANSWER_BYTES 160
#define MAX_VOLUME 100
#define NO_VOLUME 255
#define MIN_BAUD 300UL
#define MAX_BAUD 2000000UL

static int send_command(const char *verb, const char *kind, const uint32_t *number)
{
    char text[LINE_BYTES], digits[sizeof "4294967295"] = "";
    char *first_digit = digits + sizeof digits - 1;
    emcp_line_t line = {text, sizeof text, 0};

    emcp_begin(&line, verb, kind);
    if (number != NULL) {
        uint32_t rest = *number;
        do {
            *--first_digit = (char)('0' + rest % 10);
            rest /= 10;
        } while (rest > 0);
        emcp_put(&line, ",\"data\":");
        emcp_put(&line, first_digit);
    }
    emcp_end(&line);
    return emcp_send(&line);
}

/* Sends a command and returns the first message that `is_answer` accepts, or NULL.
 * It looks ahead in the queue and takes nothing, so it is safe inside a handler. */
static cJSON *ask(const char *verb, const char *kind, const uint32_t *number,
                  bool (*is_answer)(cJSON *))
{
    char text[ANSWER_BYTES];
    emcp_framer_t framer = {.text = text, .capacity = sizeof text};
    uint16_t position = emcp_queue_end();

    send_command(verb, kind, number);
    for (int waited = 0; waited < ANSWER_MS; waited += STEP_MS) {
        emMCP_delay(STEP_MS);
        while (position != emcp_queue_end()) {
            bool is_whole = emcp_frame(&framer, emcp_queue_at(position++));
            cJSON *message = is_whole ? emcp_parse(text) : NULL;
            if (message != NULL && is_answer(message))
                return message;
            cJSON_Delete(message);
        }
    }
    return NULL;
}

static bool tells_volume(cJSON *message)
{
    return cJSON_IsNumber(emMCP_GetParam(message, "volume"));
}

static bool is_verdict(cJSON *message)
{
    emMCP_event_t event = emcp_status_event(message);
    return event == emMCP_EVENT_CMD_OK || event == emMCP_EVENT_CMD_ERROR;
}

/* Answers carry no id, so those to earlier commands must be in before the next is awaited. */
static void wait_for_quiet(void)
{
    for (int waited = 0, quiet = 0; quiet < QUIET_MS && waited < ANSWER_MS; waited += STEP_MS) {
        uint16_t end = emcp_queue_end();
        emMCP_delay(STEP_MS);
        quiet = end == emcp_queue_end() ? quiet + STEP_MS : 0;
    }
}

int emMCP_SetAiWakeUp(uint8_t seconds)
{
    uint32_t number = seconds;
    return send_command("wake-up", "wake-up", &number);
}

int emMCP_SetAiVolume(uint8_t volume)
{
    uint32_t number = volume;
    return volume <= MAX_VOLUME ? send_command("volume-set", "status", &number) : -1;
}

uint8_t emMCP_CheckAiVolume(void)
{
    cJSON *answer = ask("volume-check", "data", NULL, tells_volume);
    int volume = answer ? emMCP_GetParam(answer, "volume")->valueint : -1;

    cJSON_Delete(answer);
    return volume >= 0 && volume <= MAX_VOLUME ? (uint8_t)volume : NO_VOLUME;
}

int emMCP_SetBaudrate(uint32_t baudrate)
{
    cJSON *answer;
    bool accepted;

    if (baudrate < MIN_BAUD || baudrate > MAX_BAUD)
        return -1;
    wait_for_quiet();
    answer = ask("baudrate-set", "status", &baudrate, is_verdict);
    accepted = emcp_status_event(answer) == emMCP_EVENT_CMD_OK;
    cJSON_Delete(answer);
    return accepted ? 0 : -1;
}
