# Lays out the arenas, and speaks the Godot RL Agents protocol for them.
# In a game of your own, that plugin's Sync node does this.
extends Node2D

const Arena = preload("res://arena.gd")

var options = {"port": 11008, "env_seed": 1, "action_repeat": 8, "arenas": 16}
var arenas = []
var link = StreamPeerTCP.new()
var ticks = 0
var owed = ""  # The type of the answer that is due when this step is over.


func _ready():
	for argument in OS.get_cmdline_args():
		var parts = argument.trim_prefix("--").split("=")
		if parts.size() == 2 and options.has(parts[0]):
			options[parts[0]] = int(parts[1])
	seed(options["env_seed"])
	for i in options["arenas"]:
		var arena = Arena.new()
		arena.position = Vector2(i % 4 + 0.5, floor(i / 4.0) + 0.5) * Arena.SIDE
		add_child(arena)
		arenas.append(arena)
	link.connect_to_host("127.0.0.1", options["port"])
	while link.get_status() == StreamPeerTCP.STATUS_CONNECTING:
		OS.delay_msec(1)
	if not link.is_connected_to_host():
		get_tree().quit(1)
		return
	link.set_no_delay(true)


func _physics_process(_delta):
	if ticks % options["action_repeat"] == 0:
		exchange()
	ticks += 1
	for arena in arenas:
		arena.tick()


func exchange():
	if owed == "reset":  # The plugin plays on for a step before it reads the first action.
		send({"type": "reset", "obs": each("get_obs")})
		owed = ""
		return
	if owed == "step":
		send(step_answer())
	owed = ""
	while owed == "":
		handle(receive())


func handle(message):
	match message["type"]:
		"env_info":
			send(env_info())
		"reset":
			for arena in arenas:
				arena.needs_reset = true
			owed = "reset"
		"action":
			for i in arenas.size():
				arenas[i].set_action(message["action"][i])
			owed = "step"
		"close":
			get_tree().quit()
			owed = "nothing"


func env_info():
	return {
		"type": "env_info",
		"observation_space": arenas[0].get_obs_space(),
		"action_space": arenas[0].get_action_space(),
		"n_agents": arenas.size(),
	}


func step_answer():
	var answer = {"type": "step", "obs": each("get_obs"), "reward": [], "done": []}
	for arena in arenas:
		answer["reward"].append(arena.reward)
		answer["done"].append(arena.done)
		arena.reward = 0.0
		arena.done = false
	return answer


func each(method):
	var values = []
	for arena in arenas:
		values.append(arena.call(method))
	return values


func send(message):
	var text = to_json(message).to_ascii()
	var frame = StreamPeerBuffer.new()
	frame.put_u32(text.size())
	frame.put_data(text)
	link.put_data(frame.data_array)


func receive():
	var header = link.get_data(4)
	if header[0] != OK:  # The trainer has gone.
		return {"type": "close"}
	var count = StreamPeerBuffer.new()
	count.data_array = header[1]
	return parse_json(link.get_data(count.get_u32())[1].get_string_from_ascii())
