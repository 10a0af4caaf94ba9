"""A command's help, with a long list of options in groups and the usual ones first."""

from typing import Any

from typer.core import TyperCommand

_OWN = "Options"
_USUAL_FOR_FIT = ("--target", "--out", "--report", "--group", "--ignore")
_GROUPS = {
    "What the results are": (
        "--task --censored-above --censored-below --error --count-column --out-of --order --group "
        "--nested --transform --bounds --step --keep"
    ),
    "What you know of the function": "--trend --increasing --decreasing --smooth",
    "How the table is read": (
        "--ignore --categorical --missing --sheet --decimal --day-first --header --header-row "
        "--last-row --delimiter --encoding"
    ),
    "What is saved": "--no-data --no-profiler --force",
    "How the work is done": "--effort --seed --jobs --method --device --scheduler --checkpoint",
    "Help": "--help",
}
_MANY = 20


class GroupedCommand(TyperCommand):
    def format_options(self, ctx: Any, formatter: Any) -> None:
        params = self.get_params(ctx)
        if len(params) < _MANY:
            super().format_options(ctx, formatter)
            return
        usual = _USUAL_FOR_FIT if self.name == "fit" else ()
        titles = {flag: title for title, flags in _GROUPS.items() for flag in flags.split()}
        titles |= dict.fromkeys(usual, _OWN)
        groups: dict[str, list[Any]] = {title: [] for title in ("Arguments", _OWN, *_GROUPS)}
        for param in params:
            if record := param.get_help_record(ctx):
                is_option = param.param_type_name == "option"
                groups[titles.get(param.opts[0], _OWN) if is_option else "Arguments"].append(record)
        for title, records in groups.items():
            if records:
                with formatter.section(title):
                    formatter.write_dl(records)
