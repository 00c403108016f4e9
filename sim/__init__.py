"""The simulator. It is the compiler's judge, so it shares no reasoning with the passes."""
