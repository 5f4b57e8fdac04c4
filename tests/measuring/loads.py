"""Work whose cost is known, as functions that travel by value."""

MIB = 2**20


def burner(cpu_s, held_bytes):
    def burn(item):
        import time

        began_s = time.thread_time()
        held = b"x" * held_bytes
        while time.thread_time() - began_s < cpu_s:
            sum(range(10_000))
        return len(held)

    return burn
