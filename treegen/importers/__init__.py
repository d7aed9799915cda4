"""Fitted models from other libraries, as Models. Each library's name and quirks end here."""

from treegen.importers.first import Answers, Oracle, convert, is_model_file, open_source, oracle

__all__ = ["Answers", "Oracle", "convert", "is_model_file", "open_source", "oracle"]
