"""Queue runner: lines of task|seed|flags|recipe, or !command. Mirrors each result in measured/."""
import fcntl, json, shlex, subprocess, sys, time
from pathlib import Path
sys.path.insert(0, ".")
from benchmarks.common import remembered
from benchmarks.suite.runs import Variant, copy_code, train_and_score
from benchmarks.suite.tasks import suite_tasks
core = int(sys.argv[1]); here = Path("measured"); X = Path("/tmp/q")
tasks = suite_tasks(Path("../shared/data"))
def log(s):
    with (X / "log").open("a") as f: f.write(f"{time.strftime('%H:%M')} {s}\n")
while True:
    with (X / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        lines = [] if (X / f"hold{core}").exists() else (X / "queue").read_text().splitlines()
        if lines: (X / "queue").write_text("".join(x + "\n" for x in lines[1:]))
    (X / f"now{core}").write_text(lines[0] + "\n" if lines else "")
    if not lines: time.sleep(2); continue
    job = lines[0]; t = time.time()
    try:
        if job[0] == "!":
            with (X / "out").open("a") as o:
                rc = subprocess.call(["taskset", "-c", str(core), "bash", "-c", job[1:]], stdout=o, stderr=o)
            log(f"{job} rc {rc}"); continue
        name, seed, flags, recipe = (job.split("|") + ["", ""])[:4]
        v = Variant(copy_code("f3c79fb", recipe.replace("\\n", "\n")), tuple(shlex.split(flags)))
        folder = v.folder(name, int(seed))
        r = remembered(folder / "result.json", lambda: train_and_score(v, tasks[name], int(seed), folder, core))
        kept = here / folder.parent.name / folder.name / "result.json"
        kept.parent.mkdir(parents=True, exist_ok=True)
        kept.write_text(json.dumps(r).replace(str(Path.cwd().parent), ".."))
        s = r["summary"]
        log(f"{job} {r['score']:.2f} cpu {r['cpu_seconds']:.0f} wall {time.time()-t:.0f} steps {s['steps']} {s.get('stopped_by')} {s.get('verdict')}"[:200])
    except Exception as e:
        log(f"{job} FAILED {e!r}"[:200])
