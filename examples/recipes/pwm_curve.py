# Measure light against PWM duty at 17 points. It passes if it always rises and is nearly straight.
TOLERANCE = 0.03  # of the full swing


def light_at(duty, wait_s):
    call("pwm_write", pin="lamp", duty=duty)
    sleep(wait_s)
    return call("adc_read", pin="light", samples=4)["value"]


# A full step shows how long the sensor needs to come within 2% of its final value.
dark = light_at(0, 0.2)
call("pwm_write", pin="lamp", duty=255)
stepped = now()
step = capture("light", 40, 100)
swing = step["values"][-1] - dark
assert swing > 20, "the sensor does not see the lamp"
unsettled = [abs(value - dark - swing) > 0.02 * swing for value in step["values"]]
settled = max([i + 1 for i, off in enumerate(unsettled) if off], default=0)
settling_s = step["t"][settled] - stepped

light_at(0, 0.2)
duties = [min(16 * i, 255) for i in range(17)]
light = [light_at(duty, max(2 * settling_s, 0.05)) for duty in duties]
call("pwm_write", pin="lamp", duty=0)

ideal = [light[0] + (light[-1] - light[0]) * duty / 255 for duty in duties]
error = max(abs(light[i] - ideal[i]) for i in range(17)) / swing
rises = all(light[i] < light[i + 1] for i in range(16))
plot(duties, {"straight": ideal, "measured": light}, "Lamp", "duty", "ADC counts")
result = {
    "passed": rises and error <= TOLERANCE,
    "settling_s": round(settling_s, 3),
    "worst_error": round(error, 4),
    "light": light,
}
