from jupyter_client.manager import run_kernel


def test_a_notebook_shows_progress_and_tables_and_how_to_go_on(cartpole_demos):
    settings = f"demos={str(cartpole_demos)!r}, steps=4096, clone_steps=256, out='run'"
    cell = f"import GAIL; GAIL.train({settings})"
    with run_kernel() as kernel:

        def outputs(code):
            messages = []
            kernel.execute_interactive(code, output_hook=messages.append, timeout=300)
            kinds = {message["msg_type"] for message in messages}
            return {k: [m["content"] for m in messages if m["msg_type"] == k] for k in kinds}

        trained, again, evaluated = map(outputs, [cell, cell, "GAIL.evaluate('run', episodes=2)"])
    assert len(trained["display_data"]) == 1
    assert "4,096/4,096 steps" in trained["update_display_data"][-1]["data"]["text/plain"]
    assert not any("\x1b" in x["text"] for x in trained["stream"])
    assert "<th>verdict</th>" in trained["execute_result"][0]["data"]["text/html"]
    assert "<th>mean_return</th>" in evaluated["execute_result"][0]["data"]["text/html"]
    assert "resume=True" in again["error"][0]["evalue"]
