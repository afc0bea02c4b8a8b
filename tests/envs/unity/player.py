"""A stand-in for a Unity build: a separate program that speaks ML-Agents' gRPC protocol.

It writes what it is told, and any action that breaks a mask, to the file that --notes names.
With --demo it records the expert as Unity's Demonstration Recorder would, and connects to nothing.
"""

import argparse
import io
import os
import struct
import sys
import time
import uuid

import grpc
import numpy as np
from PIL import Image

from GAIL.mlagents_compat import messages
from tests.envs.unity.game import BRANCHES, CAMERA, Agent, expert

Message = messages("unity_message").UnityMessageProto
AgentInfo = messages("agent_info").AgentInfoProto
Brain = messages("brain_parameters").BrainParametersProto
RESET = 1
ENGINE = uuid.UUID("e951342c-4f7e-11ea-b238-784f4387d1f7")
ENGINE_SETTINGS = ("size", "quality", "time_scale", "target_fps", "capture_fps")
PARAMETERS = uuid.UUID("534c891e-810f-11ea-a9d0-822485860400")


def parse(arguments):
    parser = argparse.ArgumentParser()
    parser.add_argument("--mlagents-port", type=int, default=5004)
    parser.add_argument("-logFile")
    for flag in ("-nographics", "-batchmode", "--rival", "--extra-sensor", "--unclosed"):
        parser.add_argument(flag, action="store_true")
    parser.add_argument("--agents", type=int, default=18)
    parser.add_argument("--camera", choices=["hwc", "chw"])
    parser.add_argument("--package", default="3.0.0")
    parser.add_argument("--uncompressed", action="store_true")
    parser.add_argument("--camera-name", default="Camera")
    parser.add_argument("--entities", action="store_true")
    parser.add_argument("--fault", choices=["crash", "hang", "pause", "stop"])
    parser.add_argument("--fault-at", type=int, default=0)
    parser.add_argument("--notes")
    parser.add_argument("--demo")
    parser.add_argument("--episodes", type=int, default=30)
    return parser.parse_args(arguments)


def brain(name):
    spec = {
        "num_continuous_actions": 2,
        "num_discrete_actions": 2,
        "discrete_branch_sizes": BRANCHES,
    }
    return Brain(brain_name=name, is_training=True, action_spec=spec)


def report(agent, options):
    info = AgentInfo(id=agent.id, reward=agent.reward, done=agent.done)
    info.max_step_reached = agent.done and not agent.won
    info.action_mask.extend(agent.forbidden.tolist())
    values = agent.sensors() + [np.zeros(5)] * options.extra_sensor
    for name, sensor in zip(("Offset", "Colour", "Extra"), values, strict=False):
        info.observations.add(name=name, shape=[len(sensor)], float_data={"data": sensor.tolist()})
    if options.entities:
        data = agent.entities().ravel().tolist()
        info.observations.add(
            name="Buffer", shape=(5, 3), dimension_properties=(4, 1), float_data={"data": data}
        )
    if options.uncompressed:
        old, image = options.package < "3", agent.camera() / 255
        written = image.transpose(2, 0, 1) if options.package > "4.0.0" else image
        info.observations.add(
            name=options.camera_name,
            shape=CAMERA if old else (CAMERA[2], *CAMERA[:2]),
            dimension_properties=(2, 2, 1) if old else (1, 2, 2),
            float_data={"data": written.ravel().tolist()},
        )
    if options.camera:
        png = io.BytesIO()
        Image.fromarray(agent.camera()).save(png, "PNG")
        shape = CAMERA if options.camera == "hwc" else (CAMERA[2], *CAMERA[:2])
        info.observations.add(
            name=options.camera_name,
            shape=shape,
            compression_type=1,
            compressed_data=png.getvalue(),
        )
    return info


class Scene:
    def __init__(self, options, seed):
        self.options, self.rng, self.ticks = options, np.random.default_rng(seed), 0
        self.introduced = set()
        self.reset()

    def reset(self):
        self.tick, count = 0, self.options.agents
        self.teams = {"Grabber?team=0": [Agent(n, self.rng) for n in range(count)]}
        if self.options.rival:  # It joins late.
            self.teams["Rival?team=1"] = [Agent(count, self.rng)]
            self.teams["Rival?team=1"][0].away_until = 5

    def observe(self):
        """Run until some agent has something to say, as Unity's Academy does."""
        message, self.reported = Message(header={"status": 200}), {}
        while not self.reported:
            for name, agents in self.teams.items():
                due = [a for a in agents if self.tick % a.period == 0 and self.tick >= a.away_until]
                for i in self.rng.permutation(len(due)):
                    self.add(message.unity_output, name, due[i])
            self.tick += 1
        return message

    def add(self, output, name, agent):
        infos, reported = (
            output.rl_output.agentInfos[name].value,
            self.reported.setdefault(name, []),
        )
        if name not in self.introduced:
            self.introduced.add(name)
            output.rl_initialization_output.brain_parameters.append(brain(name))
        if agent.done:
            infos.append(report(agent, self.options))
            if agent.won:
                self.note(f"won {name}")
            agent.begin()
            if agent.number % 4 == 3:
                agent.away_until = self.tick + 7
                return
        infos.append(report(agent, self.options))
        reported.append(agent)

    def act(self, actions):
        for name, agents in self.reported.items():
            for agent, action in zip(agents, actions[name].value, strict=True):
                if agent.act(*action.discrete_actions, action.continuous_actions):
                    self.note(f"masked {name}")

    def read_side_channels(self, data):
        while data:
            channel, (length,) = uuid.UUID(bytes_le=data[:16]), struct.unpack_from("<i", data, 16)
            body, data = data[20 : 20 + length], data[20 + length :]
            (first,) = struct.unpack_from("<i", body)
            if channel == ENGINE and first == 2:
                self.note(f"time_scale {max(struct.unpack_from('<f', body, 4)[0], 1):g}")
            elif channel == ENGINE:
                values = struct.unpack_from(f"<{len(body) // 4 - 1}i", body, 4)
                self.note(f"engine {ENGINE_SETTINGS[first]} {' '.join(map(str, values))}")
            elif channel == PARAMETERS:
                self.note(
                    f"{body[4 : 4 + first].decode()} "
                    f"{struct.unpack_from('<f', body, 8 + first)[0]:g}"
                )

    def note(self, text):
        if self.options.notes:
            with open(self.options.notes, "a") as file:
                print(text, file=file)


def play(options):
    def fail_if_due(ticks):
        if options.fault and ticks == options.fault_at:
            print("NullReferenceException in the stand-in", flush=True)
            if options.fault == "stop":
                exchange(Message(header={"status": 400}))
            if options.fault in ("crash", "stop"):
                os._exit(3)
            time.sleep(7 if options.fault == "pause" else 600)

    channel = grpc.insecure_channel(
        f"127.0.0.1:{options.mlagents_port}", [("grpc.enable_http_proxy", 0)]
    )
    exchange = channel.unary_unary(
        "/communicator_objects.UnityToExternalProto/Exchange",
        Message.SerializeToString,
        Message.FromString,
    )
    fail_if_due(0)
    hello = {
        "name": "StandIn",
        "communication_version": "1.5.0",
        "package_version": options.package,
    }
    hello["capabilities"] = {"baseRLCapabilities": True, "hybridActions": True}
    greeting = Message(header={"status": 200}, unity_output={"rl_initialization_output": hello})
    start = exchange(greeting, wait_for_ready=True, timeout=60).unity_input.rl_initialization_input
    scene = Scene(options, start.seed)
    scene.note(f"started {os.getpid()} {options.mlagents_port} graphics={not options.nographics}")
    scene.note(f"engine areas {start.num_areas}")
    answer = exchange(Message(header={"status": 200}))
    while answer.header.status == 200:
        command = answer.unity_input.rl_input
        scene.read_side_channels(command.side_channel)
        if command.command == RESET:
            scene.reset()
        else:
            scene.act(command.agent_actions)
        scene.ticks += 1
        fail_if_due(scene.ticks)
        answer = exchange(scene.observe())


def record_demo(options):
    """Each record holds the action before it, and the count is written only on closing."""

    def delimited(message):
        data, prefix = message.SerializeToString(), b""
        length = len(data)
        while length > 127:
            prefix, length = prefix + bytes([length & 127 | 128]), length >> 7
        return prefix + bytes([length]) + data

    pair = messages("agent_info_action_pair").AgentInfoActionPairProto
    agent, records = Agent(0, np.random.default_rng(1)), []
    for _ in range(options.episodes):
        action = {"discrete": [0, 0], "continuous": [0, 0]}
        while True:
            previous = {f"{kind}_actions": list(values) for kind, values in action.items()}
            records.append(delimited(pair(agent_info=report(agent, options), action_info=previous)))
            if agent.done:
                break
            action = expert(agent.sensors())
            agent.act(*action["discrete"], action["continuous"])
        agent.begin()
    count = 0 if options.unclosed else len(records)
    meta = messages("demonstration_meta").DemonstrationMetaProto(api_version=1, number_steps=count)
    with open(options.demo, "wb") as file:
        file.write(
            delimited(meta).ljust(33, b"\0") + delimited(brain("Grabber")) + b"".join(records)
        )


def main(arguments):
    options = parse(arguments)
    try:
        (record_demo if options.demo else play)(options)
    except grpc.RpcError:  # A real player quits too when its trainer is gone.
        sys.exit(0)


if __name__ == "__main__":
    main(sys.argv[1:])
