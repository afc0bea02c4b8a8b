"""Queue runner: lines of task|seed|flags|recipe, or !command. Mirrors each result here."""
import fcntl, json, os, shlex, subprocess, sys, time
from pathlib import Path
sys.path.insert(0, ".")
from benchmarks.common import remembered
from benchmarks.suite.runs import Variant, copy_code, train_and_score
from benchmarks.suite.tasks import suite_tasks
core = int(sys.argv[1]); here = Path("measured"); X = Path(os.environ["X"])
tasks = suite_tasks(Path("../shared/data")); print(copy_code("33df38f"))
def log(s):
    with (here / "log").open("a") as f: f.write(f"{time.strftime('%H:%M')} {s}\n")
while core >= 0:
    with (X / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        lines = [] if (X / f"hold{core}").exists() else (here / "queue").read_text().splitlines()
        if lines: (here / "queue").write_text("".join(x + "\n" for x in lines[1:]))
    (here / f"now{core}").write_text(lines[0] + "\n" if lines else "")
    if not lines: time.sleep(2); continue
    job = lines[0]
    try:
        if job[0] == "!":
            with (X / "out").open("a") as o:
                rc = subprocess.call(["taskset", "-c", str(core), "bash", "-c", job[1:]], stdout=o, stderr=o)
            log(f"{job} rc {rc}"); continue
        name, seed, flags, recipe = (job.split("|") + ["", ""])[:4]
        v = Variant(copy_code("33df38f", recipe), tuple(shlex.split(flags)))
        folder = v.folder(name, int(seed))
        r = remembered(folder / "result.json", lambda: train_and_score(v, tasks[name], int(seed), folder, core))
        kept = here / folder.parent.name / folder.name / "result.json"
        kept.parent.mkdir(parents=True, exist_ok=True)
        kept.write_text(json.dumps(r).replace(str(Path.cwd().parent), ".."))
        s = r["summary"]
        log(f"{job} {r['score']:.2f} cpu {r['cpu_seconds']:.0f} steps {s['steps']} {s.get('stopped_by')} {s.get('verdict')}"[:200])
    except Exception as e:
        log(f"{job} FAILED {type(e).__name__}")
