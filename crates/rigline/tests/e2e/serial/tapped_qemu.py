#!/usr/bin/python3
"""Runs QEMU with a tap on the agent's serial line, which damages one packet in five.

Each fault is noted in the file `faults`. With STAND_IN set, the tap itself answers as the agent for
TempleOS would, from the time when that file exists, and notes each command in `commands`.
"""

import os
import random
import select
import socket
import struct
import sys
import time
import zlib

MARK = b"\x7e"


def note(name, line):
    with open(os.path.join(os.environ["TAP_FOLDER"], name), "a") as file:
        print(line, file=file)


class Wire:
    """One direction. Which packets are hit depends only on their count."""

    def __init__(self, name):
        self.name, self.held, self.history = name, b"", []
        self.dice, self.places = random.Random(name), random.Random(0)

    def carry(self, data):
        *contents, self.held = (self.held + data).split(MARK)
        return b"".join(self.damage(MARK + it + MARK) for it in contents if it)

    def damage(self, packet):
        self.history.append(packet)
        if self.dice.random() > 0.2:
            return packet
        at = self.places.randrange(len(packet))
        faults = {
            "lost byte": packet[:at] + packet[at + 1 :],
            "repeated byte": packet[: at + 1] + packet[at:],
            "garbled byte": packet[:at] + bytes([packet[at] ^ 4]) + packet[at + 1 :],
            "lost packet": b"",
            "repeated packet": packet * 2,
            "replayed past": packet + b"".join(self.history[-6:-1]),
        }
        name = self.dice.choice(list(faults))
        note("faults", f"{self.name}: {name}")
        return faults[name]


class StandIn:
    """Knows the line and the control bytes, but of HolyC only `"text";`, `throw;` and `Hang;`."""

    def __init__(self):
        self.number, self.reply, self.is_greeted, self.is_busy = 41, b"", False, False
        self.command, self.output, self.last_call = b"", b"", 0.0

    def packet(self, kind, number, body):
        content = kind + struct.pack("<I", number) + body
        content += struct.pack("<I", zlib.crc32(content))
        return MARK + content.replace(b"\x7d", b"\x7d\x5d").replace(MARK, b"\x7d\x5e") + MARK

    def answer(self, escaped):
        content = escaped.replace(b"\x7d\x5e", MARK).replace(b"\x7d\x5d", b"\x7d")
        if len(content) < 9 or zlib.crc32(content) != 0x2144DF1C:
            return b""
        kind, number = struct.unpack_from("<cI", content)
        if kind == b"s":
            self.is_greeted = True
            return self.packet(b"S", number, struct.pack("<I", self.number) + b"H")
        if number == self.number + 1:
            for byte in content[5:-4]:
                self.take(byte)
            self.number, self.reply, self.output = number, self.output[:512], self.output[512:]
            self.last_call = 0.0
        return self.packet(b"D", number, self.reply) if number == self.number else b""

    def take(self, byte):
        if byte == 1:
            note("commands", self.command.decode())
            self.is_busy = self.command == b"Hang;"
            special = {b"throw;": b"Except:\x02", b"Hang;": b""}
            self.output += special.get(self.command, self.command[1:-2] + b"\x01")
        elif byte == 2 and self.is_busy:
            self.output, self.is_busy = self.output + b"\x02", False
        elif byte == 3:
            self.output += b"\x03"
        self.command = self.command + bytes([byte]) if byte > 5 else b""

    def hear(self, data):
        said = b"".join(map(self.answer, data.split(MARK)))
        if (self.output or not self.is_greeted) and time.monotonic() > self.last_call + 0.1:
            said, self.last_call = said + self.packet(b"C", 0, b""), time.monotonic()
        return said


def tap(host, guest):
    down, up, stand_in = Wire("down"), Wire("up"), StandIn()
    trigger = os.environ.get("STAND_IN")
    while True:
        ready = select.select([host, guest], [], [], 0.05)[0]
        heard = {end: end.recv(4096) for end in ready}
        if not all(heard.values()):
            return
        for_guest, for_host = down.carry(heard.get(host, b"")), heard.get(guest, b"")
        if trigger:
            for_host = stand_in.hear(for_guest) if os.path.exists(trigger) else b""
        elif for_guest:
            guest.sendall(for_guest)
        host.sendall(up.carry(for_host))


for argument in sys.argv:
    if argument.startswith("socket,id=agent,fd="):
        slot = int(argument.rpartition("=")[2])
        ours, theirs = socket.socketpair()
        if os.fork() == 0:
            theirs.close()
            try:
                tap(socket.socket(fileno=slot), ours)
            finally:
                os._exit(0)
        os.dup2(theirs.fileno(), slot)
os.execv(os.environ["TAPPED_QEMU"], [os.environ["TAPPED_QEMU"], *sys.argv[1:]])
