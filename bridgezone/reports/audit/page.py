"""The audit page: one file that holds its style, its script and the record."""

import base64
import gzip

from jinja2 import Environment, PackageLoader


def audit_page(record: bytes) -> bytes:
    """The record travels as base64, and the script shows its names only as text."""
    templates = Environment(loader=PackageLoader("bridgezone.reports.audit"), autoescape=True)
    packed = base64.b64encode(gzip.compress(record, compresslevel=4, mtime=0)).decode()
    return templates.get_template("page.html").render(record=packed).encode()
