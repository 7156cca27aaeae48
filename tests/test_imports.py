"""No two of mien's files import each other, even inside a function or only for type checking."""

import grimp


def test_no_two_files_import_each_other():
    graph = grimp.build_graph("mien", cache_dir=None)
    pairs = {
        (module, other)
        for module in graph.modules
        for other in graph.find_modules_directly_imported_by(module)
        if module < other and graph.direct_import_exists(importer=other, imported=module)
    }
    assert len(graph.modules) > 100 and pairs == set()
