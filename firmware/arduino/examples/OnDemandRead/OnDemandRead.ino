// A tool that takes a reading when the agent asks: a TMP36 thermometer on A0.
#include <Pinbridge.h>

const uint8_t SENSOR_PIN = A0;

Pinbridge board("thermometer", "1.0.0");

void getTemperature(PinbridgeCall &call) {
  int millivolts = board.millivolts(SENSOR_PIN);
  if (millivolts < 100) return call.fail(F("The sensor is not connected"));
  call.result(F("temperature_c"), (millivolts - 500) / 10.0);
}

void setup() {
  board.add_tool(F("get_temperature"), F("Room temperature, as temperature_c"), getTemperature)
      .read_only();
  board.begin(Serial, 115200);
}

void loop() {
  board.loop();
}
