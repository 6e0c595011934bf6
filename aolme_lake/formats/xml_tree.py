"""An XML file as a tree, with no entity expanded."""

from pathlib import Path
from xml.etree.ElementTree import Element

from defusedxml import DefusedXmlException, ElementTree

from aolme_lake.errors import InputError


def read_xml(path: Path) -> Element:
    try:
        return ElementTree.parse(path).getroot()
    except (ElementTree.ParseError, DefusedXmlException, ValueError, LookupError) as error:
        raise InputError(
            f"{path}: it is not sound XML ({error}). Save or export it again."
        ) from None
