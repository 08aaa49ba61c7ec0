// A tool with checked parameters, and a stop handler that undoes it: a motor driver.
#include <Pinbridge.h>

const uint8_t SPEED_PIN = 5;
const uint8_t DIRECTION_PIN = 4;

Pinbridge board("motor", "1.0.0");

void runMotor(PinbridgeCall &call) {
  int duty = call.integer(F("speed")) * 255 / 100;
  digitalWrite(DIRECTION_PIN, call.flag(F("reverse")) ? HIGH : LOW);
  analogWrite(SPEED_PIN, duty);
  call.result(F("duty"), duty);
}

void stopMotor() {
  analogWrite(SPEED_PIN, 0);
}

void setup() {
  pinMode(SPEED_PIN, OUTPUT);
  pinMode(DIRECTION_PIN, OUTPUT);
  board.add_tool(F("run_motor"), F("Run the motor; speed 0 stops it"), runMotor)
      .integer(F("speed"), 0, 100, F("%"))
      .flag(F("reverse")).optional();
  board.on_stop(stopMotor);
  board.begin(Serial, 115200);
}

void loop() {
  board.loop();
}
