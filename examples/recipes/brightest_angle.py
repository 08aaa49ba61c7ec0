# Sweep a servo in 10° steps, log the light sensor, and stop at the brightest angle.
call("servo_write", pin="servo", angle=0)
sleep(0.5)  # the way there may be the whole range

light = {}
for angle in range(0, 181, 10):
    call("servo_write", pin="servo", angle=angle)
    sleep(0.08)
    light[angle] = call("adc_read", pin="light", samples=4)["value"]
    print(f"{angle:3}°  {light[angle]:.0f}")

brightest = max(light, key=light.get)
call("servo_write", pin="servo", angle=brightest)
result = {"angle": brightest, "light": light[brightest]}
