"""Everything that one request asks for, solved into plain immutable results for the renderers."""
