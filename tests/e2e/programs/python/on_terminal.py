"""Runs a command on a terminal, and types Ctrl-C and then Ctrl-D at it."""

import os
import pty
import sys

pid, terminal = pty.fork()
if pid == 0:
    os.execv(sys.argv[1], sys.argv[1:])

seen = b""


def read_until(text):
    global seen
    while text not in seen:
        seen += os.read(terminal, 4096)


read_until(b"ready")
os.write(terminal, b"\x03")
read_until(b"caught 2")
os.write(terminal, b"\x04")
read_until(b"prof: wrote")
status = os.waitpid(pid, 0)[1]
print(f"interrupts: {seen.count(b'caught')}, status: {status}")
