"""`spiking_server.py PATH`: a FastAPI server, in which one request of 500 takes 260 ms longer.

It listens on the loopback interface, and stops once its own client has made those requests.
"""

import socket
import subprocess
import sys
import threading
import time

import uvicorn
from fastapi import FastAPI
from small_models import batch, chain, f32_core

SPIKE_SECONDS = 0.26
CLIENT = """
import http.client, sys, time
port, path = sys.argv[1:]
connection = http.client.HTTPConnection("127.0.0.1", int(port), timeout=600)
for number in range(500):
    if number == 100:
        time.sleep(1)  # in which the server is idle
    connection.request("GET", f"/{path}/{number}")
    connection.getresponse().read()
"""

request = f32_core().compile_model(chain(rows=512), "CPU").create_infer_request()
data = batch(512)
app = FastAPI()


def rebuild_index():
    until = time.thread_time() + SPIKE_SECONDS
    while time.thread_time() < until:
        sum(range(1000))


def fetch_labels():
    time.sleep(SPIKE_SECONDS)


def answer(number, how):
    if number == 300:
        {"computes": rebuild_index, "blocks": fetch_labels}[how]()
    return int(request.infer(data)[0].argmax())


@app.get("/sync/{how}/{number}")
def handle(how: str, number: int):
    return answer(number, how)


@app.get("/async/{how}/{number}")
async def handle_in_loop(how: str, number: int):
    return answer(number, how)


def drive(port):
    subprocess.run([sys.executable, "-c", CLIENT, str(port), sys.argv[1]], check=False)
    server.should_exit = True


listener = socket.create_server(("127.0.0.1", 0))
listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
server = uvicorn.Server(uvicorn.Config(app, log_level="warning"))
threading.Thread(target=drive, args=[listener.getsockname()[1]]).start()
server.run([listener])
