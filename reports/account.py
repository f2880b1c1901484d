"""What `opdiff explain` prints, and its page."""

from collections.abc import Iterator

from ..engine.explain.account import Account
from .diagnosis import trace_lines
from .pages import template
from .text import call_lines, described


def account_lines(account: Account) -> Iterator[str]:
    case, results = account.case, account.results
    if not results.findings:
        yield "\n  ".join([f"{case.op} · {case.dtype} · {case.check}", *call_lines(case)]) + "\n"
    for finding in results.findings:
        text = described(finding, results.backend(finding.backend).version, traced=True)
        defect = results.defect_of(finding)
        yield text + (f"\n  Known as {defect.id}: {defect.reason}\n" if defect else "\n")
    if account.refusal:
        yield f"The call is invalid: {account.refusal}."
    for name, words in account.passes.items():
        yield f"{name} {results.backend(name).version} {words}."
    if lines := trace_lines(account.reference.trace):
        yield "\n  ".join(["In the reference:", *lines])


def account_page(account: Account, name: str) -> str:
    return template("account").render(account=account, name=name)
