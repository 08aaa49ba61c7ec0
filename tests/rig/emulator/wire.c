#include "wire.h"

static void arrive(wire_t *wire, double time) {
    if (wire->head - wire->tail == WIRE_CAPACITY) return;
    unsigned slot = wire->head++ % WIRE_CAPACITY;
    wire->arrivals[slot].time = (uint64_t)time;
    wire->arrivals[slot].byte = wire->shift;
}

// Holds the line at one level. The receiver waits for a falling edge, then samples mid-bit.
static void hold(wire_t *wire, bool high, double until) {
    if (until <= wire->driven_until) return;
    if (!wire->in_frame && !wire->low && !high) {
        wire->in_frame = true;
        wire->next_bit = 0;
        wire->next_sample = wire->driven_until + wire->receiver_bit / 2;
    }
    while (wire->in_frame && wire->next_sample < until) {
        if (wire->next_bit == 0) {
            wire->in_frame = !high;  // too short for a start bit
        } else if (wire->next_bit < FRAME_BITS - 1) {
            wire->shift = wire->shift >> 1 | high << 7;
        } else {
            // A raw tty and the Arduino core both keep a byte whose stop bit is wrong.
            arrive(wire, wire->next_sample);
            wire->in_frame = false;
        }
        wire->next_bit++;
        wire->next_sample += wire->receiver_bit;
    }
    wire->low = !high;
    wire->driven_until = until;
}

void wire_send(wire_t *wire, uint64_t now, uint8_t byte) {
    hold(wire, true, now);
    unsigned frame = 1 << (FRAME_BITS - 1) | byte << 1;
    for (int bit = 0; bit < FRAME_BITS; bit++)
        hold(wire, frame >> bit & 1, wire->driven_until + wire->sender_bit);
}

bool wire_receive(wire_t *wire, uint64_t now, uint8_t *byte) {
    hold(wire, true, now);
    if (wire_next_arrival(wire) > now) return false;
    *byte = wire->arrivals[wire->tail++ % WIRE_CAPACITY].byte;
    return true;
}

uint64_t wire_next_arrival(const wire_t *wire) {
    return wire->head == wire->tail ? UINT64_MAX : wire->arrivals[wire->tail % WIRE_CAPACITY].time;
}
