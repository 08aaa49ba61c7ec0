// Lets the rig's tests check the emulator against firmware whose behaviour is known.
#include <Wire.h>
#include <avr/wdt.h>

const uint8_t BUTTON = 2, PULSE = 7, PART = 0x48;

void setup() {
  pinMode(BUTTON, INPUT_PULLUP);
  pinMode(LED_BUILTIN, OUTPUT);
  pinMode(PULSE, OUTPUT);
  Wire.begin();
  Serial.begin(115200);
  Serial.println("ready");
}

void loop() {
  digitalWrite(LED_BUILTIN, !digitalRead(BUTTON));
  if (Serial.available()) obey(Serial.read());
}

uint8_t nextByte() {
  while (!Serial.available()) {}
  return Serial.read();
}

__attribute__((noinline)) uint8_t useStack() {
  volatile uint8_t block[600];
  block[0] = 1;
  return block[0];
}

void obey(char command) {
  if (command == 'e') {
    Serial.write(nextByte());
  } else if (command == 'a') {
    Serial.println(analogRead(nextByte()));
  } else if (command == 'w') {
    uint8_t pin = nextByte();
    analogWrite(pin, nextByte());
    Serial.println("done");
  } else if (command == 'p') {
    digitalWrite(PULSE, HIGH);
    delayMicroseconds(1500);
    digitalWrite(PULSE, LOW);
    Serial.println("done");
  } else if (command == 'i') {
    Wire.beginTransmission(PART);
    Wire.write(nextByte());
    Wire.write(nextByte());
    Wire.endTransmission();
    Wire.requestFrom(PART, uint8_t(1));
    Serial.println(Wire.read());
  } else if (command == 's') {
    Serial.println(useStack());
  } else if (command == 'r') {
    wdt_enable(WDTO_15MS);
  }
}
