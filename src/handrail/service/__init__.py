"""The one way to a verdict: gather, judge, commit. Every caller builds a `Request` and hands it to `decide`."""
