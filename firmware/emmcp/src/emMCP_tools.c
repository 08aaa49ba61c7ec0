/* The tool list and its registration line.
 *
 * Tools are read by offset, because the application's emMCP_tool_t may have other array
 * sizes than this file's. What comes before the arrays is the same in both. */
#include <string.h>

#include "emMCP_internal.h"

#define NO_ROOM (-32604)
#define MEMBER(type, record, struct_type, member) \
    (*(type const *)(const void *)((const char *)(record) + offsetof(struct_type, member)))
#define NAME_OF(tool) MEMBER(char *, tool, emMCP_tool_t, name)

static const char *const TYPE_NAMES[MCP_SERVER_TOOL_TYPE_MAX] = {
    "false", "true", "null", "number", "string", "array", "object", "text", "boolean",
};

emMCP_tool_t mcp_tool_arry[MCP_SERVER_TOOL_NUMBLE_MAX];

static char *tools; /* mcp_tool_arry, or the heap when the sizes differ */
static size_t tool_count;
static emMCP_sizes_t sizes;

void emcp_forget_tools(void)
{
    if (tools != NULL && tools != (char *)mcp_tool_arry)
        cJSON_free(tools);
    memset(mcp_tool_arry, 0, sizeof mcp_tool_arry);
    tools = NULL;
    tool_count = 0;
}

static char *tool_at(size_t index) { return tools + index * sizes.tool_bytes; }

static size_t index_of(const char *name)
{
    size_t index = 0;
    while (index < tool_count && strcmp(NAME_OF(tool_at(index)), name) != 0)
        index++;
    return index;
}

int emMCP_AddSizedTool(const void *tool, const emMCP_sizes_t *its_sizes)
{
    size_t index;

    if (tool == NULL || NAME_OF(tool) == NULL)
        return NO_ROOM;
    if (tools == NULL) {
        sizes = *its_sizes;
        tools = memcmp(&sizes, emMCP_CompiledSizes(), sizeof sizes) == 0
                    ? (char *)mcp_tool_arry
                    : (char *)cJSON_malloc(sizes.tools * sizes.tool_bytes);
    }
    index = index_of(NAME_OF(tool));
    if (tools == NULL || index == sizes.tools || memcmp(&sizes, its_sizes, sizeof sizes) != 0) {
        emMCP_log_error("emMCP: no room for %s; check MCP_SERVER_TOOL_*", NAME_OF(tool));
        return NO_ROOM;
    }
    memmove(tool_at(index), tool, sizes.tool_bytes);
    tool_count += index == tool_count;
    return 0;
}

bool emcp_find_handler(const char *tool, bool is_query, emcp_handler_t *handler)
{
    size_t index = index_of(tool);

    if (index == tool_count)
        return false;
    *handler = is_query ? MEMBER(emcp_handler_t, tool_at(index), emMCP_tool_t, checkRequestHandler)
                        : MEMBER(emcp_handler_t, tool_at(index), emMCP_tool_t, setRequestHandler);
    return true;
}

/* `first` is cleared, so that the next member gets a comma. */
static void put_key(emcp_line_t *line, bool *first, const char *key)
{
    emcp_put(line, *first ? "" : ",");
    *first = false;
    emcp_put_string(line, key);
    emcp_put(line, ":");
}

static void put_text_member(emcp_line_t *line, bool *first, const char *key, const char *text)
{
    if (text != NULL) {
        put_key(line, first, key);
        emcp_put_string(line, text);
    }
}

static void put_fields(emcp_line_t *line, bool *first, const char *key, const char *list,
                       size_t limit)
{
    const properties_t *fields = (const properties_t *)(const void *)list;
    bool first_field = true;

    if (fields[0].name == NULL)
        return;
    put_key(line, first, key);
    emcp_put(line, "{");
    for (size_t i = 0; i < limit && fields[i].name != NULL; i++) {
        unsigned type = (unsigned)fields[i].type;
        bool first_member = true;
        put_key(line, &first_field, fields[i].name);
        emcp_put(line, "{");
        put_text_member(line, &first_member, "description", fields[i].description);
        put_text_member(line, &first_member, "type",
                        type < MCP_SERVER_TOOL_TYPE_MAX ? TYPE_NAMES[type] : NULL);
        emcp_put(line, "}");
    }
    emcp_put(line, "}");
}

static void put_methods(emcp_line_t *line, bool *first, const char *method)
{
    const size_t parameters_at = offsetof(methods_t, parameters);
    bool first_method = true;

    if (MEMBER(char *, method, methods_t, name) == NULL)
        return;
    put_key(line, first, "methods");
    emcp_put(line, "{");
    for (size_t i = 0; i < sizes.methods && MEMBER(char *, method, methods_t, name); i++) {
        bool first_member = true;
        put_key(line, &first_method, MEMBER(char *, method, methods_t, name));
        emcp_put(line, "{");
        put_text_member(line, &first_member, "description",
                        MEMBER(char *, method, methods_t, description));
        put_fields(line, &first_member, "parameters", method + parameters_at, sizes.parameters);
        emcp_put(line, "}");
        method += parameters_at + sizes.parameters * sizeof(parameters_t);
    }
    emcp_put(line, "}");
}

static void put_tool(emcp_line_t *line, const char *tool)
{
    const char *properties = tool + offsetof(emMCP_tool_t, inputSchema);
    bool first = true, first_in_schema = true;

    emcp_put(line, "{");
    put_text_member(line, &first, "name", NAME_OF(tool));
    put_text_member(line, &first, "description", MEMBER(char *, tool, emMCP_tool_t, description));
    emcp_put(line, ",\"inputSchema\":{");
    put_fields(line, &first_in_schema, "properties", properties, sizes.properties);
    put_methods(line, &first_in_schema, properties + sizes.properties * sizeof(properties_t));
    emcp_put(line, "}}");
}

static void put_registration(emcp_line_t *line)
{
    emcp_begin(line, "mcp-tool", "MCP");
    emcp_put(line, ",\"data\":{\"tools\":[");
    for (size_t i = 0; i < tool_count; i++) {
        emcp_put(line, i ? "," : "");
        put_tool(line, tool_at(i));
    }
    emcp_put(line, "]}");
    emcp_end(line);
}

int emcp_send_tools(void)
{
    emcp_line_t measured = {NULL, 0, 0}, line = {NULL, 0, 0};
    int result;

    put_registration(&measured);
    line.capacity = measured.length;
    line.text = (char *)cJSON_malloc(line.capacity);
    if (line.text == NULL) {
        emMCP_log_error("emMCP: the tool list needs %u bytes of heap", (unsigned)line.capacity);
        return -1;
    }
    put_registration(&line);
    result = emcp_send(&line);
    cJSON_free(line.text);
    return result;
}
