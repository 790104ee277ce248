"""Readers and writers. A reader fills a draft, which is mended, checked and built."""
