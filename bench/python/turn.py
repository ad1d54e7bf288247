"""Times the same turn through the package and through httpx alone, in alternation."""

import statistics
import sys
import time

import httpx

import toolcrib

url, token = sys.argv[1:]
task = toolcrib.connect(url, token).task()
task.turn(format="openai-chat", preload=["orders.*"])
body = {"format": "openai-chat", "query": "parcel", "state": task.save()}
bare = httpx.Client(headers={"authorization": f"Bearer {token}"})

ways = {
    "httpx alone": lambda: bare.post(f"{url}/v1/turns", json=body).raise_for_status().json(),
    "toolcrib": lambda: task.turn(format="openai-chat", query="parcel"),
}
times = {name: [] for name in ways}
for _ in range(2000):
    for name, turn in ways.items():
        began, used = time.perf_counter(), time.process_time()
        turn()
        times[name].append((time.perf_counter() - began, time.process_time() - used))

print("| A turn of five tools | Median, ms | Python's CPU, ms |\n| --- | --- | --- |")
for name, taken in times.items():
    wall, cpu = (1000 * statistics.median(column) for column in zip(*taken[500:], strict=True))
    print(f"| {name} | {wall:.2f} | {cpu:.2f} |")
