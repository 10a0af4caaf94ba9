"""Run the command line in this process."""

import contextlib
import io
from types import SimpleNamespace

import pytest

from bnnmix.cli.app import main


def run(*arguments, status=0):
    out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in range(2))
    with (
        contextlib.redirect_stdout(out),
        contextlib.redirect_stderr(err),
        pytest.raises(SystemExit) as end,
    ):
        main(list(map(str, arguments)))
    result = SimpleNamespace(out=out.buffer.getvalue().decode(), err=err.buffer.getvalue().decode())
    assert end.value.code == status, result.err
    return result
