"""Print Weir's alerts. Usage: python subscriber.py ipc:///run/weir/publish.sock"""

import json
import sys

import zmq

socket = zmq.Context().socket(zmq.SUB)
socket.connect(sys.argv[1])
socket.subscribe("alert.")  # or one class, such as "alert.dos"
while True:
    event = json.loads(socket.recv_multipart()[1])
    print(event["weir"]["seq"], event["weir"]["state"], event["alert"]["signature"], event.get("src_ip"), flush=True)
