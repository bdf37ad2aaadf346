"""Drives headless Chromium over its DevTools pipe.

Usage: browser.py FILE STEP...
A step is hover:SCRIPT or click:SCRIPT, where the script gives an element; type:TEXT; or
print:SCRIPT.
"""
import json
import os
import pathlib
import subprocess
import sys
import time

to_browser, from_browser = os.pipe(), os.pipe()
browser = subprocess.Popen(
    ["bash", "-c", f'exec "$@" 3<&{to_browser[0]} 4>&{from_browser[1]}', "-", "chromium",
     "--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking",
     "--host-resolver-rules=MAP * ~NOTFOUND", "--remote-debugging-pipe",
     "--user-data-dir=profile", "--window-size=1200,600", "about:blank"],
    pass_fds=(to_browser[0], from_browser[1]), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
os.close(from_browser[1])
replies = os.fdopen(from_browser[0], "rb")
session = {}


def call(method, **params):
    request = {"id": 1, "method": method, "params": params, **session}
    os.write(to_browser[1], json.dumps(request).encode() + b"\0")
    while True:
        reply = json.loads(b"".join(iter(lambda: replies.read(1) or b"\0", b"\0")))
        if "id" in reply:
            return reply["result"]


def evaluate(script):
    return call("Runtime.evaluate", expression=script, returnByValue=True)["result"].get("value")


try:
    target = call("Target.createTarget", url=pathlib.Path(sys.argv[1]).resolve().as_uri())
    session = call("Target.attachToTarget", flatten=True, **target)
    while not evaluate("location.protocol == 'file:' && document.readyState == 'complete'"):
        time.sleep(0.02)
    for step in sys.argv[2:]:
        verb, operand = step.split(":", 1)
        if verb == "print":
            print(evaluate(operand))
        elif verb == "type":
            call("Input.insertText", text=operand)
        else:
            box = evaluate(f"({operand}).getBoundingClientRect().toJSON()")
            place = {"x": box["x"] + box["width"] / 2, "y": box["y"] + box["height"] / 2}
            call("Input.dispatchMouseEvent", type="mouseMoved", **place)
            for event in ["mousePressed", "mouseReleased"] if verb == "click" else []:
                call("Input.dispatchMouseEvent", type=event, button="left", clickCount=1, **place)
finally:
    os.close(to_browser[1])
    browser.wait()
