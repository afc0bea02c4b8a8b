"""A contract for import-linter, whose own look at packages and not at files."""

import graphlib

from importlinter import Contract, ContractCheck, output


class NoRings(Contract):
    def check(self, graph, verbose):
        imports = {x: graph.find_modules_directly_imported_by(x) for x in graph.modules}
        try:
            graphlib.TopologicalSorter(imports).prepare()
        except graphlib.CycleError as error:
            return ContractCheck(kept=False, metadata={"ring": error.args[1]})
        return ContractCheck(kept=True)

    def render_broken_contract(self, check):
        output.print_error(" <- ".join(check.metadata["ring"]))
