/* The request in hand, and its one answer, as a plain line or as a frame. */
#include "internal.h"

pbr_request_state pbr_request;

static const char id_key[] PBR_IN_FLASH = "id";

int32_t pbr_request_id(void) { return pbr_request.id; }

const char *pbr_params(void) { return pbr_request.params; }

const char *pbr_argument(pbr_text name) { return pbr_json_member(pbr_request.params, name); }

bool pbr_method_is(pbr_text name) { return pbr_json_spells(pbr_request.method, name); }

static void begin_reply(pbr_text key) {
  pbr_request.state = PBR_IN_RAW_RESULT;
  if (pbr_request.tag) {
    pbr_begin_frame(pbr_request.tag, pbr_request.op);
  } else {
    pbr_begin_message();
    pbr_write_integer(id_key, pbr_request.id);
    pbr_begin_value(key);
  }
}

bool pbr_raw_result(void) {
  if (pbr_request.state != PBR_UNANSWERED) return false;
  begin_reply(PBR_TEXT("result"));
  return true;
}

bool pbr_result(void) {
  if (pbr_raw_result()) {
    pbr_open(NULL, '{');
    pbr_request.state = PBR_IN_RESULT;
  }
  return pbr_request.state == PBR_IN_RESULT;
}

void pbr_end_reply(void) {
  if (pbr_request.state == PBR_IN_RESULT) pbr_put('}');
  if (pbr_request.tag) {
    pbr_end_frame();
  } else {
    pbr_end_message();
  }
  pbr_request.state = PBR_ANSWERED;
  pbr_request.op = 0;
}

bool pbr_begin_error(int16_t code) {
  if (pbr_request.state == PBR_ANSWERED) return false;
  /* Part of a result has gone out. Left unfinished, no client can take it for an answer. */
  if (pbr_request.state != PBR_UNANSWERED) pbr_put('\n');
  pbr_request.failed = true;
  if (pbr_request.tag) pbr_request.op = 'e';
  begin_reply(PBR_TEXT("error"));
  if (!pbr_request.tag) pbr_put_text(PBR_TEXT("{\"code\":"));
  pbr_put_signed(code);
  pbr_put(',');
  if (!pbr_request.tag) pbr_put_text(PBR_TEXT("\"message\":\""));
  return true;
}

void pbr_end_error(void) {
  if (!pbr_request.tag) pbr_put_text(PBR_TEXT("\"}"));
  pbr_end_reply();
}

void pbr_fail(int16_t code, pbr_text message) {
  if (!pbr_begin_error(code)) return;
  pbr_put_escaped(message);
  pbr_end_error();
}

void pbr_refuse(pbr_text message) { pbr_fail(PBR_INVALID_PARAMS, message); }

void pbr_refuse_argument(pbr_text name) {
  pbr_begin_error(PBR_INVALID_PARAMS);
  pbr_put_text(PBR_TEXT("Missing or invalid: "));
  pbr_put_escaped(name);
  pbr_end_error();
}

static bool answer_by_feature(void) {
  PBR_EACH_FEATURE(feature, answer) {
    if (feature->answer()) return true;
  }
  return false;
}

void pbr_answer_method(void) {
  pbr_request.failed = false;
  if (pbr_request.params && *pbr_request.params != '{') {
    pbr_refuse_argument(pbr_params_key);
  } else if (!pbr_answer_builtin() && !answer_by_feature()) {
    pbr_fail(PBR_NO_SUCH_METHOD, PBR_TEXT("Method not found"));
  }
  if (pbr_result()) pbr_end_reply();
}

void pbr_answer_plain(const char *line) {
  pbr_request.tag = pbr_request.op = 0;
  pbr_request.id = 0;
  pbr_request.state = PBR_UNANSWERED;
  const char *json = line ? pbr_json_valid(line) : NULL;
  if (!json) {
    pbr_fail(PBR_PARSE_ERROR, line ? PBR_TEXT("Parse error") : PBR_TEXT("Line too long"));
    return;
  }
  if (*json == '{' && !pbr_json_integer(pbr_json_member(json, id_key), &pbr_request.id)) {
    pbr_request.state = PBR_ANSWERED;
    return;
  }
  const char *method = pbr_json_member(json, PBR_TEXT("method"));
  if (!method || *method != '"') {
    pbr_fail(PBR_INVALID_REQUEST, PBR_TEXT("Invalid request"));
    return;
  }
  pbr_request.method = method + 1;
  pbr_request.params = pbr_json_member(json, pbr_params_key);
  pbr_end_link();
  if (!pbr_check_token || !pbr_check_token()) pbr_answer_method();
}
