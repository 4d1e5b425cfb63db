"""HTML templates, in which users' text stays text."""

import jinja2


def html_templates(package: str) -> jinja2.Environment:
    """Those in the package's folder `templates`, and `printable.html`, which they all extend."""
    return jinja2.Environment(
        loader=jinja2.ChoiceLoader([jinja2.PackageLoader(package), jinja2.PackageLoader("roomseer_deploy")]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
