"""A check as JUnit XML: one test case for each quantity.

What was not graded is an error or a skip, and never an empty test case, which would read as a pass.
"""

from collections import Counter
from xml.etree import ElementTree as xml

from bayesref.grading.report import QuantityReport, Report
from bayesref.reports.check_words import explanation, tier_lines
from bayesref.text import printable, printable_lines


def add(parent: xml.Element, tag: str, text: str = "", **attributes: object) -> xml.Element:
    shown = {name: printable(str(value)) for name, value in attributes.items()}
    element = xml.SubElement(parent, tag, shown)
    element.text = printable_lines(text) or None
    return element


def _test_case(suite: xml.Element, quantity: QuantityReport) -> None:
    subject = quantity.name.partition(".")[0]
    case = add(suite, "testcase", classname=f"bayesref.{subject}", name=quantity.name)
    text = explanation(quantity)
    if quantity.verdict == "fail":
        new = sorted(quantity.decisive, key=lambda failure: failure.severity != "gross")
        message, cause = "wrong answers", "fail"
        if new:
            message, cause = f"{new[0].diagnosis} ({new[0].severity})", new[0].cause
        add(case, "failure", text, message=message, type=cause)
    elif quantity.verdict == "inconclusive":
        tag = "error" if quantity.required else "skipped"
        reason = quantity.shortfall or "no case was graded"
        add(case, tag, text, message=f"inconclusive: {reason}")
    elif quantity.excused:
        add(case, "skipped", text, message="known faults, which the baseline records")
    elif quantity.failures:
        add(case, "skipped", text, message="inexact answers, where only gross faults fail")
    elif quantity.is_mostly_declined:
        add(case, "skipped", text, message="a partial pass: most cases were not graded")
    add(case, "system-out", "\n".join([*tier_lines(quantity), *quantity.notes]))


def render(report: Report) -> str:
    root = xml.Element("testsuites")
    suite = add(root, "testsuite", name=f"bayesref check {report.target}")
    add(add(suite, "properties"), "property", name="seed", value=report.seed)
    for quantity in report.quantities.values():
        _test_case(suite, quantity)
    if report.verdict == "inconclusive" and suite.find("testcase/error") is None:
        case = add(suite, "testcase", classname="bayesref", name="the run")
        reason = "the run was interrupted" if report.interrupted else "nothing was graded"
        add(case, "error", message=f"inconclusive: {reason}")
    add(suite, "system-out", "\n".join(filter(None, [*report.notes, report.mostly_declined])))
    return document(root, suite)


def document(root: xml.Element, suite: xml.Element) -> str:
    """The XML of a root with one suite, with their counts filled in."""
    tags = Counter(element.tag for element in suite.iter())
    counts = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}
    suite.attrib |= {name: str(tags[tag]) for name, tag in counts.items()}
    # Jenkins's junit-10.xsd allows no count of skips on the root.
    root.attrib |= {name: suite.attrib[name] for name in ("tests", "failures", "errors")}
    xml.indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{xml.tostring(root, encoding="unicode")}\n'
