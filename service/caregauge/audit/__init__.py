"""The record of who scored what."""
