"""A game that polls for single keys: RUN starts it, the arrows walk, and Q stops."""

import os
import select
import termios
import time
import tty

STEPS = {b"\x1b[A": (0, 1), b"\x1b[B": (0, -1), b"\x1b[C": (1, 0), b"\x1b[D": (-1, 0)}


def play() -> None:
    x = y = 0
    key = b""
    while key != b"Q":
        time.sleep(0.01)
        key = os.read(0, 16) if select.select([0], [], [], 0)[0] else b""
        dx, dy = STEPS.get(key, (0, 0))
        x, y = x + dx, y + dy
    print(f"stopped at {x}, {y}")


while input("walk> ") == "RUN":
    modes = termios.tcgetattr(0)
    tty.setcbreak(0)
    play()
    termios.tcsetattr(0, termios.TCSANOW, modes)
