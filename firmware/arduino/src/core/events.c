/* The newest threshold crossings and edges, kept for get_pin_events. */
#include "internal.h"

static const char get_pin_events[] PBR_IN_FLASH = "get_pin_events";
static const char kind_names[][sizeof "threshold_high"] PBR_IN_FLASH = {
    "fall", "rise", "threshold_low", "threshold_high"};

static pbr_event *events;
static uint8_t capacity, count, next;

static void keep(const pbr_event *event) {
  events[next] = *event;
  if (++next == capacity) next = 0;
  if (count < capacity) count++;
}

static void list_tools(void) {
  pbr_list_builtin(get_pin_events, PBR_TEXT("Recent threshold crossings and edges of a pin"),
                   PBR_PIN_SCHEMA);
}

static void write_event(const pbr_event *event) {
  pbr_open(NULL, '{');
  pbr_write_string(pbr_type_key, kind_names[event->kind]);
  pbr_write_unsigned(pbr_value_key, event->value);
  if (event->kind >= PBR_BELOW) pbr_write_small(PBR_TEXT("threshold"), event->threshold);
  pbr_write_unsigned(PBR_TEXT("seq"), event->seq);
  pbr_write_unsigned(PBR_TEXT("t_ms"), event->t_ms);
  pbr_put('}');
}

static bool answer(void) {
  if (!pbr_method_is(get_pin_events)) return false;
  const pbr_pin *pin = pbr_pin_argument();
  if (!pin) return true;
  pbr_result();
  pbr_write_string(pbr_pin_key, pin->name);
  pbr_open(PBR_TEXT("events"), '[');
  for (uint8_t age = count; age; age--) {
    const pbr_event *event = &events[(next + capacity - age) % capacity];
    if (event->pin == pin->number) write_event(event);
  }
  pbr_put(']');
  return true;
}

void pbr_keep_events(pbr_event *ring, uint8_t size) {
  static pbr_feature feature = {.list_tools = list_tools, .answer = answer};
  events = ring;
  capacity = size;
  pbr_keep_event = keep;
  pbr_enable_inputs();
  pbr_enable(&feature);
}
