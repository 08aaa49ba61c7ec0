# Light the LED while the button is pressed, until nobody has touched it for five minutes.
call("gpio_write", pin="led", value=False)
presses = 0
while edge := wait_edge("button", timeout_s=300):
    call("gpio_write", pin="led", value=edge["value"])
    if edge["value"]:
        presses += 1
        print(f"pressed at {edge['t']:.3f} s")

call("gpio_write", pin="led", value=False)
result = {"presses": presses}
