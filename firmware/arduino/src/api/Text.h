#pragma once

#include <Arduino.h>

#include "../core/core.h"

namespace pinbridge {

// Text in RAM or, wrapped in F(), in flash. It is not copied.
struct Text {
  Text(const char *text = nullptr) : text(pbr_ram_text(text)) {}
  Text(const __FlashStringHelper *text)
      : text(pbr_flash_text(reinterpret_cast<const char *>(text))) {}
  operator pbr_text() const { return text; }

  pbr_text text;
};

}  // namespace pinbridge
