"""The `signal` module without its enums, which take 2.5 ms to import."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    import signal
else:
    import _signal as signal

__all__ = ["signal"]
