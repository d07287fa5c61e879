"""Read a definition's YAML, and say on which line it is wrong."""

import re
from os import PathLike
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError
from pydantic_core import ErrorDetails

from omop_pheno.definition.fields import Keys
from omop_pheno.definition.model import Definition, place
from omop_pheno.errors import InputError, suggest
from omop_pheno.resources import bundled
from omop_pheno.tabular import read_text

MAX_DEFINITION_BYTES = 16 * 2**20
MAX_VALUES = 500_000
MAX_NESTING = 40
_ERRORS_SHOWN = 10
_HINTS = {
    r"^ *\t": "Indent with spaces, not tabs.",
    "\u00a0": "There is a no-break space here, as from a web page. Type a plain one.",
    r"^```": "Remove the ``` lines.",
    r"[:\[,] *\*": "Put a value that starts with * in quotes.",
}


def shipped_definitions() -> dict[str, Path]:
    return {path.stem: path for path in sorted(bundled("cohort_definitions").glob("*.yaml"))}


def load_definition(name: str | PathLike[str]) -> Definition:
    """Load a YAML file, or a shipped definition by its name."""
    shipped = shipped_definitions()
    path = Path(name) if Path(name).is_file() else shipped.get(str(name).removesuffix(".yaml"))
    if path is None:
        raise InputError(
            f"There is no definition file '{name}', nor a shipped definition of that name. "
            + suggest(Path(name).stem, shipped)
        )
    _check_size(path.stat().st_size, str(path))
    return parse_definition(read_text(path), source=str(path), folder=path.parent)


def parse_definition(
    text: str, source: str = "the definition", folder: Path | None = None
) -> Definition:
    """Validate YAML or JSON. It may name files only where `folder` says what they lie beside."""
    _check_size(len(text), source)
    document = _Document(text, source)
    if not isinstance(document.data, dict):
        raise InputError(f"{source} holds no definition. `omop-pheno init NAME` writes one.")
    try:
        definition = Definition.model_validate(document.data, context={"folder": folder})
    except ValidationError as error:
        faults = [_describe(fault, source, document.lines) for fault in error.errors()]
        raise InputError("\n".join(list(dict.fromkeys(faults))[:_ERRORS_SHOWN])) from None
    definition._source, definition._lines = source, document.lines
    return definition


def _check_size(size: int, source: str) -> None:
    if size > MAX_DEFINITION_BYTES:
        raise InputError(f"{source} is over the limit of {MAX_DEFINITION_BYTES >> 20} MiB.")


def _describe(fault: ErrorDetails, source: str, lines: dict[Keys, int]) -> str:
    keys, context = fault["loc"], fault.get("ctx", {})
    cause = context.get("error")
    if isinstance(cause, InputError):
        keys, message = (*keys, *getattr(cause, "keys", ())), str(cause)
    elif fault["type"] == "missing":
        message = f"The key '{keys[-1]}' is required."
    elif fault["type"] == "union_tag_not_found":
        message = f"The key {context['discriminator']} is required."
    elif fault["type"] == "union_tag_invalid":
        key, valid = context["discriminator"].strip("'"), context["expected_tags"].split("'")[1::2]
        keys = (*keys, key)
        message = f"Unknown {key} '{context['tag']}'. {suggest(context['tag'], valid)}"
    elif fault["type"] in ("model_type", "dict_type", "model_attributes_type"):
        message = "Expected keys with values, as in {key: value}."
    else:
        given = f", not '{fault['input'][:60]}'" if isinstance(fault["input"], str) else ""
        message = f"{fault['msg']}{given}."
    return f"{place(source, lines, keys)}: {message}"


class _Document:
    """YAML as plain data with each key's line. Scalars stay text, so 250.00 and 042 stay codes."""

    def __init__(self, text: str, source: str) -> None:
        self.lines: dict[Keys, int] = {}
        self._source = source
        try:
            self._check_nesting(text)
            root = yaml.compose(text, yaml.CBaseLoader)
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            near = "\n".join(text.split("\n")[max(line - 2, 0) : line])
            hints = [hint for sign, hint in _HINTS.items() if re.search(sign, near, re.MULTILINE)]
            message = " ".join([f"Not valid YAML: {error.problem}.", *hints])
            raise InputError(f"{source}, line {line}: {message}") from None
        except yaml.YAMLError, UnicodeError:
            raise InputError(f"{source} holds control characters. Save it as UTF-8.") from None
        self.data = None if root is None else self._plain(root, ())

    def _check_nesting(self, text: str) -> None:
        """The C composer recurses, so deep nesting must be refused before it runs."""
        depth = 0
        for event in yaml.parse(text, yaml.CBaseLoader):
            depth += isinstance(event, yaml.CollectionStartEvent)
            depth -= isinstance(event, yaml.CollectionEndEvent)
            self._check_limits(depth)

    def _check_limits(self, depth: int) -> None:
        if depth > MAX_NESTING or len(self.lines) > MAX_VALUES:
            limits = f"{MAX_NESTING} levels of nesting and {MAX_VALUES:,} values"
            raise InputError(f"{self._source} is over the limits of {limits}.")

    def _plain(self, node: yaml.Node, keys: Keys) -> Any:
        self._check_limits(len(keys))
        self.lines.setdefault(keys, node.start_mark.line + 1)
        if isinstance(node, yaml.SequenceNode):
            items = [self._plain(item, (*keys, index)) for index, item in enumerate(node.value)]
            return _rejoin_calls(items) if keys[-1:] == ("surrogates",) else items
        if isinstance(node, yaml.ScalarNode):
            return None if not node.style and node.value in ("", "~", "null") else node.value
        assert isinstance(node, yaml.MappingNode)
        mapping: dict[str, Any] = {}
        for key, value in node.value:
            line = key.start_mark.line + 1
            if not isinstance(key, yaml.ScalarNode):
                raise InputError(f"{self._source}, line {line}: A key must be plain text.")
            if key.value in mapping:
                raise InputError(f"{self._source}, line {line}: '{key.value}' is given twice.")
            last = next(reversed(mapping), "")
            if node.flow_style and value.value == "" and _is_open(mapping.get(last)):
                mapping[last] += f", {key.value}"  # YAML splits {case: near(a, b, 5)} at commas
                continue
            self.lines[*keys, key.value] = line
            mapping[key.value] = self._plain(value, (*keys, key.value))
        return mapping


def _is_open(value: object) -> bool:
    return isinstance(value, str) and value.count("(") > value.count(")")


def _rejoin_calls(items: list[Any]) -> list[Any]:
    """YAML splits the unquoted [near(a, b, 5)] at its commas."""
    rules: list[Any] = []
    for item in items:
        if rules and _is_open(rules[-1]) and isinstance(item, str):
            rules[-1] += f", {item}"
        else:
            rules.append(item)
    return rules
