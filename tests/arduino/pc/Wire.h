// An I2C bus with one part: registers at 0x48 that each hold their own number at first.
#pragma once

#include <Arduino.h>

class TwoWire {
 public:
  void begin() {
    for (int i = 0; i < 256; i++) registers[i] = uint8_t(i);
  }
  void beginTransmission(uint8_t address) { answers = address == ADDRESS; }
  void write(const uint8_t *bytes, size_t size) {
    if (!answers || !size) return;
    selected = bytes[0];
    for (size_t i = 1; i < size; i++) registers[selected++] = bytes[i];
  }
  uint8_t endTransmission(bool) { return answers ? 0 : 2; }
  uint8_t requestFrom(uint8_t address, uint8_t size) { return address == ADDRESS ? size : 0; }
  int read() { return registers[selected++]; }

 private:
  static const uint8_t ADDRESS = 0x48;
  uint8_t registers[256], selected;
  bool answers;
};

static TwoWire Wire;
