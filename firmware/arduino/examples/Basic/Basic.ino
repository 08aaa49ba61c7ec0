// Four pins that an agent can read, drive and record.
#include <Pinbridge.h>

Pinbridge board("basic", "1.0.0");

void setup() {
  board.add_pin(13, F("led"), MCP_DIGITAL_OUTPUT, F("Built-in LED"));
  board.add_pin(2, F("button"), MCP_DIGITAL_INPUT, F("Push button"));
  board.add_pin(5, F("dim"), MCP_PWM_OUTPUT, F("Dimmable LED"));
  board.add_pin(A0, F("light"), MCP_ADC_INPUT, F("Light sensor"));
  board.begin(Serial, 115200);
}

void loop() {
  board.loop();
}
