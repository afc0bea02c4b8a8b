import json, sys, fcntl
from pathlib import Path
sys.path.insert(0,".")
from benchmarks.suite.tasks import *
t=suite_tasks(Path("../shared/data"))
ns=[n for n,x in t.items() if x.family in FAMILIES]
W=Path("benchmarks/work/suite/b58fb491be")
if sys.argv[1]=="longer":
    rs={n:json.loads((W/f"{n}-22/result.json").read_text()) for n in ns if (W/f"{n}-22/result.json").exists()}
    for n in sorted(rs,key=lambda n:-rs[n]["cpu_seconds"]): print(f"{n}|22|--resume --steps {3*rs[n]['summary']['steps']}")
else:
    for s in sys.argv[1:]:
        for n in ns: print(f"{n}|{s}")
