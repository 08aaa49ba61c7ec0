/* Tells JSON from text. cJSON cannot: it accepts `007` and `23.5 C`.
 * Each function skips one thing and returns what follows it, or NULL. */
#include <string.h>

#include "emMCP_internal.h"

static const char *skip_value(const char *at, int depth);

static const char *skip_space(const char *at) { return at + strspn(at, " \t\r\n"); }

static const char *skip_digits(const char *at)
{
    size_t count = strspn(at, "0123456789");
    return count ? at + count : NULL;
}

static const char *skip_number(const char *at)
{
    at += *at == '-';
    at = *at == '0' ? at + 1 : skip_digits(at);
    if (at && *at == '.')
        at = skip_digits(at + 1);
    if (at && (*at == 'e' || *at == 'E'))
        at = skip_digits(at + 1 + (at[1] == '+' || at[1] == '-'));
    return at;
}

static const char *skip_string(const char *at)
{
    if (*at != '"')
        return NULL;
    for (at++; *at != '"'; at++) {
        if ((unsigned char)*at < ' ')
            return NULL;
        if (*at != '\\')
            continue;
        at++;
        if (*at == 'u' ? strspn(at + 1, "0123456789abcdefABCDEF") < 4 : !strspn(at, "\"\\/bfnrt"))
            return NULL;
    }
    return at + 1;
}

static const char *skip_key(const char *at)
{
    at = skip_string(skip_space(at));
    if (at == NULL)
        return NULL;
    at = skip_space(at);
    return *at == ':' ? at + 1 : NULL;
}

static const char *skip_members(const char *at, char closer, int depth)
{
    if (depth > EMCP_MAX_NESTING)
        return NULL;
    if (*skip_space(at + 1) == closer)
        return skip_space(at + 1) + 1;
    do {
        at = closer == '}' ? skip_key(at + 1) : at + 1;
        at = at ? skip_value(at, depth) : NULL;
    } while (at && *at == ',');
    return at && *at == closer ? at + 1 : NULL;
}

static const char *skip_value(const char *at, int depth)
{
    at = skip_space(at);
    if (*at == '{' || *at == '[')
        at = skip_members(at, *at == '{' ? '}' : ']', depth + 1);
    else if (*at == '"')
        at = skip_string(at);
    else if (strncmp(at, "true", 4) == 0 || strncmp(at, "null", 4) == 0)
        at += 4;
    else if (strncmp(at, "false", 5) == 0)
        at += 5;
    else
        at = skip_number(at);
    return at ? skip_space(at) : NULL;
}

bool emcp_is_json(const char *text)
{
    const char *rest = skip_value(text, 0);
    return rest != NULL && *rest == '\0';
}
