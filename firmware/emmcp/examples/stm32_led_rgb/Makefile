# make CJSON=folder-with-cJSON.c [BUILD=build]
BUILD ?= build
LIBRARY = ../../src
CC = arm-none-eabi-gcc
CPU = -mcpu=cortex-m3 -mthumb --specs=nano.specs
CFLAGS = $(CPU) -std=c99 -Os -ffunction-sections -fdata-sections -I. -I$(LIBRARY) -I$(CJSON)
WARNINGS = -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Werror
# cJSON prints and scans doubles, which newlib-nano leaves out unless asked.
LDFLAGS = $(CPU) --specs=nosys.specs -nostartfiles -Tstm32f100.ld -Wl,--gc-sections \
          -u _printf_float -u _scanf_float

vpath %.c $(LIBRARY) $(CJSON)
SOURCES = $(notdir $(wildcard *.c $(LIBRARY)/*.c)) cJSON.c

$(BUILD)/led_rgb.elf: $(SOURCES:%.c=$(BUILD)/%.o)
	$(CC) $(LDFLAGS) $^ -o $@

$(BUILD)/cJSON.o: WARNINGS =
$(BUILD)/%.o: %.c $(wildcard *.h $(LIBRARY)/*.h)
	@mkdir -p $(BUILD)
	$(CC) $(CFLAGS) $(WARNINGS) -c $< -o $@
