"""import-linter forbids circles among siblings. It can't see one through a package's own names."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

import grimp

ROOT = Path(__file__).parent.parent
PACKAGES = (
    "channels_core",
    "channels_meta",
    "channels_slack",
    "channels_telegram",
    "channels_twilio",
    "channels_whatsapp",
    "renderers",
)


def test_no_module_leads_back_to_a_package_that_imports_it():
    graph = grimp.build_graph(*PACKAGES, cache_dir=None)
    imports = {name: graph.find_modules_directly_imported_by(name) for name in graph.modules}
    # A lazy package imports what its stub names.
    for stub in (each for name in PACKAGES for each in (ROOT / name).rglob("__init__.pyi")):
        package = ".".join(stub.parent.relative_to(ROOT).parts)
        lines = [node for node in ast.parse(stub.read_text()).body if type(node) is ast.ImportFrom]
        imports[package] |= {f"{package}.{line.module}" for line in lines}
    TopologicalSorter(imports).prepare()  # Raises CycleError, which lists the circle.
