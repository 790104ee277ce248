"""The document for any result."""

from importlib import import_module

document_of = import_module("exactprob.api.documents").document_of
