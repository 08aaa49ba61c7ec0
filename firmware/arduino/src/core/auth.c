/* The shared token of a network listener. */
#include "internal.h"

#define IDLE_AFTER_MS 5000

bool (*pbr_check_token)(void);

static pbr_text expected;
static uint32_t heard_ms;

/* Takes as long wherever the first difference is. */
static bool token_matches(void) {
  char given[PBR_TOKEN_BYTES + 1] = {0};
  int length = pbr_json_string(pbr_argument(PBR_TEXT("token")), given, sizeof given);
  int difference = 0, at = 0;
  for (; at < PBR_TOKEN_BYTES && pbr_text_char(expected + at); at++) {
    difference |= given[at] ^ pbr_text_char(expected + at);
  }
  return at && !difference && length == at && !pbr_text_char(expected + at);
}

static bool check_token(void) {
  heard_ms = pbr_port_millis();
  if (!pbr_request.tag && pbr_method_is(PBR_TEXT("auth"))) {
    pbr_locked_out = !token_matches();
    if (pbr_locked_out) {
      bool is_set = pbr_text_char(expected);
      pbr_fail(PBR_NOT_AUTHORISED,
               is_set ? PBR_TEXT("Wrong token") : PBR_TEXT("The sketch's token is empty"));
    } else {
      pbr_result();
      pbr_end_reply();
    }
    return true;
  }
  if (pbr_locked_out) pbr_fail(PBR_NOT_AUTHORISED, PBR_TEXT("Send auth with the token first"));
  return pbr_locked_out;
}

void pbr_require_token(pbr_text token) {
  expected = token ? token : PBR_TEXT("");
  pbr_check_token = check_token;
  pbr_locked_out = true;
  pbr_end_link();
}

bool pbr_in_use(void) {
  return pbr_check_token && !pbr_locked_out && pbr_port_millis() - heard_ms < IDLE_AFTER_MS;
}
