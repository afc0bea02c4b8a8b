# One arena of the game. Steer to the gem and grab it, and keep away from the ghost.
# It has the methods that the Godot RL Agents plugin asks of a controller.
extends Node2D

const SIDE = 160.0
const SPEED = 0.012
const GHOST_SPEED = 0.004
const REACH = 0.16
const DEADLY = 0.1
const RESET_AFTER = 1000

var place = Vector2()
var gem = Vector2()
var ghost = Vector2()
var move = Vector2()
var grabbing = false
var ticks = 0
var reward = 0.0
var done = false
var needs_reset = true


func get_obs():
	var to_gem = gem - place
	var to_ghost = ghost - place
	return {"obs": [place.x, place.y, to_gem.x, to_gem.y, to_ghost.x, to_ghost.y]}


func get_obs_space():
	return {"obs": {"space": "box", "size": [6]}}


func get_action_space():
	return {
		"move": {"action_type": "continuous", "size": 2},
		"grab": {"action_type": "discrete", "size": 2},
	}


func set_action(action):
	move = Vector2(action["move"][0], action["move"][1]).clamped(1)
	grabbing = action["grab"] == 1


func tick():
	if needs_reset:
		restart()
	ticks += 1
	place += move * SPEED * (0.5 if grabbing else 1.0)
	place = Vector2(clamp(place.x, -1, 1), clamp(place.y, -1, 1))
	ghost += (place - ghost).normalized() * GHOST_SPEED
	if grabbing and place.distance_to(gem) < REACH:
		reward += 1
		gem = away_from(place, 0.6)
	if place.distance_to(ghost) < DEADLY:
		done = true
		needs_reset = true
	if ticks >= RESET_AFTER:  # As in the plugin's own controller, this sets no flag.
		needs_reset = true
	update()


func restart():
	needs_reset = false
	ticks = 0
	place = away_from(place, 0.5)
	gem = away_from(place, 0.6)
	ghost = away_from(place, 0.9)


func away_from(point, distance):
	while true:
		var other = Vector2(rand_range(-0.9, 0.9), rand_range(-0.9, 0.9))
		if other.distance_to(point) > distance:
			return other


func _draw():
	draw_rect(Rect2(Vector2.ONE * (2 - SIDE / 2), Vector2.ONE * (SIDE - 4)), Color.black)
	draw_circle(gem * SIDE * 0.45, 4, Color.gold)
	draw_circle(ghost * SIDE * 0.45, 6, Color.tomato)
	draw_circle(place * SIDE * 0.45, 7 if grabbing else 5, Color.skyblue)
