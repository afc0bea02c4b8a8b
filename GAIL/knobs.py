import json, os
X = json.loads(os.environ.get("KNOBS", "{}")).get
