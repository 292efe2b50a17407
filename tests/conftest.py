import signal

# A job in the background starts with Ctrl-C ignored, and would hand that on to the commands that
# the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)
