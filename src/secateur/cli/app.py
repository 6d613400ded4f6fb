"""The `secateur` command: its table of subcommands, and how failures reach the user."""

import codecs
import errno
import gc
import io
import os
import re
import sys
import warnings
from collections.abc import Sequence
from typing import NoReturn

from cyclopts import App, CycloptsError, Parameter

import secateur
from secateur.errors import Audience, SecateurError, SecateurWarning
from secateur.formatting import plain_lines

# The summaries are here so that --help imports no command.
COMMANDS = {
    "fit": "Grow a tree, compute its exact pruning path, and choose a subtree.",
    "show": "Print a saved model: its tree, pruning table and guarantee.",
    "prune": "Take another subtree from a saved model's path, or collapse a node.",
    "grades": "Pool a saved model's leaves into ranked grades.",
    "predict": "Add predictions to a table.",
    "evaluate": "Judge a tree on new rows: metrics, a back-test and drift.",
    "certify": "Certify a saved or imported tree on new rows.",
    "bootstrap": "Repeat a whole fit on resamples: corrected metrics, and how stable the tree is.",
    "explain": "Show the working of a tree's pruning path, step by step.",
    "export": "Write a model as rules, SQL, ONNX, Python, a leaf table, a picture or a report.",
    "import": "Make a model file from rules, or from an rpart or a scikit-learn tree.",
    "impurity": "Work out the Gini, entropy, error or RSS of a node or a split.",
    "threshold": "Work out the alpha at which one branch should be collapsed.",
    "crossings": "Find which of a list of trees is cheapest at each alpha.",
    "oracle": "Work out Hoeffding's choice among trees, and its guarantee.",
}
# A command is the function of its own name in the module of its own name, unless that is a keyword.
KEYWORD_COMMANDS = {"import": "importing:import_tree"}

PLAIN_BRANCHES = str.maketrans("├└│─✓“”’", '|`|-+""\'')

FAILED = 1
USAGE = 2
INTERRUPTED = 130
BROKEN_PIPE = 141


def build_app(running: str | None = None) -> App:
    """The parser. A command loads only when it is used; the one `running` shows its whole docstring."""
    app = App(
        name="secateur",
        help="CART trees with an exact pruning path and a finite-sample guarantee.",
        version=lambda: secateur.__version__,
        help_format="plaintext",
        default_parameter=Parameter(negative=()),
        result_action="return_value",
        print_error=False,
        exit_on_error=False,
        suppress_keyboard_interrupt=False,
    )
    for position, (name, summary) in enumerate(COMMANDS.items()):
        target = KEYWORD_COMMANDS.get(name, f"{name}:{name}")
        shown = None if name == running else summary
        app.command(f"secateur.cli.{target}", name=name, help=shown, sort_key=position)
    return app


def _show_warning(message: Warning | str, category: type[Warning], filename: str, lineno: int, *_: object) -> None:
    if issubclass(category, SecateurWarning):
        print(plain_lines(f"Warning: {message}"), file=sys.stderr)
    else:
        sys.stderr.write(plain_lines(warnings.formatwarning(message, category, filename, lineno)))


def _fail(message: str, code: int) -> int:
    print(plain_lines(message), file=sys.stderr)
    return code


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its exit code."""
    arguments = list(sys.argv[1:] if argv is None else argv)
    running = arguments[0] if arguments and arguments[0] in COMMANDS else None
    if running == "impurity":
        # Lists such as -1,2 and -,+ would be taken for flags. The parser's own setting would swallow real flags too.
        arguments = [f" {word}" if re.match(r"-[\d.,]", word) else word for word in arguments]
    Audience.uses_command = True
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("default", SecateurWarning)
            warnings.showwarning = _show_warning  # type: ignore[assignment]
            result = build_app(running)(arguments)
        sys.stdout.flush()
    except CycloptsError as error:
        command = f"secateur {running}" if running else "secateur"
        return _fail(f"Error: {error}\nRun '{command} --help' for usage.", USAGE)
    except BrokenPipeError:
        # Python flushes once more at exit, and would report the closed pipe then.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return BROKEN_PIPE
    except SecateurError as error:
        return _fail(f"Error: {error}", FAILED)
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}" if error.filename and error.strerror else error
        remedy = ". Free some space, or write elsewhere." if error.errno == errno.ENOSPC else ""
        return _fail(f"Error: {cause}{remedy}", FAILED)
    except KeyboardInterrupt:
        return _fail("Interrupted.", INTERRUPTED)
    finally:
        Audience.uses_command = False
    return result if isinstance(result, int) else 0


def _in_ascii(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    lacking = error.object[error.start : error.end].translate(PLAIN_BRANCHES)
    return lacking.encode("ascii", "backslashreplace").decode(), error.end


def _prepare_output() -> None:
    """Files and pipes get UTF-8, so that no label is lost. A terminal gets ASCII for what it cannot show."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        codecs.register_error("secateur-ascii", _in_ascii)
        sys.stdout.reconfigure(encoding=None if sys.stdout.isatty() else "utf-8", errors="secateur-ascii")


def run() -> NoReturn:
    """The command as a process."""
    # Importing pandas and Numba makes a million lasting objects. Sweeping them for garbage, as they are made and
    # again at exit, would be a fifth of a small fit's time.
    gc.set_threshold(200_000)
    _prepare_output()
    code = main()
    if code == INTERRUPTED:
        os._exit(code)  # without waiting for a thread that is in a kernel, or compiling one
    gc.freeze()
    sys.exit(code)
