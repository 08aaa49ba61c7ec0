// Readings that the sketch works out itself, and that the host collects into history:
// the loudness at a microphone on A0, as the peak-to-peak swing in each 200 ms.
#include <Pinbridge.h>

const uint8_t MICROPHONE_PIN = A0;
const uint32_t INTERVAL_MS = 200;
const uint8_t SIZE = 20;  // four seconds, so one late poll loses nothing

Pinbridge board("loudness", "1.0.0");

int swings[SIZE];
uint32_t times[SIZE];
uint8_t oldest, kept;

void readLoudness(PinbridgeCall &call) {
  call.result(F("type"), F("buffer"));
  call.result(F("resource"), F("loudness"));
  call.result(F("sample_interval_ms"), INTERVAL_MS);
  call.result(F("values"), swings, kept, oldest, SIZE);
  call.result(F("timestamps"), times, kept, oldest, SIZE);
}

void keep(int swing) {
  uint8_t slot = (oldest + kept) % SIZE;
  swings[slot] = swing;
  times[slot] = millis();
  if (kept < SIZE) {
    kept++;
  } else {
    oldest = (oldest + 1) % SIZE;
  }
}

void setup() {
  board.add_tool(F("read_loudness"), F("Recent loudness, in ADC counts"), readLoudness)
      .read_only()
      .polled(2000);
  board.begin(Serial, 115200);
}

void loop() {
  static uint32_t started;
  static int lowest = 32767, highest = 0;
  board.loop();

  int level = analogRead(MICROPHONE_PIN);
  if (level < lowest) lowest = level;
  if (level > highest) highest = level;
  if (millis() - started >= INTERVAL_MS) {
    started += INTERVAL_MS;
    keep(highest - lowest);
    lowest = highest = level;
  }
}
