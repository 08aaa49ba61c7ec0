// The host's end of the cable: a pty.
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Returns the new pty's path.
const char *port_plug(void);
void port_unplug(void);
// True once for each time a host opens the port while nobody holds it.
bool port_was_opened(void);
// What to wait on for the host's bytes; -1 while nobody holds the port.
int port_descriptor(void);
unsigned port_baud(void);
size_t port_read(uint8_t *bytes, size_t capacity);
void port_write(const uint8_t *bytes, size_t count);
