# Hold 30 °C with a heater for nine minutes, recording the temperature.
TARGET, PERIOD_S, DURATION_S = 30.0, 0.1, 540
CELSIUS_PER_COUNT = 0.4888  # an LM35 on a 10-bit, 5 V input

record("temperature", rate_hz=10, duration_s=DURATION_S)
integral = 0.0
for _ in every(PERIOD_S, duration_s=DURATION_S):
    celsius = call("adc_read", pin="temperature")["value"] * CELSIUS_PER_COUNT
    # Failing switches the heater off, so a loose sensor cannot leave it on.
    assert 5 < celsius < TARGET + 15, f"{celsius:.1f} °C is not plausible"
    error = TARGET - celsius
    integral = min(max(integral + 15 * error * PERIOD_S, 0), 255)
    call("pwm_write", pin="heater", duty=round(min(max(40 * error + integral, 0), 255)))

call("pwm_write", pin="heater", duty=0)
