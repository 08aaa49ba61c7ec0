// The API of the MCP-U firmware library, for sketches written against it. Needs ArduinoJson 7.
#pragma once

#include <ArduinoJson.h>

#include "Pinbridge.h"

#ifdef __AVR__
extern "C" char *__brkval;  // the top of the heap
#endif

// Each option has a type of its own, so that a sketch links only the features that it names.
namespace pinbridge {
struct Buffered {
  uint16_t size;
  uint32_t interval_ms;
  void apply(PinbridgePin &pin) const { pin.buffered(size, interval_ms); }
};
struct SummaryOnly {
  uint32_t interval_ms;
  void apply(PinbridgePin &pin) const { pin.summary(interval_ms); }
};
struct Threshold {
  int16_t low, high;
  uint32_t interval_ms;
  void apply(PinbridgePin &pin) const { pin.thresholds(low, high, interval_ms); }
};
struct OutputSafe {
  bool approval;
  void apply(PinbridgePin &pin) const { pin.needs_approval(approval); }
};
}  // namespace pinbridge

struct McpPollConfig {
  uint32_t interval_ms;
};

inline pinbridge::Buffered McpBuffered(uint16_t size, uint32_t ms) { return {size, ms}; }
inline pinbridge::SummaryOnly McpSummaryOnly(uint32_t ms) { return {ms}; }
inline pinbridge::Threshold McpThreshold(int16_t low, int16_t high, uint32_t ms) {
  return {low, high, ms};
}
inline pinbridge::OutputSafe McpOutputSafe(bool approval) { return {approval}; }
inline McpPollConfig McpPolling(uint32_t ms) { return {ms}; }

class McpDevice : public Pinbridge {
 public:
  typedef void (*JsonHandler)(int id, JsonObject params);

  using Pinbridge::add_pin;
  using Pinbridge::add_tool;
  using Pinbridge::Pinbridge;

  template <typename Options>
  PinbridgePin add_pin(uint8_t pin, Text name, McpPinType type, Text description, Options options) {
    PinbridgePin added = add_pin(pin, name, type, description);
    options.apply(added);
    return added;
  }

  PinbridgeTool add_tool(Text name, Text description, JsonHandler handler,
                         McpPollConfig polling = McpPollConfig()) {
    pbr_tool *tool = register_tool(name, description, handler, run);
    if (tool) tool->undeclared = true;
    return PinbridgeTool(tool).polled(polling.interval_ms);
  }

  // Both answer the request in hand, so they work only inside a handler.

  void send_result(int id, const JsonDocument &document) {
    if (document.overflowed()) return out_of_memory();
    if (document.isNull()) return;
    JsonVariantConst result = document["result"], error = document["error"];
    if (error.is<JsonObjectConst>()) {
      return send_error(id, error["code"] | int(PBR_HANDLER_FAILED), error["message"] | "");
    }
    if (result.isNull()) result = document.as<JsonVariantConst>();
#ifdef __AVR__
    size_t free_stack = SP - size_t(__brkval);
    if (free_stack < STACK_RESERVE + STACK_PER_LEVEL * result.nesting()) return out_of_memory();
#endif
    if (!pbr_raw_result()) return;
    Writer writer;
    serializeJson(result, writer);
    pbr_end_reply();
  }

  void send_error(int, int code, Text message) { pbr_fail(code, message); }

 private:
  // On an AVR nothing keeps the stack from overwriting a document on the heap while it is sent.
  static const size_t STACK_RESERVE = 144, STACK_PER_LEVEL = 50;

  struct Writer {
    size_t write(uint8_t byte) {
      pbr_put(byte);
      return 1;
    }
    size_t write(const uint8_t *bytes, size_t size) {
      for (size_t i = 0; i < size; i++) pbr_put(bytes[i]);
      return size;
    }
  };

  static void out_of_memory() { pbr_fail(PBR_HANDLER_FAILED, Text(F("Out of memory"))); }

  // Not inlined, so that the parser's stack is free again while the handler runs.
  __attribute__((noinline)) static bool parse(JsonDocument &params) {
    DeserializationError error = deserializeJson(params, pbr_params() ? pbr_params() : "{}");
    if (error == DeserializationError::NoMemory) {
      out_of_memory();
    } else if (error) {
      pbr_fail(PBR_INVALID_PARAMS, Text(F("Invalid params")));
    }
    return !error;
  }

  static void run(const pbr_tool *tool) {
#ifdef __AVR__
    if (__malloc_margin < STACK_RESERVE) __malloc_margin = STACK_RESERVE;
#endif
    JsonDocument params;
    if (!parse(params)) return;
    reinterpret_cast<JsonHandler>(tool->handler)(pbr_request_id(), params.as<JsonObject>());
  }
};
