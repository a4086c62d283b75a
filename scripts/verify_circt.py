"""Has CIRCT parse, verify and lower each MLIR file that is named, and prints the name of each that passes."""

import importlib
import io
import sys
from pathlib import Path


def main() -> None:
    # The package has no type stubs.
    circt, ir, passmanager = (importlib.import_module(name) for name in ("circt", "circt.ir", "circt.passmanager"))
    with ir.Context() as context:
        circt.register_dialects(context)
        for path in sys.argv[1:]:
            module = ir.Module.parse(Path(path).read_text(encoding="utf-8"))
            passmanager.PassManager.parse("builtin.module(lower-seq-to-sv)").run(module.operation)
            verilog = io.StringIO()
            circt.export_verilog(module, verilog)
            if "endmodule" not in verilog.getvalue():
                sys.exit(f"{path} gives no Verilog")
            print(path)


if __name__ == "__main__":
    main()
