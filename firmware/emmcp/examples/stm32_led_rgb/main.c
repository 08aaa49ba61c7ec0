/* An LED and an RGB LED, for a voice module or for Pinbridge. */
#include <stdio.h>

#include "board.h"
#include "emMCP.h"

static const char *const COLOURS[] = {"red", "green", "blue"};

static bool led_on, rgb_on;
static uint8_t levels[3];

static void set_led(void *arguments)
{
    cJSON *enable = emMCP_GetParam(arguments, "enable");

    if (!cJSON_IsBool(enable)) {
        emMCP_ResponseValue(emMCP_CTRL_ERROR);
        return;
    }
    led_on = cJSON_IsTrue(enable);
    board_led(led_on);
    emMCP_ResponseValue(emMCP_CTRL_OK);
}

static void report_led(void *arguments)
{
    (void)arguments;
    emMCP_ResponseValue(led_on ? "{\"enable\":true}" : "{\"enable\":false}");
}

/* What is left out stays as it is. One bad value refuses the whole call. */
static void set_rgb(void *arguments)
{
    cJSON *enable = emMCP_GetParam(arguments, "enable");
    double wanted[3];

    for (int i = 0; i < 3; i++) {
        cJSON *level = emMCP_GetParam(arguments, COLOURS[i]);
        wanted[i] = cJSON_IsNumber(level) ? level->valuedouble : levels[i];
        if (wanted[i] < 0 || wanted[i] > 255) {
            emMCP_ResponseValue(emMCP_CTRL_ERROR);
            return;
        }
    }
    for (int i = 0; i < 3; i++)
        levels[i] = (uint8_t)wanted[i];
    if (cJSON_IsBool(enable))
        rgb_on = cJSON_IsTrue(enable);
    board_rgb(rgb_on ? levels[0] : 0, rgb_on ? levels[1] : 0, rgb_on ? levels[2] : 0);
    emMCP_ResponseValue(emMCP_CTRL_OK);
}

static void report_rgb(void *arguments)
{
    char state[64];

    (void)arguments;
    snprintf(state, sizeof state, "{\"enable\":%s,\"red\":%d,\"green\":%d,\"blue\":%d}",
             rgb_on ? "true" : "false", levels[0], levels[1], levels[2]);
    emMCP_ResponseValue(state);
}

static const emMCP_tool_t LED = {
    .name = "LED",
    .description = "Controls the LED on/off",
    .setRequestHandler = set_led,
    .checkRequestHandler = report_led,
    .inputSchema.properties = {
        {"enable", "true=on, false=off, null=query", MCP_SERVER_TOOL_TYPE_BOOLEAN},
    },
};

static const emMCP_tool_t RGB = {
    .name = "RGB",
    .description = "RGB LED",
    .setRequestHandler = set_rgb,
    .checkRequestHandler = report_rgb,
    .inputSchema.properties = {
        {"enable", "RGB LED on/off", MCP_SERVER_TOOL_TYPE_BOOLEAN},
        {"red", "Red value, 0-255", MCP_SERVER_TOOL_TYPE_NUMBER},
        {"green", "Green value, 0-255", MCP_SERVER_TOOL_TYPE_NUMBER},
        {"blue", "Blue value, 0-255", MCP_SERVER_TOOL_TYPE_NUMBER},
    },
};

/* The LED shows when the module is listening. */
void emMCP_EventCallback(emMCP_event_t event, mcp_server_tool_type_t type, void *param)
{
    (void)type;
    (void)param;
    if (event == emMCP_EVENT_AI_WAKE || event == emMCP_EVENT_AI_SLEEP) {
        led_on = event == emMCP_EVENT_AI_WAKE;
        board_led(led_on);
    }
}

int main(void)
{
    static emMCP_t emMCP;

    board_start();
    emMCP_Init(&emMCP);
    emMCP_AddToolToToolList(&LED);
    emMCP_AddToolToToolList(&RGB);
    emMCP_RegistrationTools();
    for (;;) {
        emMCP_TickHandle(10);
        board_sleep();
    }
}
