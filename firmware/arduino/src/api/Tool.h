// A registered tool, and the call that its handler answers.
#pragma once

#include "Text.h"
#include "sizes.h"

class PinbridgeTool {
  typedef pinbridge::Text Text;

 public:
  explicit PinbridgeTool(pbr_tool *tool) : tool(tool), newest(nullptr) {}

  // False if the tool did not fit the registry.
  explicit operator bool() const { return tool && tool->name; }

  // Parameters. The handler runs only when each has its type and is in its range.

  PinbridgeTool &integer(Text name, int32_t minimum, int32_t maximum, Text unit = Text()) {
    pbr_expect_integer(add(name), minimum, maximum, unit);
    return *this;
  }

  PinbridgeTool &number(Text name, float minimum, float maximum, Text unit = Text()) {
    pbr_expect_number(add(name), minimum, maximum, unit);
    return *this;
  }

  PinbridgeTool &flag(Text name) {
    pbr_expect_boolean(add(name));
    return *this;
  }

  PinbridgeTool &text(Text name, uint16_t max_bytes) {
    pbr_expect_string(add(name), max_bytes);
    return *this;
  }

  // The parameter before this may be left out.
  PinbridgeTool &optional() {
    if (newest) newest->optional = true;
    return *this;
  }

  PinbridgeTool &read_only() {
    if (tool) tool->read_only = true;
    return *this;
  }

  PinbridgeTool &needs_approval() {
    if (tool) tool->approval = true;
    return *this;
  }

  PinbridgeTool &polled(uint32_t interval_ms) {
    if (tool) tool->poll_ms = interval_ms;
    return *this;
  }

 private:
  pbr_parameter *add(Text name) {
    pbr_parameter *table = pinbridge::table<pbr_parameter, MCP_MAX_PARAMS>();
    return newest = pbr_add_parameter(table, MCP_MAX_PARAMS, tool, name);
  }

  pbr_tool *tool;
  pbr_parameter *newest;
};

class PinbridgeCall {
  typedef pinbridge::Text Text;

 public:
  // Arguments. `otherwise` stands in for an optional one that was left out.

  int32_t integer(Text name, int32_t otherwise = 0) const {
    pbr_json_integer(pbr_argument(name), &otherwise);
    return otherwise;
  }

  float number(Text name, float otherwise = 0) const {
    pbr_json_number(pbr_argument(name), &otherwise);
    return otherwise;
  }

  bool flag(Text name, bool otherwise = false) const {
    pbr_json_boolean(pbr_argument(name), &otherwise);
    return otherwise;
  }

  // False, with `value` as it was, if the argument was left out or does not fit.
  template <size_t size>
  bool text(Text name, char (&value)[size]) const {
    return size_t(pbr_json_string(pbr_argument(name), value, size)) < size;
  }

  // Each field of the result goes out at once, so print nothing else after the first.

  template <typename Value>
  void result(Text key, const Value &value) {
    if (pbr_result()) write(key, value);
  }

  // An array. In a ring buffer, `first` is the oldest value's index and `size` is where it wraps.
  template <typename Value>
  void result(Text key, const Value *values, size_t count, size_t first = 0, size_t size = 0) {
    if (!pbr_result()) return;
    pbr_open(key, '[');
    for (size_t i = first; i < first + count; i++) write(nullptr, values[size ? i % size : i]);
    pbr_put(']');
  }

  void fail(Text message, int16_t code = PBR_HANDLER_FAILED) { pbr_fail(code, message); }

 private:
  static void write(pbr_text key, bool value) { pbr_write_boolean(key, value); }
  static void write(pbr_text key, int value) { pbr_write_integer(key, value); }
  static void write(pbr_text key, long value) { pbr_write_integer(key, value); }
  static void write(pbr_text key, unsigned value) { pbr_write_unsigned(key, value); }
  static void write(pbr_text key, unsigned long value) { pbr_write_unsigned(key, value); }
  static void write(pbr_text key, double value) { pbr_write_number(key, value); }
  static void write(pbr_text key, const char *value) { pbr_write_string(key, Text(value)); }
  static void write(pbr_text key, const __FlashStringHelper *value) {
    pbr_write_string(key, Text(value));
  }
  template <typename String>
  static auto write(pbr_text key, const String &value) -> decltype(value.c_str(), void()) {
    write(key, value.c_str());
  }
};
