/* All that needs floating point, which costs an AVR about 2 KB of flash. */
#include <float.h>

#include "internal.h"

/* An AVR's double has only 32 bits, so its seventh digit would be rounding noise. */
#define DIGITS (sizeof(double) > 4 ? 7 : 6)
#define DIGITS_LIMIT (sizeof(double) > 4 ? 9999999.5 : 999999.5)
#define MAX_PLACES 9
#define MAX_EXPONENT 999

static double times_ten_to(double value, int exponent) {
  while (exponent) {
    double factor = 1; /* exact up to here, so that 0.1 reads as the compiler reads it */
    bool divide = exponent < 0;
    for (uint8_t step = 0; step < 10 && exponent; step++, exponent += divide ? 1 : -1) factor *= 10;
    value = divide ? value / factor : value * factor;
  }
  return value;
}

bool pbr_json_number(const char *json, float *value) {
  if (!json || (*json != '-' && !pbr_is_digit(*json))) return false;
  bool negative = *json == '-', fraction = false;
  uint32_t digits = 0;
  int exponent = 0;
  for (json += negative; pbr_is_digit(*json) || *json == '.'; json++) {
    if (*json == '.') {
      fraction = true;
    } else if (digits < UINT32_MAX / 10) {
      digits = digits * 10 + (uint8_t)(*json - '0');
      exponent -= fraction;
    } else {
      exponent += !fraction;
    }
  }
  if ((*json | ' ') == 'e') {
    int32_t written;
    if (!pbr_read_integer(json + 1 + (json[1] == '+'), &written)) return false;
    if (written > MAX_EXPONENT || written < -MAX_EXPONENT) return false;
    exponent += (int)written;
  }
  double magnitude = times_ten_to(digits, exponent);
  if (magnitude > FLT_MAX) return false;
  *value = (float)(negative ? -magnitude : magnitude);
  return true;
}

void pbr_write_number(pbr_text key, double value) {
  double magnitude = value < 0 ? -value : value;
  if (!(magnitude <= DBL_MAX)) { /* JSON has no infinity and no NaN */
    pbr_key(key);
    pbr_put_text(PBR_TEXT("null"));
    return;
  }
  int places = 0;
  for (double left = magnitude; left >= DIGITS_LIMIT; left /= 10) places--;
  for (double left = magnitude; left > 0 && left * 10 < DIGITS_LIMIT; left *= 10) places++;
  int32_t digits = (int32_t)(times_ten_to(magnitude, places) + 0.5);
  bool plain = places >= 0 && places <= MAX_PLACES;
  pbr_write_decimal(key, value < 0 ? -digits : digits, (uint8_t)(plain ? places : DIGITS - 1));
  if (plain) return;
  pbr_put('e');
  pbr_put_signed(DIGITS - 1 - places);
}

static bool accepts_number(const pbr_parameter *parameter, const char *json) {
  float value;
  return pbr_json_number(json, &value) && value >= parameter->min.number &&
         value <= parameter->max.number;
}

static void describe_number(const pbr_parameter *parameter) {
  pbr_write_string(pbr_type_key, PBR_TEXT("number"));
  pbr_write_number(PBR_TEXT("minimum"), parameter->min.number);
  pbr_write_number(PBR_TEXT("maximum"), parameter->max.number);
}

void pbr_expect_number(pbr_parameter *parameter, float min, float max, pbr_text unit) {
  if (!parameter) return;
  parameter->accepts = accepts_number;
  parameter->describe = describe_number;
  parameter->min.number = min;
  parameter->max.number = max;
  parameter->unit = unit;
}

static const pbr_unit *units;

static void describe_unit(const pbr_pin *pin) {
  const pbr_unit *entry = &units[pin - pbr_board.pins];
  if (!entry->unit) return;
  pbr_write_string(PBR_TEXT("unit"), entry->unit);
  if (entry->scale != 1) pbr_write_number(PBR_TEXT("scale"), entry->scale);
  if (entry->offset != 0) pbr_write_number(PBR_TEXT("offset"), entry->offset);
}

void pbr_set_unit(pbr_unit *table, pbr_pin *pin, pbr_text unit, float scale, float offset) {
  static pbr_feature feature = {.describe_pin = describe_unit};
  if (!pin) return;
  units = table;
  table[pin - pbr_board.pins] = (pbr_unit){unit, scale, offset};
  pbr_enable(&feature);
}
