"""What a search has found."""

import functools
import sys
from typing import Any

# SciPy's numbers for these endings. Any other that is no success is 1.
STATUSES = {"maxiter": 2, "callback": 99}


class Result(dict[str, Any]):
    """The answer so far, as a dict whose keys are also attributes. Once scipy.optimize has been
    imported, a Result is also its OptimizeResult.

    x, parameters    the answer, as an array and by name
    fun              its loss, or the reward of maximize
    front            with objectives, a column for each parameter and output. The answer is then the
                     front's balanced point, and `fun` has its objectives
    nfev, nit        the evaluations, with those that measured the answer; and the generations
    success, status  whether it has converged or met a rule of `stop`, within the constraints
    message          the stop reason; or "maxfev", "maxiter", "callback", "interrupted", "running"
    standard_errors  of a fit
    warnings         what leaves it in doubt
    summary          all of summary.json
    """

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(name)
        return self[name]

    def __setattr__(self, name: str, value: Any) -> None:
        self[name] = value

    def __reduce__(self) -> tuple[Any, ...]:
        return result_of, (dict(self),)

    def __repr__(self) -> str:
        shown = (f"{name}={value!r}" for name, value in self.items() if name != "summary")
        return f"Result({', '.join(shown)})"

    def set_ending(self, message: str, success: bool = False) -> None:
        status = 0 if success else STATUSES.get(message, 1)
        self.update(success=success, status=status, message=message)


@functools.cache
def _with_base(base: type) -> Any:
    return type("Result", (Result, base), {})


def result_of(fields: dict[str, Any]) -> Result:
    # SciPy is optional and slow to import, and only a program that has imported it can tell.
    base = getattr(sys.modules.get("scipy.optimize"), "OptimizeResult", None)
    kind: type[Result] = _with_base(base) if base else Result
    return kind(fields)
