"""The document for any result. Only that result's renderer is imported."""

from importlib import import_module
from typing import Any

from exactprob.render.blocks import Document

_RENDERERS = {
    "RouletteReport": ("roulette", "roulette_document"),
    "DiceReport": ("dice", "dice_document"),
    "ChainReport": ("chains", "chain_document"),
    "AuditCase": ("audits", "case_document"),
    "AuditReport": ("audits", "audit_document"),
    "SweepResult": ("audits", "sweep_document"),
}


def document_of(result: Any) -> Document:
    module, function = _RENDERERS[type(result).__name__]
    document: Document = getattr(import_module(f"exactprob.render.{module}"), function)(result)
    return document
