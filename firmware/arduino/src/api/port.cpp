// The core's hardware, on Arduino.
#include "port.h"

#include "../core/core.h"

#ifdef ESP32
#include <sys/select.h>
#if __has_include(<esp_random.h>)
#include <esp_random.h>
#endif
#endif

uint8_t pinbridge::adc_excess_bits;

static Stream *stream;

// A write to a peer that has vanished can block for seconds, and the watchdog could not run. So a
// stalled stream loses lines, which the host sees as missing samples or as a time-out.
static bool stalled;

#ifdef __AVR__

void pinbridge::attach(Stream &to, bool, int) { stream = &to; }

int pbr_port_receive() { return stream->read(); }

// No RAM to spare for a buffer. A UART always drains; a USB port gives up on a byte after 250 ms.
void pbr_port_send(char byte) {
  stalled = (stalled || !stream->write(uint8_t(byte))) && byte != '\n';
}

#else

static const uint32_t STALL_MS = 200;

// A line goes out in one write where it can: on TCP or USB each write is a packet.
static uint8_t pending[512];
static size_t pending_size;
static int socket_fd;
static bool serial, reports_room, mid_line, heard;

void pinbridge::attach(Stream &to, bool is_serial, int socket) {
  stream = &to;
  serial = is_serial;
  socket_fd = socket;
  pending_size = 0;
  reports_room = stalled = mid_line = false;
}

int pbr_port_receive() {
  int byte = stream->read();
  if (byte >= 0) heard = true;
  return byte;
}

// How much can be written without blocking, as far as the stream tells.
static size_t room() {
#ifdef ESP32
  if (socket_fd >= 0) {
    fd_set sockets;
    timeval at_once = {0, 0};
    FD_ZERO(&sockets);
    FD_SET(socket_fd, &sockets);
    return select(socket_fd + 1, nullptr, &sockets, nullptr, &at_once) ? sizeof pending : 0;
  }
#endif
  int reported = stream->availableForWrite();
  if (reported > 0) reports_room = true;  // a stream that does not know always says 0
  return reported > 0 ? size_t(reported) : reports_room ? 0 : sizeof pending;
}

static void send_pending(size_t size) {
  // Once its host is back, the ESP32's USB port needs a write before it drains again.
  if (stalled && !mid_line && (room() || (serial && heard))) {
    const uint8_t end_of_cut_line = '\n';
    stream->write(&end_of_cut_line, 1);
    stalled = false;
  }
  heard = false;
  uint32_t progress_ms = millis();
  for (size_t sent = 0; sent < size && !stalled;) {
    size_t part = room();
    if (part) {
      if (part > size - sent) part = size - sent;
      if (stream->write(pending + sent, part) != part) return;
      sent += part;
      progress_ms = millis();
    }
    pbr_keep_sampling();
    stalled = uint32_t(millis()) - progress_ms >= STALL_MS;
  }
}

void pbr_port_send(char byte) {
  pending[pending_size++] = uint8_t(byte);
  if (byte != '\n' && pending_size < sizeof pending) return;
  send_pending(pending_size);
  mid_line = byte != '\n';
  pending_size = 0;
}

#endif

uint32_t pbr_port_millis() { return millis(); }

uint32_t pbr_port_micros() { return micros(); }

uint32_t pbr_port_boot_id() {
#if defined(__AVR__)
  // RAM keeps its contents through a reset, and comes up partly random after a loss of power.
  static uint32_t id __attribute__((section(".noinit")));
  const volatile uint8_t *unused = reinterpret_cast<uint8_t *>(&id + 1);
  for (uint8_t i = 0; i < 255; i++) id = id * 33 + unused[i] + 1;
  return id;
#elif defined(ESP32)
  return esp_random();
#elif defined(ARDUINO_ARCH_RP2040) && !defined(ARDUINO_ARCH_MBED)
  return rp2040.hwrand32();
#else
  return micros();
#endif
}

// An output that is safe when high must not dip low as it is switched on.
static void start_high(uint8_t number) {
#ifndef __AVR__
  pinMode(number, INPUT);  // an ESP32 ignores a write to a pin that has no mode
#endif
  digitalWrite(number, HIGH);
#if defined(ARDUINO_ARCH_RP2040) && !defined(ARDUINO_ARCH_MBED)
  // Its pinMode would clear the level.
  if (number < NUM_BANK0_GPIOS) return gpio_set_dir(number, true);
#endif
  pinMode(number, OUTPUT);
}

void pbr_port_set_up(const pbr_pin *pin) {
  if (pin->type == PBR_DIGITAL_INPUT) {
    pinMode(pin->number, pin->pull_up ? INPUT_PULLUP : INPUT);
  } else if (pin->type != PBR_ADC_INPUT) {
    pin->level ? start_high(pin->number) : pinMode(pin->number, OUTPUT);
  }
}

void pbr_port_drive(const pbr_pin *pin) {
  if (pin->type == PBR_PWM_OUTPUT) {
    analogWrite(pin->number, pin->level);
  } else {
    digitalWrite(pin->number, pin->level ? HIGH : LOW);
  }
}

uint16_t pbr_port_read(const pbr_pin *pin) {
  if (pin->type != PBR_ADC_INPUT) return digitalRead(pin->number) == HIGH;
  return uint16_t(analogRead(pin->number) >> pinbridge::adc_excess_bits);
}

uint16_t pbr_port_millivolts(const pbr_pin *pin, uint16_t counts) {
#ifdef ESP32
  if (!pbr_board.adc_ref_mv) return analogReadMilliVolts(pin->number);
#else
  (void)pin;
#endif
  return uint32_t(counts) * pbr_board.adc_ref_mv / ((1u << pbr_board.adc_bits) - 1);
}
